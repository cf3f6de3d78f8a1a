"""Letting the Timeline, the Dope Sheet and the Graph Editor show a hand's keys.

They list only the channels of bones that are selected and visible, so retiming would leave the
offsets and the tweaks behind. A pinned channel group is listed whenever its object is.
"""

from typing import Any

import bpy

from ..animation.ownership import bone_in
from ..names import INSIDE, ROLE, is_inside
from ..versions import HAND_GROUPS, animation_curves


def finger_groups(rig: bpy.types.Object) -> list[Any]:
    """Return the channel groups of the active action that hold a rig's finger keys."""
    curves, bones = animation_curves(rig), rig.pose.bones
    first = {each.group.name: each for each in reversed(curves) if each.group}
    mark = INSIDE if is_inside(rig.data) else ROLE

    def is_control(name: str) -> bool:
        bone = bones.get(name)
        return bool(bone and bone.bone.get(mark) and bone.custom_shape_transform)

    return [
        curve.group
        for name, curve in first.items()
        if name in HAND_GROUPS or (name == bone_in(curve.data_path) and is_control(name))
    ]


def pin_keys(rig: bpy.types.Object) -> None:
    """Have a rig's finger keys listed, whichever of its bones are selected."""
    for group in finger_groups(rig):
        if not (group.use_pin or group.id_data.library):
            group.use_pin = True


def list_with(rig: bpy.types.Object, character: bpy.types.Object) -> None:
    """Have the keys of a separate rig listed for as long as its character is selected."""
    data: Any = rig.animation_data
    if data and rig != character and data.use_pin != character.select_get():
        data.use_pin = character.select_get()
