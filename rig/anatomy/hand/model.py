"""From a hand's tables to the mechanism that numpy evaluates and the rig is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...errors import unknown
from ...kinematics.axis import Axis
from ...kinematics.constraints import Coupling
from ...kinematics.mechanism import Mechanism
from ...kinematics.skeleton import Segment, Skeleton, Tweaks
from ...kinematics.transforms import (
    Array,
    cross_matrix,
    frame,
    rotation,
    rotation_about,
    transform_points,
    unit,
)
from .table import AxisRow, DigitRow, HandTable, SegmentRow

Side: TypeAlias = Literal["L", "R"]
SIDES: tuple[Side, ...] = ("L", "R")
OTHER_SIDE: dict[Side, Side] = {"L": "R", "R": "L"}
DIGITS = ("thumb", "index", "middle", "ring", "little")
LANDMARK_COUNT = 21
RELAXED_BY = np.pi / 4
"""How much further a joint goes, each way, with the limits relaxed."""


@dataclass(frozen=True)
class Landmark:
    """One of MediaPipe's 21 points, as a place on a segment."""

    number: int
    segment: str
    along: float = 0.0
    """From 0 at the head to 1 at the tail."""


@dataclass(frozen=True, eq=False)
class HandModel:
    """One side of a hand, at rest in the relaxed pose, with the wrist at the origin."""

    table: HandTable
    side: Side = "R"
    mirrored: bool = False
    """Whether it lives in a mirrored object, where a left hand has a right one's shape."""

    @property
    def sign(self) -> int:
        """1 if the bones have the table's shape, and -1 if they have its mirror image."""
        return 1 if (self.side == "R") != self.mirrored else -1

    @cached_property
    def mechanism(self) -> Mechanism:
        """The skeleton and its constraints."""
        skeleton = relaxed_skeleton(self.table)
        return Mechanism(skeleton if self.sign > 0 else skeleton.mirrored(), self.table.rules)

    @cached_property
    def landmark_places(self) -> tuple[Landmark, ...]:
        """Where on the skeleton each landmark is. A missing digit has none."""
        places = [Landmark(0, self.table.segments[0].name)]
        for digit in self.table.digits:
            first = 1 + 4 * DIGITS.index(digit.name)
            chain = digit.segments if digit.name == "thumb" else digit.segments[1:]
            places += [Landmark(first + step, name) for step, name in enumerate(chain[:3])]
            if len(chain) == 2:
                places.append(Landmark(first + 2, chain[-1], 0.5))
            places.append(Landmark(first + 3, chain[-1], 1.0))
        return tuple(places)

    def digit(self, name: object) -> DigitRow:
        """Return one of the hand's digits, or list them."""
        for digit in self.table.digits:
            if digit.name == name:
                return digit
        raise unknown("digit", name, (digit.name for digit in self.table.digits))

    def last_segment(self, digit: str) -> Segment:
        """Return the segment whose tail is a digit's tip."""
        return self.mechanism.skeleton[self.digit(digit).segments[-1]]

    def sided(self, tweaks: Tweaks) -> Tweaks:
        """Convert tweaks between a pose, where they are a right hand's, and this side's bones."""
        sign = self.sign
        return {name: (x, y * sign, z * sign) for name, (x, y, z) in tweaks.items()}

    def landmarks(self, values: ArrayLike, tweaks: Tweaks | None = None) -> Array:
        """Return the (..., 21, 3) landmarks of (..., controls) values; NaN where there is none."""
        skeleton = self.mechanism.skeleton
        motions = self.mechanism.motions(values, self.sided(tweaks or {}))
        result = np.full((*motions.shape[:-3], LANDMARK_COUNT, 3), np.nan)
        for place in self.landmark_places:
            segment = skeleton[place.segment]
            result[..., place.number, :] = transform_points(
                motions[..., skeleton.index[place.segment], :, :],
                segment.point(place.along),
            )
        return result


def straight_frame(row: SegmentRow) -> Array:
    """Return a segment's (4, 4) frame in the straight hand."""
    along = unit(np.subtract(row.tail, row.head))
    return frame(row.head, x=cross_matrix(along) @ row.palm, y=along)


def joint_motion(axes: Sequence[AxisRow], angles: Sequence[float]) -> Array:
    """Return where angles from the relaxed pose put a segment, in its own straight frame."""
    row = SegmentRow("", None, (0, 0, 0), (0, 1, 0), (0, 0, 1), tuple(axes))
    skeleton = relaxed_skeleton(HandTable(1, 1, (row,), (), ()))
    return np.asarray(skeleton.motions(np.array(angles))[0] @ skeleton.segments[0].rest)


def relaxed_skeleton(table: HandTable) -> Skeleton:
    """Bend the straight hand of the table into the relaxed pose, from which angles count."""
    bends: dict[str | None, Array] = {None: np.eye(4)}
    loose = {rule.axis for rule in table.rules if table.relaxed and not isinstance(rule, Coupling)}
    segments = []
    for row in table.segments:
        straight, bend = straight_frame(row), bends[row.parent]
        axes = []
        for axis_row in row.axes:
            # Bending about the pivot that leads back to straight keeps the table's pose exact.
            flat = _place_axis(axis_row, bend @ straight)
            pivot = flat.extension_pivot if axis_row.neutral > 0 else flat.flexion_pivot
            bend = rotation_about(pivot, flat.direction, axis_row.neutral) @ bend
            axis = _place_axis(axis_row, bend @ straight)
            slack = RELAXED_BY if axis.name in loose else 0.0
            axes.append(replace(axis, low=axis.low - slack, high=axis.high + slack))
        bends[row.name] = bend
        length = float(np.linalg.norm(np.subtract(row.tail, row.head)))
        segments.append(
            Segment(row.name, row.parent, bend @ straight, length, tuple(axes), row.motor)
        )
    return Skeleton(tuple(segments))


def _place_axis(row: AxisRow, segment_frame: Array) -> Axis:
    along = segment_frame[:3, 1]
    square = segment_frame[:3, 0] if row.turn == "x" else -segment_frame[:3, 2]
    square = rotation(along, row.twist) @ square
    return Axis(
        name=row.name,
        centre=segment_frame[:3, 3] + along * row.offset,
        direction=square * np.cos(row.obliquity) + along * np.sin(row.obliquity),
        along=along,
        low=row.low - row.neutral,
        high=row.high - row.neutral,
        shift=row.shift,
        lock=row.lock,
    )
