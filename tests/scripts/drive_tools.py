"""Use the posing tools by mouse. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.panels.library import matching
from bl_ext.user_default.natural_hand.rig.blender.versions import animation_curves

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def hand(side="R"):
    return api.find_hands(bpy.data.objects[f"Hand.{side}"])[side]


def state():
    return bpy.context.window_manager.natural_hand


def assert_pose(expected, side="R"):
    actual = hand(side).pose.values
    np.testing.assert_allclose(list(actual.values()), list(expected.values.values()), atol=1e-5)


def start():
    yield from ui.clear_scene((0.0, 0.07, -0.02), 0.45, (0.75, 0, -0.9))
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.add_hand(side="L")
        bpy.context.object.location.x = -0.17
        bpy.ops.natural_hand.add_hand(side="R")
    state().show_pad = False
    yield from ui.open_tab()


def choose_digits_and_hands():
    yield from ui.show_panels("postures", "apply_to")
    yield from ui.press("apply_posture", '"FIST"')
    yield from ui.press("copy_pose", "SWAP")
    assert_pose(api.posture_pose("FIST"), "L")
    assert_pose(api.Pose())
    for field, end in (("natural_hand.digits", 0), ("natural_hand.hands", -1)):
        yield from ui.click(ui.places(field)[end][0], ui.button(field)[1])
    assert (state().digits, state().hands) == ({"thumb"}, "BOTH")
    yield from ui.click(*ui.button("apply_posture", '"HALT"'))
    assert_pose(api.Pose().blend(api.posture_pose("HALT"), digits=["thumb"]))
    assert hand("L").parameters["thumb_tip"] == hand().parameters["thumb_tip"]
    state().property_unset("digits")
    state().property_unset("hands")


def browse_blend_and_save():
    yield from ui.show_panels("browser", across=(0.14,))
    yield from ui.picture("library")
    x, y = ui.places("apply_posture", '"CAGE"')[1]  # On its picture.
    yield from ui.move(x, y)
    yield from ui.send("WHEELDOWNMOUSE", "PRESS")
    yield from ui.click(x, y)
    assert_pose(api.posture_pose("EMPTY"))
    yield from ui.press("natural_hand.filter")
    yield from ui.type("rock")
    yield from ui.tap("RET")
    yield from ui.find_buttons(across=(0.14, 0.38, 0.76))
    yield from ui.click(*ui.places("favourite_posture", "ROCK_N_ROLL")[0])
    assert [each.name for each in matching("", "", "FAVOURITES")] == ["ROCK_N_ROLL"]
    hand().apply_pose(api.Pose())
    x, y = ui.button("ROCK_N_ROLL", "drag=True")
    yield from ui.click(x, y)
    yield from ui.move(x - 60, y)
    yield from ui.move(x - 125, y)
    yield from ui.picture("blend")
    yield from ui.tap("LEFTMOUSE")
    blend = bpy.context.window_manager.operators[-1].blend
    assert 0.4 < blend < 0.6
    assert_pose(api.Pose().blend(api.posture_pose("ROCK_N_ROLL"), blend))
    yield from ui.click(*ui.button("ROCK_N_ROLL", without="drag=True"))
    assert_pose(api.posture_pose("ROCK_N_ROLL"))
    assert [each.name for each in matching("", "", "RECENT")][:2] == ["ROCK_N_ROLL", "EMPTY"]
    yield from ui.press("save_posture")
    yield from ui.type("rocket")
    yield from ui.picture("save")
    yield from ui.tap("RET")
    yield from ui.tap("RET")
    assert api.postures(category="My Postures") == ["rocket"]
    yield from ui.picture("saved")


def use_the_pie():
    yield from ui.move(600, 550)
    with ui.inside("WINDOW"):
        bpy.ops.wm.call_menu_pie("INVOKE_DEFAULT", name="NATURAL_HAND_MT_pie")
    yield from ui.move(640, 550)
    yield from ui.move(720, 550)
    yield from ui.picture("pie")
    yield from ui.tap("LEFTMOUSE")
    assert_pose(api.posture_pose("FIST"))


def drag_a_fingertip():
    hand().apply_posture("HALT")
    yield from ui.show_panels("fingertips", "tweaks")
    yield from ui.press("show_tips")
    before = hand().landmarks()
    x, y = ui.pixel(before[8])
    yield from ui.drag((x, y), (x, y - 40), (x + 5, y - 120))
    moved = np.linalg.norm(hand().landmarks() - before, axis=1)
    assert moved[8] > 0.02, moved
    assert moved[12] < 1e-4, moved
    yield from ui.press("touch", "ring")
    assert np.linalg.norm(np.subtract(*hand().landmarks()[[4, 16]])) < 0.02
    yield from ui.press("relax_limits")
    assert hand().limits_relaxed
    x, y = ui.button("DEF-index_middle.R")
    yield from ui.drag(*[(x + step, y) for step in range(0, 60, 10)])
    assert list(hand().pose.tweaks) == ["index_middle"]
    yield from ui.picture("fingertips")
    yield from ui.press("show_tips")


def key_a_motion():
    yield from ui.press("key_motion")
    yield from ui.picture("motion")
    yield from ui.tap("RET")
    assert len(animation_curves(hand().rig)) >= 20
    bpy.context.scene.frame_set(25)
    assert_pose(api.posture_pose("FIST"))
    bpy.context.scene.frame_set(8)


def edit_an_axis():
    yield from ui.show_panels("tables")
    yield from ui.press("show_axes")
    x, y = ui.places("obliquity")[0]
    yield from ui.drag(*[(x + step, y) for step in range(0, 60, 10)])
    assert hand().axes["index_pip"]["obliquity"] == 0
    yield from ui.picture("anatomy")
    yield from ui.find_buttons()
    pose = hand().pose
    yield from ui.click(*ui.places("natural_hand.rebuild")[0])
    assert hand().axes["index_pip"]["obliquity"] > 0.02
    assert_pose(pose)


def journey():
    yield from start()
    yield from choose_digits_and_hands()
    yield from browse_blend_and_save()
    yield from use_the_pie()
    yield from drag_a_fingertip()
    yield from key_a_motion()
    yield from edit_an_axis()
    print("The tools work")


play(journey())
