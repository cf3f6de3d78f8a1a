"""The hand as data: a joint table and a constraint table.

The joint table describes a right hand with straight digits: origin at the wrist, +X ulnar,
+Y distal, +Z dorsal. Metres and radians.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...kinematics.axis import Lock
from ...kinematics.constraints import Coupling, Rule
from ...kinematics.transforms import Array, Vector


@dataclass(frozen=True)
class AxisRow:
    """One natural joint axis, placed on the straight segment that it carries."""

    name: str
    turn: Literal["x", "z"]
    """x flexes towards the palm and z abducts radially."""
    low: float
    high: float
    neutral: float = 0.0
    """The relaxed angle. Like the end range, it counts from the straight digit."""
    obliquity: float = 0.0
    """How far the axis leans from square, towards the fingertip. Not zero: conical motion."""
    twist: float = 0.0
    """How far the axis is turned about the bone: its structural orientation."""
    shift: float = 0.0
    """The ovoid shift: the distance between the pivots of extension and flexion."""
    lock: Lock = "DORSAL"
    offset: float = 0.0
    """Where the axis crosses the bone, from the segment's head."""


@dataclass(frozen=True)
class Sphere:
    """A sphere that fills part of a segment's flesh."""

    centre: Vector
    """In the segment's frame: X towards the thumb, Y along the bone, Z towards the palm."""
    radius: float


@dataclass(frozen=True)
class SegmentRow:
    """One bone, or one skin motor, and the joint to its parent."""

    name: str
    parent: str | None
    head: Vector
    tail: Vector
    palm: Vector
    """The direction that the segment's palm side faces, in which it flexes."""
    axes: tuple[AxisRow, ...] = ()
    motor: bool = False
    """A skin motor is a lever under the skin that makes a bulge, and no part of the anatomy."""
    flesh: tuple[Sphere, ...] = ()
    """A character's own thickness, from the head on. Without it, the digit's width stands in."""


@dataclass(frozen=True)
class DigitRow:
    """A thumb or a finger."""

    name: str
    segments: tuple[str, ...]
    """From the metacarpal to the tip."""
    width: float
    """Across the first interphalangeal joint."""


@dataclass(frozen=True)
class HandTable:
    """All that there is to know about one hand."""

    length: float
    """From the wrist crease to the tip of the straight middle finger."""
    breadth: float
    """Across the four knuckles."""
    segments: tuple[SegmentRow, ...]
    digits: tuple[DigitRow, ...]
    rules: tuple[Rule, ...]
    relaxed: bool = False
    """Whether the joints that have controls may pass their end ranges."""
    is_tailored: bool = False
    """Whether it was measured on a character, so that its flesh is its own and not presumed."""

    def stretch_to(self, length: float, breadth: float) -> Array:
        """Return the factors on X, Y and Z that give another size. Depth goes with breadth."""
        return np.array([breadth / self.breadth, length / self.length, breadth / self.breadth])

    def resized(self, length: float, breadth: float) -> "HandTable":
        """Return the same hand at another size."""
        across, along, _ = self.stretch_to(length, breadth).tolist()

        def stretched(vector: Vector) -> Vector:
            return (vector[0] * across, vector[1] * along, vector[2] * across)

        segments = tuple(
            replace(
                row,
                head=stretched(row.head),
                tail=stretched(row.tail),
                palm=stretched(row.palm),
                axes=tuple(
                    replace(axis, shift=axis.shift * along, offset=axis.offset * along)
                    for axis in row.axes
                ),
                flesh=tuple(Sphere(stretched(b.centre), b.radius * across) for b in row.flesh),
            )
            for row in self.segments
        )
        digits = tuple(replace(digit, width=digit.width * across) for digit in self.digits)
        return replace(self, length=length, breadth=breadth, segments=segments, digits=digits)

    def with_hinges(self) -> "HandTable":
        """Return the hand with a plain hinge for each axis of a phalanx.

        As in the paper's section 8, the metacarpals' joints and the constraints stay as they are.
        """
        phalanges = {name for digit in self.digits for name in digit.segments[1:]}

        def plain(row: SegmentRow) -> SegmentRow:
            axes = tuple(replace(axis, obliquity=0.0, twist=0.0, shift=0.0) for axis in row.axes)
            return replace(row, axes=axes) if row.name in phalanges else row

        return replace(self, segments=tuple(map(plain, self.segments)))

    def without_motors(self) -> "HandTable":
        """Return the hand without its skin motors, which only our own skin needs."""
        return self.keeping(row.name for row in self.segments if not row.motor)

    def keeping(self, names: Iterable[str], *, fixed: Collection[str] = ()) -> "HandTable":
        """Return the hand with only some segments, and with no joint for the ``fixed`` ones."""
        kept = set(names)
        segments = tuple(
            replace(row, axes=()) if row.name in fixed else row
            for row in self.segments
            if row.name in kept
        )
        axes = {axis.name for row in segments for axis in row.axes}
        known: set[str] = set()
        rules = []
        for rule in (rule for rule in self.rules if rule.axis in axes):
            if isinstance(rule, Coupling):
                rule = replace(rule, terms=tuple(t for t in rule.terms if t.source in known))
            known |= {rule.axis, getattr(rule, "control", rule.axis)}
            rules.append(rule)
        digits = tuple(
            replace(digit, segments=tuple(name for name in digit.segments if name in kept))
            for digit in self.digits
            if digit.segments[1] in kept
        )
        return replace(self, segments=segments, digits=digits, rules=tuple(rules))
