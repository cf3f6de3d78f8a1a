"""NLA strips that hold a move above other animation, which so is never edited.

The active action plays above all strips, so one that has the same channels is pushed down first.
It becomes the active one again when the last layer above it goes. Until then, the user's keys go
into a Combine action on top.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np

from ...errors import RigError
from ..versions import action_curves, ensure_curves, set_action
from . import fcurves
from .clips import LAYER, Clip, clips_of, solo_track, strips_of, time_stretch, unkeyed
from .edit import AnimationEdit
from .fcurves import SAME_FRAME, KeyChannel, Name, Track
from .ownership import entries_of
from .tracks import PUSHED

UNKEYED = "Unkeyed Pose"
"""The name of the strip that ``keep_unkeyed`` makes."""
_ENDLESS = 1000, 10_000
"""A strip plays a cycle only within its ends, so it gets these frames before and after the shot."""


def check_unsoloed(owner: bpy.types.Object, move: str) -> None:
    """Refuse an object on which no new keys would play."""
    if track := solo_track(owner):
        raise RigError(
            f"{move} would not play: the NLA track '{track.name}' of '{owner.name}' plays alone. "
            "Switch its star off."
        )


def check_layerable(owner: bpy.types.Object, move: str) -> None:
    """Refuse an object on which a new strip would not play, or would set others playing."""
    check_unsoloed(owner, move)
    data: Any = owner.animation_data
    if data and not data.use_nla and any(t.strips and not t.mute for t in data.nla_tracks):
        raise RigError(
            f"{move} needs an NLA strip, but the strips of '{owner.name}' are switched off. "
            "Switch them on, or mute their tracks."
        )


def add_layer(
    edit: AnimationEdit,
    owner: bpy.types.Object,
    name: str,
    blend: str,
    tracks: Sequence[Track],
    until: float | None = None,
) -> Clip:
    """Return an empty strip in which some tracks will play over all but our later layers.

    Those are the ones that start after it, or else those that start from a frame ``until``.
    """
    check_layerable(owner, name)
    data: Any = owner.animation_data
    if data is None:
        data = owner.animation_data_create()
        edit.on_undo(owner.animation_data_clear)
    names, active = {each.channel.name for each in tracks}, Clip(owner)
    is_plain = (data.action_blend_type, data.action_influence) == ("REPLACE", 1)
    is_plain &= data.action_extrapolation == "HOLD"
    if active.playing() and (names & active.playing().keys() or not (is_plain or strips_of(owner))):
        _push_down(edit, owner)
    edit.set(data, "use_nla", True)
    keep_unkeyed(edit, owner, [each.channel for each in tracks])
    start, below = min(active.to_action(each.frames[0]) for each in tracks), data.nla_tracks[:]
    start = start if until is None else active.to_action(until) - SAME_FRAME
    while len(below) > 1 and (
        _is_later_layer(owner, below[-1], float(start))
        or (until is not None and _is_emptied(owner, below[-1]))
    ):
        below.pop()
    return _new_strip(edit, owner, name, blend, below[-1] if below else None)


def _is_later_layer(owner: bpy.types.Object, track: Any, start: float) -> bool:
    strip = track.strips[0] if len(track.strips) == 1 else None
    is_ours = strip and strip.action and strip.action.get(LAYER) not in (None, UNKEYED)
    return bool(is_ours and strip.frame_start > start)


def _is_emptied(owner: bpy.types.Object, track: Any) -> bool:
    """Whether a track has the layer of a move that is being withdrawn."""
    is_ours = _is_later_layer(owner, track, -np.inf)
    return is_ours and not Clip(owner, track.strips[0], track).playing()


def name_at_commit(edit: AnimationEdit, clip: Clip, name: str) -> None:
    """Give a layer its name without a number, once the one that it replaces has gone."""

    def commit() -> None:
        clip.strip.name, clip.action.name = name, f"{clip.owner.name} {name}"

    edit.on_commit(commit)


def _new_strip(
    edit: AnimationEdit, owner: bpy.types.Object, name: str, blend: str, above: Any
) -> Clip:
    action, tracks = edit.new_action(f"{owner.name} {name}"), owner.animation_data.nla_tracks
    action[LAYER] = name
    track = tracks.new(prev=above)
    edit.on_undo(tracks.remove, track)
    strip: Any = track.strips.new(name, 0, action)
    track.name, strip.name, strip.blend_type, strip.extrapolation = name, name, blend, "NOTHING"
    track.select = strip.select = False
    ensure_curves(strip, owner.name)
    return Clip(owner, strip, track)


def keep_unkeyed(
    edit: AnimationEdit, owner: bpy.types.Object, channels: Collection[KeyChannel]
) -> None:
    """Hold what the user has posed but not keyed, in a strip of its own below the layers.

    Blender resets a channel that any strip animates, wherever no strip says otherwise. It does so
    for all four parts of a quaternion.
    """
    keyed = {name for clip in clips_of(owner) for name in clip.playing()}
    names = {each.name for each in channels}
    names |= {(p, n) for p, _ in names | keyed if p.endswith("quaternion") for n in range(4)}
    found = filter(None, (fcurves.channel_named(owner, name) for name in sorted(names - keyed)))
    posed = [each for each in found if abs(each.read() - each.default) > 1e-7]
    if posed:
        clip = _unkeyed_strip(owner)
        if clip is None:
            below = owner.animation_data.nla_tracks[:]
            layers = [n for n, t in enumerate(below) if _is_later_layer(owner, t, -np.inf) and n]
            above = below[layers[0] - 1] if layers else None
            clip = _new_strip(edit, owner, UNKEYED, "REPLACE", above)
            clip.strip.extrapolation = "HOLD"
        edit.write(clip, [Track(each, np.zeros(1), np.array([each.read()])) for each in posed])


def _unkeyed_strip(owner: bpy.types.Object) -> Clip | None:
    return next((c for c in strips_of(owner) if c.action.get(LAYER) == UNKEYED), None)


def _push_down(edit: AnimationEdit, owner: bpy.types.Object) -> None:
    """Put the active action into a strip that plays it just as it plays now."""
    data: Any = owner.animation_data
    action, active, scene = data.action, Clip(owner), bpy.context.scene
    is_blended, curves = bool(strips_of(owner)), active.playing().values()
    track = data.nla_tracks.new()
    edit.on_undo(data.nla_tracks.remove, track)
    strip = track.strips.new(action.name, 0, action)
    set_action(strip, action, getattr(getattr(data, "action_slot", None), "identifier", None))
    track.name, strip.use_sync_length = action.name[:40] + PUSHED, False
    track.select = strip.select = False
    strip.blend_type = active.blend
    strip.extrapolation = data.action_extrapolation if is_blended else "HOLD"
    if is_blended and data.action_influence != 1:
        strip.influence, strip.use_animated_influence = data.action_influence, True
    first, last = action.frame_range
    if strip.extrapolation != "NOTHING":
        first, last = (
            min(first, action.curve_frame_range[0]),
            max(last, action.curve_frame_range[1]),
        )
        if any(each.modifiers or each.extrapolation != "CONSTANT" for each in curves):
            last = max(last, scene.frame_end) + _ENDLESS[1]
            if strip.extrapolation == "HOLD":
                first = min(first, scene.frame_start) - _ENDLESS[0]
    _set_ends(strip, (first, max(last, first + 1)), first)
    edit.set_action(data, None)
    # The user's next key would otherwise replace all that its channel plays below.
    edit.set(data, "action_blend_type", "COMBINE")
    edit.pushed_down(active, Clip(owner, strip, track))


def cover(edit: AnimationEdit, clip: Clip, span: tuple[float, float], move: str) -> None:
    """Let a strip reach over some of its action's times. Each time plays at the frame it did."""
    strip = clip.strip
    if strip is None:
        return
    before = strip.action_frame_start, strip.action_frame_end
    if clip.is_layer and clip.is_alone:
        first, last = span[0], max(span[1], span[0] + 1)
    else:
        first, last = min(span[0], before[0]), max(span[1], before[1])
    if np.allclose((first, last), before, atol=SAME_FRAME):
        return
    if not clip.is_alone or strip.repeat != 1 or strip.use_reverse:
        raise RigError(
            f"{move} needs more frames than the strip '{strip.name}' has. Give that strip a track "
            "of its own, outside any meta strip, and let it play once and forwards."
        )
    edit.on_undo(_set_ends, strip, before, strip.frame_start)
    _set_ends(strip, (first, last), strip.frame_start + (first - before[0]) * strip.scale)


def move_strip(edit: AnimationEdit, clip: Clip, frames: tuple[float, float]) -> None:
    """Move and scale a strip that has its track to itself, so that it plays in some frames."""
    strip, (start, end) = clip.strip, (each * time_stretch() for each in frames)

    def place(start: float, end: float, scale: float) -> None:
        strip.scale = scale
        strip.frame_start_raw, strip.frame_end_raw = start, end

    edit.on_undo(place, strip.frame_start, strip.frame_end, strip.scale)
    place(start, end, strip.scale * (end - start) / (strip.frame_end - strip.frame_start))


def _set_ends(strip: Any, times: tuple[float, float], start: float) -> None:
    scale = strip.scale
    strip.action_frame_start = min(times[0], strip.action_frame_start)
    strip.action_frame_end, strip.action_frame_start = times[1], times[0]
    strip.frame_start_raw, strip.frame_end_raw = start, start + (times[1] - times[0]) * scale


def tidy(edit: AnimationEdit, clip: Clip) -> None:
    """At the commit, remove a strip that no move has keys in, and what it had made needful."""
    owner, strip = clip.owner, clip.strip
    if strip is None:
        return

    def commit() -> None:
        if clip not in strips_of(owner, muted=True) or entries_of(clip.action):
            return
        if (clip.is_layer or not action_curves(clip.action)) and not clip.is_nested:
            _remove(clip)
        posed = _unkeyed_strip(owner)
        if posed and sum(each.is_layer for each in strips_of(owner, muted=True)) == 1:
            _remove(posed, {n: c.evaluate(0) for n, c in posed.playing().items()})
        _bring_up(owner)

    edit.on_commit(commit)


def _remove(clip: Clip, values: Mapping[Name, float] | None = None) -> None:
    action, tracks = clip.action, clip.owner.animation_data.nla_tracks
    for name in clip.playing():
        if channel := fcurves.channel_named(clip.owner, name):
            channel.write((values or {}).get(name, channel.default))
    clip.track.strips.remove(clip.strip)
    if not clip.track.strips:
        tracks.remove(clip.track)
    if not action.users:
        bpy.data.actions.remove(action)


def _bring_up(owner: bpy.types.Object) -> None:
    """Make an action that we pushed down the active one again, unless the user has moved it."""
    data: Any = owner.animation_data
    track = data.nla_tracks[-1] if data.nla_tracks and data.action is None else None
    if track is None or not track.name.endswith(PUSHED) or len(track.strips) != 1 or track.mute:
        return
    strip = track.strips[0]
    offset = strip.frame_start - strip.action_frame_start
    changes = offset, strip.scale - 1, strip.repeat - 1, strip.blend_in, strip.blend_out
    if strip.action and not (strip.mute or strip.use_reverse or np.abs(changes).max() > 1e-4):
        slot = getattr(getattr(strip, "action_slot", None), "identifier", None)
        set_action(data, strip.action, slot)
        data.action_blend_type = strip.blend_type
        data.nla_tracks.remove(track)


@contextmanager
def muted_above(clip: Clip, names: Collection[Name]) -> Iterator[None]:
    """Within the block, some channels play as if there were nothing above a clip.

    A layer of ours also plays in full, whatever influence the user has given it.
    """
    owner, clips = clip.owner, clips_of(clip.owner)
    place = clips.index(clip) + 1 if clip in clips else len(clips)
    reset: set[Name] = set()
    with ExitStack() as undo:
        for field in ("use_animated_influence", "blend_in", "blend_out") if clip.is_layer else ():
            if value := getattr(clip.strip, field):
                undo.callback(setattr, clip.strip, field, value)
                setattr(clip.strip, field, type(value)(0))
        for above in (each for each in clips[place:] if each.action.get(LAYER) != UNKEYED):
            undo.callback(owner.update_tag, refresh={"TIME"})
            undo.callback(above.action.update_tag)
            muted: list[bpy.types.FCurve] = []
            undo.callback(_unmute, muted)
            for name, curve in above.playing().items():
                if name in names:
                    muted.append(curve)
                    curve.mute = True
                    reset.add(name)
            above.action.update_tag()
        reset = unkeyed(reset, clips[:place])
        for channel in filter(None, (fcurves.channel_named(owner, name) for name in reset)):
            channel.write(channel.default)
        yield


def _unmute(curves: Sequence[bpy.types.FCurve]) -> None:
    for curve in curves:
        curve.mute = False
