"""A recorded hand in metres with Z up, from a file of any kind that we read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..anatomy.hand.model import SIDES, Side
from ..anatomy.recognition.landmarks import middle, sizes
from ..errors import BadValueError, FormatError, positive, unknown
from ..kinematics.transforms import MIRROR, Array, Indices
from .csv_reader import read_csv
from .json_reader import is_json, read_json
from .names import LEFT, RIGHT
from .npy_reader import read_npy
from .sides import chirality, sides_of
from .spaces import UNITS, UPS, Space, check_proportions, sample_of, space_of, with_travel
from .timeline import timed
from .tracks import NO_HAND, Detections, Recording, counted

LARGEST_FILE = 8_000_000_000
_READERS = {".npy": read_npy, ".json": read_json, ".jsonl": read_json, ".csv": read_csv}
_PACKED = (".npz", ".parquet", ".pkl", ".pickle", ".xlsx", ".xls", ".h5", ".zip", ".gz", ".lz")
_UNIT_NAMES = {"M": "metres", "CM": "centimetres", "MM": "millimetres", "IMAGE": "image units"}
_CLEAR, _CERTAIN = 0.08, 0.25
"""The least chirality that tells a side, and the least that overrules a label. By eye."""
_FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Capture:
    """One recorded hand."""

    landmarks: Array
    """(frames, 21, 3) in metres and MediaPipe's order, with NaN for what was not seen."""
    side: Side
    times: Array | None = None
    """The second of each frame, from zero. None if the recording does not say."""
    is_metric: bool = True
    """False for a camera's image, where the hand's size changes with its distance."""
    units: str | None = field(default=None, kw_only=True)
    """Those that the file was read in."""
    up: str | None = field(default=None, kw_only=True)
    """The file's axis that was taken as up."""
    is_mirrored: bool = field(default=False, kw_only=True)
    """Whether the file has the shape of the other hand, as a selfie camera gives it."""
    warnings: tuple[str, ...] = field(default=(), kw_only=True)
    """A sentence for each thing in the file that was left out, or is in doubt."""

    @property
    def rate(self) -> float | None:
        """The usual number of frames a second, if the recording says."""
        steps = np.diff([] if self.times is None else self.times)
        steps = steps[steps > 0]
        return float(1 / steps[steps < 3 * np.median(steps)].mean()) if len(steps) else None

    @property
    def summary(self) -> str:
        """What was read, in one line."""
        count, seen = len(self.landmarks), np.isfinite(self.landmarks).any(axis=(1, 2)).sum()
        parts = [
            counted(count, "frame") + (f" ({seen:,} seen)" if seen < count else ""),
            f"{self.rate:.4g} a second" if self.rate else "no rate",
            _UNIT_NAMES.get(self.units or ""),
            self.up and f"{self.up} up",
            self.is_mirrored and "mirrored",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


class CaptureFile:
    """A file that has been read, whose hands can be taken with any options."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._naming():
            self._recording = _read(path)
            self._recording.detections = _seen(self._recording)

    def captures(
        self, side: Any, units: Any, up: Any, rate: float | None, aspect: float | None
    ) -> list[Capture]:
        """Return the hands, left first. Each option that is None is detected."""
        rate, aspect = checked_options(side, units, up, rate, aspect)
        recording = self._recording
        found, warnings = recording.detections, recording.warnings.copy()
        if (
            units == "IMAGE"
            and found.image is not None
            and np.nan_to_num(found.image[..., 2]).any()
        ):
            found = Detections(found.entries, found.image, found.labels)
        with self._naming():
            frames, count, times = timed(recording.timeline, rate, recording.rate, warnings)
            space = space_of(found.points, found.image, (units, up, aspect), recording.up, warnings)
            hands = _hands(found, frames[found.entries], count, space, warnings)
            sides = _sides(hands, side, is_labelled=bool(found.labels.any()))
        return [
            Capture(
                points * MIRROR if is_mirrored else points, own, times, space.units != "IMAGE",
                units=space.units, up=space.up, is_mirrored=is_mirrored,
                warnings=tuple(dict.fromkeys(warnings)),
            )
            for points, (own, is_mirrored) in zip(hands.values(), sides, strict=True)
        ]  # fmt: skip

    @contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # A damaged file may hold any number.
                yield
        except OSError as error:
            raise FormatError(f"{self.path.name}: cannot read it: {error.strerror}") from error
        except MemoryError as error:
            raise FormatError(f"{self.path.name}: it does not fit in memory. Split it.") from error
        except BadValueError as error:
            raise FormatError(f"{self.path.name}: {error}") from error


def checked_options(
    side: object, units: object, up: object, rate: float | None, aspect: float | None
) -> tuple[float | None, float | None]:
    """Refuse an option that is none, and return the rate and the aspect."""
    for name, value, valid in (("side", side, SIDES), ("units", units, UNITS), ("up", up, UPS)):
        if value is not None and not (isinstance(value, str) and value in valid):
            raise unknown(name, value, valid)
    return (
        None if rate is None else positive("rate", rate),
        None if aspect is None else positive("aspect", aspect),
    )


def _read(path: Path) -> Recording:
    if not path.is_file():
        raise BadValueError("there is no such file")
    if path.stat().st_size > LARGEST_FILE:
        raise BadValueError(f"it is larger than {LARGEST_FILE:,} bytes. Split it.")
    if path.suffix.lower() in _PACKED:
        raise BadValueError(f"{path.suffix} files cannot be read. Save it as CSV, JSON or NPY.")
    return (_READERS.get(path.suffix.lower()) or (read_json if is_json(path) else read_csv))(path)


def _seen(recording: Recording) -> Detections:
    """Return the detections that are hands, in the order of their frames."""
    found = recording.detections
    for points in (found.points, found.image):
        if points is not None:
            reach = np.abs(points) @ np.ones(3)
            # Trackers write zeros for what is not there. One joint may be the origin itself.
            is_zero = reach == 0
            points[~(reach < _FARTHEST) | (is_zero & (is_zero.sum(axis=1) > 1)[:, None])] = np.nan
    seen = np.flatnonzero(sizes(found.points) > 0)
    if not len(seen):
        raise BadValueError(NO_HAND)
    if len(seen) < len(found.points):
        lost = np.delete(found.points, seen, axis=0)
        if partial := int(
            (np.isfinite(lost).any(axis=(1, 2)) & np.isnan(lost).any(axis=(1, 2))).sum()
        ):
            recording.warnings.append(
                f"A hand with too few joints in {counted(partial, 'frame')} is left out."
            )
    order = seen[np.argsort(recording.timeline.frames[found.entries[seen]], kind="stable")]
    return found if np.array_equal(order, np.arange(len(found.points))) else found[order]


def _hands(
    found: Detections, frames: Indices, count: int, space: Space, warnings: list[str]
) -> dict[int, Array]:
    """Return the landmarks in each frame, by their label."""
    is_image, points = space.units == "IMAGE", found.points * space.scale
    image = found.image if space.is_centred else None
    places = points[..., :2] if is_image else points if image is None else image[..., :2]
    sides, hands = sides_of(frames, points, places, found.labels, warnings), {}
    for side in (LEFT, RIGHT):
        if (own := sides == side).any():
            hand = points if own.all() else points[own]
            check_proportions(hand, is_image=is_image, warnings=warnings)
            if image is not None:
                hand = with_travel(hand, image[own])
            elif is_image:
                hand = hand / middle(sizes(sample_of(hand)))
            hands[side] = np.full((count, 21, 3), np.nan)
            hands[side][frames[own]] = (hand.reshape(-1, 3) @ UPS[space.up].T).reshape(hand.shape)
    return hands


def _sides(
    hands: dict[int, Array], given: Side | None, *, is_labelled: bool
) -> list[tuple[Side, bool]]:
    """Return each hand's side, and whether it must be mirrored to have that side's shape."""
    shapes = [float(chirality(sample_of(points)).mean()) for points in hands.values()]
    labels = list(hands)
    if given and len(hands) == 1:
        labels = [RIGHT if given == "R" else LEFT]
    elif not is_labelled:
        if max(map(abs, shapes)) < _CLEAR:
            raise BadValueError("the hand is too flat to tell left from right. Give its side.")
        labels = labels if len(hands) > 1 else [RIGHT if shapes[0] > 0 else LEFT]
    # A hand too flat to show that it is mirrored goes with the other.
    agreements = [shape * label for shape, label in zip(shapes, labels, strict=True)]
    surest = max(agreements, key=abs)
    return [
        ("R" if label == RIGHT else "L", (own if abs(own) > _CERTAIN else surest) < -_CERTAIN)
        for label, own in zip(labels, agreements, strict=True)
    ]
