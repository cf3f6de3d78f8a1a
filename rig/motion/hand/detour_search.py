"""Choosing the detours that take all digits round each other between two keys. It minimises

    sum over digits of effort  +  a large weight * sum over pairs of digits of excess depth

where a digit's effort grows with its keys, with how far it strays, and with how fast it must go.
A finger that strays without its neighbours costs more, since it catches the eye.
Each round tries many detours for the thumb and a few for each finger. Since only the thumb and its
neighbours can meet a finger, the best of all their combinations is found exactly, by dynamic
programming along the row of fingers. The next round tries variations of that, and new detours while
a tangle is left.

Times are frames, values are (frames, channels) radians as ``DigitSpheres`` orders them, and depths
are hand millimetres. The random numbers are seeded. The method is our own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...kinematics.transforms import Array, Indices
from .detours import Detours, no_detour, proposed, varied
from .digit_spheres import DigitSpheres, lifted

# Tuning, by eye.
TOLERANCE = 1.0
"""The excess depth that is left alone. With the spheres' own error, that is 3 mm on the skin."""
_AIM = 0.3
"""The excess depth that a detour aims at, so that it has some to spare between its samples."""
_SEARCHED = 7
"""The frames at which a round tries its detours, besides those at which some have tangled."""
_ROUNDS, _THUMBS, _FINGERS = 60, 32, 8
"""The most rounds, and the detours that one tries for the thumb and for each finger."""
_KEY, _CHANNEL, _STRAY, _HASTE, _FINGER_EFFORT = 7.0, 0.5, 0.3, 0.45, 1.3
"""The effort of a breakdown, of each channel, and of a millimetre of the tip's stray and travel."""
_WHIP = 6.0
"""The effort of each radian a span by which a detour's fastest part outruns the straight way."""
_SLIGHT = 24.0
"""An effort that is not worth another round."""
_ALONE, _UNSEEN = 0.8, 10.0
"""The cost of each millimetre, beyond some, that a finger strays further than its neighbour."""
_DEPTH, _TANGLED = 30.0, 60.0
"""The cost of a millimetre of excess depth, and of having any."""
_PALM_GIVE = 2.0
"""How much further than it went before, a detour may take the thumb into the palm."""


class DetourSearch:
    """The rounds for one tangle, on (frames,) samples with their straight values and depths."""

    def __init__(
        self, spheres: DigitSpheres, at: Array, straight: Array, allowed: Array, new_key: float
    ) -> None:
        self._spheres, self._at, self._straight, self._allowed = spheres, at, straight, allowed
        self._new_key = new_key
        self._pairs = [*spheres.pairs, ("thumb", "palm")]
        motions = spheres.motions(straight, spheres.angles(straight))
        centres = {part: spheres.centres(motions, part) for part in (*spheres.digits, "palm")}
        self._tips = {digit: centres[digit][..., -1] for digit in spheres.digits}
        self._depths = spheres.depths_of(centres, self._pairs)
        in_palm = max(self._depths[:, -1].max(), 0) + _PALM_GIVE
        self._allowed = np.column_stack([allowed, np.full(len(at), in_palm)])

    def run(self, best: dict[str, Detours]) -> tuple[dict[str, Detours], bool]:
        """Return the best detours, starting from some, and whether they leave no tangle.

        Once a round has left no tangle, one more looks for less effort.
        """
        rows = set(np.linspace(0, len(self._at) - 1, _SEARCHED + 2).round().astype(int)[1:-1])
        values, excess = self._measured(best)
        kept, least = best, (float(excess.max()), np.inf)
        for number in range(_ROUNDS):
            tangled, is_clear = np.flatnonzero(excess.max(axis=0) > _AIM), least[0] <= TOLERANCE
            rows |= set(excess.argmax(axis=0)[tangled])
            involved = {digit for n in tangled for digit in self._pairs[n]}
            worst = float(self._at[excess.max(axis=1).argmax()])
            involved |= {*best} if number else set()
            tried = {
                digit: self._candidates(each, number, worst, is_clear, digit in involved)
                for digit, each in best.items()
            }
            best, effort = self._chosen(tried, values, np.array(sorted(rows)))
            values, excess = self._measured(best)
            if (score := (max(float(excess.max()), TOLERANCE), effort)) < least:
                kept, least = best, score
            if is_clear or (least[0] <= TOLERANCE and least[1] < _SLIGHT):
                break
        return kept, least[0] <= TOLERANCE

    def _candidates(
        self, best: Detours, number: int, worst: float, is_clear: bool, is_involved: bool
    ) -> Detours:
        """Return the detours of one digit for a round. The first is its best so far."""
        span, count = best.span, _THUMBS if best.span.digit == "thumb" else _FINGERS
        tried, is_used = best, bool(best.changed.any())
        random = np.random.default_rng(number)  # All fingers get alike ones, to go together.
        if not is_clear and is_involved:
            tried += proposed(span, count // (1 + is_used), worst, 0.6 if number else 0.15, random)
        if is_used:
            tried += no_detour(span) + varied(best, count * (3 if is_clear else 2) // 4, random)
        return tried

    def _measured(self, detours: Mapping[str, Detours]) -> tuple[Array, Array]:
        if not any(each.changed.any() for each in detours.values()):
            return self._straight, self._depths - self._allowed
        values = self._straight.copy()
        for digit, each in detours.items():
            if each.changed.any():
                columns = self._spheres.columns[digit]
                values[:, columns] = each(self._at, values[:, columns])[0]
        return values, self._spheres.depths(values, self._pairs) - self._allowed

    def _chosen(
        self, tried: Mapping[str, Detours], values: Array, rows: Indices
    ) -> tuple[dict[str, Detours], float]:
        """Return the best combination of some detours at some samples, and its cost."""
        spheres, (thumb, *fingers) = self._spheres, self._spheres.digits
        counts = {digit: len(tried[digit]) if digit in tried else 1 for digit in spheres.digits}
        most = max(counts[each] for each in fingers)
        batch = np.tile(values[rows], (counts[thumb] + most, 1, 1))
        for digit, each in (item for item in tried.items() if len(item[1]) > 1):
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
            if len(centres[one]) == len(centres[other]) == 1:
                return np.zeros((1, 1))
            allowed = self._allowed[rows, self._pairs.index((one, other))] + _AIM
            seen = centres[one] if seen is None else seen
            return _costs(seen, spheres.radii[one], centres[other], spheres.radii[other], allowed)

        def beside(one: str, other: str) -> Array:
            a, b = (centres[each][..., -1] - self._tips[each][rows] for each in (one, other))
            apart = np.linalg.norm(a[:, None] - b, axis=3).max(axis=2)
            return np.asarray(cost(one, other) + _ALONE * np.maximum(apart - _UNSEEN, 0))

        totals, trail = (efforts[thumb] + cost(thumb, "palm")[:, 0])[:, None], []
        for before, finger in zip([None, *fingers], fingers, strict=False):
            # The thumb folds the palm, so each finger sees it from its own metacarpal.
            root = of_thumb[spheres.model.digit(finger).segments[0]]
            back = (root[0] @ _inverted(root))[..., :3, :].astype(np.float32)
            seen = back[..., :3] @ centres[thumb] + back[..., 3:]
            steps = totals[:, :, None] + (beside(before, finger) if before else 0)
            trail.append(steps.argmin(axis=1))
            totals = steps.min(axis=1) + efforts[finger] + cost(thumb, finger, seen)
        way, last = np.unravel_index(totals.argmin(), totals.shape)
        numbers = {thumb: int(way)}
        for finger, came in zip(fingers[::-1], trail[::-1], strict=True):
            numbers[finger], last = int(last), came[way, min(last, came.shape[1] - 1)]
        return {digit: each[numbers[digit]] for digit, each in tried.items()}, float(totals.min())

    def _effort(self, tried: Detours | None, tips: Array, rows: Indices) -> Array:
        """Return the effort of each detour, from its tip's (detours, frames, 3) path."""
        if tried is None or not tried.changed.any():
            return np.zeros(len(tips))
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
        effort += (_STRAY * stray + _HASTE * faster + _WHIP * tried.whips) * (keys > 0)
        return np.asarray(effort * (1 if tried.span.digit == "thumb" else _FINGER_EFFORT))


def _inverted(motions: Array) -> Array:
    found = np.zeros_like(motions)
    found[..., :3, :3], found[..., 3, 3] = motions[..., :3, :3].swapaxes(-1, -2), 1
    found[..., :3, 3] = -np.einsum("...ji,...j->...i", motions[..., :3, :3], motions[..., :3, 3])
    return found


def _near(one: Array, radii: Array, other: Array, reach: float) -> Any:
    """Return which (frames, spheres) of some paths come near the box round some others."""
    low, high = other.min(axis=0).min(axis=2)[..., None], other.max(axis=0).max(axis=2)[..., None]
    gaps = np.maximum(np.maximum(low - one.max(axis=0), one.min(axis=0) - high), 0)
    return (gaps * gaps).sum(axis=1) < (radii + reach) ** 2


def _costs(one: Array, radii: Array, other: Array, other_radii: Array, allowed: Array) -> Array:
    """Return the cost of the excess depth of every path of one digit with every path of another.

    The paths are (paths, frames, 3, spheres), and ``allowed`` has a depth for each frame.
    """
    is_near = _near(one, radii, other, other_radii.max())
    is_met = _near(other, other_radii, one, radii.max())
    if not (is_near.any() and is_met.any()):
        return np.zeros((len(one), len(other)))
    own, met, count = is_near.any(axis=0), is_met.any(axis=0), len(allowed)
    frames = np.asarray(is_near.any(axis=1) & is_met.any(axis=1))
    frames[0] |= not frames.any()
    one, radii, allowed = one[:, frames][..., own], radii[own], allowed[frames]
    other, other_radii = other[:, frames][..., met], other_radii[met]
    a = lifted(one, radii - allowed[:, None]).transpose(1, 3, 0, 2).reshape(len(allowed), -1, 6)
    b = lifted(other, other_radii, other=True).transpose(1, 3, 0, 2)
    # A product for each sphere. One for all would start BLAS's threads, which stall a busy machine.
    powers = (np.ascontiguousarray(b) @ a.swapaxes(1, 2)[:, None].copy()).min(axis=1)
    powers = powers.reshape(len(allowed), len(other), len(radii), -1).min(axis=2)
    reach = np.maximum(radii.mean() + other_radii.mean() - allowed, 1)[:, None, None]
    excess = np.maximum(reach - np.sqrt(np.maximum(reach * reach + powers, 0)), 0)
    worst = excess.max(axis=0)
    return np.asarray(
        _DEPTH * (worst + 2 * excess.sum(axis=0) / count) + _TANGLED * np.minimum(worst, 1)
    ).T
