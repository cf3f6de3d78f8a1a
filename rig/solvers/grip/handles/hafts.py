"""Hilts and hafts: bars that lead to a blade, a head or a bowl.

A bar's score is a product of shares, so that any one fault rules it out. Its section must suit a
fist. Held with the thumb one way, little of the prop must lie behind the hand, and what is bulky
must lie ahead. The working end then tells how the prop is rolled in the hand.
"""

from dataclasses import dataclass

import numpy as np

from ....kinematics.transforms import Array, smoothstep, unit
from .bars import Bars, band, bars_in
from .handle import Handle
from .outline import Outline

# Tuning, by eye on some seventy props. Lengths are hand millimetres.
LENGTH = 72.0
"""What three fingers and a half cover."""
_BEHIND, _LEAST_BEHIND = ((800, 1600), (0.2, 0.36)), 52.0
"""The share of a prop's length that people leave behind the hand's middle, and the least."""
_APART, _MOST = 75.0, 4
"""Hafts that point the same way and are nearer than this are one."""
_FEW, _SLICE = 1500, 8.0
_BODY, _BOTTLE, _NECK = 112.0, 480.0, 165.0
"""The widest body that a hand takes rather than its neck, the tallest such, and its neck."""


@dataclass(frozen=True, eq=False)
class Sticks:
    """The bars of all views in the prop's space, each once for either way of the thumb."""

    centres: Array
    alongs: Array
    normals: Array
    """The view's axis."""
    sizes: Array
    """(sticks, 2): across that axis, and along it."""
    quality: Array
    """How well the section suits a fist, from 0 to 1."""
    scores: Array


def sticks_of(views: list[Outline], points: Array) -> Sticks:
    """Return every bar that a fist could close on, with its score as a haft."""
    parts = []
    for view in views:
        bars = bars_in(view, view.solid, LENGTH)
        bars = bars[_quality(bars) > 0.02]
        centres, alongs = bars.in_space(view)
        normals = np.tile(view.axes[:, 2], (len(centres), 1))
        parts += [(centres, way * alongs, normals, bars.sizes, _quality(bars)) for way in (1, -1)]
    centres, alongs, normals, sizes, quality = map(np.concatenate, zip(*parts, strict=True))
    scores = quality * _placing(points[:_FEW], centres, alongs, sizes.max(axis=1) / 2)
    return Sticks(centres, alongs, normals, sizes, quality, scores)


def _quality(bars: Bars) -> Array:
    least, most = np.sort(bars.sizes, axis=1).T
    girth, fullness = (least + most) / 2, np.median(bars.fullness, axis=1)
    is_edged = (1 - smoothstep(0.48, 0.66, fullness)) * (1 - smoothstep(0.6, 0.85, least / most))
    return np.asarray(
        (0.45 * band(girth, 4, 9, 55, 75) + 0.55 * band(girth, 9, 21, 42, 62))
        * (
            0.12
            + 0.38 * smoothstep(0.1, 0.35, least / most)
            + 0.5 * smoothstep(0.3, 0.7, least / most)
        )
        * (1 - smoothstep(22, 45, most) * (1 - smoothstep(0.15, 0.4, least / most)))
        * (1 - 0.6 * is_edged)
        * (1 - 0.25 * smoothstep(0.05, 0.3, bars.bulge) - 0.73 * smoothstep(0.25, 0.9, bars.bulge))
        * smoothstep(0.45, 0.95, bars.room.mean(axis=1))
    )


def _placing(points: Array, centres: Array, alongs: Array, radii: Array) -> Array:
    """Return how well each stick lies on the prop for a hand whose thumb is ``alongs``."""
    steps = alongs @ points.T - (centres * alongs).sum(axis=1, keepdims=True)
    squares = (points**2).sum(axis=1) - 2 * centres @ points.T + (centres**2).sum(1, keepdims=True)
    out = np.sqrt(np.maximum(squares - steps**2, 0))
    behind, ahead = -steps.min(axis=1), steps.max(axis=1)
    length, bulk = behind + ahead, np.maximum(out - radii[:, None] - 3, 0)
    usual = np.maximum(np.interp(length, *_BEHIND) * length, _LEAST_BEHIND)
    bulk_behind, bulk_ahead = (bulk * (steps < 0)).mean(axis=1), (bulk * (steps > 0)).mean(axis=1)
    return np.asarray(
        (0.08 + 0.92 / (1 + ((behind - usual) / (0.2 * length + 20)) ** 2))
        * (0.1 + 0.9 * smoothstep(0.1, 0.75, (bulk_ahead + 0.3) / (bulk_ahead + bulk_behind + 0.6)))
        * (0.15 + 0.85 * smoothstep(0.7, 1.5, length / out.max(axis=1)))
        * smoothstep(45, 85, ahead)
    )


def hafts_among(sticks: Sticks, points: Array) -> list[Handle]:
    """Return the best sticks that differ from each other."""
    scores, found = sticks.scores.copy(), list[Handle]()
    while len(found) < _MOST and scores.max(initial=0) > 0.04:
        best = int(scores.argmax())
        found.append(haft_at(sticks, best, points))
        is_near = np.linalg.norm(sticks.centres - sticks.centres[best], axis=1) < _APART
        scores[is_near & (sticks.alongs @ sticks.alongs[best] > 0.5)] = 0
    return found


def haft_at(sticks: Sticks, number: int, points: Array) -> Handle:
    """Return one stick as a handle. It scores little unless it leads to a working end."""
    centre, along, sizes = sticks.centres[number], sticks.alongs[number], sticks.sizes[number]
    side = unit(np.cross(sticks.normals[number], along))
    axes = np.column_stack([along, side, np.cross(along, side)])
    local = (points - centre) @ axes
    steps, spans = _profile(local)
    is_other = (spans.max(axis=1) > 1.4 * sizes.max() + 8) | (spans.min(axis=1) < 0.5 * sizes.min())
    behind = -steps[is_other & (steps < -LENGTH / 3)].max(initial=steps[0])
    ahead = steps[is_other & (steps > LENGTH / 3)].min(initial=steps[-1])
    head = local[local[:, 0] > ahead]
    facing, is_sure = _facing(head) if len(head) > 30 else (None, False)
    way = np.eye(2)[sizes.argmax()] if facing is None else facing
    size = np.linalg.norm(sizes * way), np.linalg.norm(sizes * way[::-1])
    is_tool = _is_tool(steps, spans, sizes, (behind, ahead))
    return Handle(
        "HAFT",
        float(sticks.scores[number]) * (1 if is_tool else 0.15),
        centre,
        along,
        axes[:, 1:] @ way,
        (float(size[0]), float(size[1])),
        (float(behind), float(ahead)),
        rolls=0 if facing is None and sizes.min() > 0.8 * sizes.max() else 2 - is_sure,
    )


def _profile(local: Array) -> tuple[Array, Array]:
    """Return the places of slices along the first axis, and their (slices, 2) sizes."""
    ordered = local[np.argsort(local[:, 0])]
    slices = np.floor(ordered[:, 0] / _SLICE)
    starts = np.unique(slices, return_index=True)[1]
    spans = np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)
    is_full = np.diff(starts, append=len(ordered)) >= min(8, len(ordered) / len(starts))
    return (slices[starts][is_full] + 0.5) * _SLICE, spans[is_full, 1:]


def _is_tool(steps: Array, spans: Array, sizes: Array, room: tuple[float, float]) -> bool:
    """Whether a haft leads to a head or to a long blade, and is no neck or stem of a vessel."""
    length, (narrow, wide) = float(np.ptp(steps)), np.sort(spans, axis=1).T
    is_body = (steps > 0) & (narrow > 0.8 * wide) & (narrow > 1.15 * sizes.max())
    is_vessel = length < _BOTTLE and wide.max() < _BODY and is_body.sum() * _SLICE > 0.3 * length
    is_vessel = is_vessel and steps[is_body][0] + room[0] < _NECK
    least, most = narrow[steps >= room[1]], wide[steps >= room[1]]
    has_blade = (least < min(0.5 * sizes.min(), 13)).sum() * _SLICE > 55
    is_cutlery = sizes.min() < 7 and length < 240
    return bool(
        (most.max() > 1.3 * sizes.max() + 3 or has_blade) and not is_vessel and not is_cutlery
    )


def _facing(head: Array) -> tuple[Array | None, bool]:
    """Return the way that a working end faces, unless it is round, and whether its back differs.

    The head's points are along the haft and across it. A bowl faces with its bottom, as a pan is
    held like a knife whose edge is down.
    """
    spreads, ways = np.linalg.eigh(np.cov(head[:, 1:].T))
    for way, other in (ways.T, ways.T[::-1]):
        if opening := _opening(
            np.column_stack([head[:, 0], head[:, 1:] @ other]), head[:, 1:] @ way
        ):
            return -opening * way, True
    if spreads[1] < 1.4 * spreads[0]:
        return None, False
    vote = _edge_vote(head[:, 0], *(head[:, 1:] @ ways[:, ::-1]).T)
    return ways[:, 1] * np.copysign(1, vote), abs(vote) > 0.25


def _opening(places: Array, heights: Array) -> float:
    """Return 1 if points are a bowl that opens upwards, -1 if downwards, and otherwise 0."""
    middle, width = np.median(places, axis=0), float(np.ptp(places[:, 1]))
    is_inner = np.linalg.norm(places - middle, axis=1) < 0.2 * width
    height = float(np.ptp(heights))
    if width < max(35, 0.8 * height) or is_inner.sum() < 10 or height < 10:
        return 0.0
    above, below = heights.max() - heights[is_inner].max(), heights[is_inner].min() - heights.min()
    return float(np.sign(above - below)) if abs(above - below) > 0.3 * height else 0.0


def _edge_vote(steps: Array, out: Array, through: Array) -> float:
    """Return how much the positive side of a flat head looks like its edge or its face.

    An axe's edge and a hammer's face are longer along the haft than the poll, the peen or the claw,
    and a sabre bends away from its edge. A knife's edge stands further out, and is thinner. A head
    that is nearly all on one side faces that way.
    """
    is_past_guard = steps > steps.min() + 30 * (np.ptp(steps) > 2.5 * np.ptp(out))
    steps, out, through = steps[is_past_guard], out[is_past_guard], through[is_past_guard]
    width, length = float(np.ptp(out)), float(np.ptp(steps))
    lean = (out.max() + out.min()) / width
    is_outer = out > out.max() - 0.2 * width, out < out.min() + 0.2 * width
    lengths = [len(np.unique(np.floor(steps[each] / 3))) + 1 for each in is_outer]
    is_near = steps < steps.min() + 0.35 * length
    near, breadth = out[is_near], np.ptp(out[is_near])
    sides = near > near.max() - 0.2 * breadth, near < near.min() + 0.2 * breadth
    thicknesses = [float(through[is_near][each].std()) + 0.3 for each in sides]
    is_blade = smoothstep(0.5, 1.0, length / width) * (
        1 - smoothstep(0.25, 0.5, np.ptp(through) / width)
    )
    return float(
        np.log(lengths[0] / lengths[1])
        + 5 * np.sign(lean) * smoothstep(0.35, 0.7, abs(lean)) * (length < 1.2 * width)
        + is_blade
        * (np.log(thicknesses[1] / thicknesses[0]) + 2 * (near.max() + near.min()) / width)
    )
