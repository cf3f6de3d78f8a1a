"""Drag a reach, key it, and build, slice and colour its volumes by mouse."""

import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.api.body.handle import poser_of
from bl_ext.user_default.natural_hand.api.reach.solve import part_in_world
from bl_ext.user_default.natural_hand.operators.reach.solve import dragged
from bl_ext.user_default.natural_hand.operators.reach.volumes import previews
from bl_ext.user_default.natural_hand.panels.reach.furniture_watch import watch

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        yield


def regions():
    return [each.name for each in bpy.data.objects if each.get("natural_hand_basis")]


def dragging(body):
    def hand():
        return part_in_world(poser_of(body), "HAND", "R")

    yield from ui.press("show_handle")
    start = hand()
    low, far = start + np.array([0, -0.1, -0.9]), start + np.array([0, -1.6, 0.3])
    yield from ui.drag(ui.pixel(start), ui.pixel(far), release=False)
    assert dragged[0].text.endswith("cm short"), dragged
    yield from ui.picture("short")
    yield from ui.tap("ESC")
    yield from ui.send("LEFTMOUSE", "RELEASE")
    assert np.allclose(hand(), start, atol=1e-5)
    yield from ui.drag(ui.pixel(start), ui.pixel((start + low) / 2), ui.pixel(low), release=False)
    assert dragged[0].text == "Crouch", dragged
    place = np.array(dragged[0].place)
    yield from ui.picture("crouch")
    yield from ui.send("LEFTMOUSE", "RELEASE")
    yield
    assert np.linalg.norm(hand() - place) < 0.002
    yield from ui.press("key_reach")
    bpy.context.scene.frame_set(60)
    assert np.linalg.norm(hand() - place) < 0.002
    bpy.context.scene.frame_set(1)
    assert hand()[2] > 0.6


def showing(body):
    body.strategies = ["DIRECT", "CROUCH"]
    state = bpy.context.window_manager.natural_hand.reach
    state.cell = 0.01  # This cannot be done before Esc comes, however long a slice of work is.
    yield from ui.find_buttons()
    yield from ui.press("show_reach")
    yield from until(lambda: previews)
    yield from ui.picture("coarse")
    yield from ui.tap("ESC")
    assert not previews
    assert not body.reach_volumes()
    state.cell = 0.07
    ui.area.tag_redraw()
    yield
    yield from ui.press("show_reach")
    yield from until(body.reach_volumes)
    yield from ui.picture("volumes")
    yield from ui.find_buttons(across=(0.14, 0.42, 0.62, 0.82))
    yield from ui.press("hide_reach", "CROUCH")
    assert regions() == ["Body Direct Hand.R"]
    yield from ui.click(*max(ui.places("reach.shading")))
    yield from until(lambda: len(regions()) == 4)
    assert "Body Easy Hand.R" in regions()
    yield from ui.picture("effort")
    yield from ui.click(*min(ui.places("reach.shading")))
    yield from until(lambda: len(regions()) == 2)
    yield from ui.press("hide_reach()")
    yield from ui.press("slice_reach", "'X'")
    yield from ui.move(*ui.pixel((-0.2, 0, 1)))
    assert previews
    yield from ui.tap("LEFTMOUSE")
    assert bpy.data.objects["Body Reach Slice"].data.polygons
    bpy.data.objects["Cube"].select_set(True)
    yield from ui.press("paint_reach")
    yield from until(lambda: "Body Reach on Cube" in bpy.data.objects)
    body.apply_profile("STIFF_RIGHT_SHOULDER")
    yield from ui.picture("slice")


def furnishing(body):
    state = bpy.context.window_manager.natural_hand.reach
    body.clear_reach()
    body.strategies, state.cell = ["DIRECT"], 0.2
    yield from ui.find_buttons(across=(0.42,))
    yield from ui.press("reach.among_furniture")
    yield from ui.press("show_reach")
    yield from until(body.reach_volumes)
    assert body.reach_volumes()[0].furnished
    yield from ui.wait(0.5)
    assert not watch.displaced(body)
    bpy.data.objects["Cube"].location.z += 0.1
    yield from until(lambda: watch._displaced)
    yield from ui.picture("furniture_moved")


def journey():
    yield from ui.clear_scene((0.0, -0.4, 1.0), 5.0, (1.4, 0, -1.2))
    with ui.inside("WINDOW"):
        bpy.ops.mesh.primitive_cube_add(location=(0, -1.0, 0.75), scale=(0.8, 0.4, 0.02))
        bpy.ops.natural_hand.add_body()
    body = api.find_body(bpy.context.object)
    yield from ui.open_tab()
    yield from ui.show_panels("reach")
    yield from dragging(body)
    yield from ui.show_panels("strategies")
    yield from ui.find_buttons(across=(0.14, 0.5, 0.82))
    yield from ui.press("EARLIER", "TORSION")
    assert body.strategies[:4] == ["TORSION", "DIRECT", "CROUCH", "TIPTOE"]
    yield from ui.press("edit_strategy", "CROUCH")
    yield from ui.picture("strategy")
    yield from ui.tap("RET")
    assert "My Crouch" in body.strategies
    yield from ui.show_panels("volumes", "volume_tools")
    yield from showing(body)
    yield from furnishing(body)
    print("The reach works")


play(journey())
