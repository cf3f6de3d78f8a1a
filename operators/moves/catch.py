"""The dialog that changes a catch."""

from typing import Any

import bpy

from ..grip.options import chosen_object
from ..layering import STAYS
from ..throw.catch import Catching
from .dialog import Options, OptionsDialog, name_of


class NATURAL_HAND_OT_edit_catch(Catching, OptionsDialog):
    """Change the hands or the other options of this catch, and key it again"""

    bl_idname = "natural_hand.edit_catch"
    bl_label = "Catch Options"

    KINDS = ("CATCH",)

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        same = ("side", "keeps", "step", "using", "dense", "replace")
        return {
            **{name: options[name] for name in same},
            **self.room_fields({"obstacles": options["obstacles"]}),
            "stay": next(name for name, stays in STAYS.items() if stays == options["stay"]),
            "frame": options["frame"] or 0,
            "ball": name_of(context, options["ball"]),
        }

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        ball = chosen_object(context, self.ball) if self.ball else None
        return self.keywords(stored["obstacles"]) | {"ball": ball}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        self.draw_options(layout)
