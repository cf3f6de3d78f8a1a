"""Draw natural hands on real characters, on one sheet, and print how well their pinches close.

The characters are those of ``../shared/data/characters``. The tests use these measures too.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from figures.studio import Cell, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.hand.handle import hand_rig_of, model_of
from natural_hand.rig.blender.hand.pose import model_to_world
from natural_hand.rig.blender.meshes.rest_character import carrying_bone, meshes_of, read_floats

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT.parent / "shared" / "data" / "characters"
FILES = {
    "makehuman": "makehuman/makehuman.glb",
    "rocketbox": "rocketbox_biped/Male_Adult_01.fbx",
    "female": "mesh2motion/human-female.glb",
    "quaternius": "quaternius_rigify/AnimationLibrary_Godot_Standard.gltf",
    "godot": "godot_xr_hand/hand_r.gltf",
    "steamvr": "steamvr/vr_glove_right_model_slim.fbx",
    "webxr": "webxr_generic_hand/right.glb",
    "webxr_left": "webxr_generic_hand/left.glb",
    "robot": "robot_expressive/RobotExpressive.glb",
    "zombie": "mesh2motion/human-zombie.glb",
    "vrm": "vrm/cryptovoxels.vrm",
}
FINGERLESS = {"kaykit": "kaykit_no_fingers/Mage.glb"}
SHOWN = (
    ("FIST", "palm quarter"),
    ("FIST", "thumb side"),
    ("CUP", "palm quarter"),
    ("GRASP", "palm quarter"),
    ("PINCH_INDEX", "thumb side"),
    ("PINCH_MIDDLE", "palm quarter"),
    ("PINCH_RING", "palm"),
    ("PINCH_LITTLE", "little quarter"),
)


def load(name: str) -> bpy.types.Object:
    """Start a scene with one character, and return its armature."""
    if name == "rigify":
        return generate_rigify()
    open_scene(FOLDER / (FILES | FINGERLESS)[name])
    return next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")


def generate_rigify() -> bpy.types.Object:
    """Start a scene with a generated Rigify human, whose hands have simple flesh."""
    open_scene(None)
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects["rig"]
    parts = ("DEF-f_", "DEF-thumb", "DEF-palm")
    clothe(
        rig,
        {b.name: (b.head_local, b.tail_local) for b in rig.data.bones if b.name.startswith(parts)},
    )
    return rig


def clothe(armature: bpy.types.Object, ends: dict, radius: float = 0.008) -> bpy.types.Object:
    """Give an armature a mesh: a capsule between two points for each of some bones."""
    turns, rings = (
        np.linspace(0, 2 * np.pi, 10, endpoint=False),
        np.radians([-85, -45, 0, 0, 45, 85]),
    )
    points, faces = [], []
    for head, tail in np.array(list(ends.values()), dtype=float):
        along, one, _ = np.linalg.svd((tail - head)[None])[2]
        along *= np.sign(along @ (tail - head))
        circle = np.outer(np.cos(turns), one) + np.outer(np.sin(turns), np.cross(along, one))
        first = len(points)
        for ring, angle in enumerate(rings):
            centre = head if ring < 3 else tail - along * radius
            points += list(centre + radius * (along * np.sin(angle) + circle * np.cos(angle)))
        at = first + np.arange(60).reshape(6, 10)
        ahead = np.roll(at, -1, axis=1)
        faces += np.stack([at[:-1], ahead[:-1], ahead[1:], at[1:]], axis=-1).reshape(-1, 4).tolist()
        faces += [at[0, ::-1].tolist(), at[-1].tolist()]
    mesh = bpy.data.meshes.new("Flesh")
    mesh.from_pydata(np.array(points).tolist(), [], faces, shade_flat=False)
    flesh = bpy.data.objects.new("Flesh", mesh)
    bpy.context.scene.collection.objects.link(flesh)
    for number, name in enumerate(ends):
        flesh.vertex_groups.new(name=name).add(range(number * 60, number * 60 + 60), 1, "REPLACE")
    flesh.parent = armature
    flesh.modifiers.new("Armature", "ARMATURE").object = armature
    return flesh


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

    def pinch_gap(self, finger: str) -> float:
        """Return the millimetres between the ends of the thumb and a finger, or 0 if they meet."""
        points, masks = self.points() * 1000, [self.end_of(name) for name in ("thumb", finger)]
        trees = [
            BVHTree.FromPolygons(points.tolist(), [face for face in self.faces if mask[face].any()])
            for mask in masks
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
        return points.tolist(), [face for face in self.faces if near[face].all()]


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["rigify", *FILES])
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/characters.jpg")
    options, rows = parser.parse_args(), []
    for name in options.names:
        hand = list(api.attach_hands(load(name)).values())[-1]
        hand.take_over()
        flesh, row, gaps = Flesh(hand), [], []
        for posture, view in SHOWN:
            hand.apply_posture(posture)
            row.append((flesh.shape(), view, posture if row else f"{name}: {posture}"))
            if (finger := posture.removeprefix("PINCH_").lower()) in flesh.bones:
                gaps.append(f"{finger} {flesh.pinch_gap(finger):.1f}")
        print(f"{name}: pinch gaps in mm per 19 cm: {', '.join(gaps)}")
        rows.append(row)
    open_scene(None)
    sheet = [[Cell(_mesh(*shape), view, label) for shape, view, label in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=170)


def _mesh(points: list, faces: list) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Hand")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    return mesh


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
