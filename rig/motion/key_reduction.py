"""Choosing few keys that lines or splines join closely enough."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..anatomy.hand.model import DIGITS, HandModel
from ..anatomy.hand.pose import digit_of
from ..kinematics.curve import hermite
from ..kinematics.transforms import Array, Indices


@dataclass(frozen=True, eq=False)
class SmoothKeys:
    """The keys of one cubic Hermite curve."""

    times: Array
    values: Array
    slopes: Array

    def __call__(self, at: Array) -> Array:
        if len(self.times) == 1:
            return np.full(len(at), self.values[0])
        return hermite(self.times, self.values, self.slopes, at)


def reduce_keys(
    times: Array, values: Array, tolerance: float, join: Callable[[Indices], Array] | None = None
) -> Indices:
    """Return the samples to keep so that no other is further than ``tolerance`` from the lines.

    ``values`` is (samples, parts). It is Douglas and Peucker's method, on all spans at once.
    ``join`` gives the values of some kept samples, where lines do not join them.
    """
    if np.linalg.norm(values - values[0], axis=1).max() <= tolerance:
        return np.zeros(1, dtype=np.intp)
    kept = np.array([0, len(times) - 1])
    while True:
        curve = join(kept) if join else joined(times, values, kept)
        misses = np.linalg.norm(values - curve, axis=1)
        misses[kept] = 0.0
        span = np.searchsorted(kept, np.arange(len(times)), side="right") - 1
        worst = (misses > tolerance) & (misses == np.maximum.reduceat(misses, kept)[span])
        if not worst.any():
            return kept
        kept = np.union1d(kept, np.flatnonzero(worst))


def joined(times: Array, values: Array, kept: Indices) -> Array:
    """Return what linear keys at some samples give at all of them."""
    return np.column_stack([np.interp(times, times[kept], part[kept]) for part in values.T])


def sloped_samples(times: Array, values: Array, slopes: Array, tolerance: float) -> Indices:
    """Return the samples to keep for a spline that has their own slopes."""

    def join(kept: Indices) -> Array:
        return hermite(times[kept], values[kept], slopes[kept], times)

    return reduce_keys(times, values, tolerance, join)


def slopes_of(times: Array, values: Array) -> Array:
    """Return the slopes of a spline that starts and ends at rest."""
    slopes: Array = np.gradient(values, times, axis=0)
    slopes[[0, -1]] = 0
    return slopes


def smooth_keys(times: Array, values: Array, tolerance: float) -> SmoothKeys:
    """Return few keys whose spline stays within a tolerance of one channel's samples."""

    slopes = np.gradient(values, times) if len(times) > 1 else np.zeros(1)

    def keys(kept: Indices) -> SmoothKeys:
        return SmoothKeys(times[kept], values[kept], slopes[kept] * (len(kept) > 1))

    kept = sloped_samples(times, values[:, None], slopes[:, None], tolerance)
    # Splitting leaves keys that later ones made needless. Neighbours are tried in turn.
    for first in (1, 2, 1, 2) if tolerance else ():
        tried = np.arange(first, len(kept) - 1, 2)
        if len(tried):
            fewer = np.delete(kept, tried)
            worst = np.maximum.reduceat(np.abs(keys(fewer)(times) - values), fewer)
            kept = np.delete(kept, tried[worst[fewer.searchsorted(kept[tried]) - 1] <= tolerance])
    return keys(kept)


def smooth_controls(
    model: HandModel, times: Array, values: Array, error: float
) -> dict[str, SmoothKeys]:
    """Return few keys for each control, with which no landmark strays more than ``error``."""

    def landmarks(rows: Array) -> Array:
        return np.concatenate(
            [model.landmarks(each) for each in np.array_split(rows, len(rows) // 2000 + 1)]
        )

    names, exact = list(model.mechanism.controls), landmarks(values)
    digits = np.array([DIGITS.index(digit_of(name)) for name in names])
    nudged = model.landmarks(np.vstack([np.zeros(len(names)), 0.01 * np.eye(len(names))]))
    levers = np.nanmax(np.linalg.norm(nudged[1:] - nudged[0], axis=2), axis=1) / 0.01
    shares = np.full(len(DIGITS), 0.8)
    while True:
        tolerances = error * shares[digits] / levers
        keys = [smooth_keys(times, *each) for each in zip(values.T, tolerances, strict=True)]
        misses = np.linalg.norm(
            landmarks(np.column_stack([each(times) for each in keys])) - exact, axis=2
        )
        is_off = np.nan_to_num(misses)[:, 1:].reshape(-1, 5, 4).max(axis=(0, 2)) > error
        if not is_off.any() or shares.min() < 0.02 or not error:
            return dict(zip(names, keys, strict=True))
        shares[is_off if shares.min() > 0.1 else slice(None)] *= 0.7
