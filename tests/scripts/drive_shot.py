"""The README's shot by mouse: attach, gesture, pick up a ball, throw it, bake and export.

The panels stay as a new user finds them. Only Blender's own steps are called directly.
"""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))
CHARACTER, OUTPUT = os.environ["NATURAL_HAND_CHARACTER"], os.environ["NATURAL_HAND_OUTPUT"]
BALL, GOAL = (-0.3, -0.4, 0.08), (0.5, -7, 1.4)


def select(*objects):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0]


def ball_at(frame):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return np.array(bpy.data.objects["Ball"].matrix_world.translation)


def choose(field, number, count):
    """Click one of the buttons of a row that shows one property."""
    y, sidebar = ui.button(field)[1], ui.region("UI")
    yield from ui.click(sidebar.x + sidebar.width * (0.05 + 0.8 * (number + 0.5) / count), y)
    yield from ui.find_buttons(across=(0.25, 0.62))


def set_the_scene():
    yield from ui.clear_scene((0.0, -0.9, 1.0), 5.0, (1.4, 0, -1.0))
    with ui.inside("WINDOW"):
        if CHARACTER == "rigify":
            bpy.ops.preferences.addon_enable(module="rigify")
            bpy.ops.object.armature_human_metarig_add()
            bpy.ops.pose.rigify_generate()
            bpy.ops.object.mode_set(mode="OBJECT")
            bpy.data.objects.remove(bpy.data.objects["metarig"])
        else:
            bpy.ops.import_scene.gltf(filepath=CHARACTER)
        rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
        bpy.ops.mesh.primitive_uv_sphere_add(radius=BALL[2], location=BALL)
        bpy.context.object.name = "Ball"
    bpy.context.scene.cursor.location, bpy.context.scene.frame_end = GOAL, 140
    select(rig)
    yield from ui.open_tab()
    yield from ui.picture("shot_1_start")
    return rig


def gesture(rig):
    yield from ui.find_buttons(across=(0.25, 0.62))
    yield from ui.press("attach_body")
    yield from ui.find_buttons(across=(0.14, 0.76))
    for frame, posture in ((1, "HALT"), (12, "FIST")):
        bpy.context.scene.frame_set(frame)
        yield from ui.press("apply_posture", f'"{posture}"')
        yield from ui.press("insert_keys")
    yield from ui.picture("shot_2_gesture")
    assert api.find_hands(rig)["R"].parameters["index_flex"] > 0.6


def pick_up(rig):
    select(rig, bpy.data.objects["Ball"])
    yield from choose("section", 1, 2)
    yield from choose("reach.target", 2, 3)
    yield from ui.press("reach.grip")
    yield from ui.press("key_reach")
    yield from ui.picture("shot_3_reach")
    hand = api.find_hands(rig)["R"]
    assert hand.held(), "The timeline goes to the end of the reach"
    assert np.allclose(ball_at(bpy.context.scene.frame_current), BALL, atol=1e-3)


def scroll(key):
    sidebar = ui.region("UI")
    yield from ui.move(sidebar.x + 8, sidebar.y + sidebar.height / 2)
    yield from ui.tap(key)
    yield from ui.find_buttons(across=(0.25, 0.62))


def throw():
    yield from scroll("PAGE_DOWN")
    yield from choose("throw.target", 1, 3)
    yield from ui.press("throw.show_preview")
    yield from ui.picture("shot_4_preview")
    yield from ui.press("natural_hand.throw(")
    release = bpy.context.scene.timeline_markers["Release"].frame
    path = np.array([ball_at(release + each) for each in range(30)])
    finer = np.linspace(path[:-1], path[1:], 30).reshape(-1, 3)
    assert np.linalg.norm(finer - GOAL, axis=1).min() < 0.05
    bpy.context.scene.frame_set(release - 1)
    yield from ui.picture("shot_5_throw")
    yield from scroll("PAGE_UP")
    return release


def deliver(rig, release):
    frames = (5, release - 30, release - 1, release + 3)
    body, wanted = api.find_body(rig), []
    wrist, active = body.bones["hand.R"], bpy.context.view_layer.objects.active
    for frame in frames:
        wanted.append((ball_at(frame), body.joints()["hand.R"]))
    yield from ui.press("natural_hand.bake")
    yield from ui.picture("shot_6_bake")
    yield from ui.tap("RET")
    assert any(each.name.endswith("Baked") for each in bpy.data.actions)
    yield from ui.press("natural_hand.export(")
    yield from ui.wait(1)
    yield from ui.picture("shot_6_export")
    dialog = bpy.context.window_manager.windows[-1]
    (browser,) = (area for area in dialog.screen.areas if area.type == "FILE_BROWSER")
    chosen, path = browser.spaces[0].params, Path(OUTPUT)
    options = next(each for each in browser.regions if each.type == "TOOL_PROPS")
    for across, kind in ((0.82, "fbx"), (0.2, "glb")):
        place = {"x": options.x + int(across * options.width), "y": options.y + options.height - 20}
        for event in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
            dialog.event_simulate(*event, **place)
            yield from ui.wait(0.3)
        assert chosen.filename == f"{bpy.path.clean_name(rig.name)}.{kind}", chosen.filename
    chosen.directory, chosen.filename = bytes(path.parent), path.name
    with bpy.context.temp_override(window=dialog, area=browser):
        bpy.ops.file.execute()
    yield from ui.wait(1)
    assert path.with_suffix(".glb.events.json").exists()
    assert (len(bpy.data.scenes), bpy.context.view_layer.objects.active) == (1, active)
    with ui.inside("WINDOW"):
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
        bpy.ops.import_scene.gltf(filepath=OUTPUT)
    imported = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    for frame, (ball, hand) in zip(frames, wanted, strict=True):
        assert np.allclose(ball_at(frame), ball, atol=3e-3), (frame, ball_at(frame), ball)
        there = imported.matrix_world @ imported.pose.bones[wrist].head
        assert np.allclose(there, hand, atol=5e-3), (frame, there, hand)
    bpy.context.scene.frame_set(release - 1)
    yield from ui.picture("shot_7_imported")


def journey():
    rig = yield from set_the_scene()
    yield from gesture(rig)
    yield from pick_up(rig)
    release = yield from throw()
    yield from deliver(rig, release)
    print("The shot works")


play(journey())
