"""The keys of a thrown ball, from its roll along the fingers to the floor."""

from math import ceil, inf, pi

import bpy
import numpy as np

from ...rig.blender.animation import fcurves
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.body.keys import unlocked_curves
from ...rig.blender.props import placement as placing
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array, rotation, transform_points, unit
from ...rig.motion.key_reduction import sloped_samples
from ...rig.motion.throw.aiming import ThrowMotion
from .plan import ThrowContext

_SPIN = 0.2
"""Turns of backspin for each metre that the ball flies, as its roll off the fingers gives."""
_SAMPLES, _MOST_SAMPLES = 8, 4000
"""In a frame, since the Euler angles of a spinning ball can change abruptly, and in all."""
_TOLERANCE = 3e-4
"""The metres by which the curves may miss the flight."""


def ball_tracks(
    context: ThrowContext, plan: ThrowMotion, theirs: dict[fcurves.Name, Array]
) -> list[Track]:
    """Return the ball's keys. ``theirs`` are the frames of the keys that it has from others."""
    prop, rate, channels = (
        context.ball.prop,
        context.rate,
        fcurves.transform_channels(context.ball.prop),
    )
    unlocked_curves(prop, channels)
    rolling = plan.rolling
    moving = (each for (path, _), each in theirs.items() if path.startswith(placing.TRANSFORMS))
    others = (np.concatenate([[], *moving]) - context.release) / rate
    later = others[others > plan.seconds[rolling][0] - 1 / rate]
    if (later <= plan.flight.seconds).any() if context.ball.hold else len(others):
        raise ThrowError(f"'{prop.name}' is already animated. Clear its keys, or throw a copy.")

    spin = context.options.spin
    spin = _SPIN * float(np.linalg.norm(plan.flight.velocity)) if spin is None else spin
    last = min(plan.landing, later.min(initial=inf) - 0.5 / rate)
    step = max(1 / rate / _SAMPLES, last / _MOST_SAMPLES)
    flown = np.linspace(0, last, max(ceil(last / step), 2) + 1)
    held = plan.hands[rolling] @ context.in_stance()
    across = unit(np.cross(plan.flight.velocity, (1e-9, 0, 1)))
    spun = np.tile(held[-1], (len(flown), 1, 1))
    spun[:, :3, :3] = rotation(across, 2 * pi * spin * flown) @ held[-1, :3, :3]
    matrices = np.vstack([held[:-1], spun])
    centres = np.vstack([plan.balls[rolling][:-1], plan.flight.at(flown)[0]])
    matrices[:, :3, 3] += centres - transform_points(matrices, context.ball.centre)
    matrices[:, :3] *= units_per_metre()

    count, rows = len(held) - 1, placing.channel_rows(prop, matrices)
    frames = context.release + rate * np.append(plan.seconds[rolling][:-1], flown)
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


def resting_before(prop: bpy.types.Object, tracks: list[Track], frame: float) -> list[Track]:
    """Return the tracks with a key that keeps the ball where it lies, up to a frame."""
    curves, found = fcurves.curves_by_name(prop), []
    for track in tracks:
        curve = curves.get(track.channel.name)
        times = fcurves.read_keys(curve)[:, 0] if curve else np.zeros(0)
        if not ((frame < times) & (times < track.frames[0])).any():
            value = curve.evaluate(frame) if curve else track.channel.read()
            rows = np.column_stack([track.frames, track.values, np.asarray(track.slopes)])
            found.append(Track(track.channel, *np.vstack([(frame, value, np.nan), rows]).T))
        else:
            found.append(track)
    return found
