"""What the operators share: finding the hand to work on, and reporting errors."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import bpy

from .. import api
from ..api.hand import auto_key, model_of
from ..rig.blender import hand_state, keys
from ..rig.blender.names import ROLE
from ..rig.blender.scene import armature_of
from ..rig.errors import RigError

Result: TypeAlias = set[Any]
"""What an operator returns, such as ``{"FINISHED"}``."""


def active_hand(context: bpy.types.Context) -> api.Hand | None:
    """Return the active object's hand. Of two, it is the one that the active bone belongs to."""
    hands = api.find_hands(context.active_object) if context.active_object else {}
    if not hands:
        return None
    hand = next(reversed(hands.values()))
    bone = armature_of(hand.rig).bones.active
    return hands.get(str(bone.get(ROLE))[-1], hand) if bone else hand


def posable_hand(context: bpy.types.Context) -> api.Hand:
    """Return the active hand, or raise the reason why none can be posed."""
    hand = active_hand(context)
    if hand is None:
        raise RigError("Select a natural hand, or its skin")
    hand_state.check_posable(hand.rig)
    hand_state.control_bones(hand.rig, model_of(hand))
    return hand


def pose_and_key(hand: api.Hand, values: Mapping[str, float]) -> None:
    """Set some controls, and key them if Auto Keying is on."""
    if keys.auto_key_options() is not None:
        keys.check_keyable(hand.rig)
    hand.set_parameters(**values)
    auto_key(hand, values)


class ReportingOperator(bpy.types.Operator):
    """One undo step with a redo panel, whose errors become reports."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        """Do the work, or raise before changing anything."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Result:
        try:
            self.run(context)
        except api.NaturalHandError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class HandOperator(ReportingOperator):
    """An operator on the active hand. While it is disabled, its tooltip says why."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            posable_hand(context)
        except api.NaturalHandError as error:
            cls.poll_message_set(str(error))
            return False
        return True
