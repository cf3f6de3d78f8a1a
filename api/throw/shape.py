"""A prop as a flight sees it: its centre of mass, its size, and the points that it lands on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import bpy
import numpy as np

from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError
from ...rig.kinematics.transforms import Array, Indices, crossed, inverse, transform_points, unit
from ...rig.motion.throw.bounces import Solid
from ..grip.prop_outline import rigid_part

# By eye.
_ROUND = 0.88
"""A prop whose nearest face is this share as far from its centre as its farthest is a ball."""
_CLOSED, _HOLLOW = 1e-3, 1e-3
"""The share of its area by which a closed mesh may be open, and of its box that it must fill."""
_TIPS, _ALONG, _MOST_POINTS = 150, 6, 4000
"""The directions in which it has a point, the points in between, and the vertices looked at."""
_ASLANT = 0.93
"""A prop whose box along its principal axes is so much smaller lies aslant."""
_SKIN = 0.0005
"""The metres that a prop keeps from what it lies on."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A prop at its true size in metres, round its centre of mass and along its object's axes."""

    points: Array
    triangles: Indices
    centre: Array
    """Of mass, in its object's own space."""
    handle: tuple[Array, float] | None = None
    """The direction and the width of the handle that its centre has been moved to."""

    @cached_property
    def axes(self) -> Array:
        """The (3, 3) columns along its box: its object's axes, unless it lies aslant to those."""
        principal = np.linalg.eigh(self.spread)[1]
        principal[:, 0] *= np.linalg.det(principal)
        own, other = (np.ptp(self.points @ each, axis=0).sum() for each in (np.eye(3), principal))
        return principal if other < _ASLANT * own else np.eye(3)

    @cached_property
    def sizes(self) -> Array:
        """Of its box."""
        return np.asarray(np.ptp(self.points @ self.axes, axis=0))

    def by_handle(
        self, prop: bpy.types.Object, point: Array, along: Array, width: float
    ) -> "Shape":
        """Return it as a catch sees it: round a handle, given in the world as the prop stands."""
        world, units = np.array(prop.matrix_world), units_per_metre()
        turn = rigid_part(world)[:3, :3]
        moved = self.points - (point - transform_points(world, self.centre)) @ turn / units
        centre = transform_points(inverse(world), point)
        return Shape(moved, self.triangles, centre, (unit(along @ turn), width / units))

    @cached_property
    def widths(self) -> Array:
        """The least and the middle size of what a hand takes."""
        return np.full(2, self.handle[1]) if self.handle else np.sort(self.sizes)[:2]

    @cached_property
    def radius(self) -> float:
        """That of a ball which is as wide."""
        return float(self.widths[1]) / 2

    @cached_property
    def is_round(self) -> bool:
        """Whether it rolls any way, as a ball does."""
        middles = np.linalg.norm(self.points[self.triangles].mean(axis=1), axis=1)
        farthest = np.linalg.norm(self.points, axis=1).max()
        return bool(min(np.median(middles), self.sizes.min() / 2) > _ROUND * farthest)

    @cached_property
    def spread(self) -> Array:
        """The (3, 3) second moments of its surface, about the middle of that."""
        corners = self.points[self.triangles]
        areas = np.linalg.norm(_doubled_areas(corners), axis=1)
        corners = corners - areas @ corners.mean(axis=1) / areas.sum()
        both = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
        return np.asarray(np.einsum("n,nki,nkj->ij", areas / areas.sum(), both, both) / 12)

    @cached_property
    def long_axis(self) -> Array | None:
        """The direction of its length, if it is long."""
        if self.handle:
            return self.handle[0]
        moments, axes = np.linalg.eigh(self.spread)
        return axes[:, 2] if moments[2] > 3 * moments[1] else None

    @cached_property
    def solid(self) -> Solid:
        """What bounces."""
        if self.is_round:
            return Solid.ball(self.radius)
        some = self.points[:: len(self.points) // _MOST_POINTS + 1]
        moments, axes = np.linalg.eigh(self.spread)
        corners = [each for each in product((-1, 0, 1), repeat=3) if sum(map(abs, each)) in (1, 3)]
        spread = unit(np.random.default_rng(0).normal(size=(_TIPS, 3)))
        ways = np.vstack([corners, spread]) / np.sqrt(moments + 1e-12)
        numbers = (some @ axes @ np.vstack([ways, spread]).T).argmax(axis=0)
        tips = some[list(dict.fromkeys(numbers.tolist()))]
        middles = self.points[self.triangles[:: len(self.triangles) // _MOST_POINTS + 1]].mean(1)
        lengths = middles @ axes[:, 2]
        stations = np.linspace(lengths.min(), lengths.max(), _ALONG + 2)[1:-1, None]
        along = middles[np.abs(lengths - stations).argmin(axis=1)]
        inertia = 1.02 * np.trace(self.spread) * np.eye(3) - self.spread
        return Solid(np.vstack([along, tips]), _SKIN, 0.8 * inertia)


def shape_of(prop: bpy.types.Object, verb: str) -> Shape:
    """Return a prop's shape, which the ``rigid_part`` of its matrix turns into the world."""
    world = np.array(prop.matrix_world)
    if abs(prop.matrix_world.determinant()) < 1e-18:
        raise BadValueError(f"'{prop.name}' has a scale of zero")
    rigid, units = rigid_part(world), units_per_metre()
    points, triangles = read_surface(prop, inverse(rigid), verb)
    if not _doubled_areas(points[triangles]).any():
        raise BadValueError(f"'{prop.name}' has no size")
    centre = centre_of_mass(points, triangles)
    own = transform_points(inverse(world) @ rigid, centre)
    return Shape((points - centre) / units, triangles, own)


def centre_of_mass(points: Array, triangles: Indices) -> Array:
    """Return that of a closed mesh's volume, and of any other's surface."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle = (low + high) / 2
    corners = points[triangles] - middle
    normals, sums = _doubled_areas(corners), corners.sum(axis=1)
    areas, volumes = np.linalg.norm(normals, axis=1), (normals * corners[:, 0]).sum(axis=1) / 6
    is_closed = np.linalg.norm(normals.sum(axis=0)) < _CLOSED * areas.sum()
    if is_closed and abs(volumes.sum()) > _HOLLOW * np.prod(high - low):
        centre = volumes @ sums / (4 * volumes.sum())
        if (np.abs(centre) <= (high - low) / 2).all():
            return np.asarray(middle + centre)
    return np.asarray(middle + areas @ sums / (3 * areas.sum()))


def _doubled_areas(corners: Array) -> Array:
    return crossed(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
