"""Meshes in parts, for Rig Segmented Mesh."""

import re

import bpy
import numpy as np

from natural_hand import api
from natural_hand.rig.blender.meshes.rest_character import (
    in_position,
    meshes_of,
    read_floats,
    read_triangles,
)

_JOINED = {"spine_1": "pelvis", "spine_2": "torso", "spine_3": "torso", "neck": "head"}
_JOINED |= {"clavicle": "torso", "toes": "foot"}


def loose_object(name: str, triangles: np.ndarray, labels=None, names=()) -> bpy.types.Object:
    """Add (n, 3, 3) triangles that share no vertices, with a material for each label."""
    mesh, count = bpy.data.meshes.new(name), len(triangles)
    mesh.vertices.add(3 * count)
    mesh.loops.add(3 * count)
    mesh.polygons.add(count)
    mesh.vertices.foreach_set("co", triangles.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", np.arange(3 * count, dtype=np.int32))
    mesh.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.int32))
    random = np.random.default_rng(5)
    for label in names:
        material = bpy.data.materials.new(label)
        material.diffuse_color = (*random.uniform(0.08, 0.6, 3), 1)
        mesh.materials.append(material)
    if names:
        mesh.polygons.foreach_set("material_index", np.asarray(labels, dtype=np.int32))
    mesh.update(calc_edges=True)
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    return added


def cut_up(body: api.Body, meshes: list | None = None) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return a body's triangles at rest, the part of each out of 15, and the parts' names."""
    parts = {}
    for role, bone in body.bones.items():
        kind, dot, side = role.partition(".")
        kind = _JOINED.get(kind, "pelvis" if kind == "root" else kind)
        parts[bone] = kind if kind == "torso" else kind + dot + side
    names, triangles, labels = sorted(set(parts.values())), [], []
    with in_position(body.rig, "REST") as depsgraph:
        for each in meshes or meshes_of(body.rig):
            mesh, matrix = each.evaluated_get(depsgraph).data, np.array(each.matrix_world)
            groups = [_part_of(body.rig.pose.bones.get(g.name), parts) for g in each.vertex_groups]
            weights = np.zeros((len(mesh.vertices), len(names)))
            for vertex in mesh.vertices:
                for member in vertex.groups:
                    weights[vertex.index, names.index(groups[member.group])] += member.weight
            corners = read_triangles(mesh)
            points = read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
            triangles.append(points[corners])
            labels.append(weights[corners].sum(axis=1).argmax(axis=1))
    return np.vstack(triangles), np.hstack(labels), names


def _part_of(bone: bpy.types.PoseBone | None, parts: dict[str, str]) -> str:
    line = [bone, *bone.parent_recursive] if bone else []
    names = (re.sub(r"DEF-(.*)_swing", r"\1", each.name) for each in line)
    return next((parts[name] for name in names if name in parts), "pelvis")


def shuffled(triangles: np.ndarray, labels: np.ndarray, seed: int = 0) -> tuple:
    """Return triangles and their labels in any order, and wound either way."""
    random = np.random.default_rng(seed)
    order, flipped = random.permutation(len(labels)), random.random(len(labels)) < 0.5
    return np.where(flipped[:, None, None], triangles[:, ::-1], triangles)[order], labels[order]
