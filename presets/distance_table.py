"""A table of distances between postures, as CSV or as a coloured picture."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from ..rig.errors import BadValueError
from ..rig.kinematics.transforms import Array
from .documents import as_text, check_free, csv_bytes, write_atomically

_CELL, _LETTER = (46, 22), 7.5
_BANDS = {0.04: "#3fa34d", 0.08: "#7cc47f", 0.13: "#b2dfb0", 0.18: "#dcf0d8"}
"""The colour of the nearest shares of all pairs. The paper's Table 1 colours 16 of 91."""


def write_table(
    path: Path, names: Sequence[str], distances: Array, unit: str, *, overwrite: bool
) -> None:
    """Write a .csv or an .svg file."""
    writer = {".csv": _csv, ".svg": _svg}.get(path.suffix.lower())
    if writer is None:
        raise BadValueError(
            f"The table's file must end in .csv or .svg, which {path.name} does not"
        )
    check_free(path, overwrite=overwrite)
    write_atomically(path, writer(names, distances, unit))


def _csv(names: Sequence[str], distances: Array, unit: str) -> bytes:
    rows = [
        [as_text(name), *(f"{each:.2f}" for each in row)]
        for name, row in zip(names, distances, strict=True)
    ]
    return csv_bytes([[unit, *map(as_text, names)], *rows])


def _svg(names: Sequence[str], distances: Array, unit: str) -> bytes:
    (wide, high), count = _CELL, len(names)
    margin = round(max(map(len, names)) * _LETTER) + 16
    bounds = np.quantile(distances[np.triu_indices(count, 1)], list(_BANDS))
    colours = [*_BANDS.values(), "#fff"]
    size = margin + max(count * wide, 560) + 8, margin + (count + 2) * high
    parts = [f'<rect width="{size[0]}" height="{size[1]}" fill="#fff"/>']

    def cell(x: int, y: int, colour: str, text: str, width: int = wide) -> None:
        parts.append(
            f'<rect x="{x}" y="{y}" width="{width}" height="{high}" fill="{colour}" stroke="#ccc"/>'
            f'<text x="{x + width / 2}" y="{y + 15}" text-anchor="middle">{text}</text>'
        )

    for row, name in enumerate(map(escape, names)):
        x, y = margin + row * wide + 27, margin + row * high
        parts.append(f'<text x="{margin - 6}" y="{y + 15}" text-anchor="end">{name}</text>')
        parts.append(f'<text transform="translate({x} {margin - 6}) rotate(-90)">{name}</text>')
        for column, distance in enumerate(distances[row]):
            colour = "#eee" if row == column else colours[int(np.searchsorted(bounds, distance))]
            cell(margin + column * wide, y, colour, f"{distance:.1f}")
    for place, bound in enumerate(bounds):
        y = margin + count * high + high // 2
        cell(margin + place * 140, y, colours[place], f"up to {bound:.1f} {unit}", 140)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        f'font-family="sans-serif" font-size="11">\n' + "\n".join(parts) + "\n</svg>\n"
    ).encode()
