"""Changes to what plays that last only until an ``ExitStack`` closes."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ..animation.bake_bones import TRANSFORMS
from ..animation.clips import playing_curves
from ..animation.fcurves import Name
from ..animation.sampling import Sampler
from ..versions import SLOT_FIELDS


def change(undo: ExitStack, struct: Any, field: str, value: Any) -> None:
    """Set a property."""
    if getattr(struct, field) != value:
        undo.callback(setattr, struct, field, getattr(struct, field))
        setattr(struct, field, value)


def play_only(undo: ExitStack, owner: Any, action: Any, slot: Any = None) -> None:
    """Let an object or shape keys play one action, or none."""
    data = owner.animation_data
    if data is None:
        data = owner.animation_data_create()
        undo.callback(owner.animation_data_clear)
    for field in SLOT_FIELDS:
        undo.callback(setattr, data, field, getattr(data, field))
    change(undo, data, "action", action)
    if slot:
        data.action_slot = slot
    change(undo, data, "use_nla", False)


def read_channel(owner: Any, channel: Name) -> Any:
    """Return a channel's value, or None if its property is gone."""
    try:
        value = owner.path_resolve(channel[0])
    except ValueError:
        return None
    return value[channel[1]] if hasattr(value, "__len__") else value


def write_channels(undo: ExitStack, owner: Any, values: Mapping[Name, Any]) -> None:
    """Set some channels."""
    for channel, value in values.items():
        before = read_channel(owner, channel)
        if before is not None and value is not None and before != value:
            undo.callback(_write, owner, channel, before)
            _write(owner, channel, value)


def _write(owner: Any, channel: Name, value: Any) -> None:
    path, index = channel
    if hasattr(whole := owner.path_resolve(path), "__len__"):
        whole[index] = value
    elif path.endswith('"]'):
        holder, _, name = path[:-2].rpartition('["')
        (owner.path_resolve(holder) if holder else owner)[bpy.utils.unescape_identifier(name)] = (
            value
        )
    else:
        holder, _, name = path.rpartition(".")
        setattr(owner.path_resolve(holder) if holder else owner, name, value)


def channels_of(curves: Iterable[bpy.types.FCurve]) -> set[Name]:
    """Return the channels that some F-curves animate."""
    return {(each.data_path, each.array_index) for each in curves}


def values_at(obj: bpy.types.Object, frame: float) -> dict[Name, Any]:
    """Return what an object's animated channels read at a frame."""
    channels = channels_of(playing_curves(obj))
    with Sampler(obj) as sampler:
        shown = sampler.at(frame)
        return {each: read_channel(shown, each) for each in channels}


def at_rest(channels: Iterable[Name]) -> dict[Name, float]:
    """Return the neutral values of those channels that are a bone's transforms or shape keys."""
    found = {}
    for path, index in channels:
        field = path.rpartition(".")[2]
        if path.startswith(("pose.bones", "key_blocks")) and field in (*TRANSFORMS, "value"):
            ones = ("rotation_quaternion", 0), ("rotation_axis_angle", 2), ("scale", index)
            found[path, index] = float((field, index) in ones)
    return found


def keep_poses(undo: ExitStack, objects: Iterable[bpy.types.Object]) -> None:
    """Keep what the user has posed and not keyed, which Blender drops when an action changes."""
    saved = []
    for obj in objects:
        keys = getattr(obj.data, "shape_keys", None)
        groups: list[Any] = [(obj.pose.bones, TRANSFORMS)] if obj.pose else []
        groups += [([obj], TRANSFORMS), (keys.key_blocks if keys else (), ("value",))]
        saved += [
            (each, field, np.array(getattr(each, field)).tolist())
            for structs, fields in groups
            for each in structs
            for field in fields
        ]

    def put_back() -> None:
        bpy.context.view_layer.update()
        for struct, field, value in saved:
            if np.array(getattr(struct, field)).tolist() != value:
                setattr(struct, field, value)
        bpy.context.view_layer.update()

    undo.callback(put_back)
