"""Loops: bars beside a hole that fingers go through, as on a mug, a kettle or a case.

Rays leave the middle of each hole in a view. Those that cross only a thin wall show where the bar
is, and the others where the body is. The thumb is towards the vessel's mouth.
"""

import numpy as np

from ....kinematics.transforms import Array, smoothstep, unit
from .handle import Handle
from .outline import Outline, compass, depth_in, leading, parts_of, turned, walled_in

# Tuning, by eye. Lengths are hand millimetres.
_LEAST_HOLE, _LARGEST_HOLE, _THICKEST_BAR = 14.0, 260.0, 46.0
_RAYS, _MOST_HOLES = 48, 6
_FINGER = 8.0
"""Half of one. The room for the fingers is measured so far inside the bar."""
_BESIDE_BODY, _ALONE = 0.75, 0.3
"""The scores of a loop beside a thick body, and of any other."""


def loops_in(view: Outline, points: Array) -> list[Handle]:
    """Return the loops whose holes show in a view."""
    holes = walled_in(view.solid)
    depth = depth_in(holes, view.cells(_LARGEST_HOLE / 8)) if holes.any() else holes * 0
    cores = sorted(parts_of(2 * depth * view.cell > _LEAST_HOLE), key=len, reverse=True)
    found = []
    for core in cores[:_MOST_HOLES]:
        depths = depth[tuple(core.T)]
        middle = view.low + (core[depths >= 0.7 * depths.max()].mean(axis=0) + 0.5) * view.cell
        found += _loops_round(view, middle, points)
    return found


def _walls(view: Outline, start: Array, ways: Array) -> tuple[Array, Array, Array, Array]:
    """Return each ray's distance to the first wall, and that wall's width, thickness and depth."""
    steps = np.arange(0, _LARGEST_HOLE, view.cell / 2)
    places = start + steps[:, None] * ways[:, None]
    solid = view.read(view.solid, places) > 0
    first = leading(~solid)
    is_before = np.arange(len(steps)) < first[:, None]
    own = np.logical_and.accumulate(solid | is_before, axis=1) & solid
    top = np.where(own, view.read(view.front, places), -1e6).max(axis=1)
    bottom = np.where(own, view.read(view.back, places), 1e6).min(axis=1)
    return first * view.cell / 2, own.sum(axis=1) * view.cell / 2, top - bottom, (top + bottom) / 2


def _loops_round(view: Outline, middle: Array, points: Array) -> list[Handle]:
    ways = compass(_RAYS)
    distances, widths, thicknesses, _ = _walls(view, middle, ways)
    is_wall = widths > 0
    is_slit = is_wall.mean() < 0.93 and distances.min() < _LEAST_HOLE  # As under a grenade's lever.
    if is_wall.mean() < 0.8 or is_slit or distances.min() == 0:
        return []
    girths = np.maximum(widths, thicknesses)
    is_bar = ~is_wall | (girths < min(_THICKEST_BAR, 2 * np.percentile(girths[is_wall], 15) + 8))
    if is_bar.mean() > 0.9:  # A ring, which may be taken anywhere.
        outs, score = compass(4), _ALONE
    elif is_bar.any():
        outs = unit(ways[is_bar].sum(axis=0) + 1e-9)[None]
        walls = (ways * distances[:, None])[~is_bar & (ways @ outs[0] < -0.4)]
        places = points @ view.axes[:, :2]
        for shape in (walls, places[(places - middle) @ outs[0] < -distances[~is_bar].min()]):
            outs = _squared(outs[0], shape)[None]  # The body tells the direction better.
        bulk = smoothstep(30, 50, np.median(thicknesses[~is_bar]))
        score = _ALONE + (_BESIDE_BODY - _ALONE) * float(bulk)
    else:
        return []
    return [each for out in outs if (each := _loop(view, middle, out, score, points))]


def _squared(direction: Array, places: Array) -> Array:
    """Return the principal axis of some places that is near a direction, if it is clear."""
    if len(places) < 4:
        return direction
    spreads, axes = np.linalg.eigh(np.cov(places.T))
    cosines = direction @ axes
    nearest = int(np.abs(cosines).argmax())
    is_clear = spreads[1] > 1.6 * spreads[0] and abs(cosines[nearest]) > 0.85
    return np.asarray(axes[:, nearest] * np.sign(cosines[nearest])) if is_clear else direction


def _loop(view: Outline, middle: Array, out: Array, score: float, points: Array) -> Handle | None:
    """Return the bar that lies in one direction from a hole's middle."""
    along = turned(out)
    for _ in range(2):
        reach = _walls(view, middle, out[None])[0][0]
        inside = middle + out * min(max(reach - 1.5 * _FINGER, 0), reach / 2)
        ends = _walls(view, inside, np.array([-along, along]))[0]
        middle = middle + along * (ends[1] - ends[0]) / 2 * (ends.max() < _LARGEST_HOLE / 2)
    (reach,), (width,), (thickness,), (depth,) = _walls(view, middle, out[None])
    if width == 0 or max(width, thickness) > _THICKEST_BAR:
        return None
    centre = view.in_space(middle + out * (reach + width / 2), float(depth))
    axis, inwards = view.in_space(along), view.in_space(-out)
    vote = _mouth_vote((points - centre) @ np.column_stack([axis, inwards, view.axes[:, 2]]), reach)
    room = float(ends.sum())
    return Handle(
        "LOOP",
        score * (0.85 + 0.15 * float(smoothstep(20, 90, room))),
        centre,
        axis * np.copysign(1, vote),
        inwards,
        (max(float(width) - 0.7 * view.cell, 1.0), max(float(thickness), 1.0)),
        (room / 2, room / 2),
        is_directed=abs(vote) > 0.15,
    )


def _mouth_vote(local: Array, hole: float) -> float:
    """Return how much a vessel's mouth seems to be at the positive end of its handle's bar.

    The points are along the bar, inwards, and through the hole. A mouth is sunk between its rims.
    Where a lid or a drink hides that, the base is the flatter end, and the further from the bar.
    """
    body = local[local[:, 1] > 2 * hole]
    if len(body) < 100:
        return 0.0
    heights, radius = body[:, 0], float(np.ptp(body[:, 2])) / 2
    low, high = heights.min(), heights.max()
    middle = np.array([np.median(body[:, 1]), np.median(body[:, 2])])
    inner = heights[np.linalg.norm(body[:, 1:] - middle, axis=1) < 0.45 * radius]
    if len(inner) < 10:
        return 0.0
    sunk = (high - inner.max()) - (inner.min() - low)
    flat = [(np.abs(inner - end) < 1.5).mean() for end in (inner.min(), inner.max())]
    height = float(high - low) + 1e-9
    return float(
        8 * sunk / height * (abs(sunk) > 4) + flat[0] - flat[1] - 2 * (low + high) / height
    )
