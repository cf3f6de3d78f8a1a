"""How a held prop lies in the hands, and how it shifts there on its way.

A hand takes a glass from a low table aslant, and a knife with its fingertips. Once clear, the
prop settles into the proper grip, and goes back before it is put down. Flat palms pivot on a box.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.props.reseating import key_reseating
from ...rig.errors import GripError
from ...rig.kinematics.controls import blended_rotations
from ...rig.kinematics.transforms import (
    Array,
    inverse,
    rotated,
    rotation_about,
    smoothstep,
    transform_points,
    unit,
)
from ...rig.motion.reach.detours import Guide
from ..grip.hand_flesh import hand_motion
from ..grip.prop_outline import rigid_part
from ..grip.search import Request, Search
from ..moves.fingers import Fingers, influence_at, planned_fingers
from ..reach.grasp import cup_of
from .held import Held, Seating

# By eye. Lengths are in body space.
_SETTLING, _GOING_BACK = -0.2, 0.02
"""The strain that it is worth to have the proper grip, and to take the first one again."""
_PIVOTS, _PIVOT_COST = np.radians([-50, -25, 25, 50]), 0.1
_MOST_TURN, _MOST_SHIFT = np.radians(80), 0.07
"""A grip that is further from the present one would have to be taken anew."""
_SPAN = 0.2, 0.8
"""The shares of its way between which the prop shifts."""
_KEYS = 4


def other_seatings(held: Held, *, is_put_down: bool) -> list[Seating]:
    """Return the ways that a prop may come to lie in the hands during a move."""
    taking = held.taking
    taken = taking.request.get("taken", {}) if taking else {}
    if taken.get("pressed") and len(held.hands) > 1:
        return _pivoted(held)
    if not taking or not taken.get("loose") or len(held.sides) > 1:
        return []
    first = held.seating_at(taking.times[1], _GOING_BACK)
    if not np.allclose(first.offsets, held.seating.offsets, atol=1e-3):
        return [first] * is_put_down
    with suppress(GripError):
        return _settled(held, taken["choice"], _GOING_BACK if is_put_down else _SETTLING)
    return []


def _pivoted(held: Held) -> list[Seating]:
    """Both palms turn about the line between them."""
    own = held.seating
    palms = transform_points(own.offsets, [each.point for each in held.effectors])
    turns = rotation_about(palms[0], unit(palms[1] - palms[0]), _PIVOTS)
    return [
        Seating(t @ own.offsets, own.poses, _PIVOT_COST * a * a)
        for t, a in zip(turns, _PIVOTS, strict=True)
    ]


def _settled(held: Held, choice: int, cost: float) -> list[Seating]:
    """Return the grip of a choice that no furniture cramps, if the hand is near to it."""
    (hand,), (effector,), (offset,) = held.hands, held.effectors, held.seating.offsets
    then, now = held.matrix @ offset, hand_motion(held.shot.poser, hand.model.side)
    shift = held.matrix @ inverse(rigid_part(np.array(held.prop.matrix_world)))
    size = float(np.linalg.norm(then[:3, 0]))
    cup = cup_of(transform_points(held.matrix, held.outline.samples), size)
    search = Search(hand, held.prop, Request(cup=cup), (then @ inverse(now), shift))
    found = search.grip(choice % len(search.choices))
    palm = transform_points(then, effector.point)
    is_near = np.linalg.norm(transform_points(found.motion, palm) - palm) < _MOST_SHIFT * size
    if not (is_near and np.trace(found.motion[:3, :3]) > 1 + 2 * np.cos(_MOST_TURN)):
        return []
    return [Seating((inverse(found.motion @ held.matrix) @ then)[None], [found.grip.pose], cost)]


@dataclass(frozen=True, eq=False)
class Reseating:
    """A prop that goes from its present seating to another, between two frames."""

    held: Held
    end: Seating
    first: float
    last: float

    @property
    def shifts(self) -> bool:
        """Whether the two differ."""
        return self.end is not self.held.seating

    @property
    def span(self) -> Array:
        """The frames at which it starts and ends to shift. They are whole if there is room."""
        span = np.interp(_SPAN, (0, 1), (self.first, self.last))
        return np.asarray(span.round() if np.ptp(span) > 2 else span)

    def _shares(self, frames: Array) -> Array:
        return smoothstep(self.span[0], self.span[1], frames)

    def turns(self, frames: Array) -> Array:
        """Return the (frames, 4, 4) motions of the first hand against the prop, in its stance."""
        whole = inverse(self.held.seating.offsets[0]) @ self.end.offsets[0]
        shares, point = self._shares(frames), self.held.effectors[0].point
        turns = np.tile(np.eye(4), (len(frames), 1, 1))
        turns[:, :3, :3] = blended_rotations(np.eye(3), whole[:3, :3], shares)
        turns[:, :3, 3] = point + shares[:, None] * (transform_points(whole, point) - point)
        turns[:, :3, 3] -= rotated(turns[:, :3, :3], point)
        return turns

    def fingers(
        self, frames: Array, then: list[tuple[Pose, tuple[float, float]]] | None = None
    ) -> list[Fingers]:
        """Return each hand's fingers, which may ``then`` go on to a pose between two frames."""
        held, found = self.held, []
        for number, hand in enumerate(held.hands):
            poses, knots = [held.seating.poses[number], self.end.poses[number]], [*self.span]
            if then:
                poses, knots = [*poses, poses[-1], then[number][0]], [*knots, *then[number][1]]
            influences = [(each, influence_at(hand, held.frame)) for each in self.span]
            found.append(
                planned_fingers(hand, frames, poses, dict.fromkeys(DIGITS, knots), influences)
            )
        return found

    def guides(self, frames: Array, fingers: list[Fingers] | None = None) -> list[Guide]:
        """Return one for each keyed hand, at some frames. The first has the prop."""
        held = self.held
        if not (self.shifts or fingers):
            return held.guides()
        bare = held.bare_guides([each.values for each in fingers or self.fingers(frames)])
        to_stance = inverse(held.seating.offsets[0] @ self.turns(frames))
        return [
            bare[0].holding(transform_points(to_stance[:, None], held.outline.points)),
            *bare[1:],
        ]

    def key(self) -> None:
        """Key the prop's shift in the hand, if it makes one."""
        if not self.shifts:
            return
        held, frames = self.held, np.linspace(self.span[0], self.span[1], _KEYS)
        offset, matrix = (
            held.seating.offsets[0],
            world_matrices(held.prop, np.array([held.frame]))[0],
        )
        scale = inverse(held.matrix) @ matrix
        motions = inverse(scale) @ offset @ inverse(offset @ self.turns(frames)) @ scale
        key_reseating(held.shot.edit, held.prop, frames, motions, held.shot.name)
