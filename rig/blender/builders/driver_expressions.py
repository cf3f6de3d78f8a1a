"""The algebra that turns constraint rules into Blender's simple expressions.

Simple expressions run without Python, so they need no add-on and no Auto Run. They cannot read a
curve: a driver's own F-curve does that, after its expression.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...kinematics.curve import Curve

Key = tuple[float, float, float, float]
"""A point of a driver's F-curve: x, y, and the slopes to its left and right."""


@dataclass(frozen=True)
class Channel:
    """The turn of a bone about its X axis, or a custom property of the rig."""

    name: str
    is_bone: bool = True


@dataclass(frozen=True)
class Formula:
    """An expression over channels, then a curve if it has one.

    ``text`` has a ``{}`` for each of ``channels``. The bounds let clamps that can never act be
    left out, which keeps expressions under Blender's 255 characters.
    """

    text: str
    channels: tuple[Channel, ...]
    algebra: "Formulas"
    low: float = -math.inf
    high: float = math.inf
    keys: tuple[Key, ...] = ()

    def __add__(self, other: "Formula") -> "Formula":
        left, right = self.plain(), other.plain()
        return left.combined(f"({left.text}+{right.text})", right).within(
            left.low + right.low, left.high + right.high
        )

    def __mul__(self, other: "Formula | float") -> "Formula":
        if isinstance(other, Formula):
            left, right = self.plain(), other.plain()
            product = left.combined(f"{left.text}*{right.text}", right)
            ends = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        elif other == 1:
            return self
        else:
            product = self.wrapped(f"%s*{number(other)}")
            ends = [self.low * other, self.high * other]
        return product.within(min(ends), max(ends))

    def plain(self) -> "Formula":
        """Return a formula for the same value that has no curve, and so can be built upon."""
        return self.algebra.stored(self) if self.keys else self

    def wrapped(self, template: str) -> "Formula":
        """Return ``template`` with this formula in place of its ``%s``."""
        inner = self.plain()
        return Formula(template % inner.text, inner.channels, self.algebra)

    def combined(self, text: str, *others: "Formula") -> "Formula":
        """Return ``text``, which uses this formula's channels and then those of the others."""
        channels = sum((other.channels for other in others), self.channels)
        return Formula(text, channels, self.algebra)

    def within(self, low: float, high: float) -> "Formula":
        """Return the same formula, known to stay between two bounds."""
        return replace(self, low=low, high=high)


def number(value: float) -> str:
    """Write a number as briefly as single precision allows."""
    return f"{float(value):.8g}"


class Formulas:
    """The algebra of formulas. ``store`` drives a spare channel with a formula, and returns it."""

    def __init__(self, store: Callable[[Formula], Channel]) -> None:
        self._store = store
        self._stored: dict[Formula, Channel] = {}

    def read(self, channel: Channel) -> Formula:
        """Return the formula of a channel's value."""
        return Formula("{}", (channel,), self)

    def stored(self, formula: Formula) -> Formula:
        """Return a formula that reads this one from a channel of its own."""
        if formula not in self._stored:
            self._stored[formula] = self._store(formula)
        return self.read(self._stored[formula]).within(formula.low, formula.high)

    def clamp(self, value: Formula, low: float, high: float) -> Formula:
        if low <= value.low and value.high <= high:
            return value
        clamped = value.wrapped(f"clamp(%s,{number(low)},{number(high)})")
        return clamped.within(max(low, value.low), min(high, value.high))

    def lookup(self, curve: Curve, at: Formula) -> Formula:
        if len(curve.x) > 2:
            return replace(at.plain(), keys=_keys(curve)).within(*curve.bounds)
        slope = float(curve.tangents[0])
        intercept = curve.y[0] - slope * curve.x[0]
        line = self.clamp(at, *curve.x).wrapped(f"(%s*{number(slope)}+{number(intercept)})")
        return line.within(*curve.bounds)

    def lookup_by_sign(self, sign: Formula, above: Curve, below: Curve, at: Formula) -> Formula:
        # One F-curve holds both curves side by side, far enough apart for ``at`` to miss the other.
        sign, at = sign.plain(), at.plain()
        span = (at.low, at.high, *above.x, *below.x)
        apart = math.ceil(max(span) - min(span)) + 1
        either = at.combined(f"{at.text}+({apart} if {sign.text}>0 else 0)", sign)
        below_keys, above_keys = _keys(below), _keys(above, apart)
        hold = (
            (max(span) + 0.25, below.y[-1], 0.0, 0.0),
            (min(span) + apart - 0.25, above.y[0], 0.0, 0.0),
        )
        bounds = (*above.bounds, *below.bounds)
        return replace(either, keys=below_keys + hold + above_keys).within(min(bounds), max(bounds))

    def blend(self, start: Formula, end: Formula, by: Formula, low: float, high: float) -> Formula:
        start, end, by = start.plain(), end.plain(), by.plain()
        text = f"lerp({start.text},{end.text},smoothstep({number(low)},{number(high)},{by.text}))"
        return start.combined(text, end, by).within(
            min(start.low, end.low), max(start.high, end.high)
        )


def _keys(curve: Curve, shift: float = 0.0) -> tuple[Key, ...]:
    """Return a curve's keys, flat on their outer sides so that the end values hold."""
    inner = curve.tangents.tolist()
    return tuple(
        zip(
            [x + shift for x in curve.x],
            curve.y,
            [0.0, *inner[1:]],
            [*inner[:-1], 0.0],
            strict=True,
        )
    )
