"""The parts that can reach, and the body's flesh as spheres and capsules."""

from dataclasses import dataclass

import numpy as np

from ...errors import unknown
from ...kinematics.transforms import Array, unit
from ..hand.model import SIDES, Side
from .model import BodyModel
from .table import FORWARD, LEFT, SPINE, UP, sided

PARTS = {
    "HAND": "The point on which the thumb and the fingers close",
    "FINGERTIP": "The tip of the straight middle finger",
    "WRIST": "The wrist's joint",
    "ELBOW": "The elbow's joint",
    "HEAD": "The forehead",
    "KNEE": "The knee's joint, standing on the other foot",
    "FOOT": "The tip of the toes, standing on the other foot",
}
_GRASP = 0.62, 0.2
"""In lengths of the hand: from the wrist, and off the palm."""


@dataclass(frozen=True, eq=False)
class Effector:
    """A part that reaches, in the stance."""

    segment: str
    point: Array
    directions: Array
    """(2, 3): the directions in which it points, and in which its palm, sole or front faces."""
    limb: str | None
    """The first segment of its limb."""


@dataclass(frozen=True, eq=False)
class Capsule:
    """Some flesh in the stance. A sphere has both ends alike."""

    segment: str
    start: Array
    end: Array
    radius: float


def checked_part(part: object, side: object) -> tuple[str, Side]:
    """Return the names of a part and a side, or refuse them."""
    if not isinstance(part, str) or part.upper() not in PARTS:
        raise unknown("part", part, PARTS)
    if not isinstance(side, str) or side not in SIDES:
        raise unknown("side", side, SIDES)
    return part.upper(), "L" if side == "L" else "R"


def effector_of(model: BodyModel, part: str, side: Side) -> Effector:
    """Return one of the ``PARTS``."""
    points, inwards = model.points, -LEFT if side == "L" else LEFT
    arm, elbow, hand, tip = sided(("clavicle", "forearm", "hand", "fingertip"), side)
    thigh, knee, foot, toe = sided(("thigh", "shin", "foot", "toe_tip"), side)
    if part == "HEAD":
        _, depth, ahead = model.build.girths["head"]
        brow = model.skeleton["head"].point(0.5) + FORWARD * (depth + ahead)
        return Effector("head", brow, np.array([UP, FORWARD]), None)
    if part == "KNEE":
        return Effector(thigh, points[knee], np.array([-UP, FORWARD]), thigh)
    if part == "FOOT":
        return Effector(foot, points[toe], np.array([FORWARD, -UP]), thigh)
    if part == "ELBOW":
        return Effector(f"upper_arm.{side}", points[elbow], np.array([-UP, FORWARD]), arm)
    span = points[tip] - points[hand]
    grasp = points[hand] + span * _GRASP[0] + inwards * np.linalg.norm(span) * _GRASP[1]
    point = {"HAND": grasp, "FINGERTIP": points[tip], "WRIST": points[hand]}[part]
    return Effector(hand, point, np.array([-UP, inwards]), arm)


def eyes_of(model: BodyModel) -> tuple[Array, Array]:
    """Return the point between the eyes, and their direction at ease: a little down."""
    _, depth, ahead = model.build.girths["head"]
    eyes = model.skeleton["head"].point(0.3) + FORWARD * (0.8 * depth + ahead)
    return eyes, unit(FORWARD - 0.15 * UP)


def probes_of(model: BodyModel, limb: str) -> list[list[Capsule]]:
    """Return the spheres that fill a limb, in groups from its middle joint outwards."""
    kind, _, side = limb.partition(".")

    def sphere(name: str, along: float, share: float = 1.0) -> Capsule:
        name = f"{name}.{side}"
        centre = model.skeleton[name].point(along)
        return Capsule(name, centre, centre, share * float(model.build.girths[name][:2].min()))

    if kind == "thigh":
        heel = model.points[f"heel.{side}"]
        return [
            [sphere("thigh", 1, 0.7), sphere("shin", 0.5)],
            [sphere("shin", 1, 0.7), Capsule(f"foot.{side}", heel, heel, 0.0)],
            [sphere("toes", 1, 0.5)],
        ]
    hand = model.skeleton[f"hand.{side}"]
    palm = hand.point(0.55) + (-LEFT if side == "L" else LEFT) * hand.length * _GRASP[1] / 2
    return [
        [sphere("upper_arm", 0.6, 0.8), sphere("upper_arm", 1, 0.8)],
        [sphere("forearm", 0.5), sphere("forearm", 1, 0.8)],
        [Capsule(hand.name, palm, palm, 0.18 * hand.length), sphere("hand", 0.9, 0.8)],
    ]


def obstacles_of(model: BodyModel) -> list[Capsule]:
    """Return the trunk, the head and the legs."""
    found, skeleton, girths = [], model.skeleton, model.build.girths
    sections = [("pelvis", 0.1), *((name, 0.3) for name in SPINE)]
    for name, along in sections:
        width, depth, ahead = girths[name].tolist()
        centre, half = skeleton[name].point(along) + FORWARD * ahead, max(width - depth, 0) * LEFT
        found.append(Capsule(name, centre - half, centre + half, min(width, depth)))
    radius, head = float(girths["head"][:2].mean()), skeleton["head"]
    top = head.point(max(1 - radius / head.length, 0.3)) + FORWARD * girths["head"][2]
    found.append(Capsule("head", top - UP * min(0.6 * radius, 0.1), top, radius))
    for name in (each for side in SIDES for each in sided(("thigh", "shin"), side)):
        radius = 0.9 * float(girths[name][:2].mean())
        found.append(Capsule(name, skeleton[name].point(0.1), skeleton[name].tail, radius))
    return found
