"""What ``Body.throw`` writes: the body's keys, the fingers', the ball's, and the markers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ...presets import shipped_postures
from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import clips_of
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import KeyChannel, frame_range
from ...rig.blender.body import mannequin
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove, moves_on
from ...rig.blender.moves.removal import add_markers, remove_copied_throws, throws_of, withdraw_move
from ...rig.blender.props import holds
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array, Vector, as_vector
from ...rig.motion.throw.style import PHASES
from ..grip import carry
from ..hand.handle import hand_rig_of
from ..moves.body_keys import key_body
from ..moves.fingers import Fingers, influence_at, key_fingers, planned_fingers, pose_at
from ..moves.reduction import Reduction
from ..moves.shot import editing_shot
from ..moves.staleness import note_move
from .clasp import open_pose
from .flight import Flown, key_flight
from .options import checked_options
from .plan import ThrowContext, ThrowPlan

KEY_POSES, TOSS_POSES = 24, 14

# By eye.
_CLOSING, _LEAVING = 0.12, 0.45
"""The seconds in which fingers close on a ball that comes into the hand, and leave the other's."""
_SLIDE = 0.0044
"""How far a planted foot may slide or sink, in body space."""
_STRAYS = 0.003, 0.05
"""How far each of two hands may stray in body space: on the ball, and after that."""
_OVERRIDDEN = 0.15
"""A hand that plays so far from the model's, in body space, does not follow its keys."""


@dataclass(frozen=True)
class Throw:
    """What a throw came to. Frames may be fractional, and points are in the world."""

    frames: tuple[float, float]
    """The first and the last frame of the body's keys."""
    phases: Mapping[str, tuple[float, float]]
    release_frame: float
    arrival_frame: float
    release_point: Vector
    velocity: Vector
    """Of the ball at its release, in metres a second."""
    slip: float
    """The metres by which narrow ranges keep a planted foot from its place."""
    style: str = field(default="MIDDLE", kw_only=True)
    """The arm's, as it was given or proposed."""
    impacts: tuple[float, ...] = field(default=(), kw_only=True)
    end_frame: float = field(default=0.0, kw_only=True)
    """When the ball hits anything, and when its keys end."""


def key_throw(
    poser: BodyPoser, given: Mapping[str, Any], former: StoredMove | None = None
) -> tuple[Throw, str]:
    """Key a throw with the arguments of ``Body.throw``, or in place of a ``former`` one.

    The body is keyed first. The ball then leaves the hand where that really is, under the user's
    edits and layers. Return what came of it, and the move's name.
    """
    options = checked_options(**given)
    with editing_shot(poser, "THROW", ThrowError) as shot:
        context = ThrowContext(shot, options, former)
        plan, options = context.planned(), context.options
        motion, release = plan.motion, context.release
        taken = _taking_frame(context, plan)
        fingers = _fingers(context, plan, taken)
        whole = frame_range(motion.frames[[0, -1]].tolist(), 1)
        reduction = Reduction(
            None if options.dense else TOSS_POSES if options.upper.delivery.is_toss else KEY_POSES,
            release,
            np.union1d(whole, plan.whip),
            fingers=np.hstack([each.values for each in fingers]) if fingers else None,
            planted=SIDES if context.using == "BODY" else (),
            slides=(_SLIDE, _SLIDE),
            hands=_together(context, motion.frames),
        )
        limit = mannequin.shoulder_limit(poser.body, options.side)
        switches = {KeyChannel(limit, -1, "mute"): 1.0} if limit and not limit.mute else {}
        switches = {} if options.upper.delivery.is_toss else switches
        main, keys = key_body(shot, motion, reduction, plan.room, switches)
        for each in fingers:
            key_fingers(shot, each, keys, release, plan.room, "Throw")
        if not shot.edits:
            _check_hand(context, plan)
        shot.unmute()
        throw = _described(context, plan, key_flight(context, plan.aiming, plan.aim, taken))
        target = options.target if isinstance(options.target, bpy.types.Object) else None
        objects = {"target": target, "prop": options.ball}
        objects |= {f"obstacle {n}": each for n, each in enumerate(options.obstacles or ())}
        objects |= context.struck
        is_ready = bool(not context.ball.hold and taken < motion.frames[0])
        request = _request(context, plan, throw) | {"ready": is_ready}
        note_move(shot.edit, main, request, objects, [context.ball.holder.bone])
        return throw, shot.name


def _joining_frame(context: ThrowContext, plan: ThrowPlan) -> float:
    cocking, swing = plan.aiming.thrower.clocks(plan.aim)[0].events[:2].tolist()
    return float(context.release + (2 * cocking + swing) / 3 * context.rate)


def _together(context: ThrowContext, frames: Array) -> dict[str, Array]:
    """Return how far each of two hands on a ball may stray from its way at each frame."""
    if not context.ball.second:
        return {}
    return {f"hand.{side}": np.where(frames <= context.release, *_STRAYS) for side in SIDES}


def _taking_frame(context: ThrowContext, plan: ThrowPlan) -> float:
    """Return when the hand gets the ball: at the start, or in an empty shot at its first frame.

    Two hands get it once they have come together, since in one it would lie in the thigh.
    """
    start = float(plan.motion.frames[0])
    if context.ball.hold:
        return context.ball.hold.frame
    if context.ball.second:
        return float(round(_joining_frame(context, plan)))
    rigs = {context.rig, context.hand.rig if context.hand else context.rig}
    is_animated = any(clip.playing() for rig in rigs for clip in clips_of(rig))
    others = (each for each in holds.held_props() if each != context.ball.prop)
    is_busy = any(s.holder == context.ball.holder for p in others for s in holds.switches(p))
    is_own = not context.hand or influence_at(hand_rig_of(context.hand), start) == 1
    was_ready = context.shot.former is not None and context.shot.former.request.get("ready")
    is_empty = is_own and not ((is_animated and not was_ready) or is_busy or context.options.nla)
    return min(start, bpy.context.scene.frame_start) if is_empty else start


def _fingers(context: ThrowContext, plan: ThrowPlan, taken: float) -> list[Fingers]:
    """Return those of the hands that throw, and of one that has merely helped to catch."""
    ball, frames, found = context.ball, plan.motion.frames, []
    if context.hand:
        hand = hand_rig_of(context.hand)
        grip = ball.grip or pose_at(hand, float(frames[0]))
        found.append(_letting_go(context, plan, hand, grip, taken < frames[0]))
    if ball.second:
        found.append(_letting_go(context, plan, ball.second.hand, ball.second.pose, False))
    elif helping := context.helping_hand():
        hand, first, free = helping, float(frames[0]), _free_frame(context, plan)
        span = [first, first + _LEAVING * context.rate]
        poses = [pose_at(hand, first), open_pose().blend(Pose(), 0.5), pose_at(hand, free)]
        timing = dict.fromkeys(DIGITS, (first, first + _CLOSING * context.rate, span[1]))
        influences = zip(span, (influence_at(hand, first), influence_at(hand, free)), strict=True)
        found.append(planned_fingers(hand, frames, poses, timing, [*influences]))
    return found


def _free_frame(context: ThrowContext, plan: ThrowPlan) -> float:
    """Return a frame at which the fingers play as they do without the ball."""
    hold, rigs = context.ball.hold, {context.rig, context.hand.rig if context.hand else context.rig}
    takers = (m for rig in rigs for m in moves_on(rig) if hold and m.name == hold.move)
    return next((each.frames[0] for each in takers), float(plan.motion.frames[-1]))


def _letting_go(
    context: ThrowContext, plan: ThrowPlan, hand: HandRig, grip: Pose, is_ready: bool
) -> Fingers:
    """The digits leave the ball as the style says, and end as they were before they took it."""
    frames, free = plan.motion.frames, _free_frame(context, plan)
    first, end = frames[[0, -1]].tolist()
    is_known = free < end or (plan.motion.returns and not context.ball.hold)
    last = pose_at(hand, free) if is_known else Pose()
    opened = grip.blend(shipped_postures.postures()["FLAT"].pose, 0.9)
    poses = [grip if is_ready else pose_at(hand, first), grip, grip, opened, Pose(), last]
    roll, closed = (
        plan.aiming.roll_seconds(plan.aim) * context.rate,
        first + _CLOSING * context.rate,
    )
    timing = {
        digit: [first, closed, *np.minimum(context.release + roll * np.array(own), end - 1), end]
        for digit, own in context.options.upper.delivery.fingers.items()
    }
    if context.ball.second and hand == context.ball.second.hand and not context.ball.is_joined:
        there = _joining_frame(context, plan)
        poses.insert(1, context.ball.second.ready)
        timing = {d: [first, (first + there) / 2, there, *own[2:]] for d, own in timing.items()}
    influences = [(first, influence_at(hand, first)), (closed, 1.0), (timing["thumb"][-2], 1.0)]
    return planned_fingers(
        hand, frames, poses, timing, [*influences, (end, influence_at(hand, free))]
    )


def _check_hand(context: ThrowContext, plan: ThrowPlan) -> None:
    """Refuse a rig whose hand does not go where its keys send it."""
    shot, name = context.shot, f"hand.{context.options.side}"
    frames, model = np.array([context.release]), shot.model
    values = plan.motion.values[np.abs(plan.motion.frames - context.release).argmin()]
    ends = [
        model.located(m, name)
        for m in (model.motions(values), shot.sampler.read(frames).motions[0])
    ]
    if (miss := float(np.linalg.norm(ends[0] - ends[1]))) > _OVERRIDDEN:
        raise ThrowError(
            "As it plays, the hand would miss its release by "
            f"{miss * plan.aiming.thrower.size * 100:.0f} cm: constraints, drivers or strips of "
            f"'{context.rig.name}' override the throw. Switch those off, or correct the body map."
        )


def _described(context: ThrowContext, plan: ThrowPlan, flown: Flown) -> Throw:
    release, flight = context.release, flown.path.flight
    clocks = plan.aiming.thrower.clocks(plan.aim)
    phases = {
        name: (
            release + float(c.events[n]) * context.rate,
            release + float(c.events[n + 1]) * context.rate,
        )
        for names, c in zip(PHASES.values(), clocks, strict=True)
        for n, name in enumerate(names)
    }
    first, last = plan.motion.frames[[0, -1]].tolist()
    start, arrival = (
        as_vector(flight.start * units_per_metre()),
        release + flight.seconds * context.rate,
    )
    return Throw(
        (first, last),
        phases,
        release,
        arrival,
        start,
        as_vector(flight.velocity),
        plan.slip,
        style=context.options.style,
        impacts=tuple(release + each.seconds * context.rate for each in flown.course.impacts),
        end_frame=release + flown.course.seconds * context.rate,
    )


def _request(context: ThrowContext, plan: ThrowPlan, throw: Throw) -> dict[str, Any]:
    """Mark a throw's phases on the timeline, and return what it stores."""
    options, phases, (first, last) = context.options, throw.phases, throw.frames
    marked = {"Cocking": phases["cocking"][0], "Swing": phases["swing"][0]}
    marked |= {"Release": context.release, "Recovery": phases["deceleration"][1]}
    if options.upper.delivery.is_toss:
        marked = {"Release": context.release}
    elif context.using == "BODY":
        legs = ("Take-off", "Landing") if options.lower.jumps else ("Last Step", "Strike")
        marked |= zip(
            ("Previous Step", *legs), (phases["previous"][0], *phases["last"]), strict=True
        )
    styled = plan.aiming.thrower.span(plan.aim)[1] * context.rate
    return {
        "kind": "THROW",
        "side": options.side,
        "options": options.stored,
        "times": [first, context.release, last],
        "busy": min(styled / (last - context.release), 1) if plan.motion.returns else 1.0,
        "flight": throw.arrival_frame - context.release,
        "end": throw.end_frame - context.release,
        "phases": {name: (b - a) / context.rate for name, (a, b) in phases.items()},
        "needs": sorted(context.needs),
        "takes": sorted(context.regions),
        "pose": plan.motion.values[-1].round(4).tolist(),
        "seat": None if context.using == "BODY" else context.shot.seat_at(first),
        "both": bool(context.ball.second),
        "stays": not plan.motion.returns,
        "overwrote": options.replace,
        "markers": add_markers(context.shot.edit, marked),
    }


def clear_throws(ball: bpy.types.Object) -> int:
    """Remove a ball's throws with their keys and markers, and return how many there were."""
    carry.check_prop(checked_prop(ball))
    with AnimationEdit() as edit:
        count = remove_copied_throws(edit, ball)
        while found := throws_of(ball):
            withdraw_move(edit, found[-1])
            count += 1
    return count
