"""Draw the shared props in a hand from two sides, and a rifle and an axe carried through a walk.

It prints what is wrong with each grip, from the evaluated bones and meshes.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from measures.grips import Gaps, faults_of, hands_overlap, in_prop
from measures.skin import evaluated_shape
from scenes.characters import ROOT, make_hand
from scenes.handled_props import real_labels, real_prop
from scenes.shots import take_up, with_clip

from figures.grips import joined
from figures.studio import Cell, render_figures, render_sheet
from figures.throws import film
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene

_TURN = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])
"""Lays a hand on its side with its thumb up, as one holds a tool."""


def _staged(shapes: list[tuple]) -> list[tuple]:
    """Return a hand and its prop as large as they fit into a cell of the sheet."""
    turned = [points @ _TURN.T for points, _ in shapes]
    hand = turned[0][np.linalg.norm(turned[0], axis=1) < 200]
    every = np.vstack([hand, turned[1]])
    scale = min(1, *(np.array([215, 300, 215]) / np.ptp(every, axis=0)))
    middle = (every.min(axis=0) + every.max(axis=0)) / 2
    return [
        ((p - middle) * scale + (-8, 80, -44), own[1])
        for p, own in zip(turned, shapes, strict=True)
    ]


def one_hand(name: str) -> list:
    """Print a hand's score, and return its shapes on each prop."""
    hand, shapes, right, depths = make_hand(name), [], [], []
    gaps = Gaps(hand)
    for label in real_labels():
        prop, truth = real_prop(label)
        hand.grip(prop)
        depths.append(gaps.measure(prop)[0])
        if truth:
            right.append(not (faults := faults_of(hand, prop, truth)))
            print(f"{name}, {label}: {', '.join(faults)}\n" * bool(faults), end="")
        points, faces = evaluated_shape(prop)
        shapes.append((*_staged([gaps.skin(), (gaps.to_hand(points), faces)]), prop.name))
        bpy.data.objects.remove(prop)
    print(f"{name}: {sum(right)} of {len(right)} held rightly, {max(depths):.1f} mm deep at most")
    return shapes


def two_hands(name: str, kind: str) -> list:
    """Print how a second hand follows a prop through a walk, and return rows of figures."""
    body, (prop, _) = with_clip("Walk_Loop"), real_prop(name)
    bpy.context.scene.frame_end = 56
    take_up(body, prop, kind)
    go_to_frame(24)
    body.key_second_hand(prop)
    places = np.array([go_to_frame(n) or in_prop(body.hands["L"], prop) for n in np.r_[24:56:0.5]])
    left, right = map(Gaps, body.hands.values())
    print(
        f"{name}: the second hand drifts {np.ptp(places, axis=0).max() * 1000:.3f} mm, lies "
        f"{left.measure(prop)[0]:.1f} mm in it and {hands_overlap(left, right):.1f} in the first"
    )
    return film(body, prop, np.array([14, 18, 21, *range(24, 56, 5)]), [-55, 35], prop.name)


def main() -> None:
    """Draw both sheets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hands", nargs="+", default=["190", "makehuman", "rocketbox", "female"])
    parser.add_argument("--pixels", type=int, default=150)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures")
    options = parser.parse_args()
    shapes, *_ = (one_hand(name) for name in options.hands)
    rows = [*two_hands("rifle", "rifle"), *two_hands("battle_axe", "haft")]
    open_scene(None)
    render_figures(rows, options.output / "two_hands.jpg", (1.3, 2.3), options.pixels)
    sheet = [
        [Cell(joined(skin, prop), view, label * (view == "palm")) for skin, prop, label in half]
        for half in (shapes[:10], shapes[10:])
        for view in ("palm", "back")
    ]
    render_sheet(sheet, options.output / "handles.jpg", cell_pixels=options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
