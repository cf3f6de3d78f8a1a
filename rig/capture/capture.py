"""A recorded hand in metres with Z up, from a file of any kind that we read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..anatomy.hand.model import SIDES, Side
from ..anatomy.recognition.landmarks import disproportion, handedness, middle, sizes
from ..errors import BadValueError, FormatError, positive, unknown
from ..kinematics.transforms import Array
from .csv_reader import read_csv
from .json_reader import read_json
from .npy_reader import read_npy
from .tracks import HandTrack, Recording, check_frame_count

LARGEST_FILE = 8_000_000_000
UNITS = {"M": 1.0, "CM": 0.01, "MM": 0.001, "IMAGE": None}
UPS = {"Z": np.eye(3), "Y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])}
UPS["-Y"] = UPS["Y"].T

_READERS = {".npy": read_npy, ".json": read_json, ".jsonl": read_json}
_ASPECTS = (1, 4 / 3, 16 / 9, 3 / 4, 9 / 16)
_CLEAR, _UNLIKE_A_HAND = 0.3, 0.55
"""The least handedness that tells a side, and the most disproportion that is still a hand."""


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


def read_capture(
    path: Path, side: object, units: object, up: object, rate: float | None, aspect: float | None
) -> list[Capture]:
    """Return a file's hands, left first. Each option that is None is detected."""
    for name, value, valid in (("side", side, SIDES), ("units", units, UNITS), ("up", up, UPS)):
        if value is not None and not (isinstance(value, str) and value in valid):
            raise unknown(name, value, valid)
    rate, aspect = (
        None if v is None else positive(n, v) for n, v in (("rate", rate), ("aspect", aspect))
    )
    try:
        if not path.is_file():
            raise BadValueError("there is no such file")
        if path.stat().st_size > LARGEST_FILE:
            raise BadValueError(f"it is larger than {LARGEST_FILE:,} bytes. Split it.")
        recording = _READERS.get(path.suffix.lower(), read_csv)(path)
        tracks = _tidied(recording)
        times = _times(recording, len(tracks[0].points), rate)
        up = up or recording.notes.get("up")
        captures = [
            _capture(track, times, side if len(tracks) == 1 else None, units, up, aspect)
            for track in tracks
        ]
    except OSError as error:
        raise FormatError(f"{path.name}: cannot read it: {error.strerror}") from error
    except BadValueError as error:
        raise FormatError(f"{path.name}: {error}") from error
    return sorted(captures, key=lambda each: each.side)


def _tidied(recording: Recording) -> list[HandTrack]:
    """Return the tracks with skipped frames put back, and with each hand in one track."""
    for track in recording.tracks:
        points = track.points
        points[~(np.abs(points) < 1e12).all(axis=2)] = np.nan
        points[~(sizes(points) > 0)] = np.nan  # Trackers write zeros for a hand that is not there.
    tracks = [track for track in recording.tracks if np.isfinite(track.points).any()]
    if not tracks:
        raise BadValueError("it holds no hand: no frame has 21, 25 or 26 joints")
    tracks = _rejoined(tracks)
    if len(tracks) > 2:
        raise BadValueError(f"it holds {len(tracks)} hands, and one or two can be read")
    numbers = recording.numbers
    if numbers is not None and len(numbers) > 1 and recording.times is None:
        places = np.round((numbers - numbers[0]) / np.diff(numbers).min())
        check_frame_count(places[-1])
        for track in tracks:
            spread = np.full((int(places[-1]) + 1, 21, 3), np.nan)
            spread[places.astype(int)] = track.points
            track.points = spread
    if len(tracks) == 2 and not any(track.side for track in tracks):
        _untangle(*(track.points for track in tracks))
    return tracks


def _rejoined(tracks: list[HandTrack]) -> list[HandTrack]:
    """A tracker mislabels a hand now and then. Like shapes never seen together are one hand."""
    seen = {track: np.isfinite(track.points).any(axis=(1, 2)) for track in tracks}
    kept: list[HandTrack] = []
    for track in sorted(tracks, key=lambda each: -seen[each].sum()):
        apart = (each for each in kept if not (seen[each] & seen[track]).any())
        alike = (each for each in apart if handedness(each.points) * handedness(track.points) > 0)
        if home := next(alike, None):
            home.points[seen[track]] = track.points[seen[track]]
            home.side, seen[home] = home.side or track.side, seen[home] | seen[track]
        else:
            kept.append(track)
    return kept


def _untangle(one: Array, other: Array) -> None:
    """Trackers list two hands in any order. Each goes to the track whose wrist was nearer."""
    last = np.full((2, 3), np.nan)
    for frame, wrists in enumerate(np.stack([one[:, 0], other[:, 0]], axis=1)):
        kept, swapped = (np.linalg.norm(each - last, axis=1) for each in (wrists, wrists[::-1]))
        if np.isfinite(last).all() and np.nansum(swapped) < 0.5 * np.nansum(kept):
            one[frame], other[frame], wrists = other[frame].copy(), one[frame].copy(), wrists[::-1]
        last = np.where(np.isfinite(wrists), wrists, last)


def _times(recording: Recording, count: int, rate: float | None) -> Array | None:
    times, stated = recording.times, recording.notes.get("rate")
    if rate is None and times is not None and len(times) == count > 1:
        steps = np.diff(times)
        if (steps < 0).any():
            raise BadValueError(
                f"its time runs backwards at frame {(steps < 0).argmax() + 2}. Give a rate."
            )
        if (step := float(np.median(steps))) > 0:
            # Of seconds and their thousandths, one gives a rate from 1 to 1,000 frames a second.
            second: Any = recording.notes.get("second") or 1000.0 ** -max(
                np.floor(np.log10(step) / 3 + 1), 0
            )
            if step != 1 or recording.notes.get("second"):  # Steps of one are only a count.
                return np.asarray((times - times[0]) * second)
    rate = rate or (float(stated) if isinstance(stated, int | float) and stated > 0 else None)
    return np.arange(count) / rate if rate else None


def _capture(
    track: HandTrack, times: Array | None, side: Any, units: Any, up: Any, aspect: float | None
) -> Capture:
    points = track.points
    units = units or _units(points)
    if units == "IMAGE":
        # x counts in widths and y in heights, unless they are pixels.
        aspects = [aspect] if aspect else _ASPECTS if np.nanmax(points) < 2 else [1]
        aspect = min(aspects, key=lambda each: disproportion(points / (1, each, 1)))
        points, up = points / (1, aspect, 1), up or "-Y"
    # Single frames from a camera can be far off, and an image's layout has shown itself already.
    if disproportion(points) > _UNLIKE_A_HAND * (2 if units == "IMAGE" else 1 + 0.4 / len(points)):
        raise BadValueError(
            "its points do not make a hand. The joints must be in the order of MediaPipe, WebXR "
            "or OpenXR, each with its x, y and z together."
        )
    points = points * (UNITS[units] or 1 / middle(sizes(points))) @ UPS[up or "Z"].T
    seems, side = handedness(points), side or track.side
    if side is None and abs(seems) < _CLEAR:
        raise BadValueError("the hand is too flat to tell left from right. Give its side.")
    if side is not None and seems * (1 if side == "R" else -1) < -1:
        points = points * (-1, 1, 1)  # A selfie camera, or a program with left-handed axes.
    return Capture(points, side or ("R" if seems > 0 else "L"), times, units != "IMAGE")


def _units(points: Array) -> str:
    """MediaPipe's image coordinates have the wrist at a depth of zero, wherever it is."""
    wrists, size = points[np.isfinite(points[:, 0, 0]), 0], float(middle(sizes(points)))
    at_zero = len(wrists) and np.abs(wrists[:, 2]).max() < 1e-4 * size
    if (
        at_zero
        and np.abs(wrists[:, :2]).min(axis=1).max() > 0.02 * size
        and np.nanmin(points[..., :2]) > -0.05 * size
    ):
        return "IMAGE"
    for name, metres in UNITS.items():
        if metres and 0.4 < size * metres < 2.2:
            return name
    if disproportion(points) > _UNLIKE_A_HAND:
        return "M"  # It is refused next, for a better reason.
    raise BadValueError(
        f"the hand is {size * 0.19:.3g} long, which is not in metres, centimetres or millimetres. "
        "Give its units."
    )
