"""What a release promises: its interface, its files on other versions, and careless use."""

import json
import re

import bpy
import numpy as np
import pytest
from interface import interface
from scenes.handball import BALL, CORNER, write_shot
from support import ROOT, SCRIPTS, ball_at, run_python

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame, open_scene

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("release", sorted(STORED.glob("interface_*.json")), ids=lambda p: p.stem)
def test_a_released_interface_is_still_offered(addon, release):
    now, promised = interface(), json.loads(release.read_text())
    assert len(promised) > 150
    lost = {name: set(parts) - set(now.get(name, ())) for name, parts in promised.items()}
    assert {name: parts for name, parts in lost.items() if parts or name not in now} == {}
    new = (set(now[name]) - set(parts) for name, parts in promised.items())
    assert [each for parts in new for each in parts if each.endswith(" needed")] == []


def test_the_manual_names_all_that_is_public(addon):
    text = (ROOT / "docs/scripting.md").read_text(encoding="utf-8")
    words = set(re.findall(r"\w+", text))
    names = {re.split(r"[. ]", name.removesuffix("()"))[-1] for name in interface()}
    assert names - words == set()


def test_the_table_of_the_papers_names_real_files():
    text = (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w./]*)`", text)
    assert len(paths) > 25
    assert [
        each for each in paths if not any((at / each).exists() for at in (ROOT, ROOT / "rig"))
    ] == []


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    path = tmp_path_factory.mktemp("shot") / "shot.blend"
    write_shot(path)
    return path


def assert_is_the_shot(release):
    ball = next(each for each in bpy.data.objects if each.name.startswith("Ball") and each.data)
    np.testing.assert_allclose(ball_at(ball, [20])[0], BALL, atol=1e-3)
    assert (
        np.linalg.norm(ball_at(ball, release + np.arange(5, 10, 0.02)) - CORNER, axis=1).min()
        < 0.02
    )


def release_frame():
    return bpy.context.scene.timeline_markers["Release"].frame


@pytest.mark.long
def test_a_python_without_the_add_on_renders_the_same_frames(shot, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shot))
    assert_is_the_shot(release_frame())
    go_to_frame(release_frame() - 20)
    tips = api.find_body(bpy.data.objects["Body"]).hands["R"].landmarks()[4::4]
    gaps = np.linalg.norm(tips - bpy.data.objects["Ball"].matrix_world.translation[:], axis=1)
    np.testing.assert_allclose(gaps, BALL[2] + 0.008, atol=0.012)
    frames, pictures = (12, release_frame() - 2), {}
    for kind in ("with", "without"):
        run_python(SCRIPTS / "render_file.py", shot, tmp_path / kind, kind, *frames)
        loaded = [bpy.data.images.load(str(tmp_path / f"{kind}{frame}.png")) for frame in frames]
        pictures[kind] = np.array([each.pixels[:] for each in loaded])
    np.testing.assert_array_equal(pictures["with"], pictures["without"])
    assert np.abs(np.diff(pictures["with"], axis=0)).max() > 0.2


@pytest.mark.long
@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_export_of_a_shot_has_its_ball(shot, command, tmp_path, kind):
    bpy.ops.wm.open_mainfile(filepath=str(shot))
    go_to_frame(release := release_frame() - 3)
    wrist = api.find_body(bpy.data.objects["Body"]).joints()["hand.R"]
    command(f"export {shot} -o shot.{kind}")
    open_scene(tmp_path / f"shot.{kind}")
    assert_is_the_shot(release + 3)
    go_to_frame(release)
    rig = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    heads = np.array([rig.matrix_world @ bone.head for bone in rig.pose.bones])
    assert np.linalg.norm(heads - wrist, axis=1).min() < 1e-3


def test_a_shot_from_the_oldest_blender_opens_and_can_be_edited():
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "shot_in_4_2.blend"))
    assert bpy.data.version[:2] == (4, 2)
    assert_is_the_shot(release := release_frame())
    body, ball = api.find_body(bpy.data.objects["Body"]), bpy.data.objects["Ball"]
    body.hands["L"].key_motion("GETTING", 1, 20)
    body.throw(ball, CORNER, release + 10, lower="GROUNDED_SAME", speed=27)
    assert_is_the_shot(release + 10)


@pytest.mark.long
@pytest.mark.parametrize(
    ("part", "seed"), [("sessions", 5), ("modes", 0), ("readers", 0), ("shots", 0)]
)
def test_careless_use_leaves_no_fault(part, seed):
    assert "\n0 faults" in run_python(ROOT / "tools/stress.py", part, "--runs", 1, "--seed", seed)
