"""What operators and panels ask about moves, beyond the public ``Move``. Internal.

They know a move by its name, which outlives an undo. All that only reads may be called in a draw.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import bpy

from ...rig.blender import stored
from ...rig.blender.animation import fcurves
from ...rig.blender.animation.clips import is_static
from ...rig.blender.animation.ownership import PROPERTY
from ...rig.blender.body.channels import put_back, shown_pose
from ...rig.blender.character.lookup import character_of
from ...rig.blender.moves import watch
from ...rig.blender.moves.record import BODY_KINDS, StoredMove, keys_of_moves, moves_on
from ...rig.errors import RigError
from ..body.attach import find_body
from ..body.moves import VERBS as BODY_VERBS
from ..hand.create import find_hands
from ..hand.handle import Hand, hand_rig_of
from ..hand.moves import VERBS as HAND_VERBS
from ..hand.pins import PARTS as PIN_PARTS
from ..hand.pins import pin_hands
from ..hand.rest import auto_key_rest, nearest_surface, rest_on
from .handle import Move, stored_move, update_stale
from .staleness import reason_for_update

__all__ = [
    "PIN_PARTS",
    "Summary",
    "enter_tweak_mode",
    "is_static",
    "is_tweaking",
    "leave_tweak_mode",
    "motion_signature",
    "move_named",
    "options_of",
    "pin_as_shown",
    "rest_and_key",
    "rigs_with_moves",
    "show_poses",
    "shown_poses",
    "stale_reason",
    "summaries",
    "summary_of",
    "surface_under",
    "update_all",
]

Rigs = Sequence[bpy.types.Object]


@dataclass(frozen=True)
class Summary:
    """A move as a list shows it. It holds none of Blender's data, so it may be kept."""

    name: str
    kind: str
    side: str
    """It is empty if it has none, or that is not known."""
    label: str
    """As a message names it."""
    frames: tuple[float, float]
    moment: float
    """The frame of its arrival or release."""
    target: str
    """The name of an object. It is empty for a point."""
    prop: str
    miss: float
    is_whole: bool
    """Whether it knows its options. Those of earlier releases do not."""
    is_in_strip: bool
    is_muted: bool
    is_tweaked: bool

    @property
    def has_options(self) -> bool:
        """Whether it can be keyed again, if need be once it has been given a target."""
        return self.kind in BODY_KINDS or (self.is_whole and self.kind != "CAPTURE")


def rigs_with_moves(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armatures that record the moves of an object's body and hands."""
    owners = filter(None, (find_body(obj), *find_hands(obj).values()))
    return list(dict.fromkeys(each.rig for each in owners))


def summaries(rigs: Rigs) -> list[Summary]:
    """Return the moves of some armatures, in order of time."""
    found: list[Summary] = []
    for rig in rigs:
        with _reading(rig):
            found += map(_summary, moves_on(rig))
    return sorted(found, key=lambda each: (each.frames[0], each.moment))


def summary_of(move: Move) -> Summary:
    """Return a move as it is now."""
    found = stored_move(move)
    with _reading(found.rig):
        return _summary(found)


def _summary(move: StoredMove) -> Summary:
    clip, target, prop = move.main.clip, move.object("target"), move.object("prop")
    return Summary(
        move.name,
        move.kind,
        _side_of(move) if move.is_whole or move.kind == "MOTION" or prop else "",
        move.label,
        move.frames,
        move.times[0 if move.kind in ("SPELL", "CAPTURE", "PIN") else 1],
        target.name if target else "",
        prop.name if prop else "",
        float(move.request.get("miss", 0.0)),
        move.is_whole,
        is_in_strip=clip.strip is not None,
        is_muted=clip.is_muted,
        is_tweaked=clip.strip is None and is_tweaking([move.rig]),
    )


def _side_of(move: StoredMove) -> str:
    is_both = {"arm.L", "arm.R"} <= {*move.request.get("needs", ())} and move.is_whole
    return "" if move.kind in ("RETURN", "SIT", "STAND") else "Both" if is_both else move.side


def stale_reason(rigs: Rigs, name: str) -> str | None:
    """Return ``Move.stale`` for one of the ``summaries``, without placing the others in time."""
    for rig in rigs:
        with _reading(rig):
            for own in keys_of_moves(rig):
                if own.move == name and "request" in own.entry:
                    return reason_for_update(StoredMove(rig, name, own.entry["request"], own))
    return None


def move_named(rigs: Rigs, name: str) -> Move:
    """Return a move of some armatures. Without a name, it is the one at the current frame."""
    frame, found = bpy.context.scene.frame_float, []
    for rig in rigs:
        with _reading(rig):
            for each in moves_on(rig):
                if each.name == name if name else each.frames[0] <= frame <= each.frames[1]:
                    found.append(each)
    if not found:
        raise RigError("This move is gone" if name else f"No move plays at frame {frame:g}")
    move = min(found, key=lambda each: abs(each.times[1] - frame))
    return Move(move.rig, move.name, BODY_VERBS | HAND_VERBS)


def options_of(move: Move) -> dict[str, Any]:
    """Return ``Move.options``, or refuse a record that lacks what an update needs."""
    found = stored_move(move)
    with _reading(found.rig):
        reason_for_update(found)
        return move.options


def update_all(rigs: Rigs) -> list[Move]:
    """Update the stale moves of a body and its hands, or of hands alone, and return them."""
    for each in summaries(rigs):  # A damaged record is refused before anything changes.
        stale_reason(rigs, each.name)
    if body := find_body(rigs[0]):
        return body.update_moves()
    return update_stale(move for hand in find_hands(rigs[0]).values() for move in hand.moves())


def _reading(rig: bpy.types.Object) -> AbstractContextManager[None]:
    advice = f"Delete the property {PROPERTY} of its action."
    return stored.reading(f"The record of a move of '{rig.name}'", advice)


def is_tweaking(rigs: Iterable[bpy.types.Object]) -> bool:
    """Whether any of some armatures is in the NLA editor's Tweak Mode."""
    return any(each.animation_data and each.animation_data.use_tweak_mode for each in rigs)


def enter_tweak_mode(move: Move) -> None:
    """Make the strip of a move the one whose keys the editors show, and that takes new keys."""
    found = stored_move(move)
    clip, name = found.main.clip, found.label.capitalize()
    if clip.strip is None:
        raise RigError(f"{name} is in the active action, so its keys can be edited as they are")
    if clip.is_muted or clip.is_nested or clip.track.lock:
        state = "muted" if clip.is_muted else "in a meta strip" if clip.is_nested else "locked"
        raise RigError(f"The strip of {found.label} is {state}. Change that in the NLA editor.")
    data: Any = found.rig.animation_data
    if data.is_property_readonly("use_tweak_mode") or clip.action.library:
        raise RigError(f"{name} is linked from a library. Edit it there.")
    for track in data.nla_tracks:
        track.select = track == clip.track
        for strip in track.strips:
            strip.select = strip == clip.strip
    data.nla_tracks.active = clip.track
    data.use_tweak_mode = True
    if not data.use_tweak_mode or data.action != clip.action:  # Python cannot make a strip active.
        data.use_tweak_mode = False
        raise RigError(f"Another strip is active in the track of {found.label}. Click its own.")
    found.rig.update_tag(refresh={"TIME"})


def leave_tweak_mode(rigs: Rigs) -> None:
    """Let some armatures play all their strips and their own action again."""
    for rig in (each for each in rigs if is_tweaking([each])):
        rig.animation_data.use_tweak_mode = False
        rig.update_tag(refresh={"TIME"})


def motion_signature(obj: bpy.types.Object, frames: Sequence[float]) -> list[float]:
    """Return numbers that change with an object's place at some frames, but not in playback."""
    return [round(each, 4) for each in watch.signature(obj, frames)]


def pin_as_shown(
    hands: Sequence[Hand],
    start: float,
    end: float,
    digits: Collection[str],
    target: bpy.types.Object | None,
) -> list[str]:
    """Pin all of some hands or none, with any pose that has no keys. Return the moves' names."""
    return pin_hands([*map(hand_rig_of, hands)], start, end, digits, target, as_shown=True)


def shown_poses(hands: Sequence[Hand]) -> dict[str, Any]:
    """Return the poses of some hands' armatures, with keys or without. They outlive an undo."""
    rigs = {rig for each in hands for rig in (each.rig, each.character) if rig}
    return {rig.name_full: shown_pose(rig) for rig in rigs}


def show_poses(poses: Mapping[str, Any]) -> None:
    """Give armatures their ``shown_poses`` again, which an undo has replaced with their keys."""
    bpy.context.view_layer.update()
    for rig in (each for each in bpy.context.scene.objects if each.name_full in poses):
        put_back(rig, poses[rig.name_full])


def surface_under(hand: Hand, at: Sequence[float] | None) -> bpy.types.Object | None:
    """Return the visible object that a hand would rest on, or that is nearest to a point."""
    return nearest_surface(hand_rig_of(hand), at)


def rest_and_key(hand: Hand, surface: bpy.types.Object, at: Sequence[float] | None) -> list[str]:
    """Do ``Hand.rest_on``, and key it as Auto Keying says. Return the parts that do not touch."""
    options = fcurves.auto_key_options()
    for rig in filter(None, (hand.rig, character_of(hand.rig))) if options is not None else ():
        fcurves.check_keyable(rig)
    rested = rest_on(hand_rig_of(hand), surface, at=at)
    if options is not None:
        auto_key_rest(hand_rig_of(hand), rested, options)
    return list(rested.loose)
