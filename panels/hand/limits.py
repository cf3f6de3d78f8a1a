"""Watching the user's edits, so that no control goes on past its limit.

Blender does not call these handlers as frames change, so they cost nothing in playback.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress
from math import degrees
from typing import Any

import bpy

from ... import api
from ...api.library.interface import (
    Gesture,
    end_gestures,
    is_held,
    stop_again,
    stop_at_limits,
)

_MOST_SELECTED = 8
_LOOK_AGAIN = 0.1
"""The seconds after which a slider that is held at its limit is drawn again."""
_in_use: set[tuple[int, int]] = set()
"""Each region and rig of which a slider was active when they were last drawn."""
_is_restored: list[bool] = []
"""Not empty from an undo or a load until the next evaluation: no difference is then an edit."""


def draw_slider(
    layout: bpy.types.UILayout, context: bpy.types.Context, bone: bpy.types.PoseBone
) -> None:
    """Draw a control's own channel, which shows and takes keys like any other."""
    # Blender 4 does not tell which bone the active field belongs to.
    owner, path, index = getattr(context, "property", None) or (None, "", -1)
    sliders = hash(context.region), bone.id_data.session_uid
    if owner == bone.id_data and path.endswith("rotation_euler") and index == 0:
        _in_use.add(sliders)
    elif sliders in _in_use:
        _in_use.remove(sliders)
        end_gestures(Gesture.FIELD)
    if sliders in _in_use and is_held(bone):
        # A field that is dragged shows where the mouse is, not what it holds. So it makes way.
        row = layout.split(factor=0.03, align=True)
        row.prop(bone, "rotation_euler", index=0, text="")
        row.progress(text=f"Limit {degrees(bone.rotation_euler.x):.0f}°", factor=1.0)
        if not bpy.app.timers.is_registered(_redraw_sidebars):  # Nothing tells of the drag's end.
            bpy.app.timers.register(_redraw_sidebars, first_interval=_LOOK_AGAIN)
    else:
        layout.prop(bone, "rotation_euler", index=0, text="")


def _redraw_sidebars() -> None:
    for window in bpy.context.window_manager.windows:
        for region in (each for area in window.screen.areas for each in area.regions):
            if any(hash(region) == drawn for drawn, _ in _in_use):
                region.tag_redraw()


def _has_transform(operators: Iterable[bpy.types.Operator]) -> bool:
    return any(each.bl_idname.startswith("TRANSFORM_OT_") for each in operators)


def _is_turning() -> bool:
    return any(_has_transform(each.modal_operators) for each in bpy.context.window_manager.windows)


def _gesture_on(bone: Any) -> Gesture | None:
    if any(rig == bone.id_data.session_uid for _, rig in _in_use):
        return Gesture.FIELD
    if bone.id_data.mode != "POSE" or not (bone if hasattr(bone, "select") else bone.bone).select:
        return None
    if _is_turning():
        return Gesture.TURNING
    return Gesture.TURNED if _has_transform(bpy.context.window_manager.operators[-1:]) else None


def before_update(scene: bpy.types.Scene, *_: object) -> None:
    """Stop the controls of the active and the selected hands."""
    if threading.current_thread() is not threading.main_thread():  # A render's own evaluation.
        return
    is_restored, _is_restored[:] = bool(_is_restored), []
    windows = bpy.context.window_manager.windows
    for layer in {each.view_layer for each in windows if each.scene == scene}:
        chosen = filter(None, {layer.objects.active, *layer.objects.selected[:_MOST_SELECTED]})
        with suppress(api.NaturalHandError):  # The sidebar says what is wrong with a rig.
            for hand in {hand for each in chosen for hand in api.find_hands(each).values()}:
                if is_restored:
                    stop_again(hand)
                else:
                    stop_at_limits(hand, layer.depsgraph, _gesture_on)
    if not _is_turning():
        end_gestures(Gesture.TURNING)


def after_restore(*_: object) -> None:
    """Take what an undo or a load has brought back as it is."""
    _in_use.clear()
    _is_restored[:] = [True]


bpy.app.handlers.persistent(before_update)
bpy.app.handlers.persistent(after_restore)
