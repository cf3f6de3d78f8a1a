"""Render reach by effort, and a seated body's reach round a desk."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix
from scenes.bodies import make_body
from scenes.desk import add_office
from scenes.props import plain_material

from figures.studio import add_object, light_stage

_PIXELS = 360


def _render(middle: tuple[float, ...], distance: float, turn: tuple[float, ...]) -> np.ndarray:
    scene, facing = bpy.context.scene, Euler(turn).to_matrix().to_4x4()
    for each in [each for each in scene.objects if each.type in ("LIGHT", "CAMERA")]:
        bpy.data.objects.remove(each)
    light_stage(scene, facing)
    scene.camera = add_object(scene, "Camera", bpy.data.cameras.new("Camera"))
    back = Matrix.Translation((0, 0, distance))
    scene.camera.matrix_world = Matrix.Translation(middle) @ facing @ back
    scene.render.resolution_x = scene.render.resolution_y = _PIXELS
    with tempfile.TemporaryDirectory() as folder:
        scene.render.filepath = str(Path(folder) / "shot.png")
        bpy.ops.render.render(write_still=True)
        return np.reshape(bpy.data.images.load(scene.render.filepath).pixels[:], (_PIXELS, -1, 4))


def draw_regions(path: Path) -> None:
    """Write the three views side by side."""
    body = make_body("MALE")
    body.show_reach(shading="EFFORT", render=True)
    shots = [_render((0, 0, 1.1), 4.4, (1.35, 0, -0.9))]
    body.clear_reach()
    office, wood = add_office(body), plain_material("Wood", (0.3, 0.28, 0.26, 1))
    for each in office.values():
        each.data.materials.append(wood)
    body.reach((-0.2, -0.05, 0.83), seat_height=body.seat_height)
    seated = {"seat_height": body.seat_height, "obstacles": True, "render": True}
    body.show_reach(cut="HALF", **seated)
    shots.append(_render((0, 0.2, 0.85), 4.4, (1.2, 0, -1.45)))
    body.hide_reach()
    body.paint_reach(office["Desk"], **seated)
    shots.append(_render((0, -0.1, 0.75), 3.3, (0.45, 0, -1.45)))
    image = bpy.data.images.new("Regions", 3 * _PIXELS, _PIXELS)
    image.pixels = np.hstack(shots).ravel()
    image.file_format = "PNG" if path.suffix == ".png" else "JPEG"
    image.save(filepath=str(path), quality=85)
