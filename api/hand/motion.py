"""What ``Hand.key_motion`` does."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose, checked_digits
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.life_layer import without_life
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError, brief, finite, unknown
from ...rig.motion.hand import cycles
from ...rig.motion.hand.timing import Leg, leg_keys
from ..library.postures import fitted_posture, fitted_space
from ..moves.finger_moves import keying_fingers, pose_as_data
from . import life, life_contacts

Motion = str | Sequence[str | Pose]
_PATHS = {"GETTING": -1, "CONTAINING": 0}
_MOST_REPEATS, _LEAST_HOLD = 1000, 0.1


def motions() -> list[str]:
    """Return the names that ``Hand.key_motion`` takes."""
    return [*_PATHS, *cycles.CYCLES]


def key_motion(
    hand: HandRig,
    motion: Motion,
    start: float,
    end: float,
    *,
    easing: str,
    overlap: float,
    reverse: bool,
    digits: Collection[str] | None,
    hold: float = 0.0,
    repeats: int = 1,
    former: StoredMove | None = None,
) -> str:
    """Check everything, then key a motion, perhaps in place of a ``former``. Return its name."""
    start, end = checked_frame(start), checked_frame(end)
    motion = list(motion) if isinstance(motion, Iterator) else motion
    if not isinstance(easing, str) or easing not in hand_keys.EASINGS:
        raise unknown("easing", easing, hand_keys.EASINGS)
    if not 0 <= finite("overlap", overlap) <= 1:
        raise BadValueError(f"overlap must be from 0 to 1, not {overlap:g}")
    if finite("hold", hold) < 0:
        raise BadValueError(f"hold must be 0 or more frames, not {hold:g}")
    is_whole = isinstance(repeats, Integral) and not isinstance(repeats, bool)
    if not (is_whole and 1 <= repeats <= _MOST_REPEATS):
        raise BadValueError(
            f"repeats must be a whole number from 1 to {_MOST_REPEATS:,}, not {brief(repeats)}"
        )
    hold, chosen = float(hold) * (hold >= _LEAST_HOLD), [*dict.fromkeys(checked_digits(digits))]
    legs_from = partial(_legs, hand.model, motion, overlap, bool(reverse), bool(hold), int(repeats))
    legs = legs_from(None)
    least = sum(each.steps for each in legs) + hold * (len(legs) + 1)
    if end - start < least:
        raise BadValueError(
            f"end must be at least {least:g} frames after start, for this motion"
            + " with its holds and repeats" * bool(hold or repeats > 1)
        )
    if not chosen:
        raise BadValueError("Choose at least one digit")
    present = [each.name for each in hand.model.table.digits]
    if not {*chosen} & {*present}:
        raise BadValueError(f"This hand has no {' or '.join(chosen)}, only {', '.join(present)}")
    hand_keys.check_unlocked(hand, chosen)
    listed = [pose_as_data(each) if isinstance(each, Pose) else each for each in motion]
    options = {"easing": easing, "overlap": float(overlap), "reverse": bool(reverse)}
    options |= {"motion": motion if isinstance(motion, str) else listed, "digits": chosen}
    options |= {"hold": hold, "repeats": int(repeats)}
    with without_life(hand.rig), keying_fingers(hand, "MOTION", former) as move:
        if isinstance(motion, str) and motion.upper() == "DRUM":
            legs = legs_from(life_contacts.resting_pose(hand, start))
        tracks = []
        for digit, keys in leg_keys(legs, start, end, overlap, hold).items():
            if digit in chosen:
                frames, poses = zip(*keys, strict=True)
                tracks += hand_keys.motion_tracks(hand, poses, {digit: frames}, easing)
        main = move.key(tracks, (start, end, end))
        name = move.note(main, (start, end, end), options)
    life.renew(hand, start, end)
    return name


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a motion where it is now."""
    options = {"motion": (), "easing": "SMOOTH", "overlap": 0.4, "reverse": False, "digits": None}
    options |= {"hold": 0.0, "repeats": 1} | move.request["options"]
    if isinstance(stops := options["motion"], list):
        options["motion"] = [Pose(**each) if isinstance(each, dict) else each for each in stops]
    return options | {"start": move.times[0], "end": move.times[2]}


def _legs(
    model: HandModel,
    motion: Motion,
    overlap: float,
    reverse: bool,
    holds: bool,
    repeats: int,
    resting: Pose | None,
) -> list[Leg]:
    """Return a motion with its repeats. One that ends elsewhere goes back between those."""
    name = motion.upper() if isinstance(motion, str) else None
    if name in cycles.CYCLES:
        hand = cycles.CyclingHand(model, partial(fitted_posture, model), overlap, resting)
        legs = cycles.CYCLES[name](hand)
    else:
        whole, stops = _stops(model, motion)
        legs = whole.split(stops) if holds else [whole]
    if reverse:
        legs = [each.reversed() for each in legs[::-1]]
    first, last = legs[0].poses[0], legs[-1].poses[-1]
    if first == last:
        back = []
    elif name in _PATHS:
        back = [each.reversed() for each in legs[::-1]]
    else:
        step = sum(each.length for each in legs) / sum(each.steps for each in legs)
        back = [Leg((last, first), legs[0].progress if name else (0, 1), step)]
    return (legs + back) * (repeats - 1) + legs


def _stops(model: HandModel, motion: Motion) -> tuple[Leg, list[int]]:
    """Return a motion as one leg, and which of its poses are postures."""
    if isinstance(motion, str):
        if motion.upper() not in _PATHS:
            raise unknown("motion", motion, motions())
        stops = fitted_space(model).paths[_PATHS[motion.upper()]].stops
        leg = Leg([stop.pose for stop in stops], [(stop.flexion + 1) / 2 for stop in stops])
        return leg, [number for number, stop in enumerate(stops) if stop.posture]
    items = motion if isinstance(motion, Iterable) else ()
    poses = [each if isinstance(each, Pose) else fitted_posture(model, each) for each in items]
    if len(poses) < 2:
        raise BadValueError(f"A motion needs two or more postures, not {brief(motion)}")
    return Leg(poses, np.linspace(0, 1, len(poses)).tolist()), [*range(len(poses))]
