"""Attaching hands to the active character, and choosing who moves its fingers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty

from ... import api
from ...api.hand.interface import (
    activate_hand,
    auto_key_influence,
    character_behind,
    check_room_inside,
    has_animated_hands,
    has_hands,
    stored_table,
)
from ...rig.errors import RigError
from ..base import (
    HandOperator,
    ReportingOperator,
    Result,
    chosen_hands,
    hands_property,
    posable_hand,
)
from . import bone_map_draft


def active_character(context: bpy.types.Context) -> bpy.types.Object:
    """Return the user's armature behind the active object, or raise the reason for none."""
    if context.active_object is None:
        raise RigError("Select a rigged character")
    return character_behind(context.active_object)


class CharacterOperator(ReportingOperator):
    """An operator on the active character."""

    needs_hands = False

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        character = active_character(context)
        if cls.needs_hands and not has_hands(character):
            raise RigError(f"'{character.name}' has no natural hands. Use Attach first.")


class _AttachedOperator(HandOperator):
    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        if hand.character is None:
            raise RigError("This hand is on no character")


def describe(hand: api.Hand) -> str:
    """Return what was found of one hand, such as "left hand, 5 digits"."""
    word = {"L": "left", "R": "right"}[hand.side]
    return f"{word} hand, {len(stored_table(hand).digits)} digits"


def report_warnings(operator: bpy.types.Operator, hands: Iterable[api.Hand]) -> None:
    """Report what attaching left out, in one warning, since the status bar shows only the last."""
    if warnings := [each for hand in hands for each in hand.warnings]:
        operator.report({"WARNING"}, " ".join(warnings))


def obstacle_inside(character: bpy.types.Object) -> str | None:
    """Return why hands cannot be built into a character's own armature, or None."""
    try:
        check_room_inside(character)
    except RigError as error:
        return str(error)
    return None


def inside_property() -> Any:
    """Return the property that asks for hands inside the character's own armature."""
    bool_property: Any = BoolProperty
    return bool_property(
        name="Inside the Armature",
        description="Build the controls into the character's own armature, so that finger keys "
        "are in its actions. Otherwise they get an armature of their own",
        options={"SKIP_SAVE"},
    )


class NATURAL_HAND_OT_attach(CharacterOperator):
    """Give the character's hands the twelve parameters and all posing tools. Nothing moves"""

    bl_idname = "natural_hand.attach"
    bl_label = "Attach Hands"

    if TYPE_CHECKING:
        inside: bool
    else:
        inside: inside_property()

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        bone_map, obstacle = bone_map_draft.edited(character), obstacle_inside(character)
        hands = api.attach_hands(character, bone_map=bone_map, inside=self.inside and not obstacle)
        bone_map_draft.forget(character)
        self.report({"INFO"}, f"Attached: {'; '.join(map(describe, hands.values()))}")
        if self.inside and obstacle:
            self.report({"WARNING"}, f"{obstacle}. They have an armature of their own.")
        report_warnings(self, hands.values())


class NATURAL_HAND_OT_reattach(CharacterOperator):
    """Fit the hands again, after the character or its map has changed. Their animation stays"""

    bl_idname = "natural_hand.reattach"
    bl_label = "Reattach Hands"
    needs_hands = True

    if TYPE_CHECKING:
        inside: bool
    else:
        inside: inside_property()

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.inside:
            return "Move the hands into the character's own armature, with their keys and moves"
        return str(cls.__doc__)

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        bone_map = bone_map_draft.edited(character)
        hands = api.reattach_hands(character, bone_map=bone_map, inside=self.inside)
        bone_map_draft.forget(character)
        report_warnings(self, hands.values())


class NATURAL_HAND_OT_detach(CharacterOperator):
    """Remove the natural hands and their animation, and leave the character as it was"""

    bl_idname = "natural_hand.detach"
    bl_label = "Detach Hands"
    needs_hands = True

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not has_animated_hands(active_character(context)):
            return self.execute(context)
        message = "Their animation goes too. Bake first to keep it."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Detach"
        )

    def run(self, context: bpy.types.Context) -> None:
        api.detach_hands(active_character(context))


class NATURAL_HAND_OT_take_over(_AttachedOperator):
    """Let the natural hand move the fingers, from the pose that they have now"""

    bl_idname = "natural_hand.take_over"
    bl_label = "Take Over"

    if TYPE_CHECKING:
        hands: str
    else:
        hands: hands_property()

    def run(self, context: bpy.types.Context) -> None:
        for hand in chosen_hands(context, self.hands):
            hand.take_over()
            auto_key_influence(hand)


class NATURAL_HAND_OT_key_influence(_AttachedOperator):
    """Key the influence at the current frame"""

    bl_idname = "natural_hand.key_influence"
    bl_label = "Key Influence"

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).key_influence(context.scene.frame_float)


class NATURAL_HAND_OT_choose_hand(HandOperator):
    """Work on this hand of the character"""

    bl_idname = "natural_hand.choose_hand"
    bl_label = "Choose Hand"

    if TYPE_CHECKING:
        side: str
    else:
        side: EnumProperty(
            name="Side",
            description="The hand that the panel shows",
            items=[("L", "Left", "The left hand"), ("R", "Right", "The right hand")],
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = api.find_hands(posable_hand(context).rig).get(self.side)
        if hand is None:
            raise RigError("The rig has no hand on that side")
        activate_hand(hand)
