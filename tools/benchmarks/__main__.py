"""Run the benchmarks: ``python3 tools/run.py benchmark [PART ...]``. Exits with 1 on a miss."""

import argparse
import importlib
import os
import sys

import bpy

PARTS = ("rig", "posing", "characters", "capture", "grip", "body", "reach", "throw", "moves")
PARTS += ("untangle", "life", "rooms", "catch", "export", "bare_hands", "growth")


def main() -> int:
    """Run the parts that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    print(f"Blender {bpy.app.version_string}")
    results = [
        held for part in parts for held in importlib.import_module(f"benchmarks.{part}").run()
    ]
    print("Every target holds" if all(results) else "A target is MISSED")
    return int(not all(results))


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # Blender can crash at exit once Rigify has run.
