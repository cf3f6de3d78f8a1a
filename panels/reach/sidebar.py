"""The panels of reach: the target and the strategies."""

from typing import TYPE_CHECKING

import bpy

from ... import api
from ...api.reach.interface import is_shipped, strategies_of
from ...operators.body.pose import posable_body
from ...operators.layering import draw_choice
from ...operators.reach.solve import Keying, ReachTarget
from ...rig.anatomy.body.reach_strategy import Strategy
from ..body import BodyPanel
from ..common import draw_button, draw_message, draw_object_field, settings, values_of
from .volume_state import VolumeOptions


class NATURAL_HAND_PG_reach(ReachTarget, Keying, VolumeOptions, bpy.types.PropertyGroup):
    """The options of the next reach."""

    if not TYPE_CHECKING:
        show_handle: bpy.props.BoolProperty(
            name="Drag Handle", description="Show a handle on the part, to drag to a target"
        )


class NATURAL_HAND_PT_reach(BodyPanel):
    bl_label = "Reach"
    section = "REACH"
    bl_options = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).reach
        column = layout.column(align=True)
        column.row(align=True).prop(state, "side", expand=True)
        row = column.row(align=True)
        row.prop(state, "part", text="")
        row.prop(state, "seated", toggle=True)
        if state.seated:
            column.prop(state, "seat_height", text="Seat" if state.seat_height else "Seat (auto)")
        column = layout.column(align=True)
        column.row(align=True).prop(state, "target", expand=True)
        options = values_of(state, ReachTarget.AIM_FIELDS)
        if state.target == "LOCATION":
            column.prop(state, "show_handle", toggle=True, icon="GIZMO")
        elif state.target == "OBJECT":
            options["object"] = draw_object_field(column, context, state, "object")
        layout.prop(state, "duration", text="Frames" if state.duration else "Frames (auto)")
        row = layout.row(align=True)
        row.scale_y = 1.3
        if state.target != "LOCATION":
            draw_button(row, "reach", "Pose", "CON_KINEMATIC", **options)
        options |= values_of(state, Keying.KEY_FIELDS)
        draw_button(row, "key_reach", "Key Reach", "KEY_HLT", **options)


class NATURAL_HAND_PT_reach_details(BodyPanel):
    bl_label = "Details"
    section = "REACH"
    bl_parent_id = "NATURAL_HAND_PT_reach"

    def draw(self, context: bpy.types.Context) -> None:
        state, column = settings(context).reach, self.layout.column(align=True)
        if state.target != "LOCATION":
            column.prop(state, "orient")
        column.prop(state, "closest")
        draw_choice(state, self.layout, "using")
        state.draw_keying(self.layout)


class ReachSection(BodyPanel):
    """A panel that lists the strategies."""

    section = "REACH"

    def draw(self, context: bpy.types.Context) -> None:
        body, state = posable_body(context), settings(context).reach
        try:
            listed = [each for each in strategies_of(body) if each.seated == state.seated]
            self.draw_listed(context, body, listed)
        except api.NaturalHandError as error:
            draw_message(self.layout, context, str(error), "ERROR")
            draw_button(self.layout, "clear_reach", "Clear Volumes", "X")

    def draw_listed(
        self, context: bpy.types.Context, body: api.Body, listed: list[Strategy]
    ) -> None:
        """Draw the standing strategies, or the seated ones."""
        raise NotImplementedError


class NATURAL_HAND_PT_strategies(ReachSection):
    bl_label = "Reach Strategies"

    def draw_listed(
        self, context: bpy.types.Context, body: api.Body, listed: list[Strategy]
    ) -> None:
        column = self.layout.column(align=True)
        for each in listed:
            row, name = column.row(align=True), each.name
            icon, action = ("CHECKBOX_HLT", "OFF") if each.enabled else ("CHECKBOX_DEHLT", "ON")
            draw_button(row, "order_strategy", "", icon, strategy=name, action=action)
            draw_button(row, "edit_strategy", each.label, strategy=name)
            if not is_shipped(each):
                draw_button(row, "save_strategy", "", "FILE_TICK", strategy=name)
                draw_button(row, "order_strategy", "", "X", strategy=name, action="REMOVE")
            row = row.row(align=True)
            row.enabled = each is not listed[0]
            draw_button(row, "order_strategy", "", "TRIA_UP", strategy=name, action="EARLIER")
        draw_button(self.layout, "load_strategy", "Load", "FILE_FOLDER")
