"""Rig the shared bare meshes and the stripped characters, draw them, and print their figures."""

import argparse
import logging
import os
import sys
import warnings
from pathlib import Path

import bpy
import numpy as np
from measures.bare_hands import misses, pull
from measures.skin import evaluated_shape
from scenes.bare_hands import FIVE_DIGITS, MESHES, load_mesh, random_placement, stripped
from scenes.characters import ROOT

from figures.studio import Cell, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.kinematics.transforms import frame, inverse, transform_points

SHOWN = (
    (None, "palm"),
    ("CUP", "little quarter"),
    ("GRASP", "thumb side"),
    ("FIST", "palm quarter"),
    ("FIST", "back quarter"),
    ("PINCH_INDEX", "thumb side"),
)
PLACEMENTS = 3


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="meshes or characters; default: all meshes")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/bare_hands.jpg")
    parser.add_argument("--pixels", type=int, default=170, help="across each hand")
    options, rows = parser.parse_args(), []
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore", api.NaturalHandWarning)
    for name in () if options.names else FIVE_DIGITS:
        print(
            f"{name}: joints {{:.1f}}, tips {{:.1f}}, pull {{:.2f}} % of the hand".format(
                *_worst(name)
            )
        )
    for name in options.names or MESHES:
        meshes = load_mesh(name) if name in MESHES else stripped(name, random_placement(0))[0]
        rows.append(_row(name, meshes, [*api.rig_hands(meshes).values()][-1]))
    open_scene(None)
    sheet = [[Cell(_mesh(*shape), view, label) for shape, view, label in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=options.pixels)


def _worst(name: str) -> np.ndarray:
    found = []
    for seed in range(PLACEMENTS):
        meshes, truth = stripped(name, random_placement(seed))
        for side, hand in api.rig_hands(meshes).items():
            found.append((*misses(hand, truth[side]), pull(hand, meshes, truth[side])))
    return np.max(found, axis=0)


def _row(name: str, meshes: list[bpy.types.Object], hand: api.Hand) -> list[tuple]:
    """Return the hand in each posture, as a right hand of the default length at the origin."""
    marks, row = hand.landmarks(), []
    knuckles = marks[5::4][np.isfinite(marks[5::4, 0])]
    ahead, across = knuckles.mean(axis=0) - marks[0], knuckles[-1] - knuckles[0]
    length = np.linalg.norm(np.diff(marks[[0, 9, 10, 11, 12]], axis=0), axis=1).sum()
    to_hand = inverse(
        frame(marks[0], x=across - ahead * (across @ ahead) / (ahead @ ahead), y=ahead)
    )
    scale = np.array([1, 1, 1 if hand.side == "R" else -1]) * 0.19 / length
    shapes = [evaluated_shape(each) for each in meshes]
    firsts = np.cumsum([0, *(len(points) for points, _ in shapes)])
    rest = transform_points(to_hand, np.vstack([points for points, _ in shapes])) * scale
    is_near = (rest[:, 1] > -0.03) & (np.linalg.norm(rest - (0, 0.08, 0), axis=1) < 0.17)
    faces = [
        (first + np.array(face)).tolist()
        for first, shape in zip(firsts, shapes, strict=False)
        for face in shape[1]
    ]
    faces = [face for face in faces if is_near[face].all()]
    for posture, view in SHOWN:
        if posture:
            hand.apply_posture(posture)
        points = np.vstack([evaluated_shape(each)[0] for each in meshes])
        row.append(((transform_points(to_hand, points) * scale, faces), view, posture or name))
    return row


def _mesh(points: np.ndarray, faces: list) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Hand")
    mesh.from_pydata(points.tolist(), [], faces, shade_flat=False)
    mesh.set_sharp_from_angle(angle=0.9)
    return mesh


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)
