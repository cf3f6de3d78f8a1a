"""The zip and the pip package, installed as users install them."""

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
from support import ROOT, SCRIPTS, run, run_python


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


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_pip_gives_the_package_and_the_command(tmp_path, source):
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
    run(programs / "natural-hand", "add", "--posture", "FIST", "-o", "fist.blend", cwd=home)
    assert '"rig": "Hand.R"' in run(programs / "natural-hand", "info", "fist.blend", cwd=home)
