"""The skin as a mesh object that the rig deforms."""

from typing import Any

import bpy
import numpy as np

from ..anatomy.model import HandModel
from ..kinematics.transforms import Array
from ..skin.hand_skin import Skin, build_skin
from .material import FLUSH, hand_materials
from .names import deform_bone
from .scene import link

_SIDE = "natural_hand_skin"


def add_skin(rig: bpy.types.Object, model: HandModel) -> bpy.types.Object:
    """Add the skin of one of a rig's hands, as the rig's child."""
    skin = build_skin(model)
    name = f"Hand Skin.{model.side}"
    added = bpy.data.objects.new(name, _mesh(name, skin))
    added[_SIDE] = model.side
    added.parent = rig
    for segment, weights in zip(model.mechanism.skeleton.segments, skin.weights.T, strict=True):
        group = added.vertex_groups.new(name=deform_bone(segment.name, model.side))
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), weight, "REPLACE")

    armature: Any = added.modifiers.new("Armature", "ARMATURE")
    armature.object = rig
    armature.use_deform_preserve_volume = True
    subdivision: Any = added.modifiers.new("Subdivision", "SUBSURF")
    subdivision.levels = subdivision.render_levels = 2
    link(added)
    return added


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
