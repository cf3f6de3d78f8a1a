"""The interface's own state: filters, choices and the fields that edit a hand's tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..api.library.interface import posture_library
from ..operators.base import digits_property, hands_property
from ..operators.hand.anatomy import set_draft
from ..rig.anatomy.hand import editing
from ..rig.anatomy.hand.default import default_table
from ..rig.anatomy.hand.model import DIGITS
from ..rig.anatomy.hand.table import HandTable
from .body import NATURAL_HAND_PG_body_map
from .common import usable_hand
from .grip import NATURAL_HAND_PG_grip
from .hand.character import NATURAL_HAND_PG_bone_map
from .hand.tools import curves_of, shown_table
from .moves import survey
from .posture_grid import NATURAL_HAND_PG_row
from .reach.handling import NATURAL_HAND_PG_handling
from .reach.sidebar import NATURAL_HAND_PG_reach
from .throw.catch import NATURAL_HAND_PG_catch
from .throw.sidebar import NATURAL_HAND_PG_throw

_LOCKS = ("DORSAL", "VOLAR")


def _edit(change: Callable[[HandTable], HandTable]) -> None:
    hand = usable_hand(bpy.context)
    if hand:
        set_draft(hand, change(shown_table()))
        _redraw(None, bpy.context)


def _redraw(state: object, context: bpy.types.Context) -> None:
    if context.area:
        context.area.tag_redraw()


def _no_page_past_the_last(state: Any, context: bpy.types.Context) -> None:
    if state.moves_page > survey.pages:
        state.moves_page = survey.pages


def _axis_field(
    field: str, to_table: Callable[[Any], Any] = float, from_table: Callable[[Any], Any] = float
) -> dict[str, Any]:
    """Return the getter and the setter of one field of the chosen axis."""

    def read(state: Any) -> Any:
        row = editing.axis_rows(shown_table()).get(state.axis)
        return from_table(getattr(row, field)) if row else 0

    def write(state: Any, value: Any) -> None:
        if state.axis in editing.axis_rows(shown_table()):
            _edit(lambda table: editing.with_axis(table, state.axis, **{field: to_table(value)}))

    return {"get": read, "set": write}


def _curve_values(place: int) -> dict[str, Any]:
    """Return the getter and the setter of the values of one of the chosen axis's curves."""

    def read(state: Any) -> list[float]:
        table = shown_table()
        values = [
            y
            for name in curves_of(table, state.axis)[place : place + 1]
            for y in editing.curves(table)[name].y
        ]
        return (values + [0.0] * editing.MOST_POINTS)[: editing.MOST_POINTS]

    def write(state: Any, values: Any) -> None:
        name = curves_of(shown_table(), state.axis)[place]
        _edit(
            lambda table: editing.with_curve(
                table, name, zip(editing.curves(table)[name].x, values, strict=False)
            )
        )

    return {"get": read, "set": write, "size": editing.MOST_POINTS}


def _axis_label(name: str) -> str:
    digit, joint, *suffix = name.split("_")
    return f"{digit.title()} {joint.upper()} {'spread' if suffix == ['z'] else 'flexion'}"


class NATURAL_HAND_PG_state(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        show_pad: BoolProperty(
            name="Motion Pad",
            description="Show the pad beside this sidebar. Drag on it to pose the whole hand",
            default=True,
            update=_redraw,
        )
        show_tips: BoolProperty(
            name="Drag Handles",
            description="Show a handle to drag on each fingertip",
            update=_redraw,
        )
        show_axes: BoolProperty(
            name="Show Axes",
            description="Draw the joints' axes and ranges in the viewport",
            update=_redraw,
        )
        bone_map: PointerProperty(type=NATURAL_HAND_PG_bone_map, description="The map's fields")
        body_map: PointerProperty(type=NATURAL_HAND_PG_body_map, description="The body's bones")
        grip: PointerProperty(type=NATURAL_HAND_PG_grip, description="The next grip's options")
        handling: PointerProperty(
            type=NATURAL_HAND_PG_handling, description="The next carry's options"
        )
        reach: PointerProperty(type=NATURAL_HAND_PG_reach, description="The next reach's options")
        throw: PointerProperty(type=NATURAL_HAND_PG_throw, description="The next throw's options")
        catch: PointerProperty(type=NATURAL_HAND_PG_catch, description="The next catch's options")
        section: EnumProperty(
            name="Section",
            description="Which panels to show",
            items=[
                ("HAND", "Hands", "Pose and animate the fingers"),
                ("BODY", "Props", "Pick up, carry and put down; sit and stand"),
                ("REACH", "Reach", "Reach for a target, and see what is within reach"),
                ("THROW", "Throw", "Throw and catch"),
            ],
        )
        digits: digits_property()
        hands: hands_property()
        filter: StringProperty(
            name="Search",
            description="Show the postures with these words in their name or their description",
            options={"TEXTEDIT_UPDATE"},
        )
        category: StringProperty(
            name="Category",
            description="Show one category; all if empty",
            search=lambda self, context, text: list(
                dict.fromkeys(
                    each.category for each in posture_library(thorough=False).postures.values()
                )
            ),
        )
        shelf: EnumProperty(
            name="Show",
            description="Which postures to show",
            items=[
                ("ALL", "All", "Every posture"),
                ("FAVOURITES", "Favourites", "The postures that you gave a star"),
                ("RECENT", "Recent", "The postures that you applied last"),
            ],
        )
        rows: CollectionProperty(type=NATURAL_HAND_PG_row, description="The rows of the library")
        row: IntProperty(
            name="Library",
            description="Scroll for more postures",
            get=lambda _: -1,
            set=lambda _, number: None,
        )
        page: IntProperty(
            name="Page", description="Has no effect, as the library scrolls", default=1, min=1
        )
        moves_page: IntProperty(
            name="Page",
            description="The page of moves to show",
            default=1,
            min=1,
            update=_no_page_past_the_last,
        )
        digit: EnumProperty(
            name="Digit",
            description="The digit to work on",
            items=[(name, name.title(), "") for name in DIGITS],
            default="index",
        )
        offsets: BoolProperty(
            name="Free Joints",
            description="Let a fingertip also bend the joints away from their habit",
        )

        axis: EnumProperty(
            name="Axis",
            description="The natural joint axis to edit",
            default="index_pip",
            update=_redraw,
            items=[(name, _axis_label(name), name) for name in editing.axis_rows(default_table())],
        )
        low: FloatProperty(
            name="Range From",
            description="The end of extension, from the straight digit",
            subtype="ANGLE",
            min=-2.3,
            max=1.2,
            step=100,
            **_axis_field("low"),
        )
        high: FloatProperty(
            name="To",
            description="The end of flexion, from the straight digit",
            subtype="ANGLE",
            min=0,
            max=2.8,
            step=100,
            **_axis_field("high"),
        )
        obliquity: FloatProperty(
            name="Obliquity",
            description="How far the axis leans towards the tip, so that the bone sweeps a cone",
            subtype="ANGLE",
            min=-1.39,
            max=1.39,
            step=50,
            **_axis_field("obliquity"),
        )
        twist: FloatProperty(
            name="Twist",
            description="How far the axis is turned about the bone",
            subtype="ANGLE",
            min=-3.14159,
            max=3.14159,
            step=50,
            **_axis_field("twist"),
        )
        shift: FloatProperty(
            name="Shift (mm)",
            description="The ovoid shift: the distance between the pivots of extension and flexion",
            min=0,
            soft_max=25,
            step=10,
            precision=1,
            **_axis_field("shift", lambda mm: mm / 1000, lambda metres: metres * 1000),
        )
        lock: EnumProperty(
            name="Lock",
            description="The side towards which the bone turns on the smaller radius",
            items=[("DORSAL", "Back", "Dorsal lock"), ("VOLAR", "Palm", "Volar lock")],
            **_axis_field("lock", _LOCKS.__getitem__, _LOCKS.index),
        )
        angles_0: FloatVectorProperty(
            name="Angle",
            description="This joint's angle from relaxed",
            unit="ROTATION",
            min=-3.1,
            max=3.1,
            step=100,
            precision=1,
            **_curve_values(0),
        )
        angles_1: FloatVectorProperty(
            name="Angle",
            description="This joint's angle from relaxed",
            unit="ROTATION",
            min=-3.1,
            max=3.1,
            step=100,
            precision=1,
            **_curve_values(1),
        )
        shares_0: FloatVectorProperty(
            name="Share",
            description="The share of the range that is left",
            min=0,
            max=1,
            **_curve_values(0),
        )
        shares_1: FloatVectorProperty(
            name="Share",
            description="The share of the range that is left",
            min=0,
            max=1,
            **_curve_values(1),
        )
