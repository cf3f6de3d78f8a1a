"""Where a body can meet a prop that flies past, and how it has to stretch for that.

The arms alone cover a region before the shoulders. What lies outside it is made up by the rest of
the body: a lean, a crouch, or steps. That is a fixed-point iteration, for many moments of the
flight at once, and the cheapest moment wins.

Poses are (moments, values) in body space. Chest space has its origin between the shoulders, and is
turned about the vertical as the chest is. The place of the meeting is the median of 27 catches of
the CMU Graphics Lab's database. The method is our own.
"""

from dataclasses import dataclass, fields, replace
from math import radians
from typing import Any

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import FORWARD, LEFT, UP
from ...anatomy.hand.model import SIDES, Side
from ...kinematics.transforms import Array, rotated, rotation, wrapped
from ...solvers.body.analytic_ik import Posing
from .carriage import outwards
from .style import arm_length

_MEETING, _BULK = (0.4, 0.09), 0.7
"""How far before the shoulders and above them a prop's centre is met, and by how much of its radius
further ahead. The wrists are then 0.34 before them, and level."""

# By eye. Lengths are in body space, for an arm of the usual length.
_USUAL_ARM, _PAST_THE_WRIST = 0.57, 0.42
"""And the share of the hand's length at which a prop lies."""
_EASY, _UTMOST = 0.9, 0.985
"""The shares of its length to which an arm is stretched."""
_ASIDE = {1: (-0.05, 0.17, 0.5), 2: (-0.13, 0.0, 0.13)}
"""For one hand and for two: the least, the usual and the most to the first hand's side."""
_AHEAD, _OVERHEAD, _LOWEST = (0.24, 0.54), (0.25, 0.45, 0.2), -0.42
"""The range before the shoulders; the heights over which its start shrinks, and to what; and the
lowest place without a crouch."""
_CRAMPED = 0.09
"""How much nearer or further across a prop can still be caught."""
_TWIST, _TWIST_SHARE, _TURN, _BEHIND = radians(28), 0.6, radians(55), radians(100)
"""The most twist towards a prop, and its share; the bearing from which the feet turn, and from
which nothing can be caught without that."""
_LEANS, _LEVER = np.array([(-0.19, -0.08), (0.19, 0.26)]), 0.33
"""The least and the most of a lean to the left and forwards, and its length for each radian."""
_CROUCH = 0.44, 0.17, radians(42), radians(16)
"""At its deepest: the drop of the hips and their retreat, and the pelvis's and the spine's bend."""
_CROUCH_GAIN, _STEP_FROM, _STEPPED = 0.7, 0.17, 0.85
"""How far that lowers the shoulders; the stretch from which a body steps, and the steps' share."""
PACE, STARTING, _FARTHEST = 1.5, 0.4, 2.0
"""The lengths that steps cover in a second, the seconds that they take to start, and their most."""
_ROUNDS, _DROPPING = 6, 1.0
"""A prop that moves along the floor more slowly comes from no direction."""
_SCALES = np.array([0.3, 0.11, 0.45])
"""The distances from the usual meeting that cost 1: aside, ahead and in height."""
_COSTS = {"stepping": 3.0, "step": 12.0, "lean": 60.0, "crouch": 10.0}


@dataclass(frozen=True, eq=False)
class Stretch:
    """What a body does besides raising its arms. Each array has a row for each moment."""

    step: Array
    """(3,): along the floor."""
    turn: Array
    """Of the whole body, by those steps."""
    twist: Array
    lean: Array
    """(2,): how far the shoulders go to the left, and forwards."""
    crouch: Array
    """From 0 to 1."""

    def at(self, rows: Any) -> "Stretch":
        """Return some of the moments."""
        return Stretch(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def is_stepping(self) -> Any:
        """Whether the feet move."""
        return self.step.any(axis=-1) | (self.turn != 0)

    def applied(self, model: BodyModel, values: Array) -> Array:
        """Return poses with the stretch. The legs are left to follow."""
        posing, (drop, retreat, tip, bend) = Posing(model, model.limits, values.copy()), _CROUCH
        posing.values[:, COLUMNS["pelvis_turn"]] += self.turn
        ahead = rotation(UP, posing.values[:, COLUMNS["pelvis_turn"]]) @ FORWARD
        posing.values[:, :3] += self.step - self.crouch[:, None] * (drop * UP + retreat * ahead)
        changes = {
            "pelvis_bend": tip * self.crouch,
            "spine_bend": bend * self.crouch + self.lean[:, 1] / _LEVER,
            "spine_side": self.lean[:, 0] / _LEVER,
            "spine_twist": self.twist,
        }
        for joint, change in changes.items():
            own, (low, high) = values[:, COLUMNS[joint]], model.limits[:, COLUMNS[joint]]
            ends = np.minimum(low, own), np.maximum(high, own)
            posing.values[:, COLUMNS[joint]] = np.clip(own + change, *ends)
        return posing.values


def chest_of(model: BodyModel, values: Array, motions: Array) -> tuple[Array, Array]:
    """Return the (n, 3) origins of chest space, and its (n, 3, 3) rotations."""
    middles = np.mean([model.located(motions, f"upper_arm.{side}") for side in SIDES], axis=0)
    headings = values[:, COLUMNS["pelvis_turn"]] + values[:, COLUMNS["spine_twist"]]
    return middles, rotation(UP, headings)


def arm_scale(model: BodyModel) -> float:
    """Return the length of a body's arms against the usual one."""
    return arm_length(model, "R") / _USUAL_ARM


def usual_meeting(model: BodyModel, sides: tuple[Side, ...], radius: float) -> Array:
    """Return where some hands like to meet a prop, in chest space."""
    aside = outwards(sides[0]) * _ASIDE[len(sides)][1]
    place = (aside * LEFT + _MEETING[0] * FORWARD + _MEETING[1] * UP) * arm_scale(model)
    return np.asarray(place + _BULK * radius * FORWARD)


@dataclass(frozen=True, eq=False)
class Passing:
    """A prop at some moments, and the body as it plays then without the catch."""

    values: Array
    places: Array
    velocities: Array
    """(moments, 3), against the shoulders."""
    seconds: Array
    """How long the body has had by then, at the pace of one of 1.75 m."""
    radius: float


@dataclass(frozen=True, eq=False)
class Chances:
    """How some hands would meet a prop at each moment."""

    sides: tuple[Side, ...]
    stretch: Stretch
    misses: Array
    """By how much they fall short."""
    costs: Array
    is_behind: Any


def chances(model: BodyModel, passing: Passing, sides: tuple[Side, ...], free: set[str]) -> Chances:
    """Return those of a body that may use its ``free`` "trunk", "legs" and "steps"."""
    values, count = passing.values, len(passing.values)
    x, y, _ = passing.velocities.T
    facing = values[:, COLUMNS["pelvis_turn"]] + values[:, COLUMNS["spine_twist"]]
    bearings = wrapped(np.arctan2(-x, y) - facing) * (np.hypot(x, y) > _DROPPING)
    travels = np.clip(PACE * (passing.seconds - STARTING), 0, _FARTHEST) * ("steps" in free)
    turns = bearings * ((np.abs(bearings) > _TURN) & (travels > np.abs(bearings) / np.pi * 0.9))
    twists = np.clip(_TWIST_SHARE * (bearings - turns), -_TWIST, _TWIST) * ("trunk" in free)
    none = np.zeros((count, 3))
    stretch, needed = Stretch(none, turns, twists, none[:, :2], none[:, 0]), none.copy()
    hips, is_stepping = rotation(UP, values[:, COLUMNS["pelvis_turn"]] + turns), turns != 0
    for left in reversed(range(_ROUNDS)):
        posed = stretch.applied(model, values)
        middles, chests = chest_of(model, posed, model.motions(posed))
        local = rotated(chests, passing.places - middles, back=True)
        excess = local - _comfortable(model, local, sides, passing.radius, _EASY)
        if not left or np.abs(excess).max() < 0.005:
            break
        crouch = np.clip(stretch.crouch - excess[:, 2] / _CROUCH_GAIN, 0, "legs" in free)
        needed += rotated(chests, excess * (1, 1, 0))
        lengths = np.linalg.norm(needed, axis=1) + 1e-9
        is_stepping |= (lengths > _STEP_FROM) & (travels > _STEP_FROM) & (left > 1)
        steps = needed * (is_stepping * np.minimum(_STEPPED, travels / lengths))[:, None]
        leans = rotated(hips, needed - steps, back=True)[:, :2] * (1, -1)
        leans = np.clip(leans, *_LEANS) * ("trunk" in free)
        stretch = replace(stretch, step=steps, lean=leans, crouch=crouch)
    reached = _comfortable(model, local, sides, passing.radius, _UTMOST)
    costs = (((local - usual_meeting(model, sides, passing.radius)) / _SCALES) ** 2).sum(axis=1)
    costs += _COSTS["stepping"] * is_stepping + _COSTS["crouch"] * stretch.crouch**2
    costs += sum(
        _COSTS[name] * (getattr(stretch, name) ** 2).sum(axis=1) for name in ("step", "lean")
    )
    is_behind = np.abs(bearings - turns) > _BEHIND
    return Chances(sides, stretch, np.linalg.norm(local - reached, axis=1), costs, is_behind)


def _comfortable(
    model: BodyModel, places: Array, sides: tuple[Side, ...], radius: float, share: float
) -> Array:
    """Return the nearest places of chest space that arms reach with some share of their length."""
    scale, out, slack = arm_scale(model), outwards(sides[0]), _CRAMPED * (share > _EASY)
    length = share * arm_length(model, sides[0]) + _PAST_THE_WRIST * model.skeleton["hand.R"].length
    least, _, most = np.multiply(_ASIDE[len(sides)], scale)
    aside = np.clip(out * places[:, 0], least - 2 * slack, most + 2 * slack)
    half = abs(float(model.points[f"upper_arm.{sides[0]}"][0]))
    across = np.abs(aside - half) if len(sides) == 1 else np.abs(np.abs(aside) + half - radius)
    chest = float(model.build.girths["spine_3"][1:].sum())
    front = min(max(_AHEAD[0] * scale, chest + radius + 0.1), 0.8 * length) - slack
    near = np.interp(places[:, 2], _OVERHEAD[:2], (front, _OVERHEAD[2] - slack))
    tallest = np.sqrt(np.maximum(length**2 - across**2 - near**2, 0))
    up = np.clip(
        places[:, 2], -tallest if slack else np.maximum(_LOWEST * scale, -tallest), tallest
    )
    far = np.sqrt(np.maximum(length**2 - across**2 - up**2, near**2))
    ahead = np.clip(
        -places[:, 1], near, np.maximum(np.minimum(far, _AHEAD[1] * scale + 3 * slack), near)
    )
    return np.column_stack([out * aside, -ahead, up])
