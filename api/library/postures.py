"""Poses by name and by their place in the motion space, and the user's own postures."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...presets import profile_file, shipped_postures
from ...presets.documents import as_path, checked_name
from ...presets.posture_file import OWN_CATEGORY, Posture, read_posture, write_posture
from ...presets.user_postures import PostureLibrary, library_in
from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.scene import user_folder
from ...rig.errors import finite
from ...rig.motion.hand.motion_space import MotionSpace
from ...rig.solvers.hand.retarget_posture import adapt

FilePath = str | os.PathLike[str]
_COUNTED = {"COUNT_TWO": 2, "COUNT_THREE": 3, "COUNT_FOUR": 4, "ASL_2": 2, "ASL_4": 4}
"""The fingers that some numbers need. A hand with fewer counts its thumb too."""


def posture_library(*, thorough: bool = True) -> PostureLibrary:
    """Return all postures as they are on disk. Internal."""
    return library_in(own_folder("postures")).refresh(thorough=thorough)


def own_folder(kind: str) -> Path:
    """Return the folder of one kind of the user's own files. Internal."""
    return user_folder() / kind


def postures(*, category: str | None = None) -> list[str]:
    """Return the names that ``Hand.apply_posture`` takes: the shipped ones, then the user's."""
    return [
        each.name
        for each in posture_library().postures.values()
        if category in (None, each.category)
    ]


def posture_pose(name: str) -> Pose:
    """Return the pose of a named posture."""
    return _posture(name).pose


def _posture(name: str) -> Posture:
    shipped = shipped_postures.postures().get(name) if isinstance(name, str) else None
    return shipped or posture_library().find(name)


def fitted_posture(model: HandModel, name: str) -> Pose:
    """Return a named posture as one hand takes it. Internal."""
    return fitted(model, _posture(name))


def fitted(model: HandModel, posture: Posture) -> Pose:
    """Adapt a shipped posture to a hand. The user's own stay as they were saved. Internal."""
    if posture.file is not None:
        return posture.pose
    if _COUNTED.get(posture.name, 0) >= len(model.table.digits):
        posture = shipped_postures.postures()["COUNT_FIVE"]
    return adapt(model, posture.pose)


@lru_cache(maxsize=16)
def fitted_space(model: HandModel) -> MotionSpace:
    """Return the motion space as one hand takes it. Internal."""
    return shipped_postures.motion_space().mapped(lambda pose: adapt(model, pose))


def motion_pose(*, flexion: float, spread: float) -> Pose:
    """Return the pose at a point of the motion pad. Both values are clamped to -1 and 1.

    With ``flexion`` at -1, 0 and 1, a ``spread`` of -1 gives EMPTY, CUP and CAGE, which is the
    containing motion, and 1 gives HALT, GRASP and FIST, the getting motion. The centre is INACTIVE.
    """
    return shipped_postures.motion_space().pose(
        finite("flexion", flexion), finite("spread", spread)
    )


def save_posture(
    name: str, pose: Pose, *, category: str = OWN_CATEGORY, overwrite: bool = False
) -> None:
    """Store a pose as one of the user's own postures, with a thumbnail."""
    name, category = checked_name("name", name), checked_name("category", category)
    posture_library().save(
        Posture(name, name, category, "", Pose().blend(pose)), overwrite=overwrite
    )


def rename_posture(name: str, new_name: str) -> None:
    """Rename one of the user's own postures. The new name must be free."""
    postures, new_name = posture_library(), checked_name("new_name", new_name)
    renamed = replace(postures.find(name), name=new_name, label=new_name)
    postures.save(renamed, overwrite=False, file=postures.file_of(name))


def delete_posture(name: str) -> None:
    """Delete one of the user's own postures."""
    posture_library().delete(name)


def import_posture(path: FilePath, *, name: str | None = None, overwrite: bool = False) -> str:
    """Add a posture file to the user's own, under its own name unless given, and return that."""
    posture = read_posture(as_path(path))
    if name is not None:
        name = checked_name("name", name)
        posture = replace(posture, name=name, label=name)
    posture_library().save(posture, overwrite=overwrite)
    return posture.name


def export_posture(name: str, path: FilePath, *, overwrite: bool = False) -> None:
    """Write a posture to a JSON file."""
    write_posture(as_path(path), posture_library().find(name), overwrite=overwrite)


def library_problems() -> list[str]:
    """Return what is wrong with each file of the user's library that does not load."""
    return list(posture_library().problems)


def profiles() -> list[str]:
    """Return the names that ``Hand.apply_profile`` takes."""
    return list(profile_file.profiles())
