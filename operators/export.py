"""The Bake dialog."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, IntProperty

from .. import api
from ..api.exporting.interface import bakeable_actions, named_actions
from .base import HandOperator, Result, posable_hand


class NATURAL_HAND_PG_action(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        use: BoolProperty(name="Bake", description="Bake this action", default=True)


class NATURAL_HAND_OT_bake(HandOperator):
    """Write plain keys to a new action, for export. The editable animation stays"""

    bl_idname = "natural_hand.bake"
    bl_label = "Bake"

    if TYPE_CHECKING:
        source: str
        start: int
        end: int
        step: float
        error: float
        copy: bool
        actions: Any
    else:
        source: EnumProperty(
            name="Bake",
            description="What to bake",
            items=[
                ("RANGE", "Frame Range", "What plays now, between two frames"),
                ("ACTIONS", "Actions", "Each chosen action on its own, over its own frames"),
            ],
        )
        start: IntProperty(name="Start", description="The first frame", options={"SKIP_SAVE"})
        end: IntProperty(name="End", description="The last frame", options={"SKIP_SAVE"})
        step: FloatProperty(
            name="Step", description="The frames between keys", default=1, min=0.05, step=100
        )
        error: FloatProperty(
            name="Error (mm)",
            description="Drop keys while no joint or fingertip strays further. Zero keeps all",
            min=0,
            soft_max=10,
            step=10,
        )
        copy: BoolProperty(
            name="Deform-Only Copy",
            description="Bake to a clean copy of the skeleton and meshes. Our own hand, and any "
            "rig with constraints, always gets one",
        )
        actions: CollectionProperty(
            type=NATURAL_HAND_PG_action, description="The actions", options={"SKIP_SAVE"}
        )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self._fill_in(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def _fill_in(self, context: bpy.types.Context) -> None:
        for field in ("start", "end"):
            if not self.properties.is_property_set(field):
                setattr(self, field, getattr(context.scene, f"frame_{field}"))
        for action in () if self.actions else bakeable_actions(posable_hand(context).rig):
            self.actions.add().name = action.name

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.row().prop(self, "source", expand=True)
        if self.source == "ACTIONS":
            grid = layout.grid_flow(columns=2, align=True)
            for each in self.actions:
                grid.prop(each, "use", text=each.name, translate=False)
        layout.use_property_split = True
        column = layout.column(align=True)
        for field in ("start", "end", "step")[0 if self.source == "RANGE" else 2 :]:
            column.prop(self, field)
        layout.prop(self, "error")
        layout.prop(self, "copy")

    def run(self, context: bpy.types.Context) -> None:
        self._fill_in(context)
        by_action = self.source == "ACTIONS"
        carrier = api.bake(
            posable_hand(context).rig,
            frames=None if by_action else (self.start, self.end),
            step=self.step,
            error=self.error / 1000,
            actions=named_actions([a.name for a in self.actions if a.use]) if by_action else None,
            copy=self.copy,
        )
        self.report({"INFO"}, f"Baked to '{carrier.name}'")
