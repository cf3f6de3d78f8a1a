"""The reachable volume of one strategy, as an octree that is refined towards its surface.

It computes a signed distance at the corners of a grid in floor space, negative where the IK of
``search`` reaches. A failed solve still ends on the volume's surface, so it gives the corner's
distance and a tangent plane. The planes place the surface inside a cell, predict the next level,
and expose a solve that stuck in a local minimum, which is repeated from a neighbour's pose.
Where the planes of one level agree, the corners of the next need no solve of their own.

The tree is the volume approximation tree of Rodríguez et al. 2003, section 3.1, who split each
voxel whose eight corners disagree. Eight corners can miss a hollow or a thin part, so here the
coarsest level is solved whole. The distances and the planes are our own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import ceil, log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array, Indices, transform_points, unit
from ...work import Work, part_of
from ..prioritised import Solved
from .octree import CORNERS, Octree, corner_counts, octree_of
from .search import TOLERANCE, Reacher
from .tangent_planes import forecast

FINEST, COARSEST = 0.01, 0.2
"""Cells in body space. Building the finest takes the whole process to about 800 MB."""
_AROUND = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)])
_WITHIN = np.array(sorted(product(range(-4, 5), repeat=3), key=lambda each: np.dot(each, each)))
_COARSER = np.array([_WITHIN[((_WITHIN + each) % 2 == 0).all(axis=1)][:32] for each in CORNERS])
"""For each corner of a cell, the ways to the nearest corners of the level above."""

# Tuning, by eye unless a source is given. Lengths are in body space.
_BATCH, _ROUNDS = 2000, 12
"""The corners between two reports of progress, and the most passes over one level."""
_AT_ONCE = 100_000
"""The corners whose distance from furniture is asked together."""
_PATIENCE = 10
"""The iterations of a batch's last few solves. Those that need more do better from a neighbour."""
_SHORT = 5e-4
"""A solve stalls about this far before the surface."""
_HINTS = 4
"""The stored poses that a later solve starts from."""
_MARGIN = 0.1
"""Between the farthest point that was reached and the grid's border."""
_OFF_CENTRE = 0.013
"""No corner lies exactly on the floor, or on furniture of a round size."""
_SURROUNDED, _RETRIES = 15, 4
"""A failed corner with so many reached neighbours is tried again from so many of them."""
_SEEDED, _SKETCH = 0.25, 0.15
"""The first level starts with the corners that are this near to a seed. The cell of a sketch."""
_NEAR_SURFACE = 0.4
"""In cells. The second level also solves the corners this near, and the middles of inner cells."""
_PLANE_WIDTH, _SURPRISE = 1.6, 0.5
"""In cells: how far a forecast looks for planes, and may differ from the level above."""
_SMOOTH, _SURE = 0.0012, 0.25
"""A forecast stands if its doubt is less than this length, or than this share of its distance."""
_COARSE, _CLEARLY_INSIDE = 0.05, -0.1
"""Larger cells need real planes, so only corners that lie so many cells deep are foretold."""
_THIN = 0.03
"""Cells down to this size are solved all along furniture, which may lie between their corners."""
_SEED_RANKS, _NEAR_SEED = (0, 2, 5), 0.17
"""A failed corner is tried again from these of its nearest seeds, if they are this near."""
_DOUBT, _DOUBT_SHARE = 0.004, 0.9
"""A corner is solved again if a neighbour's plane beats this share of its error by this much."""
_DETOUR, _ALIKE = 2.5, 2.0
"""A solve starts between two opposite neighbours that are so many cells worse and radians apart."""
_CURVATURE = 0.5
"""A plane is distrusted by this times the square of the distance from where it touches."""
_SOFTENING, _FALLOFF = 0.1, 3
"""Planes are weighted by inverse distance: the cells that are added to it, and its power."""
_LEAST_DEPTHS = 50
"""A reached corner lies inside by at least a cell divided by this."""


@dataclass(frozen=True, eq=False)
class ReachTree:
    """What a strategy reaches, in floor space."""

    octree: Octree
    seeds: Floats
    """(n, values): poses that reach."""
    places: Floats
    """(n, 3): where they have the part."""

    def hints(self, target: Array) -> Floats:
        """Return the few seeds that are nearest to a target."""
        return self.seeds[np.argsort(((self.places - target) ** 2).sum(axis=1))[:_HINTS]]


def grow(reacher: Reacher, cell: float) -> Iterator[float | ReachTree]:
    """Yield the share that is done, and after each level its tree. The last has cells of a size."""
    depth = max(ceil(log2(COARSEST / cell) - 1 + 1e-9), 0)
    grid = _Grid(reacher, cell * 2**depth)
    shares = np.cumsum([0, *1.6 ** np.arange(depth + 1)])
    for level in range(depth + 1):
        if level:
            grid.halve()
        for share in grid.trace(level):
            yield float(shares[level] + share * (shares[level + 1] - shares[level])) / shares[-1]
        if not level:
            kept = np.flatnonzero(grid.solved.errors < grid.cell)
            seeds = reacher.plain.values(grid.solved.unknowns[kept]).astype(np.float32)
            places = grid.targets[kept] + grid.solved.misses[kept]
        yield ReachTree(grid.octree(level), seeds, places)


def sketch(reacher: Reacher) -> Octree:
    """Return at once a rough tree round the seeds, to look at while the true one grows."""
    places, cell = reacher.seeds[1], _SKETCH
    origin, shape = places.min(axis=0) - 2 * cell, np.ptp(places, axis=0) // cell + 6
    field = _from_seeds(reacher, origin, shape.astype(int), cell) - 0.8 * cell
    return octree_of(field.astype(np.float32), origin, cell, 0)


def _from_seeds(reacher: Reacher, origin: Array, shape: Indices, cell: float) -> Array:
    """Return how far each corner of a grid is from the nearest seed's place."""
    corners = origin + np.indices(tuple(shape)).reshape(3, -1).T * cell
    gaps = corners - reacher.seeds[1][reacher.nearest_seeds(corners, 1)[:, 0]]
    return np.asarray(np.linalg.norm(gaps, axis=1).reshape(shape))


class _Grid:
    """Corners' distances at one level, of which those near the surface have been solved."""

    def __init__(self, reacher: Reacher, cell: float) -> None:
        self._reacher, self.cell = reacher, cell
        directions, middle = unit(_AROUND), reacher.seeds[1].mean(axis=0)
        size = np.ptp(reacher.seeds[1], axis=0).max()
        far = reacher.solve(middle + directions * size, tries=1)
        ends = np.vstack(
            [reacher.seeds[1], (middle + directions * size + far.misses)[far.errors < np.inf]]
        )
        # All strategies share their corners, so that surfaces which they share coincide.
        self.origin = ((ends.min(axis=0) - _MARGIN) // cell - 1) * cell + _OFF_CENTRE
        shape = np.ceil((ends.max(axis=0) + _MARGIN + cell - self.origin) / cell).astype(int) + 1
        self.field: Floats = np.ones(shape, dtype=np.float32)
        self._is_seeded = _from_seeds(reacher, self.origin, shape, cell) < _SEEDED
        self._slots = np.full(shape, -1, dtype=np.int32)
        self._corners: Indices = np.zeros((0, 3), dtype=np.intp)
        self.targets: Floats = np.zeros((0, 3), dtype=np.float32)
        self.solved = Solved(far.unknowns[:0], far.misses[:0], far.errors[:0])

    def halve(self) -> None:
        """Go down a level, with every new corner's distance between those of the old."""
        for _ in range(3):
            finer = np.empty((2 * len(self.field) - 1, *self.field.shape[1:]), dtype=np.float32)
            finer[::2], finer[1::2] = self.field, (self.field[1:] + self.field[:-1]) / 2
            self.field = finer.transpose(1, 2, 0)
        self.field = np.ascontiguousarray(self.field)
        self._corners, self.cell = 2 * self._corners, self.cell / 2
        self._slots = np.full(self.field.shape, -1, dtype=np.int32)
        self._slots[tuple(self._corners.T)] = np.arange(len(self._corners))

    def trace(self, level: int) -> Work[None]:
        """Solve the corners of every mixed cell, until that leaves no new one."""
        wanted, done = self._wanted(level), 0.0
        for number in range(_ROUNDS):
            rows, ends = self._add(wanted), np.linspace(done, done := (3 + done) / 4, 11)
            known = self.solved.errors.copy()
            if level:
                rows = yield from part_of(_gathered(rows, self._foretell), ends[0], ends[0])
            starts = yield from part_of(_gathered(rows, self._starts), ends[0], ends[0])
            yield from part_of(self._solve(rows, starts), ends[0], ends[6])
            if level < 2:
                yield from part_of(self._solve_from_seeds(rows), ends[6], ends[6])
            for part in range(6, 10):
                others = yield from part_of(_gathered(rows, self._betters), *ends[[part, part]])
                rows, others = rows[others >= 0], others[others >= 0]
                before, starts = self.solved.errors[rows], self.solved.unknowns[others]
                yield from part_of(self._solve(rows, starts), ends[part], ends[part + 1])
                rows = np.unique(self._neighbours(rows[self.solved.errors[rows] < before - _DOUBT]))
                rows = rows[rows >= 0]
            if self._reacher.setting.clearance:
                yield from part_of(self._fill_holes(np.flatnonzero(np.isinf(known))), done, done)
            rows = np.arange(len(self._corners))
            if number:
                changed = np.flatnonzero(self.solved.errors != known)
                rows = np.union1d(
                    np.union1d(changed, rows[np.isinf(known)]), self._neighbours(changed)
                )
                rows = rows[rows >= 0]
            distances = yield from part_of(_gathered(rows, self._distances), done, done)
            self.field[tuple(self._corners[rows].T)] = distances
            wanted = self._wanted(None)
            if not len(wanted):
                return

    def octree(self, level: int) -> Octree:
        """Return the tree so far. Furniture is at least a cell thick in it, or it could be lost."""
        field = self.field - np.float32(_SHORT)
        if self._reacher.setting.clearance:
            near = np.argwhere(field < self.cell)
            at = tuple(near.T)
            field[at] = np.maximum(field[at], self.cell / 2 - self._room(near))
        return octree_of(field, self.origin, self.cell, level)

    def _room(self, corners: Indices) -> Array:
        """Return how far some corners are from furniture, exactly up to two cells."""
        clearance, within = self._reacher.setting.clearance, np.full(len(corners), 2 * self.cell)
        if clearance is None:
            return within
        points = transform_points(clearance.places, self.origin + corners * self.cell)
        batches = np.array_split(points, len(points) // _AT_ONCE + 1)
        return np.concatenate(
            [clearance.furniture.distances(each, within[: len(each)])[0] for each in batches]
        )

    def _wanted(self, level: int | None) -> Indices:
        """Eight corners can miss a hollow or a thin part, so the first levels look further."""
        counts = corner_counts(self.field <= 0)
        is_wanted = np.zeros(self.field.shape, dtype=bool)
        for corner in CORNERS:
            is_wanted[tuple(map(slice, corner, corner + counts.shape))] |= (counts - 1) < 7
        if level == 0:
            is_wanted |= self._is_seeded
        elif level == 1:
            middles = (slice(1, None, 2),) * 3
            is_wanted[middles] |= self.field[middles] < 0
            is_wanted |= np.abs(self.field) < _NEAR_SURFACE * self.cell
        if level and self._reacher.setting.clearance and self.cell > _THIN:
            inside = np.argwhere(self.field <= 0)
            is_wanted[tuple(inside[self._room(inside) < self.cell].T)] = True
        return np.argwhere((is_wanted & (self._slots < 0))[1:-1, 1:-1, 1:-1]) + 1

    def _add(self, corners: Indices) -> Indices:
        count, old = len(corners), self.solved
        self._slots[tuple(corners.T)] = len(self._corners) + np.arange(count)
        self._corners = np.vstack([self._corners, corners])
        self.targets = (self.origin + self._corners * self.cell).astype(np.float32)
        self.solved = Solved(
            np.pad(old.unknowns, ((0, count), (0, 0))),
            np.pad(old.misses, ((0, count), (0, 0))),
            np.pad(old.errors, (0, count), constant_values=np.inf),
        )
        return np.arange(len(old.errors), len(self._corners))

    def _neighbours(self, rows: Indices) -> Indices:
        """Return the (rows, 26) solved corners round some, with -1 for the others."""
        strides = np.array(self._slots.strides) // self._slots.itemsize
        found = self._slots.ravel()[(self._corners[rows] @ strides)[:, None] + _AROUND @ strides]
        return np.where(np.isfinite(self.solved.errors[found]), found, -1)

    def _foretold(self, rows: Indices, others: Indices) -> tuple[Array, Array]:
        """Return how far some corners are beyond their neighbours' planes, and from their parts."""
        misses, errors = self.solved.misses[others], self.solved.errors[others]
        away = self.targets[rows, None] - self.targets[others] - misses
        beyond = -np.einsum("bni,bni->bn", away, misses) / np.maximum(errors, TOLERANCE)
        apart = np.sqrt(np.einsum("bni,bni->bn", away, away))
        has_plane = (others >= 0) & (errors > 2 * TOLERANCE)
        return np.where(has_plane, beyond, np.nan), np.where(others >= 0, apart, np.inf)

    def _foretell(self, rows: Indices) -> Indices:
        """Settle the corners on which the planes of the level above agree. Return the others."""
        corners, solved = self._corners[rows], self.solved
        strides = np.array(self._slots.strides) // self._slots.itemsize
        places = (corners @ strides) + (_COARSER @ strides)[corners % 2 @ (4, 2, 1)].T
        others = self._slots.ravel().take(places, mode="clip")
        errors = np.where(others >= 0, solved.errors[others], np.inf)
        has_plane = (errors > 2 * TOLERANCE) & (errors < np.inf)
        misses = solved.misses.T.take(others, axis=1)
        away = self.targets[rows].T[:, None] - self.targets.T.take(others, axis=1) - misses
        normals = -misses / np.maximum(errors, TOLERANCE)
        told = forecast(away, normals, has_plane, _PLANE_WIDTH * self.cell)
        is_sure = told.doubts < np.maximum(np.abs(told.distances) * _SURE, _SMOOTH)
        is_sure &= np.abs(told.distances - self.field[tuple(corners.T)]) < _SURPRISE * self.cell
        is_sure &= (told.distances < _CLEARLY_INSIDE * self.cell) | (self.cell < _COARSE)
        is_sure &= self._room(corners) > self.cell
        sure, outside = rows[is_sure], np.maximum(told.distances[is_sure], 0)
        solved.unknowns[sure] = solved.unknowns[others[told.nearest, np.arange(len(rows))][is_sure]]
        solved.misses[sure], solved.errors[sure] = (
            -told.normals[is_sure] * outside[:, None],
            outside,
        )
        return np.asarray(rows[~is_sure])

    def _solve(self, rows: Indices, starts: Floats) -> Work[None]:
        found = yield from self._reacher.solving(self.targets[rows], starts, patience=_PATIENCE)
        order = np.argsort(found.errors, kind="stable")
        best = order[np.unique(rows[order], return_index=True)[1]]  # A corner may come twice.
        self.solved.improve(
            rows[best], Solved(found.unknowns[best], found.misses[best], found.errors[best])
        )

    def _solve_from_seeds(self, rows: Indices) -> Work[None]:
        """A seed near a failed corner may belong to a family of poses that no neighbour has."""
        errors = self.solved.errors[rows]
        rows, (poses, places) = rows[errors > _DOUBT], self._reacher.seeds
        seeds = self._reacher.nearest_seeds(self.targets[rows], max(_SEED_RANKS) + 1)
        rows, seeds = rows.repeat(len(_SEED_RANKS)), seeds[:, _SEED_RANKS].ravel()
        is_near = np.linalg.norm(places[seeds] - self.targets[rows], axis=1) < _NEAR_SEED
        yield from self._solve(rows[is_near], poses[seeds[is_near]])

    def _fill_holes(self, new: Indices) -> Work[None]:
        """Among furniture a limb may be caught on the way from the nearest neighbour's pose."""
        rows = np.union1d(new, self._neighbours(new))
        rows = rows[(rows >= 0) & (self.solved.errors[rows] > TOLERANCE)]
        others = self._neighbours(rows)
        is_reached = (others >= 0) & (self.solved.errors[others] <= TOLERANCE)
        counts = is_reached.sum(axis=1)
        holes = np.flatnonzero(counts >= _SURROUNDED)
        reached = np.sort(np.where(is_reached, others, len(self._corners))[holes], axis=1)
        picks = (counts[holes, None] * np.arange(_RETRIES)) // _RETRIES
        starts = self.solved.unknowns[np.take_along_axis(reached, picks, 1).ravel()]
        yield from self._solve(rows[holes].repeat(_RETRIES), starts)

    def _starts(self, rows: Indices) -> Floats:
        """A corner outside starts best from the surface, and one inside from the inside."""
        others = self._neighbours(rows)
        beyond, apart = self._foretold(rows, others)
        is_outside = self.field[tuple(self._corners[rows].T)][:, None] > 0
        costs = apart + self.cell * (np.isnan(beyond) == is_outside)
        nearest = others[np.arange(len(rows)), costs.argmin(axis=1)]
        starts, is_alone = self.solved.unknowns[nearest], nearest < 0
        seeds = self._reacher.nearest_seeds(self.targets[rows[is_alone]], 1)[:, 0]
        starts[is_alone] = self._reacher.seeds[0][seeds]
        pairs, batch = costs + costs[:, ::-1], np.arange(len(rows))
        best = pairs.argmin(axis=1)
        one, other = (self.solved.unknowns[others[batch, each]] for each in (best, -1 - best))
        is_between = pairs[batch, best] < 2 * costs.min(axis=1) + _DETOUR * self.cell
        is_between &= np.abs(one - other).max(axis=1, initial=0) < _ALIKE
        starts[is_between] = (one + other)[is_between] / 2
        return np.asarray(starts)

    def _betters(self, rows: Indices) -> Indices:
        """Return for each failed corner a neighbour that promises to do better, or -1."""
        errors, found = self.solved.errors[rows], np.full(len(rows), -1)
        failed = np.flatnonzero(errors > TOLERANCE)
        others = self._neighbours(rows[failed])
        beyond, apart = self._foretold(rows[failed], others)
        hopes = np.where(np.isnan(beyond), apart, np.maximum(beyond, 0) + _CURVATURE * apart**2)
        is_doubtful = hopes.min(axis=1) < errors[failed] * _DOUBT_SHARE - _DOUBT
        found[failed[is_doubtful]] = others[np.arange(len(failed)), hopes.argmin(axis=1)][
            is_doubtful
        ]
        return found

    def _distances(self, rows: Indices) -> Floats:
        """A reached corner lies as deep as its neighbours' planes say, but never outside."""
        distances = np.minimum(self.solved.errors[rows] - TOLERANCE, 1)
        reached = rows[distances <= 0]
        beyond, apart = self._foretold(reached, self._neighbours(reached))
        weights = np.where(np.isnan(beyond), 0, 1 / (apart + _SOFTENING * self.cell) ** _FALLOFF)
        total = weights.sum(axis=1)
        depths = np.nansum(beyond * weights, axis=1) / np.maximum(total, 1e-9) - TOLERANCE
        former = np.minimum(self.field[tuple(self._corners[reached].T)], -self.cell)
        distances[distances <= 0] = np.where(
            total > 0, np.minimum(depths, -self.cell / _LEAST_DEPTHS), former
        )
        return distances


def _gathered(rows: Indices, function: Callable[[Indices], NDArray[Any]]) -> Work[NDArray[Any]]:
    """Return a function of many corners, taken a few at a time."""
    parts = []
    for batch in np.array_split(rows, len(rows) // _BATCH + 1):
        parts.append(function(batch))
        yield 0.0
    return np.concatenate(parts)
