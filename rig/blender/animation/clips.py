"""The actions that an object plays, each with its place in time, and what they add up to.

Frames are the scene's, as its playhead shows them. Times are an action's own. The two differ by
Time Stretching, and by the offset and the scale of an NLA strip.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..versions import curves_in, slot_number
from .fcurves import SAME_FRAME, KeyChannel, Name, read_keys

LAYER = "natural_hand_layer"
"""The property of an action that we made for a strip."""
_LAYER_OF_FORMAT_1 = "natural_hand_throw"
_STILL = 1e-6


@dataclass(frozen=True)
class Clip:
    """An object's active action, or one of its NLA strips."""

    owner: bpy.types.Object
    strip: Any = None
    track: Any = None

    @property
    def user(self) -> Any:
        """The strip or the animation data, either of which has an action and a slot."""
        return self.strip or self.owner.animation_data

    @property
    def action(self) -> Any:
        """Its action, or None."""
        return self.user.action if self.user else None

    @property
    def slot(self) -> int:
        """What tells its part of the action from the parts of others."""
        return slot_number(self.user)

    @property
    def is_layer(self) -> bool:
        """Whether it is a strip that we made."""
        marks = (LAYER, _LAYER_OF_FORMAT_1)
        return bool(self.strip) and any(self.action.get(mark) is not None for mark in marks)

    @property
    def is_nested(self) -> bool:
        """Whether it lies in a meta strip."""
        return bool(self.strip) and self.strip not in self.track.strips[:]

    @property
    def is_alone(self) -> bool:
        """Whether it is a strip that has its track to itself."""
        return bool(self.strip) and len(self.track.strips) == 1 and not self.is_nested

    @property
    def is_muted(self) -> bool:
        """Whether it is a strip that the user has switched off."""
        return bool(self.strip) and (
            self.strip.mute or (self.track.mute and not self.track.is_solo)
        )

    @property
    def blend(self) -> str:
        """Its blend mode. Without strips below it, Blender ignores that of the active action."""
        if self.strip:
            return str(self.strip.blend_type)
        return str(self.user.action_blend_type) if strips_of(self.owner) else "REPLACE"

    def curves(self) -> dict[Name, bpy.types.FCurve]:
        """Return its F-curves, with those that are empty."""
        found = curves_in(self.user) if self.user else None
        return {(each.data_path, each.array_index): each for each in found or ()}

    def playing(self) -> dict[Name, bpy.types.FCurve]:
        """Return the F-curves that have an effect."""
        return {name: c for name, c in self.curves().items() if not (c.mute or c.is_empty)}

    def playing_among(self, names: Collection[Name]) -> dict[Name, bpy.types.FCurve]:
        """Return those of some channels, which is quicker for a few."""
        curves = curves_in(self.user) if names and self.user else None
        if curves is None:
            return {}
        if len(names) > len(curves):
            return {name: each for name, each in self.playing().items() if name in names}
        found = {name: curves.find(name[0], index=name[1]) for name in names}
        return {name: c for name, c in found.items() if c and not (c.mute or c.is_empty)}

    def meets(self, span: Array) -> bool:
        """Whether any of some frames lie within its ends. The active action has none."""
        if self.strip is None:
            return True
        first, last = (span * time_stretch()).tolist()
        return not (last < self.strip.frame_start or first > self.strip.frame_end)

    def to_action(self, frames: Array | float) -> Array:
        """Return the action's times at some frames. A strip that repeats counts once."""
        origin, rate = self.timing()
        return np.asarray(origin + rate * np.asarray(frames, dtype=float))

    def to_scene(self, times: Array | float) -> Array:
        """Return the frames at which some of the action's times play."""
        origin, rate = self.timing()
        return np.asarray((np.asarray(times, dtype=float) - origin) / rate)

    def timing(self) -> tuple[float, float]:
        """Return the action's time at frame zero, and how much of it passes in a frame."""
        strip, data, origin, rate = self.strip, self.owner.animation_data, 0.0, 1.0
        if strip:
            rate = (-1 if strip.use_reverse else 1) / strip.scale
            first = strip.action_frame_end if strip.use_reverse else strip.action_frame_start
            origin = first - rate * strip.frame_start
        elif data and data.use_tweak_mode:
            origin, later = (data.nla_tweak_strip_time_to_scene(n, invert=True) for n in (0, 1024))
            rate = (later - origin) / 1024
        return origin, rate * time_stretch()

    def time_and_influence(self, frame: float) -> tuple[float, float]:
        """Return where the action plays at a frame, and how much it counts there."""
        strip, time = self.strip, frame * time_stretch()
        if strip is None:
            is_alone = not strips_of(self.owner)
            return float(self.to_action(frame)), 1.0 if is_alone else self.user.action_influence
        start, end = strip.frame_start, strip.frame_end
        starts = [each.frame_start for each in self.track.strips]
        is_held = strip.extrapolation != "NOTHING" and not any(end <= n <= time for n in starts)
        if time < start - SAME_FRAME:
            is_held = strip.extrapolation == "HOLD" and start <= min(starts)
        if not (is_held or start - SAME_FRAME <= time <= end + SAME_FRAME):
            return 0.0, 0.0
        time = min(max(time, start), end)
        length, gone = strip.action_frame_end - strip.action_frame_start, time - start
        gone /= strip.scale  # Rounding must not take a scaled strip's end for a new repeat's start.
        gone -= length * max(np.ceil((gone - SAME_FRAME) / (length or 1) - 1), 0)
        first = strip.action_frame_end if strip.use_reverse else strip.action_frame_start
        fades = [(time - start, strip.blend_in), (end - time, strip.blend_out)]
        influence = min([1.0, *(part / whole for part, whole in fades if whole)])
        influence = strip.influence if strip.use_animated_influence else influence
        return float(first + (-gone if strip.use_reverse else gone)), influence


def time_stretch() -> float:
    """Return how much of the animation's time passes in one of the scene's frames."""
    render = bpy.context.scene.render
    return render.frame_map_old / render.frame_map_new


def strips_of(owner: bpy.types.Object, *, muted: bool = False) -> list[Clip]:
    """Return the strips that play, from the bottom up. With ``muted``, our muted layers too."""
    data: Any = owner.animation_data
    tracks = data.nla_tracks[:] if data and data.use_nla else []
    tweaked = data.action if tracks and data.use_tweak_mode else None
    clips = [
        Clip(owner, strip, track)
        for track in [each for each in tracks if each.is_solo] or tracks
        for strip in _flattened(track.strips)
        if tweaked is None or strip.action != tweaked
    ]
    return [each for each in clips if not each.is_muted or (muted and each.is_layer)]


def _flattened(strips: Any) -> Iterator[Any]:
    for strip in strips:
        if strip.type == "META" and not strip.mute:
            yield from _flattened(strip.strips)
        elif strip.action:
            yield strip


def clips_of(owner: bpy.types.Object, *, muted: bool = False) -> list[Clip]:
    """Return the strips that play from the bottom up, and then the active action."""
    data: Any = owner.animation_data
    is_active = bool(data and data.action) and (data.use_tweak_mode or not solo_track(owner))
    return strips_of(owner, muted=muted) + [Clip(owner)] * is_active


def solo_track(owner: bpy.types.Object) -> Any:
    """Return the track that plays alone, or None."""
    data = owner.animation_data
    return next((t for t in data.nla_tracks if t.is_solo), None) if data and data.use_nla else None


def playing_curves(owner: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Return the F-curves of all that an object plays."""
    return [curve for clip in clips_of(owner) for curve in clip.playing().values()]


def unkeyed(names: Collection[Name], clips: Iterable[Clip]) -> set[Name]:
    """Return those of some channels that none of some clips animates."""
    left = set(names)
    for clip in clips:
        left -= clip.playing_among(left).keys()
    return left


def played(
    owner: bpy.types.Object, channels: Mapping[Name, KeyChannel], frames: Collection[float]
) -> Array:
    """Return what some channels read at some frames, as (frames, channels), without evaluating.

    It is exact for Replace, and for channels that a layer adds to. For layered quaternions it only
    changes when they do. Transitions and the time curves of strips are left out.
    """
    columns = {name: number for number, name in enumerate(channels)}
    values = np.tile([each.read() for each in channels.values()], (len(frames), 1))
    defaults = {name: each.default for name, each in channels.items()}
    posed = {name for name, each in channels.items() if each.read() != defaults[name]}
    span = np.array([min(frames, default=0) - 1, max(frames, default=0) + 1])
    for clip in clips_of(owner):
        is_idle = clip.strip and clip.strip.extrapolation == "NOTHING" and not clip.meets(span)
        if is_idle and not posed:
            continue
        moments = [clip.time_and_influence(frame) for frame in frames]
        # Blender resets a channel that any strip animates, even where that strip does not play.
        curves = clip.playing_among(columns if any(share for _, share in moments) else posed)
        for name in posed & curves.keys():
            values[:, columns[name]] = defaults[name]
        posed -= curves.keys()
        own, replaces = [columns[name] for name in curves], clip.blend == "REPLACE"
        for row, (time, influence) in zip(values, moments, strict=True) if curves else ():
            if influence:
                below = row[own] if replaces else [defaults[name] for name in curves]
                row[own] += influence * np.subtract(
                    [c.evaluate(time) for c in curves.values()], below
                )
    return values


def is_still(curve: bpy.types.FCurve, first: float, last: float) -> bool:
    """Whether a curve is level between two times, and would stay so round keys added there."""
    keys, points = read_keys(curve), curve.keyframe_points
    if curve.modifiers or not len(keys) or (curve.extrapolation != "CONSTANT" and len(keys) > 1):
        return False
    low = max(int(keys[:, 0].searchsorted(first + SAME_FRAME)) - 1, 0)
    high = min(int(keys[:, 0].searchsorted(last - SAME_FRAME)), len(keys) - 1)
    if np.ptp(keys[min(low, high) : max(low, high) + 1, 1]) > _STILL:
        return False
    before, after = points[low], points[high]
    handles = [(after, after.handle_left, after.handle_left_type)] * bool(after.co.x > first)
    if before.co.x < last and before.interpolation == "BEZIER":
        handles.append((before, before.handle_right, before.handle_right_type))
    elif before.co.x < last:
        return True
    return all(
        kind == "VECTOR"
        or (abs(handle.y - key.co.y) < _STILL and (kind != "AUTO" or len(keys) < 2))
        for key, handle, kind in handles
    )


def holds_still(clip: Clip, curves: Collection[bpy.types.FCurve], span: Array) -> bool:
    """Whether some curves of a clip give the same values all through some frames."""
    if clip.strip:
        return not (curves and clip.meets(span))
    return all(is_still(each, *clip.to_action(span)) for each in curves)


def is_static(obj: bpy.types.Object) -> bool:
    """Whether nothing at all could move an object in time."""
    data = obj.animation_data
    if obj.constraints or (data and (data.drivers or playing_curves(obj))):
        return False
    is_carried = obj.parent and (obj.parent_type != "OBJECT" or not is_static(obj.parent))
    return not is_carried
