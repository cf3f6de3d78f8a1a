"""What the add-on draws: the sidebar, the Add menu's entry and the motion pad."""

import bpy

from . import pad, sidebar

CLASSES = (
    sidebar.NATURAL_HAND_PT_hand,
    sidebar.NATURAL_HAND_PT_postures,
    sidebar.NATURAL_HAND_PT_more_postures,
    sidebar.NATURAL_HAND_PT_parameters,
    sidebar.NATURAL_HAND_PT_offsets,
    pad.NATURAL_HAND_GT_pad,
    pad.NATURAL_HAND_GGT_pad,
)
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(CLASSES)


def _draw_add_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("natural_hand.add_hand", text="Natural Hand", icon="VIEW_PAN")


def register() -> None:
    """Add the interface to Blender."""
    show_pad = bpy.props.BoolProperty(
        name="Motion Pad",
        description="Show the pad beside this sidebar. Drag on it to pose the whole hand",
        default=True,
    )
    setattr(bpy.types.WindowManager, sidebar.SHOW_PAD, show_pad)
    _register_classes()
    bpy.types.VIEW3D_MT_armature_add.append(_draw_add_entry)


def unregister() -> None:
    """Remove the interface."""
    bpy.types.VIEW3D_MT_armature_add.remove(_draw_add_entry)
    _unregister_classes()
    delattr(bpy.types.WindowManager, sidebar.SHOW_PAD)
