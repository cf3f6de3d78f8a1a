"""The panels of a body: getting one, posing it, its ranges and its map."""

from math import degrees
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, StringProperty

from .. import api
from ..api.body.interface import exploded_key, narrowed_ranges
from ..api.interface import armatures_behind
from ..operators.body.body_map import drafts, shown_map
from ..operators.body.pose import active_body, posable_body
from ..operators.hand.attach import active_character
from ..rig.anatomy.body.table import kind_of, label_of
from ..rig.anatomy.recognition.body_map import ROLES
from .common import Sidebar, draw_button, draw_message, is_shown, settings, usable_hand
from .hand.character import CharacterPanel, usable_character


def usable_body(context: bpy.types.Context) -> api.Body | None:
    """Return the active body, if there is one and nothing stops it from being posed."""
    try:
        return posable_body(context)
    except api.NaturalHandError:
        return None


def _bone_field(role: str) -> Any:
    def current() -> tuple[Any, dict[str, str]]:
        character = usable_character(bpy.context)
        return character, (shown_map(character) if character else None) or {}

    def write(_: Any, name: str) -> None:
        character, body_map = current()
        if character:
            drafts[character.session_uid] = {**body_map, role: name}

    string_property: Any = StringProperty
    return string_property(
        name=label_of(role),
        description="The bone at which this part starts",
        get=lambda _: current()[1].get(role, ""),
        set=write,
    )


class NATURAL_HAND_PG_body_map(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        shown: EnumProperty(
            name="Show",
            description="The parts whose bones are shown",
            items=[("L", "Left", ""), ("TRUNK", "Trunk", ""), ("R", "Right", "")],
            default="TRUNK",
        )


NATURAL_HAND_PG_body_map.__annotations__.update(
    (role.replace(".", "_"), _bone_field(role)) for role in ROLES
)


class NATURAL_HAND_PT_body(Sidebar):
    bl_label = "Body"
    section = "BODY"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_shown(context, cls.section)

    def draw(self, context: bpy.types.Context) -> None:
        layout, active = self.layout, context.active_object
        if active_body(context) is None:
            column = layout.column(align=True)
            hand = usable_hand(context)
            if hand and len(api.find_hands(hand.rig)) == 1:  # Else the top panel offers it.
                draw_button(column, "attach_body", "Attach Body", "OUTLINER_OB_ARMATURE")
            draw_button(column, "rig_segments", "Rig Segmented Mesh", "MOD_EXPLODE")
        else:
            try:
                posable_body(context)
            except api.NaturalHandError as error:
                draw_message(layout, context, str(error), "ERROR")
            row = layout.row(align=True)
            draw_button(row, "key_body", "Key", "KEY_HLT")
            draw_button(row, "pose_body", "Upright", "USER", pose="STAND")
            draw_button(row, "pose_body", "Mirror", "MOD_MIRROR", pose="MIRROR")
        for rig in armatures_behind(active)[:1] if active else ():
            draw_button(layout, "pick_part", "Pick Part", "RESTRICT_SELECT_OFF")
            if key := exploded_key(rig):
                layout.prop(key, "value", text="Exploded View", slider=True)


class BodyPanel(Sidebar):
    """A panel that shows while a body can be posed."""

    bl_options = {"DEFAULT_CLOSED"}
    section = "BODY"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return usable_body(context) is not None and is_shown(context, cls.section)


class NATURAL_HAND_PT_ranges(BodyPanel):
    bl_label = "Ranges"
    bl_parent_id = "NATURAL_HAND_PT_body"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator_menu_enum("natural_hand.apply_body_profile", "profile", text="Profile")
        draw_button(row, "load_body_profile", "", "FILE_FOLDER")
        draw_button(row, "save_body_profile", "", "FILE_TICK")
        draw_button(layout, "set_range", "Narrow a Joint", "CON_ROTLIMIT")
        column = layout.column(align=True)
        for joint, (low, high) in narrowed_ranges(posable_body(context)).items():
            row, text = column.row(align=True), f"{degrees(low):.0f}° to {degrees(high):.0f}°"
            draw_button(row, "set_range", f"{label_of(joint)}  {text}", joint=joint, both=False)
            draw_button(row, "set_range", "", "X", joint=joint, both=False, reset=True)


class NATURAL_HAND_PT_body_map(CharacterPanel):
    bl_label = "Body Map"
    bl_parent_id = "NATURAL_HAND_PT_body"
    section = "BODY"

    def draw(self, context: bpy.types.Context) -> None:
        layout, character = self.layout, active_character(context)
        row = layout.row(align=True)
        row.alert = character.session_uid in drafts
        is_attached = api.find_body(character) is not None
        draw_button(row, "attach_body", "Reattach" if is_attached else "Attach", "FILE_REFRESH")
        row.alert = False
        if is_attached:
            draw_button(row, "detach_body", "Detach", "X")
        row = layout.row(align=True)
        draw_button(row, "find_body_bones", "Find Bones", "VIEWZOOM")
        draw_button(row, "load_body_map", "", "FILE_FOLDER")
        draw_button(row, "save_body_map", "", "FILE_TICK")
        try:
            shown_map(character)
        except api.NaturalHandError as error:
            draw_message(layout, context, str(error), "ERROR")
            return
        state = settings(context).body_map
        layout.row(align=True).prop(state, "shown", expand=True)
        column = layout.column(align=True)
        for role in (each for each in ROLES if (each.partition(".")[2] or "TRUNK") == state.shown):
            row = column.split(factor=0.32, align=True)
            row.label(text=label_of(kind_of(role)))
            row.prop_search(state, role.replace(".", "_"), character.data, "bones", text="")
