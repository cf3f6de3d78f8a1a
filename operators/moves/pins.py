"""Pinning fingertips, and resting a hand on a surface."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ...api.moves.interface import (
    PIN_PARTS,
    move_named,
    pin_as_shown,
    rest_and_key,
    show_poses,
    shown_poses,
    surface_under,
)
from ...rig.anatomy.hand.model import DIGITS
from ...rig.errors import BadValueError
from ..base import HandOperator, Result, chosen_hands, hands_property, posable_hand, start_property
from ..grip.options import chosen_object, selected_props
from .dialog import Options, OptionsDialog
from .manage import chosen

_USUAL_FRAMES = 24
_shown: dict[str, Any] = {}
"""The poses from which Pin last ran. Adjusting it starts with an undo, which plays the keys."""


class Pinning:
    """Mixed into an operator: all that a pin is made from."""

    if TYPE_CHECKING:
        start: float
        end: float
        digits: set[str]
        object: str
    else:
        start: start_property()
        end: FloatProperty(
            name="End",
            description="The last frame that it holds. It eases back in a few more",
            step=100,
            precision=0,
            options={"SKIP_SAVE"},
        )
        digits: EnumProperty(
            name="Digits",
            description="What stays in place",
            items=[
                *((name, name.title(), f"Keep the tip of the {name} in place") for name in DIGITS),
                ("palm", "Palm", "Keep the whole hand in place, by its arm or its wrist"),
            ],
            default=set(DIGITS),
            options={"ENUM_FLAG"},
        )
        object: StringProperty(
            name="On",
            description="The object that the pin moves with; if empty, it stays in the world",
            options={"SKIP_SAVE"},
        )

    def target(self, context: bpy.types.Context) -> bpy.types.Object | None:
        """Return the object that is named, if one is."""
        return chosen_object(context, self.object) if self.object else None

    def draw_pin(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        """Draw the fields."""
        column = layout.column(align=True)
        column.prop(self, "start")
        column.prop(self, "end")
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        grid.use_property_split = False
        for name in PIN_PARTS:
            grid.prop_enum(self, "digits", name)
        layout.prop_search(self, "object", context.scene, "objects")


class NATURAL_HAND_OT_pin(Pinning, HandOperator):
    """Keep fingertips, or the palm, where they are while the wrist or the body moves"""

    bl_idname = "natural_hand.pin"
    bl_label = "Pin"

    if TYPE_CHECKING:
        hands: str
    else:
        hands: hands_property()

    def _fill(self, context: bpy.types.Context) -> None:
        if not self.properties.is_property_set("start"):
            self.start = context.scene.frame_float
        if not self.properties.is_property_set("end"):
            self.end = self.start + _USUAL_FRAMES

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._fill(context)
        selected = selected_props(context)
        if len(selected) == 1 and not self.properties.is_property_set("object"):
            self.object = selected[0].name
        return context.window_manager.invoke_props_dialog(self, confirm_text="Pin")

    def run(self, context: bpy.types.Context) -> None:
        self._fill(context)
        hands, digits = chosen_hands(context, self.hands), set(self.digits)
        if digits >= set(DIGITS):  # All of them are those that the hand has.
            digits &= {"palm", *(name.partition("_")[0] for name in hands[0].limits)}
        if self.options.is_repeat:
            show_poses(_shown)
        else:
            _shown.clear()
            _shown.update(shown_poses(hands))
        names = pin_as_shown(hands, self.start, self.end, digits, self.target(context))
        chosen[:] = names[:1]
        text = f"Pinned from frame {self.start:g} to {self.end:g}"
        held = [move_named([hand.rig], name) for hand, name in zip(hands, names, strict=True)]
        if "palm" not in digits and any("palm" in each.options["digits"] for each in held):
            text += ", with the palm, since the hand's place had no keys"
        self.report({"INFO"}, text)

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        self.draw_pin(context, layout)
        layout.row().prop(self, "hands", expand=True)


class NATURAL_HAND_OT_edit_pin(Pinning, OptionsDialog):
    """Change the frames, the digits or the object of this pin, and key it again"""

    bl_idname = "natural_hand.edit_pin"
    bl_label = "Pin Options"

    KINDS = ("PIN",)

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        target = options["target"]
        fields = {name: options[name] for name in ("start", "end")}
        return fields | {"digits": set(options["digits"]), "object": target.name if target else ""}

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        same = {name: self.read(name) for name in ("start", "end", "digits")}
        return same | {"target": self.target(context)}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        self.draw_pin(context, layout)


class NATURAL_HAND_OT_rest_on_surface(HandOperator):
    """Lay the hand on the selected mesh, or else on the nearest surface that its palm faces"""

    bl_idname = "natural_hand.rest_on_surface"
    bl_label = "Rest on Surface"

    if TYPE_CHECKING:
        surface: str
        at_cursor: bool
    else:
        surface: StringProperty(
            name="Surface",
            description="The object's name; if empty, the selected one, or else the nearest",
            options={"SKIP_SAVE", "HIDDEN"},
        )
        at_cursor: BoolProperty(
            name="At 3D Cursor",
            description="Lay the palm where the 3D cursor is, and not where it is nearest",
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        at = context.scene.cursor.location[:] if self.at_cursor else None
        if self.surface or selected_props(context):
            surface = chosen_object(context, self.surface, "surface")
        elif found := surface_under(hand, at):
            surface = found
        else:
            raise BadValueError("No surface is near the hand. Select one together with the rig.")
        loose = rest_and_key(hand, surface, at)
        text = f"The hand rests on '{surface.name}'"
        if loose:
            self.report({"WARNING"}, f"{text}, but not with: {', '.join(loose)}")
        else:
            self.report({"INFO"}, text)


CLASSES = (NATURAL_HAND_OT_pin, NATURAL_HAND_OT_edit_pin, NATURAL_HAND_OT_rest_on_surface)
