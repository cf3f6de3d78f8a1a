"""Choosing the grip and the posture together, for one hand or for both."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import radians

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
    transform_points,
    unit,
)
from ...rig.solvers.body.clearance import depths_of
from ...rig.solvers.grip.pressing import Sides, sides_of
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
_AT_EASE, _RANK_COST, _MOST_CHOICES = 0.3, 0.2, 3
"""A grip that costs no more strain than this over a plain reach is taken at once; what each place
down the prop's own ranking costs; and how far down that goes."""
_UPRIGHT = np.radians([0, 60, -60, 180, 120, -120]).tolist()
_LYING = np.radians([60, -60, 0]).tolist()
"""The rolls that are tried on a haft until the arm can take one; and on one that lies."""
_WAYS_ROUND, _SHUNNED, _ALIKE = 3, 30.0, 1 + 2 * np.cos(radians(40))
"""How often another prop is tried from a new side, and the misfit of a turn like an earlier one."""
_CUPS, _UNDER_THE_RIM, _FROM_ABOVE = (0.018, 0.058), 0.06, 1.0
"""The radii of a cup; how far down it a hand lies; and the strain of taking it from above."""
_FLAT = 0.06
"""The fingers find no room under a prop that lies lower than this."""
_GRAZE, _DEPTH_COST = 0.002, 400.0
"""How deep fingers may lie in anything, and the strain that a length more is worth."""
_BULKY = 0.11
"""Both hands press on the sides of a prop that has no handle, and is this wide."""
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
        self._last_choice, self._is_held = 0, False
        """The last choice that is tried, and whether the body has a posture for the present one."""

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
            self._is_held = True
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
        space, known, shunned = search.space.from_world, dict[bytes, Array](), list[Array]()

        def misfits(offsets: Array) -> Array:
            motions = inverse(offsets @ space) @ space @ then
            if (key := offsets.tobytes()) not in known:
                aims = aims_of(postures.hands, motions[:, None])
                known[key] = _MISFIT * (postures.costs(aims, plain) + self._awkwardness(aims))
            turns = [np.einsum("nij,ji->n", motions[:, :3, :3], each[:3, :3]) for each in shunned]
            return np.asarray(known[key] + _SHUNNED * np.sum(np.array(turns) > _ALIKE, axis=0))

        numbers, support = search.numbers()[:_MOST_CHOICES], self._support
        self._last_choice = numbers[-1]
        is_flat = support is not None and np.ptp(self._soft.pieces[0][1][:, 2]) < _FLAT
        supports = [support] if is_flat else [None, support][: 1 + bool(support)]
        for rank, number in enumerate(numbers):
            ways = [request]
            if search.choices[number].place == "HAFT":
                ways = [replace(request, roll=each) for each in (_LYING if is_flat else _UPRIGHT)]
                ways += [replace(request, by_fingertips=True)] * _WAYS_ROUND * bool(is_flat)
            elif self._stage.furniture and not self._cup:
                ways *= _WAYS_ROUND
            self._is_held = False
            for way in (each for each in ways if not self._is_held):
                tried = []
                for own in (replace(way, support=each) for each in supports):
                    with suppress(GripError):
                        found = search.again(own).grip(number, misfits)
                        tried.append(grasp := self._grasp(hand, then, found))
                        if self._is_clear(grasp):
                            is_loose = bool(own.support or own.roll or found.is_slanted)
                            yield rank, replace(grasp, taken={"choice": number, "loose": is_loose})
                            break
                shunned += [inverse(each.motion) for each in tried[:1] if not way.roll]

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
        """Both palms are fitted to the middle of a side, and then turned and shifted on it."""
        stage, postures = self._stage, self._postures.round(self._soft)
        facing = (stage.from_world @ next(postures.footings(place)).to_world)[:3, :3]
        sides = sides_of(self._soft.pieces[0][1], facing @ LEFT)
        own = self.prop_motion @ rigid_part(np.array(self._prop.matrix_world))
        taken = {"pressed": unit(own[:3, :3].T @ stage.to_world[:3, :3] @ sides.left).tolist()}
        grasps = [replace(self._pressed(each, sides), taken=taken) for each in self._hands]
        shifts, costs = sides.shifts()
        pairs = [
            [replace(each, motion=shift @ each.motion) for each in grasps]
            for shift in stage.to_world @ shifts @ stage.from_world
        ]
        rows = [number for number, pair in enumerate(pairs) if all(map(self._is_clear, pair))]
        if not rows:
            raise self._refusal()
        aims = aims_of(postures.hands, np.array([[g.motion for g in pairs[n]] for n in rows]))
        try:
            posture = postures.best(aims, costs[rows])
        except NoPostureError as error:
            self._obstacle = error.obstacle
            raise self._refusal() from None
        return postures.corrected(posture, aims[posture.choice]), pairs[rows[posture.choice]]

    def _pressed(self, hand: HandRig, sides: Sides) -> Grasp:
        stage, out = self._stage, sides.left if hand.model.side == "L" else -sides.left
        outside = sides.middle + out * sides.size[0]
        (depth,) = self._soft.cast(outside[None], sides.middle[None])
        if not np.isfinite(depth):
            raise GripError(f"'{self._prop.name}' has no two sides for the palms to press on")
        point = transform_points(stage.to_world, outside - out * depth)
        pressed = point, *rotated(stage.to_world[:3, :3], np.array([sides.along, -out]))
        then = hand_motion(stage.shot.poser, hand.model.side)
        return self._grasp(
            hand, then, self._search(hand, then, Request(pressed=pressed), None).best()
        )
