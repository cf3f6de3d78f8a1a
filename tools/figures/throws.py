"""Draw every style of throwing as a film strip, measure them, and learn the real pitch."""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

import bpy
import numpy as np
from measures.throws import learn_pitch, misses, peaks
from scenes.characters import ROOT
from scenes.throws import RELEASE, thrown

from figures.bodies import figure_of
from figures.studio import Figure, render_figures
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.throw.styles import CUTOFF
from natural_hand.rig.blender.scene import frames_per_second

FILM = (-0.85, -0.55, -0.35, -0.19, -0.1, -0.04, 0, 0.05, 0.14, 0.32, 0.6)
"""Seconds from the release."""


def film(
    body: api.Body, ball: bpy.types.Object, frames: np.ndarray, turns: list, label: str
) -> list:
    """Return a row of figures for each side of view. The camera goes along with the hips."""
    figures = []
    for frame in frames:
        go_to_frame(frame)
        poser = poser_of(body)
        hips = poser.read()[:3] * (1, 1, 0)
        is_near = (
            np.linalg.norm(ball.matrix_world.translation[:] - body.joints()["neck"])
            < 0.7 * body.stature
        )
        parts = figure_of(body, 0, extras=(ball,) * int(is_near)).parts
        figures.append([(points - hips, *rest) for points, *rest in parts])
    labels = [label * (n == len(frames) // 2) for n in range(len(frames))]
    return [
        [Figure(f, turn, text) for f, text in zip(figures, labels, strict=True)] for turn in turns
    ]


def styles(options: argparse.Namespace) -> list[tuple[str, str]]:
    """Return the pairs that the command line asks for."""
    uppers = options.upper or api.throw_styles("upper")[:4]
    return [
        (upper, lower)
        for lower, upper in product(options.lower or api.throw_styles("lower")[:4], uppers)
    ]


def draw_styles(options: argparse.Namespace) -> None:
    """Draw the film strips."""
    rows = []
    for upper, lower in styles(options):
        body, ball, _ = thrown(options.body, upper=upper, lower=lower)
        frames = RELEASE + np.array(FILM) * frames_per_second()
        rows += film(
            body, ball, frames, options.turns, f"{upper}, {lower}".title().replace("_", " ")
        )
    open_scene(None)
    jumps = any("JUMP" in lower for _, lower in styles(options))
    render_figures(rows, options.output, (1.55, 2.3 + 0.6 * jumps), options.pixels)


def print_peaks(options: argparse.Namespace) -> None:
    """Print each style's sequence."""
    for upper, lower in styles(options):
        body, ball, throw = thrown(options.body, upper=upper, lower=lower)
        texts = [
            f"{n} {rate:.{int(n == 'wrist')}f} at {ms:.0f}" for n, (rate, ms) in peaks(body).items()
        ]
        print(f"{upper:9}{lower:18}{', '.join(texts)}, {throw.release_point[2]:.2f} m high")
        print(" " * 26, *(f"{name} {size:.4f}" for name, size in misses(body, ball, throw).items()))


def plot_pitch(options: argparse.Namespace) -> None:
    """Print how near the fitted wrist stays, and plot it as the paper's figure 4 does."""
    for cutoff in (10, CUTOFF):
        with tempfile.TemporaryDirectory() as folder:
            paths = learn_pitch(Path(folder) / "pitch.json", cutoff)
        for kind in ("filtered", "captured"):
            gap = 1000 * np.linalg.norm(paths["fitted"] - paths[kind], axis=1).max()
            print(f"At {cutoff:g} Hz the fitted wrist is within {gap:.1f} mm of the {kind} one")
    shown = (paths["times"] > -0.4) & (paths["times"] < 0.3)
    pens = {"captured": ("#bbb", 6), "fitted": ("#1565c0", 1.5), "modified": ("#e65100", 1.5)}
    lines = ['<rect width="780" height="250" fill="white"/>']
    for axis, title in enumerate(("Left", "Backwards", "Up")):
        left, middle = 260 * axis + 20, np.ptp(paths["fitted"][shown, axis]) / 2
        middle += paths["fitted"][shown, axis].min()
        lines.append(
            f'<path d="M{left} 30v190h224M{left + 128} 30v190" stroke="#888" fill="none"/>'
        )
        lines.append(f'<text x="{left}" y="22">{title}: 2.4 m</text>')
        lines += [
            f'<text x="{left + x}" y="238">{t}</text>'
            for x, t in ((0, "-0.4 s"), (106, "release"), (196, "0.3 s"))
        ]
        for kind, (colour, width) in pens.items():
            xs, ys = left + 320 * (paths["times"] + 0.4), 125 - 79 * (paths[kind][:, axis] - middle)
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs[shown], ys[shown], strict=True))
            lines.append(
                f'<path d="M{points}" stroke="{colour}" stroke-width="{width}" fill="none"/>'
            )
    lines += [
        f'<text x="30" y="{175 + 17 * n}" fill="{pens[k][0]}">{k}</text>'
        for n, k in enumerate(pens)
    ]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 250"'
    head += ' font-family="sans-serif" font-size="13">'
    (ROOT / "docs/pictures/pitch.svg").write_text("\n".join([head, *lines, "</svg>\n"]))


def main() -> None:
    """Do the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["sheet", "peaks", "pitch"])
    parser.add_argument("--body", default="MALE")
    parser.add_argument("--upper", nargs="+")
    parser.add_argument("--lower", nargs="+")
    parser.add_argument("--turns", nargs="+", type=float, default=[90, 0])
    parser.add_argument("--pixels", type=int, default=100)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/throws.jpg")
    options = parser.parse_args()
    options.output.parent.mkdir(exist_ok=True)
    for name in options.parts:
        {"sheet": draw_styles, "peaks": print_peaks, "pitch": plot_pitch}[name](options)


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
