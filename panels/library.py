"""The posture browser, its menu, and the pie of common postures."""

from typing import Any

import bpy

from ..api.library.interface import posture_library
from ..presets import shipped_postures
from ..presets.posture_file import Posture
from .common import (
    HandPanel,
    draw_button,
    draw_message,
    draw_posture,
    settings,
    usable_hand,
)
from .posture_grid import draw_scrolling

_EMPTY = {
    "ALL": "No posture matches.",
    "FAVOURITES": "Click the star beside a posture to keep it here.",
    "RECENT": "The postures that you apply will show here.",
}
_PIE = ("HALT", "FIST", "CUP", "GRASP", "INACTIVE", "POINT", "EMPTY", "PINCH_INDEX")
"""West, east, south, north and then the corners: as on the motion pad, where that can be."""
_recent_order: list[str] = []
"""The recent postures as they were first shown, so that none jumps from under a click."""


def matching(text: str, category: str, shelf: str = "ALL") -> list[Posture]:
    """Return the postures that pass the browser's filters."""
    library = posture_library(thorough=False)
    found = [each for each in library.search(text) if category in ("", each.category)]
    if shelf == "ALL":
        return found
    marks, passed = library.marks.refresh(), {each.name for each in found}
    marked = map(library.postures.get, marks.recent if shelf == "RECENT" else marks.favourites)
    return [each for each in marked if each and each.name in passed]


def _browsed(state: Any) -> list[Posture]:
    found = matching(state.filter, state.category, state.shelf)
    if state.shelf != "RECENT":
        _recent_order.clear()
        return found
    _recent_order[:0] = [each.name for each in found if each.name not in _recent_order]
    return sorted(found, key=lambda each: _recent_order.index(each.name))


class NATURAL_HAND_PT_browser(HandPanel):
    bl_label = "Library"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(state, "filter", text="", icon="VIEWZOOM")
        draw_button(row, "save_posture", "", "ADD")
        row.menu("NATURAL_HAND_MT_library", text="", icon="DOWNARROW_HLT")
        column.prop(state, "category", text="", icon="FILTER", placeholder="Category")
        column.row(align=True).prop(state, "shelf", expand=True)

        if postures := _browsed(state):
            draw_scrolling(layout, context, postures)
        else:
            is_filtered = state.filter.strip() or state.category
            draw_message(layout, context, _EMPTY["ALL" if is_filtered else state.shelf], "INFO")
        problems = posture_library(thorough=False).problems
        for problem in problems[:3]:
            draw_message(layout, context, problem, "ERROR")
        if len(problems) > 3:
            layout.label(text=f"{len(problems) - 3} more files do not load")


class NATURAL_HAND_MT_library(bpy.types.Menu):
    bl_label = "Library"

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        draw_button(layout, "rename_posture", "Rename...")
        draw_button(layout, "delete_posture", "Delete...", "TRASH")
        layout.separator()
        draw_button(layout, "import_postures", "Import...", "IMPORT")
        draw_button(layout, "export_posture", "Export...", "EXPORT")
        draw_button(layout, "refresh_postures", "Refresh", "FILE_REFRESH")
        layout.separator()
        category = settings(context).category
        draw_button(
            layout, "publish_postures", "Publish as Pose Assets", "ASSET_MANAGER", category=category
        )
        layout.operator("wm.call_menu_pie", text="Pie Menu").name = "NATURAL_HAND_MT_pie"


class NATURAL_HAND_MT_pie(bpy.types.Menu):
    bl_label = "Hand Postures"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return usable_hand(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        pie = self.layout.menu_pie()
        for name in _PIE:
            draw_posture(pie, context, name, shipped_postures.postures()[name].label)
