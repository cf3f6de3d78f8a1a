"""Fitting a hand's controls and its wrist to landmarks, many frames at once.

For each frame on its own, within the controls' limits::

    minimise  |weights * (landmarks(controls, wrist) - targets)|^2 + |stay * (controls - usual)|^2

The start lays the palm on its landmarks by a rigid least-squares alignment (Umeyama 1991), and
gives each digit the nearest of many random shapes. A row of unknowns is the controls in radians,
then a rotation vector and a translation of the wrist from that start, in lengths of the hand.

Targets are (frames, 21, 3) metres of a right hand, with NaN for what was not seen. Residuals are in
the hand model's space. The method is our own.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.controls import OFFSETS
from ...anatomy.hand.model import DIGITS, LANDMARK_COUNT, HandModel
from ...kinematics.batch import Points
from ...kinematics.channels import compose
from ...kinematics.transforms import Array, Indices, inverse, transform_points, unit
from ..least_squares import solve
from .controls import control_limits
from .fingertips import digit_controls

PALM = [0, 1, 5, 9, 13, 17]
"""The landmarks that hardly move against each other."""

# Tuning, by eye unless a source is given. Lengths are shares of the hand's.
_STAY, _STAY_OFFSET = 0.002, 0.004
"""Weights for each radian. They settle only what the landmarks leave open."""
_TOLERANCE, _STEPS = 4e-3, 8
_SEEDS = 500
"""The random shapes that a digit starts from."""
_SEED_BENDS, _SEED_SCATTER, _SEED_RANGE = (0.03, 0.9), 0.12, (0.03, 0.97)
"""Shares of a joint's range: a seed's common bend, each joint's deviation from it, and its ends."""
_PINCH_GAP, _PINCH_FADE, _RIVAL_FADE = 0.2, 0.08, 0.05
"""A pinch fades in over a length below this gap, and out as another finger is nearer."""
_PINCH_ROUNDS, _PINCH_TOLERANCE = 5, 2e-3
_TIP_WEIGHT, _JOINT_WEIGHT = 3.0, 0.25
"""Of the landmarks, while a pinch is closed."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A hand at some frames."""

    values: Array
    """(frames, controls)."""
    wrists: Array
    """(frames, 4, 4), from the model to the landmarks' space."""

    def landmarks(self, model: HandModel) -> Array:
        """Return the (frames, 21, 3) landmarks."""
        return transform_points(self.wrists[:, None], model.landmarks(self.values))


def align(source: Array, targets: Array) -> Array:
    """Return the (frames, 4, 4) rigid transforms from points to their targets, some being NaN."""
    known = np.isfinite(targets[..., :1] + source[..., :1])
    shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
    source, targets = np.where(known, source, 0), np.where(known, targets, 0)
    centres = [(each * shares).sum(axis=1, keepdims=True) for each in (source, targets)]
    left, _, right = np.linalg.svd(
        np.einsum("fpi,fpj->fij", (targets - centres[1]) * shares, source - centres[0])
    )
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    matrices = np.tile(np.eye(4), (len(targets), 1, 1))
    matrices[:, :3, :3] = left @ right
    matrices[:, :3, 3] = centres[1][:, 0] - transform_points(matrices, centres[0][:, 0])
    return matrices


def first_guess(model: HandModel, targets: Array, *, offsets: bool) -> Fitted:
    """Lay the palm on its landmarks, and give each digit the nearest of many shapes."""
    controls = list(model.mechanism.controls)
    relaxed = model.landmarks(np.zeros(len(controls)))
    has_palm = np.isfinite(targets[:, PALM, 0] + relaxed[PALM, 0]).sum(axis=1) > 3
    used = has_palm[:, None] <= np.isin(np.arange(LANDMARK_COUNT), PALM)
    wrists = align(relaxed, np.where(used[..., None], targets, np.nan))
    local = transform_points(inverse(wrists)[:, None], targets)
    values, (seeds, shapes) = np.zeros((len(targets), len(controls))), _seeds(model, offsets)
    for digit in model.table.digits:
        first = 2 + 4 * DIGITS.index(digit.name)
        seen, tried = (each[:, first : first + 3].reshape(-1, 9) for each in (local, shapes))
        known = np.isfinite(seen)
        misses = np.einsum(
            "fk,sk->fs", np.hstack([known, -2 * np.nan_to_num(seen)]), np.hstack([tried**2, tried])
        )
        own = [controls.index(name) for name in digit_controls(model, digit.name, offsets=True)]
        values[:, own] = seeds[misses.argmin(axis=1)][:, own]
    return Fitted(values, wrists)


@lru_cache(maxsize=8)
def _seeds(model: HandModel, offsets: bool) -> tuple[Array, Array]:
    """The first is the relaxed hand, which a digit that is not seen takes."""
    names = list(model.mechanism.controls)
    random, is_offset = np.random.default_rng(0), np.isin(names, OFFSETS)
    low, high = control_limits(model, names)
    values = random.uniform(low, high, (_SEEDS, len(names)))
    values[:, is_offset] = 0.0
    if offsets:  # Aim at an angle within each joint's range, with the two joints bending alike.
        axes, angles = model.mechanism.skeleton.axes, model.mechanism.angles(values)
        bends = random.uniform(*_SEED_BENDS, _SEEDS)
        for place in np.flatnonzero(is_offset):
            axis = axes[model.mechanism.controls[names[place]].axis]
            share = np.clip(bends + random.normal(0, _SEED_SCATTER, _SEEDS), *_SEED_RANGE)
            values[:, place] = axis.low + share * (axis.high - axis.low)
            values[:, place] -= angles[:, list(axes).index(axis.name)]
    values[0] = 0.0
    return values, model.landmarks(values)


class FitProblem:
    """How far a hand's landmarks are from their targets, and its controls from ``usual``."""

    def __init__(
        self,
        model: HandModel,
        targets: Array,
        start: Fitted,
        *,
        offsets: bool,
        weights: Array | None = None,
        usual: Array | None = None,
    ) -> None:
        places, skeleton = model.landmark_places, model.mechanism.skeleton
        self.numbers = [each.number for each in places]
        rest = np.array([skeleton[each.segment].point(each.along) for each in places])
        self._points = Points(model.mechanism, [each.segment for each in places], rest)
        names = list(model.mechanism.controls)
        self._free = [n for n, name in enumerate(names) if offsets or name not in OFFSETS]
        self._names, self._model, self._start = [names[n] for n in self._free], model, start
        self._size = model.table.length
        local = transform_points(inverse(start.wrists)[:, None], targets)[:, self.numbers]
        given = 1.0 if weights is None else weights[:, self.numbers]
        self.weights = (np.isfinite(local[..., 0]) * given).T[:, None]
        self._targets = np.nan_to_num(local).transpose(1, 2, 0)
        self._usual = (0 * start.values if usual is None else usual)[:, self._free]
        self._stay = self._size * np.where(np.isin(self._names, OFFSETS), _STAY_OFFSET, _STAY)
        self.start = np.hstack([start.values[:, self._free], np.zeros((len(targets), 6))])

    def solve(self, *, steps: int = _STEPS, moves_wrist: bool = True) -> Fitted:
        """Return the best fit near the start."""
        room = np.full(6, np.inf if moves_wrist else 0.0)
        low, high = control_limits(self._model, self._names)
        bounds = np.append(low, -room), np.append(high, room)
        solved = solve(self, self.start, *bounds, tolerance=_TOLERANCE * self._size, steps=steps)
        return Fitted(self._values(solved, slice(None)), self._start.wrists @ self._nudges(solved))

    def on_limits(self) -> NDArray[np.bool_]:
        """Return which of the unknowns of the start lie on a limit."""
        low, high = control_limits(self._model, self._names)
        controls = self.start[:, :-6]
        return np.pad((controls <= low) | (controls >= high), ((0, 0), (0, 6)))

    def __call__(self, unknowns: Array, rows: Indices) -> tuple[Array, Array]:
        """The targets are moved back rather than the hand forward, which keeps its Jacobian."""
        count, free = len(rows), len(self._free)
        places, by_control = self._points(self._values(unknowns, rows))
        nudges, weights = self._nudges(unknowns), self.weights[..., rows]
        targets = np.einsum(
            "bji,pjb->pib", nudges[:, :3, :3], self._targets[..., rows] - nudges[:, :3, 3].T
        )
        size = 3 * len(places)
        jacobian = np.zeros((free + 6, size + free, count), dtype=np.float32)
        body = jacobian[:, :size].reshape(free + 6, len(places), 3, count)
        body[:free] = by_control[self._free]
        for axis in range(3):
            after, last = (axis + 1) % 3, (axis + 2) % 3
            body[free + axis, :, after], body[free + axis, :, last] = (
                -targets[:, last],
                targets[:, after],
            )
            body[free + 3 + axis] = nudges[:, axis, :3].T * self._size
        body *= weights.astype(np.float32)
        jacobian[range(free), range(size, size + free)] = self._stay[:, None]
        misses = ((places - targets) * weights).reshape(size, count).T
        deviations = self._stay * (unknowns[:, :free] - self._usual[rows])
        return np.hstack([misses, deviations]), np.ascontiguousarray(jacobian.transpose(2, 1, 0))

    def _values(self, unknowns: Array, rows: Indices | slice) -> Array:
        values = self._start.values[rows].copy()
        values[:, self._free] = unknowns[:, :-6]
        return values

    def _nudges(self, unknowns: Array) -> Array:
        ones = np.ones((len(unknowns), 1))
        spin, move = unknowns[:, -6:-3] / 2, unknowns[:, -3:] * self._size
        return compose(np.hstack([move, ones, spin, ones, ones, ones]))


def fit_frames(model: HandModel, targets: Array, *, offsets: bool) -> Fitted:
    """Fit (frames, 21, 3) landmarks, each frame on its own."""
    start = first_guess(model, targets, offsets=offsets)
    return FitProblem(model, targets, start, offsets=offsets).solve()


def pinch_gaps(landmarks: Array) -> Array:
    """Return the (frames, 4) distances from the thumb's tip to each finger's."""
    return np.asarray(np.linalg.norm(landmarks[:, 8::4] - landmarks[:, 4:5], axis=2))


def keep_pinches(model: HandModel, values: Array, gaps: Array, *, offsets: bool) -> Array:
    """Return the values changed so that fingertips that were near the thumb's are as near again.

    ``gaps`` are the ``pinch_gaps`` that were seen, as shares of the hand's length.
    """
    values, gaps = values.copy(), np.nan_to_num(gaps, nan=1.0)
    nearest = gaps.min(axis=1, keepdims=True)
    firmness = np.clip((_PINCH_GAP - gaps) / _PINCH_FADE, 0, 1)
    firmness *= np.clip(1 - (gaps - nearest) / _RIVAL_FADE, 0, 1)
    rows = np.flatnonzero(firmness.any(axis=1))
    now = pinch_gaps(model.landmarks(values[rows]))
    goals = now - firmness[rows] * np.maximum(now - gaps[rows] * model.table.length, 0)
    goals[firmness[rows] == 0] = np.inf
    # Each round aims both tips halfway, and so makes up what one of them could not reach.
    for _ in range(_PINCH_ROUNDS):
        targets = model.landmarks(values[rows])
        excess = np.nan_to_num(np.maximum(pinch_gaps(targets) - goals, 0))
        is_open = excess.max(axis=1) > _PINCH_TOLERANCE * model.table.length
        rows, targets, excess, goals = (each[is_open] for each in (rows, targets, excess, goals))
        if not len(rows):
            break
        moves = np.nan_to_num(unit(targets[:, 8::4] - targets[:, 4:5] + 1e-30)) * excess[..., None]
        thumb = moves.sum(axis=1, keepdims=True) / (1 + (excess > 0).sum(axis=1))[:, None, None]
        targets[:, 4:5] += thumb
        targets[:, 8::4] += thumb * (excess > 0)[..., None] - moves
        weights = np.full((len(rows), LANDMARK_COUNT), _JOINT_WEIGHT)
        weights[:, 4::4] = _TIP_WEIGHT
        start = Fitted(values[rows], np.tile(np.eye(4), (len(rows), 1, 1)))
        problem = FitProblem(
            model, targets, start, offsets=offsets, weights=weights, usual=start.values
        )
        values[rows] = problem.solve(moves_wrist=False).values
    return values
