"""The natural joint axis (NJA) of van Nierop et al. 2007, section 6.1.

The paper chains three coordinate systems. For column vectors::

    M = T_offset R_proximal R_neutral  .  T(p) R(angle) T(-p)  .  R_distal
        1: where the axis lies            2: the turn              3: the bone on the axis

Here the first is ``centre`` and ``direction``, the second is ``motion``, and the third is the rest
frame of the segment that the axis carries. A ``direction`` that is not square to ``along`` makes
the bone sweep a cone. The pivot p changes sides at the relaxed pose, which makes it sweep an ovoid.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .transforms import MIRROR, Array, rotation_about, rotation_terms

Lock: TypeAlias = Literal["DORSAL", "VOLAR"]


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis in the rest pose, in the skeleton's space. Angles count from rest."""

    name: str
    centre: Array
    direction: Array
    """Unit vector. A positive angle turns about it by the right-hand rule."""
    along: Array
    """Unit vector of the bone at rest. The two pivots lie on it."""
    low: float
    high: float
    shift: float = 0.0
    """The distance between the two pivots."""
    lock: Lock = "DORSAL"
    """The side towards which the bone turns on the smaller radius."""

    @property
    def flexion_pivot(self) -> Array:
        """The pivot of positive angles."""
        return self.centre + self.along * (
            self.shift / 2 if self.lock == "VOLAR" else -self.shift / 2
        )

    @property
    def extension_pivot(self) -> Array:
        """The pivot of negative angles."""
        return 2 * self.centre - self.flexion_pivot

    @cached_property
    def terms(self) -> Array:
        """The ``rotation_terms`` about its centre."""
        return rotation_terms(self.direction, self.centre)

    @cached_property
    def shifted_terms(self) -> Array:
        """The (6, 16) ``rotation_terms`` about the extension pivot, and then the flexion pivot."""
        pivots = self.extension_pivot, self.flexion_pivot
        return np.reshape([rotation_terms(self.direction, each) for each in pivots], (6, 16))

    def motion(self, angles: ArrayLike) -> Array:
        """Return the (..., 4, 4) transforms that take the bone from rest to these angles."""
        if not self.shift:
            angle = np.asarray(angles, dtype=float)[..., None, None]
            still, sine, cosine = self.terms
            return np.asarray(still + np.sin(angle) * sine + np.cos(angle) * cosine)
        flexed = np.asarray(angles)[..., None] > 0
        pivots = np.where(flexed, self.flexion_pivot, self.extension_pivot)
        return rotation_about(pivots, self.direction, angles)

    def mirrored(self) -> "Axis":
        """Return the axis of the other side, on which the same angle is the same movement."""
        return replace(
            self,
            centre=self.centre * MIRROR,
            direction=self.direction * -MIRROR,
            along=self.along * MIRROR,
        )
