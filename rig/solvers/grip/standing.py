"""How a prop stands by itself, and where a cup has its rim.

A prop rests where its centre is lowest: turning it a little either way would lift that. Points are
(n, 3), and directions are in the prop's own space. The method is our own.
"""

import numpy as np

from ...kinematics.transforms import Array, unit

# By eye.
_FIRST_TURN, _LAST_TURN, _MOST_TURNS = 0.03, 1e-5, 600
"""The radians by which a prop is tipped at first and at last, and how often at most."""
_AROUND = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_ROUND = 0.85
"""A prop whose nearest point is this share as far from its centre as its farthest is a ball."""
_RIM = 0.04
"""The share of its height that is its rim."""


def _heights(points: Array, ups: Array) -> Array:
    """Return how high the origin is over a surface, with each of (n, 3) directions up."""
    return np.asarray(-(points @ ups.T).min(axis=0))


def _round_about(up: Array, angles: Array) -> Array:
    one = unit(np.cross(up, np.eye(3)[np.abs(up).argmin()]))
    return np.outer(np.cos(angles), one) + np.outer(np.sin(angles), np.cross(up, one))


def settled_up(points: Array, centre: Array, up: Array) -> Array:
    """Return the direction that is up once a prop has toppled to rest, from another being so."""
    points, turn = points - centre, _FIRST_TURN
    height, least = _heights(points, up[None])[0], 1e-7 * float(np.ptp(points))
    for number in range(_MOST_TURNS):
        ups = unit(up + turn * _round_about(up, _AROUND + number))
        heights = _heights(points, ups)
        if heights.min() < height - least:
            up, height, turn = ups[heights.argmin()], heights.min(), min(1.5 * turn, _FIRST_TURN)
        elif (turn := turn * 0.7) < _LAST_TURN:
            break
    return up


def steepest_slope(points: Array, centre: Array, up: Array, downhill: Array) -> float:
    """Return the radians of the slope on which a standing prop would topple one way."""
    points = points - centre
    height = float(_heights(points, up[None])[0])
    base = points[points @ up < -height + 0.02 * np.ptp(points @ up)]
    return float(np.arctan2((base @ downhill).max(), height))


def is_round(samples: Array, centre: Array) -> bool:
    """Whether a prop has no way up."""
    radii = np.linalg.norm(samples - centre, axis=1)
    return bool(radii.min() > _ROUND * radii.max())


def rim_of(samples: Array, up: Array) -> tuple[Array, float]:
    """Return the centre and the radius of a prop's top. A handle that is as high is left out."""
    heights = samples @ up
    top = samples[heights > heights.max() - _RIM * np.ptp(heights)]
    ways = _round_about(up, _AROUND)
    ends = np.quantile(top @ ways.T, 0.9, axis=0)
    centre = 2 * (ends @ ways) / len(ways) + up * heights.max()
    return centre, float(np.median((top @ ways.T).max(axis=0) - ways @ centre))
