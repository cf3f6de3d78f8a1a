"""What operators, panels and the command ask about reach, beyond the public ``Body``. Internal.

A ``Reaching`` is a body as it stands, about to reach. Callers get one from ``reaching_of`` and
pass it back here.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy

from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.blender.moves.runs import seat_before
from ...rig.blender.reach.display import displays
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.solvers.reach.octree import Octree
from ...rig.solvers.reach.regions import Regions
from ...rig.work import Work, finish
from ..body.handle import Body, poser_of, reaching_of
from . import strategies, volumes
from .coverage import EFFORTS, ReachMap, Zone, mapping, report, surface_of
from .regions import are_outdated, checked_cut, has_regions, hide_regions, show_regions
from .solve import Dragging, Reaching, part_in_world, shortfall_text
from .strategies import is_shipped
from .targets import read_targets, write_report
from .volume_furniture import furnish, naming_obstacle
from .volumes import Entry, Preview, Volume, checked_points, displaced_trees, legend

__all__ = [
    "EFFORTS",
    "Dragging",
    "Entry",
    "ReachMap",
    "Reaching",
    "SlicePreview",
    "Zone",
    "are_outdated",
    "building_volumes",
    "checked_cut",
    "checked_points",
    "displaced_trees",
    "dragging_target",
    "export_volumes",
    "has_regions",
    "hide_regions",
    "is_shipped",
    "legend",
    "mapping_reach",
    "part_location",
    "reaching_of",
    "read_targets",
    "report",
    "shortfall_text",
    "show_regions",
    "slice_hidden",
    "store_strategies",
    "strategies_of",
    "strategy_named",
    "surface_of",
    "usual_seat",
    "write_report",
]


def strategies_of(body: Body) -> list[Strategy]:
    """Return all of a body's strategies in order, also those that are switched off."""
    return strategies.strategies_of(body.rig)


def strategy_named(body: Body, name: str) -> Strategy:
    """Return one of a body's strategies, or refuse the name."""
    return strategies.strategy_named(body.rig, name)


def store_strategies(body: Body, ordered: list[Strategy]) -> None:
    """Replace all of a body's strategies."""
    strategies.store(body.rig, ordered)


def part_location(body: Body, part: str, side: str) -> Array:
    """Return where a part that can reach is now, in world space."""
    return part_in_world(poser_of(body), part, side)


@contextmanager
def dragging_target(reaching: Reaching, *, closest: bool) -> Iterator[Dragging]:
    """Let a body follow a moving target. After the block it has the pose that it had."""
    dragging = Dragging(reaching, closest=closest)
    with reaching.poser.restored():
        yield dragging


def building_volumes(
    reaching: Reaching,
    cell: float | None,
    preview: Callable[[Strategy, Array], None] | None = None,
    *,
    furniture: bool = False,
) -> Work[list[Volume]]:
    """Build the volumes that are missing or stale, in cells of some metres, and return all.

    Meanwhile ``preview`` gets each coarse shell, as the (3n, 3) world-space corners of triangles.
    With ``furniture`` they respect the visible meshes.
    """
    shells = preview and _previewing(reaching, preview)
    return volumes.building(reaching, cell, shells, furnish(reaching, furniture))


def mapping_reach(
    reaching: Reaching,
    cell: float | None,
    preview: Callable[[Strategy, Array], None] | None,
    *,
    furniture: bool,
    shading: str,
) -> Work[ReachMap]:
    """Build likewise, and return the map of strategies or of effort."""
    shells = preview and _previewing(reaching, preview)
    return mapping(reaching, furnish(reaching, furniture), shading, cell, shells)


def _previewing(reaching: Reaching, preview: Callable[[Strategy, Array], None]) -> Preview:
    """Return what passes on each coarse tree's shell, where it lies outside the earlier ones."""
    latest: dict[str, Octree] = {}

    def show(strategy: Strategy, octree: Octree) -> None:
        latest[strategy.name] = octree
        points, triangles = Regions([*latest.values()]).skin([*latest].index(strategy.name))
        preview(strategy, transform_points(reaching.to_world, points)[triangles.ravel()])

    return show


def export_volumes(chosen: Sequence[Volume], path: Path, *, overwrite: bool) -> None:
    """Write the shells of some volumes to one OBJ file, in world space."""
    volumes.export(chosen, path, overwrite=overwrite)


class SlicePreview:
    """Coarse cuts through the stored volumes, quick enough to follow the mouse."""

    def __init__(self, reaching: Reaching, *, furniture: bool, shading: str) -> None:
        furnishing = furnish(reaching, furniture)
        fresh = volumes.fresh_trees(reaching, furnishing)
        with naming_obstacle(reaching, furnishing):
            names = {each.setting.strategy.name for each in reaching.reachers()}
        if names - fresh.keys():
            raise ReachError("Use Show Reach first: a volume is missing or stale")
        self._map = finish(mapping(reaching, furnishing, shading))
        self._to_world = reaching.to_world

    def cut(self, point: Array, normal: Array) -> Iterator[tuple[Zone, Array]]:
        """Yield each zone's share of a plane, as (3n, 3) world-space corners of triangles."""
        triangles, labels = self._map.cut(point, normal, coarse=True)
        for number, zone in enumerate(self._map.zones):
            corners = triangles[labels == number].reshape(-1, 3)
            yield zone, transform_points(self._to_world, corners)


@contextmanager
def slice_hidden(body: Body) -> Iterator[None]:
    """During the block, hide the slice that the scene shows for a body."""
    with ExitStack() as undo:
        for shown, text in displays(body.rig).items():
            if text == "SLICE" and not shown.hide_viewport:
                shown.hide_viewport = True
                undo.callback(setattr, shown, "hide_viewport", False)
        yield


def usual_seat(body: Body) -> float:
    """Return the metres of the seat that a body's moves have it on now, or of one that fits it."""
    return seat_before(body.rig, bpy.context.scene.frame_float) or body.seat_height
