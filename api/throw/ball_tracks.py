"""The keys of a thrown prop, from its roll along the fingers to where it stops."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, inf

import bpy
import numpy as np
from mathutils import Matrix

from ...rig.blender.animation import fcurves
from ...rig.blender.animation.clips import Clip, played
from ...rig.blender.animation.destination import foreign_keys, keys_within
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.props import placement
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.kinematics.transforms import Array, Indices, rotated
from ...rig.motion.key_reduction import sloped_samples
from ...rig.motion.throw.bounces import Course
from ...rig.motion.throw.rolling import simply_spun
from .ball import HeldBall, other_mover

# By eye.
_SAMPLES, _MOST_SAMPLES = 8, 4000
"""In a frame, since the Euler angles of a spinning ball can change abruptly, and in all."""
_LATER_SAMPLES, _TURNS = (6, 2), (0.2, 0.9)
"""In a frame after the first impact, and the most radians between two: of any prop, and a ball."""
_TOLERANCES = 3e-4, 2e-3
"""The metres by which the curves may miss the flight, and what follows it."""
_CORNERS = 0.08
"""Impacts that are fewer frames apart share a key."""
_FLAT = 1e-5


@dataclass(frozen=True, eq=False)
class Way:
    """A prop at some seconds from its release. Its speed may jump at the ends of its arcs."""

    seconds: Array
    centres: Array
    """(n, 3), in metres."""
    linears: Array
    """(n, 3, 3): the linear part of its matrix, in the same."""
    ends: Indices
    """The samples at which it is released, at which it hits, and the last."""


def way_along(course: Course, roll: Way, is_round: bool, end: float) -> Way:
    """Return a roll along the fingers, and then a course from its last sample up to a time."""
    rate, corners = frames_per_second(), [0.0]
    for each in (each.seconds for each in course.impacts if each.seconds < end - _CORNERS / rate):
        corners += [each] * bool(each - corners[-1] > _CORNERS / rate)
    corners.append(end)
    spin = max(float(np.linalg.norm(each.spin)) for each in course.states) + 1e-9
    steps = 1 / rate / _SAMPLES, min(1 / rate / _LATER_SAMPLES[is_round], _TURNS[is_round] / spin)
    arcs = [
        np.linspace(a, b, max(ceil((b - a) / max(steps[bool(a)], end / _MOST_SAMPLES)), 2) + 1)[1:]
        for a, b in pairwise(corners)
    ]
    seconds, counts = np.concatenate([[0], *arcs]), np.cumsum([0, *map(len, arcs)])
    centres, rotations, spins = course.at(seconds)
    if is_round and len(arcs) > 1:
        later = slice(counts[1], None)
        rotations[later] = simply_spun(seconds[later], rotations[counts[1]], spins[later])
    linears = rotations @ rotations[0].T @ roll.linears[-1]
    return Way(
        np.append(roll.seconds[:-1], seconds),
        np.vstack([roll.centres[:-1], centres]),
        np.vstack([roll.linears[:-1], linears]),
        counts + len(roll.seconds) - 1,
    )


def is_free_to_fly(ball: HeldBall) -> bool:
    """Whether a flight can be keyed on a ball itself, and change nothing that it did before.

    A caught one may have a flight that lasts beyond this, once that has been updated.
    """
    clip = Clip(ball.prop)
    names = {name for name, curve in clip.playing().items() if placement.moves(curve)}
    is_keyed = any(map(len, foreign_keys(clip, names).values()))
    is_keyed |= ball.hold is not None and bool(keys_within(clip, names, ball.hold.frame - 2, inf))
    is_caught = ball.hold is not None and ball.hold.move.startswith("CATCH")
    return not (is_keyed or is_caught or other_mover(ball.prop))


def ball_tracks(ball: HeldBall, way: Way, release: float, prop: bpy.types.Object) -> list[Track]:
    """Return the keys of a ball's way, for the ball or for an empty that it copies."""
    matrices = np.tile(np.eye(4), (len(way.seconds), 1, 1))
    matrices[:, :3, :3] = way.linears
    matrices[:, :3, 3] = way.centres - rotated(way.linears, ball.shape.centre)
    matrices[:, :3] *= units_per_metre()
    if prop != ball.prop:
        prop.scale = Matrix(matrices[0].tolist()).to_scale()
    rows, frames = (
        placement.channel_rows(prop, matrices),
        release + frames_per_second() * way.seconds,
    )
    count, arcs = int(way.ends[0]), [slice(a, b + 1) for a, b in pairwise(way.ends.tolist())]
    slopes = [np.gradient(rows[arc], frames[arc], axis=0, edge_order=2) for arc in arcs]
    slopes[0] = np.vstack([np.gradient(rows, frames, axis=0)[:count], slopes[0]])
    arcs[0] = slice(0, arcs[0].stop)

    lever = np.linalg.norm(way.linears[count] @ ball.shape.centre)
    lever += ball.shape.radius / 10 if ball.shape.is_round else ball.shape.sizes.max() / 2
    channels, tracks = fcurves.transform_channels(prop), []
    for part, unit in ((slice(3), units_per_metre()), (slice(3, None), 1 / float(lever))):
        kept, leaving, arriving = [], [], [slopes[0][:1, part]]
        for number, (arc, own) in enumerate(zip(arcs, slopes, strict=True)):
            tolerance = _TOLERANCES[number > 0] * unit
            chosen = sloped_samples(frames[arc], rows[arc, part], own[:, part], tolerance)
            chosen = np.union1d(chosen, [0, count * (not number), len(own) - 1])
            kept.append(arc.start + chosen[:-1])
            leaving.append(own[chosen[:-1], part])
            arriving.append(own[chosen[1:], part])
        keys, before = np.concatenate([*kept, way.ends[-1:]]), np.vstack(arriving)
        after = np.vstack([*leaving, before[-1:]])
        columns = zip(channels[part], rows[keys, part].T, after.T, before.T, strict=True)
        tracks += [Track(c, frames[keys], v, a, arriving=b) for c, v, a, b in columns]
    return tracks


def resting_before(tracks: list[Track], frame: float) -> list[Track]:
    """Return the tracks that change, with keys that keep the ball where it lies up to a frame."""
    prop, channels = tracks[0].channel.owner, {each.channel.name: each.channel for each in tracks}
    found, keyed = [], Clip(prop).playing()
    for track, value in zip(tracks, played(prop, channels, [frame])[0], strict=True):
        if np.abs(track.values - value).max() > _FLAT or track.channel.name in keyed:
            own = track.frames, track.values, np.asarray(track.slopes), np.asarray(track.arriving)
            frames, values, slopes, arriving = np.column_stack([(frame, value, np.nan, 0), own])
            found.append(Track(track.channel, frames, values, slopes, arriving=arriving))
    return found
