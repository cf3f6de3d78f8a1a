"""How each move of a hand alone is made again."""

from typing import Any

from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.hand.record import HandRig, read_record
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError
from ...rig.work import finish
from ..grip import carry
from ..moves.handle import Verb
from . import capture_keys, life, motion, pins, search


def _hand(move: StoredMove) -> HandRig:
    return HandRig(move.rig, read_record(move.rig, "L" if move.side == "L" else "R"))


def _spelling_options(move: StoredMove) -> dict[str, Any]:
    then, options = move.request["frames"], move.request["options"]
    scale = (move.times[2] - move.times[0]) / (then[2] - then[0])
    return {"text": options["text"], "start": move.times[0], "frames": options["frames"] * scale}


def _capture(move: StoredMove, **options: Any) -> str:
    if options["capture"] is None:
        raise BadValueError(
            f"The recording of {move.label} is not kept in the file. Give it again as the capture."
        )
    finish(capture_keys.keying(_hand(move), **options, calibrate=False, former=move))()
    return move.name


def _switch_options(move: StoredMove) -> dict[str, Any]:
    """Whichever has been retimed, the hold or the fingers, says where the move is now."""
    options, held = dict(move.request["options"]), [each.frame for each in move.switches]
    frame = held[0] if held and held != move.request["switches"] else move.times[1]
    if "pose" in options:
        options["pose"] = Pose(**options["pose"])
    return options | {"prop": move.prop, "frame": frame}


VERBS = {
    "MOTION": Verb(
        motion.options_of,
        lambda move, **given: motion.key_motion(_hand(move), **given, former=move),
    ),
    "SPELL": Verb(
        _spelling_options, lambda move, **given: search.spell(_hand(move), **given, former=move)[1]
    ),
    "CAPTURE": Verb(
        lambda move: {**move.request["options"], "capture": None, "start": move.times[0]}, _capture
    ),
    "LIFE": life.VERB,
    "PIN": pins.VERB,
    "PICK_UP": Verb(
        _switch_options, lambda move, **given: carry.pick_up(_hand(move), **given, former=move)
    ),
    "RELEASE": Verb(
        _switch_options, lambda move, **given: carry.release(_hand(move), **given, former=move)
    ),
}
