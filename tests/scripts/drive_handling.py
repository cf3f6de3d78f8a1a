"""Pick a ball up, hold it, put it down and return, by mouse."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def journey():
    yield from ui.clear_scene((0.25, -0.3, 1.05), 2.9, (1.2, 0, -0.9))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, -0.7, 0.73), scale=(1.2, 0.8, 0.04))
        bpy.ops.mesh.primitive_uv_sphere_add(radius=0.035, location=(-0.25, -0.45, 0.785))
        ball = bpy.context.object
        bpy.ops.natural_hand.add_body()
    body = api.find_body(bpy.context.object)
    yield from ui.open_tab()
    yield from ui.show_panels("handling", "handling_details", "moves")
    yield from ui.press("key_pick_up")
    yield from ui.click(*ui.pixel(ball.location))
    assert body.hands["R"].held() == [ball]
    yield from ui.press("key_carry", "'BODY'")
    assert ball.matrix_world.translation.z > 0.85
    yield from ui.picture("carry")
    yield from ui.press("key_put_down", "wait=True")
    yield from ui.tap("ESC")
    assert len(body.moves()) == 2
    yield from ui.press("key_put_down", "wait=True")
    yield from ui.click(*ui.pixel((-0.1, -0.55, 0.75)))
    yield from ui.picture("put_down")
    yield from ui.press("key_return")
    assert [each.kind for each in body.moves()] == ["REACH", "CARRY", "PUT_DOWN", "RETURN"]
    np.testing.assert_allclose(ball.matrix_world.translation, (-0.1, -0.55, 0.785), atol=0.01)
    with ui.inside("WINDOW"):
        bpy.context.scene.frame_set(round(body.moves()[2].frames[0]) + 5)
        bpy.ops.natural_hand.edit_handling("INVOKE_DEFAULT")
    yield from ui.picture("carry_options")
    yield from ui.tap("ESC")
    print("The carry works")


play(journey())
