"""What operators, panels and the command ask about reach, beyond the public ``Body``. Internal.

A ``Reaching`` is a body as it stands, about to reach. Callers get one from ``reaching_of`` and
pass it back here.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.blender.reach.display import displays
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, transform_points
from ...rig.solvers.reach.octree import Octree
from ...rig.work import Work
from ..body.handle import Body, poser_of, reaching_of
from . import strategies, volumes
from .coverage import ReachMap
from .solve import Dragging, Reaching, part_in_world, shortfall_text
from .strategies import is_shipped
from .targets import read_targets, write_report
from .volumes import Entry, Volume, legend

__all__ = [
    "Dragging",
    "Entry",
    "Reaching",
    "SlicePreview",
    "building_volumes",
    "dragging_target",
    "export_volumes",
    "is_shipped",
    "legend",
    "part_location",
    "reaching_of",
    "read_targets",
    "shortfall_text",
    "slice_hidden",
    "store_strategies",
    "strategies_of",
    "strategy_named",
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
    reaching: Reaching, cell: float | None, preview: Callable[[Strategy, Array], None] | None = None
) -> Work[list[Volume]]:
    """Build the volumes that are missing or stale, in cells of some metres, and return all.

    Meanwhile ``preview`` gets each coarse shell, as the (3n, 3) world-space corners of triangles.
    """

    def show(strategy: Strategy, octree: Octree) -> None:
        if preview:
            points, quads = volumes.shell_in_world(reaching, octree)
            preview(strategy, points[quads[:, [0, 1, 2, 0, 2, 3]]].reshape(-1, 3))

    return volumes.building(reaching, cell, show)


def export_volumes(chosen: Sequence[Volume], path: Path, *, overwrite: bool) -> None:
    """Write the shells of some volumes to one OBJ file, in world space."""
    volumes.export(chosen, path, overwrite=overwrite)


class SlicePreview:
    """Coarse cuts through the stored volumes, quick enough to follow the mouse."""

    def __init__(self, reaching: Reaching) -> None:
        if any(each.setting.strategy.name not in reaching.trees for each in reaching.reachers()):
            raise ReachError("Use Show Reach first: a volume is missing or stale")
        self._map, self._to_world = ReachMap(reaching), reaching.to_world

    def cut(self, point: Array, normal: Array) -> Iterator[tuple[Strategy, Array]]:
        """Yield each strategy's share of a plane, as (3n, 3) world-space corners of triangles."""
        triangles, labels = self._map.cut(point, normal, coarse=True)
        for number, strategy in enumerate(self._map.strategies):
            corners = triangles[labels == number].reshape(-1, 3)
            yield strategy, transform_points(self._to_world, corners)


@contextmanager
def slice_hidden(body: Body) -> Iterator[None]:
    """During the block, hide the slice that the scene shows for a body."""
    with ExitStack() as undo:
        for shown, text in displays(body.rig).items():
            if text == "SLICE" and not shown.hide_viewport:
                shown.hide_viewport = True
                undo.callback(setattr, shown, "hide_viewport", False)
        yield
