"""Keying the pose that a body has."""

from ..animation import fcurves
from ..hand.pose import check_editable, check_posable
from .pose import BodyPoser


def key_body(poser: BodyPoser, frame: float, options: frozenset[str] = frozenset()) -> None:
    """Key all that holds a body's pose."""
    check_posable(poser.body.rig)
    for target in poser.targets:
        check_editable(target)
        fcurves.check_keyable(target)
    fcurves.insert_keys(poser.body.rig, poser.channels(), frame, options=options)
