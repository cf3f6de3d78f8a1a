"""Calibrating the hand's tables to one person, from landmarks in many poses.

The unknowns are the shape's numbers s of ``anatomy.hand.variation``, in standard deviations from
the default hand, and each frame's own pose q. It minimises::

    sum over frames of |landmarks(s, q) - targets|^2 / noise^2  +  |s|^2

by Gauss-Newton, with the poses eliminated by a Schur complement and wild landmarks weighted down.
The prior holds what the poses do not show, such as an ovoid shift in a joint that never bends.

Targets are (frames, 21, 3) metres of a right hand of about the default size, with NaN for what was
not seen. The method is our own: van Nierop et al. 2007, section 7, set their tables by eye.
"""

from collections.abc import Generator

import numpy as np

from ...anatomy.hand import variation
from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import HandModel
from ...anatomy.recognition.landmarks import link_lengths, middle
from ...kinematics.transforms import Array, inverse, transform_points
from .fit_landmarks import PALM, FitProblem, align, fit_frames

# Tuning, by eye unless a source is given.
FRAMES = 60
"""The most frames that are fitted."""
_MEASURED_FRAMES, _POOL = 500, 8 * FRAMES
"""The most frames that give the first guess, and that the fitted ones are chosen from."""
_CROWDING = 0.3
"""The power of its size by which a group of like poses is sooner split."""
_ROUNDS, _POSE_STEPS = 4, 4
"""The steps of the shape, and those of the poses after each."""
_STEP, _LONGEST_STEP, _FARTHEST = 0.02, 1.5, 4
"""Standard deviations: of a finite difference, of one step, and of the first guess."""
_WILD, _POSE_DAMPING = 0.02, 0.003
"""Shares of the length: the miss from which a landmark counts less, and the poses' damping."""
_NOISE_OF_MEDIAN = 1.5
"""The noise, relative to the median miss."""
_LEAST_NOISE = 0.004, 0.02
"""Shares of the length: a landmark is never trusted more, with many frames and with one."""


def calibrate(targets: Array, *, offsets: bool) -> Generator[float, None, HandModel]:
    """Return a right hand that fits landmarks of about the default size. Yield progress."""
    numbers, targets = _measured(targets), _varied_frames(targets)
    model = _model(numbers)
    fitted = fit_frames(model, targets, offsets=offsets)
    for done in range(_ROUNDS):
        yield done / _ROUNDS
        if done % 2 == 0:  # They are most of the cost, and change little.
            jacobian = _shape_jacobian(numbers, model, fitted.values)
        problem = FitProblem(model, targets, fitted, offsets=offsets)
        numbers = _improved(numbers, problem, jacobian, model.table.length)
        model = _model(numbers)
        if done < _ROUNDS - 1:
            fitted = FitProblem(model, targets, fitted, offsets=offsets).solve(steps=_POSE_STEPS)
    return model


def _model(numbers: Array) -> HandModel:
    digits = numbers[:-1].reshape(5, variation.WIDTH)
    return HandModel(variation.varied(default_table().without_motors(), digits, numbers[-1]))


def _measured(targets: Array) -> Array:
    """Return the numbers that can be read straight off the landmarks: knuckles and lengths."""
    numbers = np.zeros(5 * variation.WIDTH + 1)
    digits, usual = numbers[:-1].reshape(5, -1), _model(numbers).landmarks(np.zeros(20))
    targets = targets[:: len(targets) // _MEASURED_FRAMES + 1]
    local = transform_points(inverse(align(usual[PALM], targets[:, PALM]))[:, None], targets)

    moved = local[:, 1::4] - np.nan_to_num(local[:, :1]) - usual[1::4]
    digits[:, variation.BASE] = (
        np.nan_to_num(middle(moved)) / variation.BASE_SPREAD / default_table().length
    )
    links = np.log(link_lengths(local) / link_lengths(usual) + 1e-9)
    digits[:, variation.LINKS] = (
        np.nan_to_num(middle(links)).reshape(5, 4)[:, 1:] / variation.LINK_SPREAD
    )
    return np.clip(numbers, -_FARTHEST, _FARTHEST)


def _varied_frames(targets: Array) -> Array:
    """Return one frame from each of the groups of like poses, so that a long hold counts once."""
    if len(targets) <= FRAMES:
        return targets
    pool = targets[np.linspace(0, len(targets) - 1, min(len(targets), _POOL)).astype(int)]
    shapes = np.nan_to_num(np.linalg.norm(pool[:, 4::4, None] - pool[:, None, [0, 4, 12]], axis=-1))
    groups = [np.arange(len(pool))]
    while len(groups) < FRAMES:
        spreads = [
            np.ptp(shapes[g], axis=0).max() * (len(g) - 1) ** _CROWDING + 1e-9 * len(g)
            for g in groups
        ]
        group = groups.pop(int(np.argmax(spreads)))
        along = shapes[group].reshape(len(group), -1)
        groups += np.array_split(group[along[:, along.std(axis=0).argmax()].argsort()], 2)
    return np.asarray(pool[[group[len(group) // 2] for group in groups]])


def _improved(numbers: Array, problem: FitProblem, jacobian: Array, size: float) -> Array:
    misses, own = problem(problem.start, np.arange(len(jacobian)))
    own = own.astype(float)
    shared = np.zeros((*misses.shape, len(numbers)))
    known = problem.weights.transpose(2, 0, 1)[..., None]
    shared[:, :63] = (jacobian * known).reshape(len(jacobian), 63, -1)

    # A control on its limit cannot take up an error, and a wild landmark counts for less.
    own *= ~problem.on_limits()[:, None]
    distances = np.linalg.norm(misses[:, :63].reshape(-1, 21, 3), axis=2)
    # The square root of the weight of a pseudo-Huber loss.
    trust = np.ones(misses.shape)
    trust[:, :63] = np.repeat((1 + (distances / (_WILD * size)) ** 2) ** -0.25, 3, axis=1)
    own, shared, misses = own * trust[..., None], shared * trust[..., None], misses * trust

    across = own.transpose(0, 2, 1)
    curvature = across @ own + (_POSE_DAMPING * size) ** 2 * np.eye(own.shape[2])
    both = np.concatenate([shared, misses[..., None]], axis=2)
    left = (both - own @ np.linalg.solve(curvature, across @ both)).reshape(-1, len(numbers) + 1)
    noise = max(
        _NOISE_OF_MEDIAN * float(np.median(distances)) / size,
        _LEAST_NOISE[0] + _LEAST_NOISE[1] / len(jacobian),
    )
    normal = left.T @ both.reshape(left.shape) / (noise * size) ** 2
    step = np.linalg.solve(normal[:-1, :-1] + np.eye(len(numbers)), -normal[:-1, -1] - numbers)
    improved = numbers + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
    improved[-1] = max(improved[-1], -1.0)
    return np.asarray(improved)


def _shape_jacobian(numbers: Array, model: HandModel, values: Array) -> Array:
    """Return (frames, 21, 3, numbers) by differences, for the five digits at once."""
    base, jacobian = model.landmarks(values), np.zeros((len(values), 21, 3, len(numbers)))
    for column in range(variation.WIDTH):
        nudged = numbers.copy()
        nudged[column : -1 : variation.WIDTH] += _STEP
        change = (_model(nudged).landmarks(values) - base) / _STEP
        for digit in range(5):
            own = slice(1 + 4 * digit, 5 + 4 * digit)
            jacobian[:, own, :, digit * variation.WIDTH + column] = change[:, own]
    jacobian[..., -1] = (
        _model(np.append(numbers[:-1], numbers[-1] + _STEP)).landmarks(values) - base
    ) / _STEP
    return jacobian
