"""Noticing that what a move was made for has changed, without evaluating the scene.

A panel may not evaluate while it draws. So a move stores a signature of each thing that it depends
on: a weighted sum of the channels that place that thing at the move's frames. It does not change
when bones are renamed, when an action is pushed down, or when other frames are animated.
"""

from collections.abc import Collection, Sequence
from typing import Any

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..animation.clips import played, playing_curves
from ..animation.fcurves import KeyChannel, channel_named, rotation_path
from ..animation.ownership import OwnKeys, keys_before
from ..character.lookup import bones_moving

_SAME = 2e-4


def signature(obj: Any, frames: Sequence[float], bones: Collection[str] = ()) -> list[float]:
    """Return two numbers that change when an object, or some of its bones, move at some frames."""
    return _sums(_values(obj, frames, bones, {}))


def turns(rig: bpy.types.Object, controls: Sequence[str], frames: Sequence[float]) -> list[float]:
    """Return the signature of some of a hand's controls at some frames."""
    channels = [KeyChannel(rig.pose.bones[name]) for name in controls if name in rig.pose.bones]
    return _sums(played(rig, {each.name: each for each in channels}, frames).ravel())


def _sums(values: Array) -> list[float]:
    places = np.arange(1, len(values) + 1)
    return [float(values @ np.sin(places * step)) for step in (1.0, 2.718)]


def rides_on(obj: bpy.types.Object, armature: bpy.types.Object, frame: float) -> bool:
    """Whether an object goes with some bone of an armature at a frame."""
    seen: dict[Any, bool] = {}
    _values(obj, [frame], (), seen)
    return seen.get(armature, False)


def is_same(one: Sequence[float], other: Sequence[float]) -> bool:
    """Whether two signatures differ by rounding alone."""
    return len(one) == len(other) and np.allclose(one, other, rtol=2e-6, atol=_SAME)


def gap_before(own: OwnKeys) -> list[float]:
    """Return the signature of how far a move's first keys are from the keys before them.

    Those are the last of another move if there is one, whatever lead keys lie between.
    """
    curves, gap = own.clip.curves(), 0.0
    for name, (_, value) in keys_before(own).items():
        gap += abs(value - curves[name].evaluate(own.keys[name][0]))
    return [gap]


def _values(
    obj: Any, frames: Sequence[float], bones: Collection[str], seen: dict[Any, bool]
) -> Array:
    """Return the channels that place an object and some bones, and all that those follow."""
    if obj in seen:
        return np.zeros(0)
    seen[obj] = bool(bones)
    moving = bones_moving(obj, bones)[0] if bones and obj.pose else ()
    order = [each.name for each in obj.data.bones if each.name in moving] if moving else []
    owners = [obj, *(obj.pose.bones[name] for name in order)]
    channels = [
        KeyChannel(owner, index, path)
        for owner in owners
        for path in ("location", rotation_path(owner), "scale")
        for index in range(len(getattr(owner, path)))
    ]
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    driven, named = {each.data_path for each in drivers}, {each.name: each for each in channels}
    named = {name: each for name, each in named.items() if name[0] not in driven}
    parts = [played(obj, named, frames).ravel(), np.ravel(obj.matrix_parent_inverse)]
    if obj.parent:
        parts.append(_values(obj.parent, frames, [obj.parent_bone] * bool(obj.parent_bone), seen))
    for constraint in (each for owner in owners for each in owner.constraints):
        if getattr(constraint, "target", None) not in (None, obj) and constraint.enabled:
            parts.append(_constraint_values(obj, constraint, frames, seen))
    return np.concatenate(parts)


def _constraint_values(
    obj: Any, constraint: Any, frames: Sequence[float], seen: dict[Any, bool]
) -> Array:
    influence = _source_of(obj, KeyChannel(constraint, -1, "influence"))
    shares = played(influence.owner.id_data, {influence.name: influence}, frames).ravel()
    if not shares.any():
        return np.zeros(0)
    own = constraint.path_from_id()
    names = {
        (c.data_path, c.array_index) for c in playing_curves(obj) if c.data_path.startswith(own)
    }
    keyed = {name: each for name in sorted(names) if (each := channel_named(obj, name))}
    bones = [constraint.subtarget] if getattr(constraint, "subtarget", "") else []
    offset = getattr(constraint, "inverse_matrix", None)  # It is large on a rig in centimetres.
    return np.concatenate(
        [
            shares,
            played(obj, keyed, frames).ravel(),
            np.ravel(offset[:3]) / offset.median_scale if offset and offset.median_scale else (),
            _values(constraint.target, frames, bones, seen),
        ]
    )


def _source_of(obj: Any, channel: KeyChannel) -> KeyChannel:
    """Return the custom property that a driver copies into a channel, or else that channel.

    A driven channel itself reads as at the current frame, whichever frame is asked for.
    """
    curve = obj.animation_data and obj.animation_data.drivers.find(channel.name[0])
    if not curve or curve.driver.type == "SCRIPTED" or len(curve.driver.variables) != 1:
        return channel
    (variable,) = curve.driver.variables
    source = variable.targets[0]
    is_copied = variable.type == "SINGLE_PROP" and isinstance(source.id, bpy.types.Object)
    is_copied = is_copied and source.data_path.endswith('"]')
    return (is_copied and channel_named(source.id, (source.data_path, 0))) or channel


def conditions() -> list[float]:
    """Return the signature of the scene's settings that a throw's flight depends on."""
    scene = bpy.context.scene
    gravity = np.array(scene.gravity) * scene.use_gravity
    return [scene.render.fps / scene.render.fps_base, *gravity.tolist()]
