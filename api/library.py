"""Poses by name, and by their place in the motion space."""

from ..presets import library
from ..rig.anatomy.pose import Pose
from ..rig.errors import finite


def postures() -> list[str]:
    """Return the names that ``Hand.apply_posture`` takes."""
    return list(library.postures())


def posture_pose(name: str) -> Pose:
    """Return the pose of a named posture."""
    return library.posture(name).pose


def motion_pose(*, flexion: float, spread: float) -> Pose:
    """Return the pose at a point of the motion pad. Both values are clamped to -1 and 1.

    With ``flexion`` at -1, 0 and 1, a ``spread`` of -1 gives EMPTY, CUP and CAGE, which is the
    containing motion, and 1 gives HALT, GRASP and FIST, the getting motion. The centre is INACTIVE.
    """
    return library.motion_space().pose(finite("flexion", flexion), finite("spread", spread))
