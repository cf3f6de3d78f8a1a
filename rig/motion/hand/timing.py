"""When each digit passes each pose of a motion.

Every digit goes through the same poses at the same pace, each a little later than its neighbour.
The little finger leads. The thumb is last while the hand closes, and first while it opens. Times
are frames. This overlap is our own: van Nierop et al. 2007 give the postures, but no timing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.model import DIGITS
from ...anatomy.hand.pose import Pose, pose_array

# Tuning, by eye unless a source is given.
_LAG = {"little": 0.0, "ring": 0.25, "middle": 0.5, "index": 0.75}
"""Shares of the longest lag. The little finger leads, as in a real hand."""
_MOST_LAG = 0.8
"""The longest lag at full overlap, as a share of the shortest step between two poses."""
_SAME = 0.02
"""Keys that are fewer frames apart are one."""

Keys = list[tuple[float, Pose]]
"""When one digit has each of its poses."""


@dataclass(frozen=True, eq=False)
class Leg:
    """A part of a motion, between two poses in which the whole hand can rest."""

    poses: Sequence[Pose]
    progress: Sequence[float] = (0.0, 1.0)
    """Where the poses lie, from 0 to 1. The hand is still before the first and after the last."""
    length: float = 1.0
    """Against those of the other legs."""
    own: Mapping[str, Keys] = field(default_factory=dict)
    """The keys from 0 to 1 of digits that have a timing of their own."""

    @property
    def steps(self) -> int:
        """The least frames that it needs."""
        return max(map(len, (self.poses, *self.own.values()))) - 1

    def reversed(self) -> "Leg":
        """Return it backwards."""
        own = {name: [(1 - at, pose) for at, pose in keys[::-1]] for name, keys in self.own.items()}
        return Leg(self.poses[::-1], [1 - at for at in self.progress[::-1]], self.length, own)

    def split(self, stops: Sequence[int]) -> list["Leg"]:
        """Return it as several legs, from each of some of its poses to the next."""
        legs = []
        for first, last in pairwise(stops):
            shares = np.subtract(self.progress[first : last + 1], self.progress[first])
            progress = (shares / shares[-1]).tolist()
            legs.append(Leg(self.poses[first : last + 1], progress, self.length * shares[-1]))
        return legs

    def keys(self, start: float, end: float, overlap: float) -> dict[str, Keys]:
        """Return each digit's keys between two frames."""
        low, high = self.progress[0], self.progress[-1]
        first = start if low == 0 else float(_whole([start, start + low * (end - start), end])[1])
        last = end if high == 1 else float(_whole([start, start + high * (end - start), end])[1])
        progress = [(each - low) / (high - low) for each in self.progress]
        found = {}
        for digit, frames in key_frames(self.poses, progress, first, last, overlap).items():
            found[digit] = [*zip(frames, self.poses, strict=True)]
            if low > 0:
                found[digit].insert(0, (start, self.poses[0]))
            if high < 1:
                found[digit].append((end, self.poses[-1]))
        for digit, own in self.own.items():
            frames = _whole([start + at * (end - start) for at, _ in own])
            found[digit] = [*zip(frames, (pose for _, pose in own), strict=True)]
        return found


def _whole(frames: Sequence[float], least: float = 1.0) -> list[float]:
    """Return frames with all but the two ends whole, if they so keep far enough apart."""
    whole = [frames[0], *(float(np.floor(each + 0.5 + 1e-6)) for each in frames[1:-1]), frames[-1]]
    return whole if np.diff(whole).min() >= least else list(frames)


def leg_keys(
    legs: Sequence[Leg], start: float, end: float, overlap: float, hold: float
) -> dict[str, Keys]:
    """Return each digit's keys for legs that fill some frames, with holds round each leg."""
    moving = end - start - hold * (len(legs) + 1)
    lengths = np.cumsum([0, *(each.length for each in legs)])
    exact = start + moving * lengths / lengths[-1] + hold * np.arange(len(lengths))
    arrivals = _whole([start, *exact[1:-1], end - hold], hold + 1)
    found: dict[str, Keys] = {digit: [] for digit in DIGITS}
    for leg, (first, last) in zip(legs, pairwise(arrivals), strict=True):
        for digit, keys in leg.keys(first + hold, last, overlap).items():
            own = found[digit]
            if hold and not own:
                own.append((start, keys[0][1]))
            own += keys[1:] if own and keys[0][0] - own[-1][0] < _SAME else keys
    for own in found.values() if hold else ():
        own.append((end, own[-1][1]))
    return found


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
