"""Untangle two keys, add life, change it, and key a cycle under it, by mouse."""

import os
import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.panels.hand.tangles import lookout

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def hand():
    return api.find_hands(bpy.context.object)["R"]


def flexes():
    found = []
    for frame in range(10, 250, 20):
        bpy.context.scene.frame_set(frame)
        found.append(hand().parameters["ring_flex"])
    return found


def confirm(name, operator, **options):
    """Open an operator's dialog under the mouse, and accept it."""
    yield from ui.move(600, 600)
    with ui.inside("WINDOW"):
        operator("INVOKE_DEFAULT", True, **options)
    yield from ui.picture(name)
    yield from ui.tap("RET")


def untangle():
    for frame, posture in ((1, "CUP"), (13, "FIST")):
        hand().apply_posture(posture)
        hand().insert_keys(frame)
    assert hand().tangles()
    while not lookout.message:
        yield
    assert lookout.message == "Thumb passes through Index at frame 7"
    yield from ui.picture("tangle")
    yield from ui.press("untangle")
    assert not hand().tangles()
    hand().rig.animation_data.action = None
    hand().apply_pose(api.Pose())


def steps():
    yield from ui.clear_scene((0.0, 0.09, 0.0), 0.5, (0.9, 0, -1.1))
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.add_hand("EXEC_DEFAULT", True)
    yield from ui.open_tab()
    yield from ui.show_panels("animate")
    yield from untangle()
    yield from ui.press("add_life")
    yield from ui.picture("add_life")
    yield from ui.tap("RET")
    assert [(each.kind, each.frames) for each in hand().moves()] == [("LIFE", (1, 250))]
    first = flexes()
    assert max(first) - min(first) > 0.02

    yield from confirm("life_options", bpy.ops.natural_hand.edit_life, amount=2)
    assert abs(max(flexes()) - 2 * max(first)) < 0.01
    yield from ui.move(600, 600)
    yield from ui.tap("Z", ctrl=True)
    assert hand().moves()[0].options["amount"] == 1

    yield from confirm("motion", bpy.ops.natural_hand.key_motion, motion="WIGGLE", repeats=2)
    assert sorted(each.kind for each in hand().moves()) == ["LIFE", "MOTION"]
    print("Life works")


play(steps())
