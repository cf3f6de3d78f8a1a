"""Which way is up for a character whose bind pose leans, and whose pose stands it on the floor.

``motions`` take the mapped bones from rest to their pose, by role. All is in the armature's space.
"""

from collections.abc import Mapping
from math import radians

import numpy as np

from ...kinematics.transforms import Array, inverse, nearest_rotation, transform_points, unit
from ..body.model import BodyModel
from ..body.table import UP
from ..hand.model import SIDES

# By eye.
_LEANING, _STANDING = radians(6), radians(30)
"""A bind pose leans from the first angle on, and a posed body stands up to the second."""
_TURNED = radians(4)
"""A smaller turn is no sign that a pose sets a body upright."""


def _angle(one: Array, other: Array) -> float:
    return float(np.arccos(np.clip(unit(one) @ unit(other), -1, 1)))


def _line(heads: Mapping[str, Array]) -> Array:
    """Return the way from the ankles, or the knees, to the shoulders."""
    low = "foot" if {"foot.L", "foot.R"} <= heads.keys() else "shin"
    return np.asarray(sum(heads[f"upper_arm.{s}"] - heads[f"{low}.{s}"] for s in SIDES))


def up_at_rest(heads: Mapping[str, Array], motions: Mapping[str, Array], up: Array) -> Array | None:
    """Return the direction of the bind pose that the pose turns ``up``, if the two differ."""
    rest = _line(heads)
    posed = _line({role: transform_points(motions[role], head) for role, head in heads.items()})
    if not (rest.any() and posed.any()):
        return None
    lean, tilt = _angle(rest, up), _angle(posed, up)
    if lean < _LEANING or tilt > min(_STANDING, lean - _TURNED):
        return None
    parts = [role for role in ("foot.L", "foot.R", "pelvis") if role in motions]
    ups = [nearest_rotation(motions[role][:3, :3]).T @ unit(up) for role in parts]
    if all(_angle(each, up) < _TURNED for each in ups[:2]):
        return None  # Its soles are flat at rest, so it only stoops.
    likely = [each for each in (*np.eye(3), *-np.eye(3)) if _angle(each, rest) < _LEANING / 2]
    best = min(ups, key=lambda each: _angle(each, rest))
    return next(iter(likely), best if _angle(best, rest) < _LEANING else unit(rest))


def floor_as_posed(
    model: BodyModel, place: Array, motions: Mapping[str, Array], up: Array
) -> Array | None:
    """Return the (4, 4) motion of body space from under the bind pose to under the posed feet.

    ``place`` leads from body space to the armature's at rest. If the root bone sets the body
    upright by itself, there is none.
    """
    to_body = inverse(motions.get("root", np.eye(4)) @ place)
    z = unit(to_body[:3, :3] @ up)
    if _angle(z, UP) < _TURNED / 2:
        return None

    def posed(name: str, *roles: str) -> Array:
        motion = next(motions[role] for role in roles if role in motions)
        return transform_points(to_body @ motion @ place, model.build.points[name])

    hips = [posed(f"thigh.{side}", f"thigh.{side}") for side in "LR"]
    y = unit(np.cross(z, hips[0] - hips[1]))
    soles = [
        posed(f"{n}.{s}", f"foot.{s}", f"shin.{s}") for n in ("heel", "toe_tip") for s in SIDES
    ]
    middle, floor = (hips[0] + hips[1]) / 2, np.eye(4)
    origin = middle + z * (min(each @ z for each in soles) - middle @ z)
    floor[:3] = np.column_stack([np.cross(y, z), y, z, origin])
    return floor
