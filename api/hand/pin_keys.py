"""Keying one pin in layers above all that plays, and checking that it holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.pose import digit_of
from ...rig.blender.animation.clips import clips_of, played
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import KeyChannel, read_keys
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.character.hand_sampling import HandFrames, HandSampler
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.errors import BadValueError, ReachError
from ...rig.kinematics.channels import LOCATION, ROTATION
from ...rig.kinematics.controls import neutral
from ...rig.kinematics.transforms import (
    Array,
    determinant,
    inverse,
    nearest_rotation,
    transform_points,
)
from ...rig.motion.contact_keys import holding_keys, sampled_frames
from ...rig.motion.control_keys import Pin
from ...rig.motion.key_poses import KeyPoses, Pins, SampledMotion
from ...rig.solvers.hand.controls import control_limits
from ...rig.solvers.hand.pinned_fingers import Fingers, Held, hold_tips
from ..moves.edits import Edits
from ..moves.wrists import PALM, Arm, Carried, Carrier, Wrist
from .pin_layers import Layer, Layers, beside

_SLIDE, _GIANT = 0.0015, 4.0
"""The metres that a pin may slide. They scale with a small hand, and with one this much larger."""
# By eye. The first four are shares of the slide.
_KEYED, _GOOD, _SHORT, _PASSED = 0.36, 0.55, 0.7, 0.93
"""What few keys may cost, what needs no correction, what a solve may miss, and what may play."""
_CORRECTIONS = 4
_STRAY, _STILL = 0.05, 2e-5
"""The radians by which a finger's keys may leave its solved motion, and those that need none."""
_THROUGH = 3.0
"""The hand millimetres of overlap, beyond the give of flesh, at which two digits cross."""
_EASE, _EASE_A_LENGTH, _LONGEST_EASE = 0.25, 0.25, 0.75
"""Seconds: the least, more by the root of the hand's lengths that the wrist travels, the most."""
_HAND = np.array([[0.0, 0, 0], [-70, 110, -30], [0, 190, -20], [55, 150, -20]])
"""Points that span a hand, in hand millimetres."""
_FEW, _APART, _FEWER = 4, 5.0, 0.7
"""Few keys cannot cancel a lively arm. If that takes more than some, and one in so many frames, the
pin replaces the arm's animation, provided that this share of the keys then does."""


def longest_ease() -> float:
    """Return the most frames in which a pin eases in."""
    return _LONGEST_EASE * frames_per_second() + 2


class PinKeys:
    """One pin that is being keyed. ``pose`` is a pose without keys that it is to hold."""

    def __init__(
        self,
        edit: AnimationEdit,
        hand: HandRig,
        span: tuple[float, float],
        target: bpy.types.Object | None,
        pose: Mapping[str, Any] | None,
        edits: Edits,
    ) -> None:
        self._edit, self._hand, self._pose, self._edits = edit, hand, pose, edits
        self.sampler = HandSampler(hand)
        self.frames = frames = sampled_frames(*span, _corners(self.sampler.armature, span))
        self._played = self.sampler.read(frames)
        self._first = np.reshape((pose or {}).get("wrist", self._played.wrists[0]), (4, 4))
        self._target = target
        self._carried = self._motion_of_target(frames)
        if target and pose and "on_target" in pose:
            place = world_matrices(target, frames[:1])[0]
            self._first = place @ np.reshape(pose["on_target"], (4, 4))
        self._size = float(np.linalg.norm(self._played.wrists[0, :3, 1]))
        """The world's units in a hand millimetre."""
        share = self._size * 1000 / units_per_metre()
        self.slide = _SLIDE * units_per_metre() * min(share, max(share / _GIANT, 1))
        self._wrists, self._places = self._played.wrists, dict[str, Array]()
        self.times = frames[0], frames[-1], frames[-1]
        self._set_times(0.0, 0.0)
        self._layers = Layers(edit)
        self._seen: HandFrames | None = None
        self.watched: list[str] = []
        """The controls on which the pinned tips depend."""

    def _motion_of_target(self, frames: Array) -> Array:
        """Return how the target has moved at some frames, since the first of them."""
        if self._target is None:
            return np.tile(np.eye(4), (len(frames), 1, 1))
        places, name = world_matrices(self._target, frames), self._target.name
        if not np.abs(determinant(places)).min() > 1e-24:
            raise BadValueError(f"'{name}' has a scale of zero, so nothing holds on it")
        return np.asarray(places @ inverse(places[0]))

    def _set_times(self, *lengths: float) -> None:
        """Give it the frames in which it eases in and out, over some of the hand's lengths."""
        seconds = (min(_EASE + _EASE_A_LENGTH * sqrt(each), _LONGEST_EASE) for each in lengths)
        before, after = (max(round(each * frames_per_second()), 2) for each in seconds)
        start, end = self.frames[[0, -1]].tolist()
        self.times = start - before * bool(self._pose), end, end + after

    def hold_palm(self) -> None:
        """Key the arm, or the wrist, so that the whole hand stays."""
        limb, shown = Carrier(self._hand, self.sampler), self._played.wrists
        wanted = self._palm_at(self._carried)
        self._wrists, self._places["palm"] = wanted, transform_points(wanted, PALM)
        self._set_times(*_apart(shown, wanted)[[0, -1]] / (self._size * HAND_MM))
        carrier, outside = limb.at(self.frames), limb.at(beside(self.times)).rows
        aim, ease = wanted, list(self._pose["arm"]) if self._pose else []
        for number in range(_CORRECTIONS):
            carried = carrier.carry(shown, aim, ease)
            if not number:
                advice = "Bring the body nearer, or end the pin sooner." + limb.caveat
                self._check({"palm": _apart(carried.wrists, wanted)}, _SHORT, advice)
            self._write(self._wrist_layer(carrier, carried, outside))
            seen = self._as_played().wrists
            if _apart(seen, wanted).max() < _GOOD * self.slide:
                break
            aim = wanted @ inverse(seen) @ aim

    def _palm_at(self, carried: Array) -> Array:
        """Return the wrists that go with a target. If that is scaled, the hand keeps its size."""
        wrists = carried @ self._first
        places, sizes = transform_points(wrists, PALM), np.linalg.norm(self._first[:3, :3], axis=0)
        wrists[:, :3, :3] = nearest_rotation(wrists[:, :3, :3] / sizes) * sizes
        wrists[:, :3, 3] += places - transform_points(wrists, PALM)
        return np.asarray(wrists)

    def _wrist_layer(self, carrier: Arm | Wrist, carried: Carried, outside: Array) -> Layer:
        """``outside`` has the controls' channels as they play just outside the move's ends."""
        controls, to_armature = carried.controls, inverse(carrier.world)
        rests = np.array([neutral(mode) for mode in controls.chain.modes])
        gaps = np.abs(controls.keyed - rests).max(axis=0)
        gaps[:, LOCATION] /= controls.size
        chosen = (gaps > _STILL) & [[bool(each) for each in row] for row in carrier.channels]
        chosen[carrier.ends, 3] |= not chosen[carrier.ends].any()
        is_quaternion = np.array(controls.chain.modes) == "QUATERNION"
        chosen[is_quaternion & chosen[:, ROTATION].any(axis=1), ROTATION] = True
        weights, pins = carrier.world[:, :3, :3] / (_KEYED * self.slide), []
        for point in _HAND:
            places = transform_points(to_armature @ carried.wrists, point)
            for end in carrier.ends:
                offsets = transform_points(inverse(carried.matrices[:, end]), places)
                pins.append(Pin(end, places, weights, offsets))

        def fitted(*, is_difference: bool) -> KeyPoses:
            own = replace(controls, is_difference=is_difference)
            pinned = own.pinned(chosen, pins)
            assert pinned is not None
            return holding_keys(own.sampled(chosen, from_rest=False), pinned, self._edited())

        channels = [c for n, place in np.argwhere(chosen) if (c := carrier.channels[n][place])]
        title, poses = f"Pin Palm.{self._hand.model.side}", fitted(is_difference=True)
        if len(poses.frames) > _FEW + np.ptp(self.frames) / _APART:
            whole = fitted(is_difference=False)
            if len(whole.frames) < _FEWER * len(poses.frames):
                turns = outside[..., ROTATION] * controls.wanted[[0, 0, -1, -1]][..., ROTATION]
                outside = outside.copy()
                outside[is_quaternion & (turns.sum(axis=2) < 0), ROTATION] *= -1
                return Layer(title, "REPLACE", channels, whole, outside[:, chosen])
        return Layer(title, "COMBINE", channels, poses, np.tile(rests[chosen], (4, 1)))

    def hold_tips(self, digits: Sequence[str]) -> None:
        """Key some digits so that their tips stay, and any others that have to make room."""
        fingers, every = Fingers(self._hand.model), hand_keys.channels(self._hand)
        channels, count = [every[name] for name in fingers.channels], len(fingers.controls)
        values = _played(channels, self.frames)
        values[:, :count] = values[:, :count].clip(*control_limits(fingers.model, fingers.controls))
        segments, rest = fingers.tips(digits)

        def points(values: Array) -> Array:
            return transform_points(fingers.posed(values).motions[:, segments], rest)

        # What a rig of constraints adds to our pose shows in where the tips really are.
        tips = np.stack([self._played.tips[each] for each in digits] * 2, axis=1)
        extra = transform_points(inverse(self._played.wrists)[:, None], tips)
        extra -= np.tile(points(values)[:, : len(digits)], (1, 2, 1))
        shown, posed = values.copy(), self._pose["fingers"] if self._pose else {}
        for column, (name, index) in enumerate(fingers.channels):
            if f"{name} {index}" in posed and digit_of(name) in digits:
                shown[:, column] = posed[f"{name} {index}"]
        first = transform_points(self._first, points(shown[:1])[0] + extra[0])
        places = transform_points(self._carried[:, None], first)
        self._places |= dict(zip(digits, places.swapaxes(0, 1), strict=False))
        to_hand = inverse(self._wrists)[:, None]
        goals = transform_points(to_hand, places) - extra
        for number in range(_CORRECTIONS):
            held = hold_tips(fingers, digits, self.frames, shown, goals)
            if not number:
                self._check_held(held, digits)
            self._write_fingers(fingers, channels, digits, held, values)
            seen = self._as_played()
            slips = np.stack([seen.tips[each] - self._places[each] for each in digits], axis=1)
            if np.linalg.norm(slips, axis=2).max() < _SHORT * self.slide:
                break
            goals = goals - np.tile(slips @ to_hand[:, 0, :3, :3].swapaxes(1, 2), (1, 2, 1))
        lines = (fingers.skeleton.lineage(fingers.model.last_segment(d).name) for d in digits)
        axes = frozenset(axis.name for line in lines for each in line for axis in each.axes)
        self.watched = [every[n, 0].owner.name for n in fingers.mechanism.needed_for(axes).controls]

    def _check_held(self, held: Held, digits: Sequence[str]) -> None:
        advice = "Move the wrist less, pin the palm too, or end the pin sooner."
        self._check(dict(zip(digits, held.misses.T * self._size, strict=True)), _SHORT, advice)
        if held.overlaps.max() > _THROUGH:
            row = int((held.overlaps > _THROUGH).argmax())
            one, other = held.crossing[row]
            raise ReachError(
                f"The pin cannot hold from frame {np.ceil(self.frames[row]):g}: the {_name(one)} "
                f"would pass through the {'palm' if one == other else _name(other)}, by up to "
                f"{_in_mm(held.overlaps.max() * self._size)}. {advice}"
            )

    def _write_fingers(
        self,
        fingers: Fingers,
        channels: Sequence[KeyChannel],
        digits: Sequence[str],
        held: Held,
        below: Array,
    ) -> None:
        """A pinned digit's controls replace what plays, since few keys could not cancel that.

        Tweaks and the digits that make room only add to it.
        """
        is_own = np.array([digit_of(name) in digits for name, _ in fingers.channels])
        is_own[len(fingers.controls) :] = False
        columns = np.flatnonzero(is_own | (np.abs(held.values - below).max(axis=0) > _STILL))
        under, replaces = below[:, columns] * ~is_own[columns], is_own[columns]
        wanted = fingers.linearised(held.values, columns, digits)[0]
        weight = self._size / (_KEYED * self.slide)

        def linearised(keyed: Array) -> tuple[Array, Array]:
            values = below.copy()
            values[:, columns] = keyed + under
            tips, jacobian = fingers.linearised(values, columns, digits)
            return (tips - wanted) * weight, jacobian * weight

        values, endless = held.values[:, columns] - under, np.full(len(columns), 1e9)
        slopes = np.gradient(values, self.frames, axis=0)
        motion = SampledMotion(self.frames, values, slopes, np.full(len(columns), 1 / _STRAY))
        pins = Pins(np.arange(len(columns)), np.array([-endless, endless]), linearised)
        poses, model = holding_keys(motion, pins, self._edited()), self._hand.model
        for title, blend, part in (
            ("Pin", "REPLACE", replaces),
            ("Pin Give", "COMBINE", ~replaces),
        ):
            own, title = [channels[n] for n in columns[part]], f"{title}.{model.side}"
            for each in own:
                if each.owner.rotation_mode != "XYZ":
                    self._edit.set(each.owner, "rotation_mode", "XYZ")
            outside = (
                _played(own, beside(self.times)) * (blend == "REPLACE") if own else np.zeros(0)
            )
            keys = KeyPoses(poses.frames, poses.values[:, part], poses.slopes[:, part])
            self._write(Layer(title, blend, own, keys, outside, hand_keys.group_of(model)))

    def _edited(self) -> list[float]:
        return list(self._edits.frames(self.times)[1].tolist())

    def _write(self, layer: Layer) -> None:
        self._layers.write(layer, self.times)
        self._seen = None

    def _as_played(self) -> HandFrames:
        """Return the hand at the samples, with the keys that have been written so far."""
        self._seen = self._seen or self.sampler.read(self.frames)
        return self._seen

    def _misses(self) -> dict[str, Array]:
        """Return each part's worst miss at each sample, or half way to it from the one before."""
        between = np.append(self.frames[0], (self.frames[:-1] + self.frames[1:]) / 2)
        one = self._misses_of(self._as_played(), self._carried)
        other = self._misses_of(self.sampler.read(between), self._motion_of_target(between))
        return {part: np.maximum(one[part], other[part]) for part in one}

    def _misses_of(self, seen: HandFrames, carried: Array) -> dict[str, Array]:
        return {
            part: _apart(seen.wrists, self._palm_at(carried))
            if part == "palm"
            else np.linalg.norm(seen.tips[part] - transform_points(carried, places[0]), axis=1)
            for part, places in self._places.items()
        }

    def _check(self, misses: Mapping[str, Array], share: float, advice: str) -> None:
        """Refuse misses beyond a share of the slide, by the part that fails first."""
        firsts: dict[str, int] = {
            part: int((each > share * self.slide).argmax())
            for part, each in misses.items()
            if not each.max() <= share * self.slide
        }
        if firsts:
            part, *others = sorted(firsts, key=firsts.__getitem__)
            first, worst = self.frames[firsts[part]], self.frames[misses[part].argmax()]
            too = f" So would: {', '.join(others)}." * bool(others)
            raise ReachError(
                f"The pin cannot hold from frame {min(np.ceil(first), self.frames[-1]):g}: the "
                f"{_name(part)} would slide, by {_in_mm(misses[part].max())} at frame "
                f"{worst:g}.{too} {advice}"
            )

    def finish(self, name: str) -> tuple[OwnKeys, float]:
        """Check it as it plays, and add the user's edits. Return its main keys, and its miss."""
        misses, rig = self._misses(), self._hand.rig
        advice = "A constraint, a driver or a very quick motion overrules its keys."
        self._check(misses, _PASSED, advice)
        if not self._layers.is_on(rig):
            self._write(self._marker())
        found = self._layers.record(name, self._edits, self.times)
        if self._edits:
            self._seen = None
            misses = self._misses()
        worst = max(float(each.max()) for each in misses.values())
        main = max((each for each in found if each.clip.owner == rig), key=_is_main)
        return main, worst / units_per_metre() * (worst > self.slide)

    def _marker(self) -> Layer:
        """A hand's moves are found on its own rig, so that gets keys which add nothing."""
        channel = KeyChannel(hand_pose.wrist_bone(self._hand), 0, "location")
        poses = KeyPoses(self.frames[[0, -1]], np.zeros((2, 1)), np.zeros((2, 1)))
        model, none = self._hand.model, np.zeros((4, 1))
        return Layer(
            f"Pin.{model.side}", "COMBINE", [channel], poses, none, hand_keys.group_of(model)
        )


def _apart(one: Array, other: Array) -> Array:
    """Return how far apart a hand's points are at most, between two series of wrists."""
    gaps = transform_points(one[:, None], _HAND) - transform_points(other[:, None], _HAND)
    return np.asarray(np.linalg.norm(gaps, axis=2).max(axis=1))


def _is_main(own: OwnKeys) -> bool:
    return not own.clip.strip.name.startswith(("Pin Palm", "Pin Give"))


def _played(channels: Sequence[KeyChannel], frames: Array) -> Array:
    return played(channels[0].owner.id_data, {c.name: c for c in channels}, frames.tolist())


def _corners(armature: bpy.types.Object, span: tuple[float, float]) -> Array:
    """Return the frames of some keys of the curve that has the most."""
    curves = [(clip, curve) for clip in clips_of(armature) for curve in clip.playing().values()]
    if not curves:
        return np.array(span)
    clip, curve = max(curves, key=lambda each: len(each[1].keyframe_points))
    return clip.to_scene(read_keys(curve)[:60, 0])


def _name(part: str) -> str:
    return part if part in ("thumb", "palm") else f"{part} finger"


def _in_mm(length: float) -> str:
    real = length / units_per_metre() * 1000
    return f"{real:,.0f} mm" if real > 9.5 else f"{real:.2g} mm"
