"""The weights of a hand's bones, from its joints and its surface alone.

Each point is first shared among the rays of the hand, a ray being a digit with its metacarpal. The
nearest ray takes it, unless the way to that ray's tip along the surface is a detour, as it is from
a finger that only touches. Those shares are smoothed along the surface. Within a ray, weight passes
from bone to bone across the plane that halves each joint. A loose part that spans no joint goes
whole with one bone.
"""

from dataclasses import dataclass
from functools import cached_property
from math import dist

import numpy as np

from ...kinematics.transforms import Array, Indices, smoothstep, unit
from ..segmented.polygons import Mask, components, sums
from .graph import Graph, Surface
from .joints import HandJoints, segments_of
from .loose_parts import joined
from .tubes import from_lines, project, stations
from .views import hand_graph

# Tuning, by eye.
_METACARPAL = 0.2, 0.45
"""Where one starts: shares of the way to the middle of the knuckles, and from there to its own."""
_SEATED = 0.8
"""In a hard palm, a metacarpal starts this far along, so that cupping leaves its finger seated."""
_FINGER_BLEND = np.array([(2.5, 2.5), (1.1, 1.5), (0.75, 0.8), (0.6, 0.65)])
_THUMB_BLEND = np.array([(2.2, 3.0), (0.9, 1.0), (0.65, 0.7)])
"""Half the length over which each joint bends, in radii of its digit: on the back, and inside."""
_WRIST = (-0.1, 0.06)
"""Where the skin passes from the arm to the hand, in hand lengths from the wrist."""
_STUMP = 0.3
"""The longest piece of arm that is too short to stay behind when the hand moves."""
_BESIDE = 0.3
"""How far from the bones a part must be, in hand lengths, to belong to something else."""
_ROUNDS = 36
"""Of smoothing in the palm, whose shares then fade over about the width of a finger."""
_WEB_RATE = 0.14
"""How much of that smoothing the fingers get."""
_OWN = 0.3, 0.65
"""Where along its first free phalanx a digit's skin stops going with its neighbours."""
_SPANS = 0.25
"""A part that covers this much of the bones on both sides of a joint bends there."""
_MOST_BONES = 4


@dataclass(frozen=True, eq=False)
class HandWeights:
    """How the points of a surface go with one hand."""

    bones: dict[str, Array]
    """The head and the tail of each segment: "carpus", and then each digit's from the wrist on."""
    points: Indices
    """Those of the surface that are round the hand."""
    weights: Array
    """(points, bones), adding up to one."""
    of_hand: Array
    """How far each point is the hand's rather than the arm's."""
    hard_parts: int


@dataclass(frozen=True, eq=False)
class _Ray:
    name: str
    line: Array
    """The heads of its bones, and then its tip."""
    radius: float
    inside: Array
    """The way that its pad faces."""

    @property
    def segments(self) -> list[str]:
        return segments_of(self.name)

    def weights(self, points: Array) -> Array:
        """Return the (points, bones + 1) weights of the carpus, and then of its own bones."""
        ways = unit(np.diff(self.line, axis=0))
        normals = unit(ways + np.vstack([ways[:1], ways[:-1]]))
        along, feet = project(points, self.line)
        own = np.clip(np.searchsorted(stations(self.line), along) - 1, 0, len(ways) - 1)
        inner = smoothstep(-0.7, 0.7, unit(points - feet + 1e-30) @ self.inside)[:, None]
        blend = _THUMB_BLEND if self.name == "thumb" else _FINGER_BLEND
        links = np.diff(stations(self.line))
        room = np.append(0.85 * links[0], 0.6 * np.minimum(links[1:], links[:-1]))
        widths = np.minimum(self.radius * (blend[:, 0] + inner * np.diff(blend).T), room)
        past = points @ normals.T - (self.line[:-1] * normals).sum(axis=1)
        # A curled digit comes back through the planes of other joints than its bone's own two.
        ahead = np.arange(len(ways)) - own[:, None]
        steps = np.where(ahead < 0, 1.0, smoothstep(-1, 1, past / widths) * (ahead <= 1))
        return np.asarray(-np.diff(np.cumprod(steps, axis=1), prepend=1, append=0))


def metacarpal_bases(joints: HandJoints) -> Array:
    """Return where each finger's metacarpal starts."""
    knuckles = joints.shape.knuckles
    middle = knuckles.mean(axis=0)
    start = joints.wrist + _METACARPAL[0] * (middle - joints.wrist)
    return np.asarray(start + _METACARPAL[1] * (knuckles - middle))


def weigh(surface: Surface, joints: HandJoints) -> HandWeights:
    """Return the weights of the surface round a hand."""
    skin = _Skin(hand_graph(surface, joints), joints)
    graph, rays = skin.graph, skin.rays
    points = np.flatnonzero((graph.nodes >= 0) & skin.is_reached[graph.nodes])
    places, shells = surface.points[points], surface.shells[points]
    weights = _bone_weights(rays, _interpolated(skin.plain, skin.shares, points, places), places)
    of_hand = skin.of_hand(places)

    at_nodes = _bone_weights(rays, skin.shares, graph.points) * graph.areas[:, None]
    names = ["carpus", *(name for ray in rays for name in ray.segments)]
    is_hard, is_palm = skin.hard, ~skin.is_phalanx
    for ray in (each for each in rays if skin.is_hinged(each)):  # The palm keeps off a loose digit.
        first, soft = names.index(ray.segments[0]), ~is_hard[graph.nodes[points]]
        weights[soft, first] = weights[soft, first : first + len(ray.segments)].sum(axis=1)
        weights[soft, first + 1 : first + len(ray.segments)] = 0
    parts = np.unique(graph.shells[is_hard])
    if len(parts):
        numbers, nodes = np.searchsorted(parts, graph.shells[is_hard]), np.flatnonzero(is_hard)
        bones = sums(numbers, at_nodes[nodes], len(parts)).argmax(axis=1)
        bones[np.bincount(numbers, ~is_palm[nodes]) == 0] *= not skin.has_hard_palm
        areas = np.bincount(numbers, graph.areas[nodes])
        ahead = np.bincount(numbers, skin.of_hand(graph.points[nodes]) * graph.areas[nodes]) / areas
        on = np.flatnonzero(np.isin(shells, parts))
        part = np.searchsorted(parts, shells[on])
        weights[on], of_hand[on] = np.eye(len(names))[bones[part]], ahead[part] > 0.5

    weights[weights < np.sort(weights, axis=1)[:, [-_MOST_BONES]]] = 0
    weights[weights < 0.01] = 0
    lines = {
        name: ray.line[n : n + 2].copy() for ray in rays for n, name in enumerate(ray.segments)
    }
    for ray in rays[1:] if skin.has_hard_palm else ():
        lines[ray.segments[0]][0] += _SEATED * (ray.line[1] - ray.line[0])
    carpus = np.array([joints.wrist, (joints.wrist + joints.shape.knuckles.mean(axis=0)) / 2])
    weights /= weights.sum(axis=1, keepdims=True)
    return HandWeights({"carpus": carpus, **lines}, points, weights, of_hand, len(parts))


@dataclass(frozen=True, eq=False)
class _Skin:
    """The graph round a hand, and what each of its nodes is to that hand."""

    plain: Graph
    joints: HandJoints

    @cached_property
    def graph(self) -> Graph:
        """With its parts joined, but for those that lie mostly beside the hand and the arm."""
        graph, shape = self.plain, self.joints.shape
        arm = shape.wrist - shape.axes[:3, 1] * shape.length
        lines = [np.vstack([arm, shape.wrist, each]) for each in self.joints.digits.values()]
        is_far = from_lines(graph.points, lines) > _BESIDE * shape.length
        shells = np.unique(graph.shells, return_inverse=True)[1]
        is_beside = np.bincount(shells, graph.areas * (is_far - 0.5)) > 0
        is_beside[shells[self.tips]] = False
        return joined(graph, widest=0.15 * shape.length, without=is_beside[shells])

    @cached_property
    def tips(self) -> list[int]:
        return [self.plain.nearest(each[-1]) for each in self.joints.digits.values()]

    @cached_property
    def is_reached(self) -> Mask:
        """Whether a node is of the hand, and not of something beside it."""
        pieces = components(len(self.graph.points), *self.graph.edges)
        return np.isin(pieces, pieces[self.tips])

    @cached_property
    def depths(self) -> list[Array]:
        """The distances along the surface from the tip of each ray."""
        return [self.graph.distances(tip) for tip in self.tips]

    @cached_property
    def rays(self) -> list[_Ray]:
        rays, palm = [], -self.joints.back
        bases = [np.empty((0, 3)), *metacarpal_bases(self.joints)]
        for (name, joints), base, depths in zip(
            self.joints.digits.items(), bases, self.depths, strict=True
        ):
            points = self.graph.points[depths < stations(joints[1:])[-1] * 0.9]
            radius = np.median(np.linalg.norm(points - project(points, joints)[1], axis=1))
            inside = unit(palm + self.joints.shape.axes[:3, 0]) if name == "thumb" else palm
            radius = max(float(radius), self.graph.spacing)
            rays.append(_Ray(name, np.vstack([base, joints]), radius, inside))
        return rays

    @cached_property
    def projections(self) -> list[tuple[Array, Array]]:
        """For each ray, the length along it to each node, and the node's distance from it."""
        found = [project(self.graph.points, ray.line) for ray in self.rays]
        return [(along, np.linalg.norm(self.graph.points - feet, axis=1)) for along, feet in found]

    @cached_property
    def owners(self) -> Indices:
        """The ray of each node."""
        costs = []
        for ray, (along, gaps), depths in zip(
            self.rays, self.projections, self.depths, strict=True
        ):
            direct = 1.1 * (stations(ray.line)[-1] - along) + 1.5 * gaps + ray.radius
            detour = np.maximum(np.minimum(depths, 1e3 * direct) - direct, 0)
            costs.append(gaps - ray.radius * (1.35 if ray.name == "thumb" else 1) + detour)
        return np.asarray(np.argmin(costs, axis=0))

    @cached_property
    def _past_knuckle(self) -> Array:
        """How far each node lies beyond the first free joint of its ray, in radii of that."""
        past = [
            (along - stations(ray.line)[1]) / ray.radius
            for ray, (along, _) in zip(self.rays, self.projections, strict=True)
        ]
        return np.asarray(np.choose(self.owners, past))

    @cached_property
    def shares(self) -> Array:
        """(nodes, rays)."""
        is_free = smoothstep(-1.5, 0.5, self._past_knuckle) * np.where(self.owners, 1, 0.6)
        shares = np.eye(len(self.rays))[self.owners]
        blurred = self.plain.smoothed(shares, _ROUNDS, 1 + (_WEB_RATE - 1) * is_free)
        phalanges = np.array([dist(*ray.line[1:3]) / ray.radius for ray in self.rays])
        is_own = smoothstep(*_OWN, self._past_knuckle / phalanges[self.owners])[:, None]
        return blurred + is_own * (shares - blurred)

    def of_hand(self, points: Array) -> Array:
        """Return how far some points are beyond the wrist. A mere stump is all the hand's."""
        shape, graph = self.joints.shape, self.graph
        ahead = unit(shape.knuckles.mean(axis=0) - shape.wrist) / shape.length
        stump = -((graph.points[self.is_reached] - shape.wrist) @ ahead).min()
        is_alone = stump < _STUMP and not graph.is_cut[self.is_reached].any()
        return np.maximum(smoothstep(*_WRIST, (points - shape.wrist) @ ahead), is_alone)

    @cached_property
    def _bending(self) -> Mask:
        """Whether each node is of a part that spans a joint of a digit, or leaves the graph."""
        graph = self.graph
        bending = [graph.shells[graph.is_cut]]
        for number, (ray, (along, gaps)) in enumerate(
            zip(self.rays, self.projections, strict=True)
        ):
            marks, own = stations(ray.line), (self.owners == number) & (gaps < 2.2 * ray.radius)
            for before, joint, after in zip(marks, marks[1:], marks[2:], strict=False):
                behind = along < joint - max(_SPANS * (joint - before), 1.5 * ray.radius)
                beyond = along > joint + max(_SPANS * (after - joint), 1.5 * ray.radius)
                bending.append(
                    np.intersect1d(graph.shells[own & behind], graph.shells[own & beyond])
                )
        return np.isin(graph.shells, np.hstack(bending))

    @cached_property
    def is_phalanx(self) -> Mask:
        """Whether each node is of a part that is threaded on a digit, or lies on one."""
        graph, numbers = self.graph, np.unique(self.graph.shells, return_inverse=True)[1]
        gaps = np.choose(
            self.owners,
            [g / r.radius for r, (_, g) in zip(self.rays, self.projections, strict=True)],
        )
        is_on = (gaps < 2.2) & ((self._past_knuckle > -1.5) | (self.owners == 0))
        shares = np.bincount(numbers, is_on * graph.areas) / np.bincount(numbers, graph.areas)
        return np.asarray(shares[numbers] > 0.8)

    def is_hinged(self, ray: _Ray) -> bool:
        """Whether a digit is all hard parts from its knuckle on."""
        own = (self.owners == self.rays.index(ray)) & (self._past_knuckle > 1.5) & self.is_reached
        return bool(own.any() and (self.is_phalanx & ~self._bending)[own].mean() > 0.9)

    @cached_property
    def has_hard_palm(self) -> bool:
        """Whether even the thumb's metacarpal is a loose part, so that the palm need not bend."""
        along, gaps = self.projections[0]
        thumb = self.rays[0]
        middle = np.abs(along / stations(thumb.line)[1] - 0.5) < 0.2
        round_it = middle & (gaps < 1.6 * thumb.radius) & self.is_reached
        is_loose = round_it.any() and self.is_phalanx[round_it].mean() > 0.5
        return bool(is_loose and all(map(self.is_hinged, self.rays)))

    @cached_property
    def hard(self) -> Mask:
        """Whether each node is of a part that stays rigid."""
        graph = self.graph
        if self.has_hard_palm:
            return self.is_reached & ~np.isin(graph.shells, graph.shells[graph.is_cut])
        numbers = np.unique(graph.shells, return_inverse=True)[1]
        is_small = np.bincount(numbers, graph.areas)[numbers] < 0.08 * self.joints.shape.length**2
        return np.asarray(self.is_reached & ~self._bending & (self.is_phalanx | is_small))


def _interpolated(graph: Graph, values: Array, points: Indices, places: Array) -> Array:
    """Return the values at some points, blended over each one's node and its neighbours."""
    nodes = graph.nodes[points]
    arcs, rows = graph.arcs_from(nodes)
    rows, others = np.append(rows, np.arange(len(nodes))), np.append(graph.arcs[1][arcs], nodes)
    squares = ((places[rows] - graph.points[others]) ** 2).sum(axis=1) / graph.spacing**2
    kernel = np.exp(-1.8 * squares) + 1e-12
    return sums(rows, values[others] * kernel[:, None]) / np.bincount(rows, kernel)[:, None]


def _bone_weights(rays: list[_Ray], shares: Array, points: Array) -> Array:
    weights, first = np.zeros((len(points), 1 + sum(len(ray.segments) for ray in rays))), 1
    for ray, share in zip(rays, shares.T, strict=True):
        rows = np.flatnonzero(share > 1e-3)
        own = ray.weights(points[rows]) * share[rows, None]
        weights[rows, 0] += own[:, 0]
        weights[rows, first : first + len(ray.segments)] = own[:, 1:]
        first += len(ray.segments)
    return weights
