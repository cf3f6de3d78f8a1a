"""How fast life is added to 1,000 frames, on our own hand and on characters."""

import contextlib
import io
import statistics
from functools import partial

import bpy
from scenes.characters import FOLDER, generate_rigify, make_hand
from scenes.life import acting

from benchmarks.rig import slowness
from benchmarks.stopwatch import timed
from natural_hand import api
from natural_hand.api.hand.handle import hand_rig_of
from natural_hand.rig.blender.hand.pose import wrist_bone

FRAMES, ROUNDS = 1000, 3
SECONDS = 2.0
"""Before ``slowness``."""


def waving(bone: bpy.types.PoseBone) -> None:
    """Key a bone that goes to and fro."""
    for frame in range(0, FRAMES + 1, 10):
        bone.location.z = 0.3 * (frame % 20 == 0)
        bone.keyframe_insert("location", frame=frame)


def own_hand() -> api.Hand:
    """Start a scene with our own hand, which waves and counts."""
    hand = make_hand("190")
    waving(wrist_bone(hand_rig_of(hand)))
    hand.key_motion("COUNT", 0, FRAMES, repeats=10)
    return hand


def rigify_hand() -> api.Hand:
    """Start a scene with a Rigify human who waves."""
    with contextlib.redirect_stdout(io.StringIO()):
        rig = generate_rigify()
    hand = api.attach_hands(rig)["R"]
    waving(rig.pose.bones["hand_ik.R"])
    return hand


def run() -> list[bool]:
    """Return whether each target holds."""
    most, results = SECONDS * slowness(), []
    scenes = {"Our own hand": own_hand, "Rigify": rigify_hand}
    if FOLDER.exists():
        scenes["A walk"] = lambda: acting("Walk_Loop", cycles=True)[0]["R"]
    print(f"Adding life to {FRAMES:,} frames")
    for label, make in scenes.items():
        hand = make()
        rounds = [timed(partial(hand.key_life, 0, FRAMES, seed=seed)) for seed in range(ROUNDS)]
        seconds = statistics.median(rounds)
        results.append(seconds <= most)
        verdict = "met" if results[-1] else "MISSED"
        print(f"  {label:16}{seconds:6.2f} s  target {most:.2f} s: {verdict}", flush=True)
    return results
