"""The files of reaching: a table of targets, its report, and a volume's mesh."""

import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ..rig.capture.cells import (
    Row,
    decimal_mark,
    delimiter_of,
    is_ambiguous,
    is_number,
    number_of,
    refusal,
    rows_of,
)
from ..rig.capture.text import open_text
from ..rig.errors import BadValueError, FormatError, brief, unknown
from ..rig.kinematics.transforms import Array, Indices
from .documents import as_text, check_free, csv_bytes, write_atomically

MOST_TARGETS = 100_000
_LARGEST_FILE, _TITLE_ROWS = 20_000_000, 10
_AXIS = re.compile(r"([xyz])(?:[\s_]*[(\[]?([a-z]+)[)\]]?)?")
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_SUMS = {"total", "totals", "grand total", "sum"}
"""The names of a last row that is no target."""


def read_targets(path: Path, units_per_metre: float) -> tuple[list[str], Array]:
    """Return the names and the places in a table with columns x, y and z, and perhaps name."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise BadValueError(f"it is larger than {_LARGEST_FILE:,} bytes")
        with open_text(path, _LARGEST_FILE) as file:
            lines = file.readlines()
        delimiter = delimiter_of(lines[:40])
        return _targets(list(rows_of(iter(lines), delimiter)), delimiter, units_per_metre)
    except OSError as error:
        raise FormatError(f"{path.name}: cannot read it: {error.strerror}") from error
    except BadValueError as error:
        raise FormatError(f"{path.name}: {error}") from error


def _targets(rows: list[Row], delimiter: str, units_per_metre: float) -> tuple[list[str], Array]:
    first, header = _header(rows)
    rows = [row for row in rows[first:] if row[1] != header]  # Joined files repeat their header.
    if rows and _is_of_units(rows[0][1]):
        units = [*rows.pop(0)[1], *[""] * len(header)]
        header = [
            f"{c} {unit}".strip() if len(c) == 1 else c
            for c, unit in zip(header, units, strict=False)
        ]
    if len(rows) > 1 and rows[-1][1][0].lower() in _SUMS:
        rows.pop()
    axes = sorted((found[1], n, found[2]) for n, c in enumerate(header) if (found := _axis(c)))
    if len(axes) > 3:
        raise BadValueError("it has more than one column for x, y or z")
    for unit in {unit for _, _, unit in axes} - {None, *_METRES}:
        raise unknown("unit", unit, _METRES)
    if not 0 < len(rows) <= MOST_TARGETS:
        raise BadValueError(f"it must have 1 to {MOST_TARGETS:,} targets, not {len(rows):,}")
    named = next((n for n, cell in enumerate(header) if cell.lower() in ("name", "target")), None)
    for line, cells in rows:
        if len(cells) <= max(n for _, n, _ in axes) or any(cells[len(header) :]):
            raise BadValueError(f"row {line} has {len(cells)} cells instead of {len(header)}")
    decimal, names, points = _decimal_mark(rows, axes, delimiter), [], []
    for line, cells in rows:
        point = [number_of(cells[n], decimal) for _, n, _ in axes]
        for (axis, n, _), number in zip(axes, point, strict=True):
            if number is None:
                raise refusal(line, axis, cells[n])
            if not math.isfinite(number):
                raise BadValueError(f"row {line} is not a finite target: {brief(cells)}")
        points.append(point)
        names.append(cells[named] if named is not None and named < len(cells) else str(len(points)))
    scales = [_METRES[unit] * units_per_metre if unit else 1.0 for _, _, unit in axes]
    return names, np.array(points) * scales


def _decimal_mark(rows: list[Row], axes: list[tuple[str, int, str]], delimiter: str) -> str:
    """Return the mark that the other cells show a cell like 1,100 to have, or refuse that cell."""
    places = [(line, axis, unit, cells[n]) for line, cells in rows for axis, n, unit in axes]
    doubtful = [place for place in places if is_ambiguous(place[-1])]
    if doubtful and (mark := decimal_mark(cell for *_, cell in places)):
        return mark
    for line, axis, unit, cell in doubtful:
        # A point is a decimal one, but for millimetres in a table that avoids the comma.
        if "," in cell or (unit == "mm" and delimiter == ";"):
            whole, part = cell.replace(".", "").replace(",", ""), cell.replace(",", ".")
            fault = f"is ambiguous: it may be {whole} or {part}. Write {whole} or {part}0."
            raise refusal(line, axis, cell, fault)
    return "."


def _is_of_units(cells: list[str]) -> bool:
    has_unit = any(cell.strip("()[]").lower() in _METRES for cell in cells)
    return has_unit and not any(map(is_number, cells))


def _axis(cell: str) -> re.Match[str] | None:
    found = _AXIS.fullmatch(unicodedata.normalize("NFKC", cell).lower())
    return found if found and (not found[2] or not cell[1].isalpha()) else None


def _header(rows: list[Row]) -> tuple[int, list[str]]:
    """Return the first row of targets, and the columns' names. A table may lack its header."""
    for number, (_, cells) in enumerate(islice(rows, _TITLE_ROWS)):
        if {found[1] for found in map(_axis, cells) if found} == {*"xyz"}:
            return number + 1, cells
    cells = rows[0][1] if rows else []
    if len(cells) in (3, 4) and all(map(is_number, cells[-3:])):
        return 0, ["name", *"xyz"][-len(cells) :]
    raise BadValueError(f"none of its first {_TITLE_ROWS} rows names the columns x, y and z")


def write_report(path: Path, rows: Iterable[tuple[str, Array, str | None, float]]) -> None:
    """Write each target's name, place, strategy and shortfall."""
    lines = (
        [as_text(name), *(f"{n:.6g}" for n in point), as_text(strategy or ""), f"{shortfall:.4f}"]
        for name, point, strategy, shortfall in rows
    )
    write_atomically(path, csv_bytes([["name", *"xyz", "strategy", "shortfall_m"], *lines]))


def write_meshes(
    path: Path, meshes: Sequence[tuple[str, Array, Indices]], *, overwrite: bool
) -> None:
    """Write named meshes as Wavefront OBJ, with Y up as that format has it."""
    if path.suffix.lower() != ".obj":
        raise BadValueError(f"The mesh's file must end in .obj, which {path.name} does not")
    check_free(path, overwrite=overwrite)
    text, first = io.StringIO(), 1
    for name, points, faces in meshes:
        text.write(f"o {re.sub(r'[^A-Za-z0-9.]+', '_', name)}\ns 1\n")
        np.savetxt(text, points[:, [0, 2, 1]] * (1, 1, -1), "v %.7g %.7g %.7g")
        np.savetxt(text, faces + first, "f %d %d %d %d")
        first += len(points)
    write_atomically(path, text.getvalue().encode())
