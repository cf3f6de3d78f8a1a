"""Render the pictures of the docs, and print the figures of docs/figures.md."""

import tempfile
from itertools import pairwise
from pathlib import Path

import bpy
import numpy as np
from acting import write_acting, write_animation
from build import ROOT
from demo import write_postures
from measures.skin import FINGERS, Anatomy, Surface

from figures.studio import Cell, frozen, render_sheet
from natural_hand import api
from natural_hand.rig.anatomy.hand.model import DIGITS

PICTURES = ROOT / "docs" / "pictures"
CONTAINING = ("EMPTY", "INACTIVE", "CAGE")


def cover() -> None:
    """Five postures."""
    hand, cells = api.add_hand(), []
    shots = {"HALT": "palm", "INACTIVE": "back quarter", "GRASP": "thumb side"}
    for name, view in (shots | {"OK": "little quarter", "FIST": "palm quarter"}).items():
        hand.apply_posture(name)
        cells.append(Cell(frozen(hand), view, name))
    render_sheet([cells], PICTURES / "cover.jpg", cell_pixels=260)


def hinges() -> None:
    """The paper's section 8: the containing motion on plain hinges, and on natural joint axes."""
    hands = {"Hinges": api.add_hand(hinges=True), "Natural": api.add_hand()}
    rows: dict[str, list[Cell]] = {label: [] for label in hands}
    print("Hinges against natural axes, mm between fingertips:", *DIGITS)
    for name in (*CONTAINING, "FIST"):
        for label, hand in hands.items():
            hand.apply_posture(name)
            views = ("thumb side", "palm") if name in ("CAGE", "FIST") else ("thumb side",)
            rows[label] += [Cell(frozen(hand), view, f"{label}: {name}") for view in views]
        tips = [hand.landmarks()[4::4] * 1000 for hand in hands.values()]
        print(f"  {name}", np.linalg.norm(tips[0] - tips[1], axis=1).round(1))
    render_sheet(list(rows.values()), PICTURES / "hinges.jpg", cell_pixels=210)


def adapted(body: Anatomy, name: str) -> Surface:
    """Return the skin in a posture, as its hand takes it."""
    body.hand.apply_posture(name)
    return Surface(body)


def skin_figures(breadth: float | None) -> None:
    """What the postures measure on the evaluated skin, at one breadth."""
    body = Anatomy(api.add_hand(breadth=breadth))
    rest, fist, cup = (adapted(body, name) for name in ("INACTIVE", "FIST", "CUP"))
    areas = [area / rest.loop_areas()[name] for name, area in fist.loop_areas().items()]
    figures = {
        "quads": len(body.hand.skin.data.polygons),
        "FIST volume, %": 100 * fist.volume() / rest.volume(),
        "FIST least loop area, %": 100 * min(areas),
        "FIST tips to palm": [
            fist.gap(body.phalanx(each, "distal"), body.palm) for each in FINGERS
        ],
        "CUP gaps": [
            cup.gap(body.digit(one), body.digit(other)) for one, other in pairwise(DIGITS)
        ],
        "Hollow of EMPTY and CUP": [adapted(body, "EMPTY").palm_hollow(), cup.palm_hollow()],
        "GRASP pads off their sphere": adapted(body, "GRASP").pad_sphere()[2],
        "Pinch gaps and degrees": [
            adapted(body, f"PINCH_{each.upper()}").pinch(each) for each in FINGERS
        ],
    }
    print(f"Breadth {breadth or 'in proportion'}, lengths in mm")
    for name, values in figures.items():
        print(f"  {name}: {np.round(values, 1).tolist()}")


def main() -> None:
    """Make them all."""
    PICTURES.mkdir(exist_ok=True)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    for breadth in (None, 0.078, 0.094):
        skin_figures(breadth)
    cover()
    with tempfile.TemporaryDirectory() as folder:
        write_acting(Path(folder) / "shot.blend")
        write_animation(PICTURES / "acting.gif")
    bpy.ops.wm.read_factory_settings(use_empty=True)
    hinges()
    write_postures(PICTURES / "postures.jpg", cell_pixels=170)


if __name__ == "__main__":
    main()
