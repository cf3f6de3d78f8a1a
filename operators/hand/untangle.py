"""Untangling the user's own finger keys."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty

from ...rig.errors import RigError
from ..base import HandOperator, chosen_hands, hands_property


class NATURAL_HAND_OT_untangle(HandOperator):
    """Add the breakdown keys that take the digits round each other. Your key poses stay"""

    bl_idname = "natural_hand.untangle"
    bl_label = "Untangle"

    if TYPE_CHECKING:
        use_range: bool
        start: float
        end: float
        hands: str
    else:
        use_range: BoolProperty(
            name="Only a Range", description="Look at some frames only", options={"SKIP_SAVE"}
        )
        start: FloatProperty(
            name="Start",
            description="The first frame",
            step=100,
            precision=0,
            options={"SKIP_SAVE"},
        )
        end: FloatProperty(
            name="End", description="The last frame", step=100, precision=0, options={"SKIP_SAVE"}
        )
        hands: hands_property()

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.row().prop(self, "hands", expand=True)
        layout.prop(self, "use_range")
        row = layout.row(align=True)
        row.enabled = self.use_range
        row.prop(self, "start")
        row.prop(self, "end")

    def run(self, context: bpy.types.Context) -> None:
        is_set, scene = self.properties.is_property_set, context.scene
        if not is_set("use_range"):  # A script that gives a frame means it.
            self.use_range = is_set("start") or is_set("end")
        self.start = self.start if is_set("start") else scene.frame_start
        self.end = self.end if is_set("end") else scene.frame_end
        done, refusals = [], []
        for hand in chosen_hands(context, self.hands):
            try:
                done.append(hand.untangle((self.start, self.end) if self.use_range else None))
            except RigError as error:
                refusals.append(error)
        if not done:
            raise refusals[0]
        count, left = sum(each.breakdowns for each in done), [t for e in done for t in e.left]
        text = f"Added {count} breakdown{'s' * (count != 1)}"
        if left:
            self.report({"WARNING"}, f"{text}, but found no way round here: {left[0]}")
        elif refusals:
            self.report({"WARNING"}, f"{text} on one hand. As for the other: {refusals[0]}")
        else:
            self.report({"INFO"}, text if count else "No digit passes through another")
