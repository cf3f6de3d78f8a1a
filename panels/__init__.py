"""What the add-on draws: the sidebar, the Add menu's entry and the motion pad."""

from typing import Any

import bpy

from . import pad, sidebar

CLASSES: tuple[Any, ...] = (
    sidebar.NATURAL_HAND_PT_hand,
    sidebar.NATURAL_HAND_PT_postures,
    sidebar.NATURAL_HAND_PT_more_postures,
    sidebar.NATURAL_HAND_PT_parameters,
    sidebar.NATURAL_HAND_PT_offsets,
    pad.NATURAL_HAND_GT_pad,
    pad.NATURAL_HAND_GGT_pad,
)


def _draw_add_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("natural_hand.add_hand", text="Natural Hand", icon="VIEW_PAN")


def register() -> None:
    """Add all of the interface that is not a class."""
    bool_property: Any = bpy.props.BoolProperty
    show_pad = bool_property(
        name="Motion Pad",
        description="Show the pad beside this sidebar. Drag on it to pose the whole hand",
        default=True,
    )
    setattr(bpy.types.WindowManager, sidebar.SHOW_PAD, show_pad)
    bpy.types.VIEW3D_MT_armature_add.append(_draw_add_entry)


def unregister() -> None:
    """Remove what ``register`` added."""
    bpy.types.VIEW3D_MT_armature_add.remove(_draw_add_entry)
    delattr(bpy.types.WindowManager, sidebar.SHOW_PAD)
