"""A skeleton with its constraints: everything that turns controls into a pose.

The (..., controls) values are clamped to their limits. The rules then give the (..., axes) angles
in order, each clamped to its axis's range, and the skeleton gives (..., segments, 4, 4) transforms
from rest. Values and angles are radians from the relaxed pose. The rules are the constraints of van
Nierop et al. 2007, section 6.3.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .constraints import Algebra, Arrays, Coupling, Habit, Rule, SpreadLimit, Value
from .skeleton import Skeleton, Tweaks
from .transforms import Array


@dataclass(frozen=True)
class Control:
    """One value that an animator sets."""

    name: str
    axis: str
    low: float
    high: float
    sign: float = 1.0
    """-1 where a positive value turns the axis backwards."""


@dataclass(frozen=True, eq=False)
class Mechanism:
    """One rule for each axis of the skeleton, each after the axes that it reads."""

    skeleton: Skeleton
    rules: tuple[Rule, ...]

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Every control by name, in the order of the columns of an array of values."""
        controls = {}
        for rule in self.rules:
            if isinstance(rule, Coupling):
                continue
            axis = self.skeleton.axes[rule.axis]
            sign = rule.sign if isinstance(rule, SpreadLimit) else 1.0
            low, high = sorted((axis.low * sign, axis.high * sign))
            if isinstance(rule, Habit):  # An offset can cross the whole range from either end.
                low, high = low - high, high - low
            controls[rule.control] = Control(rule.control, rule.axis, low, high, sign)
        return controls

    def needed_for(self, axes: frozenset[str]) -> "Mechanism":
        """Return the mechanism with only the rules that these axes depend on, to ``constrain``."""
        needed, rules = set(axes), []
        for rule in reversed(self.rules):
            if rule.axis in needed or getattr(rule, "control", None) in needed:
                needed.update(rule.sources)
                rules.append(rule)
        return Mechanism(self.skeleton, tuple(reversed(rules)))

    def constrain(self, values: Mapping[str, Value], algebra: Algebra[Value]) -> dict[str, Value]:
        """Return the angle of every rule's axis, by name, with all end ranges held."""
        known = {
            name: algebra.clamp(values[name], control.low, control.high)
            for name, control in self.controls.items()
        }
        for rule in self.rules:
            axis = self.skeleton.axes[rule.axis]
            known[rule.axis] = algebra.clamp(rule.angle(known, algebra), axis.low, axis.high)
        return {rule.axis: known[rule.axis] for rule in self.rules}

    def angles(self, values: ArrayLike) -> Array:
        """Return the (..., axes) angles of (..., controls) values."""
        columns = np.moveaxis(np.asarray(values, dtype=float), -1, 0)
        angles = self.constrain(dict(zip(self.controls, columns, strict=True)), Arrays())
        return np.stack([angles[name] for name in self.skeleton.axes], axis=-1)

    def motions(self, values: ArrayLike, tweaks: Tweaks | None = None) -> Array:
        """Return (..., segments, 4, 4) transforms from rest to the pose of these values."""
        return self.skeleton.motions(self.angles(values), tweaks)
