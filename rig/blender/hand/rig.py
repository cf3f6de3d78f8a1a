"""The hand's armature: its mechanism, and the controls that an animator sees."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...anatomy.hand.controls import JOINTS, OFFSETS
from ...anatomy.hand.model import HandModel
from ...kinematics.mechanism import Control
from ...kinematics.skeleton import Segment
from ...kinematics.transforms import Array, frame
from ..builders.armature import (
    BonePlan,
    MechanismPlan,
    build_mechanism,
    plan_mechanism,
)
from ..builders.bone_collections import BoneCollection, ensure_collection
from ..builders.widgets import shape_object
from ..names import WRIST, bones_by_role, control_bone, deform_bone
from ..scene import armature_of
from .record import HandRig, write_record

WRIST_SHARE = 0.22
"""The length of the wrist's bone, against the hand's. It tells the size after Apply Scale."""

COLOURS = {"L": (0.35, 0.62, 1.0), "R": (1.0, 0.36, 0.36)}
_SPREAD_COLOURS = {"L": (0.35, 1.0, 0.95), "R": (1.0, 0.85, 0.3)}
_TWEAK_COLOUR = (0.5, 1.0, 0.4)


def hand_plan(model: HandModel) -> MechanismPlan:
    """Return the bones and drivers of a hand, without its controls."""
    return plan_mechanism(model.mechanism, model.side, control_bone(WRIST, model.side))


def build_hand_rig(hand: HandRig, place: Array | None = None) -> None:
    """Add one hand to an armature: at its origin, or where a (4, 4) similarity puts it."""
    side, (wrist, *controls) = hand.model.side, _control_plans(hand.model)
    build_mechanism(hand.rig, hand_plan(hand.model), [wrist, *controls], place=place)

    (bone,) = bones_by_role(hand.rig, [wrist.name])
    bone.rotation_mode = "QUATERNION"
    bone.lock_location = bone.lock_rotation = bone.lock_scale = (False, False, False)
    dress(bone, "wrist", COLOURS[side])
    bone.custom_shape_scale_xyz = (girth := hand.model.table.breadth / wrist.length * 0.5, 1, girth)
    for control in hand.model.mechanism.controls.values():
        _set_up_control(hand, control, _carrier(hand.model, control))
    _set_up_tweaks(hand)
    write_record(armature_of(hand.rig), hand.model)


def rebuild_hand_rig(
    rig: bpy.types.Object, old: HandModel, new: HandModel, riders: Sequence[BonePlan] = ()
) -> None:
    """Give a hand other tables, and move some bones that ride on it. Pose and animation stay."""
    place, others = rest_placement(HandRig(rig, old)), [*_control_plans(new), *riders]
    build_mechanism(rig, hand_plan(new), others, place=place, replacing=hand_plan(old))
    write_record(armature_of(rig), new)


def rest_placement(hand: HandRig) -> Array:
    """Return the (4, 4) similarity from the model to the armature. Apply Scale changes it."""
    wrist = bones_by_role(hand.rig, [control_bone(WRIST, hand.model.side)])[0].bone
    scale = wrist.length / (hand.model.table.length * WRIST_SHARE)
    return np.asarray(np.array(wrist.matrix_local) @ np.diag([scale, scale, scale, 1.0]))


def _carrier(model: HandModel, control: Control) -> Segment:
    segments = model.mechanism.skeleton.segments
    return next(each for each in segments if any(axis.name == control.axis for axis in each.axes))


def _control_plans(model: HandModel) -> list[BonePlan]:
    """Controls hang from the wrist: on a bone that they drive, they would make a cycle."""
    wrist = control_bone(WRIST, model.side)
    plans = [BonePlan(wrist, None, np.eye(4), model.table.length * WRIST_SHARE, "Controls")]
    for control in model.mechanism.controls.values():
        axis = model.mechanism.skeleton.axes[control.axis]
        rest = frame(axis.centre, x=axis.direction * control.sign, y=axis.along)
        collection: BoneCollection = "Offsets" if control.name in OFFSETS else "Controls"
        name, length = control_bone(control.name, model.side), _carrier(model, control).length
        plans.append(BonePlan(name, wrist, rest, length, collection))
    return plans


def _set_up_tweaks(hand: HandRig) -> None:
    """The deform bones are in the chain and have no drivers, so turning them is a free tweak."""
    collection = ensure_collection(armature_of(hand.rig), "Tweaks")
    for digit in hand.model.table.digits:
        for name in (name for name in digit.segments if name in JOINTS):
            (bone,) = bones_by_role(hand.rig, [deform_bone(name, hand.model.side)])
            bone.lock_rotation = (False, False, False)
            collection.assign(bone)
            dress(bone, "frame", _TWEAK_COLOUR)
            size = digit.width / bone.length
            bone.custom_shape_scale_xyz = (size, 1, size)


def _set_up_control(hand: HandRig, control: Control, segment: Segment) -> None:
    side = hand.model.side
    roles = [control_bone(control.name, side), deform_bone(segment.name, side)]
    bone, moved = bones_by_role(hand.rig, roles)
    bone.lock_rotation = (False, True, True)
    action = control.name.partition("_")[2]
    shape = {"oppose": "swing", "flex": "lever", "spread": "arrows"}.get(action, "band")
    dress(
        bone,
        shape,
        (_SPREAD_COLOURS if action in ("spread", "oppose") else COLOURS)[hand.model.side],
    )
    # The shape rides on the segment that it moves, and is sized by the digit's girth.
    bone.custom_shape_transform = moved
    width = next(digit.width for digit in hand.model.table.digits if segment.name in digit.segments)
    size = width * (1.45 if shape == "band" else 2.15) / segment.length
    bone.custom_shape_scale_xyz = (size, size, size)


def dress(bone: bpy.types.PoseBone, shape: str, colour: tuple[float, float, float]) -> None:
    """Give a control its wire shape and its colour."""
    bone.custom_shape = shape_object(shape)
    bone.custom_shape_wire_width = 2.0
    bone.bone.show_wire = True
    colours = bone.bone.color
    colours.palette = "CUSTOM"
    colours.custom.normal = colour
    colours.custom.select = tuple(0.55 + 0.45 * part for part in colour)
    colours.custom.active = (1.0, 1.0, 1.0)
