"""Furniture that remembers its distances, for the millions of questions that a volume asks.

Each cell of a grid keeps the plane of the surface that is nearest to its middle. That is exact
beside a flat face, a few millimetres short beside an edge, and up to a cell long midway between
two faces. Lengths are in body space.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array
from ..body.clearance import Clearance, Furniture

_CELL, _EXACT = 0.025, 0.2
"""The grid, and the distance beyond which a lower bound will do. By eye."""


class DistanceTable:
    """Other ``Furniture`` within a (2, 3) box. A cell is filled when it is first asked about."""

    def __init__(self, furniture: Furniture, box: Array) -> None:
        self._furniture, self._origin = furniture, box[0].astype(np.float32)
        self._shape = (np.ptp(box, axis=0) // _CELL).astype(np.int32) + 1
        self._planes = np.zeros((self._shape.prod(), 4), dtype=np.float32)
        self._is_known = np.zeros(len(self._planes), dtype=bool)

    def distances(self, points: Array, within: Array) -> tuple[Array, Array]:
        """Return distances and the directions away. Far from all they are lower bounds."""
        distances, ways = self.look_up(points.T[None].astype(np.float32))
        return distances[0], ways[0]

    def crossed(self, starts: Array, ends: Array) -> NDArray[np.bool_]:
        """Return which lines meet a surface."""
        return self._furniture.crossed(starts, ends)

    def look_up(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the (n, batch) distances and (n, batch, 3) directions of (n, 3, batch) points."""
        cells = ((points - self._origin[:, None]) / np.float32(_CELL)).astype(np.int32)
        x, y, z = np.minimum(np.maximum(cells, 0), self._shape[:, None] - 1).swapaxes(0, 1)
        numbers = (x * self._shape[1] + y) * self._shape[2] + z
        if len(new := np.unique(numbers[~self._is_known.take(numbers)])):
            cells = np.transpose(np.unravel_index(new, tuple(self._shape)))
            middles = self._origin + (cells + 0.5) * _CELL
            distances, ways = self._furniture.distances(middles, np.full(len(new), _EXACT))
            self._planes[new] = np.column_stack([ways, distances - (ways * middles).sum(axis=1)])
            self._is_known[new] = True
        planes = self._planes.take(numbers, axis=0)
        beyond = sum((planes[..., n] * points[:, n] for n in range(3)), planes[..., 3])
        return np.abs(beyond), planes[..., :3]


@dataclass(frozen=True, eq=False)
class TabledClearance(Clearance):
    """One whose furniture is such a table in floor space, read in the solver's own layout."""

    furniture: DistanceTable

    def nearest(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's least gap, the centre that has it, and the way that widens it."""
        distances, ways = self.furniture.look_up(centres)
        gaps, batch = distances - self.needed[:, None].astype(np.float32), np.arange(ways.shape[1])
        chosen = np.array([each[gaps[each].argmin(axis=0)] for each in self.groups])
        own = centres[chosen, :, batch].transpose(0, 2, 1)
        return gaps[chosen, batch], own, ways[chosen, batch].transpose(0, 2, 1)
