"""The keys of a thrown ball, from its roll along the fingers to the floor."""

from math import ceil, inf, pi

import bpy
import numpy as np
from mathutils import Matrix

from ...rig.blender.animation import fcurves
from ...rig.blender.animation.clips import Clip, played
from ...rig.blender.animation.destination import foreign_keys, keys_within
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.props import placement
from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import rotation, transform_points, unit
from ...rig.motion.key_reduction import sloped_samples
from ...rig.motion.throw.aiming import BallPath
from .ball import HeldBall, other_mover
from .plan import ThrowContext

_SPIN = 0.2
"""Turns of backspin for each metre that the ball flies, as its roll off the fingers gives."""
_SAMPLES, _MOST_SAMPLES = 8, 4000
"""In a frame, since the Euler angles of a spinning ball can change abruptly, and in all."""
_TOLERANCE = 3e-4
"""The metres by which the curves may miss the flight."""
_FLAT = 1e-5


def is_free_to_fly(ball: HeldBall) -> bool:
    """Whether a flight can be keyed on a ball itself, and change nothing that it did before."""
    clip = Clip(ball.prop)
    names = {name for name, curve in clip.playing().items() if placement.moves(curve)}
    is_keyed = any(map(len, foreign_keys(clip, names).values()))
    is_keyed |= ball.hold is not None and bool(keys_within(clip, names, ball.hold.frame - 2, inf))
    return not (is_keyed or other_mover(ball.prop))


def ball_tracks(context: ThrowContext, plan: BallPath, prop: bpy.types.Object) -> list[Track]:
    """Return the keys of a ball's flight, for the ball or for an empty that it copies."""
    rate, channels = context.rate, fcurves.transform_channels(prop)
    spin = context.options.spin
    spin = _SPIN * float(np.linalg.norm(plan.flight.velocity)) if spin is None else spin
    last = plan.landing
    step = max(1 / rate / _SAMPLES, last / _MOST_SAMPLES)
    flown = np.linspace(0, last, max(ceil(last / step), 2) + 1)
    held = plan.hands @ context.in_stance()
    across = unit(np.cross(plan.flight.velocity, (1e-9, 0, 1)))
    spun = np.tile(held[-1], (len(flown), 1, 1))
    spun[:, :3, :3] = rotation(across, 2 * pi * spin * flown) @ held[-1, :3, :3]
    matrices = np.vstack([held[:-1], spun])
    centres = np.vstack([plan.balls[:-1], plan.flight.at(flown)[0]])
    matrices[:, :3, 3] += centres - transform_points(matrices, context.ball.centre)
    matrices[:, :3] *= units_per_metre()

    if prop != context.ball.prop:
        prop.scale = Matrix(matrices[0].tolist()).to_scale()
    count, rows = len(held) - 1, placement.channel_rows(prop, matrices)
    frames = context.release + rate * np.append(plan.seconds[:-1], flown)
    slopes = np.gradient(rows, frames, axis=0)
    slopes[count:] = np.gradient(rows[count:], frames[count:], axis=0, edge_order=2)
    tracks = []
    lever = np.linalg.norm(held[-1, :3, :3] @ context.ball.centre) + context.ball.radius / 10
    for part, tolerance in (
        (slice(3), _TOLERANCE * units_per_metre()),
        (slice(3, None), _TOLERANCE / lever),
    ):
        kept = np.union1d(
            sloped_samples(frames, rows[:, part], slopes[:, part], float(tolerance)), [0, count]
        )
        columns = zip(channels[part], rows[kept, part].T, slopes[kept, part].T, strict=True)
        tracks += [
            Track(channel, frames[kept], values, rates) for channel, values, rates in columns
        ]
    return tracks


def resting_before(tracks: list[Track], frame: float) -> list[Track]:
    """Return the tracks that change, with keys that keep the ball where it lies up to a frame."""
    prop, channels = tracks[0].channel.owner, {each.channel.name: each.channel for each in tracks}
    found, keyed = [], Clip(prop).playing()
    for track, value in zip(tracks, played(prop, channels, [frame])[0], strict=True):
        if np.abs(track.values - value).max() > _FLAT or track.channel.name in keyed:
            rows = np.column_stack([track.frames, track.values, np.asarray(track.slopes)])
            found.append(Track(track.channel, *np.vstack([(frame, value, np.nan), rows]).T))
    return found
