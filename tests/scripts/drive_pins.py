"""Lean a swaying mannequin on a table, and revise its pin, by mouse. Runs in a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def hand():
    return api.find_hands(bpy.data.objects["Body"])["R"]


def run(operator, **given):
    with ui.inside("WINDOW"):
        operator("INVOKE_DEFAULT", True, **given)
    yield
    yield


def assert_holds(rested, frame):
    bpy.context.scene.frame_set(frame, subframe=0.4)
    assert np.abs(hand().landmarks() - rested).max() < 0.0015


def journey():
    yield from ui.clear_scene((-0.2, -0.3, 1.1), 1.8, (1.25, 0, -1.0))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cube_add(location=(-0.2, -0.55, 0.93), scale=(0.5, 0.35, 0.02))
        bpy.ops.natural_hand.add_body()
    body = api.find_body(bpy.context.object)
    for frame, bend in ((40, 0.2), (20, 0.4), (1, 0.2)):
        body.apply_pose(api.BodyPose({"spine_bend": bend, "elbow_bend": 0.6}))
        body.insert_keys(frame)
    bpy.context.scene.frame_set(1)
    yield from ui.open_tab()
    with ui.inside("WINDOW"):
        bpy.ops.ed.undo_push()
    yield from run(bpy.ops.natural_hand.rest_on_surface)
    rested = hand().landmarks()
    assert 0.95 < rested[8, 2] < 0.97, rested[8]
    yield from run(bpy.ops.natural_hand.pin)
    yield from ui.picture("pin")
    yield from ui.tap("RET")
    assert hand().moves()[0].options["end"] == 25
    yield from ui.move(500, 600)
    yield from ui.tap("F9")
    yield from ui.move(720, 529)
    yield from ui.move(721, 529)
    for _ in range(2):
        yield from ui.send("WHEELUPMOUSE", "PRESS", ctrl=True)
        yield
    yield from ui.picture("pin_again")
    yield from ui.tap("ESC")
    assert [each.options["end"] for each in hand().moves()] == [27], hand().moves()[0].options
    assert_holds(rested, 26)
    yield from run(bpy.ops.natural_hand.edit_pin, end=45)
    yield from ui.picture("pin_options")
    yield from ui.tap("RET")
    assert_holds(rested, 44)
    print("The pins work")


play(journey())
