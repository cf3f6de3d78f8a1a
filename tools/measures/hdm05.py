"""Joint positions from the ASF and AMC files of HDM05 (Müller and others), to compare against."""

import re
from pathlib import Path

import numpy as np

from natural_hand.rig.kinematics.transforms import rotation

_METRES = 0.05644
_Z_UP = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])


def _turn(degrees: np.ndarray) -> np.ndarray:
    x, y, z = map(rotation, np.eye(3), np.moveaxis(np.radians(degrees), -1, 0))
    return z @ y @ x


def _bones(path: Path) -> tuple[dict[str, dict[str, list[str]]], list[tuple[str, str]]]:
    """Return each bone's fields, and the (parent, child) pairs from the root on."""
    data, _, tree = path.read_text("latin-1").partition(":bonedata")[2].partition(":hierarchy")
    bones = {}
    for block in re.findall(r"begin(.*?)end", data, re.DOTALL):
        fields = {row[0]: row[1:] for row in map(str.split, block.splitlines()) if row}
        bones[fields["name"][0]] = fields
    return bones, [(row[0], name) for row in map(str.split, tree.splitlines()) for name in row[1:]]


def bone_lengths(path: Path) -> dict[str, float]:
    """Return the metres of each bone of a take's actor."""
    bones, _ = _bones(_skeleton_of(path))
    return {name: float(fields["length"][0]) * _METRES for name, fields in bones.items()}


def _skeleton_of(path: Path) -> Path:
    return path.with_name("_".join(path.name.split("_")[:2]) + ".asf")


def read_take(path: Path) -> dict[str, np.ndarray]:
    """Return the (frames, 3) far end of each bone, in metres with Z up."""
    bones, pairs = _bones(_skeleton_of(path))
    channels: dict[str, list] = {}
    for row in map(str.split, path.read_text("latin-1").splitlines()):
        if len(row) > 1 and row[0] in (*bones, "root"):
            channels.setdefault(row[0], []).append([float(each) for each in row[1:]])
    root = np.array(channels["root"])
    ends, turns = {"root": root[:, :3]}, {"root": _turn(root[:, 3:])}
    for parent, name in pairs:
        bone, angles = bones[name], np.zeros((len(root), 3))
        angles[:, ["xyz".index(each[1]) for each in bone.get("dof", [])]] = channels.get(name, 0)
        axis = _turn(np.array(bone["axis"][:3], dtype=float))
        turns[name] = turns[parent] @ axis @ _turn(angles) @ axis.T
        span = np.array(bone["direction"], dtype=float) * float(bone["length"][0])
        ends[name] = ends[parent] + turns[name] @ span
    return {name: each @ _Z_UP.T * _METRES for name, each in ends.items()}
