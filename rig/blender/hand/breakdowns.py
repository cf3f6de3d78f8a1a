"""Reading a clip's finger keys for the untangling, and keying its detours as breakdowns.

Times are the action's. No key that is there changes its value, and no curve changes outside the
spans that get a detour.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import inf
from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ...motion.hand.detours import Detours, Easing
from ...motion.hand.digit_spheres import DigitSpheres
from ...motion.hand.untangling import KeyedDigits
from ...motion.key_matching import key_numbers
from ..animation.clips import Clip, clips_of, played
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, KeyChannel, Name, Track, among, read_keys
from ..versions import new_curves
from . import keys as hand_keys
from .record import HandRig

_AUTOMATIC = ("AUTO", "AUTO_CLAMPED")
_SAME_SLOPE = 2e-4


@dataclass(frozen=True, eq=False)
class FingerCurves:
    """One hand's animation in one clip."""

    hand: HandRig
    clip: Clip
    channels: list[KeyChannel]
    """In the order of the spheres' columns."""
    signs: Array
    """Turn the bones' values into those of a right hand."""
    keyed: KeyedDigits


def finger_clips(hand: HandRig) -> list[Clip]:
    """Return the clips that pose a hand's fingers, and do not merely add to a pose."""
    names = {each.name for each in hand_keys.channels(hand).values()}
    clips = (each for each in clips_of(hand.rig) if names & each.playing().keys())
    return [each for each in clips if each.blend == "REPLACE"]


def read_finger_curves(
    hand: HandRig,
    spheres: DigitSpheres,
    clip: Clip,
    times: tuple[float, float] = (-inf, inf),
    inner: Collection[float] = (),
) -> FingerCurves:
    """Return a clip's keys between two times, and the next beyond each. ``inner`` are no poses."""
    every, curves = hand_keys.channels(hand), clip.playing()
    used = (name for name, each in every.items() if each.name in curves or abs(each.read()) > 1e-4)
    tweaked = dict.fromkeys(name for name, _ in used if name not in hand.model.mechanism.controls)
    spheres = replace(spheres, tweaked=tuple(tweaked))
    channels = [every[name] for name in spheres.channels]
    signs = np.array([hand.model.sign if index else 1 for _, index in spheres.channels])
    others = {name for each in clips_of(hand.rig) if each != clip for name in each.playing()}
    muted = clip.curves().keys() - curves.keys()
    below = {c.name: c for c in channels if c.name not in curves and c.name in others}
    columns = [n for n, each in enumerate(channels) if each.name in below]
    readers = [(n, curves[c.name].evaluate) for n, c in enumerate(channels) if c.name in curves]
    still = np.array([each.read() for each in channels])

    def values(at: Array) -> Array:
        found, listed = np.tile(still, (len(at), 1)), at.tolist()
        for number, evaluate in readers:
            found[:, number] = [*map(evaluate, listed)]
        if below:
            found[:, columns] = played(hand.rig, below, clip.to_scene(at).tolist())
        return np.asarray(found * signs)

    keys = {c.name: read_keys(curves[c.name])[:, 0] for c in channels if c.name in curves}

    def easing(column: int, time: float) -> Easing | None:
        name = channels[column].name
        number = int(keys[name].searchsorted(time + SAME_FRAME)) - 1 if name in keys else -1
        key = curves[name].keyframe_points[number] if number >= 0 else None
        return _easing(key.interpolation, key.easing) if key else None

    poses, soft = {}, {}
    for digit, own in spheres.columns.items():
        found = np.unique(np.concatenate([[], *(keys.get(channels[n].name, []) for n in own)]))
        found = found[np.diff(found, prepend=-inf) > SAME_FRAME]
        is_inner = among(found, np.array([*inner]))
        soft[digit], found = found[is_inner], found[~is_inner]
        first, last = found.searchsorted((times[0] + SAME_FRAME, times[1] - SAME_FRAME))
        poses[digit] = found[max(first - 1, 0) : last + 1]
    fixed = [
        number
        for number, each in enumerate(channels)
        if each.name not in curves and (clip.strip or each.name in others or each.name in muted)
    ]
    keyed = KeyedDigits(spheres, values, poses, soft, easing, fixed)
    return FingerCurves(hand, clip, channels, signs, keyed)


@cache
def _easing(interpolation: str, easing: str) -> Easing | None:
    """Have Blender itself draw the shape of an interpolation."""
    if interpolation == "BEZIER":
        return None
    action, shares = bpy.data.actions.new("Easing"), np.linspace(0, 1, 101)
    curve = new_curves(action).new("location")
    for each in (0, 1):
        key = curve.keyframe_points.insert(100 * each, each)
        key.interpolation, key.easing = interpolation, easing
    shape = [curve.evaluate(100 * each) for each in shares]
    bpy.data.actions.remove(action)
    return lambda at: np.interp(at, shares, shape)


def write_detours(
    edit: AnimationEdit, curves: FingerCurves, detours: Iterable[Detours]
) -> dict[Name, Array]:
    """Key some detours. Return the (keys, 3) times, values and slopes that each channel got."""
    wanted: dict[int, list[Array]] = {}
    inner: dict[Name, Array] = {}
    for detour in detours:
        frames, values, slopes = detour.keys()
        columns = curves.keyed.spheres.columns[detour.span.digit]
        for n in np.flatnonzero(detour.changed[0]):
            sign, name = curves.signs[columns[n]], curves.channels[columns[n]].name
            rows = np.column_stack([frames, values[:, n] * sign, slopes[:, n] * sign])
            wanted.setdefault(columns[n], []).append(rows)
            inner[name] = np.append(inner.get(name, []), detour.span.inner)
    if not wanted:
        return {}
    clip, tracks = curves.clip, []
    edit.touch(clip)
    before = {name: _handles(curve) for name, curve in clip.curves().items() if name in inner}
    edit.remove_keys(clip, inner)
    origin, rate = clip.timing()
    for number, parts in wanted.items():
        rows = np.vstack(parts)
        times, values, slopes = rows[np.unique(rows[:, 0], return_index=True)[1]].T
        group = hand_keys.group_of(curves.hand.model)
        track = Track(curves.channels[number], times, values, slopes, group=group)
        tracks.append(track.retimed(-origin / rate, 1 / rate))
    written = edit.write(clip, tracks)
    for name, curve in clip.curves().items():
        if name in written:
            _fit_in(curve, written[name], before.get(name, np.zeros((0, 3, 2))), inner[name])
    return written


def _handles(curve: bpy.types.FCurve) -> Array:
    """Return each key's (3, 2) left handle, place and right handle."""
    found = np.empty((3, len(curve.keyframe_points), 2), np.float32)
    for field, part in zip(("handle_left", "co", "handle_right"), found, strict=True):
        curve.keyframe_points.foreach_get(field, part.ravel())
    return found.transpose(1, 0, 2).astype(float)


def _slopes(handles: Array) -> Array:
    arms = handles[..., ::2, :] - handles[..., 1:2, :]
    return np.asarray(arms[..., 1] / np.where(np.abs(arms[..., 0]) > 1e-6, arms[..., 0], inf))


def _fit_in(curve: bpy.types.FCurve, rows: Array, before: Array, inner: Array) -> None:
    """Make new keys breakdowns, and keep the curve beyond their neighbours as it was.

    Blender would turn a neighbour's automatic handles towards a new key, which changes the span on
    its other side too. Those that it would turn become aligned handles.
    """
    keys, points = read_keys(curve), curve.keyframe_points
    new = key_numbers(keys, rows[:, 0]).tolist()
    thirds = np.diff(keys[:, 0], prepend=keys[0, 0] - 3, append=keys[-1, 0] + 3) / 3
    for number, slope, is_inner in zip(new, rows[:, 2], among(rows[:, 0], inner), strict=True):
        key: Any = points[number]
        key.type = key.type if is_inner else "BREAKDOWN"
        if number:
            key.interpolation, key.easing = (
                points[number - 1].interpolation,
                points[number - 1].easing,
            )
        _set_handles(key, np.outer((-thirds[number], thirds[number + 1]), (1, slope)))
    curve.update()
    now, is_new = _handles(curve), set(new)
    neighbours = sorted({n + step for n in new for step in (-1, 1)} - is_new - {-1, len(keys)})
    for number, was in zip(neighbours, key_numbers(before[:, 1], keys[neighbours, 0]), strict=True):
        key, slopes = points[number], _slopes(before[was])
        is_same = np.abs(_slopes(now[number]) - slopes).max() < _SAME_SLOPE
        if key.handle_left_type in _AUTOMATIC and is_same:
            continue
        arms = before[was, ::2] - before[was, 1]
        for side, field in enumerate(("handle_left_type", "handle_right_type")):
            if getattr(key, field) in _AUTOMATIC:
                setattr(key, field, "ALIGNED")
            if number + 2 * side - 1 in is_new:
                arms[side] = np.multiply((1, slopes[side]), thirds[number + side] * (2 * side - 1))
                if getattr(key, field) == "VECTOR":
                    setattr(key, field, "FREE")
        _set_handles(key, arms)
    curve.update()


def _set_handles(key: Any, arms: Array) -> None:
    key.handle_left, key.handle_right = (arms + key.co[:]).tolist()


def automatic_curves(clip: Clip, names: Collection[Name]) -> set[Name]:
    """Return which of some channels have nothing but Blender's usual handles."""
    return {
        name
        for name, curve in clip.curves().items()
        if name in names
        and all(key.handle_right_type == "AUTO_CLAMPED" for key in curve.keyframe_points)
    }


def free_neighbours(clip: Clip, gone: Mapping[Name, Array], automatic: Collection[Name]) -> None:
    """Give the keys round some breakdowns that have just been removed their handles back."""
    for name, curve in clip.curves().items():
        if not len(gone.get(name, ())) or curve.is_empty:
            continue
        times, points = read_keys(curve)[:, 0], curve.keyframe_points
        for after in set(times.searchsorted(gone[name]).tolist()) - {0, len(times)}:
            third = (times[after] - times[after - 1]) / 3
            for key, field, arm in (
                (points[after - 1], "handle_right", third),
                (points[after], "handle_left", -third),
            ):
                if name in automatic and key.handle_right_type == "ALIGNED":
                    key.handle_left_type = key.handle_right_type = "AUTO_CLAMPED"
                elif abs((handle := getattr(key, field) - key.co).x) > 1e-6:
                    setattr(key, field, key.co + handle * (arm / handle.x))
        curve.update()
