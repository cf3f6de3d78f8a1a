"""One whole shot with the mannequin: it waves, picks up a ball, and throws it at a goal."""

from math import radians
from pathlib import Path

import bpy
import numpy as np
from figures.studio import add_object, light_stage
from mathutils import Matrix, Vector

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.anatomy.body.pose import STANDING
from scenes.props import add_ball, plain_material
from scenes.throws import HANDBALL

BALL, CORNER = (-0.3, -0.42, HANDBALL), (1.1, -9.0, 1.7)
_GOAL = 3.0, 2.0
_WAVE = {
    "shoulder_raise.R": 60,
    "shoulder_swing.R": -30,
    "shoulder_twist.R": -65,
    "elbow_bend.R": 110,
}
_WAVE |= {"forearm_twist.R": 50, "neck_side": -6}


def animate(body: api.Body, ball: bpy.types.Object) -> tuple[float, api.Throw]:
    """Key the shot. Return the frame at which the ball is picked up, and the throw."""
    hand, at_ease = body.hands["R"], STANDING
    wave = at_ease.replace({joint: radians(angle) for joint, angle in _WAVE.items()})
    other_way = wave.replace({"shoulder_twist.R": radians(-40), "elbow_bend.R": radians(85)})
    for frame, pose in ((1, at_ease), (12, wave), (18, other_way), (24, wave), (38, at_ease)):
        body.apply_pose(pose)
        body.insert_keys(frame)
        hand.apply_posture("INACTIVE" if pose is at_ease else "HALT")
        hand.insert_keys(frame)
    bpy.context.scene.frame_set(38)
    taken = body.key_reach(ball, grip=True).frames[1]
    return taken, body.throw(ball, CORNER, taken + 56, upper="HIGH", lower="JUMP_OPPOSITE")


def _add_court(scene: bpy.types.Scene) -> None:
    width, height = _GOAL
    boxes = [((side * width / 2, CORNER[1], height / 2), (0.08, 0.08, height)) for side in (-1, 1)]
    boxes += [((0, CORNER[1], height), (width + 0.08, 0.08, 0.08)), ((0, -5, -0.05), (40, 40, 0.1))]
    white, floor = (
        plain_material("Goal", (0.8, 0.8, 0.8, 1)),
        plain_material("Floor", (0.1, 0.12, 0.15, 1)),
    )
    for number, (place, size) in enumerate(boxes):
        bpy.ops.mesh.primitive_cube_add(size=1, location=place, scale=size)
        material = floor if number == len(boxes) - 1 else white
        bpy.context.object.name = material.name
        bpy.context.object.data.materials.append(material)
    scene.camera = add_object(scene, "Camera", bpy.data.cameras.new("Camera"))
    eye, middle = Vector((-6.5, 3.0, 1.9)), Vector((0, -3.2, 1.2))
    facing = (middle - eye).to_track_quat("-Z", "Y").to_matrix().to_4x4()
    scene.camera.matrix_world, scene.camera.data.lens = Matrix.Translation(eye) @ facing, 40
    light_stage(scene, facing)
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720


def write_shot(path: Path) -> None:
    """Save the shot on a lit court."""
    open_scene(None)
    scene, body, ball = bpy.context.scene, api.add_body(), add_ball(np.array(BALL), HANDBALL)
    ball.name = "Ball"
    ball.data.shade_smooth()
    _, throw = animate(body, ball)
    _add_court(scene)
    scene.frame_end = round(throw.frames[1]) + 12
    scene.frame_set(1)
    for each in scene.objects:
        each.select_set(each in (body.rig, ball))
    bpy.context.view_layer.objects.active = body.rig
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True)
