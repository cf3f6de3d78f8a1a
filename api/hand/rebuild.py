"""What the methods of ``Hand`` that change its tables do."""

from dataclasses import replace

import bpy
import numpy as np

from ...rig.anatomy.hand import editing
from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.table import HandTable
from ...rig.blender.builders.skin_object import can_reshape, find_skin, reshape_skin
from ...rig.blender.character.attachment import socket_plans
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, is_attached
from ...rig.blender.hand.rig import rebuild_hand_rig, rest_placement
from ...rig.blender.scene import armature_of, units_per_metre
from ...rig.errors import RigError


def metres_per_unit(hand: HandRig) -> float:
    """Return the size of one unit of a hand's tables. Only a character's object scale counts."""
    scale = hand.rig.matrix_world.median_scale if is_attached(hand.rig.data) else 1.0
    return float(np.linalg.norm(rest_placement(hand)[:3, 0]) * scale) / units_per_metre()


def table_in_metres(hand: HandRig) -> HandTable:
    """Return a hand's tables in metres."""
    scale = metres_per_unit(hand)
    return hand.model.table.resized(
        hand.model.table.length * scale, hand.model.table.breadth * scale
    )


def check_rebuildable(rig: bpy.types.Object) -> None:
    """Refuse a rig whose bones cannot be edited here."""
    hand_pose.check_posable(rig)
    armature = armature_of(rig)
    if rig.override_library or armature.library or armature.override_library:
        raise RigError(f"'{rig.name}' comes from a library. Change its tables in that file.")
    if armature.users - armature.use_fake_user > 1:
        raise RigError(f"'{rig.name}' shares its armature. Make it single-user first.")
    if rig.hide_viewport or bpy.context.view_layer.objects.get(rig.name) != rig:
        raise RigError(f"Enable '{rig.name}' in viewports and the view layer to rebuild it")


def rebuild(hand: HandRig, table: HandTable) -> None:
    """Give a hand other tables, which are in metres. Its pose and its animation stay."""
    rig, old = hand.rig, hand.model
    hand_pose.control_bones(hand)
    check_rebuildable(rig)
    if not any(row.motor for row in old.table.segments):
        table = table.without_motors()
    editing.check_same_joints(table, old.table)
    (editing.check_joints if is_attached(rig.data) else editing.check_table)(table)
    scale = metres_per_unit(hand)
    new = replace(old, table=table.resized(table.length / scale, table.breadth / scale))

    skin, place = find_skin(rig, old.side), rest_placement(hand)
    if _same_shape(old, new):
        skin = None
    if skin and not can_reshape(skin, old):
        raise RigError(
            f"'{skin.name}' is shared, linked, in Edit Mode or remodelled, so it cannot follow "
            "these joints. Remove its Armature modifier to rebuild the rig alone."
        )
    rebuild_hand_rig(rig, old, new, socket_plans(rig, old, new, place))
    if skin:
        bpy.context.view_layer.update()
        reshape_skin(skin, rig, place, old, new)


def adopt_profile(hand: HandRig, table: HandTable, *, size: bool) -> None:
    """Rebuild with a profile's tables, at its size or at the hand's own.

    A character keeps its own joints, and takes only the ranges and the curves.
    """
    if is_attached(hand.rig.data):
        table = editing.with_ranges_of(table_in_metres(hand), table)
    elif not size:
        own = table_in_metres(hand)
        table = table.resized(own.length, own.breadth)
    rebuild(hand, replace(table, relaxed=hand.model.table.relaxed))


def _same_shape(old: HandModel, new: HandModel) -> bool:
    before, after = (
        np.r_[
            np.ravel([each.rest for each in model.mechanism.skeleton.segments]),
            [each.width for each in model.table.digits],
        ]
        for model in (old, new)
    )
    return bool(np.allclose(before, after, rtol=1e-6, atol=1e-7 * old.table.length))
