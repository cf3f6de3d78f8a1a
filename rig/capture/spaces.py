"""Telling a recording's units and axes from its numbers, and bringing it to metres with Z up."""

from dataclasses import dataclass

import numpy as np

from ..anatomy.recognition.landmarks import disproportion, middle, sizes
from ..errors import BadValueError
from ..kinematics.transforms import Array
from .tracks import NO_DEPTH

UNITS = {"M": 1.0, "CM": 0.01, "MM": 0.001, "IMAGE": None}
UPS = {"Z": np.eye(3), "Y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])}
UPS["-Y"] = UPS["Y"].T
HAND_LENGTH = 0.19
"""About the default hand's, in metres."""

_ASPECTS = (1, 4 / 3, 16 / 9, 3 / 4, 9 / 16)
_WIDTHS = (640, 1280, 1920, 3840)
"""The usual cameras', in pixels."""
_FOCAL_LENGTH = 0.87
"""In widths of the image: that of a webcam, which sees about 60 degrees."""

# Tuning, by eye on the shared recordings and on MediaPipe's output.
_SAMPLE = 1000
_UNLIKE_A_HAND, _DOUBTFUL = 0.55, 0.42
"""The most disproportion that is still a hand, and the most that passes without a warning."""
_POSSIBLE, _USUAL = (0.4, 2.2), (0.65, 1.3)
"""A hand's size against the default one's."""
_AT_ZERO, _FLAT, _CENTRED = 0.003, 0.02, 0.15
"""In hand lengths: a wrist's depth in an image, a flat hand's depth, and its centre's offset."""
_SWELLING = 0.25
"""The share by which a hand's size varies only in an image."""
_PIXELS = 3
"""A coordinate above this is not a share of the image."""
_STEADYING = 9
"""The frames over which the hand's distance from the camera is averaged."""


@dataclass(frozen=True)
class Space:
    """How a file's numbers are meant."""

    units: str
    up: str
    scale: tuple[float, float, float]
    """What gives metres or, in an image, the same unit on each axis."""
    is_centred: bool = False
    """Whether the hand stays at the origin of a camera's axes, wherever it is."""


def sample_of(points: Array) -> Array:
    """Return enough of some detections to judge them by."""
    some = points[:: len(points) // _SAMPLE + 1]
    some = some[sizes(some) > 0]
    return some if len(some) else points[sizes(points) > 0][:_SAMPLE]


def space_of(
    points: Array, image: Array | None, options: tuple[str | None, str | None, float | None],
    usual_up: str | None, warnings: list[str],
) -> Space:  # fmt: skip
    """Return the space of some detections. Their ``options`` are the units, up and the aspect."""
    (units, up, aspect), some = options, sample_of(points)
    length = HAND_LENGTH * float(middle(sizes(some)))
    is_from_wrist = not np.nan_to_num(some[:, 0]).any()
    has_depth_in_widths = _check_depth(some, length, is_metric=bool(UNITS.get(units or "")))
    units = units or _units(some, length, is_from_wrist, warnings)
    if metres := UNITS[units]:
        if not _USUAL[0] < length * metres / HAND_LENGTH < _USUAL[1]:
            warnings.append(f"The hand is {length * metres * 100:.3g} cm long. Check its units.")
        is_world = not is_from_wrist and _is_round_origin(some, length)
        seen_up = _up_in_image(points, image) if image is not None else None
        is_centred = seen_up == "-Y" and (is_world or is_from_wrist)
        up = up or usual_up or seen_up or ("-Y" if is_world else "Z")
        return Space(units, up, (metres, metres, metres), is_centred)
    if length > _PIXELS:
        width = _width(some) if has_depth_in_widths else 1
        if has_depth_in_widths:
            warnings.append(f"Its depth is not in pixels. The image is taken as {width} wide.")
        return Space(units, up or "-Y", (1, 1 / (aspect or 1), width))
    # x and z count in widths of the image, and y in heights.
    aspect = aspect or min(_ASPECTS, key=lambda each: disproportion(some / (1, each, 1)))
    return Space(units, up or "-Y", (1, 1 / aspect, 1))


def _check_depth(some: Array, length: float, *, is_metric: bool) -> bool:
    """Refuse a third number that is no depth. Return whether it is one in another unit."""
    depths = np.nanmax(some[..., 2], axis=1) - np.nanmin(some[..., 2], axis=1)
    is_flat = np.quantile(depths, 0.9) < _FLAT * length
    is_wrist_at_zero = np.median(np.abs(np.nan_to_num(some[:, 0, 2]))) < _FLAT * np.median(depths)
    if is_flat and length > _PIXELS and is_wrist_at_zero:
        return True
    in_view = np.nanquantile(some[..., :2], 0.1) >= 0
    third = some[..., 2][np.isfinite(some[..., 2])]
    is_share = in_view and third.min() >= 0 and third.max() <= 1.5 and np.median(third) > 0.05
    if is_share and not is_flat and not is_metric and np.nanmax(some[..., :2]) < _PIXELS:
        # True depth makes the bones more like a hand's, and a confidence makes them less so.
        is_flat = disproportion(some) > max(disproportion(some * (1, 1, 0)) + 0.05, 0.25)
    if is_flat and is_share and depths.any():
        raise BadValueError(f"each joint's third number is a confidence, not a depth. {NO_DEPTH}")
    if is_flat and (in_view or len(some) > 1 or not _is_size(length, _USUAL)):
        raise BadValueError(f"its joints have only x and y. {NO_DEPTH}")
    return False


def _is_round_origin(some: Array, length: float) -> bool:
    """MediaPipe's world landmarks have their origin in the hand, near the middle knuckle."""
    offsets = np.linalg.norm([np.nanmean(some, axis=1), some[:, 9]], axis=2)
    return bool(np.quantile(np.fmin(*offsets), 0.9) < _CENTRED * length)


def _swells(some: Array) -> bool:
    """Whether a hand's size varies, as no real one's does."""
    low, usual, high = np.quantile(sizes(some), (0.1, 0.5, 0.9))
    return bool(high - low > _SWELLING * usual)


def _is_size(length: float, limits: tuple[float, float]) -> bool:
    return limits[0] < length / HAND_LENGTH < limits[1]


def _is_image(some: Array, length: float) -> bool:
    """MediaPipe's image coordinates have the wrist at a depth of zero, wherever it is."""
    wrists, centre = some[np.isfinite(some[:, 0, 0]), 0], middle(np.nanmean(some, axis=1))
    if not len(wrists) or centre[:2].min() < -0.1 * length:
        return False
    depth = np.quantile(np.abs(wrists[:, 2]), 0.9) / length
    if depth < _AT_ZERO:
        return bool(np.abs(wrists[:, :2]).max() > 0.1 * length)
    # Other trackers' do not, but a real hand keeps its size.
    is_unreal = _swells(some) or not _is_size(length, _USUAL)
    return bool(is_unreal and depth < 1 and centre[:2].min() > 0.1 and centre[:2].max() < 1)


def _units(some: Array, length: float, is_from_wrist: bool, warnings: list[str]) -> str:
    if _is_image(some, length):
        return "IMAGE"
    limits = _USUAL if is_from_wrist else _POSSIBLE
    for name, metres in UNITS.items():
        if metres and _is_size(length * metres, limits) and not (is_from_wrist and _swells(some)):
            return name
    if is_from_wrist:
        warnings.append("It has no real size and no travel, and is taken as a camera's image.")
        return "IMAGE"
    check_proportions(some, is_image=False, warnings=warnings)
    raise BadValueError(
        f"the hand is {length:.3g} long, which is not in metres, centimetres or millimetres. "
        "Give its units."
    )


def _width(some: Array) -> int:
    return next((w for w in _WIDTHS if w > np.nanquantile(some[..., 0], 0.98)), _WIDTHS[-1])


def check_proportions(points: Array, *, is_image: bool, warnings: list[str]) -> None:
    """Refuse points that are no hand, and warn of those that hardly are."""
    some = sample_of(points)
    unlike = disproportion(some)
    order = "The joints must be in the order of MediaPipe, WebXR or OpenXR"
    # Single frames from a camera can be far off, and an image's layout has shown itself already.
    if unlike > _UNLIKE_A_HAND * (2 if is_image else 1 + 0.4 / len(some)):
        raise BadValueError(
            f"its points do not make a hand. {order}, each with its x, y and z together."
        )
    if unlike > _DOUBTFUL:
        warnings.append(f"Its bones are unlike a hand's. {order}.")


def _offsets(points: Array) -> Array:
    """Return the landmarks from their centre."""
    return np.asarray(points - points.mean(axis=1, keepdims=True))


def _up_in_image(points: Array, image: Array) -> str | None:
    """Return which way is up for landmarks whose x and y are those of an image, if they are."""
    step = len(points) // _SAMPLE + 1
    both = np.isfinite(points[::step] + image[::step]).all(axis=(1, 2))
    if not both.any() or np.nanmedian(image[::step][both, :, :2]) < 0:
        return None
    own, seen = _offsets(points[::step][both]), _offsets(image[::step][both])
    if np.median(np.abs(image[::step][both, 0, 2])) > 0.1 * np.median(np.abs(seen[..., :2])):
        return None
    norms = np.sqrt((own**2).sum(axis=(0, 1)) * (seen**2).sum(axis=(0, 1))) + 1e-30
    agreement = (own * seen).sum(axis=(0, 1))[1] / norms[1]
    return "-Y" if agreement > 0.7 else "Y" if agreement < -0.7 else None


def with_travel(points: Array, image: Array) -> Array:
    """Return one hand's centred landmarks, moved as the image shows. Both are (frames, 21, 3).

    A pinhole camera sees a hand at a distance of its focal length times the metres that one width
    of the image spans there. That span is the ratio of the hand's sizes in the two spaces.
    """
    rows = np.flatnonzero(np.isfinite(points + image).all(axis=(1, 2)))
    if not len(rows):
        return points
    own, seen = _offsets(points[rows])[..., :2], image[rows, :, :2]
    own = own * (middle(sizes(points[rows])) / sizes(points[rows]))[:, None, None]
    is_pixels = np.median(seen) > _PIXELS
    seen = seen / _width(seen) if is_pixels else seen
    spreads = [(each**2).sum(axis=1) + 1e-30 for each in (own, _offsets(seen))]
    ratios = middle(np.sqrt(spreads[0] / spreads[1]))
    stretch = np.array([1, 1 if is_pixels else ratios[1] / ratios[0]])
    spans = np.sqrt(spreads[0].sum(axis=1) / (spreads[1] * stretch**2).sum(axis=1))
    padded = np.pad(spans, _STEADYING // 2, mode="reflect", reflect_type="odd")
    spans = np.convolve(padded, np.full(_STEADYING, 1 / _STEADYING), "valid")
    across = (seen.mean(axis=1) - (0.5, 0.375 if is_pixels else 0.5)) * stretch * spans[:, None]
    centres = np.column_stack([across, _FOCAL_LENGTH * spans]) - points[rows].mean(axis=1)
    travel = [np.interp(np.arange(len(points)), rows, axis) for axis in centres.T]
    return np.asarray(points + np.column_stack(travel)[:, None])
