"""From the motions of a body's segments back to the angles of its joints."""

from collections.abc import Sequence
from functools import lru_cache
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
    rotations: dict[str | None, Array] = {None: np.eye(3)}
    for number, segment in enumerate(skeleton.segments):
        has_bone = segment.name in model.build.present
        rotations[segment.name] = (
            motions[..., number, :3, :3] if has_bone else rotations[segment.parent]
        )
    for own in SIDES:
        for upper, (lower, direction) in _HINGED.items():
            name = f"{upper}.{own}"
            rotations[name] = _on_hinge(
                rotations[name], rotations[f"{lower}.{own}"] @ -UP, direction
            )

    values = np.zeros((*motions.shape[:-3], len(model.shares)))
    values[..., :3] = model.located(motions, "pelvis") - model.points["pelvis"]
    for segment in skeleton.segments:
        axes, side = segment.axes, segment.name[-2:]
        before = rotations[segment.parent]
        # A rig spreads pronation over the forearm's bones, and only the hand shows all of it.
        if kind_of(segment.name) == "forearm" and f"hand{side}" in model.build.present:
            axes = axes[:1]
        elif kind_of(segment.name) == "hand" and axes:
            elbow, twist = skeleton[f"forearm{side}"].axes
            bent = rotation(elbow.direction, values[..., COLUMNS[f"elbow_bend{side}"]])
            axes, before = (twist, *axes), rotations[f"upper_arm{side}"] @ bent
        relative = before.swapaxes(-1, -2) @ rotations[segment.name]
        for axis, angle in zip(axes, angles_about(axes, relative), strict=False):
            values[..., COLUMNS[axis.name.partition("/")[2]]] += angle
    for base, *names in (TRUNK[:4], TRUNK[3:]):
        relative = np.swapaxes(rotations[base], -1, -2) @ rotations[names[-1]]
        _match_whole(
            model, [axis for name in names for axis in skeleton[name].axes], relative, values
        )
    return values


def _match_whole(model: BodyModel, axes: Sequence[Axis], relative: Array, values: Array) -> None:
    """Correct the three values of a spine or a neck, whose bones a rig may bend unevenly."""
    if len(axes) <= 3:
        return
    columns = [COLUMNS[axis.name.partition("/")[2]] for axis in axes[:3]]
    shares = model.shares[:, [model.skeleton.columns[axis.name] for axis in axes]]
    wanted = np.stack(angles_about(axes[:3], relative), axis=-1)
    for _ in range(8):
        whole = np.eye(3)
        for axis, angle in zip(axes, np.moveaxis(values @ shares, -1, 0), strict=True):
            whole = whole @ rotation(axis.direction, angle)
        miss = wanted - np.stack(angles_about(axes[:3], whole), axis=-1)
        if np.abs(miss).max() < 1e-4:
            break
        values[..., columns] += np.where(np.abs(miss) < 0.5, miss, 0)


def angles_about(axes: Sequence[Axis], rotations: Array) -> list[Array]:
    """Return three angles that make (..., 3, 3) rotations, the first about orthogonal axes."""
    if not axes:
        return []
    picker, hand = _euler_terms(tuple(axes))
    m = rotations.reshape(*rotations.shape[:-2], 9) @ picker
    return [
        hand * np.arctan2(m[..., 0], m[..., 1]),
        hand * np.arcsin(np.minimum(np.maximum(m[..., 2], -1), 1)),
        hand * np.arctan2(m[..., 3], m[..., 4]),
    ]


@lru_cache(maxsize=256)
def _euler_terms(axes: tuple[Axis, ...]) -> tuple[Array, float]:
    """Return what takes a flat rotation to five entries in some axes' basis, and its handedness."""
    directions: list[Any] = [axis.direction for axis in axes]
    if len(directions) == 1:
        directions += [crossed(directions[0], axes[0].along), axes[0].along]
    normal = crossed(directions[0], directions[1])
    x, y, z = [*directions, normal][:3]
    pairs = (-y, z), (z, z), (x, z), (-x, y), (x, x)
    return np.column_stack([np.outer(*pair).ravel() for pair in pairs]), float(np.sign(normal @ z))


def _on_hinge(relative: Array, lower: Array, direction: Array) -> Array:
    """Twist an upper arm or a thigh so that its hinge explains where the lower bone points."""
    local = (lower[..., None, :] @ relative)[..., 0, :]
    ahead, aside = local @ direction, local @ crossed(UP, direction)
    bent = smoothstep(radians(5), radians(15), np.arctan2(np.hypot(ahead, aside), -local[..., 2]))
    off = np.arctan2(aside, ahead)
    return np.asarray(relative @ rotation(UP, np.where(np.abs(off) < 2, off * bent, 0)))
