"""Draw each strategy's poses, and hold reach against direct solves, a survey and real actors."""

import argparse
import os
import sys
import time
from pathlib import Path

import bpy
import numpy as np
from measures.reaches import DATA, against_actor, agreement, gains_of_rising, survey_reaches
from scenes.bodies import make_body
from scenes.characters import ROOT
from scenes.desk import add_office
from scenes.props import add_ball

from figures.bodies import figure_of
from figures.reach_regions import draw_regions
from figures.studio import Figure, render_figures
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.presets.strategy_file import shipped_strategies

TARGETS = {
    "near": ((-0.15, -0.38, 1.15), (-0.15, -0.05, 0.8)),
    "far": ((-0.2, -1.2, 1.15), (-0.2, -1.0, 0.9)),
    "high": ((-0.25, -0.3, 2.25), (-0.25, -0.05, 2.0)),
    "low": ((-0.25, -0.4, 0.1), (-0.45, -0.1, 0.08)),
    "side": ((-1.1, 0.15, 1.1), (-1.05, 0.4, 0.8)),
}
"""For one who stands and one who sits. A strategy that falls short takes its closest pose."""


def draw_strategies(name: str, turns: list[float], path: Path, pixels: int) -> None:
    """Draw a column for each strategy, and a row for each target and side of view."""
    body, columns = make_body(name), []
    rest, scale, ball = body.pose, body.stature / 1.75, add_ball(np.zeros(3))
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0.44 * scale, body.seat_height / 2))
    seat, ball.scale = bpy.context.object, [scale] * 3
    seat.scale = (0.42 * scale, 0.36 * scale, body.seat_height)
    for strategy in shipped_strategies():
        columns.append([])
        for label, places in TARGETS.items():
            body.apply_pose(rest)
            ball.location = np.multiply(places[strategy.seated], scale)
            body.reach(ball.location, strategy=strategy.name, closest=True)
            figure = figure_of(body, 0, extras=(ball, seat)[: 1 + strategy.seated])
            columns[-1] += [Figure(figure.parts, t, f"{strategy.label}, {label}") for t in turns]
    open_scene(None)
    render_figures(list(zip(*columns, strict=True)), path, (2.0, 2.55), pixels)


def print_volumes() -> None:
    """Each strategy's volume, and the paper's findings."""
    body = make_body("MALE")
    for strategy in shipped_strategies():
        volume = body.reach_volume(strategy.name)
        print(f"{strategy.label:12}{volume.size:5.2f} m³ {agreement(body, volume, 20_000):8.2%}")
    for band, size in gains_of_rising(body, 0.04).items():
        print(f"Sit & rise adds {size:.2f} m³ {band}")


def print_desk() -> None:
    """The seated strategies' volumes among a desk, a screen and a chair."""
    body = make_body("MALE")
    add_office(body)
    for name in ("NORMAL_SIT", "SIT_TORSION", "SIT_AND_RISE"):
        start = time.process_time()
        volume = body.reach_volume(name, obstacles=True)
        seconds, share = time.process_time() - start, agreement(body, volume, 3000)
        print(f"{name:14}{volume.size:5.2f} m³ {share:8.2%} {seconds:5.1f} s at a desk")


def print_survey() -> None:
    """Small, median and large bodies against ANSUR II."""
    for sex in ("FEMALE", "MALE"):
        for percentile in (5, 50, 95):
            for name, (ours, theirs) in survey_reaches(sex, percentile).items():
                print(f"{sex:7}{percentile:3} {name:30}{ours:.3f} m {ours / theirs - 1:+.1%}")


def print_actors() -> None:
    """Every take of HDM05's shelf and floor."""
    body = make_body("MALE")
    for path in sorted((DATA / "reach").glob("*.amc")):
        reach, hips, lean = against_actor(body, path)
        verdict = reach.strategy or f"{reach.shortfall * 100:.1f} cm short"
        print(f"{path.stem:32}{verdict:14} hips {hips * 100:+5.1f} cm, lean {lean:+4.0f}°")


def main() -> None:
    """Do the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parts", nargs="+", default=["regions", "desk", "sheet", "volumes", "survey", "actors"]
    )
    parser.add_argument("--body", default="MALE")
    parser.add_argument("--turns", nargs="+", type=float, default=[55])
    parser.add_argument("--pixels", type=int, default=150)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/pictures/strategies.jpg")
    options = parser.parse_args()
    parts = {
        "sheet": lambda: draw_strategies(
            options.body, options.turns, options.output, options.pixels
        ),
        "volumes": print_volumes,
        "regions": lambda: draw_regions(options.output.with_stem("regions")),
        "desk": print_desk,
        "survey": print_survey,
        "actors": print_actors,
    }
    for name in options.parts:
        parts[name]()


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
