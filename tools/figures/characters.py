"""Draw natural hands on real characters, on one sheet, and print how the postures measure.

The characters are those of ``../shared/data/characters``.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
from measures.characters import Flesh, fanning, phalanges
from scenes.characters import FILES, ROOT, load

from figures.studio import Cell, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

SHOWN = (
    ("FIST", "palm quarter"),
    ("FIST", "thumb side"),
    ("CUP", "palm quarter"),
    ("CUP", "little side"),
    ("POINT", "palm"),
    ("GRASP", "palm quarter"),
    ("PINCH_INDEX", "thumb side"),
    ("PINCH_LITTLE", "little quarter"),
)


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["rigify", *FILES])
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/characters.jpg")
    options, rows = parser.parse_args(), []
    for name in options.names:
        hand = list(api.attach_hands(load(name)).values())[-1]
        hand.take_over()
        flesh, row = Flesh(hand), []
        for posture, view in SHOWN:
            hand.apply_posture(posture)
            row.append((flesh.shape(), view, posture if row else f"{name}: {posture}"))
        print(f"{name}, in degrees and in mm per 19 cm")
        for title, figures in _figures(flesh).items():
            print(f"  {title}:", ", ".join(f"{key} {each:.1f}" for key, each in figures.items()))
        rows.append(row)
    open_scene(None)
    sheet = [[Cell(_mesh(*shape), view, label) for shape, view, label in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=170)


def _figures(flesh: Flesh) -> dict[str, dict[str, float]]:
    hand, gaps, depths = flesh.hand, {}, {}
    for finger in phalanges(hand):
        hand.apply_posture(f"PINCH_{finger.upper()}")
        gaps[finger] = flesh.pinch_gap(finger)
    for posture in api.postures(category="Taxonomy"):
        hand.apply_posture(posture)
        depths[posture] = flesh.sinking()
    hand.apply_posture("CUP")
    return {"Pinch gaps": gaps, "Digit in digit": depths, "CUP's fingers apart": fanning(hand)}


def _mesh(points: list, faces: list) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Hand")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    return mesh


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
