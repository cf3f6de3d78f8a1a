"""The taxonomy's motion space as a smooth map from two numbers to a pose.

Van Nierop et al. 2007, section 4 and Fig. 5, arrange the elementary postures on two dimensions:
extension to flexion, and adduction to abduction. Each runs from -1 to 1 here, and a pose is
(controls,) radians. The interpolation is our own. Along a path it is a monotone cubic spline, so
that a contact is never overshot, and across the paths it is a Catmull-Rom spline.

``nearest`` inverts the map: it minimises the squared difference of the controls over a grid.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...anatomy.hand.controls import CONTROLS
from ...anatomy.hand.pose import Pose, pose_array
from ...kinematics.curve import hermite, monotone_spline
from ...kinematics.transforms import Array

_SEARCH = np.linspace(-1, 1, 81)
"""That grid, on each dimension. Its spacing is by eye."""


@dataclass(frozen=True)
class Stop:
    """A pose that a path passes through."""

    flexion: float
    pose: Pose
    posture: str | None = None
    """The pose's name, if it is one of the taxonomy's."""


@dataclass(frozen=True)
class Path:
    """The poses from extension (-1) to flexion (1), at one spread."""

    spread: float
    stops: tuple[Stop, ...]


@dataclass(frozen=True)
class MotionSpace:
    """Paths from adduction (-1) to abduction (1), with a pose for every point between them."""

    paths: tuple[Path, ...]

    def pose(self, flexion: float, spread: float) -> Pose:
        """Return the pose at a point. A point outside the space counts as on its edge."""
        return Pose(**dict(zip(CONTROLS, self._values(flexion, spread).tolist(), strict=True)))

    def mapped(self, change: Callable[[Pose], Pose]) -> "MotionSpace":
        """Return the space with the pose of each stop changed."""
        paths = (
            replace(path, stops=tuple(replace(stop, pose=change(stop.pose)) for stop in path.stops))
            for path in self.paths
        )
        return MotionSpace(tuple(paths))

    def nearest(self, pose: Pose) -> tuple[float, float]:
        """Return the flexion and the spread whose pose is most like this one."""
        misses = np.sum((self._samples - pose_array(pose, CONTROLS)) ** 2, axis=-1)
        spread, flexion = np.unravel_index(misses.argmin(), misses.shape)
        return float(_SEARCH[flexion]), float(_SEARCH[spread])

    @cached_property
    def _samples(self) -> Array:
        return self._values(_SEARCH, _SEARCH)

    def _values(self, flexion: ArrayLike, spread: ArrayLike) -> Array:
        along = [
            monotone_spline(
                [stop.flexion for stop in path.stops],
                np.array([pose_array(stop.pose, CONTROLS) for stop in path.stops]),
                flexion,
            )
            for path in self.paths
        ]
        # Across the paths the tangents are Catmull-Rom's: monotone ones would kink a diagonal drag.
        spreads, values = (
            np.array([path.spread for path in self.paths], dtype=float),
            np.array(along),
        )
        return hermite(spreads, values, np.gradient(values, spreads, axis=0), spread)
