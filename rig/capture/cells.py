"""The rows and the numbers of a table, as any spreadsheet writes them."""

import csv
import re
from collections.abc import Iterator

from ..errors import BadValueError, brief

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def delimiter_of(lines: list[str]) -> str:
    """Return what splits some lines. A comma may be a decimal one, so any other goes first."""
    rows = [line for line in lines if line.strip()][-15:]
    for mark in ";\t|,":
        if rows and max(line.count(mark) for line in rows[-2:]) >= 2:
            return mark
    return " "


def rows_of(lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows that are neither empty nor comments."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not (cells[0].startswith("#") and len(cells) < 4):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BadValueError(f"row {reader.line_num} is not a row of a table: {error}") from error


def number_in(row: int, column: str, cell: str) -> float:
    """Return a cell's number, NaN if it is missing, or refuse it by its place."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if cell.lower() in MISSING:
        return float("nan")
    if not NUMBER.fullmatch(cell):
        raise BadValueError(f"row {row}, column {brief(column)}: {brief(cell)} is not a number")
    return float(cell.replace(",", "."))
