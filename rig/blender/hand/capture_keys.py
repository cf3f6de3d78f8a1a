"""Writing a fitted recording as a few smooth keys, without losing any key that was there."""

import json
from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array
from ...motion.key_reduction import SmoothKeys
from ..animation.fcurves import KeyChannel, action_time, check_keyable, fingerprint, insert_keys
from ..versions import animation_curves, assign_action
from . import pose as hand_pose
from .keys import group_of
from .record import HandRig

_PROPERTY = "natural_hand_captured"


def check_ready(hand: HandRig) -> None:
    """Refuse, before the long work, a rig that could not take its result."""
    hand_pose.check_posable(hand.rig)
    check_keyable(hand.rig)
    bones = (*hand_pose.control_bones(hand).values(), hand_pose.wrist_bone(hand))
    paths = tuple(bone.path_from_id() for bone in bones)
    for curve in animation_curves(hand.rig):
        if curve.data_path.startswith(paths) and (
            curve.lock or getattr(curve.group, "lock", False)
        ):
            raise RigError(f"The channel {curve.data_path} is locked")


def write_keys(hand: HandRig, keys: Mapping[KeyChannel, SmoothKeys], span: Array) -> None:
    """Replace some channels' keys between two frames.

    Unless those are an untouched capture, it is done in a copy of the action.
    """
    start, end = (action_time(hand.rig, float(frame)) for frame in span)
    addresses = {channel.address for channel in keys}
    curves = [c for c in animation_curves(hand.rig) if (c.data_path, c.array_index) in addresses]
    if any(start <= key.co.x <= end for curve in curves for key in curve.keyframe_points):
        _protect(hand)
    for channel in keys:
        insert_keys(hand.rig, [channel], float(span[0]), group=group_of(hand.model))
    found = {(curve.data_path, curve.array_index): curve for curve in animation_curves(hand.rig)}
    stretch = (end - start) / (span[1] - span[0]) if end != start else 1.0
    for channel, smooth in keys.items():
        times = start + (smooth.times - span[0]) * stretch
        _replace(
            found[channel.address], (start, end), times, smooth.values, smooth.slopes / stretch
        )
    action: Any = hand.rig.animation_data.action
    action[_PROPERTY] = json.dumps({**_marks(action), hand.model.side: _digest(hand)})


def _marks(action: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(action.get(_PROPERTY, "{}"))) | {"format": 1}
    except (ValueError, TypeError):
        return {"format": 1}


def _digest(hand: HandRig) -> str:
    bones = (*hand_pose.control_bones(hand).values(), hand_pose.wrist_bone(hand))
    paths = tuple(bone.path_from_id() for bone in bones)
    return fingerprint(c for c in animation_curves(hand.rig) if c.data_path.startswith(paths))


def _protect(hand: HandRig) -> None:
    data = hand.rig.animation_data
    if _marks(data.action).get(hand.model.side) == _digest(hand):
        return
    if data.use_tweak_mode:
        raise RigError("The strip has keys at these frames. Delete them, or leave Tweak Mode.")
    original: Any = data.action
    copy = original.copy()
    original.use_fake_user, copy.name = True, f"{original.name} Capture"
    assign_action(hand.rig, copy)


def _replace(
    curve: bpy.types.FCurve, span: tuple[float, float], times: Array, values: Array, slopes: Array
) -> None:
    """Aligned handles at a third of each interval make the Bezier curve the fitted spline."""
    points = curve.keyframe_points
    inside = [n for n, key in enumerate(points) if span[0] - 0.01 <= key.co.x <= span[1] + 0.01]
    for number in reversed(inside):
        points.remove(points[number], fast=True)
    first, thirds = len(points), np.diff(times) / 3
    points.add(len(times))
    for number, (time, value, slope, back, ahead) in enumerate(
        np.column_stack(
            [times, values, slopes, np.append(0.3, thirds), np.append(thirds, 0.3)]
        ).tolist()
    ):
        key = points[first + number]
        key.interpolation = "BEZIER"
        key.handle_left_type = key.handle_right_type = "ALIGNED"
        key.co = time, value
        key.handle_left = time - back, value - slope * back
        key.handle_right = time + ahead, value + slope * ahead
    curve.update()
