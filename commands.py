"""What each command of ``cli`` does with its options."""

import argparse
import json
import sys
from math import degrees, isnan, radians
from pathlib import Path

from . import api
from .api.exporting.interface import (
    EXPORTS,
    Preparation,
    check_output,
    keyed_span,
    named_actions,
    open_scene,
    posture_in,
    prepare,
    save_blend,
    scene_armature,
    scene_body,
    scene_character,
    scene_hands,
    scene_meshes,
    scene_object,
)
from .api.hand.interface import is_keyed
from .api.interface import frames_per_second, go_to_frame
from .api.library.interface import clip_table, for_people
from .api.reach.interface import (
    building_volumes,
    export_volumes,
    reaching_of,
    read_targets,
    report,
    write_report,
)
from .rig.errors import BadValueError, brief, positive
from .rig.work import finish


def postures(options: argparse.Namespace) -> None:
    """List the postures."""
    print("\n".join(api.postures()))


def add(options: argparse.Namespace) -> None:
    """Add a hand to a file."""
    check_output(options.output, overwrite=options.overwrite)
    open_scene(options.file)
    hand = api.add_hand(
        side=options.side,
        length=options.length,
        breadth=options.breadth,
        skin=not options.no_skin,
        hinges=options.hinges,
    )
    _pose_and_save([hand], options)


def attach(options: argparse.Namespace) -> None:
    """Put hands on a character."""
    check_output(options.output, overwrite=options.overwrite)
    if options.save_map:
        check_output(options.save_map, overwrite=options.overwrite, kinds=(".json",))
    bone_map = api.load_bone_map(options.map) if options.map else None
    open_scene(options.file)
    character = scene_character(options.rig)
    hands = list(api.attach_hands(character, bone_map=bone_map, inside=options.inside).values())
    for hand in hands:
        if options.take_over:
            hand.take_over()
        note = "" if hand.influence else ", with no influence: its fingers are animated"
        print(f"Attached hand {hand.side} to '{character.name}'{note}")
    _pose_and_save(hands, options)
    if options.save_map:
        api.save_bone_map(api.bone_map_of(character), options.save_map, overwrite=True)


def rig(options: argparse.Namespace) -> None:
    """Rig the hands of a bare mesh."""
    check_output(options.output, overwrite=options.overwrite)
    open_scene(options.file)
    hands = api.rig_hands(scene_meshes(options.object), near=options.near, flip=options.flip)
    print(f"Rigged hand {' and '.join(hands)}")
    is_posed = options.posture or options.set or options.frame is not None
    _pose_and_save(list(hands.values()) if is_posed else [], options)


def unrig(options: argparse.Namespace) -> None:
    """Take off what ``rig`` added."""
    check_output(options.output, overwrite=options.overwrite)
    open_scene(options.file)
    api.unrig_hands(scene_meshes(options.object))
    save_blend(options.output)
    print(f"Wrote {options.output}")


def bake(options: argparse.Namespace) -> None:
    """Bake a file. By default it bakes the keyed frames."""
    check_output(options.output, overwrite=options.overwrite)
    open_scene(options.file)
    hands = scene_hands(rig=options.rig, side=None)
    _check_one_rig(hands, options)
    api.bake(
        hands[0].rig,
        frames=options.frames or (None if options.action else keyed_span(hands[0])),
        step=options.step,
        error=options.error,
        actions=named_actions(options.action) if options.action else None,
        copy=options.copy,
    )
    save_blend(options.output)
    print(f"Wrote {options.output}")


def export(options: argparse.Namespace) -> None:
    """Export one file, or many into a folder. A bad one among those does not stop the rest."""
    output, files = options.output, options.file
    is_file = output.suffix.lower() in EXPORTS and not output.is_dir()
    if len(files) == 1 and (is_file or not (output.is_dir() or options.format)):
        _export_one(files[0], output, options)
        return
    if is_file:
        raise BadValueError(f"For several files, -o must be a folder, which {output} is not")
    try:
        output.mkdir(exist_ok=True)
    except OSError as error:
        raise BadValueError(f"Cannot make the folder {output}: {error.strerror}") from error
    written: dict[str, Path] = {}
    failed = []
    for file in files:
        name = f"{file.stem}.{options.format or 'glb'}"
        try:
            if name.casefold() in written:
                raise BadValueError(f"{name} has just been written from {written[name.casefold()]}")
            _export_one(file, output / name, options)
            written[name.casefold()] = file
        except api.NaturalHandError as error:
            print(f"{file}: {error}", file=sys.stderr)
            failed.append(str(file))
    print(f"Exported {len(written)} of {len(files)} files to {output}")
    if failed:
        raise api.NaturalHandError(f"{len(failed)} of {len(files)} failed: {', '.join(failed)}")


def _export_one(file: Path, output: Path, options: argparse.Namespace) -> None:
    if output.resolve() == file.resolve():
        raise BadValueError(f"{output} is the file that is read. Write to another folder.")
    check_output(output, overwrite=options.overwrite, kinds=EXPORTS)
    open_scene(file)
    armature = scene_armature(options.rig)
    wanted = Preparation(options.grip, options.side, options.life, options.untangle)
    prepare(armature, options.action, wanted)
    by_step = frames_per_second() / positive("step", options.step)
    done = api.export(
        armature,
        output,
        actions=options.action,
        overwrite=options.overwrite,
        rate=by_step if options.rate is None else options.rate,
        frames=options.frames,
        error=options.error,
        from_zero=options.from_zero,
        only_deform=options.copy,
    )
    print(f"Wrote {output}, with {done.summary}")


def _captures(path: Path, options: argparse.Namespace) -> list[api.Capture]:
    found = api.read_capture(
        path,
        side=options.side,
        units=options.units,
        up=options.up,
        rate=options.rate,
        aspect=options.aspect,
    )
    return [each for each in found if options.side in (None, each.side)]


def fit(options: argparse.Namespace) -> None:
    """Key a recording."""
    check_output(options.output, overwrite=options.overwrite)
    captures = _captures(options.capture, options)
    for each in captures:
        print(f"Read hand {each.side}: {each.summary}")
    open_scene(options.onto)
    hands = (
        scene_hands(rig=options.rig, side=None)
        if options.onto
        else [api.add_hand(side=each.side) for each in captures]
    )
    pairs = [(hand, each) for hand in hands for each in captures if hand.side == each.side]
    if len({hand.side for hand, _ in pairs}) < len(pairs):
        _check_one_rig(hands, options)
    names = ("start", "axes", "smoothing", "error", "wrist", "calibrate")
    pairs = pairs or [(hands[0], captures[0])]
    for each in (each for each in captures if each not in (capture for _, capture in pairs)):
        print(f"Hand {each.side} is not keyed: {options.onto} has no such hand")
    for hand, capture in pairs:
        fit = hand.key_capture(capture, **{name: getattr(options, name) for name in names})
        if not hand.influence:
            hand.take_over()
        print(f"Hand {hand.side}: {len(fit.poses)} frames, fitted to {fit.error * 1000:.2f} mm")
    save_blend(options.output)
    print(f"Wrote {options.output}")


def compare(options: argparse.Namespace) -> None:
    """Print the table of the items as JSON, or for one item its nearest postures."""
    clips = []
    for item in options.items:
        if not Path(item).suffix or not Path(item).is_file():
            clips.append([api.posture_pose(item)])
        elif posture := posture_in(Path(item)):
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


def reach(options: argparse.Namespace) -> None:
    """Write a report on the targets, or else the volumes: as meshes, or stored and shown."""
    kinds = (".csv",) if options.targets else (".obj", ".blend")
    check_output(options.output, overwrite=options.overwrite, kinds=kinds)
    open_scene(options.file)
    body = scene_body(options.rig) if options.file else api.add_body(stature=options.stature)
    reaching = reaching_of(body, options.side, options.seat, options.part, options.strategy)
    if options.targets:
        names, points = read_targets(options.targets)
        found = report(reaching, points, options.furniture)
        write_report(options.output, names, points, found)
        print(f"{sum(bool(each.strategy) for each in found)} of {len(found)} targets are reached")
    else:
        built = finish(building_volumes(reaching, options.cell, furniture=options.furniture))
        for each in built:
            print(f"{each.strategy}: {each.size:.3f} cubic metres")
            each.show()
        if options.output.suffix.lower() == ".obj":
            export_volumes(built, options.output, overwrite=True)
        else:
            save_blend(options.output)
    print(f"Wrote {options.output}")


def throw(options: argparse.Namespace) -> None:
    """Key a throw."""
    check_output(options.output, overwrite=options.overwrite)
    open_scene(options.file)
    body, ball = scene_body(options.rig), scene_object(options.ball)
    names = (
        "side",
        "upper",
        "lower",
        "speed",
        "flight_time",
        "arc",
        "drag",
        "landing",
        "bounciness",
        "friction",
    )
    given = {name: getattr(options, name) for name in (*names, "using", "stay", "dense")}
    throw = body.throw(ball, options.target, options.frame, **given)
    save_blend(options.output)
    print(f"Wrote {options.output}. The ball arrives at frame {throw.arrival_frame:.1f}.")


def _check_one_rig(hands: list[api.Hand], options: argparse.Namespace) -> None:
    names = sorted({f"'{hand.rig.name}'" for hand in hands})
    if len(names) > 1:
        raise BadValueError(f"The file has several rigs. Use --rig: {', '.join(names)}")


def pose(options: argparse.Namespace) -> None:
    """Pose a hand in a file."""
    check_output(options.output, overwrite=options.overwrite)
    hands = _open_hands(options)
    if len(hands) > 1 and options.side != "BOTH":
        names = ", ".join(f"'{hand.rig.name}' ({hand.side})" for hand in hands)
        raise BadValueError(f"{options.file} has several hands. Use --rig or --side: {names}")
    _pose_and_save(hands, options)


def info(options: argparse.Namespace) -> None:
    """Print the hands of a file as JSON."""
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


def _open_hands(options: argparse.Namespace) -> list[api.Hand]:
    open_scene(options.file)
    if options.frame is not None:
        go_to_frame(options.frame)
    return scene_hands(rig=options.rig, side=options.side)


def _pose_and_save(hands: list[api.Hand], options: argparse.Namespace) -> None:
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
    save_blend(options.output)
    print(f"Wrote {options.output}")


def _setting(text: str) -> tuple[str, float]:
    name, _, angle = text.partition("=")
    try:
        return name.strip(), radians(float(angle))
    except ValueError:
        raise BadValueError(f"--set takes NAME=DEGREES, not {brief(text)}") from None
