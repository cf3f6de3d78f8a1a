"""Giving a bare mesh the natural hand, building it again, and taking it off."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import bpy
import numpy as np

from ...rig.anatomy.hand.model import Side
from ...rig.anatomy.hand.pose import Pose
from ...rig.anatomy.recognition.hand_map import map_to_data
from ...rig.blender.bare import binding, bones, markers
from ...rig.blender.character import attachment, clip_fingers, own_actions
from ...rig.blender.character.lookup import rig_on
from ...rig.blender.hand.record import read_attachment, recorded_sides, write_attachment
from ...rig.blender.moves.record import moves_on
from ...rig.blender.scene import armature_of
from ...rig.errors import NaturalHandWarning, RigError, vector
from ...rig.work import Work, finish, part_of
from ..hand.attach import attach_hands, bone_map_of, check_room_inside, detach_hands, reattach_hands
from ..hand.create import find_hands
from ..hand.handle import Hand, hand_rig_of
from .finding import Proposal, fused_error, known, searching
from .skinning import HandSkin, carriers_of, new_rig, plan_skin, write_skins
from .subject import Objects, Subject, subject_of

_SEARCH = 0.7
"""The search's share of the work."""
_UNMOVED = 1e-4


def rig_hands(
    objects: Objects, *, near: Sequence[float] | None = None, flip: bool = False
) -> dict[str, Hand]:
    """Give the hands of some meshes bones, weights and the natural hand. Return them by side.

    The meshes are a hand alone, a character with no rig, or one whose rig has no fingers. ``near``
    is a point of the world that chooses one hand, and ``flip`` takes the other face for the palm.
    Markers from ``mark_hands`` say where the joints are, and are removed. A second call builds the
    hands again, and keeps their animation.
    """
    return finish(rigging(objects, near=near, flip=flip))


def rigging(
    objects: Objects, *, near: Sequence[float] | None = None, flip: bool = False
) -> Work[dict[str, Hand]]:
    """Do the work of ``rig_hands``. Only its last step changes the scene."""
    point, subject = None if near is None else np.array(vector("near", near)), subject_of(objects)
    subject.check_editable()
    had, guides, remarks = known(subject), subject.guides, list[str]()
    hands = {side: had[side] for side in (had if flip else guides)}
    if not hands or (point is not None and not guides):
        found, remarks = yield from part_of(searching(subject, point, had), 0, _SEARCH)
        hands |= found
    for side in [side for side, hand in hands.items() if hand.is_fused]:
        if len(hands) == 1:
            raise fused_error(subject, side)
        remarks.append(f"{fused_error(subject, side)} It is left out.")
        del hands[side]
    skins = {}
    for number, (side, hand) in enumerate(hands.items()):
        yield _SEARCH + (1 - _SEARCH) * number / (len(hands) + 1)
        hands[side] = Proposal(hand.joints.flipped(), is_corrected=True) if flip else hand
        skins[side] = plan_skin(subject, hands[side].joints)
    swaps = flip and bones.is_rigged(subject.rig)
    if swaps:
        _check_swappable(subject)
    yield 1 - (1 - _SEARCH) / (len(hands) + 1)

    proposals = {hand.joints.side: hand for hand in hands.values()}
    rig = _built(subject, {each.joints.side: each for each in skins.values()}, proposals, swaps)
    rigged = {side: hand for side, hand in find_hands(rig).items() if side in proposals}
    for side, hand in rigged.items():
        stored = read_attachment(hand.rig, hand.side)
        added = [text for text in (proposals[hand.side].doubt, *remarks) if text]
        write_attachment(
            armature_of(hand.rig), hand.side, replace(stored, warnings=(*added, *stored.warnings))
        )
    for text in dict.fromkeys(
        [*(each.doubt for each in proposals.values() if each.doubt), *remarks]
    ):
        warnings.warn(text, NaturalHandWarning, stacklevel=4)
    return rigged


def _built(
    subject: Subject, skins: Mapping[Side, HandSkin], hands: Mapping[Side, Proposal], swaps: bool
) -> bpy.types.Object:
    """Write bones and weights, and attach. If that fails, what there was is built again."""
    before = known(subject, with_markers=False)
    rig, guides = subject.rig or new_rig(subject, skins), list(subject.guides.values())
    try:
        if swaps:
            _swap_sides(rig)
        _write(subject, rig, skins, hands, keeps_pose=not swaps)
    except BaseException:
        if not before:
            _remove(rig, is_own=subject.rig is None)
        else:
            if swaps:
                _swap_sides(rig)
            skins = {side: plan_skin(subject, hand.joints) for side, hand in before.items()}
            _write(subject, rig, skins, before, keeps_pose=True)
        raise
    markers.remove_guides(guides)
    return rig


def _write(
    subject: Subject,
    rig: bpy.types.Object,
    skins: Mapping[Side, HandSkin],
    hands: Mapping[Side, Proposal],
    *,
    keeps_pose: bool,
) -> None:
    attached = find_hands(rig)
    resting = [side for side, hand in attached.items() if _is_resting(hand)]
    poses = {side: hand.pose for side, hand in attached.items()}
    ours, records = set(bones.bones_of(rig).values()), bones.read_hands(rig)
    theirs = bone_map_of(rig) if attached else {}
    theirs = {
        side: hand
        for side, hand in theirs.items()
        if side not in records
        and ours.isdisjoint(hand["thumb"])
        and side not in hands
        and keeps_pose
    }
    write_skins(subject, rig, skins)
    for side, hand in hands.items():
        records[side] = bones.RiggedHand(
            bones.stored_wrist(rig, hand.joints), hand.is_corrected, hand.doubt
        )
    bones.write_hands(rig, records)
    bone_map = theirs | map_to_data({side: bones.hand_map(rig, side) for side in records})
    if not attached:
        attach_hands(rig, bone_map=bone_map, inside=_has_room(rig))
        return
    for side, hand in reattach_hands(rig, bone_map=bone_map).items():
        was = side if keeps_pose else {"L": "R", "R": "L"}[side]
        if was in resting:  # It must still look as it was modelled.
            hand.apply_pose(Pose(**read_attachment(hand.rig, hand.side).rest))
        elif was in poses and not keeps_pose:
            hand.apply_pose(poses[was])


def _is_resting(hand: Hand) -> bool:
    rest, values = read_attachment(hand.rig, hand.side).rest, hand.pose.values
    is_still = all(abs(values.get(name, value) - value) < _UNMOVED for name, value in rest.items())
    return is_still and not clip_fingers.is_keyed(hand_rig_of(hand))


def _has_room(rig: bpy.types.Object) -> bool:
    with suppress(RigError):
        check_room_inside(rig)
        return True
    return False


def _check_swappable(subject: Subject) -> None:
    holder = subject.rig and rig_on(subject.rig)
    if (
        holder
        and subject.rig
        and set(recorded_sides(holder)) - bones.read_hands(subject.rig).keys()
    ):
        raise RigError(f"'{subject.rig.name}' has a hand on the other side already")
    if holder and moves_on(holder):
        raise RigError(
            f"'{holder.name}' has moves, which were made for the palm as it is. Remove them first."
        )


def _swap_sides(rig: bpy.types.Object) -> None:
    if holder := rig_on(rig):
        own_actions.swap_sides(holder)
    bones.swap_sides(rig)


def unrig_hands(objects: Objects) -> None:
    """Remove all that ``rig_hands`` and ``mark_hands`` added, with the hands' animation."""
    subject = subject_of(objects)
    rig, guides = subject.rig, list(subject.guides.values())
    if not guides and not bones.is_rigged(rig):
        raise RigError(f"{subject.name} was not rigged by Rig Hand")
    if rig and bones.is_rigged(rig):
        subject.check_editable()
    markers.remove_guides(guides)
    if rig and bones.is_rigged(rig):
        _remove(rig, is_own=bones.is_own(rig))


def _remove(rig: bpy.types.Object, *, is_own: bool) -> None:
    names, meshes = list(bones.bones_of(rig).values()), binding.bound_meshes(rig)
    if rig_on(rig):
        theirs = {k: v for k, v in bone_map_of(rig).items() if v["thumb"][0] not in names}
        if theirs:
            reattach_hands(rig, bone_map=theirs)
        else:
            detach_hands(rig)
    for obj in meshes:
        binding.take_back(obj, carriers_of(rig, "L", "R"))
        binding.free(obj, rig, names)
    if not is_own:
        own_actions.remove_bone_keys(rig, names)
        bones.remove_bones(rig)
        return
    layer = bpy.context.view_layer.objects
    if layer.active == rig and meshes and meshes[0].visible_get():
        if rig.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        layer.active = meshes[0]
        meshes[0].select_set(True)
    attachment.remove_rig(rig)
