"""Which moves of the fingers go with the body's, and where they belong once those are retimed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import bpy
import numpy as np

from ...kinematics.transforms import Array
from ..character.lookup import rig_on
from .record import BODY_KINDS, StoredMove, moves_on

FOLLOWING_KINDS = ("MOTION", "SPELL", "CAPTURE", "PIN", "SECOND_HAND")
_TOUCHING, _SAME = 1.01, 0.02
"""In frames: how near two moves are that touch, and two frames that are the same."""


@dataclass(frozen=True, eq=False)
class Follower:
    """A move that has been left behind."""

    move: StoredMove
    frames: tuple[float, float]
    due: tuple[float, float]
    """Where those two frames belong."""
    leaders: frozenset[str]
    """The names of the body's moves that it goes with."""

    def moved(self, frames: Array) -> Array:
        """Return where any of its frames belong."""
        rate = np.ptp(self.due) / np.ptp(self.frames) if np.ptp(self.frames) else 1.0
        return np.asarray(self.due[0] + rate * (frames - self.frames[0]))


@dataclass(frozen=True, eq=False)
class _Cue:
    """Some frames as they were, and as they are now."""

    then: Sequence[float]
    now: Sequence[float]
    leaders: frozenset[str]
    """Those among its moves that have been retimed."""

    def has(self, frame: float) -> bool:
        return self.then[0] - _TOUCHING < frame < self.then[-1] + _TOUCHING

    def moved(self, frame: float) -> float:
        return frame + float(np.interp(frame, self.then, np.subtract(self.now, self.then)))


def followers_of(rig: bpy.types.Object) -> list[Follower]:
    """Return the finger moves that a retiming of a body's moves has left behind.

    One goes with the move of its own arm during which, or right after which, it starts. So does the
    next, if that starts where it ends. One that lies between two retimed moves of any limb goes
    with both, since the whole shot has then been retimed. One that the user has retimed stays.
    """
    body = [each for each in moves_on(rig, BODY_KINDS) if each.is_whole]
    if not any(each.is_retimed for each in body):
        return []
    fingers = [each for each in finger_moves(rig) if _is_left(each)]
    return [each for side in "LR" for each in _following(body, fingers, side)]


def finger_moves(rig: bpy.types.Object) -> list[StoredMove]:
    """Return the moves of a body's hands that could follow its own, in order of time."""
    rigs = dict.fromkeys((rig, rig_on(rig) or rig))
    moves = (move for each in rigs for move in moves_on(each, FOLLOWING_KINDS))
    return sorted(moves, key=lambda each: each.times)


def _following(
    body: Sequence[StoredMove], fingers: Sequence[StoredMove], side: str
) -> Iterator[Follower]:
    arm = [_cue_of([each]) for each in body if f"arm.{side}" in each.request["needs"]]
    earlier: list[_Cue] = []
    around = partial(_around, body, _horizon(body[-1], fingers))
    for move in (each for each in fingers if each.side == side):
        first, last = _span_of(move)
        start = next((c for c in (*arm, *earlier) if c.has(first)), None) or around(first)
        if start is None or not start.leaders:
            continue
        end = next((c for c in arm[::-1] if c.has(last)), None) or around(last)
        begins = start.moved(first)
        ends = begins + last - first
        if end and end.leaders:
            ends = end.moved(last)
        elif end and last - begins > (last - first) / 2:  # It hurries to be done by the next move.
            ends = min(ends, last)
        if max(abs(begins - first), abs(ends - last)) > _SAME and ends >= begins:
            earlier.append(_Cue((first, last), (begins, ends), start.leaders))
            yield Follower(move, (first, last), (begins, ends), start.leaders)


def _cue_of(moves: Sequence[StoredMove]) -> _Cue:
    then, now = np.array(
        sorted(pair for each in moves for pair in zip(each.settled, each.times, strict=True))
    ).T.tolist()
    return _Cue(then, now, frozenset(each.name for each in moves if each.is_retimed))


def _horizon(last: StoredMove, fingers: Sequence[StoredMove]) -> float:
    """Return where the shot ended. If its last move now runs into later ones, it has them all."""
    was, now = last.settled[2], last.times[2]
    return inf if any(was < _span_of(each)[0] < now for each in fingers) else was + _TOUCHING


def _around(body: Sequence[StoredMove], horizon: float, frame: float) -> _Cue | None:
    """Return the moves that start last before a frame and first after it, if both are retimed.

    From the last move's start to a ``horizon``, those are the last two.
    """
    before = [each for each in body if each.settled[0] <= frame][-1:]
    after = [each for each in body if each.settled[0] > frame][:1]
    if before and not after and frame < horizon:
        after = [each for each in body if each is not before[0]][-1:]
    is_whole = before and after and all(each.is_retimed for each in (*before, *after))
    return _cue_of([*before, *after]) if is_whole else None


def _is_left(move: StoredMove) -> bool:
    """A pin or a second hand has keys on two armatures, and the user may have retimed either."""
    if not move.is_whole or move.is_retimed:
        return False
    others = (own for own in move.parts() if own.clip != move.main.clip)
    return move.kind not in ("PIN", "SECOND_HAND") or not any(
        own.is_retimed or not np.allclose(own.clip.timing(), own.entry["timing"]) for own in others
    )


def _span_of(move: StoredMove) -> tuple[float, float]:
    """Return a move's first and last frame. Those of a pin are without its easing."""
    if move.kind != "PIN":
        return move.times[0], move.times[2]
    held = [move.request["options"][each] for each in ("start", "end")]
    first, last = np.interp(held, move.request["frames"], move.times).tolist()
    return first, last
