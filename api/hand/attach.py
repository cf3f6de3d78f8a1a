"""Putting natural hands on the user's own character, and taking them off."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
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
    HandMap,
    check_bones_exist,
    map_from_data,
    map_to_data,
)
from ...rig.anatomy.recognition.measure_hand import HandShape, measure_hand
from ...rig.anatomy.recognition.rest_character import RestCharacter
from ...rig.blender.builders.widgets import remove_unused_shapes
from ...rig.blender.character import attachment, baked_actions, influence
from ...rig.blender.character.lookup import (
    character_of,
    check_character,
    finger_animation,
    present_names,
    rig_on,
)
from ...rig.blender.hand.record import is_attached, read_attachment, read_record, recorded_sides
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.names import ROLE
from ...rig.blender.scene import all_or_nothing, armature_of, pose_kept
from ...rig.errors import BadValueError, RigError, brief
from ...rig.solvers.hand.fit_to_character import CharacterFit, fit_to_character
from ..library.postures import FilePath
from .create import armatures_behind, find_hands
from .handle import Hand, follow_character
from .rebuild import check_rebuildable

_UNNOTICED = 3e-4
"""A share of the hand's length."""

MapData = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class _Plan:
    """All that is needed to build one hand. Making it may fail, but changes nothing."""

    hand: HandMap
    shape: HandShape
    layout: attachment.SocketLayout
    fit: CharacterFit


def attach_hands(armature: bpy.types.Object, *, bone_map: MapData | None = None) -> dict[str, Hand]:
    """Give a character's hands the natural hand, and return them by side. Nothing moves.

    The bones are recognised unless a ``bone_map`` names them. A hand whose fingers are already
    animated starts with an ``influence`` of zero: see ``Hand.take_over``.
    """
    character = character_behind(armature)
    if rig_on(character):
        raise RigError(f"'{character.name}' already has natural hands. Use Reattach, or Detach.")
    plans = _plan(character, None if bone_map is None else map_from_data(bone_map))
    had_animation_data = character.animation_data is not None
    attachment.release(character, keep_keys=False)  # As a duplicate of a character has them.
    try:
        with all_or_nothing():
            rig = attachment.new_rig(character)
            _build(rig, character, plans, had_animation_data)
            for side, plan in plans.items():
                _start(Hand(rig, side), character, plan)
    except BaseException:
        _release(character, had_animation_data)
        raise
    return find_hands(rig)


def reattach_hands(
    armature: bpy.types.Object, *, bone_map: MapData | None = None
) -> dict[str, Hand]:
    """Fit the hands again, after the character or its map has changed. Their animation stays."""
    character, rig = _attached(armature)
    check_rebuildable(rig)
    stored = _stored_map(rig)
    chosen: BoneMap | None = stored if bone_map is None else map_from_data(bone_map)
    names = {name for hand in stored.values() for name in (hand.wrist, *hand.bones)}
    if bone_map is None and not names <= set(character.pose.bones.keys()):
        chosen = None
    plans = _plan(character, chosen)
    old = {side: Hand(rig, side) for side in stored}
    for side in plans.keys() & old.keys():
        fit, table = plans[side].fit, read_record(rig, side).table
        model = replace(fit.model, table=editing.with_ranges_of(fit.model.table, table))
        plans[side] = replace(plans[side], fit=replace(fit, model=model))
    influences = {side: hand.influence for side, hand in old.items()}
    had_animation_data = read_attachment(rig, next(iter(stored))).had_animation_data
    renamed = {bone.get(ROLE): bone.name for bone in armature_of(rig).bones}

    with pose_kept(rig):
        attachment.release(character, keep_keys=True)
        attachment.empty_rig(rig)
        _build(rig, character, plans, had_animation_data)
        for bone in armature_of(rig).bones:
            bone.name = renamed.get(bone.get(ROLE), bone.name) if bone.get(ROLE) else bone.name
    remove_unused_shapes()  # An appended rig brings copies of its own.
    for side, plan in plans.items():
        if side in old:
            influence.write_influence(rig, side, influences[side])
        else:
            _start(Hand(rig, side), character, plan)
    return find_hands(rig)


def detach_hands(armature: bpy.types.Object) -> None:
    """Remove the hands and their animation, and leave the character as it was."""
    character, rig = _attached(armature)
    if rig.library or rig.override_library:
        raise RigError(f"'{rig.name}' comes from a library. Detach the hands in that file.")
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    _release(character, read_attachment(rig, recorded_sides(rig)[0]).had_animation_data)
    baked_actions.settle(character)
    objects = bpy.context.view_layer.objects
    was_active = objects.active == rig
    attachment.remove_rig(rig)
    if was_active and character.name in objects:
        objects.active = character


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
    return character, rig


def _stored_map(rig: bpy.types.Object) -> BoneMap:
    return {
        side: read_attachment(rig, side).hand.renamed(present_names(rig, side))
        for side in recorded_sides(rig)
    }


def _plan(character: bpy.types.Object, bone_map: BoneMap | None) -> dict[Side, _Plan]:
    check_character(character)
    rest = read_rest_character(character, hints_of)
    bone_map = bone_map or recognise_hands(rest)
    if not bone_map:
        raise RigError(
            f"'{character.name}' has no hand that can be recognised. A hand needs bones for a "
            "thumb and at least one finger, two or three each. Add finger bones, or name them in "
            "the bone map."
        )
    check_bones_exist(bone_map, rest.index)
    plans = {}
    for side, hand in bone_map.items():
        _check_lengths(character, rest, hand)
        shape, layout = measure_hand(rest, hand), attachment.wire(character, hand)
        fit = fit_to_character(
            shape,
            hand,
            side,
            mirrored=rest.mirrored,
            scale=character.matrix_world.median_scale,
        )
        plans[side] = _Plan(hand, shape, layout, fit)
    return plans


def _check_lengths(character: bpy.types.Object, rest: RestCharacter, hand: HandMap) -> None:
    """Refuse bones whose direction cannot be told, and digits that make no plane."""
    bones = armature_of(character).bones
    heads = rest.heads[[rest.index[name] for name in (hand.wrist, *hand.bones)]]
    least = 1e-3 * float(np.linalg.norm(np.ptp(heads, axis=0)))
    links = [link for chain in hand.digits.values() for link in pairwise(chain)]
    links += [(hand.wrist, hand.digits[finger][0]) for finger in hand.fingers]
    links += [(bone, hand.digits[finger][0]) for finger, bone in hand.metacarpals.items()]
    short = [a for a, b in links if rest.distance(rest.index[a], rest.index[b]) <= least]
    short += [name for name in hand.bones if bones[name].length <= least / 10]
    if short:
        raise RigError(
            f"The bone '{short[0]}' of '{character.name}' has zero length. "
            "Move its joints apart in Edit Mode, or leave it out of the bone map."
        )
    knuckles = [rest.index[hand.digits[finger][0]] for finger in hand.fingers]
    across = knuckles[-1] if len(knuckles) > 1 else rest.index[hand.digits["thumb"][-1]]
    spans = rest.heads[[knuckles[0], across]] - heads[0]
    if np.linalg.norm(np.cross(*spans)) <= least * np.linalg.norm(spans[0]):
        raise RigError(
            f"The digits under '{hand.wrist}' lie in one line, so they make no palm. "
            "Correct the bone map."
        )


def _build(
    rig: bpy.types.Object,
    character: bpy.types.Object,
    plans: Mapping[Side, _Plan],
    had_animation_data: bool,
) -> None:
    for plan in plans.values():
        record = plan.hand, plan.shape, had_animation_data
        attachment.build_hand(rig, character, plan.fit, plan.layout, record)


def _start(hand: Hand, character: bpy.types.Object, plan: _Plan) -> None:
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
