"""What ``Body.key_second_hand`` does."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from math import floor, inf
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.body.table import ARM, sided
from ...rig.anatomy.hand.model import DIGITS
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation import fcurves
from ...rig.blender.animation.clips import Clip, played
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import Track
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.body.channels import pose_restored
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.character.hand_sampling import HandSampler
from ...rig.blender.character.lookup import rig_on
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig, read_record, recorded_sides
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove, moves_on
from ...rig.blender.props import holds, placement, second_arm
from ...rig.blender.scene import units_per_metre
from ...rig.blender.versions import assign_action
from ...rig.errors import (
    BadValueError,
    GripError,
    NaturalHandError,
    NaturalHandWarning,
    RigError,
    finite,
)
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ...rig.motion.hand.timing import key_frames
from ..moves.edits import Times
from ..moves.finger_moves import FingerMove, keying_fingers, pose_as_data
from ..moves.fingers import influence_at, influence_channels, pose_at
from ..moves.handle import Verb
from ..moves.staleness import note_move
from ..moves.wrists import PALM, apart
from .arm import bring_to_grip
from .carry import OVERLAP, WIDEST_AT
from .posed_arm import overreach_of, posed_arm
from .search import Found, Request, opened_pose
from .solve import checked_request, note_grip

KIND = "SECOND_HAND"
_GRIP_OPTIONS = ("style", "squeeze", "choice", "flip", "roll")
_FOLLOWS, _MISS, _CHECKED = 0.5, 0.001, 120
"""The hand millimetres by which the arm may differ from its pose; the metres of a miss that is
reported; and the most frames that are checked."""


def key_second_hand(
    rig: bpy.types.Object,
    prop: bpy.types.Object,
    *,
    side: str,
    frame: float | None,
    end: float | None,
    approach: float,
    at: Sequence[float] | None,
    former: StoredMove | None = None,
    keeps_grip: bool = False,
    **options: Any,
) -> str:
    """Put a hand on a prop from a frame on, and return the move's name.

    With ``keeps_grip`` the arm and the fingers of a ``former`` one stay, and only its end is new.
    """
    hand, request = _hand(rig, side), checked_request(**options, at=at, move="HAND")
    frame = fcurves.frame_or_now(frame)
    if not 0 <= finite("approach", approach) <= 1000:
        raise BadValueError(f"approach must be from 0 to 1,000 frames, not {approach:g}")
    if end is not None and not fcurves.checked_frame(end) > frame:
        raise BadValueError(f"end must be after frame {frame:g}, not {end:g}")
    if prop is None:
        raise BadValueError("This move has no prop. Give it one, or remove it.")
    placement.check_apart(hand.rig, checked_prop(prop))
    hand_keys.check_unlocked(hand, DIGITS)
    ease, until = max(approach, 1.0), holds.let_go_after(prop, frame) if end is None else float(end)
    former = former or _in_the_way(
        rig, side, prop, (frame - ease, inf if until is None else until + ease)
    )
    kept = former if keeps_grip and former and "poses" in former.request else None
    with (
        _at_frame(rig, hand.rig, frame),
        keying_fingers(hand, KIND, former, keeps_arm=bool(kept)) as move,
    ):
        placement.check_wrist_movable(hand, prop)
        _check_independent(rig, hand, prop)
        frames, found = _frames_held(frame, until), None
        if kept:
            arm, choice = kept.main.clip.owner, kept.request["grip"]
            poses = [Pose(**each) for each in kept.request["poses"]]
        else:
            arm, found, opened = _followed(move, rig, prop, request, frames)
            poses, choice = [opened, found.grip.pose], [found.grip.choice, found.grip.choices]
        if former and not kept:  # The user's own keys on the influence stay.
            _hand_over_keys(move.edit, former.main.clip.owner, arm)
        times = frame - ease, frame, frame if until is None else until + ease
        main = _key_influence(move, arm, times, until)
        _key_fingers(move, poses, times, until, clears=not former)
        own = None if at is None else transform_points(inverse(np.array(prop.matrix_world)), at)
        stored = {name: asdict(request)[name] for name in _GRIP_OPTIONS} | {
            "slide": float(options["slide"]), "approach": float(approach), "ends": end is not None,
            "at": None if own is None else own.tolist(),
        }  # fmt: skip
        fields: dict[str, Any] = {
            "kind": KIND,
            "side": side,
            "options": stored,
            "times": list(times),
        }
        fields |= {
            "miss": _checked_miss(hand, arm, prop, frames),
            "grip": choice,
            "poses": [pose_as_data(each) for each in poses],
        }
        name = note_move(move.edit, main, fields | {"until": until}, {"prop": prop})
    if found:
        note_grip(hand, prop, found)
    return name


def _hand(rig: bpy.types.Object, side: str) -> HandRig:
    own, known = rig_on(rig) or rig, checked_part("HAND", side)[1]
    if known not in recorded_sides(own):
        raise RigError(f"'{rig.name}' has no fingers on that side, so it cannot close on a prop")
    return HandRig(own, read_record(own, known))


def _span(move: StoredMove) -> tuple[float, float]:
    return move.times[0], inf if move.request["until"] is None else move.times[2]


def second_hands(rig: bpy.types.Object, side: str | None = None) -> list[StoredMove]:
    """Return a body's moves of this kind, or those of one arm."""
    return [each for each in moves_on(rig, [KIND]) if side in (None, each.side)]


def _in_the_way(
    rig: bpy.types.Object, side: str, prop: bpy.types.Object, span: tuple[float, float]
) -> StoredMove | None:
    """Return the move that has this hand on this prop in some frames. Refuse one on another."""
    found = [m for m in second_hands(rig, side) if _span(m)[0] < span[1] and span[0] < _span(m)[1]]
    for other in found[1:] or [each for each in found if each.object("prop") not in (prop, None)]:
        raise GripError(f"This hand is busy with {other.label}. Release it, or remove that move.")
    return found[0] if found else None


@contextmanager
def _at_frame(body: bpy.types.Object, hands: bpy.types.Object, frame: float) -> Iterator[None]:
    """Within the block the scene shows a frame. Poses that have no keys outlast it."""
    scene = bpy.context.scene
    if abs(frame - (now := scene.frame_float)) < fcurves.SAME_FRAME:
        yield
        return
    with pose_restored(body, always=True), pose_restored(hands, always=True):
        try:
            scene.frame_set(floor(frame), subframe=frame % 1)
            yield
        finally:
            scene.frame_set(floor(now), subframe=now % 1)


def _check_independent(rig: bpy.types.Object, hand: HandRig, prop: bpy.types.Object) -> None:
    """Refuse a prop that this arm carries at any time, since neither could then be evaluated."""
    bones = read_body(rig).bones
    top = rig.pose.bones[next(bones[n] for n in sided(ARM, hand.model.side) if n in bones)]
    names = {each.name for each in (top, *top.children_recursive)}
    holders = [each.holder for each in holds.switches(prop) if each.holder]
    is_held = any((each.armature, each.side) == (rig, hand.model.side) for each in holders)
    if is_held or (prop.parent == rig and prop.parent_bone in names):
        raise GripError(
            f"This arm carries '{prop.name}' at some frames, so it cannot also follow it. Use the "
            "other hand, or a copy of the prop."
        )


def _frames_held(frame: float, until: float | None) -> Array:
    last = max(bpy.context.scene.frame_end, frame) if until is None else until - holds.JUST_BEFORE
    return np.linspace(frame, last, min(round(last - frame) + 1, _CHECKED))


def _followed(
    move: FingerMove, rig: bpy.types.Object, prop: bpy.types.Object, request: Request, frames: Array
) -> tuple[bpy.types.Object, Found, Pose]:
    """Find the grip, and build what keeps the arm there. Return that, the grip, and it opened."""
    hand, sampler = move.hand, HandSampler(move.hand)
    with pose_restored(rig, always=True):
        found = bring_to_grip(
            hand, prop, request, overreach_of(rig, hand.model.side, prop, frames)
        ).found
        wanted, posed = (
            sampler.shown_wrist(),
            posed_arm(BodyPoser(read_body(rig)), hand.model.side),
        )
        opened = opened_pose(hand, prop, found.grip.pose, np.eye(4))
    arm = second_arm.add_second_arm(move.edit, rig, hand.model.side, prop, posed)
    if apart(sampler.shown_wrist(), wanted) > _FOLLOWS:
        raise RigError(
            f"The controls of this arm of '{rig.name}' cannot be made to follow a prop. "
            "Switch the arm to FK, or wholly to IK."
        )
    return arm, found, opened


def _hand_over_keys(edit: AnimationEdit, old: bpy.types.Object, new: bpy.types.Object) -> None:
    name = old.name
    if Clip(old).playing():
        action = old.animation_data.action
        assign_action(new, edit.new_action(action.name, action))

    def take_name() -> None:
        new.name = new.data.name = name

    edit.on_commit(take_name)


def _key_influence(
    move: FingerMove, arm: bpy.types.Object, times: Times, until: float | None
) -> Any:
    """Key the arm on, and off again if the hand lets go. Return the keys that get the request."""
    frames = np.array([*times[:2], *(() if until is None else (until, times[2]))])
    values, fields = np.array([0.0, 1, 1, 0])[: len(frames)], {"side": "Body", "move": move.name}
    channel = fcurves.KeyChannel(arm, -1, f'["{second_arm.INFLUENCE}"]')
    tracks = [Track(channel, frames, values, 0 * values, group="Second Hand")]
    others = [each for each in second_arm.influence_channels(arm) if each.owner != arm]
    if others:
        tracks_there = [replace(tracks[0], channel=each) for each in others]
        clip, written = hand_keys.write_motion(move.edit, tracks_there, "Second Hand")
        move.edit.record(clip, fields, written)
    return move.edit.record(
        Clip(arm), fields, move.edit.write(Clip(arm), tracks, notes_rests=False)
    )


def _key_fingers(
    move: FingerMove, poses: list[Pose], times: Times, until: float | None, *, clears: bool
) -> None:
    """Key the hand's opening and closing on the way to the prop, and the same on its way back.

    Unless it ``clears`` them, the motions that the hand makes while it holds on stay.
    """
    hand, (start, frame, last) = move.hand, times
    before, share = pose_at(hand, start), influence_at(hand, start)
    stops = [before, *poses] if frame - start >= 3 else [before, poses[1]]
    shares = [0, WIDEST_AT, 1] if len(stops) == 3 else [0, 1]
    frames = key_frames(stops, shares, start, frame, OVERLAP)
    weights = [(start, share), ((start + frame) / 2, 1.0)]
    if until is not None:
        back = key_frames(stops[::-1], [1 - each for each in shares[::-1]], until, last, OVERLAP)
        frames = {digit: [*frames[digit], *back[digit]] for digit in frames}
        stops, weights = stops + stops[::-1], [*weights, ((until + last) / 2, 1.0), (last, share)]
    tracks = hand_keys.motion_tracks(hand, stops, frames, "SMOOTH")
    on_it = [Track(each, *np.array(weights).T) for each in influence_channels(hand) if share < 1]
    replace(move, kind="PICK_UP").key(
        tracks + [t for t in on_it if t.channel.owner == hand.rig],
        times,
        until=last if clears else frame,
    )
    if elsewhere := [each for each in on_it if each.channel.owner != hand.rig]:
        clip, written = hand_keys.write_motion(move.edit, elsewhere, "Second Hand")
        move.edit.record(clip, {"side": hand.model.side, "move": move.name}, written)


def _checked_miss(
    hand: HandRig, arm: bpy.types.Object, prop: bpy.types.Object, frames: Array
) -> float:
    """Return the most metres by which the hand leaves the prop as it plays, and warn of that."""
    sampler, now = HandSampler(hand), np.array(prop.matrix_world)
    place = transform_points(inverse(now) @ sampler.shown_wrist(), PALM)
    palms = transform_points(sampler.read(frames).wrists, PALM)
    misses = np.linalg.norm(palms - transform_points(world_matrices(prop, frames), place), axis=1)
    channel = second_arm.influence_channels(arm)[0]  # The user may have keyed it off.
    misses *= played(channel.owner.id_data, {channel.name: channel}, frames)[:, 0] > 1 - 1e-4
    miss = float(misses.max()) / units_per_metre()
    if miss > _MISS:
        warnings.warn(
            f"At frame {frames[misses.argmax()]:.0f} '{prop.name}' is {miss * 1000:.0f} mm out of "
            "the second hand's reach. Carry it nearer to that shoulder, or slide the hand.",
            NaturalHandWarning,
            stacklevel=4,
        )
    return miss if miss > _MISS else 0.0


def _options(move: StoredMove) -> dict[str, Any]:
    stored, prop, (first, frame, last) = (
        dict(move.request["options"]),
        move.object("prop"),
        move.times,
    )
    if stored["at"] is not None and prop:
        stored["at"] = tuple(
            transform_points(world_matrices(prop, np.array([frame]))[0], stored["at"]).tolist()
        )
    then = move.request["frames"]
    stored["approach"] *= (frame - first) / (then[1] - then[0])
    end = last - max(stored["approach"], 1) if stored.pop("ends") else None
    return stored | {"prop": prop, "frame": frame, "end": end}


VERB = Verb(
    _options, lambda move, **given: key_second_hand(move.rig, **given, side=move.side, former=move)
)


def _end_anew(move: StoredMove, **changed: Any) -> None:
    """Key a move again for another end, which must not change the grip before that."""
    VERB.key(move, **_options(move) | changed, keeps_grip=True)


def followed_by(rig: bpy.types.Object, side: str, frame: float) -> list[bpy.types.Object]:
    """Return the props on which a hand is the second at a frame."""
    moves = (each for each in second_hands(rig, side) if each.times[1] <= frame < _span(each)[1])
    return [prop for each in moves if (prop := each.object("prop"))]


def let_go(rig: bpy.types.Object, side: str, prop: bpy.types.Object, frame: float) -> bool:
    """End a second hand on a prop at a frame. Return whether there was one."""
    own = [m for m in second_hands(rig, side) if m.object("prop") == prop]
    for move in (each for each in own if each.times[1] < frame < _span(each)[1]):
        _end_anew(move, end=frame)
        return True
    return False


def follow_holds(rig: bpy.types.Object, prop: bpy.types.Object) -> None:
    """Let a body's second hands leave a prop when its first hand now does, or else warn."""
    for name in [each.name for each in second_hands(rig) if each.object("prop") == prop]:
        move = next(each for each in second_hands(rig) if each.name == name)
        until = holds.let_go_after(prop, move.times[1])
        if not move.request["options"]["ends"] and until != move.request["until"]:
            label = move.label.capitalize()
            try:
                _end_anew(move)
            except NaturalHandError as error:
                warnings.warn(
                    f"{label} could not be updated. {error}", NaturalHandWarning, stacklevel=3
                )
