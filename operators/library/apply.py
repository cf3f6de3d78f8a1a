"""Applying postures, and passing poses between hands."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ... import api
from ...api.hand.interface import auto_key_mirrored_wrist, auto_keyed, other_hand
from ...api.library.interface import cached_posture, posture_library
from ...presets.user_postures import key_of
from ..base import (
    HandOperator,
    Result,
    chosen_hands,
    digits_property,
    hands_property,
    names_of,
    posable_hand,
)
from ..modal_drag import HandDragOperator

_DRAG_PIXELS = 250
CELL = "natural_hand_posture"
"""The member of the context that names the posture of a cell in a grid."""


def posture_in_cell(context: bpy.types.Context, properties: Any) -> str:
    """Return the name of the posture that a button is for.

    When a grid scrolls under the mouse, Blender leaves the button there its old properties, and
    only renews its context.
    """
    return str(getattr(context, CELL, None) or properties.posture)


class NATURAL_HAND_OT_apply_posture(HandDragOperator):
    """Put the hand into a posture"""

    bl_idname = "natural_hand.apply_posture"
    bl_label = "Apply Posture"
    bl_options = {"REGISTER", "UNDO", "BLOCKING", "GRAB_CURSOR_X"}

    if TYPE_CHECKING:
        posture: str
        blend: float
        digits: set[str]
        hands: str
        drag: bool
    else:
        posture: StringProperty(
            name="Posture",
            description="The name of the posture",
            default="INACTIVE",
            search=lambda self, context, text: api.postures(),
        )
        blend: FloatProperty(
            name="Blend",
            description="How far to go from the present pose; beyond 1 exaggerates",
            default=1.0,
            min=-1.0,
            max=2.0,
            soft_min=0.0,
            soft_max=1.0,
            subtype="FACTOR",
            options={"SKIP_SAVE"},
        )
        digits: digits_property()
        hands: hands_property()
        drag: BoolProperty(
            name="Drag", description="Set the blend with the mouse", options={"HIDDEN", "SKIP_SAVE"}
        )

    _origin: int
    _is_chosen = False
    """Whether the user picked it. What a script applies is not among the recent postures."""

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.drag:
            return "Blend towards this posture: move the mouse sideways, then click"
        name = posture_in_cell(context, properties)
        posture = posture_library(thorough=False).postures.get(key_of(name))
        return posture.description if posture else ""

    def run(self, context: bpy.types.Context) -> None:
        hands = chosen_hands(context, self.hands)
        with auto_keyed(hands, names_of(self.digits)):
            self._apply(hands)
        if self._is_chosen:
            posture_library(thorough=False).marks.note_use(key_of(self.posture))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._is_chosen, self.posture = True, posture_in_cell(context, self)
        if not self.drag:
            return self.execute(context)
        self._origin = event.mouse_x
        try:
            return self.begin(
                context,
                event,
                chosen_hands(context, self.hands),
                "Move sideways to blend, then click.",
            )
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    def pose(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        travel = abs(event.mouse_x - self._origin) / context.preferences.system.ui_scale
        self.blend = round(min(travel / _DRAG_PIXELS, 1.0), 2)
        self._apply(list(self._before))
        context.workspace.status_text_set(f"Blend {self.blend:.0%}.  Click: confirm.  Esc: cancel")

    def _apply(self, hands: list[api.Hand]) -> None:
        for hand in hands:
            if self.drag:  # Without looking through the user's folder at each move of the mouse.
                pose = cached_posture(hand, self.posture)
                hand.apply_pose(pose, blend=self.blend, digits=self.digits)
            else:
                hand.apply_posture(self.posture, blend=self.blend, digits=self.digits)


class NATURAL_HAND_OT_copy_pose(HandOperator):
    """Give the opposite hand this hand's pose"""

    bl_idname = "natural_hand.copy_pose"
    bl_label = "Pose to Other Hand"

    if TYPE_CHECKING:
        mode: str
        digits: set[str]
    else:
        mode: EnumProperty(
            name="Mode",
            description="What passes between the hands",
            items=[
                ("COPY", "Copy", "Give the opposite hand the same fingers"),
                (
                    "MIRROR",
                    "Mirror",
                    "Give the opposite hand the same fingers, and mirror the wrist",
                ),
                ("SWAP", "Swap", "Exchange the fingers of the two hands"),
            ],
        )
        digits: digits_property()

    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        other_hand(hand)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return str(properties.bl_rna.properties["mode"].enum_items[properties.mode].description)

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        other = other_hand(hand)
        with auto_keyed([hand, other] if self.mode == "SWAP" else [other], names_of(self.digits)):
            theirs = other.pose
            hand.copy_to(other, digits=self.digits, wrist=self.mode == "MIRROR")
            if self.mode == "SWAP":
                hand.apply_pose(theirs, digits=self.digits)
        if self.mode == "MIRROR" and not (hand.character or other.character):
            auto_key_mirrored_wrist(other)
