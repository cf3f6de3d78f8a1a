"""Render small FRAMES of FILE to OUTPUT, "with" the add-on or "without" it and Auto Run."""

import os
import sys

import bpy

file, output, kind, *frames = sys.argv[1:]
if kind == "with":
    import natural_hand

    natural_hand.register()
bpy.ops.wm.open_mainfile(filepath=file, use_scripts=kind == "with")
scene = bpy.context.scene
scene.render.resolution_percentage, scene.cycles.samples, scene.cycles.use_denoising = 25, 1, False
for frame in frames:
    scene.frame_set(int(frame))
    scene.render.filepath = f"{output}{frame}.png"
    bpy.ops.render.render(write_still=True)
assert ("natural_hand" in sys.modules) == (kind == "with")
os._exit(0)
