"""Preview a proposed toss with its bounces, then play catch and revise a catch, by mouse."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.panels.throw.preview import preview

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def settled():
    for _ in range(6):
        ui.area.tag_redraw()
        yield


def tossing(state):
    yield from ui.show_panels("throw")
    yield from ui.press("show_preview")
    yield from settled()
    view, sidebar = ui.region("WINDOW"), ui.region("UI")
    x, y = ui.pixel(state.location)
    assert view.x < x < sidebar.x
    assert view.y < y < view.y + view.height
    assert preview.paths.speed < 9, preview.problem
    assert (np.diff(preview.paths.later[:, 2]) > 0).any(), "It draws no bounce"
    yield from ui.picture("preview")
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, -1.6, 1.6))
    bpy.context.object.select_set(False)
    bpy.context.view_layer.objects.active = bpy.data.objects["Body"]
    bpy.data.objects["Sphere"].select_set(True)
    yield from settled()
    assert "'Cube' is in the way" in preview.paths.obstruction
    yield from ui.picture("in_the_way")
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    yield from ui.press("show_preview")


def journey():
    yield from ui.clear_scene((0.0, -2.6, 1.1), 7.0, (1.45, 0, -1.45))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.05, location=(0.5, -0.5, 0.05))
        bpy.ops.natural_hand.add_body()
    body, ball = api.find_body(bpy.context.object), bpy.data.objects["Sphere"]
    ball.select_set(True)
    yield from ui.open_tab()
    yield from tossing(bpy.context.window_manager.natural_hand.throw)
    other = api.add_body(sex="FEMALE")
    other.rig.location.y, other.rig.rotation_euler.z = -3.7, np.pi
    for each in (ball, other.rig, body.rig):
        each.select_set(True)
    bpy.context.view_layer.objects.active = body.rig
    bpy.context.window_manager.natural_hand.catch.throws = 2
    yield from ui.show_panels("catch", "catch_details", "throw_moves")
    yield from ui.press("play_catch")
    assert [each.kind for each in body.moves()] == ["THROW", "CATCH"]
    bpy.context.window_manager.natural_hand.catch.side = "L"
    yield from ui.find_buttons()
    yield from ui.press("natural_hand.catch(")
    (_, catch) = body.moves()
    assert body.hands["L"].held(catch.frames[1]) == [ball]
    bpy.context.scene.frame_set(round(catch.contact_frame))
    yield from ui.move(*ui.pixel((0, -2, 2.5)))
    yield from ui.picture("catch")
    print("The catch works")


play(journey())
