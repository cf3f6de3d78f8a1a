"""Measure living fingers against real ones, and draw film strips of them and of the cycles.

The clips are those of ``../shared/data``, without their fingers' own keys.
"""

import argparse
import os
import sys
from pathlib import Path

import bpy
import numpy as np
from measures.characters import Flesh
from measures.life import REAL_POWERS, REAL_SPREADS, liveliness
from scenes.characters import ROOT, make_hand
from scenes.life import CLIPS, acting

from figures.studio import Cell, frozen, render_sheet
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene

VIEWS = {"DRUM": "thumb side", "WIGGLE": "back quarter", "BECKON": "thumb side", "COUNT": "palm"}
_CELLS, _CYCLED, _SEEDS = 11, 10.0, 4
"""The pictures of a strip, the seconds for which a loop is measured, and the takes of each hand."""


def print_figures(clip: str) -> None:
    """Print the means of both hands and of several seeds."""
    loops = CLIPS[clip] != "talking" or clip.endswith("Loop")
    hands, (start, end) = acting(clip, cycles=loops)
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == "MESH"])
    if loops:
        end = start + (end - start) * round(_CYCLED * bpy.context.scene.render.fps / (end - start))
    takes = []
    for hand in hands.values():
        for seed in range(_SEEDS):
            hand.key_life(start, end, seed=seed)
            each = liveliness(hand, start, end)
            takes.append(
                [each.spread, *each.powers, each.shared, each.neighbours, each.outer, *each.speeds]
            )
    spread, *powers, shared, near, outer, still, fast = (
        np.ma.masked_invalid(takes).mean(axis=0).filled(np.nan)
    )
    real = " to ".join(f"{each:g}" for each in dict.fromkeys(REAL_SPREADS[CLIPS[clip]]))
    print(
        f"{clip}, {CLIPS[clip]}: {spread:.1f} degrees (real: {real}), power "
        f"{', '.join(f'{each:.0%}' for each in powers)}, shared {shared:.0%}, correlations "
        f"{near:.2f} and {outer:.2f}, {still:.0f} and {fast:.0f} degrees a second",
        flush=True,
    )


def film(hand: api.Hand, frames: np.ndarray, view: str, label: str) -> list[tuple]:
    """Return the points, faces, view and label of a hand's skin at some frames."""
    flesh, cells = Flesh(hand) if hand.character else None, []
    for frame in frames.tolist():
        go_to_frame(frame)
        if flesh:
            shape = flesh.shape()
        else:
            mesh = frozen(hand)
            shape = [each.co[:] for each in mesh.vertices], [f.vertices[:] for f in mesh.polygons]
        cells.append((*shape, view, f"{frame:g}" if cells else label))
    return cells


def cycle_strips(name: str, cycles: list[str], view: str | None) -> list[list[tuple]]:
    """Return a strip of each of some cycles on one hand."""
    hand, rows = make_hand(name), []
    if hand.character:
        hand.take_over()
    for cycle in cycles:
        hand.key_motion(cycle, 0, 40)
        frames = np.linspace(0, 40, _CELLS)
        rows.append(film(hand, frames, view or VIEWS[cycle], cycle.title()))
    return rows


def life_strip() -> list[tuple]:
    """Return a strip of the hand of someone who talks."""
    hands, (start, end) = acting("Idle_Talking_Loop")
    hands["L"].key_life(start, end)
    return film(hands["L"], np.linspace(start, end, _CELLS).round(), "thumb side", "Life")


def _mesh(points: list, faces: list) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new("Hand")
    mesh.from_pydata(points, [], faces, shade_flat=False)
    return mesh


def main() -> None:
    """Print the figures, and draw the sheet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", nargs="*", default=list(CLIPS), choices=list(CLIPS))
    parser.add_argument("--hands", nargs="+", default=["190"])
    parser.add_argument("--cycles", nargs="+", default=list(VIEWS), choices=list(VIEWS))
    parser.add_argument("--view")
    parser.add_argument("--pixels", type=int, default=110)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/life.jpg")
    options = parser.parse_args()
    print("Real power:", ", ".join(f"{low:.0%} to {high:.0%}" for low, high in REAL_POWERS))
    for clip in options.clips:
        print_figures(clip)
    rows = [life_strip()] if options.clips else []
    for name in options.hands:
        rows += cycle_strips(name, options.cycles, options.view)
    open_scene(None)
    sheet = [[Cell(_mesh(*shape), view, label) for *shape, view, label in row] for row in rows]
    render_sheet(sheet, options.output, cell_pixels=options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
