"""How each move of a body is made again."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.moves.record import StoredMove, present
from ..grip import second_hand
from ..handling import options as handling_options
from ..handling.keys import key_move
from ..moves.handle import Verb
from ..reach import keys as reach_keys
from ..throw import catch_options
from ..throw import keys as throw_keys
from ..throw import options as throw_options
from ..throw.catch_keys import key_catch
from .rally import follow_flight, stale_throw


def _again(key: Callable[..., tuple[object, str]], move: StoredMove, **given: Any) -> str:
    return key(BodyPoser(read_body(move.rig)), given, move)[1]


def _thrown_again(move: StoredMove, **given: Any) -> str:
    name = _again(throw_keys.key_throw, move, **given)
    follow_flight(given["ball"], name, VERBS)
    return name


def _caught_again(move: StoredMove, **given: Any) -> str:
    if throw := stale_throw(move, VERBS):
        throw.update()
        move = present(move)
    name = key_catch(BodyPoser(read_body(move.rig)), given, move)
    follow_flight(given["ball"], name, VERBS)
    return name


def _handled_again(kind: str, move: StoredMove, **given: Any) -> str:
    return key_move(kind, BodyPoser(read_body(move.rig)), given, move)


VERBS: dict[str, Verb] = {
    "REACH": Verb(reach_keys.options_of, partial(_again, reach_keys.key_reach)),
    "THROW": Verb(throw_options.options_of, _thrown_again),
    "CATCH": Verb(catch_options.options_of, _caught_again),
    **{
        kind: Verb(handling_options.options_of, partial(_handled_again, kind))
        for kind in handling_options.FIELDS
    },
    second_hand.KIND: second_hand.VERB,
}
