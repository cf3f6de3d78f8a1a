"""The motion pad: where it lies in the viewport, and dragging on it."""

from dataclasses import dataclass
from math import degrees, radians
from typing import TYPE_CHECKING

import bpy
from bpy.props import FloatProperty

from ... import api
from ...api.hand.interface import auto_keyed
from ...api.library.interface import pad_values
from ..base import Result, posable_hand
from ..modal_drag import HandDragOperator, is_in_viewport, views_of

_REACH, _BORDER, _GAP = 72, 36, 10
"""In interface pixels: from the centre to a posture, on to the pad's edge, and round it."""


@dataclass(frozen=True)
class PadArea:
    """The pad in a region's pixels. Flexion runs to the right and spread upwards."""

    x: float
    y: float
    scale: float

    @property
    def half_size(self) -> float:
        """From the centre to the edge."""
        return (_REACH + _BORDER) * self.scale

    def holds(self, x: float, y: float) -> bool:
        """Whether a pixel is on the pad."""
        return max(abs(x - self.x), abs(y - self.y)) <= self.half_size

    def pixel(self, flexion: float, spread: float) -> tuple[float, float]:
        """Return where a point of the motion space is drawn."""
        return self.x + flexion * _REACH * self.scale, self.y + spread * _REACH * self.scale

    def point(self, x: float, y: float) -> tuple[float, float]:
        """Return the flexion and the spread nearest to a pixel."""
        flexion, spread = (
            max(-1.0, min(1.0, offset / (_REACH * self.scale)))
            for offset in (x - self.x, y - self.y)
        )
        return flexion, spread


def has_pad(context: bpy.types.Context) -> bool:
    """Whether the pad belongs in this region. Of Quad View's four, the lower right one has it."""
    return is_in_viewport(context) and context.region == max(
        views_of(context), key=lambda each: each.x - each.y
    )


def pad_area(context: bpy.types.Context) -> PadArea:
    """Return the pad of a 3D viewport: in its lower right corner, beside the sidebar."""
    region, scale = context.region, context.preferences.system.ui_scale
    right, bottom = region.width, 0
    for other in context.area.regions:
        if other.type == "UI" and other.alignment == "RIGHT":
            right = min(right, other.x - region.x)
        elif other.alignment == "BOTTOM" and other.height > 1:  # Such as the shelf of pose assets.
            bottom = max(bottom, other.y + other.height - region.y)
    inset = (_REACH + _BORDER + _GAP) * scale
    return PadArea(right - inset, bottom + inset, scale)


class NATURAL_HAND_OT_motion_pad(HandDragOperator):
    """Set the twelve parameters from one point: open to closed, and together to apart"""

    bl_idname = "natural_hand.motion_pad"
    bl_label = "Motion Pad"

    if TYPE_CHECKING:
        flexion: float
        spread: float
    else:
        flexion: FloatProperty(
            name="Close",
            description="From open at -1 to closed at 1 (extension to flexion)",
            min=-1.0,
            max=1.0,
            subtype="FACTOR",
        )
        spread: FloatProperty(
            name="Spread",
            description="From together at -1 to apart at 1 (adduction to abduction)",
            min=-1.0,
            max=1.0,
            subtype="FACTOR",
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        values = self._values(hand)
        with auto_keyed([hand], values):
            hand.set_parameters(**values)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not (
            has_pad(context) and pad_area(context).holds(event.mouse_region_x, event.mouse_region_y)
        ):
            return self.execute(context)
        hint = "Drag to pose.  Ctrl: snap to a posture."
        return self.begin(context, event, [posable_hand(context)], hint)

    def pose(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        point = pad_area(context).point(event.mouse_region_x, event.mouse_region_y)
        self.flexion, self.spread = (round(each, 0 if event.ctrl else 2) for each in point)
        hand = posable_hand(context)
        hand.set_parameters(**self._values(hand))

    def _values(self, hand: api.Hand) -> dict[str, float]:
        values = pad_values(hand, self.flexion, self.spread)
        # Blender shows these channels to five digits, which is noise to an animator.
        return {name: radians(round(degrees(value), 1)) for name, value in values.items()}
