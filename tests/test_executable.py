"""The zip in a real Blender executable: the command, a background script, and the window."""

import json
import os

import bpy
import numpy as np
import pytest
from build import build_zip
from measures.pops import motion_of
from recordings import performance
from scenes.sets import SETS
from support import ROOT, SCRIPTS, run, shared_data

from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene
from natural_hand.rig.blender.props.holds import held_props

pytestmark = [pytest.mark.executable, pytest.mark.long]
WINDOW = ("--enable-event-simulate", "--window-geometry", "0", "0", "1600", "1000")


@pytest.fixture(scope="module")
def blender(tmp_path_factory):
    executable = os.environ.get("NATURAL_HAND_BLENDER")
    if not executable:
        pytest.skip("set NATURAL_HAND_BLENDER to a Blender executable")
    profile = tmp_path_factory.mktemp("profile")

    def start(*arguments, status=0, **environment):
        output = run(
            executable,
            *arguments,
            status=status,
            cwd=ROOT,
            BLENDER_USER_RESOURCES=profile,
            **environment,
        )
        assert "Traceback" not in output
        assert "cycle" not in output.lower()
        return output

    start("--command", "extension", "install-file", "-r", "user_default", "-e", build_zip(profile))
    return start


def test_the_command(blender, tmp_path):
    command, file = ("--command", "natural_hand"), tmp_path / "cup.blend"
    assert "PINCH_RING" in blender(*command, "postures")
    blender(*command, "add", "--set", "index_flex=20", "-o", file)
    blender(
        *command, "pose", file, "--set", "ring_flex=7", "--frame", "4", "-o", file, "--overwrite"
    )
    assert '"index_flex": 20.0, "middle_flex": 0.0, "ring_flex": 7.0' in blender(
        *command, "info", file
    )
    assert "Unknown posture" in blender(
        *command, "add", "--posture", "x", "-o", tmp_path / "x.blend", status=1
    )
    assert "usage" in blender(*command, "wave", status=2)


def test_a_background_script(blender):
    script = SCRIPTS / "use_extension.py"
    assert "The extension works" in blender(
        "--background", "--python-exit-code", "1", "--python", script
    )


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("drive_panel", "The panel works"),
        ("drive_tools", "The tools work"),
        ("drive_grip", "The grip works"),
        ("drive_body", "The body works"),
        ("drive_reach", "The reach works"),
        ("drive_handling", "The carry works"),
        ("drive_throw", "The throw works"),
        ("drive_catch", "The catch works"),
        ("drive_quad_view", "Quad View works"),
        ("drive_life", "Life works"),
        ("drive_pins", "The pins work"),
        ("drive_bare", "Rig Hand works"),
    ],
)
def test_the_panels_by_mouse(blender, script, verdict):
    assert verdict in blender(*WINDOW, "--python", SCRIPTS / f"{script}.py")


def test_a_character_by_mouse(blender):
    character = shared_data("characters/makehuman/makehuman.glb")
    script = SCRIPTS / "drive_character.py"
    output = blender(*WINDOW, "--python", script, NATURAL_HAND_CHARACTER=character)
    assert "The character works" in output


@pytest.mark.parametrize(("shot", "most_clicks"), [("acting", 37), ("game", 23), ("catch", 24)])
def test_a_whole_shot_by_mouse(blender, shot, most_clicks, tmp_path):
    shared_data("characters")
    SETS[shot]()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "set.blend"))
    files = {
        "NATURAL_HAND_SET": tmp_path / "set.blend",
        "NATURAL_HAND_OUTPUT": tmp_path / "shot.blend",
    }
    output = blender(*WINDOW, "--python", SCRIPTS / f"drive_{shot}_shot.py", **files)
    assert int(output.partition(f"The {shot} shot takes")[2].split()[0]) <= most_clicks

    open_scene(tmp_path / "shot.blend")
    bodies = [*dict.fromkeys(filter(None, map(api.find_body, bpy.context.scene.objects)))]
    moves = [move for body in bodies for move in body.moves()]
    motion = motion_of(bodies, held_props(), range(1, round(max(m.frames[1] for m in moves))))
    # A drumming finger falls in one frame, and a grenade that was never taken appears in the hand.
    pops = [each for each in motion.pops() if each[2] > 1.5 or "landmark" not in each[0]]
    assert [name for name, _, _ in pops] == ["Grenade"] * (shot == "game"), pops
    if shot == "game":
        events = json.loads((tmp_path / "shot.glb.events.json").read_text())["clips"]
        assert ("release", "Grenade") in [
            (e["name"], e["prop"]) for v in events.values() for e in v
        ]
        open_scene(tmp_path / "shot.glb")
        assert len(bpy.data.actions) >= 46


@pytest.mark.parametrize("subject", ["moves", "clips"])
def test_an_animated_character_by_mouse(blender, subject):
    character = shared_data("characters/quaternius_rigify/AnimationLibrary_Godot_Standard.gltf")
    script = SCRIPTS / f"drive_{subject}.py"
    output = blender(*WINDOW, "--python", script, NATURAL_HAND_CHARACTER=character)
    assert f"The {subject} work" in output


def test_capture_and_search_by_mouse(blender, tmp_path):
    np.save(tmp_path / "take.npy", performance(frames=2500)[1])
    script = SCRIPTS / "drive_capture.py"
    output = blender(*WINDOW, "--python", script, NATURAL_HAND_RECORDING=tmp_path / "take.npy")
    assert "The capture works" in output
