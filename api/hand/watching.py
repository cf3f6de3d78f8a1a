"""The handlers that keep hands and holds in step with what the user does to a character."""

import atexit
from contextlib import suppress
from typing import Any

import bpy

from ...rig.blender.body.record import copy_from_holder
from ...rig.blender.character import clip_fingers, clip_switch
from ...rig.blender.character.rest_changes import realign
from ...rig.blender.hand.pose import before_posing
from ...rig.blender.props import holds, second_arm
from ...rig.errors import NaturalHandError
from ..grip.carry import is_on_prop


def _follow_applied(*_: object) -> None:
    for each in bpy.context.scene.objects:
        if second_arm.is_second_arm(each):
            second_arm.follow_applied_transform(each)
        elif each.type == "ARMATURE":
            _realign(each)
        elif each.constraints:
            holds.follow_applied_scale(each)


def _upgrade_bodies(*_: object) -> None:
    for each in bpy.data.objects:
        if each.type == "EMPTY":
            copy_from_holder(each)


def _realign(rig: bpy.types.Object) -> None:
    # A damaged rig is for the panel to report, and nothing may be written while that draws.
    with suppress(NaturalHandError, AttributeError):
        realign(rig)


def _after_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("ARMATURE"):
        _follow_applied()


def _hooks() -> list[tuple[Any, Any]]:
    handlers = bpy.app.handlers
    reloads = handlers.load_post, handlers.undo_post, handlers.redo_post
    return [
        (handlers.depsgraph_update_post, _after_update),
        (before_posing, _realign),
        (clip_fingers.is_on_prop, is_on_prop),
        (handlers.load_post, _upgrade_bodies),
        *((listeners, _follow_applied) for listeners in reloads),
    ]


def start_watching() -> None:
    """Put the handlers into Blender, unless they are there."""
    clip_switch.watch_clips()
    for listeners, hook in _hooks():
        if hook not in listeners:
            bpy.app.handlers.persistent(hook)
            listeners.append(hook)


def stop_watching() -> None:
    """Take them out."""
    clip_switch.stop_watching()
    for listeners, hook in _hooks():
        if hook in listeners:
            listeners.remove(hook)


atexit.register(stop_watching)  # With a handler left in it, Blender's module never exits.
