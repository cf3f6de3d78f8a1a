"""A clean copy of a rig for game engines: its deform bones and its meshes, and nothing else."""

from typing import Any

import bpy

from ...anatomy.recognition.finger_chains import outline
from ..animation.ownership import bone_in
from ..meshes.rest_character import carrying_bone, meshes_of, read_skeleton
from ..names import added_bones, is_inside
from ..scene import armature_of, editing, link
from .lookup import ARM, CONSTRAINT

_SOURCE = "natural_hand_copy_of"


def is_plain(armature: bpy.types.Object) -> bool:
    """Whether keys on an armature's own bones would show: nothing but our hands drives them."""
    every, added = getattr(armature.animation_data, "drivers", ()), added_bones(armature)
    drivers = (each for each in every if bone_in(each.data_path) not in added)
    return not any(
        each.enabled and (each.name.startswith(ARM) or not each.name.startswith(CONSTRAINT))
        for bone in armature.pose.bones
        for each in bone.constraints
    ) and not any(
        curve.data_path.startswith("pose.bones") and ".constraints[" not in curve.data_path
        for curve in drivers
    )


def copy_skeleton(source: bpy.types.Object, *, whole: bool = False) -> bpy.types.Object:
    """Add an armature with another's deform bones, and linked duplicates of its meshes.

    A ``whole`` one has all of a character's own bones, in the hierarchy that they have.
    """
    meshes, name = meshes_of(source), f"{source.name} Baked"
    copy = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    copy[_SOURCE] = source
    link(copy, beside=source)
    bones, rest = armature_of(source).bones, read_skeleton(source)
    kept = {name for name in rest.names if whole or bones[name].use_deform}
    kept |= {str(carrying_bone(source, each)) for each in meshes} & set(rest.names)
    joints = {} if whole else outline(rest)
    parents = {child: parent for parent, below in joints.items() for child in below}
    with editing(copy) as edit_bones:
        for bone in (each for each in bones if each.name in kept):
            new = edit_bones.new(bone.name)
            new.tail = (0, bone.length, 0)
            new.matrix, new.use_deform = bone.matrix_local, bone.use_deform or not whole
        for new in edit_bones:
            above = rest.index[new.name]
            for _ in rest.names:
                above = parents.get(above, rest.parents[above])
                if above < 0 or rest.names[above] in kept:
                    break
            new.parent = edit_bones.get(rest.names[above]) if above >= 0 else None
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


def take_names(copy: bpy.types.Object) -> None:
    """Give the copy of a character with hands inside it, and its meshes, the originals' names."""
    source = copy.get(_SOURCE)
    for each in (copy, *meshes_of(copy)) if source and is_inside(source.data) else ():
        name = each.name.removesuffix(" Baked")
        if name != each.name and (original := bpy.data.objects.get((name, None))):
            original.name, each.name = f"{name} Source", name
