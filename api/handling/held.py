"""The prop that a body holds as a move starts, and the ways that it may be turned."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector, effector_of
from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.model import SIDES, Side
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.props import holds, second_arm
from ...rig.errors import GripError
from ...rig.kinematics.transforms import Array, inverse, rotation, transform_points, unit
from ...rig.motion.reach.detours import Guide
from ...rig.solvers.body.analytic_ik import tipped
from ...rig.solvers.grip.standing import is_round, settled_up
from ..grip import carry, second_hand
from ..grip.hand_flesh import HandFlesh, hand_flesh
from ..grip.prop_outline import PropOutline, outline_of, rigid_part
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..moves.fingers import pose_at
from ..moves.shot import Shot
from ..reach.options import BOTH

# By eye.
_HEADINGS, _HEADING_COST = np.radians(np.arange(-165, 181, 15)), (0.06, 0.6)
"""The turns about the vertical, and a square radian's strain in one hand and in two."""
_TILTS, _TILT_COST = np.radians([25, 55]), 0.25
"""The same for tilts, of which each is tried six ways round at every third of those turns."""
_STABLE, _NEARLY_UP = np.cos(np.radians(4)), np.cos(np.radians(50))
"""A prop stood if it settles by less than the first. Within the second, its Z may be up."""
_LYING = 0.45
"""A prop whose height and width are under this share of its length lies, and does not stand."""
_WORDS = {"L": "The left hand holds", "R": "The right hand holds", BOTH: "The hands hold"}


@dataclass(frozen=True, eq=False)
class Seating:
    """How a prop lies in the hands."""

    offsets: Array
    """(hands, 4, 4): from each hand's stance to the space of the prop's outline."""
    poses: Sequence[Pose]
    cost: float = 0.0
    """The strain that it is worth."""


@dataclass(frozen=True, eq=False)
class Held:
    """A prop in one hand or in two. The first has its hold."""

    shot: Shot
    frame: float
    prop: bpy.types.Object
    hands: Sequence[HandRig]
    """Those whose arms are keyed."""
    follower: Side | None
    """A second hand that follows the prop by itself, and must stay within its reach."""

    @cached_property
    def outline(self) -> PropOutline:
        """Its shape."""
        return outline_of(self.prop)

    @cached_property
    def matrix(self) -> Array:
        """Where its outline is in the world."""
        return rigid_part(world_matrices(self.prop, np.array([self.frame]))[0])

    @property
    def sides(self) -> list[Side]:
        """Those of all hands that are on it."""
        return [*(each.model.side for each in self.hands), *filter(None, [self.follower])]

    @cached_property
    def effectors(self) -> list[Effector]:
        """The hands."""
        return [effector_of(self.shot.model, "HAND", side) for side in self.sides]

    @cached_property
    def seating(self) -> Seating:
        """How it lies in them."""
        return self.seating_at(self.frame)

    def seating_at(self, frame: float, cost: float = 0.0) -> Seating:
        """Return the same for any frame at which it is held."""
        shot, frames = self.shot, np.array([frame])
        numbers = [shot.model.skeleton.index[each.segment] for each in self.effectors]
        with second_arm.resumed(shot.rig) if self.follower else nullcontext():
            seen = shot.sampler.read(frames)
        to_outline = inverse(rigid_part(world_matrices(self.prop, frames)[0])) @ seen.to_world[0]
        poses = [pose_at(each, frame) for each in self.hands]
        return Seating(to_outline @ seen.motions[0, numbers], poses, cost)

    @cached_property
    def taking(self) -> StoredMove | None:
        """The reach that has picked it up, if one has."""
        earlier = [s for s in holds.switches(self.prop) if s.frame < self.frame + 2 * SAME_FRAME]
        return next((each for each in self.shot.others if each.name == earlier[-1].move), None)

    @cached_property
    def fleshes(self) -> list[HandFlesh]:
        """Those of the keyed hands."""
        pairs = zip(self.hands, self.seating.poses, strict=True)
        return [hand_flesh(self.shot.poser, hand, (pose, self.prop)) for hand, pose in pairs]

    def bare_guides(self, fingers: Sequence[Array]) -> list[Guide]:
        """Return one for each keyed hand, whose fingers have some (samples, controls) values."""
        rows = zip(self.effectors, self.fleshes, fingers, strict=False)
        return [Guide((hand,), flesh.at(values), flesh.radii) for hand, flesh, values in rows]

    def guides(self, seating: Seating | None = None) -> list[Guide]:
        """Return the same for a seating or the present one. The first has the prop."""
        seating = seating or self.seating
        pairs = zip(self.fleshes, seating.poses, strict=True)
        first, *others = self.bare_guides([flesh.values_of(pose)[None] for flesh, pose in pairs])
        return [
            first.holding(transform_points(inverse(seating.offsets[0]), self.outline.points)),
            *others,
        ]

    def as_one(self, guides: Sequence[Guide]) -> Guide:
        """Return the guides of its hands as one that carries it."""
        (first, *others), offsets = guides, self.seating.offsets
        for other, offset in zip(others, offsets[1:], strict=False):
            first = first.holding(
                transform_points(inverse(offsets[0]) @ offset, other.centres), other.radii
            )
        return Guide(tuple(self.effectors[: len(guides)]), first.centres, first.radii, carries=True)

    @cached_property
    def is_round(self) -> bool:
        """Whether it has no way up."""
        return is_round(self.outline.samples, self.outline.centre)

    def settled(self, up: Array) -> Array:
        """Return the direction of its own that is up when it has come to rest."""
        return up if self.is_round else settled_up(self.outline.corners, self.outline.centre, up)

    @cached_property
    def _up(self) -> tuple[Array, bool]:
        """The direction that was up when it was last picked up, and whether it stands so."""
        earlier = [s for s in holds.switches(self.prop) if s.frame < self.frame + 2 * SAME_FRAME]
        while len(earlier) > 1 and earlier[-2].holder:
            earlier.pop()
        then = world_matrices(self.prop, np.array([earlier[-1].frame]))[0]
        up = rigid_part(then)[2, :3]
        for each in (up, *[UP] * bool(up[2] > _NEARLY_UP)):
            if (settled := self.settled(each)) @ each > _STABLE:
                return (each if settled @ each > 1 - 1e-6 else settled), True
        return up, False

    @property
    def up(self) -> Array:
        """The direction of its own that a carry keeps up."""
        return self._up[0]

    @property
    def must_stay_upright(self) -> bool:
        """Whether it stood when it was picked up, as a mug or a plate does and a knife does not."""
        if self.is_round or not self._up[1]:
            return False
        points = self.outline.samples[:2000] - self.outline.centre
        spreads = np.sqrt(np.linalg.eigvalsh(np.cov(points.T)))
        return bool(max(spreads[1], (points @ self.up).std()) > _LYING * spreads[2])

    def turns(
        self, up: Array, normal: Array = UP, *, may_tilt: bool = False
    ) -> tuple[Array, Array]:
        """Return (n, 3, 3) rotations in the world that have a direction of its own along a normal.

        Each comes with the strain that it is worth, for turning the prop.
        """
        now = self.matrix[:3, :3]
        level = tipped(unit(now @ up)[None])[0].T @ now
        turns, costs = (
            rotation(UP, _HEADINGS) @ level,
            _HEADING_COST[len(self.sides) - 1] * _HEADINGS**2,
        )
        if may_tilt:
            axes = rotation(UP, np.arange(6) * np.pi / 3)[:, 0]
            tilts = np.vstack([rotation(axis, _TILTS) for axis in axes])
            more = (tilts[:, None] @ turns[2::3]).reshape(-1, 3, 3)
            dearer = np.add.outer(_TILT_COST * np.tile(_TILTS, 6) ** 2, costs[2::3]).ravel()
            turns, costs = np.vstack([turns, more]), np.append(costs, dearer)
        return tipped(normal[None])[0] @ turns, costs


def held_props(shot: Shot, frame: float) -> list[Held]:
    """Return what each of a body's hands holds at a frame."""
    hands, found = {side: hand_rig_of(h) for side, h in find_hands(shot.rig).items()}, []
    for side, hand in hands.items():
        other = SIDES[1 - SIDES.index(side)]
        for prop in carry.held_by(hand, frame)[:1]:
            earlier = [m for m in shot.others if m.prop == prop and m.times[1] < frame + SAME_FRAME]
            is_follower = prop in second_hand.followed_by(shot.rig, other, frame)
            is_both = bool(earlier and earlier[-1].request.get("both")) and not is_follower
            is_both = is_both and not any(
                f"arm.{other}" in each.request["needs"]
                for each in shot.others
                if earlier[-1].times[0] < each.times[0] < frame and not each.request.get("both")
            )
            own = [hand, hands[other]] if is_both else [hand]
            found.append(Held(shot, frame, prop, own, other if is_follower else None))
    return found


def held_prop(shot: Shot, frame: float, side: str) -> Held:
    """Return the prop that a side has a hand on, or say that there is none."""
    every = held_props(shot, frame)
    own = [each for each in every if side in each.sides or (side == BOTH and len(each.sides) > 1)]
    if own:
        return own[0]
    advice = "Pick a prop up first"
    if every:
        advice = f"{_WORDS[every[0].sides[0]]} '{every[0].prop.name}'"
    raise GripError(
        f"{_WORDS[side]} nothing{' together' * (side == BOTH)} at frame {frame:g}. {advice}."
    )
