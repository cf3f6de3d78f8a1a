"""Keying a body: one pose, or a motion that can be replaced."""

from collections.abc import Mapping
from math import inf

import bpy
import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array
from ..animation import fcurves
from ..animation.fcurves import SAME_FRAME, Name, Track
from ..animation.ownership import Span, own_keys
from ..hand.pose import check_posable
from .pose import BodyPoser

GROUP = "Body"
"""The channel group of a body's keys, and their owner in the action's record."""


def key_body(poser: BodyPoser, frame: float, options: frozenset[str] = frozenset()) -> None:
    """Key all that holds a body's pose."""
    check_posable(poser.body.rig)
    fcurves.insert_keys(poser.body.rig, poser.channels(), frame, group=GROUP, options=options)


def key_motion(poser: BodyPoser, poses: Array, frames: Array, *, replace: bool) -> None:
    """Key the pose as it stands at the first frame, and (frames, values) poses at the others.

    Earlier motions give way from the first frame on. The user's own keys on the way are refused,
    unless they are to be replaced.
    """
    rig, channels = poser.body.rig, poser.channels()
    curves = unlocked_curves(rig, channels)
    times = np.array([fcurves.action_time(rig, frame) for frame in frames.tolist()])
    span = float(times[0]), float(times[-1])
    own = own_keys(rig, GROUP, curves, span, span, (span[0] + 2 * SAME_FRAME, inf))
    theirs = within(own.theirs(curves), (span[0], span[1] + 2 * SAME_FRAME))
    if theirs and not replace:
        raise RigError(
            f"'{rig.name}' has keys of yours between frames {frames[0]:g} and {frames[-1]:g}. "
            "Choose Replace Keys, or start elsewhere."
        )
    present = np.array([each.read() for each in channels])
    rows = continuing(channels, poser.rows(poses, channels), present)
    rows[0] = present
    own.remove_stale(curves)
    for name, curve in curves.items():
        fcurves.remove_keys(curve, np.append(theirs.get(name, ()), times[0]))
    tracks = [Track(each, times, values) for each, values in zip(channels, rows.T, strict=True)]
    own.record({name: each[1:] for name, each in fcurves.write_tracks(rig, tracks, GROUP).items()})
    bpy.context.view_layer.update()  # Played later, the keys would wipe out a pose set meanwhile.


def continuing(channels: list[fcurves.KeyChannel], rows: Array, near: Array) -> Array:
    """Return rows of the same rotations, written so that the first is near to another."""
    rows, paths = rows.copy(), np.array([each.path for each in channels])
    eulers = paths == "rotation_euler"
    rows[:, eulers] += np.round((near - rows[0])[eulers] / (2 * np.pi)) * 2 * np.pi
    for four in np.flatnonzero(paths == "rotation_quaternion").reshape(-1, 4):
        rows[:, four] *= np.copysign(1, rows[0, four] @ near[four])
    return rows


def unlocked_curves(
    animated: bpy.types.Object, channels: list[fcurves.KeyChannel]
) -> dict[Name, bpy.types.FCurve]:
    """Return the F-curves that some channels have, or refuse them if they can take no keys."""
    fcurves.check_keyable(animated)
    names = {each.name for each in channels}
    curves = {
        name: each for name, each in fcurves.curves_by_name(animated).items() if name in names
    }
    if any(map(fcurves.is_locked, curves.values())):
        raise RigError(f"Some of the channels that '{animated.name}' needs for this are locked")
    return curves


def within(times: Mapping[Name, Array], span: Span) -> dict[Name, Array]:
    """Return the times of some curves that lie between two, for the curves that have any."""
    low, high = span[0] + SAME_FRAME, span[1] - SAME_FRAME
    found = {name: each[(low < each) & (each < high)] for name, each in times.items()}
    return {name: each for name, each in found.items() if len(each)}
