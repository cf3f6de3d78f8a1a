"""Measuring how well a body's bones follow its model."""

import bpy
import numpy as np

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.rig.kinematics.transforms import transform_points


def miss(body: api.Body, pose: api.BodyPose) -> float:
    """Apply a pose, and return how far the bones that deform wrists and ankles are from it.

    The result is in millimetres at a stature of 1.75 m.
    """
    body.apply_pose(pose)
    poser = poser_of(body)
    model, to_body = poser.body.model, np.linalg.inv(poser.to_world())
    motions = model.motions(model.values(pose))
    rig, gaps = body.rig.evaluated_get(bpy.context.evaluated_depsgraph_get()), []
    for part, bone in body.bones.items():
        if part.startswith(("hand", "foot", "forearm")):
            head = transform_points(to_body, rig.matrix_world @ rig.pose.bones[bone].head)
            gaps.append(np.linalg.norm(head - model.located(motions, part)))
    return 1000 * float(max(gaps))
