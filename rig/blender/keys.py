"""The one key writer. It goes through Blender's own, so slots and NLA tweak mode are respected."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy

from ..errors import BadValueError, RigError, finite

_LAST_FRAME = 1_048_574


@dataclass(frozen=True)
class KeyChannel:
    """One part of a bone's transform. An index of -1 is all of it."""

    bone: bpy.types.PoseBone
    index: int = 0
    path: str = "rotation_euler"

    @property
    def address(self) -> tuple[str, int]:
        """The data path and the index of its F-curve."""
        return self.bone.path_from_id(self.path), self.index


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
        each.bone.name
        for each in channels
        if not each.bone.keyframe_insert(
            each.path, index=each.index, frame=frame, group=group, options=flags
        )
    ]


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
