"""The fewest key poses under which some contacts hold."""

from collections.abc import Sequence

import numpy as np

from ..kinematics.transforms import Array
from .key_poses import KeyPoses, Pins, SampledMotion, choose_frames, fitted, span_errors

# By eye.
_ATTEMPTS = (12.0, 6.0, 3.0, 1.5, 0.8), (3.0, 1.0, 0.3)
"""The errors allowed before keys are fitted, which lessens them: on whole frames, and between."""
_PARTS, _LONG = (4, 5, 6), 1000
"""Into how many samples a frame may be cut. A longer range has half as many."""


def sampled_frames(start: float, end: float, corners: Array) -> Array:
    """Return both ends of a range, and the whole frames and their parts that lie between.

    The parts meet some ``corners`` if they can, such as the keys of a clip at another rate.
    """
    parts = min(_PARTS, key=lambda n: np.abs(corners * n - (corners * n).round()).sum().round())
    parts = parts if end - start < _LONG else parts // 2
    inside = np.arange(np.floor(start * parts), np.ceil(end * parts)) / parts
    return np.concatenate([[start], inside[(start + 0.1 < inside) & (inside < end - 0.1)], [end]])


def holding_keys(motion: SampledMotion, pins: Pins, needed: Sequence[float] = ()) -> KeyPoses:
    """Return few key poses at which no weighted miss of a pin passes 1, or else the best ones.

    Those at the ``needed`` frames are among them.
    """
    frames, error = motion.frames, span_errors(motion, pins)
    ends = [0, len(frames) - 1]
    kept = {*ends, *(int(np.abs(frames - each).argmin()) for each in needed)}
    tried: list[tuple[float, KeyPoses]] = []
    grids = np.flatnonzero(frames % 1 == 0).tolist(), list(range(len(frames)))
    for allowed, allowance in ((grids[n], each) for n in (0, 1) for each in _ATTEMPTS[n]):

        def scaled(first: int, last: int, allowance: float = allowance) -> float:
            return error(first, last) / allowance

        poses = fitted(
            motion, choose_frames(scaled, allowed, sorted(kept), len(frames)), ends, pins
        )
        assert poses.misses is not None
        worst = np.linalg.norm(poses.misses.reshape(len(frames), -1, 3), axis=2).max()
        strayed = np.abs((poses(frames) - motion.values) * motion.weights).max()
        tried.append((float(max(worst, strayed)), poses))
        if tried[-1][0] < 1:
            break
    return min(tried, key=lambda each: each[0])[1]
