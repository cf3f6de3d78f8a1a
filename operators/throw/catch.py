"""Catching a prop, and playing catch."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ... import api
from ...rig.errors import BadValueError
from ..body.pose import BodyOperator, posable_body
from ..grip.options import chosen_object
from ..layering import Layering, draw_choice, folded
from ..surrounding import Surrounding
from .options import style_items


def _ball_property() -> Any:
    string_property: Any = StringProperty
    return string_property(
        name="Ball", description="The prop; if empty, the selected one", options={"SKIP_SAVE"}
    )


class Catching(Layering, Surrounding):
    """Mixed into the operators and the panel's state: all that a catch is made from."""

    FIELDS = ("side", "keeps", "frame", "step", "obstacles", "collection", *Layering.LAYER_FIELDS)

    if TYPE_CHECKING:
        side: str
        keeps: str
        ball: str
        frame: float
        step: bool
    else:
        side: EnumProperty(
            name="Hands",
            description="The hands that catch",
            items=[
                (
                    "AUTO",
                    "Auto",
                    "Both if they are free and get there at ease, and else the nearer",
                ),
                ("L", "Left", ""),
                ("R", "Right", ""),
                ("BOTH", "Both", ""),
            ],
        )
        keeps: EnumProperty(
            name="Keeps It",
            description="Which of two hands has the prop afterwards, and can throw it",
            items=[("L", "Left Hand", ""), ("R", "Right Hand", "")],
            default="R",
        )
        ball: _ball_property()
        frame: FloatProperty(
            name="Near Frame",
            description="About when the hands meet the prop. At zero, where that is easiest",
            step=100,
            precision=0,
        )
        step: BoolProperty(name="May Step", description="Else the feet stay planted", default=True)

    def keywords(self, given: Any = None) -> dict[str, Any]:
        """Return the arguments of ``Body.catch``, which may have been ``given`` obstacles."""
        same = {name: getattr(self, name) for name in ("side", "keeps", "step")}
        return (
            same | self.layering() | {"frame": self.frame or None, "obstacles": self.solids(given)}
        )

    def draw_details(self, layout: bpy.types.UILayout) -> None:
        """Draw what most catches leave alone."""
        layout.prop(self, "frame", text="Near Frame" if self.frame else "Frame (auto)")
        for name in (*["keeps"] * (self.side in ("AUTO", "BOTH")), "using"):
            draw_choice(self, layout, name)
        self.draw_room(layout, has_steps=False)
        layout.prop(self, "step")
        self.draw_keying(layout)

    def draw_options(self, layout: bpy.types.UILayout) -> None:
        """Draw all but the ball, in a dialog or a redo panel."""
        layout.row().prop(self, "side", expand=True)
        if details := folded(layout, "Details"):
            self.draw_details(details)


class NATURAL_HAND_OT_catch(Catching, BodyOperator):
    """Key the catch of a prop that is thrown, animated or simulated, where that is easiest"""

    bl_idname = "natural_hand.catch"
    bl_label = "Catch"

    def run(self, context: bpy.types.Context) -> None:
        ball = chosen_object(context, self.ball, "ball")
        move = posable_body(context).catch(ball, **self.keywords())
        self.report({"INFO"}, f"Caught '{ball.name}' at frame {move.contact_frame:.0f}")

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        self.draw_options(layout)


class NATURAL_HAND_OT_play_catch(BodyOperator):
    """Key throws of the selected prop to the other selected character and back, with catches"""

    bl_idname = "natural_hand.play_catch"
    bl_label = "Play Catch"

    if TYPE_CHECKING:
        ball: str
        throws: int
        upper: str
        side: str
    else:
        ball: _ball_property()
        throws: IntProperty(
            name="Throws", description="By both together", default=4, min=1, soft_max=12, max=200
        )
        upper: EnumProperty(
            name="Style",
            description="The style of every throw",
            items=lambda self, context: style_items("upper", proposes=True),
        )
        side: EnumProperty(
            name="Arm",
            description="The arm with which both throw",
            items=[("L", "Left", ""), ("R", "Right", "")],
            default="R",
        )

    def run(self, context: bpy.types.Context) -> None:
        body, ball = posable_body(context), chosen_object(context, self.ball, "ball")
        others = {*map(api.find_body, context.selected_objects)} - {body, None}
        if len(others) != 1 or (partner := others.pop()) is None:
            raise BadValueError("Select two characters and a prop")
        moves = body.play_catch(partner, ball, self.throws, upper=self.upper, side=self.side)
        first, last = moves[0].frames[0], moves[-1].frames[1]
        self.report({"INFO"}, f"Keyed frames {first:g} to {last:g}")
        if last > context.scene.frame_end:
            self.report({"WARNING"}, f"The game lasts until frame {last:g}, past the scene's end")
