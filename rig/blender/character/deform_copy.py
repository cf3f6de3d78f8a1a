"""A clean copy of a rig for game engines: its deform bones and its meshes, and nothing else."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...anatomy.recognition.finger_chains import outline
from ..animation.ownership import bone_in
from ..meshes.rest_character import carrying_bone, meshes_of, read_skeleton
from ..names import added_bones
from ..scene import armature_of, editing, link
from .lookup import ARM, CONSTRAINT

_SOURCE = "natural_hand_copy_of"


def is_plain(armature: bpy.types.Object) -> bool:
    """Whether keys on an armature's own bones would show: nothing but our hands drives them."""
    constraints = (each for bone in armature.pose.bones for each in bone.constraints)
    follows_prop = any(each.enabled and each.name.startswith(ARM) for each in constraints)
    return not (follows_prop or has_controls(armature))


def has_controls(armature: bpy.types.Object) -> bool:
    """Whether constraints or drivers that are not ours move an armature's bones."""
    every, added = getattr(armature.animation_data, "drivers", ()), added_bones(armature)
    drivers = (each for each in every if bone_in(each.data_path) not in added)
    return any(
        each.enabled and not each.name.startswith((ARM, CONSTRAINT))
        for bone in armature.pose.bones
        for each in bone.constraints
    ) or any(
        curve.data_path.startswith("pose.bones") and ".constraints[" not in curve.data_path
        for curve in drivers
    )


def kept_bones(
    source: bpy.types.Object, *, whole: bool, also: Iterable[str] = ()
) -> dict[str, str | None]:
    """Return the bones that deform or carry a mesh, and some others, each with its new parent.

    The ``whole`` is all of a character's own bones, in the hierarchy that they have.
    """
    bones, rest = armature_of(source).bones, read_skeleton(source)
    kept = {name for name in rest.names if whole or bones[name].use_deform}
    kept |= {*also, *(str(carrying_bone(source, each)) for each in meshes_of(source))}
    joints = {} if whole else outline(rest)
    parents = {child: parent for parent, below in joints.items() for child in below}
    found = {}
    for name in (each for each in rest.names if each in kept):
        above = rest.index[name]
        for _ in rest.names:
            above = parents.get(above, rest.parents[above])
            if above < 0 or rest.names[above] in kept:
                break
        found[name] = rest.names[above] if above >= 0 and rest.names[above] in kept else None
    return found


def copy_skeleton(source: bpy.types.Object, *, whole: bool = False) -> bpy.types.Object:
    """Add an armature with another's ``kept_bones``, and linked duplicates of its meshes."""
    meshes, name = meshes_of(source), f"{source.name} Baked"
    copy = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    copy[_SOURCE] = source
    link(copy, beside=source)
    kept = kept_bones(source, whole=whole)
    with editing(copy) as edit_bones:
        for bone in (each for each in armature_of(source).bones if each.name in kept):
            new = edit_bones.new(bone.name)
            new.tail = (0, bone.length, 0)
            new.matrix, new.use_deform = bone.matrix_local, bone.use_deform or not whole
        for new in edit_bones:
            new.parent = edit_bones.get(kept[new.name] or "")
    _copy_meshes(source, copy, meshes)
    return copy


def _copy_meshes(
    source: bpy.types.Object, copy: bpy.types.Object, meshes: list[bpy.types.Object]
) -> None:
    copies = {source: copy} | {each: each.copy() for each in meshes}
    for each in meshes:
        new = copies[each]
        for name in [name for name in new.keys() if name.startswith("natural_hand")]:  # noqa: SIM118
            del new[name]
        new.name, new.hide_render, new[_SOURCE] = f"{each.name} Baked", True, source
        if each.parent in copies:
            new.parent = copies[each.parent]
            new.parent_type, new.parent_bone = each.parent_type, each.parent_bone
            new.matrix_parent_inverse = each.matrix_parent_inverse
        modifier: Any
        for modifier in new.modifiers:
            if modifier.type == "ARMATURE" and modifier.object == source:
                modifier.object = copy
        link(new, beside=copy)


def copies_of(source: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the skeletons that were copied from an armature."""
    return [
        each
        for each in bpy.data.objects
        if each.type == "ARMATURE" and each.get(_SOURCE) == source and not each.library
    ]


def remove_copy(copy: bpy.types.Object) -> None:
    """Delete a copied skeleton and the meshes that were copied with it."""
    meshes = [each for each in meshes_of(copy) if each.get(_SOURCE)]
    data = [copy.data] if copy.data.users == 1 else []
    bpy.data.batch_remove([*meshes, copy, *data])


def tidy_names(copy: bpy.types.Object) -> None:
    """Take the numbers off the names of a copy that has replaced an earlier one."""
    for each in (copy, armature_of(copy), *meshes_of(copy)):
        stem, word, _ = each.name.rpartition(" Baked")
        each.name = stem + word or each.name
