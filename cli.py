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
    from .api import Capture, Hand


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
    fit.set_defaults(run=_fit)
    compare = commands.add_parser("compare", help="print how far apart postures or recordings are")
    compare.add_argument("items", nargs="+", metavar="ITEM", help="a posture's name or a file")
    compare.add_argument("--metric", default="POSITIONS", help="or ROTATION, EULER or PAPER")
    compare.add_argument("--no-warp", action="store_true", help="compare frame by frame")
    compare.add_argument("--active", action="store_true", help="compare only the active phases")
    compare.add_argument("-o", "--output", type=Path, help="also write a .csv or .svg table")
    compare.add_argument("--overwrite", action="store_true", help="replace an existing output")
    compare.set_defaults(run=_compare)
    for command in (fit, compare):
        command.add_argument("--side", type=str.upper, help="L or R; default: detected")
        command.add_argument(
            "--units", type=str.upper, help="M, CM, MM or IMAGE; default: detected"
        )
        command.add_argument("--up", type=str.upper, help="Z, Y or -Y, as in --up=-Y")
        command.add_argument("--rate", type=float, help="frames a second; default: the file's")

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
    reach.set_defaults(run=_reach)

    throw = commands.add_parser("throw", help="key a throw of a ball at a target")
    throw.add_argument("file", type=Path, help="a .blend file with a body and a ball")
    throw.add_argument("--rig", help="the armature's name, if there are several")
    throw.add_argument("--ball", required=True, help="the name of the object to throw")
    throw.add_argument("--target", type=float, nargs=3, required=True, metavar=("X", "Y", "Z"))
    throw.add_argument("--frame", type=float, required=True, help="of the release")
    throw.add_argument("--side", type=str.upper, default="R", help="L or R; default: R")
    throw.add_argument("--upper", default="MIDDLE", help="a style's name or file")
    throw.add_argument("--lower", default="GROUNDED_OPPOSITE", help="a style's name or file")
    throw.add_argument("--speed", type=float, default=22.0, help="in m/s; default: 22")
    throw.add_argument("--flight-time", type=float, help="in seconds, in place of the speed")
    throw.add_argument("--arc", default="FLAT", help="FLAT or HIGH; default: FLAT")
    throw.add_argument("--drag", type=float, default=0.0, help="the coefficient; default: 0")
    throw.set_defaults(run=_throw)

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
    for command in (add, attach, pose, bake, export, fit, reach, throw):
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


def _captures(path: Path, options: argparse.Namespace) -> list["Capture"]:
    from . import api

    found = api.read_capture(
        path, side=options.side, units=options.units, up=options.up, rate=options.rate
    )
    return [each for each in found if options.side in (None, each.side)]


def _fit(options: argparse.Namespace) -> None:
    from . import api
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    captures = _captures(options.capture, options)
    files.open_scene(options.onto)
    hands = (
        files.scene_hands(rig=options.rig, side=None)
        if options.onto
        else [api.add_hand(side=each.side) for each in captures]
    )
    pairs = [(hand, each) for hand in hands for each in captures if hand.side == each.side]
    if len({hand.side for hand, _ in pairs}) < len(pairs):
        _check_one_rig(hands, options)
    names = ("start", "axes", "smoothing", "error", "wrist", "calibrate")
    for hand, capture in pairs or [(hands[0], captures[0])]:
        fit = hand.key_capture(capture, **{name: getattr(options, name) for name in names})
        if not hand.influence:
            hand.take_over()
        print(f"Hand {hand.side}: {len(fit.poses)} frames, fitted to {fit.error * 1000:.2f} mm")
    files.save_blend(options.output)
    print(f"Wrote {options.output}")


def _compare(options: argparse.Namespace) -> None:
    """Print the table of the items as JSON, or for one item its nearest postures."""
    from . import api
    from .api import files
    from .api.similarity import clip_table, for_people

    clips = []
    for item in options.items:
        if not Path(item).suffix or not Path(item).is_file():
            clips.append([api.posture_pose(item)])
        elif posture := files.posture_in(Path(item)):
            clips.append([posture])
        else:
            capture = _captures(Path(item), options)[-1]
            first, last = (
                api.active_phase(capture.landmarks)
                if options.active
                else (0, len(capture.landmarks))
            )
            clips.append(list(api.fit_poses(capture, smoothing=0).poses[first : last + 1]))
    if len(clips) == 1:
        nearest = api.similar_postures(clips[0][len(clips[0]) // 2], metric=options.metric)
        found = {name: round(for_people(far, options.metric)[0], 3) for name, far in nearest}
        print(json.dumps({"unit": for_people(0, options.metric)[1], "nearest": found}))
        return
    table, unit = clip_table(
        options.items,
        clips,
        options.metric,
        options.output,
        warp=not options.no_warp,
        overwrite=options.overwrite,
    )
    print(json.dumps({"unit": unit, "items": options.items, "distances": table.round(3).tolist()}))


def _reach(options: argparse.Namespace) -> None:
    """Write a report on the targets, or else the volumes: as meshes, or stored and shown."""
    from . import api
    from .api import files, volumes
    from .api.body import reaching_of
    from .api.reaching import read_targets, write_report
    from .rig.work import finish

    kinds = (".csv",) if options.targets else (".obj", ".blend")
    files.check_output(options.output, overwrite=options.overwrite, kinds=kinds)
    files.open_scene(options.file)
    body = files.scene_body(options.rig) if options.file else api.add_body(stature=options.stature)
    reaching = reaching_of(body, options.side, options.seat, options.part, options.strategy)
    if options.targets:
        names, points = read_targets(options.targets)
        found = reaching.report(points)
        write_report(options.output, names, points, found)
        print(f"{sum(bool(each.strategy) for each in found)} of {len(found)} targets are reached")
    else:
        built = finish(volumes.building(reaching, options.cell))
        for each in built:
            print(f"{each.strategy}: {each.size:.3f} cubic metres")
            each.show()
        if options.output.suffix.lower() == ".obj":
            volumes.export(built, options.output, overwrite=True)
        else:
            files.save_blend(options.output)
    print(f"Wrote {options.output}")


def _throw(options: argparse.Namespace) -> None:
    from .api import files

    files.check_output(options.output, overwrite=options.overwrite)
    files.open_scene(options.file)
    body, ball = files.scene_body(options.rig), files.scene_object(options.ball)
    names = ("side", "upper", "lower", "speed", "flight_time", "arc", "drag")
    given = {name: getattr(options, name) for name in names}
    throw = body.throw(ball, options.target, options.frame, **given)
    files.save_blend(options.output)
    print(f"Wrote {options.output}. The ball arrives at frame {throw.arrival_frame:.1f}.")


def _check_one_rig(hands: list["Hand"], options: argparse.Namespace) -> None:
    names = sorted({f"'{hand.rig.name}'" for hand in hands})
    if len(names) > 1:
        raise BadValueError(f"The file has several rigs. Use --rig: {', '.join(names)}")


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
