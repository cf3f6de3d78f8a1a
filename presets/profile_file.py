"""A hand profile: a hand's tables in a file, in metres and radians."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..rig.anatomy.hand import editing
from ..rig.anatomy.hand.default import default_table
from ..rig.anatomy.hand.table import HandTable
from ..rig.anatomy.hand.table_format import decode_table, table_to_data
from ..rig.errors import BadValueError, brief, positive
from .documents import FOLDER, checked_name, reading, write_document

FORMAT = 1
_LENGTHS = (1e-3, 1e3)
_FIELDS = ("name", "description", "table", "length", "breadth", "axes")


@dataclass(frozen=True)
class Profile:
    """Named tables, with skin motors."""

    name: str
    description: str
    table: HandTable


def read_profile(path: Path) -> Profile:
    """Return the profile in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, _FIELDS) as document:
        table = default_table()
        if "table" in document:
            table = decode_table(document["table"])
            positive("table.length", table.length)
            positive("table.breadth", table.breadth)
            table = editing.with_motors(table)
            editing.check_same_joints(table, default_table())
        length = positive("length", document.get("length", table.length))
        if not _LENGTHS[0] <= length <= _LENGTHS[1]:
            raise BadValueError(f"length must be from 0.001 to 1000 m, not {length:g}")
        breadth = positive(
            "breadth", document.get("breadth", table.breadth * length / table.length)
        )
        table = table.resized(length, breadth)
        axes = document.get("axes", {})
        if not isinstance(axes, dict) or not all(isinstance(each, dict) for each in axes.values()):
            raise BadValueError(f"'axes' must map each axis to its fields, not {brief(axes)}")
        for name, fields in axes.items():
            table = editing.with_axis(table, name, **fields)
        editing.check_table(table)
        return Profile(
            checked_name("name", document.get("name")), str(document.get("description", "")), table
        )


def write_profile(path: Path, name: str, table: HandTable, *, overwrite: bool) -> None:
    """Write whole tables, so that the file never depends on a later release's default hand."""
    data = table_to_data(replace(table, relaxed=False))
    write_document(
        path,
        {"format": FORMAT, "name": checked_name("name", name), "table": data},
        overwrite=overwrite,
    )


@cache
def profiles() -> dict[str, Profile]:
    """Return the shipped profiles, by name."""
    found = map(read_profile, sorted((FOLDER / "profiles").glob("*.json")))
    return {profile.name: profile for profile in found}
