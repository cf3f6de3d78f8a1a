"""Use the panels by mouse, and cut the docs' pictures from the screenshots.

It needs ``NATURAL_HAND_BLENDER``, ImageMagick and the shared characters, as those tests do.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np
from build import ROOT

CUTS = {
    "acting_panel": ("acting_10_put_down", 1000, 700),
    "anatomy": ("anatomy", 940, 600),
    "body_panel": ("body", 800, 820),
    "bone_map": ("bone_map", 800, 600),
    "carry_panel": ("carry", 900, 620),
    "catch_panel": ("catch", 1100, 620),
    "game_panel": ("game_03_two_hands", 900, 780),
    "grip_panel": ("two_hands", 900, 630),
    "last_throw": ("catch_06_bounce", 1250, 620),
    "library": ("library", 900, 710),
    "markers": ("bare_markers", 1100, 620),
    "moves_panel": ("moves", 980, 640),
    "panel": ("pose_mode", 900, 820),
    "similar": ("similar", 900, 820),
    "throw_panel": ("preview", 1120, 560),
    "volumes": ("volumes", 980, 640),
}
"""Each picture's screenshot, and its size from the top right corner of the sidebar."""
_RIGHT, _TOP = 1320, 82


def cut(folder: Path) -> None:
    """Write the pictures from a folder of screenshots."""
    for name, (shot, width, height) in CUTS.items():
        whole = bpy.data.images.load(str(folder / f"{shot}.png"))
        pixels = np.reshape(whole.pixels[:], (*whole.size[:][::-1], 4))
        image = bpy.data.images.new(name, width, height)
        image.pixels = pixels[-_TOP - height : -_TOP, _RIGHT - width : _RIGHT].ravel()
        image.scale(round(0.8 * width), round(0.8 * height))
        image.file_format = "JPEG"
        image.save(filepath=str(ROOT / "docs/pictures" / f"{name}.jpg"), quality=80)


def main() -> None:
    """Take the screenshots, unless a folder has them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="from NATURAL_HAND_PICTURES")
    given = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as folder:
        if given is None:
            tests = [sys.executable, "-m", "pytest", "-q", "--long"]
            tests += ["-k", "by_mouse"]
            subprocess.run(tests, env=os.environ | {"NATURAL_HAND_PICTURES": folder}, check=True)
        cut(given or Path(folder))


if __name__ == "__main__":
    main()
