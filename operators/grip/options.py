"""The properties that the operators and the panel of grips share, and finding the prop."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty

from ...api.grip.interface import can_be_prop
from ...api.interface import units_per_metre
from ...presets.grip_styles import grip_styles
from ...rig.errors import BadValueError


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


def prop_property() -> Any:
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


class Adjusting:
    """Mixed into an operator: which of a prop's grips to take, and what to change about it."""

    ADJUSTMENTS = ("style", "squeeze", "choice", "flip", "roll", "slide")

    if TYPE_CHECKING:
        style: str
        squeeze: float
        choice: int
        flip: bool
        roll: float
        slide: float
    else:
        style: style_property()
        squeeze: squeeze_property()
        choice: IntProperty(
            name="Choice",
            description="Which of the prop's ranked grips, from 0. After the last they start again",
            min=0,
            soft_max=9,
            options={"SKIP_SAVE"},
        )
        flip: BoolProperty(
            name="Flip", description="Turn the thumb towards the other end", options={"SKIP_SAVE"}
        )
        roll: FloatProperty(
            name="Roll",
            description="Turn the hand about the handle",
            subtype="ANGLE",
            soft_min=-3.1416,
            soft_max=3.1416,
            step=500,
            options={"SKIP_SAVE"},
        )
        slide: FloatProperty(
            name="Slide",
            description="Move the hand along the handle, towards the thumb's end",
            subtype="DISTANCE",
            step=0.2,
            precision=3,
            options={"SKIP_SAVE"},
        )

    def adjustments(self) -> dict[str, Any]:
        """Return these fields as ``Hand.grip`` takes them."""
        fields = {name: getattr(self, name) for name in self.ADJUSTMENTS}
        return fields | {"slide": self.slide / units_per_metre()}

    def draw_adjustments(self, layout: bpy.types.UILayout) -> None:
        """Draw these fields."""
        for name in ("choice", "flip", "roll", "slide", "style", "squeeze"):
            layout.prop(self, name)
