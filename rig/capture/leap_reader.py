"""Reading the recordings of a Leap Motion controller: plain, packed, or a log of its socket."""

from typing import Any

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array
from .names import side_named
from .tracks import NO_HAND, Detections, Recording, Timeline, check_frame_count

_WRIST_BEHIND = 1.28
"""Early recordings have no wrist. It is this many times as far behind the knuckles as the thumb."""
_MESSAGES = 100
"""How many messages of the service may come before the first frame. By eye."""
_NOWHERE = (np.nan, np.nan, np.nan)


def is_leap(document: Any) -> bool:
    """Whether a JSON document is such a recording."""
    entries = _entries(document)
    parts = entries[0] if entries and isinstance(entries[0], list) else entries
    return any(map(_is_frame, parts[:_MESSAGES]))


def _entries(document: Any) -> list[Any]:
    entries = document.get("frames", [document]) if isinstance(document, dict) else document
    return entries if isinstance(entries, list) else []


def _is_frame(entry: Any) -> bool:
    return isinstance(entry, dict) and "pointables" in entry


def read_leap(document: Any) -> Recording:
    """Return its hands. It counts in millimetres and microseconds, with Y up."""
    frames = _entries(document)
    layout = frames.pop(0) if isinstance(frames[0], list) else None
    if not layout:  # The socket also sends its version, and events of the device.
        frames = [e for e in frames if _is_frame(e) or (isinstance(e, dict) and "hands" in e)]
    check_frame_count(len(frames))
    times, entries, labels, hands = [], [], [], []
    for number, stored in enumerate(frames):
        try:
            frame = _unpacked(layout, stored) if layout else stored
            times.append(float(frame["timestamp"]))
            for hand in frame["hands"]:
                digits = [each for each in frame["pointables"] if each["handid"] == hand["id"]]
                hands.append(_joints(hand, digits))
                entries.append(number)
                labels.append(side_named(str(hand.get("type"))))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise BadValueError(
                f"frame {number + 1} is not a Leap frame with joints, at {error}"
            ) from error
    if not hands:
        raise BadValueError(NO_HAND)
    points, directions = np.split(np.array(hands), [21], axis=1)
    knuckles, direction = points[:, 5::4].mean(axis=1), directions[:, 0]
    depths = _WRIST_BEHIND * ((knuckles - points[:, 1]) * direction).sum(axis=1, keepdims=True)
    points[:, 0] = np.where(np.isnan(points[:, 0]), knuckles - direction * depths, points[:, 0])
    timeline = Timeline(np.arange(len(frames)), times=np.array(times), second=1e-6)
    return Recording(Detections(np.array(entries), points, np.array(labels)), timeline, up="Y")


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


def _joints(hand: dict[str, Any], digits: list[dict[str, Any]]) -> Array:
    """Return the 21 landmarks, and after them the hand's direction."""
    points = [hand.get("wrist") or _NOWHERE, *[_NOWHERE] * 20, hand["direction"]]
    for digit in (each for each in digits if not each.get("tool")):
        first = 1 + 4 * int(digit.get("type", digit["id"] % 10))
        joints = [digit[f"{joint}position"] for joint in ("mcp", "pip", "dip")]
        points[first : first + 4] = [*joints, digit.get("btipposition") or digit["tipposition"]]
    return np.array(points, dtype=float).reshape(22, 3)
