"""The ``natural-hand`` command, which is also ``blender --command natural_hand``.

Blender is imported late, so that ``--help`` is quick and a missing Blender gets a plain message.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from math import degrees, isnan, radians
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
    parser = argparse.ArgumentParser(
        prog=program,
        description="Add or attach natural hands, pose and key them, and deliver them.",
    )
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

    attach = commands.add_parser("attach", help="put natural hands on a character")
    attach.add_argument("file", type=Path, help="a .blend, .glb, .gltf, .vrm, .fbx or .bvh file")
    attach.add_argument("--rig", help="the armature's name, if there are several")
    attach.add_argument("--map", type=Path, help="a bone map; default: recognise the bones")
    attach.add_argument("--save-map", type=Path, help="write the bone map that was used")
    attach.set_defaults(run=_attach)

    bake = commands.add_parser("bake", help="turn a file's hands into plain keys")
    export = commands.add_parser("export", help="bake, and write .glb, .gltf or .fbx")
    for command in (bake, export):
        command.add_argument("file", type=Path, help="a .blend file")
        command.add_argument("--rig", help="the armature's name, if several have hands")
        command.add_argument(
            "--frames", type=float, nargs=2, metavar=("FIRST", "LAST"), help="default: as keyed"
        )
        command.add_argument("--step", type=float, default=1.0, help="in frames; default: 1")
        command.add_argument(
            "--error", type=float, default=0.0, help="drop keys within this many metres"
        )
        command.add_argument(
            "--action", action="append", help="bake this action on its own; may be repeated"
        )
        command.add_argument("--copy", action="store_true", help="use a deform-only skeleton")
        command.set_defaults(run=_bake, exports=command is export)

    pose = commands.add_parser("pose", help="pose a hand in a file, and key it")
    pose.set_defaults(run=_pose)
    info = commands.add_parser("info", help="print each hand's angles and landmarks as JSON")
    info.set_defaults(run=_info)
    for command in (pose, info):
        command.add_argument("file", type=Path, help="a .blend file")
        command.add_argument("--rig", help="the armature's name, if several have hands")
        command.add_argument("--side", type=str.upper, help="L, R or BOTH, if the file has both")
    for command in (attach, pose):
        command.add_argument("--take-over", action="store_true", help="override animated fingers")
    info.add_argument("--frame", type=float, help="default: the file's current frame")

    for command in (add, attach, pose):
        command.add_argument("--posture", help="a name from the postures command")
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="NAME=DEGREES",
            help="a parameter or an offset, on top of the posture; may be repeated",
        )
        command.add_argument("--frame", type=float, help="key the pose at this frame")
    for command in (add, attach, pose, bake, export):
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
    files.open_scene(options.file)
    hand = api.add_hand(
        side=options.side,
        length=options.length,
        breadth=options.breadth,
        skin=not options.no_skin,
        hinges=options.hinges,
    )
    _pose_and_save([hand], options)


def _attach(options: argparse.Namespace) -> None:
    from . import api
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    if options.save_map:
        files.check_output(options.save_map, overwrite=options.overwrite, kinds=(".json",))
    bone_map = api.load_bone_map(options.map) if options.map else None
    files.open_scene(options.file)
    character = files.scene_character(options.rig)
    hands = list(api.attach_hands(character, bone_map=bone_map).values())
    for hand in hands:
        if options.take_over:
            hand.take_over()
        note = "" if hand.influence else ", with no influence: its fingers are animated"
        print(f"Attached hand {hand.side} to '{character.name}'{note}")
    _pose_and_save(hands, options)
    if options.save_map:
        api.save_bone_map(api.bone_map_of(character), options.save_map, overwrite=True)


def _bake(options: argparse.Namespace) -> None:
    from .api import files
    from .api.baking import bake_takes

    kinds = files.EXPORTS if options.exports else (".blend",)
    files.check_output(options.output, overwrite=options.overwrite, kinds=kinds)
    files.open_scene(options.file)
    hands = files.scene_hands(rig=options.rig, side=None)
    _check_one_rig(hands, options)
    actions = files.named_actions(options.action) if options.action else None
    frames = options.frames or (None if actions else files.keyed_span(hands[0]))
    carrier, baked = bake_takes(
        hands[0].rig, frames, options.step, options.error, actions, copy=options.copy
    )
    if options.exports:
        files.export(carrier, baked, options.output)
    else:
        files.save_blend(options.output)
    print(f"Wrote {options.output}")


def _check_one_rig(hands: list["Hand"], options: argparse.Namespace) -> None:
    names = sorted({f"'{hand.rig.name}'" for hand in hands})
    if len(names) > 1:
        raise BadValueError(f"{options.file} has several rigs. Use --rig: {', '.join(names)}")


def _pose(options: argparse.Namespace) -> None:
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    hands = _open_hands(options)
    if len(hands) > 1 and options.side != "BOTH":
        names = ", ".join(f"'{hand.rig.name}' ({hand.side})" for hand in hands)
        raise BadValueError(f"{options.file} has several hands. Use --rig or --side: {names}")
    _pose_and_save(hands, options)


def _info(options: argparse.Namespace) -> None:
    report = [
        {
            "rig": hand.rig.name,
            "side": hand.side,
            "degrees": {name: round(degrees(value), 3) for name, value in hand.pose.values.items()},
            "landmarks": [
                None if isnan(point[0]) else point for point in hand.landmarks().round(6).tolist()
            ],
            "influence": hand.influence,
        }
        for hand in _open_hands(options)
    ]
    print(json.dumps(report))


def _open_hands(options: argparse.Namespace) -> list["Hand"]:
    from .api import files

    files.open_scene(options.file)
    if options.frame is not None:
        files.go_to_frame(options.frame)
    return files.scene_hands(rig=options.rig, side=options.side)


def _pose_and_save(hands: list["Hand"], options: argparse.Namespace) -> None:
    from .api import files
    from .api.hand import is_keyed

    for hand in hands:
        if (options.posture is not None or options.set) and not hand.influence:
            if not options.take_over:
                raise BadValueError(
                    "The character's own finger animation would hide this pose. Give --take-over."
                )
            hand.take_over()
        if options.posture is not None:
            hand.apply_posture(options.posture)
        hand.set_parameters(**dict(map(_setting, options.set)))
        if options.frame is not None:
            hand.insert_keys(options.frame)
        elif is_keyed(hand):
            raise BadValueError(
                f"'{hand.rig.name}' has keys that would hide this pose. Give --frame."
            )
    files.save_blend(options.output)
    print(f"Wrote {options.output}")


def _setting(text: str) -> tuple[str, float]:
    name, _, angle = text.partition("=")
    try:
        return name.strip(), radians(float(angle))
    except ValueError:
        raise BadValueError(f"--set takes NAME=DEGREES, not {brief(text)}") from None
