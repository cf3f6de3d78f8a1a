"""Working in the user's scene without disturbing it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

_DATA_THAT_WE_MAKE = ("objects", "armatures", "meshes", "materials", "images")


def units_per_metre() -> float:
    """Return how many Blender units make a metre in the current scene."""
    units = bpy.context.scene.unit_settings
    return 1.0 if units.system == "NONE" else 1 / units.scale_length


def user_folder(package: str) -> Path:
    """Return the folder of the user's own files, which outlives an upgrade. It may not exist."""
    if os.environ.get("NATURAL_HAND_LIBRARY"):
        return Path(os.environ["NATURAL_HAND_LIBRARY"])
    try:
        return Path(bpy.utils.extension_path_user(package))
    except ValueError:  # Installed by pip: share the folder that the extension would have.
        return Path(bpy.utils.user_resource("EXTENSIONS"), ".user", "user_default", "natural_hand")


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
    objects.active = rig
    try:
        bpy.ops.object.mode_set(mode="EDIT")
        yield armature_of(rig).edit_bones
    finally:
        if rig.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        rig.select_set(False)
        for each in selected:
            each.select_set(True)
        objects.active = active
        if mode != "OBJECT":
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


def link(new: bpy.types.Object) -> None:
    """Put an object in the active collection, or in the scene's if that is hidden or read-only."""
    layer = bpy.context.view_layer.active_layer_collection
    collection = layer.collection
    hidden = layer.hide_viewport or collection.hide_viewport or not layer.is_visible
    if hidden or collection.library or collection.override_library:
        collection = bpy.context.scene.collection
    collection.objects.link(new)
