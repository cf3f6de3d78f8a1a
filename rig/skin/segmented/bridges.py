"""The skin of a segmented surface: its parts cut apart, and each joint bridged so that it can turn.

Each part takes its own copy of a joint's ring, drawn a little back along its faces. A few loops of
quads span the two copies, and pass from one bone to the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...kinematics.transforms import Array, Indices, unit
from .parts import PartBoundary, Segmented, ordered_ring
from .polygons import Polygons, sums

_LOOPS = np.array([0.25, 0.5, 0.75])
_DRAWN_BACK = 0.3
"""Of the way from a ring's point to its neighbours in the part."""
_SLENDER = 3.5
"""The length, in radii, from which an end part is a limb. A head or a hand stays rigid."""
_STEPS = 128
"""Of the weights. Blender takes them one value at a time."""
_EXPLODED, _STALK = 0.07, 0.12
"""How far a part moves off its parent, against the whole; and how thin its bridge becomes."""


@dataclass(frozen=True, eq=False)
class Bridged:
    """The finished surface. Each point is a blend of two parts, which are mostly the same."""

    polygons: Polygons
    parts: Indices
    """(2, points)."""
    shares: Array
    """The second part's."""


def bridged(whole: Segmented) -> Bridged:
    """Return the surface with its joints bridged."""
    source, count = whole.polygons, len(whole.polygons.points)
    on_corner = whole.owners[source.faces]
    parts = np.zeros((2, count), dtype=np.intp)
    parts[:, source.corners] = on_corner
    listed = np.concatenate([contact.points for contact in whole.contacts.values()])
    is_junction = np.bincount(listed, minlength=count) > 1
    shares, corners = np.zeros(count), source.corners.copy()
    points, near = source.points.copy(), np.flatnonzero(np.isin(source.corners, listed))
    added: list[tuple[Array, Indices, Array]] = []
    quads: list[tuple[Indices, Indices]] = []
    for pair, contact in whole.contacts.items():
        ring, fixed = (
            contact.points[~is_junction[contact.points]],
            contact.points[is_junction[contact.points]],
        )
        if whole.parts[pair[0]].parent == pair[1] or whole.parts[pair[1]].parent == pair[0]:
            parts[:, fixed], shares[fixed] = np.array(pair)[:, None], 0.5
        first = count + sum(len(each[2]) for each in added)
        loops = np.tile(contact.points, (len(_LOOPS) + 2, 1))
        loops[1:, ~is_junction[contact.points]] = first + np.arange(4 * len(ring)).reshape(4, -1)
        ends = []
        for part, loop in zip(pair, loops[[0, -1]], strict=True):
            own = near[(on_corner[near] == part) & np.isin(source.corners[near], ring)]
            corners[own] = loop[np.searchsorted(contact.points, source.corners[own])]
            ends.append(_drawn_back(source, own, ring, contact.points))
        points[ring], parts[:, ring], middle = ends[0], pair[0], source.points[ring]
        places = [(ends[0] + middle) / 2, middle, (middle + ends[1]) / 2, ends[1]]
        both = np.tile(np.array(pair)[:, None], 4 * len(ring))
        added.append((np.vstack(places), both, np.repeat([*_LOOPS, 1], len(ring))))
        quads.append(_strip(whole, pair, contact, loops, near))

    bridge, origins = map(np.vstack, zip(*quads, strict=True))
    kept = bridge != np.roll(bridge, 1, axis=1)  # A quad at a junction is a triangle, or nothing.
    kept &= kept.sum(axis=1, keepdims=True) > 2
    faces = len(source.starts) + np.cumsum(kept.any(axis=1)) - 1
    more_points, more_parts, more_shares = zip(*added, strict=True)
    polygons = Polygons(
        np.vstack([points, *more_points]),
        np.append(corners, bridge[kept]),
        np.append(source.faces, np.repeat(faces, kept.sum(axis=1))),
        np.append(source.origins, source.origins[origins[kept]]),
    )
    return Bridged(polygons, np.hstack([parts, *more_parts]), np.hstack([shares, *more_shares]))


def _drawn_back(source: Polygons, corners: Indices, ring: Indices, shared: Indices) -> Array:
    """Return a ring's points, moved along the edges that leave the seam at some corners."""
    places = np.tile(np.searchsorted(ring, source.corners[corners]), 2)
    ends = source.corners[np.append(source.following[corners], source.preceding[corners])]
    leaves = ~np.isin(ends, shared)
    edges = source.points[ends[leaves]] - source.points[ring[places[leaves]]]
    counts = np.maximum(np.bincount(places[leaves], minlength=len(ring)), 1)
    moves = sums(places[leaves], edges, len(ring)) / counts[:, None] * _DRAWN_BACK
    if len(ring) < 3:
        return np.asarray(source.points[ring] + moves)
    # A long face must not draw its ring far, or a joint would lose its shape.
    most = 0.25 * np.linalg.norm(np.std(source.points[ring], axis=0))
    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    return np.asarray(source.points[ring] + moves * np.minimum(1, most / (lengths + 1e-30)))


def _strip(
    whole: Segmented, pair: tuple[int, int], contact: PartBoundary, loops: Indices, near: Indices
) -> tuple[Indices, Indices]:
    """Return the (quads, 4) points between some loops, and a corner of the source for each."""
    source = whole.polygons
    own = contact.seam[whole.owners[source.faces[contact.seam]] == pair[0]]
    own = own[np.unique(source.edge_codes[own], return_index=True)[1]]
    starts, ends = source.corners[own], source.corners[source.following[own]]
    if not len(own) and len(contact.points) > 2:
        starts = ordered_ring(source.points, contact.points)
        ends, offsets = np.roll(starts, -1), source.points[starts] - source.points[starts].mean(0)
        away = np.subtract(*(whole.parts[part].head + whole.parts[part].tail for part in pair))
        if np.cross(offsets, np.roll(offsets, -1, axis=0)).sum(axis=0) @ away < 0:
            starts, ends = ends, starts
    one, other = (np.searchsorted(contact.points, each) for each in (starts, ends))
    quads = np.stack([loops[:-1, other], loops[:-1, one], loops[1:, one], loops[1:, other]], -1)
    origins = np.empty((2, len(contact.points)), dtype=np.intp)
    for row, part in zip(origins, pair, strict=True):
        on = near[
            (whole.owners[source.faces[near]] == part)
            & np.isin(source.corners[near], contact.points)
        ]
        row[np.searchsorted(contact.points, source.corners[on])] = on
    halves = origins[[0, 0, 1, 1]][:, np.column_stack([other, one, one, other])]
    return quads.reshape(-1, 4), halves.reshape(-1, 4)


def twisting_parts(whole: Segmented, skin: Bridged) -> list[int]:
    """Return the parts whose skin twists gradually."""
    parents, found = {part.parent for part in whole.parts.values()}, []
    for number, part in whole.parts.items():
        span = part.tail - part.head
        offsets = skin.polygons.points[skin.parts[0] == number] - part.head
        radius = np.linalg.norm(np.cross(offsets, unit(span)), axis=1).max(initial=0)
        if part.parent is not None and (
            number in parents or np.linalg.norm(span) > _SLENDER * radius
        ):
            found.append(number)
    return found


def weights(
    whole: Segmented, skin: Bridged, twisting: list[int]
) -> Iterator[tuple[int, bool, Array]]:
    """Yield each part's weights: True for its untwisted end, and False for its own bone."""
    for number, part in whole.parts.items():
        shares = (skin.parts[0] == number) * (1 - skin.shares) + (
            skin.parts[1] == number
        ) * skin.shares
        if number in twisting:
            span, own = part.tail - part.head, np.flatnonzero(shares)
            along = np.clip((skin.polygons.points[own] - part.head) @ span / (span @ span), 0, 1)
            untwisted = np.zeros(len(shares))
            untwisted[own] = shares[own] * (1 - np.round(along * _STEPS) / _STEPS)
            shares -= untwisted
            yield number, True, untwisted
        yield number, False, shares


def exploded(whole: Segmented, skin: Bridged) -> Array:
    """Return the points with every part drawn off its parent, on a stalk through the joint."""
    moves = np.zeros((len(whole.parts), 3))
    step = _EXPLODED * np.ptp(skin.polygons.points, axis=0).max()
    for number, part in whole.parts.items():
        if part.parent is not None:
            parent = whole.parts[part.parent]
            direction = unit(part.tail - part.head) + unit(
                part.head - (parent.head + parent.tail) / 2 + 1e-12
            )
            moves[number] = moves[part.parent] + unit(direction + 1e-12) * step
    points = skin.polygons.points.copy()
    is_bridge = (np.arange(len(points)) >= len(whole.polygons.points)) & (skin.shares < 1)
    for (one, other), contact in whole.contacts.items():
        own = is_bridge & (skin.parts[0] == one) & (skin.parts[1] == other)
        centre = whole.polygons.points[contact.points].mean(axis=0)
        points[own] = centre + (points[own] - centre) * _STALK
    first, second = moves[skin.parts]
    return np.asarray(points + first + (second - first) * skin.shares[:, None])
