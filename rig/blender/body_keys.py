"""Keying a body: one pose, or a motion that can be replaced."""

from math import inf

import bpy

from ..errors import RigError
from ..kinematics.transforms import Array
from .body_state import Puppet
from .hand_state import check_posable
from .keys import SAME_FRAME, action_time, check_keyable, insert_keys, is_locked
from .own_keys import Name, key_at, own_keys
from .versions import animation_curves

GROUP = "Body"
"""The channel group of a body's keys, and their owner in the action's record."""


def key_body(puppet: Puppet, frame: float, options: frozenset[str] = frozenset()) -> None:
    """Key all that holds a body's pose."""
    check_posable(puppet.body.rig)
    insert_keys(puppet.body.rig, puppet.channels(), frame, group=GROUP, options=options)


def key_motion(puppet: Puppet, poses: Array, frames: Array, *, replace: bool) -> None:
    """Key the pose as it stands at the first frame, and (frames, values) poses at the others.

    Earlier motions give way from the first frame on. The user's own keys on the way are refused,
    unless they are to be replaced.
    """
    rig, channels = puppet.body.rig, puppet.channels()
    check_keyable(rig)
    times = [action_time(rig, frame) for frame in frames.tolist()]
    span, curves = (times[0], times[-1]), _curves(puppet)
    if any(map(is_locked, curves.values())):
        raise RigError(f"Some of the body's channels in '{rig.name}' are locked")
    own = own_keys(rig, GROUP, curves, span, span, (span[0] + 2 * SAME_FRAME, inf))
    ours = {(name, round(time, 2)) for name, time in own.stale}
    theirs = [
        (name, key.co.x)
        for name, curve in curves.items()
        for key in curve.keyframe_points
        if span[0] + SAME_FRAME < key.co.x < span[1] + SAME_FRAME
        and (name, round(key.co.x, 2)) not in ours
    ]
    if theirs and not replace:
        raise RigError(
            f"'{rig.name}' has keys of yours between frames {frames[0]:g} and {frames[-1]:g}. "
            "Choose Replace Keys, or start elsewhere."
        )

    # A new key makes Blender play the action again, so every pose is found before the first.
    parts = [each for each in channels if each.index >= 0]
    with puppet.restored():
        rows = [[getattr(each.owner, each.path)[each.index] for each in parts]]
        for values in poses[1:]:
            puppet.write(values, continuing=True)
            rows.append([getattr(each.owner, each.path)[each.index] for each in parts])
        puppet.check_follows(poses[-1])
        own.stale.extend(theirs)
        own.remove_stale(curves)
        for frame, row in zip(frames.tolist(), rows, strict=True):
            for each, value in zip(parts, row, strict=True):
                getattr(each.owner, each.path)[each.index] = value
            insert_keys(rig, channels, frame, group=GROUP)
    curves = _curves(puppet)
    own.record((name, key_at(curve, time)) for name, curve in curves.items() for time in times[1:])


def _curves(puppet: Puppet) -> dict[Name, bpy.types.FCurve]:
    names = {(path, max(index, 0)) for path, index in (c.address for c in puppet.channels())}
    found = {(each.data_path, each.array_index): each for each in animation_curves(puppet.body.rig)}
    return {name: curve for name, curve in found.items() if name in names}
