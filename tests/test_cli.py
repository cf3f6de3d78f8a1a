"""The command, run in this process. ``test_install.py`` runs it as users do."""

import json
from math import degrees

import bpy
import pytest

from natural_hand import api


def test_add_pose_key_and_read_back(command):
    assert command("postures").split() == api.postures()
    command("add --side l --length 0.2 --posture FIST --frame 1 -o a.blend")
    command("pose a.blend --posture halt --set index_flex=12.5 --frame 9.5 -o b.blend")
    (first,) = json.loads(command("info b.blend --frame 1"))
    (second,) = json.loads(command("info b.blend --frame 9.5"))
    fist = {name: degrees(value) for name, value in api.posture_pose("FIST").values.items()}
    assert (first["side"], first["degrees"]) == ("L", pytest.approx(fist, abs=1e-3))
    assert second["degrees"]["index_flex"] == 12.5
    assert second["landmarks"][12][1] > 0.19


def test_add_keeps_what_is_in_the_file(command, tmp_path):
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "set.blend"))
    command("add set.blend --no-skin -o out.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert {each.name for each in bpy.context.scene.objects} == {"Suzanne", "Hand.R"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add -o two.blend", "exists. Give --overwrite"),
        ("add -o new.txt", "must end in .blend"),
        ("add -o nowhere/new.blend", "no folder"),
        ("add --length nan -o new.blend", "length must be a finite number"),
        ("add --posture WAVE -o new.blend", "Valid names: CAGE"),
        ("add --set index_flex -o new.blend", "NAME=DEGREES"),
        ("add --set index=3 -o new.blend", "Valid names: thumb_oppose"),
        ("info missing.blend", "no file missing.blend"),
        ("info junk.blend", "cannot open junk.blend"),
        ("pose two.blend -o new.blend", "several hands"),
        ("pose two.blend --rig Arm -o new.blend", "The file has: 'Hand.R' (R), 'Hand.L' (L)"),
        ("pose two.blend --side R --posture CUP -o new.blend", "Give --frame"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(command, tmp_path, line, message):
    command("add --no-skin --frame 1 -o one.blend")
    command("add one.blend --side L --no-skin -o two.blend")
    (tmp_path / "junk.blend").write_text("no blend")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in command(line, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
