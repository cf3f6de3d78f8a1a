"""Adding life to the fingers, and changing its options."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty, IntProperty

from ... import api
from ..base import HandOperator, Result, chosen_hands, hands_property
from .dialog import Options, OptionsDialog

_FIELDS = ("start", "end", "amount", "seed")


def _frame_property(name: str, which: str) -> Any:
    float_property: Any = FloatProperty
    return float_property(
        name=name,
        description=f"The {which} frame; that of the playback range unless given",
        step=100,
        precision=0,
        options={"SKIP_SAVE"},
    )


class Life:
    """Mixed into an operator: all that the life of one hand is made from."""

    if TYPE_CHECKING:
        start: float
        end: float
        amount: float
        seed: int
    else:
        start: _frame_property("Start", "first")
        end: _frame_property("End", "last")
        amount: FloatProperty(
            name="Amount",
            description="How much the fingers move. At 1 they move as much as real ones",
            default=1.0,
            min=0.0,
            soft_max=2.0,
            max=5.0,
        )
        seed: IntProperty(name="Seed", description="Another number gives another take", soft_min=0)

    def draw_life(self, layout: bpy.types.UILayout) -> None:
        """Draw the fields."""
        layout.use_property_split, layout.use_property_decorate = True, False
        frames = layout.column(align=True)
        frames.prop(self, "start")
        frames.prop(self, "end")
        layout.prop(self, "amount", slider=True)
        layout.prop(self, "seed")


class NATURAL_HAND_OT_add_life(Life, HandOperator):
    """Lay the small motion of living fingers over the pose. It grows with the wrist's speed"""

    bl_idname = "natural_hand.add_life"
    bl_label = "Add Life"

    if TYPE_CHECKING:
        hands: str
    else:
        hands: hands_property()

    def _fill_range(self, scene: Any) -> None:
        prefix = "frame_preview" if scene.use_preview_range else "frame"
        for name in ("start", "end"):
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(scene, f"{prefix}_{name}"))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._fill_range(context.scene)
        return context.window_manager.invoke_props_dialog(self, width=300, confirm_text="Add")

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        self.draw_life(layout)
        layout.row().prop(self, "hands", expand=True)

    def run(self, context: bpy.types.Context) -> None:
        self._fill_range(context.scene)
        for number, hand in enumerate(chosen_hands(context, self.hands)):
            try:
                hand.key_life(self.start, self.end, amount=self.amount, seed=self.seed)
            except api.NaturalHandError as error:
                if not number:
                    raise
                # The first hand has its life, which needs an undo step.
                self.report({"WARNING"}, f"The other hand got no life. {error}")
                return
        self.report({"INFO"}, f"Added life at frames {self.start:g} to {self.end:g}")


class NATURAL_HAND_OT_edit_life(Life, OptionsDialog):
    """Change the frames, the amount or the seed of this life, and key it again"""

    bl_idname = "natural_hand.edit_life"
    bl_label = "Life Options"

    KINDS = ("LIFE",)

    def fields_for(self, context: bpy.types.Context, options: Options) -> dict[str, Any]:
        return {name: options[name] for name in _FIELDS}

    def options_from(self, context: bpy.types.Context, stored: Options) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIELDS}

    def draw_fields(self, context: bpy.types.Context, layout: bpy.types.UILayout) -> None:
        self.draw_life(layout)


CLASSES = (NATURAL_HAND_OT_add_life, NATURAL_HAND_OT_edit_life)
