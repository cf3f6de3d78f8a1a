"""Aiming a thrower at a target, and the ball's path out of its hand.

It finds the ``ThrowAim`` at which the hand, with the ball's roll along the fingers, gives the ball
the velocity that ``ballistics`` needs. The release point depends on the aim, so this is a
fixed-point iteration. Effort and tempo match the speed, heading and pitch match the direction, the
slot keeps the arm and the ball out of the body, and the twist puts the palm behind the ball. Each
is clamped to a range. The roll makes up what is left, so the flight always meets the target.

Vectors are (3,). The world is in metres here, times are seconds from the release, and the hand is
measured in throw space.

Fradet et al., section 5.1, move the wrist's position at the release. Their model has no hand, ball
or target, so the aiming is our own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import atan2, radians, sqrt

import numpy as np

from ...anatomy.body.collision_capsules import effector_of, obstacles_of
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import ARM, FORWARD, sided
from ...errors import ThrowError
from ...kinematics.curve import hermite
from ...kinematics.transforms import (
    Array,
    crossed,
    inverse,
    rotated,
    smoothstep,
    transform_points,
    unit,
    wrapped,
)
from ...solvers.body.analytic_ik import Posing
from ...solvers.body.holding import from_flesh
from .ballistics import Flight, Launch
from .poses import INSTANT, ThrowAim, Thrower
from .style import arm_length

# Tuning, by eye unless a source is given.
_LAST_SPEED = 0.12, 0.09
"""The shares of its speed that the roll gives a ball: along the fingers, and ahead."""
_ROLL_SHARES = np.array([-1.12, -1, -0.84, -0.68, -0.53, -0.4, -0.3, -0.2, -0.12, -0.05, 0])
"""When the roll is sampled, from just before it."""
_PLAYED_INSTANT, _IN_TIME = 1e-3, 2e-5
"""The seconds of a difference of keys, whose frames are coarse, and of a target's meeting."""
_STRAIGHTENING = 0.4
"""The last share of the roll, in which the ball's path blends into the flight."""
_PITCHES, _MOST_YAW, _LOWEST_SLOT = (radians(-50), radians(75)), radians(40), radians(70)
"""The ranges of the pitch, of the heading from the target's bearing, and of the slot."""
_TEMPOS = 0.12, 40.0
"""The range of the tempo, for a body whose size is 1."""
_LEAST_EFFORT, _EFFORT_POWER = 0.25, 0.8
"""The effort is this power of the ball's speed over the style's."""
_SLOT_GAIN, _TWIST_GAIN, _USED_TWIST = 2.5, 0.7, 0.95
"""A step's radians of slot for each unit of depth, and its shares of a twist and of its range."""
_YAW_GAIN = 1.4
"""The most by which a step of the heading may exceed Newton's."""
_ROUNDS, _CONVERGED, _SHIFT_WEIGHT = 14, 0.025, 5
"""The most steps, the change that ends them, and the radians that a shift of one arm counts as."""
_LATE_COCKING, _SWING_SHARES, _AFTER_SHARE = 4, np.r_[0.9:0:-0.1], 1 / 8
"""When the head is checked: so often in late cocking, and at shares of the next two phases."""
_ROOM = 0.015
"""The gap that is kept from the head, in body space."""
_FINGERS, _SEAT, SEATED = 0.035, 0.07, 0.75
"""The same from the legs, and more for a seat; and the share of their height of seated hips."""
_SHIFT_STEPS, _SHIFT_DAMPING, _DIFFERENCE = 5, 0.02, 1e-3
"""Of the damped least squares that bring the ball to a release point."""
_LONGEST_SHIFT, _EXTENSIONS = 0.3, (0.5, 0.979)
"""In lengths of the arm: one step of that, and the range from the shoulder to the wrist."""
_RELEASE_TOLERANCE = 0.02
"""The miss of a release point that is refused, in body space."""
_NEAREST, _OVERHEAD, _FARTHEST = 1, 3, 1e5
"""A target is refused within this radius below this height in body space, or past such metres."""
_LEAST_FLIGHT = 0.1
"""How far beyond the release a target must lie, in body space."""
_FALL_TIMES, _ENDLESS_FALL = np.linspace(0, 3, 31), 1
"""Seconds past the target: at which the floor is sought, and that are flown if it is not met."""


@dataclass(frozen=True, eq=False)
class BallPath:
    """The ball from the start of its roll along the fingers."""

    seconds: Array
    """Those of the roll, up to the release."""
    hands: Array
    """The (n, 4, 4) motions of the hand from its stance to the world."""
    balls: Array
    """The ball's (n, 3) centres."""
    flight: Flight
    landing: float
    """The seconds at which it is on the thrower's floor, past the target."""


@dataclass(frozen=True, eq=False)
class _Release:
    """(3,) vectors at the release, in throw space. Velocities are in its units a second."""

    ball: Array
    """The velocity that the flight needs."""
    wanted: Array
    """The part of it that the hand has to give. The roll gives the rest."""
    actual: Array
    """The velocity that the hand gives now."""
    palm: Array
    """The palm's unit normal."""
    left: float
    """The share of the level distance to the target that the run-up leaves."""


@dataclass(frozen=True, eq=False)
class Aiming:
    """A thrower in the world, with a ball and a target."""

    thrower: Thrower
    to_world: Array
    offset_in_hand: Array
    """The ball's centre in the hand, in the stance."""
    radius: float
    target: Array
    launch: Launch
    release_point: Array | None = None

    def first_aim(self) -> ThrowAim:
        """Return a guess, or refuse a target that gives no direction."""
        x, y, z = transform_points(inverse(self.to_world), self.target) - self.thrower.origin
        if not max(abs(x), abs(y), abs(z)) * self.thrower.size < _FARTHEST:
            raise ThrowError("The target is too far: more than 100 km")
        if np.hypot(x, y) < _NEAREST and z < _OVERHEAD:
            near = _NEAREST * self.thrower.size
            raise ThrowError(
                f"The target is within {near:.2g} m of the thrower. Reach for it instead."
            )
        return ThrowAim(heading=atan2(x, -y), tempo=1 / sqrt(self.thrower.size))

    def aimed(self, aim: ThrowAim | None = None) -> ThrowAim:
        """Return the aim with which the hand sends the ball nearly as it has to go."""
        aim = aim or self.first_aim()
        shift, aim = aim.shift, replace(aim, shift=np.zeros(3))
        # A release point then moves the arm alone, since turning the body would move that point.
        for point in [None] if self.release_point is None else [None, self.release_point]:
            aim = aim if point is None else replace(aim, shift=shift)
            for _ in range(_ROUNDS):
                before, aim = aim, self.better(aim, point)
                if _change(before, aim) < _CONVERGED:
                    break
        return aim

    def roll_seconds(self, aim: ThrowAim) -> float:
        """Return for how long the ball rolls, were the hand to move just as it is aimed."""
        seconds = np.array([-1, 0, 1]) * INSTANT / aim.tempo
        hands = self._hands(aim, seconds)
        start = transform_points(hands[1], self.offset_in_hand + self._rolled)
        return self._roll(aim, hands, seconds, self.launch.flight(start, self.target))[0]

    def ball_path(
        self,
        aim: ThrowAim,
        hands_at: Callable[[Array], Array],
        target_at: Callable[[float], Array],
    ) -> BallPath:
        """Return the ball's path out of a hand as it really moves, to where a target will be.

        The two functions give the hand's (n, 4, 4) motions and the target, at some seconds.
        """
        seconds = np.array([-1, 0, 1]) * _PLAYED_INSTANT / aim.tempo
        hands = hands_at(seconds)
        start = transform_points(hands[1], self.offset_in_hand + self._rolled)
        flight = self._intercepting(start, target_at)
        self._check_ahead(start, target_at(flight.seconds))
        roll, gained = self._roll(aim, hands, seconds, flight)

        # The ball rolls so as to arrive with the flight's velocity, and its path straightens.
        times, none = roll * _ROLL_SHARES, np.zeros(3)
        hands = np.vstack([hands_at(times[:-1]), hands[1:2]])
        rolled = hermite(
            np.array([-roll, 0]), np.array([none, self._rolled]), np.array([none, gained]), times
        )
        balls = transform_points(hands, self.offset_in_hand + rolled)
        free = start + times[:, None] * flight.velocity
        balls += smoothstep(-_STRAIGHTENING * roll, 0, times)[:, None] * (free - balls)
        return BallPath(times, hands, balls, flight, self._landing(flight))

    def _check_ahead(self, release: Array, target: Array) -> None:
        """Refuse a target that the run-up has reached by the release."""
        places = transform_points(inverse(self.to_world), [release, target]) - self.thrower.origin
        run, whole = np.linalg.norm(places[:, :2], axis=1)
        if whole < run + _LEAST_FLIGHT and places[1, 2] < _OVERHEAD:
            raise ThrowError(
                f"The target is too near: this style runs up {run * self.thrower.size:.1f} m. "
                "Throw more slowly, or without a jump."
            )

    def _intercepting(self, start: Array, target_at: Callable[[float], Array]) -> Flight:
        """Return the flight that arrives where the target is by then, by the secant method."""
        seconds, tried = self.launch.flight(start, self.target, strict=False).seconds, []
        for _ in range(_ROUNDS):
            target = target_at(seconds)
            lateness = self.launch.flight(start, target, strict=False).seconds - seconds
            if abs(lateness) < _IN_TIME:
                return self.launch.flight(start, target)
            tried.append((seconds, lateness))
            (before, then), slope = tried[-2:][0], -1.0
            if abs(lateness - then) > 1e-12:
                slope = (lateness - then) / (seconds - before)
            seconds = max(seconds - lateness / slope, seconds / 2)
        raise ThrowError("The ball cannot catch up with this target. Throw faster, or sooner.")

    def _roll(
        self, aim: ThrowAim, hands: Array, seconds: Array, flight: Flight
    ) -> tuple[float, Array]:
        """Return the roll's seconds, and the velocity that it adds in the hand's own space."""
        before, _, after = transform_points(hands, self.offset_in_hand + self._rolled)
        gained = np.linalg.solve(
            hands[1, :3, :3], flight.velocity - (after - before) / np.ptp(seconds)
        )
        # With an end tangent of over three times its chord, a cubic would first run backwards.
        longest = 3 * float(np.linalg.norm(self._rolled) / np.linalg.norm(gained))
        return min(self.thrower.upper.delivery.roll[0] / aim.tempo, longest), gained

    def _hands(self, aim: ThrowAim, seconds: Array) -> Array:
        hands = self.thrower.model.motions(self.thrower.aiming(aim, seconds))[:, self._hand]
        return np.asarray(self.to_world @ self.thrower.floor(aim) @ hands)

    def sketched(
        self, aim: ThrowAim, seconds: Array, *, strict: bool = True
    ) -> tuple[Array, Flight]:
        """Return the wrist's places and the flight, without the work of the legs."""
        hands, wrist = (
            self._hands(aim, seconds),
            self.thrower.model.points[f"hand.{self.thrower.side}"],
        )
        start = transform_points(
            hands[np.abs(seconds).argmin()], self.offset_in_hand + self._rolled
        )
        return transform_points(hands, wrist), self.launch.flight(start, self.target, strict=strict)

    def _landing(self, flight: Flight) -> float:
        times = flight.seconds + _FALL_TIMES
        floor, up = self.to_world[:3, 3], unit(self.to_world[:3, 2])
        heights = (flight.at(times)[0] - floor) @ up - self.radius
        if heights.min() > 0:
            return flight.seconds + _ENDLESS_FALL
        pair = [below := int((heights <= 0).argmax()), max(below - 1, 0)]
        return float(np.interp(0, heights[pair], times[pair]))

    @property
    def _hand(self) -> int:
        return self.thrower.model.skeleton.index[f"hand.{self.thrower.side}"]

    @cached_property
    def _directions(self) -> Array:
        """The (2, 3) directions of the fingers and of the palm, in the stance."""
        return effector_of(self.thrower.model, "HAND", self.thrower.side).directions

    @cached_property
    def _rolled(self) -> Array:
        length = self.thrower.model.skeleton.segments[self._hand].length
        return np.asarray(self.thrower.upper.delivery.roll[1:] @ self._directions * length)

    def better(self, aim: ThrowAim, point: Array | None) -> ThrowAim:
        """Return the aim after one step of the fixed-point iteration.

        Each step corrects the effort and the tempo. With a (3,) release ``point`` in the world it
        then moves the wrist, and without one it corrects the direction.
        """
        poses = self.thrower.aiming(aim, self._probe_seconds(aim))
        motions = self.thrower.model.motions(poses)
        to_world = self.to_world @ self.thrower.floor(aim)
        release = self._release(aim, motions[:2, self._hand], to_world, point)
        aim = self._with_speed(aim, release)
        if point is None:
            return self._with_direction(aim, release, motions)
        shift = self._shift_to(transform_points(inverse(to_world), point), poses[0], motions[0])
        return replace(aim, shift=aim.shift + shift)

    def _probe_seconds(self, aim: ThrowAim) -> Array:
        """Return the release, an instant later, and the times when the arm passes the head."""
        cocking, swing, _, after = self.thrower.clocks(aim)[0].events
        late_cocking = np.linspace((cocking + swing) / 2, swing, _LATE_COCKING)
        swinging = swing * _SWING_SHARES
        return np.array([0, INSTANT / aim.tempo, *late_cocking, *swinging, after * _AFTER_SHARE])

    def _release(
        self, aim: ThrowAim, hands: Array, to_world: Array, point: Array | None
    ) -> _Release:
        """Measure the release from the hand's (2, 4, 4) motions at it and an instant later."""
        ball, later = transform_points(hands, self.offset_in_hand + self._rolled)
        start = transform_points(to_world, ball) if point is None else point
        flight = self.launch.flight(start, self.target, strict=False)
        velocity = inverse(to_world)[:3, :3] @ flight.velocity
        fingers, palm = self._directions @ hands[0, :3, :3].T
        speed = float(np.linalg.norm(velocity))
        wanted = velocity * (1 - _LAST_SPEED[1]) - _LAST_SPEED[0] * speed * fingers
        ends = [self.target, start, transform_points(self.to_world, self.thrower.origin)]
        target, *starts = transform_points(inverse(self.to_world), ends)[:, :2]
        left, whole = np.linalg.norm(target - starts, axis=1)
        actual = (later - ball) / (INSTANT / aim.tempo)
        return _Release(velocity, wanted, actual, palm, float(left / max(whole, 1e-6)))

    def _with_speed(self, aim: ThrowAim, release: _Release) -> ThrowAim:
        """Size the motion for the ball's speed, and set the tempo that gives the hand its part."""
        speed, wanted, actual = map(np.linalg.norm, (release.ball, release.wanted, release.actual))
        pace = sqrt(self.thrower.size)
        share = float(speed) * pace / self.thrower.upper.speed
        effort = float(np.clip(share**_EFFORT_POWER, _LEAST_EFFORT, 1))
        tempo = aim.tempo * wanted / actual * aim.effort / effort
        return replace(aim, effort=effort, tempo=float(np.clip(tempo * pace, *_TEMPOS)) / pace)

    def _with_direction(self, aim: ThrowAim, release: _Release, motions: Array) -> ThrowAim:
        """Steer the hand's velocity to the wanted one, clear the head, and face the palm ahead."""
        wanted, actual, facing = release.wanted, release.actual, self.first_aim().heading
        yaw = wrapped(_bearing(wanted) - _bearing(actual)) * np.hypot(*unit(wanted)[:2])
        # A turn also swings the end of the run-up aside, which near the target would overshoot.
        yaw *= min(_YAW_GAIN * release.left, 1)
        aim = replace(
            aim,
            heading=facing
            + float(np.clip(wrapped(aim.heading + yaw - facing), -_MOST_YAW, _MOST_YAW)),
            pitch=float(np.clip(aim.pitch + _elevation(wanted) - _elevation(actual), *_PITCHES)),
        )
        thrower = self.thrower
        if thrower.carriage:
            return aim
        twist = aim.twist + _TWIST_GAIN * self._twist_to_flight(release, motions[0])
        ends = _USED_TWIST * thrower.limits[:, COLUMNS[f"forearm_twist.{thrower.side}"]]
        ends = ends - thrower.upper.delivery.forearm_at(np.zeros(1))
        depth = (self._depth_in_legs if thrower.is_underarm else self._depth_in_head)(motions)
        return replace(
            aim,
            slot=min(aim.slot + _SLOT_GAIN * depth, _LOWEST_SLOT),
            twist=float(np.clip(twist, *ends)),
        )

    def _twist_to_flight(self, release: _Release, motions: Array) -> float:
        """Return the angle about the forearm from the palm's normal to the ball's velocity."""
        forearm, palm, ball = self._hand - 1, release.palm, release.ball
        twist_axis = self.thrower.model.skeleton.segments[forearm].axes[1]
        axis = motions[forearm, :3, :3] @ twist_axis.direction
        return atan2(crossed(palm, ball) @ axis, palm @ ball - (palm @ axis) * (ball @ axis))

    def _shift_to(self, point: Array, pose: Array, motions: Array) -> Array:
        """Return the shift of the wrist that brings the ball nearest to a point."""
        model, side = self.thrower.model, self.thrower.side
        names, length = sided(ARM[1:], side), arm_length(model, side)
        shoulder, elbow, wrist = (model.located(motions, name) for name in names)
        posing = Posing(model, self.thrower.limits, np.tile(pose, (4, 1)))
        clavicle, shift = motions[self._hand - 3, :3, :3], np.zeros(3)
        from_wrist = self.offset_in_hand + self._rolled - model.points[names[2]]
        for _ in range(_SHIFT_STEPS):
            tried = shift + np.vstack([np.zeros(3), _DIFFERENCE * np.eye(3)])
            ends = wrist - shoulder + tried
            rotation = posing.limb(names, FORWARD, clavicle, elbow - shoulder + tried / 2, ends)
            rotation = posing.rotation_of(names[2], posing.rotation_of(names[1], rotation))
            balls = shoulder + ends + rotation @ from_wrist
            jacobian = (balls[1:] - balls[0]) / _DIFFERENCE
            step = np.linalg.solve(
                jacobian @ jacobian.T + _SHIFT_DAMPING * np.eye(3), jacobian @ (point - balls[0])
            )
            end = ends[0] + step * min(1, _LONGEST_SHIFT * length / np.linalg.norm(step + 1e-9))
            extension = np.clip(np.linalg.norm(end), *np.multiply(_EXTENSIONS, length))
            shift = unit(end) * extension - wrist + shoulder
        return np.asarray(shift / length)

    def _depth_in_head(self, motions: Array) -> float:
        """Return how deep the ball or the forearm lies in the head, with some room to spare."""
        model, side = self.thrower.model, self.thrower.side
        head = next(each for each in obstacles_of(model) if each.segment == "head")
        forearm, thick = model.skeleton[f"forearm.{side}"], model.build.girths[f"forearm.{side}"][0]
        probes = [
            transform_points(motions[:, self._hand - 1], forearm.point(n)) for n in (0, 0.5, 1)
        ]
        probes.append(transform_points(motions[:, self._hand], self.offset_in_hand))
        skull = motions[:, model.skeleton.index["head"]]
        local = rotated(skull[:, :3, :3], np.array(probes) - skull[:, :3, 3], back=True)
        local[..., 2] -= np.clip(local[..., 2], head.start[2], head.end[2])
        gaps = np.linalg.norm(local - head.end * (1, 1, 0), axis=2).min(axis=1)
        # A hat or a cartoon's head may seem to enclose the shoulder.
        gaps -= min(head.radius, np.linalg.norm(model.points[f"upper_arm.{side}"] - head.start))
        depth = (np.array([thick] * 3 + [self.radius / self.thrower.size]) - gaps).max() + _ROOM
        return float(depth + _ROOM) if depth > 0 else 0.0

    def _depth_in_legs(self, motions: Array) -> float:
        """Return the same for a hand that swings past the hip, or past the edge of a seat."""
        model, side = self.thrower.model, self.thrower.side
        balls = transform_points(motions[:, self._hand], self.offset_in_hand)
        names = "pelvis", "spine_1", f"thigh.{side}"
        found = (from_flesh(model, motions, balls, name) for name in names)
        gap = min(np.linalg.norm(ways, axis=1).min() - radius for ways, radius in found)
        is_seated = model.located(motions[0], "pelvis")[2] < SEATED * model.hips
        depth = self.radius / self.thrower.size + _FINGERS + _SEAT * is_seated - gap
        return max(float(depth), 0.0) / 2

    def check_release(self, aim: ThrowAim) -> None:
        """Refuse an aim whose release is too far from the point that was asked for."""
        if self.release_point is None:
            return
        start = transform_points(
            self._hands(aim, np.zeros(1))[0], self.offset_in_hand + self._rolled
        )
        gap = float(np.linalg.norm(start - self.release_point))
        if gap > _RELEASE_TOLERANCE * self.thrower.size:
            raise ThrowError(
                f"The release point is out of the arm's reach by {gap * 100:.0f} cm. "
                "Move it, or choose another style."
            )


def _change(one: ThrowAim, other: ThrowAim) -> float:
    angles = [getattr(other, name) - getattr(one, name) for name in ("heading", "pitch", "slot")]
    ratios = other.tempo / one.tempo - 1, other.effort / one.effort - 1
    return float(np.abs([*angles, *ratios, *_SHIFT_WEIGHT * (other.shift - one.shift)]).max())


def _bearing(direction: Array) -> float:
    return atan2(direction[0], -direction[1])


def _elevation(direction: Array) -> float:
    return atan2(direction[2], np.hypot(direction[0], direction[1]))
