"""Settling a hand on a prop: pads on it, no skin in it, and no digit in another.

Lengths are hand millimetres, and weights are those for each radian. Each round measures the gaps
once, and solves the problem that is linear in them, where the solver sees every wall coming.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, Indices, inverse, transform_points, turn_about, unit
from ..hand.controls import chain_of, control_limits
from ..least_squares import solve
from .signed_distance import PropSurface, SignedDistanceCache

_STAY = {"oppose": 5.0, "flex": 4.0, "spread": 9.0, "curl": 4.5, "tip": 6.0}
_STAY_TURNED, _STAY_PUT = 14.0, 0.07
_LEVER = 40.0
"""The millimetres of the prop's movement that count as a radian."""
_GIVE = 1.0
"""How far digits may press into each other."""


@dataclass(frozen=True, eq=False)
class GripState:
    """A hand and a prop."""

    values: Array
    seat: Array
    """(4, 4): from where the prop stands to where it is in the hand."""


@dataclass(frozen=True, eq=False)
class Pull:
    """Some balls, of which the nearest is drawn to the prop."""

    balls: Indices
    weight: float
    reach: float
    """From this far on the pull weakens, so that a pad that cannot touch distorts nothing."""


def motions_of(model: HandModel, values: Array) -> Array:
    """Return the (..., segments, 4, 4) motions of some values."""
    motions = model.mechanism.motions(values)
    motions[..., :3, 3] *= HAND_MM / model.table.length
    return motions


class SkinGaps:
    """The gaps between one cover and one prop."""

    def __init__(self, cover: SkinSpheres, surface: PropSurface) -> None:
        self.cover, self._gauge = cover, SignedDistanceCache(surface, len(cover.centres))
        balls, model = cover.balls, cover.balls.model
        self._names, scale = list(model.mechanism.controls), HAND_MM / model.table.length
        skeleton = model.mechanism.skeleton
        bases = {each.name: np.eye(4) for each in skeleton.segments}
        self._chain = chain_of(model, Pose(), bases, self._names)
        self._scale = np.array([1, 1, 1, scale])
        self._flesh = np.column_stack([balls.centres * scale, np.ones(len(balls.centres))])
        one, other = balls.pairs
        relaxed = np.linalg.norm(balls.centres[one] - balls.centres[other], axis=1)
        self._least = scale * np.minimum(relaxed, balls.radii[one] + balls.radii[other]) - _GIVE
        self._stay = np.array([_STAY[name.partition("_")[2]] for name in self._names])
        self._limits = control_limits(model, self._names)

    def gaps(self, hold: GripState) -> Array:
        """Return each ball's gap. Those over 6 mm may be understated."""
        motions = motions_of(self.cover.balls.model, hold.values)[self.cover.segments]
        centres = transform_points(inverse(hold.seat) @ motions, self.cover.centres)
        return self._gauge(centres, self.cover.radii + 6)[0] - self.cover.radii

    def settle(
        self,
        start: GripState,
        usual: GripState,
        pulls: Sequence[Pull],
        *,
        strides: Sequence[float],
        clearance: Array | float,
        pivot: Array | None,
    ) -> GripState:
        """Return the hold near ``usual`` in which the pulls are met, at a gap of ``clearance``.

        Each round moves a joint by one of the ``strides`` at most. The prop moves too if it has a
        ``pivot``, which is a point of it.
        """
        hold, count = start, len(self._names)
        for stride in strides:
            problem = self._linear(hold, usual, pulls, clearance, pivot, 8 + 25 * stride)
            low, high = np.pad(self._limits - hold.values, ((0, 0), (0, 6)))
            if pivot is not None:
                low[count:], high[count:] = -stride * 0.7, stride * 0.7
            bounds = np.maximum(low, -stride), np.minimum(high, stride)
            step = solve(problem, np.zeros((1, count + 6)), *bounds, tolerance=0.05, steps=7)[0]
            hold = replace(hold, values=hold.values + step[:count])
            if pivot is not None:
                turn, centre = step[count : count + 3] + 1e-12, transform_points(hold.seat, pivot)
                moved = turn_about(centre, unit(turn), np.linalg.norm(turn))
                moved[:3, 3] += step[count + 3 :] * _LEVER
                hold = replace(hold, seat=moved @ hold.seat)
            if np.abs(step).max() < 0.015:
                break
        return hold

    def _linear(
        self,
        hold: GripState,
        usual: GripState,
        pulls: Sequence[Pull],
        clearance: Array | float,
        pivot: Array | None,
        margin: float,
    ) -> "_Walls":
        cover = self.cover
        frames, speeds = map(np.array, zip(*self._chain(hold.values).values(), strict=True))
        frames, speeds = frames * self._scale[:, None], speeds * self._scale[:, None, None]
        rest = np.column_stack([cover.centres, np.ones(len(cover.centres))])
        centres = np.einsum("bk,bki->bi", rest, frames[cover.segments])
        within = cover.radii + margin / 2 + clearance
        for pull in pulls:
            within[pull.balls] = np.inf
        gaps, ways = self._gauge(transform_points(inverse(hold.seat), centres), within)
        gaps = gaps - cover.radii - clearance
        near = np.flatnonzero(gaps < margin / 2)
        pulled = np.array([each.balls[gaps[each.balls].argmin()] for each in pulls], dtype=np.intp)
        rows = np.concatenate([near, pulled])
        ways = ways[rows] @ hold.seat[:3, :3].T
        centre = transform_points(hold.seat, np.zeros(3) if pivot is None else pivot)
        slopes = np.hstack(
            [
                _slopes(rest[rows], ways, speeds[cover.segments[rows]]),
                np.cross(ways, centres[rows] - centre),
                -_LEVER * ways,
            ]
        )
        pull_weights = [
            -each.weight / np.hypot(1, max(gap, 0) / each.reach)
            for each, gap in zip(pulls, gaps[pulled], strict=True)
        ]
        weights = np.concatenate([np.ones(len(near)), pull_weights])
        apart, apart_slopes = self._between_digits(frames, speeds, margin)
        return _Walls(
            np.concatenate([gaps[rows] * weights, apart]),
            np.vstack([slopes * weights[:, None], np.pad(apart_slopes, ((0, 0), (0, 6)))]),
            *self._habit(hold, usual, centre, pivot),
        )

    def _between_digits(self, frames: Array, speeds: Array, margin: float) -> tuple[Array, Array]:
        balls = self.cover.balls
        segments = np.array(balls.segment_numbers)
        centres = np.einsum("bk,bki->bi", self._flesh, frames[segments])
        offsets = centres[balls.pairs[0]] - centres[balls.pairs[1]] + 1e-9
        spare = np.linalg.norm(offsets, axis=1) - self._least
        near = spare < margin
        one, other = (
            _slopes(self._flesh[ends[near]], unit(offsets[near]), speeds[segments[ends[near]]])
            for ends in balls.pairs
        )
        return spare[near], one - other

    def _habit(
        self, hold: GripState, usual: GripState, centre: Array, pivot: Array | None
    ) -> tuple[Array, Array]:
        """Return how far the unknowns are from their usual values, and the weight of each."""
        turn = hold.seat[:3, :3] @ usual.seat[:3, :3].T
        turned = (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2
        moved = np.zeros(3) if pivot is None else centre - transform_points(usual.seat, pivot)
        weights = np.concatenate([self._stay, [_STAY_TURNED] * 3, [_STAY_PUT * _LEVER] * 3])
        return np.concatenate([hold.values - usual.values, turned, moved / _LEVER]), weights


@dataclass(frozen=True, eq=False)
class _Walls:
    """Linear rows that count only below zero, and a pull on each unknown to its usual value."""

    rows: Array
    slopes: Array
    strayed: Array
    weights: Array

    def __call__(self, steps: Array, _: Indices) -> tuple[Array, Array]:
        rows = self.rows + self.slopes @ steps[0]
        residuals = np.concatenate([np.minimum(rows, 0), self.weights * (self.strayed + steps[0])])
        jacobian = np.vstack([self.slopes * (rows < 0.05)[:, None], np.diag(self.weights)])
        return residuals[None], jacobian[None]


def _slopes(rest: Array, ways: Array, speeds: Array) -> Array:
    """Return how fast (n, 4) points move along (n, 3) ways, from their frames' derivatives."""
    outer = (rest[:, :, None] * ways[:, None, :]).reshape(len(rest), 1, 12)
    return np.asarray((outer @ speeds.reshape(len(rest), 12, speeds.shape[-1]))[:, 0])
