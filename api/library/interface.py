"""What operators, panels and the command ask of the posture library, and of posing. Internal."""

from collections.abc import Callable

import bpy

from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.hand import limits
from ...rig.blender.hand.limits import ROUNDING, Gesture, end_gestures, is_held
from ...rig.blender.hand.pose import check_posable
from ...rig.motion.hand.motion_space import MotionSpace
from ..hand.handle import Hand, hand_rig_of, model_of
from .postures import fitted, fitted_space, posture_library
from .similarity import NEARLY_THE_SAME, clip_table, for_people

__all__ = [
    "NEARLY_THE_SAME",
    "ROUNDING",
    "Gesture",
    "cached_posture",
    "clip_table",
    "end_gestures",
    "for_people",
    "is_held",
    "motion_space_of",
    "pad_values",
    "posture_library",
    "stop_again",
    "stop_at_limits",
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


def stop_at_limits(
    hand: Hand,
    depsgraph: bpy.types.Depsgraph | None,
    gesture_on: Callable[[bpy.types.PoseBone], Gesture | None],
) -> None:
    """Bring back the controls that were set past their limits since the last evaluation."""
    check_posable(hand.rig)
    evaluated = hand.rig.evaluated_get(depsgraph) if depsgraph else None
    if evaluated and evaluated.is_evaluated and getattr(evaluated, "pose", None):
        limits.stop_at_limits(hand_rig_of(hand), evaluated, gesture_on)


def stop_again(hand: Hand) -> None:
    """After an undo or a redo, stop the controls that it has put back where they were refused."""
    check_posable(hand.rig)
    limits.stop_again(hand_rig_of(hand))
