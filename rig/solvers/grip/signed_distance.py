"""Signed distances to a prop, whose mesh may be open, concave or inside out.

The magnitude is the distance to the nearest point of the surface. The sign does not trust the
normals: a point is inside, and negative, if five rays that leave that nearest point all meet the
prop again. A distance changes no faster than its point moves, so the cache asks the mesh again only
about points that may have come near.

Points are (n, 3) in hand millimetres. The method is our own.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, unit

# Tuning, by eye unless a source is given.
_SIDEWAYS = 0.3
"""How much the four side rays of ``_enclosed`` lean towards the first."""
_SURE = 0.99
"""The share of the way to the surface and back out that a point may go without a new test."""
_SKEW = 0.48, 0.6, 0.64
"""A unit vector that is unlikely to be the normal of a modelled face."""


class PropSurface(Protocol):
    """What can be asked of a prop's mesh."""

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of the surface to each point."""

    def hits(self, points: Array, directions: Array) -> NDArray[np.bool_]:
        """Return which rays meet the surface."""


def distances(surface: PropSurface, points: Array) -> Array:
    """Return each point's distance to the surface, which is negative inside the prop."""
    return SignedDistanceCache(surface, len(points))(points, np.inf)[0]


class SignedDistanceCache:
    """The distances of a set of moving points. It asks again only about those that may be near."""

    def __init__(self, surface: PropSurface, count: int) -> None:
        self._surface = surface
        self._points, self._directions = np.full((count, 3), 1e9), np.zeros((count, 3))
        self._distances = np.zeros(count)

    def __call__(self, points: Array, within: Array | float) -> tuple[Array, Array]:
        """Return (n,) distances and (n, 3) gradients. Past ``within`` they are lower bounds."""
        moved = np.linalg.norm(points - self._points, axis=1)
        bounds = self._distances - moved
        asked = np.flatnonzero((bounds < within) & (moved > 0))
        offsets = points[asked] - self._surface.nearest(points[asked]) + 1e-9
        lengths, away = np.linalg.norm(offsets, axis=1), unit(offsets)
        inside = self._distances[asked] < 0
        # Only a point that has gone as far as to the surface and on can have changed sides.
        unsure = moved[asked] > _SURE * (np.abs(self._distances[asked]) + lengths)
        inside[unsure] = _enclosed(self._surface, points[asked[unsure]], away[unsure])
        signs = np.where(inside, -1.0, 1.0)
        self._points[asked], self._directions[asked] = points[asked], away * signs[:, None]
        self._distances[asked] = bounds[asked] = lengths * signs
        return bounds, self._directions


def _enclosed(surface: PropSurface, points: Array, away: Array) -> NDArray[np.bool_]:
    """A point is inside if five rays that leave its nearest face all meet the prop again."""
    one = unit(np.cross(away, _SKEW) + 1e-9)
    other, lean = np.cross(away, one), _SIDEWAYS * away
    inside = np.ones(len(points), dtype=bool)
    for directions in (away, lean + one, lean - one, lean + other, lean - other):
        inside[inside] = surface.hits(points[inside], unit(directions[inside]))
    return inside
