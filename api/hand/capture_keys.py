"""Recordings in the scene: keying one onto a hand, and taking one from an armature."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from ...presets.bone_names import hints_of
from ...rig.anatomy.hand.model import DIGITS, LANDMARK_COUNT
from ...rig.anatomy.recognition.find_hands import recognise_hands
from ...rig.anatomy.recognition.hand_map import HandMap
from ...rig.anatomy.recognition.landmarks import middle
from ...rig.anatomy.recognition.measure_hand import measure_hand
from ...rig.anatomy.recognition.rest_character import RestCharacter
from ...rig.blender.animation.fcurves import KeyChannel, Track, checked_frame, frame_range
from ...rig.blender.animation.sampling import Samples, sample
from ...rig.blender.character.lookup import character_of
from ...rig.blender.hand import capture_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.keys import group_of
from ...rig.blender.hand.record import HandRig, is_attached, read_record
from ...rig.blender.hand.rig import rest_placement
from ...rig.blender.meshes.rest_character import read_rest_character
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.scene import armature_of, frames_per_second, units_per_metre
from ...rig.capture.capture import Capture
from ...rig.errors import BadValueError, RigError, brief, finite
from ...rig.kinematics.channels import LOCATION, ROTATION, decompose
from ...rig.kinematics.transforms import Array, inverse, mirror_frame, transform_points
from ...rig.motion.filters import resampled
from ...rig.motion.hand.tracking import retarget
from ...rig.motion.key_reduction import SmoothKeys, smooth_controls, smooth_keys
from ...rig.work import Work, part_of
from ..moves.finger_moves import keying_fingers
from . import rebuild
from .capture_fit import Fit, as_capture, calibrated_table, fitting, times_of


def capture_armature(
    armature: bpy.types.Object, *, frames: Iterable[float] | None = None
) -> list[Capture]:
    """Return the animated hands of any armature, such as an imported clip. It stays as it is.

    ``frames`` is a first and a last, and by default those of its action, or else the scene's.
    """
    if not isinstance(armature, bpy.types.Object) or armature.type != "ARMATURE":
        raise BadValueError(f"Select an armature with animated fingers, not {brief(armature)}")
    armature, scene = character_of(armature) or armature, bpy.context.scene
    hand_pose.evaluated_rig(armature)
    rest_character = read_rest_character(armature, hints_of)
    hands = recognise_hands(rest_character)
    if not hands:
        raise RigError(f"'{armature.name}' has no hand that can be recognised")
    action = armature.animation_data.action if armature.animation_data else None
    usual = action.frame_range[:] if action else (scene.frame_start, scene.frame_end)
    samples = sample(armature, frame_range(usual if frames is None else frames, 1.0))
    times = (samples.frames - samples.frames[0]) / frames_per_second()
    return [
        Capture(
            _landmarks(armature, rest_character, hand, samples) / units_per_metre(), side, times
        )
        for side, hand in sorted(hands.items())
    ]


def _landmarks(
    armature: bpy.types.Object, rest_character: RestCharacter, hand: HandMap, samples: Samples
) -> Array:
    def carried(bone: str, point: Array) -> Array:
        rest = inverse(np.array(armature_of(armature).bones[bone].matrix_local))
        return transform_points(samples.world @ samples.bones[bone], transform_points(rest, point))

    shape, points = (
        measure_hand(rest_character, hand),
        np.full((len(samples.frames), LANDMARK_COUNT, 3), np.nan),
    )
    points[:, 0] = carried(hand.wrist, shape.wrist)
    for digit, bones in hand.digits.items():
        *joints, tip = shape.joints[digit]
        rest = [*joints, (joints[-1] + tip) / 2][:3] + [tip]
        for place, point in enumerate(rest):
            points[:, 1 + 4 * DIGITS.index(digit) + place] = carried(
                bones[min(place, len(bones) - 1)], point
            )
    return points


def keying(
    hand: HandRig,
    capture: Capture,
    *,
    start: float,
    axes: int,
    smoothing: float,
    error: float,
    wrist: bool,
    calibrate: bool,
    former: StoredMove | None = None,
) -> Work[Callable[[], Fit]]:
    """Do the long part of ``Hand.key_capture``, and return what changes the scene. Internal."""
    if not isinstance(capture, Capture):
        raise BadValueError(f"capture must come from read_capture, not be {brief(capture)}")
    if finite("error", error) < 0:
        raise BadValueError(f"error cannot be negative, as {error:g} is")
    if is_attached(hand.rig.data) and (wrist or calibrate):
        raise RigError(
            "A character keeps its own wrist and proportions. Turn off Wrist and Calibrate."
        )
    capture_keys.check_ready(hand)
    if calibrate:
        rebuild.check_rebuildable(hand.rig)
    capture, rate = as_capture(capture), frames_per_second()
    times = times_of(capture, rate)
    frames = np.arange(int((times[-1] - times[0]) * rate + 1.5)) + checked_frame(start)
    checked_frame(frames[-1])
    fit = yield from part_of(fitting(capture, axes, finite("smoothing", smoothing), rate), 0, 0.7)

    tracked, at = fit._tracked, times[0] + (frames - frames[0]) / rate
    values, target = resampled(times, tracked.fitted.values, at), tracked.model
    if not calibrate:
        values = yield from part_of(
            retarget(target, values, hand.model, offsets=axes == 20), 0.7, 0.95
        )
        target = hand.model
    metres = rebuild.metres_per_unit(hand) * hand.model.table.length / target.table.length
    smooth = smooth_controls(target, frames, values, error / metres)

    def write() -> Fit:
        if calibrate:
            rebuild.rebuild(
                hand,
                replace(calibrated_table(fit), relaxed=hand.model.table.relaxed),
            )
        built = read_record(hand.rig, hand.model.side)
        bones = hand_pose.control_bones(HandRig(hand.rig, built))
        keys = {KeyChannel(bones[name]): each for name, each in smooth.items()}
        for bone in bones.values():
            hand_pose.use_euler(bone)
        if wrist:
            keys |= _wrist_keys(HandRig(hand.rig, built), fit, (times, at, frames), error)
        group, span = group_of(built), (frames[0], frames[-1], frames[-1])
        tracks = [Track(c, k.times, k.values, k.slopes, group=group) for c, k in keys.items()]
        options = {"axes": int(axes), "smoothing": float(smoothing), "error": float(error)}
        with keying_fingers(HandRig(hand.rig, built), "CAPTURE", former) as move:
            writer = partial(capture_keys.write_capture, move.edit, move.hand, span=frames[[0, -1]])
            move.note(move.key(tracks, span, write=writer), span, options | {"wrist": bool(wrist)})
        return fit

    return write


def _wrist_keys(
    hand: HandRig,
    fit: Fit,
    timing: tuple[Array, Array, Array],
    error: float,
) -> dict[KeyChannel, SmoothKeys]:
    """The wrist rotates as it was recorded, and starts from where it rests."""
    (times, at, frames), tracked = timing, fit._tracked
    wrists = tracked.fitted.wrists if hand.model.sign > 0 else mirror_frame(tracked.fitted.wrists)
    channels = decompose(wrists)
    per_metre = units_per_metre() * float(middle(tracked.scales))
    channels[:, LOCATION] = (channels[:, LOCATION] - channels[0, LOCATION]) * per_metre
    channels, bone = resampled(times, channels, at), hand_pose.wrist_bone(hand)
    size = hand.model.table.length * float(np.linalg.norm(rest_placement(hand)[:3, 0]))
    bone.rotation_mode, near = "QUATERNION", error * units_per_metre() / 2
    return {
        KeyChannel(bone, index, path): smooth_keys(frames, values, tolerance)
        for path, part, tolerance in (
            ("location", LOCATION, near),
            ("rotation_quaternion", ROTATION, near / size / 2),
        )
        for index, values in enumerate(channels[:, part].T)
    }
