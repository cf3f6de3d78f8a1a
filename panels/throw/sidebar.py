"""The panels of a throw."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d, region_2d_to_location_3d
from mathutils import Vector

from ... import api
from ...api.throw.interface import likely_targets, proposal_for
from ...operators.grip.options import selected_props
from ...operators.layering import draw_choice
from ...operators.throw.options import Throwing, style_label
from ..body import BodyPanel, usable_body
from ..common import draw_button, draw_message, draw_object_field, settings, values_of
from .preview import preview

_MARGIN = 0.08
"""The share of the viewport's width and height that a new handle keeps from its edges."""


def _target_in_view(context: bpy.types.Context, body: api.Body) -> Any:
    """Return the furthest likely target that the viewport shows, or else the nearest to one."""
    targets, area = likely_targets(body), context.area
    if area is None or area.type != "VIEW_3D":
        return targets[0]
    view, regions = area.spaces.active.region_3d, {each.type: each for each in area.regions}
    region, size = regions["WINDOW"], Vector((regions["WINDOW"].width, regions["WINDOW"].height))
    covered = [regions[name].width if name in regions else 0 for name in ("TOOLS", "UI")]
    low = _MARGIN * size + Vector((covered[0], 0))
    high = (1 - _MARGIN) * size - Vector((covered[1], 0))
    for target in map(Vector, targets):
        pixel = location_3d_to_region_2d(region, view, target, default=size / 2)
        inside = [min(max(at, a), b) for at, a, b in zip(pixel[:], low[:], high[:], strict=True)]
        if inside == [*pixel[:]] and location_3d_to_region_2d(region, view, target):
            return target
    is_before = location_3d_to_region_2d(region, view, target) is not None
    return region_2d_to_location_3d(
        region, view, inside, target if is_before else view.view_location
    )


def _draw_proposal(layout: bpy.types.UILayout, context: bpy.types.Context, state: Any) -> None:
    with suppress(api.NaturalHandError):
        if body := usable_body(context):
            ball = next(iter(selected_props(context)), context.scene.objects.get(state.ball))
            target = state.chosen_target(context, body)
            style, speed = proposal_for(
                body, ball, getattr(target, "rig", target), state.speed or None
            )
            pace = "" if state.speed or state.timed else f", {speed:.0f} m/s"
            layout.label(text=f"{style_label(style)}{pace}")


def _switch_preview(state: Throwing, context: bpy.types.Context) -> None:
    preview.forget()
    if (body := usable_body(context)) and not settings(context).throw.is_property_set("location"):
        state.location = _target_in_view(context, body)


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
    section = "THROW"
    bl_options = set()

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context).throw
        options = values_of(state, Throwing.FIELDS) | {"to_hands": True}
        column = layout.column(align=True)
        column.row(align=True).prop(state, "side", expand=True)
        draw_choice(state, column, "upper")
        row = layout.split(factor=0.3, align=True)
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
        draw_choice(state, layout, "landing")
        if state.upper == "AUTO":
            _draw_proposal(layout, context, state)
        split = layout.split(factor=0.34)
        split.scale_y = 1.3
        split.prop(state, "show_preview", toggle=True)
        draw_button(split, "throw", "Key Throw", "KEY_HLT", **options)
        problem = preview.problem or (preview.paths.obstruction if preview.paths else "")
        if state.show_preview and problem:
            draw_message(layout, context, problem, "ERROR")


class NATURAL_HAND_PT_throw_details(BodyPanel):
    bl_label = "Details"
    section = "THROW"
    bl_parent_id = "NATURAL_HAND_PT_throw"

    def draw(self, context: bpy.types.Context) -> None:
        state = settings(context).throw
        state.draw_pace(self.layout)
        for name in ("lower", "using"):
            draw_choice(state, self.layout, name)
        state.draw_keying(self.layout)
        state.draw_details(self.layout)
        draw_button(self.layout, "learn_throw", "Learn Style", "ARMATURE_DATA")
