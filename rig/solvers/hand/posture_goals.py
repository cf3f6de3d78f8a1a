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

# Tuning, by eye.
SOFTNESS = 0.004
"""Half the width over which a limit's cost sets in, so that the solver sees a wall coming."""
_BLUR = 0.003
"""The difference within which two gaps both count as the least."""
_ALONG = np.array([0.0, 1.0, 0.0])


def kept_apart(one: Indices, other: Indices, least: Array) -> Goal:
    """Pairs of spheres are to be no nearer than some gaps."""

    def goal(posed: PosedSpheres) -> Rows:
        gaps, jacobian = posed.gaps(one, other)
        return _excess(least - gaps, -jacobian)

    return goal


def gap_of(one: Indices, other: Indices, gap: float, weight: float) -> Goal:
    """The nearest spheres of two sets are to have one gap."""
    pairs = np.repeat(one, len(other)), np.tile(other, len(one))

    def goal(posed: PosedSpheres) -> Rows:
        gaps, jacobian = posed.gaps(*pairs)
        nearest = [gaps.argmin()]
        return weight * (gaps[nearest] - gap), weight * jacobian[nearest]

    return goal


def no_further(one: Indices, other: Indices, gap: float, weight: float) -> Goal:
    """Two sets of spheres are to come at least this near.

    Their least gap is a log-sum-exp, since the solver stalls where the nearest pair changes.
    """
    pairs = np.repeat(one, len(other)), np.tile(other, len(one))

    def goal(posed: PosedSpheres) -> Rows:
        gaps, jacobian = posed.gaps(*pairs)
        shares = np.exp((gaps.min() - gaps) / _BLUR)
        least = gaps.min() - _BLUR * np.log(shares.sum(keepdims=True))
        miss, slope = _excess(least - gap, (shares @ jacobian)[None] / shares.sum())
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


def abreast(spheres: Indices, lengths: Array, most: float, weight: float, level: float) -> Goal:
    """Any two fingers are to be within an angle, bone by bone and from knuckle to tip.

    ``spheres`` has one on each of the (fingers, 3) phalanges, and ``lengths`` has their lengths.
    ``level`` weighs any angle at all between last phalanges, which close no slit by leaning.
    """
    one, other = np.triu_indices(len(spheres), 1)
    sums = np.concatenate([np.tile(np.eye(3), (len(spheres), 1, 1)), lengths[:, None]], axis=1)

    def goal(posed: PosedSpheres) -> Rows:
        along, turning = posed.vectors(spheres.ravel(), _ALONG)
        lines, jacobian = _normalised(
            sums @ along.reshape(*spheres.shape, 3),
            (sums @ turning.reshape(*spheres.shape, -1)).reshape(len(spheres), 4, 3, -1),
        )
        chords = (lines[one] - lines[other] + 1e-9).reshape(-1, 3)
        parting = np.concatenate(jacobian[one] - jacobian[other])
        # As a vector, the excess shows the solver how its limit curves. As a number it zigzags.
        ways, veering = _normalised(chords, parting)
        angles, opening = np.linalg.norm(chords, axis=1), (ways[:, None] @ parting)[:, 0]
        excess, rates = _excess(weight * (angles - most), weight * opening)
        rows = np.vstack([excess[:, None] * ways, level * chords[2::4]])
        slopes = excess[:, None, None] * veering + ways[..., None] * rates[:, None]
        return rows.ravel(), np.concatenate([*slopes, *level * parting[2::4]])

    return goal


def bent(columns: Sequence[int], angles: Array, weight: float) -> Goal:
    """Some joint axes are to keep their angles, whichever controls give them."""
    return lambda posed: (
        weight * (posed.angles[0][columns] - angles),
        weight * posed.angles[1][columns],
    )


def _normalised(vectors: Array, jacobian: Array) -> Rows:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    units = vectors / lengths
    return units, (jacobian - units[..., None] * (units[..., None, :] @ jacobian)) / lengths[
        ..., None
    ]


def _excess(values: Array, jacobian: Array) -> Rows:
    """Return what values have above zero, with the corner rounded."""
    slopes = np.clip((values + SOFTNESS) / (2 * SOFTNESS), 0, 1)
    return np.maximum(values, SOFTNESS * slopes * slopes), jacobian * slopes[:, None]
