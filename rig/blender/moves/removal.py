"""Taking a move out of the scene, with its holds and its markers and nobody else's."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

import bpy
import numpy as np

from ..animation import layers
from ..animation.clips import clips_of
from ..animation.edit import AnimationEdit, check_untweaked
from ..animation.fcurves import among, read_keys
from ..animation.ownership import own_keys
from ..hand.breakdowns import free_neighbours
from ..props import holds, rigid_bodies, second_arm
from .record import BODY_KINDS, THROW_OF_FORMAT_1, StoredMove, forget_objects, moves_on
from .runs import resume_run


def withdraw_move(
    edit: AnimationEdit, move: StoredMove, *, with_added: bool = False, keeps_arm: bool = False
) -> None:
    """Remove a move. ``with_added`` also takes the keys that the user has put between its own.

    A second hand that ``keeps_arm`` loses only its keys, so that it can be given others.
    """
    parts, switches, prop = move.parts(), move.switches, move.prop
    if move.kind in BODY_KINDS:
        for owner in {each.clip.owner for each in parts}:
            check_untweaked(owner, move.label.capitalize())
    _remove_markers(edit, move)
    if move.kind == "RETURN":
        resume_run(edit, move)
    for own in parts:
        frames = move.times if move.kind in BODY_KINDS and own.clip.owner != prop else ()
        edit.withdraw(own, frames, with_added=with_added and own.owner == "Body")
        layers.tidy(edit, own.clip)
    forget_objects(edit, move)
    if move.kind == "SECOND_HAND" and not keeps_arm:
        second_arm.remove_second_arm(edit, move.main.clip.owner)
    if prop and switches:
        rigid_bodies.tidy(edit, prop)
        holds.remove_switches(edit, prop, switches)
    elif "prop" in move.request.get("objects", ()):
        holds.remove_strays(edit, move.name)


def remove_breakdowns(edit: AnimationEdit, move: StoredMove) -> None:
    """Remove the unedited breakdowns with which Untangle leads into a move's keys, or out again."""
    for part in move.parts():
        clip, curves = part.clip, part.clip.curves()
        for own in (each for each in own_keys(clip) if each.owner.startswith("Untangle")):
            gone, breakdowns = {}, own.unedited()
            for name in breakdowns.keys() & part.keys.keys():
                times = read_keys(curves[name])[:, 0]
                poses = times[~among(times, breakdowns[name])]
                is_its = np.pad(among(poses, part.keys[name]), 1)
                after = poses.searchsorted(breakdowns[name])
                gone[name] = breakdowns[name][is_its[after] | is_its[after + 1]]
            if any(map(len, gone.values())):
                edit.trim(own, gone, forget=True)
                free_neighbours(clip, gone, {(p, n) for p, n in own.entry.get("automatic", ())})


def remove_copied_throws(edit: AnimationEdit, ball: bpy.types.Object) -> int:
    """Remove the flights of a ball that no throw has it for, as when it is a duplicate.

    Return how many there were.
    """
    real = [move for move in throws_of(ball) if move.switches]
    kept = [each.constraint for move in real for each in move.switches]
    ordered, gone = holds.switches(ball), []
    for before, each in zip([None, *ordered], ordered, strict=False):
        is_old = each.constraint.target.get(THROW_OF_FORMAT_1) is not None
        if (is_old or each.move.startswith("THROW")) and each.constraint not in kept:
            gone += [each, *([before] if is_old and before and holds.is_placed(before) else [])]
    theirs = [own.entry for move in real for own in move.parts()]
    for own in [own for clip in clips_of(ball) for own in own_keys(clip)] if gone else ():
        if own.owner == "Throw" and own.entry not in theirs:
            edit.withdraw(own)
            layers.tidy(edit, own.clip)
    count = sum(each.holder is None for each in gone)
    holds.remove_switches(edit, ball, gone)
    return count


def throws_of(ball: bpy.types.Object) -> list[StoredMove]:
    """Return the throws of a ball, by any body, in order."""
    rigs = [each for each in bpy.context.scene.objects if each.type == "ARMATURE"]
    moves = [move for rig in rigs for move in moves_on(rig)] if ball.constraints else []
    found = [each for each in moves if each.kind == "THROW" and each.prop == ball]
    return sorted(found, key=lambda each: each.times)


def add_markers(edit: AnimationEdit, frames: Mapping[str, float]) -> list[tuple[str, int]]:
    """Mark some frames on the timeline, and return the markers as a move lists them."""
    markers = bpy.context.scene.timeline_markers
    listed = [(name, round(frame)) for name, frame in frames.items()]

    def commit() -> None:
        for name, frame in listed:
            markers.new(name, frame=frame).select = False

    edit.on_commit(commit)
    return listed


def _remove_markers(edit: AnimationEdit, move: StoredMove) -> None:
    """Markers carry no owner, so one goes only if there are more of its kind than others list.

    It is looked for where it was put, and then where the move's keys have taken that frame.
    """
    listed, markers = move.request.get("markers"), bpy.context.scene.timeline_markers
    if not listed or (move.object("prop") and not move.prop):
        return
    rigs = [each for each in bpy.context.scene.objects if each.type == "ARMATURE"]
    others = {m.name: m for rig in rigs for m in moves_on(rig) if m.name != move.name}
    spare = Counter((each.name, each.frame) for each in markers)
    spare.subtract(tuple(e) for m in others.values() for e in m.request.get("markers", ()))
    then = move.request.get("frames", move.request["times"])
    for name, frame in listed:
        moved = float(np.interp(frame, then, move.times))
        near = [f for n, f in +spare if n == name and (f == frame or abs(f - moved) <= 1)]
        if near:
            at = frame if frame in near else near[0]
            marker = next(each for each in markers if (each.name, each.frame) == (name, at))
            edit.set(marker, "name", "")
            edit.on_commit(partial(markers.remove, marker))
