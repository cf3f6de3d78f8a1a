"""Reading the polygons of some objects, and what tells their parts apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...errors import RigError
from ...kinematics.transforms import Indices
from ...skin.segmented.parts import MOST_PARTS
from ...skin.segmented.polygons import Polygons
from .rest_character import read_corners, read_floats

CRITERIA = ("MATERIAL", "OBJECT", "COLOUR")
Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class LooseMesh:
    """Evaluated polygons in world space. The arrays have one row for each corner."""

    polygons: Polygons
    objects: Indices
    object_names: list[str]
    slots: Indices
    materials: list[bpy.types.Material | None]
    colours: Floats
    uvs: Floats | None

    def labelled(self, criterion: str) -> tuple[Indices, list[str]]:
        """Return a label for each corner, and the labels' names. AUTO takes what tells most."""
        if criterion == "OBJECT":
            return self.objects, self.object_names
        if criterion == "MATERIAL":
            return self.slots, [each.name if each else "No Material" for each in self.materials]
        if criterion == "COLOUR":
            first = np.clip(self.colours[self.polygons.starts, :3], 0, 1) ** (1 / 2.2)
            codes = np.round(first * 255).astype(np.intp) @ (1 << 16, 1 << 8, 1)
            kinds, labels = np.unique(codes, return_inverse=True)
            return labels[self.polygons.faces], [f"#{code:06x}" for code in kinds.tolist()]
        ways = [self.labelled(each) for each in CRITERIA]
        counts = [np.count_nonzero(np.bincount(labels)) for labels, _ in ways]
        return ways[int(np.argmax([count * (count <= MOST_PARTS) for count in counts]))]


def read_loose_mesh(objects: Sequence[bpy.types.Object]) -> LooseMesh:
    """Return the faces of some objects, with their modifiers."""
    depsgraph, columns = bpy.context.evaluated_depsgraph_get(), []
    materials: dict[bpy.types.Material | None, int] = {}
    point_count = face_count = 0
    for number, each in enumerate(objects):
        evaluated = each.evaluated_get(depsgraph)
        mesh: Any = evaluated.data if each.type == "MESH" else evaluated.to_mesh()
        if mesh and len(mesh.polygons):
            matrix, corners = np.array(evaluated.matrix_world), read_corners(mesh)
            points = read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
            if not np.isfinite(points).all():
                raise RigError(f"'{each.name}' has vertices that are not finite")
            sizes = np.diff(_integers(mesh.polygons, "loop_start"), append=len(corners))
            faces = np.repeat(np.arange(len(sizes)), sizes)
            own = [slot.material and slot.material.original for slot in evaluated.material_slots]
            slots = np.array([materials.setdefault(m, len(materials)) for m in own or [None]])
            chosen = slots[np.clip(_integers(mesh.polygons, "material_index"), 0, len(slots) - 1)]
            columns.append(
                (
                    points,
                    corners + point_count,
                    faces + face_count,
                    np.full(len(corners), number),
                    chosen[faces],
                    _colours(each, mesh, {"POINT": corners, "FACE": faces}),
                    _floats(mesh.uv_layers.active.uv, "vector", 2)
                    if mesh.uv_layers.active
                    else None,
                )
            )
            point_count, face_count = point_count + len(points), face_count + len(sizes)
        evaluated.to_mesh_clear()
    if not columns:
        raise RigError(f"'{objects[0].name}' has no faces. Select the meshes of all the parts.")
    points, corners, faces, numbers, slots, colours = (
        np.concatenate(c) for c in list(zip(*columns, strict=True))[:-1]
    )
    uvs = None
    if any(each[-1] is not None for each in columns):
        uvs = np.concatenate(
            [np.zeros((len(c[1]), 2), np.float32) if c[-1] is None else c[-1] for c in columns]
        )
    polygons = Polygons(points, corners, faces, np.arange(len(corners)))
    names = [each.name for each in objects]
    return LooseMesh(polygons, numbers, names, slots, list(materials), colours, uvs)


def _integers(items: Any, name: str) -> Indices:
    values = np.empty(len(items), dtype=np.int32)
    items.foreach_get(name, values)
    return values.astype(np.intp)


def _floats(items: Any, name: str, width: int) -> Floats:
    values = np.empty((len(items), width), dtype=np.float32)
    items.foreach_get(name, values.ravel())
    return values


def _colours(owner: bpy.types.Object, mesh: Any, spread: dict[str, Indices]) -> Floats:
    """Return the colour at each corner: a colour attribute's, or else the object's."""
    layers = [each for each in mesh.attributes if each.data_type.endswith("COLOR")]
    layers = [each for each in layers if each.domain != "EDGE"]
    if not layers:
        return np.tile(np.array(owner.color, dtype=np.float32), (len(mesh.loops), 1))
    layer = max(layers, key=lambda each: each.name == mesh.color_attributes.active_color_name)
    colours = np.nan_to_num(_floats(layer.data, "color", 4))
    return colours[spread[layer.domain]] if layer.domain in spread else colours
