"""The ``natural-hand`` command, which is also ``blender --command natural_hand``.

Blender is imported late, so that ``--help`` is quick and a missing Blender gets a plain message.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from math import degrees, radians
from pathlib import Path
from typing import TYPE_CHECKING

from .rig.errors import BadValueError, NaturalHandError, brief

if TYPE_CHECKING:
    from .api import Hand


def main(arguments: Sequence[str] | None = None, *, program: str = "natural-hand") -> int:
    """Run one command. Return 0, or 1 after a message; bad usage exits with 2."""
    options = _parser(program).parse_args(arguments)
    try:
        import bpy  # noqa: F401
    except ImportError as error:
        print(
            f"{program}: cannot load Blender's bpy module ({error}). It needs Python 3.11 or 3.13, "
            "and on Linux the system libraries that the README lists.",
            file=sys.stderr,
        )
        return 1
    try:
        options.run(options)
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


def _parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description="Add, pose and key natural hands.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("postures", help="list the postures").set_defaults(run=_postures)

    add = commands.add_parser("add", help="add a hand to a new or an existing file")
    add.add_argument("file", nargs="?", type=Path, help="a .blend file; default: an empty scene")
    add.add_argument("--side", type=str.upper, default="R", help="L or R; default: R")
    add.add_argument("--length", type=float, default=0.19, help="in metres; default: 0.19")
    add.add_argument("--breadth", type=float, help="in metres; default: in proportion")
    add.add_argument("--no-skin", action="store_true", help="add the rig alone")
    add.add_argument("--hinges", action="store_true", help="use plain single-axis joints")
    add.set_defaults(run=_add)

    pose = commands.add_parser("pose", help="pose a hand in a file, and key it")
    pose.set_defaults(run=_pose)
    info = commands.add_parser("info", help="print each hand's angles and landmarks as JSON")
    info.set_defaults(run=_info)
    for command in (pose, info):
        command.add_argument("file", type=Path, help="a .blend file")
        command.add_argument("--rig", help="the armature's name, if several have hands")
        command.add_argument("--side", type=str.upper, help="L or R, if the file has both")
    info.add_argument("--frame", type=float, help="default: the file's current frame")

    for command in (add, pose):
        command.add_argument("--posture", help="a name from the postures command")
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME=DEGREES",
            help="a parameter or an offset, on top of the posture; may be repeated",
        )
        command.add_argument("--frame", type=float, help="key the pose at this frame")
        command.add_argument("-o", "--output", type=Path, required=True, help="the file to write")
        command.add_argument("--overwrite", action="store_true", help="replace an existing output")
    return parser


def _postures(options: argparse.Namespace) -> None:
    from . import api

    print("\n".join(api.postures()))


def _add(options: argparse.Namespace) -> None:
    from . import api
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    files.open_blend(options.file)
    hand = api.add_hand(
        side=options.side,
        length=options.length,
        breadth=options.breadth,
        skin=not options.no_skin,
        hinges=options.hinges,
    )
    _pose_and_save(hand, options)


def _pose(options: argparse.Namespace) -> None:
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    hands = _open_hands(options)
    if len(hands) > 1:
        names = ", ".join(f"'{hand.rig.name}' ({hand.side})" for hand in hands)
        raise BadValueError(f"{options.file} has several hands. Use --rig or --side: {names}")
    _pose_and_save(hands[0], options)


def _info(options: argparse.Namespace) -> None:
    report = [
        {
            "rig": hand.rig.name,
            "side": hand.side,
            "degrees": {name: round(degrees(value), 3) for name, value in hand.pose.values.items()},
            "landmarks": hand.landmarks().round(6).tolist(),
        }
        for hand in _open_hands(options)
    ]
    print(json.dumps(report))


def _open_hands(options: argparse.Namespace) -> list["Hand"]:
    from .api import files

    files.open_blend(options.file)
    if options.frame is not None:
        files.go_to_frame(options.frame)
    return files.scene_hands(rig=options.rig, side=options.side)


def _pose_and_save(hand: "Hand", options: argparse.Namespace) -> None:
    from .api import files
    from .api.hand import is_keyed

    if options.posture is not None:
        hand.apply_posture(options.posture)
    hand.set_parameters(**dict(map(_setting, options.set)))
    if options.frame is not None:
        hand.insert_keys(options.frame)
    elif is_keyed(hand):
        raise BadValueError(f"'{hand.rig.name}' has keys that would hide this pose. Give --frame.")
    files.save_blend(options.output)
    print(f"Wrote {options.output}")


def _setting(text: str) -> tuple[str, float]:
    name, _, angle = text.partition("=")
    try:
        return name.strip(), radians(float(angle))
    except ValueError:
        raise BadValueError(f"--set takes NAME=DEGREES, not {brief(text)}") from None
