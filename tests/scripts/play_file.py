"""Play FILE with Auto Run off and no add-on, and write FRAMES frames of fingertips to OUTPUT."""

import json
import sys
from pathlib import Path

import bpy

file, output, frames = sys.argv[1:]
bpy.ops.wm.open_mainfile(filepath=file, use_scripts=False)
rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
tips = []
for frame in range(1, int(frames) + 1):
    bpy.context.scene.frame_set(frame)
    digits = ("thumb", "index", "middle", "ring", "little")
    tips.append([rig.pose.bones[f"DEF-{digit}_distal.{rig.name[-1]}"].tail[:] for digit in digits])
assert "natural_hand" not in sys.modules
assert not bpy.app.autoexec_fail
Path(output).write_text(json.dumps(tips))
