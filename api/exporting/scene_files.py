"""Opening and saving files for the command line. Internal."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...presets.documents import LARGEST_FILE
from ...presets.posture_file import read_posture
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import strips_of
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.hand.record import recorded_sides
from ...rig.blender.meshes.rest_character import meshes_of
from ...rig.blender.moves.record import moves_on
from ...rig.blender.names import is_inside
from ...rig.blender.scene import link
from ...rig.capture.text import open_text
from ...rig.errors import BadValueError, unknown
from ..body.attach import attach_body, find_body
from ..body.handle import Body
from ..hand.create import find_hands
from ..hand.handle import Hand

_GLTF = (".glb", ".gltf", ".vrm")
_MESHES = (".obj", ".stl", ".ply")


def check_output(path: Path, *, overwrite: bool, kinds: Sequence[str] = (".blend",)) -> None:
    """Refuse, before any work, a file that cannot or should not be written."""
    if path.suffix.lower() not in kinds:
        raise BadValueError(f"The output must end in {' or '.join(kinds)}, which {path} does not")
    if path.exists() and not overwrite:
        raise BadValueError(f"{path} exists. Give --overwrite to replace it.")
    if not path.absolute().parent.is_dir():
        raise BadValueError(f"There is no folder {path.absolute().parent}")


def open_scene(path: Path | None) -> None:
    """Open a .blend file without running its scripts, import a character, or start empty."""
    if path is not None and not path.is_file():
        raise BadValueError(f"There is no file {path}")
    kind = path.suffix.lower() if path else ""
    try:
        if path and kind not in (*_GLTF, *_MESHES, ".fbx", ".bvh"):
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
            return
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        if path:
            _import(str(path.absolute()), kind)
    except RuntimeError as error:
        raise BadValueError(f"Blender cannot open {path}. {last_words(error)}") from error


def _import(path: str, kind: str) -> None:
    operators: Any = bpy.ops
    if kind == ".fbx":
        operators.import_scene.fbx(filepath=path, anim_offset=0)
    elif kind in _MESHES:
        getattr(operators.wm, f"{kind[1:]}_import")(filepath=path)
    elif kind == ".bvh":
        operators.import_anim.bvh(filepath=path, update_scene_fps=True, update_scene_duration=True)
    else:
        operators.import_scene.gltf(filepath=path)


def save_blend(path: Path) -> None:
    """Save the open file."""
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()))
    except RuntimeError as error:
        raise BadValueError(f"Blender cannot write {path}. {str(error).strip()}") from error


def last_words(error: Exception) -> str:
    """An importer's error holds a whole traceback, of which the cause is the end."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    return lines[-1] if lines else ""


def keyed_span(hand: Hand) -> tuple[float, float]:
    """Return the first and the last keyed frame of a hand and its character, or the current one."""
    rigs = [each for each in (hand.rig, hand.character) if each]
    actions = [each.animation_data.action for each in rigs if each.animation_data]
    ends = [end for each in actions if each for end in each.frame_range[:]]
    ends += [end for rig in rigs for move in moves_on(rig) for end in move.frames]
    pushed = (clip for rig in rigs for clip in strips_of(rig) if not clip.is_layer)
    ends += [float(end) for c in pushed for end in c.to_scene(np.array(c.action.frame_range))]
    ends = ends or [bpy.context.scene.frame_current]
    return min(ends), max(ends)


def posture_in(path: Path) -> Pose | None:
    """Return the pose in a file, if it is a posture file rather than a recording."""
    if path.suffix.lower() != ".json" or path.stat().st_size > LARGEST_FILE:
        return None
    with open_text(path) as file:
        return read_posture(path).pose if '"degrees"' in file.read().lower() else None


def named_actions(names: Sequence[str]) -> list[bpy.types.Action]:
    """Return the file's actions of some names."""
    for name in names:
        if name not in bpy.data.actions:
            raise unknown("action", name, bpy.data.actions.keys())
    return [bpy.data.actions[name] for name in names]


def scene_character(name: str | None) -> bpy.types.Object:
    """Return the scene's armature of some name, or else its only one with a mesh."""
    armatures = {
        each.name: each
        for each in bpy.context.scene.objects
        if each.type == "ARMATURE" and (is_inside(each.data) or not recorded_sides(each))
    }
    if name is not None and name not in armatures:
        raise unknown("armature", name, armatures)
    skinned = [each for each in armatures.values() if meshes_of(each)]
    choice = [armatures[name]] if name is not None else skinned or list(armatures.values())
    if len(choice) > 1:
        names = ", ".join(f"'{each.name}'" for each in choice)
        raise BadValueError(f"The file has several armatures. Choose one with --rig: {names}")
    if not choice:
        raise BadValueError("The file's scene has no armature. Give a rigged character.")
    return choice[0]


def scene_armature(name: str | None) -> bpy.types.Object:
    """Return the scene's armature of some name, or its only one with hands, or with a mesh."""
    armatures = [each for each in bpy.context.scene.objects if each.type == "ARMATURE"]
    rigs = {hand.rig: hand for each in armatures for hand in find_hands(each).values()}
    if name is None and len(rigs) > 1:
        names = ", ".join(f"'{(hand.character or rig).name}'" for rig, hand in rigs.items())
        raise BadValueError(f"The file has several rigs. Use --rig: {names}")
    return next((rig for rig in rigs if name in (None, rig.name)), None) or scene_character(name)


def add_prop_file(path: Path) -> bpy.types.Object:
    """Import a prop into the open scene, and return the object that all its parts hang from."""
    before, kind = set(bpy.data.objects), path.suffix.lower()
    if kind not in (*_GLTF, ".fbx", ".obj", ".stl"):
        raise BadValueError(f"A prop's file must be glTF, FBX, OBJ or STL, which {path} is not")
    render = bpy.context.scene.render
    rate = render.fps, render.fps_base  # The FBX importer sets the file's own.
    try:
        _import(str(path.absolute()), kind)
    except RuntimeError as error:
        raise BadValueError(f"Blender cannot open {path}. {last_words(error)}") from error
    render.fps, render.fps_base = rate
    tops = [e for e in bpy.data.objects if e not in before and not e.parent and e.visible_get()]
    if len(tops) == 1:
        return tops[0]
    link(prop := bpy.data.objects.new(path.stem, None))
    for each in tops:
        each.parent = prop
    return prop


def scene_body(name: str | None) -> Body:
    """Return the scene's body of some name, or its only one. A character that has none gets one."""
    armatures = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    bodies = {body.rig.name: body for body in filter(None, map(find_body, armatures))}
    if name is None and len(bodies) > 1:
        names = ", ".join(f"'{each}'" for each in bodies)
        raise BadValueError(f"The file has several bodies. Choose one with --rig: {names}")
    found = next(iter(bodies.values()), None) if name is None else bodies.get(name)
    return found or attach_body(scene_character(name))


def scene_meshes(names: Sequence[str] | None) -> list[bpy.types.Object]:
    """Return the named objects, or else the armatures that have meshes, or else all meshes."""
    if names:
        return [scene_object(name) for name in names]
    objects = bpy.context.scene.objects
    rigs = [each for each in objects if each.type == "ARMATURE" and meshes_of(each)]
    return rigs or [each for each in objects if each.type == "MESH" and each.visible_get()]


def scene_object(name: str) -> bpy.types.Object:
    """Return the scene's object of some name."""
    if name not in bpy.context.scene.objects:
        raise unknown("object", name, bpy.context.scene.objects.keys())
    return bpy.context.scene.objects[name]


def go_to_frame(frame: float) -> None:
    """Evaluate the scene at a frame, which may be fractional."""
    whole = math.floor(checked_frame(frame))
    bpy.context.scene.frame_set(whole, subframe=frame - whole)


def scene_hands(*, rig: str | None, side: str | None) -> list[Hand]:
    """Return the scene's hands that match, or say which there are."""
    armatures = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    hands = [hand for each in armatures for hand in find_hands(each).values() if hand.rig == each]
    if not hands:
        raise BadValueError("The file's scene has no natural hand")
    matches = [
        hand
        for hand in hands
        if rig in (None, hand.rig.name, hand.character and hand.character.name)
        and side in (None, "BOTH", hand.side)
    ]
    if not matches:
        names = ", ".join(f"'{hand.rig.name}' ({hand.side})" for hand in hands)
        raise BadValueError(f"No hand matches --rig and --side. The file has: {names}")
    return matches
