"""A character gets finger bones, picks up a ball and plays catch. The last throw bounces away."""

import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from shot_window import ShotWindow
from window import play

ui = ShotWindow("catch")


def journey():
    yield from ui.open_set((1.8, -0.2, 1.0), 6.5, (1.35, 0, 1.75))
    bare, partner, ball = (bpy.data.objects[name] for name in ("Bare", "Partner", "Ball"))
    yield from ui.select(bare)
    yield from ui.step("start")
    yield from ui.press("rig_hands")
    yield from ui.until_done()
    assert list(api.find_hands(bare)) == ["L", "R"]
    yield from ui.step("rigged")
    for rig in (bare, partner):
        yield from ui.select(rig)
        yield from ui.press("attach_body")
    one, other = api.find_body(bare), api.find_body(partner)

    yield from ui.select(bare, ball)
    yield from ui.section("BODY")
    yield from ui.press("key_pick_up")
    yield from ui.step("pick_up")
    yield from ui.press("key_carry", "'BODY'")
    yield from ui.select(bare, partner, ball)
    yield from ui.section("THROW")
    yield from ui.press("play_catch")
    yield from ui.go_to(other.moves()[0].contact_frame)
    yield from ui.step("catch")

    yield from ui.select(bare, ball)
    yield from ui.cursor_to((3.2, -2, 0))
    yield from ui.choose("throw.target", 1, 3)
    yield from ui.press("throw.show_preview")
    yield from ui.wait(1)
    yield from ui.step("preview")
    yield from ui.press("natural_hand.throw(")
    kinds = [[each.kind for each in body.moves()] for body in (one, other)]
    assert kinds == [["REACH", "CARRY", *["THROW", "CATCH"] * 2, "THROW"], ["CATCH", "THROW"] * 2]
    yield from ui.go_to(one.moves()[-1].frames[1])
    yield from ui.step("bounce")
    ui.finish()


play(journey())
