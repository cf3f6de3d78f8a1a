"""What a move depends on, and saying which of that has changed."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.character.lookup import character_of
from ...rig.blender.moves import watch
from ...rig.blender.moves.followers import FOLLOWING_KINDS, followers_of
from ...rig.blender.moves.record import BODY_KINDS, StoredMove, moves_on, present, requested
from ...rig.blender.names import bone_places, present_bones
from ...rig.blender.props import holds, second_arm

_REASONS = {
    "target": "Its target has moved",
    "body": "The body plays differently",
    "prop": "Its prop has moved, or lies otherwise in the hand",
    "furniture": "The furniture has moved",
    "before": "The pose before it has changed",
    "fingers": "The fingers play differently",
    "scene": "The frame rate or gravity has changed",
}
_TOGETHER = 0.03
_FOLLOW_THE_WRIST, _WATCHED_FRAMES = ("LIFE", "PIN"), 9
"""These kinds depend on all their frames, of which so many are watched."""
_PINNED_FRAMES, _BESIDE = 121, 0.02
"""A pin is watched at every frame, up to so many, and this far outside its ends."""


def note_move(
    edit: AnimationEdit,
    main: OwnKeys,
    request: Mapping[str, Any],
    objects: Mapping[str, bpy.types.Object | None],
    bones: Collection[str] = (),
) -> str:
    """Record a move whose keys are all written, with the state of what it depends on.

    ``bones`` are those of the body whose motion matters. Return its name.
    """
    owner = character_of(main.clip.owner) or main.clip.owner
    main = OwnKeys(edit.present(main.clip) if main.clip.strip is None else main.clip, main.entry)
    move = requested(edit, main, {**request, "bones": bone_places(owner, bones)}, objects)
    noted = {"watch": _signatures(move), "switches": [each.frame for each in move.switches]}
    whole = json.loads(json.dumps({**move.request, **noted}))
    main = edit.amend(move.main, {**move.main.entry, "request": whole})
    # One that is keyed between a retiming and its update is already where the user wants it.
    if move.kind in FOLLOWING_KINDS and any(f.move.name == move.name for f in followers_of(owner)):
        edit.amend(main, {**main.entry, "request": {**whole, "settled": []}})
    return move.name


@contextmanager
def easing_in(
    edit: AnimationEdit, rig: bpy.types.Object, frames: tuple[float, float]
) -> Iterator[None]:
    """Let the block key a layer that eases in over some frames, and leave no move stale for that.

    The body's moves that arrive there would be keyed just as they are.
    """
    near = (m for m in moves_on(rig, BODY_KINDS) if frames[0] < m.times[1] < frames[1] + _BESIDE)
    fresh = [each for each in near if each.is_whole and reason_for_update(each) is None]
    yield
    for move in (each for each in map(present, fresh) if reason_for_update(each)):
        request = {**move.request, "watch": _signatures(move)}
        edit.amend(move.main, {**move.main.entry, "request": request})


def reason_for_update(move: StoredMove) -> str | None:
    """Return what has changed since a move was keyed, or None."""
    if not move.is_whole:
        return None
    for role in (each for each in move.request["objects"] if move.object(each) is None):
        return f"Its {role.partition(' ')[0]} has been deleted"
    if move.object("prop") and not move.prop:
        return "Its prop belongs to the character that this one is a copy of"
    if move.kind in BODY_KINDS and not move.main.keys:
        return "Its keys have been deleted"
    if len(move.switches) < len(move.request["switches"]):
        return "Its hold has been removed"
    if move.kind == "SECOND_HAND" and (reason := _second_hand_reason(move)):
        return reason
    if not _is_in_step(move) or _has_left_followers(move):
        return "It has been retimed"
    then, now = move.request["watch"], _signatures(move)
    changed = (name for name in _REASONS if not watch.is_same(now[name], then.get(name, [])))
    return next((_REASONS[name] for name in changed), None)


def _second_hand_reason(move: StoredMove) -> str | None:
    arm, prop = move.main.clip.owner, move.object("prop")
    if not second_arm.arm_constraints(arm) or second_arm.is_displaced(arm):
        return "Its arm has lost its constraints"
    if prop is None or move.request["options"]["ends"]:
        return None
    now, then = holds.let_go_after(prop, move.times[1]), move.request["until"]
    then = then and float(np.interp(then, move.request["frames"], move.times))
    is_same = now == then or (now and then and abs(now - then) < _TOGETHER)
    return None if is_same else "Its prop is let go at another frame"


def _is_in_step(move: StoredMove) -> bool:
    """Whether all parts of a move lie together in time. A flight must keep its speed, too."""
    then, now = np.array(move.request["frames"]), np.array(move.times)
    if move.kind == "THROW" and (np.ptp(now - then) > _TOGETHER or "settled" in move.request):
        return False
    frames = [move.request["switches"], [each.frame for each in move.switches]]
    for own in (each for each in move.parts() if each.keys and each.entry != move.main.entry):
        origin, rate = own.entry["timing"]
        frames[0] = [*frames[0], (own.timing[0][0] - origin) / rate]
        frames[1] = [*frames[1], float(own.now(own.timing[0][0]))]
    shifts = np.interp(frames[0], then, now - then)
    return bool(np.allclose(np.add(frames[0], shifts), frames[1], rtol=0, atol=_TOGETHER))


def _has_left_followers(move: StoredMove) -> bool:
    is_leader = move.kind in BODY_KINDS and move.is_retimed
    return is_leader and any(move.name in each.leaders for each in followers_of(move.rig))


def _watched_frames(move: StoredMove) -> list[float]:
    first, _, last = move.times
    if move.kind != "PIN":
        return list(np.linspace(first, last, _WATCHED_FRAMES).tolist())
    inside = np.linspace(first, last, min(round(last - first) + 1, _PINNED_FRAMES))
    return [first - _BESIDE, *inside.tolist(), last + _BESIDE]


def _signatures(move: StoredMove) -> dict[str, list[float]]:
    first, moment, _ = move.times
    found, owner = dict[str, list[float]](), character_of(move.rig) or move.rig
    arrival = moment + move.request.get("flight", 0.0)
    target, prop = move.object("target"), move.prop
    every = _watched_frames(move)
    arriving = moment - _BESIDE  # The next move's layer may start at that very frame.
    if target and move.kind == "PIN":
        found["target"] = watch.signature(target, every)
    elif target:
        frame = holds.free_until(target, (owner, move.side), (first, arrival))
        found["target"] = watch.signature(target, [frame])
    if prop and move.switches and target != prop:
        found["prop"] = watch.signature(prop, [move.switches[-1].frame - holds.JUST_BEFORE])
    elif prop and move.kind == "CARRY":
        found["prop"] = watch.signature(prop, [arriving])
    for each in (*move.objects("obstacle"), *move.objects("furniture")):
        found["furniture"] = [*found.get("furniture", ()), *watch.signature(each, [moment])]
    if places := move.request["bones"]:
        renamed = present_bones(owner, places)
        bones = [renamed.get(name, name) for name in places]
        frames = [first, arriving] if move.kind in BODY_KINDS else [moment]
        if move.kind in _FOLLOW_THE_WRIST:
            frames = every
        found["body"] = watch.signature(owner, frames, bones)
    if places := move.request.get("controls"):
        renamed = present_bones(move.rig, places)
        found["fingers"] = watch.turns(move.rig, [renamed.get(n, n) for n in places], every)
    if move.kind in BODY_KINDS and not move.main.clip.is_layer:
        found["before"] = watch.gap_before(move.main)
    if move.kind == "THROW":
        found["scene"] = watch.conditions()
    return {name: found.get(name, []) for name in _REASONS}
