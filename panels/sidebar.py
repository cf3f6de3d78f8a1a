"""The Natural Hand tab of the 3D viewport's sidebar."""

import textwrap
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import bpy

from .. import api
from ..api.hand import keyed_controls, model_of
from ..operators.base import active_hand, posable_hand
from ..presets import library
from ..rig.anatomy.controls import OFFSETS, PARAMETERS, WORDS
from ..rig.anatomy.model import DIGITS
from ..rig.blender.hand_state import control_bones
from ..rig.blender.scene import armature_of

TAB = "Natural Hand"
SHOW_PAD = "natural_hand_show_pad"

_UNNAMED_CELLS = {-1: "Open", 1: "Closed"}
_PINCHES = ("PINCH_INDEX", "PINCH_MIDDLE", "PINCH_RING", "PINCH_LITTLE")


def usable_hand(context: bpy.types.Context) -> api.Hand | None:
    """Return the active hand, if there is one and nothing stops it from being posed."""
    try:
        return posable_hand(context)
    except api.NaturalHandError:
        return None


def _draw_message(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: Any
) -> None:
    letters = int(context.region.width / context.preferences.system.ui_scale - 85) // 6
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(letters, 12))):
        column.label(text=line, icon="BLANK1" if number else icon)


def _draw_posture(layout: bpy.types.UILayout, name: str) -> None:
    button: Any = layout.operator("natural_hand.apply_posture", text=library.postures()[name].label)
    button.posture = name


def _draw_controls(layout: bpy.types.UILayout, hand: api.Hand, names: Collection[str]) -> None:
    """Draw the bones' own channels, which show and take keys like any other."""
    bones = control_bones(hand.rig, model_of(hand))
    for digit in DIGITS:
        own = [name for name in names if name in bones and WORDS[name].digit == digit]
        column = layout.column(align=True) if own else layout
        for name in own:
            row = column.split(factor=0.58, align=True)
            # The channel's tooltip is Blender's, so the label beside it carries ours.
            label = row.row()
            label.alignment = "RIGHT"
            button: Any = label.operator(
                "natural_hand.select_control", text=WORDS[name].title, emboss=False
            )
            button.control = name
            row.prop(bones[name], "rotation_euler", index=0, text="")


class _Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB

    if TYPE_CHECKING:
        layout: bpy.types.UILayout


class _HandPanel(_Sidebar):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return usable_hand(context) is not None


class NATURAL_HAND_PT_hand(_Sidebar):
    bl_label = "Natural Hand"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        try:
            if active_hand(context) is None:
                _draw_message(layout, context, "Select a natural hand, or add one.", "INFO")
                row = layout.row(align=True)
                for side, text in (("L", "Add Left"), ("R", "Add Right")):
                    button: Any = row.operator("natural_hand.add_hand", text=text, icon="ADD")
                    button.side = side
            else:
                self._draw_hand(context, posable_hand(context))
                return
        except api.NaturalHandError as error:
            _draw_message(layout, context, str(error), "ERROR")
        self._draw_buttons()

    def _draw_hand(self, context: bpy.types.Context, hand: api.Hand) -> None:
        self._draw_buttons()
        auto_keying = context.scene.tool_settings.use_keyframe_insert_auto
        if auto_keying and not keyed_controls(hand).issuperset(hand.limits):
            text = "Blender auto-keys a slider once it has a key. Click Key to start."
            _draw_message(self.layout, context, text, "INFO")

    def _draw_buttons(self) -> None:
        row = self.layout.row(align=True)
        row.operator("natural_hand.insert_keys", text="Key", icon="KEY_HLT")
        row.operator("natural_hand.reset", text="Reset", icon="LOOP_BACK")


class NATURAL_HAND_PT_postures(_HandPanel):
    bl_label = "Postures"

    def draw(self, context: bpy.types.Context) -> None:
        grid = self.layout.column(align=True)
        grid.scale_y = 1.2
        for path in reversed(library.motion_space().paths):
            row = grid.row(align=True)
            for stop in path.stops:
                if stop.posture:
                    _draw_posture(row, stop.posture)
                elif stop.flexion in _UNNAMED_CELLS:
                    text = _UNNAMED_CELLS[int(stop.flexion)]
                    button: Any = row.operator("natural_hand.motion_pad", text=text)
                    button.flexion, button.spread = stop.flexion, path.spread
        self.layout.prop(context.window_manager, SHOW_PAD)
        space: Any = context.space_data
        if getattr(context.window_manager, SHOW_PAD) and not space.show_gizmo:
            _draw_message(self.layout, context, "The pad needs Show Gizmo, in the header.", "INFO")


class NATURAL_HAND_PT_more_postures(_HandPanel):
    bl_label = "Pinches and Signs"
    bl_parent_id = "NATURAL_HAND_PT_postures"

    def draw(self, context: bpy.types.Context) -> None:
        in_grid = {stop.posture for path in library.motion_space().paths for stop in path.stops}
        others = [
            name for name in library.postures() if name not in in_grid and name not in _PINCHES
        ]
        grid = self.layout.grid_flow(columns=2, even_columns=True, align=True)
        for name in (*_PINCHES, *others):
            _draw_posture(grid, name)


class NATURAL_HAND_PT_parameters(_HandPanel):
    bl_label = "Fingers"

    def draw(self, context: bpy.types.Context) -> None:
        _draw_controls(self.layout, posable_hand(context), PARAMETERS)


class NATURAL_HAND_PT_offsets(_HandPanel):
    bl_label = "Joint Offsets"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        _draw_controls(self.layout, hand, OFFSETS)
        row = self.layout.row(align=True)
        collection = armature_of(hand.rig).collections_all.get("Offsets")
        if collection:
            row.prop(collection, "is_visible", text="Show Bones", toggle=True)
        button: Any = row.operator("natural_hand.reset", text="Reset", icon="LOOP_BACK")
        button.controls = "OFFSETS"
