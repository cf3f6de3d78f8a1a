"""The stretches of an outline that a hand could close on.

Each starts on a ridge of the outline, pointing the way that is narrowest across. It is then
straightened through the middles of its sections, and those sections are measured.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ....kinematics.transforms import Array, Indices, smoothstep, unit
from .outline import Mask, Outline, compass, depth_in, leading, ridges, turned

# Tuning, by eye. Lengths are hand millimetres.
_WIDEST, _FINGER = 90.0, 17.0
"""The widest bar, and the room that a finger needs beside it."""
_SEED_SPACING, _MOST_SEEDS = 9.0, 400
_SECTIONS, _DIRECTIONS, _STRAIGHTENINGS = 7, 12, 2


@dataclass(frozen=True, eq=False)
class Bars:
    """Stretches of one view. The measures are (bars, sections), from one end to the other."""

    centres: Array
    directions: Array
    """(bars, 2), in the view."""
    widths: Array
    thicknesses: Array
    depths: Array
    """Of each section's middle, along the view."""
    fullness: Array
    """A section's share of its box: 1 if square, 0.79 if round, and 0.5 for a blade's diamond."""
    room: Array
    """The share of a finger that fits beside a section, on its tighter side."""
    steps: Array
    """How far along its bar each section lies."""

    def __getitem__(self, chosen: Indices | Mask) -> "Bars":
        return Bars(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @cached_property
    def sizes(self) -> Array:
        """(bars, 2): the usual width and thickness."""
        return np.asarray(np.median([self.widths, self.thicknesses], axis=2).T)

    @cached_property
    def bulge(self) -> Array:
        """How much the largest section exceeds the usual one, and the least falls short of it."""
        girths = self.widths + self.thicknesses
        usual = np.maximum(self.sizes.sum(axis=1), 1)
        return np.asarray(
            np.maximum(girths.max(axis=1) - usual, usual - girths.min(axis=1)) / (usual + 20)
        )

    def in_space(self, view: Outline) -> tuple[Array, Array]:
        """Return the (bars, 3) centres and directions in the prop's space."""
        slopes = (self.depths * self.steps).sum(axis=1) / (self.steps**2).sum(axis=1)
        centres = view.in_space(self.centres, np.median(self.depths, axis=1))
        return centres, unit(view.in_space(self.directions, slopes))


def band(values: ArrayLike, *ends: float) -> Array:
    """Return 0 outside the first and the last of four ends, and 1 between the other two."""
    return smoothstep(ends[0], ends[1], values) * (1 - smoothstep(ends[2], ends[3], values))


def bars_in(view: Outline, mask: Mask, length: float) -> Bars:
    """Return the bars of some length in a part of a view."""
    most = view.cells(_WIDEST / 2) + 1
    depth = depth_in(mask, most)
    seeds = view.places(ridges(depth) & (depth < most))
    seeds = seeds[np.unique(np.floor(seeds / _SEED_SPACING) @ (1, 2**20), return_index=True)[1]]
    centres = seeds[:: len(seeds) // _MOST_SEEDS + 1]
    ways, steps = compass(_DIRECTIONS, np.pi), np.linspace(-0.5, 0.5, _SECTIONS) * length
    sides = _sides(view, mask, centres[:, None], ways, steps[1::2])
    widths = np.where(sides.all(axis=-1), sides.sum(axis=-1), 4 * most)
    directions = ways[widths.sum(axis=-1).argmin(axis=1)]
    for _ in range(_STRAIGHTENINGS):
        sides = _sides(view, mask, centres, directions, steps)
        middles, widths = (sides[..., 0] - sides[..., 1]) * view.cell / 2, sides.sum(axis=-1)
        usual = np.median(widths, axis=1, keepdims=True)
        weights = 1 / (1 + (4 * (widths - usual) / (usual + 1)) ** 4)  # A guard is no part of it.
        mean = (weights * steps).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        slopes = (weights * (steps - mean) * middles).sum(1) / (weights * (steps - mean) ** 2).sum(
            1
        )
        offsets = (weights * (middles - slopes[:, None] * steps)).sum(1) / weights.sum(axis=1)
        centres = centres + turned(directions) * offsets[:, None]
        directions = unit(directions + turned(directions) * slopes[:, None])
    bars = measured(view, mask, centres, directions, steps)
    return bars[(bars.widths > 0).all(axis=1) & (bars.sizes.max(axis=1) < _WIDEST)]


def _across(view: Outline, centres: Array, directions: Array, steps: Array, reach: float) -> Array:
    """Return (..., steps, 2, n, 2) places that lead out from bars' axes, to either side."""
    out = np.outer((1, -1), np.arange(view.cells(reach)) + 0.5)[..., None] * view.cell
    axis = centres[..., None, :] + steps[:, None] * directions[..., None, :]
    return np.asarray(axis[..., None, None, :] + out * turned(directions)[..., None, None, None, :])


def _sides(view: Outline, mask: Mask, centres: Array, directions: Array, steps: Array) -> Indices:
    """Return the (..., steps, 2) cells from bars' axes to their sides."""
    return leading(view.read(mask, _across(view, centres, directions, steps, 0.6 * _WIDEST)) > 0)


def measured(view: Outline, mask: Mask, centres: Array, directions: Array, steps: Array) -> Bars:
    """Return the bars that lie in given places."""
    places = _across(view, centres, directions, steps, 0.5 * _WIDEST + _FINGER)
    solid = view.read(mask, places) > 0
    own = np.logical_and.accumulate(solid, axis=-1)
    cells = own.sum(axis=-1)
    gaps = leading(own | ~solid) - cells
    front, back = view.read(view.front, places), view.read(view.back, places)
    top = np.where(own, front, -1e6).max(axis=(-1, -2))
    bottom = np.where(own, back, 1e6).min(axis=(-1, -2))
    count, thicknesses = cells.sum(axis=-1), np.maximum(top - bottom, 0.1)
    return Bars(
        centres,
        directions,
        np.maximum(count - 0.7, 0) * view.cell,  # The outermost cells are only partly covered.
        thicknesses,
        (top + bottom) / 2,
        ((front - back) * own).sum(axis=(-1, -2)) / np.maximum(count, 1) / thicknesses,
        np.minimum(gaps.min(axis=-1) * view.cell / _FINGER, 1),
        np.tile(steps, (len(centres), 1)),
    )
