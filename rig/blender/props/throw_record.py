"""What a file holds of a throw, and taking that out again. docs/formats.md describes it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Any

import bpy

from ...errors import FormatError, check_format, finite
from ..animation import fcurves
from ..animation.ownership import OwnKeys, own_keys
from ..character.lookup import rig_on
from ..versions import action_curves, assign_action, curve_collection
from . import holds

FORMAT = 1
OWNER = "Throw"
"""The owner of a throw's keys in an action's record, and the name of its strips."""
_PROPERTY = "natural_hand_throw"


@dataclass(frozen=True)
class Thrown:
    """A throw in the scene."""

    ball: bpy.types.Object
    rig: bpy.types.Object
    switches: tuple[holds.Switch, ...]
    """Those that it added."""
    release: float
    span: tuple[float, float]
    markers: list[tuple[str, int]]

    @property
    def animated(self) -> list[bpy.types.Object]:
        """The armatures that have its keys."""
        return list(dict.fromkeys(filter(None, (self.rig, rig_on(self.rig)))))


def note_throw(
    switches: Sequence[holds.Switch],
    release: float,
    span: Sequence[float],
    markers: dict[str, float],
) -> None:
    """Mark a throw's phases on the timeline, and store what it has added."""
    listed = [(name, round(frame)) for name, frame in markers.items()]
    for name, frame in listed:
        bpy.context.scene.timeline_markers.new(name, frame=frame).select = False
    data = {"format": FORMAT, "release": release, "span": span, "markers": listed}
    switches[-1].constraint.target[_PROPERTY] = json.dumps(data | {"takes": len(switches) > 1})


def throws_of(ball: bpy.types.Object) -> list[Thrown]:
    """Return a ball's throws, in order."""
    found, ordered = [], holds.switches(ball)
    for hold, each in pairwise(ordered):
        anchor = each.constraint.target
        if hold.holder and anchor.get(_PROPERTY) is not None:
            try:
                data = json.loads(anchor[_PROPERTY])
                check_format(f"The throw of '{ball.name}'", data["format"], FORMAT)
                release, start, end = (finite("frame", n) for n in (data["release"], *data["span"]))
                markers = [(str(name), int(frame)) for name, frame in data["markers"]]
                switches = (hold, each) if data["takes"] else (each,)
            except (ValueError, TypeError, LookupError, OverflowError) as error:
                raise FormatError(
                    f"The property {_PROPERTY} of '{anchor.name}' is damaged. Delete it."
                ) from error
            found.append(
                Thrown(ball, hold.holder.armature, switches, release, (start, end), markers)
            )
    return found


def keys_of_throw(animated: bpy.types.Object, release: float) -> OwnKeys:
    """Return the unchanged keys of the throw that is released at a frame."""
    span = release - 0.1, release + 0.1
    return own_keys(animated, OWNER, fcurves.curves_by_name(animated), span, span, (-inf, inf))


def remove_throw(thrown: Thrown) -> None:
    """Remove a throw. Keys that somebody has changed stay, and a changed strip is only muted."""
    for animated in (*thrown.animated, thrown.ball):
        _remove_keys(animated, thrown.release)
        for track, strip in _strips(animated, thrown.release):
            action = strip.action
            _rewind(animated, action_curves(action))
            if json.loads(action[_PROPERTY])["keys"] != fcurves.fingerprint(action_curves(action)):
                strip.mute = True
                continue
            track.strips.remove(strip)
            if not track.strips:
                animated.animation_data.nla_tracks.remove(track)
            if not action.users:
                bpy.data.actions.remove(action)
    for each in thrown.switches:
        holds.remove_switch(thrown.ball, each.constraint)
    holds.key_switches(thrown.ball, holds.switches(thrown.ball))
    markers = bpy.context.scene.timeline_markers
    for marker in [each for each in markers if (each.name, each.frame) in thrown.markers]:
        markers.remove(marker)
    for animated in (*thrown.animated, thrown.ball):
        _drop_empty_action(animated)


@contextmanager
def without(rig: bpy.types.Object, releases: Sequence[float]) -> Iterator[None]:
    """Within the block a rig plays as if some throws were gone. Its own action is not touched."""
    with ExitStack() as undo:
        data: Any = rig.animation_data
        if releases:
            undo.callback(bpy.context.view_layer.update)
            undo.callback(rig.update_tag, refresh={"TIME"})
        for _, strip in (each for frame in releases for each in _strips(rig, frame)):
            undo.callback(setattr, strip, "mute", strip.mute)
            strip.mute = True
            _rewind(rig, action_curves(strip.action))
        if releases and data and data.action:
            action, slot, copy = data.action, getattr(data, "action_slot", None), data.action.copy()
            undo.callback(bpy.data.actions.remove, copy)
            if slot:
                undo.callback(setattr, data, "action_slot", slot)
            undo.callback(assign_action, rig, action)
            assign_action(rig, copy)
            for frame in releases:
                _remove_keys(rig, frame)
        yield


@contextmanager
def in_a_strip(
    animated: bpy.types.Object, names: set[fcurves.Name], release: float
) -> Iterator[None]:
    """Put the keys that the block writes into a new action, in a strip above all others.

    An active action would hide the strip where it has the same channels, so it is pushed down.
    """
    data: Any = animated.animation_data or animated.animation_data_create()
    active, slot = data.action, getattr(data, "action_slot", None)
    if names & fcurves.curves_by_name(animated).keys():
        _push_down(data).extrapolation = data.action_extrapolation
        active = None
    is_alone = not any(track.strips and not track.mute for track in data.nla_tracks)
    data.action = None
    yield
    data.action.name = f"{animated.name} {OWNER}"
    digest = fcurves.fingerprint(action_curves(data.action))
    data.action[_PROPERTY] = json.dumps({"format": FORMAT, "release": release, "keys": digest})
    _push_down(data).extrapolation = "HOLD" if is_alone else "NOTHING"
    data.action, data.use_nla = active, True
    if active and slot:
        data.action_slot = slot


def _push_down(data: Any) -> Any:
    track, start = data.nla_tracks.new(), data.action.frame_range[0]
    track.name = data.action.name
    strip = track.strips.new(data.action.name, int(start), data.action)
    strip.frame_start_ui = start
    if getattr(data, "action_slot", None):
        strip.action_slot = data.action_slot
    return strip


def _strips(animated: bpy.types.Object, release: float) -> list[tuple[Any, Any]]:
    found = []
    for track in animated.animation_data.nla_tracks if animated.animation_data else ():
        for strip in track.strips:
            text = strip.action.get(_PROPERTY) if strip.action else None
            if isinstance(text, str) and f'"release": {json.dumps(release)},' in text:
                found.append((track, strip))
    return found


def _remove_keys(animated: bpy.types.Object, release: float) -> None:
    curves = fcurves.curves_by_name(animated)
    own = keys_of_throw(animated, release)
    for name, times in own.stale.items():
        if len(times) < len(curves[name].keyframe_points):
            fcurves.remove_keys(curves[name], times)
        elif len(times):
            _rewind(animated, [curves[name]])
            curve_collection(animated).remove(curves[name])
    if own.stale:
        own.record({})


def _rewind(animated: bpy.types.Object, curves: Sequence[bpy.types.FCurve]) -> None:
    """Channels that lose their keys would stay as the current frame has them."""
    for curve in (each for each in curves if each.keyframe_points):
        owner, _, field = curve.data_path.rpartition(".")
        with suppress(ValueError):  # Its bone may be gone.
            value, target = curve.keyframe_points[0].co.y, animated.path_resolve(curve.data_path)
            if field == "influence":
                animated.path_resolve(owner).influence = value
            elif not isinstance(target, float | int):
                target[curve.array_index] = value


def _drop_empty_action(animated: bpy.types.Object) -> None:
    action = animated.animation_data.action if animated.animation_data else None
    if action and action.users == 1 and not action.use_fake_user and not action_curves(action):
        bpy.data.actions.remove(action)
