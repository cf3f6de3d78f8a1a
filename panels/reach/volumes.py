"""The panel of reachable volumes, with their legend."""

from typing import Any

import bpy

from ... import api
from ...api.reach.interface import Entry, legend
from ...operators.grip.options import selected_props
from ...operators.reach.solve import Stance
from ...rig.anatomy.body.reach_strategy import Strategy
from ..common import draw_button, draw_message, settings, values_of
from .sidebar import ReachSection


class NATURAL_HAND_PT_volumes(ReachSection):
    bl_label = "Reach Volumes"

    def draw_listed(
        self, context: bpy.types.Context, body: api.Body, listed: list[Strategy]
    ) -> None:
        layout, state = self.layout, settings(context).reach
        stance = values_of(state, Stance.FIELDS)
        options = stance | values_of(state, ("cell", "style", "render"))
        row = layout.row(align=True)
        row.scale_y = 1.3
        draw_button(row, "show_reach", "Show Reach", "SPHERE", **options)
        draw_button(row, "hide_reach", "", "HIDE_ON")
        self._draw_legend(context, legend(state.reaching(body), listed), options)
        column = layout.column(align=True)
        column.row(align=True).prop(state, "style", expand=True)
        column.prop(state, "cell", text="Cell" if state.cell else "Cell (auto)")
        column.prop(state, "render")
        row = layout.split(factor=0.3, align=True)
        row.label(text="Slice")
        for axis in "XYZ":
            draw_button(row, "slice_reach", axis, axis=axis, render=state.render, **stance)
        column = layout.column(align=True)
        name = "" if selected_props(context) else state.object
        draw_button(column, "paint_reach", "Colour Object", "BRUSH_DATA", object=name, **options)
        row = column.row(align=True)
        draw_button(row, "export_reach", "Mesh", "EXPORT", **stance)
        draw_button(row, "export_reach_report", "Report", "EXPORT", **stance)
        draw_button(layout, "clear_reach", "Clear Volumes", "X")

    def _draw_legend(
        self, context: bpy.types.Context, entries: list[Entry], options: dict[str, Any]
    ) -> None:
        column = self.layout.column(align=True)
        for each in entries:
            row, name = column.row(align=True), each.strategy.name
            row.template_node_socket(color=(*each.strategy.colour, 1))
            row.label(text=each.strategy.label, translate=False)
            row = row.row(align=True)
            row.alignment, row.alert = "RIGHT", bool(each.stale)
            row.label(text="" if each.size is None else f"{each.size:.3g} m³")
            if each.is_shown:
                sided = {field: options[field] for field in ("side", "part")}
                draw_button(row, "hide_reach", "", "HIDE_OFF", strategy=name, **sided)
            else:
                draw_button(row, "show_reach", "", "HIDE_ON", strategy=name, **options)
        if stale := next((each.stale for each in entries if each.stale), None):
            text = f"Stale: the {stale} changed. Show Reach builds it again."
            draw_message(self.layout, context, text, "ERROR")
