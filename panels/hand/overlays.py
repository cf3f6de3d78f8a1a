"""What is drawn on the hand in the viewport: its axes and ranges, and the fingertips' handles."""

from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ... import api
from ...api.hand.interface import axis_lines
from ...operators.hand.anatomy import draft_of
from ...rig.anatomy.hand.model import DIGITS
from ..common import new_handle, press_keymap, settings, usable_hand

_AXIS, _RANGE, _CHOSEN = (1.0, 0.3, 0.3, 0.9), (0.3, 0.75, 1.0, 0.7), (1.0, 0.9, 0.2, 1.0)


def draw_axes() -> None:
    """Draw the active hand's axes, if the panel asks for them. Unbuilt edits show too."""
    state = settings(bpy.context)
    hand = usable_hand(bpy.context) if state.show_axes else None
    try:
        lines = axis_lines(hand, draft_of(hand)) if hand else {}
    except api.NaturalHandError:
        return
    if not lines:
        return
    rods, fans = zip(*lines.values(), strict=True)
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    region = bpy.context.region
    gpu.state.blend_set("ALPHA")
    for parts, colour, width in (
        (fans, _RANGE, 1.0),
        (rods, _AXIS, 1.5),
        (lines.get(state.axis), _CHOSEN, 3.0),
    ):
        if parts:
            shader.uniform_float("viewportSize", (region.width, region.height))
            shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
            shader.uniform_float("color", colour)
            batch_for_shader(shader, "LINES", {"pos": np.vstack(parts).tolist()}).draw(shader)
    gpu.state.blend_set("NONE")


class NATURAL_HAND_GGT_fingertips(bpy.types.GizmoGroup):
    bl_idname = "NATURAL_HAND_GGT_fingertips"
    bl_label = "Fingertips"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    _handles: list[tuple[Any, Any]]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(settings(context).show_tips) and usable_hand(context) is not None

    def setup(self, context: bpy.types.Context) -> None:
        self._handles = []
        for digit in DIGITS:
            gizmo, operator = new_handle(self, "move_fingertip", 0.11)
            operator.digit, operator.target = digit, "LOCATION"
            self._handles.append((gizmo, operator))

    def draw_prepare(self, context: bpy.types.Context) -> None:
        hand = usable_hand(context)
        try:
            tips = hand.landmarks()[4::4] if hand else None
        except api.NaturalHandError:
            tips = None
        for place, (gizmo, operator) in enumerate(self._handles):
            gizmo.hide = tips is None or bool(np.isnan(tips[place, 0]))
            if tips is not None and not gizmo.hide:
                gizmo.matrix_basis = Matrix.Translation(tips[place])
                operator.offsets = settings(context).offsets

    @classmethod
    def setup_keymap(cls, keyconfig: bpy.types.KeyConfig) -> bpy.types.KeyMap:
        return press_keymap(keyconfig, cls.bl_label)
