"""A lit stage, and sheets of poses from several sides. It uses Cycles, so needs no GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import radians
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector
from measures.skin import as_rendered
from scenes.props import plain_material

from natural_hand import api
from natural_hand.rig.blender.meshes.rest_character import read_floats
from natural_hand.rig.blender.versions import node_tree_of

VIEWS = {
    "back": (0, 0),
    "back quarter": (20, 45),
    "thumb side": (0, 90),
    "palm quarter": (10, 135),
    "palm": (0, 180),
    "little quarter": (10, 215),
    "little side": (0, 270),
    "tips": (75, 180),
}
"""Degrees of tilt and of turn that show a right hand to a camera that looks down Z."""

_CENTRE = Vector((-0.006, 0.075, -0.025))
_CELL = (0.185, 0.285)


@dataclass(frozen=True)
class Cell:
    """One picture of a sheet."""

    mesh: bpy.types.Mesh
    view: str
    label: str = ""


@dataclass(frozen=True)
class Figure:
    """One body of a sheet: a ``snapshot``, and the degrees that it is turned to its left."""

    parts: list[tuple]
    turn: float = 0.0
    label: str = ""


def view_matrix(view: str) -> Matrix:
    """Return the turn that shows one side of a hand."""
    tilt, turn = map(radians, VIEWS[view])
    return Matrix.Rotation(tilt, 4, "X") @ Matrix.Rotation(turn, 4, "Y")


def frozen(hand: api.Hand) -> bpy.types.Mesh:
    """Return a copy of a hand's skin as it stands, and as it renders."""
    with as_rendered(hand.skin):
        return bpy.data.meshes.new_from_object(
            hand.skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
        )


def add_object(scene: bpy.types.Scene, name: str, data: bpy.types.ID) -> bpy.types.Object:
    """Put new data in a scene."""
    added = bpy.data.objects.new(name, data)
    scene.collection.objects.link(added)
    return added


def light_stage(scene: bpy.types.Scene, facing: Matrix) -> None:
    """Give a scene a backdrop and three lights, for a camera that is turned by ``facing``."""
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces = 12, 3
    scene.cycles.denoising_prefilter = "FAST"
    scene.view_settings.view_transform = "Standard"
    scene.render.dither_intensity = 0
    scene.world = bpy.data.worlds.new("Studio")
    node_tree_of(scene.world).nodes["Background"].inputs["Color"].default_value = (
        0.075,
        0.085,
        0.105,
        1,
    )
    lights = {"Key": (2.7, (-38, -30, 0)), "Fill": (0.85, (18, 42, 0)), "Rim": (1.4, (-55, 125, 0))}
    for name, (strength, angles) in lights.items():
        light = bpy.data.lights.new(name, "SUN")
        light.energy, light.angle = strength, radians(25)
        turn = Euler([radians(angle) for angle in angles]).to_matrix().to_4x4()
        add_object(scene, name, light).matrix_world = facing @ turn @ Matrix.Translation((0, 0, 1))


def render_sheet(rows: Sequence[Sequence[Cell]], path: Path, *, cell_pixels: int = 240) -> None:
    """Render a grid of default-sized right hands in one picture."""
    scene = bpy.data.scenes.new("Sheet")
    light_stage(scene, Matrix())
    across, down = max(map(len, rows)), len(rows)
    ink = plain_material("Ink", (0.85, 0.85, 0.85, 1))
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            # Each hand stands at its own depth, so that it casts no shadow on the next.
            place = Vector((column * _CELL[0], -row * _CELL[1], -0.7 * (row * across + column)))
            shown = add_object(scene, "Hand", cell.mesh)
            shown.matrix_world = (
                Matrix.Translation(place) @ view_matrix(cell.view) @ Matrix.Translation(-_CENTRE)
            )
            if cell.label:
                _add_label(scene, cell.label, place + Vector((0, -0.143, 0.1)), ink)

    _shoot(scene, (across, down), _CELL, -0.013, cell_pixels, path)


def snapshot(objects: Sequence[bpy.types.Object], matrix: np.ndarray) -> list[tuple]:
    """Return the evaluated points, faces and colours of some objects, to outlive their file."""
    parts = []
    for each in objects:
        evaluated = each.evaluated_get(bpy.context.evaluated_depsgraph_get())
        mesh, to_stage = evaluated.data, matrix @ np.array(evaluated.matrix_world)
        points = read_floats(mesh.vertices, "co", 3) @ to_stage[:3, :3].T + to_stage[:3, 3]
        colours = [slot.material.diffuse_color[:] for slot in each.material_slots if slot.material]
        faces = [face.vertices[:] for face in mesh.polygons]
        parts.append((points, faces, colours, [face.material_index for face in mesh.polygons]))
    return parts


def render_figures(
    rows: Sequence[Sequence[Figure]], path: Path, cell: tuple[float, float], cell_pixels: int
) -> None:
    """Render a grid of bodies in one picture. ``cell`` is the metres that each has."""
    scene, materials = bpy.data.scenes.new("Sheet"), {}
    light_stage(scene, Matrix())
    across, ink = max(map(len, rows)), plain_material("Ink", (0.85, 0.85, 0.85, 1))
    floor = bpy.data.meshes.new("Floor")
    square = [(x * cell[0] * 0.47, y * 0.6, 0) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    floor.from_pydata(square, [], [range(4)])
    floor.materials.append(plain_material("Floor", (0.13, 0.14, 0.16, 1)))
    for row, figures in enumerate(rows):
        for column, figure in enumerate(figures):
            place = Vector((column * cell[0], -row * cell[1], -8 * (row * across + column + 1)))
            stand = Matrix.Translation(place) @ Matrix.Rotation(radians(-84), 4, "X")
            add_object(scene, "Floor", floor).matrix_world = stand
            for points, faces, colours, numbers in figure.parts:
                mesh = bpy.data.meshes.new("Part")
                mesh.from_pydata(points.tolist(), [], faces, shade_flat=False)
                mesh.set_sharp_from_angle(angle=1.4)
                for colour in colours:
                    if colour not in materials:
                        materials[colour] = _tinted(colour)
                    mesh.materials.append(materials[colour])
                mesh.polygons.foreach_set("material_index", numbers)
                turn = Matrix.Rotation(radians(figure.turn), 4, "Z")
                add_object(scene, "Part", mesh).matrix_world = stand @ turn
            if figure.label:
                _add_label(scene, figure.label, place + Vector((0, -0.16, 2)), ink, 0.11)
    _shoot(scene, (across, len(rows)), cell, cell[1] / 2 - 0.2, cell_pixels, path)


def _tinted(colour: tuple[float, ...]) -> bpy.types.Material:
    material = plain_material("Part", (*np.minimum(colour[:3], 0.62), 1))
    node_tree_of(material).nodes["Principled BSDF"].inputs["Alpha"].default_value = colour[3]
    return material


def _shoot(
    scene: bpy.types.Scene, grid: tuple, cell: tuple, lift: float, cell_pixels: int, path: Path
) -> None:
    scene.camera = add_object(scene, "Camera", bpy.data.cameras.new("Camera"))
    width, height = grid[0] * cell[0], grid[1] * cell[1]
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", max(width, height)
    scene.camera.data.clip_end = 5000
    scene.camera.location = ((width - cell[0]) / 2, (cell[1] - height) / 2 + lift, 1)
    scene.render.resolution_x = grid[0] * cell_pixels
    scene.render.resolution_y = round(grid[0] * cell_pixels * height / width)
    settings = scene.render.image_settings
    settings.file_format = "JPEG" if path.suffix == ".jpg" else "PNG"
    settings.color_mode, settings.quality = "RGB", 85
    scene.render.filepath = str(path.absolute())
    bpy.ops.render.render(write_still=True, scene=scene.name)
    bpy.data.batch_remove([*scene.objects, scene])


def _add_label(
    scene: bpy.types.Scene, text: str, place: Vector, ink: bpy.types.Material, size: float = 0.016
) -> None:
    curve = bpy.data.curves.new("Label", "FONT")
    curve.body, curve.size, curve.align_x = text, size, "CENTER"
    curve.materials.append(ink)
    add_object(scene, "Label", curve).location = place
