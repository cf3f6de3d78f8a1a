"""Bounded nonlinear least squares by Levenberg-Marquardt, for a batch of independent problems.

For each problem, with n unknowns x and m residuals r::

    minimise |r(x)|^2   subject to   low <= x <= high

Each step solves (J'J + damping I) dx = -J'r for the (m, n) Jacobian J. The bounds are kept by an
active set: an unknown that would cross one is fixed on it, and the others are solved again. A step
that raises the cost is rejected. Units and spaces are the caller's.

This is a standard method, and comes from none of the five papers. It suits the hand, which has more
residuals than unknowns. See ``prioritised`` for the body, which has fewer.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..kinematics.transforms import Array, Indices

Problem: TypeAlias = Callable[[Array, Indices], tuple[Array, Array]]
"""Maps (batch, n) unknowns and their indices to (batch, m) residuals and their Jacobians."""

# Tuning, by eye unless a source is given.
_STEPS = 12
_FIRST_DAMPING = 1e-3
"""Relative to the mean of the diagonal of J'J."""
_TRUSTED_GAIN = 0.5
"""The share of its predicted gain that a step must achieve for the damping to fall."""
_AFTER_WORSE, _AFTER_POOR, _AFTER_GOOD = 12.0, 4.0, 0.3
"""Factors on the damping after a step that raised the cost, gained little, or gained enough."""


def solve(
    problem: Problem,
    start: Array,
    low: Array,
    high: Array,
    *,
    tolerance: float,
    steps: int = _STEPS,
) -> Array:
    """Return the (batch, n) unknowns within the (n,) bounds that minimise the residuals' norm.

    A problem has converged when its next step would change its residuals by less than
    ``tolerance``, in their own unit. It is then left out of the batch.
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
        trusted = cost - trial_cost > _TRUSTED_GAIN * promised
        damping *= np.where(worse, _AFTER_WORSE, np.where(trusted, _AFTER_GOOD, _AFTER_POOR))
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
        right_side = np.where(frozen, trial - unknowns, downhill)
        free = unknowns + np.linalg.solve(system, right_side[..., None])[..., 0]
        trial = np.minimum(np.maximum(free, low), high)
        passed = (trial != free) & ~frozen
        if not passed.any():
            break
        frozen |= passed
    return trial
