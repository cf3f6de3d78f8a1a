"""Handing a prop to Blender's rigid bodies and taking it back, by keys on its Animated switch."""

from functools import partial
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...errors import RigError
from ...kinematics.transforms import Array
from ..animation.clips import Clip, played
from ..animation.edit import AnimationEdit
from ..animation.fcurves import KeyChannel, Track

_ADDED = "natural_hand_rigid_body"
"""On a prop, and on a scene's collection of rigid bodies, that have theirs from us."""


def _switch(prop: bpy.types.Object) -> KeyChannel:
    return KeyChannel(prop.rigid_body, -1, "kinematic")


def is_simulated(prop: bpy.types.Object, frames: Array) -> NDArray[np.bool_]:
    """Return at which of some frames the simulation moves a prop."""
    world = bpy.context.scene.rigidbody_world
    if not (world and prop.rigid_body and prop.rigid_body.type == "ACTIVE"):
        return np.zeros(len(frames), dtype=bool)
    return played(prop, {_switch(prop).name: _switch(prop)}, frames.tolist())[:, 0] < 0.5


def simulated_matrices(prop: bpy.types.Object, frames: Array) -> Array:
    """Return a prop's (frames, 4, 4) matrices at whole frames in order, as its own scene plays.

    A simulation runs in no other scene, and unless it is baked, only from its start.
    """
    scene, found = bpy.context.scene, []
    cache, now = scene.rigidbody_world.point_cache, (scene.frame_current, scene.frame_subframe)
    try:
        for frame in range(int(frames[0]) if cache.is_baked else cache.frame_start, int(frames[0])):
            scene.frame_set(frame)
        for frame in frames.tolist():
            scene.frame_set(int(frame))
            found.append(np.array(prop.matrix_world))
    finally:
        scene.frame_set(now[0], subframe=now[1])
    return np.array(found)


def key_simulated(
    edit: AnimationEdit, prop: bpy.types.Object, frame: float, move: str, *, is_on: bool
) -> None:
    """Let the simulation move a prop from a frame on, or leave it to its animation."""
    values = np.array([is_on, not is_on], dtype=float)
    track = Track(_switch(prop), np.array([frame - 1, frame]), values, np.full(2, np.nan))
    edit.record(Clip(prop), {"side": "Throw", "move": move}, edit.write(Clip(prop), [track]))


def add_rigid_body(edit: AnimationEdit, prop: bpy.types.Object, settings: dict[str, Any]) -> None:
    """Make a prop an active rigid body, unless it is one. One of the user's keeps its settings."""
    scene = bpy.context.scene
    if prop.rigid_body and prop.rigid_body.type != "ACTIVE":
        raise RigError(f"'{prop.name}' is a passive rigid body. Make it active.")
    if prop.rigid_body is None:
        if prop.type != "MESH":
            raise RigError(f"'{prop.name}' is no mesh, so it cannot be a rigid body")
        has_world = scene.rigidbody_world is not None
        with bpy.context.temp_override(object=prop, active_object=prop):
            bpy.ops.rigidbody.object_add(type="ACTIVE")
        edit.on_undo(_remove, prop)
        prop[_ADDED] = True
        _switch(prop).write(True)
        if not has_world:
            world: Any = scene.rigidbody_world
            cache, world.collection[_ADDED] = world.point_cache, True
            cache.frame_start, cache.frame_end = scene.frame_start, scene.frame_end
    for name, value in settings.items() if prop.get(_ADDED) else ():
        edit.set(prop.rigid_body, name, value)


def tidy(edit: AnimationEdit, prop: bpy.types.Object) -> None:
    """Remove a rigid body of ours at the end of an edit, if no move keys it by then."""
    if prop.get(_ADDED):
        edit.on_commit(partial(_remove_if_idle, prop))


def _remove_if_idle(prop: bpy.types.Object) -> None:
    if prop.rigid_body and _switch(prop).name not in Clip(prop).playing():
        _remove(prop)


def _remove(prop: bpy.types.Object) -> None:
    prop.pop(_ADDED, None)
    with bpy.context.temp_override(object=prop, active_object=prop):
        bpy.ops.rigidbody.object_remove()
    group = bpy.context.scene.rigidbody_world.collection
    if group and group.get(_ADDED) and not group.objects:
        bpy.ops.rigidbody.world_remove()
        bpy.data.collections.remove(group)
