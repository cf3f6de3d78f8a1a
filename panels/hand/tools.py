"""The panels for animating, fingertips, tweaks and the hand's tables."""

from math import degrees

import bpy

from ...api.hand.interface import table_of, tweak_bones
from ...api.interface import bone_collection
from ...operators.base import posable_hand
from ...operators.hand.anatomy import draft_of
from ...rig.anatomy.hand import editing
from ...rig.anatomy.hand.controls import FINGERS, JOINTS
from ...rig.anatomy.hand.default import default_table
from ...rig.anatomy.hand.pose import digit_of
from ...rig.anatomy.hand.table import HandTable
from ..common import HandPanel, draw_button, settings, usable_hand
from .tangles import draw_tangle


def shown_table() -> HandTable:
    """Return the active hand's tables in metres, with the edits that are not built yet."""
    hand = usable_hand(bpy.context)
    return (draft_of(hand) or table_of(hand)) if hand else default_table()


def curves_of(table: HandTable, axis: str) -> list[str]:
    """Return the names of an axis's curves. There are two at most."""
    return [name for name in editing.curves(table) if name.partition(".")[0] == axis]


class NATURAL_HAND_PT_animate(HandPanel):
    bl_label = "Animate"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        row = column.row(align=True)
        draw_button(row, "add_life", "Add Life", "FORCE_WIND")
        draw_button(row, "untangle", "Untangle", "MOD_SIMPLIFY")
        row = column.split(factor=0.36, align=True)
        draw_button(row, "pin", "Pin", "PINNED")
        draw_button(row, "rest_on_surface", "Rest on Surface", "TRIA_DOWN_BAR")
        # Any higher, it would push the sliders from under the mouse as it comes and goes.
        draw_tangle(self.layout, context, posable_hand(context))


class NATURAL_HAND_PT_fingertips(HandPanel):
    bl_label = "Fingertips"
    bl_parent_id = "NATURAL_HAND_PT_more"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        row = layout.row()
        row.prop(state, "show_tips")
        row.prop(state, "offsets")
        row = layout.row(align=True)
        row.prop(state, "digit", text="")
        for target, text in (("CURSOR", "To Cursor"), ("OBJECT", "To Object")):
            draw_button(
                row, "move_fingertip", text, digit=state.digit, target=target, offsets=state.offsets
            )
        column = layout.column(align=True)
        column.label(text="Thumb Touches")
        row = column.row(align=True)
        for finger in FINGERS:
            draw_button(row, "touch", finger.title(), finger=finger)


class NATURAL_HAND_PT_tweaks(HandPanel):
    bl_label = "Tweaks"
    bl_parent_id = "NATURAL_HAND_PT_more"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state, hand = self.layout, settings(context), posable_hand(context)
        relaxed = hand.limits_relaxed
        draw_button(
            layout,
            "relax_limits",
            "Relax Limits",
            "CHECKBOX_HLT" if relaxed else "CHECKBOX_DEHLT",
            relaxed=not relaxed,
        )
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(state, "digit", text="")
        for text in ("  Bend", "  Twist", "  Side"):
            row.label(text=text)
        for name, bone in tweak_bones(hand).items():
            if digit_of(name) == state.digit:
                row = column.row(align=True)
                row.label(text=JOINTS[name])
                for index in range(3):
                    row.prop(bone, "rotation_euler", index=index, text="")
        row = layout.row(align=True)
        collection = bone_collection(hand.rig, "Tweaks")
        if collection:
            row.prop(collection, "is_visible", text="Show Bones", toggle=True)
        draw_button(row, "reset", "Reset", "LOOP_BACK", controls="TWEAKS")


class NATURAL_HAND_PT_tables(HandPanel):
    bl_label = "Anatomy"
    bl_parent_id = "NATURAL_HAND_PT_setup"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        row = layout.row(align=True)
        row.operator_menu_enum("natural_hand.apply_profile", "profile", text="Profile")
        draw_button(row, "load_profile", "", "FILE_FOLDER")
        draw_button(row, "save_profile", "", "FILE_TICK")
        layout.prop(state, "show_axes")
        layout.prop(state, "axis", text="")
        column = layout.column(align=True)
        column.enabled = state.axis in editing.axis_rows(shown_table())
        for field in ("low", "high", "obliquity", "twist", "shift"):
            column.prop(state, field)
        row = layout.row(align=True)
        row.label(text="Lock")
        row.prop(state, "lock", expand=True)
        self._draw_curves(context)
        row = layout.row(align=True)
        draw_button(row, "rebuild", "Rebuild", "FILE_REFRESH")
        draw_button(row, "revert_tables", "Revert", "LOOP_BACK")

    def _draw_curves(self, context: bpy.types.Context) -> None:
        state, table = settings(context), shown_table()
        curves, row = editing.curves(table), self.layout.row()
        for place, name in enumerate(curves_of(table, state.axis)):
            kind = name.partition(".")[2]
            is_limit = kind in ("radial", "ulnar")
            column = row.column(align=True)
            column.label(text=f"By {kind.replace('_', ' ')}" if "_" in kind else kind.title())
            for index, x in enumerate(curves[name].x):
                point = column.row(align=True)
                point.enabled = is_limit or abs(x) > 1e-9  # Zero is the relaxed hand.
                point.prop(
                    state,
                    f"{'shares' if is_limit else 'angles'}_{place}",
                    index=index,
                    text=f"At {degrees(x):.0f}°",
                )
