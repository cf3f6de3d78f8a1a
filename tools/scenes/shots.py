"""Shared characters that walk, run or stand idle by their own clips."""

import bpy
import numpy as np
from mathutils import Matrix

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.grip.hand_space import hand_space
from natural_hand.api.grip.known_props import placed_prop
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.blender.versions import animation_curves, assign_action
from natural_hand.rig.kinematics.transforms import frame, transform_points, unit
from scenes.bodies import make_body
from scenes.characters import FOLDER


def with_clip(clip: str) -> api.Body:
    """Start a scene in which a clip of Quaternius's, or the walk of "gestures", plays on and on."""
    if clip == "gestures":
        open_scene(FOLDER.parent / "gestures" / "m_walk_neutral_01.fbx")
        body = api.attach_body(next(o for o in bpy.context.scene.objects if o.type == "ARMATURE"))
    else:
        body = make_body("quaternius")
        assign_action(body.rig, next(a for a in bpy.data.actions if a.name.startswith(clip)))
    for curve in animation_curves(body.rig):
        modifier = curve.modifiers.new("CYCLES")
        if curve.data_path.endswith("location"):
            modifier.mode_after = modifier.mode_before = "REPEAT_OFFSET"
    return body


def ahead(body: api.Body, at: float, point: tuple) -> np.ndarray:
    """Go to a frame, and return the point of the world that lies so from under the hips."""
    go_to_frame(at)
    poser = poser_of(body)
    return transform_points(poser.to_world(), np.add(point, poser.read()[:3] * (1, 1, 0)))


CARRIED = {
    "rifle": ((-0.1, -0.24, 1.12), (0.55, -0.35, 0.75), (0.3, -0.2, -1)),
    "pistol": ((-0.05, -0.4, 1.2), (0.05, -0.2, 1), (0.1, -1, -0.1)),
    "haft": ((-0.08, -0.33, 1.08), (0.4, -0.35, 0.7), (0.2, -1, -0.3)),
}
"""Where a right hand carries each kind of prop, from under the hips: its middle, the way to its
thumb's end, and the way of its knuckles."""


def take_up(body: api.Body, prop: bpy.types.Object, kind: str, frames: tuple = (1, 12)) -> None:
    """Put a prop before a body as it would carry it, and let the right hand reach for it."""
    place, along, facing = CARRIED[kind]
    centre, turn = ahead(body, frames[1], place), poser_of(body).to_world()[:3, :3]
    to_mm = np.diag([*[1 / hand_space(hand_rig_of(body.hands["R"])).metres] * 3, 1])
    placed = placed_prop(prop, to_mm)
    handle = placed.known.finder.handles[0].moved(placed.placement)
    now = frame(handle.centre / to_mm[0, 0], x=handle.along, y=handle.facing)
    wanted = frame(centre, x=unit(turn @ along), y=turn @ facing)
    prop.matrix_world = Matrix((wanted @ np.linalg.inv(now)).tolist()) @ prop.matrix_world
    go_to_frame(frames[0])
    body.key_reach(prop, grip=True, duration=frames[1] - frames[0], using="ARM", stay=True)
