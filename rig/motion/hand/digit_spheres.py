"""The digits as chains of small spheres, and how deep one digit lies in another.

The spheres follow the skin to about a millimetre: two stand side by side wherever a digit is wider
than it is thick. All is in hand millimetres, on a right hand. A row of values holds the controls,
and then three angles for each of the ``tweaked`` joints.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ...anatomy.hand.collision_spheres import collision_spheres_of
from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import digit_of
from ...anatomy.hand.table import DigitRow, HandTable
from ...anatomy.hand.thickness import flesh_of
from ...kinematics.skeleton import Skeleton
from ...kinematics.transforms import Array, Indices, transform_points
from ...skin.hand.digits import digit_shape

# By eye.
_SPACING = 7.5
"""Between the spheres along a digit."""
_WEB, _THUMB_WEB = 0.4, 0.1
"""The share of the first phalanx that lies in the web, where no digit can enter another."""
_TAPER = 1.25
"""How much stouter a first phalanx can be at its root than at its end."""
_ROUND = 0.6
"""A section that is less than twice this wider than it is thick needs only one sphere."""
_SLICE, _WIDEST, _SECTIONS = 0.012, 0.2, 7
"""Half a measured section's thickness and its largest half size, as shares of the hand's length,
and how many a phalanx has."""
_PALM = "palm"

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class DigitSpheres:
    """The spheres of one hand at rest."""

    model: HandModel
    """A right hand."""
    spheres: Mapping[str, Array]
    """The (n, 4) centres and radii on each segment."""
    tweaked: tuple[str, ...] = ()

    @cached_property
    def digits(self) -> list[str]:
        """The thumb, and then the fingers."""
        return [each.name for each in self.model.table.digits]

    @cached_property
    def pairs(self) -> list[Pair]:
        """The digits that can meet: the thumb and each finger, and then neighbouring fingers."""
        thumb, *fingers = self.digits
        return [*((thumb, each) for each in fingers), *pairwise(fingers)]

    @cached_property
    def channels(self) -> list[tuple[str, int]]:
        """The control or the joint of each column of values, with its index."""
        controls = [(name, 0) for name in self.model.mechanism.controls]
        return controls + [(name, index) for name in self.tweaked for index in range(3)]

    @cached_property
    def columns(self) -> dict[str, Indices]:
        """The columns of each digit's values."""
        owners = np.array([digit_of(name) for name, _ in self.channels])
        return {digit: np.flatnonzero(owners == digit) for digit in self.digits}

    @cached_property
    def radii(self) -> dict[str, Array]:
        """The radii of each digit's spheres, from its root to its tip, and of the palm's."""
        return {
            part: np.concatenate([self.spheres[name][:, 3] for name in names])
            for part, names in self._segments.items()
        }

    @cached_property
    def _segments(self) -> dict[str, tuple[str, ...]]:
        digits = self.model.table.digits
        palm = tuple(each.segments[0] for each in digits[1:])
        return {each.name: each.segments[1:] for each in digits} | {_PALM: palm}

    @cached_property
    def _skeletons(self) -> dict[bool, Skeleton]:
        whole, roots = self.model.mechanism.skeleton, self._segments[_PALM]
        every = [name for names in self._segments.values() for name in names]
        return {
            True: whole.carrying([*roots, *self._segments["thumb"]]),
            False: whole.carrying(every),
        }

    def motions(
        self, values: Array, angles: Array, *, thumb_only: bool = False
    ) -> dict[str, Array]:
        """Return the (..., 4, 4) motion of each segment, or of the thumb's and the palm's alone."""
        skeleton, whole = self._skeletons[thumb_only], self.model.mechanism.skeleton
        turns = np.moveaxis(values[..., len(self.model.mechanism.controls) :], -1, 0)
        tweaks = {name: turns[3 * n : 3 * n + 3] for n, name in enumerate(self.tweaked)}
        found = skeleton.motions(angles[..., [whole.columns[n] for n in skeleton.axes]], tweaks)
        found[..., :3, 3] *= HAND_MM / self.model.table.length
        return dict(zip(skeleton.index, np.moveaxis(found, -3, 0), strict=True))

    def angles(self, values: Array) -> Array:
        """Return the (..., axes) angles of (..., channels) values."""
        return self.model.mechanism.angles(values[..., : len(self.model.mechanism.controls)])

    def centres(self, motions: Mapping[str, Array], part: str) -> Array:
        """Return the (..., 3, spheres) centres of a digit, or of the "palm"."""
        found = []
        for name in self._segments[part]:
            rows, points = motions[name][..., :3, :], self._points[name]
            found.append((rows.reshape(-1, 4) @ points).reshape(*rows.shape[:-1], -1))
        return np.concatenate(found, axis=-1, dtype=np.float32)

    @cached_property
    def _points(self) -> dict[str, Array]:
        return {n: np.vstack([s[:, :3].T, np.ones(len(s))]) for n, s in self.spheres.items()}

    def depths(self, values: Array, pairs: Collection[Pair] | None = None) -> Array:
        """Return how deep each of the ``pairs`` overlaps in some poses, as (poses, pairs).

        Digits that are apart have about their gap, below zero.
        """
        pairs, found = self.pairs if pairs is None else pairs, []
        for rows in np.array_split(values, len(values) // 500 + 1):
            motions = self.motions(rows, self.angles(rows))
            centres = {part: self.centres(motions, part) for pair in pairs for part in pair}
            found.append(self.depths_of(centres, pairs))
        return np.concatenate(found)

    def depths_of(self, centres: Mapping[str, Array], pairs: Collection[Pair]) -> Array:
        """Return the same from the digits' (poses, 3, spheres) centres."""
        return np.column_stack([self._depth(centres, *pair) for pair in pairs])

    def _depth(self, centres: Mapping[str, Array], one: str, other: str) -> Array:
        """Find the deepest two spheres by their power distance, and then measure those."""
        powers = lifted(centres[one], self.radii[one]).swapaxes(1, 2) @ lifted(
            centres[other], self.radii[other], other=True
        )
        a, b = np.divmod(powers.reshape(len(powers), -1).argmin(axis=1), powers.shape[2])
        rows = np.arange(len(powers))
        apart = np.linalg.norm(centres[one][rows, :, a] - centres[other][rows, :, b], axis=1)
        return np.asarray(self.radii[one][a] + self.radii[other][b] - apart)


def lifted(centres: Array, radii: Array, *, other: bool = False) -> Array:
    """Return (..., 6, spheres) vectors for (..., 3, spheres) centres.

    The dot product of one sphere's vector with an ``other``'s is their power distance: the square
    of the distance between their centres, less the square of the sum of their radii. So one product
    of matrices tests every sphere of a digit against every sphere of another.
    """
    found: Any = np.empty((*centres.shape[:-2], 6, centres.shape[-1]), np.float32)
    found[..., :3, :] = -2 * centres if other else centres
    found[..., 3, :] = -2 * radii if other else radii
    found[..., 4 + other, :] = np.einsum("...kn,...kn->...n", centres, centres) - radii * radii
    found[..., 5 - other, :] = 1
    return np.asarray(found)


def digit_spheres_of(model: HandModel, surface: Mapping[str, Array] | None = None) -> DigitSpheres:
    """Return a hand's spheres. ``surface`` has points of a character's skin, by phalanx."""
    right, scale = _right_hand(model.table), HAND_MM / model.table.length
    palm, found = collision_spheres_of(model), {}
    for digit in model.table.digits:
        own = palm.on(digit.segments[0])
        found[digit.segments[0]] = np.column_stack([palm.centres[own], palm.radii[own]]) * scale
        for name, presumed in _presumed(model.table, digit):
            segment, points = right.mechanism.skeleton[name], (surface or {}).get(name)
            sections = [] if points is None else _measured(points, segment.length, model.table)
            is_first, is_last = name == digit.segments[1], name == digit.segments[-1]
            rows = np.array(sections) if len(sections) > 1 else presumed
            if is_first:  # A web, or a glove's, is no part of the digit.
                rows[:, 3:] = np.minimum(
                    rows[:, 3:], _TAPER * rows[rows[:, 0] < segment.length][-1, 3:]
                )
            web = is_first * (_THUMB_WEB if digit.name == "thumb" else _WEB)
            found[name] = local = _along(rows * scale, segment.length * scale, web, is_last)
            local[:, :3] = transform_points(segment.rest, local[:, :3] / scale) * scale
    return DigitSpheres(right, found)


@lru_cache(maxsize=16)
def _right_hand(table: HandTable) -> HandModel:
    return HandModel(table.without_motors())


def _presumed(table: HandTable, digit: DigitRow) -> Iterator[tuple[str, Array]]:
    """Yield each phalanx's sections: those of our own skin, or of a character's stored spheres.

    A section is a row of its Y, its middle's X and Z, and its half sizes, in the phalanx's frame.
    """
    if table.is_tailored:
        for row in (each for each in table.segments if each.name in digit.segments[1:]):
            balls = np.array([(*each.centre, each.radius) for each in flesh_of(table, digit, row)])
            yield row.name, balls[balls[:, 1].argsort()][:, [1, 0, 2, 3, 3]]
        return
    shape, rows = digit_shape(table, digit), []
    starts = np.cumsum([0, *shape.links])
    for loop in shape.loops:
        back, front = np.multiply(loop.depth, shape.radius)
        y = starts[loop.joint] + loop.link * shape.links[loop.joint]
        y += np.mean(loop.ahead) * shape.radius
        rows.append((y, 0, (front - back) / 2, loop.half_width * shape.radius, (front + back) / 2))
    for name, start in zip(digit.segments[1:], starts, strict=False):
        yield name, np.subtract(rows, (start, 0, 0, 0, 0))


def _measured(points: Array, length: float, table: HandTable) -> list[tuple[float, ...]]:
    """Return the sections of one phalanx, where it has skin all round."""
    points = points[np.abs(points[:, ::2]).max(axis=1) < _WIDEST * table.length]
    sections = []
    for y in np.linspace(0.05, 0.8, _SECTIONS) * length:
        near = points[np.abs(points[:, 1] - y) < _SLICE * table.length][:, ::2]
        low, high = (near.min(axis=0), near.max(axis=0)) if len(near) > 5 else np.zeros((2, 2))
        if (high - low).min() > 2 * _SLICE * table.length:
            sections.append((y, *(low + high) / 2, *(high - low) / 2))
    return sections


def _along(sections: Array, length: float, web: float, is_last: bool) -> Array:
    """Return the (n, 4) spheres of one phalanx, in its own frame."""

    def at(places: Array) -> Array:
        return np.array([np.interp(places, sections[:, 0], each) for each in sections.T[1:]])

    first = web * length
    last = length - float(at(np.array(0.75 * length))[2:].min()) if is_last else length
    last = max(last, first + 0.1 * length)
    count = int(np.ceil((last - first) / _SPACING))
    places = np.linspace(first, last, count + 1)[: None if is_last else -1]
    spheres = []
    for y, (x, z, *half) in zip(places, at(places).T, strict=True):
        radius = min(half)
        spare = np.subtract(half, radius)
        steps = 1 if spare.max() < _ROUND else int(np.ceil(2 * spare.max() / _SPACING)) + 1
        for share in np.linspace(-1, 1, steps) if steps > 1 else (0.0,):
            grown = radius + spare.max() / 2 * (steps == 1)
            spheres.append((x + share * spare[0], y, z + share * spare[1], grown))
    return np.array(spheres)
