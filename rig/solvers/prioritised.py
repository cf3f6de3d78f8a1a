"""Prioritised inverse kinematics by damped least squares, for thousands of poses at once.

A problem has n unknowns q with bounds, and rows f(q) that each have a lower and an upper bound of
their own. Equal bounds make an equality. The rows come in three priorities:

- Constraints must hold, to within ``HELD``.
- Tasks come as near to their bounds as the constraints allow. ``approach`` minimises their error.
- Soft tasks are weighed against a rest pose, in the freedom that is left. ``relax`` does that.

Each step is that of ``least_squares`` in its dual form, with one multiplier or "force" for each
row, since a body has fewer rows than unknowns::

    (J E J' + C) forces = -(residuals + J drift),    dq = drift + E J' forces

J is (rows, n). E is the diagonal inverse of the unknowns' damping (``ease``), C is the diagonal
compliance of the rows (``give``), and the drift is the pull towards the rest pose. Rows are lengths
in body space, and unknowns are radians or such lengths. All is in single precision.

Rodríguez et al. 2003, section 3.1, ask an IK engine whether a point is reachable, and do not
describe the engine. This one is our own: a priority is a compliance, not a null-space projection,
so that one batched Cholesky factorisation serves a step.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..kinematics.linkage import Floats
from ..kinematics.transforms import Array, Indices
from ..work import Work

HELD = 5e-4
"""The most by which a constraint may be violated, in body space. Our own choice."""

# Tuning, by eye unless a source is given.
_POOL, _REFILL = 768, 0.8
"""How many poses are solved at once, and the share of that below which more are taken in."""
_STEPS = 30
_FEW = 48
"""Smaller batches go to LAPACK, and larger ones to ``_cholesky``."""
_FIRM, _TASK_GIVE, _SLACK = 1e-5, 1e-4, 1e6
"""The least compliance of a constraint and of a task, and that of a row with no active bound."""
_VIOLATION_GIVE, _VIOLATION_COST = 0.01, 2
"""What a unit of violation adds to the constraints' compliance, and to a pose's merit."""
_FIRST_DAMPING, _LEAST_DAMPING = 0.5, 0.12
"""A task is damped in proportion to its error (Sugihara 2011), which calms a stretched limb."""
_AFTER_BETTER, _AFTER_WORSE = 0.75, 2.0
"""Factors on that damping after a step."""
_STALL_OF_ERROR, _STALL_OF_TOLERANCE, _STALLS = 0.015, 0.4, 2
"""A pose has stalled when it gains less than the sum of these shares, so many times in a row."""
_NOISE = 0.02
"""The share by which an error may rise and still count as the same."""
_LONGEST_STEP = 0.5
"""Of any one unknown."""
_STRONGEST = 6.0
"""Against the rest pose, the most force that a task exerts."""
_FIRST_STRAIN, _LEAST_STRAIN = 0.5, 0.05
"""``relax`` damps by the tasks' force: its first guess, and what is always added to it."""
_STILL = 3e-5
"""``relax`` ends after two steps shorter than this. One alone may only have met a bound."""
_ACTIVE = np.float32(0.02)
"""A bound stays in the system while its force, times this, exceeds the room that it has."""
_ON_BOUND = 1e-4
"""An unknown this near to a bound lies on it."""


@dataclass(frozen=True, eq=False)
class PrioritisedProblem:
    """A problem whose rows are so many constraints, then so many tasks, then the soft tasks."""

    measure: Callable[[Floats], tuple[Floats, Floats]]
    """Maps (n, batch) unknowns to (rows, batch) values and a (batch, rows, n) Jacobian."""
    constraints: int
    tasks: int
    weights: Array
    """One for each soft task, on its squared error."""
    low: Array
    high: Array
    levers: Array
    """About how sharply each unknown bends the tasks' path, which is how much it is damped."""
    stiffness: Array
    """How much each unknown minds leaving its most comfortable value."""


@dataclass(frozen=True, eq=False)
class Solved:
    """The best poses of a batch."""

    unknowns: Floats
    """(batch, n)."""
    misses: Floats
    """(batch, tasks): the tasks' values, less what was asked."""
    errors: Floats
    """(batch,): the norm of that, or infinity where a constraint does not hold."""

    def improve(self, rows: Indices, other: "Solved") -> None:
        """Take another's poses for some rows, where they are nearer."""
        is_nearer = other.errors < self.errors[rows]
        self.unknowns[rows[is_nearer]] = other.unknowns[is_nearer]
        self.misses[rows[is_nearer]] = other.misses[is_nearer]
        self.errors[rows[is_nearer]] = other.errors[is_nearer]


def approach(
    problem: PrioritisedProblem,
    start: Array,
    bounds: Array,
    *,
    tolerance: float,
    steps: int = _STEPS,
    patience: int | None = None,
) -> Work[Solved]:
    """Minimise the tasks' error under the constraints, by short steps from (batch, n) starts.

    ``bounds`` is (2, rows, batch): low, then high. Soft tasks are left out. A pose that is within
    ``tolerance`` or has stalled leaves the pool, and another takes its place. Once only a
    few are left, a step costs as much as for many, and ``patience`` may stand for ``steps``.
    """
    total, constraints, rows = len(start), problem.constraints, problem.constraints + problem.tasks
    low, high, ease = map(_column, (problem.low, problem.high, 1 / problem.levers))
    best = Solved(
        np.clip(start.astype(np.float32), low.T, high.T),
        np.zeros((total, problem.tasks), dtype=np.float32),
        np.full(total, np.inf, dtype=np.float32),
    )
    # A column for each pose: its unknowns, pushes, forces and bounds, and then four numbers.
    ends = np.cumsum([0, len(low), len(low), rows, rows, rows, 4])
    unknowns, pushes, forces, floors, ceilings, tally = map(slice, ends, ends[1:])
    pool, which, taken = np.zeros((ends[-1], 0), dtype=np.float32), np.zeros(0, dtype=np.intp), 0
    while taken < total or len(which):
        if taken < total and len(which) < _REFILL * _POOL:
            new = slice(taken, taken := min(total, taken + _POOL - len(which)))
            fresh = np.zeros((len(pool), new.stop - new.start), dtype=np.float32)
            fresh[unknowns] = best.unknowns[new].T
            fresh[tally] = np.array([_FIRST_DAMPING, np.inf, 0, 0])[:, None]
            fresh[floors], fresh[ceilings] = bounds[:, :rows, new]
            pool, which = np.hstack([pool, fresh]), np.append(which, np.arange(new.start, taken))
        values, jacobian = problem.measure(pool[unknowns])
        values, jacobian = values[:rows], jacobian[:, :rows]
        residuals, is_active = _residuals(values, pool[floors], pool[ceilings], pool[forces])
        broken = np.maximum(pool[floors] - values, values - pool[ceilings])[:constraints]
        broken, error = broken.max(axis=0, initial=0), _length(residuals[constraints:])
        held = np.where(broken < HELD, error, np.inf)
        best.improve(which, Solved(pool[unknowns].T, residuals[constraints:].T, held))

        damping, last, stalls, count = pool[tally]
        merit, least = error + _VIOLATION_COST * broken, best.errors[which]
        factor = np.where(merit < last, _AFTER_BETTER, _AFTER_WORSE)
        damping[:] = np.maximum(damping * factor, _LEAST_DAMPING)
        least_gain = _STALL_OF_ERROR * error + _STALL_OF_TOLERANCE * tolerance
        stalls[:] = (stalls + 1) * (last - merit < least_gain)
        last[:] = np.minimum(merit, last + _NOISE * error)
        count += 1
        has_stalled = (stalls >= _STALLS) & (least < (1 + _NOISE) * error + tolerance)
        allowed = patience if patience and len(which) < _FEW else steps
        kept = np.flatnonzero((least > tolerance) & ~has_stalled & (count <= allowed))
        give = np.empty_like(residuals)
        give[:constraints] = _FIRM + _VIOLATION_GIVE * broken
        give[constraints:] = _TASK_GIVE + error * damping
        give[~is_active] = _SLACK
        if len(kept) < len(which):
            pool, residuals, give = (each.take(kept, axis=1) for each in (pool, residuals, give))
            which, jacobian = which[kept], jacobian[kept]
        if len(which):
            system = _System(jacobian, residuals, give, ease, np.zeros_like(ease))
            pool[unknowns], pool[pushes], pool[forces] = system.step(
                pool[unknowns], low, high, pool[pushes]
            )
        yield (taken - len(which)) / total
    return best


def relax(
    problem: PrioritisedProblem, start: Array, bounds: Array, rest: Array, *, steps: int
) -> Floats:
    """Return (batch, n) poses that are nearer to ``rest`` and to the soft tasks.

    It lowers the sum of stiffness * (q - rest)^2 and weight * (a soft task's error)^2. The
    constraints and tasks are kept only roughly, so ``approach`` must follow.
    """
    low, high, levers, stiffness, weights = map(
        _column, (problem.low, problem.high, problem.levers, problem.stiffness, problem.weights)
    )
    unknowns, eased = np.clip(start.T.astype(np.float32), low, high), rest.T.astype(np.float32)
    tasks = slice(problem.constraints, problem.constraints + problem.tasks)
    forces, pushes = np.zeros(bounds.shape[1:], dtype=np.float32), np.zeros_like(unknowns)
    give = np.full_like(forces, _TASK_GIVE)
    give[tasks.stop :] = 1 / weights
    strain = np.full(len(start), _FIRST_STRAIN, dtype=np.float32)
    is_still = False
    for _ in range(steps):
        values, jacobian = problem.measure(unknowns)
        residuals, is_active = _residuals(values, bounds[0], bounds[1], forces)
        give[tasks] = _TASK_GIVE + _length(residuals[tasks]) / _STRONGEST
        ease = 1 / (stiffness + levers * (_LEAST_STRAIN + strain))
        drift = ease * stiffness * (eased - unknowns)
        system = _System(jacobian, residuals, np.where(is_active, give, _SLACK), ease, drift)
        last, (unknowns, pushes, forces) = unknowns, system.step(unknowns, low, high, pushes)
        was_still, is_still = is_still, bool(np.abs(unknowns - last).max(initial=0) < _STILL)
        if was_still and is_still:
            break
        strain = np.maximum(_length(forces[tasks]), strain / 2)
    return unknowns.T


def _column(values: Array) -> Floats:
    return values.astype(np.float32)[:, None]


def _length(columns: Floats) -> Floats:
    return np.asarray(np.sqrt((columns * columns).sum(axis=0)))


def _residuals(
    values: Floats, floors: Floats, ceilings: Floats, forces: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return how far rows are from the bounds that bear on them, and which rows have such a one."""
    loose = values - _ACTIVE * forces
    held = np.minimum(np.maximum(loose, floors), ceilings)
    is_active = (held != loose) | (floors == ceilings)
    return (values - held) * is_active, is_active


@dataclass(frozen=True, eq=False)
class _System:
    """(J E J' + give) forces = -(residuals + J drift), and then step = drift + E J' forces."""

    jacobian: Floats
    residuals: Floats
    give: Floats
    ease: Floats
    drift: Floats

    def step(
        self, unknowns: Floats, low: Floats, high: Floats, pushes: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Take one step. An unknown that would pass its limit stops there; the rest solve again.

        Return the new unknowns, how far each would go if it were free, and the rows' forces.
        """
        down, up = low - unknowns, high - unknowns
        frozen = (
            ((pushes < 0) & (down > -_ON_BOUND)) | ((pushes > 0) & (up < _ON_BOUND)) | (low == high)
        )
        step, pushes, forces = self._solved(frozen, np.zeros_like(unknowns))
        held = np.minimum(np.maximum(step, down), up)
        beyond = np.abs(step - held)
        again = np.flatnonzero(beyond.max(axis=0) > 2 * HELD)
        if len(again):
            columns = self.residuals, self.give, self.ease, self.drift, frozen | (beyond > 0), held
            *rest, frozen, held = (c.take(again, 1) if c.shape[1] > 1 else c for c in columns)
            found = _System(self.jacobian[again], *rest)._solved(frozen, held)
            step[:, again], pushes[:, again], forces[:, again] = found
        step *= _LONGEST_STEP / np.maximum(np.abs(step).max(axis=0), _LONGEST_STEP)
        return np.minimum(np.maximum(unknowns + step, low), high), pushes, forces

    def _solved(self, frozen: NDArray[np.bool_], forced: Floats) -> tuple[Floats, Floats, Floats]:
        jacobian, (count, rows, size) = self.jacobian, self.jacobian.shape
        # The right-hand side rides along as a last column.
        eased = np.empty((count, size, rows + 1), dtype=np.float32)
        ease = np.ascontiguousarray((self.ease * ~frozen).T)
        np.einsum("brn,bn->bnr", jacobian, ease, out=eased[..., :-1])
        eased[..., -1] = -np.where(frozen, forced, self.drift).T
        system = (jacobian @ eased).transpose(1, 2, 0)
        system = system if count < _FEW else np.ascontiguousarray(system)
        diagonal = np.arange(rows)
        system[diagonal, diagonal] += self.give
        system[:, -1] -= self.residuals
        if count < _FEW:
            stacked = system.transpose(2, 0, 1)
            forces = np.linalg.solve(stacked[..., :-1], stacked[..., -1:])[..., 0].T
        else:
            forces = _cholesky(system)
        moments = (np.ascontiguousarray(forces.T)[:, None] @ jacobian)[:, 0].T
        pushes = self.drift + self.ease * moments
        return np.where(frozen, forced, pushes), pushes, forces


def _cholesky(system: Floats) -> Floats:
    """Solve (n, n + 1, batch) positive systems in place. LAPACK would take them one at a time."""
    for n in range(len(system)):
        row = system[n, n:]
        row -= np.einsum("kb,kjb->jb", system[:n, n], system[:n, n:])
        np.maximum(row[0], _FIRM / 2, out=row[0])
        row /= np.sqrt(row[0])
    result = system[:, -1]
    for n in reversed(range(len(system))):
        result[n] /= system[n, n]
        result[:n] -= system[:n, n] * result[n]
    return result
