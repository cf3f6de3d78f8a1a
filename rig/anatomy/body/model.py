"""One body as a skeleton: its proportions, stood upright, on the joints of the table.

Characters rest in any pose. The skeleton's own zero is one stance for all, and each segment's
``fit`` takes it there from the rest pose, so that an angle means the same on every body.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import radians

import numpy as np

from ...kinematics.axis import Axis
from ...kinematics.skeleton import Segment, Skeleton
from ...kinematics.transforms import Array, frame, inverse, smoothstep, transform_points, unit
from ..hand.model import SIDES
from .pose import COLUMNS, BodyPose, values_of
from .table import (
    ARM,
    CENTRES,
    FORWARD,
    FREE,
    LEFT,
    LEG,
    MASSES,
    PARENTS,
    RANGES,
    SEXES,
    SHARES,
    SPINE,
    TRUNK,
    UP,
    Ranges,
    Sex,
    kind_of,
    sided,
)

MARKS = {
    "crown": "head",
    **{f"{mark}.{side}": f"hand.{side}" for side in SIDES for mark in ("fingertip", "dorsum")},
    **{f"heel.{side}": f"foot.{side}" for side in SIDES},
    **{f"toe_tip.{side}": f"toes.{side}" for side in SIDES},
}
"""Points that are no joints, with the segment of each. The dorsum is off the back of a wrist."""

_CLEARLY_BENT = radians(12), radians(25)
"""Below this, a limb's bend at rest may be a knock knee or a carrying angle, and not its hinge."""


@dataclass(frozen=True, eq=False)
class Build:
    """A body's proportions, at rest and in body space."""

    points: Mapping[str, Array]
    """The head of every segment, and the marks."""
    girths: Mapping[str, Array]
    """Each segment's half width and half depth, and how far before the bone its flesh lies."""
    present: frozenset[str]
    """The segments that have a bone. The others are stiff."""
    sex: Sex = "MALE"


@dataclass(frozen=True, eq=False)
class BodyModel:
    """A build, with the ranges that have been narrowed."""

    build: Build
    narrowed: Ranges = field(default_factory=dict)

    @cached_property
    def fits(self) -> dict[str, Array]:
        """The (4, 4) motion of each segment from rest to the stance."""
        return _fits(self.build)

    @cached_property
    def points(self) -> dict[str, Array]:
        """The heads and the marks in the stance."""
        return {
            name: transform_points(self.fits[MARKS.get(name, name)], point)
            for name, point in self.build.points.items()
        }

    @cached_property
    def skeleton(self) -> Skeleton:
        """The stance. An axis is named after its segment and its joint: ``head/neck_bend``."""
        return Skeleton(tuple(map(self._segment, PARENTS)))

    @cached_property
    def shares(self) -> Array:
        """(values, axes): how far each value turns each axis."""
        shares = np.zeros((3 + len(COLUMNS), len(self.skeleton.axes)))
        for number, name in enumerate(self.skeleton.axes):
            segment, _, joint = name.partition("/")
            shares[COLUMNS[joint], number] = self._share(segment)
        return shares

    @cached_property
    def limits(self) -> Array:
        """(2, values): the low and the high ends. A joint that has no bone stays at zero."""
        limits: Array = np.repeat([[-np.inf], [np.inf]], len(self.shares), axis=1)
        for name, column in COLUMNS.items():
            if name not in FREE:
                ends = self.narrowed.get(name, RANGES[name])
                limits[:, column] = ends if self.shares[column].any() else 0
        return limits

    @cached_property
    def masses(self) -> dict[str, tuple[float, Array]]:
        """Each heavy segment's share of the body's mass, and its centre in the stance."""
        column, found = SEXES.index(self.build.sex), {}
        for segment in self.skeleton.segments:
            kind, _, side = segment.name.partition(".")
            if kind in MASSES:
                along = CENTRES.get(kind, (0.5, 0.5))[column]
                centre = segment.point(along) + FORWARD * self.build.girths[segment.name][2]
                if kind == "foot":
                    heel, tip = self.points[f"heel.{side}"], self.points[f"toe_tip.{side}"]
                    centre = heel + (tip - heel) * along + UP * segment.head[2] / 2
                found[segment.name] = MASSES[kind][column], centre
        whole = sum(mass for mass, _ in found.values())
        return {name: (mass / whole, centre) for name, (mass, centre) in found.items()}

    @property
    def hips(self) -> float:
        """The height of the hip joints in the stance."""
        return float(self.points["pelvis"][2])

    def values(self, pose: BodyPose) -> Array:
        """Return the values of a pose, within the ranges."""
        return self.clamped(values_of(pose, self.hips))

    def clamped(self, values: Array) -> Array:
        """Return values within the ranges."""
        return np.asarray(np.clip(values, *self.limits))

    def motions(self, values: Array) -> Array:
        """Return the (..., segments, 4, 4) motions from the stance to (..., values) poses."""
        motions = self.skeleton.motions(values @ self.shares)
        motions[..., :3, 3] += values[..., None, :3]
        return motions

    def located(self, motions: Array, name: str) -> Array:
        """Return where motions put a segment's head, or a mark."""
        segment = self.skeleton.index[MARKS.get(name, name)]
        return transform_points(motions[..., segment, :, :], self.points[name])

    def centre_of_mass(self, motions: Array) -> Array:
        """Return the (..., 3) centre of the whole body."""
        own = motions[..., [self.skeleton.index[name] for name in self.masses], :, :]
        masses, centres = map(np.array, zip(*self.masses.values(), strict=True))
        return np.asarray(masses @ transform_points(own, centres))

    def _share(self, name: str) -> float:
        group = next((each for each in (SPINE, ("neck", "head")) if name in each), None)
        if group is None:
            return 1.0
        return SHARES[name] / sum(SHARES[each] for each in group if each in self.build.present)

    def _segment(self, name: str) -> Segment:
        kind, _, side = name.partition(".")
        head, tail = self.points[name], self.points[_tail_of(name)]
        along, joints = _joint_directions(kind, LEFT if side != "R" else -LEFT, tail - head)
        first = next(np.cross(a, b) for a, b in joints.values() if abs(a @ along) > 0.9)
        rest = frame(head, x=np.cross(along, np.cross(first, along)), y=along)
        axes = []
        for joint, (one, other) in joints.items() if name in self.build.present else ():
            joint, share = f"{joint}.{side}" if side else joint, self._share(name)
            parts = np.cross(one, other) @ rest[:3, :3]
            nearest = np.abs(parts).argmax()
            low, high = np.multiply(self.narrowed.get(joint, RANGES[joint]), share)
            direction = rest[:3, nearest] * np.sign(parts[nearest])
            axes.append(Axis(f"{name}/{joint}", head, direction, along, low, high))
        length = max(abs(float((tail - head) @ along)), 1e-3)
        return Segment(name, PARENTS[name], rest, length, tuple(axes))


def _tail_of(name: str) -> str:
    kind, _, side = name.partition(".")
    chains = (*TRUNK, "crown"), (*ARM, "fingertip"), (*LEG, "toe_tip")
    after = next(chain[chain.index(kind) + 1] for chain in chains if kind in chain)
    return f"{after}.{side}" if side else after


def _joint_directions(
    kind: str, out: Array, span: Array
) -> tuple[Array, dict[str, tuple[Array, Array]]]:
    """Return a segment's direction, and its joints in order, as directions from and towards."""
    down = -UP
    if kind in TRUNK:
        bend, side, twist = (UP, FORWARD), (UP, LEFT), (FORWARD, LEFT)
        if kind == "pelvis":
            return UP, {"pelvis_turn": twist, "pelvis_bend": bend, "pelvis_side": side}
        joint = "spine" if kind in SPINE else "neck"
        return UP, {f"{joint}_bend": bend, f"{joint}_side": side, f"{joint}_twist": twist}
    if kind == "clavicle":
        along = unit(span + out * 1e-6)
        return along, {"clavicle_lift": (along, UP), "clavicle_forward": (along, FORWARD)}
    if kind in ("foot", "toes"):
        along = unit(span * (1, 1, 0) + FORWARD * 1e-6)
        if kind == "toes":
            return along, {"toes_bend": (along, UP)}
        return along, {"ankle_bend": (along, UP), "ankle_side": (down, -out)}
    inwards = FORWARD, -out
    limbs = {
        # The two directions in which these three axes lock lie outside the shoulder's range.
        "upper_arm": {
            "shoulder_raise": (down, FORWARD + out),
            "shoulder_swing": (down, FORWARD - out),
            "shoulder_twist": inwards,
        },
        "forearm": {"elbow_bend": (down, FORWARD), "forearm_twist": inwards},
        "hand": {"wrist_bend": (down, -out), "wrist_side": (down, FORWARD)},
        "thigh": {"hip_bend": (down, FORWARD), "hip_spread": (down, out), "hip_twist": inwards},
        "shin": {"knee_bend": (down, -FORWARD)},
    }
    return down, limbs[kind]


def _fits(build: Build) -> dict[str, Array]:
    """Hang the limbs straight down, and stand the body so that its ankles keep their height."""
    points, rotations = build.points, {name: np.eye(3) for name in PARENTS}
    for side, out in (("L", LEFT), ("R", -LEFT)):
        for names, bend_direction in (
            (sided(ARM[1:], side), FORWARD),
            (sided(LEG[:3], side), -FORWARD),
        ):
            upper, lower = unit(np.diff([points[name] for name in names], axis=0))
            hinge = _hinge(upper, lower, bend_direction)
            rotations[names[0]] = _rotation_between(
                upper, hinge, -UP, np.cross(-UP, bend_direction)
            )
            rotations[names[1]] = _rotation_between(
                lower, hinge, -UP, np.cross(-UP, bend_direction)
            )
        wrist, tip, back = (points[name] for name in sided(("hand", "fingertip", "dorsum"), side))
        forearm, hand = sided(ARM[2:], side)
        rotations[forearm] = rotations[hand] = _rotation_between(
            wrist - points[forearm], back - wrist, -UP, out
        )
        if hand in build.present:
            rotations[hand] = _rotation_between(tip - wrist, back - wrist, -UP, out)
    fits: dict[str, Array] = {}
    for name, parent in PARENTS.items():
        head = transform_points(fits[parent], points[name]) if parent else points[name]
        fits[name] = np.eye(4)
        fits[name][:3] = np.column_stack([rotations[name], head - rotations[name] @ points[name]])
    sunk = np.mean([fit[2, 3] for name, fit in fits.items() if kind_of(name) == "foot"])
    for fit in fits.values():
        fit[2, 3] -= sunk
    return fits


def _hinge(upper: Array, lower: Array, bend_direction: Array) -> Array:
    """Return the axis of an elbow or a knee at rest, which usually bends the limb one way."""
    usual = unit(np.cross(upper, bend_direction + UP * (upper @ bend_direction)))
    seen = np.cross(upper, lower)
    trust = smoothstep(*_CLEARLY_BENT, np.arccos(np.clip(upper @ lower, -1, 1)))
    if seen @ usual < -0.5 * np.linalg.norm(seen):  # A limb that rests bent backwards.
        seen = -seen
    return unit(usual * (1 - trust) + unit(seen + 1e-12) * trust)


def _rotation_between(along: Array, aside: Array, new_along: Array, new_aside: Array) -> Array:
    old, new = (frame(UP, x=x, y=y) for x, y in ((along, aside), (new_along, new_aside)))
    return np.asarray((new @ inverse(old))[:3, :3])
