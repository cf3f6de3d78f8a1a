"""Measuring pinned and resting hands on their evaluated bones and skin, in the scene itself."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from measures.characters import skin_points
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.anatomy.hand.model import DIGITS
from natural_hand.rig.blender.animation.clips import strips_of
from natural_hand.rig.blender.character.hand_sampling import HandSampler
from natural_hand.rig.blender.meshes.prop_mesh import read_surface
from natural_hand.rig.kinematics.transforms import transform_points, unit

TIPS = {digit: 4 + 4 * number for number, digit in enumerate(DIGITS)}


def landmarks_at(hand: api.Hand, frames, target=None) -> np.ndarray:
    """Return (frames, 21, 3) landmarks: in the world, or where a target's first place has them."""
    return _carried(hand.landmarks, frames, target)


def _carried(read, frames, target) -> np.ndarray:
    found, first = [], None
    for frame in np.asarray(frames, dtype=float).tolist():
        go_to_frame(frame)
        place = np.array(target.matrix_world) if target else np.eye(4)
        first = place if first is None else first
        found.append(transform_points(first @ np.linalg.inv(place), read()))
    return np.array(found)


def slide(hand: api.Hand, start: float, end: float, parts=None, target=None) -> float:
    """Return how far some tips, or the wrist and knuckles for "palm", leave their first places."""
    points = landmarks_at(hand, np.append(np.arange(start, end, 0.37), end), target)
    numbers = [n for each in parts or DIGITS for n in ((TIPS.get(each),), (0, 9))[each == "palm"]]
    return float(np.nanmax(np.linalg.norm(points - points[0], axis=2)[:, numbers]))


def hand_skin(hand: api.Hand) -> np.ndarray:
    """Return all evaluated vertices of a hand's armature, in the world."""
    return skin_points(hand.character or hand.rig)


def pad_slides(hand: api.Hand, start: float, end: float, surface) -> dict[str, tuple]:
    """Return how far each pad's lowest vertex moves along a level surface, and up or down."""
    go_to_frame(start)
    _, gaps, parts = skin_on(hand, surface)
    own = {d: np.flatnonzero(parts[d])[gaps[parts[d]].argmin()] for d in parts if d != "palm"}
    paths = _carried(lambda: hand_skin(hand)[[*own.values()]], np.arange(start, end, 1.7), surface)
    moved = paths - paths[0]
    along, up = np.linalg.norm(moved[..., :2], axis=2).max(0), np.abs(moved[..., 2]).max(0)
    return dict(zip(own, zip(along.tolist(), up.tolist(), strict=True), strict=True))


def skin_on(hand: api.Hand, surface: bpy.types.Object) -> tuple[np.ndarray, np.ndarray, dict]:
    """Return the skin's vertices, their heights over a surface, and the masks of heel and pads."""
    points, marks = hand_skin(hand), hand.landmarks()
    wrist = HandSampler(hand_rig_of(hand)).shown_wrist()
    local, size = transform_points(np.linalg.inv(wrist), points), np.linalg.norm(wrist[:3, 0])
    corners, triangles = read_surface(surface, np.eye(4), "measure")
    tree, up = BVHTree.FromPolygons(corners.tolist(), triangles.tolist()), unit(wrist[:3, 2])
    gaps = np.full(len(points), np.inf)
    for number in np.flatnonzero(np.linalg.norm(local - (0, 80, 0), axis=1) < 135):
        nearest, _, _, distance = tree.find_nearest(points[number])
        gaps[number] = distance * np.sign((points[number] - nearest) @ up)
    parts = {"palm": (local[:, 1] > -5) & (local[:, 1] < 60) & (np.abs(local[:, 0]) < 55)}
    ends = np.nan_to_num((marks[3::4] + marks[4::4]) / 2, nan=1e9)
    apart = np.linalg.norm(points[:, None] - ends, axis=2)
    for number, digit in enumerate(DIGITS):
        if (own := (apart.argmin(axis=1) == number) & (apart[:, number] < 24 * size)).any():
            parts[digit] = own
    return points, gaps, parts


def resting_gaps(hand: api.Hand, surface: bpy.types.Object) -> dict[str, float]:
    """Return the least height of the heel, of each pad and of "all" the hand over a surface."""
    _, gaps, parts = skin_on(hand, surface)
    return {name: float(gaps[own].min()) for name, own in parts.items()} | {"all": gaps.min()}


def key_poses(hand: api.Hand) -> dict[str, int]:
    """Return the number of key poses in each strip of a hand's pins."""
    strips = [s for rig in {hand.rig, hand.character or hand.rig} for s in strips_of(rig)]
    return {
        each.strip.name: max(len(curve.keyframe_points) for curve in each.playing().values())
        for each in strips
        if each.strip.name.startswith("Pin")
    }
