"""Draw every style of throwing as a film strip, measure them, and learn the real pitch."""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

import bpy
import numpy as np
from make_presets.throw_styles import PITCH
from mathutils import Vector

from figures.bodies import figure_of, make_body
from figures.characters import ROOT
from figures.reaches import add_ball
from figures.studio import Figure, render_figures
from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.api.throw.styles import CUTOFF, captured_motions
from natural_hand.presets.throw_file import read_style
from natural_hand.rig.anatomy.body.angles import values_for
from natural_hand.rig.anatomy.body.collision_capsules import obstacles_of
from natural_hand.rig.anatomy.body.pose import COLUMNS
from natural_hand.rig.anatomy.body.table import PARENTS
from natural_hand.rig.blender.animation.sampling import evaluated_at
from natural_hand.rig.blender.props import holds
from natural_hand.rig.blender.scene import frames_per_second
from natural_hand.rig.kinematics.transforms import smoothstep, transform_points
from natural_hand.rig.motion.throw.footwork import pivots_of
from natural_hand.rig.motion.throw.learning import take_of
from natural_hand.rig.motion.throw.poses import table_2
from natural_hand.rig.motion.throw.style import arm_length, leg_length
from natural_hand.rig.solvers.body.analytic_ik import sternum_of

GOAL, RELEASE, HANDBALL = (0.0, -9.0, 1.5), 60, 0.093
FILM = (-0.85, -0.55, -0.35, -0.19, -0.1, -0.04, 0, 0.05, 0.14, 0.32, 0.6)
"""Seconds from the release."""


def thrown(name: str, **options: object) -> tuple[api.Body, bpy.types.Object, api.Throw]:
    """Start a scene in which a body throws a handball, both at the body's own size."""
    body = make_body(name)
    to_world = poser_of(body).to_world()
    ball = add_ball(np.zeros(3), options.pop("radius", HANDBALL) * body.stature / 1.75)
    target = transform_points(to_world, options.pop("target", GOAL))
    options.setdefault("speed", 22 * (body.stature / 1.75) ** 0.5)
    return body, ball, body.throw(ball, target, RELEASE, **options)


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


def sampled(body: api.Body, frames: np.ndarray) -> np.ndarray:
    """Return the (frames, segments, 4, 4) motions in the world that the evaluated bones show."""
    poser = poser_of(body)
    shown = map(poser.showing, evaluated_at(body.rig, frames))
    return np.array([each.to_world() @ each.motions() for each in shown])


def peaks(
    body: api.Body, side: str = "R", release: float = RELEASE
) -> dict[str, tuple[float, float]]:
    """Return the peaks of a throw's sequence in °/s or m/s, each with its ms from the release."""
    seconds, poser = np.arange(-0.25, 0.25, 0.003), poser_of(body)
    motions, model = sampled(body, release + seconds * frames_per_second()), poser.body.model
    local = np.linalg.inv(poser.to_world()) @ motions
    values, sign = np.degrees(np.unwrap(values_for(model, local), axis=0)), 1 if side == "R" else -1

    def heading(kind: str) -> np.ndarray:
        x, y, _ = (model.located(local, f"{kind}.L") - model.located(local, f"{kind}.R")).T
        return sign * np.degrees(np.unwrap(np.arctan2(y, x)))

    angles = {
        "pelvis": heading("thigh"),
        "trunk": heading("upper_arm"),
        "elbow": -values[:, COLUMNS[f"elbow_bend.{side}"]],
        "shoulder": values[:, COLUMNS[f"shoulder_twist.{side}"]],
    }
    rates = {name: np.gradient(each, seconds) for name, each in angles.items()}
    wrist = np.gradient(model.located(motions, f"hand.{side}"), seconds, axis=0)
    rates["wrist"] = np.linalg.norm(wrist, axis=1)
    return {name: (each.max(), 1000 * seconds[each.argmax()]) for name, each in rates.items()}


def ball_at(ball: bpy.types.Object, frames: np.ndarray) -> np.ndarray:
    """Return the middle of an evaluated ball at some frames."""
    middle = Vector(np.mean(ball.bound_box, axis=0))
    return np.array([each.matrix_world @ middle for each in evaluated_at(ball, np.array(frames))])


def misses(body: api.Body, ball: bpy.types.Object, throw: api.Throw, side: str = "R") -> dict:
    """Return how far a throw is from perfect, between its frames too. Lengths are in body space."""
    poser, rate = poser_of(body), frames_per_second()
    model, to_body = poser.body.model, np.linalg.inv(poser.to_world())
    frames = np.arange(*throw.frames, rate / 70)
    frames = np.union1d(frames, throw.release_frame + rate * np.arange(-0.15, 0.05, 0.004))
    motions, balls = (
        to_body @ sampled(body, frames),
        transform_points(to_body, ball_at(ball, frames)),
    )
    found = {"slide": 0.0, "sunk": 0.0}
    for own, pivot in zip("LR", pivots_of(model), strict=True):
        path = transform_points(motions[:, model.skeleton.index[f"foot.{own}"]], pivot)
        found["sunk"] = max(found["sunk"], pivot[2] - path[:, 2].min())
        is_down = path[:, 2] < pivot[2] + 0.0015
        for run in np.split(np.arange(len(path)), np.flatnonzero(np.diff(is_down)) + 1):
            if is_down[run[0]] and len(run) > 6:
                found["slide"] = max(
                    found["slide"], np.linalg.norm(np.ptp(path[run[1:-1]], axis=0))
                )
    limbs = [f"{name}.{own}" for name in ("forearm", "hand", "shin", "foot") for own in "LR"]
    spans = [model.located(motions, name) - model.located(motions, PARENTS[name]) for name in limbs]
    found["stretch"] = np.ptp(np.linalg.norm(spans, axis=2), axis=1).max()

    head = next(each for each in obstacles_of(model) if each.segment == "head")
    skull = transform_points(motions[:, model.skeleton.index["head"]], head.end)
    forearm = np.linspace(*(model.located(motions, f"{n}.{side}") for n in ("forearm", "hand")), 4)
    radius = np.linalg.norm(to_body[:3, 0]) * ball.dimensions.z / 2
    gaps = (
        np.linalg.norm(balls - skull, axis=1) - radius,
        np.linalg.norm(forearm - skull, axis=2) - 0.03,
    )
    found["head"] = min(each.min() for each in gaps) - head.radius

    before, _, after = np.diff(
        ball_at(ball, throw.release_frame + np.array([-0.1, 0, 0, 0.1])), axis=0
    )
    found["kick"] = np.linalg.norm(after - before) / np.linalg.norm(after)
    switch = holds.switches(ball)[-1].frame
    found["jump"] = max(
        np.linalg.norm(
            np.diff(transform_points(to_body, ball_at(ball, at + np.r_[-3:4:2] / 500)), 3, axis=0)
        )
        / 2
        for at in (switch, throw.release_frame)
    )
    return found


def styles(options: argparse.Namespace) -> list[tuple[str, str]]:
    """Return the pairs that the command line asks for."""
    uppers = options.upper or api.throw_styles("upper")
    return [
        (upper, lower)
        for lower, upper in product(options.lower or api.throw_styles("lower"), uppers)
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


def learn_pitch(path: Path, cutoff: float) -> dict[str, np.ndarray]:
    """Learn the shared pitch into a file. Return times, and the wrist's paths in body space."""
    open_scene(PITCH)
    body = api.attach_body(bpy.context.scene.objects[0])
    style = read_style(api.learn_throw("Pitch", [body], cutoff=cutoff, path=path, overwrite=True))
    model, motions, rate = captured_motions(body, None)
    take = take_of(model, motions, rate, cutoff)
    trunk = sternum_of(model)[2] - model.hips
    lengths = {"root": leg_length(model), "shoulder.R": trunk, "wrist.R": arm_length(model, "R")}
    fitted = style.halves["upper"].at(take.times) | style.halves["lower"].at(take.times)
    swing, (_, end) = style.halves["upper"].events[1], style.halves["upper"].span
    fading = 1 - smoothstep(style.halves["upper"].events[3] / 2, end, take.times)
    shift = np.array([0.15, 0, -0.25]) * table_2(1 - take.times / swing) * fading[:, None]
    kinds = {"captured": take.raw, "filtered": take.points, "fitted": fitted}
    paths = {
        kind: sum(each[n] * size for n, size in lengths.items()) for kind, each in kinds.items()
    }
    return paths | {"modified": paths["fitted"] + shift * lengths["wrist.R"], "times": take.times}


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
