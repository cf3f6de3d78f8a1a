"""A prop's evaluated mesh, as the solvers ask about it."""

from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from numpy.typing import NDArray

from ...errors import BadValueError, brief
from ...kinematics.transforms import Array, Indices
from .rest_character import read_floats, read_triangles

_SHAPED = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_MOST_TRIANGLES, _CELL = 60_000, 1.5
"""A denser mesh has its vertices merged on a grid of this many hand millimetres."""
_AREA_EACH, _SAMPLES = 6.0, (6000, 150_000)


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


def read_prop(prop: bpy.types.Object, from_world: Array) -> "PropMesh":
    """Return the surface of a prop, in the space of a hand."""
    mesh = PropMesh(*read_surface(prop, from_world, "grip"))
    if not mesh.area > 1:
        raise BadValueError(f"'{prop.name}' has no size, or is too small for this hand to grip")
    return mesh


def read_surface(prop: bpy.types.Object, from_world: Array, verb: str) -> tuple[Array, Indices]:
    """Return the faces of an object, its children and their instances, in another space."""
    depsgraph, parts = bpy.context.evaluated_depsgraph_get(), parts_of(prop)
    found = [
        _read(each.evaluated_get(depsgraph), from_world @ np.array(each.matrix_world))
        for each in parts
        if each.type in _SHAPED
    ]
    instances: Any = depsgraph.object_instances
    if any(each.is_instancer or any(m.type == "NODES" for m in each.modifiers) for each in parts):
        found += [
            _read(each.object, from_world @ np.array(each.matrix_world))
            for each in instances
            if each.is_instance and each.parent.original in parts and each.object.type == "MESH"
        ]
    found = [each for each in found if len(each[1])]
    if not found:
        raise BadValueError(f"'{prop.name}' has no faces to {verb}")
    starts = np.cumsum([0, *(len(points) for points, _ in found)])
    points = np.vstack([points for points, _ in found])
    if not np.isfinite(points).all():
        raise BadValueError(f"'{prop.name}' has vertices whose positions are not numbers")
    return points, np.vstack([each[1] + n for each, n in zip(found, starts, strict=False)])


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
            points, triangles = _merged(points, triangles)
        self._points, self._triangles = points, triangles
        a, b, c = points[triangles.T]
        self._areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        self.area = float(self._areas.sum())

    def samples(self) -> Array:
        """Return points spread evenly over the faces, in no order. They are the same each time."""
        random = np.random.default_rng(0)
        count = int(np.clip(self.area / _AREA_EACH, *_SAMPLES))
        chosen = np.searchsorted(
            np.cumsum(self._areas), random.random(count) * self.area * 0.999999
        )
        weights = random.dirichlet((1, 1, 1), count)
        return np.asarray(np.einsum("nk,nki->ni", weights, self._points[self._triangles[chosen]]))

    def near(self, centre: Array, reach: float) -> "PropMesh":
        """Return the part that may come within reach of a point."""
        corners = self._points[self._triangles]
        kept = ((corners.min(1) < centre + reach) & (corners.max(1) > centre - reach)).all(axis=1)
        used, triangles = np.unique(self._triangles[kept], return_inverse=True)
        return PropMesh(self._points[used], triangles.reshape(-1, 3))

    @cached_property
    def _tree(self) -> Any:
        # Many lists would set off Python's garbage collector, which soon forgets tuples.
        points, triangles = (
            list(zip(*each.T.tolist(), strict=True)) for each in (self._points, self._triangles)
        )
        return BVHTree.FromPolygons(points, triangles, all_triangles=True)

    def nearest(self, points: Array) -> Array:
        """Return the nearest point of the surface to each point."""
        find = self._tree.find_nearest
        return np.array([find(each)[0][:] for each in points.tolist()]).reshape(-1, 3)

    def hits(self, points: Array, ways: Array) -> NDArray[np.bool_]:
        """Return which rays meet the surface."""
        found = map(self._tree.ray_cast, points.tolist(), ways.tolist())
        return np.array([each[0] is not None for each in found], dtype=bool)


def _merged(points: Array, triangles: Indices) -> tuple[Array, Indices]:
    """Merge the vertices of each cell into their mean, and drop the triangles that collapse."""
    low = points.min(axis=0)
    cell = max(_CELL, float(np.ptp(points, axis=0).max()) / 2**20)
    keys = ((points - low) / cell).astype(np.int64) @ (1, 2**21, 2**42)
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(numbers, each) for each in points.T]) / counts[:, None]
    a, b, c = numbers[triangles.T]
    kept = (a != b) & (b != c) & (c != a)
    return means, np.column_stack([a[kept], b[kept], c[kept]])
