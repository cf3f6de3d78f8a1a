"""Laying a relaxed hand on a surface, by the contact solver of a grip.

The pads of the digits and both sides of the palm's heel are drawn to the surface, which no skin may
enter. Lengths are hand millimetres, in the space of a right hand. The method is our own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import Pose, pose_array
from ...anatomy.hand.skin_spheres import SPACING, SkinSpheres
from ...kinematics.transforms import Array, Indices, frame, inverse, transform_points, unit
from ..hand.controls import control_limits
from .contact import GripState, Pull, SkinGaps, motions_of
from .signed_distance import PropSurface, distances

# By eye.
_DEGREES = {
    "thumb": {"oppose": -22, "flex": -4, "spread": 3, "tip": -4},
    "index": {"flex": -14, "spread": 4, "curl": 9, "tip": 2},
    "middle": {"flex": -16, "spread": 0, "curl": 11, "tip": 2},
    "ring": {"flex": -18, "spread": 3, "curl": 11, "tip": 2},
    "little": {"flex": -19, "spread": 8, "curl": 8, "tip": 2},
}
RESTING = Pose(**{f"{d}_{n}": np.radians(a) for d, own in _DEGREES.items() for n, a in own.items()})
"""A low arch, with the fingers a little apart and the thumb on its side."""
_HEEL = 55.0
"""The heel lies less far than this from the wrist."""
_PULLS = {"heel": 1.5, "mound": 0.25, "pad": 1.0}
_STRIDES = (0.2, 0.2, 0.15, 0.15, 0.1, 0.1, 0.05, 0.05), (0.05, 0.05, 0.03)
_POLISHES, _ON_SKIN, _CLOSE = 3, 7.0, 4.0
"""Rounds on the real skin, how far its points may lie from a sphere, and the gap of those that
are measured."""
_PIVOT = np.array([0.0, 80.0, -25.0])


@dataclass(frozen=True, eq=False)
class Lying:
    """A hand on a surface."""

    state: GripState
    gaps: Mapping[str, float]
    """Of each digit's pad, and of the "palm"."""
    depth: float
    """How far any skin lies in the surface."""


@dataclass(frozen=True, eq=False)
class _Ground:
    """A surface with an inside, which is all that lies under it. A mere plane has none."""

    surface: PropSurface

    def nearest(self, points: Array) -> Array:
        return self.surface.nearest(points)

    def hits(self, points: Array, directions: Array) -> NDArray[np.bool_]:
        offsets = points - self.surface.nearest(points)  # Beside an edge is not under it.
        return np.asarray(offsets[:, 2] < -0.3 * np.linalg.norm(offsets, axis=1))


def lay_hand(
    skin_in: Callable[[Array], tuple[SkinSpheres, Array]], start: Array, surface: PropSurface
) -> Lying:
    """Return a hand that lies on a surface which faces +Z, and is under its palm.

    ``skin_in`` poses the hand, and gives its spheres and all (n, 3) points of its skin.
    """
    ground, (skin, points) = _Ground(surface), skin_in(start)
    model = skin.spheres.model
    usual = GripState(start, _plane_under(skin, start))
    state = replace(usual, offset_in_hand=usual.offset_in_hand.copy())
    for _ in range(3):  # A surface that curves up would otherwise start inside the hand.
        state.offset_in_hand[2, 3] += min(SkinGaps(skin, ground).gaps(state).min(), 0)
    clearance: Array | float = 0.0
    for number in range(1 + _POLISHES):
        parts = _parts(skin)
        pulls = [
            Pull(own, _PULLS.get(name, _PULLS["pad"]), 30.0)
            for name, own in parts.items()
            if len(own)
        ]
        state = SkinGaps(skin, ground).settle(
            state, usual, pulls, strides=_STRIDES[number > 0], clearance=clearance, pivot=_PIVOT
        )
        skin, points = skin_in(state.values)
        gaps = SkinGaps(skin, ground).gaps(state)
        real = _real_gaps(skin, points, state, ground, gaps)
        clearance = np.zeros(len(gaps))
        for own in (skin.segments == each for each in np.unique(skin.segments)):
            clearance[own] = np.clip(gaps[own].min() - real[own].min(), -1.5, 1.5)
    parts = _parts(skin)
    found = {each.name: float(real[parts[each.name]].min()) for each in model.table.digits}
    found["palm"] = float(real[np.append(parts["heel"], parts["mound"])].min(initial=np.inf))
    return Lying(state, found, float(max(-real.min(), 0)))


def resting_values(model: HandModel) -> Array:
    """Return the values of a hand's controls from which it settles."""
    names = list(model.mechanism.controls)
    return np.asarray(pose_array(RESTING, names).clip(*control_limits(model, names)))


def with_stump(skin: SkinSpheres, points: Array) -> SkinSpheres:
    """Return the spheres with those of a stump of forearm, which goes rigidly with the wrist."""
    own = points[(points[:, 1] < 0) & (points[:, 2] < 0)]
    own = own[np.argsort(own[:, 2])]
    own = own[np.unique((own[:, :2] // SPACING).astype(int), axis=0, return_index=True)[1]]
    down, count = np.tile([0.0, 0, -1], (len(own), 1)), len(own)
    return SkinSpheres(
        skin.spheres,
        np.append(skin.segments, np.zeros(count, dtype=np.intp)),
        np.vstack([skin.centres, own - down]),
        np.vstack([skin.normals, down]),
        np.append(skin.radii, np.ones(count)),
    )


def _parts(skin: SkinSpheres) -> dict[str, Indices]:
    """Return the spheres of each digit's last phalanx, of the heel, and of the thumb's mound."""
    model = skin.spheres.model
    index, digits = model.mechanism.skeleton.index, model.table.digits
    parts = {d.name: np.flatnonzero(skin.segments == index[d.segments[-1]]) for d in digits}
    is_palm = np.isin(skin.segments, [0, *(index[each.segments[0]] for each in digits)])
    is_palm &= (skin.centres[:, 1] > 0) & (skin.centres[:, 1] < _HEEL)
    is_ulnar = skin.centres[:, 0] > 0
    return parts | {
        "heel": np.flatnonzero(is_palm & is_ulnar),
        "mound": np.flatnonzero(is_palm & ~is_ulnar),
    }


def _centres(skin: SkinSpheres, values: Array) -> Array:
    return transform_points(motions_of(skin.spheres.model, values)[skin.segments], skin.centres)


def _plane_under(skin: SkinSpheres, values: Array) -> Array:
    """Return the motion that takes the plane z = 0 to where it carries the heel and the fingers."""
    centres, parts, normal = _centres(skin, values), _parts(skin), np.array([0.0, 0, 1])
    bearing = [own for name, own in parts.items() if len(own) and name != "thumb"]
    for _ in range(3):
        heights = centres @ normal - skin.radii
        lowest = [own[heights[own].argmin()] for own in bearing]
        x, y, z = (centres[lowest] - np.outer(skin.radii[lowest], normal)).T
        design = np.column_stack([x - x.mean(), y - y.mean()])
        slopes = np.linalg.solve(design.T @ design + 300 * np.eye(2), design.T @ (z - z.mean()))
        normal = unit(np.append(-slopes, 1))
    origin = normal * (centres @ normal - skin.radii).min()
    return frame(origin, x=np.cross((0, 1, 0), normal), y=(0, 1, 0))


def _real_gaps(
    skin: SkinSpheres, points: Array, state: GripState, ground: _Ground, gaps: Array
) -> Array:
    """Return the gaps of the spheres, with those of the skin's own points where they are less.

    The spheres are some millimetres apart, so the lowest point of a pad may lie between them.
    """
    centres, near = _centres(skin, state.values), np.flatnonzero(gaps < _CLOSE)
    if not len(near) or not len(points):
        return gaps
    squares = np.square(points).sum(axis=1)[:, None] - 2 * points @ centres[near].T
    apart = (
        np.sqrt(np.maximum(squares + np.square(centres[near]).sum(axis=1), 0)) - skin.radii[near]
    )
    own = apart.min(axis=1) < _ON_SKIN
    found, real = transform_points(inverse(state.offset_in_hand), points[own]), gaps.copy()
    np.minimum.at(real, near[apart[own].argmin(axis=1)], distances(ground, found))
    return real
