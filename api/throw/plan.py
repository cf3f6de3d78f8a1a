"""A body and a ball in their shot, about to throw: aiming, timing, and the body's motion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil, degrees, floor, inf, log2, sqrt

import bpy
import numpy as np

from ...rig.anatomy.body.pose import COLUMNS
from ...rig.anatomy.body.support import moved
from ...rig.anatomy.body.table import STATURE
from ...rig.blender.animation.fcurves import SAME_FRAME, frame_range
from ...rig.blender.animation.sampling import world_matrices
from ...rig.blender.body.sampling import BodyFrames
from ...rig.blender.hand.record import HandRig
from ...rig.blender.meshes.prop_mesh import parts_of
from ...rig.blender.moves.record import BODY_KINDS, StoredMove, moves_on
from ...rig.blender.moves.removal import remove_copied_throws, throws_of
from ...rig.blender.props import holds
from ...rig.blender.props.rigid_bodies import is_simulated
from ...rig.blender.scene import frames_per_second, units_per_metre
from ...rig.errors import RigError, ThrowError
from ...rig.kinematics.transforms import Array, inverse, smoothstep, transform_points, wrapped
from ...rig.motion.throw.aiming import SEATED, Aiming
from ...rig.motion.throw.ballistics import drag_of
from ...rig.motion.throw.poses import Standing, ThrowAim, Thrower
from ...rig.motion.throw.style import other_side
from ...rig.motion.throw.upper_body import WIDEST, UpperThrower
from ..hand.create import find_hands
from ..hand.handle import hand_rig_of
from ..moves.posed import PlannedMotion, controls_for
from ..moves.shot import USING, Room, Shot
from .ball import HeldBall, ball_in_hand, check_throwable, in_both_hands, last_switch
from .incoming import postpone_catch
from .landing import Landing
from .options import PROPOSED, ThrowOptions
from .proposal import Catcher, proposed_style
from .scenery import Scenery, floor_of
from .shape import shape_of

# By eye.
_COARSE, _FINE, _WHIP = 1 / 45, 1 / 180, 0.13
"""The most seconds between samples, and between those so near the release, at the style's tempo."""
_USUAL = -1.2, 0.7
"""The seconds round its release that a throw takes, before it has been planned."""
_ROUNDS = 3

_WIND_UP = 1.5
"""The seconds that leave room for any usual wind-up."""


@dataclass(frozen=True, eq=False)
class ThrowPlan:
    """A throw that is ready to be keyed."""

    aiming: Aiming
    aim: ThrowAim
    room: Room
    motion: PlannedMotion
    whip: Array
    """The frames round the release, which may be key poses though they are not whole."""
    slip: float


def easy_release(rig: bpy.types.Object, ball: bpy.types.Object, stature: float) -> float:
    """Return the release of a ball's last throw, or else a frame that leaves time to wind up."""
    found, switches = throws_of(ball), holds.switches(ball)
    if found and found[-1].rig == rig and switches[-1] in found[-1].switches:
        return found[-1].times[1]
    taken = max([bpy.context.scene.frame_start, *(each.frame for each in switches)])
    second = sqrt(stature / STATURE) * frames_per_second()
    release = taken + 2 * second
    for move in (each for each in moves_on(rig) if each.kind in (*BODY_KINDS, "SECOND_HAND")):
        if move.times[0] < release + second:  # It would be in the way, as a carry of the ball is.
            end = move.frames[1] if move.kind == "SECOND_HAND" else move.busy[1]
            release = max(release, end + _WIND_UP * second)
    return float(ceil(release))


class ThrowContext:
    """A throw in its shot, from which the throws that it replaces have been taken."""

    def __init__(self, shot: Shot, options: ThrowOptions, former: StoredMove | None) -> None:
        self.shot, self.poser, self.rig = shot, shot.poser, shot.rig
        self.struck: dict[str, bpy.types.Object] = {}
        """The furniture that the ball hits, by its role."""
        self.release, self.rate = options.release_frame, frames_per_second()
        self.hand, self.arm = find_hands(self.rig).get(options.side), f"arm.{options.side}"
        if options.target == self.rig and options.stored["to_hands"]:
            raise ThrowError("A body cannot throw to itself. Choose another target.")
        check_throwable(self.rig, options.ball)
        for number, each in enumerate([former] if former else self._replaced(options.ball)):
            is_same = not number and each.side == options.side
            is_there = bool(former) or each.times[0] <= self.release <= each.times[2]
            is_there &= options.nla in (None, each.main.clip.is_layer)
            postpone_catch(shot.edit, each, self.release)
            shot.revise(each, keeps_edits=is_same, keeps_place=is_same and is_there)
        remove_copied_throws(shot.edit, options.ball)
        self.options = options = self._proposed(options) if options.style == PROPOSED else options
        self.ball = self._held(options.ball)
        usual = self.release + np.multiply(_USUAL, self.rate)
        usual[0] = max(
            usual[0], min(self._earliest(self.release - 1, any_limb=True), self.release - 1)
        )
        self.using = shot.using(options.using, *usual.round(), keeps_seat=True)
        self.needs = frozenset([*self._arms, *USING[self.using]])
        idle = {"ARM": (), "UPPER_BODY": ("head",), "BODY": ("head", "arm.L", "arm.R")}[self.using]
        self.regions = self.needs | shot.unposed(idle, np.linspace(usual[0], usual[1], 3).round())
        if self.using == "UPPER_BODY":  # It only undoes the chest's turn, and so keeps its gaze.
            self.regions |= {"head"}
        if self.helping_hand() and self.using == "BODY":
            self.regions |= {"arm.L", "arm.R"}

    @property
    def _arms(self) -> list[str]:
        return [self.arm, *[other_side(self.arm)] * (self.options.upper.delivery.hands - 1)]

    def _proposed(self, options: ThrowOptions) -> ThrowOptions:
        frames, model, target = np.array([self.release]), self.shot.model, options.target
        base, units = self.shot.sampler.base(frames), units_per_metre()
        hips = model.located(base.motions[0], "pelvis")
        place = (
            world_matrices(target, frames)[0, :3, 3]
            if isinstance(target, bpy.types.Object)
            else np.array(target)
        )
        way = (place - transform_points(base.to_world[0], hips * (1, 1, 0))) / units
        stature = STATURE * float(np.linalg.norm(base.to_world[0, :3, 0])) / units
        width = 2 * shape_of(options.ball, "throw").radius * (len(find_hands(self.rig)) > 1)
        is_seated = bool(hips[2] < SEATED * model.hips)
        return options.styled(
            proposed_style(way, width, stature, options.speed, is_seated=is_seated)
        )

    def helping_hand(self) -> HandRig | None:
        """Return the other hand, if it is on the ball before the throw."""
        mine = [m for m in self.shot.others if m.times[1] < self.release and m.is_whole]
        last = max(mine, key=lambda each: each.times[1], default=None)
        is_on = last and last.prop == self.options.ball and last.request.get("both")
        other = find_hands(self.rig).get(other_side(self.options.side))
        is_on = is_on and last.request["stays"] and last.kind not in ("THROW", "PUT_DOWN")
        return hand_rig_of(other) if other and is_on else None

    def landing(self, aiming: Aiming, seconds: float, kind: str | None = None) -> Landing | None:
        """Return the surroundings some seconds after the release, unless the ball ignores them."""
        options, kind = self.options, kind or self.options.landing
        if kind == "STOP":
            return None
        frame, floor = self.release + seconds * self.rate, floor_of(aiming)
        scenery = Scenery(self.rig, options.obstacles, floor, frame, options.ball)
        parts = parts_of(options.target) if isinstance(options.target, bpy.types.Object) else ()
        names, solid = frozenset(each.name for each in parts), self.ball.shape.solid
        return Landing(kind, scenery, solid, options.bounciness, options.friction, names)

    def planned(self) -> ThrowPlan:
        """Return the whole throw, or say why there is none."""
        shot, options = self.shot, self.options
        start, aiming, aim = self.aimed(options.release_point)
        thrower = aiming.thrower
        first, last = (self.release + each * self.rate for each in thrower.span(aim))
        lead, _ = thrower.approach(aim, thrower.start, afterwards=False)
        tail, easy = thrower.approach(aim, self._standing(start, ceil(last)), afterwards=True)
        core = floor(first - lead * self.rate), ceil(last + tail * self.rate)
        earliest = max(bpy.context.scene.frame_start, self._earliest(self.release))
        if (lack := earliest - core[0]) > SAME_FRAME:
            busy = [each.label for each in shot.others if each.busy[1] == earliest]
            raise ThrowError(
                f"The wind-up takes {ceil(self.release - core[0])} frames, and cannot start before "
                f"frame {earliest:g}. Release at frame {ceil(self.release + lack)} or later."
                + "".join(
                    f" Or retime {label}, which has the arm until then." for label in busy[:1]
                )
            )
        shot.check_free(self.needs, floor(first), ceil(last))
        aiming.check_release(aim)
        controls = controls_for(shot, self.regions)
        room = shot.room(
            controls, core[0], ceil(last + 0.1), nla=options.nla, replace=options.replace
        )
        if self._returns(room) and room.latest < core[1]:
            room = shot.room(controls, *core, nla=options.nla, replace=options.replace)
        begin = min(
            max(start, ceil(room.earliest - SAME_FRAME) if room.earliest > -inf else start), core[0]
        )
        end = float(ceil(last + 0.1))
        if returns := self._returns(room):
            latest = min(room.latest, shot.next_start(core[1]))
            end = float(max(min(ceil(last + easy * self.rate), latest), core[1]))
        frames, whip = self._samples(aim, thrower, begin, end)
        if isinstance(thrower, UpperThrower):
            below = shot.sampler.values(shot.sampler.base(frames))
            seconds = (frames - self.release) / self.rate
            values, weights = thrower.over(aim, seconds, below, returns=returns)
            motion = PlannedMotion(frames, values, weights, self.regions, returns)
            return ThrowPlan(aiming, aim, room, motion, whip, 0.0)
        aiming = self._aiming(begin, aiming.target, aiming.release_point)
        after = self._standing(begin, end) if returns else None
        aiming = replace(aiming, thrower=replace(aiming.thrower, end=after))
        motion, slip = self._whole_body(aiming.thrower, aim, frames)
        return ThrowPlan(aiming, aim, room, motion, whip, slip)

    def _returns(self, room: Room) -> bool:
        """Unless told, a throw stays as it ends if that changes no animation after it."""
        if self.options.stay is not None:
            return not self.options.stay
        former = self.shot.former
        stayed = former is not None and former.request["stays"] and not room.is_layer
        return (room.is_layer or room.has_later_keys or self.using != "BODY") and not stayed

    def _whole_body(
        self, thrower: Thrower, aim: ThrowAim, frames: Array
    ) -> tuple[PlannedMotion, float]:
        """Return the motion on feet that stay on the floor, and how far a foot slips."""
        model, seconds = self.shot.model, (frames - self.release) / self.rate
        poses, slip = thrower.poses(aim, seconds)
        base = self.shot.sampler.base(frames)
        poses = moved(model, poses, self._floors(base, 0) @ thrower.floor(aim))
        turn, below = COLUMNS["pelvis_turn"], self.shot.sampler.values(base)
        poses[:, turn] = np.unwrap(np.append(below[0, turn], poses[:, turn]))[1:]
        first, last = thrower.span(aim)
        weights = smoothstep(seconds[0], first, seconds)
        if thrower.end:
            weights *= 1 - smoothstep(last, seconds[-1], seconds)
        return PlannedMotion(
            frames, poses, weights, self.regions, bool(thrower.end)
        ), slip * thrower.size

    def aimed(self, release_point: Array | None) -> tuple[float, Aiming, ThrowAim]:
        """Find the frame at which the throw likes to start, and aim it from the pose there."""
        point = None if release_point is None else release_point / units_per_metre()
        earliest = max(bpy.context.scene.frame_start, self._earliest(self.release - 1))
        start, aim = max(float(floor(self.release + _USUAL[0] * self.rate)), earliest), None
        target = self.target_at(self.options.flight_time or 0.0)
        for _ in range(_ROUNDS):
            aiming = self._aiming(start, target, point)
            self._check_bearing(aiming)
            aim, thrower = aiming.aimed(aim), aiming.thrower
            lead = thrower.span(aim)[0] - thrower.approach(aim, thrower.start, afterwards=False)[1]
            before, start = (
                start,
                max(float(floor(self.release + lead * self.rate)), ceil(earliest)),
            )
            if isinstance(self.options.target, bpy.types.Object):
                target = self.target_at(aiming.sketched(aim, np.zeros(1), strict=False)[1].seconds)
            base = self.shot.sampler.base(np.array([before, start]))
            gaps = [np.ptp(each, axis=0).max() for each in (base.motions, base.to_world)]
            is_alike = self.using != "BODY" or max(gaps) < 2e-3
            if is_alike and np.allclose(target, aiming.target, atol=0.05):
                break
        assert aim is not None
        return start, replace(aiming, target=target), aim

    def target_at(self, seconds: float) -> Array:
        """Return the target in metres, some seconds after the release."""
        target, frames = self.options.target, np.array([self.release + seconds * self.rate])
        if isinstance(target, bpy.types.Object) and self.options.to_hands:
            base = self.shot.sampler.base(np.array([self.release]))
            hips = self.shot.model.located(base.motions[0], "pelvis")
            start, frame = transform_points(base.to_world[0], hips), float(frames[0])
            radius = self.ball.shape.radius * units_per_metre()
            return self._catcher.point(frame, start, radius) / units_per_metre()
        if isinstance(target, bpy.types.Object):
            return np.asarray(world_matrices(target, frames)[0, :3, 3] / units_per_metre())
        return np.asarray(np.array(target) / units_per_metre())

    @cached_property
    def _catcher(self) -> Catcher:
        assert isinstance(self.options.target, bpy.types.Object)
        return Catcher(self.options.target, self.options.ball, self.release)

    def in_stance(self) -> Array:
        """Return the ball's matrix in the hand of a body in its stance."""
        return np.asarray(self.hand_in_stance() @ self.ball.offset_in_hand)

    def hand_in_stance(self) -> Array:
        """Return the matrix of the bone that holds the ball, in a body in its stance."""
        return self.poser.stood(self.ball.holder.bone, f"hand.{self.options.side}")

    def _earliest(self, frame: float, *, any_limb: bool = False) -> float:
        """Return when the hand has its ball, and the moves before a frame leave the limbs free."""
        needs = {"trunk"} if any_limb else self.needs
        ends = [m.busy[1] for m in self.shot.conflicts(needs, -inf, frame) if m.busy[1] <= frame]
        return max([*ends, self.ball.hold.frame if self.ball.hold else -inf])

    def _floors(self, base: BodyFrames, start: int) -> Array:
        """Return the motions that undo the armature's own since one of some frames.

        Those of a parent or a constraint are not undone: that is a floor which moves, as a boat's.
        """
        own = base.basis @ base.place
        motions = inverse(own) @ own[start]
        if not np.allclose(motions[:, :3, 2], (0, 0, 1), atol=2e-3):
            raise ThrowError(
                f"'{self.rig.name}' tilts or changes its size during the throw. Use Upper Body."
            )
        return np.asarray(motions)

    def _standing(self, start: float, frame: float) -> Standing:
        """Return the pose at a frame, in the body space of the start."""
        base = self.shot.sampler.base(np.array([start, frame], dtype=float))
        motion = inverse(self._floors(base, 0)[1]) if self.using == "BODY" else np.eye(4)
        values = self.shot.sampler.values(base.at([1]))[0]
        return Standing(moved(self.shot.model, values, motion), motion @ base.motions[1])

    def _replaced(self, ball: bpy.types.Object) -> list[StoredMove]:
        """Return this body's throws of a ball that is not taken up between them and this one.

        Another body's catch does not count, since it follows its throw.
        """
        found, switches = [], holds.switches(ball)
        for each in (m for m in self.shot.others if m.kind == "THROW" and m.prop == ball):
            first, last = sorted((each.times[1], self.release))
            between = [s for s in switches if first < s.frame < last and s not in each.switches]
            holder = between[0].holder if len(between) == 1 else None
            is_caught = holder and holder.armature != self.rig and between[0].move[:5] == "CATCH"
            if not between or (is_caught and each.times[1] < self.release):
                found.append(each)
        return found

    def _held(self, ball: bpy.types.Object) -> HeldBall:
        side, release, has_both = self.options.side, self.release, len(self._arms) > 1
        self.shot.check_free(self._arms, release - 1, release + 1)
        if is_simulated(ball, np.array([release]))[0] and self.options.landing != "RIGID_BODY":
            raise RigError(
                f"'{ball.name}' is moved by a rigid body that is not Animated, so it would not "
                "follow a throw. Set Lands to As a Rigid Body."
            )
        held = ball_in_hand(self.poser, self.hand, side, ball, release, has_both=has_both)
        for prop in (each for each in holds.held_props() if each != ball):
            holder = (switch := last_switch(prop, release)) and switch.holder
            if holder and holder.armature == self.rig and f"arm.{holder.side}" in self._arms:
                which = "This" if holder.side == side else "The other"
                raise ThrowError(
                    f"{which} hand holds '{prop.name}' at the release. Let go of it first."
                )
        if not has_both:
            return held
        other = find_hands(self.rig).get(other_side(side))
        if not (self.hand and other):
            raise ThrowError("A throw with both hands needs two hands that have fingers")
        before = self.shot.previous(release)
        joined = before.times[2] if before and self.helping_hand() else None
        return in_both_hands(self.shot, held, [hand_rig_of(self.hand), hand_rig_of(other)], joined)

    def _aiming(self, start: float, target: Array, release_point: Array | None) -> Aiming:
        """Return the thrower that starts at a frame, in the world as it is at the release."""
        scene, options, ball, model = bpy.context.scene, self.options, self.ball, self.shot.model
        is_whole, release = self.using == "BODY", self.release
        base = self.shot.sampler.base(
            np.array([start, release] if is_whole else [release - 1, release, release + 1])
        )
        stage = base.to_world[1] @ (self._floors(base, 0)[1] if is_whole else np.eye(4))
        to_metres = np.diag([*[1 / units_per_metre()] * 3, 1]) @ stage
        sizes = np.linalg.norm(to_metres[:3, :3], axis=0)
        if sizes.min() < 0.98 * sizes.max() or not sizes.min():
            raise RigError(f"'{self.rig.name}' has a scale that is not uniform")
        gravity = np.array(scene.gravity) * scene.use_gravity / units_per_metre()
        pull = float(-gravity @ to_metres[:3, 2] / sizes[2])
        if is_whole and options.lower.jumps and pull < 0.05:
            raise ThrowError("A jump needs gravity that pulls down. Choose a grounded style.")
        pose = self._standing(start, start) if is_whole else self._standing(release, release)
        kind: Callable[..., Thrower] = Thrower
        if not is_whole:
            hips = model.located(base.motions, "pelvis")
            hips = transform_points(inverse(stage) @ base.to_world, hips)
            velocity = (hips[2] - hips[0]) * self.rate / 2
            kind = partial(UpperThrower, regions=self.regions, velocity=velocity)
        style = model, options.side, options.upper, options.lower, float(sizes.mean()), pull, pose
        edits = {"durations": options.durations, "delay": options.delay, "lean": options.lean}
        thrower, radius = kind(*style, **edits, carriage=ball.carriage), ball.shape.radius
        launch = options.launch(gravity, drag_of(options.drag, radius, options.mass))
        in_hand = transform_points(self.in_stance(), ball.shape.centre)
        return Aiming(thrower, to_metres, in_hand, radius, target, launch, release_point)

    def _check_bearing(self, aiming: Aiming) -> None:
        if isinstance(thrower := aiming.thrower, UpperThrower):
            bearing = abs(float(wrapped(aiming.first_aim().heading - thrower.facing)))
            if bearing > (most := WIDEST["trunk" in self.regions]):
                raise ThrowError(
                    f"At frame {self.release:g} the target of this throw is "
                    f"{degrees(bearing):.0f}° from straight ahead. Without its legs the body can "
                    f"throw {degrees(most):.0f}° to a side. Use Whole Body, or another frame."
                )

    def _samples(
        self, aim: ThrowAim, thrower: Thrower, start: float, end: float
    ) -> tuple[Array, Array]:
        """Return frames that halve the scene's again and again, and those of the whip."""
        whip = min(_WHIP / aim.tempo, _WHIP * sqrt(thrower.size) * 1.2) * self.rate
        if whip < 0.25:
            raise ThrowError("This throw is too fast to key at this frame rate. Lower its speed.")
        coarse, fine = (
            2.0 ** np.clip(floor(log2(step * self.rate)), -5, 0)
            for step in (_COARSE / (1 + self.options.dense) * sqrt(thrower.size), _FINE / aim.tempo)
        )
        inner = self.release + np.arange(ceil(-whip / fine), floor(whip / fine) + 1) * fine
        outer = frame_range((start, end), coarse)
        is_whole = np.abs(outer - outer.round()) < SAME_FRAME
        is_apart = np.abs(outer[:, None] - inner).min(axis=1) > 0.03
        inner = inner[(inner > start + 0.03) & (inner < end - 0.03)]
        is_kept = is_apart | (is_whole & (np.abs(outer[:, None] - inner).min(axis=1) > SAME_FRAME))
        return np.union1d(outer[is_kept], inner), inner
