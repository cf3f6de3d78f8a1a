"""Putting a hand somewhere by whatever carries it: an arm, or else the bone of its wrist.

Wrists are (samples, 4, 4), from the hand model's space in hand millimetres to the world.
"""

from dataclasses import dataclass, replace
from math import radians
from typing import Any

import bpy
import numpy as np

from ...presets.bone_names import hints_of
from ...rig.anatomy.body.pose import COLUMNS
from ...rig.anatomy.body.table import UP
from ...rig.anatomy.recognition.find_body import hands_of_body
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.blender.animation.fcurves import KeyChannel, rotation_path
from ...rig.blender.animation.sampling import evaluated_at
from ...rig.blender.body.measuring import likely_maps, measured_record
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import BodyRig, fit_body, read_body, record_object
from ...rig.blender.body.sampling import BodySampler
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand.pose import check_posable, evaluated_rig
from ...rig.blender.hand.record import HandRig, read_attachment, recorded_sides
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.errors import RigError
from ...rig.kinematics.controls import ControlChain
from ...rig.kinematics.transforms import Array, inverse, rotated, transform_points, unit
from ...rig.motion.control_keys import IK_START, ControlMotion
from ...rig.solvers.body.pinned_arm import FIRM, HandGoal, PlayedArm

PALM = np.array([0.0, 55.0, -20.0])
"""About the middle of the palm's skin, in hand millimetres."""

# By eye.
_WAYS = np.array([[0.0, 0, -1], [0, 1, 0]])
_LOADED = {"wrist_bend": radians(22), "wrist_side": radians(12), "forearm_twist": radians(20)}
"""How far a character's joints pass their clinical ranges under a hand that bears weight."""
_FOREARM = 110.0
"""In hand millimetres. A deforming bone this far above a wrist is an arm's."""
_RESTING = np.radians([0, 3, 20, -5, 10, 40, 45, -25, 0])
_SEEDS = np.radians(
    [
        [0, 0, raised, swing, twist, 60, pronation, -30, 0]
        for raised, swing in ((15, 0), (70, 20), (50, -45), (-20, -20))
        for twist in (-40, 30)
        for pronation in (-50, 60)
    ]
)
"""The joints of an arm at ease on a surface, and those from which its search starts."""
_HEADING, _SLIDING = 1.6, 7.0
"""What a resting hand minds turning on a surface by a radian, and moving on it by a metre."""
_DOWNWARDS, _HANGING = -0.7, 0.15
"""A hand that points further down than this merely hangs, and its heading counts for this share."""
_HOLDING = np.radians([0, 3, 5, 0, 10, 70, 0, -10, 0])
"""The joints of an arm at ease with something in its hand."""
_SPAN = np.array([[0.0, 0, 0], [-70, 110, -30], [0, 190, -20]])
_PLACED, _PASSES = 0.05, 8
"""How near a hand is brought, in hand millimetres, in some passes."""


def apart(one: Array, other: Array) -> float:
    """Return the hand millimetres by which the hands of two (4, 4) wrists differ at most."""
    gaps = transform_points(inverse(one) @ other, _SPAN) - _SPAN
    return float(np.linalg.norm(gaps, axis=1).max())


@dataclass(frozen=True, eq=False)
class Carried:
    """The controls that put a hand somewhere."""

    controls: ControlMotion
    matrices: Array
    """(samples, controls, 4, 4): theirs in the armature's space."""
    wrists: Array
    """Where the hand so gets to."""


class Wrist:
    """A bone that moves freely, and takes a hand along. Without frames, it is as it shows now."""

    def __init__(self, bone: Any, frames: Array | None) -> None:
        self.rig, self.ends = bone.id_data, [0]
        paths = {"location": 3, rotation_path(bone): 4, "scale": 3}
        places = [(path, n) for path, size in paths.items() for n in range(size)]
        own = [KeyChannel(bone, n, p) if n < len(getattr(bone, p)) else None for p, n in places]
        self.channels = [own]
        self._frames, read = np.zeros(1) if frames is None else frames, []
        for shown in (
            [evaluated_rig(self.rig)] if frames is None else evaluated_at(self.rig, frames)
        ):
            posed = shown.pose.bones[bone.name]
            row = [getattr(posed, each.path)[each.index] if each else 0.0 for each in own]
            read.append((np.array(shown.matrix_world), np.array(posed.matrix), row))
        self.world, self._matrices, rows = map(np.array, zip(*read, strict=True))
        self.rows, axes = rows[:, None], np.eye(3)
        if not bone.bone.use_local_location:
            axes = np.array(bone.bone.matrix).T
        chain = ControlChain((-1,), (bone.rotation_mode,), axes[None], self._matrices[:, None])
        self._bases = chain.bases(self.rows)
        self._chain = replace(chain, links=chain.links @ inverse(self._bases))

    def joints(self) -> list[float]:
        """Return the angles of its arm at the first sample. It has none."""
        return []

    def carry(self, played: Array, wanted: Array, ease: list[float]) -> Carried:
        """Return what takes the hand from some wrists to others."""
        goals = inverse(self.world) @ wanted @ inverse(played) @ self.world @ self._matrices
        free = np.ones(1, bool)
        rows, matrices = self._chain.solved(goals[:, None], self.rows, self._bases, free, free)
        size = 1000 * float(np.linalg.norm((inverse(self.world[0]) @ played[0])[:3, 0]))
        motion = ControlMotion(self._chain, self._frames, self.rows, rows, True, ["hand"], size)
        return Carried(motion, matrices, wanted)

    def nearest(self, played: Array, wanted: Array, *, slides: bool) -> tuple[Array, list[float]]:
        """Return a wrist on a surface that it can get to, which is any."""
        return wanted, []


class Arm:
    """An arm that carries a hand. Without frames, it is as it shows now.

    A character's wrist and forearm may pass their ranges by a further ``strain``, in radians.
    """

    def __init__(self, body: BodyRig, side: str, frames: Array | None, strain: float = 0.0) -> None:
        self.rig, self._side, self._poser = body.rig, side, BodyPoser(body)
        self._frames = np.zeros(1) if frames is None else frames
        with BodySampler(self._poser) as sampler:
            base = sampler.read(self._frames, self._poser.evaluate() if frames is None else None)
        self._base, self.world, self.channels = base, base.world, sampler.channels
        self.rows = base.rows
        self._chain, self._bases = sampler.chain(base)
        self._arm = PlayedArm(body.model, side, base.motions, sampler.values(base))
        self._controls = controls = self._poser.layout.controls
        self._turns = np.isin([c.segment for c in controls], self._arm.segments)
        self._turns &= base.in_use.any(axis=0)
        turning = [(n, controls[n].segment) for n in np.flatnonzero(self._turns).tolist()]
        for target in (controls[n].owner(self.rig) for n, _ in turning if controls[n].link):
            raise RigError(
                f"This arm of '{self.rig.name}' follows the object '{target.name}', so its hand "
                "cannot be placed. Place that object yourself, or make the IK target a bone."
            )
        last = max((name for _, name in turning), key=self._arm.segments.index)
        self.ends = [n for n, name in turning if name == last]
        """The controls that the hand goes with."""
        limits, own = body.model.limits.copy(), self._arm.values[:, self._arm.columns]
        for name, slack in () if body.record.is_mannequin else _LOADED.items():
            column = COLUMNS[f"{name}.{side}"]
            if f"{name}.{side}" not in body.record.narrowed and np.ptp(limits[:, column]):
                limits[:, column] += -slack - strain, slack + strain
        low, high = limits[:, self._arm.columns]
        self._limits = np.array([np.minimum(low, own.min(0)), np.maximum(high, own.max(0))])

    def joints(self) -> list[float]:
        """Return the angles of its joints at the first sample."""
        return list(self._arm.values[0, self._arm.columns].tolist())

    def _goal(self, played: Array, wanted: Array) -> HandGoal:
        to_world = self._base.to_world
        own, motion = inverse(to_world) @ played, inverse(to_world) @ wanted @ inverse(played)
        ways = unit(rotated(own[:, None, :3, :3], _WAYS))
        return HandGoal(transform_points(own, PALM), ways, motion @ to_world)

    def _wrists(self, played: Array, changes: Array) -> Array:
        to_world = self._base.to_world
        return np.asarray(to_world @ changes[:, -1] @ inverse(to_world) @ played)

    def carry(self, played: Array, wanted: Array, ease: list[float]) -> Carried:
        """Return what takes the hand from some wrists towards others, with joints near an ease."""
        arm, base, poser = self._arm, self._base, self._poser
        rests = np.tile(ease or self.joints(), (len(played), 1))
        joints = arm.solved(self._goal(played, wanted), rests, rests, self._limits)[0]
        after, changes = arm.values.copy(), arm.changes(joints)
        after[:, arm.columns] = joints
        own = np.flatnonzero(self._turns)
        controls = [self._controls[n] for n in own]
        shown = base.motions[:, np.array(poser.segments)[own]]
        now, then = (poser.untwisted(each, controls) for each in (after, arm.values))
        moved = changes[:, [arm.segments.index(each.segment) for each in controls]]
        moved = moved @ shown @ now @ inverse(then) @ inverse(shown)
        goals, place = base.zeros @ self._bases, base.place[:, None]
        goals[:, own] = place @ moved @ inverse(place) @ goals[:, own]
        moves = np.array([each.moves for each in self._controls])
        rows, matrices = self._chain.solved(goals, base.rows, self._bases, self._turns, moves)
        segments = [IK_START if each.shrinks else each.segment for each in self._controls]
        size = float(np.linalg.norm(base.place[0, :3, 0]))
        motion = ControlMotion(self._chain, self._frames, base.rows, rows, True, segments, size)
        return Carried(motion, matrices, self._wrists(played, changes))

    def easiest(self, played: Array, wanted: Array) -> tuple[Array, Array]:
        """Return the joints that take the hand from one wrist to each of some, and their costs.

        A cost is about 1 for an arm that works at ease, and is far more if the hand misses.
        """
        seeds = np.vstack([self.joints(), _SEEDS[:: 1 if len(wanted) < 3 else 5]])
        same = np.zeros(len(seeds) * len(wanted), dtype=int)
        model, motions, values = self._arm.model, self._base.motions[same], self._arm.values[same]
        goal = self._goal(played[None][same], np.repeat(wanted, len(seeds), axis=0))
        joints, costs = PlayedArm(model, self._side, motions, values).solved(
            replace(goal, avoids_trunk=True),
            _HOLDING[None][same],
            np.tile(seeds, (len(wanted), 1)),
            self._limits,
        )
        best = np.arange(len(wanted)) * len(seeds) + costs.reshape(len(wanted), -1).argmin(axis=1)
        return joints[best], costs[best]

    def nearest(self, played: Array, wanted: Array, *, slides: bool) -> tuple[Array, list[float]]:
        """Return a wrist near one on a surface that the arm gets to at ease, and its joints there.

        The hand may turn on the surface, and if it ``slides`` it may move along that too.
        """
        seeds = np.vstack([self.joints(), _SEEDS])
        same, goal = np.zeros(len(seeds), dtype=int), self._goal(played, wanted)
        arm = PlayedArm(
            self._arm.model, self._side, self._base.motions[same], self._arm.values[same]
        )
        normal = goal.motion[0, :3, :3] @ goal.ways[0, 0]
        across, facing = np.outer(normal, normal), goal.way_weights[0]
        weights = FIRM * across + (_SLIDING if slides else FIRM) * (np.eye(3) - across)
        heading = _HEADING * (_HANGING if goal.ways[0, 1] @ UP < _DOWNWARDS else 1)
        goal = HandGoal(
            goal.point[same], goal.ways[same], goal.motion[same], weights, (facing, heading), True
        )
        # A margin inside the ranges leaves room for settling the hand, and for pinning it.
        limits = self._limits + 0.03 * np.ptp(self._limits, axis=0) * [[1], [-1]]
        joints, costs = arm.solved(goal, np.tile(_RESTING, (len(seeds), 1)), seeds, limits)
        best = joints[costs.argmin()]
        return self._wrists(played, self._arm.changes(best[None])), best.tolist()


class Carrier:
    """Finds what moves a hand, and reads that as it plays."""

    def __init__(self, hand: HandRig, sampler: HandSampler) -> None:
        self.rig, self._side, self._body = sampler.armature, hand.model.side, None
        self._sampler, self.strain = sampler, 0.0
        self._bone: Any = self.rig.pose.bones[sampler.wrist]
        check_posable(self.rig)
        if record_object(self.rig):
            self._body = read_body(self.rig)
        elif character_of(hand.rig):
            try:
                self._body = _unattached_body(hand, self.rig)
            except RigError as error:
                if self._has_arm(sampler):
                    raise RigError(
                        f"The arm of '{self.rig.name}' is not known, so its hand cannot be placed. "
                        f"{error} Use Attach Body, with a body map if need be."
                    ) from error
        while self._body is None and self._bone.bone.use_connect:
            self._bone = self._bone.parent

    def _has_arm(self, sampler: HandSampler) -> bool:
        world, head = np.array(self.rig.matrix_world), self._bone.bone.head_local
        least = _FOREARM * np.linalg.norm((inverse(world) @ sampler.shown_wrist())[:3, 0])
        above = [each.bone for each in self._bone.parent_recursive if each.bone.use_deform]
        return sum((each.head_local - head).length > least for each in above) > 1

    @property
    def is_arm(self) -> bool:
        """Whether an arm places the hand."""
        return self._body is not None

    @property
    def can_strain(self) -> bool:
        """Whether its ``strain`` has any effect."""
        return self._body is not None and not self._body.record.is_mannequin

    @property
    def caveat(self) -> str:
        """What a message adds about an arm that can do less than most."""
        is_stiff = self._body and f"hand.{self._side}" not in self._body.bones
        return " This arm has no bone for its wrist, so that cannot bend." if is_stiff else ""

    def at(self, frames: Array | None) -> Arm | Wrist:
        """Return it as it plays at some frames, or as it shows now."""
        return (
            Arm(self._body, self._side, frames, self.strain)
            if self._body
            else Wrist(self._bone, frames)
        )

    def bring(self, wanted: Array, ease: list[float]) -> list[KeyChannel]:
        """Pose it so that the wrist is as near to a place as it gets. Return what has changed."""
        moved: dict[tuple[str, int], KeyChannel] = {}
        for _ in range(_PASSES):
            shown = self._sampler.shown_wrist()
            if apart(shown, wanted) < _PLACED:
                break
            carrier = self.at(None)
            controls = carrier.carry(shown[None], wanted[None], ease).controls
            changes = np.abs(controls.wanted - controls.below)[0]
            for number, column in np.argwhere(changes > 1e-7):
                if channel := carrier.channels[number][column]:
                    channel.write(float(controls.wanted[0, number, column]))
                    whole = KeyChannel(channel.owner, -1, channel.path)
                    moved[whole.address] = whole
        return list(moved.values())


def _unattached_body(hand: HandRig, character: bpy.types.Object) -> BodyRig:
    """Return the body that Attach Body would find, without storing it."""
    rest = read_rest_character(character, hints_of)
    hands = dict(hands_of_body(rest, recognise_hands(rest)))
    for side in recorded_sides(hand.rig):
        attached = read_attachment(hand.rig, side).hand
        hands |= {side: attached} if attached.wrist in rest.index else {}
    bones = next(likely_maps(character, rest, hands))
    return fit_body(character, measured_record(character, rest, bones, hands))
