"""The Natural Hand tab of the 3D viewport's sidebar."""

from collections.abc import Collection
from typing import Any

import bpy

from ... import api
from ...api.hand.interface import control_bones, is_fully_keyed
from ...api.interface import bone_collection
from ...api.library.interface import ROUNDING
from ...operators.base import active_hand, posable_hand
from ...operators.body.pose import active_body
from ...presets import shipped_postures
from ...rig.anatomy.hand.controls import OFFSETS, PARAMETERS, WORDS
from ...rig.anatomy.hand.model import DIGITS
from ..common import (
    HandPanel,
    Sidebar,
    draw_button,
    draw_message,
    draw_posture,
    is_shown,
    settings,
    usable_hand,
)
from .bare import draw_doubt, draw_markers, draw_rig_buttons, usable_subject
from .character import draw_influence, usable_character
from .limits import draw_slider

_UNNAMED_CELLS = {-1: "Open", 1: "Closed"}
_ALL_DIGITS = [name.title() for name in DIGITS]


def _draw_controls(
    layout: bpy.types.UILayout, context: bpy.types.Context, hand: api.Hand, names: Collection[str]
) -> None:
    """Draw some controls' sliders. The name is red where keys take one past its limit."""
    bones, limits = control_bones(hand), hand.limits
    for digit in DIGITS:
        own = [name for name in names if name in bones and WORDS[name].digit == digit]
        column = layout.column(align=True) if own else layout
        for name in own:
            row = column.split(factor=0.58, align=True)
            # The channel's tooltip is Blender's, so the label beside it carries ours.
            label = row.row()
            label.alignment = "RIGHT"
            low, high = limits[name]
            label.alert = not low - ROUNDING <= bones[name].rotation_euler.x <= high + ROUNDING
            button: Any = label.operator(
                "natural_hand.select_control", text=WORDS[name].title, emboss=False
            )
            button.control = name
            draw_slider(row, context, bones[name])


def _draw_start(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if active_body(context):
        draw_message(layout, context, "This body has no fingers to pose.", "INFO")
        draw_rig_buttons(layout)
        draw_button(layout, "export", "Export", "EXPORT")
        return
    draw_message(layout, context, "Select a character, and attach:", "INFO")
    row = layout.row(align=True)
    draw_button(row, "attach", "Hands", "VIEW_PAN", inside=True)
    draw_button(row, "attach_body", "Body", "USER")
    layout.label(text="Or a mesh with no finger bones:")
    draw_rig_buttons(layout)
    layout.label(text="Or add ours:", icon="ADD")
    row = layout.row(align=True)
    for side, text in (("L", "Left Hand"), ("R", "Right Hand")):
        draw_button(row, "add_hand", text, side=side)
    draw_button(row, "add_body", "Mannequin")


class NATURAL_HAND_PT_hand(Sidebar):
    bl_label = "Natural Hand"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        try:
            subject = usable_subject(context)
            if subject and subject.guides:
                draw_markers(layout, context, subject)
                return
            if active_body(context):
                layout.row().prop(settings(context), "section", expand=True)
            if not is_shown(context, "HAND"):
                row = layout.row(align=True)
                if active_hand(context):
                    draw_button(row, "bake", "Bake", "ACTION")
                draw_button(row, "export", "Export", "EXPORT")
                return
            if active_hand(context) is None:
                _draw_start(layout, context)
                return
            hand = posable_hand(context)
            if hand.character and not active_body(context) and len(api.find_hands(hand.rig)) > 1:
                draw_button(layout, "attach_body", "Attach Body", "USER")
            column = layout.column(align=True)
            row = column.row(align=True)
            draw_button(row, "insert_keys", "Key", "KEY_HLT")
            draw_button(row, "key_motion", "Motion", "IPO_EASE_IN_OUT")
            row = column.row(align=True)
            for name in ("reset", "bake", "export"):
                draw_button(row, name, name.title())
            if hand.character:
                draw_influence(layout, context, hand)
            if subject:
                draw_doubt(layout, context, subject)
        except api.NaturalHandError as error:
            draw_message(layout, context, str(error), "ERROR")
            return
        if context.scene.tool_settings.use_keyframe_insert_auto and not is_fully_keyed(hand):
            text = "Blender auto-keys a slider once it has a key. Click Key to start."
            draw_message(layout, context, text, "INFO")


class NATURAL_HAND_PT_postures(HandPanel):
    bl_label = "Postures"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        self.layout.prop(settings(context), "show_pad")
        self.layout.separator()

    def draw(self, context: bpy.types.Context) -> None:
        state, grid = settings(context), self.layout.column(align=True)
        for path in reversed(shipped_postures.motion_space().paths):
            row = grid.row(align=True)
            for stop in path.stops:
                if stop.posture:
                    draw_posture(
                        row, context, stop.posture, shipped_postures.postures()[stop.posture].label
                    )
                elif stop.flexion in _UNNAMED_CELLS:
                    text = _UNNAMED_CELLS[int(stop.flexion)]
                    draw_button(row, "motion_pad", text, flexion=stop.flexion, spread=path.spread)
        space: Any = context.space_data
        if state.show_pad and not space.show_gizmo:
            draw_message(self.layout, context, "The pad needs Show Gizmo, in the header.", "INFO")


class NATURAL_HAND_PT_apply_to(HandPanel):
    bl_label = "Apply To"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        """Say when postures leave something out, since this panel may be closed."""
        state = settings(context)
        chosen = [name.title() for name in DIGITS if name in state.digits]
        parts = chosen if len(chosen) == 1 else [f"{len(chosen)} digits"] * (chosen != _ALL_DIGITS)
        parts += {"OTHER": ["other hand"], "BOTH": ["both hands"]}.get(state.hands, [])
        if parts:
            self.layout.label(text=f"{', '.join(parts).capitalize()}  ")

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.layout, settings(context)
        column = layout.column(align=True)
        column.row(align=True).prop(state, "digits")
        column.row(align=True).prop(state, "hands", expand=True)
        row = layout.row(align=True)
        for mode in ("COPY", "MIRROR", "SWAP"):
            draw_button(row, "copy_pose", mode.title(), mode=mode, digits=state.digits)


class NATURAL_HAND_PT_parameters(HandPanel):
    bl_label = "Fingers"

    def draw(self, context: bpy.types.Context) -> None:
        _draw_controls(self.layout, context, posable_hand(context), PARAMETERS)


class NATURAL_HAND_PT_more(HandPanel):
    """Holds the panels that most shots do without."""

    bl_label = "More Tools"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        pass


class NATURAL_HAND_PT_setup(Sidebar):
    """Holds the panels that are used once for a character."""

    bl_label = "Setup"
    bl_options = {"DEFAULT_CLOSED"}
    section = "HAND"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        subject = usable_hand(context) or usable_character(context)
        return subject is not None and is_shown(context, cls.section)

    def draw(self, context: bpy.types.Context) -> None:
        pass


class NATURAL_HAND_PT_offsets(HandPanel):
    bl_label = "Joint Offsets"
    bl_parent_id = "NATURAL_HAND_PT_more"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        _draw_controls(self.layout, context, hand, OFFSETS)
        row = self.layout.row(align=True)
        collection = bone_collection(hand.rig, "Offsets")
        if collection:
            row.prop(collection, "is_visible", text="Show Bones", toggle=True)
        draw_button(row, "reset", "Reset", "LOOP_BACK", controls="OFFSETS")
