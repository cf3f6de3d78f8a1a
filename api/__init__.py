"""The scripting interface of Natural Hand. docs/scripting.md describes it.

What this package lists in ``__all__`` keeps working in later releases. Everything else is internal.
"""

from ..rig.anatomy.body.pose import BodyPose
from ..rig.anatomy.hand.pose import Pose
from ..rig.capture.capture import Capture
from ..rig.errors import NaturalHandError, NaturalHandWarning
from .bare.corrections import mark_hands
from .bare.rigging import rig_hands, unrig_hands
from .body.attach import (
    add_body,
    attach_body,
    body_map_of,
    body_profiles,
    detach_body,
    find_body,
    load_body_map,
    save_body_map,
)
from .body.handle import Body
from .body.segmented_mesh import rig_segments
from .exporting.bake import bake
from .exporting.export import Export, export
from .grip.carry import clear_holds, mend_holds
from .grip.saved import forget_grip
from .grip.search import Grip
from .grip.solve import grip_styles
from .hand.attach import (
    attach_hands,
    bone_map_of,
    detach_hands,
    load_bone_map,
    reattach_hands,
    save_bone_map,
)
from .hand.capture_fit import Fit, fit_poses, read_capture
from .hand.capture_keys import capture_armature
from .hand.create import add_hand, find_hands
from .hand.handle import Hand
from .hand.motion import motions
from .hand.untangle import Tangle, Untangled
from .library.postures import (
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
from .library.similarity import (
    active_phase,
    clip_distance,
    joint_differences,
    pose_distances,
    save_distance_table,
    similar_postures,
)
from .moves.handle import Move
from .reach.solve import Reach
from .reach.volumes import Volume
from .throw.keys import Throw, clear_throws
from .throw.styles import learn_throw, throw_styles

__all__ = [
    "Body",
    "BodyPose",
    "Capture",
    "Export",
    "Fit",
    "Grip",
    "Hand",
    "Move",
    "NaturalHandError",
    "NaturalHandWarning",
    "Pose",
    "Reach",
    "Tangle",
    "Throw",
    "Untangled",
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
    "export",
    "export_posture",
    "find_body",
    "find_hands",
    "fit_poses",
    "forget_grip",
    "grip_styles",
    "import_posture",
    "joint_differences",
    "learn_throw",
    "library_problems",
    "load_body_map",
    "load_bone_map",
    "mark_hands",
    "mend_holds",
    "motion_pose",
    "motions",
    "pose_distances",
    "posture_pose",
    "postures",
    "profiles",
    "read_capture",
    "reattach_hands",
    "rename_posture",
    "rig_hands",
    "rig_segments",
    "save_body_map",
    "save_bone_map",
    "save_distance_table",
    "save_posture",
    "similar_postures",
    "throw_styles",
    "unrig_hands",
]
