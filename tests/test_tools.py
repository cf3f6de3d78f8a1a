"""The project's own tools, and the examples in the docs."""

import importlib
import os
import pkgutil
import re
import shlex
from pathlib import Path

import bpy
import demo
import layers
import numpy as np
import pytest
import run
from figures.studio import Cell, frozen, render_sheet
from support import ROOT, run_python

from natural_hand import api
from natural_hand.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("path", "source", "count"),
    [
        ("rig/skin/a.py", "from ..anatomy import model\nimport numpy, math", 0),
        ("rig/anatomy/a.py", "from ..skin.cage import Cage", 1),
        ("rig/skin/a.py", "def f():\n import bpy", 1),
        ("rig/blender/a.py", "from ...presets import library", 1),
        ("api/a.py", "from .. import operators", 1),
        ("api/a.py", "import natural_hand.rig, scipy", 2),
    ],
)
def test_the_layer_check_finds_imports_that_point_the_wrong_way(path, source, count):
    assert len(list(layers.faults(Path(path), source))) == count


def test_a_missing_python_or_library_is_named(monkeypatch):
    errors = "ImportError: libXi.so.6: cannot open shared object file: No such file or directory"
    assert "system library libXi.so.6" in run.explain_import_failure(errors)
    monkeypatch.setattr(run, "find_python", lambda version: None)
    with pytest.raises(SystemExit, match=r"Python 3\.11 .* or 3\.13 .* is missing"):
        run.choose_blender(None)


def test_every_tool_imports_and_every_task_starts_one():
    names = {each.name for each in pkgutil.walk_packages([str(ROOT / "tools")])}
    for name in names - {"benchmarks.mink_peer"}:  # That one needs an optional peer.
        importlib.import_module(name)
    for name, _ in run.SCRIPTS.values():
        module = importlib.import_module(f"{name}.__main__" if name == "benchmarks" else name)
        assert '__name__ == "__main__"' in Path(module.__file__).read_text(encoding="utf-8"), name


def test_the_demo_passes_through_the_taxonomy(tmp_path):
    demo.write_scene(tmp_path / "demo.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "demo.blend"))
    scene, hand = bpy.context.scene, api.find_hands(bpy.context.object)["R"]
    assert {marker.name for marker in scene.timeline_markers} >= set(demo.TAXONOMY[:7])
    for marker in scene.timeline_markers:
        scene.frame_set(marker.frame)
        assert hand.pose.values == pytest.approx(api.posture_pose(marker.name).values, abs=1e-5)


@pytest.mark.long
def test_the_demo_prints_only_its_progress(tmp_path):
    lines = run_python(ROOT / "tools/demo.py", "-o", tmp_path, "--scale", 0.1).splitlines()
    assert [line.split()[0] for line in lines] == ["[1/4]", "[2/4]", "[3/4]", "[4/4]", "Wrote"]
    written = sorted(path.suffix for path in tmp_path.iterdir())
    assert written == [".blend", ".blend", ".png", ".png", ".zip"]


def test_the_demo_says_why_it_fails(tmp_path):
    (tmp_path / "taken").touch()
    output = run_python(ROOT / "tools/demo.py", "-o", tmp_path / "taken", status=1)
    assert "FileExistsError" in output
    assert "Wrote" not in output


def test_a_step_of_the_demo_shows_complaints_and_the_log_of_a_failure(capfd):
    with demo.step("Sound"):
        os.write(1, b"Fra:1 | Sample 1/12\nWarning: no denoiser\n")
    assert capfd.readouterr() == ("Sound\n", "Warning: no denoiser\n")

    def fail():
        os.write(1, b"Fra:1 | Sample 1/12\n")
        raise RuntimeError("out of memory")

    with pytest.raises(RuntimeError, match="out of memory"), demo.step("Broken"):
        fail()
    assert capfd.readouterr() == ("Broken\n", "Fra:1 | Sample 1/12\n")


def test_a_sheet_shows_skin(hand, tmp_path):
    render_sheet([[Cell(frozen(hand), "palm", "Rest")]], tmp_path / "sheet.png", cell_pixels=48)
    pixels = np.reshape(bpy.data.images.load(str(tmp_path / "sheet.png")).pixels[:], (-1, 4))
    assert 0.15 < np.mean(pixels[:, 0] > pixels[:, 2] * 1.2) < 0.6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_examples_run_and_their_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    for line in re.findall(r"^natural-hand (.*)$", text, re.MULTILINE):
        assert main(shlex.split(line, comments=True)) == 0
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link
