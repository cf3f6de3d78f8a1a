"""Gathering a table's rows into arrays: its coordinates, and what says whose they are."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from math import nan
from operator import itemgetter

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array, Indices
from .cells import Row, number_of, refusal
from .names import words_of
from .tracks import check_frame_count

_BATCH = 128


@dataclass(eq=False)
class Column:
    """A column that is kept as text, such as a label or a time."""

    name: str
    cells: list[str]
    """Those that differ, in the order of their first rows."""
    codes: Indices
    """The place among them of each row's."""

    @property
    def words(self) -> tuple[str, ...]:
        """Those of its name."""
        return words_of(self.name)

    def each(self, meaning: Callable[[str], float | None]) -> Array:
        """Return what each row's cell means, with NaN for None."""
        return np.array(list(map(meaning, self.cells)), dtype=float)[self.codes]


@dataclass(eq=False)
class Table:
    """The rows of a table."""

    lines: Indices
    values: Array
    """(rows, places), with NaN for a cell that is empty or no number."""
    keys: list[Column]
    faults: dict[int, BadValueError]
    """For a place with a cell that is no number, the error that names the first."""
    decimal: str

    def check(self, places: list[int]) -> None:
        """Refuse a cell that is no number, at any of some places."""
        for place in (each for each in self.faults if each in places):
            raise self.faults[place]


def table_of(
    rows: Iterator[Row], names: list[str], places: list[int], keys: list[int], decimal: str,
    rows_a_frame: int,
) -> Table:  # fmt: skip
    """Return the numbers at two or more ``places`` of some whole rows, and the text at ``keys``."""
    lines, values, faults = array("q"), array("d"), dict[int, BadValueError]()
    codes = {key: (array("q"), defaultdict[str, int](count().__next__)) for key in keys}
    take = itemgetter(*places)

    def careful(line: int, cells: list[str]) -> Iterator[float]:
        for place, cell in enumerate(take(cells)):
            number = number_of(cell, decimal)
            if number is None and place not in faults:
                faults[place] = refusal(line, names[places[place]], cell)
            yield nan if number is None else number

    while batch := list(islice(rows, _BATCH)):
        numbers, cells = zip(*batch, strict=True)
        lines.extend(numbers)
        check_frame_count(len(lines) / rows_a_frame)
        quick = _quickly(list(chain.from_iterable(map(take, cells))), decimal)
        for line, own in () if quick else batch:
            quick += _quickly(list(take(own)), decimal) or careful(line, own)
        values.fromlist(quick)
        for key, (coded, known) in codes.items():
            coded.extend(map(known.__getitem__, map(itemgetter(key), cells)))
    if not lines:
        raise BadValueError("it has a header but no rows")
    columns = [Column(names[k], list(known), np.asarray(c)) for k, (c, known) in codes.items()]
    table = np.asarray(values).reshape(len(lines), -1)
    return Table(np.asarray(lines), table, columns, faults, decimal)


def _quickly(cells: list[str], decimal: str) -> list[float]:
    """Return the numbers of some plain cells, or none if any needs more care."""
    if decimal == ",":
        text = "\0".join(cells)
        if "." in text or text.count("\0") >= len(cells):
            return []
        cells = text.replace(",", ".").split("\0")
    try:
        return list(map(float, cells if all(cells) else [cell or "nan" for cell in cells]))
    except ValueError:
        return []
