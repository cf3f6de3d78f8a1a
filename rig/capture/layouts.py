"""Finding the hands in rows of numbers that have no names.

Every tracker's layout that fits the row is tried at every place in it, and the one whose bones are
most like a hand's wins. A row that is read one column off still looks much like a hand, so the
columns that are left over must also look like what people add: counts, classes and times.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from ..anatomy.recognition.landmarks import disproportion, sizes
from ..errors import BadValueError
from ..kinematics.transforms import Array, Indices
from .names import LEFT, RIGHT

_WEBXR = (0, 1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14, 16, 17, 18, 19, 21, 22, 23, 24)
_OPENXR = tuple(joint + 1 for joint in _WEBXR)
_SKELETONS = (
    (21, tuple(range(21))),
    (25, _WEBXR),
    (26, _OPENXR),
    (26, (0, *_OPENXR[1:])),  # Unity's XR Hands puts the wrist before the palm.
    (24, (0, 3, 4, 5, 19, 6, 7, 8, 20, 9, 10, 11, 21, 12, 13, 14, 22, 16, 17, 18, 23)),  # Oculus.
)
"""Each tracker's number of joints, and where MediaPipe's landmarks are among them."""
_JOINTS = (
    (3, (0, 1, 2)),
    (4, (0, 1, 2)),  # With a visibility or a radius.
    (4, (1, 2, 3)),  # After the joint's number.
    (5, (0, 1, 2)),  # With a visibility and a presence.
    (7, (4, 5, 6)),  # OpenXR's pose, whose orientation comes first.
    (7, (0, 1, 2)),
    (8, (4, 5, 6)),  # The same two with a radius.
    (8, (0, 1, 2)),
    (16, (12, 13, 14)),  # WebXR's matrix, by columns.
    (16, (3, 7, 11)),
    (2, (0, 1)),
)
"""How many numbers a joint may have, and which are its position."""
JOINT_SIZES = {size for size, _ in _JOINTS}
_HOLISTIC = ("PFLR", "FLPR", "FPLR", "PLRF", "LRPF", "LRFP", "PLR", "LRP", "LPR", "PH", "HP")
"""The orders of Holistic's pose, face and hands. The second is that of Kaggle's sign tables."""
_POSE, _FACES = 33, (468, 478)

# Tuning, by eye.
_SPARE_COLUMNS, _SPARE_JOINTS, _SAMPLE = 20, 2, 24
_CLEAR, _UNSEEN, _UNLIKE = 0.35, 0.4, 0.6
"""Costs: of a layout that ends the search, of one that finds only gaps, and of no hand at all."""
_ODD, _EACH_ODD = 0.08, 0.005
"""The cost of leaving out any column that may be a coordinate, and of each."""
_ZERO_WRIST, _BOTH = -0.05, -0.1
"""The gain of a wrist at a depth of zero, and of finding two hands."""

_Hand = tuple[tuple[int, ...], int]
"""The column of each landmark's coordinates in turn, and a label."""


@dataclass(frozen=True)
class Layout:
    """Where the hands are in a row."""

    hands: tuple[_Hand, ...]
    used: tuple[int, ...]
    """All the columns that the tracker wrote."""
    is_xr: bool

    def points(self, values: Array) -> list[tuple[Array, int]]:
        """Return the (frames, 21, 3) points and the label of each hand."""
        return [(_points(values, columns), label) for columns, label in self.hands]


@dataclass(frozen=True)
class _Format:
    """What a tracker writes, in one piece or two, which other columns may lie between."""

    size: int | None
    pieces: tuple[tuple[int, tuple[_Hand, ...]], ...]
    is_xr: bool = False

    @property
    def width(self) -> int:
        return sum(width for width, _ in self.pieces)


@cache
def may_hold_hands(width: int, size: int | None = None) -> bool:
    """Whether any layout fits a row of so many numbers, with ``size`` for each joint if known."""
    return bool(_fitting(width, size))


def layout_of(values: Array, where: str, size: int | None = None) -> Layout:
    """Return the layout of (frames, numbers) rows, which have ``size`` for each joint if known."""
    width, sample = values.shape[1], _sample(values)
    is_whole = (np.isnan(sample) | (sample == np.round(sample))).all(axis=0)
    is_rising = (np.diff(sample, axis=0) >= 0).all(axis=0) & (len(sample) > 2)
    is_odd = ~(is_whole | (is_rising & ((np.abs(sample[-1]) > 2) | (sample[0] == 0))))
    odd = {
        each: int(is_odd.sum() - is_odd[list(each.used)].sum())
        for columns in _readings(is_whole, sample, size)
        for each in _placed(columns, size)
    }
    if len(odd) == 1 and len((only := next(iter(odd))).used) == width:
        return only
    hand_cost = cache(lambda columns: _cost(_points(sample, columns)))

    def cost(layout: Layout) -> float:
        seen = [c for columns, _ in layout.hands if (c := hand_cost(columns)) is not None]
        shape = max(seen, default=_UNSEEN)
        shape += _BOTH * (len(seen) > 1 and shape < _UNSEEN)
        return shape + _ODD * bool(odd[layout]) + _EACH_ODD * odd[layout]

    plain = [each for each in odd if not odd[each]]
    if plain and cost(best := min(plain, key=cost)) < _CLEAR:
        return best
    if odd:
        # Single frames from a camera can be far off, but their wrist shows where they begin.
        best = min(odd, key=cost)
        is_image = any(_has_wrist_at_zero(points) for points, _ in best.points(sample))
        if cost(best) < _UNLIKE * (1 + is_image):
            return best
    raise BadValueError(
        f"{where} has {width} numbers a frame, which do not make a hand. A hand has 21, 25 or 26 "
        "joints in the order of MediaPipe, WebXR or OpenXR, each with its x, y and z together."
    )


def _sample(values: Array) -> Array:
    """Return some rows in their order, among them those where most is seen."""
    some = values[:: len(values) // (100 * _SAMPLE) + 1]
    seen = (np.abs(some) > 0).sum(axis=1)
    fullest = np.flatnonzero(seen >= 0.95 * seen.max())
    rows = (each[:: len(each) // _SAMPLE + 1] for each in (np.arange(len(some)), fullest))
    sample = some[np.union1d(*rows)]
    return np.where(np.abs(sample) < 1e20, sample, np.nan)


def _readings(is_whole: Indices, sample: Array, size: int | None) -> Iterator[tuple[int, ...]]:
    """Yield all the columns, and then all but those that may be classes among the coordinates."""
    columns = np.arange(len(is_whole))
    yield tuple(columns.tolist())
    if size is None and 0 < is_whole.sum() <= _SPARE_COLUMNS:
        yield tuple(columns[~(is_whole & np.nan_to_num(sample).any(axis=0))].tolist())
        for column in columns[is_whole]:
            yield tuple(np.delete(columns, column).tolist())


def _fitting(width: int, size: int | None) -> list[_Format]:
    most = _SPARE_JOINTS * size if size else _SPARE_COLUMNS
    return [f for f in _formats() if size in (None, f.size) and 0 <= width - f.width <= most]


def _placed(columns: tuple[int, ...], size: int | None) -> Iterator[Layout]:
    """Yield each format at each place. Between two hands lies no more than round them."""
    for each in _fitting(len(columns), size):
        spare = len(columns) - each.width
        gaps = range(0, spare // 2 + 1 if len(each.pieces) > 1 else 1, size or 1)
        for first, gap in product(range(0, spare + 1, size or 1), gaps):
            if first + gap <= spare:
                hands, used, start = list[_Hand](), tuple[int, ...](), first
                for width, own in each.pieces:
                    piece = columns[start : start + width]
                    hands += [(tuple([piece[n] for n in hand]), label) for hand, label in own]
                    used, start = used + piece, start + width + gap
                yield Layout(tuple(hands), used, each.is_xr)


@cache
def _formats() -> list[_Format]:
    formats = []
    for (count, joints), (size, axes) in product(_SKELETONS, _JOINTS):
        if size > 2 or count == 21:
            piece = count * size, ((tuple(size * j + axis for j in joints for axis in axes), 0),)
            formats += [_Format(size, (piece,) * hands, count != 21) for hands in (1, 2)]
    for order, face, (pose, size) in product(_HOLISTIC, _FACES, ((3, 3), (4, 3), (4, 4))):
        widths, hands, start = {"P": _POSE * pose, "F": face * size}, [], 0
        for part in order:
            if part not in widths:
                columns = tuple(start + size * j + axis for j in range(21) for axis in range(3))
                hands.append((columns, {"L": LEFT, "R": RIGHT, "H": 0}[part]))
            start += widths.get(part, 21 * size)
        formats.append(_Format(size if size == pose else None, ((start, tuple(hands)),)))
    return list(dict.fromkeys(formats))


def _points(values: Array, columns: tuple[int, ...]) -> Array:
    points = values.take(columns, axis=1).reshape(len(values), 21, -1)
    return points if points.shape[2] == 3 else np.pad(points, ((0, 0), (0, 0), (0, 1)))


def _cost(points: Array) -> float | None:
    """Return how unlike a hand some points are, or None if they are all gaps."""
    seen = points[sizes(points) > 0]
    return disproportion(seen) + _ZERO_WRIST * _has_wrist_at_zero(seen) if len(seen) else None


def _has_wrist_at_zero(points: Array) -> bool:
    depths = np.nan_to_num(np.abs(points[..., 2]))
    return bool(depths[:, 1].any() and (depths[:, 0] <= 1e-3 * depths.max(axis=1)).all())
