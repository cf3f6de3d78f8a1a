"""A posture, and its file. docs/formats.md describes the format."""

from dataclasses import dataclass
from math import degrees, radians
from pathlib import Path

from ..rig.anatomy.hand.pose import Pose, checked_tweaks, checked_values
from ..rig.errors import BadValueError, brief
from .documents import checked_name, reading, write_document

FORMAT = 1
OWN_CATEGORY = "My Postures"
_FIELDS = ("name", "label", "category", "description", "degrees", "tweaks")


@dataclass(frozen=True)
class Posture:
    """A named pose."""

    name: str
    label: str
    category: str
    description: str
    pose: Pose
    thumbnail: Path | None = None
    file: Path | None = None
    """Where one of the user's own is kept."""


def read_posture(path: Path) -> Posture:
    """Return the posture in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, _FIELDS) as document:
        name = checked_name("name", document.get("name"))
        description = document.get("description", "")
        return Posture(
            name=name,
            label=checked_name("label", document.get("label", name)),
            category=checked_name("category", document.get("category", OWN_CATEGORY)),
            description="" if description == "" else checked_name("description", description),
            pose=pose_from_degrees(document.get("degrees"), document.get("tweaks", {})),
        )


def pose_from_degrees(controls: object, tweaks: object) -> Pose:
    """Return the pose of a document's ``degrees`` and ``tweaks``."""
    if not isinstance(controls, dict):
        raise BadValueError(f"'degrees' must map controls to angles, not {brief(controls)}")
    return Pose(
        tweaks={name: tuple(map(radians, turn)) for name, turn in checked_tweaks(tweaks).items()},
        **{name: radians(value) for name, value in checked_values(controls).items()},
    )


def write_posture(path: Path, posture: Posture, *, overwrite: bool) -> None:
    """Write a posture to a file."""

    def short(angle: float) -> float:
        return round(degrees(angle), 4)

    document = {
        "format": FORMAT,
        **{field: getattr(posture, field) for field in _FIELDS[:4]},
        "degrees": {name: short(value) for name, value in posture.pose.values.items() if value},
        "tweaks": {name: list(map(short, turn)) for name, turn in posture.pose.tweaks.items()},
    }
    write_document(path, document, overwrite=overwrite)
