"""What ``Hand.grip`` and ``Hand.save_grip`` do."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles as styles_by_name
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.fcurves import KeyChannel, transform_channels
from ...rig.blender.character import influence
from ...rig.blender.character import lookup as character
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import placement as placing
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, GripError, brief, finite, unknown, vector
from ...rig.kinematics.transforms import Array, inverse
from . import saved
from .arm import bring_to_grip
from .carry import held_by
from .hand_space import hand_space
from .search import Found, Grip, Request, Search

MOVES = ("PROP", "HAND", "NOTHING")
_LONGEST_SLIDE = 100.0


@dataclass(frozen=True, eq=False)
class _Made:
    """A grip that was made, for as long as its prop lies so in the hand."""

    key: tuple[int, str, int]
    prop_in_hand: Array
    found: Found


_made: deque[_Made] = deque(maxlen=8)


def grip_styles() -> list[str]:
    """Return the styles that ``Hand.grip`` takes, besides "AUTO"."""
    return list(styles_by_name())


def checked_request(
    *,
    style: str = "AUTO",
    move: str = "PROP",
    squeeze: float = 0.0,
    at: Sequence[float] | None = None,
    choice: int = 0,
    flip: bool = False,
    roll: float = 0.0,
    slide: float = 0.0,
) -> Request:
    """Return the options of a grip, or refuse one by name."""
    names = ("AUTO", *styles_by_name())
    if not isinstance(style, str) or style.upper() not in names:
        raise unknown("style", style, names)
    if not isinstance(move, str) or move.upper() not in MOVES:
        raise unknown("move", move, MOVES)
    if not 0 <= finite("squeeze", squeeze) <= 1:
        raise BadValueError(f"squeeze must be from 0 to 1, not {squeeze:g}")
    if finite("choice", choice) < 0 or choice % 1:
        raise BadValueError(f"choice must be a whole number from 0, not {choice:g}")
    if flip not in (True, False):
        raise BadValueError(f"flip must be True or False, not {brief(flip)}")
    if abs(finite("slide", slide)) > _LONGEST_SLIDE:
        raise BadValueError(f"slide must be within {_LONGEST_SLIDE:g} m, not {slide:g}")
    if move.upper() == "NOTHING" and (flip or finite("roll", roll) or slide):
        raise BadValueError(
            "Flip, Roll and Slide move the prop or the hand. Set Move to one of them."
        )
    return Request(
        style.upper(), move.upper(), float(squeeze), None if at is None else vector("at", at),
        int(choice), bool(flip), finite("roll", roll), slide * units_per_metre(),
    )  # fmt: skip


def grip(hand: HandRig, prop: bpy.types.Object, request: Request) -> tuple[Grip, list[KeyChannel]]:
    """Check everything, find the grip, and only then change the scene.

    Return it, with the channels of the wrist or the arm that have been changed.
    """
    hand_pose.check_posable(hand.rig)
    placing.check_apart(hand.rig, checked_prop(prop))
    if request.move == "PROP":
        placing.check_movable(prop)
    if request.move == "HAND":
        placing.check_wrist_movable(hand, prop)
    channels: list[KeyChannel] = []
    if request.move == "HAND" and placing.is_on_arm(hand):
        brought = bring_to_grip(hand, prop, request)
        found, channels = brought.found, brought.channels
    else:
        found = Search(hand, prop, request).best()
        if request.move == "PROP":
            placing.move_prop(prop, found.motion)
        if request.move == "HAND":
            placing.move_wrist(hand, inverse(found.motion))
            channels = transform_channels(hand_pose.wrist_bone(hand))
    take_pose(hand, found.grip.pose)
    note_grip(hand, prop, found)
    return found.grip, channels


def note_grip(hand: HandRig, prop: bpy.types.Object, found: Found) -> None:
    """Keep a grip that has been made, so that it can be saved."""
    _made.appendleft(_Made(_key(hand, prop), _prop_in_hand(hand, prop), found))


def take_pose(hand: HandRig, pose: Pose) -> None:
    """Put a hand in a grip's pose, in full charge of its character's fingers."""
    hand_keys.write_whole(hand, pose)
    if character.character_of(hand.rig) and influence.read_influence(hand.rig, hand.model.side) < 1:
        influence.write_influence(hand.rig, hand.model.side, 1.0)
    bpy.context.view_layer.update()


def save_grip(hand: HandRig, prop: bpy.types.Object) -> None:
    """Save on a prop how a hand holds it now."""
    placing.check_apart(hand.rig, checked_prop(prop))
    placing.check_editable(prop)
    now = _prop_in_hand(hand, prop)
    own = [each for each in _made if each.key == _key(hand, prop)]
    size = np.abs(now[:3, :3]).max()
    if own and np.allclose(own[0].prop_in_hand, now, rtol=0, atol=[2e-3 * size] * 3 + [0.5]):
        found = own[0].found
    else:  # The prop has been moved in the hand since, or was gripped in another session.
        try:
            found = Search(
                hand, prop, Request(own[0].found.grip.style if own else "AUTO", "NOTHING")
            ).best()
        except GripError as error:
            raise GripError(f"This hand does not hold '{prop.name}'. Grip it first.") from error
    is_first = prop in held_by(hand, bpy.context.scene.frame_float)
    saved.save(prop, "first" if is_first else found.role, found.saved)


def _key(hand: HandRig, prop: bpy.types.Object) -> tuple[int, str, int]:
    return hand.rig.session_uid, hand.model.side, prop.session_uid


def _prop_in_hand(hand: HandRig, prop: bpy.types.Object) -> Array:
    return np.asarray(hand_space(hand).from_world @ np.array(prop.matrix_world))
