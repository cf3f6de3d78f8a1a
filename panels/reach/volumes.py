"""The panel of reachable volumes, with their legend."""

from typing import Any

import bpy

from ... import api
from ...api.reach.interface import EFFORTS, Entry, are_outdated, has_regions, legend
from ...operators.grip.options import selected_props
from ...operators.reach.solve import Stance
from ...rig.anatomy.body.reach_strategy import Strategy
from ..body import BodyPanel
from ..common import draw_button, draw_message, settings, values_of
from .furniture_watch import watch
from .sidebar import ReachSection
from .volume_state import SHOW_FIELDS


class NATURAL_HAND_PT_volumes(ReachSection):
    bl_label = "Reach Volumes"
    bl_options = set()

    def draw_listed(
        self, context: bpy.types.Context, body: api.Body, listed: list[Strategy]
    ) -> None:
        layout, state = self.layout, settings(context).reach
        options, reaching = values_of(state, SHOW_FIELDS), state.reaching(body)
        furnished, is_nested = state.among_furniture, state.style == "REGIONS"
        by_effort = is_nested and state.shading == "EFFORT"
        listed = [each for each in listed if each.enabled or not is_nested]
        displaced = watch.displaced(body) if furnished else ()
        entries = legend(reaching, listed, furnished=furnished, displaced=displaced)
        row = layout.row(align=True)
        row.scale_y = 1.3
        draw_button(row, "show_reach", "Show Reach", "SPHERE", **options)
        draw_button(row, "hide_reach", "", "HIDE_ON")
        layout.prop(state, "among_furniture")
        is_built = any(each.size is not None for each in entries)
        if is_nested and (is_built or has_regions(reaching)):
            column = layout.column(align=True)
            column.row(align=True).prop(state, "shading", expand=True)
            column.row(align=True).prop(state, "cut", expand=True)
        if is_built and by_effort:
            self._draw_efforts()
        elif is_built or not is_nested:
            self._draw_legend(entries, options)
        if stale := next((each.stale for each in entries if each.stale), None):
            text = f"Stale: the {stale} changed. Show Reach builds it again."
            draw_message(layout, context, text, "ERROR")
        elif is_nested and are_outdated(reaching, furnished=furnished, by_effort=by_effort):
            text = "Shown for other strategies or options. Show Reach draws it again."
            draw_message(layout, context, text, "ERROR")

    def _draw_efforts(self) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for each in EFFORTS:
            row = grid.row(align=True)
            row.template_node_socket(color=(*each.colour, 1))
            row.label(text=each.label)

    def _draw_legend(self, entries: list[Entry], options: dict[str, Any]) -> None:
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


class NATURAL_HAND_PT_volume_tools(BodyPanel):
    bl_label = "Slice, Colour and Export"
    section = "REACH"
    bl_parent_id = "NATURAL_HAND_PT_volumes"

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).reach
        stance = values_of(state, (*Stance.FIELDS, "among_furniture"))
        look = stance | values_of(state, ("shading", "render"))
        row = layout.split(factor=0.3, align=True)
        row.label(text="Slice")
        for axis in "XYZ":
            draw_button(row, "slice_reach", axis, axis=axis, **look)
        column = layout.column(align=True)
        look |= {"object": "" if selected_props(context) else state.object, "cell": state.cell}
        draw_button(column, "paint_reach", "Colour Object", "BRUSH_DATA", **look)
        row = column.row(align=True)
        draw_button(row, "export_reach", "Mesh", "EXPORT", **stance)
        draw_button(row, "export_reach_report", "Report", "EXPORT", **stance)
        column = layout.column(align=True)
        column.row(align=True).prop(state, "style", expand=True)
        column.prop(state, "cell", text="Cell" if state.cell else "Cell (auto)")
        column.prop(state, "render")
        draw_button(layout, "clear_reach", "Clear Volumes", "X")
