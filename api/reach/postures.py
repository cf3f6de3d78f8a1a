"""Choosing a footing, a strategy and one of some aims together, clear of furniture.

An aim is (hands, 3, 3) in the world: for each hand a point and two directions, as its ``Effector``
has them. NaN asks for nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import inf

import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector
from ...rig.anatomy.body.flesh_spheres import Spheres, joined
from ...rig.anatomy.body.reach_strategy import Strategy
from ...rig.anatomy.body.support import Footing, moved
from ...rig.anatomy.body.table import ARM, FORWARD, LEG, sided
from ...rig.anatomy.hand.model import SIDES
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, inverse, rotated, transform_points, unit
from ...rig.motion.layering import columns_in
from ...rig.motion.reach.steps import EASY, footholds
from ...rig.solvers.body.clearance import (
    Clearance,
    Furniture,
    Together,
    depths_of,
    needed_distances,
    swept_depths,
)
from ...rig.solvers.reach.easy_poses import easy_poses
from ...rig.solvers.reach.search import TOLERANCE
from ...rig.solvers.reach.task import ROTATION_LEVER, Setting
from ..moves.posed import PlannedMotion, Posed
from .solve import Reaching
from .stage import Stage
from .strategies import strategies_of

# By eye. Lengths are in body space.
_WAIST, _KNEE, _OVERHEAD = 1.2, 0.45, 1.5
"""Nobody bends down for a target above the first, or rises for one below the last. Above the second
a stoop comes before a crouch."""
_BEHIND = np.radians(100)
"""A target that is further round is beyond an easy reach."""
_HOPELESS = 1.5
"""No planted body gets so far from its ankles."""
_FOOTHOLDS, _CLEARED = 3, 6
"""The most new footings that are tried, and the most poses that are moved out of furniture."""
_DEPTH_COST, _MISS_COST, _FAILURE_COST, _DROP_COST = 12.0, 20.0, 0.3, 2.0
"""The strain that each is worth: a length in furniture, a length short of the aim, falling short at
all, and a length by which the hips go down."""
_HEADROOM = 0.14
"""The room behind a head, so that it never ends under a board that it could not rise past."""
_NEARLY, _IDLE_ROOM = 0.012, 0.015
"""How near a hand that leaves a prop comes to its aim, and the room that an idle arm keeps."""
_CORRECTIONS = 3
_LEGS = "pelvis", *(name for side in SIDES for name in sided(LEG, side))
_ARMS = tuple(name for side in SIDES for name in sided(ARM, side))


@dataclass(frozen=True, eq=False)
class Posture:
    """The pose in which a stretch of a move ends."""

    reaching: Reaching
    setting: Setting
    values: Array
    """In floor space."""
    choice: int = 0
    """The number of its aim."""
    cost: float = 0.0

    @property
    def in_body_space(self) -> Array:
        """Its values there."""
        return moved(self.setting.model, self.values, self.reaching.floor)


class NoPostureError(ReachError):
    """No pose reaches an aim, or none that does is clear."""

    def __init__(self, metres: float, obstacle: Array | None) -> None:
        super().__init__("Out of reach")
        self.metres, self.obstacle = metres, obstacle
        """By how much the nearest pose misses, and where in room space one that reaches is hit."""


def aims_of(hands: Sequence[Effector], motions: Array) -> Array:
    """Return the aims of (..., hands, 4, 4) motions from the stance to the world."""
    points = transform_points(motions, [each.point for each in hands])
    ways = rotated(motions[..., None, :3, :3], np.array([each.directions for each in hands]))
    return np.concatenate([points[..., None, :], unit(ways)], axis=-2)


def aim_at(*points: Array) -> Array:
    """Return the aim of some hands that may turn as they like."""
    return np.concatenate([np.array(points)[:, None], np.full((len(points), 2, 3), np.nan)], axis=1)


class PostureSearch:
    """Finds the postures in which some hands of a body arrive at a frame.

    ``step`` is True to step for a target beyond an easy reach, None to do so only if nothing else
    reaches, and False never to. ``fingers`` are kept clear too; a hand that has a given turn has
    been seen to be clear. ``bulk`` is a prop that is large enough to be in the way of the knees.
    """

    def __init__(
        self,
        stage: Stage,
        reaching: Reaching,
        frame: float,
        regions: frozenset[str],
        hands: Sequence[Effector],
        *,
        step: bool | None,
        fingers: Spheres | None = None,
        bulk: Furniture | None = None,
    ) -> None:
        self.stage, self.reaching, self.frame, self.regions = stage, reaching, frame, regions
        self.hands, self._step = tuple(hands), step
        self._flesh = stage.flesh(regions, [each.segment for each in hands if each.limb])
        head = self._flesh.where(np.flatnonzero(self._flesh.on(stage.model, ["head"]))[-1:])
        overhead = replace(head, centres=head.centres - _HEADROOM * FORWARD)
        self._flesh = joined([self._flesh, overhead, *filter(None, [fingers])])
        self._bulk = bulk
        self._miss: tuple[float, Array | None] = inf, None

    def best(self, aims: Array, costs: Array | None = None, like: Posture | None = None) -> Posture:
        """Return the easiest posture for any of (n, hands, 3, 3) aims, by the first strategy.

        The footing of a posture that it is ``like`` is tried first.
        """
        costs, self._miss = np.zeros(len(aims)) if costs is None else costs, (inf, None)
        target = np.nanmean(aims[:, :, 0], axis=(0, 1))
        footings = self.footings(target)
        for reaching in (
            [like.reaching, *(r for r in footings if not _is_same(r, like.reaching))]
            if like
            else footings
        ):
            for strategy in self._strategies(reaching, target):
                try:
                    setting = self._setting(reaching, strategy)
                    found = self._solved(reaching, setting, aims, costs)
                except ReachError:  # This body's ranges rule the strategy out.
                    continue
                if found:
                    return found
        raise NoPostureError(self._miss[0] * self.stage.metres, self._miss[1])

    def of(self, hand: Effector) -> "PostureSearch":
        """Return the search for one of its hands alone."""
        own = self.stage, self.reaching, self.frame, self.regions
        return PostureSearch(*own, [hand], step=self._step)

    def round(self, bulk: Furniture) -> "PostureSearch":
        """Return the same search, with a bulky prop in the way."""
        own = self.stage, self.reaching, self.frame, self.regions, self.hands
        return PostureSearch(*own, step=self._step, bulk=bulk)

    def on(self, posture: Posture, hands: Sequence[Effector]) -> "PostureSearch":
        """Return the search for some hands on the footing of a posture."""
        own = self.stage, posture.reaching, self.frame, self.regions
        return PostureSearch(*own, hands, step=False)

    def near(self, posture: Posture, aim: Array) -> Posture:
        """Return the pose for an aim that differs least from a posture, which is near to it."""
        goal = _goals(
            self.reaching,
            aim[None]
            + aims_of(self.hands, self._modelled(posture))
            - aims_of(self.hands, self.played(posture)),
        )
        setting = replace(
            posture.setting,
            hands=self.hands,
            clearance=self._clearance(self.reaching) if self._solid.pieces else None,
        )
        idle = self.regions - {"legs", "trunk", *(f"arm{each.segment[-2:]}" for each in self.hands)}
        is_held = setting.is_held | np.isin(
            np.arange(len(posture.values)), columns_in(self.stage.model, idle)
        )
        held = replace(setting, held=np.where(is_held, posture.values, np.nan))
        found = easy_poses(held, goal, posture.values[None], rest=posture.values)
        if not found.errors[0] <= _NEARLY:
            raise NoPostureError(float(found.errors[0]) * self.stage.metres, None)
        return Posture(self.reaching, setting, found.values[0])

    def _modelled(self, posture: Posture) -> Array:
        numbers = [self.stage.model.skeleton.index[each.segment] for each in self.hands]
        return np.asarray(
            posture.reaching.to_world @ self.stage.model.motions(posture.values)[numbers]
        )

    def at_ease(self) -> Posture:
        """Return the posture that reaches for nothing, with the arms out of the furniture."""
        reaching, model = self.reaching, self.stage.model
        setting = replace(reaching.setting(reaching.first_strategy()), part="HEAD", hands=())
        if self.stage.furniture:
            arms = self.stage.flesh(self.regions & {"arm.L", "arm.R"})
            to_room = self.stage.from_world @ reaching.to_world
            clearance = Clearance(self.stage.furniture, arms, arms.radii + _IDLE_ROOM, to_room)
            setting = replace(setting, clearance=clearance) if len(arms) else setting
        found = easy_poses(setting, np.full((1, 9), np.nan))
        if not np.isfinite(found.errors[0]):
            found = easy_poses(replace(setting, clearance=None), np.full((1, 9), np.nan))
        return self.posture_of(moved(model, found.values[0], reaching.floor))

    def posture_of(self, values: Array) -> Posture:
        """Return some values in body space as a posture on the present footing."""
        reaching = self.reaching
        setting = self._setting(reaching, reaching.first_strategy())
        return Posture(reaching, setting, moved(self.stage.model, values, inverse(reaching.floor)))

    def costs(self, aims: Array, like: Posture) -> Array:
        """Return roughly the strain of each aim, on a posture's footing and by its strategy."""
        setting = self._setting(like.reaching, like.setting.strategy)
        found = easy_poses(setting, _goals(like.reaching, aims), steps=10)
        errors = np.minimum(found.errors, 0.3)
        costs = found.strains + _MISS_COST * errors + _FAILURE_COST * (errors > TOLERANCE)
        if self.stage.furniture:
            flesh = self.stage.flesh(self.regions)
            centres = self._centres(like.reaching, flesh, found.values)
            needed = needed_distances(
                self.stage.furniture, flesh, self._start(flesh), has_room=False
            )
            costs += _DEPTH_COST * depths_of(self.stage.furniture, centres, needed).sum(axis=1) / 2
        return np.asarray(costs)

    def is_clear(self, posture: Posture) -> bool:
        """Whether a posture keeps its distance from the furniture."""
        return not self._depths(posture.reaching, posture.values[None])[0].any()

    def contact(self, posture: Posture) -> Array:
        """Return the point of room space at which a posture is deepest in the furniture."""
        depths = self._depths(posture.reaching, posture.values[None])[0]
        return np.asarray(
            self._centres(posture.reaching, self._flesh, posture.values)[depths.argmax()]
        )

    def is_easy(self, target: Array) -> bool:
        """Whether a point of the world is within an easy reach of the feet as they stand."""
        way = self._from_ankles(self.reaching, target)
        length = float(np.linalg.norm(way))
        return length < EASY and bool(length < 0.3 or way @ FORWARD > np.cos(_BEHIND) * length)

    def _from_ankles(self, reaching: Reaching, target: Array) -> Array:
        points = self.stage.model.points
        ankles = (points["foot.L"] + points["foot.R"]) / 2
        return np.asarray((reaching.near(target)[0] - ankles) * (1, 1, 0))

    def footings(self, target: Array) -> Iterator[Reaching]:
        """Yield the body on its present feet and on new ones, the likeliest first."""
        here = self.reaching
        if self._step is False or "legs" not in self.regions or here.footing.seat:
            yield here
            return
        is_first = self._step is None or self.is_easy(target)
        is_near = np.linalg.norm(self._from_ankles(here, target)) < _HOPELESS
        yield from [here] * bool(is_first and is_near)
        aside = sum(1.0 if each.segment.endswith("L") else -1.0 for each in self.hands)
        stepped = map(self._stepped, footholds(self.stage.model, here.near(target)[0], aside))
        yield from islice(filter(None, stepped), _FOOTHOLDS)
        yield from [here] * (not (is_first and is_near))

    def _stepped(self, motion: Array) -> Reaching | None:
        """Return the body after a motion along the floor, if there is a floor and room to go."""
        here, stage = self.reaching, self.stage
        floor, feet = here.floor @ motion, here.footing.feet.copy()
        if self._solid.pieces:
            to_room = stage.from_world @ here.to_world
            old, new = (stage.ground(to_room @ each @ feet) for each in (np.eye(4), motion))
            if (np.isnan(new) & ~np.isnan(old)).any():
                return None
            rises = np.nan_to_num(new - old)
            rises *= np.abs(rises) > 0.01
            feet[:, 2, 3] += rises - rises.min()
            floor[2, 3] += rises.min()
            ends = np.array([to_room, to_room @ inverse(here.floor) @ floor])
            legs = stage.flesh(["legs"], {*stage.model.fits} - {*_LEGS})
            centres = transform_points(ends[:, None], legs.centres)
            centres[0, :, 2] += max(rises.max(), 0)
            needed = needed_distances(self._solid, legs, centres[:1])
            if swept_depths(self._solid, centres, needed)[1].max() > 0.01:
                return None
        return here.on(floor, Footing(feet))

    def _strategies(self, reaching: Reaching, target: Array) -> list[Strategy]:
        """Return those that suit a target's height. A stoop joins in wherever a crouch does."""
        listed, height = list(reaching.strategies), reaching.near(target)[0][2]
        if len(listed) < 2 or reaching.footing.seat:
            return listed
        names = [each.name for each in listed]
        if "CROUCH" in names and "STOOP" not in names:
            stoops = [s for s in strategies_of(reaching.rig) if s.name == "STOOP" and not s.seated]
            place = names.index("CROUCH") + (height < _KNEE)
            listed[place:place] = stoops
        idle = ("CROUCH", "STOOP", "SQUAT") * bool(height > _WAIST)
        idle += ("TIPTOE",) * bool(height < _OVERHEAD)
        return [each for each in listed if each.name not in idle] or listed

    def _setting(self, reaching: Reaching, strategy: Strategy) -> Setting:
        return replace(reaching.setting(strategy), hands=self.hands)

    @property
    def _solid(self) -> Together:
        return Together([each for each in (self.stage.furniture, self._bulk) if each])

    def _start(self, flesh: Spheres) -> Array:
        """Return the (1, spheres, 3) centres in room space, as the shot has them at the start."""
        return flesh.placed(self.stage.shot.sampler.base(np.array([self.stage.start])).motions)

    def _centres(self, reaching: Reaching, flesh: Spheres, values: Array) -> Array:
        to_room = self.stage.from_world @ reaching.to_world
        return flesh.placed(to_room @ self.stage.model.motions(values))

    def _clearance(self, reaching: Reaching) -> Clearance:
        to_room = self.stage.from_world @ reaching.to_world
        return Clearance(self._solid, self._flesh, self._needed, to_room)

    @cached_property
    def _needed(self) -> Array:
        """The trunk and the legs may stay on a seat, but an arm leaves whatever it lies in."""
        flesh = self._flesh
        needed = needed_distances(self._solid, flesh, self._start(flesh))
        return np.where(flesh.on(self.stage.model, _ARMS), flesh.radii + flesh.margins, needed)

    def _depths(self, reaching: Reaching, values: Array) -> Array:
        """Return the (poses, spheres) lengths by which some poses lack their room."""
        if not self._solid.pieces:
            return np.zeros((len(values), 1))
        centres = self._centres(reaching, self._flesh, values)
        depths = depths_of(self._solid, centres, self._needed)
        return np.asarray(depths * (depths > TOLERANCE))

    def _solved(
        self, reaching: Reaching, setting: Setting, aims: Array, costs: Array
    ) -> Posture | None:
        goals = _goals(reaching, aims)
        found = easy_poses(setting, goals)
        rows = np.flatnonzero(found.errors <= TOLERANCE)
        self._miss = min(self._miss[0], float(found.errors.min())), self._miss[1]
        if not len(rows):
            return None
        values, depths = found.values[rows], self._depths(reaching, found.values[rows])
        totals = costs[rows] + found.strains[rows] + _DEPTH_COST * depths.max(axis=1)
        order = np.argsort(totals)[:_CLEARED]
        rows, values, depths, totals = rows[order], values[order], depths[order], totals[order]
        if depths[0].any():
            if self._miss[1] is None and self.stage.furniture:
                self._miss = self._miss[0], self.contact(Posture(reaching, setting, values[0]))
            setting = replace(setting, clearance=self._clearance(reaching))
            found = easy_poses(setting, goals[rows], values)
            values = found.values
            totals = np.where(found.errors <= TOLERANCE, costs[rows] + found.strains, inf)
            if not np.isfinite(totals.min()):
                return None
        best = int(totals.argmin())
        drop = 0.0 if setting.footing.seat or setting.is_held[0] else max(-values[best, 2], 0.0)
        cost = float(totals[best] + _DROP_COST * drop)
        return Posture(reaching, setting, values[best], int(rows[best]), cost)

    def shown(self, values: Array, segments: Sequence[str]) -> Array:
        """Return the motions from the stance to the world that some bones will have in a pose."""
        shot, slips = self.stage.shot, self.stage.attempt.slips
        frames = np.array([self.stage.start, self.frame + 1e-6])
        base, weights = shot.sampler.base(frames), np.array([0.0, 1.0])
        values = np.array([shot.sampler.values(base)[0], values])
        posed = Posed(shot, PlannedMotion(frames, values, weights, self.regions, returns=False))
        return np.array(
            [
                slips.get(each, np.eye(4)) @ base.to_world[1] @ posed.reached(each)[1]
                for each in segments
            ]
        )

    def played(self, posture: Posture) -> Array:
        """Return those of the hands in a posture."""
        return self.shown(posture.in_body_space, [each.segment for each in self.hands])

    def corrected(self, posture: Posture, aim: Array) -> Posture:
        """Return a posture whose bones meet an aim, however the rig differs from the model."""
        wanted = goal = _goals(posture.reaching, aim[None])
        for _ in range(_CORRECTIONS):
            shown = _goals(posture.reaching, aims_of(self.hands, self.played(posture))[None])
            if np.nanmax(np.abs(shown - wanted)) < TOLERANCE / 3:
                break
            goal = goal - (shown - wanted)
            found = easy_poses(posture.setting, goal, posture.values[None], steps=4)
            if not found.errors[0] < 10 * TOLERANCE:
                break
            posture = replace(posture, values=found.values[0])
        return posture


def _goals(reaching: Reaching, aims: Array) -> Array:
    """Return the solvers' goals for some aims."""
    ways = unit(rotated(reaching.from_world[:3, :3], aims[:, :, 1:])) * ROTATION_LEVER
    points = reaching.near(aims[:, :, :1])[0]
    return np.concatenate([points, ways], axis=2).reshape(len(aims), -1)


def _is_same(one: Reaching, other: Reaching) -> bool:
    return bool(np.allclose(one.floor, other.floor, atol=0.1))
