"""Surfaces coloured by the strategy that reaches each point: a slice, or a user's mesh."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...rig.blender.meshes.prop_mesh import checked_prop, read_surface
from ...rig.blender.reach import display as reach_display
from ...rig.blender.reach import store as reach_store
from ...rig.errors import BadValueError, vector
from ...rig.kinematics.transforms import Array, Indices, inverse, transform_points, unit
from ...rig.solvers.reach.cut_regions import painted
from ...rig.work import finish
from .solve import Reaching, checked_direction
from .strategies import strategy_named
from .volumes import building, placed

_PIECE, _LIFT = 0.06, 0.002
"""In body space: the size of the pieces, and how far paint lies off each side of its surface."""


class ReachMap:
    """The volumes of the strategies in play, which are built if they are missing or stale."""

    def __init__(self, reaching: Reaching) -> None:
        reach_store.check_storable(reaching.rig)
        self._reaching, volumes = reaching, finish(building(reaching, None))
        self.strategies = [strategy_named(reaching.rig, each.strategy) for each in volumes]
        self._octrees = [placed(each)[1] for each in volumes]
        boxes = np.vstack([each.box for each in self._octrees])
        self._box = np.array([boxes.min(axis=0), boxes.max(axis=0)])

    def cut(self, point: Array, normal: Array, *, coarse: bool = False) -> tuple[Array, Indices]:
        """Return the triangles of a plane in the world, in floor space, and their strategies."""
        direction = unit(self._reaching.to_world[:3, :3].T @ normal)
        middle, radius = self._box.mean(axis=0), np.linalg.norm(np.ptp(self._box, axis=0)) / 2
        middle += direction * (
            (transform_points(self._reaching.from_world, point) - middle) @ direction
        )
        one = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
        sides = radius * np.array([one, np.cross(direction, one)])
        square = middle + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ sides
        return painted(
            square[[(0, 1, 2), (0, 2, 3)],], self._label, self._box, _PIECE * (1 + 2 * coarse)
        )

    def slice(self, point: Array, normal: Array, *, render: bool) -> bpy.types.Object:
        """Show a plane, in place of the last one."""
        reaching = self._reaching
        shown = self._add("Slice", "SLICE", *self.cut(point, normal), render=render)
        reach_display.follow_body(shown, reaching.poser.body, reaching.floor)
        return shown

    def paint(self, owner: bpy.types.Object, triangles: Array, *, render: bool) -> bpy.types.Object:
        """Lay colour over an object's triangles in the world, in place of its last."""
        reaching = self._reaching
        local = transform_points(reaching.from_world, triangles)
        pieces, labels = painted(local, self._label, self._box, _PIECE)
        normals = np.cross(pieces[:, 1] - pieces[:, 0], pieces[:, 2] - pieces[:, 0])
        lift = _LIFT * unit(normals + 1e-30)[:, None]
        both = np.vstack([pieces + lift, (pieces - lift)[:, ::-1]])
        to_owner = inverse(np.array(owner.matrix_world)) @ reaching.to_world
        for shown in reach_display.displays(reaching.rig):
            if any(getattr(each, "target", None) == owner for each in shown.constraints):
                reach_display.remove_display(shown)
        shown = self._add(
            f"on {owner.name}", "PAINT", transform_points(to_owner, both), np.tile(labels, 2),
            render=render,
        )  # fmt: skip
        reach_display.follow_object(shown, owner)
        return shown

    def _add(
        self, name: str, style: str, triangles: Array, labels: Indices, *, render: bool
    ) -> bpy.types.Object:
        rig, points = self._reaching.rig, triangles.reshape(-1, 3)
        reach_display.remove_displays(rig, lambda text: text == style == "SLICE")
        mesh = points, np.arange(len(points)).reshape(-1, 3)
        return reach_display.add_display(
            rig, f"{rig.name} Reach {name}", style, mesh, (self.strategies, labels), render=render
        )

    def _label(self, points: Array) -> Indices:
        labels = np.full(len(points), -1)
        for number, octree in enumerate(self._octrees):
            rows = np.flatnonzero(labels < 0)
            labels[rows[octree.contains(points[rows])]] = number
        return labels


def checked_plane(point: Sequence[float], normal: Sequence[float]) -> tuple[Array, Array]:
    """Return a plane's point and its unit normal, or refuse them."""
    return np.array(vector("point", point)), checked_direction("normal", normal)


def surface_of(owner: bpy.types.Object) -> Array:
    """Return the (n, 3, 3) triangles of an object and its children, in the world."""
    if not abs(checked_prop(owner).matrix_world.determinant()) > 1e-30:
        raise BadValueError(f"'{owner.name}' has a scale of zero")
    points, triangles = read_surface(owner, np.eye(4), "colour")
    return np.asarray(points[triangles])
