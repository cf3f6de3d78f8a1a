"""The one key writer. It goes through Blender's own, so slots and NLA tweak mode are respected."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..errors import BadValueError, RigError, finite
from ..kinematics.transforms import Array
from .versions import new_curve

_LAST_FRAME = 1_048_574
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


def check_keyable(rig: bpy.types.Object) -> None:
    """Refuse a rig whose keys would go into an action that this file cannot save."""
    action = rig.animation_data.action if rig.animation_data else None
    if action and (action.library or action.override_library):
        raise RigError(
            f"The action '{action.name}' of '{rig.name}' is linked from another file. "
            "Make it local, or give the rig a new action."
        )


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


def auto_key_options() -> frozenset[str] | None:
    """Return how Auto Keying wants keys written, or None while it is off."""
    settings = bpy.context.scene.tool_settings
    if not settings.use_keyframe_insert_auto:
        return None
    preferences = bpy.context.preferences.edit
    wanted = {
        "INSERTKEY_REPLACE": settings.auto_keying_mode == "REPLACE_KEYS",
        "INSERTKEY_AVAILABLE": preferences.use_keyframe_insert_available,
        "INSERTKEY_NEEDED": preferences.use_auto_keyframe_insert_needed,
        "INSERTKEY_CYCLE_AWARE": settings.use_keyframe_cycle_aware,
    }
    return frozenset(option for option, on in wanted.items() if on)
