"""A hand's fingers as spheres on its body, and the way on which they leave a prop."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles
from ...rig.anatomy.hand.collision_spheres import CollisionSpheres
from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose, pose_array
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.record import HandRig
from ...rig.kinematics.transforms import Array, Indices, inverse, transform_points, unit
from ...rig.solvers.body.clearance import Furniture, Together, depths_of, swept_depths
from ...rig.solvers.grip.contact import motions_of
from .hand_space import hand_space, skin_reader, trying_poses

# By eye. Lengths are in body space.
_SKIN_SPHERES, _INNER = 300, 0.75
"""About how many spheres stand for the skin, and the size of those inside it."""
_PALM, _PALM_RADIUS = (-0.3, 0.0, 0.3, 0.6, 0.9), 15.0
"""Where spheres lie along each metacarpal, and their radius in hand millimetres."""
_WAYS = unit([each for each in product((-2, -1, 0, 1, 2), repeat=3) if max(map(abs, each)) == 2])
_PARTING = np.array([0, 0.008, 0.018, 0.03, 0.045, 0.065, 0.09])
"""The distances at which a hand is looked at as it leaves."""
_TRIED, _CLEAN = 8, 0.0012
"""The ways that are followed to their end, and the depth that counts as none."""
_TURN_COST, _OPENING_COST = 0.0015, 0.0004
"""The depth that it is worth to leave a radian nearer to the usual way, and to open a step less."""


@dataclass(frozen=True, eq=False)
class HandFlesh:
    """Spheres on the segments of a hand at rest, in hand millimetres."""

    model: HandModel
    segments: Indices
    centres: Array
    radii: Array
    """In body space."""
    to_stance: Array
    """(4, 4): from hand millimetres to the stance of the body's hand."""

    def at(self, values: Array) -> Array:
        """Return the (..., spheres, 3) centres in the stance, for (..., controls) values."""
        motions = motions_of(self.model, values[..., : len(self.model.mechanism.controls)])
        own = transform_points(motions[..., self.segments, :, :], self.centres)
        return transform_points(self.to_stance, own)

    def in_pose(self, pose: Pose) -> Array:
        """Return the same for one pose."""
        return self.at(self.values_of(pose))

    def values_of(self, pose: Pose) -> Array:
        """Return the values of a pose."""
        return pose_array(pose, self.model.mechanism.controls)


def hand_motion(poser: BodyPoser, side: str) -> Array:
    """Return the motion from the stance to the world that a body's hand has now."""
    number = poser.body.model.skeleton.index[f"hand.{side}"]
    return np.asarray(poser.to_world() @ poser.motions()[number])


def hand_flesh(
    poser: BodyPoser, hand: HandRig, gripping: tuple[Pose, bpy.types.Object] | None = None
) -> HandFlesh:
    """Return the spheres that fill a hand. If it is ``gripping`` a prop, they line its skin too."""
    space = hand_space(hand)
    spheres, to_stance = (
        space.spheres,
        inverse(space.from_world @ hand_motion(poser, hand.model.side)),
    )
    parts = [_inner_spheres(spheres)]
    if gripping:
        values = pose_array(gripping[0], spheres.model.mechanism.controls)
        with trying_poses(hand):
            skin = skin_reader(hand, space, gripping[1])(values)
        some = slice(None, None, len(skin.radii) // _SKIN_SPHERES + 1)
        parts = [(*parts[0][:2], _INNER * parts[0][2])]
        parts.append((skin.segments[some], skin.centres[some], skin.radii[some]))
    segments, centres, radii = map(np.concatenate, zip(*parts, strict=True))
    size = float(np.linalg.norm(to_stance[:3, 0]))
    return HandFlesh(spheres.model, segments, centres, radii * size, to_stance)


def _inner_spheres(spheres: CollisionSpheres) -> tuple[Indices, Array, Array]:
    """Those that line the palm bulge out of the hand's back, so the metacarpals get their own."""
    model, scale = spheres.model, HAND_MM / spheres.model.table.length
    own, skeleton = (
        np.setdiff1d(np.arange(len(spheres.radii)), spheres.palm),
        model.mechanism.skeleton,
    )
    palm = [(digit.segments[0], along) for digit in model.table.digits[1:] for along in _PALM]
    return (
        np.append(np.array(spheres.segment_numbers)[own], [skeleton.index[n] for n, _ in palm]),
        scale * np.vstack([spheres.centres[own], [skeleton[n].point(along) for n, along in palm]]),
        np.append(spheres.radii[own] * scale, [_PALM_RADIUS] * len(palm)),
    )


@dataclass(frozen=True, eq=False)
class Parting:
    """How a hand leaves a prop without brushing it. It arrives in the same way, backwards."""

    pose: Pose
    """How far the fingers open before it moves."""
    way: Array
    widest: Pose
    """How far they are open once it is clear."""


def way_out(
    flesh: HandFlesh,
    poses: tuple[Pose, Pose],
    motion: Array,
    usual: Array,
    prop: Furniture,
    furniture: Furniture | None,
) -> Parting:
    """Return the parting that brushes least, of those whose fingers open clear of the furniture.

    ``poses`` are the grip and that grip opened. ``motion`` leads from the stance to the space of
    the prop and the furniture, in which the hand would rather leave in a ``usual`` direction.
    """
    (grip, opened), wide = poses, grip_styles()["POWER"].shapes[-1].pose
    openings = [opened, grip.blend(opened, 0.5), opened.blend(wide, 0.5), wide]
    openings += [grip.blend(opened, 0.6, ["thumb"]), grip.blend(opened, 0.2), grip]
    solids, radii = Together([prop, furniture] if furniture else [prop]), flesh.radii
    gripping = transform_points(motion, flesh.in_pose(grip))
    touching, turns = (
        depths_of(solids, gripping, radii),
        _TURN_COST * np.arccos((_WAYS @ usual).clip(-1, 1)),
    )
    resting, tried = depths_of(furniture, gripping, radii) if furniture else 0.0, []
    for rank, pose in enumerate(openings):
        values = np.linspace(flesh.values_of(grip), flesh.values_of(pose), 4)
        opening = transform_points(motion, flesh.at(values))
        if furniture and (swept_depths(furniture, opening, radii) - resting).max() > _CLEAN / 2:
            continue
        least = float((depths_of(prop, opening[-1], radii) - touching).max())
        depths = _parting(solids, opening[-1], radii, touching, _WAYS, _PARTING[[0, 2]])
        ways = np.argsort(depths + turns)[:_TRIED]
        depths = _parting(solids, opening[-1], radii, touching, _WAYS[ways], _PARTING)
        if furniture:
            depths += 3 * _parting(furniture, opening[-1], radii, touching, _WAYS[ways], _PARTING)
        depths = np.maximum(depths, max(least, _CLEAN))
        best = int((depths + turns[ways]).argmin())
        cost = depths[best] + turns[ways[best]] + _OPENING_COST * rank
        tried.append((cost, Parting(pose, _WAYS[ways[best]], pose if rank in (2, 3) else opened)))
        if depths[best] <= _CLEAN or min(each[0] for each in tried) < _CLEAN + _OPENING_COST * (
            rank + 3
        ):
            break
    return min(tried, key=lambda each: each[0])[1]


def _parting(
    solids: Furniture,
    centres: Array,
    radii: Array,
    touching: Array,
    ways: Array,
    at: Sequence[float] | Array,
) -> Array:
    """Return for each of some ways how much deeper than in its grip a hand gets on it."""
    near = np.flatnonzero(depths_of(solids, centres, radii + at[-1]))
    near = near[:: len(near) * len(ways) * len(at) // 4000 + 1]
    paths = centres[near] + np.multiply.outer(at, ways)[:, :, None]
    depths = swept_depths(solids, paths, radii[near]) - touching[near]
    return np.asarray(depths.max(axis=(0, 2), initial=0))
