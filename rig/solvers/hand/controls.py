"""Inverse kinematics of one hand in one pose, over some of its controls.

``solve_controls`` minimises the squared norm of any residuals within the controls' limits, by
``least_squares``. The unknowns are controls, not joint angles, so every solution obeys the
constraints of van Nierop et al. 2007, section 6.3. The solving is our own: that model is only posed
forwards.

Controls are (n,) radians. Residuals are (m,) metres in the hand model's space, with an (m, n)
Jacobian.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.chain import Chain
from ...kinematics.transforms import Array, Indices, Vector
from ..least_squares import solve

Residuals = Callable[[Array], tuple[Array, Array]]
"""One pose's residuals, which are lengths, and their Jacobian."""

# Tuning, by eye unless a source is given.
_TOLERANCE, _STEPS = 2e-4, 12
_POINTING_TOLERANCE, _POINTING_STEPS = 3e-4, 25
"""Tolerances are shares of the hand's length."""
_STAY = 0.02
"""The weight of a control's change, where a bone's miss of its direction has 1."""
_SAME_ROTATION = 1e-3
"""The difference within which two rotation matrices are the same."""


def chain_of(
    model: HandModel, pose: Pose, points: Mapping[str, Array], names: Sequence[str]
) -> Chain:
    """Return some points of a hand as a function of some controls. The others stay as posed."""
    return Chain(model.mechanism, points, names, pose.values, model.sided(pose.tweaks))


def control_limits(model: HandModel, names: Sequence[str]) -> Array:
    """Return the lowest values of some controls, and the highest."""
    controls = model.mechanism.controls
    return np.array([(controls[name].low, controls[name].high) for name in names]).T


def solve_controls(
    model: HandModel,
    residuals: Residuals,
    names: Sequence[str],
    start: Array,
    *,
    tolerance: float = _TOLERANCE,
    steps: int = _STEPS,
) -> Array:
    """Return the values that minimise the residuals. ``tolerance`` is a share of the length."""

    def batch_of_one(unknowns: Array, _: Indices) -> tuple[Array, Array]:
        rows, jacobian = residuals(unknowns[0])
        return rows[None], jacobian[None]

    low, high = control_limits(model, names)
    tolerance *= model.table.length
    solved = solve(batch_of_one, start[None], low, high, tolerance=tolerance, steps=steps)
    return np.asarray(solved[0])


def point_bones(model: HandModel, directions: Mapping[str, Array], start: Pose) -> Pose:
    """Return the pose in which some segments point most nearly along some unit vectors."""
    skeleton, names = model.mechanism.skeleton, list(model.mechanism.controls)
    along = {name: skeleton[name].rest[:, 1][None] for name in directions}
    chain, usual = chain_of(model, start, along, names), pose_array(start, names)
    stay = _STAY * np.eye(len(names))

    def residuals(unknowns: Array) -> tuple[Array, Array]:
        posed = chain(unknowns)
        rows = [
            *(posed[name][0][0] - direction for name, direction in directions.items()),
            stay @ (unknowns - usual),
        ]
        jacobian = [*(posed[name][1][0] for name in directions), stay]
        size = model.table.length
        return np.concatenate(rows) * size, np.concatenate(jacobian) * size

    solved = solve_controls(
        model, residuals, names, usual, tolerance=_POINTING_TOLERANCE, steps=_POINTING_STEPS
    )
    return Pose(**dict(zip(names, solved, strict=True)))


def match_rotations(model: HandModel, rotations: Mapping[str, Array], start: Pose) -> Pose:
    """Return the pose that gives segments (3, 3) rotations from rest. Tweaks do the remainder."""
    skeleton = model.mechanism.skeleton
    now = model.mechanism.motions(
        pose_array(start, model.mechanism.controls), model.sided(start.tweaks)
    )
    if all(
        np.allclose(now[skeleton.index[n], :3, :3], rotations[n], atol=_SAME_ROTATION)
        for n in rotations
    ):
        return start
    directions = {
        name: rotation @ skeleton[name].rest[:3, 1] for name, rotation in rotations.items()
    }
    pose = point_bones(model, directions, start)
    angles = model.mechanism.angles(pose_array(pose, model.mechanism.controls))
    tweaks: dict[str, Vector] = {}
    for segment in (each for each in skeleton.segments if each.name in rotations):
        reached = skeleton.motions(angles, tweaks)[skeleton.index[segment.name], :3, :3]
        tweaks[segment.name] = segment.tweak_for(reached.T @ rotations[segment.name])
    return Pose(tweaks=model.sided(tweaks), **pose.values)
