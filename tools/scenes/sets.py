"""The sets of the three shots of docs/shots.md, as a user would have them before using us."""

import bpy
import numpy as np
from mathutils import Matrix, Vector

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.blender.versions import animation_curves, assign_action
from scenes import characters, props
from scenes.bare_hands import without_fingers
from scenes.handled_props import real_prop
from scenes.rooms import Room, after

TABLE = 0.72
_LIMBS = {"spine": 0.11, "shoulder": 0.04, "upper_arm": 0.042, "forearm": 0.033, "thigh": 0.068}
_LIMBS |= {"shin": 0.048, "foot": 0.035, "toe": 0.016, "spine.004": 0.045, "spine.005": 0.045}
_LIMBS |= {"spine.006": 0.085, "forearm.L.001": 0.018, "forearm.R.001": 0.018}
"""The radii of the capsules that stand for a Rigify human's flesh."""


def furnish(room: Room) -> bpy.types.Object:
    """Key a body as it sits on a chair, pull up a table, and return the mug on that."""
    body, _ = room.body, room.chair()
    after(sitting := body.key_sit())
    pose = body.pose
    sitting.remove()
    go_to_frame(1)
    body.apply_pose(pose)
    body.insert_keys(1)
    room.table(edge=-0.08, height=TABLE)
    return room.stand(props.mug(), -0.22, -0.08, TABLE, turn=150)


def acting() -> None:
    """A Rigify human who sits at a table, away from the origin."""
    rig = characters.load("rigify")
    bpy.data.objects.remove(bpy.data.objects["metarig"])
    bones = {each.name[4:]: each for each in rig.data.bones if each.name.startswith("DEF-")}
    for name, bone in bones.items():
        if radius := _LIMBS.get(name, _LIMBS.get(name.partition(".")[0])):
            way = (bone.tail_local - bone.head_local).normalized() * radius * (name != "spine.006")
            ends = bone.head_local + way * 0.3, bone.tail_local + way
            characters.clothe(rig, {bone.name: ends}, radius)
    with bpy.context.temp_override(
        active_object=bpy.data.objects["Flesh"], selected_editable_objects=[*rig.children]
    ):
        bpy.ops.object.join()
    furnish(Room(api.attach_body(rig)))
    api.detach_body(rig)
    api.detach_hands(rig)
    _frames(400)


def game() -> None:
    """A character with 46 clips, of which a run plays on the spot, and a rifle and a grenade."""
    rig = characters.load("quaternius")
    assign_action(rig, next(each for each in bpy.data.actions if each.name.startswith("Jog_Fwd")))
    for curve in animation_curves(rig):
        curve.modifiers.new("CYCLES")
    for name, place in (("rifle", (-0.9, 0, 1)), ("grenade", (0.7, 0, 1))):
        prop = real_prop(name)[0]
        prop.name, prop.location = name.title(), place
    _frames(120)


def catch() -> None:
    """Two characters who face each other on a floor, and a ball. One has no finger bones."""
    first = characters.load("makehuman")
    without_fingers(first).name = "Bare"
    before = set(bpy.data.objects)
    bpy.ops.import_scene.gltf(filepath=str(characters.FOLDER / characters.FILES["female"]))
    (second,) = (each for each in set(bpy.data.objects) - before if each.type == "ARMATURE")
    second.name = "Partner"
    second.animation_data_clear()
    for rig, place, turn in ((first, (1, 1, 0), 0.3), (second, (2.1, -2.5, 0), 0.3 + np.pi)):
        rig.matrix_world = (
            Matrix.Translation(place) @ Matrix.Rotation(turn, 4, "Z") @ rig.matrix_world
        )
    bpy.ops.mesh.primitive_plane_add(size=30)
    bpy.context.object.name = "Floor"
    props.add_ball(first.matrix_world.translation + Vector((-0.12, -0.5, 0.05)), 0.05).name = "Ball"
    _frames(420)


def _frames(last: int) -> None:
    bpy.context.scene.frame_end = last
    bpy.context.scene.frame_set(1)


SETS = {each.__name__: each for each in (acting, game, catch)}
