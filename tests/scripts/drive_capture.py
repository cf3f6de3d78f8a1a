"""Search, spell and import a recording by mouse. Runs inside a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from bl_ext.user_default.natural_hand.rig.blender.versions import animation_curves

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def hand():
    return api.find_hands(bpy.data.objects["Hand.R"])["R"]


def is_working():
    return any("import_capture" in each.bl_idname for each in ui.window.modal_operators)


def search_and_spell():
    yield from ui.clear_scene((0.0, 0.07, -0.02), 0.45, (0.75, 0, -0.9))
    with ui.inside("WINDOW"):
        bpy.ops.natural_hand.add_hand(side="R")
    yield from ui.open_tab()
    yield from ui.show_panels("similar", "capture")
    yield from ui.click(*ui.places("natural_hand.spell")[0])
    yield from ui.type("abba")
    yield from ui.tap("RET")
    yield from ui.picture("spell")
    yield from ui.tap("RET")
    bpy.context.scene.frame_set(2)
    yield from ui.click(*ui.places("find_in_animation")[0])
    assert sorted(marker.frame for marker in bpy.context.scene.timeline_markers) == [1, 31]
    yield from ui.click(*ui.places("natural_hand.compare")[0])
    yield from ui.picture("compare")
    yield from ui.click(200, 300)
    yield from ui.click(*ui.places("find_similar")[0])
    yield from ui.find_buttons()
    yield from ui.picture("similar")
    assert ui.places("apply_posture", "ASL_A")


def import_and_cancel():
    for cancelled in (True, False):
        hand().rig.animation_data.action = None
        yield from ui.move(500, 500)
        with ui.inside("WINDOW"):
            bpy.ops.natural_hand.import_capture(
                filepath=os.environ["NATURAL_HAND_RECORDING"], interactive=True
            )
        yield
        assert is_working()
        if cancelled:
            yield from ui.tap("ESC")
        while is_working():
            yield
        assert bool(animation_curves(hand().rig)) != cancelled
    yield from ui.picture("imported")


def choose_and_preview():
    """The file browser leads to a dialog, and nothing is keyed until that is confirmed."""
    hand().rig.animation_data.action = None
    path, windows = Path(os.environ["NATURAL_HAND_RECORDING"]), bpy.context.window_manager.windows
    np.save(
        path := path.with_name("short.npy"), np.load(os.environ["NATURAL_HAND_RECORDING"])[::50]
    )
    yield from ui.find_buttons()  # The results of the search have pushed the panel down.
    yield from ui.click(*ui.places("natural_hand.import_capture")[0])
    yield from ui.picture("browser")
    areas = [area for area in windows[-1].screen.areas if area.type == "FILE_BROWSER"]
    assert areas
    chosen = areas[0].spaces[0].params
    chosen.directory, chosen.filename = bytes(path.parent), path.name
    with bpy.context.temp_override(window=windows[-1], area=areas[0]):
        bpy.ops.file.execute()
    for _ in range(5):
        yield
    yield from ui.move(*ui.mouse)
    yield from ui.picture("preview")
    assert not animation_curves(hand().rig)
    yield from ui.tap("RET")
    while is_working():
        yield
    assert animation_curves(hand().rig)


def journey():
    yield from search_and_spell()
    yield from import_and_cancel()
    yield from choose_and_preview()
    print("The capture works")


play(journey())
