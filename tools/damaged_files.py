"""Give every reader damaged files, and report any that is not read or refused with a message."""

import argparse
import random
import re
import resource
import shutil
import signal
import traceback
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from build import ROOT

from natural_hand import api
from natural_hand.api.reach.targets import read_targets
from natural_hand.presets.strategy_file import read_strategy
from natural_hand.presets.throw_file import read_style
from natural_hand.rig.blender.reach.store import store_of

STORED = ROOT / "tests/stored"


def recording(hand: api.Hand) -> np.ndarray:
    """Return six frames of a hand that drifts."""
    return hand.landmarks() + np.linspace(0, 0.05, 6)[:, None, None]


def _readers(folder: Path) -> dict[str, Callable[[Path], object]]:
    """Return a reader for each of some sound files in a folder."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    landmarks = recording(api.add_hand(skin=False))
    np.save(folder / "take.npy", landmarks)
    header = ",".join(f"{axis}{n}" for n in range(21) for axis in "xyz")
    np.savetxt(
        folder / "take.csv", landmarks.reshape(6, -1), "%.4f", ",", header=header, comments=""
    )
    (folder / "take.json").write_text(str(landmarks.round(4).tolist()))
    (folder / "targets.csv").write_text("name,x (cm),y,z\ncup,20,-0.4,1\nshelf,0,-0.3,2\n")
    bpy.ops.wm.open_mainfile(filepath=str(STORED / "reach_1.blend"))
    body, hand = api.find_body(bpy.data.objects["Body"]), api.add_hand(skin=False)
    (volume,), (entry,) = body.reach_volumes(), store_of(body.rig)["natural_hand_trees"].values()
    (folder / "tree.bin").write_bytes(zlib.decompress(entry["data"]))

    def tree(path: Path) -> None:
        del entry["data"]  # Blender would cut the new bytes to the old length.
        entry["data"] = zlib.compress(path.read_bytes(), 1)
        volume.contains(np.linspace((-1, -1, 0), (1, 0, 2)))

    return dict.fromkeys(("take.npy", "take.csv", "take.json"), api.read_capture) | {
        "posture_1.json": partial(api.import_posture, overwrite=True),
        "profile_1.json": hand.load_profile,
        "bone_map_1.json": api.load_bone_map,
        "body_map_1.json": api.load_body_map,
        "body_profile_1.json": body.load_profile,
        "strategy_1.json": read_strategy,
        "throw_style_1.json": read_style,
        "targets.csv": read_targets,
        "tree.bin": tree,
    }


def _damaged(content: bytes, chance: random.Random) -> bytes:
    junk = (
        b"1e999",
        b"-1",
        b"0",
        b"null",
        b'""',
        b"[]",
        b"{}",
        b"NaN",
        b"9" * 5000,
        b"[" * 9999,
        b"\0",
    )
    words = list(re.finditer(rb'"[^"]*"|[-\d.e]+', content))
    for _ in range(chance.choice((1, 1, 2, 5))):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice((0, 1, 4, 64, len(content)))
        if words and chance.random() < 0.7:
            start, end = chance.choice(words).span()
        new = chance.choice(
            (chance.choice(junk), chance.randbytes(min(end - start, 8)), content[start:end] * 2)
        )
        content = content[:start] + new + content[end:]
    return content


def fuzz(options: argparse.Namespace, folder: Path) -> Iterator[str]:
    """Damaged files for every reader, with ten seconds each and a gigabyte more than now."""

    def too_slow(*_: object) -> None:
        raise TimeoutError

    readers, chance, refused = _readers(folder), random.Random(options.seed), 0
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, resource.RLIM_INFINITY))
    signal.signal(signal.SIGALRM, too_slow)
    for name, read in readers.items():
        read(folder / name)
        content, path = (folder / name).read_bytes(), folder / f"damaged_{name}"
        for number in range(40 * options.runs):
            path.write_bytes(_damaged(content, chance))
            signal.alarm(10)
            try:
                read(path)
            except api.NaturalHandError:
                refused += 1
            except Exception:
                yield f"{name}, case {number}: {traceback.format_exc(limit=-2, chain=False)}"
            signal.alarm(0)
    print(f"{refused} of {40 * options.runs * len(readers)} damaged files were refused")
