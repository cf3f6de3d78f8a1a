"""Throwing a ball, and learning a style of throwing."""

import zlib
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty

from .. import api
from ..api.interface import frames_per_second
from ..api.throw.interface import (
    CUTOFF,
    LONGEST_PHASE,
    MOST_DELAY,
    MOST_LEAN,
    default_release_frame,
    default_target,
    styles,
)
from ..presets.throw_file import shipped_styles
from ..rig.errors import BadValueError
from .base import ReportingOperator, Result
from .body.pose import BodyOperator, posable_body
from .file_browser import overwrite_property
from .grip.options import chosen_object
from .layering import Layering, draw_choice, folded

PHASES = {
    "cocking": "From the parting of the hands until the shoulder starts forwards",
    "swing": "From there to the release",
    "deceleration": "The arm's follow-through",
    "previous": "From the last foot strike but one to the start of the last step",
    "last": "The last step, or a jump's flight",
}
_SLIP = 0.005
_items: dict[str, list[tuple[str, str, str, int]]] = {}
"""Blender needs the strings of a changing list to stay alive."""


def _style_items(half: str) -> list[tuple[str, str, str, int]]:
    """The first is the default, and a style keeps its number when others come or go."""
    _items[half] = [
        (
            each.name,
            each.name.title().replace("_", ", ") if each in shipped_styles() else each.name,
            each.description,
            number and zlib.crc32(each.name.encode()) >> 9,
        )
        for number, each in enumerate(each for each in styles() if half in each.halves)
    ]
    return _items[half]


class Throwing(Layering):
    """Mixed into the operator and the panel's state: all that a throw is made from."""

    FIELDS = (
        *("side", "target", "object", "release_frame", "upper", "lower", "timed", "speed"),
        *("flight_time", "arc", "use_spin", "spin", "drag", "mass", "use_release_point"),
        *("release_point", "lean", "delay", "keys_to", *PHASES, *Layering.LAYER_FIELDS),
    )

    if TYPE_CHECKING:
        side: str
        ball: str
        target: str
        location: Any
        object: str
        release_frame: float
        upper: str
        lower: str
        timed: bool
        speed: float
        flight_time: float
        arc: str
        use_spin: bool
        spin: float
        drag: float
        mass: float
        use_release_point: bool
        release_point: Any
        lean: float
        delay: float
        keys_to: str
    else:
        side: EnumProperty(
            name="Arm",
            description="The arm that throws",
            items=[("L", "Left", ""), ("R", "Right", "")],
            default="R",
        )
        ball: StringProperty(
            name="Ball",
            description="The object to throw; if empty, the selected one",
            options={"SKIP_SAVE"},
        )
        target: EnumProperty(
            name="Target",
            description="What to throw at",
            items=[
                ("LOCATION", "Handle", "A point in the world, which the preview has a handle for"),
                ("CURSOR", "Cursor", "The 3D cursor"),
                ("OBJECT", "Object", "The origin of an object, where that will be on arrival"),
            ],
        )
        location: FloatVectorProperty(
            name="Location",
            description="The target in the world; unless given, ahead of the body",
            subtype="TRANSLATION",
            options={"SKIP_SAVE"},
        )
        object: StringProperty(name="Object", description="The object to throw at")
        release_frame: FloatProperty(
            name="Release Frame",
            description="When the ball leaves the fingers. At zero, two seconds after it is taken",
            step=100,
            precision=0,
            options={"SKIP_SAVE"},
        )
        upper: EnumProperty(
            name="Arm Style",
            description="The style of the trunk and the throwing arm",
            items=lambda self, context: _style_items("upper"),
        )
        lower: EnumProperty(
            name="Leg Style",
            description="The style of the legs and the free arm",
            items=lambda self, context: _style_items("lower"),
        )
        timed: BoolProperty(name="By Time", description="Give the time of flight, not the speed")
        speed: FloatProperty(
            name="Speed (m/s)",
            description="Of the ball. A toss has about 6, and a handball shot 22",
            default=22,
            min=0.1,
            soft_min=3,
            soft_max=40,
            step=50,
            precision=1,
        )
        flight_time: FloatProperty(
            name="Flight (s)", description="From the release to the target", default=1, min=0.01
        )
        arc: EnumProperty(
            name="Arc",
            description="Which of the two arcs that reach the target at this speed",
            items=[("FLAT", "Flat", "The quick one"), ("HIGH", "High", "The lob")],
        )
        use_spin: BoolProperty(name="Set Spin", description="Else the fingers give it backspin")
        spin: FloatProperty(
            name="Spin", description="Turns a second, backwards", min=-50, max=50, step=50
        )
        drag: FloatProperty(
            name="Drag", description="The coefficient; about 0.25 for a handball", min=0, max=2
        )
        mass: FloatProperty(
            name="Mass (kg)", description="Of the ball, for its drag", default=0.45, min=0.001
        )
        use_release_point: BoolProperty(
            name="Set Release Point", description="Else the style says where the ball is let go"
        )
        release_point: FloatVectorProperty(
            name="Release Point", description="Where the ball is let go", subtype="TRANSLATION"
        )
        lean: FloatProperty(
            name="Lean",
            description="Further lateral flexion of the trunk, away from the arm",
            subtype="ANGLE",
            min=-MOST_LEAN,
            max=MOST_LEAN,
            step=100,
        )
        delay: FloatProperty(
            name="Delay (s)",
            description="How much later the arm is, against the legs",
            min=-MOST_DELAY,
            max=MOST_DELAY,
            step=1,
        )
        keys_to: EnumProperty(
            name="Keys",
            description="Where the body's keys go",
            items=[
                ("AUTO", "Auto", "Into the active action, or a layer if other keys are in the way"),
                ("ACTION", "Action", "Into the active action, unless other keys are in the way"),
                ("STRIP", "NLA Strip", "Into a layer: a new strip above the other animation"),
            ],
        )

    def chosen_target(self, context: bpy.types.Context, body: api.Body) -> Any:
        """Return the target: an object, or a point in the world."""
        if self.target == "CURSOR":
            return context.scene.cursor.location
        if self.target == "OBJECT":
            if not self.object:
                raise BadValueError("Choose an object to throw at")
            return chosen_object(context, self.object)
        own: Any = getattr(self, "properties", self)
        return self.location if own.is_property_set("location") else default_target(body)

    def frame_for(self, body: api.Body, ball: bpy.types.Object) -> float:
        """Return the release frame."""
        return self.release_frame or default_release_frame(body, ball)

    def keywords(self) -> dict[str, Any]:
        """Return the keyword arguments of ``Body.throw``."""
        same = ("side", "upper", "lower", "speed", "arc", "drag", "mass", "lean", "delay")
        return {
            **{name: getattr(self, name) for name in same},
            **self.layering(),
            "flight_time": self.flight_time if self.timed else None,
            "spin": self.spin if self.use_spin else None,
            "release_point": self.release_point[:] if self.use_release_point else None,
            "durations": {name: getattr(self, name) for name in PHASES if getattr(self, name)},
            "nla": {"ACTION": False, "STRIP": True}.get(self.keys_to),
        }

    def draw_pace(self, layout: bpy.types.UILayout) -> None:
        """Draw the speed and the arc, or the time of flight."""
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(self, "flight_time" if self.timed else "speed")
        row.prop(self, "timed", text="", icon="TIME")
        if not self.timed:
            column.row(align=True).prop(self, "arc", expand=True)

    def draw_details(self, layout: bpy.types.UILayout) -> None:
        """Draw what most throws leave alone."""
        column = layout.column(align=True)
        for name in ("lean", "delay", "drag", *["mass"] * bool(self.drag)):
            column.prop(self, name)
        for switch, name in (("use_spin", "spin"), ("use_release_point", "release_point")):
            column.prop(self, switch)
            if getattr(self, switch):
                column.prop(self, name, text=" " * layout.use_property_split)
        column = layout.column(align=True)
        for name in PHASES:
            column.prop(
                self, name, text=f"{name.title()} ({'s' if getattr(self, name) else 'auto'})"
            )

    def draw_keying(self, layout: bpy.types.UILayout) -> None:
        """Draw how the throw ends, and where its keys go."""
        draw_choice(self, layout, "stay")
        draw_choice(self, layout, "keys_to")
        column = layout.column(align=True)
        column.prop(self, "dense")
        if self.keys_to != "STRIP":
            column.prop(self, "replace")

    def draw_options(self, layout: bpy.types.UILayout) -> None:
        """Draw all but the arm, the ball and the target, in a dialog or a redo panel."""
        for name in ("release_frame", "upper", "lower", "using"):
            layout.prop(self, name)
        self.draw_pace(layout)
        if details := folded(layout, "Details"):
            self.draw_keying(details)
            self.draw_details(details)


def _phase_field(name: str) -> Any:
    float_property: Any = FloatProperty
    return float_property(
        name=name.title(),
        description=f"{PHASES[name]}, in seconds. At zero it follows from the style and the speed",
        min=0,
        max=LONGEST_PHASE,
        soft_max=1.5,
        step=2,
    )


Throwing.__annotations__.update({name: _phase_field(name) for name in PHASES})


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
        self.report(
            {"INFO"}, f"Keyed frames {first:g} to {last:g}. The ball flies {seconds:.2f} s."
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
