"""What ``Body.throw`` writes: the body's keys, the fingers', the ball's, and the markers."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from math import inf

import bpy
import numpy as np
from mathutils import Matrix

from ...rig.blender.animation import fcurves
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.animation.ownership import Span
from ...rig.blender.body.keys import GROUP, unlocked_curves, within
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import holds, throw_record
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array, Vector, as_vector
from ...rig.motion.throw.style import PHASES
from ..grip import carry
from ..grip.solve import take_pose
from ..hand.handle import hand_rig_of
from ..reach.solve import Target
from .ball_tracks import ball_tracks, resting_before
from .body_tracks import body_tracks, finger_tracks
from .plan import ThrowContext, ThrowPlan

_Frames = dict[fcurves.Name, Array]


@dataclass(frozen=True)
class Throw:
    """A keyed throw."""

    frames: tuple[float, float]
    """The body's first and last."""
    phases: Mapping[str, tuple[float, float]]
    release_frame: float
    arrival_frame: float
    release_point: Vector
    velocity: Vector
    """Of the ball at its release, in metres a second."""
    slip: float
    """The metres by which narrow ranges keep a planted foot from its place."""


def key_throw(context: ThrowContext, target: Target) -> Throw:
    """Find and check the whole throw, and only then change the scene."""
    planned, ball = context.planned(target), context.ball
    plan, rig = planned.plan, context.rig
    frames = context.release + plan.seconds * context.rate
    span = float(frames[0]), float(frames[-1])
    theirs = {each: _their_frames(context, each) for each in {*context.animated, ball.prop}}
    taken = ball.hold.frame if ball.hold else _taking_frame(context, span[0], theirs)
    tracks = {rig: body_tracks(context, planned, frames)}
    if context.hand:
        fingers = finger_tracks(context, plan.roll * context.rate, taken, span[1])
        tracks[context.hand.rig] = tracks.get(context.hand.rig, []) + fingers
    in_the_way = (
        {}
        if context.is_above
        else {o: _in_the_way(context, o, t, theirs[o]) for o, t in tracks.items()}
    )
    flight = ball_tracks(context, plan, theirs[ball.prop])

    for each in context.earlier:
        throw_record.remove_throw(each)
    if context.hand and ball.grip:
        take_pose(hand_rig_of(context.hand), ball.grip)
    for animated, own in tracks.items():
        curves, names = fcurves.curves_by_name(animated), {each.channel.name for each in own}
        for name, times in in_the_way.get(animated, {}).items():
            fcurves.remove_keys(curves[name], times)
        with (
            throw_record.in_a_strip(animated, names, context.release)
            if context.is_above
            else nullcontext()
        ):
            _write(animated, own, context.release, GROUP)
    _write(
        ball.prop, resting_before(ball.prop, flight, taken - 1), context.release, throw_record.OWNER
    )
    taking = None if ball.hold else (taken, ball.holder, Matrix(ball.offset_in_hand.tolist()))
    switches = holds.add_throw(ball.prop, float(flight[0].frames[0]), taking)
    return _noted(context, planned, switches, span)


def _noted(
    context: ThrowContext, planned: ThrowPlan, switches: list[holds.Switch], span: Span
) -> Throw:
    """Mark a throw that has been keyed, and describe it."""
    plan = planned.plan
    arrival = context.release + plan.flight.seconds * context.rate
    events = [
        context.release + c.events * context.rate for c in planned.aiming.thrower.clocks(plan.aim)
    ]
    phases = {
        name: (float(ends[n]), float(ends[n + 1]))
        for names, ends in zip(PHASES.values(), events, strict=True)
        for n, name in enumerate(names)
    }
    legs = ("Take-off", "Landing") if context.options.lower.jumps else ("Last Step", "Strike")
    marked = ("Cocking", "Swing", "Release", "Recovery", "Previous Step", *legs)
    throw_record.note_throw(
        switches, context.release, span, dict(zip(marked, np.hstack(events).tolist(), strict=True))
    )
    bpy.context.view_layer.update()
    start, velocity = plan.flight.start * units_per_metre(), plan.flight.velocity
    return Throw(
        span, phases, context.release, arrival, as_vector(start), as_vector(velocity), plan.slip
    )


def clear_throws(ball: bpy.types.Object) -> int:
    """Remove a ball's throws with their keys and markers, and return how many there were."""
    carry.check_prop(checked_prop(ball))
    found = throw_record.throws_of(ball)
    for each in found:
        for animated in each.animated:
            fcurves.check_keyable(animated)
    for each in reversed(found):
        throw_record.remove_throw(each)
    bpy.context.view_layer.update()
    return len(found)


def _write(animated: bpy.types.Object, tracks: list[Track], release: float, group: str) -> None:
    throw_record.keys_of_throw(animated, release).record(
        fcurves.write_tracks(animated, tracks, group)
    )


def _taking_frame(
    context: ThrowContext, start: float, theirs: Mapping[bpy.types.Object, _Frames]
) -> float:
    """A new ball is in the hand from the scene's start, unless the hand has other work first."""
    if context.is_above and context.has_keys:  # A strip from then on would hide them.
        return start
    busy = [
        switch.frame
        for prop in holds.held_props()
        if prop != context.ball.prop
        for switch in holds.switches(prop)
        if switch.holder == context.ball.holder and switch.frame < start
    ]
    if context.hand:
        names = {each.name for each in hand_keys.channels(hand_rig_of(context.hand)).values()}
        busy += [
            each.min()
            for name, each in theirs[context.hand.rig].items()
            if name in names and len(each)
        ]
    return start if min(busy, default=inf) < start else min(start, bpy.context.scene.frame_start)


def _their_frames(context: ThrowContext, animated: bpy.types.Object) -> _Frames:
    """Return the frames of the keys that stay when the earlier throws are gone."""
    curves = fcurves.curves_by_name(animated)
    theirs = {name: fcurves.read_keys(curve)[:, 0] for name, curve in curves.items()}
    for each in context.earlier:
        stale = throw_record.keys_of_throw(animated, each.release).stale
        theirs |= {name: theirs[name][~fcurves.among(theirs[name], stale[name])] for name in stale}
    return theirs


def _in_the_way(
    context: ThrowContext, animated: bpy.types.Object, tracks: list[Track], theirs: _Frames
) -> _Frames:
    """Return the user's keys among the throw's, or refuse them unless they are to be replaced."""
    unlocked_curves(animated, [each.channel for each in tracks])
    found: _Frames = {}
    for track in (each for each in tracks if each.channel.name in theirs):
        name = track.channel.name
        found |= within({name: theirs[name]}, (track.frames[0], track.frames[-1]))
    if found and not context.options.replace:
        frames = np.concatenate(list(found.values()))
        raise ThrowError(
            f"'{animated.name}' has keys in the way of the throw, from frame {frames.min():g} to "
            f"{frames.max():g}. Choose NLA Strip or Replace Keys, or another release frame."
        )
    return found
