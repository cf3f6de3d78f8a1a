"""Filters in time for a recording: outliers, gaps and jitter.

Outliers are found by Hampel's filter, gaps are filled by a monotone cubic spline, and jitter is
removed by a Gaussian. None of them lags. Frames are the first axis, NaN marks what is missing, and
the values keep their units and space. These are standard methods, from none of the five papers.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..kinematics.curve import monotone_spline
from ..kinematics.transforms import Array

# Tuning, by eye unless a source is given.
_WINDOW, _DEVIATIONS = 5, 4
"""The frames of Hampel's window, and the median absolute deviations that make an outlier."""
_KERNEL = 3
"""The standard deviations at which the Gaussian is cut off."""


def without_outliers(landmarks: Array, least: float) -> Array:
    """Return landmarks with NaN for those that leap away and back, as Hampel's filter finds them.

    A median follows any steady move exactly, however fast, so a real one is not touched.
    """
    if len(landmarks) < _WINDOW:
        return landmarks
    cleaned = landmarks.copy()
    for number in range(landmarks.shape[1]):
        track = bridged(np.arange(len(landmarks)) * 1.0, landmarks[:, number])
        padded = np.pad(track, ((_WINDOW // 2, _WINDOW // 2), (0, 0)), mode="edge")
        windows = sliding_window_view(padded, _WINDOW, axis=0)
        medians = np.median(windows, axis=2)
        usual = np.linalg.norm(np.median(np.abs(windows - medians[..., None]), axis=2), axis=1)
        cleaned[
            np.linalg.norm(track - medians, axis=1) > np.maximum(_DEVIATIONS * usual, least), number
        ] = np.nan
    return cleaned


def bridged(times: Array, values: Array) -> Array:
    """Return (frames, parts) values with each row that has NaN filled in, without overshoot."""
    known = np.asarray(np.isfinite(values).all(axis=1))
    if known.all() or known.sum() < 2:
        return np.where(known[:, None], values, np.nan_to_num(values[known.argmax()]))
    filled = values.copy()
    filled[~known] = resampled(times[known], values[known], times[~known])
    return filled


def resampled(times: Array, values: Array, at: Array) -> Array:
    """Return (frames, parts) values at other times."""
    times, firsts = np.unique(times, return_index=True)
    if len(times) < 2:
        return np.repeat(values[:1], len(at), axis=0)
    return monotone_spline(times.tolist(), values[firsts], at)


def smoothed(values: Array, width: float) -> Array:
    """Blur (frames, parts) values, with no lag, by a Gaussian of ``width`` frames."""
    reach = min(int(_KERNEL * width + 0.5), len(values) - 1)
    if reach < 1:
        return values
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    padded = np.pad(values, ((reach, reach), (0, 0)), mode="edge")
    return np.column_stack([np.convolve(part, kernel / kernel.sum(), "valid") for part in padded.T])
