"""Finding where digits pass through each other between their keys, and taking them round.

Two digits may lie as deep in each other as they do in the key poses on either side. Anything deeper
is a tangle. For each tangle in turn, the search minimises over the digits' detours

    sum over digits of effort  +  a large weight * sum over pairs of digits of excess depth

where a digit's effort grows with its keys, with how far it strays, and with how fast it must go. Each
round tries many detours for the thumb and a few for each finger. Since only the thumb and neighbours
can meet a finger, the best of all their combinations is found exactly, by dynamic programming along
the row of fingers. The next round tries variations of that, and new detours while a tangle is left.

Times are frames, values are (frames, channels) radians as ``DigitSpheres`` orders them, and depths
are hand millimetres. The random numbers are seeded. The method is our own.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...kinematics.transforms import Array
from .detours import Detours, Easing, Span, no_detour, proposed, varied
from .digit_spheres import DigitSpheres, Pair, lifted

# Tuning, by eye.
TOLERANCE = 1.3
"""The excess depth that is left alone. With the spheres' own error, that is 3 mm on the skin."""
_AIM = 0.6
"""The excess depth that a detour aims at, so that it has some to spare between its samples."""
_STEP, _MOST_SAMPLES = np.radians(2.5), 48
"""Spans are checked so often that no control turns by more than this, on average."""
_SEARCHED = 10
"""The frames at which a round tries its detours, besides those at which some have tangled."""
_ROUNDS, _THUMBS, _FINGERS = 14, 40, 10
"""The most rounds, and the detours that one tries for the thumb and for each finger."""
_KEY, _CHANNEL, _STRAY, _HASTE, _FINGER_EFFORT = 7.0, 0.5, 0.3, 0.3, 1.3
"""The effort of a breakdown, of each channel, and of a millimetre of the tip's stray and travel."""
_DEPTH, _TANGLED = 30.0, 60.0
"""The cost of a millimetre of excess depth, and of having any."""
_PALM_GIVE = 2.0
"""How much further than it went before, a detour may take the thumb into the palm."""
_JUST = 0.02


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
        self.detours: dict[tuple[str, int], Detours] = {}
        """Those that have been chosen, by their digit and the number of its key before them."""

    def tangles(self, first: float, last: float, least: float = TOLERANCE) -> Iterator[Tangle]:
        """Yield the worst tangle between each two keys from one frame to another, in order.

        Each is looked at again when its turn comes, so one that has been mended meanwhile is left out.
        """
        keys = np.unique(np.concatenate([*self._poses.values()]))
        keys = np.unique(np.clip(keys, first, last))
        for start in range(0, len(keys) - 1, 40):
            ends = keys[start : start + 41]
            turns = np.abs(np.diff(self._values(np.interp(np.arange(0, len(ends) - 0.9, 0.5), np.arange(len(ends)), ends)), axis=0))
            counts = np.minimum(turns.reshape(len(ends) - 1, 2, -1).sum(1).max(1) // _STEP, _MOST_SAMPLES)
            samples = [np.linspace(a, b, int(n) + 2)[1:] for a, b, n in zip(ends, ends[1:], counts, strict=False) if n]
            if not samples:
                continue
            chosen, excess = dict(self.detours), self._excess(np.concatenate(samples))
            parts = np.split(excess, np.cumsum([*map(len, samples)])[:-1])
            for at, part in zip(samples, parts, strict=True):
                is_stale = any(chosen.get(key) is not self.detours.get(key) for key in self._spans_at(at[0]))
                part = self._excess(at) if is_stale else part  # noqa: PLW2901
                if part.max() > least:
                    row, pair = np.unravel_index(part.argmax(), part.shape)
                    yield Tangle(self._spheres.pairs[pair], float(at[row]), float(part.max()))

    def mend(self, first: float, last: float) -> list[Tangle]:
        """Choose detours for all tangles from one frame to another. Return those that are left."""
        tried, left = set(), []
        for tangle in self.tangles(first, last):
            spans = self._spans_at(tangle.frame)
            if (tuple(spans), tangle.pair) in tried or not self._search(tangle, spans):
                left.append(tangle)
            tried.add((tuple(spans), tangle.pair))
        if left:  # A later detour may have mended them.
            return list(self.tangles(first, last))
        return []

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
        step = _JUST * min(end - start, 1.0)
        near = keyed.values(np.array([start, start + step, start + 2 * step, end - 2 * step, end - step, end]))[:, columns]
        slopes = np.array([(-3, 4, -1, 0, 0, 0), (0, 0, 0, 1, -4, 3)]) @ near / (2 * step)
        names, controls = [self._spheres.channels[n][0] for n in columns], self._spheres.model.mechanism.controls
        limits = np.array([(controls[n].low, controls[n].high) if n in controls else (-np.pi, np.pi) for n in names]).T
        limits[:, np.isin(columns, [*keyed.fixed])] = [[np.inf], [-np.inf]]
        inner = keyed.inner.get(digit, np.zeros(0))
        return Span(
            digit, names, ends, lambda at: keyed.values(at)[:, columns], near[[0, -1]],
            np.where(np.abs(slopes) * (end - start) < 0.02, 0, slopes), limits,
            [keyed.easing(n, start) for n in columns], inner[(start < inner) & (inner < end)],
        )  # fmt: skip

    def _search(self, tangle: Tangle, keys: list[tuple[str, int]]) -> bool:
        """Choose the detours of some spans together. Return whether they leave no tangle."""
        keys = [key for key in keys if key[0] in self._movable]
        if not {digit for digit, _ in keys} & {*tangle.pair}:
            return False
        spans = {digit: self._span(digit, number) for digit, number in keys}
        best = {d: self.detours.get((d, n)) or no_detour(spans[d]) for d, n in keys}
        ends = np.array([each.ends for each in spans.values()])
        checked = np.linspace(ends.min(), ends.max(), 2 * _MOST_SAMPLES // 3 * 2 + 1)
        straight, allowed = self._values(checked, keys), self._allowed(checked)
        search = _Search(self._spheres, checked, straight, allowed, self._new_key)
        best, excess = search.run(best, tangle)
        for digit, number in keys:
            self.detours.pop((digit, number), None)
            if best[digit].changed.any():
                self.detours[digit, number] = best[digit]
        return excess <= TOLERANCE


class _Search:
    """The rounds for one tangle, on (frames,) samples with their straight values and depths."""

    def __init__(
        self, spheres: DigitSpheres, at: Array, straight: Array, allowed: Array, new_key: float
    ) -> None:
        self._spheres, self._at, self._straight, self._allowed = spheres, at, straight, allowed
        self._new_key, self._random = new_key, np.random.default_rng(0)
        self._pairs = [*spheres.pairs, ("thumb", "palm")]
        motions = spheres.motions(straight, spheres.angles(straight))
        self._tips = {digit: spheres.centres(motions, digit)[..., -1] for digit in spheres.digits}
        in_palm = max(spheres.depths(straight[::4], self._pairs[-1:]).max(), 0) + _PALM_GIVE
        self._allowed = np.column_stack([allowed, np.full(len(at), in_palm)])

    def run(self, best: dict[str, Detours], tangle: Tangle) -> tuple[dict[str, Detours], float]:
        """Return the best detours, starting from some, and the excess depth that they leave."""
        rows = set(np.linspace(0, len(self._at) - 1, _SEARCHED + 2).round().astype(int)[1:-1])
        values, excess = self._measured(best)
        kept, least, polished = best, (float(excess.max()), np.inf), False
        for number in range(_ROUNDS):
            tangled = np.flatnonzero(excess.max(axis=0) > _AIM)
            rows |= set(excess.argmax(axis=0)[tangled])
            is_clear = excess.max() <= TOLERANCE
            if is_clear and polished:
                break
            polished = bool(is_clear)
            involved = {digit for n in tangled for digit in self._pairs[n]}
            worst = float(self._at[excess.max(axis=1).argmax()])
            tried = {
                digit: self._candidates(each, number, worst, is_clear, digit in involved)
                for digit, each in best.items()
            }
            best, effort = self._chosen(tried, values, np.array(sorted(rows)))
            values, excess = self._measured(best)
            if (score := (max(float(excess.max()), TOLERANCE), effort)) < least:
                kept, least = best, score
            if polished and least[0] <= TOLERANCE:
                break
        return kept, least[0]

    def _candidates(
        self, best: Detours, number: int, worst: float, is_clear: bool, is_involved: bool
    ) -> Detours:
        """Return the detours of one digit for a round. The first is its best so far."""
        span, count = best.span, _THUMBS if best.span.digit == "thumb" else _FINGERS
        tried, is_used = best, bool(best.changed.any())
        if is_used:
            tried += no_detour(span) + varied(best, count // (1 if is_clear else 2), self._random)
        if not is_clear and (is_involved or number > 1):
            doubles = 0.15 if number == 0 else 0.6
            tried += proposed(span, count // (1 + is_used), worst, doubles, self._random)
        return tried

    def _measured(self, detours: Mapping[str, Detours]) -> tuple[Array, Array]:
        values = self._straight.copy()
        for digit, each in detours.items():
            if each.changed.any():
                columns = self._spheres.columns[digit]
                values[:, columns] = each(self._at, values[:, columns])[0]
        return values, self._spheres.depths(values, self._pairs) - self._allowed

    def _chosen(
        self, tried: Mapping[str, Detours], values: Array, rows: Array
    ) -> tuple[dict[str, Detours], float]:
        """Return the best combination of some detours at some samples, and its effort."""
        spheres, (thumb, *fingers) = self._spheres, self._spheres.digits
        counts = {digit: len(tried[digit]) if digit in tried else 1 for digit in spheres.digits}
        most = max(counts[each] for each in fingers)
        batch = np.tile(values[rows], (counts[thumb] + most, 1, 1))
        for digit, each in tried.items():
            columns, first = spheres.columns[digit], 0 if digit == thumb else counts[thumb]
            found = each(self._at[rows], self._straight[rows][:, columns])
            batch[first : first + len(each), :, columns] = found
        angles, parts = spheres.angles(batch), (slice(counts[thumb]), slice(counts[thumb], None))
        of_thumb = spheres.motions(batch[parts[0]], angles[parts[0]], thumb_only=True)
        of_fingers = spheres.motions(batch[parts[1]], angles[parts[1]])
        centres = {each: spheres.centres(of_fingers, each)[: counts[each]] for each in fingers}
        centres |= {thumb: spheres.centres(of_thumb, thumb)}
        centres |= {"palm": spheres.centres(of_fingers, "palm")[:1]}
        efforts = {d: self._effort(tried.get(d), centres[d][..., -1], rows) for d in spheres.digits}

        def cost(one: str, other: str, seen: Array | None = None) -> Array:
            allowed = self._allowed[rows, self._pairs.index((one, other))] + _AIM
            seen = centres[one] if seen is None else seen
            return _costs(seen, spheres.radii[one], centres[other], spheres.radii[other], allowed)

        totals, trail = (efforts[thumb] + cost(thumb, "palm")[:, 0])[:, None], []
        for before, finger in zip([None, *fingers], fingers, strict=False):
            # The thumb folds the palm, so each finger sees it from its own metacarpal.
            root = of_thumb[spheres.model.digit(finger).segments[0]]
            back = (root[0] @ _inverted(root))[..., :3, :].astype(np.float32)
            seen = back[..., :3] @ centres[thumb] + back[..., 3:]
            steps = totals[:, :, None] + (cost(before, finger) if before else 0)
            trail.append(steps.argmin(axis=1))
            totals = steps.min(axis=1) + efforts[finger] + cost(thumb, finger, seen)
        way, last = np.unravel_index(totals.argmin(), totals.shape)
        numbers = {thumb: int(way)}
        for finger, came in zip(fingers[::-1], trail[::-1], strict=True):
            numbers[finger], last = int(last), came[way, min(last, came.shape[1] - 1)]
        effort = sum(float(efforts[digit][n]) for digit, n in numbers.items())
        return {digit: each[numbers[digit]] for digit, each in tried.items()}, effort

    def _effort(self, tried: Detours | None, tips: Array, rows: Array) -> Array:
        """Return the effort of each detour, from its tip's (detours, frames, 3) path."""
        if tried is None:
            return np.zeros(1)
        straight = self._tips[tried.span.digit]
        steps = np.diff(self._at[[0, *rows, -1]]) / np.ptp(self._at) + 1e-9

        def haste(paths: Array) -> Array:
            ends = np.broadcast_to(straight[[0, -1]], (len(paths), 2, 3))
            moves = np.diff(paths, axis=1, prepend=ends[:, :1], append=ends[:, 1:])
            return np.asarray(np.sqrt((moves * moves).sum(axis=2) @ (1 / steps)))

        stray = np.linalg.norm(tips - straight[rows], axis=2) @ steps[1:]
        faster = np.maximum(haste(tips) - haste(straight[None, rows]), 0)
        keys, new = tried.counts
        effort = _KEY * keys + self._new_key * new + _CHANNEL * tried.changed.sum(axis=1)
        effort += (_STRAY * stray + _HASTE * faster) * (keys > 0)
        return np.asarray(effort * (1 if tried.span.digit == "thumb" else _FINGER_EFFORT))


def _inverted(motions: Array) -> Array:
    found = np.zeros_like(motions)
    found[..., :3, :3], found[..., 3, 3] = motions[..., :3, :3].swapaxes(-1, -2), 1
    found[..., :3, 3] = -np.einsum("...ji,...j->...i", motions[..., :3, :3], motions[..., :3, 3])
    return found


def _costs(one: Array, radii: Array, other: Array, other_radii: Array, allowed: Array) -> Array:
    """Return the cost of the excess depth of every path of one digit with every path of another.

    The paths are (paths, frames, 3, spheres), and ``allowed`` has a depth for each frame.
    """
    shrunk = (radii - allowed[:, None]).astype(np.float32)
    a = lifted(one, shrunk).transpose(1, 3, 0, 2).reshape(len(allowed), -1, 6)
    b = lifted(other, other_radii.astype(np.float32), other=True).transpose(1, 3, 0, 2)
    powers = b.reshape(len(allowed), -1, 6) @ a.swapaxes(1, 2)
    powers = powers.reshape(len(allowed), len(other_radii), -1).min(axis=1)
    powers = powers.reshape(len(allowed), len(other), len(radii), -1).min(axis=2)
    reach = np.maximum(radii.mean() + other_radii.mean() - allowed, 1)[:, None, None]
    excess = np.maximum(reach - np.sqrt(np.maximum(reach * reach + powers, 0)), 0)
    worst = excess.max(axis=0)
    return np.asarray(_DEPTH * (worst + 2 * excess.mean(axis=0)) + _TANGLED * np.minimum(worst, 1)).T
