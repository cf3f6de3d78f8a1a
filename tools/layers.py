"""Check that imports point one way, and that only the outer layers know Blender."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

from build import ROOT, shipped_files

LAYERS = (
    ("",),
    ("panels",),
    ("operators", "cli"),
    ("commands",),
    ("api",),
    ("presets", "rig.blender"),
    ("rig.motion", "rig.capture"),
    ("rig.solvers", "rig.skin"),
    ("rig.anatomy",),
    ("rig.kinematics",),
    ("rig.errors", "rig.work", "rig"),
)
"""A part may import itself and the rows below its own. The empty name is the root package."""
KNOW_BLENDER = {"", "panels", "operators", "cli", "commands", "api", "rig.blender"}
BLENDER_MODULES = {"blf", "bmesh", "bpy", "bpy_extras", "gpu", "gpu_extras", "mathutils"}
_DEPTH = {part: depth for depth, row in enumerate(LAYERS) for part in row}


def part_of(module: tuple[str, ...]) -> str:
    """Return the part that a module belongs to."""
    return next(name for size in (2, 1, 0) if (name := ".".join(module[:size])) in _DEPTH)


def faults(path: Path, source: str) -> Iterator[str]:
    """Yield what is wrong with the imports of one file, whose path is relative to the root."""
    own = part_of(path.with_suffix("").parts)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.parts[: -node.level] + tuple(
                node.module.split(".") if node.module else ()
            )
            for other in {part_of((*package, alias.name)) for alias in node.names}:
                if other != own and _DEPTH[other] <= _DEPTH[own]:
                    yield f"{path}:{node.lineno}: {own} may not import {other}"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [each.name for each in node.names]
            )
            allowed = {
                "numpy",
                *sys.stdlib_module_names,
                *(BLENDER_MODULES if own in KNOW_BLENDER else ()),
            }
            for name in {name.partition(".")[0] for name in names} - allowed:
                yield f"{path}:{node.lineno}: {own} may not import {name}"


def main() -> int:
    """Check every shipped module."""
    modules = [path for path in shipped_files() if path.suffix == ".py"]
    found = [
        fault
        for path in modules
        for fault in faults(path, (ROOT / path).read_text(encoding="utf-8"))
    ]
    print("\n".join(found) or f"Imports point one way in {len(modules)} modules")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
