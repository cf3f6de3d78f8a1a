"""Drawing the motion pad, as a gizmo beside the sidebar."""

from collections.abc import Sequence
from math import cos, degrees, sin, tau
from typing import Any

import blf
import bpy
import gpu
from gpu_extras.batch import batch_for_shader

from ...api.library.interface import motion_space_of
from ...operators.hand.pad import PadArea, has_pad, pad_area
from ...presets import shipped_postures
from ..common import TAB, HandPanel, press_keymap, settings, usable_hand

Colour = tuple[float, float, float, float]

_BACK: Colour = (0.11, 0.11, 0.11, 0.88)
_LINE: Colour = (1.0, 1.0, 1.0, 0.16)
_TEXT: Colour = (0.9, 0.9, 0.9, 1.0)
_HINT: Colour = (0.55, 0.55, 0.55, 1.0)
_HANDLE: Colour = (1.0, 0.62, 0.16, 1.0)
_ON_PAD_DEGREES = 2.0
"""A pose further than this from every pose of the pad gets a faint handle."""


def _fill(outline: Sequence[tuple[float, float]], colour: Colour) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    fan = [(0, corner, corner + 1) for corner in range(1, len(outline) - 1)]
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "TRIS", {"pos": outline}, indices=fan).draw(shader)
    gpu.state.blend_set("NONE")


def _box(
    x: float, y: float, half_width: float, half_height: float, radius: float, colour: Colour
) -> None:
    """Fill a box with round corners."""
    outline = [
        (
            x + across * (half_width - radius) + radius * cos(angle),
            y + up * (half_height - radius) + radius * sin(angle),
        )
        for quarter, (across, up) in enumerate([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        for angle in (tau * (quarter + step / 5) / 4 for step in range(6))
    ]
    _fill(outline, colour)


def _disc(x: float, y: float, radius: float, colour: Colour) -> None:
    _box(x, y, radius, radius, radius, colour)


def _text(text: str, x: float, y: float, size: float, colour: Colour) -> None:
    blf.size(0, size)
    blf.color(0, *colour)
    blf.position(0, round(x - blf.dimensions(0, text)[0] / 2), round(y - size * 0.35), 0)
    blf.draw(0, text)


def _draw_space(pad: PadArea) -> None:
    scale = pad.scale
    _box(pad.x, pad.y, pad.half_size, pad.half_size, 8 * scale, _BACK)
    reach = pad.pixel(1, 0)[0] - pad.x
    for step in (-1, 0, 1):
        _box(*pad.pixel(step, 0), scale / 2, reach, 0, _LINE)
        _box(*pad.pixel(0, step), reach, scale / 2, 0, _LINE)
    for path in shipped_postures.motion_space().paths:
        for stop in path.stops:
            if stop.posture:
                x, y = pad.pixel(stop.flexion, path.spread)
                _disc(x, y, 2.5 * scale, _TEXT)
                lift = (-17 if path.spread < 0 else 17) * scale
                _text(
                    shipped_postures.postures()[stop.posture].label, x, y + lift, 11 * scale, _TEXT
                )
    for text, point in (
        ("open", (-1, 0.2)),
        ("closed", (1, 0.2)),
        ("apart", (0, 0.75)),
        ("together", (0, -0.75)),
    ):
        _text(text, *pad.pixel(*point), 10 * scale, _HINT)


class NATURAL_HAND_GT_pad(bpy.types.Gizmo):
    bl_idname = "NATURAL_HAND_GT_pad"

    def draw(self, context: bpy.types.Context) -> None:
        hand = usable_hand(context)
        if hand is None:
            return
        pad, space, pose = pad_area(context), motion_space_of(hand), hand.pose
        _draw_space(pad)
        # The pad keeps no state: its handle is wherever the pad's pose is most like the hand's.
        point = space.nearest(pose)
        nearest = space.pose(*point).parameters
        miss = max(abs(value - nearest[name]) for name, value in pose.parameters.items())
        alpha = 1.0 if degrees(miss) <= _ON_PAD_DEGREES else 0.35
        _disc(*pad.pixel(*point), 7 * pad.scale, (*_HANDLE[:3], alpha))

    def test_select(self, context: bpy.types.Context, location: Any) -> int:
        return 0 if pad_area(context).holds(*location) else -1


class NATURAL_HAND_GGT_pad(bpy.types.GizmoGroup):
    bl_idname = "NATURAL_HAND_GGT_pad"
    bl_label = "Motion Pad"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"PERSISTENT", "SCALE", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        sidebar = next(region for region in context.area.regions if region.type == "UI")
        shown = sidebar.width > 1 and sidebar.active_panel_category == TAB and has_pad(context)
        return shown and settings(context).show_pad and HandPanel.poll(context)

    def setup(self, context: bpy.types.Context) -> None:
        gizmo = self.gizmos.new(NATURAL_HAND_GT_pad.bl_idname)
        gizmo.target_set_operator("natural_hand.motion_pad")
        gizmo.use_draw_modal = True
        gizmo.use_tooltip = False

    @classmethod
    def setup_keymap(cls, keyconfig: bpy.types.KeyConfig) -> bpy.types.KeyMap:
        return press_keymap(keyconfig, cls.bl_label)
