"""Where a hand and its fingertips are in the world as they play, on a character or by itself."""

from dataclasses import dataclass

import numpy as np

from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.model import DIGITS
from ...kinematics.transforms import Array, inverse, transform_points
from ..animation.sampling import sample
from ..hand import pose as hand_pose
from ..hand.record import HandRig, read_attachment
from .lookup import character_landmarks, character_of, followed, present_names


@dataclass(frozen=True, eq=False)
class HandFrames:
    """A hand at some frames."""

    wrists: Array
    """(frames, 4, 4): from the hand model's space, in hand millimetres, to the world."""
    tips: dict[str, Array]
    """(frames, 3) for each digit, in the world."""


class HandSampler:
    """Reads the bones that deform a hand's skin."""

    def __init__(self, hand: HandRig) -> None:
        character, side = character_of(hand.rig), hand.model.side
        self.armature = character or hand.rig
        if character:
            renamed, bones = present_names(hand.rig, side), read_attachment(hand.rig, side).hand
            self.wrist, landmarks = followed(hand.rig, side), character_landmarks(hand)
            lasts = {digit: renamed.get(n[-1], n[-1]) for digit, n in bones.digits.items()}
        else:
            self.wrist, landmarks = hand_pose.wrist_bone(hand).name, hand_pose.read_landmarks(hand)
            joints = hand_pose.tweak_bones(hand)
            lasts = {d.name: joints[d.segments[-1]].name for d in hand.model.table.digits}
        self._from_model = inverse(self._shown(self.wrist)) @ hand_pose.model_to_world(hand)
        self._from_model[:3, :3] *= hand.model.table.length / HAND_MM
        tips = dict(zip(DIGITS, landmarks[4::4], strict=True))
        self._tips = {
            digit: (name, transform_points(inverse(self._shown(name)), tips[digit]))
            for digit, name in lasts.items()
        }

    def _shown(self, bone: str) -> Array:
        evaluated = hand_pose.evaluated_rig(self.armature)
        return np.array(evaluated.matrix_world) @ np.array(evaluated.pose.bones[bone].matrix)

    def shown_wrist(self) -> Array:
        """Return the (4, 4) wrist as the scene shows it now, with any pose that has no keys."""
        return np.asarray(self._shown(self.wrist) @ self._from_model)

    def read(self, frames: Array) -> HandFrames:
        """Evaluate the hand at some frames."""
        found = sample(self.armature, frames)
        tips = {
            digit: transform_points(found.world @ found.bones[name], point)
            for digit, (name, point) in self._tips.items()
        }
        return HandFrames(found.world @ found.bones[self.wrist] @ self._from_model, tips)
