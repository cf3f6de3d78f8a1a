"""Grip, carry and release a prop by mouse. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api
from mathutils import Vector

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def add_hammer(place):
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cube_add(
            size=0.035, location=Vector(place) + Vector((0.015, 0, 0.26))
        )
        head = bpy.context.object
        head.scale.x = 3
        bpy.ops.mesh.primitive_cylinder_add(radius=0.014, depth=0.55, location=place)
        head.select_set(True)
        bpy.ops.object.join()
    return bpy.context.object


def on_haft(hand, hammer):
    """Return how far up a hammer the index's knuckle is, and the little finger's."""
    return [(hammer.matrix_world.inverted() @ Vector(each)).z for each in hand.landmarks()[[5, 17]]]


def handles(hand, bottle):
    bpy.data.objects.remove(bottle)
    hammer = add_hammer((0.15, 0, 0))
    hand.rig.select_set(True)
    ui.look((0.1, 0.0, 0.0), 1.0, (1.4, 0, 0))
    yield from ui.find_buttons(across=(0.8,))
    yield from ui.press("natural_hand.grip(", "wait=True")
    yield from ui.click(*ui.pixel((0.15, -0.014, 0.1)))
    index, little = on_haft(hand, hammer)
    assert little < 0.1 < index, (index, little)
    yield from ui.find_buttons()
    yield from ui.press("natural_hand.grip(", "flip=True")
    index, little = on_haft(hand, hammer)
    assert index < 0.1 < little, (index, little)
    yield from ui.find_buttons()
    yield from ui.click(*ui.button("natural_hand.grip(", without="point"))
    first = on_haft(hand, hammer)[0]
    yield from ui.find_buttons()
    yield from ui.press("natural_hand.grip(", "step=1")
    assert first < -0.05
    assert abs(on_haft(hand, hammer)[0] - first) > 0.05
    yield from ui.find_buttons()
    yield from ui.press("save_grip")
    assert "natural_hand_grips" in hammer
    yield from ui.picture("handles")


def two_hands():
    yield from ui.clear_scene((0.0, -0.2, 1.2), 1.8, (1.45, 0, 0.5))
    body, hammer = api.add_body(), add_hammer((-0.03, -0.36, 1.25))
    bpy.context.scene.frame_set(1)
    body.key_reach(hammer, grip=True, duration=10, using="ARM")
    bpy.context.scene.frame_set(24)
    hammer.select_set(False)
    body.rig.select_set(True)
    bpy.context.view_layer.objects.active = body.rig
    yield from ui.show_panels("grip")
    yield from ui.click(*ui.button("natural_hand.second_hand(", without="wait"))
    assert [each.kind for each in body.moves()] == ["REACH", "SECOND_HAND"]
    first = on_haft(body.hands["L"], hammer)[0]
    yield from ui.find_buttons()
    yield from ui.press("natural_hand.second_hand(", "step=1")
    assert len(body.moves()) == 2
    assert abs(on_haft(body.hands["L"], hammer)[0] - first) > 0.02
    yield from ui.picture("two_hands")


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
    yield from ui.click(*ui.button("natural_hand.grip(", without="wait"))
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
    yield from handles(hand, bottle)
    yield from two_hands()
    print("The grip works")


play(journey())
