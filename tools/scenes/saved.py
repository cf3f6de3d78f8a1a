"""Building a scene once and loading it afterwards, for the tests.

Nothing is saved until ``folder`` is set. A scene is loaded from its file even the first time, so
that a test sees the same scene whichever tests ran before it.
"""

import os
from collections.abc import Callable
from pathlib import Path

import bpy

folder: Path | None = None
"""Where the scenes are kept. Several processes of one Blender can share it."""


def _file(name: str, build: Callable[[], object]) -> Path:
    path = folder / f"{name}.blend"
    if not path.exists():
        build()
        draft = folder / f"{name}.{os.getpid()}.blend"  # No other process reads half a file.
        bpy.ops.wm.save_as_mainfile(
            filepath=str(draft), copy=True, compress=False, relative_remap=False
        )
        draft.replace(path)
    return path


def start_scene(name: str, build: Callable[[], object]) -> None:
    """Replace the open file with an unsaved copy of the one that ``build`` starts."""
    if folder is None:
        build()
    else:
        bpy.ops.wm.read_homefile(filepath=str(_file(name, build)), load_ui=False)


def add_rig(name: str, build: Callable[[], object]) -> bpy.types.Object:
    """Give an empty scene the objects that ``build`` adds to one, and return their armature.

    The scene itself stays, so references to it stay valid.
    """
    scene = bpy.context.scene
    if folder is None or len(bpy.data.objects):
        before = set(scene.objects)
        build()
        return next(each for each in set(scene.objects) - before if each.type == "ARMATURE")
    path = _file(name, build)
    kinds = ("objects", "armatures", "meshes", "materials", "images")
    bpy.data.batch_remove([each for kind in kinds for each in getattr(bpy.data, kind)])
    with bpy.data.libraries.load(str(path)) as (found, loaded):
        loaded.scenes = found.scenes[:1]
    for each in loaded.scenes[0].collection.objects:
        scene.collection.objects.link(each)
    bpy.data.batch_remove([*loaded.scenes, *bpy.data.libraries])
    bpy.context.view_layer.update()
    return next(each for each in scene.objects if each.type == "ARMATURE")
