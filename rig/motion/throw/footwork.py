"""Where the feet go in a throw, and the inverse kinematics that keeps them there.

``styled_feet`` retargets a style's feet to a body, and pins each to a footprint while it is
planted. ``stepping`` adds the steps into and out of the style. ``stand_on`` solves the legs
analytically within their ranges, and moves the pelvis until each planted foot is on its place. A
planted foot rotates about its ball.

Places are (2, n, 3) in throw space, for the left and the right foot at n times. Angles are (2, n)
radians.

The legs' points and the knees' analytic IK are from Fradet et al., sections 2.1 and 2.2. The
footprints, the added steps and the moving of the pelvis are our own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, radians

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import LEFT, UP, sided
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import (
    Array,
    rotated,
    rotation,
    smoothstep,
    transform_points,
    unit,
    wrapped,
)
from ...solvers.body.analytic_ik import Posing
from .style import Half, leg_length

_Spans = Sequence[tuple[float, float]]
_HEADING, _PITCH = 3, 4
"""Columns of a foot's state, after the three coordinates of its ball."""

# Tuning, by eye unless a source is given. Plain lengths are in body space.
_NEAR = 0.15, radians(35)
"""A foot that stands this near to a style's first footprint, in leg lengths, stays where it is."""
_FACING, _ANY = radians(50), (0.6, radians(100))
"""The same in a style that takes no step, as long as the two feet together face so nearly ahead."""
_SAME_HEIGHT = 0.02
"""Such a foot also keeps its height, if that is this near to the floor."""
_LEAVING = 0.01, 0.04
"""The heights between which a posed foot goes from planted to free."""
_STEEP = 0.9
"""The sine of the pitch from which a foot takes its heading from the knee."""
_KNEE_POLE = 10
"""The weight of the style's knee against the foot's direction, in the pole of a free leg."""
_STRIDE, _NO_STEP = (0.8, radians(75)), 0.02
"""The longest step, in leg lengths and in yaw, and the share of it that needs no further one."""
_LIFT, _CLEAR = 0.08, 0.025
"""In leg lengths: the height of a step that we add, and the least of any."""
_LIFT_PER_LENGTH, _PITCH_PER_LIFT, _YAW_LEVER = 0.4, 3, 0.1
"""A short step's height; the heel's radians for each unit of that; a radian of yaw as a length."""
_TURNING, _STRAIGHT_STEP = 0.5, 0.2
"""The radians from which the inner foot leads, and the leg lengths of a straight step."""
_LETTING_GO, _BEARING = 0.045, 0.1
"""The seconds in which a foot leaves its footprint, and in which its leg gives up the weight."""
_BEARING_POWER, _PEELING = 4, 0.05
"""Bearing is this power of being planted. A foot peels off the floor from so much bearing on."""
ROUNDS, _ANKLE_ROUNDS, _TOLERANCE = 10, 4, 1e-3
"""The most iterations of the pelvis and of each leg, and the change that ends them."""


@dataclass(frozen=True, eq=False)
class Feet:
    """The left and the right foot at n times."""

    balls: Array
    """(2, n, 3)."""
    headings: Array
    pitches: Array
    """How far the heel is raised."""
    planted: Array
    """From 0 in the air to 1 on the floor."""
    bearing: Array
    """How much the pelvis gives way to a leg that cannot reach."""
    knees: Array
    """(2, n, 3): the direction of the knee of a free leg, if it has one of its own."""

    def at(self, times: slice | Array) -> "Feet":
        """Return the feet at some of the times."""
        return Feet(*(each[:, times] for each in vars(self).values()))

    def where(self, is_other: Array, other: "Feet") -> "Feet":
        """Return these feet, but some others at some of the times."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Feet(
            *(np.where(is_other[:, None] if a.ndim > 2 else is_other, b, a) for a, b in pairs)
        )


def pivots_of(model: BodyModel) -> Array:
    """Return the balls of the feet in the stance. A foot without toes rises on its tip."""
    has_toes = "toes.L" in model.build.present
    return np.array([model.points[f"{'toes' if has_toes else 'toe_tip'}.{s}"] for s in SIDES])


def feet_of(model: BodyModel, motions: Array) -> Feet:
    """Return the feet of a body whose segments have some motions."""
    motions = motions[[model.skeleton.index[f"foot.{side}"] for side in SIDES]]
    balls = transform_points(motions, pivots_of(model))[:, None]
    planted = 1 - smoothstep(*_LEAVING, balls[..., 2] - pivots_of(model)[:, 2:])
    return Feet(
        balls,
        *_angles(-motions[:, None, :3, 1]),
        planted,
        planted**_BEARING_POWER,
        np.zeros((2, 1, 3)),
    )


def styled_feet(model: BodyModel, lower: Half, times: Array, effort: float, standing: Feet) -> Feet:
    """Return a style's feet at its own (n,) times, on this body and with no slip.

    ``effort`` scales the steps, and ``standing`` has the feet before the throw.
    """
    count, feet = len(times), []
    is_facing = abs(np.angle(np.exp(1j * standing.headings).sum())) < _FACING
    near = np.multiply(_ANY if lower.stands and is_facing else _NEAR, (leg_length(model), 1))
    for number, side in enumerate(SIDES):
        contacts = lower.contacts[side]
        middles = [(start + end) / 2 for start, end in contacts]
        names = "root", *sided(("hip", "knee", "ankle", "toes"), side)
        points = lower.at(np.concatenate([times, [lower.span[0], *middles]]), names)
        states, knees = _retargeted_foot(model, number, points, effort)
        path, first, prints = states[:count], states[count], states[count + 1 :]
        shifts = np.zeros_like(prints)
        shifts[:, 2] = pivots_of(model)[number, 2] - prints[:, 2]
        for (start, _), footprint, shift in zip(contacts, prints, shifts, strict=True):
            if start <= lower.span[0]:
                place = np.append(footprint[:3], first[_HEADING])
                _shift_to_standing(shift, standing, number, place, near)
        path = path + _blended_shifts(shifts, contacts, times)
        planted = _pin(path, model, number, (prints + shifts)[:, :3], contacts, times)
        poles = _KNEE_POLE * effort * knees[:count]
        feet.append(
            (
                path[:, :3],
                path[:, _HEADING],
                path[:, _PITCH],
                planted,
                planted**_BEARING_POWER,
                poles,
            )
        )
    return Feet(*map(np.array, zip(*feet, strict=True)))


def _retargeted_foot(
    model: BodyModel, number: int, points: Mapping[str, Array], effort: float
) -> tuple[Array, Array]:
    """Return a foot's (n, 5) states on this body, and its knee's (n, 3) offsets from the leg."""
    side, pivot = SIDES[number], pivots_of(model)[number]
    hip, ankle = model.points[f"thigh.{side}"], model.points[f"foot.{side}"]
    along, toes = unit(points[f"ankle.{side}"]), unit(points[f"toes.{side}"])
    knees = points[f"knee.{side}"]
    knees = knees - along * (knees * along).sum(axis=1, keepdims=True)
    # A foot that points at the floor has its heading from the knee.
    steep = smoothstep(_STEEP, 1, -toes[:, 2:])
    ahead = unit((toes + steep * (unit(knees + 1e-9) - toes)) * (1, 1, 0) + 1e-9)
    headings, pitches = _angles(ahead)[0], np.arctan2(-toes[:, 2], (toes * ahead).sum(axis=1))

    spread = hip - model.points["pelvis"]
    balls = (points["root"] + points[f"ankle.{side}"] + UP) * leg_length(model) + ankle - spread
    balls += points[f"hip.{side}"] * np.linalg.norm(spread)
    balls += _foot_rotations(headings, pitches) @ (pivot - ankle)
    balls = pivot + effort * (balls - pivot)
    return np.column_stack([balls, effort * wrapped(headings), effort * pitches]), knees


def _shift_to_standing(
    shift: Array, standing: Feet, number: int, footprint: Array, near: Array
) -> None:
    """Change the (5,) shift of a first footprint, so that a foot that stands near it stays.

    The footprint is a place and a heading, and ``near`` a distance and an angle.
    """
    ball = standing.balls[number, 0]
    gap = np.append(ball[:2], standing.headings[number, 0]) - footprint[[0, 1, _HEADING]]
    if np.hypot(*gap[:2]) < near[0] and abs(gap[2]) < near[1]:
        shift[[0, 1, _HEADING]] = gap
        height = ball[2] - footprint[2]
        if abs(height - shift[2]) < _SAME_HEIGHT:
            shift[2] = height


def _blended_shifts(shifts: Array, contacts: _Spans, times: Array) -> Array:
    """Return (n, 5) shifts, which pass from one footprint's to the next while the foot is up."""
    blended, last_end = np.zeros((len(times), 5)), None
    for (start, end), shift in zip(contacts, shifts, strict=True):
        share = 1.0 if last_end is None else smoothstep(last_end, start, times)[:, None]
        blended, last_end = blended + share * (shift - blended), end
    return blended


def _pin(
    path: Array, model: BodyModel, number: int, places: Array, contacts: _Spans, times: Array
) -> Array:
    """Hold a foot's (n, 5) path on its (contacts, 3) places, and off the floor between them.

    The path is changed in place. Return how firmly the foot is planted at each time.
    """
    planted = np.zeros(len(times))
    for start, end in contacts:
        planted = np.maximum(planted, _during(start, end, _BEARING, times))
    clearance = _CLEAR * leg_length(model) * np.sqrt(1 - planted)
    path[:, 2] = np.maximum(path[:, 2], pivots_of(model)[number, 2] + clearance)
    for (start, end), place in zip(contacts, places, strict=True):
        share = _during(start, end, _LETTING_GO, times)
        rises_first = 1 - (1 - share[:, None]) ** np.array([3, 3, 1])
        path[:, :3] += rises_first * (place - path[:, :3])
    path[:, _PITCH] -= planted * np.minimum(path[:, _PITCH], 0)
    return planted


def steps_between(model: BodyModel, one: Feet, other: Feet) -> int:
    """Return how many steps each foot takes from one stance to another."""
    distance = np.linalg.norm(other.balls - one.balls, axis=2).max() / leg_length(model)
    yaw = np.abs(wrapped(other.headings - one.headings)).max()
    return ceil(float(max(distance / _STRIDE[0], yaw / _STRIDE[1])) - _NO_STEP)


def stepping(model: BodyModel, one: Feet, other: Feet, yaw: float, shares: Array) -> Feet:
    """Return feet that step in turn from one stance to another, while the body turns by ``yaw``."""
    count, leg = max(steps_between(model, one, other), 1), leg_length(model)
    swings = yaw + wrapped(other.headings - one.headings - yaw)
    centres = [each.balls.mean(axis=0) for each in (one, other)]
    before, after = one.balls - centres[0], (other.balls - centres[1]) @ rotation(UP, yaw)
    travel = (centres[1] - centres[0])[0]
    leader = int(yaw < 0) if abs(yaw) > _TURNING else int((before[:, 0] @ travel).argmax())
    beats = smoothstep(0, 1, shares) * 0.5 + shares * 0.5
    beats = np.clip(2 * count * beats - (np.arange(2) != leader)[:, None], 0, 2 * count - 1)
    swing = np.minimum(beats % 2, 1)
    gone = (beats // 2 + smoothstep(0, 1, swing)) / count
    balls = centres[0] + gone[..., None] * travel
    balls = balls + rotated(rotation(UP, yaw * gone), before + gone[..., None] * (after - before))
    lengths = np.linalg.norm(other.balls - one.balls, axis=2) + _YAW_LEVER * np.abs(swings)
    straight = one.balls + gone[..., None] * (other.balls - one.balls)
    balls = straight + smoothstep(0, _STRAIGHT_STEP * leg, lengths)[..., None] * (balls - straight)
    lifts = np.minimum(_LIFT_PER_LENGTH * lengths, _LIFT * leg) * np.sin(np.pi * swing) ** 2
    balls[..., 2] += lifts
    share = smoothstep(0, 1, shares)
    pitches, planted = (
        a + share * (b - a) for a, b in ((one.pitches, other.pitches), (one.planted, other.planted))
    )
    knees = one.knees + share[:, None] * (other.knees - one.knees)
    planted = planted * (1 - smoothstep(0, _LIFT * leg, lifts))
    return Feet(
        balls,
        one.headings + gone * swings,
        pitches + _PITCH_PER_LIFT * lifts,
        planted,
        planted**_BEARING_POWER,
        knees,
    )


def stand_on(posing: Posing, feet: Feet, rounds: int = ROUNDS) -> Array:
    """Solve the legs, and move the pelvis where a planted one is too short or too stiff.

    Return how far each (2, n) foot is still from its place.
    """
    model, values = posing.model, posing.values
    pelvis = posing.rotation_of("pelvis", np.eye(3))
    hips, ankles = (
        np.array([model.points[f"{name}.{side}"] for side in SIDES]) for name in ("thigh", "foot")
    )
    soles, lengths = pivots_of(model) - ankles, np.linalg.norm(hips - ankles, axis=1)[:, None]
    hips = model.points["pelvis"] + rotated(pelvis, (hips - model.points["pelvis"])[:, None])
    rotations = _foot_rotations(feet.headings, feet.pitches)
    legs = feet.balls - rotated(rotations, soles[:, None]) - hips - values[:, :3]
    tallest = np.sqrt(np.maximum(lengths**2 - (legs[..., :2] ** 2).sum(axis=2), lengths**2 / 4))
    values[:, 2] -= (feet.bearing * np.maximum(-legs[..., 2] - tallest, 0)).max(axis=0)

    given, places = np.zeros_like(feet.balls), feet.balls.copy()
    # A foot that is leaving the floor and cannot keep its place rises, so as not to scrape.
    peeling = (1 - feet.bearing**2) * smoothstep(0, _PEELING, feet.bearing)
    for left in reversed(range(rounds)):
        balls = places - hips - values[:, :3]
        misses = np.array([_leg(posing, n, pelvis, feet, balls[n]) for n in range(len(SIDES))])
        more = feet.bearing[..., None] ** 2 * (given + misses) - given
        lifts = peeling * np.linalg.norm(misses, axis=2)
        if not left or max(np.abs(more).max(), lifts.max() / 2) < _TOLERANCE:
            break
        places[..., 2] += lifts
        given += more
        values[:, :3] += more.sum(axis=0)
    return np.asarray(np.linalg.norm(misses, axis=2))


def _leg(posing: Posing, number: int, pelvis: Array, feet: Feet, ball: Array) -> Array:
    """Send a foot's ball from its hip, and return the miss. A stiff ankle lifts the heel."""
    model, side, planted = posing.model, SIDES[number], feet.planted[number][:, None]
    hip, knee, ankle = (model.points[f"{name}.{side}"] for name in ("thigh", "shin", "foot"))
    foot, sole = (
        _foot_rotations(feet.headings[number], feet.pitches[number]),
        pivots_of(model)[number] - ankle,
    )
    # An ankle cannot twist, so a foot keeps its heading only under its knee.
    pole = -foot[..., 1] + (1 - planted) * feet.knees[number]
    for _ in range(_ANKLE_ROUNDS):
        last, (thigh, shin, foot) = foot, posing.leg(side, pelvis, pole, ball - foot @ sole, foot)
        if (planted * np.abs((foot - last) @ sole)).max() < _TOLERANCE:
            break
    posing.put(f"toes_bend.{side}", planted[:, 0] * np.arcsin(foot[:, 2, 1]))
    return np.asarray(ball - thigh @ (knee - hip) - shin @ (ankle - knee) - foot @ sole)


def _angles(forwards: Array) -> tuple[Array, Array]:
    x, y, z = np.moveaxis(forwards, -1, 0)
    return np.arctan2(x, -y), np.arctan2(-z, np.hypot(x, y))


def _foot_rotations(headings: Array, pitches: Array) -> Array:
    return np.asarray(rotation(UP, headings) @ rotation(LEFT, pitches))


def _during(start: float, end: float, fade: float, times: Array) -> Array:
    return np.asarray(smoothstep(start - fade, start, times) - smoothstep(end, end + fade, times))
