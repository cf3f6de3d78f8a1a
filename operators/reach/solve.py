"""Reaching for a target: by a drag, at once, or as keys."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from mathutils import Matrix, Vector

from ... import api
from ...api.body.interface import auto_keyed
from ...api.interface import go_to_frame, is_current_frame, units_per_metre
from ...api.reach.interface import (
    Dragging,
    Reaching,
    dragging_target,
    part_location,
    reaching_of,
    shortfall_text,
    strategy_named,
    usual_seat,
)
from ...rig.anatomy.body.collision_capsules import PARTS
from ...rig.errors import ReachError
from ..base import Result, start_property
from ..body.pose import BodyOperator, posable_body
from ..grip.options import chosen_object
from ..layering import LEAST_MISS, Layering, folded, miss_text
from ..modal_drag import DragOperator, is_in_viewport, redraw_views, under_mouse
from ..surrounding import STEPS, Surrounding

_OUT_OF_REACH = (1.0, 0.35, 0.3)


@dataclass(frozen=True)
class Verdict:
    """What a target came to, as the viewport shows it."""

    place: Vector
    text: str
    colour: tuple[float, float, float]


dragged: list[Verdict] = []
"""That of the target which is being dragged, if one is."""


def verdict_of(body: api.Body, reach: api.Reach, place: Any) -> Verdict:
    """Return the strategy that reaches, or the shortfall."""
    if reach.strategy is None:
        return Verdict(Vector(place), shortfall_text(reach), _OUT_OF_REACH)
    strategy = strategy_named(body, reach.strategy)
    return Verdict(Vector(place), strategy.label, strategy.colour)


class Stance:
    """Mixed into an operator or the panel's state: with what a body reaches, and from where."""

    FIELDS = ("side", "part", "seated", "seat_height")

    if TYPE_CHECKING:
        side: str
        part: str
        seated: bool
        seat_height: float
    else:
        side: EnumProperty(
            name="Side",
            description="The side that reaches",
            items=[("L", "Left", ""), ("R", "Right", "")],
            default="R",
        )
        part: EnumProperty(
            name="Part",
            description="The part that reaches",
            items=[(name, name.title(), text) for name, text in PARTS.items()],
        )
        seated: BoolProperty(name="Seated", description="Use the seated strategies")
        seat_height: FloatProperty(
            name="Seat",
            description="The seat's height above the floor. At zero, the one that it sits on, "
            "or else one that suits it",
            subtype="DISTANCE",
            min=0,
            step=1,
        )

    def stance(self, body: api.Body) -> dict[str, Any]:
        """Return the keyword arguments that the body's methods share."""
        height = self.seat_height / units_per_metre() or usual_seat(body) if self.seated else None
        return {"side": self.side, "part": self.part, "seat_height": height}

    def reaching(self, body: api.Body, strategy: str | None = None) -> Reaching:
        """Return a body as it stands, about to reach so."""
        return reaching_of(body, **self.stance(body), strategy=strategy)


class ReachTarget(Stance):
    """Mixed in likewise: what the body reaches for."""

    AIM_FIELDS = (*Stance.FIELDS, "target", "orient", "closest")

    if TYPE_CHECKING:
        target: str
        object: str
        orient: bool
        closest: bool
    else:
        target: EnumProperty(
            name="Target",
            description="What to reach for",
            items=[
                (
                    "LOCATION",
                    "Handle",
                    "A point in the world, such as where the handle was dragged",
                ),
                ("CURSOR", "Cursor", "The 3D cursor"),
                ("OBJECT", "Object", "The origin of an object"),
            ],
        )
        object: StringProperty(
            name="Object",
            description="The object to reach for; if empty, the selected one",
            options={"SKIP_SAVE"},
        )
        orient: BoolProperty(
            name="Match Rotation",
            description="Point the fingers along the target's Y axis, with the palm facing its -Z",
        )
        closest: BoolProperty(
            name="Closest Pose", description="If it is out of reach, come as near as possible"
        )


def orientation(matrix: Matrix) -> dict[str, Any]:
    """Return the keyword arguments by which a hand matches a target's rotation."""
    rotation = matrix.to_3x3()
    return {"pointing": rotation.col[1][:], "facing": (-rotation.col[2])[:]}


class Aiming(ReachTarget):
    """Mixed into an operator: the fields of a reach that the panel does not have."""

    if TYPE_CHECKING:
        location: Any
        strategy: str
    else:
        location: FloatVectorProperty(
            name="Location",
            description="The point in the world; unless given, where the part is now",
            subtype="TRANSLATION",
            options={"SKIP_SAVE"},
        )
        strategy: StringProperty(
            name="Strategy",
            description="Use only this one; if empty, the first that reaches",
            search=lambda self, context, text: posable_body(context).strategies,
            options={"SKIP_SAVE"},
        )


class _AimedOperator(Aiming, BodyOperator):
    def aimed(self, context: bpy.types.Context, body: api.Body) -> tuple[Any, dict[str, Any]]:
        """Return the target, and the keyword arguments of a reach for it."""
        target, matrix = self.location, None
        if self.target == "OBJECT":
            target = chosen_object(context, self.object, "target")
            matrix = target.matrix_world
        elif self.target == "CURSOR":
            matrix = context.scene.cursor.matrix
            target = matrix.translation
        elif not self.properties.is_property_set("location"):
            self.location = part_location(body, self.part, self.side)
        options = self.stance(body) | {"closest": self.closest, "strategy": self.strategy or None}
        if self.orient and matrix is not None:
            options |= orientation(matrix)
        return target, options

    def say(self, body: api.Body, reach: api.Reach, then: str = "") -> None:
        """Report a reach. One that moved nothing still ends well, so that its panel can be used."""
        if reach.strategy:
            self.report({"INFO"}, verdict_of(body, reach, self.location).text + then)
        else:
            self.report({"WARNING"}, f"Out of reach: {shortfall_text(reach)}{then}")

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        layout.row().prop(self, "side", expand=True)
        for name in self.FIELDS[1 : 3 + self.seated]:
            layout.prop(self, name)
        layout.prop(self, "location" if self.target == "LOCATION" else "orient")
        layout.prop(self, "strategy")
        layout.prop(self, "closest")


class NATURAL_HAND_OT_reach(_AimedOperator, DragOperator):
    """Pose the body to reach a target, by the first strategy that can"""

    bl_idname = "natural_hand.reach"
    bl_label = "Reach"

    _drag: tuple[api.Body, Dragging, Vector]

    def run(self, context: bpy.types.Context) -> None:
        body = posable_body(context)
        target, options = self.aimed(context, body)
        with auto_keyed(body, if_moved=True):
            self.say(body, body.reach(target, **options))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self.target != "LOCATION" or not is_in_viewport(context):
            return self.execute(context)

        def prepare(undo: ExitStack) -> None:
            body = posable_body(context)
            reaching = self.reaching(body)
            self.location = part_location(body, self.part, self.side)
            offset = self.location - under_mouse(context, event, self.location)
            dragging = undo.enter_context(dragging_target(reaching, closest=self.closest))
            self._drag = body, dragging, offset
            undo.callback(dragged.clear)

        return self.start(context, event, "Drag the target.", prepare)

    def preview(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        body, dragging, offset = self._drag
        self.location = under_mouse(context, event, self.location - offset) + offset
        reach = dragging.follow(np.array(self.location))
        dragged[:] = [verdict_of(body, reach, self.location)]
        redraw_views(context)


class Keying(Surrounding, Layering):
    """Mixed in likewise: how a reach is keyed."""

    KEY_FIELDS = ("duration", "grip", *Layering.LAYER_FIELDS, *Surrounding.ROOM_FIELDS)

    if TYPE_CHECKING:
        duration: float
        grip: bool
    else:
        duration: FloatProperty(
            name="Frames",
            description="How long it takes. At zero, as long as people take",
            min=0,
            soft_max=100,
            step=100,
            precision=0,
        )
        grip: BoolProperty(name="End in a Grip", description="Pick the target object up")

    def keying(self, target: str, part: str, obstacles: Any = None) -> dict[str, Any]:
        """Return the keyword arguments that ``Body.key_reach`` has beyond those of a pose."""
        grips = self.grip and target == "OBJECT" and part == "HAND"
        room = {"obstacles": self.solids(obstacles), "step": STEPS[self.steps]}
        return self.layering() | room | {"duration": self.duration or None, "grip": grips}

    def draw_keying(self, layout: bpy.types.UILayout) -> None:
        """Draw what most reaches leave alone."""
        self.draw_room(layout)
        Layering.draw_keying(self, layout)


class NATURAL_HAND_OT_key_reach(Keying, _AimedOperator):
    """Key a reach for the target, from the current frame. Over other animation it is a layer"""

    bl_idname = "natural_hand.key_reach"
    bl_label = "Key Reach"

    if TYPE_CHECKING:
        start: float
    else:
        start: start_property()

    def run(self, context: bpy.types.Context) -> None:
        body = posable_body(context)
        if not self.properties.is_property_set("start"):
            self.start = context.scene.frame_float
        elif not is_current_frame(self.start):
            go_to_frame(self.start)
        target, options = self.aimed(context, body)
        reach = body.key_reach(target, **options, **self.keying(self.target, self.part))
        if reach.frames is None:
            raise ReachError(f"Out of reach: {shortfall_text(reach)}")
        then = f", keyed up to frame {reach.frames[1]:g}"
        if reach.shortfall > LEAST_MISS:
            self.report({"WARNING"}, miss_text(reach.shortfall) + then)
        else:
            self.say(body, reach, then)
        go_to_frame(reach.frames[1])  # It shows the result, and the next move starts there.

    def draw(self, context: bpy.types.Context) -> None:
        super().draw(context)
        layout: Any = self.layout
        for name in ("start", "duration", "grip", "using"):
            if name != "grip" or self.target == "OBJECT":
                layout.prop(self, name)
        if details := folded(layout, "Details"):
            self.draw_keying(details)
