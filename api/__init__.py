"""The scripting interface of Natural Hand. docs/scripting.md describes it.

What this package lists in ``__all__`` keeps working in later releases. Everything else is internal.
"""

from ..rig.anatomy.pose import Pose
from ..rig.errors import NaturalHandError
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
    "delete_posture",
    "export_posture",
    "find_hands",
    "import_posture",
    "library_problems",
    "motion_pose",
    "posture_pose",
    "postures",
    "profiles",
    "rename_posture",
    "save_posture",
]
