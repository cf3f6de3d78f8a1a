"""The space that a strategy reaches: building it, asking it and showing it."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import bpy
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...presets.documents import as_path
from ...presets.reach_files import write_meshes
from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.reach import display as reach_display
from ...rig.blender.reach import store as reach_store
from ...rig.blender.reach.store import FURNITURE, StoredTree
from ...rig.errors import BadValueError, FormatError, ReachError, RigError, brief, positive, unknown
from ...rig.kinematics.transforms import Array, Indices, determinant, transform_points
from ...rig.solvers.reach.octree import Octree
from ...rig.solvers.reach.octree_surface import cells_of, shell_of
from ...rig.solvers.reach.search import Reacher
from ...rig.solvers.reach.task import Setting, traits_of
from ...rig.solvers.reach.volume import COARSEST, FINEST, ReachTree, grow, sketch
from ...rig.work import Work
from ..library.postures import FilePath
from .solve import Reaching
from .strategies import strategy_named
from .volume_furniture import Furnishing, naming_obstacle, signature_now

STYLES = {"SHELL": shell_of, "CELLS": cells_of}
_OPACITY = {"SHELL": 0.22, "CELLS": 1.0}

Preview = Callable[[Strategy, Octree], None]


@dataclass(frozen=True)
class Volume:
    """What one part of a body reaches by one strategy. Get one from ``Body.reach_volume``.

    It is a handle on the tree that the file stores, and follows the body's feet.
    """

    rig: bpy.types.Object
    strategy: str
    side: str
    part: str
    furnished: bool = False
    """Whether it was built among obstacles. A body stores one of each kind."""

    def contains(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Return which of (..., 3) points in the world are within reach."""
        checked, (reaching, octree) = checked_points(points), placed(self)
        inside = octree.contains(checked.reshape(-1, 3), reaching.from_world)
        return inside.reshape(checked.shape[:-1])

    @property
    def size(self) -> float:
        """In cubic metres."""
        return _stored(self).volume * _reaching(self).metres ** 3

    @property
    def cell(self) -> float:
        """The size of the smallest cells, in metres."""
        return _stored(self).cell * _reaching(self).metres

    @property
    def stale(self) -> str | None:
        """What has changed: "proportions", "limits", "feet or seat", "furniture" or None."""
        reaching, stored = _reaching(self), _stored(self)
        signature = signature_now(reaching, stored.obstacles) if self.furnished else None
        return staleness(reaching, stored, signature)

    def show(self, style: str = "SHELL", *, render: bool = False) -> bpy.types.Object:
        """Add a translucent "SHELL" or the tree's "CELLS", in place of what showed it before."""
        if not isinstance(style, str) or style not in STYLES:
            raise unknown("style", style, STYLES)
        reaching, octree = placed(self)
        strategy, mesh = reaching.strategies[0], STYLES[style](octree)
        self.hide()
        name, shows = f"{self.rig.name} {title_of(self)}", f"{style}:{slot_of(self)}"
        tints = [(strategy.label, (*strategy.colour, _OPACITY[style]))]
        shown = reach_display.add_display(self.rig, name, shows, mesh, (tints, None), render=render)
        reach_display.follow_body(shown, reaching.poser.body, reaching.floor)
        return shown

    def hide(self) -> None:
        """Remove what ``show`` added. The tree stays."""
        reach_store.check_storable(self.rig)
        reach_display.remove_displays(self.rig, lambda text: text.endswith(f":{slot_of(self)}"))

    def export(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the shell to an OBJ file, in world space."""
        export([self], path, overwrite=overwrite)


@dataclass(frozen=True)
class Entry:
    """One line of the legend."""

    strategy: Strategy
    size: float | None
    """In cubic metres, if it has been built."""
    stale: str | None
    is_shown: bool


def legend(
    reaching: Reaching,
    strategies: Sequence[Strategy],
    *,
    furnished: bool = False,
    displaced: Collection[str] = (),
) -> list[Entry]:
    """Return what is stored and shown of some strategies, for one side and part.

    It does not evaluate the scene, so it must be told what ``displaced_trees`` has found.
    """
    stored = {each.slot: each for each in reach_store.stored_trees(reaching.rig)}
    shown = {text.partition(":")[2] for text in reach_display.displays(reaching.rig).values()}
    entries = []
    for each in strategies:
        slot = slot_of(Volume(reaching.rig, each.name, reaching.side, reaching.part, furnished))
        tree = stored.get(slot)
        size = tree.volume * reaching.metres**3 if tree else None
        stale = staleness(reaching, tree, tree.traits.get(FURNITURE)) if tree else None
        stale = stale or (FURNITURE if tree and slot in displaced else None)
        entries.append(Entry(each, size, stale, slot in shown))
    return entries


def displaced_trees(reaching: Reaching) -> set[str]:
    """Return the slots of the trees whose furniture is no longer where it was."""
    trees = [s for s in reach_store.stored_trees(reaching.rig, skip_damaged=True) if s.is_furnished]
    now = {names: signature_now(reaching, names) for names in {each.obstacles for each in trees}}
    return {each.slot for each in trees if each.changed({FURNITURE: now[each.obstacles]})}


def checked_points(points: ArrayLike) -> Array:
    """Return (..., 3) finite points, or refuse them."""
    try:
        array = np.asarray(points, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise BadValueError(f"points must be rows of three numbers, not {brief(points)}") from None
    array = array.reshape(0, 3) if array.shape == (0,) else array
    if array.shape[-1:] != (3,):
        raise BadValueError(f"points must be rows of three numbers, not of shape {array.shape}")
    if not np.isfinite(array).all():
        place = np.isfinite(array).all(axis=-1).argmin()
        raise BadValueError(f"points must be finite, but number {place} is not")
    return array


def slot_of(volume: Volume) -> str:
    """Return the name under which a volume's tree is stored. A user's text is no fit for one."""
    text = f"{volume.strategy}\n{volume.part}\n{volume.side}"
    return digest_of(text + "\nfurnished" * volume.furnished)


def digest_of(text: str) -> str:
    """Return a short name for any text."""
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:16]


def title_of(volume: Volume) -> str:
    """Return a volume's name as an animator reads it."""
    return (
        f"{strategy_named(volume.rig, volume.strategy).label} {volume.part.title()}.{volume.side}"
    )


def volumes_of(rig: bpy.types.Object) -> list[Volume]:
    """Return the volumes that a body stores."""
    trees = reach_store.stored_trees(rig)
    return [Volume(rig, each.strategy, each.side, each.part, each.is_furnished) for each in trees]


def tree_of(volume: Volume) -> ReachTree:
    """Return a volume's tree."""
    return reach_store.read_tree(volume.rig, _stored(volume))


def placed(volume: Volume) -> tuple[Reaching, Octree]:
    """Return where a volume's body stands now, and its tree."""
    return _reaching(volume), tree_of(volume).octree


def staleness(reaching: Reaching, stored: StoredTree, signature: Array | None) -> str | None:
    """Return what has changed since a tree was built, given the signature of any furniture."""
    try:
        strategy = strategy_named(reaching.rig, stored.strategy)
        return stored.changed(_traits(reaching.setting(strategy), signature))
    except ReachError:
        return "limits"


def shell_in_world(reaching: Reaching, octree: Octree) -> tuple[Array, Indices]:
    """Return the points and the outward faces of a tree's shell."""
    points, faces = shell_of(octree)
    is_mirrored = determinant(reaching.to_world) < 0
    return transform_points(reaching.to_world, points), faces[:, ::-1] if is_mirrored else faces


def export(volumes: Sequence[Volume], path: FilePath, *, overwrite: bool) -> None:
    """Write the shells of some volumes to one OBJ file."""
    meshes = [(title_of(each), *shell_in_world(*placed(each))) for each in volumes]
    write_meshes(as_path(path), meshes, overwrite=overwrite)


def building(
    reaching: Reaching,
    cell: float | None,
    preview: Preview | None = None,
    furnishing: Furnishing | None = None,
) -> Work[list[Volume]]:
    """Find the volumes of all strategies in play, keeping trees that are sound, fresh and alike.

    With no ``cell`` any size will do, and new trees get the usual one. Every coarse tree goes to
    ``preview`` before any is refined, and nothing is stored until all are done. ``furnishing`` is
    what ``furnish`` gave for this body.
    """
    size = _checked_cell(reaching, cell)
    rig, side, part, furnished = reaching.rig, reaching.side, reaching.part, furnishing is not None
    fresh = fresh_trees(reaching, furnishing).items()
    kept = {name for name, tree in fresh if not cell or abs(tree.octree.cell / size - 1) <= 1e-3}
    if kept and len(kept) == len(reaching.strategies):
        return [Volume(rig, each.name, side, part, furnished) for each in reaching.strategies]
    volumes, growing = [], {}
    if preview and reaching.clearance and not kept:  # Seeds among furniture come too late.
        first = reaching.strategies[0]
        with suppress(ReachError):
            preview(first, sketch(Reacher(replace(reaching.setting(first), clearance=None))))
        yield 0.0
    with naming_obstacle(reaching, furnishing):
        for reacher in reaching.reachers():
            name = reacher.setting.strategy.name
            volumes.append(Volume(rig, name, side, part, furnished))
            if name not in kept:
                reach_store.check_storable(rig)
                growing[volumes[-1]] = reacher, grow(reacher, size)
                if preview:
                    preview(reacher.setting.strategy, sketch(reacher))
            yield 0.0
    shares = dict.fromkeys(growing, 0.0)
    trees: dict[Volume, ReachTree] = {}
    while len(trees) < len(growing):
        for volume, (reacher, steps) in growing.items():
            for step in steps:
                if isinstance(step, ReachTree):
                    break
                shares[volume] = step
                yield sum(shares.values()) / len(shares)
            assert isinstance(step, ReachTree)
            if step.octree.cell < 1.5 * size:
                trees[volume] = step
            elif preview:
                preview(reacher.setting.strategy, step.octree)
    for volume, tree in trees.items():
        _keep(volume, growing[volume][0], tree, furnishing)
    if furnishing:
        _forget_blocked(reaching, volumes)
    return volumes


def fresh_trees(reaching: Reaching, furnishing: Furnishing | None) -> dict[str, ReachTree]:
    """Return the stored trees that are sound and not stale, among this furniture or none."""
    if furnishing is None:
        return reaching.trees
    found, names = {}, [each.name for each in reaching.strategies]
    for each in reach_store.stored_trees(reaching.rig, skip_damaged=True):
        is_ours = (each.part, each.side) == (reaching.part, reaching.side) and each.is_furnished
        is_ours &= each.strategy in names and each.obstacles == furnishing.names
        if is_ours and not staleness(reaching, each, furnishing.signature):
            with suppress(FormatError):
                found[each.strategy] = reach_store.read_tree(reaching.rig, each)
    return found


def hide_all(rig: bpy.types.Object) -> None:
    """Remove all that shows a body's reach."""
    reach_store.check_storable(rig)
    reach_display.remove_displays(rig, lambda _: True)


def clear(rig: bpy.types.Object) -> None:
    """Remove a body's trees, and all that shows them."""
    hide_all(rig)
    reach_store.remove_trees(rig)


def _checked_cell(reaching: Reaching, cell: float | None) -> float:
    if cell is None:
        return 0.04
    size = positive("cell", cell) / reaching.metres
    if size < FINEST * 0.9:
        raise BadValueError(
            f"A cell of {cell:g} m would take too much memory. "
            f"The smallest for this body is {FINEST * reaching.metres:.2g} m."
        )
    return min(size, COARSEST)


def _traits(setting: Setting, signature: Array | None) -> dict[str, Array]:
    return traits_of(setting) | ({} if signature is None else {FURNITURE: signature})


def _forget_blocked(reaching: Reaching, built: Collection[Volume]) -> None:
    """Remove the trees of strategies that the furniture now leaves no room for."""
    stored = {each.slot for each in reach_store.stored_trees(reaching.rig, skip_damaged=True)}
    for each in reaching.strategies:
        volume = Volume(reaching.rig, each.name, reaching.side, reaching.part, furnished=True)
        if volume not in built and slot_of(volume) in stored:
            volume.hide()
            reach_store.remove_trees(reaching.rig, [slot_of(volume)])


def _keep(volume: Volume, reacher: Reacher, tree: ReachTree, furnishing: Furnishing | None) -> None:
    """Store a tree, and show it as the one before it was shown.

    Regions go with the tree that it replaces, since each depends on all the trees before its own.
    """
    seat, slot = reacher.setting.footing.seat, slot_of(volume)
    about = {
        "strategy": volume.strategy,
        "part": volume.part,
        "side": volume.side,
        "cell": tree.octree.cell,
        "seat": seat and seat.height,
        "volume": tree.octree.volume,
        "traits": _traits(reacher.setting, furnishing.signature if furnishing else None),
        **({"obstacles": furnishing.names} if furnishing else {}),
    }
    if any(each.slot == slot for each in reach_store.stored_trees(volume.rig, skip_damaged=True)):
        for shown in reach_display.regions(volume.rig, volume.part, volume.side):
            reach_display.remove_display(shown)
    reach_store.write_tree(volume.rig, slot, tree, about)
    for shown, text in reach_display.displays(volume.rig).items():
        if text in (f"{style}:{slot}" for style in STYLES):
            volume.show(text.partition(":")[0], render=not shown.hide_render)
            return


def _stored(volume: Volume) -> StoredTree:
    try:
        trees = reach_store.stored_trees(volume.rig, skip_damaged=True)
    except ReferenceError:
        raise RigError("This body is gone. After an undo or a load, use find_body.") from None
    for each in trees:
        if each.slot == slot_of(volume):
            return each
    reach_store.stored_trees(volume.rig)  # It may be the damaged one.
    raise FormatError(f"'{volume.rig.name}' no longer stores this volume. Build it again.")


def _reaching(volume: Volume) -> Reaching:
    stored, poser = _stored(volume), BodyPoser(read_body(volume.rig))
    reaching = Reaching(
        poser, side=volume.side, part=volume.part, seat_height=None, strategy=volume.strategy
    )
    if stored.seat and reaching.footing.seat:
        reaching.sit_on(stored.seat)
    return reaching
