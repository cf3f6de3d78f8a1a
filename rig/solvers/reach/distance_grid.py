"""An octree's signed distances on a full grid, which can be read between its corners."""

from dataclasses import dataclass

import numpy as np

from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array
from .octree import CORNERS, Octree, between


@dataclass(frozen=True, eq=False)
class DistanceGrid:
    """Distances that are negative inside, and that level off one cell from the surface."""

    origin: Array
    cell: float
    values: Floats
    """(x, y, z), in cells. Half precision keeps the finest tree's grid small."""

    def at(self, points: Array) -> Array:
        """Return the distances of (n, 3) points."""
        shape = np.array(self.values.shape)
        places = np.clip((points - self.origin) / self.cell, 0, shape - 1.001)
        cells, strides = places.astype(np.intp), np.array([shape[1] * shape[2], shape[2], 1])
        corners = self.values.take(cells @ strides + (CORNERS @ strides)[:, None])
        return between(corners.astype(np.float32), (places - cells).T) * self.cell


def grid_of(octree: Octree) -> DistanceGrid:
    """Return the grid of a tree."""
    values = np.ones((np.array(octree.roots.shape) << len(octree.levels)) + 1, dtype=np.float16)
    levels = list(octree.cells())
    for size, full, _ in levels:
        is_full = np.zeros([(each - 1) // size for each in values.shape], dtype=bool)
        is_full[tuple((full // size).T)] = True
        values[:-1, :-1, :-1][is_full.repeat(size, 0).repeat(size, 1).repeat(size, 2)] = -1
    corners = levels[-1][2][:, None] + CORNERS
    values[tuple(corners.T)] = np.clip(octree.leaves.T / octree.cell, -1, 1)
    return DistanceGrid(octree.origin, octree.cell, values)
