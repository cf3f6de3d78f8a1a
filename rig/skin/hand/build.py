"""The whole skin of a hand, from its joint table."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import HandModel, relaxed_skeleton, straight_frame
from ...anatomy.hand.table import HandTable
from ...kinematics.transforms import MIRROR, Array, Indices
from ..cage import Cage
from ..surface import cage_for, deform
from . import palm_sections
from .digits import add_digit, add_nail, digit_shape
from .palm import add_palm, reference_warp
from .texture import crease_map, flush
from .thenar import add_thenar
from .unwrap import unwrap


@dataclass(frozen=True, eq=False)
class Skin:
    """A closed cage in the relaxed pose, meant to be subdivided after it is deformed."""

    points: Array
    quads: Indices
    weights: Array
    """(points, segments), each row summing to one."""
    nails: Indices
    """The quads of the nails."""
    uvs: Array
    """(quads, 4, 2). They are the same for every hand, so that all can share a texture."""
    flush: Array
    marks: dict[str, list[int]]


def straight_cage(table: HandTable) -> Cage:
    """Return the cage of a table's right hand, with straight digits."""
    cage = Cage()
    warp = reference_warp(table)
    stretch = (table.length / table.breadth) / (palm_sections.LENGTH / palm_sections.BREADTH)
    thumb, *fingers = shapes = [digit_shape(table, digit) for digit in table.digits]
    rim = add_palm(cage, warp, [add_digit(cage, finger, stretch)[0] for finger in fingers])
    add_thenar(
        cage, rim, add_digit(cage, thumb, stretch), thumb, table.breadth / palm_sections.BREADTH
    )
    cage.points = list(cage_for(np.array(cage.points), np.array(cage.quads)))
    for shape in shapes:
        add_nail(cage, shape)
    return cage


@lru_cache(maxsize=4)
def build_skin(model: HandModel) -> Skin:
    """Return the skin of a five-digit hand whose table has its skin motors."""
    cage = straight_cage(model.table)
    skeleton = relaxed_skeleton(model.table)
    weights = np.zeros((len(cage.points), len(skeleton.segments)))
    for vertex, shares in enumerate(cage.weights):
        weights[vertex, [skeleton.index[name] for name in shares]] = list(shares.values())
    weights /= weights.sum(axis=1, keepdims=True)

    relaxing = np.array(
        [
            skeleton[row.name].rest @ np.linalg.inv(straight_frame(row))
            for row in model.table.segments
        ]
    )
    points, quads = deform(np.array(cage.points), weights, relaxing), np.array(cage.quads)
    uvs = _reference()[1]
    if model.side == "L":
        points, quads, uvs = points * MIRROR, quads[:, ::-1], uvs[:, ::-1]
    return Skin(points, quads, weights, np.array(cage.nails), uvs, flush(cage), cage.marks)


@cache
def reference_creases() -> NDArray[np.float32]:
    """Return the map of creases that fits every skin's UVs. It is shared, and so read-only."""
    creases = crease_map(*_reference())
    creases.flags.writeable = False
    return creases


@cache
def _reference() -> tuple[Cage, Array]:
    cage = straight_cage(default_table())
    return cage, unwrap(np.array(cage.points), np.array(cage.quads), cage.islands)
