"""The panel that picks props up, carries them and puts them down."""

import bpy

from ...operators.grip.options import selected_props
from ...operators.reach.handling import Handling
from ..body import BodyPanel
from ..common import draw_button, settings, values_of


class NATURAL_HAND_PG_handling(Handling, bpy.types.PropertyGroup):
    """The options of the next such move."""


class NATURAL_HAND_PT_handling(BodyPanel):
    bl_label = "Pick Up and Carry"
    bl_options = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).handling
        options, selected = values_of(state, Handling.FIELDS), selected_props(context)
        layout.row(align=True).prop(state, "side", expand=True)
        row = layout.row()
        row.scale_y = 1.3
        text, icon = (
            (f"Pick Up {selected[0].name}", "LINKED") if selected else ("Pick Up", "EYEDROPPER")
        )
        draw_button(row, "key_pick_up", text, icon, wait=not selected, **options)
        column = layout.column(align=True)
        for pair in (
            (("MOUTH", "Drink"), ("BODY", "Hold")),
            (("CURSOR", "To Cursor"), ("OBJECT", "To Object")),
        ):
            row = column.row(align=True)
            for target, text in pair:
                draw_button(row, "key_carry", text, target=target, **options)
        draw_button(column, "key_hand_over", "Hand Over", "COMMUNITY", **options)
        row = layout.row(align=True)
        row.scale_y = 1.3
        draw_button(row, "key_put_down", "Put Down", "EYEDROPPER", wait=True, **options)
        draw_button(row, "key_put_down", "", "PIVOT_CURSOR", target="CURSOR", **options)
        row = layout.row(align=True)
        draw_button(row, "key_sit", "Sit", target="OBJECT" if selected else "BODY", **options)
        draw_button(row, "key_stand", "Stand", **options)
        draw_button(row, "key_return", "Return", **options)


class NATURAL_HAND_PT_handling_details(BodyPanel):
    bl_label = "Details"
    bl_parent_id = "NATURAL_HAND_PT_handling"

    def draw(self, context: bpy.types.Context) -> None:
        state = settings(context).handling
        self.layout.prop(state, "duration", text="Frames" if state.duration else "Frames (auto)")
        state.draw_details(self.layout)
