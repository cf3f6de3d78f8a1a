"""The whole body as overlapping spheres, which are kept out of furniture.

Neighbours overlap, so no surface can pass through the body without cutting one of them. Nobody has
to know which side of a mesh is its inside.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, Indices, transform_points
from .model import BodyModel
from .table import FORWARD, LEFT, TRUNK, UP, kind_of

# By eye.
_TAPERS = {
    "upper_arm": (1.1, 0.95),
    "forearm": (1.15, 0.8),
    "thigh": (1.05, 0.78),
    "shin": (1.1, 0.7),
}
"""The radius at each end of a limb's segment, against its girth."""
_SPACING = 1.0
"""Between two spheres, in radii."""
_MARGINS, _OF_A_HAND = ((0.025, 0.05), (0.0, 0.02)), 0.03
"""Two radii, and the margins of such spheres; and the margin of a hand."""
_OVER_THE_SOLE, _FOOT = 0.065, 0.04
"""The height and the radius of a foot's spheres, which so clear the floor and a carpet."""
_HAND = (0.15, 0, 0.14), (0.4, 0, 0.18), (0.55, 0.2, 0.13), (0.66, 0, 0.18), (0.85, 0, 0.13)
"""In lengths of a hand: how far along it and towards its thumb a sphere lies, and its radius."""


@dataclass(frozen=True, eq=False)
class Spheres:
    """Spheres in the stance, each on one segment of the body."""

    segments: Indices
    centres: Array
    radii: Array
    margins: Array
    """The room that each keeps if it can, since it is not quite the skin."""

    def __len__(self) -> int:
        return len(self.radii)

    def placed(self, motions: Array) -> Array:
        """Return the (..., spheres, 3) centres for (..., segments, 4, 4) motions."""
        return transform_points(motions[..., self.segments, :, :], self.centres)

    def where(self, chosen: NDArray[np.bool_] | Indices | slice) -> "Spheres":
        """Return some of them."""
        return Spheres(*(each[chosen] for each in vars(self).values()))

    def on(self, model: BodyModel, names: Collection[str]) -> NDArray[np.bool_]:
        """Return which of them lie on some segments."""
        return np.isin(self.segments, [model.skeleton.index[name] for name in names])


def joined(parts: Sequence[Spheres]) -> Spheres:
    """Return several sets of spheres as one."""
    return Spheres(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


@lru_cache(maxsize=16)
def flesh_of(model: BodyModel) -> Spheres:
    """Return the spheres of a body. Those of a hand stand for fingers in no particular pose."""
    rows = [
        (
            number,
            centre,
            radius,
            _OF_A_HAND if kind_of(name) == "hand" else np.interp(radius, *_MARGINS),
        )
        for name, number in model.skeleton.index.items()
        for centre, radius in _spheres_on(model, name)
    ]
    return Spheres(*map(np.array, zip(*rows, strict=True)))


def _spheres_on(model: BodyModel, name: str) -> list[tuple[Array, float]]:
    segment, kind = model.skeleton[name], kind_of(name)
    width, depth, ahead = model.build.girths[name].tolist()
    if name in TRUNK:
        radius = max(width, depth) if name == "head" else min(width, depth)
        top = max(1 - radius / segment.length, 0.3)
        levels = {"head": (0.1, top), "pelvis": (0.0, 0.6)}.get(name, (0.5,))
        asides = (-1, 0, 1) if width > 1.15 * radius else (0,)
        return [
            (segment.point(along) + FORWARD * ahead + LEFT * aside * (width - radius), radius)
            for along in levels
            for aside in asides
        ]
    if kind in _TAPERS:
        girth = (width + depth) / 2
        alongs = np.linspace(0, 1, min(ceil(segment.length / (_SPACING * girth + 1e-9)), 9) + 1)
        radii = girth * np.interp(alongs, (0, 1), _TAPERS[kind])
        pairs = list(zip(map(segment.point, alongs), radii.tolist(), strict=True))
        return [each for each in pairs if kind != "shin" or each[0][2] > each[1] + _FOOT]
    if kind == "hand":
        ways = FORWARD * segment.length
        return [
            (segment.point(at) + ahead * ways, share * segment.length) for at, ahead, share in _HAND
        ]
    if kind == "foot":
        heel, tip = (model.points[f"{mark}{name[-2:]}"] * (1, 1, 0) for mark in ("heel", "toe_tip"))
        places = np.linspace(heel, tip, 7)[1:-1] + UP * _OVER_THE_SOLE
        return [(each, _FOOT) for each in places]
    return []
