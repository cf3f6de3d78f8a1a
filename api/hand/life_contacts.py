"""Which digits are busy in a shot: pinned, holding a prop, or lying on something."""

from collections.abc import Sequence

import bpy
import numpy as np

from ...rig.anatomy.hand.collision_spheres import collision_spheres_of
from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import is_static, playing_curves
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.character.lookup import character_of, links
from ...rig.blender.hand.pose import tweak_bones
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import PropMesh, parts_of, read_surface
from ...rig.blender.meshes.rest_character import carrying_bone
from ...rig.blender.moves import watch
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.props import holds
from ...rig.errors import BadValueError
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array, Indices, smoothstep, transform_points
from ...rig.motion.hand.life_room import Posed
from ..grip.carry import prop_holder
from .life_shot import Carried, read_pose, read_wrist

# By eye. Lengths are shares of the hand's.
_LOOKS = 6.0
"""How often a second the digits are compared with the things round them."""
_NEAR = 0.04, 0.16
"""The gaps from a thing within which a digit is still, and beyond which it is free."""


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
    for prop, first, last in _held(hand):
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
    digits = list(tweak_bones(hand).values())
    if character_of(hand.rig):
        digits = [bone for bone, _ in links(hand.rig, hand.model.side).values()]
    flesh = {each.name for bone in digits for each in (bone, *bone.children_recursive)}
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
        self._samples, self._armature = carried.samples, prop_holder(hand).armature
        self._motions: dict[bpy.types.Object, Array] = {}
        self._frames, self._wrists = carried.frames[rows], to_world[:, :3, 3]
        self._digits = np.array([DIGITS.index(name) for name, each in own.items() for _ in each])
        self._centres = transform_points(to_world[:, None], posed.centres(rows)[:, chosen])
        self._radii, self._size = spheres.radii[chosen] * scale, hand.model.table.length * scale

    def _motion(self, thing: bpy.types.Object) -> Array:
        """Return the (frames or 1, 4, 4) motions from where an object is now.

        What only rides on a bone or on another object is not evaluated for itself.
        """
        if is_static(thing):
            return np.eye(4)[None]
        data, samples = thing.animation_data, self._samples
        has_own = thing.constraints or (data and (data.drivers or playing_curves(thing)))
        parent = None if has_own else thing.parent
        if parent and thing.parent_type == "OBJECT":
            return self._motion(parent)
        if parent and parent == self._armature and thing.parent_bone in samples.bones:
            places = samples.world @ samples.bones[thing.parent_bone]
            slopes = np.gradient(places, samples.frames, axis=0, edge_order=2)
            now = np.array(parent.matrix_world @ parent.pose.bones[thing.parent_bone].matrix)
            places = hermite(samples.frames, places, slopes, self._frames)
            return np.asarray(places @ np.linalg.pinv(now))
        if thing not in self._motions:
            back = np.linalg.pinv(np.array(thing.matrix_world))
            is_still = thing == self._armature and not np.ptp(samples.world, axis=0).any()
            places = samples.world[:1] if is_still else world_matrices(thing, self._frames)
            self._motions[thing] = places @ back
        return self._motions[thing]

    def shares(self, thing: bpy.types.Object) -> Array:
        """Return the (frames, digits) shares of their life that an object leaves them."""
        shares, now = np.ones((len(self._frames), len(DIGITS))), np.array(thing.matrix_world)
        places = self._motion(thing) @ now
        near = np.flatnonzero(_box_gaps(thing, places, self._wrists) < 1.3 * self._size)
        if not len(near):
            return shares
        to_mm = HAND_MM / self._size
        back = np.broadcast_to(now @ np.linalg.pinv(places), (len(shares), 4, 4))[near]
        points = transform_points(back[:, None], self._centres[near]) * to_mm
        try:
            mesh = PropMesh(*read_surface(thing, np.diag([to_mm, to_mm, to_mm, 1]), "touch"))
        except BadValueError:  # What has no surface cannot be touched.
            return shares
        low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
        mesh = mesh.near((low + high) / 2, float((high - low).max() + HAND_MM) / 2)
        if not mesh.area > 0:
            return shares
        gaps = np.linalg.norm(
            mesh.nearest(points.reshape(-1, 3)).reshape(points.shape) - points, axis=2
        )
        free = smoothstep(*_NEAR, gaps / HAND_MM - self._radii / self._size)
        for digit in set(self._digits.tolist()):
            shares[near, digit] = free[:, self._digits == digit].min(axis=1)
        return shares
