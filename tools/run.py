"""Set up what a task needs, then run it. Any Python 3.8 or later can start this file.

Each version of Blender gets its own environment under ``.environments``, of about 1 GB.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLENDERS = {
    "4.5": ("3.11", "bpy==4.5.18"),
    "5.2": ("3.13", "bpy==5.2.6"),
    "4.2": ("3.11", "bpy==4.2.23"),
    "5.3": ("3.13", "bpy==5.3.1"),
}
"""The Python and the wheel of each version. The default is the first whose Python is installed."""
TESTERS = ("pytest==9.2.0", "pytest-xdist==3.9.0", "hypothesis==6.177.3")
PARALLEL = ("-n", "auto", "--maxprocesses", "8", "--dist", "worksteal")
"""Each worker takes a run of neighbouring tests, which share caches. A later ``-n 0`` wins."""
LINTERS = ("ruff==0.17.8", "mypy==2.5.0", "fake-bpy-module-4.5==20260730", "numpy==2.3.5")
DEBIAN_LIBRARIES = "libgl1 libsm6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1"
SCRIPTS = {
    "demo": ("demo", "write the zip, a posed hand and an acting shot into out"),
    "benchmark": ("benchmarks", "measure speed against its targets"),
    "thumbnails": ("make_presets.thumbnails", "draw the thumbnails of the shipped postures"),
    "accuracy": ("figures.accuracy", "measure the fit and the metrics on the shared recordings"),
    "alphabet": ("make_presets.alphabet", "write the ASL postures from the shared recordings"),
    "characters": (
        "figures.characters",
        "draw natural hands on the shared characters, on one sheet",
    ),
    "bodies": ("figures.bodies", "draw the mannequins and the shared characters in four poses"),
    "bare_hands": ("figures.bare_hands", "rig meshes that have no bones, draw and measure them"),
    "segments": ("figures.segments", "rig the MakeHuman character from 15 parts, and draw it"),
    "grips": ("figures.grips", "draw hands gripping props on one sheet, and print their figures"),
    "handles": ("figures.handles", "draw real props in one hand and in two, and score the grips"),
    "reaches": (
        "figures.reaches",
        "draw each strategy of reaching, and compare reach with real people's",
    ),
    "takes": ("figures.takes", "replay the recorded reaches, and draw some beside ours"),
    "throws": (
        "figures.throws",
        "draw the styles of throwing, measure them, and learn the shared pitch",
    ),
    "moves": ("figures.moves", "draw film strips of a reach and a throw over walks and runs"),
    "rooms": ("figures.rooms", "draw film strips of shots among furniture"),
    "shots": ("figures.shots", "draw every frame of a shot that was made by mouse, and its pops"),
    "tangles": ("figures.tangles", "measure the skin in the motions between all shipped postures"),
    "life": ("figures.life", "measure living fingers against real ones, and draw them"),
    "pins": ("figures.pins", "draw pinned and resting hands, and print how far they slide"),
    "throw_styles": ("make_presets.throw_styles", "write the shipped styles of throwing"),
    "toss_styles": ("make_presets.toss_styles", "learn and write the shipped tosses"),
    "tosses": ("figures.tosses", "draw games of catch beside the recorded one, and measure them"),
    "stress": (
        "stress",
        "use the add-on carelessly: sessions, modes, readers, crowd, shots or ensemble",
    ),
    "screenshots": (
        "figures.screenshots",
        "cut the docs' pictures of the panels from the tests by mouse",
    ),
    "interface": ("interface", "print the public interface"),
    "pictures": ("figures.pictures", "render the pictures of the docs, and print their figures"),
}
"""The module under ``tools`` that each task starts, and what it does."""


def say(message: str) -> None:
    """Show progress."""
    print(f"==> {message}", flush=True)


def find_python(version: str) -> str | None:
    """Return an interpreter of one minor version, from the PATH, pyenv or Windows' launcher."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    commands = [[sys.executable], [f"python{version}"], ["py", f"-{version}"]]
    commands += [[str(path)] for path in sorted(pyenv.glob(f"versions/{version}.*/bin/python"))]
    probe = "import sys; print('%d.%d' % sys.version_info[:2]); print(sys.executable)"
    for command in commands:
        if shutil.which(command[0]):
            lines = subprocess.run(
                [*command, "-c", probe], capture_output=True, text=True
            ).stdout.splitlines()
            if lines[:1] == [version]:
                return lines[1]
    return None


def environment(name: str, python: str, requirements: list[str]) -> Path:
    """Return the interpreter of an environment, which is made anew if it is absent or stale."""
    folder = ROOT / ".environments" / name
    interpreter = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = folder / "installed.txt", "\n".join([str(ROOT), *requirements])
    if interpreter.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return interpreter
    say(f"Installing {' '.join(requirements)} (once)")
    if subprocess.run([python, "-m", "venv", "--clear", str(folder)]).returncode:
        sys.exit(f"{python} cannot make an environment. On Debian or Ubuntu, install python3-venv.")
    if subprocess.run(
        [str(interpreter), "-m", "pip", "install", *requirements], cwd=ROOT
    ).returncode:
        sys.exit("pip could not install these; its reason is above.")
    stamp.write_text(wanted, encoding="utf-8")
    return interpreter


def choose_blender(asked: str | None) -> tuple[str, str]:
    """Return a version of Blender and the Python for it, or say which Python is missing."""
    versions = [asked] if asked else list(BLENDERS)[:2]
    for version in versions:
        python = find_python(BLENDERS[version][0])
        if python:
            return version, python
    needs = " or ".join(f"{BLENDERS[version][0]} (for Blender {version})" for version in versions)
    sys.exit(
        f"Python {needs} is missing. Blender's module runs on no other. Install it and try again."
    )


def blender_python(asked: str | None) -> Path:
    """Return an interpreter that has bpy and this checkout, or say which library is missing."""
    version, python = choose_blender(asked)
    interpreter = environment(
        f"blender-{version}", python, [BLENDERS[version][1], *TESTERS, "-e", "."]
    )
    probe = subprocess.run([str(interpreter), "-c", "import bpy"], capture_output=True, text=True)
    if probe.returncode:
        sys.exit(explain_import_failure(probe.stderr))
    say(f"Blender {version}")
    return interpreter


def explain_import_failure(errors: str) -> str:
    """Turn the traceback of ``import bpy`` into advice."""
    missing = re.search(r"(\S+\.so[.\d]*): cannot open shared object", errors)
    if not missing:
        return f"Blender's module does not load:\n{errors}"
    return (
        f"Blender needs the system library {missing[1]}, which is missing. On Debian or Ubuntu:\n"
        f"  sudo apt-get install {DEBIAN_LIBRARIES}"
    )


def lint() -> int:
    """Run ruff on everything, strict mypy on the source, and the check of the import layers."""
    python = str(environment("lint", choose_blender(None)[1], list(LINTERS)))
    statuses = [
        subprocess.run([python, *arguments], cwd=ROOT).returncode
        for arguments in (
            ["-m", "ruff", "check"],
            ["-m", "ruff", "format", "--check"],
            ["tools/layers.py"],
        )
    ]
    with (
        tempfile.TemporaryDirectory() as folder
    ):  # mypy wants the package's folder to bear its name.
        others = shutil.ignore_patterns(
            ".*", "*.egg-info", "build", "dist", "docs", "out", "tests", "tools"
        )
        shutil.copytree(ROOT, Path(folder) / "natural_hand", ignore=others)
        mypy = [python, "-m", "mypy", "--config-file", str(ROOT / "pyproject.toml"), "natural_hand"]
        statuses.append(subprocess.run(mypy, cwd=folder).returncode)
    return int(any(statuses))


def main() -> int:
    """Run the task that the command line names."""
    tasks = {
        "test": "run the quick tests, or all with --long; other arguments go to pytest",
        "lint": "check style, types and layers",
    }
    tasks.update({name: about for name, (_, about) in SCRIPTS.items()})
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "task", choices=tasks, help="; ".join(f"{k}: {v}" for k, v in tasks.items())
    )
    parser.add_argument("--blender", choices=sorted(BLENDERS), help="default: 4.5, or else 5.2")
    options, rest = parser.parse_known_args()
    if options.task == "lint":
        return lint()
    module = ["pytest", *PARALLEL] if options.task == "test" else [SCRIPTS[options.task][0]]
    paths = filter(None, (str(ROOT / "tools"), os.environ.get("PYTHONPATH")))
    return subprocess.run(
        [str(blender_python(options.blender)), "-m", *module, *rest],
        cwd=ROOT,
        env=dict(os.environ, PYTHONPATH=os.pathsep.join(paths)),
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
