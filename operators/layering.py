"""The options that every move of a body has: how much of the body it takes, and how it is keyed."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty

STAYS = {"AUTO": None, "STAY": True, "EASE_BACK": False}
LEAST_MISS = 0.0005
"""In metres. Less would read as 0.0 cm."""


def miss_text(metres: float) -> str:
    """Return by how much a move misses its target."""
    return f"Misses by {metres * 100:.1f} cm"


def folded(layout: bpy.types.UILayout, name: str) -> bpy.types.UILayout | None:
    """Draw a closed section of a dialog or a redo panel. Return its layout while it is open."""
    header, section = layout.panel(f"natural_hand_{name.lower()}", default_closed=True)
    header.label(text=name)
    return section


def draw_choice(fields: Any, layout: bpy.types.UILayout, name: str) -> None:
    """Draw a menu with its name, which Blender would cut short in a sidebar."""
    if layout.use_property_split:
        layout.prop(fields, name)
    else:
        row = layout.split(factor=0.3, align=True)
        row.label(text=fields.bl_rna.properties[name].name)
        row.prop(fields, name, text="")


class Layering:
    """Mixed into an operator or the panel's state: how a move joins the shot."""

    LAYER_FIELDS = ("using", "stay", "dense", "replace")

    if TYPE_CHECKING:
        using: str
        stay: str
        dense: bool
        replace: bool
    else:
        using: EnumProperty(
            name="Using",
            description="How much of the body takes part. The rest plays on as it is animated",
            items=[
                ("AUTO", "Automatic", "The whole body if it stands idle, and else the upper body"),
                ("ARM", "Arm", "The arm alone"),
                ("UPPER_BODY", "Upper Body", "The arm and the trunk. The legs play on"),
                ("BODY", "Whole Body", "The legs too, in place of their own animation"),
            ],
        )
        stay: EnumProperty(
            name="Ending",
            description="What the body does after the move",
            items=[
                ("AUTO", "Automatic", "Ease back into other animation, and else stay"),
                ("STAY", "Stay", "Keep the last pose, also over other animation"),
                ("EASE_BACK", "Ease Back", "Return to what plays without the move"),
            ],
        )
        dense: BoolProperty(
            name="Dense Keys",
            description="Key every frame, not a few key poses. It is more exact, but hard to edit",
        )
        replace: BoolProperty(
            name="Replace Keys",
            description="Key in the active action, in place of your keys that lie in the way. "
            "Else they stay, and the move goes into a layer above them",
        )

    def layering(self) -> dict[str, Any]:
        """Return the keyword arguments that ``Body.key_reach`` and ``Body.throw`` share."""
        same = {name: getattr(self, name) for name in self.LAYER_FIELDS}
        return same | {"stay": STAYS[self.stay]}

    def draw_keying(self, layout: bpy.types.UILayout) -> None:
        """Draw what most moves leave alone."""
        draw_choice(self, layout, "stay")
        column = layout.column(align=True)
        column.prop(self, "dense")
        column.prop(self, "replace")
