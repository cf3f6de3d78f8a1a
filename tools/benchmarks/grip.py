"""How long a grip takes.

The peer is Blender's own way to ask about a surface: a BVH tree of the same evaluated prop.
"""

import statistics
import tracemalloc
from functools import partial

import bpy
from mathutils.bvhtree import BVHTree
from scenes import props

from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

SECONDS, MEMORY = {10_000: 0.3, 1_000_000: 2.0}, 2**30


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


def gripping(title: str, prop: bpy.types.Object, hand: api.Hand, seconds: float) -> bool:
    """Time grips of one prop, each from the start, as the redo panel makes them."""
    costs = {"BVH tree": [], "grip": []}
    for _ in range(5):
        prop.location, prop.rotation_euler = (0.3, 0, 0), (0, 0, 0)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        costs["BVH tree"].append(timed(partial(BVHTree.FromObject, prop, depsgraph)))
        costs["grip"].append(timed(partial(hand.grip, prop)))
    report(f"Grip {title}, {len(prop.data.polygons):,} faces", costs, {})
    tracemalloc.start()
    hand.grip(prop)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    holds = statistics.median(costs["grip"]) <= seconds and peak <= MEMORY
    print(f"  {peak / 2**20:.0f} MB; target {seconds} s and 1 GB: {'met' if holds else 'MISSED'}")
    return holds


def run() -> list[bool]:
    """Return whether each target holds."""
    results = []
    for faces, seconds in SECONDS.items():
        open_scene(None)
        hand, ball = api.add_hand(), props.ball(74, round((faces / 2) ** 0.5))
        results.append(gripping("a ball", ball, hand, seconds))
        for label in ("bottle 66", "mug", "suzanne") if faces < 100_000 else ():
            prop = with_faces(props.PROPS[label](), faces)
            results.append(gripping(f"a {label.split()[0]}", prop, hand, seconds))
    return results
