"""The algebra of single numbers that carry their derivatives: the rules' Jacobian, for solvers."""

from dataclasses import dataclass

from .curve import Curve
from .transforms import Array


@dataclass(slots=True)
class Sloped:
    """A value, and its derivative by each unknown."""

    value: float
    slope: Array

    def __add__(self, other: "Sloped") -> "Sloped":
        return Sloped(self.value + other.value, self.slope + other.slope)

    def __mul__(self, other: "Sloped | float") -> "Sloped":
        if isinstance(other, Sloped):
            return Sloped(
                self.value * other.value, self.slope * other.value + other.slope * self.value
            )
        return Sloped(self.value * other, self.slope * other)


class Slopes:
    """On a bound, a value has the slope of the inside, so that a solver can leave the bound."""

    def clamp(self, value: Sloped, low: float, high: float) -> Sloped:
        if low <= value.value <= high:
            return value
        return Sloped(min(max(value.value, low), high), value.slope * 0.0)

    def lookup(self, curve: Curve, at: Sloped) -> Sloped:
        value, slope = curve.value_and_slope(at.value)
        return Sloped(value, at.slope * slope)

    def lookup_by_sign(self, sign: Sloped, above: Curve, below: Curve, at: Sloped) -> Sloped:
        return self.lookup(above if sign.value > 0 else below, at)

    def blend(self, start: Sloped, end: Sloped, by: Sloped, low: float, high: float) -> Sloped:
        t = min(max((by.value - low) / (high - low), 0.0), 1.0)
        share, rise = t * t * (3 - 2 * t), end.value - start.value
        turn = rise * 6 * t * (1 - t) / (high - low)
        slope = start.slope * (1 - share) + end.slope * share + by.slope * turn
        return Sloped(start.value + rise * share, slope)
