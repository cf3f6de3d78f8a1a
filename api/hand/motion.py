"""What ``Hand.key_motion`` does."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...rig.anatomy.hand.model import HandModel
from ...rig.anatomy.hand.pose import Pose, checked_digits
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError, brief, finite, unknown
from ...rig.motion.hand.timing import key_frames
from ..library.postures import fitted_posture, fitted_space
from ..moves.finger_moves import keying_fingers, pose_as_data

Motion = str | Sequence[str | Pose]
_PATHS = {"CONTAINING": 0, "GETTING": -1}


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
    poses, fractions = _stops(hand.model, motion)
    if end - start < len(poses) - 1:
        raise BadValueError(
            f"end must be at least {len(poses) - 1} frames after start, for this motion"
        )
    if not isinstance(easing, str) or easing not in hand_keys.EASINGS:
        raise unknown("easing", easing, hand_keys.EASINGS)
    if not 0 <= finite("overlap", overlap) <= 1:
        raise BadValueError(f"overlap must be from 0 to 1, not {overlap:g}")
    if reverse:
        poses, fractions = poses[::-1], [1 - fraction for fraction in reversed(fractions)]
    frames = key_frames(poses, fractions, start, end, overlap)
    chosen = {digit: frames[digit] for digit in checked_digits(digits)}
    if not chosen:
        raise BadValueError("Choose at least one digit")
    hand_keys.check_unlocked(hand, chosen)
    listed = [pose_as_data(each) if isinstance(each, Pose) else each for each in motion]
    options = {"easing": easing, "overlap": float(overlap), "reverse": bool(reverse)}
    options |= {"motion": motion if isinstance(motion, str) else listed, "digits": list(chosen)}
    with keying_fingers(hand, "MOTION", former) as move:
        main = move.key(hand_keys.motion_tracks(hand, poses, chosen, easing), (start, end, end))
        return move.note(main, (start, end, end), options)


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a motion where it is now."""
    options = {"motion": (), "easing": "SMOOTH", "overlap": 0.4, "reverse": False, "digits": None}
    options |= move.request["options"]
    if isinstance(stops := options["motion"], list):
        options["motion"] = [Pose(**each) if isinstance(each, dict) else each for each in stops]
    return options | {"start": move.times[0], "end": move.times[2]}


def _stops(model: HandModel, motion: Motion) -> tuple[list[Pose], list[float]]:
    """Return a motion's poses, and where each lies from 0 to 1."""
    if isinstance(motion, str):
        if motion.upper() not in _PATHS:
            raise unknown("motion", motion, _PATHS)
        stops = fitted_space(model).paths[_PATHS[motion.upper()]].stops
        return [stop.pose for stop in stops], [(stop.flexion + 1) / 2 for stop in stops]
    items = motion if isinstance(motion, Iterable) else ()
    poses = [each if isinstance(each, Pose) else fitted_posture(model, each) for each in items]
    if len(poses) < 2:
        raise BadValueError(f"A motion needs two or more postures, not {brief(motion)}")
    return poses, np.linspace(0, 1, len(poses)).tolist()
