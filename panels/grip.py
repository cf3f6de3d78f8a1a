"""The panel for gripping props and carrying them."""

from typing import TYPE_CHECKING, Any

import bpy

from ..api.grip.interface import has_saved_grip, second_hand_influences
from ..operators.base import posable_hand
from ..operators.body.pose import active_body
from ..operators.grip.options import move_property, selected_props, squeeze_property, style_property
from ..operators.grip.take import last
from .common import (
    HandPanel,
    draw_button,
    draw_message,
    draw_object_field,
    draw_sides,
    settings,
    values_of,
)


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
    section = "BODY"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).grip
        if active_body(context):  # The top panel then has the choice in another section.
            draw_sides(layout, posable_hand(context))
        prop = draw_object_field(layout, context, state, "prop")
        column = layout.column(align=True)
        column.prop(state, "style", text="")
        column.prop(state, "squeeze")
        column = layout.column(align=True)
        column.label(text="Move")
        column.row(align=True).prop(state, "move", expand=True)
        options: dict[str, Any] = values_of(state, ("style", "squeeze")) | {"prop": prop}
        column = layout.column(align=True)
        for operator, text, icon, more in (
            ("grip", "Grip", "VIEW_PAN", {"move": state.move}),
            ("second_hand", "Second Hand", "CON_CHILDOF", {}),
        ):
            row = column.row(align=True)
            row.scale_y = 1.3 if more else 1.0
            draw_button(row, operator, text, icon, **options | more)
            draw_button(row, operator, "", "EYEDROPPER", **options | more, wait=True)
        if last.fields and last.fields["prop"] in context.scene.objects:
            _draw_last(layout, context)
        row = layout.row(align=True)
        draw_button(row, "save_grip", "Save Grip", "BOOKMARKS", prop=prop)
        chosen = [*selected_props(context), *filter(None, [context.scene.objects.get(prop)])]
        if chosen and has_saved_grip(chosen[0]):
            draw_button(row, "forget_grip", "", "X", prop=prop)
        self._draw_holds(context, prop)

    def _draw_holds(self, context: bpy.types.Context, prop: str) -> None:
        layout, hand = self.layout, posable_hand(context)
        column = layout.column(align=True)
        row = column.row(align=True)
        draw_button(row, "pick_up", "Attach Prop", "LINKED", prop=prop)
        draw_button(row, "release", "Let Go", "UNLINKED")
        row = column.row(align=True)
        draw_button(row, "mend_holds", "Mend Holds")
        draw_button(row, "clear_holds", "Clear Holds", prop=prop)
        for held in hand.held():
            layout.label(text=f"Holds {held.name}", icon="LINKED", translate=False)
        for text, holder, path in second_hand_influences(hand):
            layout.prop(holder, path, text=text, slider=True, translate=False)


def _draw_last(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    """Draw what the last grip came to, and the buttons that try another."""
    choice, column = last.fields["choice"], layout.column(align=True)
    row = column.row(align=True)
    row.enabled = last.choices > 1
    for step, text, icon in ((-1, "Previous", "TRIA_LEFT"), (1, "Next", "TRIA_RIGHT")):
        other = {"choice": (choice + step) % last.choices, "flip": False, "roll": 0, "slide": 0}
        draw_button(row, last.operator, text, icon, **last.fields | other, step=step)
    row = column.row(align=True)
    row.enabled = last.fields.get("move") != "NOTHING"
    flipped = last.fields | {"flip": not last.fields["flip"]}
    draw_button(row, last.operator, "Flip", "ARROW_LEFTRIGHT", **flipped)
    draw_message(layout, context, f"{choice + 1} of {last.choices}. {last.report}", "INFO")
