"""Moving a fingertip, and touching a finger with the thumb."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty
from mathutils import Vector

from ...api.hand.interface import auto_keyed, rig_of
from ...rig.anatomy.hand.controls import FINGERS
from ...rig.anatomy.hand.model import DIGITS
from ...rig.errors import BadValueError
from ..base import HandOperator, Result, names_of, posable_hand
from ..modal_drag import HandDragOperator, is_in_viewport, under_mouse

_NEAR_ENOUGH = 0.001


def _report_miss(operator: bpy.types.Operator, metres: float) -> None:
    if metres > _NEAR_ENOUGH:
        operator.report({"INFO"}, f"The joints' limits leave it {metres * 1000:.0f} mm short")


class NATURAL_HAND_OT_move_fingertip(HandDragOperator):
    """Bring a fingertip to a target, within the finger's limits"""

    bl_idname = "natural_hand.move_fingertip"
    bl_label = "Move Fingertip"

    if TYPE_CHECKING:
        digit: str
        target: str
        location: Any
        offsets: bool
    else:
        digit: EnumProperty(
            name="Digit",
            description="Whose tip to move",
            items=[(name, name.title(), "") for name in DIGITS],
            default="index",
        )
        target: EnumProperty(
            name="Target",
            description="Where the tip goes",
            items=[
                ("LOCATION", "Location", "A point in the world"),
                ("CURSOR", "3D Cursor", "The 3D cursor"),
                ("OBJECT", "Object", "The origin of the other selected object"),
            ],
        )
        location: FloatVectorProperty(
            name="Location", description="The point in the world", subtype="TRANSLATION"
        )
        offsets: BoolProperty(
            name="Free Joints",
            description="Also bend the finger's joints away from their habit, through the offsets",
        )

    _grab: tuple[Vector, Vector]

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        if self.target == "CURSOR":
            self.location = context.scene.cursor.location
        elif self.target == "OBJECT":
            others = [each for each in context.selected_objects if rig_of(each) != hand.rig]
            if len(others) != 1:
                raise BadValueError(
                    f"Select one other object as well as the hand, not {len(others)}"
                )
            self.location = others[0].matrix_world.translation
        with auto_keyed([hand], names_of([self.digit])):
            _report_miss(self, hand.move_fingertip(self.digit, self.location, offsets=self.offsets))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if self.target != "LOCATION" or not is_in_viewport(context):
            return self.execute(context)
        hand = posable_hand(context)
        tip = Vector(hand.landmarks()[4 + 4 * DIGITS.index(self.digit)])
        self._grab = tip, tip - under_mouse(context, event, tip)
        return self.begin(context, event, [hand], "Drag the fingertip.")

    def pose(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        tip, offset = self._grab
        self.location = under_mouse(context, event, tip) + offset
        posable_hand(context).move_fingertip(self.digit, self.location, offsets=self.offsets)


class NATURAL_HAND_OT_touch(HandOperator):
    """Bring the thumb's pad to this finger's"""

    bl_idname = "natural_hand.touch"
    bl_label = "Touch"

    if TYPE_CHECKING:
        finger: str
    else:
        finger: EnumProperty(
            name="Finger",
            description="The finger that the thumb meets",
            items=[(name, name.title(), "") for name in FINGERS],
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        with auto_keyed([hand], names_of(["thumb", self.finger])):
            _report_miss(self, hand.touch(self.finger))
