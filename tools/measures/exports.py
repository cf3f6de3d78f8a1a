"""Comparing an exported file, as Blender and other programs read it, with the scene."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path

import bpy
import numpy as np

from measures.skin import evaluated_points
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.scene import units_per_metre
from natural_hand.rig.blender.versions import assign_action

ROOT = Path(__file__).resolve().parents[2]
READERS = ROOT / ".environments" / "node"
"""Where ``.ci/run`` installs Khronos's validator and three.js."""


def filmed(
    armature: bpy.types.Object, frames: Iterable[float], props: Iterable[str] = ()
) -> dict[str, np.ndarray]:
    """Return the (frames, 3) metres of each joint, and (frames, 6) of the bounds of some props."""
    found = {name: [] for name in (*armature.pose.bones.keys(), *props)}
    for frame in frames:
        go_to_frame(float(frame))
        for bone in armature.pose.bones:
            found[bone.name].append((armature.matrix_world @ bone.head)[:])
        for name in props:
            prop = bpy.data.objects[name]
            parts = [each for each in (prop, *prop.children_recursive) if each.type == "MESH"]
            points = np.vstack([evaluated_points(each) for each in parts])
            found[name].append([*points.min(axis=0), *points.max(axis=0)])
    return {name: np.array(each) / units_per_metre() for name, each in found.items()}


def worst_gap(one: dict[str, np.ndarray], other: dict[str, np.ndarray]) -> float:
    """Return the most metres between two films, in all that both have."""
    gaps = ((one[name] - other[name]).reshape(-1, 3) for name in one.keys() & other.keys())
    return max(float(np.linalg.norm(each, axis=1).max()) for each in gaps)


def imported(path: Path, clip: str | None = None) -> bpy.types.Object:
    """Start a scene with a file, and return its one armature. It plays a clip, or the first."""
    open_scene(path)
    (armature,) = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    if path.suffix == ".fbx":  # Its importer joins a bone to its parent, which then hides shifts.
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")
    if clip:
        show_clip(clip)
    return armature


def show_clip(clip: str) -> None:
    """Give every imported object and shape key its part of a clip."""
    for owner in (
        each for each in (*bpy.data.objects, *bpy.data.shape_keys) if each.animation_data
    ):
        data = owner.animation_data
        track = data.nla_tracks.get(clip)
        if track:
            data.action = track.strips[0].action
            if bpy.app.version >= (4, 4):
                data.action_slot = track.strips[0].action_slot
        else:
            named = (a for a in bpy.data.actions if a.name.split("|")[:2] == [owner.name, clip])
            assign_action(owner, next(named, None))


def read_elsewhere(path: Path, clip: str, seconds: Iterable[float]) -> dict:
    """Return the validator's errors, and the clips and a clip's nodes as three.js plays them."""
    script = Path(__file__).with_name("read_export.mjs")
    words = ["node", script, READERS, path, clip, json.dumps([float(each) for each in seconds])]
    output = subprocess.run(words, capture_output=True, text=True, check=True, timeout=120).stdout
    found = json.loads(output.splitlines()[-1])
    places = {
        name: np.array(each)[:, [0, 2, 1]] * (1, -1, 1) for name, each in found["places"].items()
    }
    return found | {"places": places}
