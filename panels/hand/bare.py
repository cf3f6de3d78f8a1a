"""The buttons of Rig Hand: starting it, its markers, and correcting what it has rigged."""

import bpy

from ... import api
from ...api.bare.interface import Subject, is_rigged, may_concern, palm_doubt
from ...operators.hand.bare import chosen_subject
from ..common import Sidebar, draw_button, draw_message

_MIRRORS = {"L": "Left to Right", "R": "Right to Left"}


def usable_subject(context: bpy.types.Context) -> Subject | None:
    """Return the meshes that the selection stands for, if they may have markers or our bones."""
    try:
        return chosen_subject(context) if may_concern(context.active_object) else None
    except api.NaturalHandError:
        return None


def draw_rig_buttons(layout: bpy.types.UILayout) -> None:
    """Draw the ways to start on a mesh that has no finger bones."""
    column = layout.column(align=True)
    for operator, text, icon in (
        ("rig_hands", "Rig Hand", "BONE_DATA"),
        ("show_markers", "Markers", "EMPTY_AXIS"),
    ):
        row = column.row(align=True)
        draw_button(row, operator, text, icon)
        draw_button(row, operator, "", "EYEDROPPER", wait=True)


def draw_markers(layout: bpy.types.UILayout, context: bpy.types.Context, subject: Subject) -> None:
    """Draw what can be done while the markers show."""
    text = "Drag the markers onto the joints. The arrow must leave the palm."
    draw_message(layout, context, text, "INFO")
    row = layout.row(align=True)
    row.label(text="Digits")
    for count in (2, 3, 4, 5):
        draw_button(row, "show_markers", str(count), digits=count)
    column = layout.column(align=True)
    draw_button(column, "flip_rigged_palm", "Flip Palm", "ARROW_LEFTRIGHT")
    for side in sorted(subject.guides):
        draw_button(column, "mirror_markers", f"Mirror {_MIRRORS[side]}", "MOD_MIRROR", side=side)
    row = layout.row(align=True)
    row.scale_y = 1.3
    draw_button(row, "rig_hands", "Rebuild" if is_rigged(subject) else "Rig Hand", "CHECKMARK")
    draw_button(row, "hide_markers", "Cancel")


def draw_doubt(layout: bpy.types.UILayout, context: bpy.types.Context, subject: Subject) -> None:
    """Say that a palm's side is a guess, until the user has settled it."""
    if doubt := palm_doubt(subject):
        draw_message(layout, context, doubt, "QUESTION")
        row = layout.row(align=True)
        draw_button(row, "flip_rigged_palm", "Flip Palm")
        draw_button(row, "show_markers", "Markers")


class NATURAL_HAND_PT_rigged(Sidebar):
    bl_label = "Finger Bones"
    bl_parent_id = "NATURAL_HAND_PT_setup"
    section = "HAND"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        subject = usable_subject(context)
        return bool(subject and is_rigged(subject) and not subject.guides)

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        draw_button(column, "show_markers", "Correct Joints", "EMPTY_AXIS")
        draw_button(column, "flip_rigged_palm", "Flip Palm", "ARROW_LEFTRIGHT")
        row = column.row(align=True)
        draw_button(row, "rig_hands", "Rig Again", "FILE_REFRESH")
        draw_button(row, "rig_hands", "", "EYEDROPPER", wait=True)
        draw_button(self.layout, "unrig_hands", "Remove", "X")
