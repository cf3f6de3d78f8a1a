"""Reducing a sampled motion to a few key poses that all channels share. The method is our own.

Each channel becomes a cubic Hermite spline on the same frames, which is what a Bezier F-curve is
when its handles reach a third of the way to the next key. ``choose_frames`` finds those frames, and
``fitted`` then finds the values and slopes that minimise

    sum over samples of  |weights * (spline - motion)|^2  +  |pins(spline)|^2

where ``pins`` are the weighted misses of points that must stay in place, such as planted feet.
Weights are one over the error that may be made, so that a cost under 1 is within tolerance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import inf, sqrt

import numpy as np
from numpy.typing import NDArray

from ..kinematics.curve import hermite
from ..kinematics.transforms import Array, Indices

_ROUNDS, _HELD = 3, 2.0
"""The most steps of the pins' fit, and the weighted miss under which it needs no further one."""
_GRAZED = 3e-3
"""By how much a channel may pass its bounds."""
_STOP = 1 / _GRAZED**2
_SWAPS = 4
"""Rounds in which the least useful key may move to where the error is worst."""
_DAMPING = 1e-3
"""Against a channel's weight. It settles the keys of spans that have no samples inside."""


@dataclass(frozen=True, eq=False)
class KeyPoses:
    """(keys,) frames, with (keys, channels) values and slopes a frame."""

    frames: Array
    values: Array
    slopes: Array
    misses: Array | None = None
    """The (samples, rows) weighted misses of the pins."""

    def __call__(self, at: Array) -> Array:
        return hermite(self.frames, self.values, self.slopes, at)


@dataclass(frozen=True, eq=False)
class SampledMotion:
    """What the keys are to follow."""

    frames: Array
    values: Array
    """(samples, channels), as are the slopes."""
    slopes: Array
    weights: Array
    """(channels,)"""

    def at(self, kept: Indices) -> KeyPoses:
        """Return the key poses that pass through some of the samples."""
        return KeyPoses(self.frames[kept], self.values[kept], self.slopes[kept])


@dataclass(frozen=True, eq=False)
class Pins:
    """Points that some of the channels must keep in place."""

    channels: Indices
    bounds: Array
    """(2, those channels): the values beyond which a joint would pass its range."""
    linearised: Callable[[Array], tuple[Array, Array]]
    """For (samples, all channels) values: the (samples, rows) weighted misses, and their
    (samples, rows, those channels) derivative."""


def span_errors(motion: SampledMotion, pins: Pins | None) -> Callable[[int, int], float]:
    """Return the worst weighted error between two samples, were they neighbouring keys."""
    frames, values, slopes = motion.frames, motion.values, motion.slopes
    jacobian = pins.linearised(values)[1] if pins else values

    @cache
    def error(first: int, last: int) -> float:
        if last - first < 2:
            return 0.0
        inside, width = slice(first + 1, last), frames[last] - frames[first]
        ends = np.array([values[first], slopes[first], values[last], slopes[last]])
        misses = _basis((frames[inside] - frames[first]) / width, width) @ ends - values[inside]
        squares = np.square(misses * motion.weights).sum(axis=1)
        if pins is not None:
            moved = jacobian[inside] @ misses[:, pins.channels, None]
            squares += np.square(moved).sum(axis=(1, 2))
        return sqrt(squares.max())

    return error


def choose_frames(
    error: Callable[[int, int], float], allowed: Sequence[int], needed: Sequence[int], most: int
) -> Indices:
    """Return at most some of the ``allowed`` samples, with all that are ``needed``, as keys.

    The key that costs least to lose goes, until all are worth keeping and few enough remain. Then
    keys slide between their neighbours, and move from easy spans to hard ones, while that helps.
    """
    allowed = sorted({*allowed, *needed})
    kept = list(allowed)

    def cheapest(keys: list[int]) -> tuple[float, int]:
        triples = zip(keys, keys[1:], keys[2:], strict=False)
        return min(((error(a, c), b) for a, b, c in triples if b not in needed), default=(0, -1))

    def loss(place: int) -> float:
        is_needed = kept[place] in needed or not 0 < place < len(kept) - 1
        return inf if is_needed else error(kept[place - 1], kept[place + 1])

    losses = [loss(place) for place in range(len(kept))]
    while (least := min(losses)) < (inf if len(kept) > most else 1):
        place = losses.index(least)
        del kept[place], losses[place]
        losses[place - 1 : place + 1] = loss(place - 1), loss(place)
    kept = _slid(error, kept, allowed, needed)
    for _ in range(_SWAPS):
        worst, first, last = max((error(a, b), a, b) for a, b in pairwise(kept))
        inside = [each for each in allowed if first < each < last]
        if worst < 1 or not inside:
            break
        tried = sorted([*kept, inside[len(inside) // 2]])
        tried = _slid(error, tried, allowed, needed)
        if len(tried) > most:
            tried.remove(cheapest(tried)[1])
        tried = _slid(error, tried, allowed, needed)
        if worst_error(error, tried) >= worst:
            break
        kept = tried
    return np.array(kept)


def worst_error(error: Callable[[int, int], float], kept: Sequence[int]) -> float:
    """Return the largest error that some keys leave."""
    return max(error(a, b) for a, b in pairwise(kept))


def _slid(
    error: Callable[[int, int], float], kept: list[int], allowed: list[int], needed: Sequence[int]
) -> list[int]:
    """Return the keys after each has slid to where its two spans have the least error."""
    kept, has_moved = list(kept), True
    while has_moved:
        has_moved = False
        for n in (n for n in range(1, len(kept) - 1) if kept[n] not in needed):
            before, own, after = kept[n - 1 : n + 2]
            place = allowed.index(own)
            near = [
                each for each in allowed[max(place - 2, 0) : place + 3] if before < each < after
            ]
            costs = {each: error(before, each) ** 4 + error(each, after) ** 4 for each in near}
            if costs[best := min(costs, key=costs.__getitem__)] < 0.99 * costs[own]:
                kept[n], has_moved = best, True
    return kept


def fitted(
    motion: SampledMotion, kept: Indices, exact: Sequence[int], pins: Pins | None
) -> KeyPoses:
    """Return the key poses on some samples that follow a motion best.

    At the ``exact`` samples they keep the motion's own values and slopes. Channels that move no pin
    are fitted linearly. The others take a few steps of Gauss and Newton's method.
    """
    frames, start = motion.frames[kept], motion.at(kept)
    unknowns = np.stack([start.values, start.slopes], axis=1).reshape(2 * len(kept), -1)
    spans = frames[1:-1].searchsorted(motion.frames, side="right")
    widths = np.diff(frames)[spans]
    local = _basis((motion.frames - frames[spans]) / widths, widths)
    design = np.zeros((len(motion.frames), len(unknowns)))
    np.put_along_axis(design, 2 * spans[:, None] + np.arange(4), local, axis=1)
    is_free = np.repeat(~np.isin(kept, exact), 2)
    free = design[:, is_free]
    normal = free.T @ free + _DAMPING * np.eye(free.shape[1])
    unknowns[is_free] += np.linalg.solve(normal, free.T @ (motion.values - design @ unknowns))

    if pins is None:
        return KeyPoses(frames, unknowns[::2], unknowns[1::2])

    own, squares = pins.channels, motion.weights[pins.channels] ** 2
    is_beyond, diagonal = np.zeros((len(motion.frames), len(own)), bool), np.arange(len(own))
    for number in range(_ROUNDS + 1):
        values = design @ unknowns
        misses, jacobian = pins.linearised(values)
        is_beyond |= (excess := values[:, own] - np.clip(values[:, own], *pins.bounds)) != 0
        worst = float(max(np.abs(misses).max(), np.abs(excess).max() / _GRAZED))
        if number == _ROUNDS or (number and worst < _HELD):
            break
        stops = is_beyond * _STOP
        metrics = jacobian.swapaxes(1, 2) @ jacobian
        metrics[:, diagonal, diagonal] += squares + stops
        solve = _banded_solver(spans, local, metrics, is_free, _DAMPING * squares)
        pulls = (motion.values - values)[:, own] * squares - (misses[:, None] @ jacobian)[:, 0]
        unknowns[:, own] += solve(design.T @ (pulls - stops * excess) * is_free[:, None])
    return KeyPoses(frames, unknowns[::2], unknowns[1::2], misses)


def _banded_solver(
    spans: Indices, local: Array, metrics: Array, is_free: NDArray[np.bool_], damping: Array
) -> Callable[[Array], Array]:
    """Factorise the normal equations, in which each key bears only on its two neighbours.

    ``local`` is each sample's (4,) basis within its span, and ``metrics`` its (channels, channels)
    weight. The result solves for a (2 * keys, channels) right side, by block elimination.
    """
    count, width = len(is_free) // 2, len(damping)
    size = 2 * width
    diagonal = np.tile(np.diag(np.tile(damping, 2)), (count, 1, 1))
    above = np.zeros((count, size, size))
    for span in range(count - 1):
        basis = local[spans == span] * is_free[2 * span : 2 * span + 4]
        products = (basis[:, :, None] * basis[:, None, :]).reshape(-1, 16)
        block = products.T @ metrics[spans == span].reshape(len(basis), -1)
        block = block.reshape(4, 4, width, width).swapaxes(1, 2).reshape(2 * size, 2 * size)
        diagonal[span] += block[:size, :size]
        diagonal[span + 1] += block[size:, size:]
        above[span] = block[:size, size:]
    inverses = [np.linalg.inv(diagonal[0])]
    for key in range(1, count):
        carried = above[key - 1].T @ inverses[-1] @ above[key - 1]
        inverses.append(np.linalg.inv(diagonal[key] - carried))

    def solve(right: Array) -> Array:
        steps = right.reshape(count, size).copy()
        for key in range(1, count):
            steps[key] -= above[key - 1].T @ (inverses[key - 1] @ steps[key - 1])
        later = np.zeros(size)
        for key in reversed(range(count)):
            steps[key] = later = inverses[key] @ (steps[key] - above[key] @ later)
        return steps.reshape(-1, width)

    return solve


def _basis(t: Array, widths: Array | float) -> Array:
    """Return the (samples, 4) shares of a span's first value and slope, and of its last."""
    rest = 1 - t
    rise = t * t * (1 + 2 * rest)
    return np.array([1 - rise, widths * t * rest * rest, rise, -widths * t * t * rest]).T
