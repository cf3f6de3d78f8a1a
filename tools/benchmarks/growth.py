"""How Update All and the Moves panel grow with the number of moves.

The peer of a shot with 100 reaches for one target is a shot with 25, before it and after it.
"""

import random
import tempfile
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
from random_shots import Actor

import natural_hand
from benchmarks.posing import Layout, sidebar_context
from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene
from natural_hand.panels.moves import NATURAL_HAND_PT_moves, survey

FEW, MANY, GROWTH = 25, 100, 1.5
"""The numbers of moves, and how much dearer one may be among the many."""


def _save_shots(folder: Path) -> None:
    open_scene(None)
    actor = Actor(random.Random(0), (2, -1), is_extra=True)
    target = bpy.data.objects.new("Target", None)
    bpy.context.scene.collection.objects.link(target)
    target.location = actor.room.at(-0.2, -0.4, 1.2)
    bpy.context.view_layer.objects.active = actor.body.rig
    for count in range(1, MANY + 1):
        go_to_frame(30 * count)
        actor.body.key_reach(target, duration=10, stay=False, using="ARM")
        if count in (FEW, MANY):
            bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{count}.blend"))


def _costs(path: Path) -> dict[str, float]:
    """Return the seconds for each move of a shot, once its target has been moved."""
    open_scene(path)
    body, context = api.find_body(bpy.context.active_object), sidebar_context()
    bpy.data.objects["Target"].location.z += 0.05
    bpy.context.view_layer.update()
    count, panel = len(body.moves()), SimpleNamespace(layout=Layout())
    panel._draw_list = lambda *given: NATURAL_HAND_PT_moves._draw_list(panel, *given)
    survey.forget()
    work = {
        "Drawing the panel anew": lambda: NATURAL_HAND_PT_moves.draw(panel, context),
        "Finding the stale moves, between draws": lambda: survey.read([body.rig], np.inf),
        "Drawing the panel again": lambda: NATURAL_HAND_PT_moves.draw(panel, context),
        "Update All": body.update_moves,
    }
    return {name: timed(each) / count for name, each in work.items()}


def run() -> list[bool]:
    """Return whether each target holds."""
    natural_hand.register()
    with tempfile.TemporaryDirectory() as folder:
        _save_shots(Path(folder))
        before, many, after = (_costs(Path(folder, f"{n}.blend")) for n in (FEW, MANY, FEW))
    natural_hand.unregister()
    return [
        report(
            f"{name}, for each move",
            {f"among {FEW}": [(before[name] + after[name]) / 2], f"among {MANY}": [cost]},
            {f"among {MANY}": GROWTH},
        )
        for name, cost in many.items()
    ]
