"""Working in the user's scene without disturbing it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

_ROOT_PACKAGE = __name__.rpartition(".rig.")[0]
"""``natural_hand`` from pip, and ``bl_ext.REPOSITORY.natural_hand`` as an extension."""
_DATA_THAT_WE_MAKE = ("objects", "armatures", "meshes", "materials", "images", "actions")


def units_per_metre() -> float:
    """Return how many Blender units make a metre in the current scene."""
    units = bpy.context.scene.unit_settings
    return 1.0 if units.system == "NONE" else 1 / units.scale_length


def frames_per_second() -> float:
    """Return the current scene's rate."""
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def user_folder() -> Path:
    """Return the folder of the user's own files, which outlives an upgrade. It may not exist."""
    if os.environ.get("NATURAL_HAND_LIBRARY"):
        return Path(os.environ["NATURAL_HAND_LIBRARY"])
    try:
        return Path(bpy.utils.extension_path_user(_ROOT_PACKAGE))
    except ValueError:  # Installed by pip: share the folder that the extension would have.
        return Path(bpy.utils.user_resource("EXTENSIONS"), ".user", "user_default", "natural_hand")


def is_linked(block: bpy.types.ID) -> bool:
    """Whether data comes from a library, with an override or without."""
    return bool(block.library or block.override_library)


def armature_of(rig: bpy.types.Object) -> bpy.types.Armature:
    """Return the data of an armature object."""
    data = rig.data
    assert isinstance(data, bpy.types.Armature)
    return data


@contextmanager
def editing(rig: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """Give the edit bones of a rig, then put back the user's mode, selection and active object."""
    objects = bpy.context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    mode = active.mode if active and not active.hide_viewport else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in selected:  # Any selected armature would enter Edit Mode with ours.
        each.select_set(False)
    objects.active, armature = rig, armature_of(rig)
    mirrors, armature.use_mirror_x = armature.use_mirror_x, False  # It would copy edits across.
    try:
        _set_mode(rig, "EDIT")
        yield armature.edit_bones
    finally:
        if rig.mode != "OBJECT":
            _set_mode(rig, "OBJECT")
        armature.use_mirror_x = mirrors
        rig.select_set(False)
        for each in selected:
            each.select_set(True)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def _set_mode(active: bpy.types.Object, mode: Any) -> None:
    with bpy.context.temp_override(active_object=active):  # A viewport leaves a hidden one out.
        bpy.ops.object.mode_set(mode=mode)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Remove the data that the block made, if it fails."""
    before = {kind: set(getattr(bpy.data, kind)) for kind in _DATA_THAT_WE_MAKE}
    try:
        yield
    except BaseException:
        bpy.data.batch_remove(
            [
                block
                for kind, old in before.items()
                for block in getattr(bpy.data, kind)
                if block not in old
            ]
        )
        raise


@contextmanager
def pose_kept(rig: bpy.types.Object) -> Iterator[None]:
    """After the block, give the bones that have the same names the pose that they had."""
    bases = {bone.name: bone.matrix_basis.copy() for bone in rig.pose.bones}
    turns = {bone.name: bone.rotation_euler.copy() for bone in rig.pose.bones}
    try:
        yield
    finally:
        for bone in rig.pose.bones:
            if bone.name in bases and bone.matrix_basis != bases[bone.name]:
                bone.matrix_basis, bone.rotation_euler = bases[bone.name], turns[bone.name]


def link(new: bpy.types.Object, *, beside: bpy.types.Object | None = None) -> None:
    """Put an object beside another, or in the active collection.

    If that is hidden or read-only, the object goes in the scene's own collection.
    """
    layers, waiting = [bpy.context.view_layer.active_layer_collection], []
    if beside:
        layers, waiting = [], [bpy.context.view_layer.layer_collection]
    while beside and waiting:
        layer = waiting.pop()
        waiting += layer.children
        layers += [layer] if layer.collection in beside.users_collection else []
    usable = (
        layer.collection
        for layer in layers
        if layer.is_visible
        and not (layer.hide_viewport or layer.collection.hide_viewport)
        and not (layer.collection.library or layer.collection.override_library)
    )
    next(usable, bpy.context.scene.collection).objects.link(new)
