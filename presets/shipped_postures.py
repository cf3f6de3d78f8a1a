"""The postures and the motion space that ship with the add-on."""

from dataclasses import replace
from functools import cache
from typing import Any

from ..rig.motion.hand.motion_space import MotionSpace, Path, Stop
from .documents import FOLDER, reading
from .posture_file import Posture, pose_from_degrees, read_posture

MOTION_SPACE_FORMAT = 1
CATEGORIES = ("Taxonomy", "Pinches", "Gestures", "Everyday", "Counting", "ASL")
_COUNTS = ("COUNT_ONE", "COUNT_TWO", "COUNT_THREE", "COUNT_FOUR", "COUNT_FIVE")


@cache
def postures() -> dict[str, Posture]:
    """Return every shipped posture by name, in the order of their categories."""
    found = [
        replace(read_posture(path), thumbnail=FOLDER / "thumbnails" / f"{path.stem}.png")
        for path in (FOLDER / "postures").glob("*.json")
    ]

    def order(posture: Posture) -> tuple[int, int, str]:
        count = _COUNTS.index(posture.name) if posture.name in _COUNTS else 0
        return CATEGORIES.index(posture.category), count, posture.name

    return {posture.name: posture for posture in sorted(found, key=order)}


@cache
def motion_space() -> MotionSpace:
    """Return the space that the motion pad moves through."""

    def stop(entry: dict[str, Any]) -> Stop:
        if "posture" in entry:
            return Stop(entry["flexion"], postures()[entry["posture"]].pose, entry["posture"])
        return Stop(entry["flexion"], pose_from_degrees(entry["degrees"], {}))

    with reading(FOLDER / "motion_space.json", MOTION_SPACE_FORMAT, ("paths",)) as document:
        paths = document["paths"]
        return MotionSpace(
            tuple(Path(path["spread"], tuple(map(stop, path["stops"]))) for path in paths)
        )
