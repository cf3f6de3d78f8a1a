"""A prop as seen along one axis: a raster of its outline, with the depth of its front and back.

Nearly every tool, weapon and vessel has a plane of symmetry, and shows its handles in that view.
The raster comes from points on the surface, so normals, holes and overlapping parts do not matter.

Places in a view are (..., 2), in hand millimetres.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ....kinematics.transforms import Array, Indices

Mask: TypeAlias = NDArray[np.bool_]
_BORDER = 4
"""The empty cells round the outline, which let it grow without wrapping."""


@dataclass(frozen=True, eq=False)
class Outline:
    """The view along the last of three ``axes``, which are the columns of a rotation."""

    axes: Array
    cell: float
    low: Array
    """The place of the first cell's corner."""
    front: Array
    back: Array
    """(rows, columns): the greatest and the least depth of the surface. Empty cells have zeros."""
    solid: Mask

    @cached_property
    def thickness(self) -> Array:
        """(rows, columns): from the back to the front."""
        return self.front - self.back

    def read(self, raster: NDArray[np.generic], places: Array) -> Array:
        """Return a raster's values at places. Those beyond it read as its empty border."""
        rows, columns = (
            np.clip(((places[..., n] - self.low[n]) / self.cell).astype(np.intp), 0, size - 1)
            for n, size in enumerate(raster.shape)
        )
        return np.asarray(raster.ravel()[rows * raster.shape[1] + columns])

    def places(self, mask: Mask) -> Array:
        """Return the middles of some cells."""
        return np.asarray(self.low + (np.argwhere(mask) + 0.5) * self.cell)

    def in_space(self, places: Array, depths: Array | float = 0.0) -> Array:
        """Return places, or directions, in the prop's space."""
        return np.asarray(places @ self.axes.T[:2] + np.multiply.outer(depths, self.axes[:, 2]))

    def cells(self, length: float) -> int:
        """Return the cells that make a length, and at least one."""
        return max(round(length / self.cell), 1)


def outline_of(points: Array, axes: Array, cell: float) -> Outline:
    """Return the view of (n, 3) points, of which a few fall into each cell of either face."""
    x, y, depths = axes.T @ points.T
    low = np.array([x.min(), y.min()]) - _BORDER * cell
    rows, columns = ((x - low[0]) / cell).astype(np.intp), ((y - low[1]) / cell).astype(np.intp)
    shape = rows.max() + _BORDER + 1, columns.max() + _BORDER + 1
    faces = []
    for sign in (1, -1):
        face = np.full(shape[0] * shape[1], -np.inf)
        np.maximum.at(face, rows * shape[1] + columns, sign * depths)
        # A closing fills the odd cell that no point fell into.
        faces.append(-_highest(-_highest(face.reshape(shape), False), False))
    solid = np.isfinite(faces[0])
    return Outline(
        axes, cell, low, np.where(solid, faces[0], 0), np.where(solid, -faces[1], 0), solid
    )


def _highest(raster: Array, with_corners: bool) -> Array:
    """Return the greatest value among each cell's four neighbours and itself, or its eight."""
    found = raster.copy()
    np.maximum(found[1:], raster[:-1], out=found[1:])
    np.maximum(found[:-1], raster[1:], out=found[:-1])
    source = found.copy() if with_corners else raster
    np.maximum(found[:, 1:], source[:, :-1], out=found[:, 1:])
    np.maximum(found[:, :-1], source[:, 1:], out=found[:, :-1])
    return found


def grown(mask: Mask, cells: int = 1) -> Mask:
    """Return a mask dilated by an octagon."""
    for step in range(cells):
        mask = _highest(mask, bool(step % 2))  # type: ignore[arg-type, assignment]
    return mask


def opened(mask: Mask, cells: int) -> Mask:
    """Return a mask without its parts that are at most twice so many cells wide."""
    return grown(~grown(~mask, cells), cells)


def depth_in(mask: Mask, most: int) -> Indices:
    """Return how many cells each cell lies inside a mask, up to a limit."""
    depth, outside = np.zeros(mask.shape, dtype=np.intp), ~mask
    for step in range(most):
        depth += ~outside
        outside = _highest(outside, bool(step % 2))  # type: ignore[arg-type, assignment]
    return depth


def ridges(depth: Indices) -> Mask:
    """Return the cells than which no neighbour lies deeper."""
    return np.asarray((depth > 0) & (depth >= _highest(depth.astype(float), False)))


def walled_in(solid: Mask) -> Mask:
    """Return the empty cells that have something solid on all four sides."""
    found = ~solid
    for axis in (0, 1):
        found &= np.logical_or.accumulate(solid, axis)
        found &= np.flip(np.logical_or.accumulate(np.flip(solid, axis), axis), axis)
    return found


def parts_of(mask: Mask) -> list[Indices]:
    """Return the (n, axes) cells of each connected part of a mask that has an empty border."""
    cells, pairs = np.flatnonzero(mask), []
    around = np.arange(mask.size).reshape(mask.shape)[(slice(3),) * mask.ndim].ravel()
    for step in around[len(around) // 2 + 1 :] - around[len(around) // 2]:
        own = np.flatnonzero(mask.ravel()[cells + step])
        pairs.append([own, np.searchsorted(cells, cells[own] + step)])
    (one, other), roots = np.hstack(pairs), np.arange(len(cells))
    while (apart := roots[one] != roots[other]).any():
        ends = np.sort([roots[one[apart]], roots[other[apart]]], axis=0)
        roots[ends[1]] = ends[0]
        while (roots != roots[roots]).any():
            roots = roots[roots]
    order = np.argsort(roots, kind="stable")
    found = np.column_stack(np.unravel_index(cells[order], mask.shape))
    return np.split(found, np.flatnonzero(np.diff(roots[order])) + 1) if len(cells) else []


def turned(directions: Array) -> Array:
    """Return (..., 2) directions a quarter of a turn on."""
    return np.stack([-directions[..., 1], directions[..., 0]], axis=-1)


def compass(count: int, turn: float = 2 * np.pi) -> Array:
    """Return (count, 2) directions spread over a turn."""
    angles = np.arange(count) * turn / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def leading(flags: Mask) -> Indices:
    """Return how many flags in a row are set from the start of the last axis."""
    return np.asarray(np.logical_and.accumulate(flags, axis=-1).sum(axis=-1))
