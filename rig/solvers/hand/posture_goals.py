"""The residuals that keep a posture's meaning, each with its Jacobian.

A goal maps ``PosedSpheres`` to (m,) residuals and their (m, n) Jacobian. Spheres are given by
their numbers. Lengths are shares of the hand's, and the weight of an angle is such a share for each
radian.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ...kinematics.transforms import Array, Indices
from .posed_spheres import PosedSpheres, Rows

Goal: TypeAlias = Callable[[PosedSpheres], Rows]

SOFTNESS = 0.004
"""Half the width over which a limit's cost sets in, so that the solver sees a wall coming."""
_ALONG = np.array([0.0, 1.0, 0.0])


def kept_apart(one: Indices, other: Indices, least: Array) -> Goal:
    """Pairs of spheres are to be no nearer than some gaps."""

    def goal(posed: PosedSpheres) -> Rows:
        gaps, jacobian = posed.gaps(one, other)
        return _excess(least - gaps, -jacobian)

    return goal


def gap_of(one: Indices, other: Indices, gap: float, weight: float, *, most: bool = False) -> Goal:
    """The nearest spheres of two sets are to have one gap, or with ``most`` no wider a gap."""
    pairs = np.repeat(one, len(other)), np.tile(other, len(one))

    def goal(posed: PosedSpheres) -> Rows:
        gaps, jacobian = posed.gaps(*pairs)
        nearest = [gaps.argmin()]
        rows = gaps[nearest] - gap, jacobian[nearest]
        miss, slope = _excess(*rows) if most else rows
        return weight * miss, weight * slope

    return goal


def placed_on(sphere: int, host: int, offset: Array, weight: float) -> Goal:
    """A sphere is to lie at an offset from another, in the frame of that one's bone."""

    def goal(posed: PosedSpheres) -> Rows:
        (arm,), (swing,) = posed.vectors(np.array([host]), offset)
        miss = posed.centres[sphere] - posed.centres[host] - arm
        return weight * miss, weight * (posed.speeds[sphere] - posed.speeds[host] - swing)

    return goal


def placed_at(sphere: int, place: Array, weight: float) -> Goal:
    """A sphere is to lie at a place."""
    return lambda posed: (weight * (posed.centres[sphere] - place), weight * posed.speeds[sphere])


def crossing(one: int, other: int, across: float, weight: float) -> Goal:
    """The second sphere is to be no further towards the little finger than ``across``."""

    def goal(posed: PosedSpheres) -> Rows:
        apart = posed.centres[[other], 0] - posed.centres[one, 0]
        miss, slope = _excess(apart - across, posed.speeds[[other], 0] - posed.speeds[one, 0])
        return weight * miss, weight * slope

    return goal


def aimed(spheres: Indices, directions: Array, weight: float) -> Goal:
    """The bones of some spheres are to point along some unit vectors."""

    def goal(posed: PosedSpheres) -> Rows:
        along, jacobian = posed.vectors(spheres, _ALONG)
        return weight * (along - directions).ravel(), weight * np.concatenate(jacobian)

    return goal


def abreast(one: Indices, other: Indices, most: float, weight: float) -> Goal:
    """The bones of pairs of spheres are to be within an angle of each other."""

    def goal(posed: PosedSpheres) -> Rows:
        (first, turning), (second, following) = (posed.vectors(e, _ALONG) for e in (one, other))
        chords = first - second + 1e-9
        angles = np.linalg.norm(chords, axis=1)
        jacobian = ((chords / angles[:, None])[:, None] @ (turning - following))[:, 0]
        return _excess(weight * (angles - most), weight * jacobian)

    return goal


def bent(columns: Sequence[int], angles: Array, weight: float) -> Goal:
    """Some joint axes are to keep their angles, whichever controls give them."""
    return lambda posed: (
        weight * (posed.angles[0][columns] - angles),
        weight * posed.angles[1][columns],
    )


def _excess(values: Array, jacobian: Array) -> Rows:
    """Return what values have above zero, with the corner rounded."""
    slopes = np.clip((values + SOFTNESS) / (2 * SOFTNESS), 0, 1)
    return np.maximum(values, SOFTNESS * slopes * slopes), jacobian * slopes[:, None]
