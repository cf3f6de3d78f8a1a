"""The panels of a catch."""

from typing import TYPE_CHECKING

import bpy

from ...operators.throw.catch import Catching
from ..body import BodyPanel
from ..common import draw_button, draw_object_field, settings, values_of


class NATURAL_HAND_PG_catch(Catching, bpy.types.PropertyGroup):
    """The options of the next catch."""

    if not TYPE_CHECKING:
        throws: bpy.props.IntProperty(
            name="Throws", description="In a game of catch", default=4, min=1, soft_max=12, max=200
        )


class NATURAL_HAND_PT_catch(BodyPanel):
    bl_label = "Catch"
    section = "THROW"
    bl_options = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state, throw = self.layout, settings(context).catch, settings(context).throw
        layout.row(align=True).prop(state, "side", expand=True)
        row = layout.split(factor=0.3, align=True)
        row.label(text="Ball")
        ball = draw_object_field(row, context, throw, "ball")
        row = layout.row()
        row.scale_y = 1.3
        draw_button(
            row, "catch", "Catch", "KEY_HLT", ball=ball, **values_of(state, Catching.FIELDS)
        )
        row = layout.split(factor=0.5, align=True)
        row.prop(state, "throws")
        options = values_of(throw, ("upper", "side"))
        draw_button(row, "play_catch", "Play Catch", ball=ball, throws=state.throws, **options)


class NATURAL_HAND_PT_catch_details(BodyPanel):
    bl_label = "Details"
    section = "THROW"
    bl_parent_id = "NATURAL_HAND_PT_catch"

    def draw(self, context: bpy.types.Context) -> None:
        settings(context).catch.draw_details(self.layout)
