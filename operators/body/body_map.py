"""Attaching a body to the active character, and finding, saving and loading its map."""

from typing import TYPE_CHECKING

import bpy

from ... import api
from ...api.body.interface import attach_with_remarks, recognised_map
from ...api.hand.interface import has_hands
from ...rig.anatomy.recognition.body_map import BodyMap
from ..file_browser import FileDialog, SaveDialog
from ..hand.attach import CharacterOperator, active_character, inside_property, obstacle_inside

drafts: dict[int, BodyMap] = {}
"""The maps that the panel edits, by character. One may be incomplete until Attach checks it."""


def shown_map(character: bpy.types.Object) -> BodyMap | None:
    """Return the draft, or else the attached map. Recognising is too slow for a redraw."""
    draft = drafts.get(character.session_uid)
    return api.body_map_of(character) if draft is None and api.find_body(character) else draft


class NATURAL_HAND_OT_attach_body(CharacterOperator):
    """Find the character's whole body, and attach its hands too. Nothing moves"""

    bl_idname = "natural_hand.attach_body"
    bl_label = "Attach Body"

    if TYPE_CHECKING:
        inside: bool
    else:
        inside: inside_property()

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        obstacle = obstacle_inside(character) if self.inside and not has_hands(character) else None
        body_map, inside = drafts.get(character.session_uid), self.inside and not obstacle
        remarks: list[str] = []
        body = attach_with_remarks(character, body_map, remarks, inside=inside)
        drafts.pop(character.session_uid, None)
        hands = ("no fingers", "one hand", "both hands")[len(body.hands)]
        self.report({"INFO"}, f"Attached a body of {body.stature:.2f} m, with {hands}")
        for remark in remarks:
            self.report({"WARNING"}, remark)
        if obstacle and body.hands:
            self.report({"WARNING"}, f"{obstacle}. They have an armature of their own.")


class NATURAL_HAND_OT_detach_body(CharacterOperator):
    """Forget the character's body and its ranges. Its pose, its keys and its hands stay"""

    bl_idname = "natural_hand.detach_body"
    bl_label = "Detach Body"

    def run(self, context: bpy.types.Context) -> None:
        api.detach_body(active_character(context))


class NATURAL_HAND_OT_find_body_bones(CharacterOperator):
    """Recognise the body's bones, and show them in the map"""

    bl_idname = "natural_hand.find_body_bones"
    bl_label = "Find Body Bones"

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        drafts[character.session_uid] = recognised_map(character)


class NATURAL_HAND_OT_load_body_map(FileDialog, CharacterOperator):
    """Read a body map from a JSON file. Attach Body then uses it"""

    bl_idname = "natural_hand.load_body_map"
    bl_label = "Load Body Map"

    def run(self, context: bpy.types.Context) -> None:
        drafts[active_character(context).session_uid] = api.load_body_map(self.path)


class NATURAL_HAND_OT_save_body_map(SaveDialog, CharacterOperator):
    """Write the body map to a JSON file, for other characters with this skeleton"""

    bl_idname = "natural_hand.save_body_map"
    bl_label = "Save Body Map"

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        body_map = shown_map(character) or api.body_map_of(character)
        api.save_body_map(body_map, self.path, overwrite=self.overwrite)
