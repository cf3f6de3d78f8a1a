"""Draw pinned and resting hands, and print how far they slide and how they touch."""

from pathlib import Path

import bpy
import numpy as np

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.blender.character.hand_sampling import HandSampler
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import frame, unit

_GREY, _SKIN = (0.25, 0.3, 0.36, 1), (0.62, 0.45, 0.36, 1)


def stage_of(hand: api.Hand, surface: bpy.types.Object) -> np.ndarray:
    """Return what lays a resting hand on the stage, large and with its fingers along Y."""
    wrist = HandSampler(hand_rig_of(hand)).shown_wrist()
    axes = unit(np.array(surface.matrix_world)[:3, :3].T)
    up = max((*axes, *-axes), key=lambda each: each @ wrist[:3, 2])
    place = frame(wrist[:3, 3], x=np.cross(wrist[:3, 1], up), y=wrist[:3, 1])
    size = 0.005 / np.linalg.norm(wrist[:3, 0])
    stage = np.diag([size, size, size, 1]) @ np.linalg.inv(place)
    stage[:3, 3] += (0, -0.4, 0.3)
    return stage


def closeup(hand: api.Hand, surface, turn: float, label: str = "", stage=None) -> Figure:
    """Return a hand and what it lies on, without the rest of its body."""
    stage, parts = stage_of(hand, surface) if stage is None else stage, []
    for points, faces, _, _ in snapshot(meshes_of(hand.character or hand.rig), stage):
        near = set(np.flatnonzero(np.linalg.norm(points - (0, 0, 0.4), axis=1) < 0.66).tolist())
        kept = list(filter(near.issuperset, faces))
        parts.append((points, kept, [_SKIN], [0] * len(kept)))
    heights = np.array([skin_on_plane(surface, stage, x, y) for x, y in _GRID])
    faces = [(n, n + 1, n + 10, n + 9) for n in range(72) if n % 9 < 8]
    faces = [each for each in faces if np.isfinite(heights[list(each)]).all()]
    parts.append(
        (np.column_stack([_GRID, np.nan_to_num(heights)]), faces, [_GREY], [0] * len(faces))
    )
    return Figure(parts, turn, label)


_GRID = np.array([(x, y) for x in np.linspace(-0.5, 0.5, 9) for y in np.linspace(-0.5, 0.6, 9)])


def skin_on_plane(surface: bpy.types.Object, stage: np.ndarray, x: float, y: float) -> float:
    """Return the height of a surface over a point of the stage, or NaN."""
    to_own = np.linalg.inv(stage @ np.array(surface.matrix_world))
    hit, point, _, _ = surface.ray_cast((to_own @ (x, y, 0.8, 1))[:3], -to_own[:3, 2])
    return float((np.linalg.inv(to_own) @ (*point, 1))[2]) if hit else np.nan


def whole(body: api.Body, surface, turn: float, label: str = "") -> Figure:
    """Return the upper part of a body, and a surface."""
    stage = np.linalg.inv(poser_of(body).to_world())
    stage[:3, 3] += (0, 0.25, -0.62)
    parts = []
    for number, (points, faces, _, _) in enumerate(
        snapshot([surface, *meshes_of(body.rig)], stage)
    ):
        above = set(np.flatnonzero((points[:, 2] > 0) | (number == 0)).tolist())
        kept = list(filter(above.issuperset, faces))
        parts.append((points.clip(-0.6, 1.3), kept, [_SKIN if number else _GREY], [0] * len(kept)))
    return Figure(parts, turn, label)


def draw(rows: list, path: Path, pixels: int, height: float = 1.1) -> None:
    """Render a sheet."""
    open_scene(None)
    render_figures(rows, path, (1.35, height), pixels)
