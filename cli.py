"""The ``natural-hand`` command, which is also ``blender --command natural_hand``.

Blender is imported late, so that ``--help`` is quick and a missing Blender gets a plain message.
"""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from .rig.errors import NaturalHandError, NaturalHandWarning


def main(arguments: Sequence[str] | None = None, *, program: str = "natural-hand") -> int:
    """Run one command. Return 0, or 1 after a message; bad usage exits with 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack a name's letters.
            stream.reconfigure(errors="backslashreplace")
    options = parser(program).parse_args(arguments)
    try:
        import bpy  # noqa: F401
    except ImportError as error:
        print(
            f"{program}: cannot load Blender's bpy module ({error}). It needs Python 3.11 or 3.13, "
            "and on Linux the system libraries that the README lists.",
            file=sys.stderr,
        )
        return 1
    from . import commands

    def show(message: Warning | str, *_: object, **__: object) -> None:
        print(f"{program}: warning: {message}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", NaturalHandWarning)
            warnings.showwarning = show
            getattr(commands, options.run)(options)
    except NaturalHandError as error:
        print(f"{program}: {error}", file=sys.stderr)
        return 1
    return 0


def run_in_blender(arguments: list[str]) -> int:
    """Run one command for ``blender --command``, which wants a status and no exit."""
    try:
        return main(arguments, program="blender --command natural_hand")
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        sys.stdout.flush()


def parser(program: str) -> argparse.ArgumentParser:
    """Return the parser of all commands."""
    whole = argparse.ArgumentParser(
        prog=program,
        description="Add or attach natural hands, pose and key them, and deliver them.",
    )
    commands = whole.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("postures", help="list the postures").set_defaults(run="postures")

    add = commands.add_parser("add", help="add a hand to a new or an existing file")
    add.add_argument("file", nargs="?", type=Path, help="a .blend file; default: an empty scene")
    add.add_argument("--side", type=str.upper, default="R", help="L or R; default: R")
    add.add_argument("--length", type=float, default=0.19, help="in metres; default: 0.19")
    add.add_argument("--breadth", type=float, help="in metres; default: in proportion")
    add.add_argument("--no-skin", action="store_true", help="add the rig alone")
    add.add_argument("--hinges", action="store_true", help="use plain single-axis joints")
    add.set_defaults(run="add")

    attach = commands.add_parser("attach", help="put natural hands on a character")
    attach.add_argument("file", type=Path, help="a .blend, .glb, .gltf, .vrm, .fbx or .bvh file")
    attach.add_argument("--rig", help="the armature's name, if there are several")
    attach.add_argument("--map", type=Path, help="a bone map; default: recognise the bones")
    attach.add_argument("--save-map", type=Path, help="write the bone map that was used")
    attach.add_argument("--inside", action="store_true", help="build into the character's armature")
    attach.set_defaults(run="attach")

    rig = commands.add_parser("rig", help="rig the hands of a mesh that has no finger bones")
    unrig = commands.add_parser("unrig", help="remove what the rig command or Rig Hand added")
    rig.add_argument(
        "file", type=Path, help="a .blend, .glb, .gltf, .vrm, .fbx, .obj, .stl or .ply"
    )
    rig.add_argument(
        "--near", type=float, nargs=3, metavar=("X", "Y", "Z"), help="only the hand at this point"
    )
    rig.add_argument("--flip", action="store_true", help="take the other face as the palm")
    rig.set_defaults(run="rig", take_over=False)
    unrig.add_argument("file", type=Path, help="a .blend file")
    unrig.set_defaults(run="unrig")
    for command in (rig, unrig):
        command.add_argument(
            "--object", action="append", help="a mesh or an armature; may be repeated; default: all"
        )

    bake = commands.add_parser("bake", help="turn a file's hands into plain keys")
    export = commands.add_parser("export", help="write clips as .glb, .gltf or .fbx")
    bake.add_argument("file", type=Path, help="a .blend file")
    bake.set_defaults(run="bake")
    export.add_argument(
        "file",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="characters; for several, -o is a folder",
    )
    export.add_argument(
        "--format", choices=("glb", "gltf", "fbx"), type=str.lower, help="in a folder; default: glb"
    )
    export.add_argument("--rate", type=float, help="keys a second; default: the scene's")
    export.add_argument("--from-zero", action="store_true", help="start a single clip at 0 s too")
    export.add_argument("--grip", metavar="PROP", help="hold this object, or a model's file")
    export.add_argument("--side", type=str.upper, help="of the hand that grips; default: R")
    export.add_argument(
        "--life", type=float, nargs="?", const=1.0, metavar="AMOUNT", help="add life; default: 1"
    )
    export.add_argument("--untangle", action="store_true", help="untangle the fingers")
    export.set_defaults(run="export")
    for command in (bake, export):
        command.add_argument("--rig", help="the armature's name, if several have hands")
        command.add_argument(
            "--frames", type=float, nargs=2, metavar=("FIRST", "LAST"), help="default: as keyed"
        )
        command.add_argument("--step", type=float, default=1.0, help="in frames; default: 1")
        command.add_argument(
            "--error", type=float, default=0.0, help="drop keys within this many metres"
        )
        command.add_argument(
            "--action", action="append", help="take this action on its own; may be repeated"
        )
        command.add_argument("--copy", action="store_true", help="use a deform-only skeleton")

    fit = commands.add_parser("fit", help="fit a recorded hand, and key it in a .blend file")
    fit.add_argument("capture", type=Path, help="a .csv, .json or .npy recording")
    fit.add_argument("--onto", type=Path, help="a .blend file with hands; default: new hands")
    fit.add_argument("--rig", help="the armature's name, if several have hands")
    fit.add_argument("--start", type=float, default=1.0, help="the first frame; default: 1")
    fit.add_argument("--axes", type=int, default=20, help="12 or 20; default: 20")
    fit.add_argument("--smoothing", type=float, default=0.5, help="from 0 to 1; default: 0.5")
    fit.add_argument("--error", type=float, default=0.002, help="of key reduction, in metres")
    fit.add_argument("--wrist", action="store_true", help="key the wrist's motion too")
    fit.add_argument("--calibrate", action="store_true", help="take the person's proportions")
    fit.set_defaults(run="fit")
    compare = commands.add_parser("compare", help="print how far apart postures or recordings are")
    compare.add_argument("items", nargs="+", metavar="ITEM", help="a posture's name or a file")
    compare.add_argument("--metric", default="POSITIONS", help="or ROTATION, EULER or PAPER")
    compare.add_argument("--no-warp", action="store_true", help="compare frame by frame")
    compare.add_argument("--active", action="store_true", help="compare only the active phases")
    compare.add_argument("-o", "--output", type=Path, help="also write a .csv or .svg table")
    compare.add_argument("--overwrite", action="store_true", help="replace an existing output")
    compare.set_defaults(run="compare")
    for command in (fit, compare):
        command.add_argument("--side", type=str.upper, help="L or R; default: detected")
        command.add_argument(
            "--units", type=str.upper, help="M, CM, MM or IMAGE; default: detected"
        )
        command.add_argument("--up", type=str.upper, help="Z, Y or -Y, as in --up=-Y")
        command.add_argument("--rate", type=float, help="frames a second; default: the file's")
        command.add_argument("--aspect", type=float, help="an image's width over its height")

    reach = commands.add_parser("reach", help="report on targets, or write reachable volumes")
    reach.add_argument("file", nargs="?", type=Path, help="a body or a character; default: ours")
    reach.add_argument("--rig", help="the armature's name, if there are several")
    reach.add_argument("--stature", type=float, default=1.75, help="of our mannequin, in metres")
    reach.add_argument("--targets", type=Path, help="a table with x, y and z, for a .csv report")
    reach.add_argument("--side", type=str.upper, default="R", help="L or R; default: R")
    reach.add_argument("--part", default="HAND", help="the part that reaches; default: HAND")
    reach.add_argument("--seat", type=float, help="sit on a seat this many metres high")
    reach.add_argument("--strategy", help="use only this one; default: all that are on")
    reach.add_argument("--cell", type=float, help="of the volumes, in metres; default: about 0.04")
    reach.add_argument("--furniture", action="store_true", help="respect the visible meshes")
    reach.set_defaults(run="reach")

    throw = commands.add_parser("throw", help="key a throw of a ball at a target")
    throw.add_argument("file", type=Path, help="a .blend file with a body and a ball")
    throw.add_argument("--rig", help="the armature's name, if there are several")
    throw.add_argument("--ball", required=True, help="the name of the object to throw")
    throw.add_argument("--target", type=float, nargs=3, required=True, metavar=("X", "Y", "Z"))
    throw.add_argument("--frame", type=float, required=True, help="of the release")
    throw.add_argument("--side", type=str.upper, default="R", help="L or R; default: R")
    throw.add_argument("--upper", default="MIDDLE", help="a style's name or file, or AUTO")
    throw.add_argument("--lower", help="the same for the legs; default: as suits the arm")
    throw.add_argument("--speed", type=float, help="in m/s; default: 22, or as suits a toss")
    throw.add_argument("--flight-time", type=float, help="in seconds, in place of the speed")
    throw.add_argument("--arc", default="FLAT", help="FLAT or HIGH; default: FLAT")
    throw.add_argument("--drag", type=float, default=0.0, help="the coefficient; default: 0")
    throw.add_argument("--using", default="AUTO", help="ARM, UPPER_BODY or BODY; default: AUTO")
    throw.add_argument(
        "--stay",
        action=argparse.BooleanOptionalAction,
        help="keep the last pose, or ease back; default: ease back into other animation",
    )
    throw.add_argument("--dense", action="store_true", help="key every frame, not a few poses")
    throw.add_argument("--landing", help="STOP, BOUNCE, STICK or RIGID_BODY; default: by the style")
    throw.add_argument("--bounciness", type=float, help="from 0 to 1; default: 0.6 for a ball")
    throw.add_argument("--friction", type=float, default=0.5, help="from 0 to 2; default: 0.5")
    throw.set_defaults(run="throw")

    pose = commands.add_parser("pose", help="pose a hand in a file, and key it")
    pose.set_defaults(run="pose")
    info = commands.add_parser("info", help="print each hand's angles and landmarks as JSON")
    info.set_defaults(run="info")
    for command in (pose, info):
        command.add_argument("file", type=Path, help="a .blend file")
        command.add_argument("--rig", help="the armature's name, if several have hands")
        command.add_argument("--side", type=str.upper, help="L, R or BOTH, if the file has both")
    for command in (attach, pose):
        command.add_argument("--take-over", action="store_true", help="override animated fingers")
    info.add_argument("--frame", type=float, help="default: the file's current frame")

    for command in (add, attach, rig, pose):
        command.add_argument("--posture", help="a name from the postures command")
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME=DEGREES",
            help="a parameter or an offset, on top of the posture; may be repeated",
        )
        command.add_argument("--frame", type=float, help="key the pose at this frame")
    for command in (add, attach, rig, unrig, pose, bake, export, fit, reach, throw):
        command.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
        command.add_argument("--overwrite", action="store_true", help="replace an existing output")
    return whole
