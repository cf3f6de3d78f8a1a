"""The postures and the motion space that ship with the add-on."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path as FilePath
from typing import Any

from ..rig.anatomy.pose import Pose
from ..rig.errors import FormatError, brief, unknown
from ..rig.motion.motion_space import MotionSpace, Path, Stop
from .documents import FOLDER, read_degrees, read_document

POSTURE_FORMAT = 1
MOTION_SPACE_FORMAT = 1


@dataclass(frozen=True)
class Posture:
    """A named pose."""

    name: str
    label: str
    description: str
    pose: Pose


def read_posture(path: FilePath) -> Posture:
    """Return the posture in a file, or name the file and the field at fault."""
    document = read_document(path, POSTURE_FORMAT)
    name = document.get("name")
    texts = {
        "name": name,
        "label": document.get("label", name),
        "description": document.get("description", ""),
    }
    for field, text in texts.items():
        if not isinstance(text, str) or not (text or field == "description"):
            raise FormatError(f"{path.name}: '{field}' must be text, not {brief(text)}")
    return Posture(**texts, pose=Pose(**read_degrees(path, document.get("degrees"))))


@cache
def postures() -> dict[str, Posture]:
    """Return every posture, by name."""
    found = map(read_posture, sorted((FOLDER / "postures").glob("*.json")))
    return {posture.name: posture for posture in found}


def posture(name: object) -> Posture:
    """Return a posture, whatever the case of its name, or list the valid names."""
    for candidate in postures().values():
        if isinstance(name, str) and candidate.name.casefold() == name.casefold():
            return candidate
    raise unknown("posture", name, postures())


@cache
def motion_space() -> MotionSpace:
    """Return the space that the motion pad moves through."""
    source = FOLDER / "motion_space.json"

    def stop(entry: dict[str, Any]) -> Stop:
        if "posture" in entry:
            return Stop(entry["flexion"], posture(entry["posture"]).pose, entry["posture"])
        return Stop(entry["flexion"], Pose(**read_degrees(source, entry["degrees"])))

    paths = read_document(source, MOTION_SPACE_FORMAT)["paths"]
    return MotionSpace(
        tuple(Path(path["spread"], tuple(map(stop, path["stops"]))) for path in paths)
    )
