"""What the panels share."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import blf
import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

from .. import api
from ..operators.base import posable_hand
from ..operators.body.pose import active_body
from ..operators.grip.options import selected_props

TAB = "Natural Hand"
SETTINGS = "natural_hand"
"""The property of the window manager that holds the interface's own state."""


def settings(context: bpy.types.Context) -> Any:
    """Return the interface's state. None of it is saved, and no rig depends on it."""
    return getattr(context.window_manager, SETTINGS)


def usable_hand(context: bpy.types.Context) -> api.Hand | None:
    """Return the active hand, if there is one and nothing stops it from being posed."""
    try:
        return posable_hand(context)
    except api.NaturalHandError:
        return None


def is_shown(context: bpy.types.Context, section: str) -> bool:
    """Whether the panels of one of the sidebar's sections show. Only a body has to choose."""
    return active_body(context) is None or settings(context).section == section


def draw_message(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: Any
) -> None:
    """Draw text, wrapped to the sidebar."""
    letters = int(context.region.width / context.preferences.system.ui_scale - 85) // 6
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(letters, 12))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def draw_button(
    layout: bpy.types.UILayout,
    operator: str,
    text: str,
    icon: Any = "NONE",
    *,
    emboss: bool = True,
    **values: object,
) -> None:
    """Draw a button for one of our operators, with some of its properties set."""
    button = layout.operator(
        f"natural_hand.{operator}",
        text=text,
        icon=icon,
        emboss=emboss,
        translate=not {"posture", "strategy"} & {*values},
    )
    for name, value in values.items():
        setattr(button, name, value)


def draw_sides(layout: bpy.types.UILayout, hand: api.Hand) -> None:
    """Draw the choice among the hands of one rig."""
    row, hands = layout.row(align=True), api.find_hands(hand.rig)
    for side, text in (("L", "Left"), ("R", "Right")):
        if side in hands:
            button: Any = row.operator(
                "natural_hand.choose_hand", text=text, depress=side == hand.side
            )
            button.side = side


def values_of(state: object, names: Iterable[str]) -> dict[str, Any]:
    """Return some of the interface's fields, to pass on to an operator."""
    return {name: getattr(state, name) for name in names}


def draw_object_field(
    layout: bpy.types.UILayout, context: bpy.types.Context, state: Any, field: str
) -> str:
    """Draw the selected prop's name, or else a field to choose one. Return the field's choice."""
    if selected := selected_props(context):
        layout.label(text=selected[0].name, icon="OBJECT_DATA", translate=False)
        return ""
    layout.prop_search(state, field, context.scene, "objects", text="")
    return str(getattr(state, field))


def draw_posture(
    layout: bpy.types.UILayout,
    context: bpy.types.Context,
    name: str,
    text: str,
    *,
    drag: bool = False,
    emboss: bool = True,
) -> None:
    """Draw a button that applies a posture to the chosen digits and hands."""
    state, icon = settings(context), "ARROW_LEFTRIGHT" if drag else "NONE"
    draw_button(
        layout,
        "apply_posture",
        text,
        icon,
        emboss=emboss,
        posture=name,
        digits=state.digits,
        hands=state.hands,
        drag=drag,
    )


def new_handle(group: bpy.types.GizmoGroup, operator: str, size: float) -> tuple[Any, Any]:
    """Add a disc that starts one of our operators. Return it, and the operator's properties."""
    gizmo: Any = group.gizmos.new("GIZMO_GT_move_3d")
    gizmo.draw_options = {"FILL", "ALIGN_VIEW"}
    gizmo.scale_basis, gizmo.use_draw_modal = size, True
    gizmo.color, gizmo.alpha = (1.0, 0.62, 0.16), 0.8
    gizmo.color_highlight, gizmo.alpha_highlight = (1.0, 1.0, 1.0), 1.0
    return gizmo, gizmo.target_set_operator(f"natural_hand.{operator}")


def draw_label(point: Any, text: str, colour: Any, size: float) -> None:
    """Write text in the viewport, beside a point of the world."""
    context: Any = bpy.context
    place = location_3d_to_region_2d(context.region, context.region_data, point)
    if place is not None:
        scale, (red, green, blue) = context.preferences.system.ui_scale, colour
        blf.size(0, size * scale)
        blf.color(0, red, green, blue, 1)
        blf.enable(0, blf.SHADOW)
        blf.shadow(0, 5, 0, 0, 0, 1)
        blf.position(0, place.x + 16 * scale, place.y + 12 * scale, 0)
        blf.draw(0, text)
        blf.disable(0, blf.SHADOW)


def press_keymap(keyconfig: bpy.types.KeyConfig, name: str) -> bpy.types.KeyMap:
    """Make a gizmo act on the press. Its usual keymap waits for a drag, and lets clicks through."""
    keymap = keyconfig.keymaps.new(name, space_type="VIEW_3D", region_type="WINDOW")
    if not keymap.keymap_items:
        keymap.keymap_items.new("gizmogroup.gizmo_tweak", "LEFTMOUSE", "PRESS", any=True)
    return keymap


class Sidebar(bpy.types.Panel):
    """A panel of our tab."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB
    section = ""
    """The one of the sidebar's sections that it is in, if it is not in all."""

    if TYPE_CHECKING:
        layout: bpy.types.UILayout


class HandPanel(Sidebar):
    """A panel that shows while a hand can be posed."""

    section = "HAND"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return usable_hand(context) is not None and is_shown(context, cls.section)
