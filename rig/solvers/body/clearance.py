"""Keeping spheres out of furniture, as rows of the whole-body IK and as a test of a motion.

Distances have no sign, since a room's meshes may be open, mere planes, or round the body. A sphere
is pushed back to the side that its centre is on, and a motion is clear only if no centre crosses a
surface on the way. Lengths are in body space. The method is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ...anatomy.body.flesh_spheres import Spheres
from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array, Indices, rotated, transform_points

# By eye.
_NOTICED = 0.02
"""A gap that is wider than this need not be exact."""
_PLAY, _SINKING = 0.004, 0.4
"""Flesh that lacks its room may come so much nearer, and this share of its depth too."""


class Furniture(Protocol):
    """What can be asked of the meshes round a body. Points are (n, 3)."""

    def distances(self, points: Array, within: Array) -> tuple[Array, Array]:
        """Return distances and the directions away. Past ``within`` they are lower bounds."""

    def crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Return which lines meet a surface."""


@dataclass(frozen=True, eq=False)
class Together:
    """Several pieces of furniture as one."""

    pieces: Sequence[Furniture]

    def distances(self, points: Array, within: Array) -> tuple[Array, Array]:
        """Return the least distances of any, and their directions."""
        distances, ways = self.pieces[0].distances(points, within)
        for other, own in (each.distances(points, within) for each in self.pieces[1:]):
            is_nearer = other < distances
            distances[is_nearer], ways[is_nearer] = other[is_nearer], own[is_nearer]
        return distances, ways

    def crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Return which lines meet any."""
        return np.asarray(np.any([each.crossed(starts, ends) for each in self.pieces], axis=0))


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


def needed_distances(
    furniture: Furniture, spheres: Spheres, given: Array, *, has_room: bool = True
) -> Array:
    """Return how far each sphere is to stay from furniture, given (poses, spheres, 3) centres.

    Those poses count as clear. So one who sits may stay on the seat, and nothing is asked of a limb
    that passes right through a surface in one of them.
    """
    radii, margin = spheres.radii, spheres.margins * has_room
    distances = radii + margin - depths_of(furniture, given, radii + margin).max(axis=0)
    play = _PLAY + _SINKING * np.maximum(radii - distances, 0)
    needed = np.maximum(distances - play * (distances < radii + margin - 1e-9), 0)
    is_next = np.linalg.norm(np.diff(given[0], axis=0), axis=1) < radii[1:] + radii[:-1]
    for centres in given:
        links = np.flatnonzero(is_next & (np.minimum(distances[1:], distances[:-1]) < radii[1:]))
        for link in links[furniture.crossed(centres[links], centres[links + 1])]:
            last = link + int(np.append(is_next[link:], False).argmin())
            needed[link : last + 1] = 0
    return np.asarray(needed)


def depths_of(furniture: Furniture, centres: Array, radii: Array) -> Array:
    """Return how deep surfaces cut some spheres with (..., spheres, 3) centres."""
    within = np.broadcast_to(radii, centres.shape[:-1])
    distances = furniture.distances(centres.reshape(-1, 3), within.ravel())[0]
    return np.asarray(np.maximum(within - distances.reshape(within.shape), 0))


def swept_depths(furniture: Furniture, centres: Array, radii: Array) -> Array:
    """Return the same for the (samples, ..., 3) centres of a motion.

    A centre that has gone through a surface since the sample before lies beyond it.
    """
    steps = np.zeros(centres.shape[:-1])
    steps[1:] = np.linalg.norm(np.diff(centres, axis=0), axis=-1)
    within = np.maximum(radii, steps)
    distances = furniture.distances(centres.reshape(-1, 3), within.ravel())[0].reshape(steps.shape)
    depths = np.maximum(radii - distances, 0)
    is_through = distances[1:] + distances[:-1] < steps[1:]
    is_through[is_through] = furniture.crossed(centres[:-1][is_through], centres[1:][is_through])
    depths[1:][is_through] = (radii + np.minimum(distances, steps))[1:][is_through]
    return np.asarray(depths)
