"""Picking props up, handing them over and letting them go, as keys."""

from math import inf

import bpy
import numpy as np

from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation import fcurves
from ...rig.blender.character import lookup as character
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import holds
from ...rig.blender.props import placement as placing
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, GripError, finite
from ...rig.motion.hand.timing import key_frames
from .solve import opened_pose

WIDEST_AT, OVERLAP, _HAND_OVER = 0.65, 0.35, 6.0
"""People's hands are widest about two thirds of the way through a reach."""


def prop_holder(hand: HandRig) -> holds.Holder:
    """Return the bone that carries a hand's props. A character's own outlasts Detach and Bake."""
    owner = character.character_of(hand.rig)
    bone = (
        character.followed(hand.rig, hand.model.side) if owner else hand_pose.wrist_bone(hand).name
    )
    return holds.Holder(owner or hand.rig, bone, hand.model.side)


def held_by(hand: HandRig, frame: float) -> list[bpy.types.Object]:
    """Return the props that a hand carries at a frame."""
    holder, after = prop_holder(hand), frame + 2 * fcurves.SAME_FRAME
    return [each for each in holds.held_props() if holds.holder_before(each, after) == holder]


def pick_up(
    hand: HandRig,
    prop: bpy.types.Object,
    frame: float | None,
    approach: float,
) -> None:
    """Check everything, then key an approach, the present grip and the switch."""
    frame, holder = (
        _checked(hand, prop, frame, ("approach", approach)),
        prop_holder(hand),
    )
    giving = checked_giver(hand, prop, frame)
    is_now = abs(frame - bpy.context.scene.frame_float) < fcurves.SAME_FRAME
    grip = hand_pose.read_pose(hand)
    opened = opened_pose(hand, prop, grip, np.eye(4) if is_now else _shift(holder, prop, frame))
    parting = _parting(giving, prop, frame) if giving else None

    if is_now:
        _key_moved_wrist(hand, frame)
    before, after = _neighbours(holder, frame)
    start = max(frame - approach, before + 1)
    poses, ways = [hand_keys.keyed_pose(hand, start), opened, grip], [0, WIDEST_AT, 1]
    if frame - start >= 2:
        frames = key_frames(poses, ways, start, frame, OVERLAP)
        until = min(frame + _HAND_OVER, after - 1)
        hand_keys.key_motion(hand, poses, frames, "SMOOTH", until)
    hand_keys.write_whole(hand, grip)
    if not _is_keyed_as(hand, frame, grip):
        hand_keys.key_pose(hand, frame)
    if giving and parting:
        _key_opening(giving, parting, frame, _HAND_OVER)
    holds.add_switch(prop, frame, holder)
    bpy.context.view_layer.update()


def checked_giver(hand: HandRig, prop: bpy.types.Object, frame: float) -> HandRig | None:
    """Refuse a prop that a hand cannot take at a frame, and return the hand that has it, if any."""
    _checked(hand, prop, frame, ("approach", 0))
    holder, giver = prop_holder(hand), holds.holder_before(prop, frame)
    placing.check_independent(holder.armature, holder.bone, prop)
    if giver == holder:
        raise GripError(
            f"This hand already holds '{prop.name}' at frame {frame:g}. Release it first."
        )
    giving = _hand_of(giver) if giver else None
    if giving:
        hand_keys.check_unlocked(giving, DIGITS)
    return giving


def release(
    hand: HandRig,
    prop: bpy.types.Object,
    frame: float | None,
    opening: float,
) -> None:
    """Check everything, then key the switch and the fingers' opening."""
    frame = _checked(hand, prop, frame, ("opening", opening))
    if holds.holder_before(prop, frame) != prop_holder(hand):
        raise GripError(f"This hand does not hold '{prop.name}' before frame {frame:g}")
    parting = _parting(hand, prop, frame)
    if abs(frame - bpy.context.scene.frame_float) < fcurves.SAME_FRAME:
        _key_moved_wrist(hand, frame)
    _key_opening(hand, parting, frame, opening)
    holds.add_switch(prop, frame, None)
    bpy.context.view_layer.update()


def mend_holds(prop: bpy.types.Object | None = None) -> float:
    """Make the switches of a prop, or of all, seamless again after an arm's animation has changed.

    Each hand takes its prop from where it lies. Return the most metres by which a prop thereby
    shifted in a hand.
    """
    props = holds.held_props() if prop is None else [checked_prop(prop)]
    for each in props:
        check_prop(each)
    shift = max(map(holds.mend, props), default=0.0)
    bpy.context.view_layer.update()
    return shift / units_per_metre()


def clear_holds(prop: bpy.types.Object) -> None:
    """Remove a prop's switches, with their keys and their empties. The fingers' keys stay."""
    check_prop(checked_prop(prop))
    holds.clear(prop)


def check_prop(prop: bpy.types.Object) -> None:
    """Refuse a prop whose holds cannot be changed."""
    placing.check_editable(prop)
    fcurves.check_keyable(prop)
    holds.check_switchable(prop)


def _checked(
    hand: HandRig,
    prop: bpy.types.Object,
    frame: float | None,
    length: tuple[str, float],
) -> float:
    if not 0 <= finite(*length) <= 1000:
        raise BadValueError(f"{length[0]} must be from 0 to 1,000 frames, not {length[1]:g}")
    placing.check_apart(hand.rig, checked_prop(prop))
    check_prop(prop)
    hand_keys.check_unlocked(hand, DIGITS)
    return fcurves.checked_frame(bpy.context.scene.frame_float if frame is None else frame)


def _hand_of(holder: holds.Holder) -> HandRig | None:
    rig = character.rig_on(holder.armature) or holder.armature
    sides = [side for side in SIDES if side == holder.side and side in recorded_sides(rig)]
    return HandRig(rig, read_record(rig, sides[0])) if sides else None


def _neighbours(holder: holds.Holder, frame: float) -> tuple[float, float]:
    """Return the last frame before this at which a hand takes or leaves a prop, and the next."""
    frames = []
    for found in map(holds.switches, holds.held_props()):
        pairs = zip([None, *found], found, strict=False)
        frames += [now.frame for last, now in pairs if holder in (last and last.holder, now.holder)]
    return (
        max((each for each in frames if each < frame - fcurves.SAME_FRAME), default=-inf),
        min((each for each in frames if each > frame + fcurves.SAME_FRAME), default=inf),
    )


def _shift(holder: holds.Holder, prop: bpy.types.Object, frame: float) -> np.ndarray:
    """Return the motion that puts a prop where it is at a frame, against the hand as it is now."""
    evaluated = hand_pose.evaluated_rig(holder.armature)
    now = evaluated.matrix_world @ evaluated.pose.bones[holder.bone].matrix
    then = holds.world_at(holder.armature, frame, holder.bone)
    place = now @ then.inverted_safe() @ holds.world_at(prop, frame)
    return np.array(place @ prop.matrix_world.inverted_safe())


def _parting(hand: HandRig, prop: bpy.types.Object, frame: float) -> list[Pose]:
    """Return the grip that a hand has kept up to a frame, and that grip opened."""
    grip = hand_keys.keyed_pose(hand, frame, stepped=True)
    return [grip, opened_pose(hand, prop, grip, _shift(prop_holder(hand), prop, frame))]


def _key_opening(hand: HandRig, poses: list[Pose], frame: float, length: float) -> None:
    end = min(frame + length, (frame + _neighbours(prop_holder(hand), frame)[1]) / 2)
    if end - frame >= 1:
        frames = key_frames(poses, [0, 1], frame, end, OVERLAP)
        hand_keys.key_motion(hand, poses, frames, "SMOOTH", end)


def _is_keyed_as(hand: HandRig, frame: float, pose: Pose) -> bool:
    keyed = hand_keys.keyed_pose(hand, frame).values
    return all(abs(keyed[name] - value) < 1e-5 for name, value in pose.values.items())


def _key_moved_wrist(hand: HandRig, frame: float) -> None:
    """An animated wrist that was moved, as Grip may move it, would spring back without a key."""
    wrist, time = hand_pose.wrist_bone(hand), fcurves.action_time(hand.rig, frame)
    keyed = fcurves.curves_by_name(hand.rig)
    channels = fcurves.transform_channels(wrist)
    if any(
        abs(getattr(wrist, each.path)[each.index] - keyed[each.address].evaluate(time)) > 1e-6
        for each in channels
        if each.address in keyed
    ):
        fcurves.insert_keys(hand.rig, channels, frame, group=wrist.name)
