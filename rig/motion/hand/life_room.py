"""How much of its life each digit has room for at each sample, and few keys for what is left.

A digit's share is zero while it is busy, or while its tip touches the thumb or the palm. Elsewhere
it is lowered, in rounds, until no two collision spheres overlap more than they do without life.
Values are (samples, controls) radians in the order of the mechanism's controls, shares are
(samples, digits), and lengths are shares of the hand's.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import ceil, radians
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...anatomy.hand.collision_spheres import CollisionSpheres, collision_spheres_of
from ...anatomy.hand.model import DIGITS, HandModel
from ...anatomy.hand.pose import digit_of
from ...kinematics.curve import hermite
from ...kinematics.transforms import Array, Indices, smoothstep
from ..key_reduction import SmoothKeys, reduce_keys
from .life import WristMotion

# By eye.
_TOUCHING = 0.025, 0.06
"""The gaps within which a tip touches, and beyond which it is free."""
_GIVE = 0.005
"""How much deeper than before two spheres may lie in each other."""
_MARGIN = 0.02
"""How far the thumb keeps from the rest, since a character's skin bulges between its spheres."""
_SLIP = 0.25
"""How much more life a finger may have than one that it lies against."""
_FADE = 0.2
"""Half the seconds in which a digit's life comes or goes."""
_ROUNDS, _CHUNK = 8, 2000
_TOLERANCE, _FINEST = 0.15, radians(0.02)
"""How far the keys may stray, as a share of the noise's size, and at the least."""


@dataclass(frozen=True, eq=False)
class Posed:
    """A hand without life, at each sample."""

    model: HandModel
    values: Array
    tweaks: dict[str, Array]
    """The (samples, 3) turns of each tweaked joint, as on a right hand."""

    def centres(self, rows: Indices, offsets: Array | float = 0.0) -> Array:
        """Return the (rows, spheres, 3) centres of a right hand's flesh, with some offsets."""
        spheres = collision_spheres_of(self.model)
        mechanism = spheres.model.mechanism
        tweaks: Any = {name: each[rows].T for name, each in self.tweaks.items()}
        motions = mechanism.motions(self.values[rows] + offsets, tweaks)
        places, own = mechanism.skeleton.index, spheres.by_segment
        found = [motions[:, places[name], :3] @ points.T for name, points in own.items()]
        return np.concatenate(found, axis=2).swapaxes(1, 2).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Pairs:
    """The spheres that life could bring together."""

    one: Indices
    other: Indices
    moves: NDArray[np.bool_]
    """(digits, pairs): whether a digit's life changes the gap."""
    holds: NDArray[np.bool_]
    """(digits, pairs): whether a contact there keeps a digit still."""
    beside: list[tuple[int, int, NDArray[np.bool_]]]
    """Each two neighbouring fingers, and the pairs at which they would lie side by side."""


@lru_cache(maxsize=16)
def _pairs_of(spheres: CollisionSpheres) -> _Pairs:
    digits = spheres.model.table.digits
    owners = np.array([DIGITS.index(digit_of(name)) for name in spheres.segments])
    is_palm = np.isin(spheres.segments, [each.segments[0] for each in digits])
    is_tip = np.isin(np.arange(len(owners)), [spheres.of(each.name)[-2:] for each in digits])
    is_outer = np.isin(spheres.segments, [name for each in digits for name in each.segments[2:]])
    is_outer |= is_tip
    to_palm = is_tip[:, None] & is_palm & (owners[:, None] != owners)
    one, other = np.hstack([spheres.pairs, np.nonzero(to_palm)])
    numbers, is_thumb = np.arange(len(DIGITS))[:, None], owners == DIGITS.index("thumb")
    first, second = owners[one] == numbers, owners[other] == numbers
    in_palm = is_tip[one] & is_palm[other]
    leans = is_thumb[one] & is_outer[one] & ~is_thumb[other]
    holds = (first & (in_palm | leans)) | (second & leans & is_outer[other])
    fingers = [DIGITS.index(each.name) for each in digits if each.name != "thumb"]
    beside = [
        (a, b, first[a] & second[b] & is_outer[one] & is_outer[other]) for a, b in pairwise(fingers)
    ]
    return _Pairs(one, other, first | (second & (is_thumb | ~is_palm)[other]), holds, beside)


@lru_cache(maxsize=16)
def _moved_digits(model: HandModel) -> NDArray[np.bool_]:
    """Return (controls, digits): whether a control moves a tip, if only by folding the palm."""
    count = len(model.mechanism.controls)
    tips = model.landmarks(np.vstack([np.zeros(count), 0.3 * np.eye(count)]))[:, 4::4]
    is_own = np.array([digit_of(name) for name in model.mechanism.controls])[:, None] == DIGITS
    travel = np.nan_to_num(np.linalg.norm(tips[1:] - tips[0], axis=2)) / model.table.length
    return np.asarray(is_own | (travel > 1e-3))


def _gaps(posed: Posed, rows: Indices, offsets: Array | float = 0.0) -> Array:
    spheres = collision_spheres_of(posed.model)
    pairs, centres = _pairs_of(spheres), posed.centres(rows, offsets).transpose(2, 1, 0).copy()
    squares = sum(np.square(each[pairs.one] - each[pairs.other]) for each in centres)
    radii = (spheres.radii[pairs.one] + spheres.radii[pairs.other]).astype(np.float32)
    return np.asarray((np.sqrt(squares).T - radii) / posed.model.table.length)


def fitted_offsets(posed: Posed, wrist: WristMotion, offsets: Array, shares: Array) -> Array:
    """Return offsets that keep within the limits, within some ``shares``, and off all contacts."""
    controls = posed.model.mechanism.controls
    pairs, shares = _pairs_of(collision_spheres_of(posed.model)), shares.copy()
    moved = _moved_digits(posed.model)
    low, high = np.array([(each.low, each.high) for each in controls.values()]).T
    room = np.maximum(np.where(offsets > 0, high - posed.values, posed.values - low), 1e-9)
    chunks = np.array_split(np.arange(len(offsets)), ceil(len(offsets) / _CHUNK))
    before = [_gaps(posed, rows) for rows in chunks]
    for rows, gaps in zip(chunks, before, strict=True):
        nearest = np.column_stack([gaps[:, own].min(axis=1, initial=1) for own in pairs.holds])
        shares[rows] = np.minimum(shares[rows], smoothstep(*_TOUCHING, nearest))
        for one, other, own in (*pairs.beside, *((b, a, own) for a, b, own in pairs.beside[::-1])):
            most = shares[rows, one] + _SLIP + smoothstep(*_TOUCHING, gaps[:, own].min(axis=1))
            shares[rows, other] = np.minimum(shares[rows, other], most)
    checked = np.full(shares.shape, -1.0)
    for number in range(_ROUNDS + 1):
        eased = np.column_stack([_eased(wrist, each) for each in shares.T])
        fitted = _within(offsets * np.where(moved, eased[:, None], 1).min(axis=2), room)
        is_new, checked = np.abs(eased - checked).max(axis=1) > 1e-3, eased
        if number == _ROUNDS or not is_new.any():
            break
        for rows, gaps in zip(chunks, before, strict=True):
            rows, gaps = rows[is_new[rows]], gaps[is_new[rows]]
            if not len(rows):
                continue
            spare, lost = (
                np.maximum(gaps - _MARGIN * pairs.moves[0], 0) + _GIVE,
                gaps - _gaps(posed, rows, fitted[rows]),
            )
            at, pair = np.nonzero(lost > spare)
            kept = spare[at, pair] / lost[at, pair] * 0.9 * (1 - number / (_ROUNDS - 1))
            for digit, own in enumerate(pairs.moves[:, pair]):
                places = rows[at[own]]
                np.minimum.at(shares[:, digit], places, eased[places, digit] * kept[own])
    return np.where(np.abs(fitted) > 1e-12, fitted, 0.0)


def _within(offsets: Array, room: Array) -> Array:
    """Return offsets that near a limit smoothly, and never pass it."""
    return np.asarray(offsets / (1 + (offsets / room) ** 4) ** 0.25)


def _eased(wrist: WristMotion, shares: Array) -> Array:
    """Return smooth shares that are nowhere above the given ones."""
    reach = max(round(_FADE / wrist.step), 1)
    least = sliding_window_view(wrist.padded(shares, 2 * reach), 2 * reach + 1).min(axis=1)
    kernel = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(least, kernel / kernel.sum(), "valid")


def digit_keys(wrist: WristMotion, offsets: Array, size: Array) -> SmoothKeys:
    """Return few keys, counted in samples, for the (samples, parts) offsets of one digit.

    Where a part is zero for a while or at a seam, the keys' spline is exactly so.
    """
    numbers, slopes = np.arange(len(offsets)), wrist.rates(offsets) * wrist.step
    is_needed = np.isin(numbers, [0, numbers[-1], *(wrist.seams / wrist.step).round()])
    for own, is_zero in zip(slopes.T, offsets.T == 0, strict=True):
        beside = wrist.padded(np.asarray(is_zero, dtype=float), 1) > 0
        own[is_zero & (beside[:-2] | beside[2:])] = 0
        is_needed |= is_zero & (beside[:-2] != beside[2:])
    scale = np.maximum(_TOLERANCE * size, _FINEST)[:, None]
    kept = [numbers[is_needed]]
    for first, last in pairwise(kept[0].tolist()):
        span = numbers[first : last + 1]

        def join(keys: Indices, span: Indices = span) -> Array:
            own = span[keys]
            return np.asarray(
                hermite(own.astype(float), offsets[own], slopes[own], span) / scale[span]
            )

        kept.append(span[reduce_keys(span * 1.0, offsets[span] / scale[span], 1.0, join)])
    keys = np.unique(np.concatenate(kept))
    return SmoothKeys(keys * 1.0, offsets[keys], slopes[keys])
