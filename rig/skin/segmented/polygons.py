"""Loose polygons made into a surface: welded, and wound the same way. All in whole arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, Indices

Mask: TypeAlias = NDArray[np.bool_]

_CROWD = 48
"""The most neighbours in one cell that a point is compared with."""


@dataclass(frozen=True, eq=False)
class Polygons:
    """Faces of any number of corners, which are listed face after face."""

    points: Array
    corners: Indices
    """The point at each corner."""
    faces: Indices
    """The face of each corner, counting up."""
    origins: Indices
    """The corner of the input that each corner stands for."""

    @cached_property
    def starts(self) -> Indices:
        """The first corner of each face."""
        return np.flatnonzero(np.diff(self.faces, prepend=-1))

    @cached_property
    def following(self) -> Indices:
        """The next corner round each corner's face."""
        following = np.arange(1, len(self.corners) + 1)
        following[np.append(self.starts[1:], len(self.corners)) - 1] = self.starts
        return following

    @cached_property
    def preceding(self) -> Indices:
        """The corner before each, round its face."""
        preceding = np.arange(-1, len(self.corners) - 1)
        preceding[self.starts] = np.append(self.starts[1:], len(self.corners)) - 1
        return preceding

    @cached_property
    def edge_codes(self) -> Indices:
        """A number for the edge that leaves each corner, the same in both directions."""
        ahead = self.corners[self.following]
        return np.asarray(
            np.minimum(self.corners, ahead) * len(self.points) + np.maximum(self.corners, ahead)
        )

    @cached_property
    def meetings(self) -> tuple[Indices, Indices]:
        """The pairs of corners that leave along the same edge."""
        order = np.argsort(self.edge_codes)
        same = np.flatnonzero(np.diff(self.edge_codes[order]) == 0)
        return order[same], order[same + 1]

    @cached_property
    def areas(self) -> Array:
        """Each face's normal, as long as the face is large."""
        first, crossed = self.points[self.corners[self.starts]], np.zeros((len(self.starts), 3))
        sizes = np.diff(self.starts, append=len(self.corners))
        for step in range(1, sizes.max() - 1):
            own = np.flatnonzero(sizes > step + 1)
            one, other = (self.points[self.corners[self.starts[own] + step + n]] for n in (0, 1))
            crossed[own] += np.cross(one - first[own], other - first[own])
        return crossed / 2


def components(count: int, one: Indices, other: Indices) -> Indices:
    """Return the least member of each node's component, in a graph of edges from one to other."""
    roots = np.arange(count)
    while len(one):
        roots[np.maximum(one, other)] = np.minimum(one, other)
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        one, other = roots[one], roots[other]
        one, other = one[one != other], other[one != other]
    return roots


def numbered(labels: Indices) -> Indices:
    """Return labels renumbered from zero, in the same order."""
    used = np.zeros(labels.max() + 1, dtype=bool)
    used[labels] = True
    return np.asarray((np.cumsum(used) - 1)[labels])


def sums(labels: Indices, values: Array, count: int = 0) -> Array:
    """Return the sum of the (n, 3) values that have each label."""
    return np.column_stack([np.bincount(labels, column, count) for column in values.T]).astype(
        float
    )


def welded(polygons: Polygons, tolerance: float) -> Polygons:
    """Merge the points that lie within a tolerance. No face collapses for being small."""
    polygons = _merged(polygons, coincident(polygons.points))
    if not len(polygons.corners):
        return polygons
    points, corners = polygons.points, polygons.corners
    lengths = np.linalg.norm(points[corners] - points[corners[polygons.following]], axis=1)
    sizes = np.minimum.reduceat(np.maximum(lengths, lengths[polygons.following]), polygons.starts)
    reach = np.full(len(points), tolerance)
    np.minimum.at(reach, corners, 0.45 * sizes[polygons.faces])
    return _merged(polygons, components(len(points), *near_pairs(points, reach, tolerance)))


def _cells(points: Array, size: float, shift: float) -> Indices:
    """Return a number for the grid cell of each point. Distant cells may share one."""
    cells = np.floor((points - points.min(axis=0)) / size + shift).astype(np.int64)
    return np.asarray((cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2])


def coincident(points: Array) -> Indices:
    """Return a number for each point, which points at one place share."""
    cells = _cells(points, max(float(np.ptp(points, axis=0).max()), 1e-30) / 2e6, 0.5)
    order, groups = np.argsort(cells), np.empty(len(points), dtype=np.intp)
    groups[order] = np.cumsum(np.diff(cells[order], prepend=-1) != 0) - 1
    return groups


def near_pairs(points: Array, reach: Array, tolerance: float) -> tuple[Indices, Indices]:
    """Return the pairs of points that are within the ``reach`` of both, and a ``tolerance``.

    Two near points share a cell in at least one of four grids that are shifted diagonally.
    """
    pairs, size = [np.empty((2, 0), dtype=np.intp)], 4 * min(tolerance, float(reach.max())) + 1e-30
    for shift in (0, 0.25, 0.5, 0.75):
        cells = _cells(points, max(size, float(np.ptp(points, axis=0).max()) / 2e6), shift)
        order = np.argsort(cells)
        cells, places = cells[order], np.arange(len(order))
        for step in range(1, _CROWD):
            places = places[places + step < len(order)]
            places = places[cells[places] == cells[places + step]]
            one, other = order[places], order[places + step]
            gaps = np.linalg.norm(points[one] - points[other], axis=1)
            pairs.append(np.array([one, other])[:, gaps <= np.minimum(reach[one], reach[other])])
    one, other = np.hstack(pairs)
    return one, other


def _merged(polygons: Polygons, groups: Indices, faces: Mask | bool = True) -> Polygons:
    """Make one point of each group, and drop the corners and the faces that this makes void."""
    corners = groups[polygons.corners]
    kept = corners != corners[polygons.following]
    kept &= ((np.bincount(polygons.faces, kept) >= 3) & faces)[polygons.faces]
    if not kept.any():
        return Polygons(polygons.points, *(np.empty(0, dtype=np.intp),) * 3)
    corners, used = corners[kept], np.bincount(corners[kept], minlength=groups.max() + 1) > 0
    points = sums(groups, polygons.points)[used] / np.bincount(groups)[used, None]
    numbers = numbered(polygons.faces[kept])
    return Polygons(points, numbered(corners), numbers, polygons.origins[kept])


def without_lids(polygons: Polygons, labels: Indices) -> Polygons:
    """Drop the faces with which two closed parts lie against each other. Labels are by corner."""
    one, other = polygons.meetings
    crowded = one[np.bincount(other, minlength=len(labels))[one] > 0]
    if not len(crowded):
        return polygons
    count, corners = len(polygons.points), polygons.corners
    low, high = np.full(count, labels.max()), np.zeros(count, dtype=np.intp)
    np.minimum.at(low, corners, labels)
    np.maximum.at(high, corners, labels)
    pairs = np.where(low < high, low * (labels.max() + 1) + high, -1)[corners]
    least, most = (each.reduceat(pairs, polygons.starts) for each in (np.minimum, np.maximum))
    is_lid = (least == most) & (least >= 0) & np.isin(least, pairs[crowded])
    return polygons if is_lid.all() else _merged(polygons, np.arange(count), ~is_lid)


def wound_outwards(polygons: Polygons) -> Polygons:
    """Turn faces so that neighbours agree, and so that each shell faces outwards."""
    faces, count = polygons.faces, len(polygons.starts)
    one, other = polygons.meetings
    shared = np.bincount(np.concatenate([one, other]), minlength=len(faces))
    plain = (shared[one] == 1) & (shared[other] == 1)  # Where three faces meet, none is a guide.
    one, other = one[plain], other[plain]
    opposed = polygons.corners[one] == polygons.corners[other]
    # Each face is two nodes, one for each way that it could be wound.
    first, second = 2 * faces[one], 2 * faces[other] + opposed
    roots = components(2 * count, np.append(first, first ^ 1), np.append(second, second ^ 1))
    shells, flipped = numbered(roots[::2] // 2), roots[::2] % 2 == 1
    places = polygons.points[polygons.corners[polygons.starts]]
    places -= (sums(shells, places) / np.bincount(shells)[:, None])[shells]
    volumes = np.bincount(shells, (places * polygons.areas).sum(axis=1) * np.where(flipped, -1, 1))
    flipped ^= volumes[shells] < 0
    order, ends = np.arange(len(faces)), np.append(polygons.starts[1:], len(faces)) - 1
    order = np.where(flipped[faces], (polygons.starts + ends)[faces] - order, order)
    return replace(polygons, corners=polygons.corners[order], origins=polygons.origins[order])
