"""Reading recorded hands, and fitting the natural hand to them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...presets.documents import as_path
from ...presets.profile_file import write_profile
from ...rig.anatomy.hand.editing import with_motors
from ...rig.anatomy.hand.model import SIDES
from ...rig.anatomy.hand.pose import Pose, poses_of
from ...rig.anatomy.hand.table import HandTable
from ...rig.anatomy.recognition.landmarks import middle
from ...rig.capture.capture import Capture, CaptureFile, checked_options
from ...rig.errors import BadValueError, NaturalHandWarning, brief, finite, positive, unknown
from ...rig.kinematics.transforms import MIRROR, Array
from ...rig.motion.hand.tracking import Tracked, track
from ...rig.work import Work, finish
from ..library.postures import FilePath
from ..library.similarity import as_floats

_USUAL_RATE = 30.0
_POOR_METRIC, _POOR_IMAGE, _FEWER_AXES = 0.006, 0.009, 1.25
"""The mean error of a poor fit, in metres on a hand of the default size, and its factor with 12
axes. The shared recordings fit within 3 mm, or 7 from an image, and misread ones by 11 to 25."""
_PREVIEW_FRAMES = 40


@dataclass(frozen=True, eq=False)
class Fit:
    """A hand that was calibrated to some landmarks, and its pose in each frame."""

    poses: tuple[Pose, ...]
    landmarks: Array
    """The fitted hand's, (frames, 21, 3), in the input's space and units."""
    errors: Array
    """Each frame's mean distance from the landmarks that were given, or NaN if there were none."""
    _tracked: Tracked = field(repr=False)
    warnings: tuple[str, ...] = field(default=(), kw_only=True)
    """A sentence if the fit is poor, which is the surest sign of a misread file."""

    @property
    def error(self) -> float:
        """The mean of the ``errors``."""
        return float(np.nanmean(self.errors))

    def save_profile(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the calibrated hand as a profile, for ``Hand.load_profile``."""
        file = as_path(path)
        write_profile(file, file.stem, calibrated_table(self), overwrite=overwrite)


def read_capture(
    path: FilePath,
    *,
    side: str | None = None,
    units: str | None = None,
    up: str | None = None,
    rate: float | None = None,
    aspect: float | None = None,
) -> list[Capture]:
    """Return the hands in a CSV, JSON or NPY file, in metres with Z up. The left comes first.

    What is not given is detected: the ``side`` of a single hand, the ``units`` ("M", "CM", "MM" or
    "IMAGE"), the axis that is ``up`` ("Z", "Y" or "-Y"), the ``rate`` in frames a second, and an
    image's ``aspect``, its width over its height. What was left out or is in doubt is in each
    hand's ``warnings``, and is issued as a ``NaturalHandWarning``.
    """
    checked_options(side, units, up, rate, aspect)
    captures = capture_file(path).captures(side, units, up, rate, aspect)
    issue(f"{as_path(path).name}: {each}" for each in captures[0].warnings)
    return captures


def capture_file(path: FilePath) -> CaptureFile:
    """Read a recording once, for a dialog whose options may change. Internal."""
    return CaptureFile(as_path(path))


def issue(sentences: Iterable[str]) -> None:
    """Warn the script that called the public function which calls this. Internal."""
    for sentence in sentences:
        warnings.warn(sentence, NaturalHandWarning, stacklevel=3)


def fit_poses(
    landmarks: Any,
    *,
    side: str = "R",
    axes: int = 20,
    smoothing: float | None = None,
    rate: float = _USUAL_RATE,
) -> Fit:
    """Calibrate one hand to (frames, 21, 3) landmarks in any units, and fit it to each frame.

    A ``Capture`` brings its own side and times. ``axes`` is 12 for the parameters alone, or 20.
    Frames are independent, unless ``smoothing`` is given, from 0 to 1: then gaps are bridged,
    outliers rejected and jitter smoothed, with closed pinches kept closed. A poor fit is issued
    as a ``NaturalHandWarning``.
    """
    fit = finish(fitting(as_capture(landmarks, side), axes, smoothing, rate))
    issue(fit.warnings)
    return fit


def sample_fit(recorded: Capture, axes: int) -> Fit:
    """Fit a few frames from all over a recording, to show quickly how well it will. Internal."""
    seen = np.flatnonzero(np.isfinite(recorded.landmarks).any(axis=(1, 2)))
    some = recorded.landmarks[seen[:: len(seen) // _PREVIEW_FRAMES + 1]]
    return finish(fitting(Capture(some, recorded.side, None, recorded.is_metric), axes, None, 1))


def as_capture(landmarks: Any, side: object = "R") -> Capture:
    """Return checked landmarks as a capture. Internal."""
    if isinstance(landmarks, Capture):
        given = as_capture(landmarks.landmarks, landmarks.side)
        times = None if landmarks.times is None else as_floats("times", landmarks.times)
        if times is not None and not (
            times.shape == (len(given.landmarks),) and (np.diff(times) >= 0).all()
        ):
            raise BadValueError("times must have one rising number for each frame")
        return Capture(given.landmarks, given.side, times, landmarks.is_metric)
    if not isinstance(side, str) or side not in SIDES:
        raise unknown("side", side, SIDES)
    points = as_floats("landmarks", landmarks)
    if points.shape[-2:] != (21, 3) or points.ndim > 3 or not points.size:
        raise BadValueError(f"landmarks must have the shape (frames, 21, 3), not {points.shape}")
    points = points.reshape(-1, 21, 3)
    points[~(np.abs(points) < 1e12).all(axis=2)] = np.nan
    return Capture(points, "L" if side == "L" else "R")


def times_of(recorded: Capture, rate: float) -> Array:
    """Return a capture's own times, or those of a rate. Internal."""
    own = recorded.times
    return np.arange(len(recorded.landmarks)) / positive("rate", rate) if own is None else own


def fitting(recorded: Capture, axes: int, smoothing: float | None, rate: float) -> Work[Fit]:
    """Do what ``fit_poses`` does, a step at a time. Internal."""
    if isinstance(axes, bool) or not isinstance(axes, int) or axes not in (12, 20):
        raise BadValueError(f"axes must be 12 or 20, not {brief(axes)}")
    if smoothing is not None and not 0 <= finite("smoothing", smoothing) <= 1:
        raise BadValueError(f"smoothing must be from 0 to 1, not {smoothing:g}")
    to_right = MIRROR if recorded.side == "L" else 1.0
    tracked = yield from track(
        recorded.landmarks * to_right,
        times_of(recorded, rate),
        offsets=axes == 20,
        smoothing=smoothing,
        is_metric=recorded.is_metric,
    )
    landmarks = tracked.landmarks * to_right
    misses = np.linalg.norm(landmarks - recorded.landmarks, axis=2)
    seen = np.isfinite(misses).sum(axis=1)
    errors = np.nansum(misses, axis=1) / np.where(seen, seen, np.nan)
    poses = poses_of(tracked.fitted.values, list(tracked.model.mechanism.controls))
    doubts = _doubts(recorded, errors / middle(tracked.scales), axes, is_smoothed=bool(smoothing))
    return Fit(poses, landmarks, errors, tracked, warnings=doubts)


def _doubts(recorded: Capture, errors: Array, axes: int, *, is_smoothed: bool) -> tuple[str, ...]:
    """Return the warning of a poor fit. The ``errors`` are those of a hand of the default size."""
    most = (_POOR_METRIC if recorded.is_metric else _POOR_IMAGE) * (_FEWER_AXES if axes < 20 else 1)
    if not (error := np.nanmean(errors)) > most:
        return ()
    hand = "left" if recorded.side == "L" else "right"
    return (
        f"The {hand} hand fits poorly, by {error * 1000:.0f} mm. Check its side, its units and the "
        f"order of its joints{', or smooth it less' * is_smoothed}.",
    )


def calibrated_table(fit: Fit) -> HandTable:
    """Return the person's tables, at their own size if the landmarks were in metres. Internal."""
    table, scale = fit._tracked.model.table, float(middle(fit._tracked.scales))
    scale = scale if 0.4 < scale < 2.2 else 1.0
    return with_motors(table.resized(table.length * scale, table.breadth * scale))
