"""The options of a throw, which its operator, its dialog and its panel share."""

import zlib
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty

from ... import api
from ...api.throw.interface import (
    LONGEST_PHASE,
    MOST_DELAY,
    MOST_LEAN,
    default_release_frame,
    default_target,
    styles,
)
from ...presets.throw_file import shipped_styles
from ...rig.errors import BadValueError
from ..grip.options import chosen_object
from ..layering import Layering, draw_choice, folded
from ..surrounding import Surrounding

PHASES = {
    "cocking": "From the parting of the hands until the shoulder starts forwards",
    "swing": "From there to the release",
    "deceleration": "The arm's follow-through",
    "previous": "From the last foot strike but one to the start of the last step",
    "last": "The last step, or a jump's flight",
}
_LANDINGS = [
    ("BOUNCE", "Bounces", "It bounces off the scene's meshes, rolls, and comes to rest"),
    ("STICK", "Sticks", "It stays where it first hits"),
    ("RIGID_BODY", "As a Rigid Body", "Blender's simulation takes it, with its speed and its spin"),
    (
        "STOP",
        "Stops on the Floor",
        "It passes through everything, and stops on the thrower's floor",
    ),
]
_BY_STYLE = ("AUTO", "Automatic", "A toss bounces, and a hard throw stops on the floor")
_AUTOMATIC = {
    "upper": "The style that suits the distance and the prop",
    "lower": "A toss's own, and for a hard throw a stride onto the opposite foot",
}
_LABELS = {"UNDERARM_BOTH": "Underarm, Both Hands", "RELAXED": "Relaxed Overarm"}
_LABELS |= {"CHEST_PASS": "Chest Pass", "OVERHEAD": "Overhead, Both Hands"}
_items: dict[tuple[str, bool], list[tuple[str, str, str, int]]] = {}
"""Blender needs the strings of a changing list to stay alive."""


def style_label(name: str) -> str:
    """Return the name of a shipped style as a menu shows it."""
    is_handball = name in ("MIDDLE", "HIGH", "EXTERNAL", "INTERNAL")
    return _LABELS.get(name, "Hard, " * is_handball + name.title().replace("_", ", "))


def style_items(half: str, *, proposes: bool) -> list[tuple[str, str, str, int]]:
    """Return a menu of styles. Each keeps its number when others come or go.

    The default is the first, which is the automatic one in a menu that ``proposes``.
    """
    shipped, own = shipped_styles(), {each.name: each for each in styles() if half in each.halves}
    rows = [(n, style_label(n) if s in shipped else n, s.description) for n, s in own.items()]
    rows.insert(0 if proposes else len(rows), ("AUTO", "Automatic", _AUTOMATIC[half]))
    _items[half, proposes] = [
        (*r, n and zlib.crc32(r[0].encode()) >> 9) for n, r in enumerate(rows)
    ]
    return _items[half, proposes]


def _is_panel(fields: object) -> bool:
    """The panel's defaults are not the operator's, which scripts rely on."""
    return isinstance(fields, bpy.types.PropertyGroup)


class Throwing(Layering, Surrounding):
    """Mixed into the operator and the panel's state: all that a throw is made from."""

    FIELDS = (
        *("side", "target", "object", "release_frame", "upper", "lower", "timed", "speed"),
        *("flight_time", "arc", "use_spin", "spin", "drag", "mass", "use_release_point"),
        *("release_point", "lean", "delay", "keys_to", *PHASES, *Layering.LAYER_FIELDS),
        *("landing", "use_bounciness", "bounciness", "friction", "obstacles", "collection"),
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
        to_hands: bool
        landing: str
        use_bounciness: bool
        bounciness: float
        friction: float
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
                ("OBJECT", "Object", "An object's origin or a character's hands, on arrival"),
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
            name="Style",
            description="The style of the trunk and the throwing arm",
            items=lambda self, context: style_items("upper", proposes=_is_panel(self)),
        )
        lower: EnumProperty(
            name="Legs",
            description="The style of the legs and the free arm",
            items=lambda self, context: style_items("lower", proposes=True),
        )
        timed: BoolProperty(name="By Time", description="Give the time of flight, not the speed")
        speed: FloatProperty(
            name="Speed (m/s)",
            description="A toss has about 6, and a handball shot 22. At zero it suits the style",
            min=0,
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
        to_hands: BoolProperty(
            name="To the Hands",
            description="Throw at where a character catches, in any style, and not at its origin",
        )
        landing: EnumProperty(
            name="Lands",
            description="What the prop does when it hits something",
            items=lambda self, context: _LANDINGS if _is_panel(self) else [_BY_STYLE, *_LANDINGS],
        )
        use_bounciness: BoolProperty(
            name="Set Bounciness", description="Else a ball has 0.6, and any other prop 0.25"
        )
        bounciness: FloatProperty(
            name="Bounciness",
            description="The share of its speed with which it comes back off a surface",
            subtype="FACTOR",
            default=0.6,
            min=0,
            max=1,
        )
        friction: FloatProperty(
            name="Friction",
            description="How much a surface grips it, and slows its rolling",
            default=0.5,
            min=0,
            max=2,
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
            return self.aimed_at(chosen_object(context, self.object))
        own: Any = getattr(self, "properties", self)
        return self.location if own.is_property_set("location") else default_target(body)

    def aimed_at(self, target: bpy.types.Object) -> Any:
        """Return an object, or the body that it belongs to if the throw is for its hands."""
        return (api.find_body(target) if self.to_hands or _is_panel(self) else None) or target

    def frame_for(self, body: api.Body, ball: bpy.types.Object) -> float:
        """Return the release frame."""
        return self.release_frame or default_release_frame(body, ball)

    def keywords(self, given: Any = None) -> dict[str, Any]:
        """Return the arguments of ``Body.throw``, which may have been ``given`` obstacles."""
        same = ("side", "upper", "arc", "drag", "mass", "lean", "delay", "friction")
        return {
            **{name: getattr(self, name) for name in same},
            **self.layering(),
            "lower": None if self.lower == "AUTO" else self.lower,
            "speed": self.speed or None,
            "landing": None if self.landing == "AUTO" else self.landing,
            "bounciness": self.bounciness if self.use_bounciness else None,
            "obstacles": self.solids(given),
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
        if self.timed:
            row.prop(self, "flight_time")
        else:
            row.prop(self, "speed", text=f"Speed ({'m/s' if self.speed else 'auto'})")
        row.prop(self, "timed", text="", icon="TIME")
        if not self.timed:
            column.row(align=True).prop(self, "arc", expand=True)

    def draw_details(self, layout: bpy.types.UILayout) -> None:
        """Draw what most throws leave alone."""
        column = layout.column(align=True)
        has_mass = bool(self.drag) or self.landing == "RIGID_BODY"
        for name in ("lean", "delay", "friction", "drag", *["mass"] * has_mass):
            column.prop(self, name)
        for name in ("bounciness", "spin", "release_point"):
            column.prop(self, f"use_{name}")
            if getattr(self, f"use_{name}"):
                column.prop(self, name, text=" " * layout.use_property_split)
        column = layout.column(align=True)
        for name in PHASES:
            column.prop(
                self, name, text=f"{name.title()} ({'s' if getattr(self, name) else 'auto'})"
            )

    def draw_keying(self, layout: bpy.types.UILayout) -> None:
        """Draw how the throw ends, and where its keys go."""
        self.draw_room(layout, has_steps=False)
        draw_choice(self, layout, "stay")
        draw_choice(self, layout, "keys_to")
        column = layout.column(align=True)
        column.prop(self, "dense")
        if self.keys_to != "STRIP":
            column.prop(self, "replace")

    def draw_options(self, layout: bpy.types.UILayout) -> None:
        """Draw all but the arm, the ball and the target, in a dialog or a redo panel."""
        for name in ("release_frame", "upper", "lower", "landing", "using"):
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
