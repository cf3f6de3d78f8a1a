"""A prop's evaluated mesh, as the solvers ask about it."""

import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ...errors import BadValueError, brief
from ...kinematics.transforms import Array, Indices
from .rest_character import read_floats, read_triangles

SHAPED = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_MOST_TRIANGLES, _CELL = 60_000, 1.5
"""A denser mesh has its vertices merged on a grid of this many hand millimetres."""
_LEAST_SAMPLES, _STEPS = 12_000, np.array([0.7548776662, 0.5698402910])
"""The steps are those of Roberts's R2 sequence, whose points leave no gaps in a square."""


def checked_prop(prop: object) -> bpy.types.Object:
    """Return an object of the scene, or refuse what is none."""
    if not isinstance(prop, bpy.types.Object):
        raise BadValueError(f"prop must be an object, not {brief(prop)}")
    try:
        name = prop.name
    except ReferenceError:
        raise BadValueError("The prop has been deleted") from None
    if not prop.evaluated_get(bpy.context.evaluated_depsgraph_get()).is_evaluated:
        raise BadValueError(f"Blender does not evaluate '{name}'. Enable it in this view layer.")
    return prop


def parts_of(prop: bpy.types.Object) -> list[bpy.types.Object]:
    """Return a prop and its visible children, which move with it."""
    return [prop, *(each for each in prop.children_recursive if each.visible_get())]


def read_surface(prop: bpy.types.Object, from_world: Array, verb: str) -> tuple[Array, Indices]:
    """Return the faces of an object, its children and their instances, in another space."""
    found = [_read(each, from_world @ matrix) for each, matrix in _pieces(prop)]
    found = [each for each in found if len(each[1])]
    if not found:
        raise BadValueError(f"'{prop.name}' has no faces to {verb}")
    starts = np.cumsum([0, *(len(points) for points, _ in found)])
    points = np.vstack([points for points, _ in found])
    if not np.isfinite(points).all():
        raise BadValueError(f"'{prop.name}' has vertices whose positions are not numbers")
    return points, np.vstack([each[1] + n for each, n in zip(found, starts, strict=False)])


def fingerprint(prop: bpy.types.Object, from_world: Array) -> tuple[list[int], Array]:
    """Return checksums of what ``read_surface`` reads, and its (parts, 4, 4) matrices.

    It takes a small share of that function's time.
    """
    sums, matrices = [], []
    for evaluated, matrix in _pieces(prop):
        mesh: Any = evaluated.data if evaluated.type == "MESH" else evaluated.to_mesh()
        if mesh is not None:
            points = np.empty(3 * len(mesh.vertices), dtype=np.float32)
            if len(points):
                mesh.attributes["position"].data.foreach_get("vector", points)
            sums += [zlib.crc32(points.data), len(mesh.loops), len(mesh.polygons)]
            matrices.append(from_world @ matrix)
        evaluated.to_mesh_clear()
    return sums, np.array(matrices).reshape(-1, 4, 4)


def _pieces(prop: bpy.types.Object) -> Iterator[tuple[bpy.types.Object, Array]]:
    """Yield each evaluated part or instance and its matrix. An instance is gone by the next."""
    depsgraph, parts = bpy.context.evaluated_depsgraph_get(), parts_of(prop)
    for part in (each for each in parts if each.type in SHAPED):
        yield part.evaluated_get(depsgraph), np.array(part.matrix_world)
    instances: Any = depsgraph.object_instances
    if any(each.is_instancer or any(m.type == "NODES" for m in each.modifiers) for each in parts):
        for each in instances:
            if each.is_instance and each.parent.original in parts and each.object.type == "MESH":
                yield each.object, np.array(each.matrix_world)


def _read(evaluated: bpy.types.Object, matrix: Array) -> tuple[Array, Indices]:
    mesh: Any = evaluated.data if evaluated.type == "MESH" else evaluated.to_mesh()
    if mesh is None:
        return np.empty((0, 3)), np.empty((0, 3), dtype=np.intp)
    points, triangles = read_floats(mesh.vertices, "co", 3), read_triangles(mesh)
    evaluated.to_mesh_clear()
    return np.einsum("ij,nj->ni", matrix[:3, :3], points) + matrix[:3, 3], triangles


class PropMesh:
    """Triangles in hand millimetres."""

    def __init__(self, points: Array, triangles: Indices) -> None:
        if len(triangles) > _MOST_TRIANGLES:
            points, triangles = merged(points, triangles, _CELL)
        self._points, self._triangles = points, triangles
        a, b, c = points[triangles.T]
        self._areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        self.area = float(self._areas.sum())

    def samples(self, area_each: float, most: int) -> Array:
        """Return points spread evenly over the faces, in no order. They are the same each time."""
        count = int(np.clip(self.area / area_each, _LEAST_SAMPLES, most))
        numbers = np.arange(count)
        chosen = np.searchsorted(np.cumsum(self._areas), (numbers + 0.5) * self.area / count)
        shares = numbers[:, None] * _STEPS % 1
        shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
        a, b, c = self._points[self._triangles.T]
        points = a[chosen] + shares[:, :1] * (b - a)[chosen] + shares[:, 1:] * (c - a)[chosen]
        return np.asarray(points[np.random.default_rng(0).permutation(count)])

    def near(self, centre: Array, reach: float) -> "PropMesh":
        """Return the part that may come within reach of a point."""
        corners = self._points[self._triangles]
        kept = ((corners.min(1) < centre + reach) & (corners.max(1) > centre - reach)).all(axis=1)
        used, triangles = np.unique(self._triangles[kept], return_inverse=True)
        return PropMesh(self._points[used], triangles.reshape(-1, 3))

    @cached_property
    def _tree(self) -> Any:
        return tree_of(self._points, self._triangles)

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of the surface to each point."""
        find = self._tree.find_nearest
        return np.array([find(each)[0][:] for each in points.tolist()]).reshape(-1, 3)

    def hits(self, points: Array, ways: Array) -> NDArray[np.bool_]:
        """Return which rays meet the surface."""
        found = map(self._tree.ray_cast, points.tolist(), ways.tolist())
        return np.array([each[0] is not None for each in found], dtype=bool)


def tree_of(points: Array, triangles: Indices) -> Any:
    """Return Blender's tree of some triangles."""
    # Many lists would set off Python's garbage collector, which soon forgets tuples.
    corners, faces = (list(zip(*each.T.tolist(), strict=True)) for each in (points, triangles))
    return BVHTree.FromPolygons(corners, faces, all_triangles=True)


def merged(points: Array, triangles: Indices, cell: float) -> tuple[Array, Indices]:
    """Merge the vertices of each cell into their mean, and drop the triangles that collapse."""
    low = points.min(axis=0)
    cell = max(cell, float(np.ptp(points, axis=0).max()) / 2**20)
    keys = ((points - low) / cell).astype(np.int64) @ (1, 2**21, 2**42)
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(numbers, each) for each in points.T]) / counts[:, None]
    a, b, c = numbers[triangles.T]
    kept = (a != b) & (b != c) & (c != a)
    return means, np.column_stack([a[kept], b[kept], c[kept]])
