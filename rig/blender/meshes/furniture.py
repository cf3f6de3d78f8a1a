"""The meshes round a body, as the solvers ask about them."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from math import copysign
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from ...kinematics.transforms import Array, Indices, transform_points, unit
from .prop_mesh import merged, tree_of
from .rest_character import read_floats, read_triangles

# By eye. Lengths are in the furniture's space, which is as large as body space.
_CELL, _FARTHEST = 0.05, 0.5
"""The grid on which distances are remembered, and the distance beyond which all are alike."""
_MOST_TRIANGLES = 120_000
_MERGING = 0.004, 0.008, 0.012, 0.02
"""A denser room has the vertices of its dense meshes merged, on the first grid that is enough."""
_DENSE = 5000
_MISSED: Any = (None,) * 4
_FLAT = 1e-5
"""A point whose distance from a face is this near to its height over it lies over that face."""
_WALL = 1e-9
"""A triangle that covers less of the floor is upright."""

Piece = tuple[bpy.types.Object, Array, Indices]
"""An object, with points and triangles of its own or of one of its instances."""


def pieces_in(
    objects: Collection[bpy.types.Object], moves: Callable[[bpy.types.Object], Array], box: Array
) -> list[Piece]:
    """Return the faces of some objects and of their instances that may lie in a (2, 3) box.

    ``moves`` takes an object, and returns the (4, 4) transform from the world as it is now.
    """
    found = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        owner: Any = (each.parent if each.is_instance else each.object).original
        shown: Any = each.object
        if owner not in objects or shown.type != "MESH":  # A curve's mesh is listed as an instance.
            continue
        matrix = moves(owner) @ np.array(each.matrix_world)
        corners = transform_points(matrix, np.array(shown.bound_box))
        if (corners.min(axis=0) > box[1]).any() or (corners.max(axis=0) < box[0]).any():
            continue
        points = np.einsum("ij,nj->ni", matrix[:3, :3], read_floats(shown.data.vertices, "co", 3))
        points += matrix[:3, 3]
        triangles = _within(points, read_triangles(shown.data), box)
        if len(triangles):
            found.append((owner, points, triangles))
    return found


def _within(points: Array, triangles: Indices, box: Array) -> Indices:
    """Return the triangles that do not lie wholly beyond one side of a box, and have numbers."""
    sides = np.packbits(np.hstack([points < box[0], points > box[1]]), axis=1)[:, 0]
    a, b, c = sides[triangles.T]
    is_kept, is_sound = (a & b & c) == 0, np.asarray(np.isfinite(points).all(axis=1))
    if not is_sound.all():
        is_kept &= is_sound[triangles].all(axis=1)
    return triangles if is_kept.all() else triangles[is_kept]


class Meshes:
    """Triangles with the objects that they belong to. It is a solver's ``Furniture``."""

    def __init__(self, pieces: Sequence[Piece], box: Array) -> None:
        self.pieces, self.box = list(pieces), box

    @cached_property
    def _known(self) -> NDArray[np.float32]:
        return np.zeros((np.ptp(self.box, axis=0) // _CELL).astype(int) + 1, dtype=np.float32)

    def __bool__(self) -> bool:
        return bool(self.pieces)

    def without(self, objects: Collection[bpy.types.Object]) -> "Meshes":
        """Return all but some objects."""
        kept = [each for each in self.pieces if each[0] not in objects]
        return self if len(kept) == len(self.pieces) else Meshes(kept, self.box)

    @cached_property
    def _indexed(self) -> tuple[Any, Indices]:
        """The tree of all triangles, and the number at which each piece's triangles end."""
        shapes = whole = [each[1:] for each in self.pieces]
        for cell in _MERGING:
            if sum(len(triangles) for _, triangles in shapes) <= _MOST_TRIANGLES:
                break
            shapes = [
                merged(*_used(*last), cell) if len(own[1]) > _DENSE else own
                for own, last in zip(whole, shapes, strict=True)
            ]
        shapes = [_used(*each) for each in shapes]
        starts = np.cumsum([0, *(len(points) for points, _ in shapes)])
        points = np.vstack([np.zeros((0, 3)), *(each[0] for each in shapes)])
        shifted = (each[1] + n for each, n in zip(shapes, starts, strict=False))
        triangles = np.vstack([np.zeros((0, 3), dtype=np.intp), *shifted])
        return tree_of(points, triangles), np.cumsum([len(each[1]) for each in shapes])

    def _offsets(self, points: Array) -> Array:
        """Return the way from the nearest surface to each point, or a long one."""
        find, offsets = self._indexed[0].find_nearest, np.tile((0, 0, _FARTHEST), (len(points), 1))
        found = [find(each, _FARTHEST)[0] for each in points.tolist()]
        if near := [number for number, each in enumerate(found) if each is not None]:
            offsets[near] = points[near] - [found[number][:] for number in near]
        return offsets

    def distances(self, points: Array, within: Array) -> tuple[Array, Array]:
        """Return distances and the directions away. Past ``within`` they are lower bounds."""
        shape, known = self._known.shape, self._known.reshape(-1)
        cells = np.clip(((points - self.box[0]) / _CELL).astype(np.intp), 0, np.add(shape, -1))
        numbers = np.ravel_multi_index(tuple(cells.T), shape)
        if len(new := np.unique(numbers[known[numbers] == 0])):
            middles = self.box[0] + (np.transpose(np.unravel_index(new, shape)) + 0.5) * _CELL
            known[new] = np.linalg.norm(self._offsets(middles), axis=1) + 1e-9
        aside = points - self.box[0] - (cells + 0.5) * _CELL
        distances = known[numbers] - np.sqrt(np.einsum("ni,ni->n", aside, aside))
        near, ways = np.flatnonzero(distances < within), np.zeros(points.shape)
        offsets = self._offsets(points[near]) + 1e-12
        distances[near], ways[near] = np.linalg.norm(offsets, axis=1), unit(offsets)
        return distances, ways

    def seen_from(self, centre: Array, points: Array, within: float) -> tuple[Array, Array]:
        """Return exact distances, or infinity past ``within``, and the directions away.

        A point that a surface hides from a ``centre`` has a negative distance from that.
        """
        tree, start, rows = self._indexed[0], Vector(centre.tolist()), list[Any]()
        for point in map(Vector, points.tolist()):
            way = point - start
            found, normal, _, _ = tree.ray_cast(start, way, way.length) if way.length else _MISSED
            if found is not None:
                normal = normal if normal.dot(way) < 0 else -normal
                rows.append((normal.dot(point - found), *normal))
                continue
            found, normal, _, distance = tree.find_nearest(point, within)
            if found is None:
                rows.append((np.inf, 0, 0, 1))
            elif abs(height := normal.dot(point - found)) > distance - _FLAT:
                rows.append(
                    (distance, *(normal * copysign(1, normal.dot(start - found) or height)))
                )
            else:
                rows.append((distance, *(point - found).normalized()))
        table = np.array(rows)
        return table[:, 0], table[:, 1:]

    def crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Return which lines meet a surface."""
        return np.isfinite(self.cast(starts, ends))

    def cast(self, starts: Array, ends: Array) -> Array:
        """Return how far along each line the first surface lies, or infinity."""
        spans = ends - starts + 1e-12
        lines = starts.tolist(), unit(spans).tolist(), np.linalg.norm(spans, axis=1).tolist()
        found = map(self._indexed[0].ray_cast, *lines)
        return np.array([np.inf if each[3] is None else each[3] for each in found])

    def object_at(self, point: Array) -> bpy.types.Object:
        """Return the object that is nearest to a point."""
        tree, ends = self._indexed
        return self.pieces[int(ends.searchsorted(tree.find_nearest(point)[2], side="right"))][0]

    def under(self, point: Array) -> tuple[bpy.types.Object, Array, Array] | None:
        """Return the first object under a point, the point on it, and the normal that is up there.

        It is exact, however dense the meshes are.
        """
        best, column = None, np.array([[*point[:2], -np.inf], point])
        for owner, points, triangles in self.pieces:
            a, b, c = points[_within(points, triangles, column).T] - point
            normals = np.cross(b - a, c - a)
            shares = np.array([np.cross(p, q)[:, 2] for p, q in ((b, c), (c, a), (a, b))])
            is_over = (shares * np.sign(normals[:, 2]) >= -_WALL).all(axis=0)
            is_over &= np.abs(normals[:, 2]) > _WALL
            for normal, corner in zip(normals[is_over], a[is_over], strict=True):
                drop = -float(normal @ corner / normal[2])
                if drop >= 0 and (best is None or drop < best[0]):
                    best = drop, owner, unit(normal * np.sign(normal[2]))
        return best and (best[1], point - (0, 0, best[0]), best[2])


def _used(points: Array, triangles: Indices) -> tuple[Array, Indices]:
    """Return a mesh without the points that no triangle has."""
    is_used = np.zeros(len(points), dtype=bool)
    is_used[triangles] = True
    return (
        (points, triangles) if is_used.all() else (points[is_used], is_used.cumsum()[triangles] - 1)
    )
