"""The hand that is on a prop already, which a second one must keep out of."""

from collections.abc import Iterator

import bpy
import numpy as np

from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.pose import Pose, pose_array
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.errors import NaturalHandError
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from ...rig.solvers.grip.contact import motions_of
from ...rig.solvers.grip.surfaces import OtherHand
from .hand_space import hand_space, skin_reader, trying_poses
from .known_props import PlacedProp

# By eye, in hand millimetres.
HOLLOW = np.array([0.0, 78.0, -34.0])
"""The middle of what a closed hand holds."""
_KNUCKLES, _ACROSS = unit([0.25, 1, -0.3]), unit([0, -0.3, -1])
_ON_PROP, _TOUCHING, _TOUCHES = 50.0, 8.0, 3
"""A hand is on a prop if its hollow is this near, and so many of its spheres that near."""
_FOREARM = np.array([[0.0, y, 0.0] for y in (0, -22, -44)]), 23.0


def hand_on(prop: PlacedProp, from_world: Array, hand: HandRig) -> HandRig | None:
    """Return another hand of the scene that lies on a prop, which is in the space of this one."""
    found = []
    for other in (
        each for each in _hands() if (each.rig, each.model.side) != (hand.rig, hand.model.side)
    ):
        try:
            space = hand_space(other)
        except NaturalHandError:  # A damaged or a flattened hand holds nothing.
            continue
        to_ours = from_world @ inverse(space.from_world)
        size, hollow = np.linalg.norm(to_ours[:3, 0]), transform_points(to_ours, HOLLOW[None])
        if (gap := np.linalg.norm(prop.surface.nearest(hollow) - hollow) / size) < _ON_PROP:
            centres, radii = _flesh(other, hand_pose.read_pose(other))
            centres = transform_points(to_ours, centres)
            gaps = np.linalg.norm(prop.surface.nearest(centres) - centres, axis=1) / size - radii
            found += [(gap, other)] if (gaps < _TOUCHING).sum() >= _TOUCHES else []
    return min(found, key=lambda each: each[0])[1] if found else None


def _hands() -> Iterator[HandRig]:
    for rig in (each for each in bpy.context.view_layer.objects if each.type == "ARMATURE"):
        for side in recorded_sides(rig) if (character_of(rig) or rig).visible_get() else ():
            try:
                yield HandRig(rig, read_record(rig, side))
            except NaturalHandError:
                continue


def _flesh(hand: HandRig, pose: Pose) -> tuple[Array, Array]:
    """Return the centres and the radii of the spheres that fill a hand, in its own space."""
    spheres = hand_space(hand).spheres
    scale, values = (
        HAND_MM / spheres.model.table.length,
        pose_array(pose, spheres.model.mechanism.controls),
    )
    motions = motions_of(spheres.model, values)[list(spheres.segment_numbers)]
    return transform_points(motions, spheres.centres * scale), spheres.radii * scale


def as_obstacle(other: HandRig, pose: Pose, prop: bpy.types.Object, from_world: Array) -> OtherHand:
    """Return a hand in some pose, in the space that a (4, 4) similarity leads to."""
    space = hand_space(other)
    values = pose_array(pose, space.spheres.model.mechanism.controls)
    with trying_poses(other):
        skin = skin_reader(other, space, prop)(values)
    outer = transform_points(motions_of(space.spheres.model, values)[skin.segments], skin.centres)
    inner, radii = _flesh(other, pose)
    to_ours = from_world @ inverse(space.from_world)
    return OtherHand(
        transform_points(to_ours, np.vstack([outer, inner, _FOREARM[0]])),
        np.linalg.norm(to_ours[:3, 0])
        * np.concatenate([skin.radii, 0.9 * radii, [_FOREARM[1]] * 3]),
        transform_points(to_ours, HOLLOW),
        *unit([to_ours[:3, :3] @ _KNUCKLES, to_ours[:3, :3] @ _ACROSS]),
    )
