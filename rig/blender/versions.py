"""Every difference between the versions of Blender that we support, 4.2 and later."""

from typing import Any

import bpy


def node_tree_of(owner: Any) -> bpy.types.NodeTree:
    """Return the nodes of a new material or world. From 5.0 they always exist."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    tree: bpy.types.NodeTree = owner.node_tree
    return tree


def animation_curves(animated: bpy.types.Object) -> list[bpy.types.FCurve]:
    """Return an object's F-curves in its active action. Actions have slots from 4.4."""
    data: Any = animated.animation_data
    if data is None or data.action is None:
        return []
    if bpy.app.version < (4, 4):
        return list(data.action.fcurves)
    if data.action_slot is None:
        return []
    strips = (strip for layer in data.action.layers for strip in layer.strips)
    bags = (strip.channelbag(data.action_slot) for strip in strips)
    return [curve for bag in bags if bag for curve in bag.fcurves]


def new_curves(action: Any) -> Any:
    """Return the empty collection of F-curves of a new action for an object."""
    if bpy.app.version < (4, 4):
        return action.fcurves
    slot = action.slots.new("OBJECT", "Hand")
    return action.layers.new("Layer").strips.new(type="KEYFRAME").channelbags.new(slot).fcurves


def slot_number(animated: bpy.types.Object) -> int:
    """Return what tells an object's part of its action from the parts of others."""
    return int(getattr(animated.animation_data, "action_slot_handle", 0))


def select_bone(bone: Any, selected: bool) -> None:
    """Select or deselect a pose bone. Before 5.0 the state belongs to the armature's bone."""
    (bone.bone if bpy.app.version < (5, 0) else bone).select = selected
