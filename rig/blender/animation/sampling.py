"""Reading an armature's evaluated pose over many frames, quickly and without moving the scene."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..versions import assign_action


@dataclass(frozen=True, eq=False)
class Samples:
    """An armature at some frames."""

    frames: Array
    world: Array
    """(frames, 4, 4), of the object."""
    bones: Mapping[str, Array]
    """(frames, 4, 4) for each bone, in the armature's space."""


def evaluated_at(armature: bpy.types.Object, frames: Array) -> Iterator[bpy.types.Object]:
    """Yield an armature as it evaluates in a scene of its own, where no mesh deforms with it."""
    shown = bpy.context.scene
    scene: Any = bpy.data.scenes.new("Natural Hand Sampling")
    is_disabled = armature.hide_viewport
    try:
        if is_disabled:  # Blender would leave it as it stands.
            armature.hide_viewport = False
        for field in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(scene.render, field, getattr(shown.render, field))
        scene.collection.objects.link(armature)
        for frame in frames.tolist():
            scene.frame_set(math.floor(frame), subframe=frame - math.floor(frame))
            yield armature.evaluated_get(scene.view_layers[0].depsgraph)
    finally:
        bpy.data.scenes.remove(scene)
        if is_disabled:
            armature.hide_viewport = True


def sample(armature: bpy.types.Object, frames: Array) -> Samples:
    """Return an armature's bones at some frames."""
    names = armature.pose.bones.keys()
    poses = np.empty((len(frames), len(names) * 16), dtype=np.float32)
    world = np.empty((len(frames), 4, 4))
    for number, evaluated in enumerate(evaluated_at(armature, frames)):
        evaluated.pose.bones.foreach_get("matrix", poses[number])
        world[number] = np.array(evaluated.matrix_world)
    by_bone = poses.reshape(len(frames), -1, 4, 4).transpose(1, 0, 3, 2)
    return Samples(frames, world, dict(zip(names, by_bone, strict=True)))


@contextmanager
def playing(actions: Mapping[bpy.types.Object, bpy.types.Action]) -> Iterator[None]:
    """Let some objects play one action each, alone, and then what they played before."""
    fields = ("action", "action_slot", "use_nla", "action_influence", "action_blend_type")
    before: dict[bpy.types.Object, dict[str, Any]] = {}
    try:
        for animated, action in actions.items():
            data = animated.animation_data
            before[animated] = {f: getattr(data, f) for f in fields if hasattr(data, f)}
            assign_action(animated, action)
            data = animated.animation_data
            data.use_nla, data.action_influence, data.action_blend_type = False, 1.0, "REPLACE"
        yield
    finally:
        for animated, state in before.items():
            if not state:
                animated.animation_data_clear()
            for field, value in state.items():
                if getattr(animated.animation_data, field) != value:
                    setattr(animated.animation_data, field, value)
