"""Seated at a table, a Rigify human beckons, drums and drinks. Then the shot is changed."""

import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api
from mathutils import Vector

sys.path.insert(0, str(Path(__file__).parent))
from shot_window import ShotWindow
from window import play

ui = ShotWindow("acting")


def at(*point):
    return bpy.data.objects["Floor"].matrix_world @ Vector(point)


def kinds(body):
    return [each.kind for each in (*body.moves(), *body.hands["L"].moves())]


def reach_to(point):
    yield from ui.cursor_to(point)
    yield from ui.press("key_reach")
    yield from ui.step("reach")


def gesture(body):
    yield from ui.section("REACH")
    yield from ui.choose("reach.side", 0, 2)
    yield from ui.choose("reach.target", 1, 3)
    yield from reach_to(at(0.25, 0.02, 1.05))
    yield from ui.section("HAND")
    yield from ui.press("choose_hand", "'L'")
    yield from ui.dialog("key_motion", motion="BECKON", repeats=2)
    yield from ui.go_to(body.hands["L"].moves()[-1].frames[1])


def drum(body):
    yield from ui.section("REACH")
    yield from reach_to(at(0.2, -0.08, 0.76))
    yield from ui.section("HAND")
    yield from ui.press("rest_on_surface")
    yield from ui.step("rest")
    yield from ui.press("insert_keys")
    yield from ui.dialog("pin", digits={"palm"})
    yield from ui.dialog("key_motion", motion="DRUM")
    yield from ui.go_to(max(each.frames[1] for each in body.hands["L"].moves()))


def drink(mug):
    yield from ui.section("BODY")
    yield from ui.press("key_pick_up", "wait=True")
    yield from ui.click(*ui.pixel(mug.matrix_world @ Vector((0, 0, 0.04))))
    yield from ui.step("pick_up")
    yield from ui.press("key_carry", "'MOUTH'")
    yield from ui.step("drink")
    yield from ui.press("key_put_down", "wait=True")
    yield from ui.click(*ui.pixel(at(-0.1, -0.12, 0.72)))
    yield from ui.step("put_down")


def update(body):
    yield from ui.wait(1)
    yield from ui.step("stale")
    assert any(each.stale for each in body.moves())
    yield from ui.press("update_moves")
    yield from ui.wait(1)
    yield from ui.step("updated")
    assert not any(each.stale or each.miss for each in body.moves())


def slow_down():
    """Scale all strips from the first frame, in the NLA editor."""
    yield from ui.go_to(1)
    area = next(each for each in ui.window.screen.areas if each.ui_type == "TIMELINE")
    area.ui_type = "NLA_EDITOR"
    yield from ui.move(area.x + area.width * 0.7, area.y + 20)
    yield from ui.tap("A")
    yield from ui.tap("S")
    for key, letter in (("ONE", "1"), ("PERIOD", "."), ("TWO", "2")):
        yield from ui.send(key, "PRESS", unicode=letter)
    yield from ui.tap("RET")


def journey():
    yield from ui.open_set((2.25, -0.8, 0.95), 2.2, (1.2, 0, 0.1))
    rig, mug = bpy.data.objects["rig"], bpy.data.objects["Mug"]
    yield from ui.select(rig)
    yield from ui.step("start")
    yield from ui.press("attach_body")
    body = api.find_body(rig)
    yield from gesture(body)
    yield from drum(body)
    yield from drink(mug)
    wanted = ["REACH"] * 3 + ["CARRY", "PUT_DOWN", "MOTION", "MOTION", "PIN"]
    assert sorted(kinds(body)) == sorted(wanted), kinds(body)

    yield from ui.go_to(1)
    mug.location += at(-0.05, -0.04, 0) - at(0, 0, 0)
    yield from update(body)
    before, beckon = body.moves()[-1].frames[0], body.hands["L"].moves()[0].frames[0]
    yield from slow_down()
    yield from update(body)
    assert body.moves()[-1].frames[0] > 1.15 * before
    assert body.hands["L"].moves()[0].frames[0] > 1.15 * beckon
    ui.finish()


play(journey())
