"""Check that imports point one way, front ends ask ``api``, and only outer layers know Blender."""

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
SUBJECTS = {
    "panels": (("state",), ("reach", "throw", "moves"), ("body",), ("hand", "grip"), ("library",)),
    "operators": (
        ("moves",),
        ("reach", "throw"),
        ("body",),
        ("hand", "library", "grip", "export"),
    ),
    "api": (
        ("interface",),
        ("exporting", "bare"),
        ("body",),
        ("throw",),
        ("handling",),
        ("reach",),
        ("hand",),
        ("library", "grip"),
        ("moves",),
    ),
    "rig.blender": (
        ("exporting", "bare"),
        ("reach",),
        ("body", "moves"),
        ("props",),
        ("character",),
        ("hand",),
        ("builders",),
        ("animation", "meshes"),
    ),
    "rig.motion": (("throw",), ("hand", "reach")),
    "rig.solvers": (("grip", "reach"), ("hand", "body")),
    "rig.skin": (("bare",), ("hand", "body", "segmented")),
    "rig.anatomy": (("recognition",), ("body",), ("hand",)),
}
"""The same rule inside a part, for its folders and modules. Every folder must be listed.

Modules that are not listed are shared, and lie below all rows. The part's own ``__init__`` lies
above them. Every ``interface.py`` of ``api`` counts as "interface", whichever folder holds it.
"""
FRONT_ENDS = {"panels", "operators", "cli", "commands"}
"""These see only the public names of ``api`` and its interface modules, and none of the next."""
BEHIND_API = {"rig.blender", "rig.solvers"}
KEY_WRITERS = {"keyframe_insert", "keyframe_delete", "keyframe_points"}
"""Blender's own means of writing keys, which a front end could use without any import."""
KNOW_BLENDER = {"", "panels", "operators", "cli", "commands", "api", "rig.blender"}
BLENDER_MODULES = {"blf", "bmesh", "bpy", "bpy_extras", "gpu", "gpu_extras", "mathutils"}
BLENDER_MODULES |= {"io_scene_fbx"}
_DEPTH = {part: depth for depth, row in enumerate(LAYERS) for part in row}


def part_of(module: tuple[str, ...]) -> str:
    """Return the part that a module belongs to."""
    return next(name for size in (2, 1, 0) if (name := ".".join(module[:size])) in _DEPTH)


def _inside(module: tuple[str, ...]) -> tuple[str, ...]:
    """Return the rest of a module's name, after that of its part."""
    part = part_of(module)
    return module[len(part.split(".")) :] if part else module


def _subject_of(module: tuple[str, ...]) -> tuple[int, str]:
    """Return the row and the name of a module's subject inside its part."""
    part, inside = part_of(module), _inside(module)
    if inside in ((), ("__init__",)):
        return -1, "__init__"
    name = "interface" if part == "api" and "interface" in inside[:2] else inside[0]
    rows = SUBJECTS.get(part, ())
    return next(((n, name) for n, row in enumerate(rows) if name in row), (len(rows), ""))


def _is_offered(name: tuple[str, ...]) -> bool:
    """Whether something in ``api`` is the package itself, a public name, or of an interface."""
    if len(name) == 1 or _subject_of(name)[1] == "interface":
        return True
    path = ROOT.joinpath(*name)
    return len(name) == 2 and not (path.is_dir() or path.with_suffix(".py").is_file())


def _refusal(module: tuple[str, ...], imported: tuple[str, ...]) -> str | None:
    """Return why a module may not import one of our modules or names, if it may not."""
    own, other = part_of(module), part_of(imported)
    if other == own:
        (own_row, own_subject), (row, subject) = _subject_of(module), _subject_of(imported)
        if subject != own_subject and row <= own_row:
            return f"{own}.{own_subject or _inside(module)[0]} may not import {own}.{subject}"
    elif _DEPTH[other] <= _DEPTH[own]:
        return f"{own} may not import {other}"
    elif own in FRONT_ENDS and other in BEHIND_API:
        return f"{own} may not import {other}: ask an interface module of api"
    elif own in FRONT_ENDS and other == "api" and not _is_offered(imported):
        return f"{own} may not import {'.'.join(imported[:3])}: ask an interface module of api"
    return None


def faults(path: Path, source: str) -> Iterator[str]:
    """Yield what is wrong with the imports of one file, whose path is relative to the root."""
    module = path.with_suffix("").parts
    own, inside = part_of(module), _inside(module)
    if len(inside) > 1 and not any(inside[0] in row for row in SUBJECTS.get(own, ())):
        yield f"{path}:1: the folder {inside[0]} has no place in tools/layers.py"
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in KEY_WRITERS and own in FRONT_ENDS:
            yield f"{path}:{node.lineno}: {own} may not write keys: ask an interface module of api"
        elif isinstance(node, ast.ImportFrom) and node.level:
            package = path.parts[: -node.level] + tuple(
                node.module.split(".") if node.module else ()
            )
            refusals = {_refusal(module, (*package, alias.name)) for alias in node.names}
            for refusal in sorted(filter(None, refusals)):
                yield f"{path}:{node.lineno}: {refusal}"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [each.name for each in node.names]
            )
            allowed = {
                "numpy",
                "charset_normalizer",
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
