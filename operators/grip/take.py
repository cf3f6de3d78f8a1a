"""Gripping a prop with one hand or a second, going through its grips, and saving one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty
from mathutils import Vector

from ... import api
from ...api.grip.interface import can_be_prop, chosen_grip, grip_and_key, props_in
from ...api.hand.interface import auto_keyed
from ...presets.grip_styles import grip_styles
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import digit_of
from ...rig.errors import GripError, RigError
from ..base import HandOperator, ReportingOperator, names_of, posable_hand
from ..modal_click import Clicking, hits_under_mouse
from ..modal_drag import redraw_views
from .options import (
    Adjusting,
    approach_property,
    chosen_object,
    move_property,
    prop_property,
    selected_props,
)

_PLACES = {
    "HAFT": "the handle", "LOOP": "the loop", "TRIGGER": "the grip", "FORE_END": "the fore-end",
    "BODY": "the body", "SAVED": "the saved grip", "HAND": "the other hand",
}  # fmt: skip
_MOST_STEPS = 8
_Done = TypeVar("_Done")


@dataclass
class LastGrip:
    """What the last grip came to, for the panel's report and its Next, Previous and Flip."""

    report: str = ""
    operator: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    choices: int = 0

    def clear(self) -> None:
        """Forget it."""
        self.report, self.operator, self.fields, self.choices = "", "", {}, 0


last = LastGrip()


def _summary(grip: api.Grip) -> list[str]:
    def listed(parts: Any) -> str:
        digits = {*map(digit_of, parts)}
        names = [name for name in (*DIGITS, "palm") if name in digits]
        return ", ".join(names).replace(", ".join(DIGITS), "all digits")

    label = grip_styles()[grip.style].label
    return [
        f"{label}, by {_PLACES[grip.place]}:",
        f"{len(grip.contacts)} contacts, {listed(grip.contacts)}.",
        f"Penetration {grip.penetration * 1000:.1f} mm.",
        *([f"Out of reach: {listed(grip.loose)}."] if grip.loose else []),
    ]


class _Gripping(Clicking, Adjusting, HandOperator):
    """Takes a prop where it was clicked, if it is asked to wait for a click."""

    asks = "Click on the prop where the hand is to take it"

    if TYPE_CHECKING:
        prop: str
        at_cursor: bool
        use_point: bool
        point: Any
        step: int
    else:
        prop: prop_property()
        at_cursor: BoolProperty(
            name="At 3D Cursor", description="Take the prop by the part that is at the 3D cursor"
        )
        use_point: BoolProperty(
            name="Where Clicked",
            description="Take the prop where it was clicked",
            options={"SKIP_SAVE", "HIDDEN"},
        )
        point: FloatVectorProperty(
            name="Point",
            description="Where it was clicked, in its own space",
            options={"SKIP_SAVE", "HIDDEN"},
        )
        step: IntProperty(
            name="Step",
            description="Go on in this direction past choices that do not hold",
            min=-1,
            max=1,
            options={"SKIP_SAVE", "HIDDEN"},
        )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.wait:
            return "Click on the prop where the hand is to take it"
        return {1: "Try the next grip", -1: "Try the previous grip"}.get(properties.step, "")

    def aim(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """Note the prop's point under the mouse, even behind a hand."""
        chosen = [*selected_props(context), *filter(None, [context.scene.objects.get(self.prop)])]
        for hit, point in hits_under_mouse(context, event):
            owners = [each for each in chosen if hit == each or hit in each.children_recursive]
            if prop := next(iter(owners), hit if not chosen and can_be_prop(hit) else None):
                self.prop, self.use_point, self.at_cursor = prop.name, True, False
                self.point = prop.matrix_world.inverted_safe() @ point
                return True
        return False

    def place(self, context: bpy.types.Context, prop: bpy.types.Object) -> Any:
        """Return the point of the world at which to take the prop, or None."""
        if self.at_cursor:
            return context.scene.cursor.location[:]
        return (prop.matrix_world @ Vector(self.point))[:] if self.use_point else None

    def stepping(self, attempt: Callable[[], _Done]) -> _Done:
        """Return the first attempt that holds, going on through the choices if asked to."""
        step, self.step = self.step, 0
        for _ in range(min(last.choices, _MOST_STEPS) - 1 if step else 0):
            try:
                return attempt()
            except GripError:
                self.choice = (self.choice + step) % last.choices
        return attempt()

    def note(self, report: str, chosen: tuple[int, int], **fields: Any) -> None:
        """Tell what the grip came to, and keep what is needed to try another."""
        names = (*self.ADJUSTMENTS, "use_point")
        last.fields = {name: getattr(self, name) for name in names} | fields
        last.fields |= {"point": self.point[:], "at_cursor": self.at_cursor, "choice": chosen[0]}
        last.operator, last.choices = self.bl_idname.rpartition("_OT_")[2], chosen[1]
        last.report = report
        self.report({"INFO"}, report)
        redraw_views(bpy.context)


class NATURAL_HAND_OT_grip(_Gripping):
    """Close the hand on the selected prop, by its handle if it has one"""

    bl_idname = "natural_hand.grip"
    bl_label = "Grip"

    if TYPE_CHECKING:
        move: str
    else:
        move: move_property()

    def run(self, context: bpy.types.Context) -> None:
        hand, prop = posable_hand(context), chosen_object(context, self.prop)
        options = {"move": self.move, "at": self.place(context, prop)}
        with auto_keyed([hand], names_of(DIGITS)):
            grip = self.stepping(lambda: grip_and_key(hand, prop, **options, **self.adjustments()))
        self.note(
            " ".join(_summary(grip)), (grip.choice, grip.choices), prop=prop.name, move=self.move
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "move", expand=True)
        self.draw_adjustments(layout)
        layout.prop(self, "at_cursor")


class NATURAL_HAND_OT_second_hand(_Gripping):
    """Put the other hand on the prop, and let it follow the prop from this frame on"""

    bl_idname = "natural_hand.second_hand"
    bl_label = "Second Hand"

    if TYPE_CHECKING:
        side: str
        approach: float
    else:
        side: EnumProperty(
            name="Hand",
            description="Which hand is the second",
            items=[
                ("AUTO", "Free", "The one that holds nothing, or else not the active one"),
                ("L", "Left", "The left hand"),
                ("R", "Right", "The right hand"),
            ],
            options={"SKIP_SAVE"},
        )
        approach: approach_property()

    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        if api.find_body(hand.rig) is None:
            raise RigError("A second hand needs an arm. Use Attach Body, or Grip with Move: Hand")

    def run(self, context: bpy.types.Context) -> None:
        active = posable_hand(context)
        body = api.find_body(active.rig)
        assert body is not None
        first = next((each for each in (active, *body.hands.values()) if each.held()), active)
        is_named = self.prop or selected_props(context) or len(first.held()) != 1
        prop = chosen_object(context, self.prop) if is_named else first.held()[0]
        side = self.side if self.side != "AUTO" else "L" if first.side == "R" else "R"
        options = {"side": side, "approach": self.approach, "at": self.place(context, prop)}
        move = self.stepping(lambda: body.key_second_hand(prop, **options, **self.adjustments()))
        report = f"The {'left' if side == 'L' else 'right'} hand follows '{prop.name}'."
        self.note(report, chosen_grip(move), prop=prop.name, side=side, approach=self.approach)

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "side", expand=True)
        self.draw_adjustments(layout)
        for name in ("approach", "at_cursor"):
            layout.prop(self, name)


class NATURAL_HAND_OT_save_grip(HandOperator):
    """Save on the prop how it is held now, so that every hand takes it in this way"""

    bl_idname = "natural_hand.save_grip"
    bl_label = "Save Grip"

    if TYPE_CHECKING:
        prop: str
    else:
        prop: prop_property()

    def run(self, context: bpy.types.Context) -> None:
        active, frame = posable_hand(context), context.scene.frame_float
        held = props_in(active, frame)
        is_named = self.prop or selected_props(context) or len(held) != 1
        prop = chosen_object(context, self.prop) if is_named else held[0]
        hands = [
            each for each in api.find_hands(active.rig).values() if prop in props_in(each, frame)
        ]
        for hand in sorted(hands, key=lambda each: prop not in each.held()) or [active]:
            hand.save_grip(prop)
        self.report({"INFO"}, f"Saved the grip on '{prop.name}'")


class NATURAL_HAND_OT_forget_grip(ReportingOperator):
    """Remove the grip that is saved on the selected prop"""

    bl_idname = "natural_hand.forget_grip"
    bl_label = "Forget Grip"

    if TYPE_CHECKING:
        prop: str
    else:
        prop: prop_property()

    def run(self, context: bpy.types.Context) -> None:
        api.forget_grip(chosen_object(context, self.prop))


CLASSES = (
    NATURAL_HAND_OT_grip,
    NATURAL_HAND_OT_second_hand,
    NATURAL_HAND_OT_save_grip,
    NATURAL_HAND_OT_forget_grip,
)
