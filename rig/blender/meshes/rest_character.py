"""Reading a character's skeleton and meshes at rest."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import bpy
import numpy as np

from ...anatomy.recognition.rest_character import RestCharacter, WeightedSurface
from ...kinematics.transforms import Array, Indices, inverse
from ..names import added_bones
from ..scene import armature_of

_WHOLE = ("WORLD", "POSE")
"""The spaces in which a copy replaces all that a bone has from its parent."""


def read_rest_character(
    character: bpy.types.Object, hints_of: Callable[[str], frozenset[str]]
) -> RestCharacter:
    """Return an armature and the evaluated meshes that it moves, as they are at rest."""
    skeleton = read_skeleton(character)
    hints, surface = tuple(map(hints_of, skeleton.names)), _read_surface(character, skeleton.index)
    return replace(skeleton, hints=hints, surface=surface)


def _leader(bone: bpy.types.PoseBone, own: Collection[str]) -> str:
    """Return the bone that a constraint makes another go with, as with a parent, or nothing."""
    constraint: Any
    for constraint in reversed(bone.constraints):
        is_copy = constraint.type in ("COPY_TRANSFORMS", "COPY_LOCATION")
        if not (constraint.enabled and constraint.influence > 0.5):
            continue
        if constraint.type == "ARMATURE" and constraint.targets:
            constraint = max(constraint.targets, key=lambda each: each.weight)
        elif not (constraint.owner_space in _WHOLE if is_copy else constraint.type == "CHILD_OF"):
            continue
        if constraint.target == bone.id_data and constraint.subtarget in own:
            return str(constraint.subtarget)
    return ""


def read_skeleton(character: bpy.types.Object) -> RestCharacter:
    """Return an armature's bones alone, without those of hands that we have built into it."""
    added, nothing = added_bones(character), np.empty((0, 3), dtype=np.intp)
    bones = [bone for bone in armature_of(character).bones if bone.name not in added]
    index = {bone.name: number for number, bone in enumerate(bones)}
    posed = character.pose.bones if character.pose else ()
    leaders = {bone.name: _leader(bone, index) for bone in posed if bone.name in index}
    return RestCharacter(
        names=tuple(index),
        parents=tuple(index.get(bone.parent.name, -1) if bone.parent else -1 for bone in bones),
        heads=np.array([bone.head_local for bone in bones], dtype=float).reshape(-1, 3),
        deforming=frozenset(index[bone.name] for bone in bones if bone.use_deform),
        hints=(frozenset(),) * len(index),
        surface=WeightedSurface(np.empty((0, 3)), nothing, nothing[:, 0], frozenset()),
        mirrored=character.matrix_world.is_negative,
        tails=np.array([bone.tail_local for bone in bones], dtype=float).reshape(-1, 3),
        leaders={index[name]: index[leader] for name, leader in leaders.items() if leader},
    )


def read_floats(items: Any, name: str, width: int) -> Array:
    """Return one property of every item of a collection, as (items, width)."""
    values = np.empty(len(items) * width, dtype=np.float32)
    items.foreach_get(name, values)
    return values.reshape(-1, width).astype(float)


def read_triangles(mesh: bpy.types.Mesh) -> Indices:
    """Return the (triangles, 3) vertices of a mesh's faces."""
    loops = np.empty(len(mesh.loop_triangles) * 3, dtype=np.int32)
    mesh.loop_triangles.foreach_get("loops", loops)  # Several times faster than its "vertices".
    return read_corners(mesh)[loops].reshape(-1, 3)


def read_corners(mesh: bpy.types.Mesh) -> Indices:
    """Return the vertex at each corner of a mesh's faces."""
    vertices = np.empty(len(mesh.loops), dtype=np.int32)
    corners: Any = mesh.attributes.get(".corner_vert")  # Copied whole, unlike "vertex_index".
    if corners:
        corners.data.foreach_get("value", vertices)
    else:
        mesh.loops.foreach_get("vertex_index", vertices)
    return vertices.astype(np.intp)


def deforms(character: bpy.types.Object, mesh: bpy.types.Object) -> bool:
    """Whether an armature deforms an object."""
    return (mesh.parent == character and mesh.parent_type == "ARMATURE") or any(
        isinstance(each, bpy.types.ArmatureModifier) and each.object == character
        for each in mesh.modifiers
    )


def carrying_bone(character: bpy.types.Object, part: bpy.types.Object) -> str | None:
    """Return the bone that an object rides on, directly or through its parents."""
    while part.parent and part.parent != character:
        part = part.parent
    return part.parent_bone if part.parent and part.parent_type == "BONE" else None


def meshes_of(character: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the scene's meshes that an armature deforms or carries."""
    return [
        each
        for each in bpy.context.scene.objects
        if each.type == "MESH" and (deforms(character, each) or carrying_bone(character, each))
    ]


@contextmanager
def in_position(
    character: bpy.types.Object, position: Literal["POSE", "REST"]
) -> Iterator[bpy.types.Depsgraph]:
    """Give the scene as it evaluates with a character in its pose, or in its rest position."""
    armature = armature_of(character)
    before, armature.pose_position = armature.pose_position, position
    try:
        yield bpy.context.evaluated_depsgraph_get()
    finally:
        armature.pose_position = before


def _read_surface(character: bpy.types.Object, index: dict[str, int]) -> WeightedSurface:
    points, triangles = [np.empty((0, 3))], [np.empty((0, 3), dtype=np.intp)]
    owners = [np.empty(0, dtype=np.intp)]
    weighted: set[int] = set()
    deforming = {bone.name for bone in armature_of(character).bones if bone.use_deform}
    deforming &= index.keys()
    with in_position(character, "REST") as depsgraph:
        to_armature = inverse(np.array(character.matrix_world))
        for each in meshes_of(character):
            evaluated = each.evaluated_get(depsgraph)
            mesh: Any = evaluated.data
            if deforms(character, each):
                bones = [index[g.name] if g.name in deforming else -1 for g in each.vertex_groups]
                owned, used = _owners(mesh, bones)
            else:
                used = {index.get(str(carrying_bone(character, each)), -1)}
                owned = np.full(len(mesh.vertices), min(used))
            triangles.append(read_triangles(mesh) + sum(map(len, points)))
            matrix = to_armature @ np.array(evaluated.matrix_world)
            points.append(read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3])
            owners.append(owned)
            weighted |= used - {-1}
    return WeightedSurface(
        np.vstack(points), np.vstack(triangles), np.hstack(owners), frozenset(weighted)
    )


def _owners(mesh: bpy.types.Mesh, bone_of_group: list[int]) -> tuple[Indices, set[int]]:
    """Blender offers weights only one at a time, so this loop is most of the cost of attaching."""
    bones = dict(enumerate(bone_of_group))
    owners, used = [], set()
    for vertex in mesh.vertices:
        owner, most = -1, 0.0
        for member in vertex.groups:
            weight, bone = member.weight, bones.get(member.group, -1)
            if weight > 0.01 and bone >= 0:
                used.add(bone)
                if weight > most:
                    owner, most = bone, weight
        owners.append(owner)
    return np.array(owners, dtype=np.intp), used
