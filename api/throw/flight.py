"""Keying a prop's flight from the hand as that plays, and checking it as it plays."""

import warnings
from dataclasses import dataclass
from math import ceil, floor, pi

import bpy
import numpy as np
from mathutils import Matrix

from ...rig.blender.animation.clips import Clip, is_static
from ...rig.blender.animation.fcurves import SAME_FRAME
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.props import holds, rigid_bodies
from ...rig.blender.scene import units_per_metre
from ...rig.errors import NaturalHandWarning, ThrowError
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from ...rig.motion.throw.aiming import Aiming, BallPath
from ...rig.motion.throw.ballistics import Flight
from ...rig.motion.throw.bounces import LONGEST, Course, free_course
from ...rig.motion.throw.poses import ThrowAim
from ..grip.prop_outline import rigid_part
from .ball_tracks import Way, ball_tracks, is_free_to_fly, resting_before, way_along
from .landing import Landing
from .plan import ThrowContext

# By eye.
_SPIN = 0.2
"""Turns of backspin for each metre that a ball flies, as its roll off the fingers gives."""
_MOST_TUMBLE, _KEPT_TUMBLE = 3 * 2 * pi, 0.7
"""The radians a second at which any other prop tumbles at most, and its share of the hand's."""
_WATCHED = 12
"""A throw goes stale with what its prop hits in so many impacts."""
_MISS = 0.01
"""The metres by which the ball may miss as it plays, for each metre of the thrower's size."""


@dataclass(frozen=True, eq=False)
class Flown:
    """A flight as it has been keyed."""

    path: BallPath
    course: Course
    obstruction: str = ""


def key_flight(context: ThrowContext, aiming: Aiming, aim: ThrowAim, taken: float) -> Flown:
    """Key the ball from the true release to where the target will be, and on to where it stops."""
    shot, ball = context.shot, context.ball
    path = aiming.ball_path(aim, lambda seconds: _hands(context, seconds), context.target_at)
    roll = Way(path.seconds, path.balls, (path.hands @ context.in_stance())[:, :3, :3], np.r_[0])
    rotation = rigid_part(path.hands[-1] @ context.in_stance())[:3, :3]
    spin, landing = _spin(context, path), context.landing(aiming, path.flight.seconds)
    if landing is None:
        flown = Flown(path, free_course(path.flight, rotation, spin, path.landing))
    else:
        course = landing.course(path.flight, rotation, spin)
        flown = Flown(path, course, landing.obstruction(course, path.flight))
    way = way_along(flown.course, roll, ball.shape.is_round, flown.course.seconds)

    switch = context.release + float(path.seconds[0]) * context.rate
    taking = None if ball.hold else (taken, ball.holder, Matrix(ball.offset_in_hand.tolist()))
    on_empty = not is_free_to_fly(ball)
    carrier = holds.add_throw(shot.edit, ball.prop, switch, taking, shot.name, on_empty=on_empty)
    if on_empty and landing and ball.shape.is_round:
        carrier.rotation_mode = "XYZ"
    tracks = ball_tracks(ball, way, context.release, carrier)
    tracks = tracks if on_empty else resting_before(tracks, taken - 1)
    fields = {"side": "Throw", "move": shot.name, "joins": not on_empty}
    shot.edit.record(Clip(carrier), fields, shot.edit.write(Clip(carrier), tracks))
    _check(context, flown, switch, aiming.thrower.size)
    if landing:
        _key_landing(context, landing, flown, switch)
    return flown


def _hands(context: ThrowContext, seconds: Array) -> Array:
    """Return the hand's motions from its stance to the world in metres, as it plays."""
    bone, matrices = context.ball.holder.bone, []
    for frame in (context.release + seconds * context.rate).tolist():
        shown = context.shot.sampler.at(frame)
        matrices.append(np.array(shown.matrix_world @ shown.pose.bones[bone].matrix))
    to_metres = np.diag([*[1 / units_per_metre()] * 3, 1])
    return np.asarray(to_metres @ np.array(matrices) @ inverse(context.hand_in_stance()))


def backspin(flight: Flight, turns: float | None) -> Array:
    """Return the angular velocity of some turns a second, or of those that fingers give a ball."""
    turns = _SPIN * float(np.linalg.norm(flight.velocity)) if turns is None else turns
    return np.asarray(2 * pi * turns * unit(np.cross(flight.velocity, (1e-9, 0, 1))))


def _spin(context: ThrowContext, path: BallPath) -> Array:
    """A ball gets backspin from the fingers. Any other prop goes on turning as the hand does."""
    across, turns = unit(backspin(path.flight, 1)), context.options.spin
    if turns is None and not context.ball.shape.is_round:
        first, last = (rigid_part(path.hands[n])[:3, :3] for n in (0, -1))
        turn = Matrix((last @ first.T).tolist()).to_quaternion()
        rate = _KEPT_TUMBLE * float(turn.angle * (np.array(turn.axis) @ across) / -path.seconds[0])
        return np.asarray(across * np.clip(rate, -_MOST_TUMBLE, _MOST_TUMBLE))
    return backspin(path.flight, turns)


def _later_switches(context: ThrowContext, switch: float) -> list[holds.Switch]:
    return [each for each in holds.switches(context.ball.prop) if each.frame > switch + SAME_FRAME]


def _check(context: ThrowContext, flown: Flown, switch: float, size: float) -> None:
    """Refuse a ball that misses as it plays, or that a hand picks up in the air."""
    shot, ball, seconds = context.shot, context.ball, flown.path.flight.seconds
    arrival = context.release + seconds * context.rate
    later = [each for each in _later_switches(context, switch) if each.frame <= arrival]
    is_caught = bool(later) and later[0].move.startswith("CATCH")
    if (
        later
        and not is_caught
        and later[0].frame < (shot.former.times[1] if shot.former else np.inf)
    ):
        raise ThrowError(
            f"A hand takes '{ball.prop.name}' at frame {later[0].frame:g}, while this throw would "
            "have it in the air. Release it after that, or remove that move."
        )
    if later or any(each.seconds < seconds for each in flown.course.impacts):
        return
    place = transform_points(world_matrices(ball.prop, np.array([arrival]))[0], ball.shape.centre)
    miss = float(np.linalg.norm(place / units_per_metre() - context.target_at(seconds)))
    if miss > _MISS * max(size, 1):
        raise ThrowError(
            f"As it plays, '{ball.prop.name}' would miss the target by {miss * 100:.1f} cm. "
            "Clear its delta transforms, and whatever else moves it."
        )


def _key_landing(context: ThrowContext, landing: Landing, flown: Flown, switch: float) -> None:
    """Say what the user would not expect of it, and hand the prop to what has it afterwards."""
    course, prop, later = flown.course, context.ball.prop, _later_switches(context, switch)
    end, struck = context.release + course.seconds * context.rate, landing.struck(course)
    texts = [flown.obstruction]
    names = dict.fromkeys(landing.scenery.name_at(each.point) for each in course.impacts[:_WATCHED])
    for number, name in enumerate(filter(None, names) if context.options.obstacles is None else ()):
        context.struck[f"furniture {number}"] = bpy.data.objects[name]
    if landing.kind == "RIGID_BODY":
        texts += _hand_over(context, landing, flown, struck)
    elif later and later[0].frame < end + 1:
        pass
    elif landing.kind == "STICK" and struck and not is_static(bpy.data.objects[struck]):
        carrier = bpy.data.objects[struck]
        offset = holds.world_at(carrier, end).inverted_safe() @ holds.world_at(prop, end)
        holds.add_placed(context.shot.edit, prop, end, carrier, offset, context.shot.name)
    elif not course.is_at_rest and not context.options.to_hands:
        last, has_hit = course.states[-1], landing.kind == "BOUNCE" and course.impacts
        is_endless = has_hit and last.seconds > course.impacts[0].seconds + LONGEST - 1e-3
        speed = float(np.linalg.norm(last.velocity))
        texts.append(
            f"'{prop.name}' still moves at {speed:.2g} m/s after {last.seconds:.0f} s, and stops "
            f"dead at frame {end:.0f}. Give it more friction or less bounciness."
            if is_endless
            else f"'{prop.name}' has nothing to land on, and stops dead at frame {end:.0f}."
        )
    for text in filter(None, texts):
        warnings.warn(text, NaturalHandWarning, stacklevel=2)


def _hand_over(context: ThrowContext, landing: Landing, flown: Flown, struck: str) -> list[str]:
    """Leave the prop to the simulation as late as can be, so that it still meets its target.

    Blender gives it the velocity and the spin of its last animated frame.
    """
    edit, prop, course = context.shot.edit, context.ball.prop, flown.course
    seconds = min([flown.path.flight.seconds, *(each.seconds for each in course.impacts[:1])])
    last = floor(context.release + seconds * context.rate - SAME_FRAME)
    if last < ceil(context.release) + 1:
        raise ThrowError(
            f"'{prop.name}' flies for only {seconds * context.rate:.1f} frames, and a rigid body "
            "needs two to take its speed from. Throw more slowly, or let it bounce."
        )
    settings = {
        "mass": context.options.mass,
        "restitution": landing.material.bounciness,
        "friction": landing.friction,
        "collision_shape": "SPHERE" if context.ball.shape.is_round else "CONVEX_HULL",
    }
    rigid_bodies.add_rigid_body(edit, prop, settings)
    rigid_bodies.key_simulated(edit, prop, last + 1, context.shot.name, is_on=True)
    texts, cache = [], bpy.context.scene.rigidbody_world.point_cache
    if course.impacts and not (struck and bpy.data.objects[struck].rigid_body):
        what = f"'{struck}' is" if struck else "The floor is"
        texts.append(f"{what} no rigid body, so '{prop.name}' will fall through it.")
    if not cache.frame_start < last < cache.frame_end:
        texts.append(f"The rigid bodies are not simulated at frame {last}. Widen their cache.")
    return [*texts, "The rigid bodies are baked. Bake them again." * cache.is_baked]
