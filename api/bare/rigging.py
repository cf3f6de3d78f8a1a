"""Giving a bare mesh the natural hand, building it again, and taking it off."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import bpy
import numpy as np

from ...rig.anatomy.hand.model import OTHER_SIDE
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

Plans = Sequence[tuple[Proposal, HandSkin]]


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
    swaps = flip and bones.is_rigged(subject.rig)
    if swaps:
        _check_swappable(subject)
    had, remarks = known(subject), list[str]()
    hands = {side: had[side] for side in (had if flip else subject.guides)}
    if not hands:
        hands, remarks = yield from part_of(searching(subject, point, had), 0, _SEARCH)
    clear = [each for each in hands.values() if not each.is_fused]
    for side in (side for side, hand in hands.items() if hand.is_fused):
        if not clear:
            raise fused_error(subject, side)
        remarks.append(f"One hand is left out. {fused_error(subject, side)}")
    if flip:
        clear = [Proposal(each.joints.flipped(), is_corrected=True) for each in clear]
    plans: list[tuple[Proposal, HandSkin]] = []
    for each in clear:
        yield _SEARCH + (1 - _SEARCH) * len(plans) / (len(clear) + 1)
        plans.append((each, plan_skin(subject, each.joints)))
    yield 1 - (1 - _SEARCH) / (len(clear) + 1)

    attached = find_hands(_built(subject, plans, swaps))
    for each in clear:
        rig, side = attached[each.joints.side].rig, each.joints.side
        stored = read_attachment(rig, side)
        texts = (*filter(None, [each.doubt]), *remarks, *stored.warnings)
        write_attachment(armature_of(rig), side, replace(stored, warnings=texts))
    for text in dict.fromkeys([*(each.doubt for each in clear if each.doubt), *remarks]):
        warnings.warn(text, NaturalHandWarning, stacklevel=4)
    return {side: attached[side] for side in sorted(each.joints.side for each in clear)}


def _built(subject: Subject, plans: Plans, swaps: bool) -> bpy.types.Object:
    """Write bones and weights, and attach. If that fails, what there was is built again."""
    before, guides = known(subject, with_markers=False).values(), subject.guides
    rig = subject.rig or new_rig(subject, [skin.joints for _, skin in plans])
    try:
        _write(subject, rig, plans, swaps)
    except BaseException:
        if before:
            _write(
                subject, rig, [(each, plan_skin(subject, each.joints)) for each in before], swaps
            )
        else:
            _remove(rig, is_own=subject.rig is None)
        raise
    markers.remove_guides(list(guides.values()))
    return rig


def _write(subject: Subject, rig: bpy.types.Object, plans: Plans, swaps: bool) -> None:
    attached, ours = find_hands(rig), bones.bones_of(rig).values()
    poses = {
        OTHER_SIDE[hand.side] if swaps else hand.side: None if _is_resting(hand) else hand.pose
        for hand in attached.values()
    }
    mapped = bone_map_of(rig) if attached else {}
    theirs = {side: hand for side, hand in mapped.items() if hand["thumb"][0] not in ours}
    if swaps:
        if holder := rig_on(rig):
            own_actions.swap_sides(holder)
        bones.swap_sides(rig)
    records = bones.read_hands(rig)
    write_skins(subject, rig, {skin.joints.side: skin for _, skin in plans})
    for each, _ in plans:
        wrist = bones.stored_wrist(rig, each.joints)
        records[each.joints.side] = bones.RiggedHand(wrist, each.is_corrected, each.doubt)
    bones.write_hands(rig, records)
    bone_map = theirs | map_to_data({side: bones.hand_map(rig, side) for side in records})
    if not attached:
        attach_hands(rig, bone_map=bone_map, inside=_has_room(rig))
        return
    for hand in reattach_hands(rig, bone_map=bone_map).values():
        # A hand that was never posed must still look as it was modelled.
        if hand.side in poses and (swaps or poses[hand.side] is None):
            hand.apply_pose(poses[hand.side] or Pose(**read_attachment(hand.rig, hand.side).rest))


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
