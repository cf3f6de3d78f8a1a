"""What the add-on draws: the sidebar, the Add menu's entry and the motion pad."""

from typing import Any

import bpy

from ..operators.library.manage import NATURAL_HAND_OT_favourite_posture
from . import body, grip, library, moves, posture_grid, state
from .common import SETTINGS
from .hand import bare, capture, character, limits, pad, tools
from .hand import overlays as hand_overlays
from .hand import sidebar as hand_sidebar
from .reach import furniture_watch, handling
from .reach import overlays as reach_overlays
from .reach import sidebar as reach_sidebar
from .reach import volumes as reach_volumes
from .throw import catch, preview
from .throw import sidebar as throw_sidebar

CLASSES: tuple[Any, ...] = (
    body.NATURAL_HAND_PG_body_map,
    character.NATURAL_HAND_PG_bone_map,
    grip.NATURAL_HAND_PG_grip,
    reach_sidebar.NATURAL_HAND_PG_reach,
    handling.NATURAL_HAND_PG_handling,
    throw_sidebar.NATURAL_HAND_PG_throw,
    catch.NATURAL_HAND_PG_catch,
    posture_grid.NATURAL_HAND_PG_row,
    state.NATURAL_HAND_PG_state,
    NATURAL_HAND_OT_favourite_posture,
    posture_grid.NATURAL_HAND_UL_postures,
    library.NATURAL_HAND_MT_library,
    library.NATURAL_HAND_MT_pie,
    hand_sidebar.NATURAL_HAND_PT_hand,
    hand_sidebar.NATURAL_HAND_PT_postures,
    hand_sidebar.NATURAL_HAND_PT_parameters,
    tools.NATURAL_HAND_PT_animate,
    hand_sidebar.NATURAL_HAND_PT_apply_to,
    library.NATURAL_HAND_PT_browser,
    handling.NATURAL_HAND_PT_handling,
    handling.NATURAL_HAND_PT_handling_details,
    grip.NATURAL_HAND_PT_grip,
    hand_sidebar.NATURAL_HAND_PT_more,
    hand_sidebar.NATURAL_HAND_PT_offsets,
    tools.NATURAL_HAND_PT_fingertips,
    tools.NATURAL_HAND_PT_tweaks,
    capture.NATURAL_HAND_PT_similar,
    capture.NATURAL_HAND_PT_capture,
    hand_sidebar.NATURAL_HAND_PT_setup,
    bare.NATURAL_HAND_PT_rigged,
    character.NATURAL_HAND_PT_character,
    tools.NATURAL_HAND_PT_tables,
    moves.NATURAL_HAND_PT_hand_moves,
    moves.NATURAL_HAND_PT_moves,
    body.NATURAL_HAND_PT_body,
    body.NATURAL_HAND_PT_ranges,
    body.NATURAL_HAND_PT_body_map,
    reach_sidebar.NATURAL_HAND_PT_reach,
    reach_sidebar.NATURAL_HAND_PT_reach_details,
    reach_volumes.NATURAL_HAND_PT_volumes,
    reach_volumes.NATURAL_HAND_PT_volume_tools,
    reach_sidebar.NATURAL_HAND_PT_strategies,
    moves.NATURAL_HAND_PT_reach_moves,
    throw_sidebar.NATURAL_HAND_PT_throw,
    throw_sidebar.NATURAL_HAND_PT_throw_details,
    catch.NATURAL_HAND_PT_catch,
    catch.NATURAL_HAND_PT_catch_details,
    moves.NATURAL_HAND_PT_throw_moves,
    pad.NATURAL_HAND_GT_pad,
    pad.NATURAL_HAND_GGT_pad,
    hand_overlays.NATURAL_HAND_GGT_fingertips,
    reach_overlays.NATURAL_HAND_GGT_reach,
    preview.NATURAL_HAND_OT_aim_throw,
    preview.NATURAL_HAND_GGT_throw,
)
_OVERLAYS: tuple[tuple[Any, Any], ...] = (
    (hand_overlays.draw_axes, "POST_VIEW"),
    (reach_overlays.draw_previews, "POST_VIEW"),
    (reach_overlays.draw_verdict, "POST_PIXEL"),
    (preview.draw_paths, "POST_VIEW"),
    (preview.draw_readout, "POST_PIXEL"),
)
_draw_handlers: list[object] = []
_RESTORES = ("undo_post", "redo_post", "load_post")
_HANDLERS: tuple[tuple[str, Any], ...] = (
    *((name, moves.notice_change) for name in ("depsgraph_update_post", *_RESTORES)),
    *((name, furniture_watch.notice_change) for name in ("depsgraph_update_post", *_RESTORES)),
    ("frame_change_post", furniture_watch.notice_change),
    *((name, limits.after_restore) for name in _RESTORES),
    ("depsgraph_update_pre", limits.before_update),
)


def _draw_add_entry(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("natural_hand.add_hand", text="Natural Hand", icon="VIEW_PAN")
    menu.layout.operator("natural_hand.add_body", text="Natural Body", icon="USER")


def register() -> None:
    """Add all of the interface that is not a class."""
    pointer_property: Any = bpy.props.PointerProperty
    setattr(bpy.types.WindowManager, SETTINGS, pointer_property(type=state.NATURAL_HAND_PG_state))
    bpy.types.VIEW3D_MT_armature_add.append(_draw_add_entry)
    for draw, stage in _OVERLAYS:
        _draw_handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    """Remove what ``register`` added."""
    for name, handler in _HANDLERS:
        getattr(bpy.app.handlers, name).remove(handler)
    moves.survey.forget()
    furniture_watch.watch.forget()
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    bpy.types.VIEW3D_MT_armature_add.remove(_draw_add_entry)
    delattr(bpy.types.WindowManager, SETTINGS)
    posture_grid.release_previews()
    preview.preview.forget()
