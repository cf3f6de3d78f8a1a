"""Keying any of this folder's moves, anew or in place of an earlier one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.moves.record import StoredMove, move_on
from ...rig.errors import ReachError
from ..grip import second_hand
from ..moves.shot import Shot, editing_shot
from ..reach.options import BOTH
from ..reach.stage import Attempt, attempted
from .carry import key_carry
from .drink import key_drink
from .options import Options, checked_options
from .put_down import key_put_down
from .returning import key_return
from .sitting import key_sit, key_stand

_KEYERS: dict[str, Callable[[Shot, Options, Attempt], None]] = {
    "CARRY": key_carry,
    "PUT_DOWN": key_put_down,
    "RETURN": key_return,
    "SIT": key_sit,
    "STAND": key_stand,
}


def key_move(
    kind: str, poser: BodyPoser, given: Mapping[str, Any], former: StoredMove | None = None
) -> str:
    """Key a move with the arguments of its method of ``Body``, and return its name."""
    name = attempted(partial(_attempt, poser, checked_options(kind, given)), former)
    rig = poser.body.rig
    if kind == "PUT_DOWN" and (move := move_on(rig, name)) and move.prop:
        second_hand.follow_holds(rig, move.prop)
    return name


def same_move(moves: list[StoredMove], kind: str, start: float, side: str) -> StoredMove | None:
    """Return the move of a kind from the same frame with the same arm, which a new one replaces."""
    for each in (m for m in moves if m.kind == kind and abs(m.times[0] - start) <= 1 + SAME_FRAME):
        if (
            side == BOTH
            or kind not in ("CARRY", "PUT_DOWN")
            or f"arm.{side}" in each.request["needs"]
        ):
            return each
    return None


def _attempt(
    poser: BodyPoser, options: Options, attempt: Attempt, former: StoredMove | None
) -> str:
    with editing_shot(poser, options.kind, ReachError) as shot:
        if earlier := former or same_move(shot.others, options.kind, options.start, options.side):
            shot.revise(earlier, keeps_edits=True, keeps_place=True)
        (key_drink if options.target == "MOUTH" else _KEYERS[options.kind])(shot, options, attempt)
        return shot.name
