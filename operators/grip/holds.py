"""Picking a prop up and letting it go."""

from typing import TYPE_CHECKING

import bpy

from ... import api
from ...api.grip.interface import any_prop_is_held, props_in
from ...rig.errors import BadValueError
from ..base import HandOperator, ReportingOperator, posable_hand
from .options import approach_property, chosen_object, opening_property, prop_property


class NATURAL_HAND_OT_pick_up(HandOperator):
    """Key the approach and the present grip. From this frame the prop follows this hand"""

    bl_idname = "natural_hand.pick_up"
    bl_label = "Attach Prop"

    if TYPE_CHECKING:
        prop: str
        approach: float
    else:
        prop: prop_property()
        approach: approach_property()

    def run(self, context: bpy.types.Context) -> None:
        posable_hand(context).pick_up(chosen_object(context, self.prop), approach=self.approach)


class NATURAL_HAND_OT_release(HandOperator):
    """Leave the held prop where it is at this frame, and key the fingers' opening"""

    bl_idname = "natural_hand.release"
    bl_label = "Let Go"

    if TYPE_CHECKING:
        prop: str
        opening: float
    else:
        prop: prop_property()
        opening: opening_property()

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        held = props_in(hand, context.scene.frame_float - 0.1)
        if not held and not self.prop:
            raise BadValueError(
                "This hand holds nothing before this frame. Pick up or attach a prop first."
            )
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
        prop: prop_property()

    def run(self, context: bpy.types.Context) -> None:
        api.clear_holds(chosen_object(context, self.prop))
