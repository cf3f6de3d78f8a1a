"""How hard it is to reach each point, and the nested zones of equal effort.

Effort is the root of the strain of ``search``, counted from standing or sitting upright, so that
all strategies share one scale. It is found at a tree's seeds and blurred between them. A point
takes the least effort of the strategies that reach it. The last zone also has the rim of all reach,
where the body is at full stretch. The method is our own. All is in floor space.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ...anatomy.body.comfort import STIFFNESS, with_arm_out
from ...kinematics.transforms import Array, unit
from ...work import Work
from ..body.clearance import Furniture
from ..prioritised import relax
from .distance_grid import DistanceGrid, grid_of
from .furnished import upright
from .octree import Octree, octree_of
from .task import Setting, Task
from .volume import ReachTree

# By eye.
_LEVELS = 0.3, 0.52, 1.05
"""The efforts at which the easy, the moderate and the hard zone end."""
_RIM, _BESIDE = 0.07, 0.12
"""The depth of the rim. It leaves out the easy zone, and what is near the floor or furniture."""
_STEPS, _BATCH = 8, 500
_CELL, _BLUR = 0.04, 0.09
_SLOPE = 1.0
"""About the effort that a unit of length adds, which lets an effort pass for a distance."""
_known: WeakKeyDictionary[ReachTree, Array] = WeakKeyDictionary()


def efforts_of(setting: Setting, tree: ReachTree) -> Work[Array]:
    """Return the effort of the most comfortable pose at each of a tree's places."""
    if tree not in _known:
        task, ease = Task(setting, oriented=False, whole=False), upright(setting).rest
        if setting.effector.limb == f"clavicle.{setting.side}":
            ease = with_arm_out(setting.model, ease, setting.side, np.zeros(3))
        ease, efforts = ease[None, task.free], np.zeros(len(tree.seeds))
        for start in range(0, len(efforts), _BATCH):
            rows = slice(start, start + _BATCH)
            starts, bounds = tree.seeds[rows, task.free], task.bounds(tree.places[rows])
            eased = relax(task.problem, starts, bounds, ease, steps=_STEPS)
            efforts[rows] = np.sqrt((eased - ease) ** 2 @ STIFFNESS[task.free])
            yield start / len(efforts)
        _known[tree] = efforts
    return _known[tree]


def zones_of(
    trees: Sequence[ReachTree], efforts: Sequence[Array], furniture: Furniture | None
) -> list[Octree]:
    """Return the space that is easy, at most moderate, at most hard, and reached at all."""
    boxes = np.vstack([each.octree.box for each in trees])
    origin, shape = boxes.min(axis=0), (np.ptp(boxes, axis=0) // _CELL).astype(int) + 2
    points = origin + np.indices(shape).reshape(3, -1).T * _CELL
    fields = np.full((len(_LEVELS) + 1, len(points)), _CELL, dtype=np.float32)
    for tree, own in zip(trees, efforts, strict=True):
        if len(own):
            outside = grid_of(tree.octree).at(points)
            blurred = _blurred((tree.places - origin) / _CELL, own, tuple(shape)).ravel()
            for field, level in zip(fields, (*_LEVELS, np.inf), strict=True):
                np.minimum(field, np.maximum(outside, (blurred - level) / _SLOPE), out=field)
    easy, moderate, hard, reached = fields
    rows = np.flatnonzero(hard < _CELL)
    if len(rows):
        further = points[rows] + _RIM * unit(points[rows] - points[rows].mean(axis=0) + 1e-9)
        further[:, 2] = np.maximum(further[:, 2], _BESIDE)
        beyond = DistanceGrid(origin, _CELL, reached.reshape(shape) / _CELL).at(further)
        if furniture:
            room = furniture.distances(further, np.full(len(rows), _BESIDE))[0]
            beyond = np.minimum(beyond, room - _BESIDE / 2)
        for field in (moderate, hard):
            field[rows] = np.maximum(field[rows], np.minimum(beyond, easy[rows]))
    return [octree_of(each.reshape(shape), origin, _CELL, 0) for each in fields]


def _blurred(places: Array, values: Array, shape: tuple[int, ...]) -> Array:
    """Return at each corner of a grid the mean of the values round it. Places are in cells."""
    x, y, z = (
        np.exp(-(((np.arange(size)[:, None] - along) * _CELL / _BLUR) ** 2).clip(0, 40) / 2).astype(
            np.float32
        )
        for size, along in zip(shape, places.T, strict=True)
    )
    both = np.vstack([y * values, y], dtype=np.float32)
    sums = np.array([(both * each) @ z.T for each in x])
    return np.asarray(sums[:, : len(y)] / sums[:, len(y) :])
