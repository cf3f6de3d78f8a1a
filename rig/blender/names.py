"""The names of bones, and finding a bone again after the user has renamed it."""

from collections.abc import Collection, Mapping, Sequence
from math import dist
from typing import Any

import bpy

from ..errors import RigError

ROLE = "natural_hand"
"""The custom property in which each of our bones keeps the name that we gave it."""
INSIDE = "natural_hand_inside"
"""Marks a character's armature that has hands inside it, and our bones and collections there."""
WRIST = "wrist"


def is_inside(data: bpy.types.ID | None) -> bool:
    """Whether an object's data is a character's own armature, with our hands built into it."""
    return isinstance(data, bpy.types.Armature) and data.get(INSIDE) is not None


def added_bones(rig: bpy.types.Object) -> set[str]:
    """Return the bones that we have put among a character's own."""
    data: Any = rig.data
    return {each.name for each in data.bones if each.get(INSIDE)} if is_inside(data) else set()


def spare_name(role: str) -> str:
    """The name of a bone whose own a character uses. Blender can still flip it."""
    return f"{role[:-2]}_nh{role[-2:]}"


def control_bone(control: str, side: str) -> str:
    """The bone that an animator turns. These names are public."""
    return f"{control}.{side}"


def deform_bone(segment: str, side: str) -> str:
    """The bone that moves a segment's skin."""
    return f"DEF-{segment}.{side}"


def mechanism_bone(part: str, side: str) -> str:
    """A bone that only drivers touch."""
    return f"MCH-{part}.{side}"


def follower_bone(side: str) -> str:
    """The bone that follows a character's wrist."""
    return mechanism_bone("follow", side)


def socket_bone(socket: str, side: str, *, relayed: bool = False) -> str:
    """A bone that stands for one of a character's, on our model or in the character's hierarchy."""
    return mechanism_bone(f"{socket}_{'relay' if relayed else 'socket'}", side)


def influence_property(side: str) -> str:
    """The custom property of the rig that holds an attached hand's influence. It is public."""
    return f"influence.{side}"


def table_property(number: int, side: str) -> str:
    """A custom property of the rig that holds a value read off a constraint's curve."""
    return f"nh_table_{number:02}.{side}"


def bones_by_role(rig: bpy.types.Object, roles: list[str]) -> list[bpy.types.PoseBone]:
    """Return the bones that were built under these names, or say which are gone."""
    bones = rig.pose.bones
    found = {
        role: bone for role in roles if (bone := bones.get(role)) and bone.bone.get(ROLE) == role
    }
    for role in () if len(found) == len(roles) else set(roles) - found.keys():
        if (bone := bones.get(spare_name(role))) and bone.bone.get(ROLE) == role:
            found[role] = bone
    if len(found) < len(roles):
        found = {bone.bone.get(ROLE): bone for bone in reversed(bones)} | found
    missing = [role for role in roles if role not in found]
    if missing and is_inside(rig.data):
        raise RigError(
            f"'{rig.name}' has lost bones of its natural hands, as it does when Rigify generates "
            "again. Use Reattach."
        )
    if missing:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise RigError(
            f"'{rig.name}' has lost its bone {', '.join(missing[:3])}{more}. "
            "Undo the deletion, or add a new hand."
        )
    return [found[role] for role in roles]


def bone_places(rig: bpy.types.Object, names: Collection[str]) -> dict[str, list[float]]:
    """Return what tells some bones apart whatever they are called: a number, a head and a tail."""
    bones: Any = getattr(rig.data, "bones", ()) if names else ()
    return {
        bone.name: [number, *(round(each, 5) for each in (*bone.head_local, *bone.tail_local))]
        for number, bone in enumerate(bones)
        if bone.name in names
    }


def present_bones(rig: bpy.types.Object, places: Mapping[str, Sequence[float]]) -> dict[str, str]:
    """Return the present name of each of some ``bone_places`` that the user has renamed."""
    bones: Any = getattr(rig.data, "bones", ())
    lost = [name for name in places if name not in bones]
    others = bone_places(rig, {each.name for each in bones} - places.keys()) if lost else {}
    found = {}
    for name in lost:
        number, *ends = places[name]
        alike = [other for other, place in others.items() if dist(place[1:], ends) < 1e-4]
        if alike:
            found[name] = min(alike, key=lambda other: abs(others[other][0] - number))
    return found
