"""A runner takes a rifle in both hands, and throws a grenade. All clips are exported."""

import os
import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from shot_window import ShotWindow
from window import play

ui = ShotWindow("game")


def toggle_grip_panel():
    """Its header is the second below the Return button."""
    x, y = yield from ui.find("key_return")
    yield from ui.click(x, y - 60)
    yield from ui.wait(0.5)
    ui.buttons = {}


def arm(body, rifle):
    yield from ui.select(body.rig, rifle)
    yield from ui.section("BODY")
    yield from toggle_grip_panel()
    yield from ui.press("natural_hand.grip(")
    yield from ui.step("grip")
    ui.buttons = {}
    yield from ui.press("natural_hand.pick_up(")
    yield from ui.press("key_carry", "'BODY'")
    yield from ui.press("second_hand(")
    yield from ui.step("two_hands")
    assert [each.kind for each in body.moves()] == ["CARRY", "SECOND_HAND"]


def throw(body, grenade):
    yield from ui.go_to(50)
    ui.buttons = {}
    yield from ui.press("choose_hand", "'L'")
    yield from ui.press("natural_hand.release(")
    yield from ui.select(body.rig, grenade)
    yield from ui.cursor_to((1, -12, 0))
    yield from ui.section("THROW")
    yield from ui.choose("throw.side", 0, 2)
    yield from ui.choose("throw.target", 1, 3)
    yield from ui.press("natural_hand.throw(")
    yield from ui.go_to(body.moves()[-1].contact_frame - 2)
    yield from ui.step("throw")
    assert body.moves()[-1].kind == "THROW"


def export(rig):
    yield from ui.press("natural_hand.export(")
    yield from ui.wait(1)
    yield from ui.step("export")
    dialog = bpy.context.window_manager.windows[-1]
    (browser,) = (area for area in dialog.screen.areas if area.type == "FILE_BROWSER")
    chosen, path = browser.spaces[0].params, Path(os.environ["NATURAL_HAND_OUTPUT"])
    options = next(each for each in browser.regions if each.type == "TOOL_PROPS")
    for across, kind in ((0.82, "fbx"), (0.2, "glb")):
        place = {"x": options.x + int(across * options.width), "y": options.y + options.height - 20}
        for event in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
            dialog.event_simulate(*event, **place)
            yield from ui.wait(0.3)
        assert chosen.filename == f"{bpy.path.clean_name(rig.name)}.{kind}", chosen.filename
    chosen.directory, chosen.filename = bytes(path.parent), path.with_suffix(".glb").name
    with bpy.context.temp_override(window=dialog, area=browser):
        bpy.ops.file.execute()
    ui.clicks += 1
    yield from ui.wait(1)
    yield from ui.until_done()
    assert (len(bpy.data.scenes), bpy.context.view_layer.objects.active) == (1, rig)


def journey():
    yield from ui.open_set((0.3, 0, 1.1), 3.2, (1.4, 0, 0.5))
    rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    yield from ui.select(rig)
    yield from ui.step("start")
    yield from ui.press("attach_body")
    body = api.find_body(rig)
    yield from arm(body, bpy.data.objects["Rifle"])
    yield from throw(body, bpy.data.objects["Grenade"])
    yield from export(rig)
    ui.finish()


play(journey())
