"""The zip and the pip package, installed as users install them."""

import json
import os
import shutil
import site
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy
import pytest
from build import build_zip, shipped_files
from support import ROOT, SCRIPTS, run, run_python, shared_data

from natural_hand import api


def assert_gives_credit(notices):
    for words in (
        "Copyright © 2020\N{EN DASH}2021 Stewart Smith",
        "this permission notice shall be included",
        "mocap.cs.cmu.edu",
        "NSF EIA-0196217",
        "Bruce Hahne",
    ):
        assert words in notices


@pytest.mark.extension
def test_the_zip_is_valid_installs_and_adds_a_hand(tmp_path):
    archive = build_zip(tmp_path)
    validator = next(Path(bpy.utils.resource_path("LOCAL")).rglob("blender_ext.py"))
    assert "Success" in run_python(validator, "validate", archive)
    output = run_python(
        SCRIPTS / "use_extension.py", NATURAL_HAND_ZIP=archive, BLENDER_USER_RESOURCES=tmp_path
    )
    assert "The extension works" in output
    assert "Traceback" not in output


@pytest.mark.extension
def test_the_zip_finds_postures_under_its_own_user_folder(tmp_path):
    # Under pip the add-on falls back to the folder of user_default, so that would hide a fault.
    folder = tmp_path / "extensions" / ".user" / "studio" / "natural_hand" / "postures"
    folder.mkdir(parents=True)
    api.export_posture("FIST", tmp_path / "fist.json")
    posture = json.loads((tmp_path / "fist.json").read_text()) | {"name": "Old", "label": "Old"}
    (folder / "old.json").write_text(json.dumps(posture))
    output = run_python(
        SCRIPTS / "own_postures.py", build_zip(tmp_path), "studio", BLENDER_USER_RESOURCES=tmp_path
    )
    assert "Found ['Old']" in output
    saved = [path for path in tmp_path.rglob("*.json") if ".user" in path.parts]
    assert [path.parent for path in saved] == [folder, folder]


def test_the_zip_gives_credit(tmp_path):
    with zipfile.ZipFile(build_zip(tmp_path)) as archive:
        assert_gives_credit(archive.read("presets/NOTICES.txt").decode())
        assert "(presets/NOTICES.txt)" in archive.read("README.md").decode()
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    assert "2020-2021 Stewart Smith" in manifest["copyright"]
    assert any(each.endswith(manifest["maintainer"]) for each in manifest["copyright"])


def test_the_notices_have_the_whole_licence_of_the_labelled_poses():
    licence = shared_data("hand_motion/quest_webxr_handy/LICENSE").read_text(encoding="utf-8")
    assert licence.strip() in (ROOT / "presets/NOTICES.txt").read_text(encoding="utf-8")


def test_the_zip_and_the_package_agree(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    with zipfile.ZipFile(build_zip(tmp_path)) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    assert manifest["version"] == project["project"]["version"]
    folders = {
        ".".join(("natural_hand", *path.parts[:-1]))
        for path in shipped_files()
        if path.suffix == ".py"
    }
    assert folders == set(project["tool"]["setuptools"]["packages"])


@pytest.mark.long
@pytest.mark.packaging
@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_pip_gives_the_package_and_the_command(tmp_path, monkeypatch, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if source == "git" and not shutil.which("git"):
        pytest.skip("needs git")
    checkout = tmp_path / "any name-1.0"
    for path in (*shipped_files(), Path("pyproject.toml")):
        (checkout / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, checkout / path)
    if source == "wheel":
        run_python("-m", "pip", "wheel", "--no-deps", "-w", tmp_path, checkout)
        checkout = next(tmp_path.glob("*.whl"))
    elif source == "git":
        for step in (
            "init",
            "add .",
            "-c user.name=Test -c user.email=test@example.org commit -m Test",
        ):
            run("git", *step.split(), cwd=checkout)
        checkout = f"git+{checkout.as_uri()}"

    # The new environment borrows this one's bpy, which is a gigabyte, but not its checkout.
    home = tmp_path / "home"
    run_python("-m", "venv", "--without-pip", home)
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    python = programs / Path(sys.executable).name
    run_python("-m", "pip", "--python", python, "install", "--no-deps", checkout)
    (next(home.rglob("site-packages")) / "borrowed.pth").write_text(
        "\n".join(site.getsitepackages())
    )

    where = run(
        python, "-c", "from natural_hand import api; api.add_hand(); print(api.__file__)", cwd=home
    )
    assert str(home) in where
    for place in ("natural_hand/presets", "natural_hand-*.dist-info/licenses/presets"):
        assert_gives_credit(next(home.rglob(f"{place}/NOTICES.txt")).read_text(encoding="utf-8"))
    run(programs / "natural-hand", "add", "--posture", "FIST", "-o", "fist.blend", cwd=home)
    assert '"rig": "Hand.R"' in run(programs / "natural-hand", "info", "fist.blend", cwd=home)
