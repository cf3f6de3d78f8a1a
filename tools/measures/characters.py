"""Measuring the evaluated mesh of a character."""

from itertools import combinations, filterfalse

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from natural_hand import api
from natural_hand.api.hand.handle import hand_rig_of, model_of
from natural_hand.rig.anatomy.hand.controls import FINGERS
from natural_hand.rig.blender.hand.pose import model_to_world
from natural_hand.rig.blender.meshes.rest_character import carrying_bone, meshes_of, read_floats
from natural_hand.rig.kinematics.transforms import unit


def skin_points(armature: bpy.types.Object) -> np.ndarray:
    """Return every evaluated vertex of a character, in world space."""
    depsgraph, parts = bpy.context.evaluated_depsgraph_get(), [np.empty((0, 3))]
    for each in sorted(meshes_of(armature), key=lambda each: each.name):
        evaluated = each.evaluated_get(depsgraph)
        matrix = np.array(evaluated.matrix_world)
        parts.append(
            read_floats(evaluated.data.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        )
    return np.concatenate(parts)


def degrees_between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the angles between (..., 3) vectors."""
    return np.degrees(np.arccos(np.clip((unit(one) * unit(other)).sum(axis=-1), -1, 1)))


def phalanges(hand: api.Hand) -> dict[str, np.ndarray]:
    """Return each finger's (3, 3) evaluated bones. One of two bones has its last in halves."""
    joints = hand.landmarks()[5:].reshape(4, 4, 3)
    return {
        finger: np.diff(each, axis=0)
        for finger, each in zip(FINGERS, joints, strict=True)
        if np.isfinite(each).all()
    }


def fanning(hand: api.Hand) -> dict[str, float]:
    """Return the most degrees by which any two fingers differ, by three definitions."""
    found = [(0.0, 0.0, 0.0)]
    for one, other in combinations(phalanges(hand).values(), 2):
        curls = [degrees_between(each[0], each[2]) for each in (one, other)]
        lines = degrees_between(one.sum(axis=0), other.sum(axis=0))
        found.append((degrees_between(one, other).max(), lines, abs(curls[0] - curls[1])))
    return dict(zip(("bones", "knuckle to tip", "curl"), np.max(found, axis=0), strict=True))


class Flesh:
    """The evaluated mesh of an attached hand, as on a right hand that is 190 mm long."""

    def __init__(self, hand: api.Hand) -> None:
        self.hand, self.faces, owners = hand, [], []
        character, depsgraph = hand.character, bpy.context.evaluated_depsgraph_get()
        for each in sorted(meshes_of(character), key=lambda each: each.name):
            mesh, groups = each.evaluated_get(depsgraph).data, each.vertex_groups.keys()
            self.faces += [[len(owners) + n for n in face.vertices] for face in mesh.polygons]
            owners += [
                groups[max(vertex.groups, key=lambda member: member.weight).group]
                if vertex.groups
                else carrying_bone(character, each)
                for vertex in mesh.vertices
            ]
        self.owners = np.array(owners, dtype=str)
        self.bones = api.bone_map_of(character)[hand.side]

    def points(self) -> np.ndarray:
        """Return all vertices, in metres from the wrist."""
        model = model_of(self.hand)
        to_model = np.linalg.inv(model_to_world(hand_rig_of(self.hand)))
        points = skin_points(self.hand.character) @ to_model[:3, :3].T + to_model[:3, 3]
        return points * (model.sign, 1, 1) * 0.19 / model.table.length

    def end_of(self, digit: str) -> np.ndarray:
        """Return the mask of a digit's last phalanx."""
        last = self.hand.character.data.bones[self.bones[digit][-1]]
        return np.isin(self.owners, [last.name, *(bone.name for bone in last.children_recursive)])

    def sinking(self) -> float:
        """Return the most millimetres by which one digit's last two bones lie in another's."""
        points, masks = self.points() * 1000, []
        for digit in (each for each in ("thumb", *FINGERS) if each in self.bones):
            masks.append(self.end_of(digit) | (self.owners == self.bones[digit][-2]))
        # The mirror that makes a right hand of a left one turns its faces inside out.
        outward = np.sign(np.linalg.det(model_to_world(hand_rig_of(self.hand))))
        outward *= model_of(self.hand).sign
        deepest = 0.0
        for place, mask in enumerate(masks):
            own = set(np.flatnonzero(mask).tolist())
            tree = BVHTree.FromPolygons(points.tolist(), list(filter(own.issuperset, self.faces)))
            for point in points[np.any(masks[:place] + masks[place + 1 :], axis=0)].tolist():
                nearest, normal, _, depth = tree.find_nearest(point, 10.0)
                # Beside an open edge the normal says nothing, so inside means straight under it.
                if nearest and outward * (Vector(point) - nearest).dot(normal) < -0.9 * depth:
                    deepest = max(deepest, depth)
        return deepest

    def pinch_gap(self, finger: str) -> float:
        """Return the millimetres between the ends of the thumb and a finger, or 0 if they meet."""
        points, masks = self.points() * 1000, [self.end_of(name) for name in ("thumb", finger)]
        trees = [
            BVHTree.FromPolygons(points.tolist(), list(filterfalse(end.isdisjoint, self.faces)))
            for end in (set(np.flatnonzero(mask).tolist()) for mask in masks)
        ]
        if not all(mask.any() for mask in masks):
            return float("nan")
        if trees[0].overlap(trees[1]):
            return 0.0
        return min(
            tree.find_nearest(point)[3]
            for tree, mask in zip(trees, masks[::-1], strict=True)
            for point in points[mask]
        )

    def shape(self) -> tuple[list, list]:
        """Return the vertices and the faces of the hand alone."""
        points = self.points()
        near = (np.linalg.norm(points - (0, 0.08, 0), axis=1) < 0.17) & (points[:, 1] > -0.05)
        wrist = self.hand.character.data.bones[self.bones["wrist"]]
        arm = {
            each.name for each in (wrist, *wrist.parent_recursive[:2], *wrist.children_recursive)
        }
        if self.bones["thumb"][0] in arm:  # The other hand may be near too.
            near &= np.isin(self.owners, list(arm))
        inside = set(np.flatnonzero(near).tolist())
        return points.tolist(), list(filter(inside.issuperset, self.faces))
