"""Keeping spheres out of furniture, as rows of the whole-body IK and as a test of a motion.

Distances have no sign, since a room's meshes may be open, mere planes, or round the body. A sphere
is pushed back to the side that its centre is on, and a motion is clear only if no centre crosses a
surface on the way. Lengths are in body space. The method is our own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...anatomy.body.flesh_spheres import Spheres
from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array, Indices, rotated, transform_points

_NOTICED = 0.03
"""A gap that is wider than this need not be exact. By eye."""


class Furniture(Protocol):
    """What can be asked of the meshes round a body. Points are (n, 3)."""

    def distances(self, points: Array, within: Array) -> tuple[Array, Array]:
        """Return distances and the directions away. Past ``within`` they are lower bounds."""

    def crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Return which lines meet a surface."""

    def name_at(self, point: Array) -> str:
        """Return the name of the mesh that is nearest to a point."""


@dataclass(frozen=True, eq=False)
class Clearance:
    """Spheres that a solver keeps out of furniture, with one row for each of their segments."""

    furniture: Furniture
    spheres: Spheres
    needed: Array
    """The least distance of each centre: (spheres,), or (poses, spheres) for a fixed batch."""
    places: Array
    """From floor space to the furniture's: (4, 4), or (poses, 1, 4, 4) for a fixed batch."""

    @cached_property
    def groups(self) -> list[Indices]:
        """The spheres of each row."""
        segments = self.spheres.segments
        return [np.flatnonzero(segments == each) for each in np.unique(segments)]

    def nearest(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's least gap, the centre that has it, and the way that widens it.

        The centres are (spheres, 3, batch), and the results (rows, batch) and (rows, 3, batch).
        """
        own = centres.transpose(2, 0, 1)
        needed = np.broadcast_to(self.needed, own.shape[:2])
        points = transform_points(self.places, own).reshape(-1, 3)
        distances, ways = self.furniture.distances(points, needed.ravel() + _NOTICED)
        gaps, batch = distances.reshape(needed.shape) - needed, np.arange(len(own))
        chosen = np.array([each[gaps[:, each].argmin(axis=1)] for each in self.groups])
        ways = rotated(self.places[..., :3, :3], ways.reshape(own.shape), back=True)
        return (
            gaps[batch, chosen],
            own[batch, chosen].transpose(0, 2, 1),
            ways[batch, chosen].transpose(0, 2, 1).astype(np.float32),
        )


def depths_of(furniture: Furniture, centres: Array, radii: Array) -> Array:
    """Return how deep surfaces cut some spheres with (..., spheres, 3) centres."""
    within = np.broadcast_to(radii, centres.shape[:-1])
    distances = furniture.distances(centres.reshape(-1, 3), within.ravel())[0]
    return np.asarray(np.maximum(within - distances.reshape(within.shape), 0))


def swept_depths(furniture: Furniture, centres: Array, radii: Array) -> Array:
    """Return the same for the (samples, spheres, 3) centres of a motion.

    One that has gone through a surface since the sample before counts as deep as that step is long.
    """
    steps = np.zeros(centres.shape[:2])
    steps[1:] = np.linalg.norm(np.diff(centres, axis=0), axis=2)
    within = np.maximum(radii, steps)
    distances = furniture.distances(centres.reshape(-1, 3), within.ravel())[0].reshape(steps.shape)
    depths = np.maximum(radii - distances, 0)
    samples, spheres = np.nonzero(distances[1:] + distances[:-1] < steps[1:])
    is_through = furniture.crossed(centres[samples, spheres], centres[samples + 1, spheres])
    through = samples[is_through] + 1, spheres[is_through]
    depths[through] = (np.broadcast_to(radii, steps.shape) + np.minimum(distances, steps))[through]
    return np.asarray(depths)
