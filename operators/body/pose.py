"""Posing and keying the active body, and narrowing its ranges."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty

from ... import api
from ...api.body.interface import auto_keyed, check_posable
from ...rig.anatomy.body.pose import STANDING
from ...rig.anatomy.body.table import FREE, JOINTS, RANGES, kind_of, label_of
from ...rig.errors import RigError
from ..base import ReportingOperator, Result, find_active
from ..file_browser import FileDialog, SaveDialog


def active_body(context: bpy.types.Context) -> api.Body | None:
    """Return the active object's body. While a prop or a target is active, a selected one's."""
    return find_active(context, api.find_body)


def posable_body(context: bpy.types.Context) -> api.Body:
    """Return the active body, or raise the reason why none can be posed."""
    body = active_body(context)
    if body is None:
        raise RigError("Select a natural body, or use Attach Body on a character")
    check_posable(body)
    return body


class BodyOperator(ReportingOperator):
    """An operator on the active body."""

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        posable_body(context)


class NATURAL_HAND_OT_pose_body(BodyOperator):
    """Stand the body at ease, or exchange the left and right of its pose"""

    bl_idname = "natural_hand.pose_body"
    bl_label = "Pose Body"

    if TYPE_CHECKING:
        pose: str
    else:
        pose: EnumProperty(
            name="Pose",
            description="The pose to take",
            items=[
                ("STAND", "Upright", "Stand at ease"),
                ("MIRROR", "Mirror", "Exchange the left and right of the present pose"),
            ],
        )

    def run(self, context: bpy.types.Context) -> None:
        body = posable_body(context)
        with auto_keyed(body):
            body.apply_pose(STANDING if self.pose == "STAND" else body.pose.mirrored())


class NATURAL_HAND_OT_key_body(BodyOperator):
    """Key the whole body, without its fingers, at the current frame"""

    bl_idname = "natural_hand.key_body"
    bl_label = "Key Body"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).insert_keys(context.scene.frame_float)


def _show_range(operator: Any, context: bpy.types.Context) -> None:
    body = active_body(context)
    if body and operator.follows_joint:
        operator.low, operator.high = body.ranges[operator.joint]


class NATURAL_HAND_OT_set_range(BodyOperator):
    """Narrow the range of one joint, or widen it again"""

    bl_idname = "natural_hand.set_range"
    bl_label = "Set Range"

    if TYPE_CHECKING:
        joint: str
        low: float
        high: float
        both: bool
        reset: bool
        follows_joint: bool
    else:
        joint: EnumProperty(
            name="Joint",
            description="The joint to change",
            items=[(k, label_of(k), row.meaning) for k, row in JOINTS.items() if k not in FREE],
            update=_show_range,
        )
        low: FloatProperty(name="From", description="The low end", subtype="ANGLE", step=100)
        high: FloatProperty(name="To", description="The high end", subtype="ANGLE", step=100)
        both: BoolProperty(name="Both Sides", description="Change the other side's joint too")
        reset: BoolProperty(
            name="Full Range", description="Restore anatomy's ends", options={"SKIP_SAVE"}
        )
        follows_joint: BoolProperty(
            description="Show a joint's present ends on choosing it",
            options={"HIDDEN", "SKIP_SAVE"},
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self.reset:
            return self.execute(context)
        self.follows_joint = True
        _show_range(self, context)
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        layout, row = self.layout, JOINTS[self.joint]
        layout.use_property_split = True
        layout.prop(self, "joint")
        layout.label(text=f"{row.meaning}: {row.low}° to {row.high}°")
        column = layout.column(align=True)
        column.prop(self, "low")
        column.prop(self, "high")
        if self.joint != kind_of(self.joint):
            layout.prop(self, "both")

    def run(self, context: bpy.types.Context) -> None:
        ends = RANGES[self.joint] if self.reset else (self.low, self.high)
        posable_body(context).set_ranges({kind_of(self.joint) if self.both else self.joint: ends})


class NATURAL_HAND_OT_apply_body_profile(BodyOperator):
    """Replace the body's ranges with those of a shipped profile"""

    bl_idname = "natural_hand.apply_body_profile"
    bl_label = "Apply Body Profile"

    if TYPE_CHECKING:
        profile: str
    else:
        profile: EnumProperty(
            name="Profile",
            description="The ranges to use",
            items=[(name, label_of(name), "") for name in api.body_profiles()],
            default="HEALTHY",
        )

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).apply_profile(self.profile)


class NATURAL_HAND_OT_load_body_profile(FileDialog, BodyOperator):
    """Replace the body's ranges with those in a JSON file"""

    bl_idname = "natural_hand.load_body_profile"
    bl_label = "Load Body Profile"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).load_profile(self.path)


class NATURAL_HAND_OT_save_body_profile(SaveDialog, BodyOperator):
    """Write the body's narrowed ranges to a JSON file"""

    bl_idname = "natural_hand.save_body_profile"
    bl_label = "Save Body Profile"

    def run(self, context: bpy.types.Context) -> None:
        posable_body(context).save_profile(self.path, overwrite=self.overwrite)
