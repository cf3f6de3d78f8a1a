"""What the hand does in a style of throwing: its wrist, its forearm and its fingers.

Fradet et al. end their model at the wrist, and the shared recordings have no hands. So all this is
our own, and set by eye. Times are a style's own seconds from the release, and angles are radians.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...kinematics.curve import monotone_spline
from ...kinematics.transforms import Array

Opening = Mapping[str, tuple[float, float, float]]
"""When each digit starts to open, is open and has relaxed, in lengths of the prop's roll."""

_THUMB_FIRST: Opening = {
    "thumb": (-1.6, -0.7, 3.0),
    "little": (-1.4, -0.55, 2.0),
    "ring": (-1.2, -0.4, 2.3),
    "middle": (-1.05, -0.2, 2.6),
    "index": (-0.95, -0.05, 2.9),
}
_TOGETHER: Opening = {
    "thumb": (-2.2, -0.8, 6.0),
    "little": (-2.0, -0.7, 5.0),
    "ring": (-1.9, -0.65, 5.3),
    "middle": (-1.8, -0.6, 5.6),
    "index": (-1.8, -0.6, 6.0),
}


@dataclass(frozen=True, eq=False)
class Delivery:
    """How a style lets go of its prop."""

    wrist: Array
    forearm: Array
    """(points, 2) each: times, with the flexion and with the pronation."""
    fingers: Opening
    roll: tuple[float, float, float]
    """For how long the prop rolls; how far along the hand and off it, in lengths of the hand."""
    hands: int = 1
    lob: float = 0.55
    """The usual time of flight, as a share of that of the slowest throw."""
    is_toss: bool = False
    """Whether it is gentle: the trunk stays upright, and the legs are the style's own."""

    def wrist_at(self, times: Array) -> Array:
        """Return the wrist's flexion."""
        return _held_spline(self.wrist, times)

    def forearm_at(self, times: Array) -> Array:
        """Return the forearm's pronation, before the aim turns the palm to the flight."""
        return _held_spline(self.forearm, times)


def _held_spline(points: Array, times: Array) -> Array:
    knots = [points[0, 0] - 1, *points[:, 0], points[-1, 0] + 1]
    return monotone_spline(knots, np.pad(points[:, 1], 1, mode="edge"), times)


def curve(times: Sequence[float], degrees: Sequence[float]) -> Array:
    """Return the points of a wrist or a forearm."""
    return np.column_stack([times, np.radians(degrees)])


def overarm(events: Sequence[float], end: float) -> Delivery:
    """Return a hard throw's: the palm turns behind the ball, and the wrist is cocked and snaps."""
    cocking, swing, _, after = events
    snap = [cocking, swing, 0.2 * swing, 0, 0.12 * after, after, 2 * after]
    return Delivery(
        curve(snap, [-8, -22, -36, -16, 32, 10, 0]),
        curve([cocking, swing, after / 2, end], [0, 60, 60, 0]),
        _THUMB_FIRST,
        (0.04, 0.3, 0.06),
    )


def relaxed(events: Sequence[float], end: float) -> Delivery:
    """Return that of a gentle overarm throw, whose wrist does much of the work."""
    cocking, swing, _, after = events
    flick = [cocking, swing, 0.35 * swing, 0, 0.5 * after, 1.3 * after, end]
    return Delivery(
        curve(flick, [-6, -24, -46, -24, 24, 20, 0]),
        curve([cocking, swing, after, end], [0, 55, 60, 0]),
        _THUMB_FIRST,
        (0.06, 0.25, 0.08),
        lob=0.65,
        is_toss=True,
    )


def underarm(events: Sequence[float], end: float) -> Delivery:
    """Return that of a swing from below, whose palm is up and whose fingers open together."""
    cocking, swing, _, after = events
    return Delivery(
        curve([cocking, swing, 0.3 * swing, 0, after, end], [0, -4, -22, -12, 12, 0]),
        curve([cocking, swing, after / 2, end], [-25, -60, -60, 0]),
        _TOGETHER,
        (0.06, 0.2, 0.12),
        lob=0.85,
        is_toss=True,
    )


def two_handed(events: Sequence[float], end: float, pronation: float, lob: float) -> Delivery:
    """Return that of two palms which part, and then turn by some degrees."""
    after = events[3]
    return Delivery(
        curve([0, 0.6 * after, end], [0, 14, 0]),
        curve([0, 0.6 * after, end], [0, pronation, 0]),
        _TOGETHER,
        (0.06, 0.12, 0.12),
        hands=2,
        lob=lob,
        is_toss=True,
    )
