"""Draw the mannequins and real characters in the same poses, and print how well they follow."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from measures.bodies import miss
from scenes.bodies import CHARACTERS, POSES, make_body
from scenes.characters import ROOT

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.meshes.rest_character import meshes_of


def figure_of(body: api.Body, turn: float, label: str = "", extras: tuple = ()) -> Figure:
    """Return a body as it stands, at a stature of 1.75, turned by some degrees."""
    to_body = np.linalg.inv(poser_of(body).to_world())
    return Figure(snapshot([*meshes_of(body.rig), *extras], to_body), turn, label)


def main() -> None:
    """Draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", nargs="+", default=["MALE", "FEMALE", *CHARACTERS])
    parser.add_argument("--turns", nargs="+", type=float, default=[30])
    parser.add_argument("--pixels", type=int, default=130)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/bodies.jpg")
    options, columns = parser.parse_args(), []
    for name in options.bodies:
        body, figures, misses = make_body(name), {}, []
        for label, pose in POSES.items():
            misses.append(miss(body, pose))
            figures[label] = figure_of(body, 0)
        print(f"{name:12} {body.stature:.2f} m, off by {max(misses):.3f} mm")
        columns += [[Figure(f.parts, turn) for f in figures.values()] for turn in options.turns]
    open_scene(None)
    render_figures(list(zip(*columns, strict=True)), options.output, (1.2, 2.2), options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
