"""Throwing a ball, and learning a style of throwing."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty, StringProperty

from ... import api
from ...api.interface import frames_per_second
from ...api.throw.interface import CUTOFF
from ...rig.errors import BadValueError
from ..base import ReportingOperator, Result
from ..body.pose import BodyOperator, posable_body
from ..file_browser import overwrite_property
from ..grip.options import chosen_object
from .options import Throwing, style_label

_SLIP = 0.005


class NATURAL_HAND_OT_throw(Throwing, BodyOperator):
    """Key a throw of the ball at the target, in place of this ball's earlier throw"""

    bl_idname = "natural_hand.throw"
    bl_label = "Key Throw"

    def run(self, context: bpy.types.Context) -> None:
        body, ball = posable_body(context), chosen_object(context, self.ball, "ball")
        target = self.chosen_target(context, body)
        if self.target != "OBJECT":
            self.location = target
        self.release_frame = self.frame_for(body, ball)
        throw = body.throw(ball, target, self.release_frame, **self.keywords())
        if not self.use_release_point:
            self.release_point = throw.release_point
        first, last = throw.frames
        seconds = (throw.arrival_frame - throw.release_frame) / frames_per_second()
        style = f"{style_label(throw.style)}: " * (self.upper == "AUTO")
        self.report(
            {"INFO"}, f"{style}Keyed frames {first:g} to {last:g}. The ball flies {seconds:.2f} s."
        )
        if throw.slip > _SLIP:
            self.report({"WARNING"}, f"Narrow ranges let a foot slip by {throw.slip * 1000:.0f} mm")

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "side", expand=True)
        if self.target == "LOCATION":
            layout.prop(self, "location")
        self.draw_options(layout)


class NATURAL_HAND_OT_clear_throws(ReportingOperator):
    """Remove the ball's throws, with their keys and their markers"""

    bl_idname = "natural_hand.clear_throws"
    bl_label = "Clear Throws"

    if TYPE_CHECKING:
        ball: str
    else:
        ball: StringProperty(
            name="Ball", description="The ball; if empty, the selected one", options={"SKIP_SAVE"}
        )

    def run(self, context: bpy.types.Context) -> None:
        ball = chosen_object(context, self.ball, "ball")
        if not api.clear_throws(ball):
            raise BadValueError(f"'{ball.name}' has not been thrown")


class NATURAL_HAND_OT_learn_throw(BodyOperator):
    """Save the throw of each selected body's animation, averaged, as a style of your own"""

    bl_idname = "natural_hand.learn_throw"
    bl_label = "Learn Style"

    if TYPE_CHECKING:
        style: str
        error: float
        cutoff: float
        overwrite: bool
    else:
        style: StringProperty(name="Name", description="The style's name", default="My Throw")
        error: FloatProperty(
            name="Error (mm)",
            description="How far the wrist may stray from the filtered capture",
            default=10,
            min=1,
            max=100,
        )
        cutoff: FloatProperty(
            name="Filter (Hz)", description="Quicker changes are noise", default=CUTOFF, min=2
        )
        overwrite: overwrite_property()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: bpy.types.Context) -> None:
        selected = filter(None, map(api.find_body, context.selected_objects))
        bodies = list(dict.fromkeys([posable_body(context), *selected]))
        api.learn_throw(
            self.style,
            bodies,
            error=self.error / 1000,
            cutoff=self.cutoff,
            overwrite=self.overwrite,
        )
        self.report(
            {"INFO"}, f"Learned '{self.style}' from {len(bodies)} take{'s' * (len(bodies) > 1)}"
        )
