"""Space divided by the strategy or the effort that reaches it, on a slice or a user's mesh."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...rig.blender.meshes.prop_mesh import checked_prop, read_surface
from ...rig.blender.reach import display as reach_display
from ...rig.blender.reach import store as reach_store
from ...rig.errors import BadValueError, unknown, vector
from ...rig.kinematics.transforms import Array, Indices, inverse, transform_points, unit
from ...rig.solvers.reach.cut_regions import painted
from ...rig.solvers.reach.effort import efforts_of, zones_of
from ...rig.solvers.reach.octree import Octree
from ...rig.work import Work, part_of
from .solve import Reach, Reaching, checked_direction
from .strategies import strategy_named
from .volume_furniture import Furnishing, VolumeObstacles, furnish, naming_obstacle
from .volumes import Preview, Volume, building, slot_of, tree_of

_PIECE, _LIFT = 0.06, 0.002
"""In body space: the size of the pieces, and how far paint lies off each side of its surface."""
_HOVER = 0.04
"""Among furniture, paint tells what is reached this far off the surface, or one cell if more."""
_OPACITY = {"SLICE": 0.8, "PAINT": 1.0}
SHADINGS = "STRATEGY", "EFFORT"


@dataclass(frozen=True)
class Zone:
    """A strategy or a degree of effort, as it is shown."""

    name: str
    label: str
    colour: tuple[float, float, float]
    slot: str = ""
    """That of a strategy's tree."""


EFFORTS = (
    Zone("EASY", "Easy", (0.1, 0.85, 0.2)),
    Zone("MODERATE", "Moderate", (0.95, 0.75, 0.08)),
    Zone("HARD", "Hard", (0.85, 0.17, 0.04)),
    Zone("BARELY", "Barely", (0.35, 0.04, 0.5)),
)


class ReachMap:
    """Zones in their order, with the space of each. A point belongs to the first that holds it."""

    def __init__(
        self,
        reaching: Reaching,
        volumes: Sequence[Volume],
        zones: Sequence[Zone],
        octrees: Sequence[Octree],
    ) -> None:
        self.reaching, self.volumes, self.zones, self.octrees = reaching, volumes, zones, octrees
        boxes = np.vstack([each.box for each in octrees])
        self._box = np.array([boxes.min(axis=0), boxes.max(axis=0)])

    def cut(self, point: Array, normal: Array, *, coarse: bool = False) -> tuple[Array, Indices]:
        """Return the triangles of a plane in the world, in floor space, and their zones."""
        direction = unit(self.reaching.to_world[:3, :3].T @ normal)
        middle, radius = self._box.mean(axis=0), np.linalg.norm(np.ptp(self._box, axis=0)) / 2
        middle += direction * (
            (transform_points(self.reaching.from_world, point) - middle) @ direction
        )
        one = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
        sides = radius * np.array([one, np.cross(direction, one)])
        square = middle + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ sides
        return painted(
            square[[(0, 1, 2), (0, 2, 3)],], self._label, self._box, _PIECE * (1 + 2 * coarse)
        )

    def slice(self, point: Array, normal: Array, *, render: bool) -> bpy.types.Object:
        """Show a plane, in place of the last one."""
        reaching = self.reaching
        shown = self._add("Slice", "SLICE", *self.cut(point, normal), render=render)
        reach_display.follow_body(shown, reaching.poser.body, reaching.floor)
        return shown

    def paint(self, owner: bpy.types.Object, triangles: Array, *, render: bool) -> bpy.types.Object:
        """Lay colour over an object's triangles in the world, in place of its last."""
        reaching = self.reaching
        local = transform_points(reaching.from_world, triangles)
        if self.volumes[0].furnished:  # The two sides of a desk are not reached alike.
            hover = max(_HOVER, *(tree_of(each).octree.cell for each in self.volumes))
            local = _lifted(np.vstack([local, local[:, ::-1]]), hover)
            pieces, labels = painted(local, self._label, self._box, _PIECE)
            both = _lifted(pieces, _LIFT - hover)
        else:
            pieces, labels = painted(local, self._label, self._box, _PIECE)
            both, labels = _lifted(np.vstack([pieces, pieces[:, ::-1]]), _LIFT), np.tile(labels, 2)
        to_owner = inverse(np.array(owner.matrix_world)) @ reaching.to_world
        for shown in reach_display.displays(reaching.rig):
            if any(getattr(each, "target", None) == owner for each in shown.constraints):
                reach_display.remove_display(shown)
        both = transform_points(to_owner, both)
        shown = self._add(f"on {owner.name}", "PAINT", both, labels, render=render)
        reach_display.follow_object(shown, owner)
        return shown

    def _add(
        self, name: str, style: str, triangles: Array, labels: Indices, *, render: bool
    ) -> bpy.types.Object:
        rig, points = self.reaching.rig, triangles.reshape(-1, 3)
        reach_display.remove_displays(rig, lambda text: text == style == "SLICE")
        mesh = points, np.arange(len(points)).reshape(-1, 3)
        tints = [(each.label, (*each.colour, _OPACITY[style])) for each in self.zones]
        return reach_display.add_display(
            rig, f"{rig.name} Reach {name}", style, mesh, (tints, labels), render=render
        )

    def _label(self, points: Array) -> Indices:
        labels = np.full(len(points), -1)
        for number, octree in enumerate(self.octrees):
            rows = np.flatnonzero(labels < 0)
            labels[rows[octree.contains(points[rows])]] = number
        return labels


def mapping(
    reaching: Reaching,
    furnishing: Furnishing | None,
    shading: str,
    cell: float | None = None,
    preview: Preview | None = None,
) -> Work[ReachMap]:
    """Return the map of the strategies in play. Volumes that are missing or stale are built."""
    if not isinstance(shading, str) or shading not in SHADINGS:
        raise unknown("shading", shading, SHADINGS)
    reach_store.check_storable(reaching.rig)
    share = 1.0 if shading == "STRATEGY" else 0.85
    volumes = yield from part_of(building(reaching, cell, preview, furnishing), 0, share)
    strategies = [strategy_named(reaching.rig, each.strategy) for each in volumes]
    trees = [tree_of(each) for each in volumes]
    if shading == "STRATEGY":
        pairs = zip(strategies, volumes, strict=True)
        zones = [Zone(each.name, each.label, each.colour, slot_of(own)) for each, own in pairs]
        return ReachMap(reaching, volumes, zones, [each.octree for each in trees])
    efforts, ends = [], np.linspace(share, 1, len(trees) + 1)
    for strategy, tree, start, end in zip(strategies, trees, ends, ends[1:], strict=False):
        work = efforts_of(reaching.setting(strategy), tree)
        efforts.append((yield from part_of(work, start, end)))
    furniture = reaching.clearance.furniture if reaching.clearance else None
    return ReachMap(reaching, volumes, EFFORTS, zones_of(trees, efforts, furniture))


def report(
    reaching: Reaching,
    points: Array,
    obstacles: VolumeObstacles,
    without: Collection[bpy.types.Object] = (),
) -> list[Reach]:
    """Return the strategy or the shortfall of each point, among obstacles but ``without`` some."""
    with naming_obstacle(reaching, furnish(reaching, obstacles, without)):
        return reaching.report(points)


def _lifted(triangles: Array, height: float) -> Array:
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return triangles + height * unit(normals + 1e-30)[:, None]


def checked_plane(point: Sequence[float], normal: Sequence[float]) -> tuple[Array, Array]:
    """Return a plane's point and its unit normal, or refuse them."""
    return np.array(vector("point", point)), checked_direction("normal", normal)


def surface_of(owner: bpy.types.Object) -> Array:
    """Return the (n, 3, 3) triangles of an object and its children, in the world."""
    if not abs(checked_prop(owner).matrix_world.determinant()) > 1e-30:
        raise BadValueError(f"'{owner.name}' has a scale of zero")
    points, triangles = read_surface(owner, np.eye(4), "colour")
    return np.asarray(points[triangles])
