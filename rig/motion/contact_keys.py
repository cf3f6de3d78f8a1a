"""The fewest key poses under which some contacts hold."""

from collections.abc import Sequence

import numpy as np

from ..kinematics.transforms import Array
from .key_poses import KeyPoses, Pins, SampledMotion, choose_frames, fitted, span_errors

# By eye.
_ATTEMPTS = (12.0, True), (6.0, True), (3.0, True), (1.5, True), (0.8, True), (1.5, False)
_ATTEMPTS += (0.6, False), (0.25, False)
"""The errors allowed before the keys are fitted, which lessens them, and whether those keys must
lie on whole frames."""
_SAMPLES_A_FRAME, _MOST_SAMPLES = 4, 4000


def sampled_frames(start: float, end: float) -> Array:
    """Return both ends of a range, and the whole frames and their parts that lie between."""
    parts = _SAMPLES_A_FRAME if (end - start) * _SAMPLES_A_FRAME < _MOST_SAMPLES else 2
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
    for allowance, is_whole in _ATTEMPTS:
        allowed = np.flatnonzero(frames % (1 if is_whole else 0.5) == 0).tolist()

        def scaled(first: int, last: int, allowance: float = allowance) -> float:
            return error(first, last) / allowance

        poses = fitted(motion, choose_frames(scaled, allowed, sorted(kept), len(frames)), ends, pins)
        assert poses.misses is not None
        worst = np.linalg.norm(poses.misses.reshape(len(frames), -1, 3), axis=2).max()
        strayed = np.abs((poses(frames) - motion.values) * motion.weights).max()
        tried.append((float(max(worst, strayed)), poses))
        if tried[-1][0] < 1:
            break
    return min(tried, key=lambda each: each[0])[1]
