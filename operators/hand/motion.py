"""Keying a motion."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)

from ... import api
from ...api.hand.interface import auto_keyed
from ..base import HandOperator, Result, chosen_hands, digits_property, hands_property


class NATURAL_HAND_PG_step(bpy.types.PropertyGroup):
    """One posture of a motion."""

    if not TYPE_CHECKING:
        name: StringProperty(
            name="Posture",
            description="A posture to pass through",
            search=lambda self, context, text: api.postures(),
        )


def _resize(operator: Any, context: bpy.types.Context) -> None:
    while len(operator.postures) < operator.count:
        operator.postures.add().name = "INACTIVE"
    while len(operator.postures) > operator.count:
        operator.postures.remove(operator.count)


class Motion:
    """Mixed into an operator: all that a motion of one hand is made from."""

    if TYPE_CHECKING:
        motion: str
        postures: Any
        count: int
        start: float
        end: float
        easing: str
        overlap: float
        reverse: bool
        digits: set[str]
        hold: float
        repeats: int
    else:
        motion: EnumProperty(
            name="Motion",
            description="The postures to pass through",
            items=[
                ("GETTING", "Getting", "From HALT through GRASP to FIST"),
                ("CONTAINING", "Containing", "From EMPTY through CUP to CAGE"),
                ("POSTURES", "Postures", "Through a list of postures"),
                ("DRUM", "Drum", "Lift the fingers and let them fall in turn, as on a table"),
                ("WIGGLE", "Wiggle", "Send a wave through the open fingers"),
                ("BECKON", "Beckon", "Curl the index finger to call someone"),
                ("COUNT", "Count", "From a fist to five, a finger at a time"),
            ],
        )
        postures: CollectionProperty(type=NATURAL_HAND_PG_step, description="The list of postures")
        count: IntProperty(
            name="Postures",
            description="The length of the list",
            default=2,
            min=2,
            soft_max=12,
            update=_resize,
        )
        start: FloatProperty(
            name="Start", description="The first frame", default=1, step=100, precision=0
        )
        end: FloatProperty(
            name="End", description="The last frame", default=25, step=100, precision=0
        )
        easing: EnumProperty(
            name="Easing",
            description="How the hand speeds up and slows down",
            items=[
                ("SMOOTH", "Smooth", "Ease at both ends, and flow through the postures between"),
                ("EACH", "Each Posture", "Ease into and out of every posture"),
                ("SNAP", "Snap", "Leave each posture fast, and settle into the next"),
                ("LINEAR", "Linear", "Keep a steady speed"),
            ],
        )
        overlap: FloatProperty(
            name="Overlap",
            description="How far the digits trail each other, from the little finger on",
            default=0.4,
            min=0.0,
            max=1.0,
            subtype="FACTOR",
        )
        reverse: BoolProperty(name="Reverse", description="Play the motion backwards")
        digits: digits_property()
        hold: FloatProperty(
            name="Hold",
            description="The frames for which the hand rests in each posture",
            min=0.0,
            step=100,
            precision=0,
        )
        repeats: IntProperty(
            name="Repeats",
            description="How often the motion plays between Start and End",
            default=1,
            min=1,
            soft_max=20,
            max=1000,
        )

    def draw_motion(self, layout: bpy.types.UILayout) -> None:
        """Draw the fields."""
        layout.use_property_split = False
        rows = layout.column(align=True)
        for names in (("GETTING", "CONTAINING", "POSTURES"), ("DRUM", "WIGGLE", "BECKON", "COUNT")):
            row = rows.row(align=True)
            for name in names:
                row.prop_enum(self, "motion", name)
        layout.row().prop(self, "digits")
        layout.use_property_split, layout.use_property_decorate = True, False
        if self.motion == "POSTURES":
            column = layout.column(align=True)
            column.prop(self, "count")
            for number, step in enumerate(self.postures, start=1):
                column.prop(step, "name", text=str(number))
        frames = layout.column(align=True)
        frames.prop(self, "start")
        frames.prop(self, "end")
        for name in ("repeats", "hold", "easing", "overlap", "reverse"):
            layout.prop(self, name)


class NATURAL_HAND_OT_key_motion(Motion, HandOperator):
    """Key a motion through postures. It replaces earlier motions there, and no other key"""

    bl_idname = "natural_hand.key_motion"
    bl_label = "Key Motion"

    if TYPE_CHECKING:
        hands: str
    else:
        hands: hands_property()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.start, self.end = (
            context.scene.frame_current,
            context.scene.frame_current + self.end - self.start,
        )
        _resize(self, context)
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Key")

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        self.draw_motion(layout)
        layout.row().prop(self, "hands", expand=True)

    def run(self, context: bpy.types.Context) -> None:
        motion = [step.name for step in self.postures] if self.motion == "POSTURES" else self.motion
        hands = chosen_hands(context, self.hands)
        with auto_keyed(hands, ()):
            for hand in hands:
                hand.key_motion(
                    motion, self.start, self.end,
                    easing=self.easing, overlap=self.overlap,
                    reverse=self.reverse, digits=self.digits,
                    hold=self.hold, repeats=self.repeats,
                )  # fmt: skip
        if any(hand.influence == 0 for hand in hands):
            self.report(
                {"WARNING"}, "The hand's influence is 0, so the motion does not show. Use Take Over"
            )
