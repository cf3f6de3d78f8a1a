"""Scenes with one hand, a Rigify human or a character of ``../shared/data/characters``."""

from pathlib import Path

import bpy
import numpy as np

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from scenes.saved import start_scene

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
HANDS = ("165", "190", "215", "makehuman", "rocketbox", "female")


def load(name: str) -> bpy.types.Object:
    """Start a scene with one character, and return its armature."""
    if name == "rigify":
        return generate_rigify()
    start_scene(name, lambda: open_scene(FOLDER / (FILES | FINGERLESS)[name]))
    return next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")


def generate_rigify() -> bpy.types.Object:
    """Start a scene with a generated Rigify human, whose hands have simple flesh."""
    bpy.ops.preferences.addon_enable(module="rigify")
    start_scene("rigify", _generate_rigify)
    return bpy.data.objects["rig"]


def _generate_rigify() -> None:
    open_scene(None)
    bpy.ops.object.armature_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects["rig"]
    parts = ("DEF-f_", "DEF-thumb", "DEF-palm")
    clothe(
        rig,
        {b.name: (b.head_local, b.tail_local) for b in rig.data.bones if b.name.startswith(parts)},
    )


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


def make_hand(name: str) -> api.Hand:
    """Start a scene with one hand."""
    if name.isdigit():
        open_scene(None)
        return api.add_hand(length=int(name) / 1000)
    return list(api.attach_hands(load(name)).values())[-1]
