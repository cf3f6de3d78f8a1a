"""Gestures in time: their active phase, and the distance between two of them.

The active phase is where the wrist's speed passes a threshold, as in Walter, section 4,
"Segmentation". That threshold has no unit, so ours is a share of the peak. Wrists are (frames, 3)
in any one space.

The distance is the mean of a pose metric over matching frames, as Walter's section 5 proposes along
with the joints' velocities. A clip is the (frames, parts, numbers) features of ``distances``, and
the result has the metric's unit. Matching frames by dynamic time warping (Sakoe and Chiba 1978),
which minimises that mean over all monotone matchings, is our own addition.
"""

import numpy as np

from ...errors import BadValueError
from ...kinematics.transforms import Array
from ..filters import bridged, smoothed
from .distances import METRICS, Metric, all_distances

LONGEST_WARP = 25_000_000
"""The most pairs of frames that time warping compares. Our own choice."""
_WRIST_BLUR = 1.0
"""The frames by which a wrist's path is smoothed before its speed is taken. By eye."""


def active_phase(wrists: Array, threshold: float) -> tuple[int, int]:
    """Return the first and the last frame in which a wrist passes a share of its peak speed."""
    if len(wrists) < 3:
        return 0, len(wrists) - 1
    path = smoothed(bridged(np.arange(len(wrists)) * 1.0, wrists), _WRIST_BLUR)
    speeds = np.linalg.norm(np.gradient(path, axis=0), axis=1)
    active = np.flatnonzero(speeds >= threshold * speeds.max())
    return int(active[0]), int(active[-1])


def clip_distance(
    clips: tuple[Array, Array],
    metric: Metric,
    shares: Array,
    *,
    warp: bool,
    velocity: float,
) -> float:
    """Return the mean distance between the matching frames of two clips' features.

    Without ``warp`` they match frame by frame, the shorter one holding its last pose. ``velocity``
    adds how differently the joints move, as the distance that they would part in that many frames.
    """
    speeds = [np.gradient(each, axis=0) * velocity if len(each) > 1 else 0 * each for each in clips]
    plain, scale = METRICS["POSITIONS"], np.degrees(2) if metric is METRICS["ROTATION"] else 1.0
    if not warp:
        frames = np.arange(max(map(len, clips)))
        one, other, fast, slow = (
            each[np.minimum(frames, len(each) - 1)] for each in (*clips, *speeds)
        )
        squares = metric.squared(one, other) + plain.squared(fast, slow) * scale**2
        return float(np.sqrt(squares @ shares).mean())
    if len(clips[0]) * len(clips[1]) > LONGEST_WARP:
        raise BadValueError(
            f"Time warping compares at most {LONGEST_WARP:,} pairs of frames. Trim the clips."
        )
    costs = all_distances(*clips, metric, shares)
    if velocity:
        costs = np.hypot(costs, scale * all_distances(speeds[0], speeds[1], plain, shares))
    return _warped(costs)


def _warped(costs: Array) -> float:
    """Sakoe and Chiba's symmetric form, where every path weighs the same. A row at a time."""
    above = np.full(costs.shape[1] + 1, np.inf)
    above[0] = 0.0
    for row in costs:
        entering, along = np.minimum(above[1:] + row, above[:-1] + 2 * row), np.cumsum(row)
        above = np.append(np.inf, along + np.minimum.accumulate(entering - along))
    return max(float(above[-1]) / sum(costs.shape), 0.0)
