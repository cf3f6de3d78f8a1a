"""Sharing out a pose of four fingers, each of three bones, among the digits that a hand has."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.editing import axis_rows
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, pose_array
from .posture_meaning import Meaning, default_spheres

_LOST_JOINT = 0.45
"""The share of a missing last joint's bend that the joint before takes. Two phalanges of nearly
one length have their chord at about half of the angle between them."""


def cast_fingers(fingers: Sequence[str], meaning: Meaning) -> dict[str, str]:
    """Return the finger of the pose that each of a hand's fingers plays. They keep their order.

    A pinch comes first, on the finger that it names if the hand has it. Then come the raised
    fingers, and last each finger's own part.
    """

    def faults(roles: tuple[str, ...]) -> tuple[int, ...]:
        cast, pinched = dict(zip(fingers, roles, strict=True)), meaning.pinched
        return (
            pinched is not None and (pinched not in roles or cast.get(pinched, pinched) != pinched),
            len(set(meaning.raised).difference(roles)),
            sum(abs(FINGERS.index(one) - FINGERS.index(other)) for one, other in cast.items()),
        )

    return dict(zip(fingers, min(combinations(FINGERS, len(fingers)), key=faults), strict=True))


def recast(model: HandModel, pose: Pose, meaning: Meaning, roles: Mapping[str, str]) -> Pose:
    """Return the pose in which each finger bends as its role does, with the joints that it has."""
    values, mechanism, axes = pose.values, model.mechanism, axis_rows(model.table)
    usual, changed = default_spheres().model.mechanism.controls, {}
    for finger, role in roles.items():
        if role != finger:
            sign = usual[f"{finger}_spread"].sign * usual[f"{role}_spread"].sign
            changed[f"{finger}_spread"] = sign * values[f"{role}_spread"]
            changed[f"{finger}_flex"] = meaning.joints[role][0] - axes[f"{finger}_mcp_x"].neutral
    if "thumb_ip" not in axes:
        changed["thumb_flex"] = values["thumb_flex"] + _LOST_JOINT * values["thumb_tip"]

    others = [f for f, role in roles.items() if role != f or f"{f}_dip" not in axes]
    changed |= {f"{finger}_{offset}": 0.0 for finger in others for offset in ("curl", "tip")}
    habits = mechanism.angles(pose_array(pose.replace(**changed), mechanism.controls))
    for finger in others:
        _, pip, dip = meaning.joints[roles[finger]]
        wanted = {"curl": ("pip", pip), "tip": ("dip", dip)}
        if f"{finger}_dip" not in axes:
            wanted = {"curl": ("pip", pip + _LOST_JOINT * dip)}
        for offset, (joint, angle) in wanted.items():
            axis = axes[f"{finger}_{joint}"]
            habit = axis.neutral + habits[mechanism.skeleton.columns[axis.name]]
            changed[f"{finger}_{offset}"] = min(angle, axis.high) - habit
    return pose.replace(**changed)
