"""How fast moves are keyed among dense furniture, and in how much memory.

The peer is the same move among the few faces of plain boxes.
"""

import resource
import statistics
from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from scenes import props
from scenes.bodies import make_body
from scenes.rooms import Room, after

from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed

ROUNDS = 3
SECONDS = {100_000: 1.0, 1_000_000: 3.0}
"""For so many faces, before ``slowness``."""
MEMORY = 1024
"""In megabytes, for the whole process."""


def furnished(faces: int, shelves: float = 1.15) -> tuple[Room, bpy.types.Object]:
    """Start a scene with a table and shelves of at least so many faces, and a bottle."""
    room = Room(make_body("MALE"))
    pieces = room.table(), room.shelves(edge=shelves)
    side = int(np.ceil(np.sqrt(faces / sum(len(each.data.polygons) for each in pieces))))
    u, v = np.meshgrid(*[np.linspace(0, 1, side + 1)] * 2)
    weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=2).reshape(-1, 4)
    cells = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    for each in pieces if faces else ():
        quads = [
            [each.data.vertices[n].co[:] for n in face.vertices] for face in each.data.polygons
        ]
        starts = np.arange(len(quads))[:, None, None] * len(weights)
        corners = (starts + cells + (0, 1, side + 2, side + 1)).ravel()
        points, mesh = (weights @ quads).ravel(), bpy.data.meshes.new(each.name)
        mesh.vertices.add(len(points) // 3)
        mesh.vertices.foreach_set("co", points)
        mesh.loops.add(len(corners))
        mesh.loops.foreach_set("vertex_index", corners)
        mesh.polygons.add(len(corners) // 4)
        mesh.polygons.foreach_set("loop_start", np.arange(0, len(corners), 4))
        mesh.update(calc_edges=True)
        each.data = mesh
    return room, room.stand(props.bottle(65), -0.2, -0.48, 0.75)


def costs_among(faces: int) -> dict[str, list[float]]:
    """Return the seconds of each move of a shot, in a few rounds."""
    room, bottle = furnished(faces)
    body = room.body
    moves: dict[str, Callable] = {
        "pick up": partial(body.key_reach, bottle, grip=True),
        "carry": partial(body.key_carry, room.at(-0.1, -0.4, 1.1)),
        "put down": partial(body.key_put_down, room.at(0.05, -0.5, 0.75)),
        "return": body.key_return,
        "reach": partial(body.key_reach, room.at(-0.35, -0.55, 0.9)),
    }
    costs = {name: [] for name in moves}
    for _ in range(1 + ROUNDS):
        for name, key in moves.items():
            costs[name].append(timed(lambda key=key: after(key())))
        for move in reversed(body.moves()):
            move.remove()
        bpy.context.scene.frame_set(1)
    return {name: rounds[1:] for name, rounds in costs.items()}


def run() -> list[bool]:
    """Return whether each target holds."""
    scale, held = slowness(), []
    costs = {faces: costs_among(faces) for faces in (0, *SECONDS)}
    for name, plain in costs[0].items():
        rows = {"boxes": plain} | {f"{faces:,} faces": costs[faces][name] for faces in SECONDS}
        limits = {
            f"{n:,} faces": round(s * scale / statistics.median(plain), 2)
            for n, s in SECONDS.items()
        }
        held.append(report(f"{name.capitalize()} among furniture", rows, limits))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"The process has taken {peak:.0f} MB, target {MEMORY}. Run this part alone to judge that."
    )
    return [*held, peak < MEMORY]
