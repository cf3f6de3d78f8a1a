"""Scenes with one body, and some poses for it."""

from math import radians

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.anatomy.body.pose import STANDING
from scenes.characters import load
from scenes.saved import add_rig

CHARACTERS = ("makehuman", "rocketbox", "female", "zombie", "quaternius", "robot", "vrm", "kaykit")


def in_degrees(shift: tuple = (0, 0, 0), **angles: float) -> api.BodyPose:
    """Return a pose. A name that ends in ``_L`` or ``_R`` is one side's."""
    names = {n[:-2] + "." + n[-1] if n[-1] in "LR" else n: radians(v) for n, v in angles.items()}
    return api.BodyPose(names, shift)


# fmt: off
POSES = {
    "stand": STANDING,
    "stride": in_degrees(
        (0, 0, -0.034), hip_bend_L=26, knee_bend_L=8, hip_bend_R=-12, knee_bend_R=22,
        toes_bend_R=30, shoulder_raise_R=25, shoulder_swing_R=10, shoulder_raise_L=-12,
        shoulder_swing_L=-25, elbow_bend_R=50, elbow_bend_L=20, spine_twist=12, neck_twist=-12,
    ),
    "wave": in_degrees(
        spine_side=10, neck_side=-10, neck_twist=-20, clavicle_lift_R=25, shoulder_raise_R=125,
        shoulder_swing_R=-30, shoulder_twist_R=-10, elbow_bend_R=45, forearm_twist_R=60,
        shoulder_raise_L=14, shoulder_swing_L=-55, shoulder_twist_L=85, elbow_bend_L=82,
        wrist_bend_L=-50, hip_spread=6, ankle_side=6,
    ),
    "squat": in_degrees(
        (0, 0.16, -0.565), pelvis_bend=18, spine_bend=35, neck_bend=-35, hip_bend=118,
        hip_spread=14, knee_bend=120, ankle_bend=20, shoulder_raise=100, shoulder_swing=35,
        elbow_bend_L=130, elbow_bend_R=10, forearm_twist_R=-80, clavicle_forward=15,
    ),
}
# fmt: on


def make_body(name: str) -> api.Body:
    """Start a scene with a mannequin, "MALE" or "FEMALE", or with a character."""
    if name.isupper():
        open_scene(None)
        return api.find_body(add_rig(name, lambda: api.add_body(sex=name, percentile=50)))
    return api.attach_body(load(name))
