"""Draw pinned and resting hands, and print how far they slide and how they touch."""

import argparse
import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from measures.pins import key_poses, pad_slides, resting_gaps, slide
from scenes.bodies import make_body
from scenes.characters import ROOT, make_hand
from scenes.pins import add_slab, before, rock_wrist, sway
from scenes.shots import with_clip

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.blender.character.hand_sampling import HandSampler
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import frame, unit

_GREY, _SKIN = (0.25, 0.3, 0.36, 1), (0.62, 0.45, 0.36, 1)
_GRID = np.array([(x, y) for x in np.linspace(-0.5, 0.5, 9) for y in np.linspace(-0.5, 0.6, 9)])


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
    heights = np.array([_height_of(surface, stage, x, y) for x, y in _GRID])
    faces = [(n, n + 1, n + 10, n + 9) for n in range(72) if n % 9 < 8]
    faces = [each for each in faces if np.isfinite(heights[list(each)]).all()]
    parts.append(
        (np.column_stack([_GRID, np.nan_to_num(heights)]), faces, [_GREY], [0] * len(faces))
    )
    return Figure(parts, turn, label)


def _height_of(surface: bpy.types.Object, stage: np.ndarray, x: float, y: float) -> float:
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


def _mm(lengths) -> str:
    return " ".join(f"{each * 1000:.1f}" for each in lengths)


def _report(name: str, hand: api.Hand, end: int) -> None:
    started, move = time.process_time(), hand.pin(1, end)
    seconds, parts = time.process_time() - started, move.options["digits"]
    print(
        f"{name}: slides {_mm([slide(hand, 1, end, parts)])} mm, "
        f"{max(key_poses(hand).values())} key poses, {seconds:.1f} s"
    )


def rocking_rows() -> list:
    """Return a film strip of a hand that rocks on its fingertips, from two sides."""
    hand, rows = make_hand("190"), [[], []]
    hand.rest_on(table := add_slab((0, 0, -0.2)))
    stage = stage_of(hand, table)
    print("Our hand lies at (heel, pads, lowest):", _mm(resting_gaps(hand, table).values()))
    rock_wrist(hand)
    print(f"Unpinned, it slides {_mm([slide(hand, 1, 40)])} mm")
    _report("Our hand", hand, 40)
    along, up = np.transpose([*pad_slides(hand, 1, 40, table).values()])
    print(f"Its pads move {_mm(along)} mm along the table, and {_mm(up)} mm off it")
    go_to_frame(14)
    print("With the wrist at its highest, it lies at:", _mm(resting_gaps(hand, table).values()))
    for number in (1, 7, 14, 21, 27, 40):
        go_to_frame(number)
        for row, turn in zip(rows, (90, 150), strict=True):
            row.append(closeup(hand, table, turn, stage=stage))
    return rows


def leaning_row(name: str) -> list:
    """Return a body that leans on a table, and then on a wall."""
    row = []
    for wall in (False, True):
        body = with_clip(name) if name.startswith("Idle") else make_body(name.split()[0])
        if name.endswith("FK"):
            body.rig.pose.bones["upper_arm_parent.R"]["IK_FK"] = 1.0
        go_to_frame(1) if name.startswith("Idle") else sway(body)
        hand, surface = body.hands["R"], before(body, "R", wall=wall)
        hand.rest_on(surface, at=surface.location[:] if wall else None)
        label = f"{name} on a {'wall' if wall else 'table'}"
        print(f"{label} lies at:", _mm(resting_gaps(hand, surface).values()))
        _report(label, hand, 40)
        for number in (1, 14, 27):
            go_to_frame(number)
            row.append(whole(body, surface, 95 if wall else 60))
    return row


def main() -> None:
    """Draw and measure our hand, and the bodies that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", nargs="+", default=["MALE", "rocketbox", "Idle_Talking"])
    parser.add_argument("--pixels", type=int, default=170)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/pins.jpg")
    options = parser.parse_args()
    options.output.parent.mkdir(exist_ok=True)
    rows = [*rocking_rows(), *map(leaning_row, options.bodies)]
    draw(rows, options.output, options.pixels, 1.35)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
