"""What ``Body.key_reach`` does: it fits a reach into its shot, keys it, and checks it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles
from ...rig.anatomy.body.pose import pose_of
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.hand.model import SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.fcurves import SAME_FRAME, frame_range
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove, moves_on
from ...rig.blender.props import holds
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, inverse, smoothstep, transform_points
from ...rig.motion.hand.timing import key_frames
from ...rig.motion.reach.path import reach_path
from ...rig.motion.reach.timing import minimum_jerk
from ..grip import carry
from ..library.postures import fitted_posture
from ..moves.body_keys import key_body
from ..moves.fingers import Fingers, influence_at, key_fingers, planned_fingers, pose_at
from ..moves.posed import PlannedMotion, controls_for
from ..moves.reduction import Reduction
from ..moves.shot import Room, Shot, editing_shot
from ..moves.staleness import note_move
from .arrival import Arrival, planned_arrival
from .options import ReachOptions, checked_options
from .solve import Reach, shortfall_text

KEY_POSES = 6

# By eye.
_RETURN, _SHORTEST_RETURN = 0.9, 6.0
"""The share of a reach's frames that easing back takes, and the fewest frames for that."""
_TAKEN_OVER = 0.5
"""The share of a reach by which it has taken over from the clip."""
_SAMPLES, _CANDIDATES = 40, 60
"""A reach of fewer frames than the first is sampled between them. No more may be key poses."""
_SLIDES = 0.0018, 0.008
"""In body space: how far a foot should slide at most, and how far before more poses are taken."""
_MISS = 0.003
"""In body space: a part that is further from its target as it plays has missed it."""
_ATTEMPTS = 3
"""A control rig whose trunk falls short of the model's is solved so often, with its slip."""


def key_reach(
    poser: BodyPoser, given: Mapping[str, Any], former: StoredMove | None = None
) -> tuple[Reach, str]:
    """Key a reach with the arguments of ``Body.key_reach``, or in place of a ``former`` one.

    Return what came of it, and the move's name. Out of reach, nothing changes.
    """
    options, slip = checked_options(**given), np.zeros(3)
    for _ in range(_ATTEMPTS - 1 if poser.layout.is_tried else 0):
        try:
            return _attempt(poser, options, former, slip)
        except _SlipError as error:
            slip = slip + error.slip
            former = former and next(m for m in moves_on(former.rig) if m.name == former.name)
    return _attempt(poser, options, former, slip)


class _SlipError(ReachError):
    """The part plays beside its target, by a vector in the world."""

    def __init__(self, text: str, slip: Array) -> None:
        super().__init__(text)
        self.slip = slip


def _attempt(
    poser: BodyPoser, options: ReachOptions, former: StoredMove | None, slip: Array
) -> tuple[Reach, str]:
    with editing_shot(poser, "REACH", ReachError) as shot:
        same = (each for each in shot.others if _is_same_reach(each, options))
        if earlier := former or next(same, None):
            shot.revise(earlier, keeps_edits=earlier.side == options.side, keeps_place=True)
        arrival = planned_arrival(shot, options, slip)
        if arrival.solution is None:
            if former:
                raise ReachError(
                    f"The target of {former.label} is out of reach: "
                    f"{shortfall_text(arrival.reach)}. Move it nearer, or choose Closest Pose."
                )
            shot.edit.abandon()
            return arrival.reach, ""
        return _keyed(shot, options, arrival), shot.name


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a reach where it is now."""
    start, arrival, _ = move.times
    options = {**ReachOptions.DEFAULTS, **move.request["options"], "side": move.side}
    target = move.object("target") or options.get("target")
    duration = max(round(arrival - start), 2) if arrival - start != options["duration"] else None
    return options | {"target": target, "start": start, "duration": duration or options["duration"]}


def _is_same_reach(move: StoredMove, options: ReachOptions) -> bool:
    """A reach from the same frame with the same limb is that reach, made again."""
    limb = options.limb in move.request["needs"] and (
        not move.is_whole or move.side == options.side
    )
    return move.kind == "REACH" and limb and abs(move.times[0] - options.start) <= 1 + SAME_FRAME


def _keyed(shot: Shot, options: ReachOptions, arrival: Arrival) -> Reach:
    controls = controls_for(shot, arrival.regions)
    room = shot.room(controls, options.start, arrival.frame, nla=None, replace=options.replace)
    room, end = _ending(shot, options, arrival, room)
    first = max(options.start, min(room.earliest, arrival.frame - 1))
    motion = _motion(shot, arrival, first, end)
    fingers = _fingers(arrival.hand, options, arrival, motion) if arrival.hand else None
    whole = frame_range((first, end), max(round((end - first) / _CANDIDATES), 1))
    widest = [first + carry.WIDEST_AT * (arrival.frame - first)] if arrival.grip else []
    reduction = Reduction(
        None if options.dense else KEY_POSES - (first > options.start),
        arrival.frame,
        frame_range((first, end), 1) if options.dense else whole,
        widest,
        fingers.values if fingers else None,
        arrival.reacher.setting.planted,
        _SLIDES,
    )
    main, keys = key_body(shot, motion, reduction, room)
    if fingers:
        key_fingers(shot, fingers, keys, arrival.frame, room, options.side)
    miss = _checked_miss(shot, arrival)
    giver = None
    if arrival.hand and arrival.prop:
        holder = carry.prop_holder(arrival.hand)
        giver = carry.take_over(shot.edit, arrival.hand, arrival.prop, arrival.frame, shot.name)
        holds.add_switch(shot.edit, arrival.prop, arrival.frame, holder, shot.name)
    return _noted(shot, options, arrival, motion, main, miss, giver)


def _noted(
    shot: Shot,
    options: ReachOptions,
    arrival: Arrival,
    motion: PlannedMotion,
    main: OwnKeys,
    miss: float,
    giver: bpy.types.Object | None,
) -> Reach:
    """Record a reach that has been keyed, and return what came of it."""
    pose = motion.values[np.abs(motion.frames - arrival.frame).argmin()]
    request = {
        "kind": "REACH",
        "side": options.side,
        "options": options.stored() | {"duration": arrival.frame - options.start},
        "times": [options.start, arrival.frame, motion.frames[-1]],
        "busy": 0.0,
        "needs": sorted(arrival.needs),
        "takes": sorted(arrival.regions),
        "pose": pose.round(4).tolist(),
        "stays": not motion.returns,
        "overwrote": options.replace,
        "miss": max(miss, arrival.reach.shortfall),
    }
    target = options.target if isinstance(options.target, bpy.types.Object) else None
    objects = {"target": target, "prop": arrival.prop, "giver": giver}
    shown = shot.poser.layout.shown
    segments = [each.name for each in shot.model.skeleton.lineage(arrival.effector.segment)]
    note_move(shot.edit, main, request, objects, [shown[n] for n in segments if n in shown][-1:])
    reach = replace(arrival.reach, frames=(options.start, arrival.frame))
    reach = replace(reach, pose=pose_of(pose, shot.model.hips))
    return replace(reach, strategy=None, shortfall=miss) if miss > reach.shortfall else reach


def _ending(shot: Shot, options: ReachOptions, arrival: Arrival, room: Room) -> tuple[Room, float]:
    """Return where the keys go and their last frame, which is the arrival for a reach that stays.

    Unless told, it stays if that changes no animation after it, or if it did so before.
    """
    easy = max(round(_RETURN * (arrival.frame - options.start)), _SHORTEST_RETURN)
    stays = options.stay
    if stays is None and not room.is_layer:
        is_cramped = room.latest - arrival.frame < _SHORTEST_RETURN
        stayed = shot.former is not None and shot.former.request["stays"]
        stays = not room.has_later_keys or stayed or (is_cramped and room.is_followed)
    if stays:
        is_hidden = room.has_later_keys and not (room.is_layer or room.is_followed or shot.former)
        return (Room() if is_hidden and not options.replace else room), arrival.frame
    if room.latest - arrival.frame < _SHORTEST_RETURN:
        room = Room()
    latest = min(room.latest, shot.next_start(arrival.frame + _SHORTEST_RETURN))
    return room, min(arrival.frame + easy, latest)


def _motion(shot: Shot, arrival: Arrival, first: float, end: float) -> PlannedMotion:
    """Return the path to the arrival, from which the clip's own motion fades, and the way back.

    The whole body goes back along its path, which keeps the feet planted. An arm only lets its
    offset from the clip die away, which takes no further key pose.
    """
    assert arrival.solution is not None
    step = 0.5 if end - first < _SAMPLES else 1.0
    frames = np.union1d(
        frame_range((first, arrival.frame), step), frame_range((arrival.frame, end), step)
    )
    base, model = shot.sampler.base(frames), shot.model
    below = shot.sampler.values(base)
    out, at = frames <= arrival.frame, int(frames.searchsorted(arrival.frame))
    shares = (frames - first) / (arrival.frame - first)
    shares[~out] = (end - frames[~out]) / (end - arrival.frame)
    setting, order = arrival.reacher.setting, np.unique(shares)
    start = arrival.in_floor_space(below[0])
    feet = base.motions[0, [model.skeleton.index[f"foot.{side}"] for side in SIDES]]
    feet = inverse(arrival.reaching.floor) @ feet
    path = reach_path(setting, start, arrival.solution.values, order, feet)[
        order.searchsorted(shares)
    ]
    path = moved(model, path, arrival.reaching.floor)
    path[:, 3:] = np.unwrap(np.vstack([below[:1], path])[:, 3:], axis=0)[1:]
    weights = smoothstep(0, _TAKEN_OVER, shares)
    values = path + (below - below[0]) * (1 - weights)[:, None]
    if "legs" not in arrival.regions:
        weights[~out], resumed = (
            minimum_jerk(shares[~out]),
            smoothstep(0, _TAKEN_OVER, 1 - shares[~out]),
        )
        values[~out] = below[at] + resumed[:, None] * (below[~out] - below[at])
        values[~out] += weights[~out, None] * (path[at] - below[at])
    return PlannedMotion(frames, values, weights, arrival.regions, returns=end > arrival.frame)


def _fingers(
    hand: HandRig, options: ReachOptions, arrival: Arrival, motion: PlannedMotion
) -> Fingers:
    """Return fingers that open on the way, and arrive in a grip, or ready to take or touch."""
    first, end = motion.frames[[0, -1]].tolist()
    wide = grip_styles()["POWER"].shapes[-1].pose
    poses = [pose_at(hand, first), *(arrival.grip or (wide, wide.blend(Pose(), 0.6)))]
    if options.part == "FINGERTIP":
        poses[1:] = [fitted_posture(hand.model, "FLAT")] * 2
    timing = key_frames(poses, [0, carry.WIDEST_AT, 1], first, arrival.frame, carry.OVERLAP)
    taken = first + _TAKEN_OVER * (arrival.frame - first)
    influences = [(first, influence_at(hand, first)), (taken, 1.0), (arrival.frame, 1.0)]
    if motion.returns and not arrival.grip:
        poses.append(pose_at(hand, end))
        timing = {digit: [*frames, end] for digit, frames in timing.items()}
        influences.append((end, influence_at(hand, end)))
    return planned_fingers(hand, motion.frames, poses, timing, influences)


def _checked_miss(shot: Shot, arrival: Arrival) -> float:
    """Return the metres by which the part misses as it plays, with the user's edits and layers.

    A miss that they do not explain is refused.
    """

    def slip() -> Array:
        seen, effector = shot.sampler.read(np.array([arrival.frame])), arrival.effector
        motion = seen.to_world[0] @ seen.motions[0, shot.model.skeleton.index[effector.segment]]
        return np.asarray(
            transform_points(motion, effector.point) - arrival.place - arrival.drift()
        )

    def measured() -> float:
        metres = float(np.linalg.norm(slip())) / units_per_metre()
        return metres * (metres > _MISS * arrival.reaching.metres)

    if not shot.edits and arrival.reach.strategy and (miss := measured()):
        if np.linalg.norm(arrival.drift()) > miss * units_per_metre() / 2:
            raise ReachError(
                f"The reach would miss by {miss * 100:.1f} cm, since it moves its own target. "
                "Use the arm alone."
            )
        raise _SlipError(
            f"As it plays, the reach would miss by {miss * 100:.1f} cm: constraints, drivers or "
            f"strips of '{shot.rig.name}' override its keys. Switch those off, or correct the "
            "body map.",
            slip(),
        )
    shot.unmute()
    return measured() if shot.former or shot.edits else 0.0
