"""What ``Hand.pin`` does: checking the request, making way for it, and remembering it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import digit_of
from ...rig.blender.animation import fcurves, layers
from ...rig.blender.animation.clips import played
from ...rig.blender.animation.edit import AnimationEdit, check_untweaked
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.ownership import bone_in
from ...rig.blender.body.channels import Shown, put_back, shown_pose
from ...rig.blender.character import baked_actions, lookup
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, read_record
from ...rig.blender.meshes.rest_character import deforms
from ...rig.blender.moves.record import StoredMove, moves_on, new_name
from ...rig.blender.moves.removal import withdraw_move
from ...rig.blender.names import bone_places
from ...rig.blender.scene import armature_of
from ...rig.errors import BadValueError, RigError, brief, unknown
from ...rig.kinematics.transforms import inverse
from ..moves.edits import Edits, edits_of
from ..moves.fingers import influence_channels
from ..moves.handle import Verb
from ..moves.staleness import easing_in, note_move
from ..moves.wrists import Carrier
from .pin_keys import PinKeys, longest_ease
from .rest import is_resting, is_same_place, rest_on

__all__ = ["PARTS", "VERB", "pin", "pin_hands", "rest_on"]

PARTS = (*DIGITS, "palm")
_LONGEST = 5000
"""Frames."""
_POSED = 1e-3
"""The radians by which a control differs from its keys once it has been posed."""


def pin(
    hand: HandRig,
    start: float,
    end: float,
    *,
    digits: Collection[str] | None,
    target: bpy.types.Object | None,
    former: StoredMove | None = None,
) -> str:
    """Key a pin, in place of a ``former`` one if given, and return the move's name."""
    as_shown = former is None and is_resting(hand)
    return pin_hands([hand], start, end, digits, target, as_shown=as_shown, former=former)[0]


def pin_hands(
    hands: Sequence[HandRig],
    start: float,
    end: float,
    digits: Collection[str] | None,
    target: bpy.types.Object | None,
    *,
    as_shown: bool,
    former: StoredMove | None = None,
) -> list[str]:
    """Pin all of some hands, or none. Return the names of the moves.

    With ``as_shown``, a pin that spans the current frame holds a pose that has no keys yet.
    """
    start, end = fcurves.checked_frame(start), fcurves.checked_frame(end)
    if not 1 - SAME_FRAME < end - start <= _LONGEST:
        raise BadValueError(
            f"A pin's end must be from 1 to {_LONGEST:,} frames after its start, "
            f"not {start:g} to {end:g}"
        )
    parts = [_checked_parts(each, digits) for each in hands]
    for hand, own in zip(hands, parts, strict=True):
        _check_ready(hand, own, (start, end))
        _check_target(hand, target)
    is_now = as_shown and start - SAME_FRAME < bpy.context.scene.frame_float < end + SAME_FRAME
    rigs = {rig for each in hands for rig in (each.rig, lookup.character_of(each.rig)) if rig}
    shown = {rig: shown_pose(rig) for rig in rigs}
    try:
        poses = [
            _unkeyed(hand, own, target) if is_now else None
            for hand, own in zip(hands, parts, strict=True)
        ]
        with AnimationEdit() as edit, ExitStack() as easing:
            for rig in rigs:
                easing.enter_context(easing_in(edit, rig, (start - longest_ease(), start)))
            names = [
                _key(edit, hand, (start, end), own, target, pose, former)
                for hand, own, pose in zip(hands, parts, poses, strict=True)
            ]
    except BaseException:
        _show_again(shown, [])
        raise
    if is_now:
        _show_again(shown, [m for hand in hands for m in _pins_of(hand) if m.name in names])
    return names


def _key(
    edit: AnimationEdit,
    hand: HandRig,
    span: tuple[float, float],
    parts: list[str],
    target: bpy.types.Object | None,
    pose: dict[str, Any] | None,
    former: StoredMove | None,
) -> str:
    name, edits = (former.name, edits_of(former)) if former else (new_name("PIN"), Edits())
    if former:
        pose = _kept_pose(former, target, parts)
        withdraw_move(edit, former)
    elif pose and "wrist" in pose:  # Fingers alone could not keep a hand where it has no keys.
        parts = [each for each in PARTS if each in (*parts, "palm")]
    others = _pins_of(hand)
    for other in (each for each in others if _is_in_the_way(each, span, parts)):
        _check_replaces(other, span, parts, former)
        if pose is None and abs(_span_of(other)[0] - span[0]) < SAME_FRAME:
            pose = _kept_pose(other, target, parts)
        withdraw_move(edit, other)
    keys = PinKeys(edit, hand, span, target, pose, edits)
    if "palm" in parts:
        keys.hold_palm()
    if tips := [each for each in parts if each != "palm"]:
        keys.hold_tips(tips)
    main, miss = keys.finish(name)
    request = {
        "kind": "PIN",
        "side": hand.model.side,
        "options": {"start": span[0], "end": span[1], "digits": parts},
        "times": list(keys.times),
        "controls": bone_places(hand.rig, keys.watched),
        "miss": miss,
        **({"pose": pose} if pose else {}),
    }
    return note_move(edit, main, request, {"target": target}, [keys.sampler.wrist])


def _checked_parts(hand: HandRig, digits: Collection[str] | None) -> list[str]:
    own = [each.name for each in hand.model.table.digits]
    if digits is None:
        return own
    names = (
        list(digits) if isinstance(digits, Iterable) and not isinstance(digits, str) else [digits]
    )
    for name in names:
        if not isinstance(name, str) or name not in PARTS:
            raise unknown("digit", name, (*own, "palm"))
        if name not in (*own, "palm"):
            raise BadValueError(f"This hand has no {name} digit. It has: {', '.join(own)}")
    if not names:
        raise BadValueError("Choose at least one digit to pin, or the palm")
    return [each for each in PARTS if each in names]


def _check_ready(hand: HandRig, parts: Sequence[str], span: tuple[float, float]) -> None:
    character = lookup.character_of(hand.rig)
    hand_pose.check_posable(hand.rig)
    for rig in filter(None, (hand.rig, character)):
        check_untweaked(rig, "A pin")
        layers.check_layerable(rig, "A pin")
        if armature_of(rig).pose_position == "REST":
            raise RigError(f"'{rig.name}' is in Rest Position. Switch it to Pose Position.")
    if character is None:
        return
    if baked_actions.is_baked(character):
        raise RigError(f"'{character.name}' plays baked keys. Use Edit Again first.")
    if {*parts} != {"palm"}:
        check_in_step(hand)
        channel, frames = influence_channels(hand)[0], fcurves.frame_range(span, 1.0)
        shares = played(channel.owner.id_data, {channel.name: channel}, frames.tolist())[:, 0]
        if shares.min() < 0.999:
            row = int((shares < 0.999).argmax())
            raise RigError(
                f"The hand's influence is {shares[row]:.2g} at frame {frames[row]:g}, so "
                f"'{character.name}' moves its own fingers there. Use Take Over, key the influence "
                "at 1 for these frames, or pin the palm alone."
            )


def _check_target(hand: HandRig, target: object) -> None:
    if target is None:
        return
    if not isinstance(target, bpy.types.Object):
        raise BadValueError(f"target must be an object or None, not {brief(target)}")
    try:
        name = target.name
    except ReferenceError:
        raise BadValueError("The target has been deleted") from None
    if not target.users_scene:
        raise BadValueError(f"The target '{name}' is in no scene")
    if target.type == "MESH" and deforms(lookup.character_of(hand.rig) or hand.rig, target):
        raise BadValueError(
            f"'{name}' is the hand's own skin, and a pin follows only an object's transform. "
            "Parent an empty to the bone that it is to follow, and pin to that."
        )


def _show_again(shown: Mapping[bpy.types.Object, Shown], pins: Sequence[StoredMove]) -> None:
    """Give all but some pins' bones their poses back, such as the other arm on the same table.

    An edit plays the animation again, which loses whatever had no keys.
    """
    bpy.context.view_layer.update()
    parts = [own for each in pins for own in each.parts()]
    for rig, pose in shown.items():
        pinned = {bone_in(path) for own in parts if own.clip.owner == rig for path, _ in own.keys}
        put_back(rig, {key: each for key, each in pose.items() if key[0] not in pinned})


def _unkeyed(
    hand: HandRig, parts: Sequence[str], target: bpy.types.Object | None
) -> dict[str, Any] | None:
    """Return the pose that a hand shows, as a move stores it, unless that is what plays."""
    sampler, now = HandSampler(hand), bpy.context.scene.frame_float
    wrist, channels = sampler.shown_wrist(), hand_keys.channels(hand)
    own = {f"{name} {n}": each for (name, n), each in channels.items() if digit_of(name) in parts}
    pose: dict[str, Any] = {"fingers": {name: each.read() for name, each in own.items()}, "arm": []}
    if is_same_place(wrist, sampler.read(np.array([now])).wrists[0]):
        keyed = played(hand.rig, {each.name: each for each in own.values()}, [now])[0]
        is_posed = np.abs(keyed - [*pose["fingers"].values()]).max(initial=0) > _POSED
        return pose if is_posed else None
    if target and target.matrix_world.determinant():
        pose["on_target"] = (inverse(np.array(target.matrix_world)) @ wrist).ravel().tolist()
    return pose | {"wrist": wrist.ravel().tolist(), "arm": Carrier(hand, sampler).at(None).joints()}


def _kept_pose(
    move: StoredMove, target: bpy.types.Object | None, parts: Sequence[str]
) -> dict[str, Any] | None:
    """Return the pose without keys that a pin took, as far as its successor can hold that."""
    pose: Mapping[str, Any] = move.request.get("pose", {})
    lost = {"on_target"} if target is None or target != move.object("target") else set()
    lost |= set() if "palm" in parts else {"wrist", "on_target"}
    return {name: each for name, each in pose.items() if name not in lost} or None


def _pins_of(hand: HandRig) -> list[StoredMove]:
    return [m for m in moves_on(hand.rig, ["PIN"]) if m.side == hand.model.side]


def _is_in_the_way(other: StoredMove, span: tuple[float, float], parts: Sequence[str]) -> bool:
    first, last = _span_of(other)
    is_shared = not {*parts}.isdisjoint(other.request["options"]["digits"])
    return is_shared and max(first, span[0]) < min(last, span[1]) - SAME_FRAME


def _check_replaces(
    other: StoredMove, span: tuple[float, float], parts: Sequence[str], former: StoredMove | None
) -> None:
    """A new pin takes the place of one whose digits it has, if it covers it or starts with it."""
    (first, last), theirs = _span_of(other), other.request["options"]["digits"]
    is_rerun = abs(first - span[0]) < SAME_FRAME or (span[0] < first and last <= span[1])
    if former or not (is_rerun and {*theirs} <= {*parts}):
        shared = ", ".join(each for each in parts if each in theirs)
        raise BadValueError(
            f"Another pin holds the {shared} from frame {first:g} to {last:g}. "
            "Retime or remove that one, or choose other digits."
        )


def _span_of(move: StoredMove) -> tuple[float, float]:
    """Return the frames in which a pin holds, by whichever of its strips has been retimed."""
    options = move.request["options"]
    then = np.array([options["start"], options["end"]], dtype=float)
    spans = [then]
    for own in (each for each in (move.main, *move.parts()) if each.keys):
        origin, rate = own.entry["timing"]
        spans.append(np.sort(own.now(origin + rate * then)).round(2))
    first, last = next((each for each in spans if np.abs(each - then).max() > 0.01), then).tolist()
    return first, last


def _options_of(move: StoredMove) -> dict[str, Any]:
    (start, end), digits = _span_of(move), list(move.request["options"]["digits"])
    return {"start": start, "end": end, "digits": digits, "target": move.object("target")}


def _again(move: StoredMove, **options: Any) -> str:
    hand = HandRig(move.rig, read_record(move.rig, "L" if move.side == "L" else "R"))
    return pin(hand, **options, former=move)


VERB = Verb(_options_of, _again)
