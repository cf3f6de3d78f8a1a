"""What every reader gives: each hand's joints at each frame, just as the file has them."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..anatomy.hand.model import DIGITS, Side
from ..errors import BadValueError
from ..kinematics.transforms import Array

MOST_FRAMES = 5_000_000
_XR = [0, 1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14, 16, 17, 18, 19, 21, 22, 23, 24]
LAYOUTS = {21: list(range(21)), 25: _XR, 26: [n + 1 for n in _XR]}
"""Where MediaPipe's landmarks are among its own joints, WebXR's and OpenXR's."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_FINGER_JOINTS = {
    "mcp": 0,
    "proximal": 0,
    "pip": 1,
    "intermediate": 1,
    "dip": 2,
    "distal": 2,
    "tip": 3,
}
_THUMB_JOINTS = {"cmc": 0, "metacarpal": 0, "mcp": 1, "proximal": 1, "ip": 2, "distal": 2, "tip": 3}
UNUSED = -1
"""The number of a named joint that is none of the 21, such as a finger's metacarpal."""


@dataclass(eq=False)
class HandTrack:
    """One hand."""

    points: Array
    """(frames, 21, 3), with NaN for what was not seen."""
    side: Side | None = None


@dataclass(eq=False)
class Recording:
    """A file's hands, and what its format says about them."""

    tracks: list[HandTrack]
    times: Array | None = None
    """In any unit."""
    numbers: Array | None = None
    """The frames' own numbers, which may skip."""
    notes: dict[str, object] = field(default_factory=dict)
    """Any of "rate", "up" and "second", which is the unit of the times."""


def words_of(name: str) -> list[str]:
    """Split a name at its capitals, digits and punctuation, into lower case."""
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=512)
def side_named(name: str) -> Side | None:
    """Return the side that a label names, if any."""
    words = set(words_of(name))
    left, right = words & {"l", "left", "lh"}, words & {"r", "right", "rh"}
    return None if bool(left) == bool(right) else "L" if left else "R"


@lru_cache(maxsize=2048)
def joint_named(name: str) -> int | None:
    """Return the landmark that a joint's name means, ``UNUSED``, or None if it names no joint."""
    words = ["little" if word == "pinky" else word for word in words_of(name)]
    digit = next((each for each in DIGITS if each in words), None)
    if digit is None:
        return 0 if "wrist" in words else UNUSED if "palm" in words else None
    joints = _THUMB_JOINTS if digit == "thumb" else _FINGER_JOINTS
    place = next((joints[word] for word in words if word in joints), None)
    if place is None:
        return UNUSED if "metacarpal" in words else None
    return 1 + 4 * DIGITS.index(digit) + place


def from_numbers(values: Array, where: str) -> list[Array]:
    """Return the (frames, 21, 3) points of the one or two hands in (frames, numbers) rows."""
    for hands in (1, 2):
        for joints, places in LAYOUTS.items():
            if values.shape[1] == hands * joints * 3:
                return list(values.reshape(-1, hands, joints, 3)[:, :, places].swapaxes(0, 1))
    raise BadValueError(
        f"{where} has {values.shape[1]} numbers a frame, but a hand has 3 times 21, 25 or 26"
    )


def check_frame_count(count: float) -> None:
    """Refuse a recording that is too long to hold."""
    if count > MOST_FRAMES:
        raise BadValueError(f"it has more than {MOST_FRAMES:,} frames. Split it.")


def gathered(count: int, sightings: dict[Side | int, dict[int, Array]]) -> list[HandTrack]:
    """Return a track for each side or place in a list, given its points by frame."""
    tracks = []
    for key, seen in sightings.items():
        points = np.full((count, 21, 3), np.nan)
        for frame, each in seen.items():
            points[frame] = each
        tracks.append(HandTrack(points, None if isinstance(key, int) else key))
    return tracks
