"""The styles of grip that ship with the add-on. docs/formats.md describes their files."""

from functools import cache
from pathlib import Path
from typing import Any

from ..rig.anatomy.hand.grip_style import GripStyle, Shape
from ..rig.errors import vector
from .documents import FOLDER, reading
from .posture_file import pose_from_degrees
from .shipped_postures import postures

FORMAT = 1
_FIELDS = (
    "order", "label", "description", "site", "widest", "pads", "rests", "across", "index", "shapes",
)  # fmt: skip


@cache
def grip_styles() -> dict[str, GripStyle]:
    """Return every style by name, in the order of the menu."""
    found = sorted(map(_read_style, (FOLDER / "grips").glob("*.json")), key=lambda each: each[0])
    return {style.name: style for _, style in found}


def _read_style(path: Path) -> tuple[int, GripStyle]:
    with reading(path, FORMAT, _FIELDS) as document:
        return document["order"], GripStyle(
            name=path.stem.upper(),
            label=document["label"],
            description=document["description"],
            site=document["site"],
            widest=document["widest"],
            shapes=tuple(map(_shape, document["shapes"])),
            pads=document["pads"],
            rests=document["rests"],
            across=vector("across", document["across"]) if "across" in document else None,
            index=document.get("index"),
        )


def _shape(entry: dict[str, Any]) -> Shape:
    changes = pose_from_degrees(entry["degrees"], {}).values
    pose = postures()[entry["posture"]].pose
    changed = pose.replace(**{name: changes[name] for name in entry["degrees"]})
    return Shape(entry["width"], changed, vector("along", entry["along"]))
