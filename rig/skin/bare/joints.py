"""The joints of a bare hand, and where they lie among its digits.

They go by proportion, which is nearer to artists' choices than going by the mesh's bends. The
proportions are means over the characters of docs/figures.md. Where a digit is made of hard parts,
its joints go between those.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...anatomy.hand.model import DIGITS, OTHER_SIDE, Side
from ...anatomy.recognition.fingertips import tip_of_flesh
from ...anatomy.recognition.measure_hand import HandShape
from ...kinematics.transforms import Array, transform_points, unit
from .digits import Reading, Row
from .graph import Graph
from .hinges import snapped
from .tubes import Tube, point_at, project, rings, stations

FINGER = np.array([0.0, 0.29, 0.59, 1.0])
_THUMB = np.array([0.0, 0.295, 0.655, 1.0])
"""Where the tip and the joints lie along a digit, from its tip."""
_BURIED = 0.21
"""How far a knuckle lies behind the web, against the free length of the fingers."""
_LIFT = np.array([0.3, 0.15, 0.0, 0.0])
"""How far a finger's joints lie from its axis towards the back of the hand, in its radii."""
_THUMB_BASE = 0.43, 0.01, 0.11
"""From the wrist: shares of the ways to the thumb's web, to the knuckles, and across those."""
_PAST_NARROWS = 1.05
"""The wrist's distance from the knuckles, against that of the end of the narrowing."""


@dataclass(frozen=True, eq=False)
class HandJoints:
    """All that makes the skeleton of a hand."""

    side: Side
    wrist: Array
    digits: Mapping[str, Array]
    """Each digit's three joints, and then its tip. The thumb comes first."""

    @cached_property
    def shape(self) -> HandShape:
        """The hand as if it had been measured on a character."""
        flesh = dict.fromkeys([*self.digits, "palm"], np.empty((0, 3)))
        return HandShape(self.wrist, dict(self.digits), {}, flesh)

    @property
    def points(self) -> Array:
        """The wrist, and then all digits."""
        return np.vstack([self.wrist, *self.digits.values()])

    @property
    def back(self) -> Array:
        """The way that the back of the hand faces."""
        return np.asarray(self.shape.axes[:3, 2] * (1 if self.side == "R" else -1))

    def flipped(self) -> "HandJoints":
        """Return the hand with its palm on the other face, which makes it the other hand."""
        return replace(self, side=OTHER_SIDE[self.side])

    def moved(self, matrix: Array) -> "HandJoints":
        """Return the hand after a (4, 4) transform, which may mirror it."""
        digits = {name: transform_points(matrix, each) for name, each in self.digits.items()}
        moved = HandJoints(self.side, transform_points(matrix, self.wrist), digits)
        return moved.flipped() if np.linalg.det(matrix) < 0 else moved


def segments_of(digit: str) -> list[str]:
    """Return the names of a digit's bones, from the wrist on."""
    parts = ("metacarpal", "proximal", "middle", "distal")
    return [f"{digit}_{part}" for part in parts if (digit, part) != ("thumb", "middle")]


def with_fingers(hand: HandJoints, count: int) -> HandJoints:
    """Return a hand with another number of fingers, evenly over the breadth that its own take."""
    thumb, *fingers = hand.digits.values()
    if count == len(fingers):
        return hand
    if len(fingers) == 1:
        aside = hand.shape.axes[:3, 0] * 0.11 * hand.shape.length
        fingers = [fingers[0] - aside, fingers[0] + aside]
    places = (np.arange(count) + 0.5) / count * len(fingers) - 0.5
    before = np.clip(places.astype(int), 0, len(fingers) - 2)
    spread = (
        np.array(fingers)[before]
        + (places - before)[:, None, None] * np.diff(fingers, axis=0)[before]
    )
    return replace(hand, digits=dict(zip(DIGITS, (thumb, *spread), strict=False)))


def place_joints(reading: Reading, back: Array | float = 0.0) -> HandJoints:
    """Return the joints of some digits, as a right hand's. ``back`` is the way that it faces."""
    row = reading.fingers
    free = float(np.median([each.length for each in row.tubes] + row.overdue))
    buried = _BURIED * free + row.overdue
    lift = np.asarray(back) * np.ones(3) * row.radius
    fingers = [_finger(*each, lift) for each in zip(row.tubes, buried.tolist(), strict=True)]
    knuckles = np.array([each[0] for each in fingers])
    wrist = _wrist(reading, knuckles, max(stations(each)[-1] for each in fingers))
    thumb = thumb_joints(reading.thumb, wrist, knuckles)
    wrist = wrist + _LIFT[0] * lift
    return HandJoints("R", wrist, dict(zip(DIGITS, (thumb, *fingers), strict=False)))


def _finger(tube: Tube, buried: float, lift: Array) -> Array:
    line = np.vstack([tube.axis, tube.base - tube.direction * buried])
    return _settled(tube, point_at(line, FINGER[::-1] * stations(line)[-1]) + np.outer(_LIFT, lift))


def thumb_joints(tube: Tube, wrist: Array, knuckles: Array) -> Array:
    """Return a thumb's joints and its tip.

    Its last rings lean towards the palm, so its line leaves them early.
    """
    ways = tube.base - wrist, knuckles.mean(axis=0) - wrist, knuckles[0] - knuckles[-1]
    base = wrist + np.array(_THUMB_BASE) @ ways
    early = max(tube.length - tube.radius, 0.5 * tube.length)
    line = np.vstack([tube.axis[stations(tube.axis) < early], point_at(tube.axis, early), base])
    return _settled(tube, point_at(line, _THUMB[::-1] * stations(line)[-1]))


def _settled(tube: Tube, joints: Array) -> Array:
    """Return joints that have moved to any hinges, with the tip at the end of the flesh."""
    joints = snapped(tube, joints)
    flesh = tube.graph.points[tube.nodes]
    is_last = project(flesh, joints)[0] > stations(joints)[2]
    tip = tip_of_flesh(flesh, is_last, joints[:3])
    return joints if tip is None else np.vstack([joints[:3], tip])


def _wrist(reading: Reading, knuckles: Array, finger: float) -> Array:
    """Return the middle of the slice at which the palm stops narrowing, if that is plausible."""
    row, graph = reading.fingers, reading.thumb.graph
    centre, span = knuckles.mean(axis=0), knuckles[-1] - knuckles[0]
    breadth = float(np.linalg.norm(span)) * len(knuckles) / (len(knuckles) - 1)
    expected = float(np.sqrt(finger * 1.12 * breadth))
    depths = _behind(graph, row)
    depths[np.hstack([each.nodes for each in reading.digits])] = np.inf
    depths[depths > 2.5 * expected] = np.inf
    centres = rings(graph, depths, expected / 4)[0]
    wrist = centres[min(4, len(centres) - 1)]
    for _ in range(3):
        back = unit(wrist - centre)
        behind = (graph.points - centre) @ back
        slices = np.where(np.isfinite(depths) & (behind > 0), behind, np.inf)
        if not np.isfinite(slices).any():
            break
        step = max(graph.spacing, expected / 24)
        centres, radii = rings(graph, slices, step)
        places = np.arange(len(radii)) * step
        least = float((centre - reading.thumb.base) @ -back) + 2 * reading.thumb.radius
        costs = (
            radii / (0.5 * breadth)
            + 0.45 * places / expected
            + 0.6 * np.log(places / expected + 0.01) ** 2
        )
        # Where the mesh ends on a slant, the last slices are only parts, and slide to one side.
        slides = np.linalg.norm(np.cross(centres - np.roll(centres, 3, axis=0), back), axis=1)
        is_part = (
            np.cumsum((slides > 2.4 * step) & (places > max(places[-1] - expected / 3, least))) > 0
        )
        costs += 9 * (places < least) + 9 * (is_part | (places > places[-1] - 2.5 * step))
        wrist = centres[costs.argmin()]
    return np.asarray(centre + (wrist - centre) * _PAST_NARROWS)


def _behind(graph: Graph, row: Row) -> Array:
    """Return the distances along the surface from where the fingers join the palm."""
    ends = [
        each.nodes[each.depths[each.nodes] > each.depths[each.nodes].max() - graph.spacing]
        for each in row.tubes
    ]
    return graph.distances(np.hstack(ends))
