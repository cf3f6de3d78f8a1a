"""Shared characters that walk, run or stand idle by their own clips."""

import bpy
import numpy as np

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.versions import animation_curves, assign_action
from natural_hand.rig.kinematics.transforms import transform_points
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


def ahead(body: api.Body, frame: float, point: tuple) -> np.ndarray:
    """Go to a frame, and return the point of the world that lies so from under the hips."""
    go_to_frame(frame)
    poser = poser_of(body)
    return transform_points(poser.to_world(), np.add(point, poser.read()[:3] * (1, 1, 0)))
