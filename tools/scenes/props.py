"""Everyday props, built in metres and standing upright. The tests and the pictures use them."""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np

from natural_hand.rig.blender.versions import node_tree_of


def plain_material(name: str, colour: tuple[float, ...]) -> bpy.types.Material:
    """Return a new material of one colour."""
    material = bpy.data.materials.new(name)
    shader = node_tree_of(material).nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = colour
    material.diffuse_color = colour
    return material


def add_ball(place: np.ndarray, radius: float = 0.035) -> bpy.types.Object:
    """Add an orange ball."""
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=place)
    material = plain_material("Ball", (1, 0.3, 0.05, 1))
    material.diffuse_color = (1, 0.3, 0.05, 1)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def add_mesh(name: str, points: object, faces: list, *, smooth: bool = True) -> bpy.types.Object:
    """Put a mesh whose points are in millimetres in the scene."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata((np.array(points) / 1000).tolist(), [], faces, shade_flat=not smooth)
    mesh.set_sharp_from_angle(angle=0.7)
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    return added


def tube_of(rings: np.ndarray, first: int = 0) -> tuple[np.ndarray, list]:
    """Return the points and the faces of (rings, sides, 3) points, closed at both ends."""
    at = first + np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    ahead = np.roll(at, -1, axis=1)
    quads = np.stack([at[:-1], ahead[:-1], ahead[1:], at[1:]], axis=-1).reshape(-1, 4)
    return rings.reshape(-1, 3), [*quads.tolist(), at[0, ::-1].tolist(), at[-1].tolist()]


def turned(profile: object, sides: int = 48) -> tuple[np.ndarray, list]:
    """Return the solid of a profile of (radius, height) points."""
    turns = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    circle = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    return tube_of(np.array([circle * radius + (0, 0, z) for radius, z in profile]))


def bottle(width: float) -> bpy.types.Object:
    """A bottle with shoulders and a neck."""
    r, height, neck = width / 2, 105 + 0.8 * width, min(0.33 * width, 14)
    profile = [(r - 2, 0), (r, 3), (r, height), (0.8 * r, height + 0.4 * r), (neck, height + r)]
    return add_mesh("Bottle", *turned([*profile, (neck, height + r + 22)]))


def ball(width: float, rings: int = 32) -> bpy.types.Object:
    """A ball of twice ``rings`` squared faces."""
    angles = np.linspace(0.02, np.pi - 0.02, rings + 1)
    profile = np.column_stack([np.sin(angles), -np.cos(angles)]) * width / 2
    return add_mesh("Ball", *turned(profile, 2 * rings))


def pen() -> bpy.types.Object:
    """A pen, with its nib down."""
    return add_mesh("Pen", *turned([(0.4, 0), (4.5, 15), (4.5, 138), (3.5, 142)], 20))


def slab(name: str, size: tuple[float, float, float], corner: float) -> bpy.types.Object:
    """A slab with round corners, lying flat."""
    turns = np.radians(
        [[quarter + step for step in range(0, 91, 15)] for quarter in (0, 90, 180, 270)]
    )
    centres = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (np.array(size[:2]) / 2 - corner)
    outline = centres[:, None] + corner * np.stack([np.cos(turns), np.sin(turns)], axis=-1)
    rings = [[(x, y, z) for x, y in outline.reshape(-1, 2)] for z in (0, size[2])]
    return add_mesh(name, *tube_of(np.array(rings)))


def _with_handle(name: str, body: tuple, path: np.ndarray, half: tuple) -> bpy.types.Object:
    """Join a body and a bar along a path in the XZ plane."""
    along = np.gradient(path, axis=0)
    out = np.cross(along / np.linalg.norm(along, axis=1, keepdims=True), (0, 1, 0))
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    rings = [
        point + half[0] * np.cos(turns) * way - half[1] * np.sin(turns) * (0, 1, 0)
        for point, way in zip(path, out, strict=True)
    ]
    points, faces = tube_of(np.array(rings), len(body[0]))
    return add_mesh(name, np.vstack([body[0], points]), body[1] + faces)


def mug() -> bpy.types.Object:
    """A hollow mug, with a handle that has room for two fingers."""
    body = turned([(38, 0), (41, 3), (41, 95), (37, 95), (37, 6)])
    turns = np.linspace(-np.pi / 2, np.pi / 2, 21)
    path = np.column_stack([39 + 34 * np.cos(turns) ** 0.7, 0 * turns, 50 + 31 * np.sin(turns)])
    return _with_handle("Mug", body, path, (3.8, 6))


def case() -> bpy.types.Object:
    """A small case with a handle on top."""
    rings = [
        [(x, y, z) for x, y in ((110, 30), (-110, 30), (-110, -30), (110, -30))] for z in (-90, 0)
    ]
    turns = np.linspace(0, np.pi, 31)
    x, z = np.sign(np.cos(turns)) * np.abs(np.cos(turns)) ** 0.45, np.abs(np.sin(turns)) ** 0.45
    return _with_handle(
        "Case",
        tube_of(np.array(rings, dtype=float)),
        np.column_stack([66 * x, 0 * x, 50 * z - 2]),
        (8, 10),
    )


def suzanne() -> bpy.types.Object:
    """Blender's monkey, 120 mm from ear to ear by her object's scale, with a modifier."""
    bpy.ops.mesh.primitive_monkey_add()
    monkey = bpy.context.object
    monkey.scale = (0.044,) * 3
    monkey.data.shade_smooth()
    monkey.modifiers.new("Subdivision", "SUBSURF").levels = 2
    return monkey


PROPS: dict[str, Callable[[], bpy.types.Object]] = {
    **{f"bottle {width}": partial(bottle, width) for width in (25, 40, 66, 80)},
    **{f"ball {width}": partial(ball, width) for width in (40, 74, 188)},
    "pen": pen,
    "phone": partial(slab, "Phone", (71, 147, 8), 9),
    "card": partial(slab, "Card", (54, 86, 0.8), 3),
    "mug": mug,
    "suzanne": suzanne,
    "bead": partial(ball, 14),
    "case": case,
    "tray": partial(slab, "Tray", (170, 220, 12), 20),
}
