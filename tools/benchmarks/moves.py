"""How fast moves are keyed and dragged on a generated Rigify human.

The peer is the mannequin, which has no constraints between its controls and its flesh.
"""

import contextlib
import io
from collections.abc import Callable
from functools import partial

import bpy
import numpy as np
from scenes.bodies import make_body
from scenes.props import add_ball
from scenes.throws import GOAL, HANDBALL, RELEASE

from benchmarks.reach import drag_path
from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.body.handle import reaching_of
from natural_hand.api.reach.interface import dragging_target, part_location
from natural_hand.rig.blender.body.control_bones import IK_FK

BODIES = {"mannequin": "MALE", "Rigify": "rigify"}
TARGET, ROUNDS = (-0.3, -0.5, 1.2), 5
KEYING = 3
"""In times the mannequin's."""
DRAG = 0.04
"""The seconds of the median step, before ``slowness``."""
MISS = 0.002
"""The metres by which a dragged hand may miss its handle."""


def quiet_body(name: str) -> api.Body:
    """Start a scene with a body, without Rigify's chatter."""
    with contextlib.redirect_stdout(io.StringIO()):
        return make_body(name)


def rounds_of(body: api.Body, key: Callable[[], object]) -> dict[str, list[float]]:
    """Return the seconds to key a move where there is none, and over itself."""
    costs = {"new": [], "again": []}
    for _ in range(1 + ROUNDS):
        for rounds in costs.values():
            rounds.append(timed(key))
        for move in body.moves():
            move.remove()
    return {name: rounds[1:] for name, rounds in costs.items()}  # The first fills the caches.


def keying() -> list[bool]:
    """Time a reach and a throw on each body, which has a scene to itself."""
    costs = {}
    for label, name in BODIES.items():
        body = quiet_body(name)
        ball = add_ball(np.zeros(3), HANDBALL * body.stature / 1.75)
        moves = {
            "reach": partial(body.key_reach, TARGET),
            "throw": partial(body.throw, ball, GOAL, RELEASE),
        }
        for move, key in moves.items():
            for case, rounds in rounds_of(body, key).items():
                costs.setdefault(f"Keying a {move}, {case}", {})[label] = rounds
    return [report(title, each, {"Rigify": KEYING}) for title, each in costs.items()]


def dragging(body: api.Body, label: str) -> bool:
    """Time the steps of a drag, each with the evaluation that shows it."""
    costs, reaches, misses = [], [], []
    with dragging_target(reaching_of(body, "R", None, "HAND"), closest=False) as drag:

        def step(point: np.ndarray) -> None:
            reaches.append(drag.follow(point))
            bpy.context.view_layer.update()

        for point in drag_path():
            costs.append(timed(partial(step, point)))
            if reaches[-1].strategy:
                misses.append(np.linalg.norm(part_location(body, "HAND", "R") - point))
    median, ninth, worst = 1000 * np.percentile(costs, (50, 90, 100))
    most = 1000 * DRAG * slowness()
    holds = bool(median <= most and max(misses) <= MISS)
    print(
        f"  {label}: {median:.1f} ms (90%: {ninth:.1f}, all: {worst:.0f}), and the hand within "
        f"{max(misses) * 1000:.1f} mm, target {most:.0f} ms and {MISS * 1000:.0f} mm: "
        f"{'met' if holds else 'MISSED'}"
    )
    return holds


def run() -> list[bool]:
    """Return whether each target holds."""
    slowness()
    results = keying()
    print("A step of a drag")
    results.append(dragging(quiet_body("MALE"), "mannequin"))
    body = quiet_body("rigify")
    for label, blend in (("IK", 0.0), ("FK", 1.0)):
        for bone in (each for each in body.rig.pose.bones if IK_FK in each):
            bone[IK_FK] = blend
        body.rig.update_tag()
        results.append(dragging(body, f"Rigify in {label}"))
    return results
