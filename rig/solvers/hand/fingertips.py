"""Inverse kinematics of the fingertips: one to a point, or the thumb's pad to a finger's.

``reach_point`` minimises the distance from a tip to its target, over that digit's controls.
``touch`` minimises the squared gap between two pads, over both digits' controls. Lightly weighted
terms make the pads face each other, and keep the controls near a given pinch. Both stay within the
controls' limits.

Targets are (3,) metres in the hand model's space. The pinches are those of van Nierop et al. 2007,
section 4. Solving for them is our own.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...anatomy.hand.controls import OFFSETS, WORDS
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.transforms import Array, transform_points
from .controls import Residuals, chain_of, control_limits, solve_controls

# Tuning, by eye unless a source is given.
# Lengths are shares of the hand's, and weights are such shares for each radian.
_PAD_ALONG, _PAD_DEPTH = 0.76, 0.4
"""Where a pad touches: along the last phalanx, and below it as a share of the digit's width."""
_PAD_NORMAL = 0, 0.4, 0.92, 0
"""Homogeneous, in the last phalanx's frame."""
_FACING, _HABIT, _STAY = 0.002, 0.012, 0.002
"""The weights of the pads' facing, of the given pinch, and of the finger's present flexion."""
_SEEDS = {2: (13, 9), 3: (9, 6, 5), 4: (7, 4, 5, 4)}
"""How many values of each parameter are tried in advance, by how many the digit has."""
_SEED_GAIN = 0.02
"""How much nearer than the present pose a seed must be, to be the start."""


def digit_controls(model: HandModel, digit: str, *, offsets: bool) -> list[str]:
    """Return the controls of one digit."""
    own = (name for name in model.mechanism.controls if WORDS[name].digit == digit)
    return [name for name in own if offsets or name not in OFFSETS]


def tip_problem(
    model: HandModel, pose: Pose, digit: str, target: Array, names: Sequence[str]
) -> Residuals:
    """Return how far a fingertip is from a target, as a function of some controls."""
    last = model.last_segment(digit)
    chain = chain_of(model, pose, {last.name: np.append(last.tail, 1.0)[None]}, names)

    def residuals(unknowns: Array) -> tuple[Array, Array]:
        points, jacobian = chain(unknowns)[last.name]
        return points[0] - target, jacobian[0]

    return residuals


def reach_point(
    model: HandModel, pose: Pose, digit: str, target: Array, *, offsets: bool
) -> tuple[Pose, float]:
    """Return the pose with one fingertip nearest to a target, and the distance that is left."""
    names = digit_controls(model, digit, offsets=offsets)
    problem = tip_problem(model, pose, digit, target, names)
    start = pose_array(pose, names)
    # The habits fold a finger's reach, so a far target needs a start on its own side of the fold.
    seeded, seeds, tips = _seeds(model, digit)
    seed = pose_array(
        pose.replace(
            **dict(zip(seeded, seeds[((tips - target) ** 2).sum(axis=1).argmin()], strict=True))
        ),
        names,
    )
    if np.linalg.norm(problem(seed)[0]) + _SEED_GAIN * model.table.length < np.linalg.norm(
        problem(start)[0]
    ):
        start = seed
    solved = solve_controls(model, problem, names, start)
    return pose.replace(**dict(zip(names, solved, strict=True))), float(
        np.linalg.norm(problem(solved)[0])
    )


def touch_problem(
    model: HandModel, pose: Pose, finger: str, usual: Array, names: Sequence[str]
) -> Residuals:
    """Return the gap between two pads, then how far they are from facing and from ``usual``."""
    pads = dict(pad_of(model, digit) for digit in ("thumb", finger))
    chain = chain_of(model, pose, pads, names)
    weights = [_STAY if name == f"{finger}_flex" else _HABIT for name in names]
    habit, facing = np.diag(weights) * model.table.length, _FACING * model.table.length

    def residuals(unknowns: Array) -> tuple[Array, Array]:
        (thumb, thumb_jacobian), (other, other_jacobian) = chain(unknowns).values()
        rows = [thumb[0] - other[0], (thumb[1] + other[1]) * facing, habit @ (unknowns - usual)]
        jacobian = [
            thumb_jacobian[0] - other_jacobian[0],
            (thumb_jacobian[1] + other_jacobian[1]) * facing,
            habit,
        ]
        return np.concatenate(rows), np.concatenate(jacobian)

    return residuals


def touch(model: HandModel, pose: Pose, finger: str, pinch: Pose) -> tuple[Pose, float]:
    """Return the pose with the thumb's pad on a finger's, styled as ``pinch``, and the gap."""
    names = [
        name for digit in ("thumb", finger) for name in digit_controls(model, digit, offsets=True)
    ]
    start = pose_array(pinch, names)
    usual = pose_array(pinch.replace(**{f"{finger}_flex": pose.values[f"{finger}_flex"]}), names)
    problem = touch_problem(model, pose, finger, usual, names)
    solved = solve_controls(model, problem, names, start)
    return pose.replace(**dict(zip(names, solved, strict=True))), float(
        np.linalg.norm(problem(solved)[0][:3])
    )


def pad_of(model: HandModel, digit: str) -> tuple[str, Array]:
    """Return a digit's last segment, with the point and the normal of its pad."""
    last = model.last_segment(digit)
    point = np.array((0, last.length * _PAD_ALONG, model.digit(digit).width * _PAD_DEPTH, 1))
    normal = np.array(_PAD_NORMAL)
    flesh = next(row.flesh for row in model.table.segments if row.name == last.name)
    if flesh:
        point = np.append(flesh[-1].centre, 1) * (model.sign, 1, 1, 1) + normal * flesh[-1].radius
    return last.name, np.array([point, normal]) @ last.rest.T


@lru_cache(maxsize=40)
def _seeds(model: HandModel, digit: str) -> tuple[list[str], Array, Array]:
    """Return a digit's parameters, a grid of their values, and the fingertip at each."""
    names = digit_controls(model, digit, offsets=False)
    axes = map(np.linspace, *control_limits(model, names), _SEEDS[len(names)])
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(names))
    mechanism, last = model.mechanism, model.last_segment(digit)
    values = np.zeros((len(grid), len(mechanism.controls)))
    values[:, [list(mechanism.controls).index(name) for name in names]] = grid
    motions = mechanism.motions(values)[:, mechanism.skeleton.index[last.name]]
    return names, grid, transform_points(motions, last.tail)
