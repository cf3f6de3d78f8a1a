"""Reading an armature's evaluated pose over many frames, quickly and without moving the scene."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..versions import assign_action
from .clips import is_static


@dataclass(frozen=True, eq=False)
class Samples:
    """An armature at some frames."""

    frames: Array
    world: Array
    """(frames, 4, 4), of the object."""
    bones: Mapping[str, Array]
    """(frames, 4, 4) for each bone, in the armature's space."""


class Sampler:
    """A ``with`` block that evaluates an object at any frame, in a scene of its own.

    No mesh deforms there, and the user's frame stays. It sees the changes that are made meanwhile.
    """

    def __init__(self, shown: bpy.types.Object, *others: bpy.types.Object) -> None:
        self._shown, self._others, self._undo = shown, others, ExitStack()
        self._scene: Any = None

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()
        self._scene = None

    def at(self, frame: float) -> bpy.types.Object:
        """Return the evaluated object, which is good until the next call."""
        if self._scene is None:
            self._scene = bpy.data.scenes.new("Natural Hand Sampling")
            for each in (self._shown, *self._others):
                if each.hide_viewport:  # Blender would leave it as it stands.
                    self._undo.callback(setattr, each, "hide_viewport", True)
                    each.hide_viewport = False
                self._scene.collection.objects.link(each)
            self._undo.callback(bpy.data.scenes.remove, self._scene)
            for field in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
                setattr(self._scene.render, field, getattr(bpy.context.scene.render, field))
        self._scene.frame_set(math.floor(frame), subframe=frame - math.floor(frame))
        shown: bpy.types.Object = self.evaluated(self._shown)
        return shown

    def evaluated(self, block: bpy.types.ID) -> Any:
        """Return one of the other objects, or any data that they use, at the last frame."""
        return block.evaluated_get(self._scene.view_layers[0].depsgraph)


def evaluated_at(shown: bpy.types.Object, frames: Array) -> Iterator[bpy.types.Object]:
    """Yield an object as it evaluates at each of some frames."""
    with Sampler(shown) as sampler:
        yield from map(sampler.at, frames.tolist())


def world_matrices(shown: bpy.types.Object, frames: Array) -> Array:
    """Return the (frames, 4, 4) matrices of an object as it plays."""
    if is_static(shown):
        bpy.context.view_layer.update()
        return np.tile(np.array(shown.matrix_world), (len(frames), 1, 1))
    return np.array([np.array(each.matrix_world) for each in evaluated_at(shown, frames)])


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
