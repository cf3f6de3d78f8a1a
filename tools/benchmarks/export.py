"""How fast all 46 clips of Quaternius's character are exported, with hands on it.

The peer is Blender's own exporter, on the character as it was imported.
"""

import logging
import tempfile
from functools import partial
from pathlib import Path

import bpy
from scenes.characters import load

from benchmarks.stopwatch import report, timed
from natural_hand import api

ROUNDS, TARGET = 2, 1.5
PEERS = {
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path, bake_anim_use_nla_strips=False),
}


def run() -> list[bool]:
    """Return whether each target holds."""
    logging.disable(logging.INFO)
    held = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, peer in PEERS.items():
            path, costs = str(Path(folder, f"clips.{kind}")), {"Blender": [], "Natural Hand": []}
            for _ in range(ROUNDS):
                load("quaternius")
                costs["Blender"].append(timed(partial(peer, path)))
                api.attach_hands(armature := load("quaternius"), inside=True)
                ours = partial(api.export, armature, path, overwrite=True)
                costs["Natural Hand"].append(timed(ours))
            held.append(report(f"46 clips as .{kind}", costs, {"Natural Hand": TARGET}))
    return held
