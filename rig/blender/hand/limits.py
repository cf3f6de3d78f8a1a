"""Stopping a control at its limit while it is edited, without a constraint that would play too.

Just before Blender evaluates, a control that differs from its evaluated copy has been set directly.
One that keys or drivers move does not differ, so whatever plays is left alone.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from math import remainder, tau

import bpy
import numpy as np

from ...kinematics.constraints import Arrays, Habit
from ..animation.clips import Clip
from ..animation.fcurves import SAME_FRAME, KeyChannel, auto_key_options, insert_keys, read_keys
from .keys import group_of
from .pose import control_bones, read_pose
from .record import HandRig

ROUNDING = 1e-5
"""In radians: more than a channel's single precision loses."""
_UNDO_STEPS = 256
"""The most that Blender keeps."""


class Gesture(Enum):
    """How the user is changing a control."""

    TURNING = auto()
    """A transform is under way."""
    TURNED = auto()
    """A transform has just ended."""
    FIELD = auto()
    """Its slider is dragged, or typed into."""


@dataclass(frozen=True)
class _Edit:
    """A run of direct changes to one control."""

    start: float
    """Its value before the first, which a cancel puts back."""
    wanted: float
    """Where the last would have put it, counting whole turns."""
    kept: float
    gesture: Gesture | None = None


_Key = tuple[int, str]
_edits: dict[_Key, _Edit] = {}
_in_undo_steps: deque[tuple[_Key, float, float]] = deque(maxlen=_UNDO_STEPS)
"""The values that gestures ended on, and what we made of them. Blender has stored the former."""


def effective_limits(hand: HandRig, name: str) -> tuple[float, float]:
    """Return between which values a control moves the hand, in its present pose.

    An offset adds to its joint's habit, so it reaches the joint's ends before its own.
    """
    mechanism = hand.model.mechanism
    for rule in mechanism.rules:
        if isinstance(rule, Habit) and rule.control == name:
            values = {key: np.array(value) for key, value in read_pose(hand).values.items()}
            values[name] = np.array(0.0)
            habit = float(rule.angle(values | mechanism.constrain(values, Arrays()), Arrays()))
            axis = mechanism.skeleton.axes[rule.axis]
            return min(axis.low - habit, 0.0), max(axis.high - habit, 0.0)
    return mechanism.controls[name].low, mechanism.controls[name].high


def stop_at_limits(
    hand: HandRig,
    evaluated: bpy.types.Object,
    gesture_on: Callable[[bpy.types.PoseBone], Gesture | None],
) -> None:
    """Bring back each control that was set past its limit since ``evaluated`` was.

    Only in a gesture does an offset stop with its joint, and does the key that Auto Keying has just
    made follow. What a script sets is held to ``Hand.limits``, and its keys stay.
    """
    shown, controls = evaluated.pose.bones, hand.model.mechanism.controls
    for name, bone in control_bones(hand).items():
        last, asked = shown.get(bone.name), bone.rotation_euler.x
        if last is None or last.rotation_euler.x == asked or bone.rotation_mode != "XYZ":
            continue
        before, edit = last.rotation_euler.x, _edits.pop(_key_of(bone), None)
        if edit is None or edit.kept != before:
            edit = _Edit(before, before, before)
        if asked == edit.start:
            continue
        gesture, wanted = gesture_on(bone), asked
        if gesture and edit.gesture is Gesture.TURNING and edit.wanted != edit.kept:
            # Blender keeps within half a turn of where it began, and would flip to the other end.
            wanted = edit.wanted + remainder(asked - edit.wanted, tau)
        control = controls[name]
        low, high = effective_limits(hand, name) if gesture else (control.low, control.high)
        if low - ROUNDING <= wanted <= high + ROUNDING:
            wanted = asked
        else:
            bone.rotation_euler.x = min(max(wanted, low), high)
            if gesture and (_key_again(hand, bone, asked) or gesture is Gesture.TURNED):
                _in_undo_steps.append((_key_of(bone), asked, bone.rotation_euler.x))
        _edits[_key_of(bone)] = _Edit(edit.start, wanted, bone.rotation_euler.x, gesture)


def stop_again(hand: HandRig) -> None:
    """After an undo or a redo, stop the controls that it has put back where they were refused."""
    _edits.clear()
    stopped = {(key, asked): kept for key, asked, kept in _in_undo_steps}
    for bone in control_bones(hand).values() if stopped else ():
        asked = bone.rotation_euler.x
        if (_key_of(bone), asked) in stopped:
            bone.rotation_euler.x = stopped[_key_of(bone), asked]
            _key_again(hand, bone, asked)


def is_held(bone: bpy.types.PoseBone) -> bool:
    """Whether the drag of a control's slider has gone past its limit."""
    edit = _edits.get(_key_of(bone))
    if edit is None or edit.gesture is not Gesture.FIELD:
        return False
    return edit.wanted != edit.kept == bone.rotation_euler.x


def end_gestures(gesture: Gesture) -> None:
    """Learn that no gesture of some kind is under way."""
    for key in [key for key, edit in _edits.items() if edit.gesture is gesture]:
        del _edits[key]


def _key_of(bone: bpy.types.PoseBone) -> _Key:
    return bone.id_data.session_uid, bone.name


def _key_again(hand: HandRig, bone: bpy.types.PoseBone, asked: float) -> bool:
    """Auto Keying comes before us. If it has keyed the value that was refused, key the one kept."""
    clip, channel, frame = Clip(hand.rig), KeyChannel(bone), bpy.context.scene.frame_float
    curve = clip.curves().get(channel.name)
    if curve is None or auto_key_options() is None:
        return False
    times, values = read_keys(curve).T
    if not np.isclose(values[abs(times - clip.to_action(frame)) <= SAME_FRAME], asked).any():
        return False
    replace = frozenset({"INSERTKEY_REPLACE"})
    insert_keys(hand.rig, [channel], frame, group=group_of(hand.model), options=replace)
    return True
