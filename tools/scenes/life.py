"""Shared characters that talk, walk or run, without their fingers' own keys."""

import bpy

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.character.lookup import links
from natural_hand.rig.blender.versions import animation_curves, assign_action, curves_in
from scenes.characters import FOLDER, load
from scenes.saved import start_scene

CLIPS = {
    "m_gestic_presentation_left_01": "talking",
    "m_gestic_shrug_02": "talking",
    "m_wave_02": "talking",
    "Idle_Talking_Loop": "talking",
    "m_walk_neutral_01": "walking",
    "Walk_Loop": "walking",
    "Jog_Fwd_Loop": "running",
    "Sprint_Loop": "running",
}
"""Those of Rocketbox's gestures start with "m_", and the others are Quaternius's."""


def acting(
    clip: str, *, cycles: bool = False, inside: bool = False
) -> tuple[dict[str, api.Hand], tuple[float, float]]:
    """Start a scene in which a clip plays, perhaps on and on. Return the hands, and its frames."""
    if clip.startswith("m_"):
        start_scene(clip, lambda: open_scene(FOLDER.parent / "gestures" / f"{clip}.fbx"))
        armature = next(each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    else:
        armature = load("quaternius")
        assign_action(armature, next(a for a in bpy.data.actions if a.name.startswith(clip)))
    hands = api.attach_hands(armature, inside=inside)
    bones = [bone for hand in hands.values() for bone, _ in links(hand.rig, hand.side).values()]
    paths = tuple(each.path_from_id() for each in bones)
    for curve in list(animation_curves(armature)):
        if curve.data_path.startswith(paths):
            curves_in(armature.animation_data).remove(curve)
        elif cycles:
            modifier = curve.modifiers.new("CYCLES")
            if curve.data_path.endswith("location"):
                modifier.mode_after = modifier.mode_before = "REPEAT_OFFSET"
    for hand in hands.values():
        hand.influence = 1.0
        hand.apply_pose(api.Pose())
    return hands, armature.animation_data.action.frame_range[:]
