"""Rig a plain mesh of two hands, and correct it, by mouse. Runs in a windowed Blender."""

import os
import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.natural_hand import api
from mathutils import Matrix

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))
ACROSS = (0.3, 0.7)


def hands():
    return api.find_hands(bpy.data.objects["Sculpt"])


def sculpt():
    hand = api.add_hand()
    hand.apply_posture("HALT")
    depsgraph = bpy.context.evaluated_depsgraph_get()
    mesh = bpy.data.meshes.new_from_object(hand.skin.evaluated_get(depsgraph))
    mesh.transform(Matrix.Translation((0.13, 0, 0)))
    bpy.data.batch_remove(list(bpy.data.objects))
    parts = [bpy.data.objects.new("Sculpt", each) for each in (mesh, mesh.copy())]
    parts[1].data.transform(Matrix.Scale(-1, 4, (1, 0, 0)))
    parts[1].data.flip_normals()
    for each in parts:
        bpy.context.scene.collection.objects.link(each)
        each.vertex_groups.clear()
        each.select_set(True)
    bpy.context.view_layer.objects.active = parts[0]


def press(*words):
    yield from ui.find_buttons(ACROSS)
    yield from ui.click(*ui.places(*words)[0])


def journey():
    yield from ui.clear_scene((0.04, 0.08, 0), 0.6, (0, 0, 0))
    sculpt()
    yield from ui.open_tab()
    with ui.inside("WINDOW"):
        bpy.ops.ed.undo_push()
    yield from ui.show_panels("rigged", "postures", across=ACROSS)
    yield from ui.picture("bare_start")
    yield from ui.drag(ui.places("rig_hands")[0], release=False)
    next(ui.send("LEFTMOUSE", "RELEASE"))  # With no redraw between, which would let it finish.
    yield from ui.tap("ESC")
    yield from ui.until_done()
    assert not bpy.data.objects["Sculpt"].vertex_groups

    yield from ui.click(ui.region("UI").x + 238, ui.places("rig_hands")[0][1])  # The eyedropper.
    yield from ui.click(*ui.pixel((0.13, 0.06, 0.01)))
    yield from ui.until_done()
    yield from ui.picture("bare_one")
    assert list(hands()) == ["R"], hands()
    yield from press("rig_hands")
    yield from ui.until_done()
    assert list(hands()) == ["L", "R"]
    before = {side: hand.landmarks() for side, hand in hands().items()}

    yield from press("show_markers")
    yield from ui.until_done()
    yield from ui.click(*ui.pixel(before["R"][10]))
    assert bpy.context.object.name == "Middle Middle.R"
    yield from ui.tap("G")
    yield from ui.move(ui.mouse[0], ui.mouse[1] + 6)
    yield from ui.move(ui.mouse[0], ui.mouse[1] + 6)
    yield from ui.tap("LEFTMOUSE")
    yield from press("mirror_markers", "'R'")
    yield from ui.picture("bare_markers")
    yield from press("rig_hands")
    yield from ui.until_done()
    moved = np.array([hand.landmarks()[10] - before[side][10] for side, hand in hands().items()])
    assert (moved[:, 1] > 0.002).all(), moved
    yield from press("apply_posture", "FIST")
    yield from ui.picture("bare_fist")
    yield from press("unrig_hands")
    assert sorted(bpy.data.objects.keys()) == ["Sculpt", "Sculpt.001"]
    yield from ui.move(500, 600)
    yield from ui.tap("Z", ctrl=True)
    assert list(hands()) == ["L", "R"]
    print("Rig Hand works")


play(journey())
