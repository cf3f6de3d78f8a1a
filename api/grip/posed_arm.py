"""Measuring an arm that is to follow a prop: how far that will take it, and its pose on it."""

import bpy
import numpy as np

from ...rig.anatomy.body.table import ARM, sided
from ...rig.blender.animation.sampling import sample, world_matrices
from ...rig.blender.body.control_bones import is_in_use
from ...rig.blender.body.dependencies import Dependencies
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.props.second_arm import LINKS, ArmControl, PosedArm
from ...rig.errors import RigError
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from .arm import Overreach

_STRAIGHTEST = 0.97
"""By eye: the share of an arm's length that a second hand likes to stay within."""


def overreach_of(
    rig: bpy.types.Object, side: str, prop: bpy.types.Object, frames: Array
) -> Overreach:
    """Return what tells how far a point of the prop gets from a shoulder, less the arm's length."""
    poser, names = BodyPoser(read_body(rig)), sided(ARM, side)
    joints = transform_points(
        poser.to_world(), [poser.body.model.located(poser.motions(), n) for n in names]
    )
    length = _STRAIGHTEST * np.linalg.norm(np.diff(joints[1:], axis=0), axis=1).sum()
    played = sample(rig, frames)
    chests = played.world @ played.bones[_root_of(poser, side).name]
    shoulders = transform_points(chests @ inverse(chests[0]), joints[1])
    to_now = np.array(prop.matrix_world) @ inverse(world_matrices(prop, frames))
    shoulders = transform_points(to_now, shoulders)
    return lambda points: np.linalg.norm(points[:, None] - shoulders, axis=2).max(axis=1) - length


def _root_of(poser: BodyPoser, side: str) -> bpy.types.PoseBone:
    """Return the bone that an arm's first control hangs from, which no control of it moves."""
    rig, names = poser.body.rig, sided(ARM, side)
    own = [each for each in poser.layout.controls if each.segment in names and not each.link]
    first, moved = min(own, key=lambda c: (names.index(c.segment), c.moves)), {c.bone for c in own}
    top = rig.pose.bones[first.bone]
    graph, above = Dependencies(rig), (each.name for each in top.parent_recursive)
    for name in (each for each in above if moved.isdisjoint(graph.upstream([each]))):
        root: bpy.types.PoseBone = rig.pose.bones[name]
        return root
    raise RigError(f"This arm of '{rig.name}' hangs from no bone, so it cannot follow a prop")


def posed_arm(poser: BodyPoser, side: str) -> PosedArm:
    """Return an arm as it shows. Controls that its switches leave idle are matched to it."""
    model, evaluated, segments = poser.body.model, poser.evaluate(), list(sided(ARM, side))
    motions, values, place = poser.motions(), poser.read(), poser.to_armature(evaluated)
    matched = (
        place @ (motions @ inverse(model.motions(values)))[poser.segments] @ poser.wanted(values)
    )
    controls = [
        ArmControl(
            each.bone,
            LINKS[segments.index(each.segment)],
            np.array(evaluated.pose.bones[each.bone].matrix)
            if is_in_use(each, evaluated)
            else idle,
            each.moves,
        )
        for each, idle in zip(poser.layout.controls, matched, strict=True)
        if each.segment in segments
    ]
    root = _root_of(poser, side)
    joints = transform_points(place, [model.located(motions, name) for name in segments])
    upper = model.skeleton.index[segments[1]]
    hinge = place[:3, :3] @ motions[upper, :3, :3] @ model.skeleton[segments[2]].axes[0].direction
    normal = np.cross(*unit(np.diff(joints[1:], axis=0)))
    hinge = normal if np.linalg.norm(normal) > 0.05 else hinge
    return PosedArm(
        root.name, np.array(evaluated.pose.bones[root.name].matrix), joints, hinge, controls
    )
