"""What makes one reaching posture likelier than another. The numbers were set by eye."""

from math import asin, radians

import numpy as np

from ...kinematics.transforms import Array
from ..hand.model import SIDES
from .model import BodyModel
from .pose import COLUMNS, STANDING, values_of
from .reach_strategy import Strategy
from .support import Footing
from .table import JOINTS, kind_of

_JOINTS = {
    "pelvis_turn": (0.45, 0.3),
    "pelvis_bend": (0.5, 0.3),
    "pelvis_side": (4.0, 0.4),
    "spine_bend": (0.8, 0.3),
    "spine_side": (1.2, 0.3),
    "spine_twist": (0.3, 0.25),
    "neck_bend": (0.3, 0.15),
    "neck_side": (0.8, 0.15),
    "neck_twist": (0.15, 0.15),
    "clavicle_lift": (0.8, 0.3),
    "clavicle_forward": (0.5, 0.3),
    "shoulder_raise": (0.02, 0.6),
    "shoulder_swing": (0.03, 0.6),
    "shoulder_twist": (0.05, 0.2),
    "elbow_bend": (0.07, 0.3),
    "forearm_twist": (0.08, 0.1),
    "wrist_bend": (0.5, 0.15),
    "wrist_side": (0.8, 0.15),
    "hip_bend": (0.015, 0.25),
    "hip_spread": (0.05, 0.25),
    "hip_twist": (0.05, 0.15),
    "knee_bend": (0.03, 0.15),
    "ankle_bend": (0.02, 0.25),
    "ankle_side": (0.05, 0.25),
    "toes_bend": (0.15, 0.25),
}
STIFFNESS, LEVERS = np.array(
    [(0.6, 0.4), (0.3, 0.4), (0.05, 0.4), *(_JOINTS[kind_of(name)] for name in JOINTS)]
).T
"""For each value: how much it minds leaving its ease, and how sharply it bends a hand's path."""

_REACHING_ARM = {"shoulder_raise": 30, "elbow_bend": 35, "forearm_twist": 35, "wrist_bend": -12}
_ARM_IN_LAP = {"shoulder_raise": 15, "elbow_bend": 55, "forearm_twist": 70, "shoulder_twist": 25}
_RHYTHM = 0.3
"""The shoulder girdle's share of raising the arm above the horizontal."""


def at_ease(model: BodyModel, strategy: Strategy, footing: Footing) -> Array:
    """Return about the values in which a strategy is most comfortable, before it reaches."""
    values, hips = values_of(STANDING), model.points["pelvis"]
    if footing.seat:
        values[:3] = footing.seat.hips - hips
        for side in SIDES:
            _set_degrees(
                values, {"hip_bend": 85, "knee_bend": 90, "ankle_bend": 5, **_ARM_IN_LAP}, side
            )
    for joint, angle in strategy.posture:
        values[COLUMNS[joint]] = angle
    return values


def with_arm_out(model: BodyModel, values: Array, side: str, target: Array) -> Array:
    """Return values at ease, changed to those of an arm that reaches for a target."""
    values = values.copy()
    _set_degrees(values, _REACHING_ARM, side)
    offset = target - model.points[f"upper_arm.{side}"] - values[:3]
    lift = asin(offset[2] / max(float(np.linalg.norm(offset)), 0.5))
    values[COLUMNS[f"clavicle_lift.{side}"]] = _RHYTHM * max(lift, 0.0)
    return values


def _set_degrees(values: Array, angles: dict[str, int], side: str) -> None:
    for kind, angle in angles.items():
        values[COLUMNS[f"{kind}.{side}"]] = radians(angle)
