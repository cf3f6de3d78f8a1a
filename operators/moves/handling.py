"""The dialog that changes a carry, a put-down, a return, a sit or a stand."""

from typing import TYPE_CHECKING, Any

import bpy

from ...api.interface import units_per_metre
from ..base import start_property
from ..reach.handling import Handling, Placing, draw_move
from .dialog import Options, OptionsDialog, name_of


class NATURAL_HAND_OT_edit_handling(Handling, Placing, OptionsDialog):
    """Change the target or the other options of this move, and key it again"""

    bl_idname = "natural_hand.edit_handling"
    bl_label = "Move Options"

    KINDS = ("CARRY", "PUT_DOWN", "RETURN", "SIT", "STAND")

    if TYPE_CHECKING:
        start: float
    else:
        start: start_property()

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        same = ("start", "duration", "dense", "replace", "side", "using", "upright")
        fields = {name: options[name] for name in same if name in options} | self.room_fields(
            options
        )
        target, strategy = options.get("target"), options.get("strategy")
        fields |= {"object": "", "location": context.scene.cursor.location, "target": "BODY"}
        if isinstance(target, bpy.types.Object):
            fields |= {"target": "OBJECT", "object": name_of(context, target)}
        elif isinstance(target, str):
            fields["target"] = target
        elif target is not None:
            fields |= {"target": "LOCATION", "location": target}
        return fields | {
            "bending": strategy if strategy in ("STOOP", "SQUAT") else "AUTO",
            "orient": options.get("turn") is not None,
            "seat_height": (options.get("seat_height") or 0) * units_per_metre(),
        }

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        options = self.with_prop(stored["obstacles"]) | {
            "start": self.start,
            "upright": self.upright,
        }
        if "seat_height" in stored:
            options |= self.seat(context)
        elif "target" in stored:
            turn = self.turn(context) or (stored["turn"] if self.orient else None)
            options |= {"target": self.place(context), "turn": turn}
        return {name: value for name, value in options.items() if name in stored}

    def unchanged(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        options = self.options_from(context, stored)
        return {name: value for name, value in options.items() if name != "target" or stored[name]}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        draw_move(self, context, layout, self.move.partition(" ")[0])
