"""The bone collections that sort our bones. In a character's armature they stay apart from its."""

from typing import Literal

import bpy

from ..names import INSIDE, is_inside

BoneCollection = Literal["Body", "Controls", "Offsets", "Tweaks", "Deform", "Mechanism"]

_TOP = "Natural Hand"
_VISIBLE = ("Body", "Controls", _TOP)


def find_collection(armature: bpy.types.Armature, kind: str) -> bpy.types.BoneCollection | None:
    """Return the collection of one kind of our bones, if it is there."""
    if not is_inside(armature):
        return armature.collections_all.get(kind)
    return next((each for each in armature.collections_all if each.get(INSIDE) == kind), None)


def ensure_collection(armature: bpy.types.Armature, kind: str) -> bpy.types.BoneCollection:
    """Return the collection of one kind of our bones, which is added if need be."""
    found = find_collection(armature, kind)
    if found:
        return found
    if is_inside(armature):
        parent = None if kind == _TOP else ensure_collection(armature, _TOP)
        active = armature.collections.active
        found = armature.collections.new(f"Hand {kind}" if parent else kind, parent=parent)
        found[INSIDE], armature.collections.active = kind, active
    else:
        found = armature.collections.new(kind)
    found.is_visible = kind in _VISIBLE
    return found


def remove_collections(armature: bpy.types.Armature) -> None:
    """Remove our collections from a character's armature, unless its bones were put in them."""
    for name in [each.name for each in armature.collections_all if each.get(INSIDE)][::-1]:
        collection = armature.collections_all[name]
        if collection.bones:
            del collection[INSIDE]
        else:
            armature.collections.remove(collection)
