"""Meshes of nested volumes, of which each shows only where no earlier one is.

A region's skin is its volume's shell outside the earlier volumes, so no surface is drawn twice. A
cut takes away a wedge or a half, and closes each region with flat faces. Triangles are clipped
along signed distances, which keeps the borders smooth. The method is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...kinematics.transforms import Array, Indices
from .distance_grid import grid_of
from .octree import Octree
from .octree_surface import shell_of

Mesh = tuple[Array, Indices]
"""Points and triangles."""
_THINNEST, _FACE_DETAIL, _FINEST_FACE = 0.12, 0.5, 0.015
"""In cells: a thinner region has no skin, and a cut's triangles are this large. And their least."""
_SMOOTHING, _MOST_SMOOTHING = 0.14, 12
"""About the length over which a border is smoothed, and the most passes for that."""


@dataclass(frozen=True, eq=False)
class Cut:
    """Takes away what lies beyond all of one or two planes through a point."""

    point: Array
    normals: Array
    """(planes, 3), each along an axis."""


class Regions:
    """Some volumes in their order."""

    def __init__(self, octrees: Sequence[Octree]) -> None:
        self._octrees, self._grids = octrees, [grid_of(each) for each in octrees]

    def skin(self, number: int) -> Mesh:
        """Return the surface that one region adds to those before it."""
        points, quads = shell_of(self._octrees[number])
        mesh = points, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        if not number:
            return mesh
        thin = [_THINNEST * grid.cell - grid.at(points) for grid in self._grids[:number]]
        return clipped(mesh, _smoothed(np.max(thin, axis=0), mesh[1], self._grids[number].cell))

    def skins(self, number: int, cut: Cut | None) -> tuple[Mesh, Mesh]:
        """Return the part of that which is outermost, and the part that later regions cover."""
        mesh = self.skin(number)
        thick = [-_THINNEST * grid.cell - grid.at(mesh[0]) for grid in self._grids[number + 1 :]]
        cover = _smoothed(
            np.max([np.full(len(mesh[0]), -1.0), *thick], axis=0), mesh[1], self._grids[number].cell
        )
        return _opened(clipped(mesh, cover), cut), _opened(clipped(mesh, -cover), cut)

    def faces(self, number: int, cut: Cut) -> Mesh:
        """Return the flat faces that a cut lays open in one region."""
        octree, planes = self._octrees[number], []
        size = max(_FACE_DETAIL * octree.cell, _FINEST_FACE)
        for plane, normal in enumerate(cut.normals):
            mesh = _sheet(octree.box, cut.point, normal, size)
            for other in np.delete(cut.normals, plane, axis=0):
                mesh = clipped(mesh, (cut.point - mesh[0]) @ other)
            mesh = clipped(mesh, self._grids[number].at(mesh[0]))
            for grid in self._grids[:number]:
                mesh = clipped(mesh, -grid.at(mesh[0]))
            planes.append(mesh)
        return joined(planes)


def clipped(mesh: Mesh, values: Array) -> Mesh:
    """Return the part of a mesh where values, which are given at its points, are negative."""
    points, triangles = mesh
    is_kept = values[triangles] < 0
    counts = is_kept.sum(axis=1)
    is_cut = (counts == 1) | (counts == 2)
    is_tip = counts[is_cut] == 1
    # Each is turned so that its first corner is alone on its side.
    order = ((is_kept[is_cut] == is_tip[:, None]).argmax(axis=1)[:, None] + np.arange(3)) % 3
    a, b, c = np.take_along_axis(triangles[is_cut], order, 1).T
    ends = np.sort([np.append(a, a), np.append(b, c)], axis=0)
    edges, numbers = np.unique(ends[0] * len(points) + ends[1], return_inverse=True)
    one, other = np.divmod(edges, max(len(points), 1))
    shares = (values[one] / (values[one] - values[other]))[:, None]
    points = np.vstack([points, points[one] + (points[other] - points[one]) * shares])
    ab, ac = numbers.reshape(2, -1) + len(values)
    pieces = np.c_[a, ab, ac][is_tip], np.c_[ab, b, c][~is_tip], np.c_[ab, c, ac][~is_tip]
    triangles = np.vstack([triangles[counts == 3], *pieces])
    is_used = np.zeros(len(points), dtype=bool)
    is_used[triangles] = True
    return points[is_used], is_used.cumsum()[triangles] - 1


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Return several meshes as one."""
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    triangles = [each + start for (_, each), start in zip(meshes, starts, strict=False)]
    return np.vstack([points for points, _ in meshes]), np.vstack(triangles)


def _opened(mesh: Mesh, cut: Cut | None) -> Mesh:
    if cut is None:
        return mesh
    kept = []
    for normal in cut.normals:
        beyond = (mesh[0] - cut.point) @ normal
        kept.append(clipped(mesh, beyond))
        mesh = clipped(mesh, -beyond)
    return joined(kept)


def _smoothed(values: Array, triangles: Indices, cell: float) -> Array:
    """Where two shells nearly coincide, a millimetre would move the border between them far."""
    counts = np.maximum(np.bincount(triangles.ravel(), minlength=len(values)), 1)
    for _ in range(min(int((_SMOOTHING / cell) ** 2), _MOST_SMOOTHING)):
        means = values[triangles].mean(axis=1).repeat(3)
        values = np.bincount(triangles.ravel(), means, len(values)) / counts
    return values


def _sheet(box: Array, point: Array, normal: Array, size: float) -> Mesh:
    """Return a grid across a (2, 3) box, in a plane whose normal is along an axis."""
    axis = int(np.abs(normal).argmax())
    across = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    shape = (np.ptp(box, axis=0)[across] // size).astype(int) + 2
    points = np.tile(point.astype(float), (shape.prod(), 1))
    points[:, across] = box[0, across] + np.indices(shape).reshape(2, -1).T * size
    firsts, row = np.arange(len(points)).reshape(shape)[:-1, :-1].reshape(-1, 1), shape[1]
    return points, (firsts + np.array([0, row, row + 1, 0, row + 1, 1])).reshape(-1, 3)
