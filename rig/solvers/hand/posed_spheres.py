"""A hand's collision spheres in one pose, with their Jacobian by some controls.

``Chain`` follows each segment from the root, which suits a few points. Here every segment is
wanted, so each gets one twist, the sum of those of the axes above it. Tweaks are left out.

Lengths are shares of the hand's, in the hand model's space. Unknowns are (n,) radians, and are the
last axis of every Jacobian.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.pose import Pose
from ...kinematics.jacobian import Dual, Duals
from ...kinematics.transforms import Array, Indices, cross_matrix, transform_points

Rows = tuple[Array, Array]
"""Some values, and their Jacobian."""
_UNIT_CROSSES = np.array([cross_matrix(axis).ravel() for axis in np.eye(3)])


@dataclass(frozen=True, eq=False)
class PosedSpheres:
    """One pose of the spheres."""

    centres: Array
    speeds: Array
    """The (spheres, 3, n) Jacobian of the centres."""
    radii: Array
    frames: Array
    """The (spheres, 3, 3) axes of each sphere's bone."""
    spins: Array
    """The (spheres, 3, n) angular velocity of that bone."""
    angles: Rows
    """Of every joint axis."""

    def gaps(self, one: Indices, other: Indices) -> Rows:
        """Return the distances between the surfaces of pairs of spheres."""
        offsets = self.centres[one] - self.centres[other] + 1e-12
        distances = np.sqrt((offsets * offsets).sum(axis=1))
        normals = (offsets / distances[:, None])[:, None]
        jacobian = (normals @ (self.speeds[one] - self.speeds[other]))[:, 0]
        return distances - self.radii[one] - self.radii[other], jacobian

    def vectors(self, spheres: Indices, local: Array) -> Rows:
        """Return one vector of a bone's own frame, as the bones of some spheres carry it."""
        vectors = self.frames[spheres] @ local
        return vectors, -_crosses(vectors) @ self.spins[spheres]


class SpherePoser:
    """The spheres as a function of some controls. The others stay as posed."""

    def __init__(self, spheres: CollisionSpheres, pose: Pose, names: Sequence[str]) -> None:
        self._spheres, self._mechanism = spheres, spheres.model.mechanism
        skeleton, size = self._mechanism.skeleton, spheres.model.table.length
        self._held = {name: Dual(v, np.zeros(len(names))) for name, v in pose.values.items()}
        self._unknowns = dict(zip(names, np.eye(len(names)), strict=True))
        axes = skeleton.axes.values()
        self._directions = np.array([axis.direction for axis in axes])
        self._cross = _crosses(self._directions)
        self._pivots = np.array([(a.extension_pivot, a.flexion_pivot) for a in axes]) / size
        self._centres, self._radii = spheres.centres / size, spheres.radii / size
        self._rests = np.array([skeleton[name].rest[:3, :3] for name in spheres.segments])
        # Each axis turns on the one before it, and -1 stands for the wrist.
        last: dict[str | None, int] = {None: -1}
        self._parents: list[int] = []
        above = np.zeros((len(axes) + 1, len(axes)))
        for segment in skeleton.segments:
            last[segment.name] = last[segment.parent]
            for column in (skeleton.columns[axis.name] for axis in segment.axes):
                self._parents.append(last[segment.name])
                above[column] = above[last[segment.name]]
                above[column, column], last[segment.name] = 1, column
        self._carriers = [last[name] for name in spheres.segments]
        self._above = above[self._carriers]

    def __call__(self, unknowns: Array) -> PosedSpheres:
        values = zip(self._unknowns.items(), unknowns.tolist(), strict=True)
        known = self._held | {name: Dual(value, gradient) for (name, gradient), value in values}
        duals = self._mechanism.constrain(known, Duals())
        ordered = [duals[name] for name in self._mechanism.skeleton.axes]
        angles, rates = (
            np.array([a.value for a in ordered]),
            np.array([a.gradient for a in ordered]),
        )

        count, turn = len(angles), angles[:, None, None]
        pivots = self._pivots[np.arange(count), (angles > 0).astype(int)]
        change = np.sin(turn) * self._cross + (1 - np.cos(turn)) * (self._cross @ self._cross)
        motions = np.tile(np.eye(4), (count + 1, 1, 1))
        motions[:count, :3, :3] += change
        motions[:count, :3, 3:] = -change @ pivots[..., None]
        for column, parent in enumerate(self._parents):
            motions[column] = motions[parent].dot(motions[column])

        about = motions[:count, :3, :3] @ self._directions[..., None]
        moments = _crosses(transform_points(motions[:count], pivots)) @ about
        twists = np.concatenate([about, moments], axis=1) * rates[:, None]
        twists = (self._above @ twists.reshape(count, -1)).reshape(-1, 6, len(unknowns))
        carrying = motions[self._carriers]
        centres, spins = transform_points(carrying, self._centres), twists[:, :3]
        speeds = twists[:, 3:] - _crosses(centres) @ spins
        frames = carrying[:, :3, :3] @ self._rests
        return PosedSpheres(centres, speeds, self._radii, frames, spins, (angles, rates))


def _crosses(vectors: Array) -> Array:
    """Return the ``cross_matrix`` of each of (n, 3) vectors."""
    return (vectors @ _UNIT_CROSSES).reshape(-1, 3, 3)
