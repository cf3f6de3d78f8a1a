"""Made-up recordings of a hand, whose truth is known."""

from functools import cache

import numpy as np

from natural_hand import api
from natural_hand.rig.anatomy.hand.default import default_table
from natural_hand.rig.anatomy.hand.model import HandModel
from natural_hand.rig.anatomy.hand.pose import pose_array
from natural_hand.rig.kinematics.curve import monotone_spline
from natural_hand.rig.kinematics.transforms import rotation

DEFAULT = HandModel(default_table().without_motors())
SHAPES = ("HALT", "CUP", "FIST", "PINCH_INDEX", "CLAW", "POINT", "GRASP")


def values_of(poses):
    return np.array([pose_array(pose, DEFAULT.mechanism.controls) for pose in poses])


def performance(names=SHAPES, frames=90, model=DEFAULT):
    """The controls and the landmarks of a right hand that travels through some postures."""
    keys = values_of(map(api.posture_pose, names))
    values = monotone_spline(np.linspace(0, 1, len(keys)), keys, np.linspace(0, 1, frames))
    way = np.linspace(0, 1, frames)
    turned = model.landmarks(values) @ rotation((0.6, 0, 0.8), way).transpose(0, 2, 1)
    return values, turned + np.outer(way, (0.1, 0.05, -0.03))[:, None] + (0.2, -0.1, 0.3)


@cache
def short_clip():
    return performance(frames=8)[1].round(5)


def with_xr_joints(landmarks, *, palm):
    """The 25 joints of WebXR, or the 26 of OpenXR."""
    joints = landmarks
    for knuckle in (17, 13, 9, 5):
        joints = np.insert(joints, knuckle, 0.7 * landmarks[:, 0] + 0.3 * landmarks[:, knuckle], 1)
    return np.insert(joints, 0, landmarks[:, [0, 9]].mean(axis=1), 1) if palm else joints


def jitter(landmarks):
    return np.sqrt((np.diff(landmarks, 2, axis=0) ** 2).sum(axis=2).mean())
