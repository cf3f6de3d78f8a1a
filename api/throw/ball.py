"""A ball that is to be thrown: its size, whether it is free, and how the hand has it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import effector_of
from ...rig.anatomy.body.model import BodyModel
from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.model import DIGITS, Side
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import Clip, is_static, strips_of
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import holds, placement
from ...rig.blender.props.saved_grips import saved_text
from ...rig.blender.scene import units_per_metre
from ...rig.errors import GripError, RigError, ThrowError
from ...rig.kinematics.transforms import Array, inverse, rotation, transform_points
from ...rig.motion.throw.carriage import Carriage, opposed_turns
from ..grip import carry
from ..grip.prop_outline import rigid_part
from ..grip.search import Request, Search
from ..hand.handle import Hand, hand_rig_of, model_of
from ..moves.fingers import pose_at
from ..moves.shot import Shot
from .clasp import Clasp, Clasping
from .shape import Shape, shape_of

_WIDEST = 1.32
"""In lengths of the hand, as a grip allows."""
WIDEST_IN_ONE, WIDEST_IN_BOTH = 0.26, 0.7
"""By eye, in body space: what one palm stops, and what two can have between them."""
_TILT, _CLOSED = np.radians(12), 4.0
"""By eye: the tilt of two palms that throw, and the frames after which a hold's grip is firm."""
_grips: dict[object, tuple[Pose, Array]] = {}
"""The last few that were found. Finding one takes as long as the rest of a throw."""


@dataclass(frozen=True, eq=False)
class HeldBall:
    """A ball in a hand."""

    prop: bpy.types.Object
    shape: Shape
    holder: holds.Holder
    offset_in_hand: Array
    """Its matrix against the holder's bone."""
    grip: Pose | None
    hold: holds.Switch | None
    """The pick-up by which the hand has it, if there is one."""
    second: Clasp | None = None
    carriage: Carriage | None = None
    """In a throw with both hands: the other one, and how the two lie on it."""

    @property
    def is_joined(self) -> bool:
        """Whether both hands are on it before the throw."""
        return self.carriage is not None and self.carriage.is_joined


def check_throwable(rig: bpy.types.Object, prop: bpy.types.Object) -> None:
    """Refuse a ball that no hand could take."""
    placement.check_apart(rig, checked_prop(prop))
    carry.check_prop(prop)


def other_mover(prop: bpy.types.Object) -> str | None:
    """Return what moves a ball besides its active action and its holds, if anything does."""
    own, data = holds.own_constraints(prop), prop.animation_data
    in_strips = [curve for clip in strips_of(prop) for curve in clip.playing().values()]
    reasons = {
        "drivers or NLA strips": any(
            map(placement.moves, (*(data.drivers if data else ()), *in_strips))
        ),
        "a constraint": any(c.enabled and c.influence and c not in own for c in prop.constraints),
        "its parent": prop.parent and (prop.parent_type != "OBJECT" or not is_static(prop.parent)),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def ball_in_hand(
    poser: BodyPoser,
    hand: Hand | None,
    side: Side,
    prop: bpy.types.Object,
    release: float,
    *,
    has_both: bool,
) -> HeldBall:
    """Return a ball as the hand has it at a frame, or else in a new grip.

    A hand that ``has_both`` with another is left to ``in_both_hands``.
    """
    before = last_switch(prop, release)
    world = np.array(checked_prop(prop).matrix_world)
    holder = holder_of(poser, hand_rig_of(hand) if hand else None, side)
    placement.check_independent(holder.armature, holder.bone, prop)
    placement.check_unfollowed(holder, prop)
    shape = shape_of(prop, "throw")
    if before:
        if before.holder != holder:
            raise ThrowError(
                f"'{prop.name}' is {'in another hand' if before.holder else 'let go'} from frame "
                f"{before.frame:g} on. Pick it up with this hand before the throw."
            )
        offset = np.array(holds.offset_in_hand(before, release))
        return HeldBall(prop, shape, holder, offset, None, before)

    if reason := other_mover(prop):
        raise RigError(
            f"'{prop.name}' is moved by {reason}. Pick it up with this hand first, or throw a copy."
        )
    if any(map(placement.moves, Clip(prop).playing().values())):
        raise ThrowError(
            f"'{prop.name}' is already animated. Pick it up with this hand first, or throw a copy."
        )
    evaluated = poser.evaluate()
    bone = np.array(evaluated.matrix_world @ evaluated.pose.bones[holder.bone].matrix)
    if hand is None:
        offset_in_hand = _before_the_palm(poser, holder, prop, shape.centre, shape.radius)
        return HeldBall(prop, shape, holder, offset_in_hand, None, None)
    hand_keys.check_unlocked(hand_rig_of(hand), DIGITS)
    if has_both:
        return HeldBall(prop, shape, holder, np.eye(4), None, None)
    points, sizes = shape.points, shape.sizes * units_per_metre()
    digest = hashlib.sha1(np.round(points / np.abs(points).max(), 3) + 0.0, usedforsecurity=False)
    sized = np.append(sizes, np.linalg.det(world) > 0) / np.linalg.norm(bone[:3, 0])
    scale = np.linalg.norm(world[:3, :3], axis=0) / np.linalg.norm(bone[:3, 0])
    saved = saved_text(prop)
    key = (
        model_of(hand),
        saved,
        digest.digest(),
        np.append(sized, [*scale, *shape.centre]).round(4).tobytes(),
    )
    if key not in _grips:
        style = "SPHERE" if sizes.max() < 1.5 * sizes.min() and not saved else "AUTO"
        found = Search(hand_rig_of(hand), prop, Request(style, "PROP", 0.3)).best()
        if len(_grips) > 8:
            _grips.clear()
        _grips[key] = found.grip.pose, inverse(bone) @ found.motion @ world
    return HeldBall(prop, shape, holder, _grips[key][1], _grips[key][0], None)


def holder_of(poser: BodyPoser, hand: HandRig | None, side: Side) -> holds.Holder:
    """Return the bone that carries a side's props, whether that has fingers or not."""
    bones = poser.body.bones
    bone = bones.get(f"hand.{side}") or bones[f"forearm.{side}"]
    return carry.prop_holder(hand) if hand else holds.Holder(poser.body.rig, bone, side)


def palm_of(model: BodyModel, side: Side) -> tuple[Array, Array]:
    """Return the middle of the palm of a hand without fingers, and its normal, in the stance."""
    (fingers, palm), hand = effector_of(model, "HAND", side).directions, f"hand.{side}"
    depth = float(model.build.girths[hand][:2].min())
    return model.points[hand] + fingers * 0.5 * model.skeleton[hand].length + palm * depth, palm


def last_switch(prop: bpy.types.Object, frame: float) -> holds.Switch | None:
    """Return a prop's last switch before a frame."""
    return next((each for each in holds.switches(prop)[::-1] if each.frame < frame), None)


def in_both_hands(
    shot: Shot, ball: HeldBall, hands: Sequence[HandRig], joined: float | None
) -> HeldBall:
    """Return a ball between two palms, as they have it at the frame ``joined``, or else anew."""
    model, sides = shot.model, tuple(each.model.side for each in hands)
    bone = shot.poser.stood(ball.holder.bone, f"hand.{sides[0]}")
    metres = float(np.linalg.norm(shot.poser.to_world()[:3, 0])) / units_per_metre()
    radius, in_stance = ball.shape.radius / metres, bone @ ball.offset_in_hand
    point = transform_points(in_stance, ball.shape.centre)
    hand_keys.check_unlocked(hands[1], DIGITS)
    if joined is not None:
        motions = shot.sampler.base(np.array([joined])).motions[0]
        centre = transform_points(motions[model.skeleton.index[f"hand.{sides[0]}"]], point)
        carriage = Carriage.as_shown(model, sides, motions, centre, radius)
        second = Clasp(hands[1], pose_at(hands[1], joined), carriage.points[1])
        return replace(ball, second=second, carriage=carriage)
    turns, world = opposed_turns(sides, _TILT), np.array(ball.prop.matrix_world)
    stretch = rigid_part(world)[:3, :3].T @ world[:3, :3] / units_per_metre()
    if ball.hold:
        attitude = turns[0] @ in_stance[:3, :3] @ np.linalg.inv(stretch)
        first = Clasp(hands[0], pose_at(hands[0], ball.hold.frame + _CLOSED), point)
    else:
        attitude, first = ball.shape.axes.T / metres, None
        if ball.shape.sizes[0] / metres > WIDEST_IN_BOTH:
            attitude = rotation(UP, np.pi / 2) @ attitude
    check_width(ball.prop, np.ptp(ball.shape.points @ attitude[0]), 2, metres)
    clasps = Clasping(shot.poser, ball.prop, ball.shape, attitude).clasps(hands, turns, first)
    carriage = Carriage(sides, np.array([each.point for each in clasps]), turns, radius)
    if not ball.hold:
        in_stance[:3, :3] = turns[0].T @ attitude @ stretch
        in_stance[:3, 3] = clasps[0].point - in_stance[:3, :3] @ ball.shape.centre
        ball = replace(ball, offset_in_hand=inverse(bone) @ in_stance, grip=clasps[0].pose)
    return replace(ball, second=clasps[1], carriage=carriage)


def check_width(prop: bpy.types.Object, width: float, hands: int, metres: float) -> None:
    """Refuse a prop whose width in body space is too much for one hand, or for two."""
    if (excess := width - (WIDEST_IN_ONE, WIDEST_IN_BOTH)[hands - 1]) > 0:
        who = "this hand" if hands == 1 else "both hands"
        raise GripError(f"'{prop.name}' is too wide for {who} by {excess * metres * 1000:,.0f} mm")


def _before_the_palm(
    poser: BodyPoser, holder: holds.Holder, prop: bpy.types.Object, centre: Array, radius: float
) -> Array:
    """Return the ball's offset in a hand that has no fingers to close."""
    model, segment = poser.body.model, f"hand.{holder.side}"
    scale = float(np.linalg.norm(poser.to_world()[:3, 0]))
    length, own = model.skeleton[segment].length, radius * units_per_metre() / scale
    if (excess := 2 * own - _WIDEST * max(length, 0.19)) > 0:
        excess *= 1000 * scale / units_per_metre()
        raise GripError(f"'{prop.name}' is too wide for this hand by {excess:,.0f} mm")
    middle, palm = palm_of(model, "L" if holder.side == "L" else "R")
    stance = np.diag([*np.array(prop.matrix_world.to_scale()) / scale, 1.0])
    stance[:3, 3] = middle + palm * own - transform_points(stance, centre)
    return np.asarray(inverse(poser.stood(holder.bone, segment)) @ stance)
