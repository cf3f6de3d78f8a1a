"""The fingers' part in a body's move, keyed on the body's own key poses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...rig.anatomy.hand.pose import Pose, digit_of
from ...rig.blender.animation import destination
from ...rig.blender.animation.clips import Clip, played
from ...rig.blender.animation.fcurves import SAME_FRAME, KeyChannel, Track, among
from ...rig.blender.animation.ownership import LEAD, claimed, own_keys
from ...rig.blender.character import baked_actions, influence
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import moves_on
from ...rig.kinematics.curve import monotone_spline, monotone_tangents
from ...rig.kinematics.transforms import Array
from ...rig.motion.control_keys import FLAT
from .edits import unedited_rows
from .in_betweens import untangled_keys
from .shot import Room, Shot

_MOTIONS = ("MOTION", "SPELL", "CAPTURE")


@dataclass(frozen=True, eq=False)
class Fingers:
    """A hand's controls, and its influence on a character, at some frames."""

    channels: Sequence[KeyChannel]
    values: Array
    """(frames, channels)"""
    frames: Array
    hand: HandRig
    poses: Array
    """The frames of the poses that it passes through, by the digit that comes last."""
    yields: bool = False
    """Whether they only go with the arm, and so give way to a motion that the user has keyed."""


def pose_at(hand: HandRig, frame: float) -> Pose:
    """Return the controls' pose as it plays, whether they are keyed or not."""
    channels = {name: KeyChannel(bone) for name, bone in hand_pose.control_bones(hand).items()}
    values = played(hand.rig, {each.name: each for each in channels.values()}, [frame])[0]
    return Pose(**dict(zip(channels, values.tolist(), strict=True)))


def influence_at(hand: HandRig, frame: float) -> float:
    """Return how far a hand is in charge of its character's fingers at a frame."""
    channels = influence_channels(hand)[:1]
    owners = (played(c.owner.id_data, {c.name: c}, [frame])[0, 0] for c in channels)
    return float(next(owners, 1.0))


def planned_fingers(
    hand: HandRig,
    frames: Array,
    poses: Sequence[Pose],
    timing: Mapping[str, Sequence[float]],
    influences: Sequence[tuple[float, float]],
) -> Fingers:
    """Return fingers that pass through some poses, each digit at its own frames of ``timing``.

    ``influences`` are frames with the hand's influence at each. A character whose fingers have
    animation of their own so gives them up for the move alone.
    """
    channels, columns = [], []
    for name, bone in hand_pose.control_bones(hand).items():
        hand_pose.use_euler(bone)
        channels.append(KeyChannel(bone))
        columns.append(_eased(timing[digit_of(name)], [p.values[name] for p in poses], frames))
    for channel in influence_channels(hand):
        channels.append(channel)
        columns.append(_eased([at for at, _ in influences], [v for _, v in influences], frames))
    latest = np.max([timing[each.name] for each in hand.model.table.digits], axis=0)
    return Fingers(channels, np.column_stack(columns), frames, hand, latest)


def _eased(knots: Sequence[float], values: Sequence[float], frames: Array) -> Array:
    """Return a spline that starts and ends at rest, and overshoots no value."""
    times, first = np.unique(np.maximum.accumulate(knots), return_index=True)
    padded = np.pad(np.array(values)[first], 1, mode="edge")
    return monotone_spline([times[0] - 1, *times, times[-1] + 1], padded, frames)


def influence_channels(hand: HandRig) -> list[KeyChannel]:
    """Return the channels that hold a hand's influence, if it is on a character that heeds it."""
    character = character_of(hand.rig)
    if character is None or baked_actions.is_baked(character):
        return []
    return [
        KeyChannel(each, -1, path) for each, path in influence.holders(hand.rig, hand.model.side)
    ]


def key_fingers(
    shot: Shot, fingers: Fingers, keys: Array, moment: float, room: Room, owner: str
) -> None:
    """Key the channels that change, at the frames of the body's ``keys``. ``owner`` is recorded."""
    is_key, times = among(fingers.frames, keys), (keys[0], moment, keys[-1])
    if fingers.yields and _would_hide_a_motion(shot, fingers, room):
        return
    every, detoured = _tracks(fingers, keys, moment)
    for rig in dict.fromkeys(each.owner.id_data for each in fingers.channels):
        columns = {c.name: n for n, c in enumerate(fingers.channels) if c.owner.id_data == rig}
        channels = {name: fingers.channels[number] for name, number in columns.items()}
        values, below = fingers.values[is_key][:, [*columns.values()]], played(rig, channels, keys)
        is_changed = np.abs(values - below).max(axis=0) > FLAT
        tracks = [
            every[number]
            for (name, number), own in zip(columns.items(), is_changed, strict=True)
            if own or number in detoured or (rig, name) in shot.edits.offsets
        ]
        if not tracks:
            continue
        edited, clip = shot.edits.applied(tracks, times), _destination(shot, tracks, room)
        joins, stays = (np.abs(values - below)[[0, -1]].max(axis=1) > FLAT) != (True, False)
        if clip and not clip.is_layer:
            inside = destination.keys_within(clip, {t.channel.name for t in tracks}, *keys[[0, -1]])
            shot.edit.remove_keys(clip, inside)
            written = destination.write_covered(shot.edit, clip, edited, shot.title)
        else:
            clip, written = destination.write_layer(
                shot.edit, f"{shot.title} Fingers", edited, "REPLACE", stays=bool(stays), clip=clip
            )
        fields = {"side": owner, "move": shot.name, "joins": bool(joins), "stays": bool(stays)}
        shot.edit.record(clip, fields, unedited_rows(clip, tracks, edited, written))


def _would_hide_a_motion(shot: Shot, fingers: Fingers, room: Room) -> bool:
    """Keys hide a motion in their own frames. A layer that stays hides those below it for good."""
    hand, (first, last) = fingers.hand, fingers.frames[[0, -1]].tolist()
    motions = [m for m in moves_on(hand.rig, _MOTIONS) if m.side == hand.model.side]
    later = [each for each in motions if each.times[2] > first + SAME_FRAME]
    if any(each.times[0] < last - SAME_FRAME for each in later):
        return True
    if all(each.main.clip.is_layer for each in later):
        return False
    own = [n for n, each in enumerate(fingers.channels) if each.owner.id_data == hand.rig]
    tracks = [Track(fingers.channels[n], fingers.frames, fingers.values[:, n]) for n in own]
    clip = _destination(shot, tracks, room)
    below = played(hand.rig, {each.channel.name: each.channel for each in tracks}, [last])[0]
    return (clip is None or clip.is_layer) and np.abs(fingers.values[-1, own] - below).max() > FLAT


def _tracks(fingers: Fingers, keys: Array, moment: float) -> tuple[list[Track], set[int]]:
    """Return each channel's track, and the numbers of those that take a digit round another."""
    values = fingers.values[among(fingers.frames, keys)]
    chords = np.diff(values, axis=0) / np.diff(keys)[:, None]
    slopes = np.pad(monotone_tangents(chords[:-1], chords[1:]), ((1, 1), (0, 0)))
    poses = np.array([keys[0], keys[-1], moment, *fingers.poses])
    poses = np.unique(keys[np.abs(keys - poses[:, None]).argmin(axis=1)])
    controls = slice(len(fingers.hand.model.mechanism.controls))
    found = untangled_keys(fingers.hand, keys, values[:, controls], slopes[:, controls], poses)
    tracks = [
        Track(channel, *found.get(number, (keys, values[:, number], slopes[:, number])))
        for number, channel in enumerate(fingers.channels)
    ]
    return tracks, set(found)


def _destination(shot: Shot, tracks: list[Track], room: Room) -> Clip | None:
    """Return the clip that the fingers had, or the active action if they are free there."""
    rig, names = tracks[0].channel.owner.id_data, {each.channel.name for each in tracks}
    parts = (p for p in shot.former_parts if p.clip.owner == rig and p.owner != "Body")
    former = next((each.clip for each in parts), None)
    if former and former.is_layer:
        return former
    if rig == shot.rig and room.is_layer:
        return None
    is_pushed = rig == shot.rig and room.clip and room.clip.strip
    clip = former or (room.clip if is_pushed else destination.plain_action(rig, names))
    if clip is None:
        return None
    first, last = tracks[0].frames[[0, -1]].tolist()
    leads = claimed(each for each in own_keys(clip) if each.owner == LEAD)
    inside = destination.keys_within(clip, names, first, last)
    if any((~among(each, leads.get(name, each[:0]))).any() for name, each in inside.items()):
        return None
    is_free = destination.is_level(clip, names, first, last) and not destination.is_source(
        clip, names
    )
    return clip if former or is_free else None
