"""A way to hold a prop. Lengths are "hand millimetres": those of a right hand 190 mm long."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ...kinematics.transforms import Vector
from .pose import Pose

SiteKind: TypeAlias = Literal["SHAFT", "WHOLE", "EDGE", "NIB", "HANDLE", "UNDERSIDE", "SPINE"]
HAND_MM = 190.0
FACES: dict[str, Vector] = {"pad": (0.0, 0.15, 1.0), "side": (1.0, 0.0, 0.3)}
"""The directions that skin can face, in its segment's frame. The side is the thumb's."""


@dataclass(frozen=True)
class Shape:
    """The hand round a prop of one width."""

    width: float
    pose: Pose
    along: Vector
    """The direction of the prop's length, or of its top."""


@dataclass(frozen=True)
class GripStyle:
    """Where a prop is taken, in what shape, and with which parts of the hand."""

    name: str
    label: str
    description: str
    site: SiteKind
    widest: float
    shapes: tuple[Shape, ...]
    """From narrow to wide."""
    pads: Mapping[str, str]
    """The segments that grip, each with one of the ``FACES``."""
    rests: Mapping[str, str]
    """The segments that touch too if they can. "palm" stands for the fingers' metacarpals."""
    across: Vector | None
    """The direction of the prop's thickness, if not that in which the pads press."""
    index: Literal["TRIGGER", "FRAME"] | None = None
    """Where the index finger goes on a gun."""

    def shape(self, width: float) -> Shape:
        """Return the shape for any width."""
        widths = [each.width for each in self.shapes]
        place = float(np.interp(width, widths, range(len(widths))))
        one, other = self.shapes[int(place)], self.shapes[int(np.ceil(place))]
        share = place % 1
        x, y, z = (a + (b - a) * share for a, b in zip(one.along, other.along, strict=True))
        return Shape(width, one.pose.blend(other.pose, share), (x, y, z))
