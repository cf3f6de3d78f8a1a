"""The tubes of a surface: what sticks out of it as a digit does.

A tube starts at a peak of the distance along the surface. The level sets of the distance from that
tip are rings round it, whose centres are its axis, until they widen at a web.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array, Indices, unit
from ..segmented.polygons import sums
from .graph import Graph

_MOST_TIPS = 12
_LEAST_RISE = 3.0
"""The persistence of a tip, in spacings of the graph."""
# Tuning, on the meshes of docs/figures.md. Lengths are in radii of the tube.
_CAP = 1.9
"""The rings still grow over this length of a rounded tip."""
_BEYOND = 12.0
"""How far behind its base the depths of a tube are known."""
_POINT = 4
"""A widening within this many rings is only a pointed tip, if a slender tube follows."""
_AHEAD, _WIDENED, _ENDED = 2.5, 1.75, 1.2
"""If the ring this far ahead is this much wider, the tube ends where it gets this much wider."""


@dataclass(frozen=True, eq=False)
class Tube:
    """One digit, as far as it is free."""

    graph: Graph
    axis: Array
    """Points from the tip to the base."""
    radius: float
    nodes: Indices
    depths: Array
    """The distance along the surface from the tip to each node of the graph, where it is known."""

    @cached_property
    def length(self) -> float:
        """Along the axis."""
        return float(stations(self.axis)[-1])

    @property
    def base(self) -> Array:
        """The centre of the last ring."""
        return np.asarray(self.axis[-1])

    @cached_property
    def direction(self) -> Array:
        """The way in which it leaves its base."""
        back = min(max(3 * self.radius, 0.4 * self.length), self.length)
        return unit(point_at(self.axis, self.length - back) - self.base)

    def width(self, across: Array) -> float:
        """Return the tube's size in some direction, measured from its axis."""
        offsets = (
            self.graph.points[self.nodes] - project(self.graph.points[self.nodes], self.axis)[1]
        )
        squares = np.average((offsets @ across) ** 2, weights=self.graph.areas[self.nodes])
        return float(np.sqrt(8 * squares))


def stations(line: Array) -> Array:
    """Return the length along a polyline to each of its points."""
    return np.append(0.0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))


def point_at(line: Array, along: Array | float) -> Array:
    """Return the points at some lengths along a polyline."""
    return np.stack([np.interp(along, stations(line), each) for each in line.T], axis=-1)


def project(points: Array, line: Array) -> tuple[Array, Array]:
    """Return the length along a polyline to its point that is nearest to each, and that point."""
    links, offsets = np.diff(line, axis=0), points[:, None] - line[:-1]
    squares = (links**2).sum(axis=1) + 1e-300
    shares = np.clip(np.einsum("plk,lk->pl", offsets, links) / squares, 0, 1)
    offsets -= shares[..., None] * links
    best, rows = np.einsum("plk,plk->pl", offsets, offsets).argmin(axis=1), np.arange(len(points))
    along = stations(line)[best] + shares[rows, best] * np.sqrt(squares[best])
    return along, points - offsets[rows, best]


def from_lines(points: Array, lines: list[Array]) -> Array:
    """Return how far each point is from the nearest of some polylines."""
    gaps = [np.linalg.norm(points - project(points, each)[1], axis=1) for each in lines]
    return np.asarray(np.min(gaps, axis=0))


def tips_of(graph: Graph, seed: int, most: int = _MOST_TIPS) -> list[int]:
    """Return the far ends of the piece of a graph that holds a node, the most marked first."""
    start = farthest(graph.distances(seed))
    peaks = graph.peaks(graph.distances(start), _LEAST_RISE * graph.spacing)
    return [start, *(node for node, _ in peaks[: most - 1])]


def farthest(distances: Array) -> int:
    """Return the node at the greatest distance that is finite."""
    return int(np.where(np.isfinite(distances), distances, -1).argmax())


def tubes_of(graph: Graph, tips: list[int]) -> list[Tube]:
    """Return the tubes that end at some tips. Of two that are one, the longer is kept."""
    found = [tube for tip in tips if not graph.is_cut[tip] and (tube := _tube(graph, tip))]
    tubes: list[Tube] = []
    for tube in sorted(found, key=lambda each: -len(each.nodes)):
        if not any(np.isin(tube.nodes, other.nodes).mean() > 0.5 for other in tubes):
            tubes.append(tube)
    return tubes


def rings(graph: Graph, depths: Array, step: float) -> tuple[Array, Array]:
    """Return the centre and the radius of the level set at each multiple of ``step``."""
    nodes = np.flatnonzero(np.isfinite(depths))
    below, above = np.divmod(depths[nodes] / step, 1)
    bands = np.hstack([below, below + 1]).astype(np.intp)
    shares = np.hstack([1 - above, above]) * np.tile(graph.areas[nodes], 2)
    origin = graph.points[nodes[0]]
    points, totals = np.tile(graph.points[nodes] - origin, (2, 1)), np.bincount(bands, shares)
    kept, totals = np.flatnonzero(totals), np.maximum(totals, 1e-300)
    centres = sums(bands, points * shares[:, None]) / totals[:, None]
    squares = np.bincount(bands, shares * ((points - centres[bands]) ** 2).sum(axis=1)) / totals
    filled = kept[np.maximum(np.searchsorted(kept, range(len(totals)), "right") - 1, 0)]
    return centres[filled] + origin, np.sqrt(squares)[filled]


def _tube(graph: Graph, tip: int) -> Tube | None:
    """A peak lies beside the true tip, so the tube is followed again from the end of its axis."""
    first = _follow(graph, tip)
    if first is None:
        return None
    end = graph.points[first.nodes] - first.axis[0]
    tip, limit = first.nodes[(end**2).sum(axis=1).argmin()], first.length + _BEYOND * first.radius
    return _follow(graph, int(tip), limit) or first


def _follow(graph: Graph, tip: int, limit: float = np.inf) -> Tube | None:
    step, depths = graph.spacing, graph.distances(tip, limit)
    centres, radii = rings(graph, depths, step)
    widest, places = np.maximum.accumulate(radii), np.arange(len(radii))
    ahead = np.minimum(places + np.ceil(_AHEAD * widest / step).astype(int), len(radii) - 1)
    is_tube = (places * step >= _CAP * widest) & (places >= 3)
    ends = np.flatnonzero(is_tube & (widest[ahead] > _WIDENED * widest))
    if not len(ends):
        return None
    end = ends[0]
    if (
        len(later := ends[1:][np.diff(ends) > 1])
        and end <= _POINT
        and places[later[0]] * step > 4 * widest[later[0]]
    ):
        end = later[0]
    last = int(np.argmax(widest > _ENDED * widest[end])) - 1
    radius = float(np.median(radii[last // 3 : last + 1]))
    first = min(int(np.ceil(_CAP * radii[min(last, int(2 * radius / step))] / step)), last - 2)
    nodes, axis = (
        np.flatnonzero(depths <= last * step),
        _faired(centres[first : last + 1], radius / step),
    )
    # The tip is where the axis, carried on, leaves the flesh.
    cap = nodes[depths[nodes] <= (first + 1) * step]
    way = unit(axis[0] - point_at(axis, 1.5 * radius))
    for _ in range(2):
        offsets = graph.points[cap] - axis[0]
        along = offsets @ way
        shares = np.maximum(along - along.max() + 0.7 * radius, 0) * graph.areas[cap]
        way = unit(way * radius * 0.3 + shares @ offsets / shares.sum())
    end = axis[0] + way * max(float((offsets @ way).max()) + 0.1 * step, 0.1 * step)
    return Tube(graph, np.vstack([end, axis]), radius, nodes, depths)


def _faired(line: Array, reach: float) -> Array:
    """Return points on straight lines that are fitted over some neighbours of each."""
    places = np.arange(len(line))
    offsets = places - places[:, None]
    weights = np.exp(-((offsets / max(reach, 1.0)) ** 2))
    one, two = ((weights * offsets**power).sum(axis=1)[:, None] for power in (1, 2))
    weights = weights * (two - one * offsets)
    return np.asarray(weights @ line / weights.sum(axis=1)[:, None])
