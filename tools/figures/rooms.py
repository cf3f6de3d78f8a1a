"""Draw film strips of shots among furniture from two sides, and print how each move plays."""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from measures.rooms import played
from scenes.bodies import make_body
from scenes.characters import ROOT
from scenes.rooms import SHOTS, Room

from figures.studio import Figure, render_figures, snapshot
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.moves.handle import stored_move

BODIES = ("MALE", "makehuman", "rocketbox", "quaternius", "rigify")
_CELL, _MIDDLE = (1.9, 2.25), 0.5


def strips(name: str, shot: str, options: argparse.Namespace) -> list:
    """Key one shot, print its figures, and return a row for each side."""
    room = Room(make_body(name))
    prop, moves = SHOTS[shot](room), room.body.moves()
    found = played(room, prop, np.arange(1, moves[-1].frames[1] + 1))
    depths = {n: f"{(each.max() - each[0]) * 1000:.1f}" for n, each in found.depths.items()}
    poses = [len(stored_move(each).main.timing[0]) for each in moves]
    print(f"{name} {shot}: mm in {depths}, slide {found.slide * 1000:.1f} mm, key poses {poses}")
    marks = [1, *(frame for each in moves for frame in stored_move(each).times[1:])]
    marks = np.unique(marks)
    frames = np.interp(np.linspace(0, 1, options.columns), np.linspace(0, 1, len(marks)), marks)
    to_stage, shown = np.linalg.inv(room.matrix), []
    to_stage[1, 3] += _MIDDLE
    meshes = [o for o in bpy.context.scene.objects if o.type == "MESH" and o.visible_get()]
    for frame in frames:
        go_to_frame(frame)
        shown.append(snapshot([o for o in meshes if o != room.floor and o.data.polygons], to_stage))
    label = f"{name.title()}: {shot.replace('_', ' ')}"
    turns = (90, 140) if "Shelves" in room.boxes else (90, 35)
    return [
        [Figure(each, turn, label * (not n)) for n, each in enumerate(shown)]
        for turn in turns[: options.sides]
    ]


def main() -> None:
    """Draw the shots that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", nargs="+", default=BODIES)
    parser.add_argument("--shots", nargs="+", default=[*SHOTS], choices=[*SHOTS])
    parser.add_argument("--sides", type=int, default=2)
    parser.add_argument("--columns", type=int, default=13)
    parser.add_argument("--pixels", type=int, default=130)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/rooms.jpg")
    options = parser.parse_args()
    options.output.parent.mkdir(exist_ok=True)
    rows = [
        row for n in options.bodies for shot in options.shots for row in strips(n, shot, options)
    ]
    open_scene(None)
    render_figures(rows, options.output, _CELL, options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
