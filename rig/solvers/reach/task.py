"""The prioritised IK problem of one body that reaches with one part by one strategy.

- Constraints: no gap to the furniture or between the limbs is negative, the centre of mass is over
  the support, and each planted foot keeps its place and rotation. The strategy chooses the limbs'
  gaps and the balance, and narrows the joints' ranges.
- Tasks: the part's point is on the target. If the problem is oriented, six more rows give its two
  directions.
- Soft tasks: the gaze is on the target, idle arms hang or lie in the lap, and the reaching elbow
  stays low.

All is in floor space and radians. A goal is the tasks' wanted values: (3,), or (9,) for
each effector.

A strategy as a set of constraints is from Rodríguez et al. 2003, section 3.1, Table 1. The three
priorities, the clearance and the arms' soft tasks are our own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...anatomy.body.collision_capsules import Effector, effector_of, eyes_of
from ...anatomy.body.comfort import LEVERS, STIFFNESS, at_ease
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.reach_strategy import Strategy, limits_of
from ...anatomy.body.support import Footing, support_of
from ...anatomy.body.table import FORWARD, LEFT, PARENTS, SPINE, UP
from ...anatomy.hand.model import SIDES, Side
from ...kinematics.linkage import Floats
from ...kinematics.transforms import Array, Indices, transform_points, unit
from ..body.clearance import Clearance
from ..body.jacobian import Row, WholeBody, direction_rows, foot_rows, measured, point_rows
from ..prioritised import PrioritisedProblem

_SPINE = [COLUMNS[f"spine_{name}"] for name in ("bend", "side", "twist")]

# Tuning, by eye unless a source is given.
ROTATION_LEVER = 0.1
"""A radian of the part's rotation counts as much as this distance."""
_FOCUS = 0.8
"""The gaze is a point this far before the eyes, which is drawn to the target."""
_GAZE, _HANG, _LAP, _LOW_ELBOW = 1.0, 0.3, 3.0, 0.03
"""The weights of the soft tasks."""
_RISING_ROOM = np.array([(-0.05, -0.2), (0.05, 0.0)])
"""The least and the most X and Y by which the hips leave a seat, in heights of the hips."""
_ON_TOES = 0.1
"""Toes that must bend by more radians than this carry the body alone."""
_LAP_ASIDE, _LAP_AHEAD, _LAP_ABOVE = 1.5, 0.45, 1.3
"""A hand in the lap: in offsets of the hip, in lengths of the thigh, and in its girths."""
_HANG_OUT = 0.16
"""The tangent of a hanging arm's angle from the vertical."""


@dataclass(frozen=True, eq=False)
class Setting:
    """Who reaches, how and with what."""

    model: BodyModel
    strategy: Strategy
    part: str
    side: Side
    footing: Footing
    held: Array | None = None
    """The values that stay as the shot has them, and NaN for the others."""
    played: Array | None = None
    """With legs that are held, the shot's whole pose. Its spine is then the one at ease."""
    clearance: Clearance | None = None
    hands: tuple[Effector, ...] = ()
    """What reaches in place of the part: a held prop, or both hands."""

    @cached_property
    def is_held(self) -> NDArray[np.bool_]:
        """Which values stay. If the first does, the legs have animation of their own."""
        return np.zeros(len(self.model.shares), bool) if self.held is None else ~np.isnan(self.held)

    def holds(self, joint: str) -> bool:
        """Whether a joint stays as the shot has it."""
        return bool(self.is_held[COLUMNS[joint]])

    @cached_property
    def effector(self) -> Effector:
        """The part that reaches."""
        return self.hands[0] if self.hands else effector_of(self.model, self.part, self.side)

    @property
    def effectors(self) -> tuple[Effector, ...]:
        """All that reaches."""
        return self.hands or (self.effector,)

    @cached_property
    def planted(self) -> list[str]:
        """The sides whose feet stay."""
        sides = () if self.is_held[0] else SIDES
        return [side for side in sides if self.effector.limb != f"thigh.{side}"]

    @cached_property
    def limits(self) -> Array:
        """The (2, values) ends of the body, the strategy and its root together."""
        model, strategy = self.model, self.strategy
        limits, hips = limits_of(strategy, model), at_ease(model, strategy, self.footing)[:3]
        limits[:, 2] = hips[2] + np.multiply(strategy.rise, model.hips)
        if strategy.root in ("SEAT", "PELVIS"):
            limits[:, :3] = hips
        elif strategy.seated:  # It rises forwards, not through the seat's back.
            limits[:, :2] = hips[:2] + _RISING_ROOM * model.hips
        held = [f"toes_bend.{side}" for side in SIDES if strategy.root != "TOES"]
        held += ["pelvis_turn", "pelvis_bend", "pelvis_side"] * (strategy.root == "PELVIS")
        held += [f"toes_bend.{side}" for side in SIDES if side not in self.planted]
        for column in (COLUMNS[name] for name in held):
            limits[:, column] = np.clip(0, *model.limits[:, column])
        if len(self.planted) == 1:  # The strategy's ranges are for legs that stand.
            free = columns_of(model, self.effector.segment, beyond="pelvis")
            limits[:, free] = model.limits[:, free]
        if self.played is not None:
            spine = self.played[_SPINE]
            limits[:, _SPINE] = np.clip(spine + limits[:, _SPINE], *model.limits[:, _SPINE])
        return limits if self.held is None else np.where(self.is_held, self.held, limits)

    @cached_property
    def rest(self) -> Array:
        """The values at ease, within the limits."""
        values = at_ease(self.model, self.strategy, self.footing)
        if self.played is not None:
            values[_SPINE] = self.played[_SPINE]
        return np.asarray(np.clip(values, *self.limits))


def traits_of(setting: Setting) -> dict[str, Array]:
    """Return all that a setting's volume depends on, by the words that a message has for it."""
    model, strategy, footing = setting.model, setting.strategy, setting.footing
    centre = model.centre_of_mass(model.motions(np.zeros(len(model.shares))))
    sizes = [model.points[name] for name in sorted(model.points)]
    flags = [name in strategy.constraints for name in ("BALANCE", "CLEARANCE")]
    stance = [*footing.feet[:, :2, [0, 3]].ravel(), *(footing.seat.hips if footing.seat else ())]
    return {
        "proportions": np.ravel([*sizes, *(model.build.girths[n] for n in PARENTS), centre]),
        "limits": np.append(setting.limits[:, 2:].clip(-9, 9), flags),
        "feet or seat": np.array(stance) / 10,  # A centimetre here counts as a millimetre there.
    }


def columns_of(model: BodyModel, segment: str, *, beyond: str | None = None) -> Indices:
    """Return the values that move a segment, less those that move another."""

    def moving(name: str | None) -> set[int]:
        axes = (axis for each in model.skeleton.lineage(name) for axis in each.axes)
        return {COLUMNS[axis.name.partition("/")[2]] for axis in axes}

    return np.array(sorted(moving(segment) - moving(beyond)), dtype=np.intp)


class Task:
    """A setting as a problem for the solver.

    The plain one has only the joints that bear on what can be reached. The ``whole`` one has them
    all, and soft tasks for the gaze and the arms. ``limits`` replace the setting's own.
    """

    def __init__(
        self, setting: Setting, *, oriented: bool, whole: bool, limits: Array | None = None
    ) -> None:
        self.setting, model, effector = setting, setting.model, setting.effector
        low, high = setting.limits if limits is None else limits
        enabled, feet = setting.strategy.constraints, setting.footing.planted()
        ends = [each.segment for each in setting.effectors]
        ends += [*(f"toes.{side}" for side in SIDES), SPINE[-1]]
        bearing = np.concatenate([columns_of(model, name) for name in ends])
        is_free = (high > low) & ~setting.is_held & (whole | np.isin(np.arange(len(low)), bearing))
        self.free = np.union1d([0, 1, 2], np.flatnonzero(is_free))

        arms = [f"clavicle.{side}" for side in SIDES if not setting.holds(f"elbow_bend.{side}")]
        limbs = dict.fromkeys(filter(None, [effector.limb, *arms * whole]))
        limbs = limbs if "CLEARANCE" in enabled else {}
        directions, support = np.zeros((0, 3)), np.zeros((2, 0))
        if "BALANCE" in enabled and setting.planted:
            on_toes = low[COLUMNS[f"toes_bend.{setting.planted[0]}"]] > _ON_TOES
            stance = {"on_toes": on_toes, "sits": setting.strategy.root in ("SEAT", "PELVIS")}
            directions, support = support_of(model, setting.footing, setting.planted, **stance)
        soles, places = [], []
        for side in setting.planted:
            motion = feet[SIDES.index(side)]
            soles += foot_rows(model, side, motion)
            places += measured(model, soles[-6:], np.tile(motion, (len(model.fits), 1, 1))).tolist()
        tasks = []
        for each in setting.effectors if oriented else (effector,):
            tasks += point_rows(each.segment, each.point)
            for direction in each.directions if oriented else ():
                tasks += direction_rows(each.segment, direction * ROTATION_LEVER)
        gazes = whole and "GAZE" in enabled and setting.part != "HEAD"
        gazes = gazes and not setting.holds("neck_twist")
        soft_tasks = _soft_arm_tasks(setting) if whole else []
        if gazes:
            eyes, sight = eyes_of(model)
            soft_tasks += [
                (r, 0.0, _GAZE) for r in point_rows("head", eyes + _FOCUS * sight, SPINE[-1])
            ]

        rows = [*soles, *tasks, *(row for row, _, _ in soft_tasks)]
        clearance = setting.clearance
        self.body = WholeBody(
            model, setting.rest, self.free, list(limbs), directions, rows, clearance
        )
        self.furniture = slice(len(clearance.groups) if clearance else 0)
        gaps = np.tile([[0], [np.inf]], self.furniture.stop + 3 * len(limbs))
        self.balance = slice(gaps.shape[1], gaps.shape[1] + len(directions))
        self.feet, self.soles = slice(self.balance.stop, self.balance.stop + len(soles)), soles
        preferred = [value for _, value, _ in soft_tasks]
        unasked = np.tile([[-np.inf], [np.inf]], len(tasks))
        self._bounds = np.hstack([gaps, support, [places] * 2, unasked, [preferred] * 2])
        self.gaze = slice(self._bounds.shape[1] - 3 * gazes, None)
        self._bounds[:, self.gaze] = [[-np.inf], [np.inf]]
        constraints = self._bounds.shape[1] - len(tasks) - len(soft_tasks)
        self.task_rows = slice(constraints, constraints + len(tasks))
        self.problem = PrioritisedProblem(
            self.body,
            constraints,
            len(tasks),
            np.array([weight for _, _, weight in soft_tasks]),
            *(each[self.free] for each in (low, high, LEVERS, STIFFNESS)),
        )

    def bounds(self, goals: Array) -> Floats:
        """Return the rows' (2, rows, batch) bounds for (batch, n) goals. NaN asks for nothing."""
        bounds = np.repeat(self._bounds.astype(np.float32)[..., None], len(goals), axis=2)
        asked = bounds[:, self.task_rows][:, : goals.shape[1]]
        np.copyto(asked, goals.T, where=~np.isnan(goals.T))
        if goals.shape[1] and bounds[:, self.gaze].size:
            seen = goals[:, :3] if goals.shape[1] < 18 else (goals[:, :3] + goals[:, 9:12]) / 2
            np.copyto(bounds[:, self.gaze], seen.T, where=~np.isnan(seen.T))
        return bounds

    def values(self, unknowns: Array) -> Array:
        """Return the whole (batch, values) poses of some unknowns."""
        values = np.tile(self.setting.rest, (len(unknowns), 1))
        values[:, self.free] = unknowns
        return values


def _soft_arm_tasks(setting: Setting) -> list[tuple[Row, float, float]]:
    """An idle arm hangs, or lies in the lap. One that reaches keeps its elbow low."""
    model, seat, soft_tasks = setting.model, setting.footing.seat, []
    for side, out in (("L", LEFT), ("R", -LEFT)):
        rows = direction_rows(f"upper_arm.{side}", -UP, SPINE[-1])
        if any(each.limb == f"clavicle.{side}" for each in setting.effectors):
            soft_tasks.append((rows[2], -1.0, _LOW_ELBOW))
        elif setting.holds(f"elbow_bend.{side}"):
            continue
        elif seat:
            hip, knee = model.points[f"thigh.{side}"], model.points[f"shin.{side}"]
            lap = seat.hips + (hip - model.points["pelvis"]) * _LAP_ASIDE
            rise = setting.strategy.rise[1] * (setting.strategy.root in ("FEET", "TOES"))
            lap += FORWARD * (_LAP_AHEAD + rise) * (hip - knee)[2] + UP * rise * model.hips / 3
            lap += UP * _LAP_ABOVE * model.build.girths["thigh.L"][1]
            rows = point_rows(f"hand.{side}", model.points[f"hand.{side}"], f"clavicle.{side}")
            soft_tasks += zip(rows, lap, [_LAP] * 3, strict=True)
        else:
            soft_tasks += zip(rows, unit(_HANG_OUT * out - UP), [_HANG] * 3, strict=True)
    return soft_tasks


def goal_of(target: Array, directions: Array | None = None) -> Array:
    """Return the goal of a target, and perhaps of the (2, 3) directions wanted of the part."""
    return target if directions is None else np.append(target, directions * ROTATION_LEVER)


def place_of(setting: Setting, values: Array) -> Array:
    """Return where (..., values) poses have the part that reaches."""
    model, effector = setting.model, setting.effector
    motions = model.motions(values)[..., model.skeleton.index[effector.segment], :, :]
    return transform_points(motions, effector.point)
