"""Telling a posed body from a torn one. The method is our own.

A point of flesh keeps its distance from its segment's line however the joints turn, the limb twists
or the fingers close. One that has got further away was left behind. Lengths are in body space.
"""

from collections.abc import Sequence

import numpy as np

from ...kinematics.transforms import Array, transform_points
from .model import BodyModel
from .table import PARENTS, kind_of

TORN = 0.05
"""How much further from its segment a bone may get. By eye: correctives slide by less."""
_LONG = ("forearm", "hand", "shin", "foot")
"""These start at the end of a long bone."""
_AFTER = {parent: name for name, parent in reversed(PARENTS.items()) if parent}
_MARKS = {"head": "crown", "hand": "fingertip", "toes": "toe_tip"}


def end_of(segment: str) -> str:
    """Return the joint or the mark at which a segment ends."""
    kind, dot, side = segment.partition(".")
    return f"{_MARKS[kind]}{dot}{side}" if kind in _MARKS else _AFTER[segment]


def distances_to_lines(points: Array, starts: Array, ends: Array) -> Array:
    """Return how far (..., 3) points are from the straight pieces between others."""
    spans, offsets = ends - starts, points - starts
    along = (offsets * spans).sum(axis=-1) / ((spans * spans).sum(axis=-1) + 1e-30)
    return np.asarray(np.linalg.norm(offsets - np.clip(along, 0, 1)[..., None] * spans, axis=-1))


def gaps(model: BodyModel, motions: Array, points: Array, segments: Sequence[str]) -> Array:
    """Return how far (..., n, 3) points are from their segments, which some motions place."""
    numbers = np.array([model.skeleton.index[name] for name in segments], dtype=np.intp)
    starts, ends = (
        transform_points(motions, [model.points[name] for name in names])[..., numbers, :]
        for names in (PARENTS, map(end_of, PARENTS))
    )
    return distances_to_lines(points, starts, ends)


def gaps_at_rest(model: BodyModel, points: Array, segments: Sequence[str]) -> Array:
    """Return how far (n, 3) points of the rest pose are from their segments."""
    return gaps(model, np.linalg.inv(np.array(list(model.fits.values()))), points, segments)


def joints_of(model: BodyModel) -> list[str]:
    """Return the segments whose joints ``joint_gaps`` measures."""
    return [name for name in PARENTS if name in model.build.present and PARENTS[name]]


def joint_gaps(model: BodyModel, motions: Array) -> Array:
    """Return by how much each joint is nearer to the one above it than at rest, or further."""
    names = joints_of(model)
    above = [str(PARENTS[name]) for name in names]
    rest = np.array([[model.points[name] for name in each] for each in (names, above)])
    numbers = [[model.skeleton.index[name] for name in each] for each in (names, above)]
    posed = transform_points(motions[..., numbers, :, :], rest)
    now, then = (np.linalg.norm(e[..., 0, :, :] - e[..., 1, :, :], axis=-1) for e in (posed, rest))
    # A trunk is made to squash and to slide, so it may do so twice as far as a limb.
    return np.asarray(np.abs(now - then) * [1 if kind_of(n) in _LONG else 0.5 for n in names])
