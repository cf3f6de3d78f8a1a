"""Turning sampled poses into plain keys on an armature's bones."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...kinematics.channels import LOCATION, ROTATION, SCALE, compose, decompose
from ...kinematics.transforms import Array, Indices, solid_inverse, unit
from ...motion.key_reduction import joined, reduce_keys
from .fcurves import rotation_path, write_curve
from .sampling import Samples

TRANSFORMS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
_STILL = 2e-6
"""Less movement than this, in radians or in shares of the skeleton, is rounding."""


@dataclass(frozen=True, eq=False)
class _BakedCurve:
    """One bone's channels at every frame, or at one if it is still."""

    bone: bpy.types.PoseBone
    offset: Array
    """From its parent, at rest."""
    channels: Array
    turns: Array
    """The rotation in the bone's own mode."""
    reach: float
    """How far the flesh that it moves may lie, and that of its descendants."""


def write_bone_keys(
    armature: bpy.types.Object, curves: Any, samples: Samples, error: float
) -> None:
    """Key every bone. No joint or tip strays more than ``error``, in the armature's units."""
    tracks, frames = _tracks(armature, samples), samples.frames
    size = max(track.reach for track in tracks)
    kept = _reduced(tracks, frames, error) if error else None
    for track in tracks:
        parts = zip(_parts(track), _paths(track.bone), (size, 1, 1), strict=True)
        for number, (values, path, scale) in enumerate(parts):
            rows = kept[track][number] if kept else _all_or_one(values, _STILL * scale)
            _write(
                curves, track.bone.path_from_id(path), track.bone.name, frames[rows], values[rows]
            )


def write_object_keys(armature: bpy.types.Object, curves: Any, samples: Samples) -> None:
    """Put an object that has no parent where another was, with keys if that moved."""
    channels = decompose(samples.world)
    armature.rotation_mode = "QUATERNION"
    for part, path in zip((LOCATION, ROTATION, SCALE), _paths(armature), strict=True):
        setattr(armature, path, channels[0, part])
        if np.ptp(samples.world, axis=0).any():
            _write(curves, path, "Object Transforms", samples.frames, channels[:, part])


def _paths(owner: Any) -> tuple[str, str, str]:
    return "location", rotation_path(owner), "scale"


def _parts(track: _BakedCurve) -> tuple[Array, Array, Array]:
    return track.channels[:, LOCATION], track.turns, track.channels[:, SCALE]


def _all_or_one(values: Array, still: float) -> Indices:
    return np.arange(len(values) if np.ptp(values, axis=0).max() > still else 1)


def _write(curves: Any, path: str, group: str, frames: Array, values: Array) -> None:
    for index, part in enumerate(values.T):
        write_curve(curves, path, index, group, frames, part)


def _tracks(armature: bpy.types.Object, samples: Samples) -> list[_BakedCurve]:
    """Return the bones' channels, parents first."""
    bones = sorted(armature.pose.bones, key=lambda bone: len(bone.parent_recursive))
    reaches = _reaches(bones)
    tracks, size = [], max(reaches.values())
    keyed: dict[str, Array] = {}
    for bone in bones:
        rest, parent = bone.bone.matrix_local, bone.parent
        offset = np.array(parent.bone.matrix_local.inverted() @ rest if parent else rest)
        pose = samples.bones[bone.name].astype(float)
        if not _is_ordinary(bone.bone):
            channels, keyed[bone.name] = decompose(_by_blender(bone, samples)), pose
        else:
            # Against the parent as it will be keyed, so that lost shear moves no joint.
            frame = keyed[parent.name] @ offset if parent else offset[None]
            channels = decompose(solid_inverse(frame[:1]) @ pose[:1])
            keyed[bone.name] = frame @ compose(channels)
            misses = np.abs(keyed[bone.name] - pose)
            if misses[:, :3, :3].max() > _STILL or misses[:, :3, 3].max() > _STILL * size:
                channels = decompose(solid_inverse(frame) @ pose)
                keyed[bone.name] = frame @ compose(channels)
        turns = _in_mode(channels[:, ROTATION], bone.rotation_mode)
        tracks.append(_BakedCurve(bone, offset, channels, turns, reaches[bone.name]))
    return tracks


def _is_ordinary(bone: bpy.types.Bone) -> bool:
    return bone.use_inherit_rotation and bone.use_local_location and bone.inherit_scale == "FULL"


def _by_blender(bone: bpy.types.PoseBone, samples: Samples) -> Array:
    own, parent = bone.bone, bone.parent

    def local(frame: int) -> Matrix:
        above = parent and {
            "parent_matrix": Matrix(samples.bones[parent.name][frame].tolist()),
            "parent_matrix_local": parent.bone.matrix_local,
        }
        pose = Matrix(samples.bones[bone.name][frame].tolist())
        return own.convert_local_to_pose(pose, own.matrix_local, invert=True, **above or {})

    return np.array([local(frame) for frame in range(len(samples.frames))])


def _in_mode(quaternions: Array, mode: Any) -> Array:
    if mode == "QUATERNION":
        return quaternions
    if mode == "AXIS_ANGLE":
        axes = quaternions[:, 1:] + (0, 1e-12, 0)
        angles = 2 * np.arctan2(np.linalg.norm(axes, axis=1), quaternions[:, 0])
        return np.column_stack([angles, unit(axes)])
    eulers = [Quaternion(quaternions[0]).to_euler(mode)]
    for each in quaternions[1:].tolist():
        eulers.append(Quaternion(each).to_euler(mode, eulers[-1]))
    return np.array(eulers)


def _from_mode(turns: Array, mode: Any) -> Array:
    if mode == "QUATERNION":
        return turns
    if mode == "AXIS_ANGLE":
        half = turns[:, :1] / 2
        return np.hstack([np.cos(half), np.sin(half) * unit(turns[:, 1:] + 1e-30)])
    return np.array([Euler(each, mode).to_quaternion() for each in turns.tolist()])


def _margin(bone: bpy.types.PoseBone) -> float:
    """How far a tip may lie beyond a last joint. Tails are not to be trusted."""
    if bone.children or not bone.parent:
        return 0.0
    return float(1.5 * (bone.bone.head_local - bone.parent.bone.head_local).length)


def _reaches(bones: list[bpy.types.PoseBone]) -> dict[str, float]:
    reaches = {bone.name: _margin(bone) + 1e-9 for bone in bones}
    for bone in (each for each in reversed(bones) if each.parent):
        link = (bone.bone.head_local - bone.parent.bone.head_local).length
        reaches[bone.parent.name] = max(reaches[bone.parent.name], link + reaches[bone.name])
    return {
        name: reach if reach > 1e-8 else bones[0].bone.length for name, reach in reaches.items()
    }


def _reduced(
    tracks: list[_BakedCurve], frames: Array, error: float
) -> dict[_BakedCurve, list[Indices]]:
    """Errors add up along a limb, so each bone's share shrinks until the measured worst is in."""
    exact, share = _poses(tracks, [track.channels for track in tracks]), error / 2
    while True:
        kept, channels = {}, []
        for track in tracks:
            turn = share / track.reach / (2 if track.bone.rotation_mode == "QUATERNION" else 1)
            tolerances = zip(_parts(track), (share, turn, share / track.reach), strict=True)
            kept[track] = rows = [reduce_keys(frames, part, each) for part, each in tolerances]
            place, turns, scale = map(joined, [frames[: len(track.turns)]] * 3, _parts(track), rows)
            channels.append(np.hstack([place, _from_mode(turns, track.bone.rotation_mode), scale]))
        worst = max(
            float(
                np.max(
                    np.linalg.norm(miss[:, :3, 3], axis=1)
                    + _margin(track.bone) * np.linalg.norm(miss[:, :3, :3], axis=(1, 2)) / 2**0.5
                )
            )
            for track, miss in zip(tracks, _poses(tracks, channels) - exact, strict=True)
        )
        if worst <= error or share < 1e-3 * error:
            return kept
        share *= min(0.8, error / worst)


def _poses(tracks: list[_BakedCurve], channels: list[Array]) -> Array:
    poses: dict[str, Array] = {}
    for track, values in zip(tracks, channels, strict=True):
        above = poses[track.bone.parent.name] if track.bone.parent else np.eye(4)
        poses[track.bone.name] = above @ track.offset @ compose(values)
    return np.array(np.broadcast_arrays(*poses.values()))
