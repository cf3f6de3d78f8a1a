"""A pose of the whole body, which fits any body."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np

from ...errors import BadValueError, brief, finite, vector
from ...kinematics.transforms import Array, Vector, as_vector
from .table import JOINTS, joints_named


@dataclass(frozen=True)
class BodyPose:
    """The angle of every joint in radians, and where the pelvis is. The default stands upright.

    A joint's name without ``.L`` or ``.R`` sets both sides. ``shift`` moves the pelvis from where
    it stands, in heights of the hips: to the body's left, backwards and up.
    """

    angles: Mapping[str, float] = field(default_factory=dict)
    shift: Vector = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        if not isinstance(self.angles, Mapping):
            raise BadValueError(f"angles must map joints to radians, not {brief(self.angles)}")
        angles = dict.fromkeys(JOINTS, 0.0)
        for given in sorted(self.angles, key=lambda name: "." in str(name)):
            angles |= dict.fromkeys(joints_named(given), finite(given, self.angles[given]))
        object.__setattr__(self, "angles", MappingProxyType(angles))
        object.__setattr__(self, "shift", vector("shift", self.shift))

    def __hash__(self) -> int:
        return hash((*self.angles.values(), self.shift))

    def __reduce__(self) -> tuple[type["BodyPose"], tuple[dict[str, float], Vector]]:
        return BodyPose, (dict(self.angles), self.shift)

    def replace(self, angles: Mapping[str, float]) -> "BodyPose":
        """Return the pose with some joints at other angles."""
        changed = BodyPose(angles).angles
        named = {name: changed[name] for given in angles for name in joints_named(given)}
        return BodyPose({**self.angles, **named}, self.shift)

    def mirrored(self) -> "BodyPose":
        """Return the pose with left and right exchanged."""
        x, y, z = self.shift
        angles = {}
        for name, angle in self.angles.items():
            kind, _, side = name.partition(".")
            if side:
                angles[f"{kind}.{'L' if side == 'R' else 'R'}"] = angle
            else:
                angles[name] = angle if name.endswith("_bend") else -angle
        return BodyPose(angles, (-x, y, z))


COLUMNS = {name: 3 + number for number, name in enumerate(JOINTS)}
"""The column of each joint in an array of values. The first three are the shift, in body space."""

STANDING = BodyPose(
    {"shoulder_raise": 0.09, "shoulder_swing": -0.14, "shoulder_twist": 0.2, "elbow_bend": 0.24}
)
"""At ease, with the arms clear of the hips."""
NECK = [COLUMNS[f"neck_{name}"] for name in ("bend", "side", "twist")]


def values_of(pose: BodyPose, hips: float = 1.0) -> Array:
    """Return a pose as a row of values, for a body whose hips stand at some height."""
    if not isinstance(pose, BodyPose):
        raise BadValueError(f"pose must be a BodyPose, not {brief(pose)}")
    return np.array([*np.multiply(pose.shift, hips), *pose.angles.values()])


def pose_of(values: Array, hips: float) -> BodyPose:
    """Return the pose that a row of values holds."""
    angles = dict(zip(JOINTS, values[3:].tolist(), strict=True))
    return BodyPose(angles, as_vector(values[:3] / hips))
