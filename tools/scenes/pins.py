"""Surfaces for a hand to rest on, and wrists and bodies that move over them."""

import bpy
import numpy as np
from mathutils import Euler, Matrix, Vector

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.blender.hand.pose import wrist_bone
from natural_hand.rig.kinematics.transforms import transform_points

ROCKING = ((0, 0, 0, 0), (0, 14, 16, -6), (9, 12, 10, -3), (-7, 8, 6, -2))
"""Millimetres aside, ahead and up, and degrees of pitch, of a wrist that rocks on its fingers."""


def add_slab(centre, size=(0.6, 0.6, 0.04), turn=(0, 0, 0)) -> bpy.types.Object:
    """Add a scaled cube, the middle of whose top is at a point."""
    corners = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-1, 0)]
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return _add(corners, faces, Matrix.LocRotScale(Vector(centre), Euler(turn), Vector(size)))


def add_sheet(centre, radius: float, size: float = 0.5) -> bpy.types.Object:
    """Add an open dome with a radius, or a bowl if that is negative."""
    steps = np.linspace(-size / 2, size / 2, 41)
    corners = [(x, y, -(x * x + y * y) / (2 * radius)) for x in steps for y in steps]
    faces = [(n, n + 1, n + 42, n + 41) for n in range(40 * 41) if n % 41 < 40]
    return _add(corners, faces, Matrix.Translation(centre))


def _add(corners: list, faces: list, matrix: Matrix) -> bpy.types.Object:
    mesh = bpy.data.meshes.new("Table")
    mesh.from_pydata(corners, [], faces)
    table = bpy.data.objects.new("Table", mesh)
    bpy.context.scene.collection.objects.link(table)
    table.matrix_world = matrix
    bpy.context.view_layer.update()
    return table


def rock_wrist(hand: api.Hand, steps=ROCKING, every: int = 13) -> None:
    """Key a lone hand's wrist through some steps from where it is, starting at frame 1."""
    wrist = wrist_bone(hand_rig_of(hand))
    first, mm = wrist.matrix_basis.copy(), wrist.length / 0.22 / 190
    for number, (*shift, pitch) in enumerate(steps):
        moved = Matrix.Translation(Vector(shift) * mm) @ Matrix.Rotation(np.radians(pitch), 4, "X")
        wrist.matrix_basis = first @ moved
        for path in ("location", "rotation_quaternion"):
            wrist.keyframe_insert(path, frame=1 + number * every)
    go_to_frame(1)


def sway(body: api.Body, every: int = 13) -> None:
    """Key a body that stands, leans in, twists and comes back, starting at frame 1."""
    for number, (bend, twist) in enumerate(((0.2, 0), (0.42, 0.1), (0.3, -0.2), (0.2, 0))):
        body.apply_pose(STANDING.replace({"spine_bend": bend, "spine_twist": twist}))
        body.insert_keys(1 + number * every)
    go_to_frame(1)


def before(body: api.Body, side: str, *, wall: bool = False) -> bpy.types.Object:
    """Add a table or a wall that one of a body's hands can lie on."""
    to_world, joints = poser_of(body).to_world(), body.joints()
    marks = [joints[f"{name}.{side}"] for name in ("upper_arm", "forearm", "hand")]
    arm = float(np.linalg.norm(np.diff(marks, axis=0), axis=1).sum())
    ahead = transform_points(to_world, (0, -1, 0)) - to_world[:3, 3]
    ahead, heading = ahead / np.linalg.norm(ahead), np.arctan2(ahead[0], -ahead[1])
    if wall:
        return add_slab(
            marks[0] + ahead * arm * 0.8, (arm * 2, arm * 3, 0.1), (-np.pi / 2, 0, heading)
        )
    centre = marks[0] + ahead * arm * 0.8 - (0, 0, arm * 0.75)
    return add_slab(centre, (arm * 1.4, arm, arm * 0.07), (0, 0, heading))
