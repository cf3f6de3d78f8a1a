"""Opening and saving .blend files for the command line. Internal."""

import math
from pathlib import Path

import bpy

from ..rig.blender.keys import checked_frame
from ..rig.errors import BadValueError
from .hand import Hand
from .scene import find_hands


def check_output(path: Path, *, overwrite: bool) -> None:
    """Refuse, before any work, a file that cannot or should not be written."""
    if path.suffix.lower() != ".blend":
        raise BadValueError(f"The output must end in .blend, which {path} does not")
    if path.exists() and not overwrite:
        raise BadValueError(f"{path} exists. Give --overwrite to replace it.")
    if not path.absolute().parent.is_dir():
        raise BadValueError(f"There is no folder {path.absolute().parent}")


def open_blend(path: Path | None) -> None:
    """Open a file without running its scripts, or start an empty one."""
    if path is None:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        return
    if not path.is_file():
        raise BadValueError(f"There is no file {path}")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
    except RuntimeError as error:
        raise BadValueError(f"Blender cannot open {path}. {str(error).strip()}") from error


def save_blend(path: Path) -> None:
    """Save the open file."""
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()))
    except RuntimeError as error:
        raise BadValueError(f"Blender cannot write {path}. {str(error).strip()}") from error


def go_to_frame(frame: float) -> None:
    """Evaluate the scene at a frame, which may be fractional."""
    whole = math.floor(checked_frame(frame))
    bpy.context.scene.frame_set(whole, subframe=frame - whole)


def scene_hands(*, rig: str | None, side: str | None) -> list[Hand]:
    """Return the scene's hands that match, or say which there are."""
    armatures = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
    hands = [hand for each in armatures for hand in find_hands(each).values() if hand.rig == each]
    if not hands:
        raise BadValueError("The file's scene has no natural hand")
    matches = [hand for hand in hands if rig in (None, hand.rig.name) and side in (None, hand.side)]
    if not matches:
        names = ", ".join(f"'{hand.rig.name}' ({hand.side})" for hand in hands)
        raise BadValueError(f"No hand matches --rig and --side. The file has: {names}")
    return matches
