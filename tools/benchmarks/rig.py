"""Our hand's rig against Rigify's, interleaved in one run.

Rigify's hand is the palm and five fingers of its human meta-rig. Both hands have twelve keyed
channels.
"""

import contextlib
import io
import statistics
from collections.abc import Callable
from functools import cache, partial

import bpy

from benchmarks.stopwatch import report, timed

import addon_utils  # isort: skip - bpy puts it on the path

from natural_hand import api

PLAYBACK_TARGET, GENERATE_TARGET, SKIN_SECONDS = 0.75, 0.5, 1.0
SKIN_TARGET = 0.33
"""A frame of a skinned hand, against one with two levels on the limit surface in the viewport."""
FRAMES, ROUNDS = 40, 15
DIGITS = ("thumb", "f_index", "f_middle", "f_ring", "f_pinky")

REFERENCE = 0.055
Builder = Callable[[], list[bpy.types.Object]]


def rigify_metarig() -> bpy.types.Object:
    """Add Rigify's human meta-rig, cut down to the right hand."""
    bpy.ops.object.armature_human_metarig_add()
    metarig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    bones = metarig.data.edit_bones
    keep = {bone.name for bone in bones["hand.R"].children_recursive} | {"hand.R"}
    for bone in list(bones):
        if bone.name not in keep:
            bones.remove(bone)
    bpy.ops.object.mode_set(mode="OBJECT")
    metarig.pose.bones["hand.R"].rigify_type = "basic.super_copy"
    return metarig


def generate_rigify() -> None:
    """Generate the active meta-rig, without its chatter."""
    with contextlib.redirect_stdout(io.StringIO()):
        bpy.ops.pose.rigify_generate()


@cache
def slowness() -> float:
    """Return the factor on targets in seconds. The first call clears the file.

    They are set for a machine that generates Rigify's hand in ``REFERENCE`` seconds.
    """
    addon_utils.enable("rigify", default_set=True, persistent=True)
    rounds = []
    for _ in range(7):
        bpy.ops.wm.read_homefile(use_empty=True)
        rigify_metarig()
        rounds.append(timed(generate_rigify))
    seconds = statistics.median(rounds)
    print(
        f"A Rigify hand takes {seconds * 1000:.0f} ms: targets scale by {seconds / REFERENCE:.2f}"
    )
    return seconds / REFERENCE


def rigify_hand() -> list[bpy.types.Object]:
    """Add a generated Rigify hand with twelve keyed channels, and nothing else."""
    metarig = rigify_metarig()
    generate_rigify()
    rig = metarig.data.rigify_target_rig
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(metarig)
    channels = [(f"{digit}.01_master.R", axis) for digit in DIGITS for axis in (0, 2)]
    for name, axis in (*channels, ("thumb.02.R", 0), ("thumb.03.R", 0)):
        bone = rig.pose.bones[name]
        bone.rotation_mode = "XYZ"
        for frame, angle in ((1, -0.2), (FRAMES, 0.9)):
            bone.rotation_euler[axis] = angle
            bone.keyframe_insert("rotation_euler", index=axis, frame=frame)
    return [rig]


def our_hand(*, skin: bool, mesh: bool) -> Builder:
    """Return a builder of our hand with its twelve parameters keyed."""

    def build() -> list[bpy.types.Object]:
        hand = api.add_hand(skin=skin)
        for frame, posture in ((1, "HALT"), (FRAMES, "FIST")):
            hand.apply_posture(posture)
            for name in hand.parameters:
                bone = hand.rig.pose.bones[f"{name}.R"]
                bone.keyframe_insert("rotation_euler", index=0, frame=frame)
        if skin and not mesh:
            bpy.data.objects.remove(hand.skin)
        return [hand.rig, hand.skin] if mesh else [hand.rig]

    return build


def mannequin_hands() -> list[bpy.types.Object]:
    """Add a mannequin whose hands are keyed, without the skin of its body."""
    body = api.add_body()
    for hand in body.hands.values():
        for frame, posture in ((1, "HALT"), (FRAMES, "FIST")):
            hand.apply_posture(posture)
            hand.insert_keys(frame)
    skins = [hand.skin for hand in body.hands.values()]
    bpy.data.batch_remove([each for each in body.rig.children if each not in skins])
    return [body.rig, *skins]


def fully_subdivided(build: Builder) -> Builder:
    """Return a builder whose skins have the settings of the first release."""

    def subdivided() -> list[bpy.types.Object]:
        rig, *skins = build()
        for modifiers in (skin.modifiers for skin in skins):
            modifiers.remove(modifiers["Viewport Subdivision"])
            modifiers["Subdivision"].levels = 2
        return [rig, *skins]

    return subdivided


def skin_playback() -> list[bool]:
    """Return whether our hand and the mannequin's play as much faster than that as they should."""
    results = []
    hand = our_hand(skin=True, mesh=True)
    for title, build in (("a skinned hand", hand), ("the mannequin's hands", mannequin_hands)):
        costs = playback(1, {"two-level skin": fully_subdivided(build), "skin": build})
        results.append(report(f"A frame of {title}", costs, {"skin": SKIN_TARGET}))
    return results


def crowd(build: Builder, count: int) -> bpy.types.Scene:
    """Return a new scene with copies of one hand, each with its own action."""
    originals = build()
    scene = bpy.data.scenes.new("Crowd")
    for _ in range(count):
        bpy.ops.object.select_all(action="DESELECT")
        for each in originals:
            each.select_set(True)
        bpy.ops.object.duplicate()
        for copy in bpy.context.selected_objects:
            for collection in copy.users_collection:
                collection.objects.unlink(copy)
            scene.collection.objects.link(copy)
    bpy.data.batch_remove(originals)
    return scene


def show(scene: bpy.types.Scene, frame: int, skins: list[bpy.types.Object]) -> None:
    """Go to a frame. Blender puts subdivision off until someone reads the mesh, so read it."""
    scene.frame_set(frame)
    for skin in skins:
        len(skin.data.vertices)


def playback(count: int, builders: dict[str, Builder]) -> dict[str, list[float]]:
    """Return each contender's seconds a frame, in each round."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scenes = {name: crowd(build, count) for name, build in builders.items()}
    frames = range(1, FRAMES + 1, 4 if count > 10 else 1)
    costs: dict[str, list[float]] = {name: [] for name in scenes}
    for _ in range(ROUNDS + 1):
        for name, scene in scenes.items():
            bpy.context.window.scene = scene
            evaluated = bpy.context.evaluated_depsgraph_get().objects
            skins = [each for each in evaluated if each.type == "MESH"]
            # Meshes are slow enough to time on a few frames.
            played = frames[:: max(count // 2, 1)] if "skin" in name else frames
            seconds = sum(timed(partial(show, scene, frame, skins)) for frame in played)
            costs[name].append(seconds / len(played))
    return {name: rounds[1:] for name, rounds in costs.items()}


def generation() -> dict[str, list[float]]:
    """Return the seconds to generate each rig in an empty file, in each round."""
    costs: dict[str, list[float]] = {"Rigify": [], "rig": [], "rig and skin": []}
    for length in (
        0.17,
        0.175,
        0.18,
        0.185,
        0.19,
        0.195,
        0.2,
    ):  # A new size each time defeats the caches.
        for name, rounds in costs.items():
            bpy.ops.wm.read_homefile(use_empty=True)
            if name == "Rigify":
                rigify_metarig()
                rounds.append(timed(generate_rigify))
            else:
                rounds.append(timed(partial(api.add_hand, skin="skin" in name, length=length)))
    return costs


def run() -> list[bool]:
    """Return whether each target holds."""
    addon_utils.enable("rigify", default_set=True, persistent=True)
    costs = generation()
    results = [report("Generating one hand", costs, {"rig": GENERATE_TARGET})]
    first = costs["rig and skin"][0]
    results.append(first <= SKIN_SECONDS)
    print(f"  The first hand with a skin took {first:.2f} s (target {SKIN_SECONDS} s)")
    builders = {
        "Rigify": rigify_hand,
        "rig": our_hand(skin=False, mesh=False),
        "rig with motors": our_hand(skin=True, mesh=False),
        "rig and skin": our_hand(skin=True, mesh=True),
    }
    targets = {"rig": PLAYBACK_TARGET}
    for count in (1, 10, 100):
        results.append(report(f"A frame of {count} hands", playback(count, builders), targets))
    return [*results, *skin_playback()]
