"""NLA tracks of one strip as plain data, to be put aside or given to another object."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..versions import set_action
from . import fcurves
from .clips import Clip

PUSHED = " (under moves)"
"""Ends the name of a track that has an action which a move has pushed down."""
MOVED = " (fingers)"
"""Ends that of one with finger keys which a character has from a separate rig."""
_EMPTIED = "Natural Hand (put aside)"
_STRIP = (
    *("name", "blend_type", "extrapolation", "use_sync_length", "use_reverse", "repeat", "scale"),
    *("action_frame_start", "action_frame_end", "frame_start_raw", "frame_end_raw"),
    *("use_auto_blend", "blend_in", "blend_out", "mute", "select", "influence", "strip_time"),
    *("use_animated_influence", "use_animated_time", "use_animated_time_cyclic"),
)
"""In an order in which none of them undoes an earlier one."""
_TRACK = ("name", "mute", "lock", "select")


@dataclass(frozen=True)
class StoredTrack:
    """A track's action, and all else about it as JSON can hold it."""

    action: Any
    fields: dict[str, Any]


def is_simple(track: Any) -> bool:
    """Whether ``read_track`` would miss nothing of a track."""
    strips = track.strips
    is_alone = len(strips) == 1 and strips[0].type == "CLIP" and strips[0].action is not None
    return is_alone and not strips[0].modifiers and not track.is_solo


def is_ours(track: Any) -> bool:
    """Whether a track holds one of our layers, or an action that we put under those."""
    if not is_simple(track) or (track.id_data.override_library and track.is_override_data):
        return False
    return bool(
        track.name.endswith((PUSHED, MOVED)) or Clip(track.id_data, track.strips[0]).is_layer
    )


def read_track(track: Any) -> StoredTrack:
    """Return a track that ``is_simple``."""
    strip = track.strips[0]
    fields = {
        "track": {name: getattr(track, name) for name in _TRACK},
        "strip": {name: getattr(strip, name) for name in _STRIP},
        "slot": getattr(getattr(strip, "action_slot", None), "identifier", None),
        "curves": {
            curve.data_path: {name: each.tolist() for name, each in fcurves.snapshot(curve).items()}
            for curve in strip.fcurves
        },
    }
    return StoredTrack(strip.action, fields)


def empty_track(track: Any) -> None:
    """Take the action out of a track. Removing it would crash a caller that holds its strip."""
    track.strips[0].action, track.mute, track.name = None, True, _EMPTIED
    track.strips[0].name = _EMPTIED  # Or the strip that comes back would get a number.


def emptied_tracks(owner: bpy.types.Object) -> list[Any]:
    """Return the tracks that ``empty_track`` has left behind."""
    every = getattr(owner.animation_data, "nla_tracks", ())
    return [each for each in every if each.name.startswith(_EMPTIED)]


def add_track(owner: bpy.types.Object, stored: StoredTrack) -> Any:
    """Put a track above all of an object's others, and return it."""
    data: Any = owner.animation_data or owner.animation_data_create()
    track = data.nla_tracks.new(prev=data.nla_tracks[-1] if data.nla_tracks else None)
    strip = track.strips.new(stored.action.name, 0, stored.action)
    set_action(strip, stored.action, stored.fields["slot"])
    values = stored.fields["strip"]
    # Each end is clamped by the other, so both first make room.
    strip.action_frame_start = min(strip.action_frame_start, values["action_frame_start"])
    strip.action_frame_end = max(strip.action_frame_end, values["action_frame_end"])
    for name in _STRIP:
        if name == "frame_start_raw":
            strip.frame_end_raw = max(strip.frame_end, values["frame_end_raw"])
        setattr(strip, name, values[name])
    for name in _TRACK:
        setattr(track, name, stored.fields["track"][name])
    for curve in strip.fcurves:
        keys = stored.fields["curves"].get(curve.data_path, {})
        fcurves.restore(curve, {name: np.array(each) for name, each in keys.items()})
    return track
