"""The finger bones that Rig Hand adds to an armature, and its record of them there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...anatomy.hand.model import DIGITS, OTHER_SIDE, SIDES, Side
from ...anatomy.recognition.hand_map import HandMap
from ...errors import RigError, vector
from ...kinematics.transforms import Array, inverse, transform_points
from ...skin.bare.joints import HandJoints, segments_of
from .. import stored
from ..scene import armature_of, editing

MARK = "natural_hand_bare"
"""The property that holds the record of an armature or a mesh, and the role of a bone."""
FORMAT = 1
CARPUS, ROOT = "carpus", "root"
"""The roles of the bones that carry a hand and all the rest, in an armature that we made."""
_COLLECTION = "Finger Bones"
_ANCHOR = "index_metacarpal"
"""The wrist is stored against this bone, so that it follows Apply Transform."""


@dataclass(frozen=True)
class RiggedHand:
    """What the bones of one hand do not tell."""

    wrist: tuple[float, float, float]
    is_corrected: bool = False
    """Whether the user has placed its joints, so that they are not looked for again."""
    doubt: str = ""


def is_rigged(armature: bpy.types.Object | None) -> bool:
    """Whether Rig Hand has put bones into an armature."""
    return bool(armature and armature.type == "ARMATURE" and armature_of(armature).get(MARK))


def read_hands(rig: bpy.types.Object | None) -> dict[Side, RiggedHand]:
    """Return the hands that Rig Hand has made in an armature."""
    if rig is None or not is_rigged(rig):
        return {}
    with stored.record(rig.data, MARK, FORMAT) as fields:
        return {
            side: RiggedHand(
                vector("wrist", hand["wrist"]), bool(hand["is_corrected"]), str(hand["doubt"])
            )
            for side in SIDES
            if (hand := fields["hands"].get(side))
        }


def write_hands(rig: bpy.types.Object, hands: Mapping[Side, RiggedHand]) -> None:
    """Store the record of an armature's hands."""
    fields = {"hands": {side: vars(hand) for side, hand in hands.items()}}
    armature_of(rig)[MARK] = stored.dumps(FORMAT, fields)


def bones_of(rig: bpy.types.Object, side: Side | None = None) -> dict[str, str]:
    """Return the present name of each of a hand's bones by its segment, or of all by role."""
    roles = {str(bone[MARK]): bone.name for bone in armature_of(rig).bones if bone.get(MARK)}
    if side is None:
        return roles
    return {role[:-2]: name for role, name in roles.items() if role.endswith(f".{side}")}


def is_own(rig: bpy.types.Object) -> bool:
    """Whether Rig Hand made the armature itself."""
    return any(role.startswith(CARPUS) for role in bones_of(rig))


def carrier_of(rig: bpy.types.Object, side: Side) -> str | None:
    """Return the bone that a hand's finger bones hang from."""
    bones, own = armature_of(rig).bones, bones_of(rig, side)
    parents = (bones[name].parent for part, name in own.items() if part.endswith("metacarpal"))
    return own.get(CARPUS) or next((each.name for each in parents if each), None)


def hand_map(rig: bpy.types.Object, side: Side) -> HandMap:
    """Return the map of a hand's bones, or say which is gone."""
    bones = bones_of(rig, side)
    digits = [each for each in DIGITS if each in DIGITS[:2] or bones.keys() & segments_of(each)]
    lost = [part for digit in digits for part in segments_of(digit) if part not in bones]
    carrier = carrier_of(rig, side)
    if lost or carrier is None:
        raise RigError(
            f"'{rig.name}' has lost its bone {(*lost, 'hand')[0]}.{side}. Undo the deletion, or "
            "use Remove and rig the hand again."
        )
    return HandMap(
        carrier,
        {digit: tuple(bones[part] for part in segments_of(digit)[-3:]) for digit in digits},
        {digit: bones[f"{digit}_metacarpal"] for digit in digits[1:]},
    )


def read_joints(rig: bpy.types.Object, side: Side) -> HandJoints:
    """Return where a hand's joints are at rest, in world space."""
    bones, hand, matrix = armature_of(rig).bones, hand_map(rig, side), np.array(rig.matrix_world)
    digits = {
        digit: transform_points(
            matrix,
            np.array([*(bones[name].head_local for name in chain), bones[chain[-1]].tail_local]),
        )
        for digit, chain in hand.digits.items()
    }
    wrist = transform_points(_anchor(rig, side), read_hands(rig)[side].wrist)
    return HandJoints(side, wrist, digits)


def stored_wrist(rig: bpy.types.Object, joints: HandJoints) -> tuple[float, float, float]:
    """Return a hand's wrist as its record holds it."""
    return vector("wrist", transform_points(inverse(_anchor(rig, joints.side)), joints.wrist))


def _anchor(rig: bpy.types.Object, side: Side) -> Array:
    bone = armature_of(rig).bones[bones_of(rig, side)[_ANCHOR]]
    return np.array(rig.matrix_world @ bone.matrix_local @ Matrix.Scale(bone.length, 4))


def write_bones(
    rig: bpy.types.Object,
    joints: HandJoints,
    ends: Mapping[str, Array],
    carrier: str | None,
    taken: Collection[str],
) -> None:
    """Give a hand the bones whose ``ends`` are given. Those that it has keep their names.

    Without a ``carrier`` it gets a hand bone too. New bones avoid the names that are ``taken``.
    """
    side, to_rig = joints.side, inverse(np.array(rig.matrix_world))
    names, armature = bones_of(rig, side), armature_of(rig)
    wanted = {
        part: "hand" if part == CARPUS else part for part in ends if part != CARPUS or not carrier
    }
    theirs = {*taken, *armature.bones.keys()} - set(bones_of(rig).values())
    is_taken = any(f"{name}.{each}" in theirs for name in wanted.values() for each in SIDES)
    collection, palm = _collection(armature), to_rig[:3, :3] @ -joints.back
    with editing(rig) as bones:
        for part in names.keys() - wanted.keys():
            bones.remove(bones[names.pop(part)])
        last = carrier
        for part, name in wanted.items():
            if part not in names:
                bone = bones.new(f"{name}{'_nh' * is_taken}.{side}")
                names[part], bone[MARK] = bone.name, f"{part}.{side}"
                if part != CARPUS:
                    collection.assign(bone)
            bone = bones[names[part]]
            bone.head, bone.tail = transform_points(to_rig, ends[part]).tolist()
            bone.align_roll(palm.tolist())
            bone.head_radius = bone.tail_radius = bone.bbone_x = bone.bbone_z = bone.length / 10
            bone.envelope_distance = bone.length / 4
            if part == CARPUS:
                carrier = bone.name
            else:
                bone.parent = bones[str(carrier if part.endswith("metacarpal") else last)]
            last = bone.name


def ensure_root(rig: bpy.types.Object, size: float) -> str:
    """Return the bone that carries all but the hands, in an armature of ours. It may be new."""
    names, collection = bones_of(rig), _collection(armature_of(rig))
    with editing(rig) as bones:
        if ROOT not in names:
            root = bones.new(ROOT)
            root.tail, root[MARK], names[ROOT] = (0, size, 0), ROOT, root.name
            collection.assign(root)
        for name in (name for role, name in names.items() if role.startswith(CARPUS)):
            bones[name].parent = bones[name].parent or bones[names[ROOT]]
    return names[ROOT]


def swap_sides(rig: bpy.types.Object) -> None:
    """Make each hand the other. Blender renames the bones' groups and keys along with them."""
    bones: Any = armature_of(rig).bones
    sided = {role: name for role, name in bones_of(rig).items() if role != ROOT}
    for role, name in sided.items():
        bones[name].name = f"{MARK} {role}"
    for role, name in sided.items():
        bone = bones[f"{MARK} {role}"]
        bone[MARK], bone.name = bpy.utils.flip_name(role), bpy.utils.flip_name(name)
    write_hands(rig, {OTHER_SIDE[side]: hand for side, hand in read_hands(rig).items()})


def remove_bones(rig: bpy.types.Object) -> None:
    """Take our bones, their collection and our record out of an armature."""
    armature, names = armature_of(rig), bones_of(rig)
    with editing(rig) as bones:
        for name in names.values():
            bones.remove(bones[name])
    for collection in [each for each in armature.collections_all if each.get(MARK)]:
        armature.collections.remove(collection)
    armature.pop(MARK, None)


def _collection(armature: bpy.types.Armature) -> bpy.types.BoneCollection:
    found = next((each for each in armature.collections_all if each.get(MARK)), None)
    if found is None:
        active = armature.collections.active
        found = armature.collections.new(_COLLECTION)
        found[MARK], found.is_visible, armature.collections.active = True, False, active
    return found
