"""Telling which tubes are a thumb and a row of fingers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import dist

import numpy as np
from numpy.typing import ArrayLike

from ...kinematics.transforms import Array, crossed, unit
from .tubes import Tube, point_at

_MOST_TUBES = 8
_DOUBT = 1.0
"""The misfit from which some tubes are no hand."""
_UNEVEN = 1.3
"""How far, in radii, the webs of a hand may be from one level."""
_CLENCHED = -0.35
"""The cosine of the turn from a finger's base to its tip, from which it is closed."""


@dataclass(frozen=True, eq=False)
class Row:
    """Tubes side by side, in their order."""

    tubes: tuple[Tube, ...]

    @cached_property
    def bases(self) -> Array:
        """Of each tube."""
        return np.array([each.base for each in self.tubes])

    @cached_property
    def radius(self) -> float:
        """Of a typical one."""
        return float(np.median([each.radius for each in self.tubes]))

    @cached_property
    def length(self) -> float:
        """Of a typical one."""
        return float(np.median([each.length for each in self.tubes]))

    @cached_property
    def ahead(self) -> Array:
        """The way in which they leave the palm."""
        return unit(np.sum([each.direction for each in self.tubes], axis=0))

    @cached_property
    def across(self) -> Array:
        """From the first to the last, square to ``ahead``."""
        span = self.bases[-1] - self.bases[0]
        return unit(span - self.ahead * (span @ self.ahead))

    @property
    def is_clenched(self) -> bool:
        """Whether their tips point back at the palm."""
        ends = unit([each.axis[0] - point_at(each.axis, 0.25 * each.length) for each in self.tubes])
        turns = (ends * [each.direction for each in self.tubes]).sum(axis=1)
        return bool(np.median(turns) < _CLENCHED)

    @property
    def is_pressed(self) -> bool:
        """Whether their tips are nearer than their bases to the middle of what they grow from."""
        graph = self.tubes[0].graph
        near = np.isfinite(graph.distances(int(self.tubes[0].nodes[0]), 3 * self.length))
        middle = np.average(graph.points[near], axis=0, weights=graph.areas[near])
        ends = np.array([each.axis[[0, -1]] for each in self.tubes])
        return bool(np.median(np.diff(np.linalg.norm(ends - middle, axis=2))) > 0)

    @cached_property
    def overdue(self) -> Array:
        """How much sooner than the others each one ends, where it is fused to a neighbour."""
        levels = (self.bases - self.bases[0]) @ self.ahead
        levels[-1] += self.radius * (len(self.tubes) == 4)  # A little finger starts further back.
        return np.asarray(np.maximum(levels - levels.min() - _UNEVEN * self.radius, 0))

    @cached_property
    def misfit(self) -> float:
        """How unlike a row of fingers or toes they are. Zero is like one."""
        steps, directions = np.diff(self.bases, axis=0), [each.direction for each in self.tubes]
        radii = np.array([each.radius for each in self.tubes])
        gaps, widths = steps @ self.across, radii[1:] + radii[:-1]
        aside = np.linalg.norm(steps - np.outer(gaps, self.across), axis=1)
        return (
            _beyond(gaps / widths, 0.6, 2.0, 0.3)
            + _beyond(aside / widths, 0, 1.1, 0.5)
            + _beyond(radii / self.radius, 0.65, 1.45, 0.2)
            + _beyond([each.length / self.length for each in self.tubes], 0.5, 1.5, 0.2)
            + _beyond((np.array(directions[1:]) * directions[:-1]).sum(axis=1), 0.6, 1, 0.25)
        )


@dataclass(frozen=True, eq=False)
class Reading:
    """Some tubes, taken for the digits of a hand."""

    thumb: Tube
    fingers: Row
    """From the index on."""
    others: tuple[Tube, ...]

    @property
    def digits(self) -> tuple[Tube, ...]:
        """The thumb, and then the fingers."""
        return self.thumb, *self.fingers.tubes

    @cached_property
    def set_back(self) -> float:
        """How far the thumb's base is from the fingers' row. Curled, they do not show which way."""
        offset = self.thumb.base - self.fingers.bases[0]
        return float(np.linalg.norm(np.cross(offset, self.fingers.across)))

    @cached_property
    def misfit(self) -> float:
        """How unlike a hand they are. A further digit that is left over counts against them.

        Otherwise a whole body would be a hand, with its legs as fingers and an arm as its thumb.
        """
        row, thumb, width = self.fingers, self.thumb, 2 * self.fingers.radius
        offset = thumb.base - row.bases[0]
        reach = 1.5 * (float(np.linalg.norm(offset)) + width)
        spare = sum(
            0.4 < each.radius / row.radius < 1.7
            and each.length > max(0.5 * row.length, 3 * each.radius)
            and float(np.linalg.norm(each.base - row.bases, axis=1).min()) < reach
            for each in self.others
        )
        return (
            row.misfit
            + 1.5 * spare
            + _beyond(self.set_back / width, 1.2, 7, 0.4)
            + _beyond(offset @ row.ahead / self.set_back, -1, 0.3, 0.2)
            + _beyond(offset @ row.across / width, -4, 0.7, 0.5)
            + _beyond(np.linalg.norm(offset) / row.length, 0.35, 2.2, 0.25)
            + _beyond(thumb.radius / row.radius, 0.65, 2.0, 0.25)
            + _beyond(thumb.length / row.length, 0.3, 1.5, 0.15)
            + _beyond(thumb.direction @ row.ahead, -0.5, 1, 0.25)
            + _beyond(row.length / width, 1.5, 12 if len(row.tubes) == 4 else 7, 0.3)
        )

    @property
    def is_hand(self) -> bool:
        """Whether there is little doubt that they are a hand."""
        return self.misfit < _DOUBT

    @property
    def is_nearly_hand(self) -> bool:
        """Whether they may be a hand whose fingers are fused here and there."""
        is_slender = self.fingers.length > 4 * self.fingers.radius
        return len(self.digits) > 3 and is_slender and self.misfit < 4 * _DOUBT

    @property
    def score(self) -> float:
        """Higher for more digits and a better fit."""
        return len(self.digits) - self.misfit

    @cached_property
    def is_fused(self) -> bool:
        """Whether a tube is as wide as two fingers, or they part only near their tips."""
        row = self.fingers
        widths = np.array([each.width(row.across) for each in row.tubes])
        depths = np.array([each.width(crossed(row.across, row.ahead)) for each in row.tubes])
        is_double = (widths > 1.6 * widths.min()) | (widths > 1.8 * depths)
        inner = [each.length for each in row.tubes[1:-1]]
        is_stunted = min(inner, default=np.inf) < 0.65 * max(each.length for each in row.tubes)
        is_wide = len(row.tubes) < 4 and bool(is_double.any())
        is_stunted |= len(inner) == 2 and row.tubes[-1].length > 1.08 * max(inner)
        is_stunted |= row.overdue.max() > 1.5 * row.radius
        return is_wide or is_stunted or row.length < 0.6 * self.set_back


def best_reading(tubes: Sequence[Tube]) -> Reading | None:
    """Return the best way to take some tubes for a thumb and two to four fingers."""
    readings = [
        Reading(thumb, fingers, tuple(each for each in rest if each is not thumb))
        for row in rows(tubes, (2, 3, 4))
        for rest in [[each for each in tubes if each not in row.tubes]]
        for fingers in (row, Row(row.tubes[::-1]))
        for thumb in rest
        if np.linalg.norm(thumb.base - fingers.bases[0])
        <= np.linalg.norm(thumb.base - fingers.bases[-1])
    ]
    return max(readings, key=lambda each: each.score, default=None)


def are_toes(tubes: Sequence[Tube]) -> bool:
    """Whether four or five short tubes stand in one row, with no thumb set apart from them."""
    short = [row for row in rows(tubes, (4, 5)) if row.length < 5 * row.radius]
    if any(len(row.tubes) == 5 and row.misfit < 4 * _DOUBT for row in short):
        return True
    if not any(row.misfit < 2 * _DOUBT for row in short):
        return False
    best = best_reading(tubes)
    return best is None or best.set_back < 4 * best.fingers.radius


def are_clenched(tubes: Sequence[Tube]) -> bool:
    """Whether three or four tubes stand in a row, and are curled or pressed in as in a fist."""
    return any(row.is_clenched or row.is_pressed for row in rows(tubes, (3, 4)) if row.misfit < 3)


def rows(tubes: Sequence[Tube], sizes: Sequence[int]) -> Iterator[Row]:
    """Yield the sets of some sizes that could pass for a row."""
    tubes = sorted(tubes, key=lambda each: -each.length)[:_MOST_TUBES]
    for chosen in (each for size in sizes for each in combinations(tubes, size)):
        if not all(_are_alike(*pair) for pair in combinations(chosen, 2)):
            continue
        ahead = unit(np.sum([each.direction for each in chosen], axis=0))
        bases = np.array([each.base for each in chosen])
        bases -= bases.mean(axis=0)
        across = np.linalg.svd(bases - np.outer(bases @ ahead, ahead))[2][0]
        row = Row(tuple(chosen[place] for place in np.argsort(bases @ across)))
        if row.misfit < 6 * _DOUBT:
            yield row


def _are_alike(one: Tube, other: Tube) -> bool:
    small, large = sorted((one.radius, other.radius))
    return large < 2.5 * small and dist(one.base, other.base) < 16 * large


def _beyond(values: ArrayLike, low: float, high: float, slack: float) -> float:
    """Return the squares of how far values lie outside a range, in units of ``slack``."""
    return float((((np.clip(values, low, high) - values) / slack) ** 2).sum())
