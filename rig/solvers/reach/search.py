"""Whether one strategy reaches a target, and the most comfortable pose that does.

The problem of ``task`` has local minima, so it is solved from several seeds: planted and balanced
poses, drawn once, whose part lies nearest to the target. Two things are minimised in turn, under
the strategy's constraints:

- ``nearest`` minimises the distance from the goal, with only the joints that bear on it.
- ``likeliest`` keeps that distance, and minimises the strain of the whole body, which is the sum of
  stiffness * (value - value at ease)^2, together with the soft tasks.

Targets are (3,) or (batch, 3) in floor space. Poses are (values,): a translation, then radians.

This answers the reachability query of Rodríguez et al. 2003, section 3.1. The seeds and the strain
are our own. The choice among strategies, their section 4, is the caller's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.body.comfort import STIFFNESS, with_arm_out
from ...anatomy.body.pose import COLUMNS
from ...errors import ReachError
from ...kinematics.transforms import Array, Indices
from ...work import Work, finish
from ..prioritised import Solved, approach, relax
from .task import Setting, Task, columns_of

TOLERANCE = 1e-3
"""A target that the part comes this near to is reached. Our own choice."""

# Tuning, by eye unless a source is given. Lengths are in body space.
_EXACT = 1e-4
"""The tolerance of a final pose, and the difference within which two errors tie."""
_DRAWS, _SEEDS, _SEED_SPACING = 12_000, 2500, 0.13
"""Of so many random poses at most so many are kept, one for each cell of this size."""
_WILDEST, _WIDEST_DRAW = 2.5, 1.5 * np.pi
"""The last draws span this many times a joint's range before clipping; and the most radians."""
_LEG_SHARE = 0.9
"""The length of a leg, in heights of the hips."""
_STARTS, _RELAXED = 16, 4
"""The seeds that are tried for each three rows of a goal, and the solutions that are relaxed."""
_AMONG_FURNITURE = 3
"""A batch tries this many times more seeds there, since the nearest may lie beyond a desk's top."""
_CHUNK = 128
"""The targets that are compared with all the seeds at once."""
_HOPELESS = 0.3
"""No other start wins back so much of a miss."""
_STEPS = {"seed": 10, "nearest": 40, "likeliest": 30, "follow": 3, "retry": 8, "settle": 15}
"""The solver's iterations, by purpose."""


@dataclass(frozen=True, eq=False)
class ReachSolution:
    """A pose that reaches a goal, or comes nearest to it."""

    values: Array
    miss: Array
    """What the pose has, less the goal."""

    @property
    def error(self) -> float:
        """The length of the miss."""
        return float(np.linalg.norm(self.miss))

    @property
    def reaches(self) -> bool:
        """Whether the miss is too small to count."""
        return self.error <= TOLERANCE


class Reacher:
    """Solves for one setting. It keeps what every solve needs, so it is worth keeping.

    A goal is a target's three coordinates, and perhaps the part's directions: see ``goal_of``.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self._tasks: dict[tuple[bool, bool], Task] = {}
        self.plain = self._task(oriented=False, whole=False)
        if not len(self.seeds[0]):
            raise ReachError(
                f"{setting.strategy.label} cannot keep this body planted and balanced within its "
                "ranges. Widen them, or bring the feet closer together."
            )

    @cached_property
    def seeds(self) -> tuple[Array, Array]:
        """Planted and balanced poses of the plain task, and where each has the part."""
        plain, drawn = self.plain, _spread(self.setting)[:, self.plain.free]
        # Most draws crowd the middle of the volume, and its rim needs the seeds.
        cells = (self._places(drawn) // _SEED_SPACING).astype(int) @ (1, 1 << 10, 1 << 20)
        starts = drawn[np.sort(np.unique(cells, return_index=True)[1])[:_SEEDS]]
        bounds = plain.bounds(np.zeros((len(starts), 0)))
        held = finish(
            approach(plain.problem, starts, bounds, tolerance=TOLERANCE, steps=_STEPS["seed"])
        )
        poses = held.unknowns[np.isfinite(held.errors)]
        return poses, self._places(poses)

    def _places(self, unknowns: Array) -> Array:
        setting = self.setting
        return self.plain.body.located(setting.effector.segment, setting.effector.point, unknowns)

    def nearest_seeds(self, targets: Array, count: int) -> Indices:
        """Return the (batch, count) seeds that lie nearest to some targets."""
        points, found = self.seeds[1], []
        half = (points * points).sum(axis=1) / 2
        for chunk in np.array_split(targets.astype(np.float32), len(targets) // _CHUNK + 1):
            nearness, rows, nearest = chunk @ points.T - half, np.arange(len(chunk)), []
            for _ in range(count):
                nearest.append(nearness.argmax(axis=1))
                nearness[rows, nearest[-1]] = -np.inf
            found.append(np.transpose(nearest))
        return np.vstack(found)

    def solve(self, targets: Array, *, tries: int = 4) -> Solved:
        """Return the plain task's solutions for (batch, 3) targets, each from a few seeds."""
        tries *= _AMONG_FURNITURE if self.setting.clearance else 1
        best = finish(self.solving(targets, self.seeds[0][self.nearest_seeds(targets, 1)[:, 0]]))
        rows = np.flatnonzero(best.errors > TOLERANCE)
        for seeds in self.nearest_seeds(targets[rows], tries).T[1:]:
            errors = best.errors[rows]
            is_open = (errors > TOLERANCE) & ((errors < _HOPELESS) | np.isinf(errors))
            starts = self.seeds[0][seeds[is_open]]
            best.improve(rows[is_open], finish(self.solving(targets[rows[is_open]], starts)))
        return best

    def solving(
        self, targets: Array, starts: Array, *, patience: int | None = None
    ) -> Work[Solved]:
        """Find the plain task's solutions from (batch, unknowns) starts."""
        bounds = self.plain.bounds(targets)
        return approach(self.plain.problem, starts, bounds, tolerance=TOLERANCE, patience=patience)

    def nearest(self, goal: Array, hints: Array | None = None) -> list[ReachSolution]:
        """Return a few poses that come nearest to a goal, the least strained first.

        ``hints`` are further (n, values) poses to start from.
        """
        task = self._task(oriented=len(goal) > 3, whole=False)
        starts = self.seeds[0][
            [0, *self.nearest_seeds(goal[None, :3], _STARTS * len(goal) // 3)[0]]
        ]
        starts = starts if hints is None else np.vstack([starts, hints[:, task.free]])
        bounds = task.bounds(np.tile(goal, (len(starts), 1)))
        found = finish(
            approach(task.problem, starts, bounds, tolerance=TOLERANCE / 2, steps=_STEPS["nearest"])
        )
        values = task.values(found.unknowns)
        tied = np.flatnonzero(found.errors <= max(found.errors.min() + _EXACT, TOLERANCE))
        tied = tied[np.argsort(self._strain(values[tied], goal))[:_RELAXED]]
        return [ReachSolution(values[n], found.misses[n].astype(float)) for n in tied]

    def likeliest(self, goal: Array, found: list[ReachSolution]) -> ReachSolution:
        """Return the most comfortable pose that does as well as some that ``nearest`` found."""
        first, rest = found[0], self._rest(goal)
        starts = np.array([rest, *(each.values for each in found)])
        attainable = goal if first.reaches else goal + first.miss
        values, solved = self._relaxed(goal, attainable, starts, steps=_STEPS["likeliest"])
        is_good = solved.errors <= TOLERANCE
        if not is_good.any():
            return first
        best = np.where(is_good, self._strain(values, goal), np.inf).argmin()
        return ReachSolution(values[best], np.nan_to_num(attainable - goal) + solved.misses[best])

    def follow(self, goal: Array, last: Array) -> ReachSolution | None:
        """Return quickly a pose for a goal near that of the last one, if it reaches."""
        values, solved = self._relaxed(
            goal, goal, last[None], steps=_STEPS["follow"], tolerance=TOLERANCE
        )
        return ReachSolution(values[0], solved.misses[0]) if solved.errors[0] <= TOLERANCE else None

    def retry(self, goal: Array, last: Array | None) -> ReachSolution:
        """Return quickly the nearest pose to a target, from a last one or a seed near it."""
        starts = self.seeds[0][self.nearest_seeds(goal[None], 1)[0]]
        starts = starts if last is None else np.vstack([starts, last[self.plain.free]])
        bounds = self.plain.bounds(np.tile(goal, (len(starts), 1)))
        found = finish(
            approach(self.plain.problem, starts, bounds, tolerance=TOLERANCE, steps=_STEPS["retry"])
        )
        best = found.errors.argmin()
        return ReachSolution(self.plain.values(found.unknowns)[best], found.misses[best])

    def settled(self) -> Array:
        """Return the values of standing or sitting at ease."""
        task = self._task(oriented=False, whole=True)
        start, bounds = self.setting.rest[None, task.free], task.bounds(np.zeros((1, 0)))
        eased = relax(task.problem, start, bounds, start, steps=_STEPS["settle"])
        held = finish(approach(task.problem, eased, bounds, tolerance=_EXACT))
        return np.asarray(task.values(held.unknowns)[0])

    def _relaxed(
        self, goal: Array, attainable: Array, starts: Array, steps: int, tolerance: float = _EXACT
    ) -> tuple[Array, Solved]:
        task = self._task(oriented=len(goal) > 3, whole=True)
        bounds = task.bounds(np.tile(attainable, (len(starts), 1)))
        rest = self._rest(goal)[None, task.free]
        eased = relax(task.problem, starts[:, task.free], bounds, rest, steps=steps)
        solved = finish(approach(task.problem, eased, bounds, tolerance=tolerance, steps=steps + 2))
        return task.values(solved.unknowns), solved

    def _rest(self, goal: Array) -> Array:
        setting = self.setting
        if setting.effector.limb != f"clavicle.{setting.side}":
            return setting.rest
        eased = with_arm_out(setting.model, setting.rest, setting.side, goal[:3])
        return np.asarray(np.clip(eased, *setting.limits))

    def _strain(self, values: Array, goal: Array) -> Array:
        return np.asarray((values - self._rest(goal)) ** 2 @ STIFFNESS)

    def _task(self, *, oriented: bool, whole: bool) -> Task:
        if (oriented, whole) not in self._tasks:
            self._tasks[oriented, whole] = Task(self.setting, oriented=oriented, whole=whole)
        return self._tasks[oriented, whole]


def _spread(setting: Setting) -> Array:
    """Return the pose at ease, and many with the trunk and the limb anywhere in their ranges."""
    model, rng = setting.model, np.random.default_rng(0)
    drawn = columns_of(model, setting.effector.segment)
    low, high = np.clip(setting.limits[:, drawn], -_WIDEST_DRAW, _WIDEST_DRAW)
    wildness = np.linspace(1, _WILDEST, _DRAWS - 1)[:, None]  # Later ones lie more at the ends.
    shares = np.clip(0.5 + wildness * rng.uniform(-0.5, 0.5, (_DRAWS - 1, len(drawn))), 0, 1)
    values = np.tile(setting.rest, (_DRAWS, 1))
    values[1:, drawn] = low + shares * (high - low)
    depths = rng.random(_DRAWS - 1)
    for side in () if setting.strategy.seated else setting.planted:
        hip, knee, ankle = (COLUMNS[f"{name}_bend.{side}"] for name in ("hip", "knee", "ankle"))
        values[1:, knee] = bend = np.interp(depths, (0, 1), setting.limits[:, knee])
        values[1:, hip], values[1:, ankle] = bend / 2 + values[1:, COLUMNS["pelvis_bend"]], bend / 2
        values[1:, 2] = (np.cos(bend / 2) - 1) * _LEG_SHARE * model.hips
    return values
