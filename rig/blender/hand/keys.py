"""Which channels of a hand take keys, and keyed motions that can be replaced."""

from collections.abc import Collection, Mapping, Sequence
from math import inf

import bpy
import numpy as np

from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, digit_of
from ...errors import RigError
from ...kinematics.transforms import as_vector
from ..animation.fcurves import (
    SAME_FRAME,
    KeyChannel,
    Name,
    action_time,
    check_keyable,
    curves_by_name,
    insert_keys,
    is_locked,
)
from ..animation.ownership import key_at, own_keys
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


def key_motion(
    hand: HandRig,
    poses: Sequence[Pose],
    frames: Mapping[str, Sequence[float]],
    easing: str,
    until: float | None = None,
) -> None:
    """Key each digit in ``frames`` through the poses, in place of earlier motions at that time.

    Only keys that a motion wrote, and that nobody has changed since, are ever removed or replaced.
    With ``until``, earlier motions lose only their keys from this one's start to that frame. If it
    is infinite, those that begin after this one's end stay whole.
    """
    check_unlocked(hand, frames)
    existing = {name: curve for name, curve in curves(hand).items() if digit_of(name[0]) in frames}
    times = {
        digit: [action_time(hand.rig, frame) for frame in row] for digit, row in frames.items()
    }
    span = min(map(min, times.values())), max(map(max, times.values()))
    overlap, window = span, (-inf if until is None else span[0], inf)
    if until is not None and until < inf:
        overlap = window = span[0], action_time(hand.rig, until)
    own = own_keys(hand.rig, hand.model.side, existing, span, overlap, window)
    own.remove_stale(existing)

    before, written = hand_pose.read_pose(hand), []
    used = {name: each for name, each in _used(hand, poses).items() if digit_of(name[0]) in frames}
    for step, pose in enumerate(poses):
        write_whole(hand, pose)
        for name, channel in used.items():
            frame, time = frames[digit_of(name[0])][step], times[digit_of(name[0])][step]
            if name not in existing or key_at(existing[name], time) is None:
                insert_keys(hand.rig, [channel], frame, group=group_of(hand.model))
                written.append((name, time))
    write_whole(hand, before)

    existing = curves(hand)
    keys = [(name, key_at(existing[name], time)) for name, time in written]
    for _, key in keys:
        key.interpolation, key.easing = EASINGS[easing]
        key.handle_left_type = key.handle_right_type = "AUTO_CLAMPED"
    own.record(
        {name: np.array([key.co for each, key in keys if each == name]) for name in dict(keys)}
    )
    for curve in existing.values():
        curve.update()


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
        raise RigError(f"The channels of {', '.join(sorted(locked))} are locked")


def keyed_pose(hand: HandRig, frame: float, *, stepped: bool = False) -> Pose:
    """Return the active action's pose at a frame, or at each channel's last key up to it."""
    time = action_time(hand.rig, frame)
    turns: dict[str, list[float]] = {}
    for (name, index), curve in curves(hand).items():
        earlier = [key.co.x for key in curve.keyframe_points if key.co.x < time + SAME_FRAME]
        value = curve.evaluate(earlier[-1] if stepped and earlier else time)
        turns.setdefault(name, [0.0, 0.0, 0.0])[index] = value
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
