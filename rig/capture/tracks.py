"""What every reader gives: the hands that were detected, just as the file has them."""

from dataclasses import dataclass, field

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array, Indices

MOST_FRAMES = 5_000_000
NO_HAND = "it holds no hand: no frame has 21, 25 or 26 joints"
NO_DEPTH = "A hand cannot be fitted without depth."


@dataclass(eq=False)
class Detections:
    """Hands that were seen. A frame may have any number, and none is yet left or right for sure."""

    entries: Indices
    """The row or the record of each."""
    points: Array
    """(detections, 21, 3), with NaN for what was not seen."""
    labels: Indices
    """What the file calls each: ``LEFT``, ``RIGHT`` or zero."""
    image: Array | None = None
    """The same points in the camera's image, if the file has those too."""

    def __getitem__(self, chosen: Indices) -> "Detections":
        image = None if self.image is None else self.image[chosen]
        return Detections(self.entries[chosen], self.points[chosen], self.labels[chosen], image)


@dataclass(eq=False)
class Timeline:
    """A file's frames."""

    frames: Indices
    """The frame of each row or record."""
    numbers: Array | None = None
    """Each frame's own number. They rise, and may skip."""
    times: Array | None = None
    """Each frame's time, or NaN."""
    second: float | None = None
    """The seconds in one unit of the times, if the file says."""
    takes: int = 1
    """How many recordings were joined end to end."""


@dataclass(eq=False)
class Recording:
    """A file's hands, and what its format says about them."""

    detections: Detections
    timeline: Timeline
    up: str | None = None
    rate: float | None = None
    warnings: list[str] = field(default_factory=list)


def joined(parts: list[Detections]) -> Detections:
    """Return several lists of detections as one."""
    if not parts:
        raise BadValueError(NO_HAND)
    if len(parts) == 1:
        return parts[0]
    image = None
    if any(each.image is not None for each in parts):
        image = np.concatenate([p.points * np.nan if p.image is None else p.image for p in parts])
    return Detections(
        np.concatenate([each.entries for each in parts]),
        np.concatenate([each.points for each in parts]),
        np.concatenate([each.labels for each in parts]),
        image,
    )


def check_frame_count(count: float) -> None:
    """Refuse a recording that is too long to hold."""
    if not count <= MOST_FRAMES:
        raise BadValueError(f"it has more than {MOST_FRAMES:,} frames. Split it.")


def counted(count: int, thing: str) -> str:
    """Return a number of things in words."""
    return f"{count:,} {thing}{'s' * (count != 1)}"
