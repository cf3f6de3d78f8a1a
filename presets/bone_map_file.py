"""A bone map's file. docs/formats.md describes the format."""

from pathlib import Path

from ..rig.anatomy.recognition.hand_map import BoneMap, map_from_data, map_to_data
from .documents import reading, write_document

FORMAT = 1


def read_bone_map(path: Path) -> BoneMap:
    """Return the map in a file, or name the file and the field at fault."""
    with reading(path, FORMAT, ("hands",)) as document:
        return map_from_data(document.get("hands"))


def write_bone_map(path: Path, bone_map: BoneMap, *, overwrite: bool) -> None:
    """Write a map to a file."""
    write_document(path, {"format": FORMAT, "hands": map_to_data(bone_map)}, overwrite=overwrite)
