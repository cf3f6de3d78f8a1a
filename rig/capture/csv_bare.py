"""Reading landmarks from a table whose header, if it has one, names no joints."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array
from . import csv_keys
from .cells import MISSING, Row, decimal_mark, is_number, number_of
from .layouts import layout_of
from .table import Table, table_of
from .timeline import timeline_of
from .tracks import Detections, Recording, Timeline, joined

_FEWEST_NUMBERS, _MOST_KEYS = 40, 8
"""In a row with a hand, and in one without."""
_HAND = 63
_DAMAGED = re.compile(r"\W*\d+[.,]\d+\W*")
"""A number with something round it, which is no label."""
_INNER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan)", re.IGNORECASE)
_LONG_ENOUGH = 10
"""The rows after which a column that only rises is no accident. By eye."""


def is_bare(cells: list[str]) -> bool:
    """Whether a row has the numbers of a hand, and does not just number the columns or joints."""
    numbers = np.array([number_of(cell) for cell in _opened(cells) if is_number(cell)])
    if len(numbers) < _FEWEST_NUMBERS:
        return False
    steps = np.diff(numbers.clip(-1e9, 1e9))
    return not (np.isin(steps, (0, 1)).mean() > 0.9 and (steps == 1).mean() > 0.2)


def bare_header(rows: list[Row]) -> tuple[int, list[str]] | None:
    """Return the first row and the names of a table with no header and a row for each landmark."""
    for first, (_, cells) in enumerate(rows):
        if 3 <= len(cells) <= 6 and all(map(is_number, cells[-3:])):
            keys = [[], ["landmark"], ["frame", "landmark"], ["frame", "hand", "landmark"]]
            counts = [row[-4] for _, row in rows[first : first + 21] if len(row) > 3]
            if len(rows) - first >= 21 and counts in ([], list(map(str, range(21)))):
                return first, [*keys[len(cells) - 3], *"xyz"]
    return None


def read_bare(titles: list[Row], start: list[Row], rest: Iterator[Row]) -> Recording:
    """Read rows of numbers. The last of the ``titles`` may name a few of the other columns."""
    warnings: list[str] = []
    table = _table(titles, [(line, _opened(cells)) for line, cells in start], rest, warnings)
    values = table.values
    try:
        layout = layout_of(values, "it")
    except BadValueError:
        table.check(list(table.faults))  # A cell that cannot be read is the likelier cause.
        raise
    table.check(list(layout.used))
    entries, parts = np.arange(len(values)), layout.points(values)
    labels = csv_keys.labels_of(table) * (len(parts) == 1)
    hands = [Detections(entries, points, labels + label * (labels == 0)) for points, label in parts]
    numbers, (times, second) = csv_keys.frame_numbers(table), csv_keys.times_of(table, warnings)
    spare = {n: values[:, n] for n in set(range(values.shape[1])) - set(layout.used)}
    counted, clocked = _counters(dict(sorted(spare.items())), first_used=min(layout.used))
    numbers = numbers if numbers is not None and np.isfinite(numbers).all() else counted
    times = clocked if times is None else times
    if numbers is None and len(parts) > 1:  # Each row is a whole frame.
        timeline = Timeline(entries, times=times, second=second)
    else:
        slots = csv_keys.slots_of(table)
        timeline = timeline_of(numbers, times, 0 * entries if slots is None else slots, second)
    return Recording(joined(hands), timeline, "Y" if layout.is_xr else None, warnings=warnings)


def _table(titles: list[Row], start: list[Row], rest: Iterator[Row], warnings: list[str]) -> Table:
    usual = Counter(len(c) for _, c in start if len(c) > _MOST_KEYS).most_common(1)[0][0]
    sample = [cells for _, cells in start if len(cells) == usual][:20]
    texts = [n for n in range(usual) if _is_text([cells[n] for cells in sample])]
    heading = titles[-1][1] if titles and len(titles[-1][1]) == usual else []
    named = [n for n, name in enumerate(heading) if csv_keys.may_be_key(name, of_joints=False)]
    keys = sorted({*texts, *(named if len(named) <= _MOST_KEYS else [])})
    places = [n for n in range(usual) if n not in keys]
    if len(places) < _FEWEST_NUMBERS:
        raise BadValueError(f"most of its rows have {len(places)} numbers, too few for a hand")
    # Rows before the first hand are frames too.
    gaps = [row for row in titles if is_number(row[1][0]) and _is_gap(row[1], usual)]
    every = chain(gaps, start, ((line, _opened(cells)) for line, cells in rest))
    rows = (row for row in every if row[1] != heading)  # Joined files repeat their header.
    seconds: dict[int, list[str]] = {}
    table = table_of(
        _whole_rows(rows, usual, places[-1] + 1, seconds, warnings),
        heading or [str(n + 1) for n in range(usual)], places, keys,
        decimal_mark(chain.from_iterable(sample[:5])), 1,
    )  # fmt: skip
    if seconds:
        columns = list(range(_HAND))
        names = [str(places[-1] + 2 + n) for n in columns]
        more = table_of(iter(seconds.items()), names, columns, [], table.decimal, 1)
        table.faults |= {len(places) + place: error for place, error in more.faults.items()}
        table.values = np.pad(table.values, ((0, 0), (0, _HAND)), constant_values=np.nan)
        table.values[np.searchsorted(table.lines, more.lines), -_HAND:] = more.values
    return table


def _opened(cells: list[str]) -> list[str]:
    """Return a row with the numbers of each cell like "(x, y, z)" in cells of their own."""
    whole = "".join(cells)
    if "(" not in whole and "[" not in whole and "{" not in whole:
        return cells
    opened = []
    for cell in cells:
        opens, closes = cell.startswith(("(", "[", "{")), cell.endswith((")", "]", "}"))
        if opens and closes and len(numbers := _INNER.findall(cell)) > 1:
            opened += numbers
        else:  # A list that is not quoted has been split at its commas.
            opened.append(cell if opens == closes else cell.strip("()[]"))
    return opened


def _is_text(cells: list[str]) -> bool:
    said = [cell for cell in cells if cell.lower() not in MISSING]
    return 2 * sum(is_number(cell) or bool(_DAMAGED.fullmatch(cell)) for cell in said) < len(said)


def _is_gap(cells: list[str], usual: int) -> bool:
    return not any(cell.lower() not in MISSING for cell in cells[_MOST_KEYS:]) and (
        len(cells) == usual or all(map(is_number, cells))
    )


def _whole_rows(
    rows: Iterator[Row], usual: int, end: int, seconds: dict[int, list[str]], warnings: list[str]
) -> Iterator[Row]:
    """Yield rows of the usual length, whose numbers ``end`` before any labels.

    One may have no hand, or one less. The cells of one more go to ``seconds``, by their line.
    """
    for line, cells in rows:
        more = len(cells) - usual
        if not more or (more > 0 and not any(cells[usual:])):
            yield line, cells
        elif len(cells) <= _MOST_KEYS:
            if any(map(is_number, cells)):
                yield line, cells + [""] * -more
        elif more == _HAND:
            seconds[line] = cells[end : end + more]
            yield line, cells[:end] + cells[end + more :]
        elif more == -_HAND:
            yield line, cells[: end + more] + [""] * _HAND + cells[end + more :]
        elif more > 0 or next(rows, None):
            raise BadValueError(f"row {line} has {len(cells)} cells instead of {usual}")
        else:
            warnings.append(f"Its last row, {line}, is cut short and is left out.")


def _counters(spare: dict[int, Array], first_used: int) -> tuple[Array | None, Array | None]:
    """Return the frames' numbers and their times, if columns beside the hands' rise as those do."""
    numbers = times = None
    for place, column in spare.items():
        known = column[np.isfinite(column)]
        steps, is_long = np.diff(known), len(known) >= _LONG_ENOUGH
        if len(known) < 2 or (steps < 0).any() or not steps.any():
            continue
        # Two hands may share a frame. A class stays the same for longer.
        is_rising = steps.all() or (is_long and (steps > 0).mean() > 0.45)
        is_first = place < first_used <= 3
        if is_rising and (is_first or (is_long and (known[0] == 0 or known[-1] > 2))):
            if (known == known.round()).all() and steps[steps > 0].min() == 1:
                numbers = column if numbers is None and len(known) == len(column) else numbers
            elif times is None:
                times = column
    return numbers, times
