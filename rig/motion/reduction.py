"""Choosing few keys that straight lines join closely enough."""

import numpy as np

from ..kinematics.transforms import Array, Indices


def reduce_keys(times: Array, values: Array, tolerance: float) -> Indices:
    """Return the samples to keep so that no other is further than ``tolerance`` from the lines.

    ``values`` is (samples, parts). It is Douglas and Peucker's method, on all spans at once.
    """
    if np.linalg.norm(values - values[0], axis=1).max() <= tolerance:
        return np.zeros(1, dtype=np.intp)
    kept = np.array([0, len(times) - 1])
    while True:
        misses = np.linalg.norm(values - joined(times, values, kept), axis=1)
        span = np.searchsorted(kept, np.arange(len(times)), side="right") - 1
        worst = (misses > tolerance) & (misses == np.maximum.reduceat(misses, kept)[span])
        if not worst.any():
            return kept
        kept = np.union1d(kept, np.flatnonzero(worst))


def joined(times: Array, values: Array, kept: Indices) -> Array:
    """Return what linear keys at some samples give at all of them."""
    return np.column_stack([np.interp(times, times[kept], part[kept]) for part in values.T])
