"""What the operators share: finding the hand to work on, and reporting errors."""

import warnings
from collections.abc import Callable, Collection
from typing import Any, TypeAlias, TypeVar

import bpy

from .. import api
from ..api.hand.interface import check_posable, hand_of_active_bone, other_hand
from ..rig.anatomy.hand.controls import CONTROLS, JOINTS
from ..rig.anatomy.hand.model import DIGITS
from ..rig.anatomy.hand.pose import digit_of
from ..rig.errors import RigError

Result: TypeAlias = set[Any]
"""What an operator returns, such as ``{"FINISHED"}``."""

_Found = TypeVar("_Found")


def find_active(
    context: bpy.types.Context, find: Callable[[bpy.types.Object], _Found]
) -> _Found | None:
    """Return what is found on the active object or, while that is a prop, on a selected one."""
    active = context.active_object
    found = find(active) if active else None
    if active and not found and active.type != "ARMATURE" and active.mode == "OBJECT":
        return next(filter(None, map(find, context.view_layer.objects.selected[:8])), None)
    return found


def active_hand(context: bpy.types.Context) -> api.Hand | None:
    """Return the active object's hand. Of two, it is the one that the active bone belongs to.

    While a prop is active, it is a selected object's hand.
    """
    hands = find_active(context, api.find_hands)
    return hand_of_active_bone(hands) if hands else None


def posable_hand(context: bpy.types.Context) -> api.Hand:
    """Return the active hand, or raise the reason why none can be posed."""
    hand = active_hand(context)
    if hand is None:
        raise RigError("Select a natural hand, or its skin")
    check_posable(hand)
    return hand


def names_of(digits: Collection[str]) -> list[str]:
    """Return the controls and the joints of some digits."""
    return [name for name in (*CONTROLS, *JOINTS) if digit_of(name) in digits]


def digits_property() -> Any:
    """Return the property that chooses digits."""
    items = [(name, name.title(), f"Include the {name}") for name in DIGITS]
    enum_property: Any = bpy.props.EnumProperty
    return enum_property(
        name="Digits",
        description="Which digits to change",
        items=items,
        default=set(DIGITS),
        options={"ENUM_FLAG"},
    )


def hands_property() -> Any:
    """Return the property that chooses hands."""
    items = [
        ("ACTIVE", "This", "The active hand"),
        ("OTHER", "Other", "The opposite hand: a selected one, or the scene's only one"),
        ("BOTH", "Both", "The active hand and the opposite one"),
    ]
    enum_property: Any = bpy.props.EnumProperty
    return enum_property(name="Hands", description="Which hands to change", items=items)


def start_property() -> Any:
    """Return the property for the frame at which new keys start."""
    float_property: Any = bpy.props.FloatProperty
    return float_property(
        name="Start",
        description="The first frame; the current one unless given",
        step=100,
        precision=0,
        options={"SKIP_SAVE"},
    )


def chosen_hands(context: bpy.types.Context, choice: str) -> list[api.Hand]:
    """Return the hands that a ``hands_property`` names."""
    hand = posable_hand(context)
    if choice == "ACTIVE":
        return [hand]
    return [other_hand(hand)] if choice == "OTHER" else [hand, other_hand(hand)]


class ReportingOperator(bpy.types.Operator):
    """One undo step with a redo panel, whose errors become reports.

    While it is disabled, its tooltip says why.
    """

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        """Raise any reason why the operator is disabled."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            cls.check_context(context)
        except api.NaturalHandError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    def run(self, context: bpy.types.Context) -> None:
        """Do the work, or raise before changing anything."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Result:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", api.NaturalHandWarning)
                self.run(context)
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for text in {
            str(each.message) for each in caught if each.category is api.NaturalHandWarning
        }:
            self.report({"WARNING"}, text)
        return {"FINISHED"}


class HandOperator(ReportingOperator):
    """An operator on the active hand."""

    @classmethod
    def check_hand(cls, hand: api.Hand) -> None:
        """Raise any further reason why the operator cannot work on this hand."""

    @classmethod
    def check_context(cls, context: bpy.types.Context) -> None:
        cls.check_hand(posable_hand(context))
