"""Draw natural hands on real characters, on one sheet, and print how well their pinches close.

The characters are those of ``../shared/data/characters``.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
from measures.characters import Flesh
from scenes.characters import FILES, ROOT, load

from figures.studio import Cell, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

SHOWN = (
    ("FIST", "palm quarter"),
    ("FIST", "thumb side"),
    ("CUP", "palm quarter"),
    ("GRASP", "palm quarter"),
    ("PINCH_INDEX", "thumb side"),
    ("PINCH_MIDDLE", "palm quarter"),
    ("PINCH_RING", "palm"),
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
        flesh, row, gaps = Flesh(hand), [], []
        for posture, view in SHOWN:
            hand.apply_posture(posture)
            row.append((flesh.shape(), view, posture if row else f"{name}: {posture}"))
            if (finger := posture.removeprefix("PINCH_").lower()) in flesh.bones:
                gaps.append(f"{finger} {flesh.pinch_gap(finger):.1f}")
        print(f"{name}: pinch gaps in mm per 19 cm: {', '.join(gaps)}")
        rows.append(row)
    open_scene(None)
    sheet = [[Cell(_mesh(*shape), view, label) for shape, view, label in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=170)


def _mesh(points: list, faces: list) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Hand")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    return mesh


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
