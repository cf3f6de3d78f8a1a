"""Key fingers, retime them with the body, and change clips. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.rig.blender.versions import (
    animation_curves,
    assign_action,
    select_bone,
)

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))
EDITORS = ("TIMELINE", "DOPESHEET", "FCURVES")


def character():
    return next(o for o in bpy.data.objects if o.type == "ARMATURE" and "Hands" not in o.name)


def hand():
    return api.find_hands(character())["R"]


def editor(kind):
    return next(area for area in ui.window.screen.areas if area.ui_type == kind)


def finger_frames():
    curves = [each for each in animation_curves(hand().rig) if each.group.name == "Hand.R"]
    return {round(key.co.x) for curve in curves for key in curve.keyframe_points}


def lay_out():
    """Turn the right column into a Dope Sheet and a Graph Editor, and widen it."""
    for old, new in (("OUTLINER", "DOPESHEET"), ("PROPERTIES", "FCURVES")):
        editor(old).ui_type = new
    yield
    for kind in EDITORS[1:]:
        editor(kind).spaces[0].show_region_ui = False
        editor(kind).spaces[0].dopesheet.show_only_selected = True
    graph = editor("FCURVES")
    yield from ui.tap("ESC")
    yield from ui.drag(*[(graph.x - 1 - step, 400) for step in range(0, 400, 40)])
    sheet = editor("DOPESHEET")
    yield from ui.drag(*[(sheet.x + 200, sheet.y - 1 - step) for step in range(0, 240, 40)])


def choose(name):
    """As the Action Editor's menu does it, which pushes its undo step before any evaluation."""
    assign_action(character(), next(a for a in bpy.data.actions if a.name.startswith(name)))
    with ui.inside("WINDOW"):
        bpy.ops.ed.undo_push(message="Clip")
    yield
    yield


def key_and_retime(inside):
    yield from ui.clear_scene((0, 0, 1.1), 2.2, (1.4, 0, -0.6))
    bpy.data.batch_remove(list(bpy.data.actions))
    with ui.inside("WINDOW"):
        bpy.ops.import_scene.gltf(filepath=os.environ["NATURAL_HAND_CHARACTER"])
    for each in bpy.context.view_layer.objects:
        each.select_set(each == character())
    bpy.context.view_layer.objects.active = character()
    yield from choose("Walk_Loop")
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.attach(inside=inside)
    yield from ui.open_tab()
    yield from ui.show_panels()
    hand().take_over()
    yield from ui.find_buttons(across=(0.14,))
    for bone in character().pose.bones:
        select_bone(bone, bone.name == "DEF-head")
    for frame, posture in ((4, "HALT"), (16, "POINT")):
        bpy.context.scene.frame_set(frame)
        hand().apply_posture(posture)
        yield from ui.press("insert_keys")
    for kind in EDITORS:
        area = editor(kind)
        yield from ui.move(area.x + area.width * 0.7, area.y + area.height * 0.4)
        yield from ui.tap("HOME")
    yield from ui.picture(f"keys_{'inside' if inside else 'separate'}")

    head = next(each for each in animation_curves(character()) if "DEF-head" in each.data_path)
    start = head.range()[0]
    area = editor("TIMELINE")
    yield from ui.move(area.x + area.width / 2, area.y + 20)
    yield from ui.tap("A")
    yield from ui.tap("G")
    yield from ui.send("FIVE", "PRESS", unicode="5")
    yield from ui.tap("RET")
    assert (finger_frames(), head.range()[0]) == ({9, 21}, start + 5)


def change_clips():
    pointing = hand().landmarks()
    yield from choose("Sword_Attack")
    assert (hand().influence, finger_frames()) == (0, set())
    with ui.inside("WINDOW"):
        bpy.ops.ed.undo_push(message="Anything else")
    yield from ui.move(300, 500)
    yield from ui.tap("Z", ctrl=True)
    assert (hand().influence, finger_frames()) == (0, set())
    yield from ui.tap("Z", ctrl=True)
    assert (hand().influence, finger_frames()) == (1, {9, 21})
    yield from ui.tap("Z", ctrl=True, shift=True)
    assert (hand().influence, finger_frames()) == (0, set())
    yield from choose("Walk_Loop")
    assert np.abs(hand().landmarks() - pointing).max() < 1e-5


def select_a_control(inside):
    with ui.inside("WINDOW"):
        bpy.ops.object.mode_set(mode="POSE")
    yield from ui.show_panels("parameters", across=(0.42,))
    yield from ui.press("select_control", "index_flex")
    assert character().mode == hand().rig.mode == "POSE"
    with ui.inside("WINDOW"):
        assert bpy.context.active_pose_bone.name == "index_flex.R"
    ui.look(hand().landmarks()[9], 0.6, (1.4, 0, -1.2))
    yield from ui.picture(f"control_{'inside' if inside else 'separate'}")
    yield from ui.move(300, 500)
    yield from ui.tap("TAB", ctrl=True)
    assert character().mode == hand().rig.mode == "OBJECT"


def journey():
    yield from lay_out()
    for inside in (True, False):
        yield from key_and_retime(inside)
        yield from change_clips()
        yield from select_a_control(inside)
    print("The clips work")


play(journey())
