"""What operators, panels and the command ask of the posture library. Internal."""

from ...rig.anatomy.hand.pose import Pose
from ...rig.motion.hand.motion_space import MotionSpace
from ..hand.handle import Hand, model_of
from .postures import fitted, fitted_space, posture_library
from .similarity import NEARLY_THE_SAME, clip_table, for_people

__all__ = [
    "NEARLY_THE_SAME",
    "cached_posture",
    "clip_table",
    "for_people",
    "motion_space_of",
    "pad_values",
    "posture_library",
]


def cached_posture(hand: Hand, name: str) -> Pose:
    """Return a posture as a hand takes it, without looking through the user's folder again."""
    return fitted(model_of(hand), posture_library(thorough=False).find(name))


def motion_space_of(hand: Hand) -> MotionSpace:
    """Return the poses of the motion pad as a hand takes them."""
    return fitted_space(model_of(hand))


def pad_values(hand: Hand, flexion: float, spread: float) -> dict[str, float]:
    """Return the controls that a point of the motion pad sets, in radians.

    On a character they include the offsets, which keep its fingers out of its palm.
    """
    pose = motion_space_of(hand).pose(flexion, spread)
    return dict(pose.values if model_of(hand).table.is_tailored else pose.parameters)
