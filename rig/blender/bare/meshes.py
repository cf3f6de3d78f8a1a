"""Reading some meshes at rest as one surface, which knows the vertex behind each of its points."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import bpy
import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array, Indices
from ...skin.bare.graph import Surface, welded_surface
from ..meshes.rest_character import in_position, read_floats, read_triangles

_ORIGIN = "natural_hand_vertex"
_SHAPING = {
    "MIRROR",
    *("CAST", "CURVE", "DISPLACE", "HOOK", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "WARP"),
    *("CORRECTIVE_SMOOTH", "LAPLACIANDEFORM", "LAPLACIANSMOOTH", "SIMPLE_DEFORM", "SMOOTH"),
}
"""The modifiers that decide where a mesh is. The others only refine it, and follow the bones."""


@dataclass(frozen=True, eq=False)
class MeshPoints:
    """Where one object's vertices are in a surface."""

    obj: bpy.types.Object
    vertices: Indices
    points: Indices
    """The point of each of ``vertices``."""
    twins: Indices
    """(2, n): the vertices and the points of the copies that a Mirror modifier makes."""


@dataclass(frozen=True, eq=False)
class BareMeshes:
    """Some objects as one surface, in world space."""

    surface: Surface
    parts: list[MeshPoints]

    @property
    def is_mirrored(self) -> bool:
        """Whether a Mirror modifier makes some of it."""
        return any(each.twins.size for each in self.parts)


def shaping_modifiers(obj: bpy.types.Object) -> list[bpy.types.Modifier]:
    """Return the modifiers that come before the bones, and that move or mirror the mesh."""
    before = takewhile(lambda each: each.type != "ARMATURE", obj.modifiers)
    return [each for each in before if each.type in _SHAPING and each.show_viewport]


def read_bare_meshes(
    objects: Sequence[bpy.types.Object], character: bpy.types.Object | None
) -> BareMeshes:
    """Return some objects as an Armature modifier would meet them, with their shape keys."""
    points, triangles, origins = list[Array](), list[Indices](), list[Any]()
    with ExitStack() as stack:
        copies = [stack.enter_context(_tagged_copy(each)) for each in objects]
        if character:
            stack.enter_context(in_position(character, "REST"))
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for each, copy in zip(objects, copies, strict=True):
            mesh: Any = copy.evaluated_get(depsgraph).data
            matrix = np.array(copy.evaluated_get(depsgraph).matrix_world)
            corners = read_triangles(mesh)[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
            triangles.append(corners + sum(map(len, points)))
            points.append(read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
            origins.append(np.zeros(len(mesh.vertices), dtype=np.int32))
            if len(mesh.vertices):
                mesh.attributes[_ORIGIN].data.foreach_get("value", origins[-1])
            if not np.isfinite(points[-1]).all():
                raise RigError(f"'{each.name}' has vertices that are not finite")
    if not sum(map(len, triangles)):
        raise RigError(f"'{objects[0].name}' has no faces. If a modifier makes them, apply it.")
    surface, numbers = welded_surface(np.vstack(points), np.vstack(triangles))
    if not surface.areas.sum():
        raise RigError(f"'{objects[0].name}' has no size. Is it scaled to zero?")
    parts = []
    for each, own, origin in zip(
        objects, np.split(numbers, np.cumsum([len(p) for p in points])), origins, strict=False
    ):
        vertices, firsts = np.unique(origin.astype(np.intp), return_index=True)
        twins = np.delete(np.array([origin, own]), firsts, axis=1)
        parts.append(MeshPoints(each, vertices, own[firsts], twins))
    return BareMeshes(surface, parts)


@contextmanager
def _tagged_copy(obj: bpy.types.Object) -> Iterator[bpy.types.Object]:
    """Give a copy of an object whose vertices know their numbers, with its shaping modifiers."""
    copy: Any = obj.copy()
    mesh = copy.data = copy.data.copy()
    try:
        kept = {each.name for each in shaping_modifiers(obj)}
        for modifier in [each for each in copy.modifiers if each.name not in kept]:
            copy.modifiers.remove(modifier)
        numbers = np.arange(len(mesh.vertices), dtype=np.int32)
        mesh.attributes.new(_ORIGIN, "INT", "POINT").data.foreach_set("value", numbers)
        copy.hide_viewport = False
        bpy.context.scene.collection.objects.link(copy)
        yield copy
    finally:
        bpy.data.objects.remove(copy)
        bpy.data.meshes.remove(mesh)


def read_weights(obj: bpy.types.Object, vertices: Indices) -> dict[str, Array]:
    """Return the weight of some vertices in each group that has any of them, or NaN outside it."""
    mesh: Any = obj.data
    every, names = mesh.vertices, [each.name for each in obj.vertex_groups]
    found = [
        (place, member.group, member.weight)
        for place, vertex in enumerate(vertices.tolist() if names else ())
        for member in every[vertex].groups
    ]
    rows = np.array(found).reshape(-1, 3)
    weights = {}
    for group in np.unique(rows[rows[:, 1] < len(names), 1]).astype(int).tolist():
        own, weights[names[group]] = rows[rows[:, 1] == group], np.full(len(vertices), np.nan)
        weights[names[group]][own[:, 0].astype(np.intp)] = own[:, 2]
    return weights
