"""Resetting, keying and selecting the controls of the active hand."""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty, FloatProperty

from ...api.hand.interface import auto_keyed, control_bones, show_keys
from ...api.interface import select_only_bone
from ...rig.anatomy.hand.controls import CONTROLS, JOINTS, OFFSETS, WORDS
from ...rig.errors import RigError
from ..base import HandOperator, posable_hand


class NATURAL_HAND_OT_reset(HandOperator):
    """Relax the hand. The wrist stays where it is"""

    bl_idname = "natural_hand.reset"
    bl_label = "Reset Hand"

    if TYPE_CHECKING:
        controls: str
    else:
        controls: EnumProperty(
            name="Controls",
            description="Which controls to set to zero",
            items=[
                ("ALL", "All", "The parameters, the offsets and the tweaks"),
                ("TWEAKS", "Tweaks", "Only the tweaks"),
                ("OFFSETS", "Offsets", "Only the offsets, so that the fingers follow their habit"),
            ],
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        controls = {"ALL": CONTROLS, "OFFSETS": OFFSETS}.get(self.controls, ())
        joints = () if self.controls == "OFFSETS" else tuple(JOINTS)
        with auto_keyed([hand], controls + joints):
            hand.set_parameters(**dict.fromkeys(controls, 0.0))
            hand.set_tweaks(**dict.fromkeys(joints, (0, 0, 0)))


class NATURAL_HAND_OT_insert_keys(HandOperator):
    """Key the parameters, the offsets and any tweaks in use"""

    bl_idname = "natural_hand.insert_keys"
    bl_label = "Key Hand"

    if TYPE_CHECKING:
        frame: float
    else:
        frame: FloatProperty(
            name="Frame",
            description="Where the keys go; the current frame unless given",
            step=100,
            options={"SKIP_SAVE"},
        )

    def run(self, context: bpy.types.Context) -> None:
        if not self.properties.is_property_set("frame"):
            self.frame = context.scene.frame_float
        hand = posable_hand(context)
        hand.insert_keys(self.frame)
        show_keys(hand)


class NATURAL_HAND_OT_select_control(HandOperator):
    """Select a control's bone in Pose Mode"""

    bl_idname = "natural_hand.select_control"
    bl_label = "Select Control"

    if TYPE_CHECKING:
        control: str
    else:
        control: EnumProperty(
            name="Control",
            description="The parameter or offset whose bone to select",
            items=[(name, words.title, words.description) for name, words in WORDS.items()],
        )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return f"{WORDS[properties.control].description}.\nClick to select its bone in Pose Mode"

    def run(self, context: bpy.types.Context) -> None:
        hand = posable_hand(context)
        chosen = control_bones(hand).get(self.control)
        if chosen is None:
            raise RigError(f"This hand has no joint for {WORDS[self.control].title}")
        if not hand.rig.visible_get():
            raise RigError(f"'{hand.rig.name}' is hidden. Show it to select its bones.")
        _pose_too(context, hand.rig, hand.character)
        collection: Any
        for collection in chosen.bone.collections:
            while collection:
                collection.is_visible, collection = True, collection.parent
        for each in context.objects_in_mode:
            select_only_bone(each, chosen.name if each == hand.rig else None)


def _pose_too(context: bpy.types.Context, rig: bpy.types.Object, character: Any) -> None:
    """Make a rig the active object in Pose Mode. Armatures that are in that mode stay in it."""
    objects = context.view_layer.objects
    if rig.mode != "POSE":
        posed = [each for each in objects if each.mode == "POSE"]
        if context.mode not in ("OBJECT", "POSE"):
            bpy.ops.object.mode_set(mode="OBJECT")
        if character and character not in (rig, *posed):  # It would enter too, and take the clicks.
            character.select_set(False)
        rig.select_set(True)
        objects.active = rig
        bpy.ops.object.mode_set(mode="POSE")
    rig.select_set(True)
    objects.active = rig
