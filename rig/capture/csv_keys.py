"""The columns that say whose a row is: its frame, time, hand and joint.

A name only makes a column a candidate, since "label" may hold a side or a gesture, and "hand" a
side or a count. Its cells decide.
"""

import unicodedata
from functools import partial

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array, Indices
from .cells import MISSING, number_of, refusal
from .clocks import clock_seconds, is_time, second_in, unwrapped
from .names import BODY, joint_sets, side_named, words_of
from .table import Column, Table

_FRAME, _SAMPLE = {"frame", "frames"}, {"sample"}
_HAND = {"hand", "handedness", "side", "chirality", "h"}
_JOINT = {"landmark", "landmarks", "joint", "point", "keypoint", "lm", "kp", "bone", "node"}
_COUNTER = {"id", "index", "idx", "no", "number", "num", "name"}
_OTHERS = {"label", "type", "class", "part"}
_MEASURES = {"score", "confidence", "conf", "visibility", "presence", "prob", "v", "radius", "rate"}
_MEASURES |= {"width", "height", "size", "total", "x", "y", "z", "w", "detected", "hands"}
_MOST_WORDS, _MOST_JOINTS, _FEWEST_JOINTS = 4, 2000, 10


def may_be_key(name: str, *, of_joints: bool) -> bool:
    """Whether a column's name suggests that it says whose a row is, perhaps which joint's."""
    words = words_of(name)
    roles = _FRAME | _SAMPLE | _HAND | _OTHERS | (_JOINT | _COUNTER if of_joints else set())
    is_joints_own = (
        not of_joints and "hand" in words and any(w.isdigit() and int(w) > 2 for w in words)
    )
    is_key = is_time(words) or (bool(roles & set(words)) and not is_joints_own)
    return is_key and len(words) <= _MOST_WORDS and not _MEASURES & set(words)


def frame_numbers(table: Table) -> Array | None:
    """Return each row's frame number, or NaN, if a column has them."""
    for names in (_FRAME, _SAMPLE):
        columns = [c for c in table.keys if names & set(c.words) and not is_time(c.words)]
        if columns:
            column = max(columns, key=lambda each: len(each.cells))
            numbers = [number_of(cell, table.decimal or ".") for cell in column.cells]
            if numbers.count(None) > len(numbers) / 2:  # Such as the names of images.
                return column.codes.astype(float)
            return _checked(table, column, numbers)
    return None


def times_of(table: Table, warnings: list[str]) -> tuple[Array | None, float | None]:
    """Return each row's time, or NaN, and the seconds in its unit if the file says."""
    found: list[tuple[Array, float | None, int]] = []
    unread = []
    for column in table.keys:
        first = next((cell for cell in column.cells if cell.lower() not in MISSING), None)
        is_named = is_time(column.words)
        if first and number_of(first) is None and clock_seconds(first) is not None:
            seconds = [np.nan if c.lower() in MISSING else clock_seconds(c) for c in column.cells]
            if is_named or None not in seconds:
                found.append((unwrapped(_checked(table, column, seconds)), 1.0, len(column.cells)))
        elif first and is_named:
            numbers = [number_of(cell, table.decimal) for cell in column.cells]
            if numbers.count(None) > len(numbers) / 2:
                unread.append(f"Its times, such as {first[:40]!r}, cannot be read. Give a rate.")
            else:
                second = second_in(column.words)
                found.append((_checked(table, column, numbers), second, len(column.cells)))
    if not found:
        warnings += unread[:1]
        return None, None

    def worth(times: tuple[Array, float | None, int]) -> tuple[bool, int]:
        """Of several, the finest that runs forwards."""
        return bool((np.diff(times[0]) < 0).sum() < 0.1 * len(times[0])), times[2]

    return max(found, key=worth)[:2]


def _checked(table: Table, column: Column, numbers: list[float | None]) -> Array:
    if None in numbers:
        code = numbers.index(None)
        raise refusal(table.lines[(column.codes == code).argmax()], column.name, column.cells[code])
    values = np.array(numbers, dtype=float)
    return np.where(np.isfinite(values), values, np.nan)[column.codes]


def labels_of(table: Table, number: int | None = None) -> Indices:
    """Return each row's label. A row of two hands may have a column for each one's ``number``."""
    for column in table.keys:
        numbers = [int(word) for word in column.words if word.isdigit()]
        if number is not None and numbers != [number]:
            continue
        is_hand = bool(_HAND & set(column.words)) and not {"gesture", "sign"} & set(column.words)
        side = partial(side_named, strictly=not is_hand)
        said = (cell for cell in column.cells if cell.lower() not in {*MISSING, "unknown"})
        if (is_hand or all(map(side, said))) and any(map(side, column.cells)):
            return column.each(side).astype(np.intp)
    return np.zeros(len(table.lines), dtype=np.intp)


def slots_of(table: Table) -> Indices | None:
    """Return what tells a frame's hands apart in each row, if anything: a count, or the label."""
    labels = labels_of(table)
    for column in table.keys:
        words = set(column.words)
        is_count = len(column.cells) < _MOST_JOINTS and not any(map(side_named, column.cells))
        if is_count and _HAND & words and words <= _HAND | _COUNTER:
            spellings = [unicodedata.normalize("NFKC", cell).casefold() for cell in column.cells]
            return np.asarray(np.unique(spellings, return_inverse=True)[1][column.codes])
    return labels + 1 if labels.any() else None


def joints_of(table: Table) -> tuple[list[tuple[str, ...]], Indices] | None:
    """Return the words of each joint of a table with a row for each, and each row's joint."""
    columns = [c for c in table.keys if _FEWEST_JOINTS <= len(c.cells) <= _MOST_JOINTS]
    names = {column: list(map(words_of, column.cells)) for column in columns}

    def is_spelt(column: Column) -> bool:
        return any(s.is_named and len(s.members) > 14 for s in joint_sets(names[column]))

    chosen = [
        *filter(is_spelt, columns),
        *(c for c in columns if _JOINT & set(c.words)),
        *(c for c in columns if set(c.words) <= _COUNTER and _counts_joints(c)),
    ]
    if not chosen:
        return None
    column = chosen[0]
    for code in (n for n, cell in enumerate(column.cells) if cell.lower() in MISSING):
        if (rows := (column.codes == code) & np.isfinite(table.values).any(axis=1)).any():
            raise BadValueError(f"row {table.lines[rows.argmax()]} names no joint")
    # A spreadsheet may have made 3.0 of 3.
    words = [w[:1] if w[1:] == ("0",) and w[0].isdigit() else w for w in names[column]]
    parts = next((c for c in table.keys if c is not column and _has_parts(c)), None)
    if parts is None:
        return words, column.codes
    pairs, codes = np.unique(parts.codes * len(words) + column.codes, return_inverse=True)
    return [words_of(parts.cells[n // len(words)]) + words[n % len(words)] for n in pairs], codes


def _counts_joints(column: Column) -> bool:
    """Whether a column of counts is the joints', and not the rows' own or the frames'."""
    return bool((np.diff(column.codes) != 0).mean() > 0.9) and (
        len(column.cells) < len(column.codes) or len(column.cells) <= 26
    )


def _has_parts(column: Column) -> bool:
    """Whether a column says if a row is of the face, the body or a hand, as Holistic's do."""
    return 1 < len(column.cells) < _FEWEST_JOINTS and any(
        set(words_of(cell)) - {"landmarks", "world"} <= BODY and words_of(cell)
        for cell in column.cells
    )
