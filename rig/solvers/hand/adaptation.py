"""One step of adapting a pose: some controls are solved, and the others are held.

Within the controls' limits, it minimises the weighted sum of the squares of each control's change,
of each overlap of two collision spheres beyond an allowance, and of any further goals. Controls are
radians, and lengths are shares of the hand's. The method is our own.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.controls import OFFSETS
from ...anatomy.hand.pose import Pose, digit_of, pose_array
from ...kinematics.transforms import Array, transform_points
from .controls import control_limits, solve_controls
from .posed_spheres import Rows, SpherePoser
from .posture_goals import Goal, kept_apart

# Tuning, by eye unless a source is given.
GIVE, PALM_GIVE = 0.006, 0.02
"""The overlap allowed between digits, and with the palm."""
_STAY, _STAY_OFFSET = 0.02, 0.03
"""The weights of a control's change, for each radian."""
_SEEDS, _SEED_SCATTER = 300, 0.45
"""Random starts, and their deviation in radians."""
_SEED_GAIN = 0.9
"""The share of the cost that a later start must beat, so that like hands get like poses."""
_CLOSINGS = 21
"""The samples of a finger's path from relaxed to posed."""
_TOLERANCE, _STEPS = 2e-5, 50


def allowed_gaps(spheres: CollisionSpheres) -> Array:
    """Return the least gap of each pair. Fat fingers overlap when relaxed, and may go on so."""
    one, other = spheres.pairs
    relaxed = np.linalg.norm(spheres.centres[one] - spheres.centres[other], axis=1)
    relaxed = (relaxed - spheres.radii[one] - spheres.radii[other]) / spheres.model.table.length
    return np.asarray(np.minimum(relaxed, -np.where(np.isin(other, spheres.palm), PALM_GIVE, GIVE)))


class Adaptation:
    """The change of pose, the overlaps and the misses of some goals, by some controls.

    ``counted`` picks the pairs of spheres that are to be kept apart, and ``least`` has the gap of
    every pair.
    """

    def __init__(
        self,
        spheres: CollisionSpheres,
        pose: Pose,
        names: list[str],
        counted: NDArray[np.bool_],
        goals: Sequence[Goal] = (),
        least: Array | None = None,
    ) -> None:
        self._spheres, self._pose, self.names = spheres, pose, names
        self._size, self._poser = spheres.model.table.length, SpherePoser(spheres, pose, names)
        self.usual = np.clip(pose_array(pose, names), *control_limits(spheres.model, names))
        self._stay = np.where(np.isin(names, OFFSETS), _STAY_OFFSET, _STAY)
        self._one, self._other = (each[counted] for each in spheres.pairs)
        self._digits = [each[counted] for each in spheres.pair_digits]
        self._least = (allowed_gaps(spheres) if least is None else least)[counted]
        self._goals = [kept_apart(self._one, self._other, self._least), *goals]

    def solve(self, *starts: Array) -> Pose:
        """Return the best pose that some starts lead to. With none, it starts from ``closed``."""
        model, best, lowest = self._spheres.model, self.usual, np.inf
        for start in starts or [self.closed()]:
            end = solve_controls(model, self, self.names, start, tolerance=_TOLERANCE, steps=_STEPS)
            if (cost := float(np.linalg.norm(self(end)[0]))) < _SEED_GAIN * lowest:
                best, lowest = end, cost
        return self._pose.replace(**dict(zip(self.names, best.tolist(), strict=True)))

    def __call__(self, unknowns: Array) -> Rows:
        posed, change = self._poser(unknowns), self._stay * (unknowns - self.usual)
        parts = [(change, np.diag(self._stay)), *(goal(posed) for goal in self._goals)]
        rows, jacobian = map(np.concatenate, zip(*parts, strict=True))
        return rows * self._size, jacobian * self._size

    def closed(self) -> Array:
        """Return a start in which each finger has closed only until it meets itself or the thumb.

        A fingertip that starts deep in the palm would be pushed out at its back.
        """
        digits = np.array([*map(digit_of, self.names)])
        shares, (one, other) = np.linspace(0, 1, _CLOSINGS), self._digits
        overlaps = self._tried(np.where(digits == "thumb", 1, shares[:, None]) * self.usual)[2] > 0
        start = self.usual.copy()
        for digit in set(digits) - {"thumb"}:
            blocked = overlaps[:, (other == digit) & np.isin(one, (digit, "thumb"))].any(axis=1)
            start[digits == digit] *= shares[blocked.argmax()] if blocked.any() else 1.0
        return start

    def seed(self, sphere: int, host: int, offset: Array, weight: float) -> Array:
        """Return the best of many starts for ``placed_on``. A thumb among fingers stays caught."""
        model, name = self._spheres.model, self._spheres.segments[host]
        steps = np.random.default_rng(0).normal(0, _SEED_SCATTER, (_SEEDS, len(self.names)))
        steps[:, [digit_of(each) not in ("thumb", digit_of(name)) for each in self.names]] = 0
        seeds = np.clip(self.usual + steps, *control_limits(model, self.names))
        motions, centres, overlaps = self._tried(seeds)
        arms = motions[:, host, :3, :3] @ (model.mechanism.skeleton[name].rest[:3, :3] @ offset)
        misses = (
            self._stay * (seeds - self.usual),
            overlaps,
            2 * weight * (centres[:, sphere] - centres[:, host] - arms),
        )
        return np.asarray(seeds[(np.hstack(misses) ** 2).sum(axis=1).argmin()])

    def _tried(self, seeds: Array) -> tuple[Array, Array, Array]:
        """Return the spheres' motions, their centres and the overlaps, for many poses."""
        spheres, mechanism = self._spheres, self._spheres.model.mechanism
        values = np.tile(pose_array(self._pose, mechanism.controls), (len(seeds), 1))
        values[:, [list(mechanism.controls).index(name) for name in self.names]] = seeds
        motions = mechanism.motions(values)[:, spheres.segment_numbers]
        centres = transform_points(motions, spheres.centres) / self._size
        offsets = centres[:, self._one] - centres[:, self._other]
        apart = np.sqrt(np.einsum("bpk,bpk->bp", offsets, offsets))
        touching = (spheres.radii[self._one] + spheres.radii[self._other]) / self._size
        return motions, centres, np.maximum(self._least + touching - apart, 0)
