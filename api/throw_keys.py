"""What ``Body.throw`` writes: the body's keys, the fingers', the ball's, and the markers."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from math import inf

import bpy
import numpy as np
from mathutils import Matrix

from ..presets import library
from ..rig.anatomy.body_pose import COLUMNS
from ..rig.anatomy.body_table import SPINE
from ..rig.anatomy.footing import moved
from ..rig.anatomy.pose import Pose, digit_of
from ..rig.blender import hand_keys, holds, keys, mannequin, throws
from ..rig.blender.body_keys import GROUP, continuing, unlocked_curves, within
from ..rig.blender.keys import KeyChannel, Track
from ..rig.blender.prop_mesh import checked_prop
from ..rig.blender.scene import units_per_metre
from ..rig.errors import ThrowError
from ..rig.kinematics.transforms import Array, Vector, as_vector, smoothstep
from ..rig.motion.reduction import slopes_of, spline_samples
from ..rig.motion.throw_style import PHASES
from ..rig.solvers.reach_task import columns_of
from . import holding
from .ball_keys import ball_tracks, resting_before
from .gripping import take_pose
from .hand import model_of
from .reaching import Target
from .throwing import Planned, Stage

_FREER = {"neck": 0.08, "toes": 0.08, "wrist": 0.03, "forearm": 0.04}
_FREER |= dict.fromkeys(("spine", "clavicle", "shoulder", "elbow"), 0.02)
_STRAYS = 1 / np.array([0.002] * 3 + [_FREER.get(name.split("_")[0], 0.009) for name in COLUMNS])
"""One over the radians, or the lengths, by which the curves may miss a pose between two keys."""
_OPENING = {
    "thumb": (-1.6, -0.7, 3.0),
    "little": (-1.4, -0.55, 2.0),
    "ring": (-1.2, -0.4, 2.3),
    "middle": (-1.05, -0.2, 2.6),
    "index": (-0.95, -0.05, 2.9),
}
"""When each digit starts to open, is open and has relaxed, in lengths of the ball's roll."""

_Frames = dict[keys.Name, Array]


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


def key_throw(stage: Stage, target: Target) -> Throw:
    """Find and check the whole throw, and only then change the scene."""
    planned, ball = stage.planned(target), stage.ball
    plan, rig = planned.plan, stage.rig
    frames = stage.release + plan.seconds * stage.rate
    span = float(frames[0]), float(frames[-1])
    arrival = stage.release + plan.flight.seconds * stage.rate
    theirs = {each: _their_frames(stage, each) for each in {*stage.animated, ball.prop}}
    taken = ball.hold.frame if ball.hold else _taking_frame(stage, span[0], theirs)
    tracks = {rig: _body_tracks(stage, planned, frames)}
    if stage.hand:
        fingers = _finger_tracks(stage, plan.roll * stage.rate, taken, span[1])
        tracks[stage.hand.rig] = tracks.get(stage.hand.rig, []) + fingers
    in_the_way = (
        {}
        if stage.is_above
        else {o: _in_the_way(stage, o, t, theirs[o]) for o, t in tracks.items()}
    )
    flight = ball_tracks(stage, plan, theirs[ball.prop])

    for each in stage.earlier:
        throws.remove_throw(each)
    if stage.hand and ball.grip:
        take_pose(stage.hand.rig, model_of(stage.hand), ball.grip)
    for animated, own in tracks.items():
        curves, names = keys.curves_by_name(animated), {each.channel.name for each in own}
        for name, times in in_the_way.get(animated, {}).items():
            keys.remove_keys(curves[name], times)
        with throws.in_a_strip(animated, names, stage.release) if stage.is_above else nullcontext():
            _write(animated, own, stage.release, GROUP)
    _write(ball.prop, resting_before(ball.prop, flight, taken - 1), stage.release, throws.OWNER)
    taking = None if ball.hold else (taken, ball.holder, Matrix(ball.seat.tolist()))
    switches = holds.add_throw(ball.prop, float(flight[0].frames[0]), taking)

    events = [
        stage.release + c.events * stage.rate for c in planned.aiming.thrower.clocks(plan.aim)
    ]
    phases = {
        name: (float(ends[n]), float(ends[n + 1]))
        for names, ends in zip(PHASES.values(), events, strict=True)
        for n, name in enumerate(names)
    }
    legs = ("Take-off", "Landing") if stage.options.lower.jumps else ("Last Step", "Strike")
    marked = ("Cocking", "Swing", "Release", "Recovery", "Previous Step", *legs)
    throws.note_throw(
        switches, stage.release, span, dict(zip(marked, np.hstack(events).tolist(), strict=True))
    )
    bpy.context.view_layer.update()
    start, velocity = plan.flight.start * units_per_metre(), plan.flight.velocity
    return Throw(
        span, phases, stage.release, arrival, as_vector(start), as_vector(velocity), plan.slip
    )


def clear_throws(ball: bpy.types.Object) -> int:
    """Remove a ball's throws with their keys and markers, and return how many there were."""
    holding.check_prop(checked_prop(ball))
    found = throws.throws_of(ball)
    for each in found:
        for animated in each.animated:
            keys.check_keyable(animated)
    for each in reversed(found):
        throws.remove_throw(each)
    bpy.context.view_layer.update()
    return len(found)


def _write(animated: bpy.types.Object, tracks: list[Track], release: float, group: str) -> None:
    throws.keys_of_throw(animated, release).record(keys.write_tracks(animated, tracks, group))


def _body_tracks(stage: Stage, planned: Planned, frames: Array) -> list[Track]:
    """Key every frame, and between frames where the curves would stray."""
    plan, (start, end), model = planned.plan, planned.ends, stage.puppet.body.model
    poses, turn = plan.poses.copy(), COLUMNS["pelvis_turn"]
    poses[:, turn] = np.unwrap(poses[:, turn])
    is_whole = np.abs(frames - stage.release - np.round(frames - stage.release)) < 1e-6
    is_whole[plan.rolling.start] = True  # The ball changes over to its own keys here.
    kept = spline_samples(frames, poses * _STRAYS, 1.0, np.flatnonzero(is_whole))
    frames, poses = frames[kept], poses[kept]
    if (floors := stage.floors(start, frames)) is not None:
        poses = moved(model, poses, floors)
    arm = columns_of(model, f"hand.{stage.options.side}", beyond=SPINE[-1])
    before = np.where(np.isin(np.arange(poses.shape[1]), arm), start.pose.values, poses[0])
    with mannequin.unlimited(stage.puppet.body, stage.options.side) as limits:
        checked = 1 + int(frames.searchsorted(stage.release - 1e-4))
        rows = stage.puppet.rows(np.vstack([before, poses]), stage.channels, checked)

    # What the model cannot hold of the poses round the throw fades out and in.
    first, last = (
        stage.release + each * stage.rate for each in planned.aiming.thrower.span(plan.aim)
    )
    rows = continuing(stage.channels, rows, start.row)
    rows = rows[1:] + (start.row - rows[0]) * (1 - smoothstep(frames[0], first, frames))[:, None]
    if end:
        rest = continuing(stage.channels, end.row[None], rows[-1])[0] - rows[-1]
        rows += rest * smoothstep(last, frames[-1], frames)[:, None]
    tracks = [
        Track(c, frames, v, s)
        for c, v, s in zip(stage.channels, rows.T, slopes_of(frames, rows).T, strict=True)
    ]
    held = np.full(3, np.nan)
    return tracks + [
        Track(KeyChannel(each, -1, "influence"), frames[[0, 1, -1]], np.array([1.0, 0, 1]), held)
        for each in limits
    ]


def _taking_frame(stage: Stage, start: float, theirs: Mapping[bpy.types.Object, _Frames]) -> float:
    """A new ball is in the hand from the scene's start, unless the hand has other work first."""
    busy = [
        switch.frame
        for prop in holds.held_props()
        if prop != stage.ball.prop
        for switch in holds.switches(prop)
        if switch.holder == stage.ball.holder and switch.frame < start
    ]
    if stage.hand:
        names = {
            each.name for each in hand_keys.channels(stage.hand.rig, model_of(stage.hand)).values()
        }
        busy += [
            each.min()
            for name, each in theirs[stage.hand.rig].items()
            if name in names and len(each)
        ]
    return start if min(busy, default=inf) < start else min(start, bpy.context.scene.frame_start)


def _finger_tracks(stage: Stage, roll: float, taken: float, end: float) -> list[Track]:
    """The digits leave the ball one after another, from the thumb to the index finger."""
    assert stage.hand is not None
    rig, model = stage.hand.rig, model_of(stage.hand)
    grip = stage.ball.grip or hand_keys.keyed_pose(rig, model, taken, stepped=True)
    poses, tracks = [grip, grip, grip.blend(library.postures()["FLAT"].pose, 0.9), Pose()], []
    for (name, _), channel in hand_keys.channels(rig, model).items():
        if name in model.mechanism.controls:
            frames = np.append(taken, stage.release + roll * np.array(_OPENING[digit_of(name)]))
            values, first = (
                np.array([each.values[name] for each in poses]),
                int(bool(stage.ball.hold)),
            )
            tracks.append(
                Track(channel, np.append(frames, end)[first:], np.append(values, 0)[first:])
            )
    return tracks


def _their_frames(stage: Stage, animated: bpy.types.Object) -> _Frames:
    """Return the frames of the keys that stay when the earlier throws are gone."""
    curves = keys.curves_by_name(animated)
    theirs = {name: keys.read_keys(curve)[:, 0] for name, curve in curves.items()}
    for each in stage.earlier:
        stale = throws.keys_of_throw(animated, each.release).stale
        theirs |= {name: theirs[name][~keys.among(theirs[name], stale[name])] for name in stale}
    return theirs


def _in_the_way(
    stage: Stage, animated: bpy.types.Object, tracks: list[Track], theirs: _Frames
) -> _Frames:
    """Return the user's keys among the throw's, or refuse them unless they are to be replaced."""
    unlocked_curves(animated, [each.channel for each in tracks])
    found: _Frames = {}
    for track in (each for each in tracks if each.channel.name in theirs):
        name = track.channel.name
        found |= within({name: theirs[name]}, (track.frames[0], track.frames[-1]))
    if found and not stage.options.replace:
        frames = np.concatenate(list(found.values()))
        raise ThrowError(
            f"'{animated.name}' has keys in the way of the throw, from frame {frames.min():g} to "
            f"{frames.max():g}. Choose NLA Strip or Replace Keys, or another release frame."
        )
    return found
