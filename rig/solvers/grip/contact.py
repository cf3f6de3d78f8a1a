"""Settling a hand on a prop: pads on it, no skin in it, and no digit in another.

The unknowns are the hand's controls in radians, and a small rotation and translation of the prop.
Within the controls' limits, it minimises the sum of the squares of:

- each skin sphere's penetration of the prop;
- each pad's gap from the prop, times its weight;
- an aimed sphere's miss of its point, as of the index finger's of a trigger;
- each overlap of two collision spheres;
- each unknown's deviation from the style's usual grip, times its weight.

It is sequential linearisation in a trust region. Each round measures the signed distances and their
gradients once, and ``least_squares`` solves the piecewise linear problem. That includes spheres
which are still clear of the prop, so a step sees a collision coming.

Lengths are hand millimetres, and weights are those for each radian. The method is our own: none of
the five papers grips a prop.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose
from ...anatomy.hand.skin_spheres import SkinSpheres
from ...kinematics.transforms import Array, Indices, inverse, rotation_about, transform_points, unit
from ..hand.controls import chain_of, control_limits
from ..least_squares import solve
from .signed_distance import PropSurface, SignedDistanceCache

# Tuning, by eye unless a source is given.
_STAY = {"oppose": 5.0, "flex": 4.0, "spread": 9.0, "curl": 4.5, "tip": 6.0}
"""The weight of each kind of control's deviation."""
_STAY_ROTATED, _STAY_PUT = 14.0, 0.07
"""The weights of the prop's rotation, and of each millimetre of its translation."""
_LEVER = 40.0
"""The millimetres of the prop's movement that count as a radian."""
_GIVE = 1.0
"""How far digits may press into each other."""
_EXACT_WITHIN = 6
"""The gap up to which ``gaps`` is exact."""
_MARGIN, _MARGIN_PER_RADIAN = 8, 25
"""Digits this near to each other enter a round, and skin half as near to the prop."""
_PROP_STRIDE = 0.7
"""The prop's trust region, relative to the joints'."""
_TOLERANCE, _STEPS = 0.05, 7
"""Of one round's solve. A row within that tolerance of contact is already in its Jacobian."""
_SETTLED = 0.015
"""The radians of the longest step at which the rounds end."""


@dataclass(frozen=True, eq=False)
class GripState:
    """A hand and a prop."""

    values: Array
    offset_in_hand: Array
    """(4, 4): from where the prop stands to where it is in the hand."""


@dataclass(frozen=True, eq=False)
class Pull:
    """Some spheres, of which the nearest is drawn to the prop."""

    spheres: Indices
    weight: float
    reach: float
    """From this far on the pull weakens, so that a pad that cannot touch distorts nothing."""


@dataclass(frozen=True, eq=False)
class Aim:
    """One sphere, whose centre is drawn to a point of the prop."""

    sphere: int
    point: Array
    weights: Array
    """(3, 3): the rows are directions, each as long as a miss along it is minded."""


def motions_of(model: HandModel, values: Array) -> Array:
    """Return the (..., segments, 4, 4) motions of some values."""
    motions = model.mechanism.motions(values)
    motions[..., :3, 3] *= HAND_MM / model.table.length
    return motions


class SkinGaps:
    """The gaps between one hand's skin and one prop. It may go on from an ``earlier`` of that."""

    def __init__(
        self,
        skin: SkinSpheres,
        surface: PropSurface,
        aim: Aim | None = None,
        earlier: "SkinGaps | None" = None,
    ) -> None:
        self.skin, self._aim = skin, aim
        self._distances: SignedDistanceCache = SignedDistanceCache(surface, len(skin.centres))
        if earlier and len(earlier.skin.centres) == len(skin.centres):
            self._distances = earlier._distances
        spheres, model = skin.spheres, skin.spheres.model
        self._names, scale = list(model.mechanism.controls), HAND_MM / model.table.length
        skeleton = model.mechanism.skeleton
        bases = {each.name: np.eye(4) for each in skeleton.segments}
        self._chain = chain_of(model, Pose(), bases, self._names)
        self._scale = np.array([1, 1, 1, scale])
        self._flesh = np.column_stack([spheres.centres * scale, np.ones(len(spheres.centres))])
        one, other = spheres.pairs
        relaxed = np.linalg.norm(spheres.centres[one] - spheres.centres[other], axis=1)
        self._least = scale * np.minimum(relaxed, spheres.radii[one] + spheres.radii[other]) - _GIVE
        self._stay = np.array([_STAY[name.partition("_")[2]] for name in self._names])
        self._limits = control_limits(model, self._names)

    def gaps(self, state: GripState) -> Array:
        """Return each sphere's gap. Those over ``_EXACT_WITHIN`` may be understated."""
        motions = motions_of(self.skin.spheres.model, state.values)[self.skin.segments]
        centres = transform_points(inverse(state.offset_in_hand) @ motions, self.skin.centres)
        return self._distances(centres, self.skin.radii + _EXACT_WITHIN)[0] - self.skin.radii

    def settle(
        self,
        start: GripState,
        usual: GripState,
        pulls: Sequence[Pull],
        *,
        strides: Sequence[float],
        clearance: Array | float,
        pivot: Array | None,
        turns: bool = True,
    ) -> GripState:
        """Return the state near ``usual`` in which the pulls are met, at a gap of ``clearance``.

        Each round moves a joint by one of the ``strides`` at most. The prop moves too if it has a
        ``pivot``, which is a point of it, and unless it ``turns`` it only shifts.
        """
        state, count = start, len(self._names)
        for stride in strides:
            margin = _MARGIN + _MARGIN_PER_RADIAN * stride
            problem = self._linear(state, usual, pulls, clearance, pivot, margin)
            low, high = np.pad(self._limits - state.values, ((0, 0), (0, 6)))
            if pivot is not None:
                low[count:], high[count:] = -stride * _PROP_STRIDE, stride * _PROP_STRIDE
                low[count : count + 3], high[count : count + 3] = low[-1] * turns, high[-1] * turns
            bounds = np.maximum(low, -stride), np.minimum(high, stride)
            still = np.zeros((1, count + 6))
            step = solve(problem, still, *bounds, tolerance=_TOLERANCE, steps=_STEPS)[0]
            state = replace(state, values=state.values + step[:count])
            if pivot is not None:
                spin = step[count : count + 3] + 1e-12
                centre = transform_points(state.offset_in_hand, pivot)
                moved = rotation_about(centre, unit(spin), np.linalg.norm(spin))
                moved[:3, 3] += step[count + 3 :] * _LEVER
                state = replace(state, offset_in_hand=moved @ state.offset_in_hand)
            if np.abs(step).max() < _SETTLED:
                break
        return state

    def _linear(
        self,
        state: GripState,
        usual: GripState,
        pulls: Sequence[Pull],
        clearance: Array | float,
        pivot: Array | None,
        margin: float,
    ) -> "_Linearised":
        skin = self.skin
        frames, speeds = map(np.array, zip(*self._chain(state.values).values(), strict=True))
        frames, speeds = frames * self._scale[:, None], speeds * self._scale[:, None, None]
        rest = np.column_stack([skin.centres, np.ones(len(skin.centres))])
        centres = np.einsum("bk,bki->bi", rest, frames[skin.segments])
        within = skin.radii + margin / 2 + clearance
        for pull in pulls:
            within[pull.spheres] = np.inf
        on_prop = transform_points(inverse(state.offset_in_hand), centres)
        gaps, directions = self._distances(on_prop, within)
        gaps = gaps - skin.radii - clearance
        near = np.flatnonzero(gaps < margin / 2)
        pulled = np.array(
            [each.spheres[gaps[each.spheres].argmin()] for each in pulls], dtype=np.intp
        )
        rows = np.concatenate([near, pulled])
        values, directions = gaps[rows], directions[rows]
        if aim := self._aim:  # Rows count only below zero, so each is there with both signs.
            both = np.vstack([aim.weights, -aim.weights])
            rows, directions = np.append(rows, [aim.sphere] * 6), np.vstack([directions, both])
            values = np.append(values, both @ (on_prop[aim.sphere] - aim.point))
        directions = directions @ state.offset_in_hand[:3, :3].T
        centre = transform_points(state.offset_in_hand, np.zeros(3) if pivot is None else pivot)
        jacobian = np.hstack(
            [
                _jacobian_along(rest[rows], directions, speeds[skin.segments[rows]]),
                np.cross(directions, centres[rows] - centre),
                -_LEVER * directions,
            ]
        )
        pull_weights = [
            -each.weight / np.hypot(1, max(gap, 0) / each.reach)
            for each, gap in zip(pulls, gaps[pulled], strict=True)
        ]
        weights = np.concatenate([np.ones(len(near)), pull_weights, np.ones(6 if aim else 0)])
        apart, apart_jacobian = self._between_digits(frames, speeds, margin)
        return _Linearised(
            np.concatenate([values * weights, apart]),
            np.vstack([jacobian * weights[:, None], np.pad(apart_jacobian, ((0, 0), (0, 6)))]),
            *self._deviations(state, usual, centre, pivot),
        )

    def _between_digits(self, frames: Array, speeds: Array, margin: float) -> tuple[Array, Array]:
        spheres = self.skin.spheres
        segments = np.array(spheres.segment_numbers)
        centres = np.einsum("bk,bki->bi", self._flesh, frames[segments])
        offsets = centres[spheres.pairs[0]] - centres[spheres.pairs[1]] + 1e-9
        spare = np.linalg.norm(offsets, axis=1) - self._least
        near = spare < margin
        one, other = (
            _jacobian_along(
                self._flesh[ends[near]], unit(offsets[near]), speeds[segments[ends[near]]]
            )
            for ends in spheres.pairs
        )
        return spare[near], one - other

    def _deviations(
        self, state: GripState, usual: GripState, centre: Array, pivot: Array | None
    ) -> tuple[Array, Array]:
        """Return how far the unknowns are from their usual values, and the weight of each."""
        rotation = state.offset_in_hand[:3, :3] @ usual.offset_in_hand[:3, :3].T
        spin = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)] / 2
        moved = (
            np.zeros(3) if pivot is None else centre - transform_points(usual.offset_in_hand, pivot)
        )
        weights = np.concatenate([self._stay, [_STAY_ROTATED] * 3, [_STAY_PUT * _LEVER] * 3])
        return np.concatenate([state.values - usual.values, spin, moved / _LEVER]), weights


@dataclass(frozen=True, eq=False)
class _Linearised:
    """Linear rows that count only below zero, and a pull on each unknown to its usual value."""

    rows: Array
    jacobian: Array
    deviations: Array
    weights: Array

    def __call__(self, steps: Array, _: Indices) -> tuple[Array, Array]:
        rows = self.rows + self.jacobian @ steps[0]
        residuals = np.concatenate(
            [np.minimum(rows, 0), self.weights * (self.deviations + steps[0])]
        )
        jacobian = np.vstack([self.jacobian * (rows < _TOLERANCE)[:, None], np.diag(self.weights)])
        return residuals[None], jacobian[None]


def _jacobian_along(rest: Array, directions: Array, speeds: Array) -> Array:
    """Return how fast (n, 4) points move along (n, 3) directions, from their frames' Jacobians."""
    outer = (rest[:, :, None] * directions[:, None, :]).reshape(len(rest), 1, 12)
    return np.asarray((outer @ speeds.reshape(len(rest), 12, speeds.shape[-1]))[:, 0])
