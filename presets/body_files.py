"""The files of a body: its map, and profiles of ranges. docs/formats.md describes them."""

from math import degrees
from pathlib import Path

from ..rig.anatomy.body.table import Ranges, checked_ranges
from ..rig.anatomy.recognition.body_map import BodyMap, checked_map
from .documents import FOLDER, reading, write_document

FORMAT = 1


def read_body_map(path: Path) -> BodyMap:
    """Return the map in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, ("body",)) as document:
        return checked_map(document.get("body"))


def write_body_map(path: Path, body_map: BodyMap, *, overwrite: bool) -> None:
    """Write a map to a file."""
    write_document(path, {"format": FORMAT, "body": body_map}, overwrite=overwrite)


def read_ranges(path: Path) -> Ranges:
    """Return the narrowed ranges in a file."""
    with reading(path, FORMAT, ("description", "ranges")) as document:
        return checked_ranges(document.get("ranges"), in_degrees=True)


def write_ranges(path: Path, ranges: Ranges, *, overwrite: bool) -> None:
    """Write narrowed ranges to a file."""
    listed = {name: [round(degrees(end), 4) for end in ends] for name, ends in ranges.items()}
    write_document(path, {"format": FORMAT, "ranges": listed}, overwrite=overwrite)


def body_profiles() -> dict[str, Path]:
    """Return the shipped profiles by name."""
    return {path.stem.upper(): path for path in sorted((FOLDER / "body_profiles").glob("*.json"))}
