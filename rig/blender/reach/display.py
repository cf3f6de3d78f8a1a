"""The meshes that show a body's reach. They hang from the empty that stores it."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.transforms import Array, Indices
from ..body.record import BodyRig
from ..builders.material import reach_material
from ..scene import link
from .store import store_of, writable_store

SHOWS = "natural_hand_shows"
"""What an object shows: its style, and after a colon the slot of its tree, if it has one."""
_BASIS = "natural_hand_basis"
"""Of a region: its part and side, and after a colon a digest of what it was set apart from."""

Tint = tuple[str, tuple[float, ...]]
"""The name of a material, and its colour with its opacity."""


def displays(rig: bpy.types.Object) -> dict[bpy.types.Object, str]:
    """Return the objects that show a body's reach, with what each shows."""
    store = store_of(rig)
    return {o: str(o[SHOWS]) for o in (store.children if store else ()) if o.get(SHOWS)}


def regions(rig: bpy.types.Object, part: str, side: str) -> dict[bpy.types.Object, str]:
    """Return those that are regions of one part and side, with the digest of each."""
    marks = {each: str(each.get(_BASIS, "")).partition(":") for each in displays(rig)}
    return {each: digest for each, (own, _, digest) in marks.items() if own == f"{part}.{side}"}


def mark_region(shown: bpy.types.Object, part: str, side: str, digest: str) -> None:
    """Make an object one of those."""
    shown[_BASIS] = f"{part}.{side}:{digest}"


def is_display(obj: bpy.types.Object) -> bool:
    """Whether an object is one of those."""
    return obj.get(SHOWS) is not None


def remove_displays(rig: bpy.types.Object, matches: Callable[[str], bool]) -> None:
    """Remove those whose text matches."""
    for shown, text in displays(rig).items():
        if matches(text):
            remove_display(shown)


def remove_display(shown: bpy.types.Object) -> None:
    """Remove one, with its mesh and its materials unless something else uses them."""
    mesh: Any = shown.data
    materials = set(filter(None, mesh.materials))
    bpy.data.objects.remove(shown)
    for data in (mesh, *materials):
        if not data.users:
            bpy.data.batch_remove([data])


def add_display(
    rig: bpy.types.Object,
    name: str,
    shows: str,
    mesh: tuple[Array, Indices],
    colours: tuple[Sequence[Tint], Indices | None],
    *,
    render: bool,
) -> bpy.types.Object:
    """Add points and edges or faces, each face in one of some tints."""
    (points, faces), (tints, numbers) = mesh, colours
    style, corners = shows.partition(":")[0], faces.shape[1]
    data: Any = bpy.data.meshes.new(name)
    data.vertices.add(len(points))
    data.vertices.foreach_set("co", points.astype(np.float32).ravel())
    if corners == 2:
        data.edges.add(len(faces))
        data.edges.foreach_set("vertices", faces.astype(np.int32).ravel())
    else:
        data.loops.add(faces.size)
        data.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
        data.polygons.add(len(faces))
        data.polygons.foreach_set("loop_start", np.arange(0, faces.size, corners, dtype=np.int32))
        data.polygons.foreach_set("use_smooth", np.full(len(faces), style in ("SHELL", "REGION")))
    if numbers is not None:
        data.polygons.foreach_set("material_index", numbers.astype(np.int32))
    data.update(calc_edges=corners > 2)
    for label, colour in tints:
        data.materials.append(reach_material(label, colour))
    shown = bpy.data.objects.new(name, data)
    shown[SHOWS], shown.parent = shows, writable_store(rig)
    shown.hide_render, shown.hide_select = not render, True
    shown.visible_shadow = shown.display.show_shadows = False
    shown.color = tints[0][1]
    link(shown, beside=rig)
    return shown


def light_as(shown: bpy.types.Object, normals: Array) -> None:
    """Have a mesh lit as if its points had these normals. A zero keeps a point's own."""
    mesh: Any = shown.data
    mesh.normals_split_custom_set_from_vertices(normals.tolist())


def follow_body(shown: bpy.types.Object, body: BodyRig, floor: Array) -> None:
    """Put a mesh of floor space in its place, and let it follow the object and its root bone."""
    shown.matrix_parent_inverse = Matrix((body.standing @ floor).tolist())
    if "root" in body.bones:
        follow: Any = shown.constraints.new("ARMATURE")
        target = follow.targets.new()
        target.target, target.subtarget = body.rig, body.bones["root"]


def follow_object(shown: bpy.types.Object, owner: bpy.types.Object) -> None:
    """Let a mesh in an object's space stay on that object."""
    follow: Any = shown.constraints.new("COPY_TRANSFORMS")
    follow.target = owner
