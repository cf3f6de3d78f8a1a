"""Scenes in which a body throws."""

import bpy
import numpy as np

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.kinematics.transforms import transform_points
from scenes.bodies import make_body
from scenes.characters import ROOT
from scenes.props import add_ball, plain_material
from scenes.rooms import Room, partner

GOAL, RELEASE, HANDBALL = (0.0, -9.0, 1.5), 60, 0.093
APART = 3.7
"""The metres between the two who play catch in the shared recordings."""
PITCH = ROOT.parent / "shared/data/throws/124_01.bvh"


def recorded_bodies(*names: str) -> dict[str, api.Body]:
    """Start a scene with some of the shared games of catch, in metres."""
    open_scene(None)
    bodies = {}
    for name in names:
        path = str(PITCH.parent / f"more/{name}.bvh")
        bpy.ops.import_anim.bvh(filepath=path, global_scale=0.01, update_scene_fps=True)
        bodies[name] = api.attach_body(bpy.context.object)
    return bodies


def thrown(name: str, **options: object) -> tuple[api.Body, bpy.types.Object, api.Throw]:
    """Start a scene in which a body throws a handball, both at the body's own size."""
    body = make_body(name)
    to_world = poser_of(body).to_world()
    ball = add_ball(np.zeros(3), options.pop("radius", HANDBALL) * body.stature / 1.75)
    target = transform_points(to_world, options.pop("target", GOAL))
    options.setdefault("speed", 22 * (body.stature / 1.75) ** 0.5)
    return body, ball, body.throw(ball, target, RELEASE, **options)


def facing_pair(name: str = "MALE", apart: float = APART) -> tuple[api.Body, Room]:
    """Start a scene with a body on a wide floor. Return a mannequin who faces it, and its room."""
    room = Room(make_body(name))
    room.floor.scale = np.multiply(room.floor.scale, (20, 20, 1))
    return partner(room, apart * 1.75 / room.body.stature, "MALE"), room


def red_ball(radius: float = 0.037) -> bpy.types.Object:
    """Add a ball that shows in a picture."""
    ball = add_ball(np.zeros(3), radius)
    ball.data.materials.clear()
    ball.data.materials.append(plain_material("Ball", (0.75, 0.15, 0.12, 1)))
    return ball
