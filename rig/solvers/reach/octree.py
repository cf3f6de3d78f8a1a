"""An octree of a volume, and the test of whether points lie in it.

A node is empty, full, or split into eight. This is the volume approximation tree of Rodríguez et
al. 2003, section 3.1. As our own addition, a leaf keeps the signed distances of its eight corners,
and a point in it is inside where their trilinear interpolation is not positive.

Points are (n, 3), in the space and unit of the tree's origin: floor space for a reach.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array, Indices

EMPTY, FULL = -1, -2
"""What a node holds in place of the number of its children or of its leaf."""
CORNERS = np.array(list(product((0, 1), repeat=3)))
_CHUNK = 16_384
"""The points that are tested at once. By eye."""


@dataclass(frozen=True, eq=False)
class Octree:
    """A grid of roots, each split until its cells are empty, full or of the smallest size."""

    origin: Array
    cell: float
    """The size of a leaf."""
    roots: NDArray[np.int32]
    """(x, y, z) nodes."""
    levels: tuple[NDArray[np.int32], ...]
    """For each level the (mixed nodes, 8) children, which are numbered in the next."""
    leaves: Floats
    """(leaves, 8): how far each corner lies outside. It is negative inside."""

    def contains(self, points: Array, motion: Array | None = None) -> NDArray[np.bool_]:
        """Return which of (n, 3) points lie inside, perhaps after a (4, 4) transform."""
        matrix, found = np.eye(4) if motion is None else motion, np.zeros(len(points), dtype=bool)
        linear, shift = matrix[:3, :3] / self.cell, (matrix[:3, 3] - self.origin) / self.cell
        for start in range(0, len(points), _CHUNK):
            places = linear @ points[start : start + _CHUNK].T + shift[:, None]
            found[start : start + _CHUNK] = self._contains(places)
        return found

    @property
    def box(self) -> Array:
        """The (2, 3) corners of the grid."""
        size = self.cell * 2 ** len(self.levels)
        return np.array([self.origin, self.origin + np.multiply(self.roots.shape, size)])

    def _contains(self, places: Array) -> NDArray[np.bool_]:
        depth, (_, wide, high) = len(self.levels), self.roots.shape
        ends = np.array(self.roots.shape)[:, None] << depth
        rows = np.flatnonzero(((places >= 0) & (places < ends)).all(axis=0))
        cells = places[:, rows].astype(np.int32)
        x, y, z = cells >> depth
        nodes, found = self.roots.ravel()[(x * wide + y) * high + z], np.zeros(len(places.T), bool)
        for level in range(depth + 1):
            found[rows[nodes == FULL]] = True
            mixed = np.flatnonzero(nodes >= 0)
            rows, nodes, cells = rows[mixed], nodes[mixed], cells[:, mixed]
            if level < depth:
                x, y, z = cells >> (depth - 1 - level) & 1
                nodes = self.levels[level][nodes, 4 * x + 2 * y + z]
        found[rows] = between(self.leaves[nodes].T, places[:, rows] - cells) <= 0
        return found

    def cells(self) -> Iterator[tuple[int, Indices, Indices]]:
        """Yield each level's size, and where its full and its mixed cells start, in leaves."""
        depth = len(self.levels)
        places, nodes = np.indices(self.roots.shape).reshape(3, -1).T, self.roots.ravel()
        for level in range(depth + 1):
            mixed = np.empty(((nodes >= 0).sum(), 3), dtype=np.intp)
            mixed[nodes[nodes >= 0]] = places[nodes >= 0]
            size = 1 << (depth - level)
            yield size, places[nodes == FULL] * size, mixed * size
            if level < depth:
                places = (2 * mixed[:, None] + CORNERS).reshape(-1, 3)
                nodes = self.levels[level].ravel()

    @cached_property
    def volume(self) -> float:
        """The space inside."""
        full = sum(size**3 * len(places) for size, places, _ in self.cells())
        samples = (np.indices((3, 3, 3)).reshape(3, -1).T + 0.5) / 3
        parts = sum((between(self.leaves.T, each) <= 0).sum() for each in samples) / len(samples)
        return float((full + parts) * self.cell**3)


def between(corners: Floats, shares: Array) -> Array:
    """Return what lies at (3, n) shares of the way through cells with (8, n) corners."""
    values = np.asarray(corners)
    for share in shares:
        low, high = values[: len(values) // 2], values[len(values) // 2 :]
        values = low + (high - low) * share
    return np.asarray(values[0])


def corner_counts(is_inside: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Return how many corners of each cell of a grid are inside."""
    counts = is_inside.astype(np.uint8)
    counts = counts[1:] + counts[:-1]
    counts = counts[:, 1:] + counts[:, :-1]
    return np.asarray(counts[:, :, 1:] + counts[:, :, :-1])


def octree_of(field: Floats, origin: Array, cell: float, depth: int) -> Octree:
    """Return the tree of a grid of corners' distances, which holds a whole number of roots."""
    counts = corner_counts(field <= 0)
    is_mixed = (counts > 0) & (counts < 8)
    corners = np.argwhere(is_mixed)[:, None] + CORNERS
    nodes, levels = _nodes(counts == 8, is_mixed), []
    for _ in range(depth):
        x, y, z = (size // 2 for size in nodes.shape)
        children = nodes.reshape(x, 2, y, 2, z, 2).transpose(0, 2, 4, 1, 3, 5).reshape(x, y, z, 8)
        is_full = (children == FULL).all(axis=3)
        is_mixed = ~is_full & (children != EMPTY).any(axis=3)
        levels.append(children[is_mixed])
        nodes = _nodes(is_full, is_mixed)
    return Octree(origin, cell, nodes, tuple(reversed(levels)), field[tuple(corners.T)].T.copy())


def _nodes(is_full: NDArray[np.bool_], is_mixed: NDArray[np.bool_]) -> NDArray[np.int32]:
    nodes = np.where(is_full, np.int32(FULL), np.int32(EMPTY))
    nodes[is_mixed] = np.arange(is_mixed.sum())
    return nodes
