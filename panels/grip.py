"""The panel for gripping props and carrying them."""

from typing import TYPE_CHECKING

import bpy

from ..operators.base import posable_hand
from ..operators.grip import last_report, move_property, squeeze_property, style_property
from .common import HandPanel, draw_button, draw_message, draw_object_field, settings, values_of


class NATURAL_HAND_PG_grip(bpy.types.PropertyGroup):
    """The options of the next grip. After one that fails there is no redo panel to change them."""

    if not TYPE_CHECKING:
        prop: bpy.props.StringProperty(
            name="Prop", description="The object to grip; if empty, the selected one"
        )
        style: style_property()
        move: move_property()
        squeeze: squeeze_property()


class NATURAL_HAND_PT_grip(HandPanel):
    bl_label = "Grip"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).grip
        prop = draw_object_field(layout, context, state, "prop")
        column = layout.column(align=True)
        column.prop(state, "style", text="")
        column.prop(state, "squeeze")
        column = layout.column(align=True)
        column.label(text="Move")
        column.row(align=True).prop(state, "move", expand=True)
        row = layout.row()
        row.scale_y = 1.3
        options = values_of(state, ("style", "move", "squeeze"))
        draw_button(row, "grip", "Grip", "VIEW_PAN", prop=prop, **options)
        if last_report:
            draw_message(layout, context, " ".join(last_report), "INFO")
        column = layout.column(align=True)
        row = column.row(align=True)
        draw_button(row, "pick_up", "Pick Up", "LINKED", prop=prop)
        draw_button(row, "release", "Release", "UNLINKED")
        row = column.row(align=True)
        draw_button(row, "mend_holds", "Mend", "FILE_REFRESH")
        draw_button(row, "clear_holds", "Clear", "X", prop=prop)
        for held in posable_hand(context).held():
            layout.label(text=f"Holds {held.name}", icon="LINKED", translate=False)
