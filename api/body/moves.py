"""How each move of a body is made again."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.moves.record import StoredMove
from ..grip import second_hand
from ..handling import options as handling_options
from ..handling.keys import key_move
from ..moves.handle import Verb
from ..reach import keys as reach_keys
from ..throw import keys as throw_keys
from ..throw import options as throw_options


def _again(key: Callable[..., tuple[object, str]], move: StoredMove, **given: Any) -> str:
    return key(BodyPoser(read_body(move.rig)), given, move)[1]


def _handled_again(kind: str, move: StoredMove, **given: Any) -> str:
    return key_move(kind, BodyPoser(read_body(move.rig)), given, move)


VERBS = {
    "REACH": Verb(reach_keys.options_of, partial(_again, reach_keys.key_reach)),
    "THROW": Verb(throw_options.options_of, partial(_again, throw_keys.key_throw)),
    **{
        kind: Verb(handling_options.options_of, partial(_handled_again, kind))
        for kind in handling_options.FIELDS
    },
    second_hand.KIND: second_hand.VERB,
}
