"""What life reads from the shot: the wrist and the pose as they play."""

from dataclasses import dataclass
from math import ceil, floor

import bpy
import numpy as np

from ...rig.anatomy.hand.default import LENGTH
from ...rig.blender.animation.clips import played, playing_curves
from ...rig.blender.animation.fcurves import KeyChannel
from ...rig.blender.animation.sampling import Samples, sample
from ...rig.blender.character.lookup import character_of, to_character_rest
from ...rig.blender.hand import life_layer
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, is_attached
from ...rig.blender.hand.rig import rest_placement
from ...rig.blender.scene import frames_per_second
from ...rig.errors import RigError
from ...rig.kinematics.curve import hermite
from ...rig.kinematics.transforms import Array, unit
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


@dataclass(frozen=True, eq=False)
class Carried:
    """A hand's wrist at some evenly spaced frames."""

    frames: Array
    to_world: Array
    """(frames, 4, 4), from the model of a right hand."""
    motion: WristMotion
    samples: Samples
    """The armature that carries it, perhaps at fewer frames."""


def read_wrist(hand: HandRig, frames: Array) -> Carried:
    """Return how the shot carries a hand."""
    holder, rate = prop_holder(hand), frames_per_second()
    bpy.context.view_layer.update()
    spans = len(frames) - 1
    skip = max(min(ceil(spans / _EVALUATED), floor(rate / _SLOWEST)), 1)
    samples = sample(holder.armature, np.linspace(frames[0], frames[-1], ceil(spans / skip) + 1))
    rest = np.array(holder.armature.pose.bones[holder.bone].bone.matrix_local)
    moved = to_character_rest(hand) if is_attached(hand.rig.data) else np.eye(4)
    place = np.linalg.inv(rest) @ moved @ rest_placement(hand) @ np.diag([hand.model.sign, 1, 1, 1])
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
    return Carried(frames, to_world, motion, samples)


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
