"""Gripping a prop, picking it up and letting it go."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from .. import api
from ..api.grip.interface import any_prop_is_held, auto_key_wrist, can_be_prop
from ..api.hand.interface import auto_keyed
from ..presets.grip_styles import grip_styles
from ..rig.anatomy.hand.model import DIGITS
from ..rig.anatomy.hand.pose import digit_of
from ..rig.errors import BadValueError
from .base import HandOperator, ReportingOperator, names_of, posable_hand

last_report: list[str] = []
"""The lines that tell what the last grip came to."""


def style_property() -> Any:
    """Return the property that chooses a style of grip."""
    items = [("AUTO", "Automatic", "Choose from the prop's size and shape")]
    items += [(each.name, each.label, each.description) for each in grip_styles().values()]
    enum_property: Any = bpy.props.EnumProperty
    return enum_property(name="Style", description="How to hold the prop", items=items)


def move_property() -> Any:
    """Return the property that chooses what a grip moves."""
    items = [
        ("PROP", "Prop", "Seat the prop in the hand"),
        ("HAND", "Hand", "Bring the wrist to the prop"),
        ("NOTHING", "Nothing", "Leave both where they are, and only close the fingers"),
    ]
    enum_property: Any = bpy.props.EnumProperty
    return enum_property(name="Move", description="What to move", items=items)


def squeeze_property() -> Any:
    """Return the property for how hard a grip presses."""
    float_property: Any = FloatProperty
    return float_property(
        name="Squeeze",
        description="How far the skin gives where it presses, up to about 3 mm",
        min=0.0,
        max=1.0,
        subtype="FACTOR",
    )


def approach_property() -> Any:
    """Return the property for the frames before a pick-up."""
    float_property: Any = FloatProperty
    return float_property(
        name="Approach",
        description="The frames in which the hand opens and then closes",
        default=10,
        min=0,
        soft_max=48,
        step=100,
        precision=0,
    )


def opening_property() -> Any:
    """Return the property for the frames after a release."""
    float_property: Any = FloatProperty
    return float_property(
        name="Opening",
        description="The frames in which the hand opens",
        default=6,
        min=0,
        soft_max=48,
        step=100,
        precision=0,
    )


def _prop_property() -> Any:
    string_property: Any = StringProperty
    return string_property(
        name="Prop",
        description="The object's name; if empty, the one that is selected with the hand",
        options={"SKIP_SAVE", "HIDDEN"},
    )


def selected_props(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Return the selected objects that are not ours, and no parts of another that is selected."""
    found = [each for each in context.view_layer.objects.selected if can_be_prop(each)]
    return [each for each in found if each.parent not in found]


def chosen_object(context: bpy.types.Context, name: str, kind: str = "prop") -> bpy.types.Object:
    """Return the object of a name, or else the one that is selected besides the rig."""
    if name and name not in context.scene.objects:
        raise BadValueError(f"The scene has no object called '{name}'")
    found = [context.scene.objects[name]] if name else selected_props(context)
    if len(found) != 1:
        raise BadValueError(f"Select {'only one' if found else 'a'} {kind} together with the rig")
    return found[0]


def _summary(grip: api.Grip) -> list[str]:
    def listed(parts: Any) -> str:
        digits = {*map(digit_of, parts)}
        names = [name for name in (*DIGITS, "palm") if name in digits]
        return ", ".join(names).replace(", ".join(DIGITS), "all digits")

    label = grip_styles()[grip.style].label
    return [
        f"{label}: {len(grip.contacts)} contacts, {listed(grip.contacts)}.",
        f"Penetration {grip.penetration * 1000:.1f} mm.",
        *([f"Out of reach: {listed(grip.loose)}."] if grip.loose else []),
    ]


class NATURAL_HAND_OT_grip(HandOperator):
    """Close the hand on the selected prop"""

    bl_idname = "natural_hand.grip"
    bl_label = "Grip"

    if TYPE_CHECKING:
        prop: str
        style: str
        move: str
        squeeze: float
        at_cursor: bool
    else:
        prop: _prop_property()
        style: style_property()
        move: move_property()
        squeeze: squeeze_property()
        at_cursor: BoolProperty(
            name="At 3D Cursor", description="Take the prop by the part that is at the 3D cursor"
        )

    def run(self, context: bpy.types.Context) -> None:
        hand, prop = posable_hand(context), chosen_object(context, self.prop)
        at = context.scene.cursor.location[:] if self.at_cursor else None
        last_report.clear()
        with auto_keyed([hand], names_of(DIGITS)):
            grip = hand.grip(prop, style=self.style, move=self.move, squeeze=self.squeeze, at=at)
            if self.move == "HAND":
                auto_key_wrist(hand)
        last_report[:] = _summary(grip)
        self.report({"INFO"}, " ".join(last_report))


class NATURAL_HAND_OT_pick_up(HandOperator):
    """Key the approach and the present grip. From this frame the prop follows this hand"""

    bl_idname = "natural_hand.pick_up"
    bl_label = "Pick Up"

    if TYPE_CHECKING:
        prop: str
        approach: float
    else:
        prop: _prop_property()
        approach: approach_property()

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).pick_up(chosen_object(context, self.prop), approach=self.approach)


class NATURAL_HAND_OT_release(HandOperator):
    """Leave the held prop where it is at this frame, and key the fingers' opening"""

    bl_idname = "natural_hand.release"
    bl_label = "Release"

    if TYPE_CHECKING:
        prop: str
        opening: float
    else:
        prop: _prop_property()
        opening: opening_property()

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        held = hand.held(context.scene.frame_float - 0.1)
        if not held and not self.prop:
            raise BadValueError("This hand holds nothing before this frame. Pick a prop up first.")
        prop = held[0] if len(held) == 1 and not self.prop else chosen_object(context, self.prop)
        hand.release(prop, opening=self.opening)


class NATURAL_HAND_OT_mend_holds(ReportingOperator):
    """Remove the jumps at every pick-up and release, after an arm or a key has been moved"""

    bl_idname = "natural_hand.mend_holds"
    bl_label = "Mend Holds"

    def run(self, context: bpy.types.Context) -> None:
        if not any_prop_is_held():
            raise BadValueError("No prop of this scene has been picked up")
        shift = api.mend_holds() * 1000
        if shift > 3:
            self.report({"WARNING"}, f"A prop shifted {shift:.0f} mm in the hand. Grip it again.")
        else:
            self.report({"INFO"}, "No prop jumps")


class NATURAL_HAND_OT_clear_holds(ReportingOperator):
    """Remove every pick-up and release of the selected prop. The fingers' keys stay"""

    bl_idname = "natural_hand.clear_holds"
    bl_label = "Clear Holds"

    if TYPE_CHECKING:
        prop: str
    else:
        prop: _prop_property()

    def run(self, context: bpy.types.Context) -> None:
        api.clear_holds(chosen_object(context, self.prop))
