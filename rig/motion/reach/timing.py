"""How long a reach takes, how its speed runs, and how far its path bows.

Points are in body space, where the floor is at zero, and times are shares of a duration.
"""

from math import log2

import numpy as np

from ...kinematics.transforms import Array, smoothstep

DWELL = 0.12
"""The seconds for which a hand rests where it takes or leaves a prop."""
_FITTS = 0.36, 0.19
"""Seconds, and seconds a bit."""
_POWERS = 1.4, 1.9
"""The speed is t^a (1 - t)^b."""
_BOWS = 0.19, 0.1
"""How far a path leaves its chord, against the chord's length: at the floor, and above."""


def reach_seconds(start: Array, end: Array, width: float) -> float:
    """Return the time in which a hand goes from one point to a target of some width."""
    return _FITTS[0] + _FITTS[1] * log2(float(np.linalg.norm(end - start)) / width + 1)


def share_gone(times: Array) -> Array:
    """Return the share of its way that a hand has gone. Its speed is a bell that peaks early."""
    knots = np.linspace(0, 1, 201)
    middles = (knots[1:] + knots[:-1]) / 2
    gone = np.append(0, np.cumsum(middles ** _POWERS[0] * (1 - middles) ** _POWERS[1]))
    return np.asarray(np.interp(times, knots, gone / gone[-1]))


def bow_share(start: Array, end: Array) -> float:
    """Return how far a hand's path leaves its chord, against the chord's length."""
    return float(np.interp(smoothstep(0.2, 0.8, min(start[2], end[2])), (0, 1), _BOWS))


def minimum_jerk(times: Array) -> Array:
    """Return the share of the way at shares of the time (Flash and Hogan 1985)."""
    t = np.clip(times, 0, 1)
    return np.asarray(t**3 * (10 - 15 * t + 6 * t * t))
