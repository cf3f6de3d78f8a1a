"""Key a reach and a throw over a walk, and revise them in the Moves panel, by mouse."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.panels.moves import survey
from bl_ext.user_default.natural_hand.panels.throw.preview import preview
from bl_ext.user_default.natural_hand.rig.blender.versions import action_curves, assign_action

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))
objects, state = bpy.data.objects, bpy.context.window_manager.natural_hand
ACROSS = (0.2,)
"""One sweep of the sidebar takes seconds, so buttons further right are found by their row."""


def settled():
    """Wait until the list has caught up with the scene."""
    yield
    yield
    for _ in range(200):
        if survey.is_done:
            break
        yield
    assert survey.is_done
    yield


def press_beside(button, share):
    sidebar = ui.region("UI")
    yield from ui.click(sidebar.x + sidebar.width * share, ui.button(button)[1])


def add(name, location, radius):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=location)
    bpy.context.object.name = name


def set_the_scene():
    yield from ui.clear_scene((0.0, -0.6, 1.1), 4.6, (1.4, 0, -1.1))
    with ui.inside("WINDOW"):
        bpy.ops.import_scene.gltf(filepath=os.environ["NATURAL_HAND_CHARACTER"])
        rig = next(each for each in objects if each.type == "ARMATURE")
        rig.animation_data_clear()
        walk = next(each for each in bpy.data.actions if each.name.startswith("Walk_Loop"))
        assign_action(rig, walk)
        for curve in action_curves(walk):
            curve.modifiers.new("CYCLES")
        add("Switch", (-0.35, -0.5, 1.35), 0.03)
        add("Ball", (0.5, -0.5, 0.04), 0.04)
        add("Goal", (1, -7, 1.5), 0.2)
    for frame in (1, 150):
        objects["Goal"].keyframe_insert("location", frame=frame)
        objects["Goal"].location.x = -1
    for each in objects:
        each.select_set(each == rig)
    bpy.context.view_layer.objects.active = rig
    bpy.context.scene.frame_set(10)
    view = ui.area.spaces[0]
    view.overlay.show_overlays = view.show_object_viewport_mesh = bool(ui.pictures)  # For speed.
    view.overlay.show_bones = False
    yield from ui.open_tab()
    return api.attach_body(rig)


def keying(body):
    state.reach.target, state.reach.object = "OBJECT", "Switch"
    state.throw.target, state.throw.object, state.throw.ball = "OBJECT", "Goal", "Ball"
    state.throw.release_frame, state.throw.speed, state.throw.landing = 90, 12, "STOP"
    yield from ui.show_panels("reach", across=ACROSS)
    yield from ui.press("key_reach")
    yield from ui.show_panels("throw", across=ACROSS)
    yield from ui.press("show_preview")
    for _ in range(10):
        yield
    assert preview.paths, preview.problem
    shown, updates = preview.paths, []
    bpy.app.handlers.depsgraph_update_post.append(lambda *_: updates.append(1))
    for _ in range(5):
        ui.area.tag_redraw()
        yield
    assert not updates, "The preview sets off its own refresh"
    yield from ui.press("show_preview")
    yield from press_beside("show_preview", 0.55)
    arrival = 90 + 24 * shown.seconds
    bpy.context.scene.frame_set(int(arrival), subframe=arrival % 1)
    places = [objects[name].matrix_world.translation for name in ("Ball", "Goal")]
    assert [each.kind for each in body.moves()] == ["REACH", "THROW"]
    assert np.abs(np.subtract(places, shown.ball[-1])).max() < 0.2, (places, shown.ball[-1])
    body.hands["L"].key_motion("GETTING", 125, 140)


def revising(body):
    objects["Switch"].location.z += 0.1
    yield from ui.show_panels("moves", across=ACROSS)
    yield from ui.press("jump_to_move", "REACH")
    yield from settled()
    assert bpy.context.scene.frame_current == survey.moves[0].moment
    assert survey.reasons[survey.moves[0].name] == "Its target has moved"
    yield from ui.move(500, 300)
    yield from ui.picture("moves")
    yield from ui.press("update_moves")
    yield from settled()
    assert not any(survey.reasons.values())

    yield from ui.move(500, 300)  # Else the sweep starts with the last button still active.
    yield from ui.find_buttons(ACROSS)
    yield from ui.press("edit_reach")
    yield from ui.picture("reach_options")
    objects["Switch"].location.z -= 0.05
    yield from ui.tap("RET")
    yield from settled()
    assert body.moves()[0].stale is None

    yield from ui.press("tweak_move")
    yield from settled()
    assert survey.moves[0].is_tweaked
    yield from ui.picture("tweaking")
    yield from ui.press("update_moves")  # Leave Tweak Mode has taken its place.
    yield from settled()
    assert not body.rig.animation_data.use_tweak_mode

    yield from press_beside("edit_reach", 0.7)
    yield from settled()
    assert [each.kind for each in survey.moves] == ["THROW", "MOTION"]
    yield from ui.move(500, 300)
    yield from ui.tap("Z", ctrl=True)
    yield from settled()
    assert [each.kind for each in survey.moves] == ["REACH", "THROW", "MOTION"]


def journey():
    body = yield from set_the_scene()
    yield from keying(body)
    yield from revising(body)
    print("The moves work")


play(journey())
