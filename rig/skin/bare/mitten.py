"""A guess at the joints of a hand whose fingers cannot be told apart, for the user to correct."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import dist

import numpy as np

from ...anatomy.hand.model import DIGITS
from ...kinematics.transforms import Array, Indices, unit
from .graph import Graph
from .joints import FINGER, HandJoints, thumb_joints
from .tubes import Tube, point_at, project, rings, stations

# In lengths of the hand, after the default hand.
_TO_THUMB = 0.62
"""From the fingertips to where the thumb leaves the palm."""
_BREADTH = 0.45
_KNUCKLES = 0.5
_THUMB = np.array([(0.12, 0.12), (0.24, 0.27), (0.33, 0.42), (0.39, 0.55)])
"""Of a thumb that the mesh does not show: aside, and ahead of the wrist."""


@dataclass(frozen=True, eq=False)
class Blade:
    """The end of a limb, taken for fingers that are all one."""

    graph: Graph
    tip: int
    length: float
    """Of the hand."""
    thumb: Tube | None = None

    @cached_property
    def depths(self) -> Array:
        """The distances along the surface from the tip, leaving out the thumb."""
        depths = self.graph.distances(self.tip, 1.3 * self.length)
        if self.thumb:
            depths[np.setdiff1d(self.thumb.nodes, self.tip)] = np.inf
        return depths

    @cached_property
    def nodes(self) -> Indices:
        """Those of the fingers."""
        return np.flatnonzero(self.depths < 0.6 * self.length)

    @cached_property
    def axis(self) -> Array:
        """From the middle of the far end to the wrist."""
        centres = rings(self.graph, self.depths, 0.1 * self.length)[0]
        middle, wrist = centres[min(5, len(centres) - 2)], centres[min(11, len(centres) - 1)]
        ahead = unit(middle - wrist)
        far = middle + ahead * ((self.graph.points[self.nodes] - middle) @ ahead).max()
        return np.array([far, middle, wrist])

    @cached_property
    def section(self) -> tuple[float, float, Array]:
        """The fingers' width and thickness, and the way across them from the thumb."""
        points = self.graph.points[self.nodes]
        offsets = points - project(points, self.axis)[1]
        axes = np.linalg.eigh(offsets.T @ offsets)[1]
        across = axes[:, 2]
        if self.thumb and (self.thumb.axis[0] - self.axis[1]) @ across > 0:
            across = -across
        return float(np.ptp(offsets @ across)), float(np.ptp(offsets @ axes[:, 1])), across

    @property
    def is_mitten(self) -> bool:
        """Whether it is flat, with a thumb of the right size at its edge."""
        if self.thumb is None or self.graph.is_cut[self.nodes].any() or len(self.nodes) < 30:
            return False
        width, thickness, across = self.section
        offset, ahead = self.thumb.axis[0] - self.axis[1], unit(self.axis[0] - self.axis[2])
        return bool(
            width > 1.3 * thickness
            and 0.2 < width / self.length < 0.8
            and 1.6 < width / (2 * self.thumb.radius) < 7
            and -offset @ across > 0.4 * width
            and self.thumb.direction @ ahead > -0.2
            and stations(self.axis)[-1] > 0.7 * self.length
        )

    @property
    def is_paddle(self) -> bool:
        """Whether it is flat, and narrows where a wrist would be."""
        if self.graph.is_cut[self.nodes].any() or len(self.nodes) < 30:
            return False
        width, thickness, _ = self.section
        radii = rings(self.graph, self.depths, 0.1 * self.length)[1]
        is_flat = 1.7 * thickness < width < min(7 * thickness, 0.7 * self.length)
        is_flat &= dist(self.graph.points[self.tip], self.axis[0]) < 0.3 * self.length
        return bool(is_flat and len(radii) > 11 and radii[9:13].min() < 0.85 * radii[:9].max())

    def joints(self, fingers: int = 4) -> HandJoints:
        """Return the joints of a right hand, with its fingers evenly across."""
        (width, _, across), wrist = self.section, self.axis[-1]
        length, ahead = stations(self.axis)[-1], unit(self.axis[0] - self.axis[1])
        points, digits = self.graph.points[self.nodes], {}
        for number, name in enumerate(DIGITS[1 : fingers + 1]):
            aside = ((number + 0.5) / fingers - 0.5) * 0.92 * width
            knuckle = point_at(self.axis, _KNUCKLES * length) + aside * across
            strip = points[np.abs((points - knuckle) @ across) < width / fingers / 2]
            along = (strip - knuckle) @ ahead
            tip = knuckle + ahead * _KNUCKLES * length
            if len(strip) and along.max() > 0.2 * length:
                tip = strip[along > 0.9 * along.max()].mean(axis=0)
            digits[name] = tip + FINGER[::-1, None] * (knuckle - tip)
        knuckles = np.array([each[0] for each in digits.values()])
        thumb = (
            thumb_joints(self.thumb, wrist, knuckles)
            if self.thumb
            else wrist + length * _THUMB @ [-across, unit(self.axis[1] - wrist)]
        )
        return HandJoints("R", wrist, {"thumb": thumb, **digits})


def mitten_among(graph: Graph, tips: Sequence[int], tubes: Sequence[Tube]) -> Blade | None:
    """Return a thumb with fused fingers beside it, if some tips and tubes make that."""
    for thumb in sorted(tubes, key=lambda each: -each.length)[:2]:
        apart = np.linalg.norm(graph.points[list(tips)] - thumb.base, axis=1)
        blades = [
            Blade(graph, tips[place], float(apart[place]) / _TO_THUMB, thumb)
            for place in np.argsort(-apart).tolist()
            if thumb.length < apart[place] < 4 * thumb.length and tips[place] not in thumb.nodes
        ]
        # The stump of the wrist may be flat too, but the thumb points away from that.
        if found := next((each for each in blades[:4] if each.is_mitten), None):
            return found
    return None


def paddle_among(graph: Graph, tips: Sequence[int]) -> Blade | None:
    """Return a flat end that narrows to a wrist, although not even a thumb stands free of it."""
    paddles = [blade for tip in tips[:3] if (blade := blade_at(graph, tip)).is_paddle]
    return max(paddles, key=lambda each: each.section[0] / each.section[1], default=None)


def blade_at(graph: Graph, tip: int) -> Blade:
    """Return any end of a surface as a hand. Its width tells about where to look for its wrist."""
    radii = rings(graph, graph.distances(tip), graph.spacing)[1]
    depths, widest = np.arange(len(radii)) * graph.spacing, np.maximum.accumulate(radii)
    end = np.argmax((depths > 3 * widest) & (depths > 0)) or len(radii) - 1
    expected = 2.8 * widest[end] / _BREADTH
    costs = radii / (widest + 1e-300) + 2 * np.log(depths / expected + 0.01) ** 2
    return Blade(graph, tip, float(depths[costs[: max(len(radii) * 9 // 10, 2)].argmin()]) / 1.1)
