"""Moving a prop to a hand or a hand to a prop, and the checks that they are free to move."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...errors import BadValueError, RigError
from ...kinematics.transforms import Array
from ..animation.clips import playing_curves
from ..animation.fcurves import transform_channels
from ..character.lookup import character_of, followed
from ..hand.pose import evaluated_rig, wrist_bone
from ..hand.record import HandRig
from ..meshes.rest_character import deforms
from . import holds, second_arm

TRANSFORMS = ("location", "rotation_", "scale", "delta_")


def check_apart(rig: bpy.types.Object, prop: bpy.types.Object) -> None:
    """Refuse a prop that is the hand itself, or that carries it."""
    armature = character_of(rig) or rig
    if prop in (rig, armature) or (prop.type == "MESH" and deforms(armature, prop)):
        raise BadValueError(f"'{prop.name}' is the hand's own rig or skin. Choose another prop.")
    if armature in prop.children_recursive:
        raise BadValueError(f"'{prop.name}' is a parent of the hand, so the hand cannot hold it")
    if prop.mode == "EDIT":
        raise BadValueError(f"'{prop.name}' is in Edit Mode. Switch to Object Mode.")


def check_independent(armature: bpy.types.Object, bone: str, prop: bpy.types.Object) -> None:
    """Refuse a prop that moves the bone which is to move it."""
    wrist, parts = armature.pose.bones[bone], (prop, *prop.children_recursive)
    for owner in (armature, wrist, *wrist.parent_recursive):
        if any(getattr(each, "target", None) in parts for each in owner.constraints):
            raise RigError(f"'{owner.name}' follows '{prop.name}', which so cannot follow the hand")


def check_unfollowed(holder: holds.Holder, prop: bpy.types.Object) -> None:
    """Refuse to let an arm carry a prop that it follows, since neither could then be evaluated."""
    if prop in map(second_arm.prop_of, second_arm.second_arms(holder.armature, holder.side)):
        raise RigError(f"This is the second hand on '{prop.name}'. Remove that move first.")


def moves(curve: bpy.types.FCurve) -> bool:
    """Whether an F-curve or a driver moves the object that has it."""
    return curve.data_path.startswith(TRANSFORMS) and not curve.mute


def channel_rows(prop: bpy.types.Object, matrices: Array) -> Array:
    """Return what a prop's ``transform_channels`` read at a series of places in the world."""
    channels, scale = transform_channels(prop), prop.scale.copy()
    path, rows = channels[-1].path, []
    before = prop.location.copy(), getattr(prop, path)[:]
    parent = prop.parent.matrix_world @ prop.matrix_parent_inverse if prop.parent else Matrix()
    signs = np.append(np.where(np.array(scale) < 0, -1.0, 1.0), 1.0)
    last: Any = None
    for basis in (np.linalg.inv(np.array(parent)) @ matrices * signs).tolist():
        prop.matrix_basis = Matrix(basis)
        turn = getattr(prop, path)
        if path == "rotation_euler":  # It has two sets of angles for each rotation.
            turn = turn.to_matrix().to_euler(turn.order, turn if last is None else last)
        elif path == "rotation_quaternion":
            turn = turn.copy()
            turn.make_compatible(turn if last is None else last)
        rows.append([*prop.location[:], *(last := turn)])
    prop.location, prop.scale = before[0], scale
    setattr(prop, path, before[1])
    return np.array(rows)


def check_editable(prop: bpy.types.Object) -> None:
    """Refuse a prop whose changes this file cannot save."""
    if prop.library or (prop.override_library and prop.override_library.is_system_override):
        raise RigError(f"'{prop.name}' is linked from another file. Make it local, or override it.")


def check_movable(prop: bpy.types.Object) -> None:
    """Refuse a prop that would not stay where it is put."""
    check_editable(prop)
    drivers = prop.animation_data.drivers if prop.animation_data else ()
    curves = (*playing_curves(prop), *drivers)
    reasons = {
        "has keys or drivers": any(map(moves, curves)),
        "is held by a constraint": any(c.enabled and c.influence for c in prop.constraints),
    }
    for reason in (reason for reason, applies in reasons.items() if applies):
        raise RigError(
            f"'{prop.name}' {reason}, so it would not stay in the hand. "
            "Set Move to Hand or to Nothing."
        )


def is_on_arm(hand: HandRig) -> bool:
    """Whether a character or a mannequin places a hand's wrist."""
    wrist = None if character_of(hand.rig) else wrist_bone(hand)
    return wrist is None or bool(wrist.parent and all(wrist.lock_location))


def check_wrist_movable(hand: HandRig, prop: bpy.types.Object) -> None:
    """Refuse a wrist that a constraint places, or that would take the prop with it."""
    owner, side = character_of(hand.rig) or hand.rig, hand.model.side
    holder = holds.holder_before(prop, bpy.context.scene.frame_float + 0.01)
    is_held = holder is not None and (holder.armature, holder.side) == (owner, side)
    if is_on_arm(hand):
        second_arm.check_free(owner, side)
        wrist = (
            owner.pose.bones[followed(hand.rig, side)] if owner != hand.rig else wrist_bone(hand)
        )
        names = {each.name for each in (wrist, *wrist.children_recursive)}
        if is_held or (prop.parent == owner and prop.parent_bone in names):
            raise RigError(f"'{prop.name}' moves with this hand. Set Move to Prop or to Nothing.")
        return
    constraints = wrist_bone(hand).constraints
    if any(each.enabled and each.influence for each in constraints):
        raise RigError("A constraint places this wrist. Set Move to Prop or to Nothing.")
    if prop.parent == hand.rig and prop.parent_type == "BONE":
        raise RigError(f"'{prop.name}' moves with this hand. Set Move to Prop or to Nothing.")


def move_prop(prop: bpy.types.Object, motion: Array) -> None:
    """Move a prop rigidly in the world. It keeps its scale, whose signs Blender would shuffle."""
    scale, world = prop.scale.copy(), np.array(prop.matrix_world)
    basis = np.array(prop.matrix_basis)
    wanted = basis @ np.linalg.pinv(world) @ motion @ world
    signs = np.append(np.where(np.array(scale) < 0, -1.0, 1.0), 1.0)
    prop.matrix_basis = Matrix((wanted * signs).tolist())
    prop.scale = scale


def move_wrist(hand: HandRig, motion: Array) -> None:
    """Move a hand rigidly in the world, by its wrist."""
    evaluated, wrist = evaluated_rig(hand.rig), wrist_bone(hand)
    world, scale = (
        evaluated.matrix_world @ evaluated.pose.bones[wrist.name].matrix,
        wrist.scale.copy(),
    )
    wrist.matrix_basis = wrist.matrix_basis @ world.inverted() @ Matrix(motion.tolist()) @ world
    wrist.scale = scale
