"""A prop's surface in another place, on a table, or with a hand on it. In hand millimetres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, inverse, unit
from .signed_distance import PropSurface


@dataclass(frozen=True, eq=False)
class Moved:
    """A surface after a (4, 4) rigid motion, which may mirror."""

    surface: PropSurface
    motion: Array

    @cached_property
    def _back(self) -> Array:
        return inverse(self.motion)

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of the surface to each point."""
        found = self.surface.nearest(points @ self._back[:3, :3].T + self._back[:3, 3])
        return np.asarray(found @ self.motion[:3, :3].T + self.motion[:3, 3])

    def hits(self, points: Array, directions: Array) -> NDArray[np.bool_]:
        """Return which rays meet the surface."""
        turn = self._back[:3, :3].T
        return self.surface.hits(points @ turn + self._back[:3, 3], directions @ turn)


@dataclass(frozen=True, eq=False)
class OnSupport:
    """A prop and all that lies below a plane as one solid."""

    surface: PropSurface
    point: Array
    normal: Array

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of either, and for a point below the plane the way up."""
        found, heights = self.surface.nearest(points), (points - self.point) @ self.normal
        own = heights < np.linalg.norm(found - points, axis=1)
        found[own] = points[own] - heights[own, None] * self.normal
        return found

    def hits(self, points: Array, directions: Array) -> NDArray[np.bool_]:
        """Return which rays meet the prop, or start below the plane."""
        is_below = (points - self.point) @ self.normal < 0
        return np.asarray(self.surface.hits(points, directions) | is_below)


@dataclass(frozen=True, eq=False)
class OtherHand:
    """A hand that is on a prop already, as the (n, 3) centres and the radii of its flesh."""

    centres: Array
    radii: Array
    middle: Array
    """Of the hollow of its fingers."""
    knuckles: Array
    across: Array
    """The ways that its knuckles and its palm face."""

    def gaps(self, points: Array) -> Array:
        """Return the (points, spheres) distances to its spheres, which are negative inside."""
        squares = (points**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1)
        return np.asarray(np.sqrt(np.abs(squares - 2 * points @ self.centres.T)) - self.radii)


@dataclass(frozen=True, eq=False)
class WithHand:
    """A prop and another hand as one solid."""

    surface: PropSurface
    hand: OtherHand

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of either, and for a point inside the hand the way out of it."""
        found, gaps = self.surface.nearest(points), self.hand.gaps(points)
        spheres = gaps.argmin(axis=1)
        own = np.flatnonzero(gaps.min(axis=1) < np.linalg.norm(found - points, axis=1))
        centres, radii = self.hand.centres[spheres[own]], self.hand.radii[spheres[own], None]
        found[own] = centres + radii * unit(points[own] - centres + 1e-9)
        return found

    def hits(self, points: Array, directions: Array) -> NDArray[np.bool_]:
        """Return which rays meet the prop, or start inside the hand."""
        is_inside = self.hand.gaps(points).min(axis=1) < 0
        return np.asarray(self.surface.hits(points, directions) | is_inside)
