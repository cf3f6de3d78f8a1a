"""Samples of the evaluated skin of a hand, our own or a character's, in hand millimetres."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.skin_spheres import SPACING, SkinSamples
from ...anatomy.recognition.hand_parts import parts_of
from ...errors import RigError
from ...kinematics.transforms import Array, Indices, inverse, transform_points, unit
from ..hand.record import HandRig, read_attachment
from ..meshes.rest_character import (
    carrying_bone,
    meshes_of,
    read_floats,
    read_skeleton,
    read_triangles,
)
from ..names import ROLE, deform_bone
from .lookup import character_of, present_names

_MIDDLE, _REACH = np.array([0, 80, -20]), 150.0


@dataclass(frozen=True, eq=False)
class _Marks:
    """Places on one mesh: the (n, 3) vertices round each, their weights, and its segment."""

    mesh: bpy.types.Object
    vertex_count: int
    vertices: Indices
    weights: Array
    segments: Indices


def skin_meshes(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the meshes that a rig, or its character, deforms or carries."""
    return meshes_of(character_of(rig) or rig)


class SkinReader:
    """Picks places on the skin in the first pose that it sees, and follows them in later ones.

    It reads as far as ``behind`` the wrist, where the skin there goes with the hand.
    """

    def __init__(
        self,
        hand: HandRig,
        spheres: CollisionSpheres,
        from_world: Array,
        without: list[bpy.types.Object],
        behind: float = 10.0,
    ) -> None:
        self._behind = behind
        self._armature, self._from_world = character_of(hand.rig) or hand.rig, from_world
        self._meshes = [each for each in skin_meshes(hand.rig) if each not in without]
        self._spheres, self._segments = spheres, _segments_by_bone(hand)
        self._marks: list[_Marks] | None = None

    def read(self, motions: Array) -> SkinSamples:
        """Return the skin as it stands, with its segments where ``motions`` has them."""
        depsgraph = bpy.context.evaluated_depsgraph_get()
        meshes = self._meshes if self._marks is None else [each.mesh for each in self._marks]
        shown = {each: each.evaluated_get(depsgraph) for each in meshes}
        shapes = {each: self._shape(shown[each]) for each in meshes if shown[each].is_evaluated}
        counts = [len(shapes[each.mesh][0]) == each.vertex_count for each in self._marks or ()]
        if self._marks is None or not all(counts):
            found = (self._mark(shown[each], *shapes[each]) for each in shapes)
            self._marks = [each for each in found if each]
        parts = [(np.empty((0, 3)), np.empty((0, 3)), np.empty(0, dtype=np.intp))]
        for marks in self._marks:
            points, normals = (
                np.einsum("nk,nki->ni", marks.weights, each[marks.vertices])
                for each in shapes[marks.mesh]
            )
            normals = unit(normals + 1e-12)
            outwards = self._outwards(points, normals, marks.segments, motions)
            parts.append((points, normals * outwards, marks.segments))
        points, normals, segments = map(np.concatenate, zip(*parts, strict=True))
        return SkinSamples(points, normals, segments)

    def _shape(self, evaluated: bpy.types.Object) -> tuple[Array, Array]:
        mesh: Any = evaluated.data
        matrix = self._from_world @ np.array(evaluated.matrix_world)
        points = read_floats(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        with np.errstate(all="ignore"):
            return points, read_floats(mesh.vertex_normals, "vector", 3) @ inverse(matrix)[:3, :3]

    def _outwards(self, points: Array, normals: Array, segments: Indices, motions: Array) -> float:
        """Return -1 for a mesh that is inside out, whose normals point to the bones."""
        model = self._spheres.model
        middles = np.array([each.point(0.5) for each in model.mechanism.skeleton.segments])
        middles = transform_points(motions, middles * HAND_MM / model.table.length)
        return 1.0 if (unit(points - middles[segments]) * normals).sum() >= 0 else -1.0

    def _mark(self, evaluated: Any, points: Array, normals: Array) -> _Marks | None:
        near = (np.linalg.norm(points - _MIDDLE, axis=1) < _REACH) & (points[:, 1] > -self._behind)
        mesh: Any = evaluated.data
        carrier = carrying_bone(self._armature, evaluated.original)
        if not near.any() or (
            carrier and not evaluated.vertex_groups and carrier not in self._segments
        ):
            return None
        triangles = read_triangles(mesh)
        vertices, weights = _candidates(points, triangles[near[triangles].any(axis=1)])
        places = np.einsum("nk,nki->ni", weights, points[vertices])
        normals = np.einsum("nk,nki->ni", weights, normals[vertices])
        # Two fingers that touch share a cell, and their normals tell them apart.
        facing = np.abs(normals).argmax(axis=1)
        facing = 2 * facing + (normals[np.arange(len(facing)), facing] > 0)
        cells = np.floor(places / (SPACING * 1.2)).astype(np.int64) @ (8, 2**13, 2**23) + facing
        chosen = np.unique(cells, return_index=True)[1]
        owners = vertices[chosen, weights[chosen].argmax(axis=1)]
        segments = self._owning_segments(evaluated, owners, carrier)
        kept = (segments >= 0) & (places[chosen, 1] > -self._behind)
        if not kept.any():
            return None
        chosen = chosen[kept]
        return _Marks(
            evaluated.original, len(points), vertices[chosen], weights[chosen], segments[kept]
        )

    def _owning_segments(
        self, evaluated: bpy.types.Object, vertices: Indices, carrier: str | None
    ) -> Indices:
        """Return the segment that moves each vertex most, or -1 if it is no part of the hand."""
        bones, mesh = self._armature.pose.bones, evaluated.data
        groups = {
            group.index: self._segments.get(group.name, -1)
            for group in evaluated.vertex_groups
            if group.name in bones and bones[group.name].bone.use_deform
        }
        found, all_vertices = [], mesh.vertices
        for number in vertices.tolist():
            owner, most = self._segments.get(str(carrier), -1), 0.0
            for member in all_vertices[number].groups:
                if member.weight > most and member.group in groups:
                    owner, most = groups[member.group], member.weight
            found.append(owner)
        return np.array(found, dtype=np.intp)


def _candidates(points: Array, triangles: Indices) -> tuple[Indices, Array]:
    """Return the triangles' vertices, and then a grid of places on each that is large."""
    used = np.unique(triangles)
    vertices, weights = [np.repeat(used, 3).reshape(-1, 3)], [np.full((len(used), 3), 1 / 3)]
    edges = np.linalg.norm(points[triangles] - points[np.roll(triangles, 1, axis=1)], axis=2)
    cuts = np.minimum(np.ceil(edges.max(axis=1, initial=0) / (0.8 * SPACING)), 16).astype(int)
    for cut in np.unique(cuts[cuts > 1]).tolist():
        grid = np.array([(a, b, cut - a - b) for a in range(cut + 1) for b in range(cut + 1 - a)])
        vertices.append(np.repeat(triangles[cuts == cut], len(grid), axis=0))
        weights.append(np.tile(grid / cut, ((cuts == cut).sum(), 1)))
    return np.vstack(vertices), np.vstack(weights)


def _segments_by_bone(hand_rig: HandRig) -> dict[str, int]:
    """Return the number of the segment that stands for each bone of the hand."""
    character, rows = character_of(hand_rig.rig), hand_rig.model.table.segments
    index = {
        row.name: number
        for number, row in enumerate(hand_rig.model.table.without_motors().segments)
    }
    if character is None:
        roles = {
            deform_bone(row.name, hand_rig.model.side): index[
                str(row.parent) if row.motor else row.name
            ]
            for row in rows
        }
        return {
            b.name: roles[b.bone[ROLE]]
            for b in hand_rig.rig.pose.bones
            if b.bone.get(ROLE) in roles
        }
    hand = read_attachment(hand_rig.rig, hand_rig.model.side).hand.renamed(
        present_names(hand_rig.rig, hand_rig.model.side)
    )
    mapped = {hand.wrist: 0}
    for digit in hand_rig.model.table.digits:
        bones = hand.digits[digit.name]
        mapped |= {b: index[s] for b, s in zip(bones[::-1], digit.segments[::-1], strict=False)}
        if digit.name in hand.metacarpals:
            mapped[hand.metacarpals[digit.name]] = index[digit.segments[0]]
    rest = read_skeleton(character)
    if not mapped.keys() <= rest.index.keys():
        raise RigError(f"'{character.name}' has lost bones of its hand. Use Reattach.")
    return {rest.names[b]: mapped[rest.names[joint]] for b, joint in parts_of(rest, hand).items()}
