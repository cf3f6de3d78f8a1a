"""Rigging a segmented mesh, and picking a bone by its part."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy_extras import view3d_utils

from ... import api
from ...api.body.interface import SURFACES, bone_at, part_names
from ...api.interface import armatures_behind, check_bone, select_only_bone
from ...rig.errors import RigError
from ..add import AddOperator, make_active
from ..base import ReportingOperator, Result
from ..modal_drag import is_over


def selected_surfaces(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the selected objects that have faces, the active one first."""
    surfaces = [each for each in context.view_layer.objects.selected if each.type in SURFACES]
    return sorted(surfaces, key=lambda each: each != context.active_object)


class NATURAL_HAND_OT_rig_segments(AddOperator):
    """Rig a copy of the selected meshes, whose parts differ in material, colour or object"""

    bl_idname = "natural_hand.rig_segments"
    bl_label = "Rig Segmented Mesh"

    if TYPE_CHECKING:
        parts: str
        tolerance: float
        root: str
        hide: bool
    else:
        parts: EnumProperty(
            name="Parts",
            description="What tells the parts apart",
            items=[
                ("AUTO", "Automatic", "Whichever gives the most parts"),
                ("MATERIAL", "Material", "Each material is a part"),
                ("OBJECT", "Object", "Each object is a part"),
                ("COLOUR", "Colour", "Each colour of a face, or of an object, is a part"),
            ],
        )
        tolerance: FloatProperty(
            name="Tolerance (mm)",
            description="Vertices this near are shared. At zero it follows the mesh's size",
            min=0,
            soft_max=20,
            step=10,
        )
        root: StringProperty(
            name="Root",
            description="The part to start from; if empty, the torso",
            options={"SKIP_SAVE"},
        )
        hide: BoolProperty(
            name="Hide Originals", description="Hide the meshes in the viewport", default=True
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)  # A failure has no redo panel.

    def run(self, context: bpy.types.Context) -> None:
        surfaces = selected_surfaces(context)
        rig = api.rig_segments(
            surfaces,
            parts=self.parts,
            tolerance=self.tolerance / 1000 or None,
            root=self.root or None,
        )
        make_active(context, rig)
        for each in surfaces if self.hide else ():
            each.hide_set(True)
        parts = part_names(rig)
        self.report({"INFO"}, f"Rigged {len(parts)} parts, from '{parts[0]}' outwards")


def _active_rig(context: bpy.types.Context) -> bpy.types.Object:
    rigs = armatures_behind(context.active_object) if context.active_object else []
    if not rigs or not rigs[0].visible_get() or context.mode not in ("OBJECT", "POSE"):
        raise RigError("Select a visible rig, in Object or Pose Mode")
    return rigs[0]


class NATURAL_HAND_OT_pick_part(ReportingOperator):
    """Click parts of the mesh to select their bones, and turn them as usual. Esc ends it"""

    bl_idname = "natural_hand.pick_part"
    bl_label = "Pick Part"

    if TYPE_CHECKING:
        bone: str
    else:
        bone: StringProperty(name="Bone", description="The bone to select", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        rig = _active_rig(context)
        check_bone(rig, self.bone)
        if context.active_object != rig or rig.mode != "POSE":
            make_active(context, rig)
            bpy.ops.object.mode_set(mode="POSE")
        select_only_bone(rig, self.bone)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self.bone or not isinstance(context.space_data, bpy.types.SpaceView3D):
            return self.execute(context)
        context.workspace.status_text_set("Click a part to select its bone.  R: turn it  Esc: end")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if event.value != "PRESS" or event.type not in ("LEFTMOUSE", "ESC", "RIGHTMOUSE"):
            return {"PASS_THROUGH"}
        regions = context.area.regions if context.area else ()
        under = [each for each in regions if is_over(each, event)]
        if event.type != "LEFTMOUSE" or [each.type for each in under] != ["WINDOW"]:
            self.cancel(context)
            return {"FINISHED"} if self.bone else {"CANCELLED"}
        ray: Any = under[0], under[0].data, (event.mouse_x - under[0].x, event.mouse_y - under[0].y)
        try:
            origin = view3d_utils.region_2d_to_origin_3d(*ray)
            bone = bone_at(_active_rig(context), origin, view3d_utils.region_2d_to_vector_3d(*ray))
        except api.NaturalHandError:
            bone = None
        if bone is None:
            return {"PASS_THROUGH"}
        self.bone = bone
        self.execute(context)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        context.workspace.status_text_set(None)
