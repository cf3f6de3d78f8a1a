"""The panels of a throw."""

from typing import TYPE_CHECKING

import bpy

from ...api.throw.interface import default_target
from ...operators.layering import draw_choice
from ...operators.throw import Throwing
from ..body import BodyPanel, usable_body
from ..common import draw_button, draw_message, draw_object_field, settings, values_of
from .preview import preview


def _switch_preview(state: Throwing, context: bpy.types.Context) -> None:
    preview.forget()
    if (body := usable_body(context)) and not settings(context).throw.is_property_set("location"):
        state.location = default_target(body)


class NATURAL_HAND_PG_throw(Throwing, bpy.types.PropertyGroup):
    """The options of the next throw."""

    if not TYPE_CHECKING:
        show_preview: bpy.props.BoolProperty(
            name="Preview",
            description="Draw the wrist's path and the ball's arc, with handles to drag",
            update=_switch_preview,
        )


class NATURAL_HAND_PT_throw(BodyPanel):
    bl_label = "Throw"
    bl_options = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).throw
        options = values_of(state, Throwing.FIELDS)
        column = layout.column(align=True)
        column.row(align=True).prop(state, "side", expand=True)
        column.prop(state, "upper", text="")
        column.prop(state, "lower", text="")
        row = layout.split(factor=0.22, align=True)
        row.label(text="Ball")
        options["ball"] = draw_object_field(row, context, state, "ball")
        column = layout.column(align=True)
        column.row(align=True).prop(state, "target", expand=True)
        if state.target == "OBJECT":
            column.prop_search(state, "object", context.scene, "objects", text="")
        if state.is_property_set("location"):
            options["location"] = state.location
        layout.prop(
            state, "release_frame", text=f"Release{'' if state.release_frame else ' (auto)'}"
        )
        state.draw_pace(layout)
        draw_choice(state, layout, "using")
        split = layout.split(factor=0.34)
        split.scale_y = 1.3
        split.prop(state, "show_preview", toggle=True)
        row = split.row(align=True)
        draw_button(row, "throw", "Key Throw", "KEY_HLT", **options)
        draw_button(row, "clear_throws", "", "X", ball=options["ball"])
        if state.show_preview and preview.problem:
            draw_message(layout, context, preview.problem, "ERROR")


class NATURAL_HAND_PT_throw_details(BodyPanel):
    bl_label = "Details"
    bl_parent_id = "NATURAL_HAND_PT_throw"

    def draw(self, context: bpy.types.Context) -> None:
        settings(context).throw.draw_keying(self.layout)
        settings(context).throw.draw_details(self.layout)
        draw_button(self.layout, "learn_throw", "Learn Style", "ARMATURE_DATA")
