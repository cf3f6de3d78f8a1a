"""The ways by which one digit can go from a key to its next, other than straight.

A detour passes through one or two breakdown poses. In each, the digit waits, hurries or keeps its
pace, and may stand clear: the thumb out to the side or in front of the palm, and a finger opened or
spread. The curves through them are those that Blender plays once the breakdowns are keyed.

Times are frames, and values are radians. The method is our own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...kinematics.curve import hermite, monotone_tangents
from ...kinematics.transforms import Array

# Tuning, by eye.
_KEEP = np.nan
_CLEAR = {
    "thumb": (
        ("oppose", "flex", "spread", "tip"),
        (-35, -20, 15, -20),
        (-42, _KEEP, 15, _KEEP),
        (15, -25, 15, -20),
        (55, -25, 15, -20),
        (_KEEP, -25, 15, -25),
        (_KEEP, _KEEP, 15, -25),
        (_KEEP, -25, _KEEP, _KEEP),
        (70, _KEEP, 15, _KEEP),
        (_KEEP, 54, -15, 40),
    ),
    "finger": (
        ("flex", "spread", "curl", "tip"),
        (-20, _KEEP, 0, 0),
        (-35, _KEEP, _KEEP, _KEEP),
        (_KEEP, _KEEP, -45, -25),
        (_KEEP, _KEEP, 40, 20),
        (_KEEP, 20, _KEEP, _KEEP),
        (_KEEP, -15, _KEEP, _KEEP),
        (-25, 15, 0, 0),
    ),
}
"""The degrees of the poses that a digit may lean towards, to stand clear of the others."""
_WHOLE_FRAMES = 4.0
"""In a span of fewer frames, breakdowns may lie on quarters of a frame."""
_NUDGE, _SHIFT = 0.1, 0.08
"""How far a variation strays: in radians, and as a share of the span."""
_BRISK = 1.5
"""How many times faster than the straight way a digit may go, and not seem to whip."""
_UNCHANGED = 0.01
"""A channel that stays within these radians of its own curve gets no breakdown."""

Easing = Callable[[Array], Array]
"""Maps the share of a span's time to the share of its change."""


@dataclass(frozen=True, eq=False)
class Span:
    """One digit between two of its keys."""

    digit: str
    names: Sequence[str]
    """The control or the joint of each channel."""
    ends: Array
    """(2,) frames."""
    straight: Callable[[Array], Array]
    """Returns the (frames, channels) values that it has without a detour."""
    values: Array
    """(2, channels) at the ends, as are the slopes."""
    slopes: Array
    limits: Array
    """(2, channels), which no detour passes further than the straight way does."""
    easings: Sequence[Easing | None]
    """For each channel that is no Bezier curve."""
    inner: Array
    """The frames of keys inside it that are no poses, and that a detour may use."""

    def snapped(self, frames: Array) -> Array:
        """Return the nearest frames inside the span at which a breakdown may lie."""
        step = 1.0 if np.ptp(self.ends) >= _WHOLE_FRAMES else min(0.25, np.ptp(self.ends) / 4)
        low, high = np.ceil(self.ends[0] / step + 0.45), np.floor(self.ends[1] / step - 0.45)
        return np.asarray(np.clip((frames / step).round(), low, high) * step)


@dataclass(frozen=True, eq=False)
class Detours:
    """Some detours of one span."""

    span: Span
    frames: Array
    """(detours, 2) of the breakdowns. They are the same where there is only one."""
    values: Array
    """(detours, 2, channels)"""
    changed: NDArray[np.bool_]
    """(detours, channels). The other channels keep their curves."""

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, number: int) -> "Detours":
        one = slice(number, number + 1)
        return Detours(self.span, self.frames[one], self.values[one], self.changed[one])

    def __add__(self, other: "Detours") -> "Detours":
        fields = zip(*((d.frames, d.values, d.changed) for d in (self, other)), strict=True)
        return Detours(self.span, *map(np.concatenate, fields))

    @property
    def counts(self) -> Array:
        """How many breakdowns each has, and how many of those are new keys, as (2, detours)."""
        used = np.column_stack([np.ones(len(self), bool), np.ptp(self.frames, axis=1) > 0])
        used &= self.changed.any(axis=1, keepdims=True)
        return np.array([used.sum(axis=1), (used & ~np.isin(self.frames, self.span.inner)).sum(1)])

    @property
    def whips(self) -> Array:
        """By how many radians a span each one's fastest part outruns the straight way's."""
        frames, values, _ = self.knots()
        turns = np.linalg.norm(np.diff(values, axis=1) * self.changed[:, None], axis=2)
        speeds = (turns / np.diff(frames)).max(axis=1) * np.ptp(self.span.ends)
        straight = np.linalg.norm(np.diff(self.span.values, axis=0))
        return np.asarray(np.maximum(speeds - _BRISK * straight - 1, 0))

    def knots(self) -> tuple[Array, Array, Array]:
        """Return the curves' (detours, 4) frames, and (detours, 4, channels) values and slopes.

        A breakdown has the slope that overshoots neither of its neighbours. A detour with only one
        ends in a spare knot.
        """
        span, count = self.span, len(self)
        frames = np.column_stack([[span.ends[0]] * count, self.frames, [span.ends[1]] * count])
        ends = np.broadcast_to(span.values, (count, *span.values.shape))
        values = np.concatenate([ends[:, :1], self.values, ends[:, 1:]], axis=1)
        single = self.frames[:, 0] == self.frames[:, 1]
        frames[single, 2:], values[single, 2] = span.ends[1] + np.arange(2), span.values[1]
        chords = np.diff(values, axis=1) / np.diff(frames)[..., None]
        slopes = np.empty_like(values)
        slopes[:, 1:3] = monotone_tangents(chords[:, :-1], chords[:, 1:])
        slopes[:, 0], slopes[:, 3], slopes[single, 2] = span.slopes[0], *span.slopes[[1, 1]]
        return frames, values, slopes

    def __call__(self, at: Array, straight: Array) -> Array:
        """Return the (detours, frames, channels) values, given the span's ``straight`` ones."""
        frames, values, slopes = self.knots()
        rows, left = np.arange(len(self))[:, None], (at[:, None] > frames[:, None, 1:3]).sum(axis=2)
        width = (frames[rows, left + 1] - frames[rows, left])[..., None]
        t = np.clip((at - frames[rows, left])[..., None] / width, 0, 1)
        first, rest = values[rows, left], 1 - t
        rise = values[rows, left + 1] - first
        leaving, arriving = slopes[rows, left] * width, slopes[rows, left + 1] * width
        found = first + t * rise + t * rest * (rest * (leaving - rise) - t * (arriving - rise))
        for n, easing in enumerate(self.span.easings):
            if easing:
                found[..., n] = first[..., n] + rise[..., n] * easing(t[..., 0])
        is_inside = (self.span.ends[0] < at) & (at < self.span.ends[1])
        return np.where(is_inside[:, None] & self.changed[:, None], found, straight)

    def keys(self) -> tuple[Array, Array, Array]:
        """Return the first detour's keys: their frames, and (keys, channels) values and slopes.

        They are its ends, its breakdowns, and the span's inner keys.
        """
        frames = np.unique([*self.span.ends, *self.frames[0], *self.span.inner])
        knots, values, tangents = (each[0] for each in self.knots())
        early, late = (hermite(knots, values, tangents, frames + each) for each in (-1e-4, 1e-4))
        slopes = (late - early) / 2e-4
        slopes[[0, -1]] = self.span.slopes
        return frames, self(frames, self.span.straight(frames))[0], slopes


def no_detour(span: Span) -> Detours:
    """Return the straight way."""
    frames, size = np.full((1, 2), span.ends.mean()), len(span.names)
    return Detours(span, frames, np.zeros((1, 2, size)), np.zeros((1, size), bool))


def proposed(
    span: Span, count: int, worst: float, doubles: float, random: np.random.Generator
) -> Detours:
    """Return new detours round a frame. About the share ``doubles`` have two breakdowns."""
    start, end = span.ends
    middle = np.clip(worst, start, end)
    is_double = random.random(count) < doubles
    shares = random.uniform(0.25, 1, (count, 2))
    frames = middle + (span.ends - middle) * (1 - shares)
    lone = middle + (span.ends.mean() - middle) * shares[:, 0]
    lone += (end - start) * random.normal(0, 0.12, count)
    frames = np.where(is_double[:, None], frames, lone[:, None])
    if len(span.inner):
        nearest = span.inner[np.abs(frames[..., None] - span.inner).argmin(axis=2)]
        frames = np.where(np.arange(count)[:, None] % 4 < 3, nearest, span.snapped(frames))
    else:
        frames = span.snapped(frames)
    straight = _straight_at(span, frames)
    paces = np.concatenate(
        [straight[None], np.broadcast_to(span.values[:, None, None], (2, *straight.shape))]
    )
    pace = random.choice(3, (count, 2, 1), p=(0.4, 0.3, 0.3))
    pace = np.where(is_double[:, None, None] & (shares[:, :1, None] < 0.7), [[1], [2]], pace)
    is_own = random.random((count, 1, 1)) < 0.3
    pace = np.where(is_own, random.integers(0, 3, (count, 1, len(span.names))), pace)
    values = np.take_along_axis(paces, pace[None], axis=0)[0]
    clear = _clear_poses(span)
    aims = clear[random.integers(0, len(clear), count)][:, None]
    amounts = np.maximum(random.uniform(-0.25, 1, (count, 1, 1)), 0)
    amounts = amounts * np.where(random.random((count, 2, 1)) < 0.2, 0.3, 1)
    return _detours(span, frames, values + amounts * np.nan_to_num(aims - values), straight)


def varied(detour: Detours, count: int, random: np.random.Generator) -> Detours:
    """Return detours like one: smaller or larger, earlier or later, and with fewer keys."""
    span, size = detour.span, len(detour.span.names)
    moved = detour.frames + np.ptp(span.ends) * _SHIFT * random.normal(0, 1, (count, 2))
    is_single = (np.ptp(detour.frames) == 0) | (random.random(count) < 0.15)
    is_moved = random.random((count, 1)) < 0.5
    frames = np.sort(np.where(is_moved, span.snapped(moved), detour.frames), axis=1)
    frames[is_single] = frames[is_single, :1]
    straight = _straight_at(span, np.concatenate([frames, detour.frames]))
    offsets = (detour.values - straight[-1:]) * detour.changed[:, None]
    offsets = offsets * random.uniform(0.5, 1.25, (count, 1, 1))
    offsets = offsets * (random.random((count, 1, size)) > 0.12)
    is_nudged = random.random((count, 1, size)) < 0.25
    offsets += _NUDGE * is_nudged * random.normal(0, 1, (count, 2, size))
    base = np.where(offsets.any(axis=1, keepdims=True), straight[-1:], straight[:-1])
    return _detours(span, frames, base + offsets, straight[:-1])


def _straight_at(span: Span, frames: Array) -> Array:
    distinct, places = np.unique(frames, return_inverse=True)
    return np.asarray(span.straight(distinct)[places.reshape(frames.shape)])


def _detours(span: Span, frames: Array, values: Array, straight: Array) -> Detours:
    single = frames[:, 0] == frames[:, 1]
    values[single, 1] = values[single, 0]
    values = np.clip(
        values, np.minimum(span.limits[0], straight), np.maximum(span.limits[1], straight)
    )
    return Detours(span, frames, values, np.abs(values - straight).max(axis=1) > _UNCHANGED)


def _clear_poses(span: Span) -> Array:
    actions, *rows = _CLEAR["thumb" if span.digit == "thumb" else "finger"]
    columns = dict(zip(actions, np.radians(np.array(rows, dtype=float)).T, strict=True))
    none = np.full(len(rows), _KEEP)
    return np.column_stack([columns.get(name.partition("_")[2], none) for name in span.names])
