"""Reading the recordings of a Leap Motion controller, plain or packed."""

from typing import Any

import numpy as np

from ..anatomy.hand.model import Side
from ..errors import BadValueError
from ..kinematics.transforms import Array
from .tracks import Recording, gathered, side_named

_WRIST_BEHIND = 1.28
"""Early recordings have no wrist. It is this many times as far behind the knuckles as the thumb."""


def is_leap(document: Any) -> bool:
    """Whether a JSON document is such a recording."""
    frames = document.get("frames") if isinstance(document, dict) else document
    first = frames[0] if isinstance(frames, list) and frames else None
    parts = first if isinstance(first, list) else [first]
    return any(isinstance(each, dict) and "pointables" in each for each in parts)


def read_leap(document: Any) -> Recording:
    """Return its hands. It counts in millimetres and microseconds, with Y up."""
    frames = document["frames"] if isinstance(document, dict) else document
    layout = frames.pop(0) if isinstance(frames[0], list) else None
    sightings: dict[Side | int, dict[int, Array]] = {}
    times = []
    for number, stored in enumerate(frames):
        try:
            frame = _unpacked(layout, stored) if layout else stored
            times.append(float(frame["timestamp"]))
            for place, hand in enumerate(frame["hands"][:2]):
                digits = [each for each in frame["pointables"] if each["handid"] == hand["id"]]
                key = side_named(str(hand.get("type"))) or place
                sightings.setdefault(key, {})[number] = _landmarks(hand, digits)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise BadValueError(
                f"frame {number + 1} is not a Leap frame with joints, at {error}"
            ) from error
    notes: dict[str, object] = {"second": 1e-6, "up": "Y"}
    return Recording(gathered(len(frames), sightings), np.array(times), notes=notes)


def _unpacked(layout: list[Any], values: list[Any]) -> dict[str, Any]:
    """The packed form names its fields once, in its first entry."""
    fields = {}
    for entry, value in zip(layout, values, strict=False):
        if isinstance(entry, str):
            fields[entry.lower()] = value
        else:
            ((name, inner),) = entry.items()
            if isinstance(inner[0], list):
                fields[name] = [_unpacked(inner[0], each) for each in value]
    return fields


def _landmarks(hand: dict[str, Any], digits: list[dict[str, Any]]) -> Array:
    points = np.full((21, 3), np.nan)
    for digit in (each for each in digits if not each.get("tool")):
        first = 1 + 4 * int(digit.get("type", digit["id"] % 10))
        joints = [digit[f"{joint}position"] for joint in ("mcp", "pip", "dip")]
        points[first : first + 4] = [*joints, digit.get("btipposition") or digit["tipposition"]]
    knuckles, direction = points[5::4].mean(axis=0), np.array(hand["direction"], dtype=float)
    behind = knuckles - direction * _WRIST_BEHIND * ((knuckles - points[1]) @ direction)
    points[0] = hand.get("wrist") or behind
    return points
