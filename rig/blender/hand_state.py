"""Reading and writing the pose of a hand's rig."""

from collections.abc import Mapping

import bpy
import numpy as np

from ..anatomy.model import LANDMARK_COUNT, HandModel
from ..errors import RigError
from ..kinematics.transforms import Array, transform_points
from .hand_rig import hand_plan
from .names import WRIST, bones_by_role, control_bone, deform_bone


def control_bones(rig: bpy.types.Object, model: HandModel) -> dict[str, bpy.types.PoseBone]:
    """Return the bone of each control, or refuse a rig that has lost any bone of this hand."""
    names = model.mechanism.controls
    roles = [control_bone(name, model.side) for name in (*names, WRIST)]
    plan = hand_plan(model)
    bones = bones_by_role(rig, [*roles, *(bone.name for bone in plan.bones)])
    for channel, _ in plan.drivers:
        if not channel.is_bone and rig.get(channel.name) is None:
            raise RigError(
                f"'{rig.name}' has lost its custom property {channel.name}. "
                "Undo the deletion, or add a new hand."
            )
    return dict(zip(names, bones, strict=False))


def check_posable(rig: bpy.types.Object) -> None:
    """Refuse a rig on which a pose would be lost."""
    if rig.library or (rig.override_library and rig.override_library.is_system_override):
        raise RigError(
            f"'{rig.name}' is linked from another file. "
            "Make it editable with Object > Library Override > Make."
        )
    if rig.mode == "EDIT":
        raise RigError(f"'{rig.name}' is in Edit Mode. Switch to Object or Pose Mode.")


def read_controls(rig: bpy.types.Object, model: HandModel) -> dict[str, float]:
    """Return each control's value, clamped as the drivers clamp it."""
    values = {name: _turn(bone) for name, bone in control_bones(rig, model).items()}
    return _clamped(model, values)


def write_controls(rig: bpy.types.Object, model: HandModel, values: Mapping[str, float]) -> None:
    """Set the controls that the hand has among ``values``, clamped to their ranges."""
    check_posable(rig)
    bones = control_bones(rig, model)
    for name, value in _clamped(model, values).items():
        if bones[name].rotation_mode != "XYZ":
            bones[name].rotation_mode = "XYZ"
        bones[name].rotation_euler = (value, 0.0, 0.0)


def read_landmarks(rig: bpy.types.Object, model: HandModel) -> Array:
    """Return the (21, 3) landmarks in world space, from the evaluated deform bones."""
    control_bones(rig, model)
    evaluated = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not evaluated.is_evaluated or (rig.hide_viewport and not rig.children):
        raise RigError(
            f"Blender does not evaluate '{rig.name}'. Enable it in viewports and the view layer."
        )
    places = model.landmark_places
    bones = bones_by_role(rig, [deform_bone(place.segment, model.side) for place in places])
    points = np.full((LANDMARK_COUNT, 3), np.nan)
    for place, bone in zip(places, bones, strict=True):
        posed = evaluated.pose.bones[bone.name]
        points[place.number] = posed.tail if place.at_tail else posed.head
    return transform_points(np.array(evaluated.matrix_world), points)


def _turn(bone: bpy.types.PoseBone) -> float:
    if bone.rotation_mode in ("QUATERNION", "AXIS_ANGLE"):
        return bone.matrix_basis.to_euler().x
    return bone.rotation_euler.x


def _clamped(model: HandModel, values: Mapping[str, float]) -> dict[str, float]:
    return {
        name: min(max(values[name], control.low), control.high)
        for name, control in model.mechanism.controls.items()
        if name in values
    }
