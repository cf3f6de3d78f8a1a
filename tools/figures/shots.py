"""Draw a saved shot as a film strip, and print its pops. The tests by mouse save three."""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from measures.pops import motion_of

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.props.holds import held_props


def main() -> None:
    """Draw the file that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--every", type=int, default=1, help="frames from one picture to the next")
    parser.add_argument("--turn", type=float, default=0.0, help="degrees")
    parser.add_argument("--width", type=float, default=2.0, help="metres of each picture")
    options = parser.parse_args()
    open_scene(options.file)
    objects = bpy.context.scene.objects
    bodies = [*dict.fromkeys(filter(None, map(api.find_body, objects)))]
    last = round(max(move.frames[1] for body in bodies for move in body.moves()))
    for name, frame, speed in motion_of(bodies, held_props(), range(1, last + 12)).pops():
        print(f"Frame {frame}: {name} moves at {speed:.1f} m/s for one frame")
    to_stage, figures = np.eye(4), []
    to_stage[:2, 3] = -np.mean([body.joints()["pelvis"][:2] for body in bodies], axis=0)
    shown = [o for o in objects if o.type == "MESH" and o.visible_get() and o.name != "Floor"]
    for frame in range(1, last + 12, options.every):
        go_to_frame(frame)
        figures.append(Figure(snapshot(shown, to_stage), options.turn, str(frame)))
    open_scene(None)
    across = round(20 / options.width)
    rows = [figures[start : start + across] for start in range(0, len(figures), across)]
    render_figures(rows, options.output, (options.width, 2.3), 1800 // across)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)
