"""A way of reaching: what stays planted, what must hold, and how far each joint may go."""

from dataclasses import dataclass
from math import degrees

import numpy as np

from ...errors import ReachError
from ...kinematics.transforms import Array
from .model import BodyModel
from .pose import COLUMNS
from .table import label_of

ROOTS = {
    "FEET": "The soles stay flat",
    "TOES": "The toes stay, and the heels may rise",
    "SEAT": "The hips stay on the seat, and the pelvis rolls on it",
    "PELVIS": "The pelvis stays as it sits",
}
CONSTRAINTS = {
    "BALANCE": "The centre of mass stays over the support",
    "CLEARANCE": "The limbs stay out of the body and above the floor",
    "GAZE": "The head turns to the target",
}


@dataclass(frozen=True)
class Strategy:
    """One strategy. Angles are in radians. docs/formats.md describes its file."""

    name: str
    description: str
    priority: float
    """The lowest is tried first."""
    enabled: bool
    seated: bool
    root: str
    constraints: frozenset[str]
    ranges: tuple[tuple[str, float, float], ...]
    posture: tuple[tuple[str, float], ...]
    """The angles at which it is most comfortable, where they are not those of standing at ease."""
    rise: tuple[float, float]
    """How far the hips may go up from where they stand or sit, in their standing heights."""
    colour: tuple[float, float, float]

    @property
    def label(self) -> str:
        """The name as an animator reads it."""
        return label_of(self.name).replace(" And ", " & ") if self.name.isupper() else self.name


def limits_of(strategy: Strategy, model: BodyModel) -> Array:
    """Return the (2, values) ends that a strategy and a body both allow, or name the clash."""
    limits = model.limits.copy()
    for joint, low, high in strategy.ranges:
        least, most = limits[:, COLUMNS[joint]]
        if low > most + 1e-6 or high < least - 1e-6:
            has = f"goes from {degrees(least):.0f}° to {degrees(most):.0f}°"
            has = has if model.shares[COLUMNS[joint]].any() else "has no bone"
            raise ReachError(
                f"{strategy.label} needs {label_of(joint)} from {degrees(low):.0f}° to "
                f"{degrees(high):.0f}°, but on this body it {has}"
            )
        limits[:, COLUMNS[joint]] = np.clip((low, high), least, most)
    return limits
