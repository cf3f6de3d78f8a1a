"""Looking at one part of a mesh, and saying whether it is a hand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...anatomy.recognition.measure_hand import rightness
from ...kinematics.transforms import Array, unit
from ..segmented.polygons import components
from .digits import Reading, Row, are_clenched, are_toes, best_reading, rows
from .graph import Graph, Surface, graph_of
from .joints import HandJoints, place_joints
from .loose_parts import joined
from .mitten import mitten_among, paddle_among
from .tubes import Tube, from_lines, tips_of, tubes_of

_HAND_STEPS = 70
"""Spacings of the graph in the length of a hand."""
_ROUND_ROW = 2.8
"""The radius of the ball that holds a row's hand, against the row's length."""
_FLESH, _STRAY = 0.27, 0.045
"""A hand has under this share of its surface so far from its bones, in its own lengths."""
_BODY = 10.0
"""The area from which a mesh is a body, in squares of its hand's length."""
_FEW_PARTS = 6
_PERFECT = 4.9
"""The score from which five digits need no further proof."""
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

    def is_at(self, other: "Found") -> bool:
        """Whether another hand is in this one's place."""
        return self.apart(other.centre) < 0.3

    def is_part_of(self, other: "Found") -> bool:
        """Whether this is a clear hand on what was taken for a much larger one."""
        is_small = self.joints.shape.length < 0.4 * other.joints.shape.length
        return is_small and other.is_at(self) and not self.is_fused

    def apart(self, point: Array) -> float:
        """Return how far a point is from the nearest joint, in lengths of the hand."""
        gaps = np.linalg.norm(self.joints.points - point, axis=1)
        return float(gaps.min()) / self.joints.shape.length


@dataclass(frozen=True, eq=False)
class View:
    """A graph whose parts are joined, and what sticks out of the piece that holds ``seed``."""

    graph: Graph
    seed: int

    @cached_property
    def tips(self) -> list[int]:
        """Those that are real, and not where the graph ends."""
        return [tip for tip in tips_of(self.graph, self.seed) if not self.graph.is_cut[tip]]

    @cached_property
    def tubes(self) -> list[Tube]:
        """Of the tips."""
        return tubes_of(self.graph, self.tips) if len(self.tips) > 1 else []

    @cached_property
    def best(self) -> Reading | None:
        """Of the tubes, however poor."""
        return best_reading(self.tubes)

    @property
    def reading(self) -> Reading | None:
        """Of the tubes, if they are a hand."""
        return self.best if self.best and self.best.is_hand else None

    @property
    def score(self) -> float:
        """Of the reading, or zero."""
        return self.reading.score if self.reading else 0.0


def view_of(graph: Graph, place: Array) -> View | None:
    """Return a view of what is at a place, with its loose parts joined as makes the best hand.

    Wider gaps are bridged only in need, since what lies beside a hand may be another one.
    """
    if not len(graph.points):
        return None
    seed, is_robot = graph.nearest(place), len(np.unique(graph.shells)) > _FEW_PARTS
    views = [] if is_robot else [View(graph, seed)]
    for widest in (1.5 * graph.spacing, np.inf):
        last = views[-1] if views else None
        if not last or (last.score < 4 and components(len(graph.points), *last.graph.edges).any()):
            views.append(View(joined(graph, widest=widest), seed))
    if is_robot and views[-1].score < 4 and len(views[-1].tips) > 2:
        views.append(View(joined(graph, by_depth=False), seed))
    return max(reversed(views), key=lambda each: each.score)


def hand_graph(surface: Surface, joints: HandJoints, steps: int = _HAND_STEPS) -> Graph:
    """Return the graph of all that is round a hand, without edges between its loose parts."""
    points, length = joints.points, joints.shape.length
    centre = (joints.wrist + 2 * joints.shape.knuckles.mean(axis=0)) / 3
    radius = float(np.linalg.norm(points - centre, axis=1).max()) + 0.3 * length
    return graph_of(surface, length / steps, centre, radius)


def hand_in(surface: Surface, view: View, *, is_meant: bool) -> Found | Lookalike | None:
    """Return the hand that a view shows, or what it shows instead.

    What ``is_meant`` for a hand may be taken for one without a digit that stands free.
    """
    if view.score < _PERFECT - 0.5 and are_clenched(view.tubes):
        return "FIST"
    if view.reading is None and (row := _best_row(view.tubes)):  # A short thumb needs a close look.
        place, radius = row.bases.mean(axis=0), _ROUND_ROW * row.length
        if radius < 0.8 * _HAND_STEPS * view.graph.spacing:
            nearer = view_of(graph_of(surface, radius / _HAND_STEPS, place, radius), place)
            view = nearer if nearer and nearer.reading else view
    if view.reading is None:
        return _fused_in(surface, view, is_meant)
    reading = view.reading
    rough = place_joints(reading)
    if reading.score < _PERFECT or reading.is_fused:
        if are_toes(view.tubes):
            return "FOOT"
        if not _is_all(surface, rough):
            return None
    close = view_of(hand_graph(surface, rough), reading.fingers.bases[0])
    if close and close.reading and close.score > reading.score - 0.5:
        reading = close.reading
    if reading.fingers.is_clenched:
        return "FIST"
    joints = place_joints(reading)
    vote = _rightness(surface, joints, reading.thumb.graph)
    joints = place_joints(reading, joints.back * np.sign(vote) * (abs(vote) > SURE))
    return Found(joints, reading.score - reading.is_fused, vote, reading.is_fused)


def _fused_in(surface: Surface, view: View, is_meant: bool) -> Found | Lookalike | None:
    for score, joints in _guesses(view, is_meant):
        if _is_all(surface, joints):
            return Found(joints, score, _rightness(surface, joints, view.graph), is_fused=True)
    return "FOOT" if are_toes(view.tubes) else None


def _guesses(view: View, is_meant: bool) -> Iterator[tuple[float, HandJoints]]:
    """Yield scores and joints: for fingers that part at uneven places, a mitten and a paddle."""
    if view.best and view.best.is_nearly_hand:
        yield 2.0, place_joints(view.best)
    if not are_toes(view.tubes):
        if mitten := mitten_among(view.graph, view.tips, view.tubes):
            yield 1.0, mitten.joints()
        if is_meant and (paddle := paddle_among(view.graph, view.tips)):
            yield 0.5, paddle.joints()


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
    gaps = from_lines(points, lines)
    gaps, offsets = (
        gaps / shape.length,
        np.vstack([joints.digits["thumb"][-1], points]) - joints.wrist,
    )
    aside, ahead, _ = (offsets @ shape.axes[:3, :3] / shape.length).T
    half = float(np.ptp(shape.knuckles @ shape.axes[:3, 0])) / 2 / shape.length
    is_other_arm = (aside[1:] > max(-0.65 * aside[0], half + 0.18)) & (gaps > 0.18)
    areas = areas * (ahead[1:] > 0) / max(areas[ahead[1:] > 0].sum(), 1e-300)
    return bool(areas[gaps > _FLESH].sum() < _STRAY and areas[is_other_arm].sum() < _STRAY / 5)


def _rightness(surface: Surface, joints: HandJoints, graph: Graph) -> float:
    """On a body, palms also tend to face its middle: down in a T-pose, and inwards at its sides."""
    shape = joints.shape
    centre = (joints.wrist + shape.knuckles.mean(axis=0)) / 2
    palm = graph.points[np.linalg.norm(graph.points - centre, axis=1) < 0.25 * shape.length]
    inwards = np.average(surface.balls[0], axis=0, weights=surface.areas) - centre
    down = unit(inwards) * (surface.areas.sum() > _BODY * shape.length**2)
    return rightness(replace(shape, flesh={**shape.flesh, "palm": palm}), down)
