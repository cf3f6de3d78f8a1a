"""What ``Body.key_reach`` does: it fits a reach into its shot, keys it, and checks it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...rig.anatomy.body.pose import pose_of
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.moves.record import StoredMove
from ...rig.blender.moves.runs import duration_of
from ...rig.blender.props import holds
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ReachError
from ...rig.kinematics.transforms import Array, transform_points
from ..grip import carry
from ..moves.posed import controls_for
from ..moves.shot import Room, Shot, editing_shot
from ..moves.surroundings import obstacles_of
from .arrival import Arrival, planned_arrival
from .commit import key_plan, note_plan, override_text
from .motion import planned_reach
from .options import ReachOptions, checked_options
from .solve import Reach, shortfall_text
from .stage import Attempt, RetryError, attempted

# By eye.
_RETURN, _SHORTEST_RETURN = 0.9, 6.0
"""The share of a reach's frames that easing back takes, and the fewest frames for that."""
_MISS = 0.003
"""In body space: a part that is further from its target as it plays has missed it."""


def key_reach(
    poser: BodyPoser, given: Mapping[str, Any], former: StoredMove | None = None
) -> tuple[Reach, str]:
    """Key a reach with the arguments of ``Body.key_reach``, or in place of a ``former`` one.

    Return what came of it, and the move's name. Out of reach, nothing changes.
    """
    return attempted(partial(_attempt, poser, checked_options(**given)), former)


def _attempt(
    poser: BodyPoser, options: ReachOptions, attempt: Attempt, former: StoredMove | None
) -> tuple[Reach, str]:
    with editing_shot(poser, "REACH", ReachError) as shot:
        same = (each for each in shot.others if _is_same_reach(each, options))
        if earlier := former or next(same, None):
            shot.revise(earlier, keeps_edits=earlier.side == options.side, keeps_place=True)
        arrival = planned_arrival(shot, options, attempt)
        if arrival.posture is None:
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
    options = {**ReachOptions.DEFAULTS, "side": move.side, **move.request["options"]}
    own = {"target": move.object("target") or options.get("target"), "start": move.times[0]}
    duration = duration_of(move, options["duration"] or 0)
    return options | own | {"duration": duration, "obstacles": obstacles_of(move)}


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
    plan = planned_reach(arrival, options.part, first, end)
    main = key_plan(plan, room, dense=options.dense, is_late=first > options.start)
    with shot.without_next(arrival.frame):
        miss, giver = _checked_miss(shot, arrival), None
        if prop := arrival.prop:
            holder = carry.prop_holder(arrival.hands[0])
            giver = carry.take_over(shot.edit, arrival.hands[0], prop, arrival.frame, shot.name)
            holds.add_switch(shot.edit, prop, arrival.frame, holder, shot.name)
    request = {
        "side": options.side,
        "options": options.stored() | {"duration": arrival.frame - options.start},
        "times": [options.start, arrival.frame, end],
        "busy": 0.0,
        "needs": sorted(arrival.needs),
        "overwrote": options.replace,
        "miss": max(miss, arrival.reach.shortfall),
        "seat": arrival.seat_height,
        "seated": options.seat_height is None,
        "both": options.is_both,
        "taken": dict(arrival.grasps[0].taken) if arrival.grasps else {},
    }
    target = options.target if isinstance(options.target, bpy.types.Object) else None
    pose = plan.motion.values[np.abs(plan.motion.frames - arrival.frame).argmin()]
    note_plan(plan, main, request, {"target": target, "prop": arrival.prop, "giver": giver}, pose)
    reach = replace(arrival.reach, frames=(options.start, arrival.frame))
    reach = replace(reach, pose=pose_of(pose, shot.model.hips))
    return replace(reach, strategy=None, shortfall=miss) if miss > reach.shortfall else reach


def _ending(shot: Shot, options: ReachOptions, arrival: Arrival, room: Room) -> tuple[Room, float]:
    """Return where the keys go and their last frame, which is the arrival for a reach that stays.

    Unless told, it stays if that changes no animation after it, or if it did so before. So does one
    who stands or sits among furniture and takes a prop, since a carry is to follow.
    """
    easy = max(round(_RETURN * (arrival.frame - options.start)), _SHORTEST_RETURN)
    stays = options.stay
    if stays is None and arrival.dwell and arrival.postures.stage.furniture:
        stays = True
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


def _checked_miss(shot: Shot, arrival: Arrival) -> float:
    """Return the metres by which the part misses as it plays, with the user's edits and layers.

    A miss that they do not explain is refused.
    """
    stage, effector = arrival.postures.stage, arrival.postures.hands[0]

    def slip() -> Array:
        (motion,) = stage.played(arrival.frame, [effector])
        return np.asarray(
            transform_points(motion, effector.point) - arrival.place - arrival.drift()
        )

    def measured() -> float:
        metres = float(np.linalg.norm(slip())) / units_per_metre()
        return metres * (metres > _MISS * stage.metres)

    if not shot.edits and arrival.reach.strategy and (miss := measured()):
        if np.linalg.norm(arrival.drift()) > miss * units_per_metre() / 2:
            raise ReachError(
                f"The reach would miss by {miss * 100:.1f} cm, since it moves its own target. "
                "Use the arm alone."
            )
        stage.attempt.slips.setdefault(effector.segment, np.eye(4))[:3, 3] += slip()
        raise (RetryError if shot.poser.layout.is_tried else ReachError)(override_text(shot, miss))
    shot.unmute()
    return measured() if shot.former or shot.edits else 0.0
