"""Attach, pose, bake and detach a character by mouse. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def character():
    return next(o for o in bpy.data.objects if o.type == "ARMATURE" and not o.parent)


def hand(side):
    return api.find_hands(character())[side]


def start():
    yield from ui.clear_scene((-0.48, -0.22, 1.02), 0.6, (1.35, 0, 0.6))
    with ui.inside("WINDOW"):
        bpy.ops.import_scene.gltf(filepath=os.environ["NATURAL_HAND_CHARACTER"])
    bone = character().pose.bones["finger2-1.R"]
    for frame in (1, 9):
        bone.rotation_quaternion.x = frame / 50
        bone.keyframe_insert("rotation_quaternion", frame=frame)
    character().hide_set(True)
    mesh = character().children[0]
    mesh.select_set(True)
    bpy.context.view_layer.objects.active = mesh
    bpy.context.scene.frame_end = 12
    yield from ui.open_tab()


def attach_and_take_over():
    yield from ui.show_panels("postures")
    yield from ui.press("natural_hand.attach")
    assert (hand("L").influence, hand("R").influence) == (1, 0)
    centre = hand("R").landmarks()[9]
    ui.look(centre + (0.05, 0, 0), 0.55, (1.35, 0, 0.5))
    yield from ui.picture("attached")
    yield from ui.find_buttons()
    yield from ui.click(*ui.places("take_over", without="BOTH")[0])
    assert hand("R").influence == 1
    yield from ui.find_buttons()
    yield from ui.press("apply_posture", '"GRASP"')
    assert hand("R").parameters["thumb_oppose"] > 0.4
    yield from ui.picture("character")
    yield from ui.click(*ui.places("choose_hand", "'L'")[0])
    yield from ui.press("apply_posture", '"FIST"')
    assert hand("L").parameters["index_flex"] > 0.6 > hand("R").parameters["index_flex"]


def correct_the_map():
    yield from ui.show_panels("character")
    x, y = ui.places("thumb_roll")[0]
    yield from ui.drag(*[(x + step, y) for step in range(0, 60, 10)])
    yield from ui.picture("bone_map")
    yield from ui.click(*ui.places("natural_hand.reattach")[0])
    assert api.bone_map_of(character())["R"]["thumb_roll"] > 5


def bake_and_detach():
    before = hand("L").landmarks()
    yield from ui.find_buttons(across=(0.14, 0.42))
    yield from ui.click(*ui.places("natural_hand.bake")[0])
    yield from ui.picture("bake")
    yield from ui.tap("RET")
    baked = bpy.data.objects[f"{character().name} Baked"]
    knuckle = baked.matrix_world @ baked.pose.bones["finger2-2.L"].head
    assert np.abs(knuckle[:] - before[6]).max() < 1e-5
    yield from ui.picture("baked")
    yield from ui.find_buttons()
    yield from ui.click(*ui.places("natural_hand.detach")[0])
    assert api.find_hands(character()) == {}
    yield from ui.tap("Z", ctrl=True)
    assert np.abs(hand("L").landmarks() - before).max() < 1e-5


def journey():
    yield from start()
    yield from attach_and_take_over()
    yield from correct_the_map()
    yield from bake_and_detach()
    print("The character works")


play(journey())
