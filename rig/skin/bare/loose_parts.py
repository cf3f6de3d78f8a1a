"""Joining loose parts, such as a robot's, into one surface.

Parts are joined along a spanning tree, so that a finger is not tied to the one that it touches.
Those that sink deepest into each other are joined first. Nearness alone would fail, since a
phalanx is often nearer to the next finger than to the next phalanx.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array, Indices, smoothstep
from ..segmented.polygons import Mask, components, numbered
from .graph import Graph, root_of

_MOST_PARTS = 400
"""Smaller ones, such as hairs, only hang on the nearest of these."""
_PROBES = 48
"""The most points of a part that are tried for being inside another."""
_NEIGHBOURS = 6
"""The parts that each is compared with, besides those whose boxes overlap its own."""
_LAYER = 0.03
"""The share of all area that must lie inside another part, for that to be a glove or a sleeve."""


@dataclass(frozen=True, eq=False)
class _Part:
    graph: Graph
    nodes: Indices

    @cached_property
    def points(self) -> Array:
        return np.asarray(self.graph.points[self.nodes])

    @cached_property
    def box(self) -> Array:
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @cached_property
    def axes(self) -> tuple[Array, Array, Array]:
        """The centre, the spread along each principal axis, and the longest axis."""
        centre = self.points.mean(axis=0)
        variances, axes = np.linalg.eigh((self.points - centre).T @ (self.points - centre))
        return centre, np.sqrt(np.abs(variances) / len(self.nodes)), axes[:, 2]

    def towards(self, other: "_Part", margin: float) -> Indices:
        """Return the nodes that are nearest to the box of another part."""
        gaps = _gaps(other.box[0] - self.points, self.points - other.box[1])
        return np.asarray(self.nodes[gaps <= gaps.min() + margin])

    def holds(self, points: Array) -> Array:
        """Return how surely some points are inside, by the winding number of Barill et al. 2018."""
        normals, spacing = self.graph.normals[self.nodes], self.graph.spacing
        own, points = self.points - self.box[0], points - self.box[0]
        squares = _squares(points, own) + (0.4 * spacing) ** 2
        flux = (normals * own).sum(axis=1) - points @ normals.T
        winding = (flux / (squares * np.sqrt(squares))).sum(axis=1) / (4 * np.pi)
        return smoothstep(0.45, 0.75, np.abs(winding))

    def sideways(self, point: Array) -> float:
        """Return how far a point is from the part's ends, if the part is long."""
        centre, spread, axis = self.axes
        return max(1.7 * (spread[2] - spread[1] / 2) - abs(float((point - centre) @ axis)), 0.0)


def joined(
    graph: Graph, *, by_depth: bool = True, widest: float = np.inf, without: Mask | None = None
) -> Graph:
    """Return a graph with edges between its loose parts.

    Without ``by_depth``, parts are joined end to end however much they overlap sideways. No gap
    wider than ``widest`` is bridged, and none to the nodes that it is ``without``.
    """
    pieces = numbered(components(len(graph.points), *graph.edges))
    if not pieces.max():
        return graph
    order = np.argsort(pieces, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(pieces))[:-1])
    members = [each for each in members if without is None or not without[each[0]]]
    members.sort(key=lambda nodes: -graph.areas[nodes].sum())
    parts = [_Part(graph, nodes) for nodes in members[:_MOST_PARTS]]
    is_cut = [bool(graph.is_cut[each.nodes].any()) for each in parts]
    # What leaves the ball is joined outside it: a thigh must not be tied to the hand beside it.
    cut = [number for number, leaves in enumerate(is_cut) if leaves]
    forest, edges = dict.fromkeys(cut[1:], cut[0] if cut else 0), []

    def link(one: int, other: int, is_layer: bool = False) -> None:
        first, second = root_of(forest, one), root_of(forest, other)
        if (first != second or is_layer) and apart[one, other] <= widest:
            edges.append(_bridge(parts[one], parts[other], widest))
            if first != second and edges[-1].size:
                forest[first] = second

    boxes = np.array([each.box for each in parts])
    apart = _gaps(boxes[:, None, 0] - boxes[:, 1], boxes[:, 0] - boxes[:, None, 1])
    near = apart <= np.sort(apart, axis=1)[:, min(_NEIGHBOURS, len(parts) - 1), None]
    pairs = np.argwhere(np.triu(near | near.T, 1)).tolist()
    contacts = [(*_contact(parts[a], parts[b], apart[a, b]), a, b) for a, b in pairs]
    least = 0.5 * graph.spacing**2 if by_depth else np.inf
    contacts.sort(key=lambda each: (-each[0] * (each[0] > least), each[1]))
    for depth, _, one, other in contacts:
        link(one, other, is_cut[one] and is_cut[other] and depth > _LAYER * graph.areas.sum())
    for flat in np.argsort(apart, axis=None).tolist() if len(forest) < len(parts) - 1 else ():
        link(*divmod(flat, len(parts)))
    if specks := members[_MOST_PARTS:]:
        large, firsts = np.hstack(members[:_MOST_PARTS]), np.array([each[0] for each in specks])
        edges.append(np.array([firsts, large[nearest(graph.points[firsts], graph.points[large])]]))
    return graph.linked(np.hstack(edges)) if edges else graph


def _contact(one: _Part, other: _Part, apart: float) -> tuple[float, float]:
    """Return the area of two parts that is inside the other, and the cost of a joint at a gap."""
    graph, depth, probes = one.graph, 0.0, []
    for part, host in ((one, other), (other, one)):
        nodes = part.towards(host, graph.spacing)
        probes.append(graph.points[_some(nodes, 3 * _PROBES)])
        if not apart:
            inside = host.holds(graph.points[_some(nodes, _PROBES)])
            depth += float(inside.mean() * graph.areas[nodes].sum())
    gaps = np.sqrt(_squares(probes[0] - one.box[0], probes[1] - one.box[0]))
    close = np.nonzero(gaps <= gaps.min() + graph.spacing / 2)
    middle = (probes[0][close[0]] + probes[1][close[1]]).mean(axis=0) / 2
    return depth, float(gaps.min()) + min(one.sideways(middle), other.sideways(middle))


def _bridge(one: _Part, other: _Part, widest: float) -> Indices:
    """Return edges from the smaller part's nodes to the larger one, where they are nearest."""
    small, large = sorted((one, other), key=lambda each: len(each.nodes))
    graph = small.graph
    starts, ends = (a.towards(b, 3 * graph.spacing) for a, b in ((small, large), (large, small)))
    ends = ends[nearest(graph.points[starts], graph.points[ends])]
    gaps = np.linalg.norm(graph.points[starts] - graph.points[ends], axis=1)
    return np.array([starts, ends])[:, gaps <= min(gaps.min() + graph.spacing, widest)]


def nearest(points: Array, others: Array) -> Indices:
    """Return, for each point, the place of the nearest of some others."""
    chunks = np.array_split(points - others[0], 1 + len(points) * len(others) // 500_000)
    return np.hstack([_squares(each, others - others[0]).argmin(axis=1) for each in chunks])


def _squares(one: Array, other: Array) -> Array:
    squares = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    return np.asarray(np.maximum(squares, 0))


def _gaps(below: Array, above: Array) -> Array:
    return np.asarray(np.linalg.norm(np.maximum(np.maximum(below, above), 0), axis=-1))


def _some(nodes: Indices, most: int) -> Indices:
    return nodes[:: -(-len(nodes) // most)]
