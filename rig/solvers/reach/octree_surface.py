"""Meshes of an octree for display: its smooth shell, and the wireframe of its cells.

The shell is the zero level of the leaves' signed distances. Each leaf has one vertex, at the mean
of the crossings on its edges, and each crossed edge has one quad. Vertices are (n, 3), in the
octree's space. None of this is in Rodríguez et al. 2003.
"""

from itertools import product

import numpy as np

from ...kinematics.transforms import Array, Indices
from .octree import CORNERS, Octree

_EDGES = np.array([(a, a | bit) for a, bit in product(range(8), (1, 2, 4)) if not a & bit])
_SMOOTHING = (0.55, -0.58) * 6
"""Taubin's steps, which smooth without shrinking. Their sizes and number are by eye."""


def shell_of(octree: Octree) -> tuple[Array, Indices]:
    """Return the points and the outward quads of the surface, as Gibson's (1998) surface net."""
    *_, (_, _, cells) = octree.cells()
    first, second = (octree.leaves[:, ends].astype(float) for ends in _EDGES.T)
    is_crossed = (first <= 0) != (second <= 0)
    shares = np.divide(first, first - second, out=np.zeros_like(first), where=is_crossed)
    starts, spans = CORNERS[_EDGES[:, 0]], CORNERS[_EDGES[:, 1]] - CORNERS[_EDGES[:, 0]]
    points = cells + (is_crossed @ starts + shares @ spans) / is_crossed.sum(axis=1, keepdims=True)

    strides = np.array([1 << 24, 1 << 12, 1])
    keys = cells @ strides
    order, quads = keys.argsort(), []
    for axis, (a, b) in enumerate(strides[[(1, 2), (2, 0), (0, 1)],]):
        is_inside = octree.leaves[:, 0] <= 0
        crossed = np.flatnonzero(is_inside != (octree.leaves[:, 4 >> axis] <= 0))
        around = keys[crossed, None] - np.array([0, a, a + b, b])
        found = order[np.searchsorted(keys, around, sorter=order).clip(max=len(keys) - 1)]
        quads.append(np.where(is_inside[crossed, None], found, found[:, ::-1]))
    faces = np.vstack(quads)
    return octree.origin + _smoothed(points, faces) * octree.cell, faces


def cells_of(octree: Octree) -> tuple[Array, Indices]:
    """Return the corners and the edges of the full cells and the leaves."""
    levels = list(octree.cells())
    boxes = [full[:, None] + size * CORNERS for size, full, _ in levels]
    corners = np.vstack([*boxes, levels[-1][2][:, None] + CORNERS]).reshape(-1, 3)
    _, first, numbers = np.unique(corners @ (1 << 24, 1 << 12, 1), True, True)
    ends = numbers.reshape(-1, 8)[:, _EDGES].reshape(-1, 2)
    edges = np.column_stack(np.divmod(np.unique(ends @ (len(first), 1)), len(first)))
    return octree.origin + corners[first] * octree.cell, edges


def _smoothed(points: Array, quads: Indices) -> Array:
    own, next_to = quads.ravel(), np.roll(quads, 1, axis=1).ravel()
    counts = np.maximum(np.bincount(own, minlength=len(points)), 1)[:, None]
    for step in _SMOOTHING:
        offsets = (points[next_to] - points[own]).T
        points = (
            points
            + step * np.transpose([np.bincount(own, w, len(points)) for w in offsets]) / counts
        )
    return points
