"""All of a hand's flesh as arrays, for solvers."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, Indices, transform_points
from .model import HandModel
from .pose import digit_of
from .thickness import flesh_of


@dataclass(frozen=True, eq=False)
class CollisionSpheres:
    """All the flesh of a right hand at rest, in the order of its segments."""

    model: HandModel
    segments: tuple[str, ...]
    centres: Array
    radii: Array

    @cached_property
    def by_segment(self) -> dict[str, Array]:
        """The homogeneous centres of each segment's spheres."""
        points = np.column_stack([self.centres, np.ones(len(self.centres))])
        return {name: points[self.on(name)] for name in dict.fromkeys(self.segments)}

    def on(self, *segments: str) -> Indices:
        """Return the numbers of the spheres on some segments."""
        return np.flatnonzero(np.isin(self.segments, segments))

    def of(self, digit: str) -> Indices:
        """Return the numbers of the spheres on a digit's phalanges. The last is its tip."""
        return self.on(*self.model.digit(digit).segments[1:])

    def outer_half(self, digit: str) -> Indices:
        """Return the numbers of the spheres from the middle of a digit to its tip."""
        own = self.of(digit)
        return own[len(own) // 2 :]

    @cached_property
    def palm(self) -> Indices:
        """The numbers of the spheres that line the palm."""
        return self.on(*(digit.segments[0] for digit in self.model.table.digits[1:]))

    @cached_property
    def thenar(self) -> Indices:
        """The numbers of the spheres in the ball of the thumb."""
        return self.on(self.model.digit("thumb").segments[0])

    @cached_property
    def segment_numbers(self) -> list[int]:
        """The place in the skeleton of each sphere's segment."""
        return [self.model.mechanism.skeleton.index[name] for name in self.segments]

    @cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """The spheres that could collide: of two digits, and of a fingertip and its own root."""
        pairs = []
        digits = self.model.table.digits
        for place, digit in enumerate(digits):
            own = self.of(digit.name)
            for other in digits[place + 1 :] if place == 0 else digits[place + 1 : place + 2]:
                pairs += [(a, b) for a in own for b in self.of(other.name)]
            if place:
                roots = [*self.on(digit.segments[0]), self.on(digit.segments[1])[0]]
                pairs += [(a, b) for a in own[-2:] for b in roots]
        one, other = np.array(pairs).T
        return one, other

    @cached_property
    def pair_digits(self) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
        """The digits of the two spheres of each pair."""
        digits = np.array([digit_of(name) for name in self.segments])
        return digits[self.pairs[0]], digits[self.pairs[1]]


@lru_cache(maxsize=16)
def collision_spheres_of(model: HandModel) -> CollisionSpheres:
    """Return a hand's flesh, as on a right hand."""
    right = HandModel(model.table)
    rows = {row.name: row for row in model.table.segments}
    found = [
        (name, transform_points(right.mechanism.skeleton[name].rest, sphere.centre), sphere.radius)
        for digit in model.table.digits
        for name in digit.segments
        for sphere in flesh_of(model.table, digit, rows[name])
    ]
    segments, centres, radii = zip(*found, strict=True)
    return CollisionSpheres(right, segments, np.array(centres), np.array(radii))
