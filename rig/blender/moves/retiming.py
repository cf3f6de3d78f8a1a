"""Bringing the fingers and the props along, after the user has retimed a body's moves."""

from collections.abc import Iterable, Sequence

import bpy
import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array
from ..animation import layers
from ..animation.clips import Clip, time_stretch
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME, Name, among, read_keys
from ..animation.ownership import OwnKeys, claimed, own_keys
from ..props import holds
from ..scene import is_linked
from .followers import FOLLOWING_KINDS, Follower, finger_moves, followers_of
from .record import BODY_KINDS, StoredMove, moves_on

Shifts = dict[Name, Array]
"""The (keys, 2) times at which some keys of each curve are, and at which they belong."""


def bring_along(edit: AnimationEdit, rig: bpy.types.Object, body: Sequence[StoredMove]) -> bool:
    """Move what goes with a body's moves to where their main keys now are. Return whether it did.

    That is their own finger keys, their holds and flights, and the ``followers_of`` them. A move
    that is keyed again reads the fingers and the prop as its neighbours leave them, so those must
    be in step first, on whichever bodies. All keys of a curve move at once, since they may pass
    each other.
    """
    retimed = _retimed(body)
    if not retimed:
        return False
    thrown = _thrown_props(retimed)
    rigs = [*dict.fromkeys([rig, *(move.rig for own in thrown.values() for move in own)])]
    followers = [each for own in rigs for each in followers_of(own)]
    if not (followers or thrown or any(each.kind in ("CARRY", "PUT_DOWN") for each in body)):
        return False
    moves = _retimed(move for own in rigs for move in moves_on(own, BODY_KINDS))
    held = [each for each in moves if each.kind != "THROW" or each.prop in thrown]
    parts = [(move, own) for move in moves for own in move.parts() if own.owner != "Body"]
    parts = [(m, own) for m, own in parts if m in held or (followers and _is_of_fingers(own))]
    switches = {prop: _due_switches(prop, held) for prop in {m.prop for m in held} if prop}
    _move_parts(edit, parts, followers)
    for prop, (found, due) in switches.items():
        if any(abs(a.frame - b.frame) > SAME_FRAME for a, b in zip(found, due, strict=True)):
            holds.key_switches(edit, prop, sorted(due, key=lambda each: each.frame))
    for each in rigs:
        _settle(edit, each)
    return True


def _retimed(moves: Iterable[StoredMove]) -> list[StoredMove]:
    return [each for each in moves if each.is_whole and each.is_retimed]


def _thrown_props(retimed: Sequence[StoredMove]) -> dict[bpy.types.Object, list[StoredMove]]:
    """Return the thrown props of which several moves have been retimed alike, with those moves.

    They are alike if the prop's holds keep their order. Otherwise each throw mends its own.
    """
    props = {each.prop for each in retimed if each.prop}
    rigs = [each for each in bpy.context.scene.objects if each.type == "ARMATURE" and props]
    every = _retimed(move for rig in rigs for move in moves_on(rig, BODY_KINDS))
    found = {}
    for prop in props:
        own = [each for each in every if each.prop == prop]
        frames = [each.frame for each in _due_switches(prop, own)[1]]
        if len(own) > 1 and any(m.kind == "THROW" for m in own) and frames == sorted(frames):
            found[prop] = own
    return found


def _due_switches(
    prop: bpy.types.Object, moves: Sequence[StoredMove]
) -> tuple[list[holds.Switch], list[holds.Switch]]:
    """Return a prop's switches, and the same at the frames at which some moves now have them."""
    found, named, due = holds.switches(prop), {each.name: each for each in moves}, []
    for switch in found:
        frame, move = switch.frame, named.get(switch.move)
        if move and move.kind == "THROW" and switch.holder:  # It takes the ball as it starts.
            frame = min(frame, move.times[0]) if frame < move.settled[0] else move.times[0]
        elif move:
            frame = move.times[1]
        due.append(holds.Switch(frame, switch.constraint))
    return found, due


def _is_of_fingers(own: OwnKeys) -> bool:
    return bool(own.clip.owner.type == "ARMATURE")


def _move_parts(
    edit: AnimationEdit, parts: Sequence[tuple[StoredMove, OwnKeys]], followers: Sequence[Follower]
) -> None:
    """A follower that has a layer to itself is moved by its strip, and all else by its keys."""
    ours: dict[Clip, list[Shifts]] = {}
    theirs: dict[Clip, list[tuple[Follower, Shifts]]] = {}
    for move, own in parts:
        ours.setdefault(own.clip, []).append(_shifts_of_part(move, own))
    for follower, own in [(each, own) for each in followers for own in each.move.parts()]:
        if own.clip.is_layer and own.clip.is_alone:
            ends = np.array([own.clip.strip.frame_start, own.clip.strip.frame_end]) / time_stretch()
            layers.move_strip(edit, own.clip, tuple(follower.moved(ends).tolist()))
        else:
            theirs.setdefault(own.clip, []).append((follower, _shifts_of_follower(follower, own)))
    for clip in {**ours, **theirs}:
        _move_keys(edit, clip, ours.get(clip, []), theirs.get(clip, []))


def _move_keys(
    edit: AnimationEdit,
    clip: Clip,
    parts: Sequence[Shifts],
    followers: Sequence[tuple[Follower, Shifts]],
) -> None:
    """A part that would run into a finger move stays, since it is keyed again in its turn."""
    kept = _keys_of_others(clip, [each.move for each, _ in followers])
    parts = [_without(each, kept) for each in parts if not _is_blocked(each, kept)]
    rows = _joined([*(shifts for _, shifts in followers), *parts])
    staying = _staying(clip, rows)
    for follower in (each for each, shifts in followers if _is_blocked(shifts, staying)):
        first, last = (round(each) for each in follower.due)
        raise RigError(
            f"{follower.move.label.capitalize()} goes with a move that has been retimed, but other "
            f"keys of its fingers are in the way at frames {first} to {last}. Retime them on "
            f"'{clip.owner.name}' first."
        )
    if rows:
        edit.move_keys(clip, rows)
        due = np.concatenate([each[:, 1] for each in rows.values()])
        layers.cover(edit, clip, (float(due.min()), float(due.max())), "A retimed move")


def _shifts_of_part(move: StoredMove, own: OwnKeys) -> Shifts:
    then, found = np.array(move.request["frames"]), {}
    (origin, rate), shifts = own.entry["timing"], move.times - then
    if own.owner == "Throw" and not _is_of_fingers(own):  # A flight must keep its speed.
        shifts[:] = shifts[1]
    for name, times in own.keys.items():
        frames = (own.written[name][:, 0] - origin) / rate
        due = own.clip.to_action(frames + np.interp(frames, then, shifts))
        is_left = len(times) == len(due) and np.allclose(times, own.written[name][:, 0])
        if is_left and np.abs(due - times).max() > SAME_FRAME:
            found[name] = np.c_[times, due]
    return found


def _shifts_of_follower(follower: Follower, own: OwnKeys) -> Shifts:
    """The keys that the user has put between its own go with it."""
    clip, curves, found = own.clip, own.clip.curves(), {}
    first, last = own.timing[1][[0, -1]] + (-SAME_FRAME, SAME_FRAME)
    for name in own.keys:
        times = read_keys(curves[name])[:, 0]
        times = times[(first < times) & (times < last)]
        found[name] = np.c_[times, clip.to_action(follower.moved(clip.to_scene(times)))]
    return found


def _joined(shifts: Sequence[Shifts]) -> Shifts:
    """A key that two moves share goes where the first of them wants it."""
    found: Shifts = {}
    for name, rows in (item for each in shifts for item in each.items() if len(item[1])):
        known = found.get(name, rows[:0])
        found[name] = np.vstack([known, rows[~among(rows[:, 0], known[:, 0])]])
    return found


def _staying(clip: Clip, shifts: Shifts) -> dict[Name, Array]:
    """Return the times of the other keys on the curves of some that move."""
    curves = clip.curves()
    times = {name: read_keys(curves[name])[:, 0] for name in shifts}
    return {name: each[~among(each, shifts[name][:, 0])] for name, each in times.items()}


def _keys_of_others(clip: Clip, following: Sequence[StoredMove]) -> dict[Name, Array]:
    """Return the times of the keys of the finger moves that stay where they are."""
    names = {each.name for each in following}
    others = (own for own in own_keys(clip) if own.move and own.move not in names)
    return claimed(own for own in others if str(own.move).startswith(FOLLOWING_KINDS))


def _without(shifts: Shifts, times: dict[Name, Array]) -> Shifts:
    return {n: rows[~among(rows[:, 0], times.get(n, rows[:0, 0]))] for n, rows in shifts.items()}


def _is_blocked(shifts: Shifts, staying: dict[Name, Array]) -> bool:
    """Whether any keys that stay lie where some others would go."""
    for name in shifts.keys() & staying.keys():
        times = staying[name][~among(staying[name], shifts[name][:, 0])]
        first, last = shifts[name][[0, -1], 1]
        if ((first - SAME_FRAME < times) & (times < last + SAME_FRAME)).any():
            return True
    return False


def _settle(edit: AnimationEdit, rig: bpy.types.Object) -> None:
    """Note that the moves are in step, so that nothing is brought along twice."""
    for move in _retimed([*moves_on(rig, BODY_KINDS), *finger_moves(rig)]):
        if not is_linked(move.main.clip.action):
            request = {**move.request, "settled": list(move.times)}
            edit.amend(move.main, {**move.main.entry, "request": request})
