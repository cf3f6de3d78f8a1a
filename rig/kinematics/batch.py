"""Points on a mechanism and their Jacobian by its controls, for many poses at once.

The rules run on sparse dual numbers, which gives each axis's angle and its derivatives by the few
controls that move it. A point's derivative by an angle is direction x (point - pivot), and the
chain rule joins the two.

Values are (batch, controls) radians. Points are (points, 3, batch) in the skeleton's space, which
for a hand is the hand model's, in metres. The axes and rules are those of van Nierop et al. 2007,
sections 6.1 and 6.3. Differentiating them is our own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .curve import Curve
from .mechanism import Mechanism
from .transforms import Array, cross_matrix


@dataclass(slots=True)
class _SparseDual:
    """Values, and their derivatives by the few controls that they depend on."""

    value: Array
    partials: Mapping[int, Array | float]

    def __add__(self, other: "_SparseDual") -> "_SparseDual":
        keys = {*self.partials, *other.partials}
        sums = {key: self.partials.get(key, 0.0) + other.partials.get(key, 0.0) for key in keys}
        return _SparseDual(self.value + other.value, sums)

    def __mul__(self, other: "_SparseDual | float") -> "_SparseDual":
        if not isinstance(other, _SparseDual):
            return self.through(self.value * other, other)
        product = self.value * other.value
        return self.through(product, other.value) + other.through(0 * product, self.value)

    def through(self, value: Array, derivative: Array | float) -> "_SparseDual":
        """Return a function of this, given the function's value and derivative."""
        return _SparseDual(value, {key: each * derivative for key, each in self.partials.items()})


class _SparseDuals:
    """The algebra of those. On a bound, a value has the derivative of the inside."""

    def clamp(self, value: _SparseDual, low: float, high: float) -> _SparseDual:
        held = np.clip(value.value, low, high)
        return value.through(held, (held == value.value) * 1.0)

    def lookup(self, curve: Curve, at: _SparseDual) -> _SparseDual:
        return at.through(*curve.values_and_derivatives(at.value))

    def lookup_by_sign(
        self, sign: _SparseDual, above: Curve, below: Curve, at: _SparseDual
    ) -> _SparseDual:
        one, other = (each.values_and_derivatives(at.value) for each in (above, below))
        return at.through(*np.where(sign.value > 0, one, other))

    def blend(
        self, start: _SparseDual, end: _SparseDual, by: _SparseDual, low: float, high: float
    ) -> _SparseDual:
        t = np.clip((by.value - low) / (high - low), 0.0, 1.0)
        share = by.through(t * t * (3 - 2 * t), 6 * t * (1 - t) / (high - low))
        return start + (end + start * -1.0) * share


class Points:
    """Points that ride on segments, as a function of the controls. The batch axis is last."""

    def __init__(self, mechanism: Mechanism, segments: Sequence[str], points: Array) -> None:
        self._mechanism, self._segments, self._points = mechanism, segments, points
        lines = [mechanism.skeleton.lineage(name) for name in segments]
        self._moved = {
            name: [n for n, line in enumerate(lines) if any(axis in each.axes for each in line)]
            for name, axis in mechanism.skeleton.axes.items()
        }

    def __call__(self, values: Array) -> tuple[Array, NDArray[np.float32]]:
        """Return (points, 3, batch) places and their (controls, points, 3, batch) Jacobian."""
        controls, count = self._mechanism.controls, len(values)
        known = {name: _SparseDual(values[:, n], {n: 1.0}) for n, name in enumerate(controls)}
        angles = self._mechanism.constrain(known, _SparseDuals())
        start = np.broadcast_to(np.eye(3)[..., None], (3, 3, count)), np.zeros((3, count))
        frames: dict[str | None, tuple[Array, Array]] = {None: start}
        hinges = []
        for segment in self._mechanism.skeleton.segments:
            rotation, place = frames[segment.parent]
            for axis in (each for each in segment.axes if self._moved[each.name]):
                angle = angles[axis.name]
                pivot = np.where(
                    angle.value > 0, axis.flexion_pivot[:, None], axis.extension_pivot[:, None]
                )
                centre = place + (rotation * pivot).sum(axis=1)
                hinges.append((axis.name, np.einsum("ijb,j->ib", rotation, axis.direction), centre))
                cross = cross_matrix(axis.direction)
                own = cross[..., None] * np.sin(angle.value)
                own += (cross @ cross)[..., None] * (1 - np.cos(angle.value))
                rotation = rotation + np.einsum("ijb,jkb->ikb", rotation, own)
                place = centre - (rotation * pivot).sum(axis=1)
            frames[segment.name] = rotation, place
        places = np.array(
            [
                frames[name][1] + np.einsum("ijb,j->ib", frames[name][0], point)
                for name, point in zip(self._segments, self._points, strict=True)
            ]
        )
        jacobian = np.zeros((len(controls), *places.shape), dtype=np.float32)
        for name, (x, y, z), centre in hinges:
            moved = self._moved[name]
            a, b, c = (places[moved] - centre).transpose(1, 0, 2)
            speeds = np.stack([y * c - z * b, z * a - x * c, x * b - y * a], axis=1)
            for control, derivative in angles[name].partials.items():
                jacobian[control, moved] += speeds * derivative
        return places, jacobian
