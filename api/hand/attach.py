"""Putting natural hands on the user's own character, and taking them off."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...presets.bone_map_file import read_bone_map, write_bone_map
from ...presets.bone_names import hints_of
from ...presets.documents import as_path
from ...rig.anatomy.hand import editing
from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import (
    BoneMap,
    map_from_data,
    map_to_data,
)
from ...rig.blender.animation.clips import clips_of
from ...rig.blender.animation.edit import AnimationEdit, check_untweaked
from ...rig.blender.builders.widgets import remove_unused_shapes
from ...rig.blender.character import (
    attachment,
    baked_actions,
    clip_fingers,
    clip_switch,
    influence,
    own_actions,
)
from ...rig.blender.character.lookup import (
    bones_moving,
    character_of,
    check_character,
    finger_animation,
    followed,
    links,
    needed_character,
    present_names,
    rig_on,
)
from ...rig.blender.character.pose_check import check_hands, is_held, sentences
from ...rig.blender.character.rest_changes import is_mirror_applied
from ...rig.blender.hand.record import (
    is_attached,
    read_attachment,
    read_record,
    recorded_sides,
    write_attachment,
)
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.moves.record import moves_on
from ...rig.blender.moves.removal import withdraw_move
from ...rig.blender.names import ROLE, WRIST, control_bone, is_inside
from ...rig.blender.scene import all_or_nothing, armature_of, is_linked, pose_kept
from ...rig.blender.versions import assign_action
from ...rig.errors import BadValueError, RigError, brief
from ..library.postures import FilePath
from .attach_plan import HandPlan, plan_hands
from .create import armatures_behind, find_hands
from .handle import Hand, follow_character, hand_rig_of
from .rebuild import check_rebuildable

_UNNOTICED = 3e-4
"""A share of the hand's length."""

MapData = Mapping[str, Mapping[str, Any]]


def attach_hands(
    armature: bpy.types.Object, *, bone_map: MapData | None = None, inside: bool = False
) -> dict[str, Hand]:
    """Give a character's hands the natural hand, and return them by side. Nothing moves.

    The bones are recognised unless a ``bone_map`` names them. A hand whose fingers are already
    animated starts with an ``influence`` of zero: see ``Hand.take_over``. The controls get an
    armature of their own, or with ``inside`` go into the character's, whose actions then hold the
    finger keys. Each hand's ``warnings`` name what is left out, or does not follow a pose.
    """
    character = character_behind(armature)
    if rig_on(character):
        raise RigError(f"'{character.name}' already has natural hands. Use Reattach, or Detach.")
    plans = plan_hands(character, None if bone_map is None else map_from_data(bone_map))
    if inside:
        check_room_inside(character)
    had_animation_data = character.animation_data is not None
    attachment.release(character, keep_keys=False)  # As a duplicate of a character has them.
    try:
        with clip_switch.paused(), all_or_nothing():
            rig = character if inside else attachment.new_rig(character)
            _build(rig, character, plans, had_animation_data)
            for side, plan in plans.items():
                _start(Hand(rig, side), character, plan)
    except BaseException:
        if is_inside(character.data):
            attachment.vacate(character)
        _release(character, had_animation_data)
        raise
    return _watched(rig)


def reattach_hands(
    armature: bpy.types.Object, *, bone_map: MapData | None = None, inside: bool = False
) -> dict[str, Hand]:
    """Fit the hands again, after the character or its map has changed. Their animation stays.

    With ``inside``, hands that have an armature of their own move into the character's, with their
    keys and their moves. Hands that are inside stay there.
    """
    character, rig = _attached(armature)
    check_rebuildable(rig)
    stored = _stored_map(rig)
    chosen: BoneMap | None = stored if bone_map is None else map_from_data(bone_map)
    names = {name for hand in stored.values() for name in (hand.wrist, *hand.bones)}
    if bone_map is None and not names <= set(character.pose.bones.keys()):
        chosen = None
    mirrored = _is_mirrored(rig) if chosen == stored else None
    plans = plan_hands(character, chosen, needed=stored.keys(), mirrored=mirrored)
    moves_in = inside and rig != character
    if moves_in:
        check_room_inside(character)
        if baked_actions.is_baked(character):
            raise RigError(f"'{character.name}' plays baked keys. Use Edit Again first.")
        own_actions.check_movable(rig, character)
    with clip_switch.paused():
        _refit(rig, character, plans)
        if moves_in:
            _move_inside(rig, character, plans)
    remove_unused_shapes()  # An appended rig brings copies of its own.
    return _watched(character if moves_in else rig)


def _is_mirrored(rig: bpy.types.Object) -> bool | None:
    """Whether a rig's hands live in a mirror image now, or None if its bones are damaged."""
    try:
        hand = hand_rig_of(Hand(rig, recorded_sides(rig)[0]))
        return hand.model.mirrored != is_mirror_applied(hand)
    except RigError:
        return None


def _refit(rig: bpy.types.Object, character: bpy.types.Object, plans: dict[Side, HandPlan]) -> None:
    """Build a rig's hands anew. The plans are amended to what the hands that were there need."""
    old = {side: Hand(rig, side) for side in recorded_sides(rig)}
    influences = {side: hand.influence for side, hand in old.items()}
    is_regenerated = not any(links(rig, side) for side in old)
    posed = {bone.get(ROLE) for bone in armature_of(rig).bones}
    fresh = {side for side in old if control_bone(WRIST, side) not in posed}
    for side in plans.keys() & old.keys():
        fit, table = plans[side].fit, read_record(rig, side).table
        model = replace(fit.model, table=editing.with_ranges_of(fit.model.table, table))
        plans[side] = replace(plans[side], fit=replace(fit, model=model))
        if plans[side].layout.is_underlay and hides_own_pose(old[side]):
            if _only_repeats(old[side]):
                fresh.add(side)
            else:
                layout = replace(plans[side].layout, is_underlay=False)
                plans[side] = replace(plans[side], layout=layout)
    had_animation_data = read_attachment(rig, next(iter(old))).had_animation_data
    renamed = {bone.get(ROLE): bone.name for bone in armature_of(rig).bones}

    with pose_kept(rig):
        attachment.release(character, keep_keys=True)
        attachment.empty_rig(rig)
        _build(rig, character, plans, had_animation_data)
        for bone in armature_of(rig).bones:
            bone.name = renamed.get(bone.get(ROLE), bone.name) if bone.get(ROLE) else bone.name
    for side, plan in plans.items():
        if side in fresh:
            Hand(rig, side).apply_pose(plan.fit.rest)
        if side in old:
            influence.write_influence(rig, side, influences[side])
        else:
            _start(Hand(rig, side), character, plan)
    # Rigify takes the action off the rig that it generates again.
    if is_regenerated and not clips_of(character) and (clip := clip_switch.noted_clip(rig)):
        assign_action(character, clip)


def hides_own_pose(hand: Hand) -> bool:
    """Whether a hand replaces a pose of Rigify's finger controls, which on top of it would show."""
    rig, side, character = hand.rig, hand.side, needed_character(hand.rig)
    if read_attachment(rig, side).is_underlay or not links(rig, side):
        return False
    if not (hand.influence or influence.influence_curves(rig, side)):
        return False
    driven, wrist = [bone.name for bone, _ in links(rig, side).values()], followed(rig, side)
    movers = bones_moving(character, driven)[0] - bones_moving(character, [wrist])[0]
    bases = np.array([character.pose.bones[name].matrix_basis for name in movers])
    is_posed = np.abs(bases - np.eye(4)).max() > _UNNOTICED
    return bool(is_posed) or finger_animation(character, driven, wrist) == "MOVING"


def _only_repeats(hand: Hand) -> bool:
    """Whether a hand has no keys, and holds just the pose that it took over."""
    if clip_fingers.is_keyed(hand_rig_of(hand)) or influence.influence_curves(hand.rig, hand.side):
        return False
    before, share = hand.landmarks(), hand.influence
    hand.influence = 0.0
    moved = np.nanmax(np.abs(hand.landmarks() - before))
    hand.influence = share
    return bool(moved < 10 * _UNNOTICED * np.nanmax(np.abs(before - before[0])))


def _move_inside(
    rig: bpy.types.Object, character: bpy.types.Object, plans: Mapping[Side, HandPlan]
) -> None:
    """Build a separate rig's hands into its character, and hand over the keys of every clip."""
    had_animation_data = read_attachment(rig, next(iter(plans))).had_animation_data
    hands, kept = clip_fingers.read_hands(rig), clip_fingers.kept_clips(rig)
    attachment.release(character, keep_keys=True)
    _build(character, character, plans, had_animation_data)
    own_actions.hand_over(rig, character, kept)
    clip_fingers.write_hands(character, hands)
    _remove_rig(rig, character)


def detach_hands(armature: bpy.types.Object) -> None:
    """Remove the hands and their animation, and leave the character as it was."""
    character, rig = _attached(armature)
    if is_linked(rig):
        raise RigError(f"'{rig.name}' comes from a library. Detach the hands in that file.")
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    had_animation_data = read_attachment(rig, recorded_sides(rig)[0]).had_animation_data
    if rig == character:
        check_rebuildable(rig)
        check_untweaked(rig, "The hands' animation")
    with clip_switch.paused():
        with AnimationEdit() as edit:  # A pinned palm has keys on the arm too.
            while pin := next((each for each in moves_on(rig) if each.kind == "PIN"), None):
                withdraw_move(edit, pin)
        own_actions.remove_keys(rig)
        rig.pop(clip_switch.NOTE, None)
        if rig == character:
            attachment.vacate(character)
        _release(character, had_animation_data)
        baked_actions.settle(character)
        if rig != character:
            _remove_rig(rig, character)


def check_room_inside(character: bpy.types.Object) -> None:
    """Refuse a character into whose armature no bones can be built."""
    armature = armature_of(character)
    reasons = {
        "comes from a library": any(is_linked(each) for each in (character, armature)),
        "shares its armature with another object": armature.users - armature.use_fake_user > 1,
        "is disabled in viewports": character.hide_viewport,
        "has bones that Natural Hand built": any(bone.get(ROLE) for bone in armature.bones),
    }
    for reason in (reason for reason, applies in reasons.items() if applies):
        raise RigError(f"'{character.name}' {reason}, so the hands cannot go inside it")


def _remove_rig(rig: bpy.types.Object, character: bpy.types.Object) -> None:
    objects = bpy.context.view_layer.objects
    was_active = objects.active == rig
    attachment.remove_rig(rig)
    if was_active and character.name in objects:
        objects.active = character
        character.select_set(True)


def _watched(rig: bpy.types.Object) -> dict[str, Hand]:
    clip_switch.watch_clips(anew=True)
    clip_switch.follow_clip(rig)
    return find_hands(rig)


def bone_map_of(armature: bpy.types.Object) -> dict[str, dict[str, Any]]:
    """Return the bones of a character's hands by side: as attached, or else as recognised."""
    character = character_behind(armature)
    rig = rig_on(character)
    if rig:
        return map_to_data(_stored_map(rig))
    check_character(character)
    return map_to_data(recognise_hands(read_rest_character(character, hints_of)))


def save_bone_map(bone_map: MapData, path: FilePath, *, overwrite: bool = False) -> None:
    """Write a bone map to a JSON file."""
    write_bone_map(as_path(path), map_from_data(bone_map), overwrite=overwrite)


def load_bone_map(path: FilePath) -> dict[str, dict[str, Any]]:
    """Return the bone map in a file."""
    return map_to_data(read_bone_map(as_path(path)))


def character_behind(obj: bpy.types.Object) -> bpy.types.Object:
    """Return the user's armature that an object is, is moved by, or holds the hands of."""
    if not isinstance(obj, bpy.types.Object):
        raise BadValueError(f"Select a character's armature, not {brief(obj)}")
    for armature in armatures_behind(obj):
        if character := character_of(armature):
            return character
        if recorded_sides(armature):
            state = (
                "have lost their character"
                if is_attached(armature.data)
                else "is already a natural hand"
            )
            raise RigError(f"'{armature.name}' {state}. Select a character's armature.")
        return armature
    raise RigError(f"'{obj.name}' has no armature. Select a rigged character.")


def _attached(obj: bpy.types.Object) -> tuple[bpy.types.Object, bpy.types.Object]:
    character = character_behind(obj)
    rig = rig_on(character)
    if rig is None:
        raise RigError(f"'{character.name}' has no natural hands. Use Attach first.")
    clip_switch.catch_up(rig)
    return character, rig


def _stored_map(rig: bpy.types.Object) -> BoneMap:
    return {
        side: read_attachment(rig, side).hand.renamed(present_names(rig, side))
        for side in recorded_sides(rig)
    }


def _build(
    rig: bpy.types.Object,
    character: bpy.types.Object,
    plans: Mapping[Side, HandPlan],
    had_animation_data: bool,
) -> None:
    for plan in plans.values():
        record = plan.hand, plan.shape, had_animation_data
        attachment.build_hand(rig, character, plan.fit, plan.layout, record)
    rest = next(iter(plans.values())).character
    faults = check_hands(rig, character, rest, {k: (v.hand, v.fit) for k, v in plans.items()})
    for side, plan in plans.items():
        stuck = {k: is_held(cause) for k, cause in plan.layout.stuck.items()}
        warnings = (*plan.warnings, *sentences(side, faults[side] | stuck))
        stored = replace(read_attachment(rig, side), warnings=warnings)
        write_attachment(armature_of(rig), side, stored)


def _start(hand: Hand, character: bpy.types.Object, plan: HandPlan) -> None:
    """Give a new hand the pose that the character has, and its influence."""
    hand.apply_pose(plan.fit.rest)
    hand.influence = 0.0
    animation = finger_animation(character, plan.layout.drives.values(), plan.layout.follows)
    if animation != "MOVING":
        before = hand.landmarks()
        follow_character(hand)
        hand.influence = 1.0
        moved = np.nanmax(np.abs(hand.landmarks() - before)) / plan.fit.model.table.length
        if animation == "HELD" and moved > _UNNOTICED:  # Keys that the model cannot match.
            hand.influence = 0.0


def _release(character: bpy.types.Object, had_animation_data: bool) -> None:
    attachment.release(character, keep_keys=False)
    data = character.animation_data
    if data and not (had_animation_data or data.action or data.drivers or data.nla_tracks):
        character.animation_data_clear()
