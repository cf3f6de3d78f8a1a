"""The posture browser, its menu, and the pie of common postures."""

from collections.abc import Mapping
from typing import Any

import bpy
import bpy.utils.previews

from ..api.library.interface import posture_library
from ..presets import shipped_postures
from ..presets.posture_file import Posture
from ..presets.user_postures import key_of
from .common import HandPanel, draw_button, draw_message, draw_posture, settings, usable_hand

_ROWS, _CELL_WIDTH = 4, 105
_PIE = ("HALT", "FIST", "CUP", "GRASP", "INACTIVE", "POINT", "EMPTY", "PINCH_INDEX")
"""West, east, south, north and then the corners: as on the motion pad, where that can be."""
_previews: list[Any] = []


def release_previews() -> None:
    """Free the thumbnails."""
    while _previews:
        bpy.utils.previews.remove(_previews.pop())


def _icon(posture: Posture) -> int:
    """Load a thumbnail when it is first shown, and again if its file has changed."""
    try:
        key = f"{posture.thumbnail}:{posture.thumbnail.stat().st_mtime_ns}"
    except OSError:
        return 0
    if not _previews:
        _previews.append(bpy.utils.previews.new())
    loaded = _previews[0]
    return int((loaded.get(key) or loaded.load(key, str(posture.thumbnail), "IMAGE", True)).icon_id)


def matching(text: str, category: str) -> list[Posture]:
    """Return the postures that pass the browser's filters."""
    text = key_of(text)
    return [
        posture
        for key, posture in posture_library(thorough=False).postures.items()
        if category in ("", posture.category) and (text in key or text in posture.label.casefold())
    ]


def _columns(context: bpy.types.Context) -> int:
    width = context.region.width / context.preferences.system.ui_scale - 30
    return max(2, int(width) // _CELL_WIDTH)


def draw_thumbnails(
    layout: bpy.types.UILayout,
    context: bpy.types.Context,
    shown: list[Posture],
    notes: Mapping[str, str],
) -> None:
    """Draw postures with buttons that apply them, and a note under some, by name."""
    grid = layout.grid_flow(row_major=True, columns=_columns(context), even_columns=True)
    for posture in shown:
        cell = grid.column(align=True)
        box = cell.box().column(align=True)
        box.template_icon(icon_value=_icon(posture), scale=4.4)
        if posture.name in notes:
            note = box.row()
            note.alignment = "CENTER"
            note.label(text=notes[posture.name])
        row = cell.row(align=True)
        draw_posture(row, context, posture.name, posture.label)
        draw_posture(row, context, posture.name, "", drag=True)
    for _ in range(_columns(context) - len(shown) if shown else 0):  # One alone keeps its size.
        grid.label()


class NATURAL_HAND_PT_browser(HandPanel):
    bl_label = "Library"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        row = layout.row(align=True)
        row.prop(state, "filter", text="", icon="VIEWZOOM")
        row.prop(state, "category", text="", icon="FILTER", placeholder="Category")
        draw_button(row, "save_posture", "", "ADD")
        row.menu("NATURAL_HAND_MT_library", text="", icon="DOWNARROW_HLT")

        found = matching(state.filter, state.category)
        size = _columns(context) * _ROWS
        pages = max(1, -(-len(found) // size))
        first = (min(state.page, pages) - 1) * size
        draw_thumbnails(layout, context, found[first : first + size], {})
        if not found:
            layout.label(text="No posture matches")
        if pages > 1:
            row = layout.split(factor=0.75)
            row.prop(state, "page")
            row.label(text=f"of {pages}")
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
