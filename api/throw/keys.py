"""What ``Body.throw`` writes: the body's keys, the fingers', the ball's, and the markers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...presets import shipped_postures
from ...rig.anatomy.hand.model import DIGITS, SIDES
from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import Clip, clips_of
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import SAME_FRAME, KeyChannel, frame_range
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.body import mannequin
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove, moves_on
from ...rig.blender.moves.removal import add_markers, remove_copied_throws, throws_of, withdraw_move
from ...rig.blender.props import holds
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array, Vector, as_vector, inverse, transform_points
from ...rig.motion.throw.aiming import BallPath
from ...rig.motion.throw.style import PHASES
from ..grip import carry
from ..hand.handle import hand_rig_of
from ..moves.body_keys import key_body
from ..moves.fingers import Fingers, influence_at, key_fingers, planned_fingers, pose_at
from ..moves.reduction import Reduction
from ..moves.shot import editing_shot
from ..moves.staleness import note_move
from .ball_tracks import ball_tracks, is_free_to_fly, resting_before
from .options import checked_options
from .plan import ThrowContext, ThrowPlan

KEY_POSES = 24

# By eye.
_OPENING = {
    "thumb": (-1.6, -0.7, 3.0),
    "little": (-1.4, -0.55, 2.0),
    "ring": (-1.2, -0.4, 2.3),
    "middle": (-1.05, -0.2, 2.6),
    "index": (-0.95, -0.05, 2.9),
}
"""When each digit starts to open, is open and has relaxed, in lengths of the ball's roll."""
_CLOSING = 0.12
"""The seconds in which the fingers close on a ball that comes into the hand."""
_SLIDE = 0.0044
"""How far a planted foot may slide or sink, in body space."""
_OVERRIDDEN = 0.15
"""A hand that plays so far from the model's, in body space, does not follow its keys."""
_MISS = 0.01
"""The metres by which the ball may miss as it plays, for each metre of the thrower's size."""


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
        plan = context.planned()
        motion, release = plan.motion, context.release
        taken = _taking_frame(context, float(motion.frames[0]))
        fingers = _fingers(context, plan, taken) if context.hand else None
        whole = frame_range(motion.frames[[0, -1]].tolist(), 1)
        reduction = Reduction(
            None if options.dense else KEY_POSES,
            release,
            np.union1d(whole, plan.whip),
            fingers=fingers.values if fingers else None,
            planted=SIDES if context.using == "BODY" else (),
            slides=(_SLIDE, _SLIDE),
        )
        limit = mannequin.shoulder_limit(poser.body, options.side)
        switches = {KeyChannel(limit, -1, "mute"): 1.0} if limit and not limit.mute else {}
        main, keys = key_body(shot, motion, reduction, plan.room, switches)
        if fingers:
            key_fingers(shot, fingers, keys, release, plan.room, "Throw")
        if not shot.edits:
            _check_hand(context, plan)
        shot.unmute()
        path = _key_ball(context, plan, taken)
        throw = _described(context, plan, path)
        target = options.target if isinstance(options.target, bpy.types.Object) else None
        objects = {"target": target, "prop": options.ball}
        is_ready = bool(not context.ball.hold and taken < motion.frames[0])
        request = _request(context, plan, throw) | {"ready": is_ready}
        note_move(shot.edit, main, request, objects, [context.ball.holder.bone])
        return throw, shot.name


def _taking_frame(context: ThrowContext, start: float) -> float:
    """Return when the hand gets the ball: at the start, or in an empty shot at its first frame."""
    if context.ball.hold:
        return context.ball.hold.frame
    rigs = {context.rig, context.hand.rig if context.hand else context.rig}
    is_animated = any(clip.playing() for rig in rigs for clip in clips_of(rig))
    is_busy = any(
        s.holder == context.ball.holder for p in holds.held_props() for s in holds.switches(p)
    )
    is_own = not context.hand or influence_at(hand_rig_of(context.hand), start) == 1
    was_ready = context.shot.former is not None and context.shot.former.request.get("ready")
    is_empty = is_own and not ((is_animated and not was_ready) or is_busy or context.options.nla)
    return min(start, bpy.context.scene.frame_start) if is_empty else start


def _fingers(context: ThrowContext, plan: ThrowPlan, taken: float) -> Fingers:
    """The digits leave the ball one after another, from the thumb to the index finger.

    They end as they were before they took the ball.
    """
    assert context.hand is not None
    hand, hold, frames = hand_rig_of(context.hand), context.ball.hold, plan.motion.frames
    first, end = frames[[0, -1]].tolist()
    grip = context.ball.grip or pose_at(hand, first)
    takers = [
        m for rig in {hand.rig, context.rig} for m in moves_on(rig) if hold and m.name == hold.move
    ]
    free = takers[0].frames[0] if takers else end
    last = pose_at(hand, free) if takers or (plan.motion.returns and not hold) else Pose()
    opened = grip.blend(shipped_postures.postures()["FLAT"].pose, 0.9)
    poses = [grip if taken < first else pose_at(hand, first), grip, grip, opened, Pose(), last]
    roll, closed = (
        plan.aiming.roll_seconds(plan.aim) * context.rate,
        first + _CLOSING * context.rate,
    )
    timing = {
        d: [first, closed, *(context.release + roll * np.array(_OPENING[d])), end] for d in DIGITS
    }
    influences = [(first, influence_at(hand, first)), (closed, 1.0), (timing["thumb"][-2], 1.0)]
    return planned_fingers(
        hand, frames, poses, timing, [*influences, (end, influence_at(hand, free))]
    )


def _hands(context: ThrowContext, seconds: Array) -> Array:
    """Return the hand's motions from its stance to the world in metres, as it plays."""
    bone, matrices = context.ball.holder.bone, []
    for frame in (context.release + seconds * context.rate).tolist():
        shown = context.shot.sampler.at(frame)
        matrices.append(np.array(shown.matrix_world @ shown.pose.bones[bone].matrix))
    to_metres = np.diag([*[1 / units_per_metre()] * 3, 1])
    return np.asarray(to_metres @ np.array(matrices) @ inverse(context.hand_in_stance()))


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


def _key_ball(context: ThrowContext, plan: ThrowPlan, taken: float) -> BallPath:
    """Key the ball from the true release to where the target will be, and check it as it plays."""
    shot, ball, aiming = context.shot, context.ball, plan.aiming
    path = aiming.ball_path(plan.aim, lambda seconds: _hands(context, seconds), context.target_at)
    switch = context.release + float(path.seconds[0]) * context.rate
    taking = None if ball.hold else (taken, ball.holder, Matrix(ball.offset_in_hand.tolist()))
    on_empty = not is_free_to_fly(ball)
    carrier = holds.add_throw(shot.edit, ball.prop, switch, taking, shot.name, on_empty=on_empty)
    tracks = ball_tracks(context, path, carrier)
    tracks = tracks if on_empty else resting_before(tracks, taken - 1)
    clip = Clip(carrier)
    fields = {"side": "Throw", "move": shot.name, "joins": not on_empty}
    shot.edit.record(clip, fields, shot.edit.write(clip, tracks))

    arrival = np.array([context.release + path.flight.seconds * context.rate])
    later = [
        each for each in holds.switches(ball.prop) if switch + SAME_FRAME < each.frame <= arrival[0]
    ]
    if later and later[0].frame < (shot.former.times[1] if shot.former else np.inf):
        raise ThrowError(
            f"A hand takes '{ball.prop.name}' at frame {later[0].frame:g}, while this throw would "
            "have it in the air. Release it after that, or remove that move."
        )
    if not later:
        place = (
            transform_points(world_matrices(ball.prop, arrival)[0], ball.centre) / units_per_metre()
        )
        miss = float(np.linalg.norm(place - context.target_at(path.flight.seconds)))
        if miss > _MISS * max(aiming.thrower.size, 1):
            raise ThrowError(
                f"As it plays, '{ball.prop.name}' would miss the target by {miss * 100:.1f} cm. "
                "Clear its delta transforms, and whatever else moves it."
            )
    return path


def _described(context: ThrowContext, plan: ThrowPlan, path: BallPath) -> Throw:
    release, flight = context.release, path.flight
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
        (first, last), phases, release, arrival, start, as_vector(flight.velocity), plan.slip
    )


def _request(context: ThrowContext, plan: ThrowPlan, throw: Throw) -> dict[str, Any]:
    """Mark a throw's phases on the timeline, and return what it stores."""
    options, phases, (first, last) = context.options, throw.phases, throw.frames
    marked = {"Cocking": phases["cocking"][0], "Swing": phases["swing"][0]}
    marked |= {"Release": context.release, "Recovery": phases["deceleration"][1]}
    if context.using == "BODY":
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
        "phases": {name: (b - a) / context.rate for name, (a, b) in phases.items()},
        "needs": sorted(context.needs),
        "takes": sorted(context.regions),
        "pose": plan.motion.values[-1].round(4).tolist(),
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
