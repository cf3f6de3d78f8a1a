"""Drag everything that can be dragged, in each view of Quad View."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.api.reach.interface import part_location
from bl_ext.user_default.natural_hand.operators.hand.pad import has_pad, pad_area
from mathutils import Vector

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def state():
    return bpy.context.window_manager.natural_hand


def last_operator():
    return bpy.context.window_manager.operators[-1]


def views():
    return [region for region in ui.area.regions if region.type == "WINDOW"]


def look_at(centre, distance):
    """Put a point left of each view's middle, where the sidebar does not cover it."""
    for view in (region.data for region in views()):
        aside = view.view_rotation @ Vector((0.15 * distance, 0, 0))
        view.view_location, view.view_distance = Vector(centre) + aside, distance
    ui.area.tag_redraw()
    yield
    yield


def drag_in_each_view(place, result, distance):
    """Drag a handle up and to the right. It must go that way, as each view sees it."""
    for region in views():
        start = Vector(place())
        yield from look_at(start, distance)
        step = region.data.view_rotation @ Vector((0.04, 0.03, 0)) * distance
        yield from ui.drag(ui.pixel(start, region), ui.pixel(start + step, region))
        assert (Vector(result()) - start - step).length < 0.1 * step.length


def a_hand():
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.add_hand(skin=False)
    hand, pads = api.find_hands(bpy.context.view_layer.objects.active)["R"], []
    yield from ui.open_tab()
    for region in views():
        assert region.data.view_distance < 1
        with bpy.context.temp_override(window=ui.window, area=ui.area, region=region):
            if has_pad(bpy.context):
                pad = pad_area(bpy.context)
                pads.append([np.add(pad.pixel(n, n), (region.x, region.y)) for n in (0, 1.2)])
    assert len(pads) == 1
    yield from ui.drag(*pads[0])
    assert (last_operator().flexion, last_operator().spread) == (1, 1)
    hand.apply_posture("HALT")
    state().show_tips = state().show_axes = True
    yield from ui.picture("quad_hand")
    state().show_pad = state().show_axes = False

    def thumb_tip():
        hand.apply_posture("SHOOT")
        return hand.landmarks()[4]

    yield from drag_in_each_view(thumb_tip, lambda: last_operator().location, 0.4)
    state().show_tips = False
    with ui.inside("UI"):
        bpy.ops.natural_hand.apply_posture("INVOKE_DEFAULT", posture="FIST", drag=True)
    yield from ui.move(ui.mouse[0] - 125 * bpy.context.preferences.system.ui_scale, ui.mouse[1])
    yield from ui.tap("LEFTMOUSE")
    assert abs(last_operator().blend - 0.5) < 0.02
    bpy.data.objects.remove(hand.rig)


def a_body():
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.add_body()
    body = api.find_body(bpy.context.view_layer.objects.active)
    state().section, state().reach.show_handle, state().reach.side = "REACH", True, "R"
    yield from drag_in_each_view(
        lambda: part_location(body, "HAND", "R"), lambda: last_operator().location, 2.0
    )
    state().reach.show_handle, state().throw.show_preview = False, True
    yield from drag_in_each_view(*[lambda: state().throw.location] * 2, 6.0)
    state().throw.show_preview = False

    yield from look_at((0, 0, 1), 4.0)
    with ui.inside("UI"):
        bpy.ops.natural_hand.pick_part("INVOKE_DEFAULT")
    for region in views():
        body.rig.data.bones.active = None
        yield from ui.click(*ui.pixel(body.joints()["head"] + (0, 0, 0.08), region))
        assert body.rig.data.bones.active.name == "head"
    yield from ui.tap("ESC")

    body.strategies = ["DIRECT"]
    state().reach.cell = body.reach_volume("DIRECT", cell=0.15).cell
    side = next(each for each in views() if (each.data.view_rotation @ Vector((0, 0, 1))).x > 0.99)
    with ui.inside("UI"):
        bpy.ops.natural_hand.slice_reach("INVOKE_DEFAULT", axis="Y")
    yield from ui.move(*ui.pixel((0, -0.3, 1), side))
    yield from ui.picture("quad_body")
    yield from ui.tap("LEFTMOUSE")
    assert abs(last_operator().offset + 0.3) < 0.02


def journey():
    yield from ui.clear_scene((0, 0, 0), 18.0, (1.1, 0, -0.6))
    with ui.inside("WINDOW"):
        bpy.ops.screen.region_quadview()
    yield
    yield from a_hand()
    yield from a_body()
    print("Quad View works")


play(journey())
