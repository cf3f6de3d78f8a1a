"""When each digit passes each pose of a motion.

Every digit goes through the same poses at the same pace, each a little later than its neighbour.
The little finger leads. The thumb is last while the hand closes, and first while it opens. Times
are frames. This overlap is our own: van Nierop et al. 2007 give the postures, but no timing.
"""

from collections.abc import Sequence

import numpy as np

from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.model import DIGITS
from ...anatomy.hand.pose import Pose, pose_array

# Tuning, by eye unless a source is given.
_LAG = {"little": 0.0, "ring": 0.25, "middle": 0.5, "index": 0.75}
"""Shares of the longest lag. The little finger leads, as in a real hand."""
_MOST_LAG = 0.8
"""The longest lag at full overlap, as a share of the shortest step between two poses."""


def key_frames(
    poses: Sequence[Pose], progress: Sequence[float], start: float, end: float, overlap: float
) -> dict[str, list[float]]:
    """Return the frame at which each digit has each pose. Together they fill ``start`` to ``end``.

    ``progress`` places the poses from 0 to 1. At an ``overlap`` of 1 the last digit is behind the
    first by most of the shortest step. Frames are whole where that keeps their order.
    """
    shares = np.array(progress)
    share = _MOST_LAG * overlap * np.diff(shares).min()
    lag = (end - start) * share / (1 + share)
    # The thumb waits for closing fingers, and gets out of the way of opening ones.
    closure = [pose_array(pose, [f"{finger}_flex" for finger in FINGERS]).sum() for pose in poses]
    lags = {**_LAG, "thumb": (np.gradient(closure) >= 0).astype(float)}
    frames = np.array(
        [start + lag * lags[digit] + shares * (end - start - lag) for digit in DIGITS]
    )
    whole = np.clip(frames.round(), start, end)
    frames = whole if np.diff(whole).min() >= 1 else frames
    return dict(zip(DIGITS, frames.tolist(), strict=True))
