"""Somebody else's character at rest, as arrays. It has no rolls, which mislead."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import dist

import numpy as np

from ...kinematics.transforms import Array, Indices

_SAME_PLACE = 2e-5
"""A share of the skeleton's extent, a little over the rounding of single precision."""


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
        return np.concatenate([self.points[:0], *(self.owned(bone) for bone in bones)])

    def owned(self, bone: int) -> Array:
        """Return the points that belong to one bone."""
        return self._by_owner.get(bone, self.points[:0])

    @cached_property
    def _by_owner(self) -> dict[int, Array]:
        order = self.owners.argsort(kind="stable")
        bones, starts = np.unique(self.owners[order], return_index=True)
        return dict(zip(bones.tolist(), np.split(self.points[order], starts[1:]), strict=False))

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
    tails: Array | None = None
    """Importers invent these, so one counts only where its neighbours' end at the next joint."""
    leaders: Mapping[int, int] = field(default_factory=dict)
    """The bone that a constraint has put in the place of a bone's parent."""

    @cached_property
    def solid(self) -> frozenset[int]:
        """The bones that move the flesh, or that would if there were any."""
        return self.surface.weighted or self.deforming or frozenset(range(len(self.names)))

    @cached_property
    def as_led(self) -> "RestCharacter":
        """The character with its ``leaders`` for parents."""
        parents = list(self.parents)
        for bone, leader in self.leaders.items():
            above = leader
            while above not in (-1, bone):
                above = parents[above]
            if above != bone:
                parents[bone] = leader
        is_same = tuple(parents) == self.parents
        return self if is_same else replace(self, parents=tuple(parents), leaders={})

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

    @cached_property
    def _points(self) -> list[list[float]]:
        return list(self.heads.tolist())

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
        return dist(self._points[one], self._points[other])

    def length(self, chain: Sequence[int]) -> float:
        """Return the length of the way through some bones' heads."""
        return sum(self.distance(*link) for link in pairwise(chain))

    def twins(self, bone: int) -> list[int]:
        """Return the bones that start where one does, itself among them."""
        offsets = self.heads - self.heads[bone]
        near = (offsets * offsets).sum(axis=1) <= (_SAME_PLACE * self.extent) ** 2
        return [int(each) for each in np.flatnonzero(near)]

    def coincide(self, one: int, other: int) -> bool:
        """Whether two bones start at the same place."""
        return self.distance(one, other) <= _SAME_PLACE * self.extent
