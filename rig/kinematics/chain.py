"""Points on a few segments and their Jacobian by some controls, for one pose at a time.

It computes what ``batch`` does, but with the fewest calls to numpy, which are all the cost of one
pose. The points are carried from the tip to the root by each axis's twist, in a product of
exponentials, and their velocities about each axis are carried with them.

Unknowns are (unknowns,) radians. Points are (n, 3) in the skeleton's space, which for a hand is the
hand model's, in metres. Their Jacobian is (n, 3, unknowns).
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import cos, sin

import numpy as np

from .axis import Axis
from .jacobian import Dual, Duals
from .mechanism import Mechanism
from .skeleton import Segment, Tweaks
from .transforms import Array, cross_matrix

_IDENTITY = np.eye(4)


class Chain:
    """The part of a mechanism that moves some points, as a function of some of its controls.

    ``points`` maps a segment to (n, 4) homogeneous points at rest; a direction has 0 as its last
    part. ``values`` has every control, and holds those that are not ``unknowns``.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        points: Mapping[str, Array],
        unknowns: Sequence[str],
        values: Mapping[str, float],
        tweaks: Tweaks,
    ) -> None:
        skeleton = mechanism.skeleton
        self._lines = {name: skeleton.lineage(name) for name in points}
        self._points = {name: each.T for name, each in points.items()}
        segments = [segment for line in self._lines.values() for segment in line]
        self._tweaks = {
            each.name: each.tweak(tweaks[each.name]) for each in segments if each.name in tweaks
        }
        self._twists = {axis.name: _twists(axis) for each in segments for axis in each.axes}
        self._mechanism = mechanism.needed_for(frozenset(self._twists))
        self._unknowns = dict(zip(unknowns, np.eye(len(unknowns)), strict=True))
        self._held = {
            name: Dual(values[name], np.zeros(len(unknowns))) for name in self._mechanism.controls
        }

    def __call__(self, unknowns: Array) -> dict[str, tuple[Array, Array]]:
        """Return each segment's (n, 3) points and their (n, 3, unknowns) Jacobian."""
        values = self._held | {
            name: Dual(value, gradient)
            for (name, gradient), value in zip(
                self._unknowns.items(), unknowns.tolist(), strict=True
            )
        }
        angles = self._mechanism.constrain(values, Duals())
        return {
            name: self._follow(line, self._points[name], angles)
            for name, line in self._lines.items()
        }

    def _follow(
        self, line: Sequence[Segment], points: Array, angles: Mapping[str, Dual]
    ) -> tuple[Array, Array]:
        """Carry the points from the tip to the root, and with them their speeds about each axis."""
        count, gradients = points.shape[1], []
        carried = points
        for segment in reversed(line):
            if segment.name in self._tweaks:
                carried = self._tweaks[segment.name] @ carried
            for axis in reversed(segment.axes):
                angle = angles[axis.name]
                twist, terms = self._twists[axis.name][angle.value > 0]
                motion = np.dot(terms, (1.0, sin(angle.value), 1 - cos(angle.value)))
                carried = motion.dot(carried)
                carried = np.concatenate([carried, twist.dot(carried[:, :count])], axis=1)
                gradients.append(angle.gradient)
        speeds = carried[:3, count:].reshape(3, len(gradients), count).transpose(2, 0, 1)
        return carried[:3, :count].T, speeds @ np.reshape(
            gradients, (len(gradients), len(self._unknowns))
        )


@lru_cache(maxsize=256)
def _twists(axis: Axis) -> list[tuple[Array, Array]]:
    """Return the axis's twist and Rodrigues' three terms, for extension and then flexion."""
    cross, pairs = cross_matrix(axis.direction), []
    for pivot in (axis.extension_pivot, axis.flexion_pivot):
        twist = np.zeros((4, 4))
        twist[:3, :3], twist[:3, 3] = cross, -cross @ pivot
        pairs.append((twist, np.stack([_IDENTITY, twist, twist @ twist], axis=-1)))
    return pairs
