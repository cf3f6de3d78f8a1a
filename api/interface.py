"""What operators, panels and the command ask of the scene, whatever their subject. Internal.

Besides ``api`` itself, they may import only this module and each subject's ``interface``.
"""

import bpy

from ..rig.blender.animation.fcurves import SAME_FRAME
from ..rig.blender.builders.bone_collections import find_collection
from ..rig.blender.scene import armature_of, frames_per_second, units_per_metre
from ..rig.blender.versions import select_bone
from ..rig.errors import unknown
from .exporting.scene_files import go_to_frame
from .hand.create import armatures_behind
from .hand.watching import start_watching, stop_watching

__all__ = [
    "armatures_behind",
    "bone_collection",
    "check_bone",
    "frames_per_second",
    "go_to_frame",
    "is_current_frame",
    "select_only_bone",
    "start_watching",
    "stop_watching",
    "units_per_metre",
]


def is_current_frame(frame: float) -> bool:
    """Whether the scene is at a frame, within Blender's own tolerance."""
    return abs(frame - bpy.context.scene.frame_float) <= SAME_FRAME


def bone_collection(rig: bpy.types.Object, name: str) -> bpy.types.BoneCollection | None:
    """Return one of a rig's bone collections, unless the user has renamed or removed it."""
    return find_collection(armature_of(rig), name)


def check_bone(rig: bpy.types.Object, name: str) -> None:
    """Refuse a name that is not one of a rig's bones."""
    bones = armature_of(rig).bones
    if name not in bones:
        raise unknown("bone", name, bones.keys())


def select_only_bone(rig: bpy.types.Object, name: str | None) -> None:
    """Make one bone of a rig, or none, the active one and the only one that is selected."""
    for bone in rig.pose.bones:
        select_bone(bone, bone.name == name)
    if name is not None:
        bones = armature_of(rig).bones
        bones.active = bones[name]
