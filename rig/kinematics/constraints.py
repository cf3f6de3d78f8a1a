"""The kinds of constraint of van Nierop et al. 2007, section 6.3: how controls turn axes.

Each rule is written once, against an ``Algebra``. Run on arrays it gives angles; run on formulas
it gives the rig's drivers. Every angle counts from the relaxed pose.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self, TypeAlias, TypeVar

import numpy as np

from .curve import Curve
from .transforms import Array


class Number(Protocol):
    """What a rule may do to a value without asking the algebra."""

    def __add__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self | float, /) -> Self: ...


Value = TypeVar("Value", bound=Number)


class Algebra(Protocol[Value]):
    """The operations that rules need besides sums and products."""

    def clamp(self, value: Value, low: float, high: float) -> Value:
        """Hold ``value`` between two bounds."""

    def lookup(self, curve: Curve, at: Value) -> Value:
        """Read a curve."""

    def lookup_by_sign(self, sign: Value, above: Curve, below: Curve, at: Value) -> Value:
        """Read ``above`` where ``sign`` is positive, and ``below`` elsewhere."""

    def blend(self, start: Value, end: Value, by: Value, low: float, high: float) -> Value:
        """Pass smoothly from ``start``, with ``by`` at ``low``, to ``end``, with it at ``high``."""


class Arrays:
    """The algebra of numpy arrays."""

    def clamp(self, value: Array, low: float, high: float) -> Array:
        return np.asarray(np.minimum(np.maximum(value, low), high))  # Quicker than clip.

    def lookup(self, curve: Curve, at: Array) -> Array:
        return curve(at)

    def lookup_by_sign(self, sign: Array, above: Curve, below: Curve, at: Array) -> Array:
        return np.where(sign > 0, above(at), below(at))

    def blend(self, start: Array, end: Array, by: Array, low: float, high: float) -> Array:
        t = self.clamp((by - low) / (high - low), 0.0, 1.0)
        return start + (end - start) * t * t * (3 - 2 * t)


@dataclass(frozen=True)
class Free:
    """An axis that its control turns directly."""

    axis: str
    control: str

    @property
    def sources(self) -> tuple[str, ...]:
        """The controls and axes that it reads."""
        return (self.control,)

    def angle(self, known: Mapping[str, Value], algebra: Algebra[Value]) -> Value:
        return known[self.control]


@dataclass(frozen=True)
class SpreadLimit:
    """An abduction axis, whose range narrows as the joint flexes.

    The control is what is asked for, and the curve of that side gives the share that is granted.
    """

    axis: str
    control: str
    flexion: str
    """The axis that the two curves are read at."""
    sign: float
    """1 where a positive control is radial, -1 where it is ulnar."""
    radial: Curve
    ulnar: Curve

    @property
    def sources(self) -> tuple[str, ...]:
        """The controls and axes that it reads."""
        return self.control, self.flexion

    def angle(self, known: Mapping[str, Value], algebra: Algebra[Value]) -> Value:
        asked = known[self.control] * self.sign
        return asked * algebra.lookup_by_sign(asked, self.radial, self.ulnar, known[self.flexion])


@dataclass(frozen=True)
class Habit:
    """A finger joint that follows its knuckle: one way when together, another when apart."""

    axis: str
    control: str
    """The offset that is added to the habit."""
    flexion: str
    """The axis that the two curves are read at."""
    spread: str
    """The control that chooses between them."""
    together: float
    apart: float
    """The values of ``spread`` at which the containing and the getting curve hold alone."""
    containing: Curve
    getting: Curve

    @property
    def sources(self) -> tuple[str, ...]:
        """The controls and axes that it reads."""
        return self.control, self.flexion, self.spread

    def angle(self, known: Mapping[str, Value], algebra: Algebra[Value]) -> Value:
        containing = algebra.lookup(self.containing, known[self.flexion])
        getting = algebra.lookup(self.getting, known[self.flexion])
        habit = algebra.blend(containing, getting, known[self.spread], self.together, self.apart)
        return habit + known[self.control]


@dataclass(frozen=True)
class Term:
    """One contribution to a coupled axis."""

    source: str
    """A control, or an axis whose rule comes earlier."""
    curve: Curve


@dataclass(frozen=True)
class Coupling:
    """An axis with no control, which follows others unconditionally."""

    axis: str
    terms: tuple[Term, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        """The controls and axes that it reads."""
        return tuple(term.source for term in self.terms)

    def angle(self, known: Mapping[str, Value], algebra: Algebra[Value]) -> Value:
        first, *rest = (algebra.lookup(term.curve, known[term.source]) for term in self.terms)
        return sum(rest, first)


Rule: TypeAlias = Free | SpreadLimit | Habit | Coupling
