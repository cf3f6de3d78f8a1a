"""Damped least squares within limits, over a batch of independent problems."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..kinematics.transforms import Array

Problem: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""Maps (batch, n) unknowns to (batch, m) residuals and their (batch, m, n) Jacobian."""

_FIRST_DAMPING = 1e-3
"""Against the mean curvature of the problem."""


def solve(
    problem: Problem, start: Array, low: Array, high: Array, *, tolerance: float, steps: int = 12
) -> Array:
    """Return the (batch, n) unknowns within ``low`` and ``high`` that minimise |residual|.

    Each step solves (J'J + damping I) step = -J'r. A row has finished when its next step would
    change its residual by less than ``tolerance``.
    """
    unknowns = np.clip(start, low, high)
    residuals, jacobian = problem(unknowns)
    cost = (residuals * residuals).sum(axis=1)
    damping = _FIRST_DAMPING * (jacobian * jacobian).sum(axis=(1, 2)) / start.shape[1] + 1e-30
    for _ in range(steps):
        trial = _step(unknowns, residuals, jacobian, damping, low, high)
        change = (jacobian @ (trial - unknowns)[..., None])[..., 0]
        moving = (change * change).sum(axis=1) > tolerance**2
        if not moving.any():
            break
        trial_residuals, trial_jacobian = problem(trial)
        trial_cost = (trial_residuals * trial_residuals).sum(axis=1)
        better = moving & (trial_cost < cost)
        # Far from an unreachable target the linear model overshoots, and only damping cures it.
        promised = cost - ((residuals + change) ** 2).sum(axis=1)
        trusted = cost - trial_cost > 0.5 * promised
        damping *= np.where(better, np.where(trusted, 0.3, 4.0), np.where(moving, 12.0, 1.0))
        unknowns[better], cost[better] = trial[better], trial_cost[better]
        residuals[better], jacobian[better] = trial_residuals[better], trial_jacobian[better]
    return unknowns


def _step(
    unknowns: Array, residuals: Array, jacobian: Array, damping: Array, low: Array, high: Array
) -> Array:
    """Take one step. An unknown that would pass its limit stops there, and the rest solve again."""
    transposed = jacobian.transpose(0, 2, 1)
    identity = np.eye(unknowns.shape[1])
    curvature = transposed @ jacobian + damping[:, None, None] * identity
    downhill = -(transposed @ residuals[..., None])[..., 0]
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
