"""Searching a mesh of any size for hands.

The mesh may be a hand, an arm or a whole body, and nothing says how large its hands are. So its
extremities are looked at through balls of several sizes, and what passes for a hand is then read
again through a ball that just fits it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...anatomy.recognition.measure_hand import rightness
from ...kinematics.transforms import Array, unit
from ...work import Work
from .digits import Reading, Row, are_clenched, are_toes, best_reading, rows
from .graph import Graph, Surface, graph_of
from .joints import HandJoints, place_joints
from .loose_parts import joined
from .mitten import blade_at, mitten_among
from .tubes import Tube, project, tips_of, tubes_of

_PATCHES = 7000
"""How many squares of the graph's spacing cover the whole mesh."""
_EXTREMITIES, _FEWER = 14, 7
"""How many are looked at through the first ball, and through the others."""
_BALLS = 0.12, 0.27, 0.055, 0.6
"""Their radii against the mesh's length, with the likeliest first: a person's hand is 0.08."""
_STEPS = 36
"""Spacings in the radius of such a ball."""
_HAND_STEPS = 70
"""Spacings in the length of a hand."""
_ROUND_ROW = 2.8
"""The radius of the ball that holds a row's hand, against the row's length."""
_WITHIN_CLICK = 2.5
"""How far a hand may be from the point that chooses it, in its own lengths."""
_FLESH, _STRAY = 0.27, 0.045
"""A hand has under this share of its surface so far from its bones, in its own lengths."""
SURE = 0.8
"""The ``rightness`` from which the palm's side is no guess."""

Lookalike = Literal["FIST", "FOOT"]


@dataclass(frozen=True, eq=False)
class Found:
    """What is taken for a hand."""

    joints: HandJoints
    """As a right hand's, until ``sided`` has been."""
    score: float
    rightness: float
    """How much more it looks like a right hand than a left one."""
    is_fused: bool = False

    @property
    def centre(self) -> Array:
        """Of the hand."""
        return np.asarray(self.joints.shape.knuckles.mean(axis=0))

    def apart(self, point: Array) -> float:
        """Return how far a point is from the nearest joint, in lengths of the hand."""
        gaps = np.linalg.norm(self.joints.points - point, axis=1)
        return float(gaps.min()) / self.joints.shape.length


@dataclass
class Findings:
    """The hands of a mesh, with the best first, and what else was seen."""

    hands: list[Found] = field(default_factory=list)
    lookalikes: set[Lookalike] = field(default_factory=set)
    is_one_limb: bool = False
    """Whether the mesh has too few large extremities to be a body."""


@dataclass(frozen=True, eq=False)
class _View:
    """A part of the mesh, and what sticks out of it."""

    graph: Graph
    seed: int

    @cached_property
    def tips(self) -> list[int]:
        return [tip for tip in tips_of(self.graph, self.seed) if not self.graph.is_cut[tip]]

    @cached_property
    def tubes(self) -> list[Tube]:
        return tubes_of(self.graph, self.tips) if len(self.tips) > 1 else []

    @cached_property
    def reading(self) -> Reading | None:
        reading = best_reading(self.tubes)
        return reading if reading and reading.is_hand else None


def hand_graph(surface: Surface, joints: HandJoints, steps: int = _HAND_STEPS) -> Graph:
    """Return the graph of all that is round a hand, without edges between its loose parts."""
    points, length = joints.points, joints.shape.length
    centre = (joints.wrist + 2 * joints.shape.knuckles.mean(axis=0)) / 3
    radius = float(np.linalg.norm(points - centre, axis=1).max()) + 0.3 * length
    return graph_of(surface, length / steps, centre, radius)


def search(surface: Surface, near: Array | None = None) -> Work[Findings]:
    """Find a mesh's hands, or the one at a point."""
    whole = _whole(surface)
    start = int(whole.areas.argmax()) if near is None else whole.nearest(near)
    tips = tips_of(whole, start, _EXTREMITIES)
    reach = whole.distances(tips[0])
    size, places = float(reach[np.isfinite(reach)].max()), whole.points[tips]
    if near is not None:
        places = np.vstack([places, whole.points[start]])
        apart = np.linalg.norm(places - near, axis=1)
        places = places[np.argsort(apart)[: np.count_nonzero(apart < 0.3 * size)]]
    findings, middle = Findings(), np.average(whole.points, axis=0, weights=whole.areas)

    findings.is_one_limb = len(whole.peaks(reach, 0.15 * size)) < 3

    def look(views: Iterator[_View]) -> None:
        found = _read(surface, views, findings.lookalikes, middle)
        if found and (near is None or found.apart(near) < _WITHIN_CLICK):
            same = [each for each in findings.hands if each.apart(found.centre) < 0.3]
            if all(found.score > each.score for each in same):
                findings.hands = [found, *(each for each in findings.hands if each not in same)]

    look(iter([_View(whole, start)]))
    for number, share in enumerate(_BALLS):
        tried: list[Array] = []
        for count, place in enumerate(places[: _FEWER if number else None]):
            yield (number + count / len(places)) / len(_BALLS)
            is_seen = any(np.linalg.norm(place - each) < 0.4 * share * size for each in tried)
            clear = [each for each in findings.hands if not each.is_fused]
            if not is_seen and all(each.apart(place) > 0.7 for each in clear):
                tried.append(place)
                look(_views(_ball(surface, place, share * size), place))
        if sum(not each.is_fused for each in findings.hands) >= (2 if near is None else 1):
            break
    findings.hands.sort(key=lambda each: -each.score if near is None else each.apart(near))
    del findings.hands[2 if near is None else 1 :]
    return findings


def guess_at(surface: Surface, near: Array) -> HandJoints:
    """Return a hand that is laid on the extremity at a point, whatever that looks like."""
    whole = _whole(surface)
    start = whole.nearest(near)
    tips = tips_of(whole, start, _EXTREMITIES)
    return blade_at(whole, tips[int(whole.distances(start)[tips].argmin())]).joints()


def sided(hands: list[Found]) -> list[Found]:
    """Give hands their sides. Two are a pair, which vote together, unless both are sure."""
    votes = [each.rightness for each in hands]
    if len(hands) == 2 and (votes[0] * votes[1] <= 0 or min(map(abs, votes)) < 2 * SURE):
        votes = [votes[0] - votes[1] or 1e-9, votes[1] - votes[0] or -1e-9]
    return [
        replace(each, joints=replace(each.joints, side="R" if vote >= 0 else "L"), rightness=vote)
        for each, vote in zip(hands, votes, strict=True)
    ]


def _whole(surface: Surface) -> Graph:
    return joined(graph_of(surface, float(np.sqrt(surface.areas.sum() / _PATCHES))))


def _ball(surface: Surface, centre: Array, radius: float) -> Graph:
    coarse = float(np.sqrt(surface.area_within(centre, radius) / _PATCHES))
    return graph_of(surface, max(radius / _STEPS, coarse), centre, radius)


def _views(graph: Graph, place: Array) -> Iterator[_View]:
    """Yield a graph with its loose parts joined in one way, and then in another if that may help."""
    if len(graph.points):
        first = _View(joined(graph), graph.nearest(place))
        yield first
        if first.graph is not graph and len(first.tips) > 2 and len(np.unique(graph.shells)) > 6:
            yield _View(joined(graph, by_depth=False), first.seed)


def _best(views: Iterator[_View]) -> _View | None:
    seen = []
    for view in views:
        seen.append(view)
        if view.reading and len(view.reading.digits) == 5:
            break
    return max(seen, key=lambda each: each.reading.score if each.reading else 0, default=None)


def _read(
    surface: Surface, views: Iterator[_View], lookalikes: set[Lookalike], middle: Array
) -> Found | None:
    """Return the hand in a view, or note what else it shows. ``middle`` is the whole mesh's."""
    view = _best(views)
    if view is None:
        return None
    if are_clenched(view.tubes):
        lookalikes.add("FIST")
        return None
    if view.reading is None and (row := _best_row(view.tubes)):  # A short thumb needs a close look.
        place, radius = row.bases.mean(axis=0), _ROUND_ROW * row.length
        if radius < 1.5 * _STEPS * view.graph.spacing:
            nearer = _best(_views(graph_of(surface, radius / _HAND_STEPS, place, radius), place))
            view = nearer if nearer and nearer.reading else view
    if view.reading is None:
        if mitten := mitten_among(view.graph, view.tips, view.tubes):
            joints = mitten.joints()
            if _is_all(surface, joints):
                return Found(joints, 1.0, _rightness(joints, view.graph, middle), is_fused=True)
        if are_toes(view.tubes):
            lookalikes.add("FOOT")
        return None
    rough = place_joints(view.reading)
    if (view.reading.score < 4.9 or view.reading.is_fused) and not _is_all(surface, rough):
        return None
    close = _best(_views(hand_graph(surface, rough), view.reading.fingers.bases[0]))
    is_better = close and close.reading and close.reading.score > view.reading.score - 0.5
    reading = close.reading if is_better and close and close.reading else view.reading
    joints = place_joints(reading)
    vote = _rightness(joints, reading.thumb.graph, middle)
    return Found(joints, reading.score - reading.is_fused, vote, reading.is_fused)


def _best_row(tubes: list[Tube]) -> Row | None:
    clear = [
        row for row in rows(tubes, (2, 3, 4)) if not row.misfit and row.length > 3 * row.radius
    ]
    return max(clear, key=lambda row: (len(row.tubes), -row.length), default=None)


def _is_all(surface: Surface, joints: HandJoints) -> bool:
    """Whether joints account for the surface round them, as two legs and an arm do not."""
    shape = joints.shape
    graph = hand_graph(surface, joints, _HAND_STEPS // 3)
    graph = joined(graph, widest=graph.spacing)
    reached = np.isfinite(graph.distances(graph.nearest(shape.knuckles[0]), 1.5 * shape.length))
    points, areas = graph.points[reached], graph.areas[reached]
    lines = [np.vstack([joints.wrist, each]) for each in joints.digits.values()]
    gaps = np.min([np.linalg.norm(points - project(points, each)[1], axis=1) for each in lines], 0)
    areas = areas * ((points - joints.wrist) @ shape.axes[:3, 1] > 0)
    return bool(areas[gaps > _FLESH * shape.length].sum() < _STRAY * areas.sum())


def _rightness(joints: HandJoints, graph: Graph, middle: Array) -> float:
    """On a body, palms also tend to face its middle: down in a T-pose, and inwards at its sides."""
    shape = joints.shape
    centre = (joints.wrist + shape.knuckles.mean(axis=0)) / 2
    palm = graph.points[np.linalg.norm(graph.points - centre, axis=1) < 0.25 * shape.length]
    inwards = middle - centre
    down = unit(inwards) * (np.linalg.norm(inwards) > 2 * shape.length)
    return rightness(replace(shape, flesh={**shape.flesh, "palm": palm}), down)
