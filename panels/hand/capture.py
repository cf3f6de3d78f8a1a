"""The panels for like poses and for recordings."""

import bpy

from ...api.library.interface import posture_library
from ...operators.library.similarity import found
from ...presets.user_postures import key_of
from ..common import HandPanel, draw_button, settings
from ..posture_grid import draw_thumbnails


class NATURAL_HAND_PT_similar(HandPanel):
    bl_label = "Similar"
    bl_parent_id = "NATURAL_HAND_PT_more"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        column = layout.column(align=True)
        row = column.row(align=True)
        draw_button(row, "find_similar", "In Library", "VIEWZOOM", digits=state.digits)
        draw_button(row, "find_in_animation", "In Animation", "MARKER_HLT")
        row = column.row(align=True)
        draw_button(row, "compare", "Compare")
        draw_button(row, "export_distances", "Table", category=state.category)
        known = posture_library(thorough=False).postures
        notes = {name: note for name, note in found if key_of(name) in known}
        draw_thumbnails(layout, context, [known[key_of(name)] for name in notes], notes)


class NATURAL_HAND_PT_capture(HandPanel):
    bl_label = "Capture"
    bl_parent_id = "NATURAL_HAND_PT_more"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        draw_button(row, "import_capture", "From File", "IMPORT")
        draw_button(row, "capture_armature", "From Armature", "ARMATURE_DATA")
        draw_button(self.layout, "spell", "Spell", "SORTALPHA")
