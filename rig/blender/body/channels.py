"""Setting the channels of a control, which is a bone or an object, and putting them back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import bpy
from mathutils import Vector

_NOWHERE, _WHOLE = Vector(), Vector((1, 1, 1))
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")

Shown = dict[tuple[str, str], Any]
"""The values of some bones' channels, by bone and property."""


def set_basis(bone: Any, basis: Any, moves: bool) -> None:
    """Set a bone's channels, in its own rotation mode. Rounding leaves no trace in them."""
    location, turn, scale = basis.decompose()
    bone.location = location if moves or location.length > 1e-4 * bone.length else _NOWHERE
    bone.scale = scale if (scale - _WHOLE).length > 1.5e-4 else _WHOLE
    mode = bone.rotation_mode
    if mode == "QUATERNION":
        bone.rotation_quaternion = turn
    elif mode == "AXIS_ANGLE":
        bone.rotation_axis_angle = (turn.angle, *turn.axis)
    else:
        bone.rotation_euler = turn.to_euler(mode)


@contextmanager
def restoring(restore: Callable[[], None], *, always: bool) -> Iterator[None]:
    """Call ``restore`` after the block, or only if it fails."""
    try:
        yield
    except BaseException:
        always = True
        raise
    finally:
        if always:
            restore()


def channels_kept(owners: Iterable[Any], *, always: bool) -> AbstractContextManager[None]:
    """Put back the transforms of some bones or objects: after the block, or only if it fails."""
    kept = [(each, path, getattr(each, path)[:]) for each in owners for path in _CHANNELS]

    def restore() -> None:
        for owner, path, value in kept:
            setattr(owner, path, value)

    return restoring(restore, always=always)


def shown_pose(rig: bpy.types.Object) -> Shown:
    """Return the channels of all of an armature's bones."""
    return {(b.name, path): getattr(b, path)[:] for b in rig.pose.bones for path in _CHANNELS}


def put_back(rig: bpy.types.Object, pose: Shown) -> None:
    """Give an armature a ``shown_pose`` again."""
    for (name, path), value in pose.items():
        if getattr(bone := rig.pose.bones[name], path)[:] != value:
            setattr(bone, path, value)


def pose_restored(rig: bpy.types.Object, *, always: bool) -> AbstractContextManager[None]:
    """Put an armature's pose back after the block, or only if it fails."""
    return restoring(partial(put_back, rig, shown_pose(rig)), always=always)
