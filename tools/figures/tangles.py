"""Key a motion between every two shipped postures, and measure the skin between its frames.

It prints each in which a digit lies over 3 mm deeper in another than at either end, and exits with
1 if there is any. With --strips it draws some motions instead, as plain keys and untangled.
"""

import argparse
import os
import sys
from itertools import permutations
from pathlib import Path

import bpy
import numpy as np
from measures.characters import Flesh
from measures.tangles import LIMIT, Digits, key_transition
from scenes.characters import ROOT, make_hand

from figures.studio import Cell, frozen, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame


def measure(hand: api.Hand, options: argparse.Namespace) -> int:
    """Print the figures, and return how many motions pass the limit."""
    pairs, digits, found = list(permutations(api.postures(), 2)), Digits(hand), []
    for number in np.random.default_rng(0).permutation(len(pairs))[: options.sample].tolist():
        frames = key_transition(hand, *pairs[number], options.keys)
        excess, where = digits.excess(frames)
        found.append(excess)
        if excess > LIMIT and options.keys != "plain":
            print(f"{' to '.join(pairs[number])}: {excess:.1f} mm, {where}", flush=True)
    over, (middle, high, worst) = sum(e > LIMIT for e in found), np.percentile(found, (50, 99, 100))
    print(f"{over} of {len(found):,} motions pass {LIMIT:g} mm.", end=" ")
    print(f"Median {middle:.1f}, 99th percentile {high:.1f}, worst {worst:.1f}")
    return over


def _mesh(hand: api.Hand) -> bpy.types.Mesh:
    if not hand.character:
        return frozen(hand)
    mesh, (points, faces) = bpy.data.meshes.new("Hand"), Flesh(hand).shape()
    mesh.from_pydata(points, [], faces, shade_flat=False)
    return mesh


def draw(hand: api.Hand, options: argparse.Namespace) -> None:
    """Draw a row for each motion and each way of keying it."""
    rows = []
    for motion in options.strips:
        for keys in dict.fromkeys(["plain"] * options.compare + [options.keys]):
            frames, row = key_transition(hand, *motion.split("-"), keys), []
            for frame in np.linspace(frames[0], frames[-1], 9):
                go_to_frame(frame)
                row.append(Cell(_mesh(hand), options.view, "" if row else f"{motion}, {keys}"))
            rows.append(row)
    options.output.parent.mkdir(exist_ok=True)
    render_sheet(rows, options.output, cell_pixels=options.pixels)


def main() -> int:
    """Do what the command line asks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hand", default="190", help="a length in mm, or a shared character")
    parser.add_argument("--keys", default="SMOOTH", help="an easing, plain or untangled")
    parser.add_argument("--sample", type=int, help="measure only so many motions")
    parser.add_argument("--strips", nargs="+", metavar="FROM-TO")
    parser.add_argument("--compare", action="store_true", help="draw the plain keys too")
    parser.add_argument("--view", default="palm quarter")
    parser.add_argument("--pixels", type=int, default=140)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/tangles.jpg")
    options = parser.parse_args()
    hand = make_hand(options.hand)
    if hand.character:
        hand.take_over()
    if options.strips:
        draw(hand, options)
        return 0
    return int(measure(hand, options) > 0)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender hangs at exit once Rigify has been enabled.
