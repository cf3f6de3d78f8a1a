"""Every difference between the versions of Blender that we support, 4.2 and later."""

from collections.abc import Callable
from typing import Any

import bpy

HAND_GROUPS = ("Hand.L", "Hand.R")
"""The channel groups of finger keys, which start pinned so that the editors list them."""
SLOT_FIELDS = ("last_slot_identifier", "action_slot") if bpy.app.version >= (4, 4) else ()
"""What animation data remembers of its slot, and loses when its action changes."""
after_set_action: list[Callable[[Any], None]] = []
"""Handlers that are given a strip or animation data whose action one of our tools has changed."""


def node_tree_of(owner: Any) -> bpy.types.NodeTree:
    """Return the nodes of a new material or world. From 5.0 they always exist."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    tree: bpy.types.NodeTree = owner.node_tree
    return tree


def curve_collection(animated: bpy.types.Object) -> Any:
    """Return the collection of an object's F-curves in its active action, or None."""
    return curves_in(animated.animation_data) if animated.animation_data else None


def animation_curves(animated: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Return an object's F-curves in its active action."""
    return list(curve_collection(animated) or ())


def curves_in(user: Any) -> Any:
    """Return the F-curves that animation data or a strip uses. Actions have slots from 4.4."""
    if user.action is None:
        return None
    if bpy.app.version < (4, 4):
        return user.action.fcurves
    if user.action_slot is None:
        return None
    strips = (strip for layer in user.action.layers for strip in layer.strips)
    return next(
        (bag.fcurves for each in strips if (bag := each.channelbag(user.action_slot))), None
    )


def ensure_curves(user: Any, name: str) -> None:
    """Give the action of a strip or of animation data a place for F-curves, if it has none."""
    if bpy.app.version >= (4, 4):
        action = user.action
        user.action_slot = user.action_slot or action.slots.new("OBJECT", name)
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        strip.channelbag(user.action_slot, ensure=True)


def set_action(user: Any, action: Any, slot: str | None) -> None:
    """Give a strip or animation data an action, and from 4.4 the slot of some identifier."""
    user.action = action
    if action and slot and slot in getattr(action, "slots", ()):
        user.action_slot = action.slots[slot]
    for handler in after_set_action:
        handler(user)


def assign_action(animated: bpy.types.Object, action: Any) -> None:
    """Make an action, or None, the active one. From 4.4 Blender may leave it without a slot."""
    data: Any = animated.animation_data or animated.animation_data_create()
    data.action = action
    if action and bpy.app.version >= (4, 4) and data.action_slot is None:
        slots = list(data.action_suitable_slots)
        named = (slot for slot in slots if slot.name_display == animated.name)
        data.action_slot = next(named, slots[0] if slots else None)


def curve_collections(action: Any) -> list[Any]:
    """Return an action's collections of F-curves, of which each slot has one."""
    if bpy.app.version < (4, 4):
        return [action.fcurves]
    strips = (strip for layer in action.layers for strip in layer.strips)
    return [bag.fcurves for strip in strips for bag in strip.channelbags]


def action_curves(action: Any) -> list[bpy.types.FCurve]:
    """Return an action's F-curves, in all of its slots."""
    return [curve for curves in curve_collections(action) for curve in curves]


def curves_for(action: Any, animated: bpy.types.Object) -> Any:
    """Return the F-curves for an object in a new action, or in a copy of its active one."""
    if bpy.app.version < (4, 4):
        return action.fcurves
    active = getattr(animated.animation_data, "action_slot", None)
    for slot in list(action.slots):
        if active is None or slot.identifier != active.identifier:
            action.slots.remove(slot)
    slot = action.slots[0] if action.slots else action.slots.new("OBJECT", animated.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True).fcurves


def new_curve(curves: Any, path: str, index: int, group: str) -> bpy.types.FCurve:
    """Add an F-curve in a named group to a collection of them."""
    if bpy.app.version < (4, 4):
        curve = curves.new(path, index=index, action_group=group)
    else:
        curve, groups = curves.new(path, index=index), curves.data.groups
        curve.group = groups.get(group) or groups.new(group)
    if group in HAND_GROUPS and len(curve.group.channels) == 1:
        curve.group.use_pin = True
    added: bpy.types.FCurve = curve
    return added


def new_curves(action: Any) -> Any:
    """Return the empty collection of F-curves of a new action for an object."""
    if bpy.app.version < (4, 4):
        return action.fcurves
    slot = action.slots.new("OBJECT", "Hand")
    return action.layers.new("Layer").strips.new(type="KEYFRAME").channelbags.new(slot).fcurves


def slot_number(user: Any) -> int:
    """Return what tells the part of an action that a strip or animation data plays."""
    return int(getattr(user, "action_slot_handle", 0))


def select_bone(bone: Any, selected: bool) -> None:
    """Select or deselect a pose bone. Before 5.0 the state belongs to the armature's bone."""
    (bone.bone if bpy.app.version < (5, 0) else bone).select = selected


def keys_only_available() -> bool:
    """Whether the user wants Auto Keying to leave unkeyed channels alone.

    Blender 5 has that on from the factory, where it would key only part of a posture, or none.
    """
    return bpy.app.version < (5, 0) and bpy.context.preferences.edit.use_keyframe_insert_available
