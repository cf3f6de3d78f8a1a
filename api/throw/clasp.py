"""Closing hands on a prop from the sides that they come from, whichever way it is turned.

A grip turns the prop or the hand until they suit each other. A catch has no such choice, and two
hands that throw must face each other. So the open hand is brought up to the prop along its palm's
normal, and the fingers close from there. Lengths are hand millimetres unless a space is named.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...presets import shipped_postures
from ...presets.grip_styles import grip_styles
from ...rig.anatomy.hand.pose import Pose, digit_of, pose_array
from ...rig.anatomy.hand.skin_spheres import SkinSpheres
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.record import HandRig
from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ...rig.solvers.grip.contact import motions_of
from ...rig.solvers.grip.prop_shape import Site
from ...rig.solvers.grip.search import Gripper
from ...rig.solvers.grip.signed_distance import PropSurface
from ...rig.solvers.grip.surfaces import Moved, OtherHand, WithHand
from ..grip.hand_flesh import hand_motion
from ..grip.hand_space import hand_space, skin_reader, trying_poses
from ..grip.known_props import placed_prop
from ..grip.prop_outline import rigid_part
from .shape import Shape

# By eye.
_SEAT = np.array([-3.0, 84.0])
"""Where on the palm a prop comes to lie: under the knuckles."""
_GAP, _APPROACHES, _EVERY = 0.4, 12, 3
"""The gap at which the open hand stops, the most steps to it, and which spheres feel for it."""
_OUT_OF_TOUCH, _NEAR_THE_PROP, _OVERLAPPING = 170.0, 30.0, 1.15
"""On a thinner prop a second hand minds the first, to this far past the middle, as fewer and larger
spheres."""
_COVERING = 40.0
"""How much wider a prop is with a hand round it."""
_CLOSING_STEPS, _BRUSHING = 16, 3.0
"""How often closing digits are looked at, and how deep they may brush the prop."""
_READY = 0.3
"""The share of its grip that a waiting hand already has, so that it does not look stiff."""
_known: OrderedDict[object, "Clasp"] = OrderedDict()
"""The last few on balls, which are alike from every side."""


@dataclass(frozen=True, eq=False)
class Clasp:
    """One hand on a prop."""

    hand: HandRig
    pose: Pose
    point: Array
    """The prop's centre in the hand's stance."""
    flesh: tuple[Array, Array] | None = None
    """The centres and the radii of the spheres that line it, in that space."""

    @property
    def ready(self) -> Pose:
        """How the fingers wait for the prop, and leave it."""
        return open_pose().blend(self.pose, _READY)


def open_pose() -> Pose:
    """Return a hand that is spread to take a prop on its palm."""
    return shipped_postures.postures()["COUNT_FIVE"].pose


class Clasping:
    """Finds the clasps of one body's hands on one prop.

    Each hand has (3, 3) ``turns`` from its stance to some common space. The ``attitude`` leads
    there from the prop's ``Shape``, in lengths of body space.
    """

    def __init__(
        self, poser: BodyPoser, prop: bpy.types.Object, shape: Shape, attitude: Array
    ) -> None:
        self._poser, self._prop, self._shape, self._attitude = poser, prop, shape, attitude

    def clasps(
        self, hands: Sequence[HandRig], turns: Array, first: Clasp | None = None
    ) -> list[Clasp]:
        """Return those of a first hand, unless it is given, and of a second that keeps off it."""
        found = [first or self._remembered(hands[0], turns[0], None)]
        for hand, turn in zip(hands[1:], turns[1:], strict=True):
            found.append(self._remembered(hand, turn, (found[0], turn.T @ turns[0])))
        return found

    def _remembered(self, hand: HandRig, turn: Array, other: tuple[Clasp, Array] | None) -> Clasp:
        if not self._shape.is_round:
            return self._solved(hand, turn, other)
        sizes = self._shape.sizes * np.linalg.norm(self._attitude[:, 0])
        beside = (
            (*other[0].point, *other[1].ravel(), *other[0].pose.values.values()) if other else ()
        )
        to_stance = inverse(self._from_stance(hand))[:3, 3]
        numbers = np.array([*np.sort(sizes), len(self._shape.triangles), *to_stance, *beside])
        key = hand.model, (numbers.round(4) + 0.0).tobytes()
        if key not in _known:
            _known[key] = self._solved(hand, turn, other)
            if len(_known) > 16:
                _known.popitem(last=False)
        return Clasp(hand, _known[key].pose, _known[key].point, _known[key].flesh)

    def _from_stance(self, hand: HandRig) -> Array:
        return np.asarray(hand_space(hand).from_world @ hand_motion(self._poser, hand.model.side))

    def _solved(self, hand: HandRig, turn: Array, other: tuple[Clasp, Array] | None) -> Clasp:
        space, from_stance = hand_space(hand), self._from_stance(hand)
        linear, controls = from_stance[:3, :3] @ turn.T, space.spheres.model.mechanism.controls
        surface = self._surface(linear)
        scale = float(np.linalg.norm((linear @ self._attitude)[:, 0]))
        width = float(self._shape.widths.mean()) * scale
        is_small = self._shape.widths[0] * scale < _OUT_OF_TOUCH
        if other and is_small:
            centres, radii = (each[::2] for each in other[0].flesh or self._flesh_of(other[0]))
            centres = (centres - other[0].point) @ (from_stance[:3, :3] @ other[1]).T
            radii, none = radii * np.linalg.norm(linear[:, 0]), np.zeros(3)
            is_near = centres[:, 2] > -_NEAR_THE_PROP
            if is_near.any():
                near = OtherHand(centres[is_near], _OVERLAPPING * radii[is_near], none, none, none)
                surface = WithHand(surface, near)
        style = grip_styles()["SPHERE" if self._shape.long_axis is None or other else "POWER"]
        postures = {name: each.pose for name, each in shipped_postures.postures().items()}
        with trying_poses(hand):
            skin_in = skin_reader(hand, space, self._prop)
            values = pose_array(open_pose(), controls)
            far = float(np.linalg.norm(self._shape.sizes)) * scale + 150
            seat = _approached(_placed(skin := skin_in(values), values), surface, far)
            shift = np.eye(4)
            shift[:3, 3] = seat
            gripper = Gripper(space.spheres, skin_in, Moved(surface, shift), postures, 0.0)
            width = min(width + _COVERING * bool(other and is_small), style.widest)
            site = Site(seat, np.eye(3), np.full(3, width / 2))
            closed = gripper.in_place(style, site, starts=1).state.values
            closed = _stopped(skin, Moved(surface, shift), values, closed)
            flesh = None if other else _in_stance(skin, closed, from_stance)
        point = transform_points(inverse(from_stance), seat)
        return Clasp(hand, space.pose(closed), point, flesh)

    def _flesh_of(self, clasp: Clasp) -> tuple[Array, Array]:
        space = hand_space(clasp.hand)
        values = pose_array(clasp.pose, space.spheres.model.mechanism.controls)
        with trying_poses(clasp.hand):
            skin = skin_reader(clasp.hand, space, self._prop)(values)
        return _in_stance(skin, values, self._from_stance(clasp.hand))

    def _surface(self, linear: Array) -> PropSurface:
        """Return the prop round the origin, given the way from the common space to the hand's."""
        world, to_hand = np.array(self._prop.matrix_world), np.eye(4)
        to_hand[:3, :3] = linear @ self._attitude @ rigid_part(world)[:3, :3].T / units_per_metre()
        to_hand[:3, 3] = -to_hand[:3, :3] @ transform_points(world, self._shape.centre)
        return placed_prop(self._prop, to_hand).surface


def _placed(skin: SkinSpheres, values: Array) -> tuple[Array, Array]:
    motions = motions_of(skin.spheres.model, values)[skin.segments]
    return transform_points(motions, skin.centres), skin.radii


def _in_stance(skin: SkinSpheres, values: Array, from_stance: Array) -> tuple[Array, Array]:
    (centres, radii), to_stance = _placed(skin, values), inverse(from_stance)
    return transform_points(to_stance, centres), radii * np.linalg.norm(to_stance[:3, 0])


def _stopped(skin: SkinSpheres, surface: PropSurface, opened: Array, closed: Array) -> Array:
    """Return a grip in which each digit has stopped where it would have gone through the prop."""
    model, shares = skin.spheres.model, np.linspace(0, 1, _CLOSING_STEPS)
    motions = motions_of(model, opened + shares[:, None] * (closed - opened))
    names, found = list(model.mechanism.controls), closed.copy()
    for digit in model.table.digits:
        numbers = [model.mechanism.skeleton.index[each] for each in digit.segments[1:]]
        own = np.flatnonzero(np.isin(skin.segments, numbers))[::_EVERY]
        gaps, reached, last = np.zeros(len(own)), 0.0, None
        for share, each in zip(shares.tolist(), motions, strict=True):
            points = transform_points(each[skin.segments[own]], skin.centres[own])
            gaps -= 0 if last is None else np.linalg.norm(points - last, axis=1)
            near, last = np.flatnonzero(gaps <= 0), points
            gaps[near] = np.linalg.norm(points[near] - surface.nearest(points[near]), axis=1)
            gaps[near] -= skin.radii[own[near]]
            if gaps.min(initial=0) < -_BRUSHING:
                break
            reached = share
        is_own = [digit_of(name) == digit.name for name in names]
        found[is_own] = (opened + reached * (closed - opened))[is_own]
    return found


def _approached(skin: tuple[Array, Array], surface: PropSurface, far: float) -> Array:
    """Return where the centre of a prop is, once it has come from afar to touch the palm."""
    centres, radii = (each[::_EVERY] for each in skin)
    seat, gaps = np.append(_SEAT, -far), np.zeros(len(radii))
    for _ in range(_APPROACHES):
        near = np.flatnonzero(gaps < max(gaps.min(), 0) + 15)
        points = centres[near] - seat
        gaps[near] = np.linalg.norm(points - surface.nearest(points), axis=1) - radii[near]
        step = min(float(gaps.min()) - _GAP, -float(seat[2]))
        if step < _GAP / 4:
            break
        seat, gaps = seat + (0, 0, step), gaps - step
    return np.asarray(seat)
