"""How fast a throw is keyed and previewed.

The peer is Blender's own Insert Keyframe, writing as many keys as the throw has.
"""

import statistics
from functools import partial

import bpy
import numpy as np
from scenes.throws import GOAL, RELEASE, thrown

from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.throw.interface import preview_throw
from natural_hand.rig.blender.versions import animation_curves

KEYING, PREVIEW = 0.3, 0.02
"""In seconds, before ``slowness``."""


def inserting(count: int) -> None:
    """Insert some keys one by one, and remove them."""
    empty = bpy.data.objects.new("Peer", None)
    for number in range(count):
        empty.keyframe_insert("location", index=number % 3, frame=number // 3)
    bpy.data.batch_remove([empty.animation_data.action, empty])


def run() -> list[bool]:
    """Return whether each target holds."""
    held, keying, preview = {}, KEYING * slowness(), PREVIEW * slowness()
    for lower in ("GROUNDED_OPPOSITE", "JUMP_OPPOSITE"):
        body, ball, _ = thrown("MALE", lower=lower)
        count = sum(len(curve.keyframe_points) for curve in animation_curves(body.rig))
        again = partial(body.throw, ball, GOAL, RELEASE, lower=lower)
        costs = {"Insert Keyframe": [], "again": [], "new": [], "with a new grip": []}
        for number in range(5):
            costs["Insert Keyframe"].append(timed(partial(inserting, count)))
            costs["again"].append(timed(again))
            api.clear_throws(ball)
            costs["new"].append(timed(again))
            api.clear_throws(ball)
            ball.scale = [0.98 - 0.01 * number - 0.005 * ("JUMP" in lower)] * 3
            costs["with a new grip"].append(timed(again))
        report(f"{lower}, with {count:,} keys", costs, {})
        for name in ("again", "new"):
            seconds = statistics.median(costs[name])
            held[f"{lower}, {name}: {seconds:.2f} s, target {keying:.2f}"] = seconds <= keying

        sketch = preview_throw(body, ball, GOAL, RELEASE, lower=lower)
        targets = np.linspace(GOAL, (4, -6, 3), 30)
        points = sketch.paths(targets[-1], None).ball[0] + np.linspace(0, (0.1, 0, -0.2), 30)
        drags = {
            "target": [timed(partial(sketch.paths, each, None)) for each in targets],
            "release point": [timed(partial(sketch.paths, targets[-1], each)) for each in points],
        }
        for name, each in drags.items():
            seconds = statistics.median(each)
            text = f"{lower}, a drag of the {name}: {seconds * 1000:.1f} ms"
            held[f"{text}, target {preview * 1000:.0f}"] = seconds <= preview
    for text, holds in held.items():
        print(f"  {text}: {'met' if holds else 'MISSED'}")
    return list(held.values())
