"""Cubic splines: the curve of a constraint table, and Hermite and monotone interpolation."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..errors import BadValueError
from .transforms import Array


@dataclass(frozen=True)
class Curve:
    """Passes through every point (x, y). Two points make a straight line."""

    x: tuple[float, ...]
    y: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.x) < 2 or len(self.x) != len(self.y) or min(np.diff(self.x)) <= 0:
            raise BadValueError("a curve needs two or more points, with x rising")

    @cached_property
    def tangents(self) -> Array:
        """The tangent at each point: that of the chord between its neighbours."""
        x, y = (np.array([each[0], *each, each[-1]]) for each in (self.x, self.y))
        return np.asarray((y[2:] - y[:-2]) / (x[2:] - x[:-2]))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Values that the curve never passes: the hull of its Bezier points."""
        y, third = np.array(self.y), np.diff(self.x) / 3
        hull = np.concatenate(
            [y, y[:-1] + self.tangents[:-1] * third, y[1:] - self.tangents[1:] * third]
        )
        return float(hull.min()), float(hull.max())

    def __call__(self, at: ArrayLike) -> Array:
        held = np.minimum(np.maximum(at, self.x[0]), self.x[-1])
        start, a, b, c, d = self._cubics.take(self._cubics[0, 1:].searchsorted(held, "right"), 1)
        t = held - start
        return np.asarray(a + t * (b + t * (c + t * d)))

    @cached_property
    def _cubics(self) -> Array:
        """Each span's start, and its four coefficients from there."""
        widths, tangents = np.diff(self.x), self.tangents
        chords = np.diff(self.y) / widths
        square = (3 * chords - 2 * tangents[:-1] - tangents[1:]) / widths
        cube = (tangents[:-1] + tangents[1:] - 2 * chords) / widths**2
        return np.array([self.x[:-1], self.y[:-1], tangents[:-1], square, cube])

    def values_and_derivatives(self, at: Array) -> tuple[Array, Array]:
        """Return many values and their derivatives."""
        held = np.minimum(np.maximum(at, self.x[0]), self.x[-1])
        start, a, b, c, d = self._cubics.take(self._cubics[0, 1:].searchsorted(held, "right"), 1)
        t = held - start
        return a + t * (b + t * (c + t * d)), (b + t * (2 * c + 3 * t * d)) * (held == at)

    def value_and_derivative(self, at: float) -> tuple[float, float]:
        """Return one value and its derivative, in a tenth of the time that numpy would take."""
        x, y = self.x, self.y
        if not x[0] <= at <= x[-1]:
            return y[0 if at < x[0] else -1], 0.0
        left = min(bisect_right(x, at), len(x) - 1) - 1
        width, rise = x[left + 1] - x[left], y[left + 1] - y[left]
        t = (at - x[left]) / width
        start, end = (tangent * width - rise for tangent in self.tangents[left : left + 2].tolist())
        bend = (1 - t) * start - t * end
        tangent = rise + (1 - 2 * t) * bend - t * (1 - t) * (start + end)
        return y[left] + t * rise + t * (1 - t) * bend, tangent / width


def hermite(knots: Array, values: Array, tangents: Array, at: ArrayLike) -> Array:
    """Evaluate a cubic Hermite spline, holding its end values.

    ``knots`` is (k,), ``values`` and ``tangents`` are (k, *value shape), and the result is
    (*shape of ``at``, *value shape).
    """
    x = np.minimum(np.maximum(np.asarray(at, dtype=float), knots[0]), knots[-1])
    left = knots[1:-1].searchsorted(x, side="right")
    right, start = left + 1, knots[left]
    width = knots[right] - start
    t = (x - start) / width
    if values.ndim > 1:
        spare_axes = (..., *[None] * (values.ndim - 1))
        width, t = np.asarray(width)[spare_axes], np.asarray(t)[spare_axes]
    first, rest = values.take(left, 0), 1 - t
    rise = values.take(right, 0) - first
    leaving, arriving = tangents.take(left, 0) * width, tangents.take(right, 0) * width
    bend = rest * (leaving - rise) - t * (arriving - rise)
    return np.asarray(first + t * rise + t * rest * bend)


def monotone_spline(knots: Sequence[float], values: Array, at: ArrayLike) -> Array:
    """Interpolate (knots, ...) values smoothly and with no overshoot, so that contacts hold."""
    x = np.array(knots, dtype=float)
    chords = (np.diff(values, axis=0).T / np.diff(x)).T
    inner = monotone_tangents(chords[:-1], chords[1:])
    return hermite(x, values, np.concatenate([chords[:1], inner, chords[-1:]]), at)


def monotone_tangents(before: Array, after: Array) -> Array:
    """Return the tangents between chords that overshoot neither (Fritsch and Butland 1984)."""
    product, total = before * after, before + after
    return np.asarray(np.divide(2 * product, total, out=np.zeros_like(total), where=product > 0))
