"""Add a body, narrow a joint, and rig and pose a segmented mesh by mouse."""

import os
import sys
from pathlib import Path

import bpy
from bl_ext.user_default.natural_hand import api

sys.path.insert(0, str(Path(__file__).parent))
from window import Window, play

ui = Window(os.environ.get("NATURAL_HAND_PICTURES"))


def in_parts(body):
    """Make the mannequin's skin a plain mesh, with a material for each of its bones."""
    skin = bpy.data.objects["Body Skin"]
    names = [group.name.removeprefix("DEF-").removesuffix("_swing") for group in skin.vertex_groups]
    names = ["torso" if name[:5] in ("spine", "clavi") else name for name in names]
    mesh = skin.data.copy()
    mesh.materials.clear()
    for number, name in enumerate(sorted({*names, "hand.L", "hand.R"})):
        mesh.materials.append(bpy.data.materials.new(name))
        mesh.materials[-1].diffuse_color = (number % 3 / 3, number % 4 / 4, number % 5 / 5, 1)
    for face in mesh.polygons:
        most = max(mesh.vertices[face.vertices[0]].groups, key=lambda each: each.weight)
        name = names[most.group]
        if name.startswith("forearm") and face.center.y < -0.33:
            name = f"hand{name[-2:]}"
        face.material_index = mesh.materials.find(name)
    bpy.data.batch_remove([body.rig, *body.rig.children])
    figure = bpy.data.objects.new("Figure", mesh)
    bpy.context.scene.collection.objects.link(figure)
    figure.select_set(True)
    bpy.context.view_layer.objects.active = figure


def journey():
    yield from ui.clear_scene((0.0, 0, 0.9), 3.4, (1.45, 0, 0.4))
    yield from ui.open_tab()
    yield from ui.show_panels("body", "ranges")
    yield from ui.press("add_body")
    body = api.find_body(bpy.context.object)
    yield from ui.find_buttons()
    yield from ui.press("STAND")
    assert body.pose.angles["shoulder_raise.L"] < 0.2
    yield from ui.press("set_range")
    yield from ui.picture("range")
    yield from ui.tap("ESC")
    body.apply_profile("STIFF_RIGHT_SHOULDER")
    yield from ui.press("pick_part")
    yield from ui.click(*ui.pixel(body.joints()["shin.R"] - (0, 0.05, 0.15)))
    assert bpy.context.view_layer.objects.active.data.bones.active.name == "shin.R"
    yield from ui.tap("ESC")
    yield from ui.picture("body")

    with ui.inside("WINDOW"):
        bpy.ops.object.mode_set(mode="OBJECT")
    in_parts(body)
    yield from ui.find_buttons()
    yield from ui.press("rig_segments")
    yield from ui.tap("RET")
    rig = bpy.data.objects["Figure Rig"]
    yield from ui.show_panels("body")
    yield from ui.press("attach_body")
    body = api.find_body(rig)
    yield from ui.show_panels("body", "body_map")
    yield from ui.press("pick_part")
    yield from ui.click(*ui.pixel((body.joints()["forearm.R"] + body.joints()["upper_arm.R"]) / 2))
    for key in ("R", "NUMPAD_4", "NUMPAD_0", "RET", "ESC"):
        yield from ui.tap(key)
    assert not rig.pose.bones["upper_arm.R"].matrix_basis.is_identity
    bpy.data.objects["Figure Skin"].data.shape_keys.key_blocks["Exploded"].value = 0.5
    yield from ui.picture("segments")
    print("The body works")


play(journey())
