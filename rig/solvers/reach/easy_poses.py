"""The most comfortable pose for each of many goals, all in one batch.

Unlike ``search`` it starts from the pose at ease alone, and so may miss a goal that only a
contorted pose reaches. That suits a choice among grips, of which the easiest is wanted.

Goals are (n, 9) for each effector, in floor space, with NaN for what is not asked.
"""

from dataclasses import dataclass

import numpy as np

from ...anatomy.body.comfort import STIFFNESS, with_arm_out
from ...kinematics.transforms import Array
from ...work import finish
from ..prioritised import approach, relax
from .task import Setting, Task

_STEPS, _EXACT = 18, 2e-4
"""The iterations of each of the two solves, and the tolerance of the second. By eye."""


@dataclass(frozen=True, eq=False)
class EasyPoses:
    """One pose for each goal."""

    values: Array
    errors: Array
    """How far each is from its goal. It is infinite where a constraint does not hold."""
    strains: Array


def easy_poses(
    setting: Setting,
    goals: Array,
    starts: Array | None = None,
    *,
    steps: int = _STEPS,
    rest: Array | None = None,
) -> EasyPoses:
    """Return the poses for some goals, from the pose at ease or from (n, values) ``starts``.

    A given ``rest`` takes the place of the pose at ease.
    """
    task = Task(setting, oriented=True, whole=True)
    rest = _at_ease(setting, goals) if rest is None else rest
    first = (np.tile(rest, (len(goals), 1)) if starts is None else starts)[:, task.free]
    bounds = task.bounds(goals)
    eased = relax(task.problem, first, bounds, rest[None, task.free], steps=steps)
    solved = finish(approach(task.problem, eased, bounds, tolerance=_EXACT, steps=_STEPS))
    values = task.values(solved.unknowns)
    return EasyPoses(values, solved.errors, (values - rest)[:, 2:] ** 2 @ STIFFNESS[2:])


def _at_ease(setting: Setting, goals: Array) -> Array:
    rest = setting.rest
    for each, target in zip(setting.effectors, goals.mean(axis=0).reshape(-1, 9), strict=True):
        if each.limb and each.limb.startswith("clavicle") and not np.isnan(target[0]):
            rest = with_arm_out(setting.model, rest, each.limb[-1], target[:3])
    return np.asarray(np.clip(rest, *setting.limits))
