"""A body's whole reach as nested regions: each strategy where it is chosen, or zones of effort."""

import bpy
import numpy as np

from ...rig.anatomy.body.table import FORWARD, LEFT, UP
from ...rig.blender.reach import display as reach_display
from ...rig.blender.reach import store as reach_store
from ...rig.errors import unknown
from ...rig.kinematics.transforms import Array, unit
from ...rig.solvers.reach.regions import Cut, Regions, joined
from .coverage import EFFORTS, ReachMap
from .solve import Direction, Reaching, checked_direction
from .volumes import STYLES, digest_of

CUTS = {"NONE": 0, "HALF": 1, "QUARTER": 2}
"""The planes of each."""
_DESK = 0.2
"""In body space: a cut from above lies this far over the hips, as the elbows do."""
_OPEN, _WHOLE, _CORE = (0.4, 0.03, 0.9), (0.3, 0.04), (0.8, 0.8)
"""The opacities of the outermost skin, of a covered one and of a cut's face: when cut open, when
whole, and for the easy zone when whole. Only one layer is strong, or their colours would mix."""


def checked_cut(reaching: Reaching, cut: str, towards: Direction) -> Cut | None:
    """Return the cut that opens the regions to a viewer in some direction of the world."""
    if not isinstance(cut, str) or cut not in CUTS:
        raise unknown("cut", cut, CUTS)
    way = FORWARD + LEFT * (1.1 if reaching.side == "L" else -1.1)
    if towards is not None:
        way = reaching.from_world[:3, :3] @ checked_direction("towards", towards)
    axes = {"NONE": [], "HALF": [np.abs(way).argmax()], "QUARTER": [0, 1]}[cut]
    seat = reaching.footing.seat
    hips: Array = np.array(seat.hips) if seat else reaching.model.points["pelvis"]
    normals = np.diag(np.where(way < 0, -1.0, 1.0))[axes]
    return Cut(hips + UP * _DESK, normals) if axes else None


def show_regions(
    reach: ReachMap, cut: Cut | None, *, render: bool, only: str | None = None
) -> list[bpy.types.Object]:
    """Show the regions in place of all shells of that side and part, or add ``only`` one."""
    reaching, regions = reach.reaching, Regions(reach.octrees)
    rig, part, side, shown = reaching.rig, reaching.part, reaching.side, []
    digest = _digest(
        reaching, furnished=reach.volumes[0].furnished, by_effort=not reach.zones[0].slot
    )
    for each, own in reach_display.regions(rig, part, side).items():
        if not only or own != digest:
            reach_display.remove_display(each)
    trees = reach_store.stored_trees(rig, skip_damaged=True)
    slots = [each.slot for each in trees if (each.part, each.side) == (part, side)]
    shells = {f"{style}:{slot}" for style in STYLES for slot in slots}
    reach_display.remove_displays(rig, shells.__contains__)
    for number, zone in enumerate(reach.zones):
        if only and zone.name != only:
            continue
        meshes = [*regions.skins(number, cut), *([regions.faces(number, cut)] if cut else [])]
        numbers = np.repeat(np.arange(len(meshes)), [len(each) for _, each in meshes])
        opacities = _OPEN if cut else _CORE if zone is EFFORTS[0] else _WHOLE
        tints = [(zone.label, (*zone.colour, each)) for each in opacities]
        name, shows = f"{rig.name} {zone.label} {part.title()}.{side}", f"REGION:{zone.slot}"
        if only:
            reach_display.remove_displays(rig, shows.__eq__)
        shown.append(
            reach_display.add_display(
                rig, name, shows, joined(meshes), (tints, numbers), render=render
            )
        )
        reach_display.follow_body(shown[-1], reaching.poser.body, reaching.floor)
        # The two faces of a quarter are lit alike, or one would be too dark to tell its colours.
        if cut and len(cut.normals) > 1 and len(meshes[-1][0]):
            normals = np.zeros((sum(len(points) for points, _ in meshes), 3))
            normals[-len(meshes[-1][0]) :] = unit(cut.normals.sum(axis=0) + 0.7 * UP)
            reach_display.light_as(shown[-1], normals)
        reach_display.mark_region(shown[-1], part, side, digest)
    return shown


def hide_regions(reaching: Reaching) -> None:
    """Remove the regions of one side and part."""
    for each in reach_display.regions(reaching.rig, reaching.part, reaching.side):
        reach_display.remove_display(each)


def has_regions(reaching: Reaching) -> bool:
    """Whether some of one side and part are shown."""
    return bool(reach_display.regions(reaching.rig, reaching.part, reaching.side))


def are_outdated(reaching: Reaching, *, furnished: bool, by_effort: bool) -> bool:
    """Whether those that are shown are of other strategies, or of another order or kind."""
    shown = reach_display.regions(reaching.rig, reaching.part, reaching.side)
    return bool({*shown.values()} - {_digest(reaching, furnished=furnished, by_effort=by_effort)})


def _digest(reaching: Reaching, *, furnished: bool, by_effort: bool) -> str:
    return digest_of(repr(([each.name for each in reaching.strategies], furnished, by_effort)))
