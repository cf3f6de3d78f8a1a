"""How long attaching and baking take."""

import statistics
from functools import partial

import bpy
from scenes.characters import FOLDER, load

from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.hand.handle import model_of
from natural_hand.api.library.postures import fitted_space
from natural_hand.rig.blender.meshes.rest_character import meshes_of

ATTACH_SECONDS, VERTICES, FRAMES = 1.0, 30_000, 1000


def character(vertices: int = 0) -> bpy.types.Object:
    """Return the MakeHuman character, subdivided and then thinned to a number of vertices."""
    armature = load("makehuman")
    (mesh,) = meshes_of(armature)
    bpy.context.view_layer.objects.active = mesh
    while len(mesh.data.vertices) < vertices:
        modifier = mesh.modifiers.new("Denser", "SUBSURF")
        modifier.levels = 1
        bpy.ops.object.modifier_move_to_index(modifier=modifier.name, index=0)
        bpy.ops.object.modifier_apply(modifier=modifier.name)
    if vertices:
        modifier = mesh.modifiers.new("Thinner", "DECIMATE")
        modifier.ratio = vertices / len(mesh.data.vertices)
        bpy.ops.object.modifier_move_to_index(modifier=modifier.name, index=0)
        bpy.ops.object.modifier_apply(modifier=modifier.name)
    return armature


def attaching() -> bool:
    """Time both hands on a mesh, and on one of ten times the vertices."""
    costs = {}
    for vertices in (VERTICES, 10 * VERTICES):
        armature, rounds = character(vertices), []
        for _ in range(3):
            rounds.append(timed(partial(api.attach_hands, armature)))
            api.detach_hands(armature)
        costs[f"{vertices:,}"] = rounds
    small, large = costs
    holds = report("Attach, by vertices", costs, {large: 10})
    is_quick = statistics.median(costs[small]) <= ATTACH_SECONDS
    print(f"  target {ATTACH_SECONDS} s at {small}: {'met' if is_quick else 'MISSED'}")
    hand = api.attach_hands(armature)["R"]
    print(f"  first FIST {timed(partial(hand.apply_posture, 'FIST')):.2f} s")
    print(f"  first use of the pad {timed(partial(fitted_space, model_of(hand))):.2f} s")
    return holds and is_quick


def acting() -> bpy.types.Object:
    """Return a character whose arms and hands all move."""
    armature = character()
    for hand in api.attach_hands(armature).values():
        hand.key_motion(["HALT", "FIST", "CUP", "PINCH_INDEX"] * 5, 1, FRAMES)
        arm = armature.pose.bones[f"upperarm01.{hand.side}"]
        for frame in range(1, FRAMES + 50, 50):
            arm.rotation_quaternion = (1, 0.3 * (frame // 50 % 2), 0, 0)
            arm.keyframe_insert("rotation_quaternion", frame=frame)
    for each in bpy.context.view_layer.objects:
        each.select_set(each == armature)
    bpy.context.view_layer.objects.active = armature
    return armature


def baking() -> bool:
    """Time Blender's Bake Action and ours, on the same bones and frames."""
    ways = {
        "Bake Action": lambda armature: bpy.ops.nla.bake(
            frame_start=1,
            frame_end=FRAMES,
            only_selected=False,
            visual_keying=True,
            bake_types={"POSE"},
        ),
        "ours": partial(api.bake, frames=(1, FRAMES)),
        "ours, to 0.5 mm": partial(api.bake, frames=(1, FRAMES), error=0.0005),
    }
    costs = {name: [] for name in ways}
    for _ in range(2):
        for name, bake in ways.items():
            costs[name].append(timed(partial(bake, acting())))
    return report(f"Baking {FRAMES:,} frames", costs, {"ours": 0.2})


def run() -> list[bool]:
    """Return whether each target holds."""
    if not FOLDER.exists():
        print("Attaching and baking are skipped: they need ../shared/data/characters")
        return []
    return [attaching(), baking()]
