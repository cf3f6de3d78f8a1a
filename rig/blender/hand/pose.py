"""Reading and writing the pose of a hand's rig."""

from collections import deque
from collections.abc import Callable, Mapping

import bpy
import numpy as np

from ...anatomy.hand.controls import JOINTS
from ...anatomy.hand.model import LANDMARK_COUNT, HandModel
from ...anatomy.hand.pose import Pose
from ...errors import RigError
from ...kinematics.skeleton import Tweaks
from ...kinematics.transforms import Array, Vector, transform_points
from ..names import WRIST, bones_by_role, control_bone, deform_bone
from .record import HandRig, is_attached
from .rig import hand_plan, rest_placement

_found_whole: deque[object] = deque(maxlen=4)
before_posing: list[Callable[[bpy.types.Object], None]] = []
"""Handlers that are given a rig before a tool changes it."""


def control_bones(hand: HandRig) -> dict[str, bpy.types.PoseBone]:
    """Return the bone of each control, or refuse a rig that has lost any bone of this hand."""
    names = hand.model.mechanism.controls
    roles = [control_bone(name, hand.model.side) for name in (*names, WRIST)]
    plan = hand_plan(hand.model)
    bones = bones_by_role(hand.rig, [*roles, *(bone.name for bone in plan.bones)])
    for channel, _ in plan.drivers:
        if not channel.is_bone and hand.rig.get(channel.name) is None:
            advice = (
                "Use Reattach"
                if is_attached(hand.rig.data)
                else "Undo the deletion, or add a new hand"
            )
            raise RigError(
                f"'{hand.rig.name}' has lost its custom property {channel.name}. {advice}."
            )
    return dict(zip(names, bones, strict=False))


def check_whole(hand: HandRig) -> None:
    """Refuse a rig that has lost a bone. Each panel asks at each redraw, so it remembers."""
    state = hand.rig.session_uid, hand.model, len(hand.rig.pose.bones), len(list(hand.rig.keys()))
    if state not in _found_whole:
        control_bones(hand)
        _found_whole.append(state)


def check_posable(rig: bpy.types.Object) -> None:
    """Refuse a rig on which a pose would be lost, and let any other catch up with its clip."""
    check_editable(rig)
    for handler in before_posing:
        handler(rig)


def check_editable(rig: bpy.types.Object) -> None:
    """Refuse a rig on which a pose would be lost. A panel may ask this as it draws."""
    if rig.library or (rig.override_library and rig.override_library.is_system_override):
        raise RigError(
            f"'{rig.name}' is linked from another file. "
            "Make it editable with Object > Library Override > Make."
        )
    if rig.mode == "EDIT":
        raise RigError(f"'{rig.name}' is in Edit Mode. Switch to Object or Pose Mode.")


def tweak_bones(hand: HandRig) -> dict[str, bpy.types.PoseBone]:
    """Return the bone of each joint that can be tweaked."""
    names = [name for name in JOINTS if name in hand.model.mechanism.skeleton.index]
    bones = bones_by_role(hand.rig, [deform_bone(name, hand.model.side) for name in names])
    return dict(zip(names, bones, strict=True))


def wrist_bone(hand: HandRig) -> bpy.types.PoseBone:
    """Return the bone that moves the whole hand."""
    return bones_by_role(hand.rig, [control_bone(WRIST, hand.model.side)])[0]


def read_pose(hand: HandRig) -> Pose:
    """Return the pose, with each control clamped as the drivers clamp it."""
    values = {name: _turn(bone)[0] for name, bone in control_bones(hand).items()}
    tweaks = {name: _turn(bone) for name, bone in tweak_bones(hand).items()}
    return Pose(tweaks=hand.model.sided(tweaks), **_clamped(hand.model, values))


def write_pose(hand: HandRig, values: Mapping[str, float], tweaks: Tweaks) -> None:
    """Set those of some controls and tweaks that the hand has. Controls are clamped."""
    check_posable(hand.rig)
    bones = control_bones(hand) | (tweak_bones(hand) if tweaks else {})
    turns = {name: (value, 0.0, 0.0) for name, value in _clamped(hand.model, values).items()}
    for name, turn in {**turns, **hand.model.sided(tweaks)}.items():
        if name in bones:
            use_euler(bones[name])
            if bones[name].rotation_euler[:] != turn:
                bones[name].rotation_euler = turn


def use_euler(bone: bpy.types.PoseBone) -> None:
    """Put a bone back into the rotation mode that we read and key, keeping its turn."""
    if bone.rotation_mode != "XYZ":
        bone.rotation_mode = "XYZ"


def evaluated_rig(rig: bpy.types.Object) -> bpy.types.Object:
    """Return the rig as Blender has posed it, or refuse one that Blender leaves out."""
    evaluated = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if not evaluated.is_evaluated:
        raise RigError(
            f"Blender does not evaluate '{rig.name}'. Enable it in viewports and the view layer."
        )
    if getattr(rig.animation_data, "action", None) and not getattr(
        evaluated.animation_data, "action", None
    ):
        # A script's first key makes an action that Blender does not play until it is told.
        rig.update_tag(refresh={"OBJECT", "TIME"})
        bpy.context.view_layer.update()
    return evaluated


def model_to_world(hand: HandRig) -> Array:
    """Return the (4, 4) transform from the model to where the wrist has put it."""
    evaluated, wrist = evaluated_rig(hand.rig), wrist_bone(hand)
    moved = evaluated.pose.bones[wrist.name].matrix @ wrist.bone.matrix_local.inverted()
    matrix = np.array(evaluated.matrix_world @ moved) @ rest_placement(hand)
    if not np.linalg.cond(matrix[:3, :3]) < 1e6:
        raise RigError(f"'{hand.rig.name}' or its wrist has a scale of zero")
    return np.asarray(matrix)


def read_landmarks(hand: HandRig) -> Array:
    """Return the (21, 3) landmarks in world space, from the evaluated deform bones."""
    control_bones(hand)
    evaluated = evaluated_rig(hand.rig)
    places = hand.model.landmark_places
    bones = bones_by_role(
        hand.rig, [deform_bone(place.segment, hand.model.side) for place in places]
    )
    points = np.full((LANDMARK_COUNT, 3), np.nan)
    for place, bone in zip(places, bones, strict=True):
        posed = evaluated.pose.bones[bone.name]
        points[place.number] = posed.head.lerp(posed.tail, place.along)
    return transform_points(np.array(evaluated.matrix_world), points)


def _turn(bone: bpy.types.PoseBone) -> Vector:
    turn = bone.rotation_euler if bone.rotation_mode == "XYZ" else bone.matrix_basis.to_euler()
    return turn.x, turn.y, turn.z


def _clamped(model: HandModel, values: Mapping[str, float]) -> dict[str, float]:
    return {
        name: min(max(values[name], control.low), control.high)
        for name, control in model.mechanism.controls.items()
        if name in values
    }
