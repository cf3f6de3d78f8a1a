"""What ``Body.key_reach`` does."""

from contextlib import suppress
from dataclasses import replace
from math import inf

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation import fcurves
from ...rig.blender.body import keys as body_keys
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.pose import check_posable
from ...rig.blender.meshes.prop_mesh import checked_prop, read_surface
from ...rig.blender.scene import frames_per_second
from ...rig.blender.versions import animation_curves
from ...rig.errors import BadValueError, GripError, ReachError, finite
from ...rig.kinematics.transforms import Array, as_vector, inverse, transform_points
from ...rig.motion.hand.timing import key_frames
from ...rig.motion.reach.path import fitts_seconds, reach_path
from ...rig.solvers.reach.search import Reacher, ReachSolution
from ...rig.solvers.reach.task import place_of
from ..grip import carry
from ..grip.solve import find_grip, take_pose
from ..hand.create import find_hands
from ..hand.handle import Hand, hand_rig_of, model_of
from ..library.postures import fitted_posture
from .solve import Direction, Reach, Reaching, Target, point_of

_WIDTH = 0.05
"""In body space: the size of a target that is a point."""
_THERE = 0.01
_FRAMES = 2, 1000


def key_reach(
    reaching: Reaching,
    target: Target,
    directions: tuple[Direction, Direction],
    *,
    duration: float | None,
    grip: bool,
    closest: bool,
    replace_keys: bool,
) -> Reach:
    """Check everything and find the whole motion, then key it from the current frame."""
    if duration is not None and not _FRAMES[0] <= finite("duration", duration) <= _FRAMES[1]:
        raise BadValueError(f"duration must be from 2 to 1,000 frames, not {duration:g}")
    check_posable(reaching.rig)
    start, hand = bpy.context.scene.frame_float, _free_hand(reaching)
    prop = _prop(reaching, target, hand) if grip else None
    point, width = _middle_of(reaching, prop) if prop else (point_of(target), _WIDTH)
    goal, further = reaching.goal(point, *directions)
    reacher, found = reaching.choose(goal)
    if not found[0].reaches and (prop or not closest):
        return reaching.result(reacher, found[0], further, taken=False)
    posture, gripping = reacher.likeliest(goal, found), None
    if prop and hand:
        is_turned = any(direction is not None for direction in directions)
        reacher, posture, gripping = _gripping(reaching, reacher, posture, hand, prop, is_turned)

    with reaching.poser.restored(always=False):
        first = _start_pose(reaching, reacher, posture)
        ends = place_of(reacher.setting, np.array([first, posture.values]))
        seconds = fitts_seconds(float(np.linalg.norm(ends[1] - ends[0])), width)
        length = duration or max(round(seconds * frames_per_second()), _FRAMES[0])
        frames = fcurves.frame_range((start, start + length), 1.0)
        poses = reach_path(reacher.setting, first, posture.values, (frames - start) / length)
        if prop and hand:
            carry.checked_giver(hand_rig_of(hand), prop, frames[-1])
        poses = moved(reaching.model, poses, reaching.floor)
        body_keys.key_motion(reaching.poser, poses, frames, replace=replace_keys)
    if prop and hand and gripping:
        before = hand.pose
        hand.insert_keys(start)
        take_pose(hand_rig_of(hand), gripping)
        carry.pick_up(hand_rig_of(hand), prop, frames[-1], length)
        hand_keys.write_whole(hand_rig_of(hand), before)
    elif hand:
        _key_opening(hand, reaching.part, start, frames[-1])
    bpy.context.view_layer.update()
    result = reaching.result(reacher, posture, further, taken=True)
    return replace(result, frames=(start, float(frames[-1])))


def _free_hand(reaching: Reaching) -> Hand | None:
    """Return the hand whose fingers take part. One that carries something keeps them closed."""
    hand = find_hands(reaching.rig).get(reaching.side)
    if hand is None or reaching.part not in ("HAND", "FINGERTIP") or hand.held():
        return None
    hand_keys.check_unlocked(hand_rig_of(hand), DIGITS)
    return hand


def _prop(reaching: Reaching, target: Target, hand: Hand | None) -> bpy.types.Object:
    if not isinstance(target, bpy.types.Object):
        raise BadValueError("To end in a grip, the target must be an object")
    if hand is None or reaching.part != "HAND":
        raise ReachError("To end in a grip, reach with a hand that has fingers and holds nothing")
    return checked_prop(target)


def _middle_of(reaching: Reaching, prop: bpy.types.Object) -> tuple[Array, float]:
    """Return the middle of a prop in the world, and its width in body space."""
    points, _ = read_surface(prop, reaching.from_world, "grip")
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    width = np.clip(np.median(np.ptp(points, axis=0)), 0.01, 0.15)
    return transform_points(reaching.to_world, middle), float(width)


def _gripping(
    reaching: Reaching,
    reacher: Reacher,
    posture: ReachSolution,
    hand: Hand,
    prop: bpy.types.Object,
    is_turned: bool,
) -> tuple[Reacher, ReachSolution, Pose]:
    """Seat the prop in the hand that has arrived, and reach again to where that puts the hand.

    If the arm cannot turn so, or its turn was given, the fingers close from where they are.
    """
    effector = reacher.setting.effector
    motion = reaching.model.motions(posture.values)[reaching.model.skeleton.index[effector.segment]]
    point = as_vector(transform_points(reaching.to_world @ motion, effector.point))
    with reaching.poser.restored():
        reaching.show(posture.values)
        bpy.context.view_layer.update()
        found, prop_motion = find_grip(hand_rig_of(hand), prop, "AUTO", "HAND", 0.0, point)
        wanted = inverse(prop_motion) @ reaching.to_world @ motion
        directions = effector.directions @ wanted[:3, :3].T
        goal, _ = reaching.goal(transform_points(wanted, effector.point), *directions)
        other, postures = reaching.choose(goal)
        if postures[0].reaches and not is_turned:
            return other, other.likeliest(goal, postures), found.pose
        with suppress(GripError):
            found, _ = find_grip(hand_rig_of(hand), prop, "AUTO", "NOTHING", 0.0, None)
            return reacher, posture, found.pose
    raise GripError(f"The hand reaches '{prop.name}', but cannot turn so as to grip it")


def _start_pose(reaching: Reaching, reacher: Reacher, posture: ReachSolution) -> Array:
    """A body that has been dragged to the target starts from its keys, or else from its ease."""
    rig, goal = reaching.rig, place_of(reacher.setting, posture.values)
    for has_keys in (bool(animation_curves(rig)), False):
        values = moved(reaching.model, reaching.poser.read(), inverse(reaching.floor))
        if np.linalg.norm(place_of(reacher.setting, values) - goal) > _THERE:
            return values
        if has_keys:
            rig.update_tag(refresh={"TIME"})
    values = next(reaching.reachers()).settled()
    reaching.show(values)
    return values


def _key_opening(hand: Hand, part: str, start: float, end: float) -> None:
    """Key fingers that open on the way, and arrive ready to take something or to touch it."""
    model, wide = model_of(hand), grip_styles()["POWER"].shapes[-1].pose
    poses = [hand.pose, wide, wide.blend(Pose(), 0.6)]
    if part == "FINGERTIP":
        poses[1:] = [fitted_posture(model, "FLAT")] * 2
    frames = key_frames(poses, [0, carry.WIDEST_AT, 1], start, end, carry.OVERLAP)
    hand_keys.key_motion(hand_rig_of(hand), poses, frames, "SMOOTH", inf)
