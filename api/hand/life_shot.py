"""What life reads from the shot: the wrist as it plays, the pose, and which digits are busy."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

import bpy
import numpy as np

from ...rig.anatomy.hand.collision_spheres import collision_spheres_of
from ...rig.anatomy.hand.default import LENGTH
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import is_static, played, playing_curves
from ...rig.blender.animation.fcurves import SAME_FRAME, KeyChannel
from ...rig.blender.animation.sampling import Samples, sample, world_matrices
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand import life_layer
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.hand.rig import rest_placement
from ...rig.blender.meshes.prop_mesh import PropMesh, parts_of, read_surface
from ...rig.blender.meshes.rest_character import carrying_bone
from ...rig.blender.moves import watch
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.props import holds
from ...rig.blender.scene import frames_per_second
from ...rig.errors import BadValueError, RigError
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array, Indices, smoothstep, transform_points, unit
from ...rig.motion.hand.life import WristMotion
from ...rig.motion.hand.life_room import Posed
from ..grip.carry import prop_holder

# By eye. Lengths are shares of the hand's.
_EVALUATED, _SLOWEST = 300, 8.0
"""The body is evaluated at no more frames than this, but at least so often a second."""
_HEIGHT = 1.6
"""The metres from a person's lowest joint to their highest."""
_LEGS, _TALL = 0.3, 2.5
"""The share of a skeleton's height that is its shins and feet, if it is as tall as the second."""
_SAME_WAY, _SAME_HEIGHT, _SAME_SPEED = 0.06, 0.08, 0.4
"""By how much the ends of a loop may differ. The last is a share of its highest speed."""
_LOOKS = 6.0
"""How often a second the digits are compared with the things round them."""
_NEAR = 0.04, 0.16
"""The gaps from a thing within which a digit is still, and beyond which it is free."""


@dataclass(frozen=True, eq=False)
class Carried:
    """A hand's wrist at some evenly spaced frames."""

    frames: Array
    to_world: Array
    """(frames, 4, 4), from the model of a right hand."""
    motion: WristMotion


def read_wrist(hand: HandRig, frames: Array) -> Carried:
    """Return how the shot carries a hand."""
    holder, rate = prop_holder(hand), frames_per_second()
    bpy.context.view_layer.update()
    spans = len(frames) - 1
    skip = max(min(ceil(spans / _EVALUATED), floor(rate / _SLOWEST)), 1)
    samples = sample(holder.armature, np.linspace(frames[0], frames[-1], ceil(spans / skip) + 1))
    rest = np.array(holder.armature.pose.bones[holder.bone].bone.matrix_local)
    place = np.linalg.inv(rest) @ rest_placement(hand) @ np.diag([hand.model.sign, 1, 1, 1])
    coarse = samples.world @ samples.bones[holder.bone] @ place
    length = float(np.median(np.linalg.norm(coarse[:, :3, 1], axis=1))) * hand.model.table.length
    if not (np.isfinite(coarse).all() and length > 1e-9):
        raise RigError(f"'{holder.armature.name}' or its wrist has a scale of zero")
    slopes = np.gradient(coarse, samples.frames, axis=0, edge_order=2)
    to_world = hermite(samples.frames, coarse, slopes, frames)
    places = to_world[:, :3, 3] * LENGTH / length
    distal, dorsal = (unit(to_world[:, :3, axis] + 1e-12) for axis in (1, 2))
    stride = np.interp(frames, samples.frames, _stride(samples, length) * rate)
    ends = np.abs(np.diff(np.hstack([distal, dorsal])[[0, -1]], axis=0)).max() < _SAME_WAY
    ends &= abs(places[-1, 2] - places[0, 2]) < _SAME_HEIGHT * LENGTH
    velocity = slopes[:, :3, 3] * rate * LENGTH / length
    fastest = np.linalg.norm(velocity, axis=1).max()
    ends &= np.linalg.norm(velocity[-1] - velocity[0]) <= _SAME_SPEED * fastest + 0.01
    seams, is_closed = _seams(hand, frames[0], frames[-1], ends_match=bool(ends))
    step = float(frames[1] - frames[0]) / rate
    motion = WristMotion(
        step, places, distal, dorsal, stride, is_closed, (seams - frames[0]) / rate
    )
    return Carried(frames, to_world, motion)


def _stride(samples: Samples, length: float) -> Array:
    """Return the metres a frame by which a skeleton's lowest bones pass each other."""
    heads = np.array([each[:, :, 3] for each in samples.bones.values()])
    heads = np.einsum("fij,bfj->bfi", samples.world[:, :3], heads) / length
    heights = np.percentile(heads[:, :, 2], 15, axis=1)
    if np.ptp(heights) < _TALL:
        return np.zeros(len(samples.frames))
    feet = heads[heights < heights.min() + _LEGS * np.ptp(heights)]
    steps = np.linalg.norm(np.ptp(np.diff(feet, axis=1), axis=0), axis=1) / np.diff(samples.frames)
    return np.asarray(np.append(steps, steps[-1]) * _HEIGHT / np.ptp(heights))


def _seams(hand: HandRig, start: float, end: float, *, ends_match: bool) -> tuple[Array, bool]:
    """Return the frames at which the shot starts anew, and whether its two ends are such."""
    owners = dict.fromkeys((character_of(hand.rig) or hand.rig, hand.rig))
    cycles = (life_layer.cycle_at(each, (start + end) / 2) for each in owners)
    origin, period = next((each for each in cycles if each and each[1] >= 4), (start, np.inf))
    count = round((end - start) / period)
    if count and abs(count * period - (end - start)) < 0.5:
        return np.linspace(start, end, count + 1), True
    if period < end - start:
        first, last = floor((start - origin) / period), ceil((end - origin) / period)
        return origin + period * np.arange(first, last + 1), False
    return np.array([start, end] * ends_match), ends_match


def controls_at(hand: HandRig, frames: Array) -> Array:
    """Return the (frames, controls) values that play, without any life."""
    channels, unkeyed = life_layer.control_channels(hand), life_layer.unkeyed_pose(hand)
    values = played(hand.rig, channels, frames.tolist()) - life_layer.added_by(hand, frames)
    for column, channel in zip(values.T, channels.values(), strict=True):
        if channel in unkeyed:
            column[:] = unkeyed[channel]
    return np.asarray(values)


def read_pose(hand: HandRig, frames: Array) -> Posed:
    """Return the pose that plays at some frames, without any life."""
    keyed, tweaks = {each.data_path for each in playing_curves(hand.rig)}, {}
    for name, bone in hand_pose.tweak_bones(hand).items():
        parts = {each.name: each for each in (KeyChannel(bone, n) for n in range(3))}
        if any(bone.rotation_euler[:]) or bone.path_from_id("rotation_euler") in keyed:
            signs = 1, hand.model.sign, hand.model.sign
            tweaks[name] = played(hand.rig, parts, frames.tolist()) * signs
    return Posed(hand.model, controls_at(hand, frames), tweaks)


def free_shares(
    hand: HandRig, carried: Carried, posed: Posed, pins: Sequence[StoredMove] = ()
) -> Array:
    """Return (frames, digits) shares: 0 for a digit that is pinned, or grips or touches a thing."""
    frames, shares = carried.frames, np.ones((len(carried.frames), len(DIGITS)))
    for move in pins:
        if not move.main.clip.is_muted:
            pinned = np.isin(DIGITS, list(move.request["options"].get("digits") or DIGITS))
            shares[np.ix_(_within(frames, move.times[0] - 1, move.times[2] + 1), pinned)] = 0
    skip = max(round(1 / (_LOOKS * carried.motion.step)), 1)
    rows = np.union1d(np.arange(0, len(frames), skip), [len(frames) - 1])
    around = _Surroundings(hand, carried, posed, rows)
    held = _held(hand)
    for prop, first, last in held:
        inside = _within(frames, first, last)
        if len(inside):
            looks = inside[np.linspace(0, len(inside) - 1, 5).round().astype(int)][1:-1]
            grip = _Surroundings(hand, carried, posed, np.unique(looks))
            free = np.min([grip.shares(each).min(axis=0) for each in parts_of(prop)], axis=0)
            shares[inside] = np.minimum(shares[inside], free if free.min() == 0 else 0)
    for thing in _things(hand, carried):
        free = around.shares(thing)
        for digit in np.flatnonzero(free.min(axis=0) < 1).tolist():
            shares[:, digit] = np.minimum(
                shares[:, digit], np.interp(frames, frames[rows], free[:, digit])
            )
    return shares


def resting_pose(hand: HandRig, frame: float) -> Pose | None:
    """Return the pose at a frame, if two or more fingers then lie on something."""
    frames = frame + np.arange(3.0)
    posed = read_pose(hand, frames)
    if (free_shares(hand, read_wrist(hand, frames), posed)[0, 1:] < 0.5).sum() < 2:
        return None
    values = dict(zip(hand.model.mechanism.controls, posed.values[0].tolist(), strict=True))
    return Pose(tweaks={name: each[0].tolist() for name, each in posed.tweaks.items()}, **values)


def _within(frames: Array, first: float, last: float) -> Indices:
    """Return the numbers of some frames, with those just outside if their ends lie between two."""
    reach = frames[1] - frames[0] - SAME_FRAME
    return np.flatnonzero((first - reach < frames) & (frames < last + reach))


def _held(hand: HandRig) -> list[tuple[bpy.types.Object, float, float]]:
    """Return each prop that a hand carries, with the first and the last frame of that."""
    holder, found = prop_holder(hand), []
    for prop in holds.held_props():
        switches = holds.switches(prop)
        ends = [*(each.frame for each in switches[1:]), np.inf]
        found += [
            (prop, s.frame, e) for s, e in zip(switches, ends, strict=False) if s.holder == holder
        ]
    return found


def _things(hand: HandRig, carried: Carried) -> list[bpy.types.Object]:
    """Return the rigid meshes that stand still, go with the hand, or are near it now."""
    holder, frame = prop_holder(hand), bpy.context.scene.frame_float
    armature, bones = holder.armature, holder.armature.pose.bones
    now = (armature.matrix_world @ bones[holder.bone].head)[:]
    size = float(np.linalg.norm(carried.to_world[0, :3, 1])) * hand.model.table.length
    flesh = {each.name for each in bones[holder.bone].children_recursive if each.bone.use_deform}
    found = []
    for each in bpy.context.view_layer.objects:
        if each.type != "MESH" or each.hide_render or not each.visible_get():
            continue
        is_skinned = each.parent_type == "ARMATURE" or any(
            m.type == "ARMATURE" for m in each.modifiers
        )
        if is_skinned or carrying_bone(armature, each) in flesh:
            continue
        is_near = _box_gaps(each, np.array(each.matrix_world)[None], np.array([now]))[0] < 2 * size
        if is_near or is_static(each) or watch.rides_on(each, armature, frame):
            found.append(each)
    return found


def _box_gaps(thing: bpy.types.Object, places: Array, points: Array) -> Array:
    """Return how far each of some points is from an object's bounds, at one of its places each."""
    corners = np.einsum("fij,cj->fci", places[:, :3, :3], np.array(thing.bound_box))
    low, high = (each + places[:, :3, 3] for each in (corners.min(axis=1), corners.max(axis=1)))
    return np.asarray(np.linalg.norm(points - np.clip(points, low, high), axis=1))


class _Surroundings:
    """The outer flesh of a hand's digits in the world, at some of its frames."""

    def __init__(self, hand: HandRig, carried: Carried, posed: Posed, rows: Indices) -> None:
        spheres, to_world = collision_spheres_of(hand.model), carried.to_world[rows]
        own = {each.name: spheres.of(each.name)[-5::2] for each in hand.model.table.digits}
        chosen = np.concatenate([*own.values()])
        scale = float(np.median(np.linalg.norm(to_world[:, :3, 1], axis=1)))
        self._frames, self._wrists = carried.frames[rows], to_world[:, :3, 3]
        self._digits = np.array([DIGITS.index(name) for name, each in own.items() for _ in each])
        self._centres = transform_points(to_world[:, None], posed.centres(rows)[:, chosen])
        self._radii, self._size = spheres.radii[chosen] * scale, hand.model.table.length * scale

    def shares(self, thing: bpy.types.Object) -> Array:
        """Return the (frames, digits) shares of their life that an object leaves them."""
        shares, now = np.ones((len(self._frames), len(DIGITS))), np.array(thing.matrix_world)
        places = now[None] if is_static(thing) else world_matrices(thing, self._frames)
        near = np.flatnonzero(_box_gaps(thing, places, self._wrists) < 1.3 * self._size)
        if not len(near):
            return shares
        try:
            mesh = PropMesh(*read_surface(thing, np.diag([*[190 / self._size] * 3, 1]), "touch"))
        except BadValueError:  # What has no surface cannot be touched.
            return shares
        back = np.broadcast_to(now @ np.linalg.pinv(places), (len(shares), 4, 4))[near]
        points = transform_points(back[:, None], self._centres[near]) * 190 / self._size
        gaps = np.linalg.norm(
            mesh.nearest(points.reshape(-1, 3)).reshape(points.shape) - points, axis=2
        )
        free = smoothstep(*_NEAR, gaps / 190 - self._radii / self._size)
        for digit in set(self._digits.tolist()):
            shares[near, digit] = free[:, self._digits == digit].min(axis=1)
        return shares
