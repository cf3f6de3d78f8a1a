"""A prop's size and shape, and the sites to take it by, from points all over its surface.

The bounding box lies along the object's own axes, or along the principal axes if that is clearly
tighter. Slices across its length give the shafts, nibs and edges. Handles have a package of their
own.

Points are (n, 3) in hand millimetres, and a frame's axes are the columns of a (3, 3) matrix. These
heuristics are our own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from ...anatomy.hand.grip_style import SiteKind
from ...kinematics.transforms import Array, rotation, unit
from .handles.handle import Trigger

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
_NECK = 0.7
"""An end that is narrower than this share of the other is a bottle's top, even lying down."""
_OFF_CENTRE = 3
"""A stretch at the very end costs as much as one whose girth varies by one part in so many."""
_LOWER_END, _UPPER_END, _LEVEL = 1.2, 0.8, -0.1
"""The ratios of girth under which an end is the nib, and the cosine that tells them apart."""
_AS_THIN, _AS_LONG, _SLAB = 1.15, 0.87, 0.5
"""Ratios within which a side counts as the shortest or the longest; a slab's most thickness."""
_LEAST_HALF = 0.01
"""Keeps a flat site's half size above zero, which would mean that no pad presses."""
_SPINE = 24.0, 0.42
"""How far inside an edge the middle of a clamp lies: at least, and as a share of the thickness."""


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
    by_knuckles: bool = False
    """Whether the other hand keeps its knuckles' direction here, and not its palm's."""
    trigger: Trigger | None = None
    inwards: Array | None = None
    """The way from the palm to a lump's centre, if that has been chosen."""
    is_exact: bool = False
    """Whether it must be taken just so, as a saved grip must."""
    keeps_turn: bool = False
    """Whether the prop may only shift as the hand settles on it."""

    @property
    def width(self) -> float:
        """What the hand has to span."""
        return float(2 * self.half[self.half > 0].mean())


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
        """Return the ways to take the prop by one kind of site. Any shaft will do as a handle."""
        finders = {
            "SHAFT": self._shaft, "WHOLE": self._whole, "EDGE": self._edges, "NIB": self._nib,
            "HANDLE": self._shaft, "UNDERSIDE": self._undersides, "SPINE": self._spines,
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
        alongs = self._upright(self.axes[:, 0])
        bottom, top = (self._section(end, 2 * _SLICE)[1].max() for end in (low, high))
        if len(alongs) > 1 and min(bottom, top) < _NECK * max(bottom, top) and self.focus is None:
            alongs = [self.axes[:, 0] * np.sign(bottom - top)]
        return self._round_shaft(at, reach / 2, alongs)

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
    def middle(self) -> Array:
        """The box's."""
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
                    Site(self.middle, axes, np.full(3, self.size[1:].mean() / 2 + _LEAST_HALF))
                )
        if self.focus is not None and np.linalg.norm(self.middle - self.focus) > self.size[2] / 4:
            return [replace(sites[0], inwards=unit(self.middle - self.focus))]
        radii = np.linalg.norm(self._local - self.middle @ self.axes, axis=1)
        is_ball = radii.min() > _SPHERE * radii.max()
        return [replace(sites[0], is_round=True)] if is_ball else sites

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
        bottom = self.middle - up * (self.size[thin] / 2 - 1)
        along = self.axes[:, 1 if thin == 0 else 0]
        if self.focus is not None:
            slack = np.maximum(self.size - _BREADTH, 0) / 2 * (np.arange(3) != thin)
            bottom += self.axes @ np.clip((self.focus - self.middle) @ self.axes, -slack, slack)
        return [Site(bottom, _axes(along, up), np.array([0, 0, 1.0]), True)]

    def _spines(self) -> list[Site]:
        """Take a book or a block over a long edge, or over the edge that was chosen."""
        inset, sites = max(_SPINE[0], _SPINE[1] * self.size[2]), []
        edges = [(1, 1), (1, -1), (0, 1), (0, -1)]
        aim = np.zeros(3) if self.focus is None else (self.focus - self.middle) @ self.axes
        if self.focus is not None:
            edges.sort(key=lambda edge: self.size[edge[0]] / 2 - edge[1] * aim[edge[0]])
        for axis, sign in edges[: 2 if self.focus is None else 1]:
            slack, out = max(self.size[1 - axis] - _BREADTH, 0) / 2, self.axes[:, axis] * sign
            centre = self.middle + out * max(self.size[axis] / 2 - inset, 0)
            centre += self.axes[:, 1 - axis] * np.clip(aim[1 - axis], -slack, slack)
            half = np.array([0, self.size[2] / 2, inset])
            sites += [
                Site(centre, _axes(way, -out), half)
                for way in self._upright(self.axes[:, 1 - axis])
            ]
        return sites


def site_axes(along: Array, across: Array, angle: float = 0.0) -> Array:
    """Return the axes of a site from two directions, rotated about the first."""
    return np.asarray(rotation(unit(along), angle) @ _axes(along, across))


def _axes(along: Array, across: Array) -> Array:
    side = unit(np.cross(across, along))
    return np.column_stack([unit(along), side, unit(np.cross(along, side))])
