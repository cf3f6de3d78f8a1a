"""Keeping attached hands in step with a character whose rest pose changes, or saying that it has.

Apply Transform moves an armature's bones and leaves its children where they were. A separate rig
of hands then no longer shares its character's space, until it gets the same transform.
"""

import bpy
import numpy as np
from mathutils import Matrix

from ...errors import RigError
from ...kinematics.transforms import Array, inverse, transform_points
from ..hand.record import HandRig, is_attached, recorded_sides
from ..hand.rig import rest_placement
from ..names import bones_by_role, deform_bone, follower_bone
from ..scene import armature_of, is_linked
from .lookup import character_of, check_linked, followed, links, needed_character, to_character_rest

_SAME = 1e-4
_MOST_SHIFT = 0.02
"""By eye: the share of a hand's length by which a joint may have moved, and still grip well."""


def realign(rig: bpy.types.Object) -> None:
    """Put a separate rig back into its character's space, with any transform that was applied."""
    offset, character, armature = _offset(rig), rig.parent, rig.data
    if offset is None or character is None or is_linked(rig):
        return
    if armature.library or armature.users - armature.use_fake_user > 1 or rig.mode == "EDIT":
        return
    side, bones = recorded_sides(rig)[0], armature_of(character).bones
    follower = bones_by_role(rig, [follower_bone(side)])[0].bone
    moved = transform_points(offset, np.array(follower.head_local))
    wrist = bones.get(followed(rig, side))
    if wrist and np.linalg.norm(moved - np.array(wrist.head_local)) < 0.01 * wrist.length:
        armature_of(rig).transform(Matrix(offset.tolist()))
    rig.matrix_parent_inverse = rig.matrix_basis = Matrix()
    rig.update_tag(refresh={"OBJECT", "DATA"})


def _offset(rig: bpy.types.Object) -> Array | None:
    """Return the (4, 4) transform from a separate rig to its character, unless there is none."""
    if rig.parent is None or rig.parent_type != "OBJECT" or not is_attached(rig.data):
        return None
    offset = np.array(rig.matrix_parent_inverse @ rig.matrix_basis)
    is_off = np.abs(offset - np.eye(4)).max() > _SAME and character_of(rig) == rig.parent
    return offset if is_off else None


def check_in_step(hand: HandRig) -> None:
    """Refuse an attached hand that is no longer where its character's is, or has another shape."""
    rig, side = hand.rig, hand.model.side
    check_linked(rig, side)
    character, own = needed_character(rig), armature_of(rig).bones
    moved = to_character_rest(hand)
    pairs = [(b.bone.head_local, own[c.subtarget].head_local) for b, c in links(rig, side).values()]
    theirs, ours = np.array(pairs).swapaxes(0, 1)
    to_model = inverse(moved @ rest_placement(hand))
    shifts = (theirs - transform_points(moved, ours)) @ to_model[:3, :3].T
    shifts = np.vstack([shifts, np.subtract(*_tails(hand))])
    is_far = np.linalg.norm(shifts, axis=1).max() > _MOST_SHIFT * hand.model.table.length
    if is_far or _offset(rig) is not None:
        raise _changed(character)


def check_unmirrored(hand: HandRig) -> None:
    """Refuse an attached hand to which a mirror has been applied. It would bend the wrong way."""
    if is_mirror_applied(hand):
        raise _changed(needed_character(hand.rig))


def is_mirror_applied(hand: HandRig) -> bool:
    """Whether a hand's bones are the mirror image of what was built."""
    found, built = _tails(hand)
    return bool(np.linalg.det(found.T @ built) < 0)


def _tails(hand: HandRig) -> tuple[Array, Array]:
    """Return the (segments, 3) tails of our bones in the model's space, and where they belong."""
    segments = hand.model.mechanism.skeleton.segments
    bones = bones_by_role(hand.rig, [deform_bone(each.name, hand.model.side) for each in segments])
    tails = np.array([each.bone.tail_local for each in bones])
    built = np.array([each.rest[:3] @ (0, each.length, 0, 1) for each in segments])
    return transform_points(inverse(rest_placement(hand)), tails), built


def _changed(character: bpy.types.Object) -> RigError:
    return RigError(
        f"The rest pose of '{character.name}' has changed since its hands were attached. "
        "Use Reattach, which keeps their keys."
    )
