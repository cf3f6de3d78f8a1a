"""The skin as a mesh object that the rig deforms."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...anatomy.hand.model import HandModel
from ...kinematics.transforms import Array, Indices, smoothstep
from ...skin.hand.build import Skin, build_skin
from ..names import deform_bone
from ..scene import link
from .material import FLUSH, hand_materials

_SIDE = "natural_hand_skin"
_WRIST = (-0.13, 0.09)
"""Where the skin passes from a forearm to the hand, in hand lengths from the wrist."""


def add_skin(
    rig: bpy.types.Object, model: HandModel, place: Array | None = None, forearm: str | None = None
) -> bpy.types.Object:
    """Add the skin of one of a rig's hands, as the rig's child.

    On an arm, ``place`` is the (4, 4) frame of the wrist, and the skin behind it goes with the
    bone ``forearm``.
    """
    skin = build_skin(model)
    names = [deform_bone(each.name, model.side) for each in model.mechanism.skeleton.segments]
    weights = dict(zip(names, skin.weights.T, strict=True))
    if forearm:
        own = smoothstep(*_WRIST, skin.points[:, 1] / model.table.length)
        weights = {name: each * own for name, each in weights.items()} | {forearm: 1 - own}
    mesh = _mesh(f"Hand Skin.{model.side}", skin)
    if place is not None:
        mesh.transform(Matrix(place.tolist()))
    added = add_skinned(rig, mesh, weights.items(), subdivisions=0)
    _subdivide_hand(added)
    added[_SIDE] = model.side
    return added


def _subdivide_hand(skin: bpy.types.Object) -> None:
    """Subdivide twice for renders, and cheaply for the viewport, where it is most of a frame.

    One level costs 0.37 of two, and half of that without the limit surface. A modifier has that
    option once for both uses, so each use has its own modifier.
    """
    shown: Any = skin.modifiers.new("Viewport Subdivision", "SUBSURF")
    shown.levels, shown.render_levels, shown.use_limit_surface = 1, 0, False
    shown.show_render = shown.show_expanded = False
    rendered: Any = skin.modifiers.new("Subdivision", "SUBSURF")
    rendered.levels, rendered.render_levels = 0, 2


def add_skinned(
    rig: bpy.types.Object,
    mesh: bpy.types.Mesh,
    weights: Iterable[tuple[str, Array]],
    *,
    subdivisions: int,
) -> bpy.types.Object:
    """Put a mesh in the scene as a rig's child, with each bone's weight in every vertex."""
    added = bpy.data.objects.new(mesh.name, mesh)
    added.parent = rig
    for name, shares in weights:
        used = np.flatnonzero(shares > 0)
        assign_weights(added.vertex_groups.new(name=name), used, shares[used])
    armature: Any = added.modifiers.new("Armature", "ARMATURE")
    armature.object = rig
    armature.use_deform_preserve_volume = True
    if subdivisions:
        subdivision: Any = added.modifiers.new("Subdivision", "SUBSURF")
        subdivision.levels = subdivision.render_levels = subdivisions
    link(added, beside=rig)
    return added


def assign_weights(group: bpy.types.VertexGroup, vertices: Indices, weights: Array) -> None:
    """Give some vertices their weights in a group. Blender takes one value at a time."""
    order = np.argsort(weights, kind="stable")
    values, starts = np.unique(weights[order], return_index=True)
    for weight, alike in zip(values.tolist(), np.split(vertices[order], starts[1:]), strict=False):
        group.add(alike.tolist(), weight, "REPLACE")


def reshape_skin(
    skin: bpy.types.Object, rig: bpy.types.Object, place: Array, old: HandModel, new: HandModel
) -> None:
    """Move the vertices by as much as the tables move them, so that the user's sculpting stays."""
    mesh: Any = skin.data
    to_skin = np.array(skin.matrix_world.inverted_safe() @ rig.matrix_world) @ place
    moves = (build_skin(new).points - build_skin(old).points) @ to_skin[:3, :3].T
    for layer in (mesh.vertices, *(key.data for key in getattr(mesh.shape_keys, "key_blocks", ()))):
        points = np.empty(moves.size)
        layer.foreach_get("co", points)
        layer.foreach_set("co", points + moves.ravel())
    mesh.update()


def can_reshape(skin: bpy.types.Object, model: HandModel) -> bool:
    """Whether a skin still has the generated vertices, and is this hand's alone."""
    mesh: Any = skin.data
    own = mesh.users == 1 and not mesh.library and skin.mode != "EDIT"
    return bool(own and len(mesh.vertices) == len(build_skin(model).points))


def is_hand_skin(obj: bpy.types.Object) -> bool:
    """Whether an object is the skin of one of our own hands."""
    return obj.get(_SIDE) is not None


def find_skin(rig: bpy.types.Object, side: str) -> bpy.types.Object | None:
    """Return the skin that a rig deforms on one side, whatever it is called or parented to."""
    for candidate in bpy.data.objects:
        if candidate.get(_SIDE) == side and any(
            isinstance(modifier, bpy.types.ArmatureModifier) and modifier.object == rig
            for modifier in candidate.modifiers
        ):
            return candidate
    return None


def _mesh(name: str, skin: Skin) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(skin.points.tolist(), [], skin.quads.tolist(), shade_flat=False)
    mesh.uv_layers.new(name="UVMap").uv.foreach_set("vector", skin.uvs.ravel())
    redness: Any = mesh.attributes.new(FLUSH, "FLOAT", "POINT")
    redness.data.foreach_set("value", skin.flush)
    for material in hand_materials():
        mesh.materials.append(material)
    is_nail = np.isin(np.arange(len(skin.quads)), skin.nails)
    mesh.polygons.foreach_set("material_index", is_nail.astype(np.int32))
    return mesh
