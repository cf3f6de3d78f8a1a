"""How fast Rig Hand is on a hand and on a body, and how it grows with their vertices.

The peer is the generation of a Rigify hand, by which the targets in seconds are scaled.
"""

import logging
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy
from mathutils import Matrix
from scenes.bare_hands import modified, sculpt, stripped

from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed
from natural_hand import api

ROUNDS, VERTICES, GROWTH, MEMORY = 2, 30_000, 10, 2.0
SECONDS = {"hand": 3.0, "body": 10.0}


def _with_vertices(make: Callable, count: int) -> object:
    mesh = make()
    while len(mesh.data.vertices) < count:
        modified(mesh, "SUBSURF", levels=1)
    return modified(mesh, "DECIMATE", ratio=count / len(mesh.data.vertices))


def run() -> list[bool]:
    """Return whether each target holds."""
    logging.disable(logging.INFO)
    factor, held = slowness(), []
    makers = {"hand": lambda: sculpt()[0], "body": lambda: stripped("makehuman", Matrix())[0][0]}
    for name, make in makers.items():
        costs = {
            f"{count:,}": [
                timed(partial(api.rig_hands, _with_vertices(make, count))) for _ in range(ROUNDS)
            ]
            for count in (VERTICES, 10 * VERTICES)
        }
        held.append(report(f"A {name}, by its vertices", costs, {f"{10 * VERTICES:,}": GROWTH}))
        seconds = statistics.median(costs[f"{VERTICES:,}"]) / factor
        held.append(seconds <= SECONDS[name])
        print(
            f"  scaled: {seconds:.2f} s  target {SECONDS[name]}: {'met' if held[-1] else 'MISSED'}"
        )
        _with_vertices(make, 10 * VERTICES)
        peak = _peak_memory()
        held.append(peak < MEMORY)
        print(f"  all of Blender at its peak: {peak:.2f} GB  target {MEMORY}")
    return held


def _peak_memory() -> float:
    """Return the gigabytes that the command needs to rig the open scene."""
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "bare.blend"))
        bpy.ops.wm.save_as_mainfile(filepath=file, copy=True)
        script = (
            "import os, pathlib; from natural_hand.cli import main; status = main();"
            "print(pathlib.Path('/proc/self/status').read_text(), flush=True); os._exit(status)"
        )
        command = [sys.executable, "-c", script, "rig", file, "-o", file, "--overwrite"]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(printed.partition("VmHWM:")[2].split()[0]) / 2**20
