"""How long a reach takes, how its speed runs, and how far its path bows.

Points are in body space, where the floor is at zero, and times are shares of a duration.

The constants are fitted to takes of the CMU Graphics Lab's database: 54 reaches by its subjects 26,
69 and 144, and a drink each by 13, 22 and 23. ``tools/measures/reach_timing.py`` measures them.
"""

from math import log2, radians
from typing import NamedTuple

import numpy as np

from ...kinematics.transforms import Array, smoothstep


class Drink(NamedTuple):
    """The seconds of each part of a drink, and how the head goes along."""

    raising: float
    """From before the chest to the lips."""
    tipping: float
    holding: float
    head_tilt: float
    """The radians by which the head has tipped back in the world, with the trunk's share."""


DRINK = Drink(0.58, 0.75, 0.29, radians(36))
"""The medians of the three drinks of soda. A sip from a full mug needs less tilt."""
DWELL = 0.11
"""The seconds for which a hand rests where it takes or leaves a prop: the median at the floor."""
STEP_SECONDS = 0.65
"""From the lift of a heel until that foot rests: the median of the last steps to a prop."""
STEPPED_DISTANCE = 0.36
"""How far along the floor the wrist then is from between the ankles. The props lay on the floor."""
AT_ONCE = 0.2
"""The seconds of the shortest reach. By eye, as no recorded one is under 0.4 m."""
_PACES = 0.64, 0.75
"""The seconds for each of the ``time_terms``."""
_DIPS = 0.25, 0.75
"""The heights between which the whole body goes down with the hand. By eye."""
_PER_BIT, _USUAL_WIDTH = 0.06, 0.05
"""The seconds for each bit by which Fitts's index is above that of a usual target. By eye."""
_POWERS = 1.26, 1.52
"""The speed is t^a (1 - t)^b. Without a step it peaks at 45% of the time, at 1.7 times its mean."""
_BOWS = 0.17, 0.1
"""How far a path leaves its chord, against the chord's length: at the floor, and above."""


def time_terms(start: Array, end: Array) -> Array:
    """Return what a reach's time grows with: its length's cube root, and how far the body dips."""
    heights = np.clip((start[2], end[2]), *_DIPS)
    return np.array([np.linalg.norm(end - start) ** (1 / 3), abs(heights[1] - heights[0])])


def reach_seconds(start: Array, end: Array, width: float) -> float:
    """Return the time in which a hand goes from one point to a target of some width."""
    length = float(np.linalg.norm(end - start))
    bits = log2(length / width + 1) - log2(length / _USUAL_WIDTH + 1)
    return AT_ONCE + float(time_terms(start, end) @ _PACES) + _PER_BIT * bits


def share_gone(times: Array) -> Array:
    """Return the share of its way that a hand has gone. Its speed is a bell that peaks early."""
    knots = np.linspace(0, 1, 201)
    middles = (knots[1:] + knots[:-1]) / 2
    gone = np.append(0, np.cumsum(middles ** _POWERS[0] * (1 - middles) ** _POWERS[1]))
    return np.asarray(np.interp(times, knots, gone / gone[-1]))


def bow_share(start: Array, end: Array) -> float:
    """Return how far a hand's path leaves its chord, against the chord's length."""
    return float(np.interp(smoothstep(0.3, 0.8, min(start[2], end[2])), (0, 1), _BOWS))


def minimum_jerk(times: Array) -> Array:
    """Return the share of the way at shares of the time (Flash and Hogan 1985)."""
    t = np.clip(times, 0, 1)
    return np.asarray(t**3 * (10 - 15 * t + 6 * t * t))
