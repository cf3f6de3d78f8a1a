"""Working out how hands will sit on a character. It may fail, but changes nothing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

import bpy
import numpy as np

from ...presets.bone_names import hints_of
from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import BoneMap, HandMap, check_bones_exist
from ...rig.anatomy.recognition.left_out import SIDE_WORDS, left_out, why_no_hand
from ...rig.anatomy.recognition.measure_hand import HandShape, measure_hand
from ...rig.anatomy.recognition.rest_character import RestCharacter
from ...rig.blender.character import clip_switch
from ...rig.blender.character.lookup import check_character
from ...rig.blender.character.pose_check import is_held, sentences
from ...rig.blender.character.trial_rig import TrialRig
from ...rig.blender.character.wiring import SocketLayout, wire
from ...rig.blender.hand.pose import evaluated_rig
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.scene import armature_of
from ...rig.errors import RigError
from ...rig.solvers.hand.fit_to_character import CharacterFit, fit_to_character


@dataclass(frozen=True)
class HandPlan:
    """All that is needed to build one hand."""

    character: RestCharacter
    hand: HandMap
    shape: HandShape
    layout: SocketLayout
    fit: CharacterFit
    warnings: tuple[str, ...] = ()


def plan_hands(
    character: bpy.types.Object,
    bone_map: BoneMap | None,
    *,
    needed: Collection[Side] = (),
    mirrored: bool | None = None,
) -> dict[Side, HandPlan]:
    """Plan the hands of a map, or those that are recognised.

    A hand that cannot be built is a warning of the other, unless it is ``needed``. ``mirrored``
    says whether the map's sides are those of a mirror image, where the object's scale cannot tell.
    """
    check_character(character)
    rest = read_rest_character(character, hints_of)
    if mirrored is not None:
        rest = replace(rest, mirrored=mirrored)
    bone_map = bone_map or recognise_hands(rest)
    if not bone_map:
        raise RigError(
            f"'{character.name}' has no hand that can be recognised. {why_no_hand(rest)}A hand "
            "needs bones for a thumb and at least one finger, two or three each. Add finger bones, "
            "or name them in the bone map."
        )
    check_bones_exist(bone_map, rest.index)
    plans, refusals = {}, {}
    with clip_switch.paused(), TrialRig(character) as trial:
        for side, hand in bone_map.items():
            try:
                if side not in needed:
                    _check_shown(character, hand)
                plans[side] = _plan_hand(character, rest, side, hand, trial)
            except RigError as error:
                refusals[side] = error
    for side, refusal in refusals.items():
        if side in needed or not plans:
            raise refusal
    with np.errstate(all="ignore"):  # A hand that is refused may have bones of no length.
        missed = left_out(rest, bone_map, {side: plan.shape for side, plan in plans.items()})
    other = [f"The {SIDE_WORDS[side]} hand is left out. {why}" for side, why in refusals.items()]
    return {
        side: replace(plan, warnings=(*other, *missed[side], *plan.warnings))
        for side, plan in plans.items()
    }


def _plan_hand(
    character: bpy.types.Object, rest: RestCharacter, side: Side, hand: HandMap, trial: TrialRig
) -> HandPlan:
    _check_lengths(character, rest, hand)
    shape, scale = measure_hand(rest, hand), character.matrix_world.median_scale
    fit = fit_to_character(shape, hand, side, mirrored=rest.mirrored, scale=scale)
    layout = wire(character, rest, (hand, shape), (trial, fit.motions(fit.trial)))
    if layout.stuck.keys() == hand.digits.keys():
        (first,) = sentences(side, {"thumb": is_held(layout.stuck["thumb"])})
        raise RigError(f"No digit under '{hand.wrist}' can be moved. {first}")
    fault = (
        "No hand can rest like the {}, so postures undo that bend. If the character does not look "
        "so, check the bone map, or Flip Palms."
    )
    warnings = tuple(sentences(side, dict.fromkeys(fit.mended_digits, fault)))
    return HandPlan(rest, hand, shape, layout, fit, warnings)


def _check_shown(character: bpy.types.Object, hand: HandMap) -> None:
    """Refuse a hand that is hidden by a scale of zero, since its pose cannot be read."""
    bones = evaluated_rig(character).pose.bones
    for name in (hand.wrist, *hand.bones):
        if not np.linalg.cond(np.array(bones[name].matrix)[:3, :3]) < 1e6:
            raise RigError(
                f"The bone '{name}' of '{character.name}' is scaled to zero. Clear that scale, or "
                "go to a frame in which the hand shows."
            )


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
