"""Runs of moves that each stay, and the Return that ends one.

A move in a layer stays by holding its strip's last pose for ever. No later layer could cancel that
over a clip that moves, so a Return ends the strips of its run where it starts.
"""

from collections.abc import Iterator, Sequence

import bpy
import numpy as np

from ..animation import destination, layers
from ..animation.clips import Clip
from ..animation.edit import AnimationEdit
from ..animation.fcurves import SAME_FRAME
from .record import BODY_KINDS, StoredMove, moves_on


def run_before(moves: Sequence[StoredMove], frame: float) -> list[StoredMove]:
    """Return those of a body's moves whose effect a Return from a frame takes back, in order.

    It goes back to the last Return or to a pose that the user has keyed, past moves that eased back
    by themselves. One who has sat down and done something since stays seated.
    """
    run, stood = list[StoredMove](), 0
    for move in reversed([each for each in moves if each.times[0] < frame - SAME_FRAME]):
        start = run[0].times[0] if run else frame
        is_over = not move.request.get("stays", True) and move.times[2] < start + SAME_FRAME
        stood += {"STAND": 1, "SIT": -1}.get(move.kind, 0)
        if move.kind == "RETURN" and stood <= 0 and (run or not move.request.get("seat")):
            break
        if stood < 0 and any(each.kind != "RETURN" for each in run):
            break
        if is_over and move.kind != "RETURN":
            continue
        if run and _has_pose_between(move, start):
            break
        run.insert(0, move)
    return run if any(each.kind != "RETURN" for each in run) else []


def seat_before(rig: bpy.types.Object, frame: float) -> float | None:
    """Return the metres of the seat on which, by their records, a body's moves have left it."""
    for move in reversed(moves_on(rig, BODY_KINDS)):
        seat = move.request.get("seat")
        if move.times[1] < frame + SAME_FRAME and (seat or "legs" in move.request.get("needs", ())):
            return float(seat) if seat else None
    return None


def duration_of(move: StoredMove, stored: float) -> float:
    """Return the frames up to a move's arrival, once it may have been scaled.

    They are whole, unless the move would then run into the next.
    """
    start, moment, _ = move.times
    if abs(moment - start - stored) < SAME_FRAME:
        return stored
    whole = max(round(moment - start), 2)
    starts = (each.times[0] for each in moves_on(move.rig, BODY_KINDS))
    is_cramped = any(moment - SAME_FRAME < each < start + whole for each in starts)
    return max(moment - start, 2) if is_cramped else whole


def _has_pose_between(move: StoredMove, frame: float) -> bool:
    clip = move.main.clip
    if clip.is_layer:
        return False
    times = np.concatenate([[], *destination.foreign_keys(clip, move.main.keys.keys()).values()])
    frames = clip.to_scene(times)
    return bool(((move.times[2] + SAME_FRAME < frames) & (frames < frame + SAME_FRAME)).any())


def _staying(move: StoredMove, sides: Sequence[str]) -> Iterator[Clip]:
    """Yield the layers in which a move's body stays, and the fingers of some sides."""
    for own in move.parts():
        is_body = own.owner in ("Body", "Throw") and own.clip.owner != move.prop
        stays = (
            move.request.get("stays") if is_body else own.owner in sides and own.entry.get("stays")
        )
        if stays and own.clip.is_layer:
            yield own.clip


def end_run(
    edit: AnimationEdit, run: Sequence[StoredMove], frame: float, sides: Sequence[str]
) -> None:
    """Let the layers of a run hold their poses up to a frame, and no longer."""
    for move in run:
        for clip in (
            each for each in _staying(move, sides) if each.strip.extrapolation != "NOTHING"
        ):
            span = clip.strip.action_frame_start, float(clip.to_action(max(frame, move.frames[1])))
            layers.cover(edit, clip, span, "A return")
            edit.set(clip.strip, "extrapolation", "NOTHING")


def end_runs(edit: AnimationEdit, rig: bpy.types.Object) -> None:
    """End each of a body's runs at its Return, as is needed once one of its moves is keyed anew."""
    returns = [each for each in moves_on(rig, ["RETURN"]) if each.main.clip.is_layer]
    moves = moves_on(rig, BODY_KINDS) if returns else []
    for move in returns:
        end_run(edit, run_before(moves, move.times[0]), move.times[0], move.request["frees"])


def resume_run(edit: AnimationEdit, ending: StoredMove) -> None:
    """Let the layers that a Return has ended stay again."""
    names = ending.request["run"]
    for move in (each for each in moves_on(ending.rig) if each.name in names):
        for clip in _staying(move, ending.request["frees"]):
            span = clip.strip.action_frame_start, float(clip.to_action(move.frames[1]))
            layers.cover(edit, clip, span, "A return")
            edit.set(clip.strip, "extrapolation", "HOLD_FORWARD")
