"""Turning an arm, over whatever pose it plays, so that its hand lies as wanted.

At each sample, over the nine joints from the shoulder girdle to the wrist and within their ranges,
it minimises the sum of the squares of the weighted misses of a point of the hand and of two of its
directions, of each joint's weighted distance from a given ease, and if asked of the arm's depth in
the trunk.

A clip need not keep to the model's joints. So the model only says by how much each segment turns,
and those turns are laid on the segments as they play. Motions are (samples, 4, 4) and points
(samples, 3), in body space. The method is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...anatomy.body.collision_capsules import obstacles_of
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import ARM, PARENTS, SPINE, sided
from ...kinematics.transforms import Array, Indices, rotated, transform_points
from ..least_squares import solve
from .analytic_ik import Posing

# Tuning, by eye.
_STAY = {
    "clavicle_lift": 3.5,
    "clavicle_forward": 3.0,
    "shoulder_raise": 1.0,
    "shoulder_swing": 1.0,
    "shoulder_twist": 1.0,
    "elbow_bend": 0.7,
    "forearm_twist": 0.5,
    "wrist_bend": 0.7,
    "wrist_side": 1.0,
}
"""How much each joint minds leaving its ease."""
FIRM, _LEVER = 400.0, 0.18
"""The weight of a miss that must not be, and the length at which a direction's miss counts."""
_UNLOCKED = 0.25
"""The least bend at which an elbow starts, since a straight one has no gradient."""
_ELBOW, _CLEAR = 0.045, 25.0
"""The radius of an elbow, and the weight of its lying in a surface."""
_ALONG_ARM = np.array([[0.4, 0.6, 0], [0, 1, 0], [0, 0.6, 0.4], [0, 0.2, 0.8]])
_ARM_FLESH, _OFF_TRUNK = 0.035, 60.0
"""Points of an arm as shares of its three joints, their radius, and the weight of their depth."""
_TOLERANCE, _STEPS, _NUDGE = 2e-3, 60, 1e-6


@dataclass(frozen=True, eq=False)
class HandGoal:
    """Where a hand is, and how it is to lie."""

    point: Array
    ways: Array
    """(samples, 2, 3): the way that its palm faces, and that of its fingers."""
    motion: Array
    """What would take it there."""
    point_weights: Array = field(default_factory=lambda: FIRM * np.eye(3))
    """(3, 3)"""
    way_weights: tuple[float, float] = FIRM * _LEVER, FIRM * _LEVER
    is_on_surface: bool = False
    """Whether the elbow is to stay on the near side of the plane that the palm lies in."""
    avoids_trunk: bool = False


def arm_columns(side: str) -> list[int]:
    """Return the columns of an arm's joints among a body's values."""
    return [COLUMNS[f"{name}.{side}"] for name in _STAY]


class PlayedArm:
    """One arm of a body that plays some (samples, segments, 4, 4) motions and their values."""

    def __init__(self, model: BodyModel, side: str, motions: Array, values: Array) -> None:
        self.model, self.values, self.columns = model, values, arm_columns(side)
        self._motions = motions
        self.segments: Sequence[str] = sided(ARM, side)
        self._heads = np.stack([model.located(motions, name) for name in self.segments], axis=1)
        self._chest = motions[:, model.skeleton.index[str(PARENTS[self.segments[0]])], :3, :3]
        self._back = self._rotations(values[:, self.columns], np.arange(len(values))).swapaxes(2, 3)

    def _rotations(self, joints: Array, rows: Indices) -> Array:
        values, turns = self.values[rows], [self._chest[rows]]
        values[:, self.columns] = joints
        posing = Posing(self.model, self.model.limits, values)
        for name in self.segments:
            turns.append(posing.rotation_of(name, turns[-1]))
        return np.stack(turns[1:], axis=1)

    def _moved(self, joints: Array, rows: Indices) -> tuple[Array, Array]:
        turns, heads = self._rotations(joints, rows) @ self._back[rows], self._heads[rows]
        spans = rotated(turns[:, :-1], np.diff(heads, axis=1))
        return turns, np.concatenate([heads[:, :1], spans], axis=1).cumsum(axis=1)

    def _in_trunk(self, heads: Array, rows: Indices) -> Array:
        """Return how deep each of a few points of the arm lies in the trunk."""
        starts, spans, radii = self._trunk
        offsets = (_ALONG_ARM @ heads[:, 1:])[:, :, None] - starts[rows, None]
        spans = spans[rows, None]
        shares = np.clip((offsets * spans).sum(-1) / ((spans * spans).sum(-1) + 1e-12), 0, 1)
        gaps = np.linalg.norm(offsets - shares[..., None] * spans, axis=-1) - radii
        return np.asarray(np.maximum(_ARM_FLESH - gaps.min(axis=-1), 0))

    @cached_property
    def _trunk(self) -> tuple[Array, Array, Array]:
        """The (samples, capsules, 3) starts and spans of its capsules, and their radii."""
        own = [each for each in obstacles_of(self.model) if each.segment in ("pelvis", *SPINE)]
        motions = self._motions[:, [self.model.skeleton.index[each.segment] for each in own]]
        starts = transform_points(motions, [each.start for each in own])
        spans = transform_points(motions, [each.end for each in own]) - starts
        return starts, spans, np.array([each.radius for each in own])

    def changes(self, joints: Array) -> Array:
        """Return the (samples, 4, 4, 4) motions of its segments, from as they play to some pose."""
        turns, heads = self._moved(joints, np.arange(len(joints)))
        motions = np.tile(np.eye(4), (*heads.shape[:2], 1, 1))
        motions[..., :3, :3], motions[..., :3, 3] = turns, heads - rotated(turns, self._heads)
        return motions

    def solved(
        self, goal: HandGoal, ease: Array, start: Array, limits: Array
    ) -> tuple[Array, Array]:
        """Return the (samples, 9) joints within (2, 9) limits that meet a goal, and their costs."""
        stays, turn = np.array([*_STAY.values()]), goal.motion[:, :3, :3]
        place = rotated(turn, goal.point) + goal.motion[:, :3, 3]
        ways, offset = rotated(turn[:, None], goal.ways), goal.point - self._heads[:, -1]

        def misses(joints: Array, rows: Indices) -> Array:
            turns, heads = self._moved(joints, rows)
            off = heads[:, -1] + rotated(turns[:, -1], offset[rows]) - place[rows]
            askew = rotated(turns[:, -1:], goal.ways[rows]) - ways[rows]
            sunk = ((heads[:, 2] - place[rows]) * ways[rows, 0]).sum(axis=1) + _ELBOW
            return np.column_stack(
                [
                    off @ goal.point_weights.T,
                    askew.reshape(-1, 6) * np.repeat(goal.way_weights, 3),
                    np.maximum(sunk, 0) * _CLEAR * goal.is_on_surface,
                    (joints - ease[rows]) * stays,
                    *([self._in_trunk(heads, rows) * _OFF_TRUNK] if goal.avoids_trunk else []),
                ]
            )

        def residuals(joints: Array, rows: Indices) -> tuple[Array, Array]:
            nudged = joints + _NUDGE * np.eye(len(stays) + 1, len(stays), -1)[:, None]
            found = misses(nudged.reshape(-1, len(stays)), np.tile(rows, len(nudged)))
            found = found.reshape(len(nudged), len(rows), -1)
            return found[0], (found[1:] - found[0]).transpose(1, 2, 0) / _NUDGE

        start, elbow = start.copy(), list(_STAY).index("elbow_bend")
        start[:, elbow] = np.maximum(start[:, elbow], _UNLOCKED)
        joints = solve(residuals, start, limits[0], limits[1], tolerance=_TOLERANCE, steps=_STEPS)
        return joints, np.square(misses(joints, np.arange(len(joints)))).sum(axis=1)
