"""Any mesh as an even graph of its surface, on which distances can be measured.

Large faces are divided and small ones are merged, so that the work that follows is the same for
150 triangles and for 500,000. Only points that the mesh itself connects are merged, so fingers
that touch stay apart.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array, Indices
from ..segmented.polygons import Mask, coincident, components, near_pairs, numbered, sums

_SEAM = 1e-4
"""The widest gap that is a seam, against the mesh's largest side."""


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles whose seams are welded."""

    points: Array
    triangles: Indices

    @cached_property
    def shells(self) -> Indices:
        """The connected piece that each point belongs to."""
        ends = self.triangles[:, :2].ravel(), self.triangles[:, 1:].ravel()
        return components(len(self.points), *ends)

    @cached_property
    def balls(self) -> tuple[Array, Array]:
        """The centre and the radius of a ball round each triangle."""
        return _balls(self.points[self.triangles])

    @cached_property
    def areas(self) -> Array:
        """Of each triangle."""
        return _lengths(_area_vectors(self.points[self.triangles]))

    def area_within(self, centre: Array, radius: float) -> float:
        """Return about how much of the surface lies in a ball."""
        return float(self.areas[_lengths(self.balls[0] - centre) < radius].sum())


def welded_surface(points: Array, triangles: Indices) -> tuple[Surface, Indices]:
    """Return a mesh with its open edges joined where they meet, and the new number of each point.

    Closed parts that only touch stay separate.
    """
    groups = np.arange(len(points))
    for tolerance in (0.0, _SEAM * float(np.ptp(points, axis=0).max())):
        one, other = _open_edges(groups[triangles], len(points))
        rim = np.unique(np.hstack([one, other]))
        if not len(rim):
            break
        if tolerance:
            reach, lengths = np.full(len(points), tolerance), _lengths(points[one] - points[other])
            np.minimum.at(reach, np.hstack([one, other]), np.tile(0.3 * lengths, 2))
            same = components(len(rim), *near_pairs(points[rim], reach[rim], tolerance))
        else:
            _, firsts, alike = np.unique(
                coincident(points[rim]), return_index=True, return_inverse=True
            )
            same = firsts[alike]
        merged = np.arange(len(points))
        merged[rim] = rim[same]
        groups = merged[groups]
    numbers = numbered(groups)
    return Surface(points[np.unique(groups)], numbers[triangles]), numbers


def _open_edges(triangles: Indices, count: int) -> tuple[Indices, Indices]:
    keys, uses = np.unique(_edge_keys(triangles, count), return_counts=True)
    one, other = np.divmod(keys[uses == 1], count)
    return one, other


def _edge_keys(triangles: Indices, count: int) -> Indices:
    one, other = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    return np.asarray((np.minimum(one, other) * count + np.maximum(one, other))[one != other])


@dataclass(frozen=True, eq=False)
class Graph:
    """Patches of a surface, about ``spacing`` across, and which of them are neighbours."""

    points: Array
    areas: Array
    normals: Array
    """Each as long as its patch's area, if that is flat."""
    edges: Indices
    """(2, n), each in one direction."""
    spacing: float
    shells: Indices
    """The connected piece of the whole surface that each node lies on."""
    is_cut: Mask
    """Whether the surface goes on beyond each node, outside the ball that the graph covers."""
    nodes: Indices
    """The node of each of the surface's points, or -1."""

    def linked(self, edges: Indices) -> "Graph":
        """Return the graph with more edges."""
        return replace(self, edges=np.hstack([self.edges, edges]))

    @cached_property
    def arcs(self) -> tuple[Indices, Indices, Indices]:
        """The starts and ends of all edges in both directions, and the first arc of each node."""
        one, other = np.hstack([self.edges, self.edges[::-1]])
        order = np.argsort(one, kind="stable")
        return one[order], other[order], np.searchsorted(one[order], range(len(self.points) + 1))

    @cached_property
    def _arc_lengths(self) -> Array:
        return _lengths(self.points[self.arcs[0]] - self.points[self.arcs[1]])

    def arcs_from(self, nodes: Indices) -> tuple[Indices, Indices]:
        """Return the arcs that leave some nodes, and for each the place of its node among those."""
        firsts = self.arcs[2]
        counts = firsts[nodes + 1] - firsts[nodes]
        places = np.repeat(np.arange(len(nodes)), counts)
        return np.arange(len(places)) + (firsts[nodes] - np.cumsum(counts) + counts)[places], places

    def nearest(self, point: Array) -> int:
        """Return the node that is nearest to a point."""
        return int(_lengths(self.points - point).argmin())

    def distances(self, sources: Indices | int, limit: float = np.inf) -> Array:
        """Return each node's distance along the surface from the nearest source, or infinity."""
        found, front = np.full(len(self.points), np.inf), np.atleast_1d(sources)
        found[front], slack = 0.0, 0.05 * self.spacing
        while len(front):
            arcs, places = self.arcs_from(front)
            ends, reached = self.arcs[1][arcs], found[front][places] + self._arc_lengths[arcs]
            better = (reached < found[ends] - slack) & (reached <= limit)
            ends, reached = ends[better], reached[better]
            np.minimum.at(found, ends, reached)
            front = np.unique(ends)
        return found

    def peaks(self, heights: Array, least: float) -> list[tuple[int, float]]:
        """Return the nodes that rise ``least`` above the pass to any higher one, and by how much.

        That is their topological persistence. The most persistent come first.
        """
        one, other, _ = self.arcs
        reached = np.isfinite(heights)
        order = np.argsort(np.where(reached, heights, -1), kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        highest = ranks.copy()
        np.maximum.at(highest, one, ranks[other])
        tops = order[highest]
        while not np.array_equal(higher := tops[tops], tops):
            tops = higher
        crossing = (tops[one] < tops[other]) & reached[one] & reached[other]
        one, other = one[crossing], other[crossing]
        passes = np.minimum(heights[one], heights[other])
        falling = np.argsort(-passes)
        pairs = tops[one[falling]] * len(tops) + tops[other[falling]]
        falling = falling[np.sort(np.unique(pairs, return_index=True)[1])]

        joined: dict[int, int] = {}
        found = [(int(order[-1]), float(heights[order[-1]]))]
        for arc in falling.tolist():
            low, high = sorted(
                (root_of(joined, int(tops[each[arc]])) for each in (one, other)),
                key=ranks.__getitem__,
            )
            if low != high:
                joined[low] = high
                found.append((low, float(heights[low] - passes[arc])))
        return sorted((each for each in found if each[1] >= least), key=lambda each: -each[1])

    def smoothed(self, values: Array, rounds: int, rates: Array | float = 1.0) -> Array:
        """Return (nodes, k) values after each has been averaged with its neighbours' some times."""
        one, other, firsts = self.arcs
        steps = (0.8 * rates / np.maximum(np.diff(firsts), 1))[:, None]
        for _ in range(rounds):
            values = values + steps * sums(one, values[other] - values[one], len(values))
        return values


def root_of(joined: dict[int, int], member: int) -> int:
    """Return the member that stands for a set, in a union-find forest."""
    while member in joined:
        joined[member], member = joined.get(joined[member], joined[member]), joined[member]
    return member


def graph_of(
    surface: Surface, spacing: float, centre: Array | None = None, radius: float = np.inf
) -> Graph:
    """Return the graph of a surface, or of what lies within a ball."""
    centre = np.zeros(3) if centre is None else centre
    middles, sizes = surface.balls
    triangles = surface.triangles[_lengths(middles - centre) < radius + sizes]
    points, shells, triangles = _divided(surface, triangles, 1.2 * spacing, centre, radius)

    cells = np.floor((points - centre) / spacing).astype(np.int64) @ (1 << 42, 1 << 21, 1)
    one, other = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    together = cells[one] == cells[other]
    patches = components(len(points), one[together], other[together])
    firsts, corners = np.unique(patches[one], return_inverse=True)
    nodes = np.full(len(points), -1)
    nodes[one] = corners

    vectors = _area_vectors(points[triangles]) / 3
    shares = np.repeat(_lengths(vectors), 3) + 1e-9 * spacing**2
    areas = np.bincount(corners, shares, len(firsts)).astype(float)
    means = sums(corners, points[one] * shares[:, None], len(firsts)) / areas[:, None]
    keys = np.unique(_edge_keys(nodes[triangles], len(firsts)))
    return Graph(
        means,
        areas,
        sums(corners, np.repeat(vectors, 3, axis=0), len(firsts)),
        np.array(np.divmod(keys, max(len(firsts), 1))),
        spacing,
        shells[firsts],
        _lengths(means - centre) > radius - 1.5 * spacing,
        nodes[: len(surface.points)],
    )


def _divided(
    surface: Surface, triangles: Indices, longest: float, centre: Array, radius: float
) -> tuple[Array, Indices, Indices]:
    """Halve the longest edges until none is longer. Return points, their shells and triangles.

    Two triangles may halve their common edge in different rounds. Each point therefore carries a
    random tag, which is averaged like its place, so that equal tags mark the same new point.
    """
    points, shells, done = surface.points, surface.shells, [triangles[:0]]
    tags = np.random.default_rng(0).random(len(points))
    while len(triangles):
        corners = points[triangles]
        lengths = _lengths(corners - np.roll(corners, -1, axis=1))
        most = lengths.max(axis=1)
        is_near = _lengths(corners[:, 0] - centre) < radius + np.where(most > longest, most, 0)
        done.append(triangles[is_near & (most <= longest)])
        is_long = is_near & (most > longest)
        turned = (lengths[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        one, other, apex = np.take_along_axis(triangles[is_long], turned, axis=1).T
        new = len(points) + np.arange(len(one))
        points = np.vstack([points, (points[one] + points[other]) / 2])
        tags = np.hstack([tags, (tags[one] + tags[other]) / 2])
        shells = np.hstack([shells, shells[one]])
        triangles = np.vstack([np.c_[one, new, apex], np.c_[new, other, apex]])
    _, firsts, alike = np.unique(tags, return_index=True, return_inverse=True)
    return points, shells, firsts[alike][np.vstack(done)]


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...k,...k", vectors, vectors)))


def _balls(corners: Array) -> tuple[Array, Array]:
    middles = corners.mean(axis=1)
    return middles, _lengths(corners - middles[:, None]).max(axis=1)


def _area_vectors(corners: Array) -> Array:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
