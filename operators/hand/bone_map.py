"""Finding, flipping, saving and loading the bone map of the active character."""

import bpy

from ... import api
from ...api.hand.interface import recognised_bone_map
from ..file_browser import FileDialog, SaveDialog
from . import bone_map_draft
from .attach import CharacterOperator, active_character


def _map_of(character: bpy.types.Object) -> bone_map_draft.Draft:
    draft = bone_map_draft.edited(character)
    return api.bone_map_of(character) if draft is None else draft


class NATURAL_HAND_OT_find_bones(CharacterOperator):
    """Recognise the hands' bones, and show them in the map"""

    bl_idname = "natural_hand.find_bones"
    bl_label = "Find Bones"

    def run(self, context: bpy.types.Context) -> None:
        character = active_character(context)
        found = recognised_bone_map(character)
        bone_map_draft.keep(character, found)
        if not found:
            self.report({"WARNING"}, "No hand was recognised. Fill in the map.")


class NATURAL_HAND_OT_flip_palms(CharacterOperator):
    """For fingers that bend backwards: take the other side as the palm. Left becomes right"""

    bl_idname = "natural_hand.flip_palms"
    bl_label = "Flip Palms"

    def run(self, context: bpy.types.Context) -> None:
        character, other = active_character(context), {"L": "R", "R": "L"}
        bone_map_draft.keep(
            character, {other[side]: hand for side, hand in _map_of(character).items()}
        )


class NATURAL_HAND_OT_load_bone_map(FileDialog, CharacterOperator):
    """Read a bone map from a JSON file. Attach or Reattach then uses it"""

    bl_idname = "natural_hand.load_bone_map"
    bl_label = "Load Bone Map"

    def run(self, context: bpy.types.Context) -> None:
        bone_map_draft.keep(active_character(context), api.load_bone_map(self.path))


class NATURAL_HAND_OT_save_bone_map(SaveDialog, CharacterOperator):
    """Write the bone map to a JSON file, for other characters with this skeleton"""

    bl_idname = "natural_hand.save_bone_map"
    bl_label = "Save Bone Map"

    def run(self, context: bpy.types.Context) -> None:
        api.save_bone_map(_map_of(active_character(context)), self.path, overwrite=self.overwrite)
