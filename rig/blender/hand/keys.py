"""Which channels of a hand take keys, and keying them: as they stand, or through some poses."""

from collections.abc import Collection, Mapping, Sequence
from math import inf

import bpy
import numpy as np

from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, digit_of
from ...errors import RigError
from ...kinematics.transforms import Array, as_vector
from ..animation import destination, layers
from ..animation.clips import Clip, clips_of, played
from ..animation.edit import AnimationEdit
from ..animation.fcurves import (
    SAME_FRAME,
    KeyChannel,
    Name,
    Track,
    check_keyable,
    curves_by_name,
    insert_keys,
    is_locked,
    read_keys,
)
from ..animation.ownership import own_keys
from . import pose as hand_pose
from .record import HandRig

EASINGS = {
    "SMOOTH": ("BEZIER", "AUTO"),
    "EACH": ("SINE", "EASE_IN_OUT"),
    "SNAP": ("CUBIC", "EASE_OUT"),
    "LINEAR": ("LINEAR", "AUTO"),
}
"""Blender's interpolation and easing for each of ours."""


def channels(hand: HandRig) -> dict[Name, KeyChannel]:
    """Return every channel of a hand's pose."""
    controls = {(name, 0): bone for name, bone in hand_pose.control_bones(hand).items()}
    tweaks = {
        (name, n): bone for name, bone in hand_pose.tweak_bones(hand).items() for n in range(3)
    }
    return {name: KeyChannel(bone, name[1]) for name, bone in (controls | tweaks).items()}


def curves(hand: HandRig) -> dict[Name, bpy.types.FCurve]:
    """Return the F-curves that the active action has for a hand's pose."""
    found = curves_by_name(hand.rig)
    if not found:
        return {}
    return {
        name: found[each.address] for name, each in channels(hand).items() if each.address in found
    }


def key_pose(
    hand: HandRig,
    frame: float,
    only: Collection[str] | None = None,
    options: frozenset[str] = frozenset(),
) -> list[str]:
    """Key all controls and used tweaks, or ``only`` some. Return the bones that took no key."""
    hand_pose.check_posable(hand.rig)
    used = _used(hand, [hand_pose.read_pose(hand)])
    chosen = [each for (name, _), each in used.items() if only is None or name in only]
    for each in chosen:
        hand_pose.use_euler(each.owner)
    return insert_keys(hand.rig, chosen, frame, group=group_of(hand.model), options=options)


def motion_tracks(
    hand: HandRig, poses: Sequence[Pose], frames: Mapping[str, Sequence[float]], easing: str
) -> list[Track]:
    """Return the tracks that take each digit in ``frames`` through some poses."""
    tracks, limits = [], hand.model.mechanism.controls
    tweaks = [hand.model.sided(each.tweaks) for each in poses]
    for (name, index), channel in _used(hand, poses).items():
        if digit_of(name) in frames:
            hand_pose.use_euler(channel.owner)
            if name in limits:
                values = np.clip(
                    [p.values[name] for p in poses], limits[name].low, limits[name].high
                )
            else:
                values = np.array([each.get(name, (0.0, 0.0, 0.0))[index] for each in tweaks])
            times = np.array(frames[digit_of(name)], dtype=float)
            tracks.append(
                Track(channel, times, values, None, EASINGS[easing], group_of(hand.model))
            )
    return tracks


def make_way(
    edit: AnimationEdit, hand: HandRig, tracks: Sequence[Track], until: float | None = None
) -> None:
    """Remove from some tracks' channels the keys of the earlier motions that cross their frames.

    Only keys that a motion wrote, and that nobody has changed since, are ever removed. With
    ``until``, earlier motions lose only their keys from the tracks' start to that frame.
    """
    names = {each.channel.name for each in tracks}
    first, last = min(t.frames[0] for t in tracks), max(t.frames[-1] for t in tracks)
    low, high = (-inf, inf) if until is None else (first - SAME_FRAME, until + SAME_FRAME)
    last = last if until is None else until
    for own in [each for clip in clips_of(hand.rig) for each in own_keys(clip)]:
        if own.owner != hand.model.side or not own.keys:
            continue
        start, end = np.sort(own.now(own.timing[0][[0, -1]]))
        if start < last - SAME_FRAME and first < end - SAME_FRAME:
            found = {n: (t, own.clip.to_scene(t)) for n, t in own.unedited().items() if n in names}
            gone = {name: t[(low < at) & (at < high)] for name, (t, at) in found.items()}
            edit.trim(
                own, gone, forget="prop" not in own.entry.get("request", {}).get("objects", ())
            )
            layers.tidy(edit, own.clip)


def write_motion(
    edit: AnimationEdit, tracks: Sequence[Track], title: str
) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in the active action, round the keys that are there. Return where, and which.

    Where that would hide strips or lengthen a cycle, they go into a layer.
    """
    rig, names = tracks[0].channel.owner.id_data, {each.channel.name for each in tracks}
    if clip := destination.plain_action(rig, names):
        return clip, edit.write(clip, tracks)
    stays = not destination.has_later_keys(rig, names, max(each.frames[-1] for each in tracks))
    return destination.write_pose_layer(edit, title, tracks, stays=stays)


def check_unlocked(hand: HandRig, digits: Collection[str]) -> None:
    """Refuse a hand on which some digits can take no keys."""
    hand_pose.check_posable(hand.rig)
    check_keyable(hand.rig)
    locked = {
        name
        for (name, _), curve in curves(hand).items()
        if digit_of(name) in digits and is_locked(curve)
    }
    if locked:
        raise RigError(
            f"The channels of {', '.join(sorted(locked))} are locked. "
            "Unlock them in the Dope Sheet, with Tab."
        )


def keyed_pose(hand: HandRig, frame: float, *, stepped: bool = False) -> Pose:
    """Return the keyed pose at a frame, or at each channel's last key up to it.

    A channel that has no keys counts as relaxed.
    """
    clips, every = clips_of(hand.rig), channels(hand)
    keyed = {name for clip in clips for name in clip.playing()}
    own = {each.name: each for each in every.values() if each.name in keyed}
    found = dict(zip(own, played(hand.rig, own, [frame])[0].tolist(), strict=True))
    for clip in (each for each in clips if stepped and each.blend == "REPLACE"):
        time, influence = clip.time_and_influence(frame)
        for path, curve in clip.playing().items() if influence == 1 else ():
            if path in own:
                keys = read_keys(curve)
                earlier = keys[keys[:, 0] < time + SAME_FRAME, 1]
                found[path] = float(earlier[-1]) if len(earlier) else curve.evaluate(time)
    turns: dict[str, list[float]] = {}
    for (name, index), channel in every.items():
        if channel.name in found:
            turns.setdefault(name, [0.0, 0.0, 0.0])[index] = found[channel.name]
    values = {name: turns.pop(name)[0] for name in hand.model.mechanism.controls if name in turns}
    return Pose(
        tweaks=hand.model.sided({name: as_vector(t) for name, t in turns.items()}), **values
    )


def write_whole(hand: HandRig, pose: Pose) -> None:
    """Set every control and every tweak."""
    untweaked = dict.fromkeys(hand_pose.tweak_bones(hand), (0.0, 0.0, 0.0))
    hand_pose.write_pose(hand, pose.values, untweaked | pose.tweaks)


def group_of(model: HandModel) -> str:
    """Return the channel group of a hand's keys."""
    return f"Hand.{model.side}"


def _used(hand: HandRig, poses: Sequence[Pose]) -> dict[Name, KeyChannel]:
    """A tweak gets keys only once it is used, since every F-curve costs time in playback."""
    names = {*hand.model.mechanism.controls, *(name for name, _ in curves(hand))}
    names.update(*(pose.tweaks for pose in poses))
    return {name: each for name, each in channels(hand).items() if name[0] in names}
