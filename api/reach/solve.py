"""What ``Body.reach`` does: choosing the first strategy that reaches, and its posture."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import asin, degrees
from typing import TypeAlias

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector, checked_part, effector_of
from ...rig.anatomy.body.pose import COLUMNS, BodyPose, pose_of
from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.anatomy.body.support import Footing, footing_of, moved, natural_seat
from ...rig.anatomy.body.table import UP
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import second_arm
from ...rig.blender.reach import store as reach_store
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, FormatError, ReachError, RigError, positive, vector
from ...rig.kinematics.transforms import (
    Array,
    determinant,
    inverse,
    rotation_about,
    transform_points,
    unit,
)
from ...rig.motion.layering import REGIONS, columns_in
from ...rig.solvers.body.clearance import Clearance
from ...rig.solvers.reach.search import TOLERANCE, Reacher, ReachSolution
from ...rig.solvers.reach.task import ROTATION_LEVER, Setting, goal_of, traits_of
from ...rig.solvers.reach.volume import ReachTree
from .strategies import strategies_of, strategy_named

Target: TypeAlias = Sequence[float] | Array | bpy.types.Object
Direction: TypeAlias = Sequence[float] | Array | None

_FAR = 4.0
"""In body space. A further target is solved at this distance, and the rest is added."""
_SEATS = 0.15, 1.5
"""In heights of the hips."""
_MISS, _ATTEMPTS = 0.002, 5
"""In body space: how near a control rig's part must come, in so many solves. By eye."""
_reachers: deque[Reacher] = deque(maxlen=16)


@dataclass(frozen=True)
class Reach:
    """What a reach came to."""

    strategy: str | None
    """None if the target is out of reach."""
    shortfall: float
    """In metres, from the nearest pose to the target. It is zero if that is reached."""
    turn: float = 0.0
    """The radians by which the nearest pose misses the orientation that was asked for."""
    pose: BodyPose | None = None
    """The pose that the body took, if it took one."""
    frames: tuple[float, float] | None = None
    """The first and the last frame of a keyed reach."""


def shortfall_text(reach: Reach) -> str:
    """Return how a target is missed, as an animator reads it."""
    metres = reach.shortfall
    size = f"{metres * 1000:.0f} mm" if metres < 0.0095 else f"{metres * 100:.0f} cm"
    size = size if metres < 0.995 else f"{metres:.3g} m"
    return f"{size} short" + (f", {degrees(reach.turn):.0f}° off" if reach.turn > 0.02 else "")


def point_of(target: Target, name: str = "target") -> Array:
    """Return a point, or an object's origin."""
    if isinstance(target, bpy.types.Object):
        return np.array(vector(name, checked_prop(target).matrix_world.translation))
    return np.array(vector(name, target))


def part_in_world(poser: BodyPoser, part: str, side: str) -> Array:
    """Return where a part that can reach is now."""
    model = poser.body.model
    effector = effector_of(model, *checked_part(part, side))
    motion = poser.motions()[model.skeleton.index[effector.segment]]
    return transform_points(poser.to_world() @ motion, effector.point)


def checked_direction(name: str, direction: object) -> Array:
    """Return a direction at length one, or refuse it by name."""
    given = np.array(vector(name, direction))
    if not given.any():
        raise BadValueError(f"{name} must be a direction, not zero")
    return unit(given / np.abs(given).max())


class Reaching:
    """One body about to reach with one part, from where it stands now.

    ``shown`` are its motions and its matrix at another time. ``played`` is then its pose in body
    space, with the regions that may leave it.
    """

    def __init__(
        self,
        poser: BodyPoser,
        *,
        side: str,
        part: str,
        seat_height: float | None,
        strategy: str | None = None,
        shown: tuple[Array, Array] | None = None,
        played: tuple[Array, frozenset[str]] | None = None,
    ) -> None:
        self.poser, self.rig, self.model = poser, poser.body.rig, poser.body.model
        self.part, self.side = checked_part(part, side)
        only = None if strategy is None else strategy_named(self.rig, strategy)
        if only and not only.seated and seat_height is not None:
            raise BadValueError(f"{only.label} stands, so it takes no seat_height")
        is_seated = only.seated if only else seat_height is not None
        listed = [s for s in strategies_of(self.rig) if s.enabled and s.seated == is_seated]
        self.strategies = [only] if only else listed
        self._motions, to_world = shown or (poser.motions(), poser.to_world())
        if not abs(determinant(to_world)) > 1e-30:
            raise RigError(f"'{self.rig.name}' has a scale of zero")
        self.metres = float(np.cbrt(abs(determinant(to_world)))) / units_per_metre()
        """In one unit of body space."""
        self.sit_on(self._seat(seat_height) if is_seated else None)
        self.clearance: Clearance | None = None
        self.hands: tuple[Effector, ...] = ()
        """These two are for a ``Setting``."""
        self.held: Array | None = None
        self._played: Array | None = None
        if played and played[1] != REGIONS.keys():
            self._hold(*played)
        self.to_world = to_world @ self.floor
        self.from_world = inverse(self.to_world)

    def _hold(self, pose: Array, free: frozenset[str]) -> None:
        """Keep all but some regions in a pose.

        On legs that are kept, floor space lies under the hips, and only the spine tells the
        strategies apart.
        """
        if "legs" not in free:
            hips = self.model.points["pelvis"] * (1, 1, 0)
            self.floor = rotation_about(hips, UP, pose[COLUMNS["pelvis_turn"]])
            self.floor[:2, 3] += pose[:2]
            self._played = pose = moved(self.model, pose, inverse(self.floor))
            upright = [each for each in self.strategies if each.root == "FEET"] or self.strategies
            self.strategies = upright if "trunk" in free else upright[:1]
        self.held = pose.copy()
        self.held[columns_in(self.model, free)] = np.nan

    def sit_on(self, seat: float | None) -> None:
        """Find the footing, with a seat of some height in body space or without one."""
        self.floor, self.footing = footing_of(self.model, self._motions, seat)

    def on(self, floor: Array, footing: Footing) -> "Reaching":
        """Return this body on another footing, as on a real floor or after a step."""
        other = copy(self)
        other.floor, other.footing = floor, footing
        other.to_world = self.to_world @ inverse(self.floor) @ floor
        other.from_world = inverse(other.to_world)
        return other

    def _seat(self, height: float | None) -> float:
        if height is None:
            return natural_seat(self.model)
        least, most = (share * self.model.hips * self.metres for share in _SEATS)
        if not least <= positive("seat_height", height) <= most:
            raise BadValueError(
                f"This body's seat_height must be from {least:.3g} to {most:.3g} m, not {height:g}"
            )
        return float(height) / self.metres

    def setting(self, strategy: Strategy) -> Setting:
        """Return the solvers' view of one strategy."""
        own = self.footing, self.held, self._played, self.clearance, self.hands
        return Setting(self.model, strategy, self.part, self.side, *own)

    def first_strategy(self) -> Strategy:
        """Return that which is tried first, or say that there is none."""
        if not self.strategies:
            kind = "seated" if self.footing.seat else "standing"
            raise ReachError(f"Every {kind} strategy is switched off")
        return self.strategies[0]

    def reachers(self) -> Iterator[Reacher]:
        """Yield the solver of each strategy that the body can take. If there is none, say why."""
        self.first_strategy()
        refusals = []
        for each in self.strategies:
            try:
                yield _reacher(self.setting(each))
            except ReachError as error:
                refusals.append(error)
        if len(refusals) == len(self.strategies):
            raise refusals[0]

    @cached_property
    def trees(self) -> dict[str, ReachTree]:
        """The stored trees that are sound and not stale, by strategy. A reach needs none."""
        found, known = {}, {each.name: each for each in self.strategies}
        for stored in reach_store.stored_trees(self.rig, skip_damaged=True) * (self.held is None):
            if (stored.part, stored.side) == (self.part, self.side) and stored.strategy in known:
                with suppress(FormatError, ReachError):
                    if not stored.changed(traits_of(self.setting(known[stored.strategy]))):
                        found[stored.strategy] = reach_store.read_tree(self.rig, stored)
        return found

    def near(self, points: Array) -> tuple[Array, Array]:
        """Return world points in floor space, none very far off, and how much nearer each came."""
        size = np.maximum(np.abs(points).max(axis=-1, keepdims=True) / 1e30, 1)  # No overflow.
        local = transform_points(self.from_world, points / size)
        lengths = np.maximum(np.linalg.norm(local, axis=-1, keepdims=True), _FAR)
        return local * (_FAR / lengths), ((lengths - _FAR) * size)[..., 0]

    def goal(
        self, point: Array, pointing: Direction = None, facing: Direction = None
    ) -> tuple[Array, float]:
        """Return the solvers' goal for a target in the world, and how much further off that is."""
        directions = np.full((2, 3), np.nan)
        for number, (name, direction) in enumerate((("pointing", pointing), ("facing", facing))):
            if direction is not None:
                directions[number] = unit(
                    self.from_world[:3, :3] @ checked_direction(name, direction)
                )
        if not np.isnan(directions).any():
            if abs(directions[0] @ directions[1]) > 0.99:
                raise BadValueError("pointing and facing must not be parallel")
            directions[1] = unit(directions[1] - directions[0] * (directions[0] @ directions[1]))
        target, further = self.near(point)
        return goal_of(target, None if np.isnan(directions).all() else directions), float(further)

    def choose(self, goal: Array) -> tuple[Reacher, list[ReachSolution]]:
        """Return the first strategy that reaches a goal, or else the nearest, with its poses."""
        tried = []
        for reacher in self.reachers():
            tree = self.trees.get(reacher.setting.strategy.name)
            tried.append((reacher, reacher.nearest(goal, tree.hints(goal[:3]) if tree else None)))
            if tried[-1][1][0].reaches:
                return tried[-1]
        least = min(found[0].error for _, found in tried)
        return next(each for each in tried if each[1][0].error < least + 2 * TOLERANCE)

    def result(
        self, reacher: Reacher, posture: ReachSolution, further: float, *, taken: bool
    ) -> Reach:
        """Return what a user learns of a posture."""
        values = moved(self.model, posture.values, self.floor)
        pose = pose_of(values, self.model.hips) if taken else None
        if posture.reaches:
            return Reach(reacher.setting.strategy.name, 0.0, 0.0, pose)
        misses = np.linalg.norm(posture.miss.reshape(-1, 3), axis=1)
        turn = 2 * asin(min(misses[1:].max(initial=0) / ROTATION_LEVER / 2, 1))
        return Reach(None, float(misses[0] + further) * self.metres, turn, pose)

    def show(self, values: Array) -> None:
        """Pose the body, from floor space."""
        self.poser.show(moved(self.model, values, self.floor))

    def reach(
        self, point: Array, pointing: Direction, facing: Direction, *, closest: bool
    ) -> Reach:
        """Pose the body if it reaches a point, or if the closest pose will do."""
        if self.part in ("HAND", "FINGERTIP", "ELBOW"):
            second_arm.check_free(self.rig, self.side)
        goal, further = self.goal(point, pointing, facing)
        reacher, found = self.choose(goal)
        if not found[0].reaches and not closest:
            return self.result(reacher, found[0], further, taken=False)
        posture = reacher.likeliest(goal, found)
        with self.poser.restored(always=False):
            self.show(posture.values)
            if self.poser.layout.is_tried and posture.reaches:
                reacher, posture = self._corrected(goal, reacher, posture)
        return self.result(reacher, posture, further, taken=True)

    def _corrected(
        self, goal: Array, reacher: Reacher, posture: ReachSolution
    ) -> tuple[Reacher, ReachSolution]:
        """Reach further by as much as a control rig falls short of the model, or refuse it."""
        aimed = goal.copy()
        for attempts_left in reversed(range(_ATTEMPTS)):
            shown = part_in_world(self.poser, self.part, self.side)
            slip = transform_points(self.from_world, shown) - goal[:3]
            if np.linalg.norm(slip) < _MISS:
                return reacher, posture
            if attempts_left:
                aimed[:3] -= slip
                if not (followed := reacher.follow(aimed, posture.values)):
                    reacher, found = self.choose(aimed)
                posture = followed or reacher.likeliest(aimed, found)
                self.show(posture.values)
        raise ReachError(
            f"The reach would miss by {np.linalg.norm(slip) * self.metres * 100:.1f} cm: the "
            f"controls of '{self.rig.name}' cannot take its pose. Switch the spine to FK, or "
            "move the target nearer."
        )

    def report(self, points: Array) -> list[Reach]:
        """Return the strategy or the shortfall of each of many points, and pose nothing."""
        targets, further = self.near(points)
        names, errors = np.full(len(points), None), np.full(len(points), np.inf)
        for reacher in self.reachers():
            rows = np.flatnonzero(errors > TOLERANCE)
            errors[rows] = np.minimum(reacher.solve(targets[rows], tries=8).errors, errors[rows])
            names[rows[errors[rows] <= TOLERANCE]] = reacher.setting.strategy.name
        shortfalls = np.where(errors > TOLERANCE, errors + further, 0) * self.metres
        return list(map(Reach, names, shortfalls.tolist()))


class Dragging:
    """Follows a moving target quickly. A tree picks the strategy; each solve starts the next."""

    def __init__(self, reaching: Reaching, *, closest: bool) -> None:
        self._reaching, self._closest = reaching, closest
        self._reachers = list(reaching.reachers())
        self._last: dict[Reacher, Array] = {}
        self._posed: Reacher | None = None
        self._has_written = False

    def follow(self, point: Array) -> Reach:
        """Pose the body for a target. Out of reach it stays, unless the closest pose will do.

        After the first pose, the controls that a limb's switches leave idle stay behind.
        """
        reach, values = self.solve(point)
        if values is not None:
            reaching = self._reaching
            values = moved(reaching.model, values, reaching.floor)
            reaching.poser.write(values, continuing=self._has_written)
            self._has_written = True
        return reach

    def solve(self, point: Array) -> tuple[Reach, Array | None]:
        """Return what comes of a target, and the values to show, if there are new ones."""
        reaching, tried = self._reaching, []
        goal, further = reaching.goal(point)
        likely = [each for each in self._reachers if self._may_reach(each, goal)]
        for reacher in likely or self._reachers:
            last = self._last.get(reacher)
            followed = reacher.follow(goal, self._last[reacher]) if reacher is self._posed else None
            found = followed or reacher.retry(goal, last)
            self._last[reacher] = found.values
            tried.append((reacher, found))
            if found.reaches:
                break
        reacher, found = min(tried, key=lambda each: max(each[1].error, TOLERANCE))
        if not found.reaches and not self._closest:
            self._posed = None
            return reaching.result(reacher, found, further, taken=False), None
        found = found if found is followed else reacher.likeliest(goal, [found])
        self._last[reacher], self._posed = found.values, reacher if found.reaches else None
        return reaching.result(reacher, found, further, taken=False), found.values

    def _may_reach(self, reacher: Reacher, goal: Array) -> bool:
        tree = self._reaching.trees.get(reacher.setting.strategy.name)
        return tree is None or bool(tree.octree.contains(goal[None])[0])


def _reacher(setting: Setting) -> Reacher:
    """Return a solver, which is an earlier one if the feet have only moved by rounding."""
    if setting.clearance or setting.hands:
        return Reacher(setting)
    for each in _reachers:
        old = each.setting
        is_alike = (old.model, old.strategy, old.part, old.side) == (
            setting.model, setting.strategy, setting.part, setting.side,
        )  # fmt: skip
        if is_alike and _is_same(old.footing, setting.footing) and _holds_same(old, setting):
            return each
    _reachers.appendleft(Reacher(setting))
    return _reachers[0]


def _is_same(one: Footing, other: Footing) -> bool:
    seats = [each.seat.hips if each.seat else (0, 0, 0) for each in (one, other)]
    gaps = np.append(one.planted() - other.planted(), np.subtract(seats[0], seats[1]))
    return bool(np.abs(gaps).max() < 3e-4)


def _holds_same(one: Setting, other: Setting) -> bool:
    poses = [
        [pose for pose in (each.held, each.played) if pose is not None] for each in (one, other)
    ]
    is_alike = len(poses[0]) == len(poses[1])
    return is_alike and bool(np.allclose(poses[0], poses[1], rtol=0, atol=1e-5, equal_nan=True))
