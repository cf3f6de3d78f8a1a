"""How fast reach is solved, built, asked and dragged.

The peer is mink, with the same body, targets and starts. It is installed for this alone.
Trees are also timed against those of the last release, and in a window against a script.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from build import ROOT, build_zip

from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.body.handle import reaching_of
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.api.reach.solve import Dragging
from natural_hand.presets.strategy_file import shipped_strategies
from natural_hand.rig.solvers.prioritised import approach
from natural_hand.rig.solvers.reach.search import TOLERANCE, Reacher
from natural_hand.rig.solvers.reach.task import place_of
from natural_hand.rig.work import finish

PEER = ("mink==1.3.0", "daqp")
TARGETS, PEER_TARGETS, TRIES = 20_000, 300, 4
RATE, SPEED_UP, SUCCESS = 10_000, 20, 0.99
TREE_SECONDS, MEMORY, QUERIES, DRAG = {0.04: 8, 0.02: 25}, 500 * 2**20, 3e6, 0.005
RELEASE, OF_RELEASE, OF_SCRIPT, FIRST_SHELL = "9854cd6", 0.5, 1.5, 1.0
_TIME_A_TREE = """
import os, sys, time
from natural_hand import api
body, start = api.add_body(), time.process_time()
body.reach_volume(sys.argv[1])
print("seconds", time.process_time() - start, flush=True)
os._exit(0)
"""


def reachable_targets(reacher: Reacher, count: int) -> np.ndarray:
    """Return the hand's places in random poses that are planted and balanced."""
    task, random = reacher.plain, np.random.default_rng(7)
    low, high = reacher.setting.limits[:, task.free]
    starts = random.uniform(low.clip(-3), high.clip(None, 3), (2 * count, len(low)))
    starts[:, :3] = 0
    bounds = task.bounds(np.zeros((len(starts), 0)))
    held = finish(approach(task.problem, starts, bounds, tolerance=TOLERANCE))
    return place_of(reacher.setting, task.values(held.unknowns[np.isfinite(held.errors)][:count]))


def solving(body: api.Body, name: str) -> dict[str, bool]:
    """Time a batch of ours against mink."""
    from benchmarks.mink_peer import MinkReacher

    reaching = reaching_of(body, "R", None, "HAND", name)
    strategy = replace(reaching.strategies[0], constraints=frozenset({"BALANCE"}))
    reacher = Reacher(reaching.setting(strategy))
    targets, peer = (
        reachable_targets(reacher, TARGETS),
        MinkReacher(reacher.setting, reacher.plain.free),
    )
    few, seeds = targets[:PEER_TARGETS], reacher.plain.values(reacher.seeds[0])
    starts, found = seeds[reacher.nearest_seeds(few, TRIES)], {}

    def theirs() -> None:
        found["mink"] = np.mean(list(map(peer.reaches, few, starts)))

    def ours() -> None:
        found["ours"] = np.mean(reacher.solve(targets, tries=TRIES).errors <= TOLERANCE)

    rounds = [(timed(theirs) / len(few), timed(ours) / len(targets)) for _ in range(3)]
    costs = dict(zip(("mink", "ours"), map(list, zip(*rounds, strict=True)), strict=True))
    is_faster = report(f"A solve by {strategy.label}", costs, {"ours": 1 / SPEED_UP})
    rate, peers = (1 / statistics.median(costs[each]) for each in ("ours", "mink"))
    return {
        f"{name}: {rate:,.0f} solves a second": rate >= RATE,
        f"{name}: {rate / peers:.1f} times mink's {peers:,.0f}": is_faster,
        f"{name}: {found['ours']:.2%} succeed, mink's {found['mink']:.1%}": found["ours"]
        >= SUCCESS,
    }


def building(body: api.Body) -> dict[str, bool]:
    """Time every strategy's tree, and ask the last."""
    held = {}
    for cell, most in TREE_SECONDS.items():
        builds = {
            s.name: partial(body.reach_volume, s.name, cell=cell) for s in shipped_strategies()
        }
        seconds = sorted((timed(build), name) for name, build in builds.items())
        (least, _), (worst, name) = seconds[0], seconds[-1]
        held[f"A tree at {cell} m takes {least:.1f} to {worst:.1f} s ({name})"] = worst <= most
    points = np.random.default_rng(0).uniform((-1.4, -1.4, 0), (1.4, 1.4, 2.3), (3_000_000, 3))
    ask = partial(body.reach_volume("CROUCH", cell=0.02).contains, points)
    rate = len(points) / statistics.median(timed(ask) for _ in range(3))
    child = subprocess.run(
        [sys.executable, "-m", __name__], capture_output=True, text=True, check=False
    )
    peak = int(child.stdout.partition("peak ")[2].split()[0])
    return held | {
        f"{rate / 1e6:.1f} million points are asked a second": rate >= QUERIES,
        f"A process that builds the largest tree peaks at {peak >> 20} MB": peak <= MEMORY,
    }


def _printed(*command: object, **environment: str) -> object:
    """Return the JSON that a command prints after the word "seconds"."""
    words, settings = [*map(str, command)], os.environ | environment
    done = subprocess.run(words, env=settings, cwd=ROOT, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.partition("seconds ")[2].splitlines()[0])


def against_release(folder: Path) -> dict[str, bool]:
    """Time each tree at 4 cm in the release and here by turns, in processor time."""
    old, new = (folder / name / "natural_hand" for name in ("release", "now"))
    old.mkdir(parents=True)
    new.parent.mkdir()
    new.symlink_to(ROOT)
    packed = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", str(old)], input=packed.stdout, check=True)
    names = [each.stem.upper() for each in sorted(old.glob("presets/strategies/*.json"))]
    costs: dict[str, list] = {"release": [], "now": []}
    for name in names * 2:
        for which, rounds in costs.items():
            command = sys.executable, "-P", "-c", _TIME_A_TREE, name
            rounds.append(_printed(*command, PYTHONPATH=str(folder / which)))
    holds = report("A tree at 4 cm", costs, {"now": OF_RELEASE})
    ratios = np.divide(costs["now"], costs["release"]).reshape(2, -1).mean(axis=0)
    spread = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
    return {f"A tree takes {spread} of the release's time": holds}


def in_a_window(folder: Path) -> dict[str, bool]:
    """Time Show Reach in a real window against a script in the same Blender."""
    if not (blender := os.environ.get("NATURAL_HAND_BLENDER")):
        print("Set NATURAL_HAND_BLENDER to time Show Reach in a window")
        return {}
    profile = {"BLENDER_USER_RESOURCES": str(folder)}
    install = "--command", "extension", "install-file", "-r", "user_default", "-e"
    subprocess.run(
        [blender, *install, str(build_zip(folder))], env=os.environ | profile, cwd=ROOT, check=True
    )
    window = "--enable-event-simulate", "--window-geometry", 0, 0, 1600, 1000
    script = Path(__file__).with_name("reach_window.py")
    found = np.reshape(_printed(blender, *window, "--python", script, **profile), (2, 2, 2))
    first, (plain, slow) = found[0, 1, 0], found[:, 1, 1] / found[:, 0, 1]
    return {
        f"In a window the first shell shows in {first:.2f} s": first <= FIRST_SHELL,
        f"Building there takes {plain:.2f} times a script's time": plain <= OF_SCRIPT,
        f"With a redraw that is 0.5 s slower, {slow:.2f} times": slow <= OF_SCRIPT,
    }


def drag_path() -> np.ndarray:
    """Return points through every standing strategy and out of reach, at 1.5 cm a step."""
    corners = np.array([(-0.25, -0.1, 0.8), (-0.2, -0.7, 1.3), (-0.3, -0.3, 2.2), (0.7, -0.6, 1.2)])
    corners = np.vstack([corners, (-0.3, -0.5, 0.2), (-0.3, -1.3, 1.0), corners[0]])
    gone = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    return np.column_stack([np.interp(np.arange(0, gone[-1], 0.015), gone, c) for c in corners.T])


def dragging(body: api.Body) -> dict[str, bool]:
    """Time the solves of a drag."""
    drag = Dragging(reaching_of(body, "R", None, "HAND"), closest=False)
    costs = np.array([timed(partial(drag.solve, point)) for point in drag_path()])
    median, ninth, worst = 1000 * np.percentile(costs, (50, 90, 100))
    trees = "with" if body.reach_volumes() else "without"
    text = f"A solve in a drag {trees} trees takes {median:.1f} ms"
    return {f"{text} (90%: {ninth:.1f}, all: {worst:.0f})": median <= 1000 * DRAG}


def run() -> list[bool]:
    """Return whether each target holds."""
    wanted = [*PEER, f"numpy=={np.__version__}"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *wanted], check=True)
    open_scene(None)
    body = api.add_body()
    held = solving(body, "TORSION") | solving(body, "CROUCH")
    held |= dragging(body) | building(body) | dragging(body)
    with tempfile.TemporaryDirectory() as folder:
        held |= against_release(Path(folder)) | in_a_window(Path(folder))
    for text, holds in held.items():
        print(f"  {text}: {'met' if holds else 'MISSED'}")
    return list(held.values())


if __name__ == "__main__":
    open_scene(None)
    api.add_body().reach_volume("CROUCH", cell=0.02)
    print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, flush=True)
    os._exit(0)
