"""Use the installed add-on by mouse, as an animator would. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.operators.hand.pad import pad_area
from bl_ext.user_default.natural_hand.rig.blender.versions import animation_curves

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def hand():
    return api.find_hands(bpy.data.objects["Hand.R"])["R"]


def assert_pose(expected, tolerance=1e-5):
    np.testing.assert_allclose(
        list(hand().parameters.values()), list(expected.parameters.values()), atol=tolerance
    )


def keyed_frames():
    return {key.co.x for curve in animation_curves(hand().rig) for key in curve.keyframe_points}


def degrees_of(control):
    """Return a control's own channel, and its key at the current frame."""
    bone, frame = hand().rig.pose.bones[f"{control}.R"], bpy.context.scene.frame_current
    path = bone.path_from_id("rotation_euler")
    curves = (c for c in animation_curves(hand().rig) if (c.data_path, c.array_index) == (path, 0))
    keys = (key.co.y for curve in curves for key in curve.keyframe_points if key.co.x == frame)
    return np.degrees([bone.rotation_euler.x, *keys]).round(2).tolist()


def limit_of(control, end):
    return round(np.degrees(hand().limits[control][end]), 2)


def on_pad(flexion, spread):
    with ui.inside("WINDOW"):
        x, y = pad_area(bpy.context).pixel(flexion, spread)
    return x + ui.region("WINDOW").x, y + ui.region("WINDOW").y


def undo():
    yield from ui.tap("Z", ctrl=True)


def add_from_the_menu():
    yield from ui.clear_scene((0, 0, 0), 18.0, (0.75, 0, -0.9))
    yield from ui.tap("A", shift=True)
    yield from ui.type("hand")  # Typing in the Add menu searches it and its submenus.
    yield from ui.picture("menu")
    yield from ui.tap("RET")
    assert bpy.context.view_layer.objects.active == hand().rig
    assert hand().skin
    wrist, tip = (ui.pixel(point) for point in hand().landmarks()[[0, 12]])
    assert 150 < np.linalg.norm(np.subtract(wrist, tip)) < 500  # It was four pixels long.
    ui.look((0.02, 0.07, -0.02), 0.42, (0.75, 0, -0.9))
    yield from ui.open_tab()
    yield from ui.picture("added")
    yield from ui.find_buttons()


def click_postures():
    for name in ("HALT", "GRASP", "INACTIVE", "EMPTY", "CUP", "CAGE"):
        yield from ui.click(*ui.button("apply_posture", f'"{name}"'))
        assert_pose(api.posture_pose(name))
    yield from ui.click(*ui.button('"FIST"'))
    yield from ui.picture("fist")
    yield from ui.click(*ui.button("reset"))
    assert_pose(api.Pose())
    yield from undo()
    assert_pose(api.posture_pose("FIST"))
    assert not keyed_frames()


def drag_the_pad():
    yield from ui.drag(on_pad(0, 0), on_pad(-0.5, 0.5), on_pad(-1.3, 1.3))
    assert_pose(api.posture_pose("HALT"))
    assert bpy.context.window_manager.operators[-1].bl_idname == "NATURAL_HAND_OT_motion_pad"
    yield from ui.drag(on_pad(-1, 1), on_pad(0, 0), on_pad(0.5, -0.5), release=False)
    assert_pose(api.motion_pose(flexion=0.5, spread=-0.5), tolerance=0.02)
    yield from ui.picture("pad")
    yield from ui.tap("ESC")
    yield from ui.send("LEFTMOUSE", "RELEASE")
    assert_pose(api.posture_pose("HALT"))
    yield from undo()
    assert_pose(api.posture_pose("FIST"))
    yield from ui.click(*on_pad(0, 0))
    assert_pose(api.Pose(), tolerance=0.02)


def key_and_auto_key():
    scene = bpy.context.scene
    scene.tool_settings.use_keyframe_insert_auto = True
    ui.area.tag_redraw()
    yield from ui.picture("auto_key")
    yield from ui.click(*ui.button("insert_keys"))
    assert keyed_frames() == {1}
    scene.frame_set(10)
    yield from ui.drag(on_pad(0, 0), on_pad(0.5, -0.5), on_pad(1.2, -1.2))
    assert keyed_frames() == {1, 10}
    scene.frame_set(20)
    x, y = ui.button("index_flex.R", "rotation_euler")
    before = hand().parameters["index_flex"]
    yield from ui.drag(*[(x - step, y) for step in range(0, 60, 10)])
    assert hand().parameters["index_flex"] < before - 0.02
    assert keyed_frames() == {1, 10, 20}
    yield from ui.drag(*[(x + step, y) for step in (0, 20, 40, 250)], release=False)
    yield from ui.picture("limit")
    assert degrees_of("index_flex")[0] == limit_of("index_flex", 1)
    yield from ui.move(x - 250, y)
    yield
    yield from ui.send("LEFTMOUSE", "RELEASE")
    yield
    assert degrees_of("index_flex") == [limit_of("index_flex", 0)] * 2
    yield from ui.move(x - 250, y + 1)
    yield from ui.wait(0.3)  # The slider comes back in place of the bar that names its limit.
    yield from ui.click(x, y)
    for _ in range(3):
        yield from ui.send("NINE", "PRESS", unicode="9")
    yield from ui.tap("RET")
    assert degrees_of("index_flex") == [limit_of("index_flex", 1)] * 2
    scene.tool_settings.use_keyframe_insert_auto = False


def turn_a_control_in_the_viewport():
    yield from ui.click(*ui.button('"GRASP"'))
    yield from ui.click(*ui.button("select_control", "middle_flex"))
    yield from ui.picture("pose_mode")
    assert hand().rig.mode == "POSE"
    assert hand().rig.data.bones.active.name == "middle_flex.R"
    before = hand().parameters
    x, y = ui.pixel(hand().rig.pose.bones["middle_flex.R"].head)
    yield from ui.move(x - 150, y)
    yield from ui.tap("R")
    yield from ui.move(x - 140, y - 40)
    yield from ui.move(x - 120, y - 90)
    yield from ui.tap("LEFTMOUSE")
    changed = {
        name for name, value in hand().parameters.items() if abs(value - before[name]) > 0.05
    }
    assert changed == {"middle_flex"}, changed
    yield from ui.click(*ui.button('"CUP"'))
    assert_pose(api.posture_pose("CUP"))


def turn_past_the_limit():
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    centre = hand().rig.pose.bones["middle_flex.R"].head
    ui.look(centre, 0.4, (np.pi / 2, 0, np.pi / 2))
    yield
    x, y = ui.pixel(centre)
    for end, sign in enumerate((1, -1)):
        yield from ui.move(x + 100, y)
        yield from ui.tap("R")
        for angle in np.radians(range(70, 420, 70)):  # Nearly a whole turn.
            yield from ui.move(x + 100 * np.cos(angle), y + sign * 100 * np.sin(angle))
        yield
        assert degrees_of("middle_flex")[0] == limit_of("middle_flex", end)
        yield from ui.tap("LEFTMOUSE")
        assert degrees_of("middle_flex") == [limit_of("middle_flex", end)] * 2
    yield from undo()
    assert degrees_of("middle_flex") == [limit_of("middle_flex", 0)] * 2


def see_a_damaged_rig():
    with ui.inside("WINDOW"):
        bpy.ops.object.mode_set(mode="EDIT")
        bones = hand().rig.data.edit_bones
        bones.remove(bones["ring_flex.R"])
        bpy.ops.object.mode_set(mode="OBJECT")
    yield from ui.picture("damaged")
    assert not bpy.ops.natural_hand.reset.poll()


def journey():
    yield from add_from_the_menu()
    yield from click_postures()
    yield from drag_the_pad()
    yield from key_and_auto_key()
    yield from turn_a_control_in_the_viewport()
    yield from turn_past_the_limit()
    yield from see_a_damaged_rig()
    print("The panel works")


play(journey())
