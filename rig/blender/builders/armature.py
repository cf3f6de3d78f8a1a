"""The armature builder: any mechanism as bones and drivers.

An axis with an ovoid shift is two bones, whose local X is the axis. The first sits at the
extension pivot and takes the negative angles; its child sits at the flexion pivot and takes the
positive ones. The segment's deform bone follows them. All geometry is thus in the rest pose, where
Clear Pose cannot lose it and Apply Scale scales it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...kinematics.axis import Axis
from ...kinematics.mechanism import Mechanism
from ...kinematics.skeleton import Segment
from ...kinematics.transforms import Array, frame
from ..names import (
    INSIDE,
    ROLE,
    bones_by_role,
    control_bone,
    deform_bone,
    is_inside,
    mechanism_bone,
    spare_name,
    table_property,
)
from ..scene import armature_of, editing
from .bone_collections import BoneCollection, ensure_collection
from .driver_expressions import Channel, Formula, Formulas
from .drivers import add_driver, remove_drivers

_AXIS_BONE_SHARE = 0.4
"""The length of an axis's bone, against its segment's."""


@dataclass(frozen=True, eq=False)
class BonePlan:
    """A bone before it is built."""

    name: str
    parent: str | None
    rest: Array
    length: float
    collection: BoneCollection


@dataclass(frozen=True, eq=False)
class MechanismPlan:
    """The bones and drivers of a mechanism, before they are built."""

    bones: tuple[BonePlan, ...]
    drivers: tuple[tuple[Channel, Formula], ...]


@lru_cache(maxsize=32)
def plan_mechanism(mechanism: Mechanism, side: str, root: str) -> MechanismPlan:
    """Plan a mechanism that hangs from the bone ``root``, and reads one bone for each control."""
    bones: list[BonePlan] = []
    for segment in mechanism.skeleton.segments:
        parent = deform_bone(segment.parent, side) if segment.parent else root
        bones += _segment_bones(segment, parent, side)
    return MechanismPlan(tuple(bones), tuple(_drivers(mechanism, side)))


def build_mechanism(
    rig: bpy.types.Object,
    plan: MechanismPlan,
    controls: Sequence[BonePlan],
    *,
    place: Array | None = None,
    replacing: MechanismPlan | None = None,
) -> None:
    """Add a mechanism and its controls to an armature, with every channel locked.

    ``place`` is a (4, 4) similarity from the mechanism's space to the armature's. Bones that it
    shares with the plan that it is ``replacing`` move, and keep their names, keys and children.
    """
    plans = [*controls, *plan.bones]
    names: dict[str, str] = {}
    if replacing:
        roles = [each.name for each in (*controls, *replacing.bones)]
        names = {
            role: bone.name for role, bone in zip(roles, bones_by_role(rig, roles), strict=True)
        }
        remove_drivers(rig, (channel for channel, _ in replacing.drivers), names)
    gone = names.keys() - {each.name for each in plans}
    write_bones(rig, plans, np.eye(4) if place is None else place, names, remove=gone)
    for channel, formula in plan.drivers:
        add_driver(rig, channel, formula, names)


def _axis_bones(segment: Segment, axis: Axis, side: str) -> dict[str, Array]:
    """Return the bones that carry an axis, parent first, with the pivot of each."""
    if segment.is_lever:
        return {deform_bone(segment.name, side): axis.centre}
    if not axis.shift:
        return {mechanism_bone(axis.name, side): axis.centre}
    return {
        mechanism_bone(f"{axis.name}_extend", side): axis.extension_pivot,
        mechanism_bone(f"{axis.name}_flex", side): axis.flexion_pivot,
    }


def _segment_bones(segment: Segment, parent: str, side: str) -> Iterator[BonePlan]:
    for axis in () if segment.is_lever else segment.axes:
        for name, pivot in _axis_bones(segment, axis, side).items():
            rest = frame(pivot, x=axis.direction, y=axis.along)
            yield BonePlan(name, parent, rest, segment.length * _AXIS_BONE_SHARE, "Mechanism")
            parent = name
    yield BonePlan(deform_bone(segment.name, side), parent, segment.rest, segment.length, "Deform")


def _drivers(mechanism: Mechanism, side: str) -> list[tuple[Channel, Formula]]:
    drivers: list[tuple[Channel, Formula]] = []
    numbers = count(1)

    def store(formula: Formula) -> Channel:
        # A property of the object plays a tenth faster than a channel of a spare bone.
        channel = Channel(table_property(next(numbers), side), is_bone=False)
        drivers.append((channel, formula))
        return channel

    algebra = Formulas(store)
    values = {name: algebra.read(Channel(control_bone(name, side))) for name in mechanism.controls}
    angles = mechanism.constrain(values, algebra)
    for segment in mechanism.skeleton.segments:
        for axis in segment.axes:
            angle, bones = angles[axis.name], _axis_bones(segment, axis, side)
            parts = (
                [angle.wrapped("min(%s,0)"), angle.wrapped("max(%s,0)")] if axis.shift else [angle]
            )
            drivers += zip(map(Channel, bones), parts, strict=True)
    return drivers


def swing_plan(plan: BonePlan) -> BonePlan:
    """Plan a bone that points along another without twisting, once ``aim_swing`` has set it up.

    Skin that fades from it to the other twists in proportion to the distance along them.
    """
    return BonePlan(f"DEF-{plan.name}_swing", plan.parent, plan.rest, plan.length, "Deform")


def aim_swing(rig: bpy.types.Object, swing: str, bone: str) -> None:
    """Make the bone of a ``swing_plan`` follow its bone."""
    constraints: Any = rig.pose.bones[swing].constraints
    for kind, end in (("COPY_LOCATION", 0.0), ("DAMPED_TRACK", 1.0)):
        constraint = constraints.new(kind)
        constraint.target, constraint.subtarget, constraint.head_tail = rig, bone, end


def write_bones(
    rig: bpy.types.Object,
    plans: Sequence[BonePlan],
    place: Array,
    names: dict[str, str],
    *,
    remove: Collection[str] = (),
) -> None:
    """Make the bones match the plans. ``names`` has those that exist, and gains the new ones."""
    armature, scale = armature_of(rig), float(np.linalg.norm(place[:3, 0]))
    new = [plan for plan in plans if plan.name not in names]
    for kind in dict.fromkeys(plan.collection for plan in new):
        ensure_collection(armature, kind)
    is_guest = is_inside(armature)
    theirs = {each.name for each in armature.bones if is_guest and not each.get(INSIDE)}

    with editing(rig) as edit_bones:
        for plan in new:
            is_taken = any(f"{plan.name[:-1]}{side}" in theirs for side in "LR")
            bone = edit_bones.new(spare_name(plan.name) if is_taken else plan.name)
            names[plan.name], bone[ROLE] = bone.name, plan.name
            bone.use_deform = plan.collection in ("Body", "Deform") and not is_guest
            if is_guest:
                bone[INSIDE] = True
            bone.bbone_x = bone.bbone_z = bone.head_radius = bone.tail_radius = (
                plan.length * scale / 10
            )
            bone.envelope_distance = plan.length * scale / 4
            ensure_collection(armature, plan.collection).assign(bone)
        for plan in plans:
            bone = edit_bones[names[plan.name]]
            bone.head, bone.tail = (0, 0, 0), (0, plan.length * scale, 0)
            bone.matrix = Matrix((place @ plan.rest / (scale, scale, scale, 1)).tolist())
            if plan.parent:
                bone.parent = edit_bones[names[plan.parent]]
        for role in remove:
            edit_bones.remove(edit_bones[names.pop(role)])

    for plan in new:
        posed = rig.pose.bones[names[plan.name]]
        posed.rotation_mode = "XYZ"
        posed.lock_location = posed.lock_rotation = posed.lock_scale = (True, True, True)
