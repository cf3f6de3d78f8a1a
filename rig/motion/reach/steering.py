"""Making a body's natural path follow its steps and its hands' detours, clear of furniture.

All poses are solved at once, each drawn to its natural self. What the solver has added is then
smoothed in time, and the poses are solved again. The limbs give way before the trunk does.

Poses are (samples, values) in floor space. The method is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...anatomy.body.collision_capsules import Effector
from ...anatomy.body.flesh_spheres import Spheres
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import ARM, LEG, SPINE, sided
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import Array, inverse, rotated, smoothstep, transform_points
from ...solvers.body.clearance import (
    Clearance,
    Furniture,
    needed_distances,
    swept_depths,
)
from ...solvers.body.jacobian import measured
from ...solvers.prioritised import relax
from ...solvers.reach.task import ROTATION_LEVER, Setting, Task, columns_of
from .detours import Detours, Guide, allowed_depths
from .path import smoothed

GRAZE = 0.002
"""A motion that goes no deeper into furniture is clear of it. Lengths are in body space."""

# By eye.
_TRUNK_STIFFNESS, _LEG_STIFFNESS, _HEAD_STIFFNESS = 12.0, 3.0, 30.0
"""How many times more those joints mind leaving their natural path than an arm's do."""
_STEPS, _SMOOTHINGS = (10, 5, 5), 3
"""The solver's iterations in each round, and the passes of smoothing between two."""
_SLACK, _SLACK_OF_PROP = 0.5, 0.06
"""The radians by which a hand may turn otherwise than planned, midway: empty, and with a prop."""
_SLACK_OF_HEADING = 0.5
"""The same about the vertical, for a prop in one hand."""


@dataclass(frozen=True, eq=False)
class Contact:
    """The place where a motion goes deepest into furniture."""

    depth: float
    sample: int
    point: Array


def deepest(
    furniture: Furniture, model: BodyModel, motions: Array, flesh: Spheres, guides: Sequence[Guide]
) -> Contact:
    """Return the worst contact of a body with (samples, segments, 4, 4) motions.

    Flesh may stay as deep as it starts or ends, as on a seat.
    """
    centres = flesh.placed(motions)
    needed = needed_distances(furniture, flesh, centres[[0, -1]], has_room=False)
    found = [(swept_depths(furniture, centres, needed) * (needed > 0), centres)]
    for guide in guides:
        hand = motions[:, model.skeleton.index[guide.hands[0].segment], None]
        centres = transform_points(hand, guide.centres)
        allowed = allowed_depths(furniture, centres, guide.radii)
        found.append((swept_depths(furniture, centres, guide.radii) - allowed, centres))
    depths, centres = (np.hstack(each) for each in zip(*found, strict=True))
    sample, sphere = np.unravel_index(depths.argmax(), depths.shape)
    return Contact(max(float(depths[sample, sphere]), 0.0), int(sample), centres[sample, sphere])


@dataclass(frozen=True, eq=False)
class Steering:
    """One stretch of a body's motion among furniture."""

    setting: Setting
    natural: Array
    gone: Array
    """The share of their way that the hands have gone at each sample."""
    places: Array
    """(samples, 4, 4): from floor space to the furniture's."""
    feet: Array | None
    """The (samples, 2, 4, 4) motions of the toes, if they are not to be the natural ones."""
    guides: Sequence[Guide]
    flesh: Spheres
    """The spheres that move, without the hands that have guides."""
    furniture: Furniture | None
    soft: Furniture | None = None
    """What the hands keep out of if it can."""

    def steered(self) -> tuple[Array, Contact | None]:
        """Return the poses, and their worst contact if they are not clear."""
        contact = self._contact(self.natural)
        is_aimed = any(
            g.carries or g.leaving is not None or g.arriving is not None for g in self.guides
        )
        if contact is None and self.feet is None and not is_aimed:
            return self.natural, None
        ways = [self._detours(each).best(self.furniture, self.soft) for each in self.guides]
        tried = []
        for tracks in zip(*ways, strict=True) if ways else [()]:
            poses = self._following(tracks)
            if (contact := self._contact(poses)) is None:
                return poses, None
            tried.append((poses, contact))
        return min(tried, key=lambda each: each[1].depth)

    def _motions(self, poses: Array) -> Array:
        return np.asarray(self.places[:, None] @ self.setting.model.motions(poses))

    @cached_property
    def _natural_motions(self) -> Array:
        return self._motions(self.natural)

    def _hand(self, segment: str) -> Array:
        return self._natural_motions[:, self.setting.model.skeleton.index[segment]]

    def _contact(self, poses: Array) -> Contact | None:
        if not self.furniture:
            return None
        model, motions = self.setting.model, self._motions(poses)
        contact = deepest(self.furniture, model, motions, self.flesh, self.guides)
        return contact if contact.depth > GRAZE else None

    def _detours(self, guide: Guide) -> Detours:
        first = self._hand(guide.hands[0].segment)
        points = [
            transform_points(inverse(first[-1]) @ self._hand(each.segment)[-1], each.point)
            for each in guide.hands
        ]
        outwards = 1.0 if guide.hands[0].segment.endswith("L") else -1.0
        chest = self._hand(SPINE[-1])
        return Detours(guide, first, np.mean(points, axis=0), self.gone, chest, outwards)

    @cached_property
    def _task(self) -> Task:
        setting, model, clearance = self.setting, self.setting.model, None
        if furniture := self.furniture:
            ends = self.flesh.placed(self._natural_motions[[0, -1]])
            needed = needed_distances(furniture, self.flesh, ends)
            clearance = Clearance(furniture, self.flesh, needed, self.places[:, None])
        limits = np.vstack([model.limits, self.natural])
        limits[0, [COLUMNS[f"toes_bend.{side}"] for side in SIDES]] = 0  # Or a heel would sink.
        limits = np.where(setting.is_held, self.natural[-1], [limits.min(0), limits.max(0)])
        hands = [hand for guide in self.guides for hand in self._tracked(guide)]
        setting = replace(setting, clearance=clearance, hands=tuple(hands))
        return Task(setting, oriented=True, whole=True, limits=limits)

    def _tracked(self, guide: Guide) -> list[Effector]:
        """Return a guide's hands. One that carries points up, and along the floor."""
        if not guide.carries:
            return list(guide.hands)
        turns = (self._hand(each.segment)[-1, :3, :3] for each in guide.hands)
        return [replace(h, directions=t[[2, 0]]) for h, t in zip(guide.hands, turns, strict=True)]

    @cached_property
    def _bounds(self) -> Array:
        """The constraints hold as well as at the two ends, and nothing else is asked."""
        task, count = self._task, len(self.natural)
        bounds = task.bounds(np.zeros((count, 0)))
        rows = task.body(self.natural[:, task.free].T.astype(np.float32))[0]
        own = slice(task.furniture.stop, task.balance.start)
        bounds[0, own] = np.minimum(rows[own][:, [0, -1]].min(axis=1, keepdims=True), 0)
        bounds[0, task.balance], bounds[1, task.balance] = -np.inf, np.inf
        bounds[:, task.feet] = rows[task.feet]
        if self.feet is not None and task.soles:
            model = self.setting.model
            motions = np.zeros((count, len(model.fits), 4, 4))
            motions[:, [model.skeleton.index[f"toes.{side}"] for side in SIDES]] = self.feet
            bounds[:, task.feet] = measured(model, task.soles, motions).T
        bounds[0, task.problem.constraints :], bounds[1, task.problem.constraints :] = (
            -np.inf,
            np.inf,
        )
        return bounds

    def _goals(self, guide: Guide, track: Array) -> tuple[Array, Array]:
        """Return the (samples, 9 for each hand) goals of a guide, and the slack of each."""
        bump = (smoothstep(0, 0.3, self.gone) * smoothstep(0, 0.3, 1 - self.gone))[:, None]
        slacks = (_SLACK, _SLACK) if not guide.carries else (_SLACK_OF_PROP, _SLACK_OF_HEADING)
        slacks = (0.0, 0.0) if len(guide.hands) > 1 else slacks
        slacks = slacks if guide.turns is None else (slacks[0], min(slacks[1], 2 * slacks[0]))
        first, goals = self._hand(guide.hands[0].segment), []
        for hand in self._tracked(guide):
            relative = inverse(first[[0, -1]]) @ self._hand(hand.segment)[[0, -1]]
            relative = relative[0] + self.gone[:, None, None] * (relative[1] - relative[0])
            motions = inverse(self.places) @ track @ relative
            goals.append(transform_points(motions, hand.point))
            goals += [rotated(motions[:, :3, :3], way) * ROTATION_LEVER for way in hand.directions]
        slack = bump * np.repeat([0, *slacks], 3) * ROTATION_LEVER
        return np.hstack(goals), np.tile(slack, len(guide.hands))

    def _following(self, tracks: Sequence[Array]) -> Array:
        """Return the poses whose hands follow some tracks."""
        task, bounds = self._task, self._bounds.copy()
        if tracks:
            found = map(self._goals, self.guides, tracks)
            goals, slacks = (np.hstack(each).T for each in zip(*found, strict=True))
            bounds[:, task.task_rows] = goals - slacks, goals + slacks
        problem = replace(task.problem, stiffness=task.problem.stiffness * self._stiffening())
        poses = natural = self.natural[:, task.free]
        for steps in _STEPS:
            rest = natural + smoothed(poses - natural, _SMOOTHINGS)
            poses = relax(problem, rest, bounds, rest, steps=steps).astype(float)
            poses[[0, -1]] = natural[[0, -1]]
        return task.values(poses)

    def _stiffening(self) -> Array:
        model, factors = self.setting.model, np.full(self.natural.shape[1], _TRUNK_STIFFNESS)
        factors[columns_of(model, "head", beyond=SPINE[-1])] = _HEAD_STIFFNESS
        for side in SIDES:
            factors[columns_of(model, sided(ARM, side)[-1], beyond=SPINE[-1])] = 1.0
            factors[columns_of(model, sided(LEG, side)[-1], beyond="pelvis")] = _LEG_STIFFNESS
        return factors[self._task.free]
