"""The one key writer. It goes through Blender's own, so slots and NLA tweak mode are respected."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..errors import BadValueError, RigError, brief, finite
from ..kinematics.transforms import Array
from .versions import keys_only_available, new_curve

SAME_FRAME = 0.01
"""Blender's own tolerance."""
_LAST_FRAME, _MOST_FRAMES = 1_048_574, 200_000
_LINEAR = 1
"""The number of that interpolation."""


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


def write_curve(
    curves: Any, path: str, index: int, group: str, frames: Array, values: Array
) -> None:
    """Add a whole F-curve of linear keys to an action that is new, all at once."""
    curve = new_curve(curves, path, index, group)
    keys = curve.keyframe_points
    keys.add(len(frames))
    keys.foreach_set("co", np.column_stack([frames, values]).astype(np.float32).ravel())
    keys.foreach_set("interpolation", np.full(len(frames), _LINEAR, dtype=np.int32))
    curve.update()


def fingerprint(curves: Iterable[bpy.types.FCurve]) -> str:
    """Return a digest of some F-curves' keys, which tells later whether they were edited."""
    digest = hashlib.sha1(usedforsecurity=False)
    for curve in curves:
        keys = np.empty(2 * len(curve.keyframe_points), dtype=np.float32)
        curve.keyframe_points.foreach_get("co", keys)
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
