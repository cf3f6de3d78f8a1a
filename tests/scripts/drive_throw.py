"""Preview a throw, aim it by its handles, key it and redo it by mouse."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand.panels.throw.preview import preview

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def settled():
    for _ in range(6):
        ui.area.tag_redraw()
        yield


def ball_at(frame):
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return np.array(bpy.data.objects["Sphere"].matrix_world.translation)


def aiming(state):
    yield from ui.press("show_preview")
    yield from settled()
    assert "Select a ball" in preview.problem
    bpy.data.objects["Sphere"].select_set(True)
    state.speed, state.release_frame = 9, 50
    yield from settled()
    target = np.array(state.location)
    assert np.allclose(preview.paths.ball[-1], target, atol=1e-3), preview.problem
    yield from ui.drag(ui.pixel(target), ui.pixel(target + np.array([0, -1, 1.8])), release=False)
    yield from settled()
    assert "It needs" in preview.problem
    yield from ui.picture("too_far")
    yield from ui.move(*ui.pixel(target + np.array([0, 1.5, -0.3])))
    yield from ui.send("LEFTMOUSE", "RELEASE")
    yield from settled()
    assert state.location.y > target[1] + 1
    release = preview.paths.ball[0]
    yield from ui.drag(ui.pixel(release), ui.pixel(release - (0, 0, 0.2)), release=False)
    yield from settled()
    yield from ui.send("LEFTMOUSE", "RELEASE")
    yield from settled()
    assert state.use_release_point
    assert preview.paths.ball[0][2] < release[2] - 0.1
    yield from ui.move(*ui.pixel((0, -3, 0)))


def journey():
    yield from ui.clear_scene((0.0, -4.0, 1.4), 10.0, (1.45, 0, -1.45))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.093, location=(0.5, -0.5, 0.093))
        bpy.ops.natural_hand.add_body()
    state = bpy.context.window_manager.natural_hand.throw
    state.upper, state.location = "MIDDLE", (0, -7, 1.5)
    yield from ui.open_tab()
    yield from ui.show_panels("throw")
    yield from aiming(state)
    shown = preview.paths
    yield from ui.find_buttons()
    yield from ui.press("natural_hand.throw(")
    assert np.linalg.norm(ball_at(50) - shown.ball[0]) < 0.01
    assert np.linalg.norm(ball_at(50 + 24 * shown.seconds) - shown.ball[-1]) < 0.05
    bpy.context.scene.frame_set(48)
    yield from ui.show_panels("throw", "throw_details")
    yield from ui.move(*ui.pixel((0, -2, 3)))
    yield from ui.tap("F9")
    yield from ui.picture("throw_redo")
    yield from ui.tap("ESC")
    with ui.inside("WINDOW"):
        bpy.ops.ed.undo()
    yield from settled()
    assert not bpy.context.scene.timeline_markers
    print("The throw works")


play(journey())
