"""Draw film strips of a reach and a throw over walks and runs, from before each to after it."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from scenes.characters import ROOT, clothe
from scenes.props import add_ball
from scenes.shots import ahead, with_clip

from figures.studio import render_figures
from figures.throws import film
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.anatomy.body.table import PARENTS
from natural_hand.rig.blender.meshes.rest_character import meshes_of

_START, _ARRIVAL, _RELEASE = 20, 40, 100


def _clothe(body: api.Body) -> None:
    """Give a skeleton that has no mesh a capsule from each joint to the next."""
    bones, names = body.rig.data.bones, body.bones
    ends = {
        names[parent]: (bones[names[parent]].head_local, bones[names[name]].head_local)
        for name, parent in reversed(PARENTS.items())
        if name in names and parent in names and not name.startswith(("clavicle", "thigh"))
    }
    for name in ("head", "hand.L", "hand.R"):
        head, before = (bones[names[each]].head_local for each in (name, PARENTS[name]))
        ends[names[name]] = head, head + (head - before).normalized() * 0.17 / body.rig.scale.x
    clothe(body.rig, ends, 0.04 / body.rig.scale.x)


def strips(clip: str, options: argparse.Namespace) -> list:
    """Return the rows of one clip: a ball is taken on the way, and then thrown."""
    body, rows = with_clip(clip), []
    if not meshes_of(body.rig):
        _clothe(body)
    ball = add_ball(ahead(body, _ARRIVAL, (-0.35, -0.42, 1.15)), 0.04)
    target = ahead(body, _RELEASE, (0, -12, 1))
    go_to_frame(_START)
    body.key_reach(ball, grip=True, duration=_ARRIVAL - _START, using=options.using)
    body.throw(ball, target, _RELEASE, speed=15, using=options.using)
    for move, moment in zip(body.moves(), (_ARRIVAL, _RELEASE), strict=True):
        (first, last), shares = move.frames, np.linspace(0, 1, 7)
        if move.kind == "THROW":
            shares = 1 - (1 - shares) ** 1.7
        frames = np.append(
            first + (moment - first) * shares, last - (last - moment) * shares[-2::-1]
        )
        rows += film(body, ball, frames, options.turns, f"{move.kind.title()} over {clip}")
    return rows


def main() -> None:
    """Draw the clips that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", nargs="+", default=["Walk_Loop", "Jog_Fwd_Loop", "gestures"])
    parser.add_argument("--using", default="AUTO")
    parser.add_argument("--turns", nargs="+", type=float, default=[70])
    parser.add_argument("--pixels", type=int, default=110)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/moves.jpg")
    options = parser.parse_args()
    options.output.parent.mkdir(exist_ok=True)
    rows = [row for clip in options.clips for row in strips(clip, options)]
    open_scene(None)
    render_figures(rows, options.output, (1.3, 2.3), options.pixels)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
