"""Choosing the grip and the posture together, for one hand or for both."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import Effector, effector_of
from ...rig.anatomy.body.table import LEFT, UP
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.furniture import Meshes
from ...rig.blender.meshes.prop_mesh import read_surface
from ...rig.errors import GripError
from ...rig.kinematics.transforms import (
    Array,
    as_vector,
    inverse,
    rotated,
    rotation,
    rotation_about,
    transform_points,
    unit,
)
from ...rig.solvers.body.clearance import depths_of
from ...rig.solvers.grip.standing import rim_of
from ..grip import carry
from ..grip.hand_flesh import HandFlesh, Parting, hand_flesh, hand_motion, way_out
from ..grip.prop_outline import outline_of, rigid_part
from ..grip.search import Found, Request, Search, opened_pose
from .postures import NoPostureError, Posture, PostureSearch, aims_of
from .stage import Stage

# By eye. Lengths are in body space.
_MISFIT = 9.0
"""The misfit of a grip that a unit of the body's strain is worth."""
_AT_EASE, _RANK_COST, _MOST_CHOICES = 0.5, 0.2, 3
"""A grip that costs no more strain than this over a plain reach is taken at once; what each place
down the prop's own ranking costs; and how far down that goes."""
_ROLLS = np.radians([0, 60, -60, 180, 120, -120]).tolist()
"""The ways round a haft that are tried, if the arm cannot turn to take it rightly."""
_CUPS, _UNDER_THE_RIM, _FROM_ABOVE = (0.018, 0.058), 0.06, 1.0
"""The radii of a cup; how far down it a hand lies; and the strain of taking it from above."""
_FLAT = 0.06
"""The fingers find no room under a prop that lies lower than this."""
_GRAZE, _DEPTH_COST = 0.002, 400.0
"""How deep fingers may lie in anything, and the strain that a length more is worth."""
_BULKY = 0.11
"""Both hands press on the sides of a prop that has no handle, and is this wide."""
_PITCHES, _PITCH_COST = np.radians([25, 10, 40, 55, 70]), 0.4
"""How far the fingers of such hands point down, and the strain that a radian of it is worth."""
_ACROSS, _ACROSS_COST = np.radians(np.arange(-60, 60.1, 1)), 0.15
"""The lines through the prop that are tried, and the width that a radian aslant costs."""
_BACK, _OFF_THE_PALM, _RISING = 1.0, 0.6, 0.3
"""A hand usually leaves along its forearm, away from its palm, and upwards, in these shares."""


@dataclass(frozen=True, eq=False)
class Grasp:
    """One hand on a prop."""

    hand: HandRig
    effector: Effector
    motion: Array
    """From the stance to the world."""
    pose: Pose
    flesh: HandFlesh
    taken: Mapping[str, object] = field(default_factory=dict)
    """What a later move needs to know, to let the prop settle in the hand."""
    flaw: float = 0.0
    """The strain that its fingers' depth in the prop is worth."""


def parting(stage: Stage, grasp: Grasp, prop: bpy.types.Object, prop_motion: Array) -> Parting:
    """Return how a hand leaves a prop, in room space.

    ``prop_motion`` takes the prop from where it is now to where the grasp has it. The stage has it
    there as its soft obstacle.
    """
    now = hand_motion(stage.shot.poser, grasp.hand.model.side)
    opened = opened_pose(grasp.hand, prop, grasp.pose, now @ inverse(grasp.motion) @ prop_motion)
    motion = stage.from_world @ grasp.motion
    along, facing = rotated(motion[:3, :3], grasp.effector.directions)
    usual = unit(_RISING * UP - _BACK * along - _OFF_THE_PALM * facing)
    assert stage.soft is not None
    return way_out(
        grasp.flesh, (grasp.pose, opened), motion, usual, stage.soft, stage.furniture or None
    )


def as_soft_obstacle(stage: Stage, prop: bpy.types.Object, prop_motion: Array) -> Meshes:
    """Return a prop in room space, after a motion in the world."""
    points, triangles = read_surface(prop, stage.from_world @ prop_motion, "grip")
    box = np.clip([points.min(axis=0) - 0.2, points.max(axis=0) + 0.2], *stage.furniture.box)
    return Meshes([(prop, points, triangles)], box)


def cup_of(samples: Array, size: float) -> tuple[Array, float] | None:
    """Return the middle of the side of an open, upright vessel and its radius, or else None.

    The samples lie all over a prop in the world, where a unit of body space has some size.
    """
    (rim, radius), height = rim_of(samples[:4000], UP), float(np.ptp(samples[:, 2]))
    offsets = samples - rim
    is_inside = np.linalg.norm(offsets[:, :2], axis=1) < radius / 2
    if (offsets[is_inside, 2] > -height / 2).any() or height < radius:
        return None
    middle = rim - UP * min(height / 1.8, max(_UNDER_THE_RIM * size, height / 2))
    return (middle, radius) if _CUPS[0] < radius / size < _CUPS[1] else None


class Grasping:
    """The search for the grips of a prop that some hands take at the end of a posture search."""

    def __init__(self, postures: PostureSearch, hands: Sequence[HandRig], prop: bpy.types.Object):
        self._postures, self._hands, self._prop = postures, hands, prop
        self._stage, frame = postures.stage, postures.frame
        for hand in hands:
            carry.checked_giver(hand, prop, frame)
        then = world_matrices(prop, np.array([frame]))[0]
        self.prop_motion = then @ np.array(prop.matrix_world.inverted_safe())
        self._giver = carry.giver_at(hands[0], prop, frame, self.prop_motion)
        self._stage.soft = self._soft = as_soft_obstacle(self._stage, prop, self.prop_motion)
        self._obstacle: Array | None = None
        self._last_choice = 0

    def with_one_hand(self, plain: Posture, place: Array) -> tuple[Posture, list[Grasp]]:
        """Return the easiest grip that the prop allows and the furniture leaves room for.

        ``plain`` has the hand at a place on the prop. If the arm cannot turn to any grip, the
        fingers close from there.
        """
        postures, tried = self._postures, []
        for rank, grasp in self._grasps(postures, self._hands[0], plain, place, self._giver):
            aim = aims_of(postures.hands, grasp.motion[None])
            try:
                posture = postures.best(aim[None], like=plain)
            except NoPostureError as error:
                self._obstacle = self._obstacle if error.obstacle is None else error.obstacle
                continue
            cost = posture.cost + grasp.flaw + float(self._awkwardness(aim[None])[0])
            tried.append((cost + _RANK_COST * rank, posture, aim, grasp))
            if cost < plain.cost + _AT_EASE or grasp.taken["choice"] == self._last_choice:
                break
        if not tried:
            return self.closing(plain)
        _, posture, aim, grasp = min(tried, key=lambda each: each[0])
        return postures.corrected(posture, aim), [grasp]

    def closing(self, posture: Posture) -> tuple[Posture, list[Grasp]]:
        """Return the grip of a hand that stays as a posture has it, or say why there is none."""
        hand, then = self._hands[0], self._postures.played(posture)[0]
        with suppress(GripError):
            search = self._search(hand, then, Request(move="NOTHING"), self._giver)
            grasp = self._grasp(hand, then, search.best())
            if self._is_clear(grasp):
                return posture, [grasp]
        raise self._refusal()

    def _refusal(self) -> Exception:
        if self._obstacle is not None:
            return self._stage.blocked(self._obstacle, f"every grip of '{self._prop.name}'")
        who = "The hands reach" if len(self._hands) > 1 else "The hand reaches"
        return GripError(f"{who} '{self._prop.name}', but cannot turn so as to grip it")

    def _search(
        self, hand: HandRig, then: Array, request: Request, other: carry.Giver | None
    ) -> Search:
        now = hand_motion(self._stage.shot.poser, hand.model.side)
        return Search(hand, self._prop, request, (then @ inverse(now), self.prop_motion), other)

    def _grasp(self, hand: HandRig, then: Array, found: Found) -> Grasp:
        effector, pose = effector_of(self._stage.model, "HAND", hand.model.side), found.grip.pose
        flesh = hand_flesh(self._stage.shot.poser, hand, (pose, self._prop))
        flaw = _DEPTH_COST * max(found.grip.penetration / self._stage.metres - _GRAZE, 0)
        return Grasp(hand, effector, inverse(found.motion) @ then, pose, flesh, flaw=flaw)

    def _is_clear(self, grasp: Grasp) -> bool:
        """Whether the fingers are out of the furniture. If not, note where they are in it."""
        furniture, flesh = self._stage.furniture, grasp.flesh
        if not furniture:
            return True
        centres = transform_points(self._stage.from_world @ grasp.motion, flesh.in_pose(grasp.pose))
        depths = depths_of(furniture, centres, flesh.radii)
        if depths.max() > _GRAZE:
            self._obstacle = centres[depths.argmax()]
        return bool(depths.max() <= _GRAZE)

    @cached_property
    def _support(self) -> tuple[Array, Array] | None:
        """A point of the surface that the prop stands on, and its normal, in the world."""
        stage, points = self._stage, self._soft.pieces[0][1]
        found = stage.furniture.under(points[points[:, 2].argmin()] + 0.01 * UP)
        if found is None or points[:, 2].min() - found[1][2] > 0.1:
            return None
        return transform_points(stage.to_world, found[1]), stage.to_world[:3, :3] @ found[2]

    def _awkwardness(self, aims: Array) -> Array:
        """Return the strain that some aims will be later. A cup held from above is no use."""
        pointing, facing = aims[:, 0, 1:, 2].T
        return np.asarray(_FROM_ABOVE * (pointing**4 + facing**2) * bool(self._cup))

    @cached_property
    def _cup(self) -> tuple[Array, float] | None:
        matrix = self.prop_motion @ rigid_part(np.array(self._prop.matrix_world))
        samples = transform_points(matrix, outline_of(self._prop).samples)
        return cup_of(samples, float(np.linalg.norm(self._stage.to_world[:3, 0])))

    def _grasps(
        self,
        postures: PostureSearch,
        hand: HandRig,
        plain: Posture,
        place: Array,
        other: carry.Giver | None,
    ) -> Iterator[tuple[int, Grasp]]:
        """Yield the grips that hold and are clear, each with its place in the prop's ranking."""
        then, request = postures.played(plain)[0], Request(near=as_vector(place), cup=self._cup)
        search = self._search(hand, then, request, other)
        space, known = search.space.from_world, dict[bytes, Array]()

        def misfits(offsets: Array) -> Array:
            if (key := offsets.tobytes()) not in known:
                motions = inverse(offsets @ space) @ space @ then
                aims = aims_of(postures.hands, motions[:, None])
                known[key] = _MISFIT * (postures.costs(aims, plain) + self._awkwardness(aims))
            return known[key]

        numbers, support = search.numbers()[:_MOST_CHOICES], self._support
        self._last_choice = numbers[-1]
        is_flat = support is not None and np.ptp(self._soft.pieces[0][1][:, 2]) < _FLAT
        for rank, number in enumerate(numbers):
            rolls = _ROLLS if search.choices[number].place == "HAFT" else _ROLLS[:1]
            rolls = [*rolls[1:3], *rolls[:1], *rolls[3:]] if is_flat else rolls
            for roll in rolls:
                supports = [support] if is_flat else [None, support][: 1 + bool(support)]
                for own in (replace(request, roll=roll, support=each) for each in supports):
                    with suppress(GripError):
                        grasp = self._grasp(
                            hand, then, found := search.again(own).grip(number, misfits)
                        )
                        if self._is_clear(grasp):
                            is_loose = bool(own.support or roll or found.is_slanted)
                            yield rank, replace(grasp, taken={"choice": number, "loose": is_loose})
                            break

    def with_both_hands(self, plain: Posture, place: Array) -> tuple[Posture, list[Grasp]]:
        """Return both palms on the sides of a bulky prop, or else a first and a second hand."""
        postures, first = self._postures, self._hands[0]
        then = hand_motion(self._stage.shot.poser, first.model.side)
        is_plain = self._search(first, then, Request(), None).choices[0].place == "BODY"
        if is_plain and np.median(np.ptp(self._soft.pieces[0][1], axis=0)) > _BULKY:
            return self._pressing(place)
        alone = [postures.of(each) for each in postures.hands]
        for _, one in self._grasps(alone[0], first, plain, place, self._giver):
            other = first, one.pose, one.motion @ inverse(then)
            for _, two in self._grasps(alone[1], self._hands[1], plain, place, other):
                aim = aims_of(postures.hands, np.array([one.motion, two.motion]))
                with suppress(NoPostureError):
                    return postures.corrected(postures.best(aim[None], like=plain), aim), [one, two]
        raise self._refusal()

    def _pressing(self, place: Array) -> tuple[Posture, list[Grasp]]:
        stage, postures, points = (
            self._stage,
            self._postures.round(self._soft),
            self._soft.pieces[0][1],
        )
        left = (stage.from_world @ next(postures.footings(place)).to_world)[:3, :3] @ LEFT
        lines, some = rotation(UP, _ACROSS) @ left, points[:: len(points) // 2000 + 1]
        left = lines[(np.ptp(some @ lines.T, axis=0) + _ACROSS_COST * np.abs(_ACROSS)).argmin()]
        axes = np.array([left, np.cross(UP, left), UP])
        low, high = (points @ axes.T).min(axis=0), (points @ axes.T).max(axis=0)
        middle = (low + (high - low) * (0.5, 0.5, 0.55)) @ axes
        middle[2] = max(middle[2], min(low[2] + 0.11, high[2] - 0.03))
        along = -np.cos(_PITCHES[0]) * axes[1] - np.sin(_PITCHES[0]) * UP
        grasps, width = [], high[0] - low[0]
        for hand in self._hands:
            out = left if hand.model.side == "L" else -left
            (depth,) = self._soft.cast(middle[None] + out * width, middle[None])
            if not np.isfinite(depth):
                raise GripError(f"'{self._prop.name}' has no two sides for the palms to press on")
            point = transform_points(stage.to_world, middle + out * (width - depth))
            pressed = point, *rotated(stage.to_world[:3, :3], np.array([along, -out]))
            then = hand_motion(stage.shot.poser, hand.model.side)
            found = self._search(hand, then, Request(pressed=pressed), None).best()
            grasps.append(replace(self._grasp(hand, then, found), taken={"pressed": True}))
        turns = (
            stage.to_world @ rotation_about(middle, left, _PITCHES - _PITCHES[0]) @ stage.from_world
        )
        pairs = [[replace(each, motion=turn @ each.motion) for each in grasps] for turn in turns]
        rows = [number for number, pair in enumerate(pairs) if all(map(self._is_clear, pair))]
        if not rows:
            raise self._refusal()
        aims = aims_of(postures.hands, np.array([[g.motion for g in pairs[n]] for n in rows]))
        try:
            posture = postures.best(aims, _PITCH_COST * _PITCHES[rows])
        except NoPostureError as error:
            self._obstacle = error.obstacle
            raise self._refusal() from None
        return postures.corrected(posture, aims[posture.choice]), pairs[rows[posture.choice]]
