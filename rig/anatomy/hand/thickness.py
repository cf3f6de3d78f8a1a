"""A hand's thickness, as spheres along its bones: measured on a character, or else presumed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...kinematics.transforms import Array, as_vector, inverse, transform_points, unit
from .table import DigitRow, HandTable, SegmentRow, Sphere

_STATIONS = (0.2, 0.55, 0.9)
_PALM_STATIONS = (0.25, 0.45, 0.65, 0.85)
_PALM_RADIUS = 0.2
"""Against the hand's length. The palm's spheres are large, so no fingertip gets behind them."""
_PALM_DEPTH = 18.05 / 86
"""From a metacarpal to the palm's skin, against the hand's breadth, with which depth goes."""


def flesh_of(table: HandTable, digit: DigitRow, row: SegmentRow) -> tuple[Sphere, ...]:
    """Return the spheres of one segment. The last sphere of a digit's last segment is its tip."""
    if row.flesh:
        return row.flesh
    length, place = _length(row), digit.segments.index(row.name)
    if place == 0 and digit.name != "thumb":
        return tuple(
            _palm_ball(table, length * along, table.breadth * _PALM_DEPTH)
            for along in _PALM_STATIONS
        )
    taper = 0.43 + 0.035 * (len(digit.segments) - 1 - place)
    radius = digit.width * taper
    return tuple(
        Sphere((0, along, radius * 0.08), radius)
        for along in _stations(length, radius, row.name == digit.segments[-1])
    )


def with_flesh(
    table: HandTable, frames: Mapping[str, Array], surface: Mapping[str, Array]
) -> HandTable:
    """Return the tables with the thickness of a real hand.

    ``frames`` has each segment's (4, 4) frame, and ``surface`` points on each digit and the "palm".
    """
    rows = {row.name: row for row in table.segments}
    digits, palm = [], surface["palm"]
    for digit in table.digits:
        first = 0 if digit.name == "thumb" else 1
        bones = [rows[name] for name in digit.segments[first:]]
        local = [transform_points(inverse(frames[b.name]), surface[digit.name]) for b in bones]
        nearest = np.argmin([_off_bone(*each) for each in zip(local, bones, strict=True)], axis=0)
        for place, (row, points) in enumerate(zip(bones, local, strict=True)):
            spheres = _digit_spheres(points[nearest == place], _length(row), row is bones[-1])
            rows[row.name] = replace(row, flesh=spheres)
        radii = [sphere.radius for sphere in rows[bones[1].name].flesh]
        digits.append(replace(digit, width=2.2 * max(radii)) if radii else digit)
        if not first:  # The sphere of the thumb is part of the palm.
            palm = np.vstack([palm, surface["thumb"][(nearest == 0) & (len(bones) > 2)]])
    metacarpals = [digit.segments[0] for digit in table.digits[1:]]
    _palm_spheres(table, {n: transform_points(inverse(frames[n]), palm) for n in metacarpals}, rows)
    return replace(table, segments=tuple(rows.values()), digits=tuple(digits))


def _length(row: SegmentRow) -> float:
    return float(np.linalg.norm(np.subtract(row.tail, row.head)))


def _stations(length: float, radius: float, is_last: bool) -> list[float]:
    end = max(length - radius, 0.3 * length) / _STATIONS[-1] if is_last else length
    return [end * along for along in _STATIONS]


def _off_bone(points: Array, row: SegmentRow) -> Array:
    beside = points - np.outer(np.clip(points[:, 1], 0, _length(row)), (0, 1, 0))
    return np.asarray(np.linalg.norm(beside, axis=1))


def _section(points: Array, along: float, reach: float) -> tuple[Array, Array] | None:
    """Return the middle and the half sizes, in X and Z, of the flesh about one place."""
    near = points[np.abs(points[:, 1] - along) < reach][:, ::2]
    if len(near) < 6:
        return None
    low, high = near.min(axis=0), near.max(axis=0)
    return ((low + high) / 2, (high - low) / 2) if (high - low).min() > 0.2 * reach else None


def _digit_spheres(points: Array, length: float, is_last: bool) -> tuple[Sphere, ...]:
    """A wide section, as a mitten has, gets a sphere at each edge as well."""
    middle = _section(points, 0.55 * length, 0.2 * length)
    if middle is None:
        return ()
    spheres = []
    for along in _stations(length, float(middle[1].min()), is_last):
        (x, z), half = _section(points, along, 0.15 * length) or middle
        radius, spare = float(half.min()), float(half[0] - half.min())
        for aside in (-spare, spare, 0.0) if spare > 0.6 * radius else (0.0,):
            spheres.append(Sphere(as_vector((x + aside, along, z)), radius))
    if is_last:
        spheres[-1] = _touching(spheres[-1], points)
    return tuple(spheres)


def _touching(sphere: Sphere, points: Array) -> Sphere:
    """Size a fingertip's sphere to the skin of its pad, which is where pinches meet."""
    offsets = points - sphere.centre
    on_pad = unit(offsets + 1e-30) @ (0, 0.4, 0.92) > 0.55
    reach = np.linalg.norm(offsets[on_pad], axis=1)
    return replace(sphere, radius=float(reach.min())) if len(reach) else sphere


def _palm_ball(table: HandTable, y: float, depth: float) -> Sphere:
    radius = table.length * _PALM_RADIUS
    return Sphere(as_vector((0, y, depth - radius)), radius)


def _palm_spheres(
    table: HandTable, palms: Mapping[str, Array], rows: dict[str, SegmentRow]
) -> None:
    """Line the palm under each metacarpal, given the palm's points in the frame of each."""
    depths = {}
    for name, points in palms.items():
        for along in (share * _length(rows[name]) for share in _PALM_STATIONS):
            under = np.hypot(points[:, 0], points[:, 1] - along) < 0.04 * table.length
            if under.any():
                depths[name, along] = float(points[under, 2].max())
    # The sphere of a thumb that rests in front of the palm moves away as the fingers close.
    deepest = float(np.median([*depths.values()] or [0])) + 0.02 * table.length
    for (name, along), depth in depths.items():
        sphere = _palm_ball(table, along, min(depth, deepest))
        rows[name] = replace(rows[name], flesh=(*rows[name].flesh, sphere))
