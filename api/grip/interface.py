"""What operators and panels ask about props, beyond the public ``Hand``. Internal."""

import bpy

from ...rig.blender.animation import fcurves
from ...rig.blender.hand.pose import wrist_bone
from ...rig.blender.props import holds
from ...rig.blender.reach.display import is_display
from ..body.attach import find_body
from ..hand.create import find_hands
from ..hand.handle import Hand, hand_rig_of

__all__ = ["any_prop_is_held", "auto_key_wrist", "can_be_prop"]


def can_be_prop(obj: bpy.types.Object) -> bool:
    """Whether an object is no rig, camera or light, and no part of a hand, a body or its reach."""
    return obj.type not in ("ARMATURE", "CAMERA", "LIGHT") and not (
        find_hands(obj) or find_body(obj) or is_display(obj)
    )


def any_prop_is_held() -> bool:
    """Whether any prop of the scene is picked up at some frame."""
    return bool(holds.held_props())


def auto_key_wrist(hand: Hand) -> None:
    """Key the location and rotation of a wrist that a grip has moved, as Auto Keying says."""
    options = fcurves.auto_key_options()
    if options is not None:
        wrist, frame = wrist_bone(hand_rig_of(hand)), bpy.context.scene.frame_float
        channels = fcurves.transform_channels(wrist)
        fcurves.insert_keys(hand.rig, channels, frame, group=wrist.name, options=options)
