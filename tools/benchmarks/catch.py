"""How fast a bouncing throw and a catch are keyed among dense furniture, and a preview follows.

The peer is the same among the few faces of plain boxes.
"""

import statistics
from functools import partial

import numpy as np
from scenes.rooms import partner
from scenes.throws import red_ball

from benchmarks.rig import slowness
from benchmarks.rooms import furnished
from benchmarks.stopwatch import report, timed
from natural_hand.api.throw.interface import preview_throw

FACES, ROUNDS = 100_000, 5
SECONDS = {"A throw with its bounces": 0.5, "A catch": 0.5, "A drag of the preview": 0.03}
"""Before ``slowness``."""


def costs_among(faces: int) -> dict[str, list[float]]:
    """Return the seconds of each. The first round, which finds the grips, is printed apart."""
    room, _ = furnished(faces, shelves=3.0)
    room.floor.scale = 20, 20, 1
    thrower, ball, costs = partner(room, 2.6), red_ball(), {name: [] for name in SECONDS}
    throws, catches, drags = costs.values()
    for _ in range(1 + ROUNDS):
        on_the_table = room.at(0.1, -0.7, 0.9)
        throws.append(timed(partial(thrower.throw, ball, on_the_table, 50, upper="UNDERARM")))
        thrower.throw(ball, room.body, 50, upper="UNDERARM")
        catches.append(timed(partial(room.body.catch, ball)))
        for body in (room.body, thrower):
            body.moves()[0].remove()
    print(f"{faces:,} faces: at first {throws.pop(0):.2f} s a throw, {catches.pop(0):.2f} a catch")
    preview = preview_throw(thrower, ball, on_the_table, 50, upper="UNDERARM")
    targets = np.linspace(on_the_table, room.at(1.2, 0.5, 1.5), 30)
    drags += [timed(partial(preview.paths, each, None)) for each in targets]
    return costs


def run() -> list[bool]:
    """Return whether each target holds."""
    scale, plain, dense, held = slowness(), costs_among(0), costs_among(FACES), []
    for name, seconds in SECONDS.items():
        limit = round(seconds * scale / statistics.median(plain[name]), 2)
        rows = {"boxes": plain[name], f"{FACES:,} faces": dense[name]}
        held.append(report(name, rows, {f"{FACES:,} faces": limit}))
    return held
