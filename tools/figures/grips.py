"""Draw hands gripping props on one sheet, and print each grip's figures, from evaluated meshes.

A hand is a length in millimetres, or one of the shared characters.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from measures.grips import Gaps, gripping_digits
from measures.skin import evaluated_shape
from scenes.characters import HANDS, ROOT, make_hand
from scenes.props import PROPS, plain_material

from figures.studio import Cell, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.grip.hand_space import hand_space
from natural_hand.api.hand.handle import hand_rig_of


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hands", nargs="+", default=HANDS)
    parser.add_argument("--props", nargs="+", default=list(PROPS))
    parser.add_argument("--views", nargs="+", default=["thumb side"])
    parser.add_argument("--pixels", type=int, default=150)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/grips.jpg")
    options, rows = parser.parse_args(), []
    for name in options.hands:
        hand = make_hand(name)
        gaps, shapes = Gaps(hand), []
        for label in options.props:
            prop = PROPS[label]()
            size = hand_space(hand_rig_of(hand)).metres * 1000
            prop.scale *= 1 if 0.75 < size < 1.25 else size
            try:
                grip = hand.grip(prop)
                depth, ends = gaps.measure(prop)
                widest = max((ends[each] for each in gripping_digits(grip) & {*ends}), default=0)
                print(
                    f"{name:10} {label:10} {grip.style:8} in {depth:4.1f}  off {widest:4.1f}",
                    grip.loose or "",
                )
            except api.NaturalHandError as error:
                print(f"{name:10} {label:10} {error}")
            points, faces = evaluated_shape(prop)
            shapes.append((gaps.skin(), (gaps.to_hand(points), faces), f"{name}: {label}"))
            bpy.data.objects.remove(prop)
        rows += [[(*each, view) for each in shapes] for view in options.views]
    open_scene(None)
    sheet = [[Cell(joined(a, b), view, label) for a, b, label, view in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=options.pixels)


def joined(skin: tuple, prop: tuple) -> bpy.types.Mesh:
    """Return one mesh of the points, in millimetres, and the faces of a hand and of its prop."""
    mesh = bpy.data.meshes.new("Grip")
    faces = [*skin[1], *([len(skin[0]) + n for n in face] for face in prop[1])]
    mesh.from_pydata((np.vstack([skin[0], prop[0]]) / 1000).tolist(), [], faces, shade_flat=False)
    mesh.set_sharp_from_angle(angle=1.0)
    mesh.transform(Matrix.Translation((0, 0.015, 0.01)) @ Matrix.Scale(0.8, 4))
    for name, colour in (("Skin", (0.62, 0.4, 0.3, 1)), ("Prop", (0.1, 0.3, 0.55, 1))):
        mesh.materials.append(bpy.data.materials.get(name) or plain_material(name, colour))
    mesh.polygons.foreach_set("material_index", [0] * len(skin[1]) + [1] * len(prop[1]))
    return mesh


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
