"""The scripting interface of Natural Hand. docs/scripting.md describes it.

What this package lists in ``__all__`` keeps working in later releases. Everything else is internal.
"""

from ..rig.anatomy.pose import Pose
from ..rig.errors import NaturalHandError
from .baking import bake
from .characters import (
    attach_hands,
    bone_map_of,
    detach_hands,
    load_bone_map,
    reattach_hands,
    save_bone_map,
)
from .hand import Hand
from .library import (
    delete_posture,
    export_posture,
    import_posture,
    library_problems,
    motion_pose,
    posture_pose,
    postures,
    profiles,
    rename_posture,
    save_posture,
)
from .scene import add_hand, find_hands

__all__ = [
    "Hand",
    "NaturalHandError",
    "Pose",
    "add_hand",
    "attach_hands",
    "bake",
    "bone_map_of",
    "delete_posture",
    "detach_hands",
    "export_posture",
    "find_hands",
    "import_posture",
    "library_problems",
    "load_bone_map",
    "motion_pose",
    "posture_pose",
    "postures",
    "profiles",
    "reattach_hands",
    "rename_posture",
    "save_bone_map",
    "save_posture",
]
