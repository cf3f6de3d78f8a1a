"""Setting the channels of a control, which is a bone or an object, and putting them back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from mathutils import Vector

_NOWHERE, _WHOLE = Vector(), Vector((1, 1, 1))
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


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
def channels_kept(owners: Iterable[Any], *, always: bool) -> Iterator[None]:
    """Put back the transforms of some bones or objects: after the block, or only if it fails."""
    kept = [(each, path, getattr(each, path)[:]) for each in owners for path in _CHANNELS]
    try:
        yield
    except BaseException:
        always = True
        raise
    finally:
        for owner, path, value in kept if always else ():
            setattr(owner, path, value)
