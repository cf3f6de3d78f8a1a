"""What ``Hand.tangles`` and ``Hand.untangle`` do."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

import numpy as np

from ...rig.anatomy.hand.grip_style import HAND_MM
from ...rig.anatomy.hand.model import DIGITS
from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import SAME_FRAME, checked_frame
from ...rig.blender.animation.ownership import own_keys
from ...rig.blender.hand import breakdowns
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.errors import BadValueError, RigError, brief
from ...rig.motion.hand import untangling
from ..moves.in_betweens import spheres_of
from .rebuild import metres_per_unit

_NOTICED = 2.5
"""By eye: the hand millimetres of excess depth from which a tangle is worth a word."""


@dataclass(frozen=True)
class Tangle:
    """A moment between two keys at which one digit lies deeper in another than it does at them."""

    digits: tuple[str, str]
    frame: float
    depth: float
    """By how many metres."""

    def __str__(self) -> str:
        one, other = (each.title() for each in self.digits)
        return f"{one} passes through {other} at frame {round(self.frame)}"


@dataclass(frozen=True)
class Untangled:
    """What ``Hand.untangle`` has done."""

    breakdowns: int
    """How many it has keyed, counting one for each digit and frame."""
    left: tuple[Tangle, ...]
    """The tangles that it found no way round."""


def tangles(hand: HandRig, frames: Iterable[float] | None) -> list[Tangle]:
    """Return the tangles in a hand's keys, in order of time."""
    span, found = _checked_span(frames), []
    metres = hand.model.table.length * metres_per_unit(hand) / HAND_MM
    for clip in breakdowns.finger_clips(hand):
        times = _times(clip, span)
        keyed = breakdowns.read_finger_curves(hand, spheres_of(hand), clip, times).keyed
        found += [
            Tangle(each.pair, float(clip.to_scene(each.frame)), each.excess * metres)
            for each in untangling.Untangling(keyed, ()).tangles(*times, _NOTICED)
        ]
    return sorted(found, key=lambda each: each.frame)


def untangle(hand: HandRig, frames: Iterable[float] | None) -> Untangled:
    """Key breakdowns in place of those of an earlier run, and check the result as it plays."""
    span, count = _checked_span(frames), 0
    hand_keys.check_unlocked(hand, DIGITS)
    clips = breakdowns.finger_clips(hand)
    if not clips:
        raise RigError("This hand has no finger keys to untangle. Key two poses first.")
    owner, names = (
        f"Untangle {hand.model.side}",
        {c.name for c in hand_keys.channels(hand).values()},
    )
    with AnimationEdit() as edit:
        for clip in clips:
            first, last = _times(clip, span)
            automatic = _remove_earlier(edit, clip, owner, first, last)
            automatic |= breakdowns.automatic_curves(clip, names)
            curves = breakdowns.read_finger_curves(hand, spheres_of(hand), clip, (first, last))
            search = untangling.Untangling(curves.keyed, DIGITS)
            search.mend(first, last)
            if written := breakdowns.write_detours(edit, curves, search.detours.values()):
                listed = sorted(map(list, automatic & written.keys()))
                edit.record(clip, {"side": owner, "automatic": listed}, written)
                count += sum(int(each.counts[0, 0]) for each in search.detours.values())
    return Untangled(count, tuple(tangles(hand, None if frames is None else span)))


def _remove_earlier(
    edit: AnimationEdit, clip: Clip, owner: str, first: float, last: float
) -> set[tuple[str, int]]:
    """Remove the unedited breakdowns of earlier runs. Return the curves that were automatic."""
    automatic: set[tuple[str, int]] = set()
    for own in (each for each in own_keys(clip) if each.owner == owner):
        gone = {
            name: at[(first - SAME_FRAME < at) & (at < last + SAME_FRAME)]
            for name, at in own.unedited().items()
        }
        automatic |= {(path, index) for path, index in own.entry.get("automatic", ())}
        if any(map(len, gone.values())):
            edit.trim(own, gone, forget=True)
            breakdowns.free_neighbours(clip, gone, automatic)
    return automatic


def _checked_span(frames: Iterable[float] | None) -> tuple[float, float]:
    if frames is None:
        return -inf, inf
    is_listed = isinstance(frames, Iterable) and not isinstance(frames, str)
    given = [checked_frame(each) for each in frames] if is_listed else []
    if len(given) < 2 or given[-1] <= given[0]:
        raise BadValueError(f"frames must be a first frame and a later one, not {brief(frames)}")
    return given[0], given[-1]


def _times(clip: Clip, span: tuple[float, float]) -> tuple[float, float]:
    """Return the times of a clip's action that play within some frames."""
    first, last = np.sort(clip.to_action(np.array(span))).tolist()
    if clip.strip is None:
        return first, last
    start, end = clip.strip.action_frame_start, clip.strip.action_frame_end
    if clip.strip.repeat != 1 and last > end:
        return start, end
    return min(max(first, start), end), max(min(last, end), start)
