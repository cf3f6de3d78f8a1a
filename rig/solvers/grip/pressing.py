"""Where two flat hands press on a bulky prop, such as a box.

Points are in body space, with Z up. The method is our own.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...anatomy.body.table import UP
from ...kinematics.transforms import Array, rotation, rotation_about

# By eye.
_ACROSS, _ACROSS_COST = np.radians(np.arange(-60, 60.1, 1)), 0.15
"""The lines through the prop that are tried, and the width that a radian aslant costs."""
_PITCHES, _PITCH_COST = np.radians([25, 10, 40, 55, 70]), 0.4
"""How far the fingers point down, and the strain that a radian of it is worth."""
_BEFORE_THE_WRIST, _CORNER = 0.095, 0.44
"""How far before its wrist a hand presses, and how far out in its box a prop has its corners."""
_RISES, _RISE_COST, _UNDER_THE_TOP = (0.0, 0.04, 0.08), 3.0, 0.01
"""How much higher the hands may go, what a length of it costs, and how near to the top."""


@dataclass(frozen=True, eq=False)
class Sides:
    """Two opposite sides of a prop."""

    middle: Array
    left: Array
    size: Array
    """Of its box: between those sides, from its front to its back, and upwards."""
    is_flat: bool

    @property
    def along(self) -> Array:
        """The direction of the fingers before any shift."""
        return np.asarray(rotation(self.left, _PITCHES[0]) @ np.cross(self.left, UP))

    def shifts(self) -> tuple[Array, Array]:
        """Return the (n, 4, 4) motions that keep both hands on the sides, with the strain of each.

        On flat sides they go back until the wrists are free, or the forearms would cut the edges.
        """
        back = np.cross(UP, self.left) * max(self.size[1] / 2 - _BEFORE_THE_WRIST, 0) * self.is_flat
        rises = np.unique(
            np.minimum(_RISES, max(self.size[2] / 2 - _UNDER_THE_TOP, 0) * self.is_flat)
        )
        pitches, ups = np.array([*product(_PITCHES, rises)]).T
        motions = rotation_about(self.middle, self.left, pitches - _PITCHES[0])
        motions[:, :3, 3] += back + ups[:, None] * UP
        return motions, _PITCH_COST * pitches + _RISE_COST * ups


def sides_of(points: Array, left: Array) -> Sides:
    """Return the sides of a prop that face most nearly left and right, where it is narrow."""
    lines, some = rotation(UP, _ACROSS) @ left, points[:: len(points) // 2000 + 1]
    left = lines[(np.ptp(some @ lines.T, axis=0) + _ACROSS_COST * np.abs(_ACROSS)).argmin()]
    axes = np.array([left, np.cross(UP, left), UP])
    low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
    spans = np.abs(some @ axes.T - (low + high) / 2)[:, :2] / (high - low)[:2]
    return Sides(
        (low + high) / 2 @ axes, left, high - low, bool((spans.min(axis=1) > _CORNER).any())
    )
