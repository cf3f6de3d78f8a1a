"""One hand or two on a prop, which move as one in a throw or a catch.

Carriage space has the prop's centre at its origin, the fingers towards -Y, and the left hand
towards +X. Poses are (n, values). The method is our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import radians

import numpy as np

from ...anatomy.body.collision_capsules import effector_of
from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import FORWARD, LEFT, UP
from ...anatomy.hand.model import Side
from ...kinematics.transforms import Array, bases_of, rotated, rotation, transform_points
from ...solvers.body.analytic_ik import Posing
from ...solvers.body.holding import place_hand

_SPLAY, _ALIKE = radians(10), radians(1)
"""By eye: how far the fingers of two hands point away from each other, and a turn that is none."""


def outwards(side: str) -> float:
    """Return the sign of X on a side."""
    return 1.0 if side == "L" else -1.0


def opposed_turns(sides: Sequence[Side], tilt: float = 0.0) -> Array:
    """Return the rotations from the stance to carriage space of palms that face each other.

    A ``tilt`` brings the thumbs nearer together than the little fingers.
    """
    raised = rotation(LEFT, -np.pi / 2)
    return np.array(
        [
            rotation(UP, out * _SPLAY * (len(sides) - 1)) @ rotation(FORWARD, out * tilt) @ raised
            for out in map(outwards, sides)
        ]
    )


def frames_along(fingers: Array, lefts: Array) -> Array:
    """Return the (..., 3, 3) rotations from carriage space, with X exactly along ``lefts``."""
    return bases_of(lefts, -fingers)


@dataclass(frozen=True, eq=False)
class Carriage:
    """How some hands lie on a prop. The first has its hold."""

    sides: tuple[Side, ...]
    points: Array
    """(hands, 3): the prop's centre in the stance of each."""
    turns: Array
    """(hands, 3, 3): from there to carriage space."""
    radius: float
    """Of the prop, in body space."""
    is_joined: bool = False
    """Whether all are on it before the move."""

    @classmethod
    def as_shown(
        cls, model: BodyModel, sides: tuple[Side, ...], motions: Array, centre: Array, radius: float
    ) -> "Carriage":
        """Return that of two hands which a body's motions have on a prop."""
        hands = motions[[model.skeleton.index[f"hand.{side}"] for side in sides]]
        turns = hands[:, :3, :3]
        left, right = (model.located(motions, f"hand.{side}") for side in "LR")
        frame = frames_along((turns @ -UP).sum(axis=0), left - right)
        points = rotated(turns, centre - hands[:, :3, 3], back=True)
        return cls(sides, points, frame.T @ turns, radius, is_joined=True)

    def wrists(self, model: BodyModel) -> Array:
        """Return the (hands, 3) wrists in carriage space."""
        own = np.array([model.points[f"hand.{side}"] for side in self.sides])
        return rotated(self.turns, own - self.points)

    def placed(
        self, posing: Posing, motions: Array, goal: tuple[Array, Array], poles: Array, gaps: Array
    ) -> None:
        """Pose the arms for the prop's places, and the rotations from carriage space.

        ``poles`` are (hands, n, 3). Each palm stands off the prop by its (hands, n) ``gaps``.
        Where one wrist cannot turn so far, the other hand turns with it.
        """
        frames = goal[1]
        for _ in self.sides:
            wanted = frames
            for number, side in enumerate(self.sides):
                turns, palm = wanted @ self.turns[number], effector_of(posing.model, "HAND", side)
                places = goal[0] - gaps[number][:, None] * (turns @ palm.directions[1])
                own = place_hand(
                    posing, side, motions, self.points[number], (places, turns), poles[number]
                )
                frames = own @ turns.swapaxes(1, 2) @ frames
            if np.abs(frames - wanted).max() < _ALIKE:
                break

    def followed(self, posing: Posing, weights: Array) -> None:
        """Put the second hand back on the prop, wherever the first has come to have that."""
        model, (first, second) = posing.model, self.sides
        motions, before = model.motions(posing.values), posing.values.copy()
        hand = motions[:, model.skeleton.index[f"hand.{first}"]]
        goal = transform_points(hand, self.points[0]), hand[:, :3, :3] @ self.turns[0].T
        goal = goal[0], goal[1] @ self.turns[1]
        place_hand(posing, second, motions, self.points[1], goal, elbows_of(model, motions, second))
        posing.values[:] = before + weights[:, None] * (posing.values - before)


def elbows_of(model: BodyModel, motions: Array, side: str) -> Array:
    """Return the way from a shoulder to its elbow."""
    return np.asarray(
        model.located(motions, f"forearm.{side}") - model.located(motions, f"upper_arm.{side}")
    )
