"""Writing a fitted recording as a few smooth keys, without losing any key that was there."""

from collections.abc import Sequence

import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array
from .. import stored
from ..animation import destination
from ..animation.clips import Clip
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, Name, Track, among, check_keyable, fingerprint
from ..animation.ownership import own_keys
from ..versions import animation_curves
from . import pose as hand_pose
from .keys import write_motion
from .record import HandRig

_PROPERTY = "natural_hand_captured"
"""Format 1 marked a capture by a digest of the hand's curves, and not among its own keys."""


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


def write_capture(
    edit: AnimationEdit, hand: HandRig, tracks: Sequence[Track], span: Array
) -> tuple[Clip, dict[Name, Array]]:
    """Key tracks in place of their channels' keys between two frames. Return where, and which.

    Unless those keys are untouched captures, it is done in a copy of the action.
    """
    names, (first, last) = {each.channel.name for each in tracks}, span.tolist()
    clip = destination.plain_action(hand.rig, names)
    margin = 2 * SAME_FRAME
    if clip and (inside := destination.keys_within(clip, names, first - margin, last + margin)):
        if not _are_captured(hand, clip, inside):
            if clip.user.use_tweak_mode:
                raise RigError(
                    "The strip has keys at these frames. Delete them, or leave Tweak Mode."
                )
            edit.set(clip.action, "use_fake_user", True)
            copy = edit.new_action(f"{clip.action.name} Capture", clip.action)
            copy.use_fake_user = False
            edit.set_action(clip.user, copy)
        for own in (each for each in own_keys(clip) if each.owner == hand.model.side):
            is_held = "prop" in own.entry.get("request", {}).get("objects", ())
            if any(among(times, inside.get(n, times[:0])).any() for n, times in own.keys.items()):
                edit.amend(own, e if (e := own.without(inside))["keys"] or is_held else None)
        edit.remove_keys(clip, inside)
    return write_motion(edit, tracks, "Capture")


def _are_captured(hand: HandRig, clip: Clip, keys: dict[Name, Array]) -> bool:
    if clip.action.get(_PROPERTY) is not None:
        bones = (*hand_pose.control_bones(hand).values(), hand_pose.wrist_bone(hand))
        paths = tuple(bone.path_from_id() for bone in bones)
        digest = fingerprint(c for c in animation_curves(hand.rig) if c.data_path.startswith(paths))
        with stored.record(clip.action, _PROPERTY, 1) as marks:
            if marks.get(hand.model.side) == digest:
                return True
    captures = [each.unedited() for each in own_keys(clip) if str(each.move).startswith("CAPTURE")]
    return all(
        among(times, np.concatenate([[], *(each.get(name, ()) for each in captures)])).all()
        for name, times in keys.items()
    )
