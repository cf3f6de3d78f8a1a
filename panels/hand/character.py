"""The panels of a character: who moves its fingers, delivering it, and its bone map."""

from collections.abc import Callable
from math import degrees, radians
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty

from ... import api
from ...api.bare.interface import is_rigged
from ...api.hand.interface import (
    character_is_baked,
    check_linked,
    has_hands,
    influence_holder,
    lacks_rigify_controls,
)
from ...operators.hand import bone_map_draft
from ...operators.hand.attach import active_character, obstacle_inside
from ...rig.anatomy.hand.model import DIGITS
from ..common import Sidebar, draw_button, draw_message, draw_sides, is_shown, settings, usable_hand
from .bare import usable_subject

_JOINT_LABELS = {"thumb": ("Base", "Knuckle", "Tip"), "finger": ("Knuckle", "Middle", "Tip")}


def usable_character(context: bpy.types.Context) -> bpy.types.Object | None:
    """Return the active character, if there is one."""
    try:
        return active_character(context)
    except api.NaturalHandError:
        return None


def draw_influence(layout: bpy.types.UILayout, context: bpy.types.Context, hand: api.Hand) -> None:
    """Draw the choice of hand and its influence, and say so if posing would not show."""
    draw_sides(layout, hand)
    try:
        check_linked(hand)
    except api.NaturalHandError as error:
        draw_message(layout, context, str(error), "ERROR")
        draw_button(layout, "reattach", "Reattach", "FILE_REFRESH")
        return
    holder, path = influence_holder(hand) or (settings(context).bone_map, "influence")
    row = layout.row(align=True)
    row.prop(holder, path, text="Influence", slider=True)
    draw_button(row, "key_influence", "", "KEY_HLT")
    if character_is_baked(hand):
        draw_message(layout, context, "The character plays baked keys.", "INFO")
        draw_button(layout, "take_over", "Edit Again", hands="ACTIVE")
    elif not hand.influence:
        draw_message(layout, context, "The character's own animation moves these fingers.", "INFO")
        row = layout.row(align=True)
        draw_button(row, "take_over", "Take Over", hands="ACTIVE")
        if len(api.find_hands(hand.rig)) > 1:
            draw_button(row, "take_over", "Both Hands", hands="BOTH")


def _field(
    read: Callable[[dict[str, Any], str], Any], write: Callable[..., None]
) -> dict[str, Any]:
    """Return the getter and the setter of a field of the shown hand and digit."""

    def hand_of(state: Any, *, editing: bool) -> dict[str, Any]:
        character = usable_character(bpy.context)
        draft = (bone_map_draft.shown(character) if character else None) or {}
        if editing and character:
            bone_map_draft.keep(character, draft)
        return draft.setdefault(state.side, {}) if editing else draft.get(state.side, {})

    return {
        "get": lambda state: read(hand_of(state, editing=False), state.digit),
        "set": lambda state, value: write(hand_of(state, editing=True), state.digit, value),
    }


def _joint_field(place: int) -> dict[str, Any]:
    def chain(hand: dict[str, Any], digit: str) -> list[str]:
        return [*hand.get(digit, ()), "", "", ""][:3]

    def write(hand: dict[str, Any], digit: str, name: str) -> None:
        hand[digit] = chain(hand, digit)
        hand[digit][place] = name

    return _field(lambda hand, digit: chain(hand, digit)[place], write)


def _roll_field(name: str) -> dict[str, Any]:
    return _field(
        lambda hand, _: radians(hand.get(name, 0.0)),
        lambda hand, _, angle: hand.update({name: degrees(angle)}),
    )


def _set_influence(state: Any, value: float) -> None:
    if hand := usable_hand(bpy.context):
        hand.influence = value


class NATURAL_HAND_PG_bone_map(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        side: EnumProperty(
            name="Side",
            description="The hand whose bones are shown",
            items=[("L", "Left", "The left hand"), ("R", "Right", "The right hand")],
            default="R",
        )
        digit: EnumProperty(
            name="Digit",
            description="The digit whose bones are shown",
            items=[(name, name.title(), "") for name in DIGITS],
        )
        wrist: StringProperty(
            name="Wrist",
            description="The bone that carries the hand",
            **_field(
                lambda hand, _: hand.get("wrist", ""), lambda h, _, name: h.update(wrist=name)
            ),
        )
        metacarpal: StringProperty(
            name="Palm",
            description="The finger's bone inside the palm, if it has one (metacarpal)",
            **_field(
                lambda hand, digit: hand.get("metacarpals", {}).get(digit, ""),
                lambda hand, digit, name: hand.setdefault("metacarpals", {}).update({digit: name}),
            ),
        )
        joint_0: StringProperty(name="First", description="The first bone", **_joint_field(0))
        joint_1: StringProperty(name="Second", description="The second bone", **_joint_field(1))
        joint_2: StringProperty(name="Third", description="The third, if any", **_joint_field(2))
        thumb_roll: FloatProperty(
            name="Thumb Roll",
            description="Turn the way that the thumb bends",
            subtype="ANGLE",
            min=-3.14159,
            max=3.14159,
            step=100,
            **_roll_field("thumb_roll"),
        )
        palm_roll: FloatProperty(
            name="Palm Roll",
            description="Turn the way that the fingers bend",
            subtype="ANGLE",
            min=-1.57,
            max=1.57,
            step=100,
            **_roll_field("palm_roll"),
        )
        influence: FloatProperty(
            name="Influence",
            description="From the character's own finger animation at 0 to the natural hand at 1",
            min=0,
            max=1,
            get=lambda _: getattr(usable_hand(bpy.context), "influence", 0.0),
            set=_set_influence,
        )


class CharacterPanel(Sidebar):
    """A panel that shows while a character is active."""

    bl_options = {"DEFAULT_CLOSED"}
    section = "HAND"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_shown(context, cls.section) and usable_character(context) is not None


class NATURAL_HAND_PT_character(CharacterPanel):
    bl_label = "Character"
    bl_parent_id = "NATURAL_HAND_PT_setup"

    def draw(self, context: bpy.types.Context) -> None:
        layout, character = self.layout, active_character(context)
        is_attached = has_hands(character)
        if is_attached:
            row = layout.row(align=True)
            row.alert = bone_map_draft.edited(character) is not None
            draw_button(row, "reattach", "Reattach", "FILE_REFRESH")
            row.alert = False
            draw_button(row, "detach", "Detach", "X")
            self._draw_offers(context, character)
        row = layout.row(align=True)
        draw_button(row, "find_bones", "Find Bones", "VIEWZOOM")
        draw_button(row, "load_bone_map", "", "FILE_FOLDER")
        draw_button(row, "save_bone_map", "", "FILE_TICK")
        try:
            shown = bone_map_draft.shown(character)
        except api.NaturalHandError as error:
            draw_message(layout, context, str(error), "ERROR")
            return
        if shown is not None:
            self._draw_map(settings(context).bone_map, character, shown)

    def _draw_offers(self, context: bpy.types.Context, character: bpy.types.Object) -> None:
        try:
            hands = list(api.find_hands(character).values())
            lacks_controls = any(map(lacks_rigify_controls, hands))
        except api.NaturalHandError:
            return
        if hands[0].rig != character and not obstacle_inside(character):
            draw_button(self.layout, "reattach", "Move Inside", "ARMATURE_DATA", inside=True)
        if lacks_controls:
            text = "To use Rigify's finger controls on top, clear their pose and Reattach."
            draw_message(self.layout, context, text, "INFO")

    def _draw_map(self, state: Any, character: Any, shown: bone_map_draft.Draft) -> None:
        layout, hand = self.layout, shown.get(state.side, {})
        column = layout.column(align=True)
        column.row(align=True).prop(state, "side", expand=True)
        column.row(align=True).prop(state, "digit", expand=True)
        counts = column.row(align=True)
        for digit in DIGITS:
            cell = counts.row()
            cell.alignment = "CENTER"
            cell.label(text=str(sum(map(bool, hand.get(digit, ()))) or "-"))
        kind = "thumb" if state.digit == "thumb" else "finger"
        fields = (
            {"wrist": "Wrist", "metacarpal": "Palm"} if kind == "finger" else {"wrist": "Wrist"}
        )
        fields.update((f"joint_{n}", label) for n, label in enumerate(_JOINT_LABELS[kind]))
        column = layout.column(align=True)
        for field, label in fields.items():
            row = column.split(factor=0.25, align=True)
            row.label(text=label)
            row.prop_search(state, field, character.data, "bones", text="")
        column = layout.column(align=True)
        column.prop(state, "thumb_roll")
        column.prop(state, "palm_roll")
        is_ours = (subject := usable_subject(bpy.context)) and is_rigged(subject)
        draw_button(
            column, "flip_rigged_palm" if is_ours else "flip_palms", "Flip Palms", "ARROW_LEFTRIGHT"
        )
