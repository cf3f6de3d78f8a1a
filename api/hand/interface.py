"""What operators, panels and the command ask of a hand, beyond the public ``Hand``. Internal."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...presets.bone_names import hints_of
from ...rig.anatomy.hand.pose import pose_array
from ...rig.anatomy.hand.table import HandTable
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import map_to_data
from ...rig.blender.animation import fcurves
from ...rig.blender.character import clip_fingers, influence, lookup, own_actions, rigify
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand import shown_keys
from ...rig.blender.hand.record import read_attachment
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.names import INSIDE, ROLE, is_inside
from ...rig.blender.scene import armature_of
from ...rig.capture.capture import Capture, CaptureFile
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.work import Work
from . import capture_keys, rebuild
from .attach import character_behind, check_room_inside
from .capture_fit import Fit, capture_file, sample_fit
from .create import other_hand, rig_of
from .handle import Hand, character_is_baked, hand_rig_of, is_keyed, model_of, set_table, table_of
from .search import mark_frames

__all__ = [
    "CaptureFile",
    "activate_hand",
    "auto_key_influence",
    "auto_key_mirrored_wrist",
    "auto_keyed",
    "axis_lines",
    "capture_file",
    "character_behind",
    "character_is_baked",
    "check_linked",
    "check_posable",
    "check_rebuildable",
    "check_room_inside",
    "control_bones",
    "hand_of_active_bone",
    "has_animated_hands",
    "has_hands",
    "influence_holder",
    "is_fully_keyed",
    "is_keyed",
    "keying_capture",
    "lacks_rigify_controls",
    "mark_frames",
    "other_hand",
    "recognised_bone_map",
    "rig_of",
    "sample_fit",
    "set_table",
    "show_keys",
    "stored_table",
    "table_of",
    "tweak_bones",
]


_chosen: dict[int, str] = {}
"""The side that was last worked on, for each character that has its hands inside it."""


def hand_of_active_bone(hands: dict[str, Hand]) -> Hand:
    """Return which of one rig's hands the active bone belongs to, or else the last of them.

    While a character's own bone is active, it is the hand that was last worked on.
    """
    hand = next(reversed(hands.values()))
    bone, number = armature_of(hand.rig).bones.active, hand.rig.session_uid
    if not is_inside(hand.rig.data):
        return hands.get(str(bone.get(ROLE))[-1], hand) if bone else hand
    if bone and bone.get(INSIDE):
        _chosen[number] = str(bone.get(ROLE))[-1]
    return hands.get(_chosen.get(number, ""), hand)


def activate_hand(hand: Hand) -> None:
    """Let ``hand_of_active_bone`` return a hand. A character's own bone stays the active one."""
    bones = armature_of(hand.rig).bones
    _chosen[hand.rig.session_uid] = hand.side
    if not is_inside(hand.rig.data) or not bones.active or bones.active.get(INSIDE):
        bones.active = hand_pose.wrist_bone(hand_rig_of(hand)).bone


def check_posable(hand: Hand) -> None:
    """Raise the reason why a hand cannot be posed now, if there is one."""
    hand_pose.check_editable(hand.rig)
    hand_pose.check_whole(hand_rig_of(hand))


def show_keys(hand: Hand) -> None:
    """Have the Timeline and the other editors list a hand's keys with those of its character."""
    shown_keys.pin_keys(hand.rig)
    shown_keys.list_with(hand.rig, hand.character or hand.rig)


def lacks_rigify_controls(hand: Hand) -> bool:
    """Whether a hand replaces Rigify's finger controls, as those of version 0.1 do."""
    attachment = read_attachment(hand.rig, hand.side)
    character, driven = lookup.needed_character(hand.rig), attachment.driven.values()
    if attachment.is_underlay or not rigify.is_rigify_hand(character, driven):
        return False
    bones = character.pose.bones
    return any(name in bones and rigify.inlets(character, name)[0] != name for name in driven)


def control_bones(hand: Hand) -> dict[str, bpy.types.PoseBone]:
    """Return the bone of each of a hand's parameters and offsets."""
    return hand_pose.control_bones(hand_rig_of(hand))


def tweak_bones(hand: Hand) -> dict[str, bpy.types.PoseBone]:
    """Return the bone that tweaks each of a hand's joints."""
    return hand_pose.tweak_bones(hand_rig_of(hand))


def is_fully_keyed(hand: Hand) -> bool:
    """Whether the rig's active action animates every parameter and offset of a hand."""
    return {name for name, _ in hand_keys.curves(hand_rig_of(hand))}.issuperset(hand.limits)


@contextmanager
def auto_keyed(hands: Sequence[Hand], names: Collection[str]) -> Iterator[None]:
    """Check that the hands can be posed; after the block, key some controls as Auto Keying says."""
    options = fcurves.auto_key_options()
    for hand in hands:
        hand_pose.check_posable(hand.rig)
        control_bones(hand)
        if options is not None:
            fcurves.check_keyable(hand.rig)
    yield
    if options is not None:
        for hand in hands:
            hand_keys.key_pose(hand_rig_of(hand), bpy.context.scene.frame_float, names, options)


def auto_key_mirrored_wrist(hand: Hand) -> None:
    """Key all that ``Hand.copy_to`` sets on a wrist, with its scale, as Auto Keying says."""
    options = fcurves.auto_key_options()
    if options is not None:
        wrist, group = hand_pose.wrist_bone(hand_rig_of(hand)), hand_keys.group_of(model_of(hand))
        paths = [*dict.fromkeys(each.path for each in fcurves.transform_channels(wrist)), "scale"]
        channels = [fcurves.KeyChannel(wrist, -1, path) for path in paths]
        frame = bpy.context.scene.frame_float
        fcurves.insert_keys(hand.rig, channels, frame, group=group, options=options)


def auto_key_influence(hand: Hand) -> None:
    """Key a hand's influence as Auto Keying says, but only if it has keys already."""
    options = fcurves.auto_key_options()
    if options is not None and influence.influence_curves(hand.rig, hand.side):
        influence.key_influence(hand.rig, hand.side, bpy.context.scene.frame_float, options)


def keying_capture(hand: Hand, capture: Capture, **options: Any) -> Work[Callable[[], Fit]]:
    """Do the long part of ``Hand.key_capture``, given all its options. The result then keys it."""
    return capture_keys.keying(hand_rig_of(hand), capture, **options)


def has_hands(character: bpy.types.Object) -> bool:
    """Whether hands are attached to a character."""
    return lookup.rig_on(character) is not None


def has_animated_hands(character: bpy.types.Object) -> bool:
    """Whether the hands on a character have keys in any clip, which detaching removes."""
    rig = lookup.rig_on(character)
    if rig == character:
        return bool(own_actions.actions_with_keys(character))
    data = rig.animation_data if rig else None
    kept = clip_fingers.kept_clips(rig).values() if rig else ()
    return bool(data and (data.action or data.nla_tracks)) or any(each.actions for each in kept)


def recognised_bone_map(character: bpy.types.Object) -> dict[str, dict[str, Any]]:
    """Return the hands' bones that a character's structure suggests. There may be none."""
    lookup.check_character(character)
    return map_to_data(recognise_hands(read_rest_character(character, hints_of)))


def check_linked(hand: Hand) -> None:
    """Refuse an attached hand that no longer drives its character's bones, or fits them."""
    check_in_step(hand_rig_of(hand))


def influence_holder(hand: Hand) -> tuple[Any, str] | None:
    """Return the one property that holds a hand's influence, or None if each constraint does."""
    holder, path = influence.holders(hand.rig, hand.side)[0]
    return (holder, path) if holder == hand.rig else None


def stored_table(hand: Hand) -> HandTable:
    """Return a hand's tables in its rig's own units, so they change only with a rebuild."""
    return model_of(hand).table


def check_rebuildable(hand: Hand) -> None:
    """Raise the reason why a hand cannot take other tables, if there is one."""
    rebuild.check_rebuildable(hand.rig)


def axis_lines(hand: Hand, draft: HandTable | None) -> dict[str, tuple[Array, Array]]:
    """Return each axis's lines through its pivots, and the fan of its range, as world-space pairs.

    A ``draft``, in metres, is shown in place of the tables that the hand was built from.
    """
    built = hand_rig_of(hand)
    model, to_world, pose = built.model, hand_pose.model_to_world(built), hand.pose
    if draft:
        model = replace(model, table=draft)
        to_world = to_world @ np.diag([*[1 / rebuild.metres_per_unit(built)] * 3, 1])
    skeleton, size = model.mechanism.skeleton, model.table.length
    angles = model.mechanism.angles(pose_array(pose, model.mechanism.controls))
    motions = skeleton.motions(angles, model.sided(pose.tweaks))
    angle_of = dict(zip(skeleton.axes, angles, strict=True))
    lines = {}
    for segment in (each for each in skeleton.segments if each.parent and not each.is_lever):
        carrier = to_world @ motions[skeleton.index[str(segment.parent)]]
        for axis in segment.axes:
            half = axis.direction * size * 0.055
            rods = [
                pivot + sign * half
                for pivot in (axis.extension_pivot, axis.flexion_pivot)
                for sign in (-1, 1)
            ]
            arc = transform_points(
                axis.motion(np.linspace(axis.low, axis.high, 17)),
                axis.centre + axis.along * size * 0.09,
            )
            fan = np.repeat([axis.centre, *arc, axis.centre], 2, axis=0)[1:-1]
            lines[axis.name] = transform_points(carrier, rods), transform_points(carrier, fan)
            carrier = carrier @ axis.motion(angle_of[axis.name])
    return lines
