"""Add > Armature > Natural Hand."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty

from .. import api
from ..rig.anatomy.default_hand import BREADTH, LENGTH
from .base import ReportingOperator


class NATURAL_HAND_OT_add_hand(ReportingOperator):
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

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("Switch to Object or Pose Mode")
        return context.mode in ("OBJECT", "POSE")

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
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        for selected in context.selected_objects:
            selected.select_set(False)
        space = context.space_data
        if isinstance(space, bpy.types.SpaceView3D) and space.local_view:
            context.view_layer.update()
            for added in (hand.rig, *hand.rig.children):
                added.local_view_set(space, True)
        hand.rig.location = context.scene.cursor.location
        hand.rig.select_set(True)
        context.view_layer.objects.active = hand.rig
