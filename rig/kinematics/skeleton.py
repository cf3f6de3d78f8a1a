"""A tree of rigid segments on natural joint axes, and its batched forward kinematics.

A segment's motion is the (4, 4) transform from its rest pose to its posed one, in the skeleton's
space: the hand model's for a hand, and body space for a body. Every axis is given at rest, so::

    motion = parent's motion @ first axis's motion @ ... @ last axis's motion @ tweak

Angles are (..., axes) radians from rest. The axes are those of van Nierop et al. 2007, section 6.1.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import atan2, hypot
from typing import TypeAlias

import numpy as np

from .axis import Axis
from .transforms import Array, Vector, mirror_frame, rotation_about

Tweaks: TypeAlias = Mapping[str, Vector]
"""Extra rotations of some segments, on top of their joints."""


@dataclass(frozen=True, eq=False)
class Segment:
    """One rigid part, in the rest pose."""

    name: str
    parent: str | None
    rest: Array
    """(4, 4), in the skeleton's space: at the joint, Y along the bone, Z towards its flexion."""
    length: float
    axes: tuple[Axis, ...] = ()
    """The joint to the parent, proximal axis first."""
    is_lever: bool = False
    """Whether its one axis is its own X, and nothing else ever turns it."""

    @property
    def head(self) -> Array:
        """The proximal end."""
        return self.rest[:3, 3]

    @property
    def tail(self) -> Array:
        """The distal end."""
        return self.point(1.0)

    def point(self, along: float) -> Array:
        """Return the point that lies a share of the way from the head to the tail."""
        return self.rest[:3, 3] + self.rest[:3, 1] * (self.length * along)

    def tweak(self, angles: Vector | Array) -> Array:
        """Return the (..., 4, 4) transform of a turn about the head, by (3, ...) XYZ angles."""
        x, y, z = (
            rotation_about(self.head, self.rest[:3, n], angle) for n, angle in enumerate(angles)
        )
        return np.asarray(z @ y @ x)

    def tweak_for(self, rotation: Array) -> Vector:
        """Return the angles whose ``tweak`` is a (3, 3) rotation."""
        local = self.rest[:3, :3].T @ rotation @ self.rest[:3, :3]
        return (
            atan2(local[2, 1], local[2, 2]),
            atan2(-local[2, 0], hypot(local[0, 0], local[1, 0])),
            atan2(local[1, 0], local[0, 0]),
        )


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Segments, each after its parent."""

    segments: tuple[Segment, ...]

    @cached_property
    def index(self) -> dict[str, int]:
        """The place of each segment, by name."""
        return {segment.name: place for place, segment in enumerate(self.segments)}

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """Every axis by name, in the order of the columns of an array of angles."""
        return {axis.name: axis for segment in self.segments for axis in segment.axes}

    @cached_property
    def columns(self) -> dict[str, int]:
        """The column of each axis in an array of angles."""
        return {name: column for column, name in enumerate(self.axes)}

    def __getitem__(self, name: str) -> Segment:
        return self.segments[self.index[name]]

    def lineage(self, name: str | None) -> list[Segment]:
        """Return the segments from the root to this one."""
        return [] if name is None else [*self.lineage(self[name].parent), self[name]]

    def motions(self, angles: Array, tweaks: Mapping[str, Vector | Array] | None = None) -> Array:
        """Return (..., segments, 4, 4) transforms from rest to the pose of (..., axes) angles."""
        batch = angles.shape[:-1]
        result = np.empty((len(self.segments), *batch, 4, 4))
        turns = self._turns(np.moveaxis(angles, -1, 0))
        for place, segment in enumerate(self.segments):
            motion = np.eye(4) if segment.parent is None else result[self.index[segment.parent]]
            for _ in segment.axes:
                motion = motion @ next(turns)
            if tweaks and segment.name in tweaks:
                motion = motion @ segment.tweak(tweaks[segment.name])
            result[place] = motion
        return np.moveaxis(result, 0, -3)

    def _turns(self, angles: Array) -> Iterator[Array]:
        """Yield each axis's ``motion`` for (axes, ...) angles, with all the sines taken at once."""
        waves = np.ones((*angles.shape, 3))
        waves[..., 1], waves[..., 2] = np.sin(angles), np.cos(angles)
        axes = (axis for segment in self.segments for axis in segment.axes)
        for axis, angle, wave in zip(axes, angles, waves, strict=False):
            if axis.shift:
                flexed = wave * (angle > 0)[..., None]
                turn = np.concatenate([wave - flexed, flexed], axis=-1) @ axis.shifted_terms
            else:
                turn = wave @ axis.terms.reshape(3, 16)
            yield turn.reshape(*angles.shape[1:], 4, 4)

    def carrying(self, names: Iterable[str]) -> "Skeleton":
        """Return the part of the skeleton that moves some segments."""
        needed = {each.name for name in names for each in self.lineage(name)}
        return Skeleton(tuple(each for each in self.segments if each.name in needed))

    def mirrored(self) -> "Skeleton":
        """Return the skeleton of the other side."""
        return Skeleton(
            tuple(
                replace(
                    segment,
                    rest=mirror_frame(segment.rest),
                    axes=tuple(axis.mirrored() for axis in segment.axes),
                )
                for segment in self.segments
            )
        )
