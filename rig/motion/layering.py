"""Laying a planned motion over the animation that a body already has. The method is our own.

A clip holds more than the body's model can: a knock knee, a spine that bends unevenly. At each
joint that part is the residual ``model(values)^-1 @ shown``. A joint that a move leaves alone keeps
it, and so keeps its local motion exactly. A joint that the move takes over loses its rotation by
the move's weight, so that the pose is the model's where the move is in full charge.
"""

from collections.abc import Collection

import numpy as np

from ..anatomy.body.model import BodyModel
from ..anatomy.body.pose import COLUMNS
from ..anatomy.body.table import ARM, LEG, PARENTS, SPINE, sided
from ..anatomy.hand.model import SIDES
from ..kinematics.channels import quaternions
from ..kinematics.controls import rotations_of
from ..kinematics.transforms import Array, Indices, inverse, rotated, transform_points

REGIONS = {
    "legs": ("pelvis", *(name for side in SIDES for name in sided(LEG, side))),
    "trunk": SPINE,
    "head": ("neck", "head"),
    **{f"arm.{side}": sided(ARM, side) for side in SIDES},
}
"""The parts of the body that a move may take over or leave to the clip, with their segments."""


def moved_segments(regions: Collection[str]) -> set[str]:
    """Return the segments of some regions, and those that they carry."""
    moved = {name for each in regions for name in REGIONS[each]}
    for name, parent in PARENTS.items():
        moved |= {name} if parent in moved else set()
    return moved


def columns_in(model: BodyModel, regions: frozenset[str]) -> Indices:
    """Return the values of a pose that belong to some regions. The legs place the pelvis."""
    axes = (axis for name in regions for s in REGIONS[name] for axis in model.skeleton[s].axes)
    columns = {COLUMNS[axis.name.partition("/")[2]] for axis in axes}
    return np.array(sorted(columns | ({0, 1, 2} if "legs" in regions else set())), dtype=np.intp)


def layered_motions(
    model: BodyModel,
    shown: Array,
    values: tuple[Array, Array],
    regions: frozenset[str],
    weights: Array,
) -> Array:
    """Return the (frames, segments, 4, 4) motions of a body in a move, in body space.

    ``shown`` are its motions without the move. ``values`` are the (frames, values) poses without it
    and with it, and ``weights`` say from 0 to 1 how far it is in charge of its ``regions``.
    """
    index, taken = model.skeleton.index, {name for each in regions for name in REGIONS[each]}
    parents = [index[PARENTS[name] or name] for name in index]

    def local(motions: Array) -> Array:
        found = inverse(motions[:, parents]) @ motions
        found[:, 0] = motions[:, 0]
        return np.asarray(found)

    result, before, after = local(shown), *(local(model.motions(each)) for each in values)
    numbers = [number for name, number in index.items() if name in taken]
    residuals = inverse(before[:, numbers]) @ result[:, numbers]
    heads = np.array([model.skeleton.segments[number].head for number in numbers])
    places = transform_points(residuals, heads)
    if "legs" in regions:  # Any other joint stays where the clip has it against its parent.
        places[:, 0] += weights[:, None] * (heads[0] - places[:, 0])
    turns = quaternions(residuals[..., :3, :3].reshape(-1, 3, 3))
    shares = np.repeat(weights, len(numbers))[:, None]
    turns = turns * np.where(turns[:, :1] < 0, -1, 1) * (1 - shares) + shares * (1, 0, 0, 0)
    residuals[..., :3, :3] = rotations_of("QUATERNION", turns).reshape(-1, len(numbers), 3, 3)
    residuals[..., :3, 3] = places - rotated(residuals[..., :3, :3], heads)
    result[:, numbers] = after[:, numbers] @ residuals
    for number, parent in list(enumerate(parents))[1:]:
        result[:, number] = result[:, parent] @ result[:, number]
    return result
