"""How long a grip takes.

The peer is Blender's own way to ask about a surface: a BVH tree of the same evaluated prop.
"""

import statistics
import tracemalloc
from functools import partial

import bpy
from mathutils.bvhtree import BVHTree
from scenes import props
from scenes.handled_props import HANDLED

from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

FIRST, LATER, MEMORY = {10_000: 0.8, 1_000_000: 3.0}, 0.2, 2**30
"""Seconds, before ``slowness``: for a prop's first grip by its faces, and for any later one."""


def with_faces(prop: bpy.types.Object, faces: int) -> bpy.types.Object:
    """Cut a prop's faces, and then merge some, until it has about so many."""

    def triangles() -> int:
        return len(prop.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.loop_triangles)

    modifier = prop.modifiers.new("Denser", "SUBSURF")
    modifier.subdivision_type, modifier.levels = "SIMPLE", 0
    while triangles() < 2 * faces:
        modifier.levels += 1
    ratio = 2 * faces / triangles()
    prop.modifiers.new("Fewer", "DECIMATE").ratio = ratio
    evaluated = prop.evaluated_get(bpy.context.evaluated_depsgraph_get())
    prop.data = bpy.data.meshes.new_from_object(evaluated)
    prop.modifiers.clear()
    return prop


def gripping(title: str, prop: bpy.types.Object, hand: api.Hand, limits: dict[str, float]) -> bool:
    """Time a prop's first grip, the same again as the redo panel makes it, and its next choice."""
    costs = {"BVH tree": [], "first grip": [], "later grip": [], "next choice": []}

    def nudge() -> None:
        prop.data.vertices[0].co.x += 1e-6  # An edited prop is a new one.

    for _ in range(3):
        nudge()
        for name, options in (
            ("first grip", {}),
            ("later grip", {}),
            ("next choice", {"choice": 1}),
        ):
            prop.location, prop.rotation_euler = (0.3, 0, 0), (0, 0, 0)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            costs[name].append(timed(partial(hand.grip, prop, **options)))
        costs["BVH tree"].append(timed(partial(BVHTree.FromObject, prop, depsgraph)))
    report(f"Grip {title}, {len(prop.data.polygons):,} faces", costs, {})
    nudge()
    tracemalloc.start()
    hand.grip(prop)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    missed = [name for name, limit in limits.items() if statistics.median(costs[name]) > limit]
    targets = ", ".join(f"{name} {limit:.2f} s" for name, limit in limits.items())
    verdict = f"MISSED by the {' and the '.join(missed)}" if missed else "met"
    print(f"  {peak / 2**20:.0f} MB of 1 GB; targets {targets}: {verdict}")
    bpy.data.objects.remove(prop)
    return not missed and peak <= MEMORY


def run() -> list[bool]:
    """Return whether each target holds."""
    results, scale = [], slowness()
    for faces, seconds in FIRST.items():
        open_scene(None)
        hand, ball = api.add_hand(), props.ball(74, round((faces / 2) ** 0.5))
        limits = {
            "first grip": seconds * scale,
            "later grip": LATER * scale,
            "next choice": LATER * scale,
        }
        results.append(gripping("the ball", ball, hand, limits))
        makers = {"bottle": props.PROPS["bottle 66"], "mug": props.mug} if faces < 100_000 else {}
        for label in ("sword", "axe", "pistol", "rifle") if faces < 100_000 else ("rifle",):
            makers[label] = lambda label=label: HANDLED[label]()[0]
        for label, make in makers.items():
            results.append(gripping(f"the {label}", with_faces(make(), faces), hand, limits))
    return results
