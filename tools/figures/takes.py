"""Replay the shared recordings of reaching: print how near ours come, and draw some beside ours."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from measures.reach_timing import measured_constants, unseen_errors
from measures.replays import STRATEGIES, median_errors, onto_body, replay
from measures.takes import Move, median, shared_moves
from scenes.bodies import make_body
from scenes.characters import ROOT

from figures.studio import Figure, render_figures, snapshot
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.rig.blender.meshes.rest_character import meshes_of
from natural_hand.rig.kinematics.transforms import transform_points

_LIMBS = ("thigh", "shin", "foot", "toes"), ("upper_arm", "forearm", "hand")
_SHARES = np.linspace(0, 1, 7)


def _spindle(start: np.ndarray, end: np.ndarray, radius: float) -> tuple:
    """Return the part of a ``Figure`` that joins two points."""
    across = np.linalg.svd((end - start)[None])[2][1:] * radius
    ring = [np.cos(a) * across[0] + np.sin(a) * across[1] for a in np.arange(10) * np.pi / 5]
    profile = (-0.06, 0), (0, 0.7), (0.3, 1), (0.7, 1), (1, 0.7), (1.06, 0)
    points = np.vstack([start + (end - start) * at + np.multiply(ring, r) for at, r in profile])
    pairs = [(n, n - n % 10 + (n + 1) % 10) for n in range(len(points) - 10)]
    faces = [(a, b, b + 10, a + 10) for a, b in pairs]
    return points, faces, [(0.6, 0.4, 0.15, 1)], [0] * len(faces)


def stick_figure(at: dict[str, np.ndarray]) -> list[tuple]:
    """Return the parts that show an actor whose joints are at some places."""
    hips, chest = ((at[f"{kind}.L"] + at[f"{kind}.R"]) / 2 for kind in ("thigh", "upper_arm"))
    bones = [(hips, chest, 0.1), (chest, at["head"], 0.04), (at["head"], at["crown"], 0.08)]
    for limb in _LIMBS:
        for side in "LR":
            chain = [hips if limb is _LIMBS[0] else chest, *(at[f"{n}.{side}"] for n in limb)]
            bones += [(*chain[n : n + 2], 0.04) for n in range(len(limb))]
    return [_spindle(*each) for each in bones]


def strips(body: api.Body, move: Move, turns: list[float]) -> list[list[Figure]]:
    """Return a row for each side of view: a recorded move, and then ours."""
    found, pictures = replay(body, move), []
    motion = onto_body(move, found.ours.take.middle("foot")[0])
    for frame in np.interp(_SHARES, (0, 1), (move.first, move.last)):
        joints = move.take.joints.items()
        pictures.append(
            stick_figure({n: transform_points(motion, at[round(frame)]) for n, at in joints})
        )
    for frame in np.interp(_SHARES, (0, 1), found.reach.frames):
        go_to_frame(frame)
        pictures.append(snapshot(meshes_of(body.rig), np.eye(4)))
    labels = {
        3: f"{move.take.name}, {move.seconds:.2f} s",
        len(_SHARES) + 3: f"Ours, {found.ours.seconds:.2f} s",
    }
    return [[Figure(p, turn, labels.get(n, "")) for n, p in enumerate(pictures)] for turn in turns]


def draw(options: argparse.Namespace) -> None:
    """Draw the last move of each of some takes."""
    body, moves = make_body(options.body), {each.take.name: each for each in shared_moves()}
    rows = [row for name in options.takes for row in strips(body, moves[name], options.turns)]
    open_scene(None)
    options.output.parent.mkdir(exist_ok=True)
    render_figures(rows, options.output, (1.4, 2.1), options.pixels)


def print_constants() -> None:
    """What the takes give for the timing, and how a fit does on an actor whom it has not seen."""
    for name, values in measured_constants().items():
        print(f"{name:18}", *(f"{each:.2f}" for each in values))
    for actor, error in unseen_errors().items():
        print(f"{actor:10} unseen: time {error:+.0%}")


def print_replays(name: str) -> None:
    """The medians of each manner, over all takes and over each database's."""
    body = make_body(name)
    replays = [replay(body, each) for each in shared_moves()]
    print(f"{sum(bool(each.reach.strategy) for each in replays)} of {len(replays)} are reached")
    for manner in STRATEGIES:
        for source in ("", "CMU", "HDM05"):
            some = [each for each in replays if each.theirs.manner == manner]
            some = [each for each in some if each.theirs.take.actor.startswith(source)]
            hips, trunk, time = median_errors(some)
            text = f"hips {hips * 100:4.1f} cm, trunk {trunk:4.1f}°, time {time:4.0%}"
            for figure in ("bow", "peak"):
                ours = median((each.ours for each in some), figure)
                theirs = median((each.theirs for each in some), figure)
                text += f", {figure} {ours:.0%} against {theirs:.0%}"
            print(f"{manner:6}{source or 'all':6}{len(some):3} {text}")


def main() -> None:
    """Do the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["constants", "replays", "strips"])
    parser.add_argument("--body", default="MALE")
    parser.add_argument(
        "--takes", nargs="+", default=["69_69", "69_75", "26_09", "bd_grabHighR_003"]
    )
    parser.add_argument("--turns", nargs="+", type=float, default=[90, 20])
    parser.add_argument("--pixels", type=int, default=120)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "out/takes.jpg")
    options = parser.parse_args()
    parts = {
        "constants": print_constants,
        "replays": lambda: print_replays(options.body),
        "strips": lambda: draw(options),
    }
    for name in options.parts:
        parts[name]()


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # Blender hangs at exit once Rigify has been enabled.
