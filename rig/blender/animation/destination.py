"""Whether new keys can go into the active action, and change nothing outside their frames."""

from collections.abc import Collection, Sequence
from math import inf

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..scene import is_linked
from . import layers
from .clips import Clip, is_still, played, solo_track, strips_of
from .edit import AnimationEdit, is_shared
from .fcurves import SAME_FRAME, Name, Track, among, read_keys
from .ownership import claimed, own_keys

# By eye.
_DENSE_KEYS, _DENSE_GAP = 12, 1.6
"""A curve with so many keys, mostly this near together, was recorded or baked."""
_JOIN = 4.0
"""The frames in which a layer's pose comes from what plays below it, or goes back to that."""


def plain_action(owner: bpy.types.Object, names: Collection[Name]) -> Clip | None:
    """Return the active action, if keys on some channels would play there just as they are.

    They would not among strips, which they would hide, nor in a blended action or on a cycle.
    """
    clip, data, strips = Clip(owner), owner.animation_data, strips_of(owner)
    if data is None or data.use_tweak_mode:
        return clip
    settings = data.action_blend_type, data.action_influence, data.action_extrapolation
    is_blended = bool(strips) and settings != ("REPLACE", 1, "HOLD")
    is_covered = any(name in names for each in strips for name in each.playing())
    cycles = any(c.modifiers or c.mute for name, c in clip.curves().items() if name in names)
    return None if is_blended or is_covered or cycles or solo_track(owner) else clip


def is_source(clip: Clip, names: Collection[Name]) -> bool:
    """Whether an action is a clip in its own right, such as a walk, and not key poses."""
    action = clip.action
    if action is None:
        return False
    if is_linked(action) or action.asset_data or action.use_frame_range:
        return True
    curves = [each for name, each in clip.playing().items() if name in names]
    if curves and (is_shared(clip) or action.users - action.use_fake_user > 1 + _others(clip)):
        return True
    if all(len(each.keyframe_points) < _DENSE_KEYS for each in curves):
        return False
    theirs = foreign_keys(clip, names).values()
    return any(len(t) >= _DENSE_KEYS and np.median(np.diff(t)) < _DENSE_GAP for t in theirs)


def _others(clip: Clip) -> int:
    """Return how many other slots share an action, such as that of the shape keys."""
    return max(len(getattr(clip.action, "slots", ())) - 1, 0)


def foreign_keys(clip: Clip, names: Collection[Name]) -> dict[Name, Array]:
    """Return the times of the keys on some channels that no move has written."""
    ours = claimed(own_keys(clip))
    times = {name: read_keys(c)[:, 0] for name, c in clip.curves().items() if name in names}
    return {name: each[~among(each, ours.get(name, each[:0]))] for name, each in times.items()}


def keys_within(
    clip: Clip, names: Collection[Name], first: float, last: float
) -> dict[Name, Array]:
    """Return the times of the keys on some channels that lie between two frames."""
    low, high = np.sort(clip.to_action(np.array([first, last]))) + (SAME_FRAME, -SAME_FRAME)
    times = {name: read_keys(c)[:, 0] for name, c in clip.curves().items() if name in names}
    found = {name: each[(low < each) & (each < high)] for name, each in times.items()}
    return {name: each for name, each in found.items() if len(each)}


def is_level(clip: Clip, names: Collection[Name], first: float, last: float) -> bool:
    """Whether some channels have no key between two frames, and do not change there."""
    times = clip.to_action(np.array([first, last]))
    curves = (each for name, each in clip.playing().items() if name in names)
    return not keys_within(clip, names, first, last) and all(is_still(c, *times) for c in curves)


def write_pose_layer(
    edit: AnimationEdit,
    name: str,
    tracks: Sequence[Track],
    *,
    stays: bool,
    clip: Clip | None = None,
) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in a Replace strip, which starts from what plays below it, and ends on that.

    One that ``stays`` keeps its last pose instead. ``clip`` is an earlier layer to use again.
    """
    owner = tracks[0].channel.owner.id_data
    first, last = min(t.frames[0] for t in tracks), max(t.frames[-1] for t in tracks)
    channels = {each.channel.name: each.channel for each in tracks}
    below = played(owner, channels, [first - _JOIN, first, last, last + _JOIN])
    comes, goes = (
        np.abs([each.values[end] for each in tracks] - below[row]).max() > 1e-4
        for end, row in ((0, 1), (-1, 2))
    )
    goes = goes and not stays
    tracks = [
        each.extended(
            (first - _JOIN, before) if comes else None, (last + _JOIN, after) if goes else None
        )
        for each, before, after in zip(tracks, below[0], below[3], strict=True)
    ]
    return write_layer(edit, name, tracks, "REPLACE", stays=stays, clip=clip)


def write_layer(
    edit: AnimationEdit,
    name: str,
    tracks: Sequence[Track],
    blend: str,
    *,
    stays: bool,
    clip: Clip | None = None,
) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in a new strip, or in an earlier one. Return that, and the keys as written."""
    owner = tracks[0].channel.owner.id_data
    if clip is None:
        clip = layers.add_layer(edit, owner, name, blend, tracks)
    else:
        layers.keep_unkeyed(edit, owner, [each.channel for each in tracks])
        edit.set(clip.strip, "blend_type", blend)
    edit.set(clip.strip, "extrapolation", "HOLD_FORWARD" if stays else "NOTHING")
    return clip, write_covered(edit, clip, tracks, name)


def write_covered(
    edit: AnimationEdit, clip: Clip, tracks: Sequence[Track], name: str
) -> dict[Name, Array]:
    """Key tracks in any clip, whose strip grows to hold them. An end may be another move's too."""
    span = np.array([min(t.frames[0] for t in tracks), max(t.frames[-1] for t in tracks)])
    written = edit.write(clip, tracks, claimed(own_keys(clip)))
    first, last = np.sort(clip.to_action(span)).tolist()
    layers.cover(edit, clip, (first, last), name)
    return written


def has_later_keys(owner: bpy.types.Object, names: Collection[Name], frame: float) -> bool:
    """Whether anything but our own layers animates some channels after a frame."""
    for clip in (*strips_of(owner), Clip(owner)):
        if not clip.is_layer and keys_within(clip, names, frame, inf):
            return True
    return False
