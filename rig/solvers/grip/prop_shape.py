"""A prop's size and shape, and the sites to take it by, from points all over its surface.

The bounding box lies along the object's own axes, or along the principal axes if that is clearly
tighter. Slices across its length give the shafts, nibs and edges. A handle is a bar beside the
roomiest hole in the prop's outline, which is found by eroding a raster of each of six views.

Points are (n, 3) in hand millimetres, and a frame's axes are the columns of a (3, 3) matrix. These
heuristics are our own.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.grip_style import SiteKind
from ...kinematics.transforms import Array, rotation, unit

# Tuning, by eye unless a source is given.
_FEW = 3000
"""The points that choose the box's axes. Four times as many give its size."""
_TIGHTER = 0.93
"""The share of the volume under which the principal axes beat the object's own."""
_BREADTH, _INSET, _NIB = 125.0, 14.0, 38.0
"""The part of a shaft in the hand; how far from an edge, and from a nib, the pads press."""
_SLICE, _END_SLICE, _SLICE_POINTS = 6, 3, 12
"""Half the thickness of a slice and of one at an end, and the least points in either."""
_PRISM_SLICES, _PRISM_SLICE = (0.1, 0.5, 0.9), 0.05
"""Where girths are compared, and half those slices' thickness, as shares of the length."""
_PRISM, _ROUND, _SPHERE = 0.78, 0.85, 0.95
"""The least ratio of smallest to largest: a prism's girths, a shaft's radii, a ball's radii."""
_UPRIGHT = 0.7
"""The cosine from the vertical above which a shaft is only taken with its top up."""
_SHAFT_SHARE, _SHAFT_SLICES, _SHAFT_PLACES = 0.9, (-0.85, 0, 0.85), 9
"""The most of a shaft in the hand, where that stretch is sliced, and the stretches tried."""
_OFF_CENTRE = 3
"""A stretch at the very end costs as much as one whose girth varies by one part in so many."""
_LOWER_END, _UPPER_END, _LEVEL = 1.2, 0.8, -0.1
"""The ratios of girth under which an end is the nib, and the cosine that tells them apart."""
_AS_THIN, _AS_LONG, _SLAB = 1.15, 0.87, 0.5
"""Ratios within which a side counts as the shortest or the longest; a slab's most thickness."""
_CELL, _LEAST_HOLE, _THICKEST_BAR, _LARGEST = 3.0, 16.0, 45.0, 900.0
"""Of the search for a handle: the raster, a finger's hole, the bar, and the whole prop."""
_LEAST_HALF = 0.01
"""Keeps a flat site's half size above zero, which would mean that no pad presses."""
_BAR_BIAS = 20
"""Handles are ranked by their room, over this plus the bar's half sizes."""
_ON_AXIS = 0.85
"""The cosine above which the direction from a hole to its bar snaps to an axis."""


@dataclass(frozen=True, eq=False)
class Site:
    """One way round to take a prop."""

    centre: Array
    axes: Array
    """(3, 3): the columns point along the prop, sideways and through its thickness."""
    half: Array
    """How far the surface lies from the centre along each, or 0 where no pad presses."""
    is_round: bool = False
    """Whether any rotation about its length does as well."""

    @property
    def width(self) -> float:
        """What the hand has to span."""
        return float(2 * self.half[self.half > 0].mean())


@dataclass(frozen=True, eq=False)
class Handle:
    """A bar beside a hole."""

    centre: Array
    along: Array
    inwards: Array
    half: Array
    room: float
    """The hole's length along the bar."""


@dataclass(frozen=True, eq=False)
class PropShape:
    """A prop, or the part of it near a ``focus`` that the user chose."""

    points: Array
    own_axes: Array
    """(3, 3): the axes of its object, to which it is often built."""
    up: Array
    focus: Array | None = None

    @cached_property
    def _frames(self) -> list[Array]:
        principal = np.linalg.eigh(np.cov(self.points[:_FEW].T))[1]
        return [self.own_axes, principal]

    @cached_property
    def axes(self) -> Array:
        """(3, 3): the axes of a tight box, from the longest to the shortest."""
        sizes = [np.ptp(self.points[:_FEW] @ axes, axis=0) for axes in self._frames]
        best = int((sizes[1] + 1).prod() < _TIGHTER * (sizes[0] + 1).prod())
        long, middle, _ = self._frames[best].T[np.argsort(-sizes[best], kind="stable")]
        return _axes(long, np.cross(long, middle))

    @cached_property
    def _local(self) -> Array:
        return self.points[: 4 * _FEW] @ self.axes

    @cached_property
    def size(self) -> Array:
        """The box's length, width and thickness."""
        return np.asarray(np.ptp(self._local, axis=0))

    @cached_property
    def is_prism(self) -> bool:
        """Whether it keeps its girth along its length, as a tumbler does and a ball does not."""
        low, length = self._local[:, 0].min(), self.size[0]
        girths = [
            self._section(low + length * at, _PRISM_SLICE * length)[1].sum() for at in _PRISM_SLICES
        ]
        return bool(min(girths) > _PRISM * max(girths))

    def sites(self, kind: SiteKind) -> list[Site]:
        """Return the ways to take the prop by one kind of site. It may have no handle."""
        finders = {
            "SHAFT": self._shaft, "WHOLE": self._whole, "EDGE": self._edges, "NIB": self._nib,
            "HANDLE": self._bars, "UNDERSIDE": self._undersides,
        }  # fmt: skip
        return finders[kind]()

    def _section(self, at: float, reach: float) -> tuple[Array, Array]:
        """Return the centre and the half sizes of the slice about one place along the prop."""
        off = np.abs(self._local[:, 0] - at)
        near = self._local[off <= max(reach, np.partition(off, _SLICE_POINTS)[_SLICE_POINTS])]
        low, high = near.min(axis=0), near.max(axis=0)
        centre = np.array([at, *(low + high)[1:] / 2])
        return self.axes @ centre, np.array([0, *np.maximum(high - low, 2 * _LEAST_HALF)[1:] / 2])

    def _upright(self, along: Array) -> list[Array]:
        lean = float(along @ self.up)
        return [along * np.sign(lean)] if abs(lean) > _UPRIGHT else [along, -along]

    def _round_shaft(self, at: float, reach: float, alongs: list[Array]) -> list[Site]:
        centre, half = self._section(at, reach)
        is_round = bool(half[1:].min() > _ROUND * half.max())
        thin = self.axes[:, 2] if half[2] <= half[1] else self.axes[:, 1]
        half = np.array([0, half.max(), half[1:].min()])
        return [
            Site(centre, _axes(along, thin * sign), half, is_round)
            for along in alongs
            for sign in ((1,) if is_round else (1, -1))
        ]

    def _shaft(self) -> list[Site]:
        """Take the evenest stretch near the middle: a bottle's body, or a hammer's handle."""
        low, high = self._local[:, 0].min(), self._local[:, 0].max()
        reach = min(_BREADTH, _SHAFT_SHARE * self.size[0]) / 2

        def cost(at: float) -> float:
            girths = [self._section(at + reach * step, _SLICE)[1].sum() for step in _SHAFT_SLICES]
            off_centre = abs(2 * at - low - high) / self.size[0]
            return float(np.ptp(girths) / max(girths) + off_centre / _OFF_CENTRE)

        if self.focus is None:
            at = min(np.linspace(low + reach, high - reach, _SHAFT_PLACES).tolist(), key=cost)
        else:
            at = float(np.clip(self.focus @ self.axes[:, 0], low, high))
        return self._round_shaft(at, reach / 2, self._upright(self.axes[:, 0]))

    def _nib(self) -> list[Site]:
        """The nib is the thinner end, or else the lower."""
        low, high = self._local[:, 0].min(), self._local[:, 0].max()
        girths = [self._section(end, _END_SLICE)[1].sum() for end in (low, high)]
        is_low = girths[0] < girths[1] * (
            _LOWER_END if self.axes[:, 0] @ self.up > _LEVEL else _UPPER_END
        )
        inset = min(_NIB, self.size[0] / 3)
        at = low + inset if is_low else high - inset
        at = at if self.focus is None else float(np.clip(self.focus @ self.axes[:, 0], low, high))
        return self._round_shaft(at, _SLICE, [self.axes[:, 0] * (1 if is_low else -1)])

    @property
    def _middle(self) -> Array:
        return np.asarray(self.axes @ (self._local.min(axis=0) + self.size / 2))

    def _whole(self) -> list[Site]:
        """Turn it every way that keeps its length out of the hand's span."""
        sites = []
        for order, signs in product(permutations(range(3), 2), product((1, -1), repeat=2)):
            if (
                self.size[order[1]] <= _AS_THIN * self.size[2]
                and self.size[order[0]] >= _AS_LONG * self.size[0]
            ):
                axes = _axes(*(self.axes[:, order] * signs).T)
                sites.append(
                    Site(self._middle, axes, np.full(3, self.size[1:].mean() / 2 + _LEAST_HALF))
                )
        radii = np.linalg.norm(self._local - self._middle @ self.axes, axis=1)
        return sites[:1] if radii.min() > _SPHERE * radii.max() else sites  # A ball needs one.

    def _edges(self) -> list[Site]:
        """Pinch a small thing through its middle, and a larger one near an end."""
        low, high = self._local[:, 0].min(), self._local[:, 0].max()
        inset, sites = min(_INSET, self.size[0] / 2), []
        for at, sign in ((low + inset, 1), (high - inset, -1)):
            centre, half = self._section(at, _SLICE)
            if (
                self.focus is not None
                and sign
                * (centre + self.axes[:, 0] * sign * (self.size[0] / 2 - inset) - self.focus)
                @ self.axes[:, 0]
                < 0
            ):
                continue
            for face in (1, -1):
                axes = _axes(self.axes[:, 0] * sign, self.axes[:, 2] * face)
                sites.append(Site(centre, axes, half * (0, 0, 1)))
        return sites

    def _undersides(self) -> list[Site]:
        """A slab lies on a flat face, and anything else stands as it does."""
        heights = self.axes.T @ self.up
        thin = 2 if self.size[2] < _SLAB * self.size[1] else int(np.abs(heights).argmax())
        up = self.axes[:, thin] * (1 if heights[thin] >= 0 else -1)
        bottom = self._middle - up * (self.size[thin] / 2 - 1)
        along = self.axes[:, 1 if thin == 0 else 0]
        return [Site(bottom, _axes(along, up), np.array([0, 0, 1.0]), True)]

    def _bars(self) -> list[Site]:
        if self.handle is None:
            return self._shaft()
        bar = self.handle
        return [
            Site(bar.centre, _axes(along, bar.inwards), bar.half)
            for along in self._upright(bar.along)
        ]

    @cached_property
    def handle(self) -> Handle | None:
        """The roomiest hole that shows in the prop's outline, if a finger fits through."""
        if self.size[1] < 2 * _LEAST_HOLE or self.size[0] > _LARGEST:
            return None
        views = [np.roll(axes, shift, axis=1) for axes in self._frames for shift in range(3)]
        found = [each for view in views if (each := self._handle_in(view))]
        return max(found, key=lambda each: each.room / (_BAR_BIAS + each.half.sum()), default=None)

    def _handle_in(self, view: Array) -> Handle | None:
        local = self.points @ view
        low = local[:, :2].min(axis=0) - 2 * _CELL
        cells = ((local[:, :2] - low) / _CELL).astype(int)
        solid = np.zeros(cells.max(axis=0) + 3, dtype=bool)
        solid[tuple(cells.T)] = True
        hole = _eroded(~solid)
        for axis, step in product((0, 1), (1, -1)):
            walls = np.maximum.accumulate(np.flip(solid, axis) if step < 0 else solid, axis)
            hole &= np.flip(walls, axis) if step < 0 else walls
        levels = [hole]
        while levels[-1].any():
            levels.append(_eroded(levels[-1]))
        if (2 * len(levels) - 1) * _CELL < _LEAST_HOLE + 2:
            return None
        core = np.zeros_like(hole)
        core.flat[levels[-2].argmax()] = True
        while ((grown := ~_eroded(~core) & levels[max(len(levels) - 4, 0)]) != core).any():
            core = grown
        middle = low + (np.argwhere(core).mean(axis=0) + 0.5) * _CELL
        outwards = middle - local[:, :2].mean(axis=0)
        if (
            np.linalg.norm(outwards) < 2 * _CELL
        ):  # A ring: take its top, or the side that was chosen.
            aim = self.up if self.focus is None else self.focus - self.points.mean(axis=0)
            outwards = (aim @ view)[:2] + 1e-6
        outwards = unit(np.append(outwards, 0))
        if np.abs(outwards).max() > _ON_AXIS:
            outwards = np.round(outwards * 0.6)
        return self._bar_beside(view @ np.append(middle, 0), view @ outwards, view[:, 2])

    def _bar_beside(self, hole: Array, outwards: Array, through: Array) -> Handle | None:
        along = unit(np.cross(through, outwards))
        x, y, z = ((self.points - hole) @ np.column_stack([along, outwards, through])).T
        beside = x[np.abs(y) < _CELL]
        if not (beside < 0).any() or not (beside > 0).any():
            return None
        start, end = beside[beside < 0].max(), beside[beside > 0].min()
        bar = (np.abs(x - (start + end) / 2) < _SLICE) & (y > 0)
        if not bar.any() or max(np.ptp(y[bar]), np.ptp(z[bar])) > _THICKEST_BAR:
            return None
        out, deep = ((each[bar].min() + each[bar].max()) / 2 for each in (y, z))
        centre = hole + along * (start + end) / 2 + outwards * out + through * deep
        half = np.array([0, np.ptp(z[bar]), np.ptp(y[bar])]) / 2 + (0, _LEAST_HALF, _LEAST_HALF)
        return Handle(centre, along, -outwards, half, float(end - start))


def site_axes(along: Array, across: Array, angle: float = 0.0) -> Array:
    """Return the axes of a site from two directions, rotated about the first."""
    return np.asarray(rotation(unit(along), angle) @ _axes(along, across))


def _axes(along: Array, across: Array) -> Array:
    side = unit(np.cross(across, along))
    return np.column_stack([unit(along), side, unit(np.cross(along, side))])


def _eroded(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return (
        mask
        & np.roll(mask, 1, 0)
        & np.roll(mask, -1, 0)
        & np.roll(mask, 1, 1)
        & np.roll(mask, -1, 1)
    )
