"""What operators and panels ask about props, beyond the public ``Hand``. Internal."""

from typing import Any

import bpy

from ...rig.blender.animation import fcurves
from ...rig.blender.props import holds, second_arm
from ...rig.blender.props.saved_grips import saved_text
from ...rig.blender.reach.display import is_display
from ..body.attach import find_body
from ..hand.create import find_hands
from ..hand.handle import Hand, hand_rig_of
from ..moves.handle import Move, stored_move
from .search import Grip
from .second_hand import followed_by
from .solve import checked_request, grip

__all__ = [
    "any_prop_is_held",
    "can_be_prop",
    "chosen_grip",
    "grip_and_key",
    "has_saved_grip",
    "props_in",
    "second_hand_influences",
]


def can_be_prop(obj: bpy.types.Object) -> bool:
    """Whether an object is no rig, camera or light, and no part of a hand, a body or its reach."""
    return obj.type not in ("ARMATURE", "CAMERA", "LIGHT") and not (
        find_hands(obj) or find_body(obj) or is_display(obj)
    )


def any_prop_is_held() -> bool:
    """Whether any prop of the scene is picked up at some frame."""
    return bool(holds.held_props())


def has_saved_grip(prop: bpy.types.Object) -> bool:
    """Whether a prop stores a grip."""
    return bool(saved_text(prop))


def props_in(hand: Hand, frame: float) -> list[bpy.types.Object]:
    """Return the props that a hand carries at a frame, or is the second hand on."""
    return [*hand.held(frame), *followed_by(hand.character or hand.rig, hand.side, frame)]


def second_hand_influences(hand: Hand) -> list[tuple[str, Any, str]]:
    """Return a label, a struct and a property for each second hand of a hand's character."""
    found = []
    for arm in second_arm.second_arms(hand.character or hand.rig):
        prop, channels = second_arm.prop_of(arm), second_arm.influence_channels(arm)
        if prop and len(channels) == 1:
            found.append((f"Follow {prop.name}", channels[0].owner, channels[0].path))
    return found


def chosen_grip(move: Move) -> tuple[int, int]:
    """Return the number of a second hand's grip among the prop's, and how many those are."""
    choice, choices = stored_move(move).request["grip"]
    return choice, choices


def grip_and_key(hand: Hand, prop: bpy.types.Object, **options: Any) -> Grip:
    """Do ``Hand.grip``, and key a wrist or an arm that it has moved, as Auto Keying says."""
    keying = fcurves.auto_key_options()
    if keying is not None and hand.character and options["move"] == "HAND":
        fcurves.check_keyable(hand.character)
    found, channels = grip(hand_rig_of(hand), prop, checked_request(**options))
    if keying is not None and channels:
        rig, frame = channels[0].owner.id_data, bpy.context.scene.frame_float
        fcurves.insert_keys(rig, channels, frame, options=keying)
    return found
