"""Saying that digits pass through each other."""

import bpy

from ... import api


def draw_tangle(layout: bpy.types.UILayout, context: bpy.types.Context, hand: api.Hand) -> None:
    """Draw the first tangle in a hand's animation with the button that mends it, if there is one."""
