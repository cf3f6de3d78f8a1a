"""Scenes with hands that have no bones: shared meshes, and characters stripped of theirs."""

from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix, Quaternion
from measures.skin import evaluated_shape

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.presets.bone_names import hints_of
from natural_hand.rig.anatomy.recognition.find_hands import recognise_hands
from natural_hand.rig.anatomy.recognition.measure_hand import measure_hand
from natural_hand.rig.blender.bare.binding import take_back
from natural_hand.rig.blender.character.own_actions import remove_bone_keys
from natural_hand.rig.blender.meshes.rest_character import meshes_of, read_rest_character
from natural_hand.rig.blender.scene import editing
from natural_hand.rig.kinematics.transforms import transform_points
from scenes import characters

FOLDER = characters.FOLDER.parent / "hand_meshes"
MESHES = {
    "smpl_hand_closed": "L",
    "smpl_hand_lowres": "L",
    "lightningheiwa_hand": "L",
    "lowpoly_glove": "?",
    "godot_glove": "R",
    "gorec": "L",
    "smpl_man": "LR",
    "m2m_model_human": "LR",
}
"""The sides of each file's hands, model-labelled from pictures."""
FIVE_DIGITS = (
    "makehuman",
    "rocketbox",
    "female",
    "quaternius",
    "godot",
    "steamvr",
    "webxr",
    "webxr_left",
)


@dataclass(frozen=True)
class ArtistsHand:
    """Where a character's own bones were, in world space."""

    landmarks: np.ndarray
    """The wrist, and then three joints and the tip of each digit."""
    length: float


def scene_meshes() -> list[bpy.types.Object]:
    """Return the scene's meshes."""
    return [each for each in bpy.context.scene.objects if each.type == "MESH"]


def load_mesh(name: str) -> list[bpy.types.Object]:
    """Start a scene with one of the shared meshes."""
    open_scene(None)
    bpy.ops.wm.obj_import(filepath=str(FOLDER / f"{name}.obj"))
    return scene_meshes()


def add_mesh(points: np.ndarray, faces: list, name: str = "Sculpt") -> bpy.types.Object:
    """Put a plain mesh in the scene."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(points).tolist(), [], faces, shade_flat=False)
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    bpy.context.view_layer.update()
    return added


def sculpt(
    posture: str = "GRASP", blend: float = 0.4, side: str = "R"
) -> tuple[bpy.types.Object, ArtistsHand]:
    """Start a scene with the skin of our own hand as a plain mesh, part of the way to a posture."""
    open_scene(None)
    hand = api.add_hand(side=side)
    hand.apply_posture(posture, blend=blend)
    shape, landmarks = evaluated_shape(hand.skin), hand.landmarks()
    open_scene(None)
    return add_mesh(*shape), ArtistsHand(landmarks, 0.19)


def modified(obj: bpy.types.Object, kind: str, **settings: object) -> bpy.types.Object:
    """Apply a modifier to an object's mesh."""
    modifier, old = obj.modifiers.new(kind, kind), obj.data
    for name, value in settings.items():
        setattr(modifier, name, value)
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    obj.data = bpy.data.meshes.new_from_object(evaluated)
    obj.modifiers.remove(modifier)
    bpy.data.meshes.remove(old)
    return obj


def random_placement(seed: int) -> Matrix:
    """Return any turn, a scale from 0.01 to 100, and a place some way from the origin."""
    random = np.random.default_rng(seed)
    scale, turn = 10 ** random.uniform(-2, 2), Quaternion(random.normal(size=4)).normalized()
    return Matrix.LocRotScale(random.normal(size=3) * scale, turn, (scale,) * 3)


def stripped(name: str, placement: Matrix) -> tuple[list[bpy.types.Object], dict[str, ArtistsHand]]:
    """Start a scene with a character's meshes alone, and return them with what its rig was."""
    armature = characters.load(name)
    rest, matrix = read_rest_character(armature, hints_of), placement @ armature.matrix_world
    hands = {}
    for side, hand in recognise_hands(rest).items():
        shape = measure_hand(rest, hand)
        points = transform_points(
            np.array(matrix), np.vstack([shape.wrist, *shape.joints.values()])
        )
        hands[side] = ArtistsHand(points, shape.length * matrix.median_scale)
    armature.data.pose_position = "REST"
    bpy.context.view_layer.update()
    meshes = meshes_of(armature)
    for each, world in [(each, each.matrix_world.copy()) for each in meshes]:
        each.modifiers.clear()
        each.vertex_groups.clear()
        each.animation_data_clear()
        each.parent, each.matrix_world = None, placement @ world
    bpy.data.batch_remove([each for each in bpy.data.objects if each not in meshes])
    bpy.context.view_layer.update()
    return meshes, hands


def without_fingers(armature: bpy.types.Object, sides: str = "LR") -> bpy.types.Object:
    """Delete a character's finger bones with their keys, and give their weights to its hands."""
    hands = recognise_hands(read_rest_character(armature, hints_of))
    carriers = {
        bone.name: hands[side].wrist
        for side in sides
        for bone in armature.data.bones[hands[side].wrist].children_recursive
    }
    for each in meshes_of(armature):
        take_back(each, carriers)
        for name in carriers.keys() & each.vertex_groups.keys():
            each.vertex_groups.remove(each.vertex_groups[name])
    remove_bone_keys(armature, carriers)
    with editing(armature) as bones:
        for name in carriers:
            bones.remove(bones[name])
    return armature
