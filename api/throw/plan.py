"""A body and a ball in the scene, about to throw. Nothing here changes the scene."""

from dataclasses import dataclass, replace
from math import ceil, floor, inf, log2, sqrt

import bpy
import numpy as np

from ...rig.anatomy.body.angles import values_for
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.body.table import STATURE
from ...rig.blender.animation import fcurves
from ...rig.blender.animation.sampling import evaluated_at
from ...rig.blender.body.keys import unlocked_curves
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.hand.pose import check_posable
from ...rig.blender.props import holds, throw_record
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.blender.versions import playing_curves
from ...rig.errors import RigError, ThrowError
from ...rig.kinematics.transforms import Array, inverse, transform_points
from ...rig.motion.ballistics import Launch, drag_of
from ...rig.motion.throw.aiming import Aiming, ThrowMotion
from ...rig.motion.throw.poses import Standing, ThrowAim, Thrower
from ..hand.create import find_hands
from ..reach.solve import Target, point_of
from .ball import HeldBall, ball_in_hand, check_throwable
from .options import ThrowOptions

_COARSE, _FINE = 1 / 90, 1 / 380
"""The most seconds between samples, and that round the release at the style's own tempo."""


@dataclass(frozen=True, eq=False)
class Moment:
    """The body at one frame of the animation round a throw."""

    frame: float
    to_world: Array
    pose: Standing
    row: Array
    """What its channels read."""


@dataclass(frozen=True, eq=False)
class ThrowPlan:
    """A throw that is ready to be keyed."""

    aiming: Aiming
    plan: ThrowMotion
    ends: tuple[Moment, Moment | None]
    """Where it comes from, and where it goes if there is animation after it."""


def easy_release(rig: bpy.types.Object, ball: bpy.types.Object, stature: float) -> float:
    """Return the release of a ball's last throw, or else a frame that leaves time to wind up."""
    found, switches = throw_record.throws_of(ball), holds.switches(ball)
    if found and found[-1].rig == rig and found[-1].switches[-1] == switches[-1]:
        return found[-1].release
    taken = max([bpy.context.scene.frame_start, *(each.frame for each in switches)])
    return float(ceil(taken + 2 * sqrt(stature / STATURE) * frames_per_second()))


class ThrowContext:
    """Reads the scene once. Planning for a target is then only arithmetic."""

    def __init__(
        self, poser: BodyPoser, ball: bpy.types.Object, release_frame: float, options: ThrowOptions
    ) -> None:
        self.poser, self.rig, self.options = poser, poser.body.rig, options
        self.release, self.rate = fcurves.checked_frame(release_frame), frames_per_second()
        self.hand = find_hands(self.rig).get(options.side)
        self.animated = {self.rig, self.hand.rig if self.hand else self.rig}
        for animated in self.animated:
            check_posable(animated)
            if animated.animation_data and animated.animation_data.use_tweak_mode:
                raise RigError(f"'{animated.name}' is tweaking an NLA strip. Leave it, with Tab.")
        check_throwable(self.rig, ball)
        self.earlier = self._replaced(ball)
        self.ball = self._held(ball)
        self.channels = poser.channels()
        unlocked_curves(self.rig, self.channels)
        self._first_frame = bpy.context.scene.frame_start

    def planned(self, target: Target) -> ThrowPlan:
        """Return the whole throw, or say why there is none."""
        with throw_record.without(self.rig, [each.release for each in self.earlier]):
            start, aiming, aim = self.aimed(target, self.options.release_point)
            last = self.release + aiming.thrower.span(aim)[1] * self.rate
            later = self._keyed[self._keyed > last]
            end, end_frame = None, self.release + ceil(last - self.release + 0.1)
            if len(later) or self.is_in_strips:
                end = self._moment(end_frame)
                least, easy = aiming.thrower.approach(aim, self._as_at(start, end), afterwards=True)
                room = (
                    inf if self.is_above or self.options.replace else later.min(initial=inf) - last
                )
                end_frame = self.release + ceil(last - self.release + easy * self.rate)
                end_frame = min(end_frame, last + max(room, least * self.rate))
                end = self._moment(end_frame)
                aiming = replace(
                    aiming, thrower=replace(aiming.thrower, end=self._as_at(start, end))
                )
        seconds = self._samples(aim, aiming.thrower, start.frame, end_frame)
        return ThrowPlan(aiming, aiming.plan(aim, seconds), (start, end))

    def aimed(self, target: Target, release_point: Array | None) -> tuple[Moment, Aiming, ThrowAim]:
        """Find when the throw starts, and aim it from the pose at that frame."""
        self._read_keys()
        metres = 1 / units_per_metre()
        points = (
            point_of(target) * metres,
            None if release_point is None else release_point * metres,
        )
        start = self._moment(self._start_before(self.release - self.rate, 0.25))
        aiming = self._aiming(start, *points)
        aim = aiming.aimed()
        for _ in range(2):
            first = self.release + aiming.thrower.span(aim)[0] * self.rate
            least, easy = aiming.thrower.approach(aim, start.pose, afterwards=False)
            frame = min(self._start_before(first, easy), first - least * self.rate)
            before, start = (
                start,
                self._moment(frame) if self._is_animated else replace(start, frame=frame),
            )
            aiming = self._aiming(start, *points)
            if np.allclose(start.pose.values, before.pose.values, atol=2e-3) and np.allclose(
                start.to_world, before.to_world
            ):
                break
            aim = aiming.aimed(aim)
        earliest = max(self._first_frame, self.ball.hold.frame if self.ball.hold else -inf)
        if (lack := earliest - start.frame) > fcurves.SAME_FRAME:
            raise ThrowError(
                f"The wind-up takes {ceil(self.release - start.frame)} frames, and cannot start "
                f"before frame {earliest:g}. Release at frame {ceil(self.release + lack)} or later."
            )
        return start, aiming, aim

    def in_stance(self) -> Array:
        """Return the ball's matrix in the hand of a body in its stance."""
        stood = self.poser.stood(self.ball.holder.bone, f"hand.{self.options.side}")
        return np.asarray(stood @ self.ball.offset_in_hand)

    def floors(self, start: Moment, frames: Array) -> Array | None:
        """Return the motions that undo the armature's own since the start, if it has any."""
        moves = self.rig.parent or self.rig.constraints or self._is_animated
        if not moves or all(
            np.allclose(m.to_world, start.to_world)
            for m in self._moments(frames[[len(frames) // 2, -1]])
        ):
            return None
        return np.array([self._floor(start, each) for each in self._moments(frames)])

    def _floor(self, start: Moment, other: Moment) -> Array:
        motion = np.linalg.solve(other.to_world, start.to_world)
        if not np.allclose(motion[:3, 2], (0, 0, 1), atol=2e-3):
            raise ThrowError(f"'{self.rig.name}' tilts or changes its size during the throw")
        return np.asarray(motion)

    def _as_at(self, start: Moment, other: Moment) -> Standing:
        """Return a later pose in the body space of the start."""
        motion, pose = inverse(self._floor(start, other)), other.pose
        return Standing(moved(self.poser.body.model, pose.values, motion), motion @ pose.motions)

    def _replaced(self, ball: bpy.types.Object) -> list[throw_record.Thrown]:
        """Return this body's throws at this time, and of this ball unless it is taken up again."""
        found = []
        for each in (t for prop in holds.held_props() for t in throw_record.throws_of(prop)):
            frames = sorted((each.switches[-1].frame, self.release))
            is_retaken = any(
                frames[0] < s.frame < frames[1] and s not in each.switches
                for s in holds.switches(each.ball)
            )
            is_then = each.span[0] <= self.release <= each.span[1]
            if each.rig == self.rig and (is_then or (each.ball == ball and not is_retaken)):
                found.append(each)
        return found

    def _held(self, ball: bpy.types.Object) -> HeldBall:
        gone = [switch for each in self.earlier for switch in each.switches]

        def last_switch(prop: bpy.types.Object) -> holds.Switch | None:
            found = [s for s in holds.switches(prop) if s.frame < self.release and s not in gone]
            return found[-1] if found else None

        held = ball_in_hand(self.poser, self.hand, self.options.side, ball, last_switch(ball))
        for prop in holds.held_props():
            if prop != ball and (switch := last_switch(prop)) and switch.holder == held.holder:
                raise ThrowError(
                    f"This hand holds '{prop.name}' at the release. Let go of it first."
                )
        return held

    def _read_keys(self) -> None:
        names, active = {each.name for each in self.channels}, fcurves.curves_by_name(self.rig)
        frames = np.concatenate(
            [[], *(fcurves.read_keys(active[n])[:, 0] for n in names & active.keys())]
        )
        self._keyed, playing = np.unique(frames), playing_curves(self.rig)
        self.is_in_strips = any(
            (c.data_path, c.array_index) in names for c in playing[len(active) :]
        )
        self.is_above = self.is_in_strips if self.options.nla is None else self.options.nla
        self.has_keys, self._is_animated = self.is_in_strips or bool(len(frames)), bool(playing)

    def _start_before(self, first: float, lead: float) -> float:
        """Return a frame some seconds before another, but not before the last thing in the way."""
        is_free = self.is_above or self.options.replace
        keyed = self._keyed[(self._keyed < first) & (not is_free)]
        bounds = [
            self._first_frame,
            *keyed[-1:],
            *([self.ball.hold.frame] if self.ball.hold else []),
        ]
        return float(max(self.release + floor(first - lead * self.rate - self.release), *bounds))

    def _moment(self, frame: float) -> Moment:
        return self._moments(np.array([frame]))[0]

    def _moments(self, frames: Array) -> list[Moment]:
        found, names = [], [each.address for each in self.channels]
        for frame, evaluated in zip(frames.tolist(), evaluated_at(self.rig, frames), strict=True):
            poser = self.poser.showing(evaluated)
            parts = [(evaluated.path_resolve(path), index) for path, index in names]
            row = np.array([value[index] if index >= 0 else value for value, index in parts])
            pose = Standing(values_for(poser.body.model, motions := poser.motions()), motions)
            found.append(Moment(frame, poser.to_world(), pose, row))
        return found

    def _aiming(self, start: Moment, target: Array, release_point: Array | None) -> Aiming:
        scene, options, ball = bpy.context.scene, self.options, self.ball
        to_metres = np.diag([*[1 / units_per_metre()] * 3, 1]) @ start.to_world
        sizes = np.linalg.norm(to_metres[:3, :3], axis=0)
        if sizes.min() < 0.98 * sizes.max() or not sizes.min():
            raise RigError(f"'{self.rig.name}' has a scale that is not uniform")
        gravity = np.array(scene.gravity) * scene.use_gravity / units_per_metre()
        pull = float(-gravity @ to_metres[:3, 2] / sizes[2])
        if options.lower.jumps and pull < 0.05:
            raise ThrowError("A jump needs gravity that pulls down. Choose a grounded style.")
        is_ready = not (ball.hold or self.is_in_strips or (self._keyed <= start.frame).any())
        thrower = Thrower(
            self.poser.body.model,
            options.side,
            options.upper,
            options.lower,
            float(sizes.mean()),
            pull,
            start.pose,
            is_ready=is_ready,
            durations=options.durations,
            delay=options.delay,
            lean=options.lean,
        )
        drag = drag_of(options.drag, ball.radius, options.mass)
        launch = Launch(gravity, drag, options.speed, options.flight_time, options.is_high)
        offset_in_hand = transform_points(self.in_stance(), ball.centre)
        return Aiming(
            thrower, to_metres, offset_in_hand, ball.radius, target, launch, release_point
        )

    def _samples(self, aim: ThrowAim, thrower: Thrower, start: float, end: float) -> Array:
        """Return seconds that halve the frames again and again, most finely at the release."""
        whip, grids = 0.13 / aim.tempo * self.rate, []
        for step, (low, high) in (
            (_COARSE * sqrt(thrower.size), (start - self.release, end - self.release)),
            (_FINE / aim.tempo, (-whip, whip)),
        ):
            frames = 2.0 ** np.clip(floor(log2(step * self.rate)), -5, 0)
            grids.append(np.arange(ceil(low / frames), floor(high / frames) + 1) * frames)
        if whip < 0.25:
            raise ThrowError("This throw is too fast to key at this frame rate. Lower its speed.")
        inner, ends = np.union1d(*grids), np.array([start, end]) - self.release
        inner = inner[(inner > ends[0] + 0.03) & (inner < ends[1] - 0.03)]
        return np.asarray(np.concatenate([ends[:1], inner, ends[1:]]) / self.rate)
