"""The strip that adds life to whatever else a hand plays, and the cycles that it loops with.

Sums do not depend on their order. So the user's active action is not pushed down under the strip:
it stays where they can edit it, and is set to Combine, which plays it just as before.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..animation import destination, layers
from ..animation.clips import LAYER, Clip, clips_of, strips_of, time_stretch
from ..animation.edit import AnimationEdit
from ..animation.fcurves import KeyChannel, Name, Track, channel_named

OWNER = "Life"
"""The name of the strips, and who owns their keys. As that is no side, no motion replaces them."""
_AFTER_ALL = np.array([1e7])


def is_life(clip: Clip) -> bool:
    """Whether a clip is a strip of life."""
    return bool(clip.strip) and clip.action.get(LAYER) == OWNER


def write_life(edit: AnimationEdit, tracks: Sequence[Track]) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in a new Combine strip above all others. Return that, and the keys as written."""
    rig, channels = tracks[0].channel.owner.id_data, [each.channel for each in tracks]
    layers.check_layerable(rig, OWNER)
    if rig.animation_data is None:
        rig.animation_data_create()
        edit.on_undo(rig.animation_data_clear)
    data, strips, active = rig.animation_data, strips_of(rig), Clip(rig)
    is_plain = active.blend == "REPLACE" and data.action_influence == 1
    is_plain &= data.action_extrapolation == "HOLD"
    names = active.playing().keys()
    can_add = is_plain and not any(names & each.playing().keys() for each in strips)
    if can_add:
        edit.set(data, "action_blend_type", "REPLACE")
    # A layer goes above the strips that start before its tracks, and above an active action that
    # has one of their channels. None has this spare one.
    spare = [KeyChannel(channels[0].owner, 0, "rotation_axis_angle")]
    if stays := can_add or active.blend == "COMBINE":
        edit.set(data, "use_nla", True)
        layers.keep_unkeyed(edit, rig, channels)
    placed = [Track(each, _AFTER_ALL, np.zeros(1)) for each in (spare if stays else channels)]
    clip = layers.add_layer(edit, rig, OWNER, "COMBINE", placed)
    if can_add:
        edit.set(data, "action_blend_type", "COMBINE")
    return clip, destination.write_covered(edit, clip, tracks, OWNER)


@contextmanager
def without_life(rig: bpy.types.Object) -> Iterator[None]:
    """Within the block, a rig plays and reads as if it had no life."""
    lives = [each for each in strips_of(rig) if is_life(each)]
    others = {name for each in clips_of(rig) if each not in lives for name in each.playing()}
    with ExitStack() as undo:
        for clip in lives:
            undo.callback(setattr, clip.strip, "mute", False)
            clip.strip.mute = True
        for name in {name for each in lives for name in each.playing()} - others:
            if channel := channel_named(rig, name):
                undo.callback(channel.write, channel.read())
                channel.write(channel.default)
        yield


def added_by(clip: Clip, channels: Mapping[Name, KeyChannel], frames: Array) -> Array:
    """Return the (frames, channels) values that a strip of life adds."""
    curves, added = clip.playing(), np.zeros((len(frames), len(channels)))
    for row, frame in zip(added, frames.tolist(), strict=True):
        time, influence = clip.time_and_influence(frame)
        if influence:
            row[:] = [curves[n].evaluate(time) * influence if n in curves else 0 for n in channels]
    return added


def cycle_at(owner: bpy.types.Object, frame: float) -> tuple[float, float] | None:
    """Return a frame at which the clip that plays at a frame starts anew, and its frames."""
    for clip in reversed(clips_of(owner)):
        if clip.is_layer or not clip.time_and_influence(frame)[1]:
            continue
        strip, curves = clip.strip, clip.playing().values()
        if strip and strip.repeat > 1:
            length = (strip.frame_end - strip.frame_start) / strip.repeat
            return strip.frame_start / time_stretch(), length / time_stretch()
        spans = Counter(span for each in curves if (span := _repeated(each)))
        if clip.action.use_frame_range and clip.action.use_cyclic:
            spans = Counter([tuple(clip.action.frame_range)])
        for span, _ in spans.most_common(1):
            first, last = np.sort(clip.to_scene(np.array(span))).tolist()
            return first, last - first
    return None


def _repeated(curve: bpy.types.FCurve) -> tuple[float, float] | None:
    """Return the times that a curve's Cycles modifier repeats, if it has one."""
    first, last = curve.range()[:]
    for modifier in curve.modifiers if len(curve.keyframe_points) > 1 else ():
        if modifier.type == "CYCLES" and not modifier.mute:
            is_mirrored = getattr(modifier, "mode_after", "") == "MIRROR"
            return first, last + (last - first) * is_mirrored
    return None
