"""The rows and the numbers of a table, as any spreadsheet writes them."""

import csv
import re
from collections.abc import Iterable, Iterator

from ..errors import BadValueError, brief

_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_PLAIN = re.compile(rf"{_SIGN}(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE]{_SIGN}\d+)?")
_GROUPED = re.compile(
    rf"{_SIGN}[1-9]\d{{0,2}}(?P<group>[.,{_GAPS}])\d{{3}}(?:(?P=group)\d{{3}})*"
    r"(?:(?!(?P=group))(?P<decimal>[.,])\d*)?"
)
"""A number with a mark between its thousands."""
MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "undefined", "-"}
Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def delimiter_of(lines: list[str]) -> str:
    """Return what splits some lines. A comma may be a decimal one, so any other goes first."""
    rows = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip()]
    rows = [row for row in rows if not row.startswith("#")][-5:]
    for mark in ";\t|,":
        if 2 * sum(row.count(mark) >= 2 for row in rows) > len(rows):
            return mark
    return next((m for m in ";\t|," if any(row.count(m) >= 2 for row in rows[-2:])), " ")


def rows_of(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows that are neither empty nor comments."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for cells in reader:
            cells = list(map(str.strip, cells))
            if any(cells) and not (cells[0].startswith("#") and not any(cells[3:])):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BadValueError(f"row {reader.line_num} is not a row of a table: {error}") from error


def is_number(cell: str) -> bool:
    """Whether a cell is a number, in any country's way."""
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def is_ambiguous(cell: str) -> bool:
    """Whether a cell's one mark may be a decimal one or stand between thousands, as in 1,100."""
    return bool(_GROUPED.fullmatch(cell) and _PLAIN.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str:
    """Return the decimal mark that some cells prove to be in use, unless none do or they differ."""
    marks: set[str] = set()
    for cell in cells:
        if _PLAIN.fullmatch(cell):
            marks.update(m for m in ".," if m in cell and m not in marks and not is_ambiguous(cell))
        elif grouped := _GROUPED.fullmatch(cell):
            marks.update(grouped["decimal"] or {".": ",", ",": "."}.get(grouped["group"], ""))
    return marks.pop() if len(marks) == 1 else ""


def number_of(cell: str, decimal: str = "") -> float | None:
    """Return a cell's number, NaN if it is missing, or None if it is something else.

    The mark of an ambiguous cell is a decimal one, unless ``decimal`` is the other mark.
    """
    if cell.lower() in MISSING:
        return float("nan")
    grouped, is_plain = _GROUPED.fullmatch(cell), _PLAIN.fullmatch(cell)
    if grouped and (not is_plain or decimal not in ("", grouped["group"])):
        cell = cell.replace(grouped["group"], "")
    elif not is_plain:
        return None
    return float(cell.replace("\N{MINUS SIGN}", "-").replace(",", "."))


def refusal(row: int, column: str, cell: str, fault: str = "is not a number") -> BadValueError:
    """Return the error that names a cell by its place."""
    return BadValueError(f"row {row}, column {brief(column)}: {brief(cell)} {fault}")
