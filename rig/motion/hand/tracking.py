"""From recorded landmarks to a hand's controls: calibrating, fitting, cleaning and retargeting.

``track`` scales the recording to the default hand, calibrates a model to the person, and fits each
frame by ``fit_landmarks``. With smoothing it also drops outliers, bridges gaps, blurs the controls
and the wrist, and closes again the pinches that the blur opened. ``retarget`` fits another hand to
the directions of the first one's bones.

Landmarks are (frames, 21, 3) of a right hand, in the recording's space and unit, with NaN for what
was not seen. Times are (frames,) seconds, and values are (frames, controls) radians. The method is
our own.

Long work is a generator that yields the share that is done, so that it can be shown and cancelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...anatomy.hand.model import DIGITS, HandModel
from ...anatomy.hand.pose import digit_of
from ...anatomy.recognition.landmarks import link_lengths, middle, sizes
from ...errors import BadValueError
from ...kinematics.channels import compose, decompose
from ...kinematics.transforms import Array, Indices, unit
from ...solvers.hand.calibration import calibrate
from ...solvers.hand.fit_landmarks import (
    PALM,
    FitProblem,
    Fitted,
    align,
    fit_frames,
    keep_pinches,
    pinch_gaps,
)
from ...work import Work, part_of
from ..filters import bridged, smoothed, without_outliers

# Tuning, by eye unless a source is given.
_BATCH = 1000
"""The frames that are fitted at once."""
_HAND_LENGTH = 0.19
"""About the default hand's, in metres."""
_OUTLIER, _LOST = 0.07, 0.12
"""Shares of the length: a landmark's leap, and a frame's mean miss."""
_LOST_MEDIANS, _TOO_FEW = 2, 5
"""A lost frame also misses by so many medians. A wrist needs more landmarks than so many."""
_BLUR_SECONDS, _BLUR_FRAMES = 0.08, 3.0
"""The least width of smoothing at full strength."""
_PINCH_SHARPNESS = 2.2
"""How many times narrower the blur of a pinch's gap is."""
_CALIBRATION_FRAMES, _FITTED = 400, 0.9
"""For the progress: calibrating counts as so many frames, and fitting ends at this share."""


@dataclass(frozen=True, eq=False)
class Tracked:
    """A recording as a calibrated right hand of about the default size."""

    model: HandModel
    fitted: Fitted
    scales: Array
    """Each frame's size against the model's."""
    landmarks: Array
    """The model's, in the recording's space and units. NaN where there is no fit."""


def track(
    landmarks: Array, times: Array, *, offsets: bool, smoothing: float | None, is_metric: bool
) -> Work[Tracked]:
    """Fit a right hand's landmarks. With no ``smoothing`` each frame stands alone."""
    scales = sizes(landmarks)
    if not np.isfinite(scales).any():
        raise BadValueError("No frame has enough landmarks to fit a hand")
    if is_metric:
        scales = scales * 0 + middle(scales)
    elif smoothing is not None:
        scales = scales * 0 + smoothed(bridged(times, scales[:, None]), 2 * _BLUR_FRAMES)[:, 0]
    # An image's hand grows about its own wrist, so it is sized there.
    centres = np.nan_to_num(landmarks[:, :1]) * (not is_metric)
    targets = (landmarks - centres) / scales[:, None, None] + centres
    if smoothing is not None:
        targets = without_outliers(targets, _OUTLIER * _HAND_LENGTH)
    rows = np.flatnonzero(np.isfinite(sizes(targets)))
    share = _CALIBRATION_FRAMES / (_CALIBRATION_FRAMES + len(rows))
    model = yield from part_of(calibrate(targets[rows], offsets=offsets), 0, share)

    values, wrists = np.zeros((len(targets), 20)), np.full((len(targets), 4, 4), np.nan)
    points = np.full(targets.shape, np.nan)
    for batch, done in _batches(rows):
        fitted = fit_frames(model, targets[batch], offsets=offsets)
        values[batch], wrists[batch], points[batch] = (
            fitted.values,
            fitted.wrists,
            fitted.landmarks(model),
        )
        yield share + (_FITTED - share) * done if share < _FITTED else share
    if smoothing is not None:
        values, wrists, gaps = _cleaned(
            model, targets, points, Fitted(values, wrists), times, smoothing
        )
        scales, centres = (
            bridged(times, scales[:, None])[:, 0],
            bridged(times, landmarks[:, 0])[:, None] * (not is_metric),
        )
        for batch, done in _batches(np.arange(len(values))):
            values[batch] = keep_pinches(model, values[batch], gaps[batch], offsets=offsets)
            points[batch] = Fitted(values[batch], wrists[batch]).landmarks(model)
            yield _FITTED + (1 - _FITTED) * done
    return Tracked(
        model, Fitted(values, wrists), scales, (points - centres) * scales[:, None, None] + centres
    )


def _batches(rows: Indices) -> Iterator[tuple[Indices, float]]:
    for first in range(0, len(rows), _BATCH):
        yield rows[first : first + _BATCH], min((first + _BATCH) / len(rows), 1.0)


def _cleaned(
    model: HandModel, targets: Array, points: Array, fitted: Fitted, times: Array, strength: float
) -> tuple[Array, Array, Array]:
    """Bridge what was not seen or makes no hand, and smooth. Return values, wrists and pinches."""
    misses, size = np.linalg.norm(points - targets, axis=2), model.table.length
    seen = np.isfinite(misses)
    means = np.nansum(misses, axis=1) / np.maximum(seen.sum(axis=1), 1)
    seen &= (means < max(_LOST * size, _LOST_MEDIANS * float(np.median(means))))[:, None]
    steps = np.diff(times)
    step = float(np.median(steps[steps > 0])) if steps.any() else 1.0
    width = strength * max(_BLUR_FRAMES, _BLUR_SECONDS / step)

    values, digits = fitted.values.copy(), np.array([digit_of(n) for n in model.mechanism.controls])
    for place, digit in enumerate(DIGITS):
        known = seen[:, 2 + 4 * place : 5 + 4 * place].all(axis=1)
        if known.any():
            own = digits == digit
            values[:, own] = bridged(times, np.where(known[:, None], values[:, own], np.nan))
    channels, known = np.full((len(values), 10), np.nan), seen.sum(axis=1) > _TOO_FEW
    channels[known] = decompose(fitted.wrists[known])
    gaps = bridged(
        times, np.nan_to_num(pinch_gaps(points), nan=size) + np.where(known, 0, np.nan)[:, None]
    )
    channels = bridged(times, channels)
    blurred = smoothed(channels, width)
    # Giving back the smooth part of what was lost keeps the reach of a fast wave.
    wrists = compose(blurred + smoothed(channels - blurred, width))
    return smoothed(values, width), wrists, _steadied(gaps / size, width)


def _steadied(gaps: Array, width: float) -> Array:
    """Smooth gaps without opening a closed one: the least of a neighbourhood, lightly blurred."""
    reach = int(width + 0.5)
    padded = np.pad(gaps, ((reach, reach), (0, 0)), mode="edge")
    least = np.min([padded[n : n + len(gaps)] for n in range(2 * reach + 1)], axis=0)
    return smoothed(least, width / _PINCH_SHARPNESS)


def retarget(source: HandModel, values: Array, target: HandModel, *, offsets: bool) -> Work[Array]:
    """Return the values that point a hand's bones as another's do, and close the same pinches."""
    target = HandModel(target.table)
    theirs = [list(source.mechanism.controls).index(name) for name in target.mechanism.controls]
    result = values[:, theirs].copy()
    relaxed = target.landmarks(np.zeros(len(theirs)))
    palms = source.landmarks(np.zeros(values.shape[1]))[PALM], relaxed[None, PALM]
    rotation = align(*palms)[0, :3, :3]
    lengths = link_lengths(relaxed).reshape(5, 4, 1)[:, 1:]
    for batch, done in _batches(np.arange(len(values))):
        seen, start = (
            source.landmarks(values[batch]),
            Fitted(result[batch], np.tile(np.eye(4), (len(batch), 1, 1))),
        )
        aims = target.landmarks(start.values)
        joints = aims[:, 1:].reshape(-1, 5, 4, 3)
        links = unit(np.diff(seen[:, 1:].reshape(-1, 5, 4, 3), axis=2)) @ rotation.T * lengths
        joints[:, :, 1:] = joints[:, :, :1] + links.cumsum(axis=2)
        aims[:, 1:] = joints.reshape(-1, 20, 3)
        problem = FitProblem(target, aims, start, offsets=offsets, usual=start.values)
        gaps = pinch_gaps(seen) / source.table.length
        result[batch] = keep_pinches(
            target, problem.solve(moves_wrist=False).values, gaps, offsets=offsets
        )
        yield done
    return result
