"""Write the installable zip. It needs no Blender: ``python3 tools/build.py [FOLDER]``."""

import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOP_FILES = (
    "blender_manifest.toml",
    "__init__.py",
    "cli.py",
    "commands.py",
    "LICENSE",
    "README.md",
)
PACKAGES = ("api", "operators", "panels", "presets", "rig")
SUFFIXES = (".py", ".json", ".png", ".txt")


def shipped_files() -> list[Path]:
    """Return the files of the extension, relative to the root."""
    found = (path for package in PACKAGES for path in sorted((ROOT / package).rglob("*")))
    inner = (path.relative_to(ROOT) for path in found if path.suffix in SUFFIXES)
    return [*map(Path, TOP_FILES), *inner]


def build_zip(folder: Path) -> Path:
    """Write the extension into a folder, and return its path."""
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{manifest['id']}-{manifest['version']}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in shipped_files():
            archive.write(ROOT / path, path.as_posix())
    return target


if __name__ == "__main__":
    print(build_zip(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "out"))
