"""The acting shot of docs/shots.md with the mannequin, as a file, a film strip and an animation."""

import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from figures.studio import Figure, add_object, light_stage, render_figures, snapshot
from mathutils import Matrix, Vector
from scenes.rooms import Room, after
from scenes.sets import TABLE, furnish

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene

_EVERY, _SIZE = 3, (420, 300)
"""The frames and the pixels of each picture of the animation."""


def animate(room: Room, mug: bpy.types.Object) -> None:
    """Beckon, drum on the table, and drink."""
    body, hand = room.body, room.body.hands["L"]
    after(reach := body.key_reach(room.at(0.25, 0.05, 1.05), side="L", using="ARM", stay=True))
    hand.key_motion("BECKON", reach.frames[1], reach.frames[1] + 24, repeats=2)
    after(hand.moves()[-1])
    go_to_frame(rested := hand.moves()[-1].frames[1] + 14)
    body.insert_keys(rested - 14)
    hand.rest_on(bpy.data.objects["Table"], at=room.at(0.17, -0.04, TABLE))
    for each in (body, hand):
        each.insert_keys(rested)
    hand.key_motion("DRUM", rested + 2, rested + 32, repeats=2)
    after(hand.moves()[-1])
    after(body.key_reach(mug, grip=True, using="ARM", stay=True))
    after(body.key_carry("MOUTH", using="ARM"))
    after(body.key_put_down(room.at(-0.2, -0.06, TABLE), using="ARM"))


def write_acting(path: Path) -> np.ndarray:
    """Save the shot, lit and with a camera, and return the frames that tell it."""
    open_scene(None)
    scene, room = bpy.context.scene, Room(api.add_body(), (0, 0), 0.0)
    animate(room, furnish(room))
    scene.frame_end = scene.frame_current + 6
    scene.camera = add_object(scene, "Camera", bpy.data.cameras.new("Camera"))
    eye, middle = Vector((-0.75, -1.55, 1.4)), Vector((0, 0.15, 0.98))
    facing = (middle - eye).to_track_quat("-Z", "Y").to_matrix().to_4x4()
    scene.camera.matrix_world, scene.camera.data.lens = Matrix.Translation(eye) @ facing, 55
    light_stage(scene, facing)
    scene.render.resolution_x, scene.render.resolution_y = 1008, 720
    scene.frame_set(1)
    for each in scene.objects:
        each.select_set(each == room.body.rig)
    bpy.context.view_layer.objects.active = room.body.rig
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)
    return np.linspace(1, scene.frame_end, 10).round()


def draw_acting(frames: np.ndarray, path: Path, pixels: int = 170) -> None:
    """Render some frames of the open shot as a film strip."""
    shown = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    shown = [each for each in shown if each.name != "Floor" and each.data.polygons]
    figures = []
    for frame in frames:
        go_to_frame(frame)
        figures.append(Figure(snapshot(shown, np.eye(4)), 25))
    open_scene(None)
    render_figures([figures[:5], figures[5:]], path, (1.75, 1.75), pixels)


def write_animation(path: Path) -> None:
    """Render the open shot through its camera, as a small GIF."""
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "pillow"], check=True)
    from PIL import Image  # Only this picture needs it.

    scene, pictures = bpy.context.scene, []
    scene.render.resolution_x, scene.render.resolution_y = _SIZE
    scene.render.use_persistent_data, scene.cycles.samples = True, 6
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder, "frame.png"))
        for frame in range(1, scene.frame_end, _EVERY):
            scene.frame_set(frame)
            bpy.ops.render.render(write_still=True)
            pictures.append(Image.open(scene.render.filepath).convert("RGB"))
    palette = pictures[len(pictures) * 2 // 3].quantize(96)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(path, save_all=True, append_images=others, duration=1000 * _EVERY // 24, loop=0)
