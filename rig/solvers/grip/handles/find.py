"""All the handles of a prop, the likeliest first. docs/model.md says what is found."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ....kinematics.transforms import Array
from .guns import gun_handles
from .hafts import LENGTH, Sticks, haft_at, hafts_among, sticks_of
from .handle import Handle
from .loops import loops_in
from .outline import Outline, outline_of, parts_of

AREA_EACH, MOST_POINTS = 1.6, 300_000
"""The square hand millimetres for each point of the surface, and the most points."""
LIKELY = 0.2
"""The score from which a handle goes before the grips of the prop's body. By eye."""
BREADTH = 90.0
"""How far apart the middles of two fists must be on one haft."""
_SPREAD, _SPREAD_FROM, _WIDEST_SPREAD = 0.45, 120.0, 380.0
"""People's hands are apart by this share of a haft's length less this, and at most by that."""
_CELL, _COARSEST, _MOST_CELLS = 2.5, 7.0, 600_000
_SMALLEST, _LONGEST = 45.0, 10_000.0
_LOOSE, _MAIN = 8.0, 0.6
"""A part that is further than about this from one with this share of the whole is left out."""
_SOME = 20_000
_SAME = 25.0
"""Handles of one kind that are nearer than this, and point alike, are one."""


class HandleFinder:
    """Finds handles among (n, 3) points of a surface of some area, which are in no order."""

    def __init__(self, points: Array, area: float) -> None:
        self._all, self._cell = points, _CELL * max(area / len(points) / AREA_EACH, 1) ** 0.5

    @cached_property
    def _points(self) -> Array:
        """Those of the main part. A bullet that lies beside a gun would turn the views askew."""
        points, some = self._all, self._all[: 3 * _SOME]
        cell = max(_LOOSE, 3 * self._cell, float(np.ptp(some, axis=0).prod()) ** (1 / 3) / 100)
        cells = ((points - points.min(axis=0)) / cell).astype(np.intp) + 1
        solid = np.zeros(cells.max(axis=0) + 2, dtype=bool)
        solid[tuple(cells.T)] = True
        main, *others = sorted(parts_of(solid), key=len, reverse=True)
        if not others or len(main) < _MAIN * solid.sum():
            return points
        solid[:] = False
        solid[tuple(main.T)] = True
        return np.asarray(points[solid[tuple(cells.T)]])

    @cached_property
    def _views(self) -> list[Outline]:
        """Those along the principal axes, the thinnest first, unless the prop is tiny or huge."""
        if self._cell > _COARSEST or np.ptp(self._all[:_SOME], axis=0).max() > _LONGEST:
            return []
        axes = np.linalg.eigh(np.cov(self._points[: 3 * _SOME].T))[1][:, ::-1]
        axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
        size = np.sort(np.ptp(self._points[:_SOME] @ axes, axis=0))
        is_huge = size[1:].prod() > _MOST_CELLS * self._cell**2
        shifts = () if is_huge or size[2] < _SMALLEST else (0, 1, 2)
        return [outline_of(self._points, np.roll(axes, n, axis=1), self._cell) for n in shifts]

    @cached_property
    def _sticks(self) -> Sticks:
        return sticks_of(self._views, self._points)

    @cached_property
    def handles(self) -> list[Handle]:
        """Every handle that was found."""
        if not self._views:
            return []
        some = self._points[:_SOME]
        # A crossbow, or a gun with a drum, is wider than it is high.
        guns = gun_handles(self._views[0])
        if not guns or guns[0].score < 1:
            guns = max(
                guns, gun_handles(self._views[1]), key=lambda own: own[0].score if own else 0
            )
        found = [*guns, *hafts_among(self._sticks, some)]
        found += [loop for view in self._views for loop in loops_in(view, some)]
        kept: list[Handle] = []
        for handle in sorted(found, key=lambda each: -each.score):
            kept += [] if any(_is_same(handle, each) for each in kept) else [handle]
        return kept

    def bar_at(self, point: Array) -> Handle | None:
        """Return the bar on whose surface a point lies, centred as near to it as a fist fits."""
        if not self._views:
            return None
        sticks = self._sticks
        offsets = point - sticks.centres
        steps = (offsets * sticks.alongs).sum(axis=1)
        out = np.linalg.norm(offsets - steps[:, None] * sticks.alongs, axis=1)
        is_on = (out < 0.75 * sticks.sizes.max(axis=1) + 4) & (np.abs(steps) < 0.6 * LENGTH)
        merits = is_on * sticks.quality / (1 + (steps / 12) ** 2)
        if not (is_on & (sticks.quality > LIKELY)).any():
            return None
        best = int(merits.argmax())
        pair = np.flatnonzero((sticks.centres == sticks.centres[best]).all(axis=1))
        # The thumb points as it does on the best haft that this bar continues.
        leads = sticks.alongs[pair] @ sticks.alongs.T
        best = int(pair[((leads > 0.85) * sticks.scores).max(axis=1).argmax()])
        haft = haft_at(sticks, best, self._points[:_SOME])
        return replace(haft, centre=haft.centre + haft.along * np.clip(steps[best], -6, 6))

    def bars_beside(self, centre: Array, along: Array) -> list[Handle]:
        """Return the places for a second fist on a haft that one has at a centre, the best first.

        On a long haft that is well towards the head, and otherwise close to the first.
        """
        sticks, some = self._sticks, self._points[:_SOME]
        offsets = sticks.centres - centre
        steps, gaps = offsets @ along, np.linalg.norm(offsets, axis=1)
        is_free = (sticks.alongs @ along > 0.8) & (gaps > BREADTH) & (np.abs(steps) > 0.9 * gaps)
        usual = max(_SPREAD * np.ptp(some @ along) - _SPREAD_FROM, BREADTH)
        merits = is_free * sticks.quality / (1 + ((gaps - min(usual, _WIDEST_SPREAD)) / 150) ** 2)
        merits *= np.where(steps > 0, 1, 0.7)
        found: list[Handle] = []
        while len(found) < 4 and merits.max() > LIKELY:
            found.append(haft_at(sticks, best := int(merits.argmax()), some))
            merits[np.abs(steps - steps[best]) < 45] = 0
        return found


def _is_same(one: Handle, other: Handle) -> bool:
    is_near = np.linalg.norm(one.centre - other.centre) < _SAME * (
        1.6 if one.kind == "FORE_END" else 1
    )
    is_alike = one.kind == "LOOP" or one.along @ other.along > 0.8
    return bool(one.kind == other.kind and is_near and is_alike)
