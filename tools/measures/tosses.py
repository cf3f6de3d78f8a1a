"""Measuring tosses and catches alike, in the shared game of catch and in ours."""

from dataclasses import dataclass
from functools import cache

import bpy
import numpy as np
from mathutils import Vector
from scenes.throws import PITCH

from measures.bvh import read_bvh
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.blender.meshes.prop_mesh import read_surface, tree_of
from natural_hand.rig.blender.scene import frames_per_second

RATE, AROUND = 12, np.arange(-9, 10)
"""Those of the recordings, and the frames round an event that are measured."""
THROWS = {
    "UNDERARM": {"33_01": (57, 449), "34_01": (31, 80, 213, 308, 530)},
    "UNDERARM_BOTH": {"33_01": (177, 333)},
    "RELAXED": {"33_01": (13, 111, 245, 391), "34_01": (134, 421)},
}
CATCHES = {
    "33_01": (40, 87, 222, 273, 319, 367, 429, 475),
    "34_01": (18, 64, 117, 251, 297, 342, 396, 457),
}
"""The frames of the right-handed throws and of the catches, which are model-labelled."""
_JOINTS = {"upper_arm": "Shldr", "forearm": "ForeArm", "hand": "Hand", "thigh": "Thigh"}
_JOINTS |= {"shin": "Shin", "foot": "Foot", "toes": "Foot_end"}
_NAMES = {f"{name}.{side}": side.lower() + own for name, own in _JOINTS.items() for side in "LR"}
_NAMES |= {"head": "head", "crown": "head_end"}


@dataclass(frozen=True)
class Event:
    """A body's joints ``AROUND`` a release or a contact, and the way to its partner."""

    joints: dict[str, np.ndarray]
    ahead: np.ndarray

    def _from_shoulders(self, points: np.ndarray) -> np.ndarray:
        """Return how far ahead of the shoulders some points are, and how far above."""
        ways = points - (self.joints["upper_arm.L"] + self.joints["upper_arm.R"]) / 2
        return np.column_stack([ways @ self.ahead, ways[:, 2]])

    def as_throw(self) -> dict[str, float]:
        """The release is the wrist's peak speed, and the stride the most that a foot travels."""
        wrist, at = self.joints["hand.R"], -AROUND[0]
        speeds = np.linalg.norm(np.gradient(wrist, axis=0), axis=1)
        peak = at - 1 + int(speeds[at - 1 : at + 2].argmax())
        feet = (self.joints[f"toes.{side}"][at - 5 : at + 2] for side in "LR")
        return {
            "height": self._from_shoulders(wrist)[peak, 1],
            "stride": max(np.linalg.norm(np.ptp(each, axis=0)) for each in feet),
        }

    def as_catch(self) -> dict[str, float]:
        """The place of the wrists at the contact, and their give in the next half second."""
        wrists, at = [self.joints[f"hand.{side}"] for side in "LR"], -AROUND[0]
        places = self._from_shoulders(np.mean(wrists, axis=0))[at : at + 7]
        give = (places[0] - places).max(axis=0)
        apart = np.linalg.norm(wrists[0] - wrists[1], axis=1)[at]
        names = "ahead", "above", "retreat", "dip", "apart"
        return dict(zip(names, (*places[0], *give, apart), strict=True))


@cache
def _take(name: str) -> dict[str, np.ndarray]:
    joints, _ = read_bvh(PITCH.parent / f"more/{name}.bvh", 0.01)
    return {ours: joints[theirs] for ours, theirs in _NAMES.items()}


def recorded(name: str, frame: int) -> Event:
    """Return an event of one of the two players."""
    own, other = _take(name), _take({"33_01": "34_01", "34_01": "33_01"}[name])
    way = (other["head"] - own["head"])[frame - 1] * (1, 1, 0)
    return Event(
        {n: each[frame - 1 + AROUND] for n, each in own.items()}, way / np.linalg.norm(way)
    )


def ours(body: api.Body, partner: api.Body, frame: float) -> Event:
    """Return an event of a body, at the recordings' rate."""
    poses = []
    for each in frame + AROUND * frames_per_second() / RATE:
        go_to_frame(each)
        poses.append(body.joints())
    way = (partner.joints()["head"] - poses[-1]["head"]) * (1, 1, 0)
    return Event({n: np.array([p[n] for p in poses]) for n in poses[0]}, way / np.linalg.norm(way))


def real_ranges(style: str | None) -> dict[str, np.ndarray]:
    """Return the least, the median and the most of each figure of a style, or of the catches."""
    takes = THROWS[style] if style else CATCHES
    events = [recorded(name, frame) for name, frames in takes.items() for frame in frames]
    rows = [each.as_throw() if style else each.as_catch() for each in events]
    return {name: np.percentile([row[name] for row in rows], (0, 50, 100)) for name in rows[0]}


def skin_depths(body: api.Body, prop: bpy.types.Object, frames: np.ndarray) -> np.ndarray:
    """Return how deep a body's skin lies in a closed prop at some frames. A gap is negative."""
    skins = [
        each for each in body.rig.children_recursive if each.type == "MESH" and each.visible_get()
    ]
    depths = []
    for frame in frames:
        go_to_frame(frame)
        corners, triangles = read_surface(prop, np.eye(4), "measure")
        points = np.vstack([read_surface(each, np.eye(4), "measure")[0] for each in skins])
        is_near = (
            (points > corners.min(axis=0) - 0.03) & (points < corners.max(axis=0) + 0.03)
        ).all(axis=1)
        tree, signed = tree_of(corners, triangles), [-0.03]
        for point in map(Vector, points[is_near].tolist()):
            place, normal, _, distance = tree.find_nearest(point)
            signed.append(distance if (point - place).dot(normal) < -0.7 * distance else -distance)
        depths.append(max(signed))
    return np.array(depths)
