"""The one key writer, for a pose and for whole motions. It respects slots and NLA tweak mode."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...errors import BadValueError, RigError, brief, finite
from ...kinematics.transforms import Array
from ..versions import animation_curves, curve_collection, keys_only_available, new_curve

SAME_FRAME = 0.01
"""Blender's own tolerance."""
_LAST_FRAME, _MOST_FRAMES = 1_048_574, 200_000
_CONSTANT, _LINEAR, _BEZIER = 0, 1, 2
_ALIGNED, _AUTO_CLAMPED = 3, 4
"""The numbers of these interpolations, and of these handles."""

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

    @property
    def name(self) -> Name:
        """The same as the F-curve has it, which knows no index of -1."""
        return self.owner.path_from_id(self.path), max(self.index, 0)

    def read(self) -> float:
        """Return its value."""
        value = self.owner.path_resolve(self.path)
        return float(value[self.index] if self.index >= 0 else value)


@dataclass(frozen=True, eq=False)
class Track:
    """Keys for one channel, in the time of the action."""

    channel: KeyChannel
    frames: Array
    values: Array
    slopes: Array | None = None
    """If absent, Blender sets the handles. A key whose slope is NaN holds until the next."""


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


def action_time(rig: bpy.types.Object, frame: float) -> float:
    """Return where a frame lies in the active action, which differs in NLA tweak mode."""
    data = rig.animation_data
    return float(data.nla_tweak_strip_time_to_scene(frame, invert=True)) if data else frame


def check_keyable(rig: bpy.types.Object) -> None:
    """Refuse a rig whose keys would go into an action that this file cannot save."""
    action = rig.animation_data.action if rig.animation_data else None
    if action and (action.library or action.override_library):
        raise RigError(
            f"The action '{action.name}' of '{rig.name}' is linked from another file. "
            "Make it local, or give the rig a new action."
        )


def is_locked(curve: bpy.types.FCurve) -> bool:
    """Whether the user has protected a curve, or its group."""
    return bool(curve.lock or getattr(curve.group, "lock", False))


def insert_keys(
    rig: bpy.types.Object,
    channels: Iterable[KeyChannel],
    frame: float,
    *,
    group: str,
    options: frozenset[str] = frozenset(),
) -> list[str]:
    """Key channels as they stand. Return the names of the bones that took no key."""
    check_keyable(rig)
    flags: Any = set(options)
    return [
        each.owner.name
        for each in channels
        if not each.owner.keyframe_insert(
            each.path, index=each.index, frame=frame, group=group, options=flags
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
    ordered = np.append(np.sort(others), np.inf)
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


def write_tracks(
    animated: bpy.types.Object, tracks: Sequence[Track], group: str
) -> dict[Name, Array]:
    """Add many keys at once, but none where there is one. Return their frames and values."""
    if curve_collection(animated) is None:  # Blender makes the action and its slot.
        insert_keys(animated, [tracks[0].channel], 0, group=group)
        animation_curves(animated)[0].keyframe_points.clear()
    curves, written = curves_by_name(animated), {}
    for track in tracks:
        name = track.channel.name
        curve = curves.get(name) or new_curve(curve_collection(animated), *name, group)
        is_new = ~among(track.frames, read_keys(curve)[:, 0])
        points = np.column_stack([track.frames, track.values])
        fields: dict[str, Any] = {"co": points, "interpolation": np.full(len(points), _BEZIER)}
        handles = np.full(len(points), _AUTO_CLAMPED)
        if track.slopes is not None:
            holds, thirds = np.isnan(track.slopes), np.diff(track.frames) / 3
            fields["interpolation"][holds], handles[:] = _CONSTANT, _ALIGNED
            ways = np.column_stack([np.ones(len(points)), np.nan_to_num(track.slopes)])
            fields["handle_left"] = points - ways * np.append(thirds[0], thirds)[:, None]
            fields["handle_right"] = points + ways * np.append(thirds, thirds[-1])[:, None]
        fields |= {"handle_left_type": handles, "handle_right_type": handles}
        _append(curve, {field: values[is_new] for field, values in fields.items()})
        written[name] = points[is_new].astype(np.float32).astype(float)
    animated.animation_data.action.update_tag()
    animated.update_tag(refresh={"TIME"})
    return written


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
