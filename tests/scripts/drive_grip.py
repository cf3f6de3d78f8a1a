"""Grip, carry and release a prop by mouse. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def journey():
    yield from ui.clear_scene((0.0, 0.07, -0.03), 0.5, (1.2, 0, -1.9))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cylinder_add(radius=0.03, depth=0.18, location=(0.2, 0, 0))
        bpy.ops.natural_hand.add_hand(side="R")
    bottle, hand = bpy.data.objects["Cylinder"], api.find_hands(bpy.context.object)["R"]
    bottle.select_set(True)
    bpy.context.scene.frame_set(20)
    yield from ui.open_tab()
    yield from ui.show_panels("grip")
    yield from ui.press("natural_hand.grip(")
    assert bottle.location.length < 0.12, bottle.location
    yield from ui.find_buttons()
    yield from ui.press("pick_up")
    assert hand.held() == [bottle]
    yield from ui.picture("grip")
    bpy.context.scene.frame_set(40)
    yield from ui.press("natural_hand.release")
    assert (hand.held(39), hand.held(40)) == ([bottle], [])
    yield from ui.press("clear_holds")
    assert not bottle.constraints
    print("The grip works")


play(journey())
