"""The armature and the skin of a segmented surface."""

from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array, frame, unit
from ...skin.segmented import bridges
from ...skin.segmented.parts import Part, Segmented
from ...skin.segmented.polygons import Polygons
from ..meshes.loose_mesh import LooseMesh
from ..meshes.rest_character import carrying_bone, meshes_of
from ..scene import link
from .armature import BonePlan, aim_swing, swing_plan, write_bones
from .skin_object import add_skinned

EXPLODED = "Exploded"
"""The shape key that draws the parts apart."""
_MARK = "natural_hand_segments"


def build_segment_rig(
    whole: Segmented, loose: LooseMesh, beside: bpy.types.Object
) -> bpy.types.Object:
    """Add an armature with a bone for each part, and a bridged copy of the surface."""
    skin, name = bridges.bridged(whole), f"{beside.name} Rig"
    low, high = skin.polygons.points.min(axis=0), skin.polygons.points.max(axis=0)
    origin, place = np.append((low + high)[:2] / 2, low[2]), np.eye(4)
    place[:3, 3] = -origin
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    rig.location, rig.show_in_front = origin.tolist(), True
    link(rig, beside=beside)

    plans = {number: _plan(part, whole) for number, part in whole.parts.items()}
    swings = {number: swing_plan(plans[number]) for number in bridges.twisting_parts(whole, skin)}
    names: dict[str, str] = {}
    write_bones(rig, [*plans.values(), *swings.values()], place, names)
    for number, plan in plans.items():
        bone, is_held = rig.pose.bones[names[plan.name]], plan.parent is not None
        bone.rotation_mode, bone.lock_rotation = "YZX", (False, False, False)
        bone.lock_location = (is_held,) * 3
        if number in swings:
            aim_swing(rig, names[swings[number].name], bone.name)

    weights = (
        (names[(swings if untwisted else plans)[number].name], shares)
        for number, untwisted, shares in bridges.weights(whole, skin, list(swings))
    )
    mesh = _mesh(f"{beside.name} Skin", skin.polygons, origin, loose)
    added = add_skinned(rig, mesh, weights, subdivisions=0)
    added[_MARK] = True
    added.shape_key_add(name="Basis", from_mix=False)
    key: Any = added.shape_key_add(name=EXPLODED, from_mix=False)
    key.data.foreach_set("co", (bridges.exploded(whole, skin) - origin).astype(np.float32).ravel())
    key.value = 0.0
    return rig


def _plan(part: Part, whole: Segmented) -> BonePlan:
    along = unit(part.tail - part.head)
    ahead = (0, -1, 0) if abs(along[1]) < 0.7 else (0, 0, 1)
    rest = frame(part.head, x=np.cross(along, ahead), y=along)
    parent = None if part.parent is None else whole.parts[part.parent].name
    return BonePlan(part.name, parent, rest, float(np.linalg.norm(part.tail - part.head)), "Body")


def _mesh(name: str, polygons: Polygons, origin: Array, loose: LooseMesh) -> bpy.types.Mesh:
    mesh: Any = bpy.data.meshes.new(name)
    mesh.vertices.add(len(polygons.points))
    mesh.loops.add(len(polygons.corners))
    mesh.polygons.add(len(polygons.starts))
    mesh.vertices.foreach_set("co", (polygons.points - origin).astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", polygons.corners.astype(np.int32))
    mesh.polygons.foreach_set("loop_start", polygons.starts.astype(np.int32))
    for material in loose.materials if any(loose.materials) else ():
        mesh.materials.append(material)
    slots = loose.slots[polygons.origins[polygons.starts]]
    mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
    if loose.uvs is not None:
        mesh.uv_layers.new(name="UVMap").uv.foreach_set(
            "vector", loose.uvs[polygons.origins].ravel()
        )
    if (loose.colours != 1).any():
        layer = mesh.color_attributes.new("Color", "FLOAT_COLOR", "CORNER")
        layer.data.foreach_set("color", loose.colours[polygons.origins].ravel())
        mesh.color_attributes.active_color = layer
    mesh.update(calc_edges=True)
    mesh.shade_smooth()
    built: bpy.types.Mesh = mesh
    return built


def exploded_key(rig: bpy.types.Object) -> bpy.types.ShapeKey | None:
    """Return the shape key of a segmented rig's exploded view."""
    skins: Any = (each.data.shape_keys for each in rig.children if each.get(_MARK))
    return next((keys.key_blocks.get(EXPLODED) for keys in skins if keys), None)


def bone_at(rig: bpy.types.Object, origin: Any, direction: Any) -> str | None:
    """Return the bone that most moves the first face of a rig's meshes that a ray meets."""
    depsgraph, hits = bpy.context.evaluated_depsgraph_get(), []
    for each in (mesh.evaluated_get(depsgraph) for mesh in meshes_of(rig) if mesh.visible_get()):
        to_local = each.matrix_world.inverted_safe()
        hit, place, _, face = each.ray_cast(to_local @ origin, to_local.to_3x3() @ direction)
        hits += [((each.matrix_world @ place - origin).length, face, each)] if hit else []
    if not hits:
        return None
    nearest: Any
    _, face, nearest = min(hits, key=lambda each: each[0])
    mesh = nearest.data
    totals: dict[str, float] = {}
    for member in (m for v in mesh.polygons[face].vertices for m in mesh.vertices[v].groups):
        if bone := rig.pose.bones.get(nearest.vertex_groups[member.group].name):
            aims: Any = (each for each in bone.constraints if each.type == "DAMPED_TRACK")
            name = next((each.subtarget for each in aims), bone.name)
            totals[name] = totals.get(name, 0.0) + member.weight
    return max(totals, key=totals.__getitem__, default=carrying_bone(rig, nearest.original))
