"""Damped least squares within limits, over a batch of independent problems."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..kinematics.transforms import Array, Indices

Problem: TypeAlias = Callable[[Array, Indices], tuple[Array, Array]]
"""Maps some rows' (rows, n) unknowns, and their numbers, to (rows, m) residuals and a Jacobian."""

_FIRST_DAMPING = 1e-3
"""Against the mean curvature of the problem."""


def solve(
    problem: Problem, start: Array, low: Array, high: Array, *, tolerance: float, steps: int = 12
) -> Array:
    """Return the (batch, n) unknowns within ``low`` and ``high`` that minimise |residual|.

    Each step solves (J'J + damping I) step = -J'r. A row has finished when its next step would
    change its residual by less than ``tolerance``, and is then left out of the work.
    """
    result = np.clip(start, low, high)
    unknowns, rows = result.copy(), np.arange(len(start))
    residuals, jacobian = problem(unknowns, rows)
    cost = (residuals * residuals).sum(axis=1)
    damping = _FIRST_DAMPING * np.einsum("bmn,bmn->b", jacobian, jacobian) / start.shape[1] + 1e-30
    for _ in range(steps):
        trial = _step(unknowns, residuals, jacobian, damping, low, high)
        change = (jacobian @ (trial - unknowns).astype(jacobian.dtype)[..., None])[..., 0]
        moving = (change * change).sum(axis=1) > tolerance**2
        if not moving.any():
            break
        if not moving.all():
            rows, unknowns, residuals, jacobian, cost, damping, trial, change = (
                each[moving]
                for each in (rows, unknowns, residuals, jacobian, cost, damping, trial, change)
            )
        trial_residuals, trial_jacobian = problem(trial, rows)
        trial_cost = (trial_residuals * trial_residuals).sum(axis=1)
        worse = ~(trial_cost < cost)
        # Far from an unreachable target the linear model overshoots, and only damping cures it.
        promised = cost - ((residuals + change) ** 2).sum(axis=1)
        trusted = cost - trial_cost > 0.5 * promised
        damping *= np.where(worse, 12.0, np.where(trusted, 0.3, 4.0))
        if worse.any():
            trial[worse], trial_cost[worse] = unknowns[worse], cost[worse]
            trial_residuals[worse], trial_jacobian[worse] = residuals[worse], jacobian[worse]
        unknowns, cost, residuals, jacobian = trial, trial_cost, trial_residuals, trial_jacobian
        result[rows] = unknowns
    return result


def _step(
    unknowns: Array, residuals: Array, jacobian: Array, damping: Array, low: Array, high: Array
) -> Array:
    """Take one step. An unknown that would pass its limit stops there, and the rest solve again."""
    transposed = jacobian.transpose(0, 2, 1)
    identity = np.eye(unknowns.shape[1])
    curvature = transposed @ jacobian + damping[:, None, None] * identity
    downhill = -(transposed @ residuals.astype(jacobian.dtype)[..., None])[..., 0]
    frozen = np.where(downhill < 0, unknowns <= low, unknowns >= high)
    trial = unknowns
    for _ in range(2):
        system = np.where(frozen[..., None], identity, curvature)
        goal = np.where(frozen, trial - unknowns, downhill)
        free = unknowns + np.linalg.solve(system, goal[..., None])[..., 0]
        trial = np.minimum(np.maximum(free, low), high)
        passed = (trial != free) & ~frozen
        if not passed.any():
            break
        frozen |= passed
    return trial
