"""What ``Hand.key_life`` does."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from ...rig.anatomy.hand.controls import CONTROLS
from ...rig.anatomy.hand.pose import digit_of
from ...rig.blender.animation.clips import Clip, played
from ...rig.blender.animation.edit import check_untweaked
from ...rig.blender.animation.fcurves import SAME_FRAME, KeyChannel, Track, checked_frame
from ...rig.blender.character import baked_actions
from ...rig.blender.character import lookup as character
from ...rig.blender.character.rest_changes import check_in_step
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand import life_layer
from ...rig.blender.hand import pose as hand_pose
from ...rig.blender.hand.record import HandRig, read_record
from ...rig.blender.moves.record import StoredMove, move_on, moves_on
from ...rig.blender.moves.removal import withdraw_move
from ...rig.blender.names import bone_places
from ...rig.errors import BadValueError, NaturalHandError, RigError, brief, finite
from ...rig.kinematics.transforms import Array, smoothstep
from ...rig.motion.hand.life import WristMotion, life_offsets
from ...rig.motion.hand.life_room import digit_keys, fitted_offsets
from ..grip.carry import prop_holder
from ..moves.finger_moves import keying_fingers
from ..moves.fingers import influence_channels
from ..moves.handle import Verb
from ..moves.staleness import note_move, reason_for_update
from . import life_contacts, life_shot

MOST_AMOUNT, _MOST_SEED, _MOST_FRAMES = 5.0, 2**31 - 1, 50_000
_HAND_OVER = 0.35
"""The seconds in which new life takes over from older life that goes on round it, by eye."""
_STEP, _BRIDGE = 0.01, 0.2
"""The radians that show as a step, and the seconds over which one is spread, by eye."""


def key_life(
    hand: HandRig,
    start: float,
    end: float,
    *,
    amount: float,
    seed: int,
    former: StoredMove | None = None,
) -> str:
    """Check everything, then key life, perhaps in place of a ``former``. Return the move's name."""
    frames = _checked_frames(start, end)
    start, end = frames[[0, -1]].tolist()
    if not 0 <= finite("amount", amount) <= MOST_AMOUNT:
        raise BadValueError(f"amount must be from 0 to {MOST_AMOUNT:g}, not {amount:g}")
    if not isinstance(seed, Integral) or isinstance(seed, bool) or abs(int(seed)) > _MOST_SEED:
        raise BadValueError(f"seed must be a whole number of up to 31 bits, not {brief(seed)}")
    hand_pose.check_posable(hand.rig)
    check_untweaked(hand.rig, "Life")
    check_shown(hand, frames, "life")
    carried, posed = life_shot.read_wrist(hand, frames), life_shot.read_pose(hand, frames)
    clip, pins = _place(hand, former)
    names, wrist = list(hand.model.mechanism.controls), carried.motion
    # Two hands with one seed must not move as one.
    offsets, size = life_offsets(wrist, 2 * (int(seed) % 2**32) + (hand.model.side == "L"))
    offsets = amount * offsets[:, [CONTROLS.index(name) for name in names]]
    offsets = fitted_offsets(
        posed, wrist, offsets, life_contacts.free_shares(hand, carried, posed, pins)
    )
    if clip is None or not life_layer.hiding(hand, clip):
        offsets += _bridges(hand, frames, wrist)
    covered, under = _earlier(hand, start, end, former)
    if under:
        offsets = _in_place_of(hand, under, frames, wrist, offsets)
    tracks = _tracks(hand, frames, wrist, offsets, size * max(amount, 0.5 * bool(under)))
    options = {"amount": float(amount), "seed": int(seed), "over": [each.name for each in under]}
    options["pins"] = [each.name for each in pins]
    unkeyed, bones = life_layer.unkeyed_pose(hand), hand_pose.control_bones(hand).values()
    with keying_fingers(hand, "LIFE", former) as move:
        for each in covered:
            withdraw_move(move.edit, each)
        life_layer.keep_pose(move.edit, hand.rig, unkeyed)
        times = start, end, end
        main = move.key(tracks, times, write=partial(life_layer.write_life, move.edit, clip))
        main = move.edit.amend(main, {**main.entry, "side": life_layer.OWNER})
        request = {"kind": "LIFE", "side": hand.model.side, "options": options, "times": [*times]}
        request["controls"] = bone_places(hand.rig, [each.name for each in bones])
        return note_move(move.edit, main, request, {}, [prop_holder(hand).bone])


def _checked_frames(start: float, end: float) -> Array:
    start, end = checked_frame(start), checked_frame(end)
    if not 2 <= end - start <= _MOST_FRAMES:
        raise BadValueError(
            f"end must be from 2 to {_MOST_FRAMES:,} frames after start, not {end - start:g}"
        )
    return np.linspace(start, end, round(end - start) + 1)


def check_shown(hand: HandRig, frames: Array, what: str) -> None:
    """Refuse a hand whose character would show nothing of its controls at any of some frames."""
    owner = character.character_of(hand.rig)
    if owner is None:
        return
    check_in_step(hand)
    if baked_actions.is_baked(owner):
        raise RigError(
            f"'{owner.name}' plays baked keys, so {what} would not show. Use Edit Again."
        )
    for channel in influence_channels(hand)[:1]:
        if played(channel.owner.id_data, {channel.name: channel}, frames.tolist()).max() < 1e-3:
            raise RigError(
                f"The hand's influence is 0 at frames {frames[0]:g} to {frames[-1]:g}, so {what} "
                f"would not show on '{owner.name}'. Use Take Over, or raise the influence."
            )


def _lives(hand: HandRig) -> list[StoredMove]:
    return [m for m in moves_on(hand.rig, ["LIFE"]) if m.side == hand.model.side]


def _earlier(
    hand: HandRig, start: float, end: float, former: StoredMove | None
) -> tuple[list[StoredMove], list[StoredMove]]:
    """Return the lives that new life replaces, and those that it takes over from for a while."""
    covered, under = [], []
    for each in _lives(hand):
        (first, _, last), over = each.times, each.request["options"].get("over", ())
        if former and (each.name == former.name or former.name in over):
            continue
        if start - SAME_FRAME < first and last < end + SAME_FRAME and former is None:
            covered.append(each)
        elif first < end and start < last and not each.main.clip.is_muted:
            under.append(each)
    return covered, under


def _in_place_of(
    hand: HandRig, lives: Collection[StoredMove], frames: Array, wrist: WristMotion, offsets: Array
) -> Array:
    """Return offsets that also cancel some other lives, which so need no change."""
    added = life_layer.added_by(hand, frames, [each.main.clip for each in lives])
    times = wrist.times
    share = smoothstep(0, min(_HAND_OVER, times[-1] / 2), np.minimum(times, times[::-1]))
    return np.asarray((offsets - added) * share[:, None])


def _bridges(hand: HandRig, frames: Array, wrist: WristMotion) -> Array:
    """Return offsets that smooth the steps at the ends of layers that were keyed over life.

    Such a layer starts from the pose with the life that it had then.
    """
    offsets = np.zeros((len(frames), len(hand.model.mechanism.controls)))
    for frame, way in life_layer.layer_ends(hand.rig):
        if frames[0] < frame < frames[-1]:
            inside, outside = life_shot.controls_at(hand, frame + np.array([0, 0.03 * way]))
            seconds = way * (wrist.times - np.interp(frame, frames, wrist.times))
            share = (seconds > 1e-4) * (1 - smoothstep(0, min(_BRIDGE, seconds.max()), seconds))
            offsets += np.outer(share, inside - outside) * (np.abs(inside - outside).max() > _STEP)
    return offsets


def _place(hand: HandRig, former: StoredMove | None) -> tuple[Clip | None, list[StoredMove]]:
    """Return the strip in which life can stay, if any, and the pins that it must keep off.

    A pin that was keyed over it has allowed for it. Anything else up there would hide it.
    """
    rigs = dict.fromkeys((hand.rig, prop_holder(hand).armature))
    pins = [m for rig in rigs for m in moves_on(rig, ["PIN"]) if m.side == hand.model.side]
    clip = former.main.clip if former and life_layer.is_life(former.main.clip) else None
    above = life_layer.hiding(hand, clip) if clip else []
    clips = {each.name: [own.clip for own in each.parts()] for each in pins}
    if not all(any(each in own for own in clips.values()) for each in above):
        clip, above = None, []
    kept_off = former.request["options"].get("pins", ()) if former else ()
    return clip, [
        m for m in pins if m.name in kept_off or not any(c in above for c in clips[m.name])
    ]


def _tracks(
    hand: HandRig, frames: Array, wrist: WristMotion, offsets: Array, size: Array
) -> list[Track]:
    """Return a track for each control that moves. A digit's controls share their frames."""
    bones, group, tracks = hand_pose.control_bones(hand), hand_keys.group_of(hand.model), []
    moving = [(n, name) for n, name in enumerate(bones) if offsets[:, n].any()]
    for digit in hand.model.table.digits:
        own = [
            (n, name)
            for n, name in moving or [*enumerate(bones)][:1]
            if digit_of(name) == digit.name
        ]
        if own:
            keys = digit_keys(wrist, offsets[:, [n for n, _ in own]], size)
            at, slopes = frames[keys.times.astype(int)], keys.slopes / (frames[1] - frames[0])
            for (_, name), values, own_slopes in zip(own, keys.values.T, slopes.T, strict=True):
                hand_pose.use_euler(bones[name])
                tracks.append(Track(KeyChannel(bones[name]), at, values, own_slopes, group=group))
    return tracks


def renew(hand: HandRig, start: float, end: float) -> None:
    """Lay a hand's life anew where the keys that its fingers have got in some frames play."""
    for name in [m.name for m in _lives(hand) if not m.main.clip.is_muted]:
        move = move_on(hand.rig, name)
        if move and ((move.times[0] <= end and start <= move.times[2]) or reason_for_update(move)):
            with suppress(NaturalHandError):  # It then stays as it was, and is stale.
                VERB.key(move, **VERB.options(move))


def _options(move: StoredMove) -> dict[str, Any]:
    stored = move.request["options"]
    own = {"amount": stored.get("amount", 1.0), "seed": stored.get("seed", 0)}
    return {"start": move.times[0], "end": move.times[2], **own}


def _key_again(move: StoredMove, **options: Any) -> str:
    hand = HandRig(move.rig, read_record(move.rig, "L" if move.side == "L" else "R"))
    return key_life(hand, **options, former=move)


VERB = Verb(_options, _key_again)
