"""Forward-mode automatic differentiation of the constraint rules, for one pose.

A dual number carries a value and its (unknowns,) gradient. Running the rules of ``constraints`` on
dual numbers gives each axis's angle and its row of the Jacobian by the controls, both exactly.
"""

from dataclasses import dataclass

from .curve import Curve
from .transforms import Array


@dataclass(slots=True)
class Dual:
    """A value, and its derivative by each unknown."""

    value: float
    gradient: Array

    def __add__(self, other: "Dual") -> "Dual":
        return Dual(self.value + other.value, self.gradient + other.gradient)

    def __mul__(self, other: "Dual | float") -> "Dual":
        if isinstance(other, Dual):
            return Dual(
                self.value * other.value, self.gradient * other.value + other.gradient * self.value
            )
        return Dual(self.value * other, self.gradient * other)


class Duals:
    """On a bound, a value has the gradient of the inside, so that a solver can leave the bound."""

    def clamp(self, value: Dual, low: float, high: float) -> Dual:
        if low <= value.value <= high:
            return value
        return Dual(min(max(value.value, low), high), value.gradient * 0.0)

    def lookup(self, curve: Curve, at: Dual) -> Dual:
        value, derivative = curve.value_and_derivative(at.value)
        return Dual(value, at.gradient * derivative)

    def lookup_by_sign(self, sign: Dual, above: Curve, below: Curve, at: Dual) -> Dual:
        return self.lookup(above if sign.value > 0 else below, at)

    def blend(self, start: Dual, end: Dual, by: Dual, low: float, high: float) -> Dual:
        t = min(max((by.value - low) / (high - low), 0.0), 1.0)
        share, rise = t * t * (3 - 2 * t), end.value - start.value
        rate = rise * 6 * t * (1 - t) / (high - low)
        gradient = start.gradient * (1 - share) + end.gradient * share + by.gradient * rate
        return Dual(start.value + rise * share, gradient)
