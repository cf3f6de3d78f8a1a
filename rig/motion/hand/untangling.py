"""Finding where digits pass through each other between their keys, and taking them round.

Two digits may lie as deep in each other as they do in the key poses on either side. Anything deeper
is a tangle. They are mended in order of time, each by a ``DetourSearch`` over the spans in which
the digits then are.

Times are frames, values are (frames, channels) radians as ``DigitSpheres`` orders them, and depths
are hand millimetres.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...kinematics.transforms import Array
from .detour_search import TOLERANCE, DetourSearch
from .detours import Detours, Easing, Span, no_detour
from .digit_spheres import DigitSpheres, Pair

# Tuning, by eye.
_STEP, _MOST_SAMPLES = np.radians(2.5), 48
"""Spans are checked so often that no control turns by more than this, on average."""
_CHECKED = 41
"""The frames at which a detour is checked."""
_AT_ONCE = 40
"""The spans that are measured in one batch."""
_JUST, _LEVEL = 0.02, 0.02
"""The frames over which a slope is measured, and the radians a span under which it is level."""


@dataclass(frozen=True, eq=False)
class KeyedDigits:
    """The animation of one hand."""

    spheres: DigitSpheres
    values: Callable[[Array], Array]
    poses: Mapping[str, Array]
    """The frames of each digit's key poses, in order."""
    inner: Mapping[str, Array] = field(default_factory=dict)
    """Those of its other keys, which a detour may change."""
    easing: Callable[[int, float], Easing | None] = lambda column, frame: None
    """How a channel is interpolated after a frame, unless that is by a Bezier curve."""
    fixed: Collection[int] = ()
    """The columns that can take no keys."""
    in_step: bool = False
    """Whether the digits' nth keys make one pose, however they trail each other."""


@dataclass(frozen=True)
class Tangle:
    """The deepest moment at which one digit is in another, between two keys."""

    pair: Pair
    frame: float
    excess: float


class Untangling:
    """The search for one hand. ``new_key`` is the further effort of a key on a new frame."""

    def __init__(self, keyed: KeyedDigits, movable: Collection[str], new_key: float = 2.0) -> None:
        self._keyed, self._movable, self._new_key = keyed, movable, new_key
        self._spheres = keyed.spheres
        self._poses = {d: keyed.poses.get(d, np.zeros(0)) for d in self._spheres.digits}
        self._solved: dict[object, tuple[float, dict[str, Detours], bool]] = {}
        self.detours: dict[tuple[str, int], Detours] = {}
        """Those that have been chosen, by their digit and the number of its key before them."""

    def tangles(self, first: float, last: float, least: float = TOLERANCE) -> Iterator[Tangle]:
        """Yield the worst tangle between each two keys from one frame to another, in order.

        One that a detour has mended before its turn comes is left out.
        """
        keys = np.unique(np.clip(np.concatenate([*self._poses.values()]), first, last))
        for start in range(0, len(keys) - 1, _AT_ONCE):
            samples, chosen = self._samples(keys[start : start + _AT_ONCE + 1]), dict(self.detours)
            if not samples:
                continue
            parts = np.split(self._excess(np.concatenate(samples)), np.cumsum([*map(len, samples)]))
            for at, part in zip(samples, parts, strict=False):
                spans = self._spans_at(at[0])
                is_same = all(chosen.get(each) is self.detours.get(each) for each in spans)
                excess = part if is_same else self._excess(at)
                if excess.max() > least:
                    row, pair = np.unravel_index(excess.argmax(), excess.shape)
                    yield Tangle(self._spheres.pairs[pair], float(at[row]), float(excess.max()))

    def mend(self, first: float, last: float) -> None:
        """Choose detours for the tangles from one frame to another, or the least bad ones.

        Where digits trail each other, one may be in its next span already. So the spans that go
        with either digit's are searched in turn, and last those in which all are at that moment.
        """
        tried = set()
        for tangle in self.tangles(first, last):
            own = (key for key in self._spans_at(tangle.frame) if key[0] in tangle.pair)
            middles = [float(self._poses[digit][n : n + 2].mean()) for digit, n in own]
            for frame in (
                *sorted(middles, key=lambda each: abs(each - tangle.frame)),
                tangle.frame,
            ):
                spans = tuple(key for key in self._spans_at(frame) if key[0] in self._movable)
                if spans not in tried and {digit for digit, _ in spans} & {*tangle.pair}:
                    tried.add(spans)
                    if self._search(spans):
                        break

    def _samples(self, keys: Array) -> list[Array]:
        """Return the frames to look at between each two keys, where anything moves."""
        halves = np.interp(np.arange(2 * len(keys) - 1) / 2, np.arange(len(keys)), keys)
        turns = np.abs(np.diff(self._values(halves), axis=0)).reshape(len(keys) - 1, 2, -1)
        counts = np.minimum(turns.sum(axis=1).max(axis=1) // _STEP, _MOST_SAMPLES).astype(int)
        spans = zip(pairwise(keys), counts, strict=True)
        return [np.linspace(start, end, n + 2)[1:] for (start, end), n in spans if n]

    def _spans_at(self, frame: float) -> list[tuple[str, int]]:
        numbers = {d: int(keys.searchsorted(frame)) - 1 for d, keys in self._poses.items()}
        return [(d, n) for d, n in numbers.items() if 0 <= n < len(self._poses[d]) - 1]

    def _values(self, at: Array, without: Collection[tuple[str, int]] = ()) -> Array:
        """Return the values at some frames, which are in order, with the chosen detours."""
        values = self._keyed.values(at)
        for digit, keys in self._poses.items() if self.detours else ():
            first, last = keys.searchsorted(at[[0, -1]]) - 1
            for key in ((digit, n) for n in range(first, last + 1)):
                if key in self.detours and key not in without:
                    columns = self._spheres.columns[digit]
                    values[:, columns] = self.detours[key](at, values[:, columns])[0]
        return values

    @cached_property
    def _pose_depths(self) -> dict[str, Array]:
        """The (keys, pairs) depths in the poses of each digit that has keys."""
        poses, columns = {d: at for d, at in self._poses.items() if len(at)}, self._spheres.columns
        if self._keyed.in_step:
            values = self._keyed.values(next(iter(poses.values())))
            for digit, at in poses.items():
                values[:, columns[digit]] = self._keyed.values(at)[:, columns[digit]]
            return dict.fromkeys(poses, self._spheres.depths(values))
        frames = np.unique(np.concatenate([*poses.values()]))
        depths = self._spheres.depths(self._keyed.values(frames))
        return {digit: depths[frames.searchsorted(at)] for digit, at in poses.items()}

    def _allowed(self, at: Array) -> Array:
        """Return the (frames, pairs) depths that the key poses round some frames allow."""
        allowed = np.zeros((len(at), len(self._spheres.pairs)))
        for digit, depths in self._pose_depths.items():
            keys, own = self._poses[digit], [digit in pair for pair in self._spheres.pairs]
            for numbers in (keys.searchsorted(at) - 1, keys.searchsorted(at)):
                allowed = np.maximum(allowed, depths[np.clip(numbers, 0, len(keys) - 1)] * own)
        return allowed

    def _excess(self, at: Array) -> Array:
        return np.asarray(self._spheres.depths(self._values(at)) - self._allowed(at))

    def _span(self, digit: str, number: int) -> Span:
        keyed, columns = self._keyed, self._spheres.columns[digit]
        start, end = ends = self._poses[digit][number : number + 2]
        steps = _JUST * min(end - start, 1.0) * np.arange(3)
        near = keyed.values(np.concatenate([start + steps, end - steps[::-1]]))[:, columns]
        slopes = np.array([(-3, 4, -1, 0, 0, 0), (0, 0, 0, 1, -4, 3)]) @ near / steps[2]
        slopes[np.abs(slopes) * (end - start) < _LEVEL] = 0
        names = [self._spheres.channels[n][0] for n in columns]
        ranges = {n: (c.low, c.high) for n, c in self._spheres.model.mechanism.controls.items()}
        limits = np.array([ranges.get(name, (-np.pi, np.pi)) for name in names]).T
        limits[:, np.isin(columns, [*keyed.fixed])] = [[np.inf], [-np.inf]]
        inner = keyed.inner.get(digit, np.zeros(0))
        inner = inner[(start < inner) & (inner < end)]
        return Span(
            digit, names, ends, lambda at: keyed.values(at)[:, columns], near[[0, -1]], slopes,
            limits, [keyed.easing(n, start) for n in columns], inner,
        )  # fmt: skip

    def _search(self, keys: Collection[tuple[str, int]]) -> bool:
        """Choose the detours of some spans together. Return whether they leave no tangle."""
        best = {d: self.detours.get((d, n)) or no_detour(self._span(d, n)) for d, n in keys}
        ends = np.array([each.span.ends for each in best.values()])
        at = np.linspace(ends.min(), ends.max(), _CHECKED)
        straight, allowed = self._values(at, keys), self._allowed(at)
        origin, is_new = np.floor(at[0]), not any(key in self.detours for key in keys)
        times = np.concatenate([ends.ravel(), *(each.span.inner for each in best.values())])
        problem = (*best, *((each.round(3) + 0).tobytes() for each in (times - origin, straight)))
        if is_new and problem in self._solved:  # As in a word, or a motion that repeats.
            then, found, is_clear = self._solved[problem]
            best = {
                digit: replace(each, span=best[digit].span, frames=each.frames + origin - then)
                for digit, each in found.items()
            }
        else:
            best, is_clear = DetourSearch(self._spheres, at, straight, allowed, self._new_key).run(
                best
            )
            self._solved |= {problem: (origin, best, is_clear)} if is_new else {}
        for digit, number in keys:
            self.detours.pop((digit, number), None)
            if best[digit].changed.any():
                self.detours[digit, number] = best[digit]
        return is_clear
