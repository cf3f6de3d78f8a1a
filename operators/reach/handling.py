"""Picking a prop up, carrying it and putting it down; handing over, sitting and returning."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty

from ... import api
from ...api.grip.interface import can_be_prop
from ...api.interface import go_to_frame, is_current_frame, units_per_metre
from ...api.moves.interface import summary_of
from ...api.reach.interface import shortfall_text
from ...rig.errors import BadValueError, ReachError
from ..base import start_property
from ..body.pose import BodyOperator, posable_body
from ..grip.options import chosen_object, selected_props
from ..layering import LEAST_MISS, Layering, draw_choice, folded, miss_text
from ..modal_click import Clicking, hits_under_mouse
from ..surrounding import STEPS, Surrounding

_HANDS = [("L", "Left", ""), ("R", "Right", ""), ("BOTH", "Both", "Both hands, as on a box")]


class Handling(Surrounding, Layering):
    """Mixed into an operator or the panel's state: what all these moves have."""

    FIELDS = (
        "side",
        "bending",
        "upright",
        "duration",
        "using",
        "dense",
        "replace",
        *Surrounding.ROOM_FIELDS,
    )

    if TYPE_CHECKING:
        side: str
        bending: str
        upright: bool
        duration: float
    else:
        side: EnumProperty(name="Hand", description="Which hand", items=_HANDS, default="R")
        bending: EnumProperty(
            name="Bend",
            description="How the body gets down to something low",
            items=[
                ("AUTO", "Automatic", "Lean, stoop or crouch, as the height needs"),
                ("STOOP", "Stoop", "Bend at the hips, with the knees nearly straight"),
                ("SQUAT", "Squat", "Bend the knees deeply, with the trunk fairly upright"),
            ],
        )
        upright: BoolProperty(
            name="Keep Upright", description="Do not tip a prop that stood", default=True
        )
        duration: FloatProperty(
            name="Frames",
            description="How long it takes to arrive. At zero, as long as people take",
            min=0,
            soft_max=100,
            step=100,
            precision=0,
        )

    def timing(self, obstacles: Any = None) -> dict[str, Any]:
        """Return the keyword arguments that any of them has."""
        own = {"duration": self.duration or None, "obstacles": self.solids(obstacles)}
        return own | {"dense": self.dense, "replace": self.replace}

    def with_prop(self, obstacles: Any = None) -> dict[str, Any]:
        """Return those of one that moves a prop."""
        own = {"side": self.side, "using": self.using, "step": STEPS[self.steps]}
        return (
            own
            | {"strategy": None if self.bending == "AUTO" else self.bending}
            | self.timing(obstacles)
        )

    def draw_details(self, layout: bpy.types.UILayout, *, has_prop: bool = True) -> None:
        """Draw what most moves leave alone."""
        for name in ("bending", "using") * has_prop:
            draw_choice(self, layout, name)
        self.draw_room(layout, has_steps=has_prop)
        column = layout.column(align=True)
        for name in (*["upright"] * has_prop, "dense", "replace"):
            column.prop(self, name)


class Placing:
    """Mixed in likewise: where a prop or the body is to go."""

    if TYPE_CHECKING:
        target: str
        object: str
        location: Any
        orient: bool
        seat_height: float
    else:
        target: EnumProperty(
            name="Target",
            description="Where it goes",
            items=[
                ("CURSOR", "Cursor", "The 3D cursor"),
                ("LOCATION", "Point", "A point in the world, such as one that was clicked"),
                ("OBJECT", "Object", "An object"),
                (
                    "BODY",
                    "Body",
                    "A prop is held before the body, and a body sits on what is behind it",
                ),
                ("MOUTH", "Mouth", "A prop is drunk from"),
            ],
        )
        object: StringProperty(
            name="Object",
            description="The target; if empty, the selected one",
            options={"SKIP_SAVE"},
        )
        location: FloatVectorProperty(
            name="Location", description="The point in the world", subtype="TRANSLATION"
        )
        orient: BoolProperty(
            name="Match Rotation", description="Give the prop the turn of the cursor or the object"
        )
        seat_height: FloatProperty(
            name="Seat",
            description="Its height above the floor. At zero, that of the seat that is there",
            subtype="DISTANCE",
            min=0,
            step=1,
        )

    def place(self, context: bpy.types.Context) -> Any:
        """Return the target as the body's methods take it."""
        if self.target == "OBJECT":
            return chosen_object(context, self.object, "target")
        points = {"CURSOR": context.scene.cursor.location[:], "LOCATION": self.location[:]}
        return points.get(self.target, self.target)

    def turn(self, context: bpy.types.Context) -> Any:
        """Return the Euler angles that the prop is to have, if it is told."""
        if not self.orient or self.target not in ("CURSOR", "OBJECT"):
            return None
        is_cursor = self.target == "CURSOR"
        return (
            context.scene.cursor.matrix if is_cursor else self.place(context).matrix_world
        ).to_euler()[:]

    def seat(self, context: bpy.types.Context) -> dict[str, Any]:
        """Return the keyword arguments of a sit."""
        target = None if self.target in ("BODY", "MOUTH") else self.place(context)
        return {"target": target, "seat_height": self.seat_height / units_per_metre() or None}

    def draw_place(self, context: bpy.types.Context, layout: bpy.types.UILayout, kind: str) -> None:
        """Draw the targets that a kind of move can have."""
        column = layout.column()
        split = column.split(factor=0.2 if kind == "CARRY" else 0.4)
        label = split.row()
        label.alignment = "RIGHT"
        label.label(text="Target")
        row = split.row(align=True)
        row.use_property_split = False
        more = {"CARRY": ("BODY", "MOUTH"), "SIT": ("BODY",)}.get(kind, ())
        for choice in ("LOCATION", "CURSOR", "OBJECT", *more):
            row.prop_enum(
                self, "target", choice, text="Behind" if (kind, choice) == ("SIT", "BODY") else None
            )
        if self.target == "OBJECT":
            column.prop_search(self, "object", context.scene, "objects")
        elif self.target == "LOCATION":
            column.prop(self, "location")
        if kind == "SIT":
            column.prop(self, "seat_height")
        elif self.target in ("CURSOR", "OBJECT"):
            column.prop(self, "orient")


class _KeyingOperator(Handling, BodyOperator):
    """Keys a move from the current frame, and goes to its end, where the next one starts."""

    kind = ""

    if TYPE_CHECKING:
        start: float
    else:
        start: start_property()

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        """Key the move."""
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        if not self.properties.is_property_set("start"):
            self.start = context.scene.frame_float
        elif not is_current_frame(self.start):
            go_to_frame(self.start)
        move = summary_of(self.key(context, posable_body(context)))
        if move.miss > LEAST_MISS:
            self.report({"WARNING"}, f"Keyed {move.label}. {miss_text(move.miss)}")
        else:
            self.report({"INFO"}, f"Keyed {move.label}")
        go_to_frame(move.moment if move.kind == "REACH" else move.frames[1])

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        draw_move(self, context, layout, self.kind)


def draw_move(
    fields: Any, context: bpy.types.Context, layout: bpy.types.UILayout, kind: str
) -> None:
    """Draw the fields of a kind of move, in its redo panel or its dialog."""
    has_prop = kind in ("REACH", "CARRY", "PUT_DOWN")
    if has_prop:
        layout.row().prop(fields, "side", expand=True)
    if kind in ("CARRY", "PUT_DOWN", "SIT"):
        fields.draw_place(context, layout, kind)
    for name in ("start", "duration"):
        layout.prop(fields, name)
    if details := folded(layout, "Details"):
        fields.draw_details(details, has_prop=has_prop)


class NATURAL_HAND_OT_key_pick_up(Clicking, _KeyingOperator):
    """Key a reach that picks up the selected prop, or the one that you click"""

    bl_idname = "natural_hand.key_pick_up"
    bl_label = "Pick Up"
    kind, asks = "REACH", "Click on the prop to pick up"

    if TYPE_CHECKING:
        prop: str
    else:
        prop: StringProperty(
            name="Prop", description="The prop; if empty, the selected one", options={"SKIP_SAVE"}
        )

    def aim(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        hit = next(
            (each for each, _ in hits_under_mouse(context, event) if can_be_prop(each)), None
        )
        self.prop = hit.name if hit else ""
        return hit is not None

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        prop, before = chosen_object(context, self.prop), body.moves()
        reach = body.key_reach(prop, grip=True, stay=True, **self.with_prop())
        if reach.frames is None:
            raise ReachError(f"'{prop.name}' is out of reach: {shortfall_text(reach)}")
        self.prop, moves = prop.name, [each for each in body.moves() if each.kind == "REACH"]
        return min(moves, key=lambda each: (each in before, abs(each.frames[0] - self.start)))


class _PlacingOperator(Clicking, Placing, _KeyingOperator):
    def aim(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        held = [each for hand in posable_body(context).hands.values() for each in hand.held()]
        held += [child for each in held for child in each.children_recursive]
        for hit, point in hits_under_mouse(context, event):
            if can_be_prop(hit) and hit not in held:
                self.target, self.location = "LOCATION", point
                return True
        return False


class NATURAL_HAND_OT_key_carry(_PlacingOperator):
    """Key the held prop to a place"""

    bl_idname = "natural_hand.key_carry"
    bl_label = "Carry"
    kind = "CARRY"

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return {
            "MOUTH": "Key the held prop to the mouth, and a drink from it",
            "BODY": "Key the held prop to before the body, where it stays as the body walks",
            "CURSOR": "Key the held prop to the 3D cursor",
        }.get(properties.target, "Key the held prop to the selected object")

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        own = {"turn": self.turn(context), "upright": self.upright}
        return body.key_carry(self.place(context), **own, **self.with_prop())


class NATURAL_HAND_OT_key_put_down(_PlacingOperator):
    """Key the held prop onto the surface that you click or that is under the cursor, and let go"""

    bl_idname = "natural_hand.key_put_down"
    bl_label = "Put Down"
    kind, asks = "PUT_DOWN", "Click on the surface that the prop is to stand on"

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        return body.key_put_down(self.place(context), turn=self.turn(context), **self.with_prop())


class NATURAL_HAND_OT_key_sit(_PlacingOperator):
    """Key the way onto the selected seat, or onto the one behind the body"""

    bl_idname = "natural_hand.key_sit"
    bl_label = "Sit"
    kind, asks = "SIT", "Click on the seat"

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        if not self.properties.is_property_set("target"):
            self.target = "OBJECT" if self.object or selected_props(context) else "BODY"
        return body.key_sit(**self.seat(context), **self.timing())


class NATURAL_HAND_OT_key_stand(_KeyingOperator):
    """Key the way up from a seat or a crouch"""

    bl_idname = "natural_hand.key_stand"
    bl_label = "Stand"

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        return body.key_stand(**self.timing())


class NATURAL_HAND_OT_key_return(_KeyingOperator):
    """Key the way back to the pose before the last run of moves, or into the clip below them"""

    bl_idname = "natural_hand.key_return"
    bl_label = "Return"

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        return body.key_return(**self.timing())


class NATURAL_HAND_OT_key_hand_over(_KeyingOperator):
    """Key the held prop into the hand of the other selected character"""

    bl_idname = "natural_hand.key_hand_over"
    bl_label = "Hand Over"

    if TYPE_CHECKING:
        taker: str
        taker_side: str
    else:
        taker: StringProperty(
            name="Taker",
            description="The other character; if empty, the selected one, or else the only one",
            options={"SKIP_SAVE"},
        )
        taker_side: EnumProperty(
            name="Takes With", description="The hand that takes", items=_HANDS, default="R"
        )

    def key(self, context: bpy.types.Context, body: api.Body) -> api.Move:
        named = [chosen_object(context, self.taker)] if self.taker else context.selected_objects
        for objects in (named, () if self.taker else context.visible_objects):
            others = {*filter(None, map(api.find_body, objects))} - {body}
            if len(others) == 1:
                sides: dict[str, Any] = {"side": self.side, "taker_side": self.taker_side}
                return body.key_hand_over(others.pop(), **sides, **self.timing())[1]
        raise BadValueError("Select the character who takes the prop, and then the one who has it")

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        for name in ("side", "taker_side"):
            layout.row().prop(self, name, expand=True)
        for name in ("start", "duration"):
            layout.prop(self, name)
        self.draw_details(layout, has_prop=False)


CLASSES = (
    NATURAL_HAND_OT_key_pick_up,
    NATURAL_HAND_OT_key_carry,
    NATURAL_HAND_OT_key_put_down,
    NATURAL_HAND_OT_key_hand_over,
    NATURAL_HAND_OT_key_sit,
    NATURAL_HAND_OT_key_stand,
    NATURAL_HAND_OT_key_return,
)
