"""The scripting interface of Natural Hand. docs/scripting.md describes it.

What this package lists in ``__all__`` keeps working in later releases. Everything else is internal.
"""

from ..rig.anatomy.body_pose import BodyPose
from ..rig.anatomy.pose import Pose
from ..rig.capture.capture import Capture
from ..rig.errors import NaturalHandError
from .baking import bake
from .bodies import (
    add_body,
    attach_body,
    body_map_of,
    body_profiles,
    detach_body,
    find_body,
    load_body_map,
    save_body_map,
)
from .body import Body
from .captures import capture_armature
from .characters import (
    attach_hands,
    bone_map_of,
    detach_hands,
    load_bone_map,
    reattach_hands,
    save_bone_map,
)
from .fitting import Fit, fit_poses, read_capture
from .gripping import Grip, grip_styles
from .hand import Hand
from .holding import clear_holds, mend_holds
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
from .reaching import Reach
from .scene import add_hand, find_hands
from .segments import rig_segments
from .similarity import (
    active_phase,
    clip_distance,
    joint_differences,
    pose_distances,
    save_distance_table,
    similar_postures,
)
from .throw_keys import Throw, clear_throws
from .throw_styles import learn_throw, throw_styles
from .volumes import Volume

__all__ = [
    "Body",
    "BodyPose",
    "Capture",
    "Fit",
    "Grip",
    "Hand",
    "NaturalHandError",
    "Pose",
    "Reach",
    "Throw",
    "Volume",
    "active_phase",
    "add_body",
    "add_hand",
    "attach_body",
    "attach_hands",
    "bake",
    "body_map_of",
    "body_profiles",
    "bone_map_of",
    "capture_armature",
    "clear_holds",
    "clear_throws",
    "clip_distance",
    "delete_posture",
    "detach_body",
    "detach_hands",
    "export_posture",
    "find_body",
    "find_hands",
    "fit_poses",
    "grip_styles",
    "import_posture",
    "joint_differences",
    "learn_throw",
    "library_problems",
    "load_body_map",
    "load_bone_map",
    "mend_holds",
    "motion_pose",
    "pose_distances",
    "posture_pose",
    "postures",
    "profiles",
    "read_capture",
    "reattach_hands",
    "rename_posture",
    "rig_segments",
    "save_body_map",
    "save_bone_map",
    "save_distance_table",
    "save_posture",
    "similar_postures",
    "throw_styles",
]
