"""Add > Armature > Natural Hand and Natural Body."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty
from mathutils import Vector

from .. import api
from ..api.interface import units_per_metre
from ..rig.anatomy.body.table import STATURE
from ..rig.anatomy.hand.default import BREADTH, LENGTH
from .base import ReportingOperator
from .framing import bring_into_view


def make_active(context: bpy.types.Context, rig: bpy.types.Object) -> None:
    """Select a new rig alone, as Blender does with what it adds."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for selected in context.selected_objects:
        selected.select_set(False)
    space = context.space_data
    if isinstance(space, bpy.types.SpaceView3D) and space.local_view:
        context.view_layer.update()
        for added in (rig, *rig.children):
            added.local_view_set(space, True)
    rig.select_set(True)
    context.view_layer.objects.active = rig


class AddOperator(ReportingOperator):
    """An operator that adds a rig."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Switch to Object or Pose Mode")
        return context.mode in ("OBJECT", "POSE")


class NATURAL_HAND_OT_add_hand(AddOperator):
    """Add a rigged and skinned hand at the 3D cursor"""

    bl_idname = "natural_hand.add_hand"
    bl_label = "Add Natural Hand"

    if TYPE_CHECKING:
        side: str
        length: float
        use_breadth: bool
        breadth: float
        skin: bool
        hinges: bool
    else:
        side: EnumProperty(
            name="Side",
            description="Which hand to add",
            items=[("L", "Left", "A left hand"), ("R", "Right", "A right hand")],
            default="R",
        )
        # Sizes are plain metres, since a distance property would change with the unit scale.
        length: FloatProperty(
            name="Length (m)",
            description="From the wrist crease to the tip of the middle finger, in metres",
            default=LENGTH,
            soft_min=0.05,
            soft_max=2.0,
            step=0.5,
            precision=3,
        )
        use_breadth: BoolProperty(
            name="Set Breadth", description="Give the breadth instead of keeping it in proportion"
        )
        breadth: FloatProperty(
            name="Breadth (m)",
            description="Across the four knuckles, in metres",
            default=BREADTH,
            soft_min=0.02,
            soft_max=1.0,
            step=0.2,
            precision=3,
        )
        skin: BoolProperty(name="Skin", description="Add a mesh as well as the rig", default=True)
        hinges: BoolProperty(
            name="Plain Hinges",
            description="Use single-axis hinges instead of natural joint axes, to compare the two",
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "side", expand=True)
        layout.prop(self, "length")
        row = layout.row(heading="Breadth (m)")
        row.prop(self, "use_breadth", text="")
        value = row.row()
        value.enabled = self.use_breadth
        value.prop(self, "breadth", text="")
        layout.prop(self, "skin")
        layout.prop(self, "hinges")

    def run(self, context: bpy.types.Context) -> None:
        # A script that gives a breadth means it, without the checkbox too.
        is_set = self.properties.is_property_set
        if is_set("breadth", ghost=False) and not is_set("use_breadth", ghost=False):
            self.use_breadth = True
        hand = api.add_hand(
            side=self.side,
            length=self.length,
            breadth=self.breadth if self.use_breadth else None,
            skin=self.skin,
            hinges=self.hinges,
        )
        if not self.use_breadth:
            self.breadth, self.use_breadth = self.length * BREADTH / LENGTH, False
        hand.rig.location = context.scene.cursor.location
        make_active(context, hand.rig)
        size = self.length * units_per_metre()
        bring_into_view(context, hand.rig.location + Vector((0, 0.4 * size, 0)), size)


class NATURAL_HAND_OT_add_body(AddOperator):
    """Add a skinned mannequin with two natural hands at the 3D cursor"""

    bl_idname = "natural_hand.add_body"
    bl_label = "Add Natural Body"

    if TYPE_CHECKING:
        sex: str
        use_percentile: bool
        stature: float
        percentile: float
    else:
        sex: EnumProperty(
            name="Sex",
            description="Whose proportions and masses to use",
            items=[("MALE", "Male", "A man's"), ("FEMALE", "Female", "A woman's")],
        )
        use_percentile: BoolProperty(
            name="By Percentile", description="Take the stature from the ANSUR II survey"
        )
        stature: FloatProperty(
            name="Stature (m)",
            description="From the floor to the crown, in metres",
            default=STATURE,
            soft_min=1.0,
            soft_max=2.5,
            step=1,
        )
        percentile: FloatProperty(
            name="Percentile",
            description="How many in a hundred are shorter, among US soldiers of that sex",
            default=50,
            min=1,
            max=99,
            step=100,
            precision=0,
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "sex", expand=True)
        layout.prop(self, "use_percentile")
        layout.prop(self, "percentile" if self.use_percentile else "stature")

    def run(self, context: bpy.types.Context) -> None:
        is_set = self.properties.is_property_set
        if is_set("percentile", ghost=False) and not is_set("use_percentile", ghost=False):
            self.use_percentile = True
        percentile = self.percentile if self.use_percentile else None
        body = api.add_body(stature=self.stature, sex=self.sex, percentile=percentile)
        body.rig.location = context.scene.cursor.location
        make_active(context, body.rig)
