"""The body's segments and joints, with their ranges and masses.

Ranges are the AAOS's for the trunk and arms, and Rajagopal et al.'s (2016) for the legs. Masses and
their centres are de Leva's (1996). Body space has Z up from the floor, the face towards -Y and the
left hand towards +X, and is scaled to a stature of ``STATURE``.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import degrees, radians
from typing import Literal, TypeAlias

import numpy as np

from ...errors import BadValueError, brief, finite, unknown
from ..hand.model import SIDES

STATURE = 1.75
UP, FORWARD, LEFT = np.array([(0.0, 0, 1), (0, -1, 0), (1, 0, 0)])

Sex: TypeAlias = Literal["MALE", "FEMALE"]
SEXES: tuple[Sex, ...] = ("MALE", "FEMALE")
Ranges: TypeAlias = Mapping[str, tuple[float, float]]

SPINE = ("spine_1", "spine_2", "spine_3")
TRUNK = ("pelvis", *SPINE, "neck", "head")
ARM = ("clavicle", "upper_arm", "forearm", "hand")
LEG = ("thigh", "shin", "foot", "toes")


def sided(names: tuple[str, ...], side: str) -> tuple[str, ...]:
    """Return the names of some parts on one side."""
    return tuple(f"{name}.{side}" for name in names)


def kind_of(name: str) -> str:
    """Return the name of a segment or a joint without its side."""
    return name.partition(".")[0]


def label_of(name: str) -> str:
    """Return the name of a segment or a joint as an animator reads it."""
    kind, _, side = name.partition(".")
    return f"{kind.replace('_', ' ').title()} {side}".strip()


def _parents() -> dict[str, str | None]:
    parents = dict(zip(TRUNK, (None, *TRUNK), strict=False))
    for side in SIDES:
        for root, limb in ((SPINE[-1], sided(ARM, side)), ("pelvis", sided(LEG, side))):
            parents |= zip(limb, (root, *limb), strict=False)
    return parents


PARENTS = _parents()
"""Every segment, each after its parent."""


@dataclass(frozen=True)
class Joint:
    """One way in which the body turns. Zero is upright, with the arms hanging and the palms in."""

    low: float
    high: float
    meaning: str
    """What a positive angle does."""


_CENTRAL = {
    "pelvis_turn": Joint(-180, 180, "Turns the whole body to its left"),
    "pelvis_bend": Joint(-90, 90, "Tips the whole body forwards"),
    "pelvis_side": Joint(-90, 90, "Tips the whole body to its left"),
    "spine_bend": Joint(-25, 80, "Thoracolumbar flexion"),
    "spine_side": Joint(-35, 35, "Lateral flexion, to the left"),
    "spine_twist": Joint(-45, 45, "Axial rotation, to the left"),
    "neck_bend": Joint(-45, 45, "Cervical flexion"),
    "neck_side": Joint(-45, 45, "Lateral flexion, to the left"),
    "neck_twist": Joint(-60, 60, "Axial rotation, to the left"),
}
_PAIRED = {
    "clavicle_lift": Joint(-8, 35, "Elevation of the shoulder girdle"),
    "clavicle_forward": Joint(-20, 25, "Protraction of the shoulder girdle"),
    "shoulder_raise": Joint(-55, 150, "Elevation, midway between forwards and sideways"),
    "shoulder_swing": Joint(-75, 75, "Horizontal adduction: swings the arm across the chest"),
    "shoulder_twist": Joint(-85, 85, "Internal rotation"),
    "elbow_bend": Joint(0, 150, "Flexion"),
    "forearm_twist": Joint(-80, 80, "Pronation"),
    "wrist_bend": Joint(-70, 80, "Flexion"),
    "wrist_side": Joint(-30, 20, "Radial deviation"),
    "hip_bend": Joint(-30, 120, "Flexion"),
    "hip_spread": Joint(-30, 50, "Abduction"),
    "hip_twist": Joint(-40, 40, "Internal rotation"),
    "knee_bend": Joint(0, 140, "Flexion"),
    "ankle_bend": Joint(-50, 20, "Dorsiflexion"),
    "ankle_side": Joint(-25, 35, "Inversion"),
    "toes_bend": Joint(-30, 70, "Extension"),
}
JOINTS = _CENTRAL | {f"{name}.{side}": row for side in SIDES for name, row in _PAIRED.items()}
RANGES: Ranges = {name: (radians(row.low), radians(row.high)) for name, row in JOINTS.items()}
THROWING = {
    "shoulder_raise": (-55, 165),
    "shoulder_swing": (-84, 80),
    "shoulder_twist": (-125, 110),
}
"""In degrees. The forces of a throw take the shoulder beyond its clinical range."""
FREE = ("pelvis_turn", "pelvis_bend", "pelvis_side")
"""The turns of the whole body, which no joint limits."""

SHARES = {"spine_1": 0.4, "spine_2": 0.35, "spine_3": 0.25, "neck": 0.5, "head": 0.5}
"""The part that a segment takes of the joint that it shares with others."""

MASSES = {
    "pelvis": (11.17, 12.47),
    "spine_1": (8.165, 7.325),
    "spine_2": (8.165, 7.325),
    "spine_3": (15.96, 15.45),
    "head": (6.94, 6.68),
    "upper_arm": (2.71, 2.55),
    "forearm": (1.62, 1.38),
    "hand": (0.61, 0.56),
    "thigh": (14.16, 14.78),
    "shin": (4.33, 4.81),
    "foot": (1.37, 1.29),
}
"""Per cent of the body, for men and for women. The head has the neck's, the foot the toes'."""

CENTRES = {
    "head": (0.21, 0.25),
    "upper_arm": (0.577, 0.575),
    "forearm": (0.457, 0.456),
    "hand": (0.362, 0.343),
    "thigh": (0.410, 0.361),
    "shin": (0.446, 0.442),
    "foot": (0.442, 0.401),
}
"""The centre of mass along a segment, and from heel to toe in the foot. The rest have it midway."""


def joints_named(name: object) -> tuple[str, ...]:
    """Return the joint of a name, or both if it gives no side."""
    by_lower = {each.lower(): each for each in JOINTS}
    lower = name.lower() if isinstance(name, str) else ""
    if lower in by_lower:
        return (by_lower[lower],)
    if lower in _PAIRED:
        return tuple(f"{lower}.{side}" for side in SIDES)
    raise unknown("joint", name, JOINTS)


def checked_ranges(ranges: object, *, in_degrees: bool = False) -> dict[str, tuple[float, float]]:
    """Return the ranges that are narrower than anatomy's, in radians, or name the one at fault."""
    if not isinstance(ranges, Mapping):
        raise BadValueError(f"ranges must map joints to a low and a high end, not {brief(ranges)}")
    found = {}
    for given in sorted(ranges, key=lambda name: "." in str(name)):  # One side's own comes last.
        ends = ranges[given]
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise BadValueError(f"{brief(given)} needs a low and a high end, not {brief(ends)}")
        for name in joints_named(given):
            low, high = (finite(name, end) * (radians(1) if in_degrees else 1) for end in ends)
            found[name] = _narrowed(name, low, high)
    return {name: ends for name, ends in found.items() if not np.allclose(ends, RANGES[name])}


def _narrowed(name: str, low: float, high: float) -> tuple[float, float]:
    least, most = RANGES[name]
    asked = f"{name} from {degrees(low):.4g}° to {degrees(high):.4g}°"
    if name in FREE:
        raise BadValueError(f"{name} turns the whole body, and has no range")
    if low > high:
        raise BadValueError(f"{asked} has its low end above its high end")
    if low < least - 1e-5 or high > most + 1e-5:
        raise BadValueError(
            f"{asked} is beyond anatomy's {degrees(least):.0f}° to {degrees(most):.0f}°. "
            "A range can only be narrowed."
        )
    return min(max(low, least), most), max(min(high, most), least)
