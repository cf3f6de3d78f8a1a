"""From the motions of a body's segments back to the angles of its joints."""

from collections.abc import Sequence
from math import radians
from typing import Any

import numpy as np

from ...kinematics.axis import Axis
from ...kinematics.transforms import Array, crossed, rotation, smoothstep
from ..hand.model import SIDES
from .model import BodyModel
from .pose import COLUMNS
from .table import FORWARD, TRUNK, UP, kind_of

_HINGED = {"upper_arm": ("forearm", FORWARD), "thigh": ("shin", -FORWARD)}


def values_for(model: BodyModel, motions: Array) -> Array:
    """Return the (..., values) that come nearest to (..., segments, 4, 4) motions from the stance.

    They may lie outside the ranges. The motion of a segment that has no bone is not read.
    """
    skeleton = model.skeleton
    turns: dict[str | None, Array] = {None: np.eye(3)}
    for number, segment in enumerate(skeleton.segments):
        has_bone = segment.name in model.build.present
        turns[segment.name] = motions[..., number, :3, :3] if has_bone else turns[segment.parent]
    for own in SIDES:
        for upper, (lower, way) in _HINGED.items():
            name = f"{upper}.{own}"
            turns[name] = _on_hinge(turns[name], turns[f"{lower}.{own}"] @ -UP, way)

    values = np.zeros((*motions.shape[:-3], len(model.shares)))
    values[..., :3] = model.located(motions, "pelvis") - model.points["pelvis"]
    for segment in skeleton.segments:
        axes, side = segment.axes, segment.name[-2:]
        before = turns[segment.parent]
        # A rig spreads pronation over the forearm's bones, and only the hand shows all of it.
        if kind_of(segment.name) == "forearm" and f"hand{side}" in model.build.present:
            axes = axes[:1]
        elif kind_of(segment.name) == "hand" and axes:
            elbow, twist = skeleton[f"forearm{side}"].axes
            bent = rotation(elbow.direction, values[..., COLUMNS[f"elbow_bend{side}"]])
            axes, before = (twist, *axes), turns[f"upper_arm{side}"] @ bent
        turn = np.swapaxes(before, -1, -2) @ turns[segment.name]
        for axis, angle in zip(axes, angles_about(axes, turn), strict=False):
            values[..., COLUMNS[axis.name.partition("/")[2]]] += angle
    for base, *names in (TRUNK[:4], TRUNK[3:]):
        turn = np.swapaxes(turns[base], -1, -2) @ turns[names[-1]]
        _match_whole(model, [axis for name in names for axis in skeleton[name].axes], turn, values)
    return values


def _match_whole(model: BodyModel, axes: Sequence[Axis], turn: Array, values: Array) -> None:
    """Correct the three values of a spine or a neck, whose bones a rig may bend unevenly."""
    if len(axes) <= 3:
        return
    columns = [COLUMNS[axis.name.partition("/")[2]] for axis in axes[:3]]
    shares = model.shares[:, [model.skeleton.columns[axis.name] for axis in axes]]
    wanted = np.stack(angles_about(axes[:3], turn), axis=-1)
    for _ in range(8):
        whole = np.eye(3)
        for axis, angle in zip(axes, np.moveaxis(values @ shares, -1, 0), strict=True):
            whole = whole @ rotation(axis.direction, angle)
        miss = wanted - np.stack(angles_about(axes[:3], whole), axis=-1)
        if np.abs(miss).max() < 1e-4:
            break
        values[..., columns] += np.where(np.abs(miss) < 0.5, miss, 0)


def angles_about(axes: Sequence[Axis], turns: Array) -> list[Array]:
    """Return three angles that make (..., 3, 3) turns, the first ones about some square axes."""
    if not axes:
        return []
    ways: list[Any] = [axis.direction for axis in axes]
    if len(ways) == 1:
        ways += [crossed(ways[0], axes[0].along), axes[0].along]
    basis = np.column_stack([*ways, crossed(ways[0], ways[1])][:3])
    m, hand = basis.T @ turns @ basis, np.sign(crossed(ways[0], ways[1]) @ basis[:, 2])
    return [
        hand * np.arctan2(-m[..., 1, 2], m[..., 2, 2]),
        hand * np.arcsin(np.clip(m[..., 0, 2], -1, 1)),
        hand * np.arctan2(-m[..., 0, 1], m[..., 0, 0]),
    ]


def _on_hinge(turn: Array, lower: Array, way: Array) -> Array:
    """Twist an upper arm or a thigh so that its hinge explains where the lower bone points."""
    local = (lower[..., None, :] @ turn)[..., 0, :]
    ahead, aside = local @ way, local @ crossed(UP, way)
    bent = smoothstep(radians(5), radians(15), np.arctan2(np.hypot(ahead, aside), -local[..., 2]))
    off = np.arctan2(aside, ahead)
    return np.asarray(turn @ rotation(UP, np.where(np.abs(off) < 2, off * bent, 0)))
