"""Somebody else's character at rest, as arrays. It has no tails and no rolls, which mislead."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array, Indices


@dataclass(frozen=True, eq=False)
class WeightedSurface:
    """The meshes that an armature moves."""

    points: Array
    triangles: Indices
    owners: Indices
    """The bone with the most weight at each point, or -1."""
    weighted: frozenset[int]
    """The bones that have any weight."""

    def points_of(self, bones: Collection[int]) -> Array:
        """Return the points that belong to some bones."""
        return self.points[np.isin(self.owners, list(bones))]

    def sampled(self, centre: Array, radius: float, spacing: float) -> tuple[Array, Indices]:
        """Return the points within a sphere and their owners, with large faces filled in."""
        near = ((self.points - centre) ** 2).sum(axis=1) < radius**2
        points, owners = [self.points[near]], [self.owners[near]]
        triangles = self.triangles[near[self.triangles].all(axis=1)]
        corners = self.points[triangles]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        steps = np.minimum(np.ceil(longest / spacing), 24).astype(int)
        for count in np.unique(steps[steps > 1]).tolist():
            lattice = np.array(
                [(a, b, count - a - b) for a in range(count) for b in range(count - a + 1)]
            )
            lattice = lattice[lattice.max(axis=1) < count]
            chosen = triangles[steps == count]
            points.append((lattice / count @ self.points[chosen]).reshape(-1, 3))
            # A tie goes to the corner that is first in the mesh, whichever way the face winds.
            nearest = (lattice[None] - chosen[:, None] / len(self.points)).argmax(axis=2)
            owners.append(self.owners[np.take_along_axis(chosen, nearest, axis=1)].ravel())
        return np.concatenate(points), np.concatenate(owners)


@dataclass(frozen=True, eq=False)
class RestCharacter:
    """An armature's bones and surface, in the armature's space."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """-1 for a root."""
    heads: Array
    deforming: frozenset[int]
    hints: tuple[frozenset[str], ...]
    """What each bone's name suggests."""
    surface: WeightedSurface
    mirrored: bool = False
    """Whether the armature's space is a mirror image of the world's."""

    @cached_property
    def index(self) -> dict[str, int]:
        """The number of each bone, by name."""
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """The children of each bone, and the roots under -1."""
        children: dict[int, list[int]] = {bone: [] for bone in range(-1, len(self.names))}
        for bone, parent in enumerate(self.parents):
            children[parent].append(bone)
        return children

    @cached_property
    def extent(self) -> float:
        """The diameter of the skeleton, leaving out a few strays."""
        offsets = self.heads - self.heads.mean(axis=0)
        return 2 * float(np.quantile(np.linalg.norm(offsets, axis=1), 0.95))

    def ancestors(self, bone: int) -> Iterator[int]:
        """Yield a bone's parent, then that one's, up to the root."""
        while (bone := self.parents[bone]) >= 0:
            yield bone

    def family(self, bones: Collection[int]) -> set[int]:
        """Return some bones and all their descendants."""
        found, waiting = set(), list(bones)
        while waiting:
            bone = waiting.pop()
            if bone not in found:
                found.add(bone)
                waiting += self.children[bone]
        return found

    def distance(self, one: int, other: int) -> float:
        """Return the distance between two bones' heads."""
        return float(np.linalg.norm(self.heads[one] - self.heads[other]))

    def coincide(self, one: int, other: int) -> bool:
        """Whether two bones start at the same place."""
        return self.distance(one, other) <= 2e-5 * self.extent
