"""A ball that is to be thrown: its size, whether it is free, and how the hand has it."""

import hashlib
from dataclasses import dataclass

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import effector_of
from ...rig.anatomy.hand.model import DIGITS, Side
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import Clip, is_static, strips_of
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.meshes.prop_mesh import checked_prop, read_surface
from ...rig.blender.props import holds, placement
from ...rig.blender.props.saved_grips import saved_text
from ...rig.blender.scene import units_per_metre
from ...rig.errors import BadValueError, GripError, RigError, ThrowError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ..grip import carry
from ..grip.search import Request, Search
from ..hand.handle import Hand, hand_rig_of, model_of

_WIDEST = 1.32
"""In lengths of the hand, as a grip allows."""
_grips: dict[object, tuple[Pose, Array]] = {}
"""The last few that were found. Finding one takes as long as the rest of a throw."""


@dataclass(frozen=True, eq=False)
class HeldBall:
    """A ball in a hand."""

    prop: bpy.types.Object
    centre: Array
    """In its own space."""
    radius: float
    """In metres."""
    holder: holds.Holder
    offset_in_hand: Array
    """Its matrix against the holder's bone."""
    grip: Pose | None
    hold: holds.Switch | None
    """The pick-up by which the hand has it, if there is one."""


def check_throwable(rig: bpy.types.Object, prop: bpy.types.Object) -> None:
    """Refuse a ball that no hand could take."""
    placement.check_apart(rig, checked_prop(prop))
    carry.check_prop(prop)
    if prop.rigid_body and not prop.rigid_body.kinematic:
        raise RigError(
            f"'{prop.name}' is moved by a rigid body that is not Animated, so it would not "
            "follow a throw"
        )
    if abs(prop.matrix_world.determinant()) < 1e-18:
        raise BadValueError(f"'{prop.name}' has a scale of zero")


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
    before: holds.Switch | None,
) -> HeldBall:
    """Return a ball as the hand has it since its last switch, or else in a new grip."""
    bones, world = poser.body.bones, np.array(checked_prop(prop).matrix_world)
    holder = holds.Holder(
        poser.body.rig, bones.get(f"hand.{side}") or bones[f"forearm.{side}"], side
    )
    holder = carry.prop_holder(hand_rig_of(hand)) if hand else holder
    placement.check_independent(holder.armature, holder.bone, prop)
    placement.check_unfollowed(holder, prop)
    points, _ = read_surface(prop, inverse(world), "throw")
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    sizes = np.ptp(points, axis=0) * np.linalg.norm(world[:3, :3], axis=0)
    radius = float(np.median(sizes)) / 2 / units_per_metre()
    if before:
        if before.holder != holder:
            raise ThrowError(
                f"'{prop.name}' is {'in another hand' if before.holder else 'let go'} from frame "
                f"{before.frame:g} on. Pick it up with this hand before the throw."
            )
        return HeldBall(
            prop, centre, radius, holder, np.array(holds.offset_in_hand(before)), None, before
        )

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
        offset_in_hand = _before_the_palm(poser, holder, prop, centre, radius)
        return HeldBall(prop, centre, radius, holder, offset_in_hand, None, None)
    hand_keys.check_unlocked(hand_rig_of(hand), DIGITS)
    shape = hashlib.sha1(np.round(points / np.abs(points).max(), 3) + 0.0, usedforsecurity=False)
    sized = np.append(sizes, np.linalg.det(world) > 0) / np.linalg.norm(bone[:3, 0])
    scale = np.linalg.norm(world[:3, :3], axis=0) / np.linalg.norm(bone[:3, 0])
    saved = saved_text(prop)
    key = (
        model_of(hand),
        saved,
        shape.digest(),
        np.append(sized, [*scale, *centre]).round(4).tobytes(),
    )
    if key not in _grips:
        style = "SPHERE" if sizes.max() < 1.5 * sizes.min() and not saved else "AUTO"
        found = Search(hand_rig_of(hand), prop, Request(style, "PROP", 0.3)).best()
        if len(_grips) > 8:
            _grips.clear()
        _grips[key] = found.grip.pose, inverse(bone) @ found.motion @ world
    return HeldBall(prop, centre, radius, holder, _grips[key][1], _grips[key][0], None)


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
    fingers, palm = effector_of(model, "HAND", "L" if holder.side == "L" else "R").directions
    depth = float(model.build.girths[segment][:2].min())
    stance = np.diag([*np.array(prop.matrix_world.to_scale()) / scale, 1.0])
    place = model.points[segment] + fingers * 0.5 * length + palm * (own + depth)
    stance[:3, 3] = place - transform_points(stance, centre)
    return np.asarray(inverse(poser.stood(holder.bone, segment)) @ stance)
