"""A character that hands are attached to: finding it, checking it, and reading its fingers."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ...anatomy.hand.model import DIGITS, LANDMARK_COUNT, SIDES, Side
from ...errors import RigError
from ...kinematics.transforms import Array, inverse, nearest_rotation, transform_points
from ..animation.clips import playing_curves
from ..hand.pose import check_posable, evaluated_rig, wrist_bone
from ..hand.record import HandRig, is_attached, read_attachment
from ..hand.rig import rest_placement
from ..names import INSIDE, ROLE, bones_by_role, deform_bone, follower_bone, is_inside, socket_bone
from ..scene import armature_of

CONSTRAINT = "Natural Hand"
"""The name of every constraint that we put on a character."""
ARM = f"{CONSTRAINT} Arm"
"""That of a constraint by which an arm follows a prop."""
TWIST = f"{CONSTRAINT} Twist"
"""The name of one that only helps the constraint on another bone."""


def character_of(rig: bpy.types.Object) -> bpy.types.Object | None:
    """Return the armature that a rig's hands follow, if it has one. It may be the rig itself."""
    if is_inside(rig.data):
        return rig
    if not is_attached(rig.data) or rig.pose is None:
        return None
    roles = {follower_bone(side) for side in SIDES}
    named = [bone for role in roles if (bone := rig.pose.bones.get(role))]
    for bone in named or (each for each in rig.pose.bones if each.bone.get(ROLE) in roles):
        for constraint in bone.constraints:
            target: bpy.types.Object | None = getattr(constraint, "target", None)
            if target and target.type == "ARMATURE":
                return target
    return rig.parent if rig.parent and rig.parent.type == "ARMATURE" else None


def rig_on(character: bpy.types.Object) -> bpy.types.Object | None:
    """Return the rig that holds a character's hands, if they are attached. It may be its own."""
    if is_inside(character.data):
        return character
    if character.type != "ARMATURE" or not any(map(is_attached, bpy.data.armatures)):
        return None
    rigs = [
        each
        for each in bpy.data.objects
        if each.type == "ARMATURE" and each.users and character_of(each) == character
    ]
    return rigs[0] if rigs else None


def needed_character(rig: bpy.types.Object) -> bpy.types.Object:
    """Return the character of an attached rig, or say that it is gone."""
    character = character_of(rig)
    if character is None:
        raise RigError(f"The character of '{rig.name}' is gone. Undo, or delete these hands too.")
    return character


def check_character(character: bpy.types.Object) -> None:
    """Refuse an armature that cannot take hands as it is."""
    check_posable(character)
    if bpy.context.mode not in ("OBJECT", "POSE"):
        raise RigError("Switch to Object or Pose Mode")
    evaluated = evaluated_rig(character)
    sizes = np.linalg.svd(np.array(evaluated.matrix_world)[:3, :3], compute_uv=False)
    if not sizes[-1] > 0.999 * sizes[0] > 0:
        raise RigError(
            f"'{character.name}' has shear, or a scale that is zero or not uniform. "
            "Use Object > Apply > Scale on it and on its parents."
        )


def own_constraints(character: bpy.types.Object) -> Iterator[tuple[bpy.types.PoseBone, Any]]:
    """Yield each constraint that we put on a character, with its bone."""
    for bone in character.pose.bones:
        for constraint in bone.constraints:
            is_ours = constraint.name.startswith(CONSTRAINT) and not bone.bone.get(INSIDE)
            if (
                is_ours
                and constraint.type == "COPY_TRANSFORMS"
                and not constraint.name.startswith(ARM)
            ):
                yield bone, constraint


def links(rig: bpy.types.Object, side: Side) -> dict[str, tuple[bpy.types.PoseBone, Any]]:
    """Return the character's bone and our constraint on it, for each socket that still has one."""
    return {
        socket: (bone, constraint)
        for socket, bone, constraint in hand_constraints(rig, side)
        if not constraint.name.startswith(TWIST)
    }


def hand_constraints(rig: bpy.types.Object, side: Side) -> list[tuple[str, Any, Any]]:
    """Return the socket, the character's bone and the constraint, for all that a hand has."""
    bones, sockets = armature_of(rig).bones, read_attachment(rig, side).driven
    roles = {socket_bone(socket, side, relayed=True): socket for socket in sockets}
    return [
        (roles[role], bone, constraint)
        for bone, constraint in own_constraints(needed_character(rig))
        if constraint.target == rig
        and constraint.subtarget in bones
        and (role := bones[constraint.subtarget].get(ROLE)) in roles
    ]


def check_linked(rig: bpy.types.Object, side: Side) -> None:
    """Refuse a hand that no longer drives all of its character's bones."""
    if len(links(rig, side)) < len(read_attachment(rig, side).driven):
        raise RigError(
            f"'{needed_character(rig).name}' has lost our constraints, as it does when Rigify "
            "generates again. Use Reattach."
        )


def present_names(rig: bpy.types.Object, side: Side) -> dict[str, str]:
    """Return the present name of each of the character's bones that the user has renamed."""
    attachment, bones = read_attachment(rig, side), needed_character(rig).pose.bones
    if all(name in bones for name in (attachment.hand.wrist, *attachment.hand.bones)):
        return {}
    if not links(rig, side) and is_inside(rig.data):
        return {}
    names = {attachment.driven[socket]: bone.name for socket, (bone, _) in links(rig, side).items()}
    return {attachment.hand.wrist: followed(rig, side), **names}


def character_landmarks(hand: HandRig) -> Array:
    """Return the (21, 3) landmarks in world space, from the bones that deform the character."""
    character, attachment = needed_character(hand.rig), read_attachment(hand.rig, hand.model.side)
    evaluated, renamed = evaluated_rig(character), present_names(hand.rig, hand.model.side)

    def posed(name: str) -> bpy.types.PoseBone:
        bone: bpy.types.PoseBone | None = evaluated.pose.bones.get(
            name if name in evaluated.pose.bones else renamed.get(name, name)
        )
        if bone is None:
            raise RigError(f"'{character.name}' has lost its bone '{name}'. Use Reattach.")
        return bone

    to_rest = Matrix(to_character_rest(hand).tolist())

    def carried(bone: bpy.types.PoseBone, point: Any) -> Vector:
        return bone.matrix @ bone.bone.matrix_local.inverted() @ to_rest @ Vector(point)

    points = np.full((LANDMARK_COUNT, 3), np.nan)
    points[0] = carried(posed(attachment.hand.wrist), rest_placement(hand)[:3, 3])
    for digit, names in attachment.hand.digits.items():
        heads = [posed(name).head for name in names]
        tip = carried(posed(names[-1]), _tip_at_rest(hand, digit))
        first = 1 + 4 * DIGITS.index(digit)
        points[first : first + 4] = [*heads, heads[-1].lerp(tip, 0.5)][:3] + [tip]
    return transform_points(np.array(evaluated.matrix_world), points)


def to_character_rest(hand: HandRig) -> Array:
    """Return the (4, 4) motion of a character's wrist at rest since its hand was attached.

    There is none until Edit Mode or Apply Pose as Rest Pose moves that bone.
    """
    follower = bones_by_role(hand.rig, [follower_bone(hand.model.side)])[0].bone
    bones = armature_of(needed_character(hand.rig)).bones
    wrist = bones.get(followed(hand.rig, hand.model.side), follower)
    return np.array(wrist.matrix_local @ follower.matrix_local.inverted())


def _tip_at_rest(hand: HandRig, digit: str) -> Vector:
    """Return where a character's digit ends. Our bones tell, also after Apply Transform."""
    name, side = hand.model.digit(digit).segments[-1], hand.model.side
    roles = [
        deform_bone(name, side),
        socket_bone(name, side),
        socket_bone(name, side, relayed=True),
    ]
    last, socket, relay = (each.bone for each in bones_by_role(hand.rig, roles))
    tip: Vector = relay.matrix_local @ socket.matrix_local.inverted() @ last.tail_local
    return tip


def segment_rotations(hand: HandRig, names: Iterable[str]) -> dict[str, Array]:
    """Return the (3, 3) turns from rest that would lay some segments on the character's pose.

    What its own controls add on top of ours is left out, since they will go on adding it.
    """
    side, place = hand.model.side, rest_placement(hand)
    posed, linked = evaluated_rig(needed_character(hand.rig)).pose.bones, links(hand.rig, side)
    wrist = posed[followed(hand.rig, side)]
    follower = bones_by_role(hand.rig, [follower_bone(side)])[0].bone
    to_model = inverse(np.array(wrist.matrix @ follower.matrix_local.inverted()) @ place)
    turns, is_underlay = {}, read_attachment(hand.rig, side).is_underlay
    for name in (name for name in names if name in linked):
        socket = bones_by_role(hand.rig, [socket_bone(name, side)])[0].bone
        bone, constraint = linked[name]
        shown = posed[bone.name].matrix
        if is_underlay:
            share = posed[bone.name].constraints[constraint.name].influence
            shown = _weakened(evaluated_rig(hand.rig).pose.bones[constraint.subtarget], share)
        moved = shown @ socket.matrix_local.inverted()
        turns[name] = nearest_rotation((to_model @ np.array(moved) @ place)[:3, :3])
    return turns


def _weakened(relay: bpy.types.PoseBone, share: float) -> Matrix:
    """Return where a relay would be, if it and those above it turned only a share of their way."""
    if relay.parent is None:
        return relay.matrix
    offset = relay.parent.bone.matrix_local.inverted() @ relay.bone.matrix_local
    turn = ((relay.parent.matrix @ offset).inverted_safe() @ relay.matrix).to_quaternion()
    part = Quaternion().slerp(turn, share).to_matrix().to_4x4()
    return _weakened(relay.parent, share) @ offset @ part


def finger_animation(
    character: bpy.types.Object, bones: Iterable[str], wrist: str
) -> Literal["NONE", "HELD", "MOVING"]:
    """Return what the animation that now plays does to some bones, against their wrist."""
    movers, foreign = bones_moving(character, bones)
    with_wrist, foreign_to_wrist = bones_moving(character, [wrist])
    paths = tuple(character.pose.bones[name].path_from_id() for name in movers - with_wrist)
    curves = [c for c in playing_curves(character) if c.data_path.startswith(paths)]
    if foreign - foreign_to_wrist or any(map(_varies, curves)):
        return "MOVING"
    return "HELD" if curves else "NONE"


def _varies(curve: bpy.types.FCurve) -> bool:
    values = [key.co.y for key in curve.keyframe_points or curve.sampled_points]
    return bool(curve.modifiers) or (bool(values) and np.ptp(values) > 1e-3)


def bones_moving(character: bpy.types.Object, names: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the bones that some bones depend on, and those of them that follow other objects."""
    found: set[str] = set()
    foreign: set[str] = set()
    waiting = list(names)
    while waiting:
        bone = character.pose.bones.get(waiting.pop())
        if bone is None or bone.name in found:
            continue
        found.add(bone.name)
        waiting += [bone.parent.name] if bone.parent else []
        for constraint in bone.constraints:
            if constraint.enabled and not constraint.name.startswith(CONSTRAINT):
                aim: Any
                for aim in getattr(constraint, "targets", [constraint]):
                    if getattr(aim, "target", None) == character:
                        waiting += [aim.subtarget, getattr(aim, "pole_subtarget", "")]
                    elif getattr(aim, "target", None) and constraint.influence:
                        foreign.add(bone.name)
    return found, foreign


def followed(rig: bpy.types.Object, side: Side) -> str:
    """Return the character's bone that a hand follows."""
    follower = bones_by_role(rig, [follower_bone(side)])[0]
    return str(next((getattr(each, "subtarget", "") for each in follower.constraints), ""))


def carrying_wrist(hand: HandRig) -> str:
    """Return the bone that carries a hand's props. A character's own outlasts Detach and Bake."""
    if character_of(hand.rig):
        return followed(hand.rig, hand.model.side)
    return wrist_bone(hand).name
