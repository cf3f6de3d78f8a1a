"""The project's own tools, and the examples in the docs."""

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
from support import ROOT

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


def test_the_demo_passes_through_the_taxonomy(tmp_path):
    demo.write_scene(tmp_path / "demo.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "demo.blend"))
    scene, hand = bpy.context.scene, api.find_hands(bpy.context.object)["R"]
    assert {marker.name for marker in scene.timeline_markers} >= set(demo.TAXONOMY[:7])
    for marker in scene.timeline_markers:
        scene.frame_set(marker.frame)
        assert hand.pose.values == pytest.approx(api.posture_pose(marker.name).values, abs=1e-5)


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
