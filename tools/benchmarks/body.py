"""How long a body takes to add, and a segmented mesh to rig.

The peers are Blender's own: generating a Rigify human, and Merge by Distance on the same mesh.
"""

import os
import resource
import subprocess
import sys

import bpy
import numpy as np
from scenes.characters import generate_rigify
from scenes.segments import cut_up, loose_object, shuffled

from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

SECONDS, MEMORY = {"body": 2.0, 100_000: 3.0}, 2 * 2**30


def loose_figure(faces: int) -> bpy.types.Object:
    """Start a scene with the mannequin in 15 parts, as at least so many loose triangles."""
    open_scene(None)
    body = api.add_body()
    triangles, labels, names = cut_up(body, [bpy.data.objects["Body Skin"]])
    cuts = int(np.ceil(np.sqrt(faces / len(labels))))
    grid = [(a, b) for a in range(cuts) for b in range(cuts - a)]
    small = [((a, b), (a + 1, b), (a, b + 1)) for a, b in grid]
    small += [((a + 1, b), (a + 1, b + 1), (a, b + 1)) for a, b in grid if a + b < cuts - 1]
    shares = np.array([[(a, b, cuts - a - b) for a, b in each] for each in small]) / cuts
    finer = (shares @ triangles[:, None]).reshape(-1, 3, 3)
    open_scene(None)
    return loose_object("Figure", *shuffled(finer, np.repeat(labels, len(small))), names)


def merge_by_distance(figure: bpy.types.Object) -> None:
    """Do the first step of rigging in Blender's own way."""
    import bmesh

    mesh = bmesh.new()
    mesh.from_mesh(figure.data)
    bmesh.ops.remove_doubles(mesh, verts=mesh.verts, dist=1e-4)
    mesh.free()


def rigging(faces: int) -> float:
    """Return the seconds that each face takes."""
    figure = loose_figure(faces)
    costs = {
        "merge": [timed(lambda: merge_by_distance(figure))],
        "rig": [timed(lambda: api.rig_segments(figure))],
    }
    report(f"Rig {len(figure.data.polygons):,} loose triangles", costs, {})
    return costs["rig"][0] / len(figure.data.polygons)


def run() -> list[bool]:
    """Return whether each target holds."""
    open_scene(None)
    costs = [timed(lambda n=n: api.add_body(stature=1.6 + n / 10)) for n in range(3)]
    small, large = rigging(100_000), rigging(1_000_000)
    child = subprocess.run(
        [sys.executable, "-m", __name__], capture_output=True, text=True, check=False
    )
    peak = int(child.stdout.partition("peak ")[2].split()[0])
    report("Add a body", {"Rigify human": [timed(generate_rigify)] * 3, "body": costs}, {})
    held = {
        f"The first body takes {costs[0]:.2f} s": costs[0] <= SECONDS["body"],
        f"100,000 faces take {small * 1e5:.2f} s": small * 1e5 <= SECONDS[100_000],
        f"A face among a million takes {large / small:.2f} of that": large <= 1.5 * small,
        f"The whole process then peaks at {peak / 2**20:.0f} MB": peak <= MEMORY,
    }
    for text, holds in held.items():
        print(f"  {text}: {'met' if holds else 'MISSED'}")
    return list(held.values())


if __name__ == "__main__":
    api.rig_segments(loose_figure(1_000_000))
    print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, flush=True)
    os._exit(0)
