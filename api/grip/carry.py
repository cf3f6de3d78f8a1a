"""Picking props up, handing them over and letting them go, as keys."""

import warnings
from math import inf
from typing import TypeAlias

import bpy
import numpy as np

from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation import destination, fcurves
from ...rig.blender.animation.clips import Clip, clips_of, played
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.character import lookup as character
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import BODY_KINDS, StoredMove, moves_on
from ...rig.blender.props import holds, placement, second_arm
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, GripError, NaturalHandWarning, finite
from ...rig.motion.hand.timing import key_frames
from ..moves.edits import Edits, Times
from ..moves.finger_moves import FingerMove, keying_fingers, pose_as_data
from ..moves.fingers import influence_at, influence_channels
from .search import opened_pose

Giver: TypeAlias = tuple[HandRig, Pose, np.ndarray]
"""A hand that is on a prop, its pose, and the motion in the world that takes it there."""

WIDEST_AT, OVERLAP, _HAND_OVER = 0.65, 0.35, 6.0
"""People's hands are widest about two thirds of the way through a reach."""
_UNKEYED = 0.003
"""The metres by which a wrist may show elsewhere than it plays."""


def prop_holder(hand: HandRig) -> holds.Holder:
    """Return the armature and the bone that carry a hand's props."""
    owner = character.character_of(hand.rig) or hand.rig
    return holds.Holder(owner, character.carrying_wrist(hand), hand.model.side)


def held_by(hand: HandRig, frame: float) -> list[bpy.types.Object]:
    """Return the props that a hand carries at a frame."""
    holder, after = prop_holder(hand), frame + 2 * fcurves.SAME_FRAME
    return [each for each in holds.held_props() if holds.holder_before(each, after) == holder]


def is_on_prop(hand: HandRig) -> bool:
    """Whether a hand carries a prop now, or is the second on one. It evaluates nothing."""
    arms = second_arm.second_arms(character.character_of(hand.rig) or hand.rig, hand.model.side)
    is_second = any(each.read() for arm in arms for each in second_arm.influence_channels(arm))
    return is_second or bool(held_by(hand, bpy.context.scene.frame_float))


def pick_up(
    hand: HandRig,
    prop: bpy.types.Object,
    frame: float | None,
    approach: float,
    pose: Pose | None = None,
    former: StoredMove | None = None,
) -> str:
    """Key an approach, a grip and the switch, and return the move's name.

    The grip is the present pose unless one is given.
    """
    frame, holder = _checked(hand, prop, frame, ("approach", approach)), prop_holder(hand)
    is_now = pose is None and abs(frame - bpy.context.scene.frame_float) < fcurves.SAME_FRAME
    grip = hand_pose.read_pose(hand) if pose is None else pose
    opened = opened_pose(hand, prop, grip, np.eye(4)) if is_now else None
    wrist = _moved_wrist(hand, frame) if is_now else []
    if is_now and placement.is_on_arm(hand):
        _warn_of_unkeyed_arm(holder, prop, frame)
    start = max(frame - approach, _neighbours(holder, frame)[0] + 1) if former is None else frame
    before = hand_keys.keyed_pose(hand, former.times[0] if former else start)
    with keying_fingers(hand, "PICK_UP", former or _move_at(hand, prop, frame)) as move:
        _key_wrist(move.edit, hand, wrist)
        checked_giver(hand, prop, frame)
        opened = opened or opened_pose(hand, prop, grip, _shift(holder, prop, frame))
        last, after = _neighbours(holder, frame)
        start = max(frame - approach, last + 1)
        poses, frames = [grip], {digit: [frame] for digit in DIGITS}
        if frame - start >= 2:
            poses = [before, opened, grip]
            frames = key_frames(poses, [0, WIDEST_AT, 1], start, frame, OVERLAP)
        tracks = hand_keys.motion_tracks(hand, poses, frames, "SMOOTH")
        times = min(each.frames[0] for each in tracks) - (len(poses) == 1) * 1e-3, frame, frame
        until = max(min(frame + _HAND_OVER, after - 1), frame)
        main = move.key(_gripping_at(move.edit, tracks, frame), times, until=until)
        giver = take_over(move.edit, hand, prop, frame, move.name)
        holds.add_switch(move.edit, prop, frame, holder, move.name)
        options = {"approach": float(approach), "pose": pose_as_data(grip)}
        objects = {"prop": prop, "giver": giver}
        name = move.note(main, times, options, objects, [holder.bone])
    if pose is None:
        hand_keys.write_whole(hand, grip)
    return name


def _warn_of_unkeyed_arm(holder: holds.Holder, prop: bpy.types.Object, frame: float) -> None:
    shown = hand_pose.evaluated_rig(holder.armature)
    now = (shown.matrix_world @ shown.pose.bones[holder.bone].matrix).translation
    gap = (holds.world_at(holder.armature, frame, holder.bone).translation - now).length
    if gap > _UNKEYED * units_per_metre():
        warnings.warn(
            f"The arm's pose has no key, so it will spring back and carry '{prop.name}' from "
            "there. Undo and key the arm first, or use Pick Up.",
            NaturalHandWarning,
            stacklevel=4,
        )


def _gripping_at(edit: AnimationEdit, tracks: list[Track], frame: float) -> list[Track]:
    """Return tracks that have their grip at a frame, whatever other keys lie on the way to it."""
    rig = tracks[0].channel.owner.id_data
    clip = destination.plain_action(rig, {each.channel.name for each in tracks})
    theirs = destination.foreign_keys(clip, {each.channel.name for each in tracks}) if clip else {}
    found = []
    for track in tracks:
        name, value = track.channel.name, float(track.values[-1])
        frames = clip.to_scene(theirs[name]) if clip and name in theirs else np.zeros(0)
        if clip and fcurves.among(np.array([frame]), frames).any():
            edit.set_values(clip, {name: (float(clip.to_action(frame)), value)})
        is_crossed = (frames > track.frames[-1] - fcurves.SAME_FRAME).any()
        found.append(
            track.extended(None, (frame, value))
            if is_crossed and track.frames[-1] < frame
            else track
        )
    return found


def take_over(
    edit: AnimationEdit, hand: HandRig, prop: bpy.types.Object, frame: float, name: str
) -> bpy.types.Object | None:
    """Open the hand that has a prop until a frame, as part of a move. Return its rig, if any."""
    if giving := checked_giver(hand, prop, frame):
        move = FingerMove(edit, giving, "RELEASE", name, Edits())
        _key_opening(move, _parting(giving, prop, frame), frame, _HAND_OVER)
    return giving.rig if giving else None


def _move_at(hand: HandRig, prop: bpy.types.Object, frame: float) -> StoredMove | None:
    """Return the hand's own pick-up or release of a prop at a frame, which a new one replaces."""
    names = [s.move for s in holds.switches(prop) if abs(s.frame - frame) < fcurves.SAME_FRAME]
    moves = (each for each in moves_on(hand.rig) if each.name in names)
    return next((m for m in moves if m.kind not in BODY_KINDS and m.side == hand.model.side), None)


def checked_giver(hand: HandRig, prop: bpy.types.Object, frame: float) -> HandRig | None:
    """Refuse a prop that a hand cannot take at a frame, and return the hand that has it, if any."""
    _checked(hand, prop, frame, ("approach", 0))
    holder, giver = prop_holder(hand), holds.holder_before(prop, frame)
    placement.check_independent(holder.armature, holder.bone, prop)
    placement.check_unfollowed(holder, prop)
    if giver == holder:
        raise GripError(
            f"This hand already holds '{prop.name}' at frame {frame:g}. Let go of it first."
        )
    giving = _hand_of(giver) if giver else None
    if giving:
        hand_keys.check_unlocked(giving, DIGITS)
    return giving


def giver_at(
    hand: HandRig, prop: bpy.types.Object, frame: float, prop_motion: np.ndarray
) -> Giver | None:
    """Return the other hand that has a prop just before a frame, as a ``Search`` takes it.

    ``prop_motion`` takes the prop from where it is now to where the search has it.
    """
    holder = holds.holder_before(prop, frame)
    giver = _hand_of(holder) if holder and holder != prop_holder(hand) else None
    if holder is None or giver is None:
        return None
    shift = np.linalg.inv(_shift(holder, prop, frame - holds.JUST_BEFORE))
    return giver, hand_keys.keyed_pose(giver, frame, stepped=True), prop_motion @ shift


def release(
    hand: HandRig,
    prop: bpy.types.Object,
    frame: float | None,
    opening: float,
    former: StoredMove | None = None,
) -> str:
    """Key the switch and the fingers' opening, and return the move's name."""
    frame, holder = _checked(hand, prop, frame, ("opening", opening)), prop_holder(hand)
    is_now = former is None and abs(frame - bpy.context.scene.frame_float) < fcurves.SAME_FRAME
    wrist = _moved_wrist(hand, frame) if is_now else []
    with keying_fingers(hand, "RELEASE", former or _move_at(hand, prop, frame)) as move:
        if holds.holder_before(prop, frame) != holder:
            raise GripError(f"This hand does not hold '{prop.name}' before frame {frame:g}")
        _key_wrist(move.edit, hand, wrist)
        main, times = _key_opening(move, _parting(hand, prop, frame), frame, opening)
        holds.add_switch(move.edit, prop, frame, None, move.name)
        return move.note(main, times, {"opening": float(opening)}, {"prop": prop}, [holder.bone])


def mend_holds(prop: bpy.types.Object | None = None) -> float:
    """Make the switches of a prop, or of all, seamless again after an arm's animation has changed.

    Each hand takes its prop from where it lies. Return the most metres by which a prop thereby
    shifted in a hand.
    """
    props = holds.held_props() if prop is None else [checked_prop(prop)]
    for each in props:
        check_prop(each)
    with AnimationEdit() as edit:
        shift = max((holds.mend(edit, each) for each in props), default=0.0)
    return shift / units_per_metre()


def clear_holds(prop: bpy.types.Object) -> None:
    """Remove a prop's switches, with their keys and their empties. The fingers' keys stay."""
    check_prop(checked_prop(prop))
    with AnimationEdit() as edit:
        holds.clear(edit, prop)


def check_prop(prop: bpy.types.Object) -> None:
    """Refuse a prop whose holds cannot be changed."""
    placement.check_editable(prop)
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
    if prop is None:
        raise BadValueError("This move has no prop. Give it one, or remove it.")
    placement.check_apart(hand.rig, checked_prop(prop))
    check_prop(prop)
    hand_keys.check_unlocked(hand, DIGITS)
    return fcurves.frame_or_now(frame)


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


def _key_opening(
    move: FingerMove, poses: list[Pose], frame: float, length: float
) -> tuple[OwnKeys, Times]:
    hand = move.hand
    end = min(frame + length, (frame + _neighbours(prop_holder(hand), frame)[1]) / 2)
    if end - frame < 1:
        return move.key([], ()), (frame, frame, frame)
    frames, times = key_frames(poses, [0, 1], frame, end, OVERLAP), (frame - 1e-3, frame, end)
    tracks = hand_keys.motion_tracks(hand, poses, frames, "SMOOTH")
    if giving_back := _giving_back(hand, frame, end):
        times = *times[:2], float(giving_back[0].frames[-1])
    return move.key(tracks + giving_back, times, until=end), times


def _giving_back(hand: HandRig, frame: float, end: float) -> list[Track]:
    """Return the keys that hand the fingers back to a character from which a reach took them."""
    armature = character.character_of(hand.rig)
    holder, moves = prop_holder(hand), moves_on(armature) if armature else []
    own = [m for m in moves if any(s.holder == holder and s.frame < frame for s in m.switches)]
    values = np.array(
        [influence_at(hand, at) for at in (end, own[-1].frames[0])] if own else [0, 0]
    )
    frames = np.array([end, end + _HAND_OVER])
    channels = [each for each in influence_channels(hand) if each.owner == hand.rig]
    return [Track(each, frames, values) for each in channels if values[1] < values[0]]


def _moved_wrist(hand: HandRig, frame: float) -> list[Track]:
    """Return keys for an animated wrist that Grip has moved, and that would spring back."""
    channels = {each.name: each for each in fcurves.transform_channels(hand_pose.wrist_bone(hand))}
    values = np.array([each.read() for each in channels.values()])
    if not channels.keys() & Clip(hand.rig).playing().keys() or len(clips_of(hand.rig)) > 1:
        return []
    if np.abs(played(hand.rig, channels, [frame])[0] - values).max() < 1e-6:
        return []
    return [
        Track(c, np.array([frame]), v[None]) for c, v in zip(channels.values(), values, strict=True)
    ]


def _key_wrist(edit: AnimationEdit, hand: HandRig, tracks: list[Track]) -> None:
    """The user posed the wrist, so these keys are theirs and no part of the move."""
    if tracks:
        clip = Clip(hand.rig)
        edit.remove_keys(clip, {each.channel.name: clip.to_action(each.frames) for each in tracks})
        edit.write(clip, tracks, notes_rests=False)
