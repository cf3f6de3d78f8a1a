"""What a prop can hit in its flight: the scene's meshes, and a floor where they have none."""

from collections.abc import Collection
from math import inf

import bpy
import numpy as np

from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import Array, transform_points, unit
from ...rig.motion.throw.aiming import Aiming
from ..moves.surroundings import furniture_round

_AROUND, _UNDERFOOT = 150.0, 0.4
"""By eye, in metres: how far round a flight meshes are read, and how near the feet have a floor."""


class Scenery:
    """The surroundings of a throw at one frame, in metres. It outlives an undo.

    A thrower who stands on no mesh has a level floor without end, given by a point and its normal.
    """

    def __init__(
        self,
        rig: bpy.types.Object,
        named: Collection[bpy.types.Object] | None,
        floor: tuple[Array, Array],
        frame: float,
        ball: bpy.types.Object,
    ) -> None:
        to_metres = np.diag([*[1 / units_per_metre()] * 3, 1])
        box = floor[0] + np.array([[-_AROUND], [_AROUND]])
        self._meshes = furniture_round(rig, named, to_metres, box, frame=frame, without=[ball])
        self._names = {id(owner): owner.name for owner, _, _ in self._meshes.pieces}
        self._up, self._level = floor[1], float(floor[0] @ floor[1])
        ends = floor[0] + np.outer((_UNDERFOOT, -_UNDERFOOT), self._up)
        self._has_floor = not (self._meshes and self._meshes.crossed(ends[:1], ends[1:])[0])
        lows = [float((points @ self._up).min()) for _, points, _ in self._meshes.pieces]
        self._lowest = min(lows, default=inf)
        self._floor = self._level

    def reach_down_to(self, target: Array, radius: float) -> None:
        """Lower the endless floor for a target that a ball could not get to above it."""
        height = float(target @ self._up)
        self._floor = self._level if height > self._level - radius else height - radius

    def gaps(self, centre: Array, points: Array) -> tuple[Array, Array]:
        """Return the distances of (n, 3) points from the surfaces, and the ways off those."""
        gaps = points @ self._up - self._floor if self._has_floor else np.full(len(points), _AROUND)
        normals = np.empty(points.shape)
        normals[:] = self._up
        if self._meshes:
            own, ways = self._meshes.seen_from(centre, points, max(float(gaps.max()), 1e-3))
            is_nearer = own < gaps
            gaps[is_nearer], normals[is_nearer] = own[is_nearer], ways[is_nearer]
        return gaps, normals

    def headway(self, starts: Array, way: Array) -> float:
        """Return the share of a way that is free of meshes, from all of (n, 3) points."""
        free = self._meshes.cast(starts, starts + way).min() if self._meshes else inf
        return min(float(free / (np.linalg.norm(way) + 1e-12)), 1.0)

    def is_past(self, place: Array, velocity: Array) -> bool:
        """Whether a falling prop has left all surfaces behind."""
        return not self._has_floor and bool(
            place @ self._up < self._lowest and velocity @ self._up < 0
        )

    def name_at(self, point: Array) -> str:
        """Return the name of the object that a point of an impact lies on, or an empty one."""
        if not self._meshes:
            return ""
        (gap,), _ = self._meshes.seen_from(point, point[None], _AROUND)
        is_floor = self._has_floor and abs(point @ self._up - self._floor) < gap - 1e-4
        return "" if is_floor else self._names[id(self._meshes.object_at(point))]


def floor_of(aiming: Aiming) -> tuple[Array, Array]:
    """Return the point of a thrower's floor that it stands on, and the normal there."""
    return transform_points(aiming.to_world, aiming.thrower.origin), unit(aiming.to_world[:3, 2])
