"""Channels and their F-curves. Tools change those through an ``AnimationEdit``."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import bpy
import numpy as np

from ...errors import BadValueError, RigError, brief, finite
from ...kinematics.transforms import Array
from ...motion import key_matching
from ..scene import is_linked
from ..versions import animation_curves, keys_only_available, new_curve

SAME_FRAME = key_matching.SAME_FRAME
_LAST_FRAME, _MOST_FRAMES = 1_048_574, 200_000
_CONSTANT, _LINEAR = 0, 1
_FREE, _ALIGNED, _AUTO_CLAMPED = 0, 3, 4
"""The numbers of these interpolations, and of these handles."""
_POINTS = ("co", "handle_left", "handle_right")
_SETTINGS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
_EFFECTS = ("back", "amplitude", "period")

Name = tuple[str, int]
"""What a channel is called, and its index."""


@dataclass(frozen=True)
class KeyChannel:
    """One part of a property of a bone, or of anything else. An index of -1 is all of it."""

    owner: Any
    index: int = 0
    path: str = "rotation_euler"

    @property
    def address(self) -> tuple[str, int]:
        """The data path and the index of its F-curve."""
        return self.owner.path_from_id(self.path), self.index

    @cached_property
    def name(self) -> Name:
        """The same as the F-curve has it, which knows no index of -1."""
        return self.owner.path_from_id(self.path), max(self.index, 0)

    def read(self) -> float:
        """Return its value."""
        value = self.owner.path_resolve(self.path)
        return float(value[self.index] if self.index >= 0 else value)

    def write(self, value: float) -> None:
        """Set its value."""
        if self.index >= 0:
            self.owner.path_resolve(self.path)[self.index] = value
        elif self.path.startswith("["):
            self.owner[self.path[2:-2]] = float(value)
            self.owner.id_data.update_tag()
        else:
            setattr(self.owner, self.path, type(getattr(self.owner, self.path))(value))

    @property
    def default(self) -> float:
        """What it reads in the NLA where no strip animates it."""
        if self.path.startswith("["):
            described = self.owner.id_properties_ui(self.path[2:-2]).as_dict()["default"]
            return float(described[self.index] if self.index >= 0 else described)
        if self.path == "rotation_axis_angle":
            return 0.0
        known = self.owner.bl_rna.properties[self.path]
        return float(known.default_array[self.index] if self.index >= 0 else known.default)

    @property
    def group(self) -> str:
        """The channel group that Blender would give it: its bone's, or else the object's."""
        path = self.address[0]
        if path.startswith('pose.bones["'):
            return str(self.owner.id_data.path_resolve(path[: path.index('"]') + 2]).name)
        return "Object Transforms"


@dataclass(frozen=True, eq=False)
class Track:
    """Keys for one channel, at the scene's frames."""

    channel: KeyChannel
    frames: Array
    values: Array
    slopes: Array | None = None
    """If absent, Blender sets the handles. A key whose slope is NaN holds until the next."""
    easing: tuple[str, str] = ("BEZIER", "AUTO")
    """Blender's interpolation and its easing."""
    group: str | None = None
    """The channel group of a new curve, if that is not the channel's own."""
    arriving: Array | None = None
    """The slopes before the keys, if some of them are corners."""

    def retimed(self, origin: float, rate: float) -> "Track":
        """Return the track in the time of an action, which is ``origin + rate * frame``."""
        order = slice(None, None, 1 if rate > 0 else -1)
        return replace(
            self,
            frames=(origin + rate * self.frames)[order],
            values=self.values[order],
            slopes=None if self.slopes is None else self.slopes[order] / rate,
            arriving=None if self.arriving is None else self.arriving[order] / rate,
        )

    def extended(
        self, first: tuple[float, float] | None, last: tuple[float, float] | None
    ) -> "Track":
        """Return the track with a level key before its others, or after them, or both."""
        before, after = (np.array([each] if each else []).reshape(-1, 2) for each in (first, last))
        frames, values = np.vstack([before, np.column_stack([self.frames, self.values]), after]).T
        slopes = None if self.slopes is None else np.pad(self.slopes, (len(before), len(after)))
        return replace(self, frames=frames, values=values, slopes=slopes)


def channel_named(animated: bpy.types.Object, name: Name) -> KeyChannel | None:
    """Return the channel that an F-curve animates, or None if that is gone or is no number."""
    path, index = name
    cut = path.rfind('["') if path.endswith('"]') else path.rfind(".")
    try:
        owner = animated.path_resolve(path[:cut]) if cut > 0 else animated
        value = animated.path_resolve(path)
    except ValueError:
        return None
    is_single = isinstance(value, float | bool)
    if not is_single and (
        isinstance(value, str) or not hasattr(value, "__len__") or index >= len(value)
    ):
        return None
    field = path[max(cut, 0) :].removeprefix(".")
    return KeyChannel(owner, -1 if is_single else index, field)


def rotation_path(owner: bpy.types.Object | bpy.types.PoseBone) -> str:
    """Return the property that holds an object's or a bone's rotation, in its rotation mode."""
    paths = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return paths.get(owner.rotation_mode, "rotation_euler")


def transform_channels(owner: bpy.types.Object | bpy.types.PoseBone) -> list[KeyChannel]:
    """Return the channels of an object's or a bone's location and rotation."""
    paths = ("location", rotation_path(owner))
    return [KeyChannel(owner, n, path) for path in paths for n in range(len(getattr(owner, path)))]


def checked_frame(frame: object) -> float:
    """Return a frame, which may be fractional, or refuse one beyond Blender's timeline."""
    number = finite("frame", frame)
    if abs(number) > _LAST_FRAME:
        raise BadValueError(f"frame must be within {_LAST_FRAME:,} of zero, not {number:g}")
    return number


def frame_or_now(frame: float | None) -> float:
    """Return a ``checked_frame``, which is the scene's current one unless given."""
    return checked_frame(bpy.context.scene.frame_float if frame is None else frame)


def frame_range(frames: Iterable[float], step: float) -> Array:
    """Return the frames from the first that is given to the last, which is always included."""
    if isinstance(frames, range):
        step *= abs(frames.step)
        frames = [*frames[:1], *frames[-1:]]
    is_listed = isinstance(frames, Iterable) and not isinstance(frames, str)
    given = [checked_frame(each) for each in frames] if is_listed else []
    if not given or given[-1] < given[0]:
        raise BadValueError(f"frames must be a first frame and a later one, not {brief(frames)}")
    start, end = given[0], given[-1]
    if step < 0.05 or (end - start) / step > _MOST_FRAMES:
        raise BadValueError(
            f"step must be at least 0.05, and give at most {_MOST_FRAMES:,} frames, not {step:g}"
        )
    return np.append(np.arange(start, end - 0.02, step), end)


def check_keyable(rig: bpy.types.Object) -> None:
    """Refuse a rig whose keys would go into an action that this file cannot save."""
    check_local(rig, rig.animation_data.action if rig.animation_data else None)


def check_local(rig: bpy.types.Object, action: Any) -> None:
    """Refuse an action that this file cannot save."""
    if action and is_linked(action):
        raise RigError(
            f"The action '{action.name}' of '{rig.name}' is linked from another file. "
            "Make it local, or give the rig a new action."
        )


def check_unlocked(rig: bpy.types.Object, curves: Iterable[bpy.types.FCurve]) -> None:
    """Refuse to change curves that the user has protected."""
    for curve in filter(is_locked, curves):
        name = curve.group.name if curve.group else curve.data_path
        raise RigError(
            f"The channels of '{name}' on '{rig.name}' are locked. "
            "Unlock them in the Dope Sheet, with Tab."
        )


def is_locked(curve: bpy.types.FCurve) -> bool:
    """Whether the user has protected a curve, or its group."""
    return bool(curve.lock or getattr(curve.group, "lock", False))


def insert_keys(
    rig: bpy.types.Object,
    channels: Iterable[KeyChannel],
    frame: float,
    *,
    group: str | None = None,
    options: frozenset[str] = frozenset(),
) -> list[str]:
    """Key channels as they stand. Return the names of the bones that took no key."""
    check_keyable(rig)
    flags: Any = set(options)
    return [
        each.owner.name
        for each in channels
        if not each.owner.keyframe_insert(
            each.path, index=each.index, frame=frame, group=group or each.group, options=flags
        )
    ]


def curves_by_name(animated: bpy.types.Object) -> dict[Name, bpy.types.FCurve]:
    """Return an object's F-curves in its active action."""
    return {(each.data_path, each.array_index): each for each in animation_curves(animated)}


def read_keys(curve: bpy.types.FCurve) -> Array:
    """Return the (keys, 2) frames and values of a curve."""
    keys = np.empty(2 * len(curve.keyframe_points), dtype=np.float32)
    curve.keyframe_points.foreach_get("co", keys)
    return keys.reshape(-1, 2).astype(float)


def among(frames: Array, others: Array) -> Any:
    """Return which frames are also some of the others."""
    ordered = np.concatenate([others, (np.inf,)])
    ordered.sort()
    return ordered[ordered.searchsorted(frames - SAME_FRAME)] < frames + SAME_FRAME


def remove_keys(curve: bpy.types.FCurve, frames: Array) -> None:
    """Remove a curve's keys at some frames."""
    keys, doomed = curve.keyframe_points, np.flatnonzero(among(read_keys(curve)[:, 0], frames))
    if len(doomed) == len(keys):
        keys.clear()
        return
    for index in doomed[::-1].tolist():
        keys.remove(keys[index], fast=True)
    curve.update()


def key_at(curve: bpy.types.FCurve, time: float) -> Any:
    """Return the key of a curve at a time, or None."""
    (number,) = key_matching.key_numbers(read_keys(curve), np.array([time]))
    return curve.keyframe_points[int(number)] if number >= 0 else None


def move_keys(curve: bpy.types.FCurve, rows: Array) -> None:
    """Move keys from some times to others. Handles keep their share of the gap to the next key."""
    keys = read_keys(curve)
    old, new = keys[:, 0], keys[:, 0].copy()
    new[key_matching.key_numbers(keys, rows[:, 0])] = rows[:, 1]
    rates = np.diff(new) / np.maximum(np.diff(old), SAME_FRAME)
    rates = np.pad(np.where(rates > 0, rates, 1), 1, constant_values=1)
    fields = {"co": np.zeros(len(keys)), "handle_left": rates[:-1], "handle_right": rates[1:]}
    for field, rate in fields.items():
        points = np.empty((len(keys), 2), dtype=np.float32)
        curve.keyframe_points.foreach_get(field, points.ravel())
        points[:, 0] = new + (points[:, 0] - old) * rate
        curve.keyframe_points.foreach_set(field, points.ravel())
    curve.update()


def snapshot(curve: bpy.types.FCurve) -> dict[str, Any]:
    """Return all that a curve's keys hold."""
    keys, found = curve.keyframe_points, {}
    for field in (*_SETTINGS, *_EFFECTS, *_POINTS) if keys else ():
        kind = np.int32 if field in _SETTINGS else np.float32
        found[field] = np.empty((len(keys), 2) if field in _POINTS else len(keys), kind)
        keys.foreach_get(field, found[field].ravel())
    return found


def restore(curve: bpy.types.FCurve, saved: Mapping[str, Any]) -> None:
    """Give a curve the keys of a ``snapshot``."""
    keys = curve.keyframe_points
    keys.clear()
    keys.add(len(saved.get("co", ())))
    for field, values in saved.items():
        keys.foreach_set(field, values.ravel())
    curve.id_data.update_tag()


def add_track(curve: bpy.types.FCurve, track: Track, shared: Array | None = None) -> Array:
    """Add a track's keys, and return the (keys, 3) times, values and slopes of those it got.

    A key that is there already stays, unless its time is ``shared``. It then takes the new value,
    and the new handle on the side that faces the track.
    """
    points, count = np.column_stack([track.frames, track.values]), len(track.frames)
    slopes = np.zeros(count) if track.slopes is None else np.nan_to_num(track.slopes)
    fields: dict[str, Any] = {"co": points}
    for field, choice in zip(("interpolation", "easing"), track.easing, strict=True):
        fields[field] = np.full(count, _number_of(field, choice))
    handles = np.full(count, _AUTO_CLAMPED if track.slopes is None else _ALIGNED)
    fields |= {"handle_left_type": handles, "handle_right_type": handles}
    if track.slopes is not None:
        fields["interpolation"][np.isnan(track.slopes)] = _CONSTANT
        thirds = np.diff(track.frames) / 3 if count > 1 else np.ones(1)
        thirds = np.concatenate([thirds[:1], thirds, thirds[-1:]])[:, None]
        directions = np.array([np.ones(count), slopes]).T
        fields["handle_left"] = points - directions * thirds[:count]
        fields["handle_right"] = points + directions * thirds[1 : count + 1]
        if track.arriving is not None:
            fields["handle_left"][:, 1] = track.values - track.arriving * thirds[:count, 0]
            handles[track.arriving != slopes] = _FREE
    written = np.column_stack([points.astype(np.float32), slopes])
    if not curve.keyframe_points:
        _append(curve, fields)
        return written
    is_new = ~among(track.frames, read_keys(curve)[:, 0])
    is_shared = ~is_new & among(track.frames, np.zeros(0) if shared is None else shared)
    for number in np.flatnonzero(is_shared).tolist():
        key, side = key_at(curve, points[number, 0]), "handle_left" if number else "handle_right"
        key.co_ui.y = points[number, 1]
        if side in fields:
            setattr(key, side, fields[side][number])
    _append(curve, {field: values[is_new] for field, values in fields.items()})
    return np.asarray(written[is_new | is_shared])


@cache
def _number_of(field: str, choice: str) -> int:
    known: Any = bpy.types.Keyframe.bl_rna.properties[field]
    return int(known.enum_items[choice].value)


def _append(curve: bpy.types.FCurve, fields: Mapping[str, Any]) -> None:
    keys, first = curve.keyframe_points, len(curve.keyframe_points)
    keys.add(len(fields["co"]))
    for field, values in fields.items():
        every = np.empty(
            (len(keys), *values.shape[1:]), np.float32 if values.ndim > 1 else np.int32
        )
        if first:
            keys.foreach_get(field, every.ravel())
        every[first:] = values
        keys.foreach_set(field, every.ravel())
    curve.update()


def write_curve(
    curves: Any, path: str, index: int, group: str, frames: Array, values: Array
) -> None:
    """Add a whole F-curve of linear keys to an action that is new, all at once."""
    fields = {
        "co": np.column_stack([frames, values]),
        "interpolation": np.full(len(frames), _LINEAR),
    }
    _append(new_curve(curves, path, index, group), fields)


def fingerprint(curves: Iterable[bpy.types.FCurve]) -> str:
    """Return a digest of some F-curves' keys, which tells later whether they were edited."""
    digest = hashlib.sha1(usedforsecurity=False)
    for curve in curves:
        keys = read_keys(curve).astype(np.float32)
        digest.update(keys.tobytes() + bytes([len(curve.modifiers) % 256]))
    return digest.hexdigest()


def auto_key_options() -> frozenset[str] | None:
    """Return how Auto Keying wants keys written, or None while it is off."""
    settings = bpy.context.scene.tool_settings
    if not settings.use_keyframe_insert_auto:
        return None
    preferences = bpy.context.preferences.edit
    wanted = {
        "INSERTKEY_REPLACE": settings.auto_keying_mode == "REPLACE_KEYS",
        "INSERTKEY_AVAILABLE": keys_only_available(),
        "INSERTKEY_NEEDED": preferences.use_auto_keyframe_insert_needed,
        "INSERTKEY_CYCLE_AWARE": settings.use_keyframe_cycle_aware,
    }
    return frozenset(option for option, on in wanted.items() if on)
