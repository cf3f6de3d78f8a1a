"""Where the hard parts of a digit, such as a robot's, meet."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...kinematics.transforms import Array
from .tubes import Tube, point_at, project

# In radii of the digit.
_BEYOND = 6.0
"""How far behind its base a digit's parts are looked for."""
_OFF_AXIS = 0.7
"""How far the centre of a part may be from the axis. A nail's is further."""
_LONGEST_BALL = 3.0
_SNAP = 0.3
"""How far a joint moves to a hinge, against its digit's length."""


@dataclass(frozen=True, eq=False)
class _Bead:
    """A part that is threaded on a digit's axis, with its lengths from the tip."""

    start: float
    end: float
    centre: Array

    @property
    def length(self) -> float:
        return self.end - self.start


def snapped(tube: Tube, joints: Array) -> Array:
    """Return a digit's three joints and its tip, with the joints on hinges where it has them."""
    hinges, joints = _hinges(tube)[:3], joints.copy()
    reach = _SNAP * float(np.linalg.norm(np.diff(joints, axis=0), axis=1).sum())

    def misses(chosen: tuple[int, ...]) -> Array:
        return np.asarray(np.linalg.norm(joints[list(chosen)] - hinges, axis=1))

    if len(hinges):
        best = min(combinations((2, 1, 0), len(hinges)), key=lambda each: misses(each).sum())
        is_near = (misses(best) < reach) | (len(hinges) == 3 and misses(best)[:2].max() < reach)
        joints[np.array(best)[is_near]] = hinges[is_near]
    return joints


def _hinges(tube: Tube) -> Array:
    """Return the hinges from the tip on: the centres of balls, and else the ends of phalanges."""
    line = np.vstack([tube.axis, tube.base - tube.direction * _BEYOND * tube.radius])
    beads = _beads(tube, line)
    lengths = [0.0, *(each.length for each in beads), np.inf]
    is_ball = [
        own < min(0.85 * before, after, _LONGEST_BALL * tube.radius)
        for before, own, after in zip(lengths, lengths[1:], lengths[2:], strict=False)
    ]
    if is_ball.count(False) < 2 or beads[0].start > tube.radius or lengths[1] > 0.7 * tube.length:
        return np.empty((0, 3))
    hinges = []
    for bead, after, ball, next_ball in zip(
        beads, [*beads[1:], None], is_ball, [*is_ball[1:], False], strict=True
    ):
        if ball:
            hinges.append(bead.centre)
        elif not next_ball:
            hinges.append(point_at(line, (bead.end + after.start) / 2 if after else bead.end))
    return np.array(hinges)


def _beads(tube: Tube, line: Array) -> list[_Bead]:
    graph, beads = tube.graph, []
    within = tube.depths < tube.length + (_BEYOND + 2) * tube.radius
    for shell in np.setdiff1d(graph.shells[within], graph.shells[~within]).tolist():
        nodes = graph.shells == shell
        centre = np.average(graph.points[nodes], axis=0, weights=graph.areas[nodes])
        along, feet = project(np.vstack([centre, graph.points[nodes]]), line)
        if np.linalg.norm(centre - feet[0]) < _OFF_AXIS * tube.radius:
            beads.append(_Bead(float(along.min()), float(along.max()), centre))
    slack, kept = 0.2 * tube.radius, list[_Bead]()
    for bead in sorted(beads, key=lambda each: -each.length):  # Drop rings, pins and linings.
        if not any(b.start - slack < bead.start and bead.end < b.end + slack for b in kept):
            kept.append(bead)
    return sorted(kept, key=lambda each: each.start + each.end)
