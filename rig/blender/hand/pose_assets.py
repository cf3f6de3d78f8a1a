"""Postures as Blender's pose assets."""

from pathlib import Path
from typing import Any

import bpy

from ...anatomy.hand.pose import Pose
from ..versions import new_curves
from .keys import channels
from .record import HandRig

_MARK = "natural_hand_posture"


def publish_pose(hand: HandRig, name: str, pose: Pose, thumbnail: Path | None) -> bpy.types.Action:
    """Add a pose asset for a hand's bones to the open file, in place of an earlier one."""
    mark = f"{name}.{hand.model.side}"
    bpy.data.batch_remove(
        [
            each
            for each in bpy.data.actions
            if each.get(_MARK) == mark
            and each.asset_data
            and not each.library
            and each.users <= each.use_fake_user
        ]
    )
    action = bpy.data.actions.new(mark)
    action[_MARK] = mark
    curves = new_curves(action)
    turns = {control: (value,) for control, value in pose.values.items()} | dict(
        hand.model.sided(pose.tweaks)
    )
    for (control, index), channel in channels(hand).items():
        curve = curves.new(channel.address[0], index=index)
        curve.keyframe_points.insert(1, turns[control][index] if control in turns else 0.0)
    action.asset_mark()
    action.asset_data.tags.new("Natural Hand")
    if thumbnail and thumbnail.is_file():
        image = bpy.data.images.load(str(thumbnail))
        preview: Any = action.preview_ensure()
        pixels: Any = image.pixels
        preview.image_size = image.size[:]
        preview.image_pixels_float = pixels[:]
        bpy.data.images.remove(image)
    return action
