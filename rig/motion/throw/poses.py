"""The poses of one body in one throw, with the paper's operators applied to the style.

The style's points are read at the clocks' times, scaled to the body, edited by a ``ThrowAim``, and
solved by analytic IK within the joints' ranges. In a jump the centre of mass follows a parabola.
The ends blend into the poses before and after the throw.

Times are (n,) seconds from the release, and poses are (n, values) in throw space. Throw space is
body space, moved along the floor so that the thrower starts at its origin and throws towards -Y.

The shift of the wrist (Table 2) and the trunk's lateral flexion are from Fradet et al., section
5.1. The effort, pitch and slot, the second hand, the gaze, the parabola and the blends are our
own.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from math import radians, sqrt

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.support import moved
from ...anatomy.body.table import FORWARD, LEFT, THROWING, UP, sided
from ...anatomy.hand.model import SIDES, Side
from ...kinematics.curve import hermite
from ...kinematics.transforms import (
    Array,
    crossed,
    inverse,
    rotated,
    rotation,
    rotation_about,
    smoothstep,
    unit,
)
from ...solvers.body.analytic_ik import Posing, heading_of, tipped
from ...solvers.body.holding import kept_off, within_reach
from ..layering import columns_in
from . import footwork
from .carriage import Carriage, elbows_of, frames_along
from .clock import Clock, lower_clock, upper_clock
from .style import Half, arm_length, leg_length, other_side

TABLE_2 = ((0, 1 / 3, 2 / 3, 1), (0, 0.25, 0.5, 0.75, 1, 1), (0, 0.25, 0.5, 0.75, 1, 1))
"""The share of a shift of the wrist that each control point of the swing takes, in X, Y and Z."""
EARTH = 9.81
"""The gravity under which a style's jump takes its own time, in m/s^2."""
_YAW = COLUMNS["pelvis_turn"]
_LEG_POINTS = "knee", "ankle", "toes"

# Tuning, by eye unless a source is given. Seconds are those of a body whose size is 1.
INSTANT = 2e-4
"""The seconds of a finite difference."""
_TRUNK_PITCH, _TOSSING_PITCH, _GAZE_PITCH = 0.5, 0.08, 0.5
"""The shares of the aim's pitch that the trunk takes, in a throw and in a toss; and the gaze's."""
_TRUNK_TIPS = radians(-20), radians(28)
"""The most that the trunk gives to a low and to a high throw. The arm does the rest."""
_FULL_KNEE, _LEAST_STRIDE = radians(105), 0.1
"""The knee's range that a style's whole stride needs, and the least share of that stride."""
_DIP, _DIP_IN, _DIP_OUT = 0.03, 0.2, 0.85
"""The leg lengths by which the hips sink for added steps, between these shares of their time."""
_LEAST_SECONDS, _EASY_SECONDS = (0.08, 0.3), (0.25, 0.6)
"""Between a pose and the style: without a step, and for each step."""
_OVERLAP, _TAKE_OFF = 0.25, 0.2
"""The seconds by which the upper body trails the pelvis in a blend, and that lead into a jump."""
_SOFT_HIPS = radians(8)
_PARTED, _ROOM = (0.15, 0.9), 0.045
"""The shares of the deceleration in which two hands part, and their prop's gap from the body."""
_LEAST_BOW = 0.01
"""The square of the least bend that an eased elbow keeps, as a sine."""
_FIRMLY_PLANTED = 0.9999
"""Only a foot that is more planted than this can slip."""


@dataclass(frozen=True, eq=False)
class ThrowAim:
    """What adapts a style to a target. Angles are radians, and the tempo is the swing's rate."""

    heading: float = 0.0
    pitch: float = 0.0
    tempo: float = 1.0
    effort: float = 1.0
    """How much of the style's size the motion has."""
    shift: Array = field(default_factory=lambda: np.zeros(3))
    """Of the wrist at the release, in lengths of the arm."""
    slot: float = 0.0
    """How far the arm goes out to its side, to miss the head or the legs."""
    twist: float = 0.0
    """Added to the style's pronation."""


@dataclass(frozen=True, eq=False)
class Standing:
    """A pose before or after a throw, in body space."""

    values: Array
    motions: Array
    """As the bones have them, which the values may miss by a knock knee."""

    def within(self, model: BodyModel, floor: Array) -> tuple[Array, footwork.Feet]:
        """Return the values and the feet after a motion along the floor."""
        return moved(model, self.values, floor), footwork.feet_of(model, floor @ self.motions)


@dataclass(frozen=True, eq=False)
class _StyleSample:
    """A style at n times."""

    times: Array
    """(n,): the upper half's own seconds."""
    points: Mapping[str, Array]
    """(n, 3) each, in lengths of their limbs."""
    aimed: Array
    """(n,): the weight of the aim. It rises to 1 in the cocking phase, and fades out."""
    fading: Array
    """(n,): 1 until halfway through the deceleration, and 0 at the style's end."""


@dataclass(frozen=True, eq=False)
class _Trunk:
    """The trunk's (n, 3, 3) rotations in throw space."""

    styled: Array
    """As the style has it."""
    edited: Array
    """After the effort, the pitch and the lean."""
    chest: Array
    """What the spine makes of that, within its ranges."""
    pitch: float
    """The radians of the aim's pitch that the trunk gives."""


@dataclass(frozen=True, eq=False)
class Thrower:
    """A body, its style, and the poses round the throw."""

    model: BodyModel
    side: Side
    upper: Half
    lower: Half
    size: float
    """Metres in a unit of body space."""
    gravity: float
    start: Standing
    end: Standing | None = None
    """The pose to go to afterwards, if there is one."""
    durations: Mapping[str, float] = field(default_factory=dict)
    delay: float = 0.0
    lean: float = 0.0
    """Further lateral flexion at the release, away from the arm."""
    carriage: Carriage | None = None
    """That of a style for both hands."""

    @property
    def sides(self) -> tuple[Side, ...]:
        """Those of the arms that throw."""
        return self.carriage.sides if self.carriage else (self.side,)

    @cached_property
    def is_underarm(self) -> bool:
        """Whether the wrist is well below the shoulder at the release of a toss."""
        return self.upper.delivery.is_toss and bool(self._at_release[1][2] < 0)

    @cached_property
    def limits(self) -> Array:
        """The body's (2, values) ranges, with a throwing shoulder unless the user narrowed it."""
        limits = self.model.limits.copy()
        for name, ends in THROWING.items():
            joint = f"{name}.{self.side}"
            if joint not in self.model.narrowed and not self.upper.delivery.is_toss:
                limits[:, COLUMNS[joint]] = np.radians(ends)
        return limits

    @cached_property
    def origin(self) -> Array:
        """The point of the floor that it starts from, in body space."""
        ankles = [f"foot.{side}" for side in SIDES]
        motions = self.start.motions
        return np.asarray(
            np.mean([self.model.located(motions, n) for n in ankles], axis=0) * (1, 1, 0)
        )

    def floor(self, aim: ThrowAim) -> Array:
        """Return the motion from throw space to body space."""
        middle = np.mean([self.model.points[f"foot.{side}"] for side in SIDES], axis=0) * (1, 1, 0)
        floor = rotation_about(middle, UP, aim.heading)
        floor[:3, 3] += self.origin - middle
        return floor

    def clocks(self, aim: ThrowAim) -> tuple[Clock, Clock]:
        """Return the arm's clock and the legs'. A larger body is slower, as a pendulum is."""
        key = aim.tempo, aim.effort
        if key not in self._known_clocks:
            self._known_clocks.clear()
            self._known_clocks[key] = self._new_clocks(aim)
        return self._known_clocks[key]

    @cached_property
    def _known_clocks(self) -> dict[tuple[float, float], tuple[Clock, Clock]]:
        """The last clocks, by the tempo and the effort, which is all that they take of an aim."""
        return {}

    def _new_clocks(self, aim: ThrowAim) -> tuple[Clock, Clock]:
        pace = last = sqrt(self.size)
        if self.lower.jumps:
            last *= sqrt(self._stride(aim) * EARTH / self.gravity)
        arm = upper_clock(self.upper, self.durations, aim.tempo, pace)
        return arm, lower_clock(self.lower, arm, self.durations, (pace, last), self.delay)

    def span(self, aim: ThrowAim) -> tuple[float, float]:
        """Return the seconds at which the style starts and ends."""
        seconds = np.concatenate([each.seconds for each in self.clocks(aim)])
        return float(seconds.min()), float(seconds.max())

    def approach(self, aim: ThrowAim, pose: Standing, *, afterwards: bool) -> tuple[float, float]:
        """Return the least and the easy seconds between a pose and the nearer end of the style."""
        feet = self._feet(aim, np.array([self.span(aim)[afterwards]]))
        other, stance = pose.within(self.model, inverse(self.floor(aim)))
        steps = footwork.steps_between(self.model, stance, feet)
        rise = abs(other[2]) / leg_length(self.model)
        pace = sqrt(self.size)
        least = max(_LEAST_SECONDS[0], _LEAST_SECONDS[1] * steps)
        return pace * least, pace * max(_EASY_SECONDS[0] + rise, _EASY_SECONDS[1] * steps)

    def aiming(self, aim: ThrowAim, seconds: Array) -> Array:
        """Return poses in throw space that are right from the pelvis up, in less time."""
        return self._jumping(aim, seconds, 1)[0] if self.lower.jumps else self._styled(aim, seconds)

    def poses(self, aim: ThrowAim, seconds: Array) -> tuple[Array, float]:
        """Return the poses in throw space, and the most by which a planted foot misses its place.

        ``seconds`` are in order, and the first and the last have the poses round the throw.
        """
        if self.lower.jumps:
            values, feet = self._jumping(aim, seconds, footwork.ROUNDS)
        else:
            values, feet = self._styled(aim, seconds), self._feet(aim, seconds)
        (first, last), to_throw = self.span(aim), inverse(self.floor(aim))
        start, standing = self.start.within(self.model, to_throw)
        shares = (seconds - seconds[0]) / (first - seconds[0])
        overlap = _OVERLAP * sqrt(self.size)
        self._blend(values, start, shares, overlap / (first - seconds[0]))
        stances = standing, feet.at(slice(1))
        feet = feet.where(shares < 1, self._walk(values, stances, -start[_YAW], shares))
        if self.end is not None:
            end, stance = self.end.within(self.model, to_throw)
            shares = (seconds - last) / (seconds[-1] - last)
            self._blend(values, end, 1 - shares, overlap / (seconds[-1] - last))
            stances = feet.at(slice(-1, None)), stance
            feet = feet.where(shares > 0, self._walk(values, stances, end[_YAW], shares))
        self._keep_joined(aim, seconds, values)
        misses = footwork.stand_on(Posing(self.model, self.limits, values), feet)
        return values, float((misses * (feet.planted > _FIRMLY_PLANTED)).max())

    def _walk(
        self,
        values: Array,
        stances: tuple[footwork.Feet, footwork.Feet],
        yaw: float,
        shares: Array,
    ) -> footwork.Feet:
        """Return steps between two stances, and bend the knees for them."""
        shares = shares.clip(0, 1)
        if footwork.steps_between(self.model, *stances):
            dip = smoothstep(0, _DIP_IN, shares) - smoothstep(_DIP_OUT, 1, shares)
            values[:, 2] -= _DIP * leg_length(self.model) * dip
        return footwork.stepping(self.model, *stances, yaw, shares)

    def _blend(self, values: Array, other: Array, shares: Array, overlap: float) -> None:
        """Come from another pose. The pelvis arrives with the feet, and the rest later."""
        ends = np.where(np.arange(len(other)) <= _YAW, 1, 1 + overlap)
        values += (other - values) * (1 - smoothstep(0, 1, shares[:, None] / ends))

    def _styled(self, aim: ThrowAim, seconds: Array) -> Array:
        """Return the (n, values) poses in throw space, without their legs."""
        return self._on_the_prop(aim, seconds, self._as_styled(aim, seconds))

    def _as_styled(self, aim: ThrowAim, seconds: Array) -> Array:
        """Return the same, before two hands have been fitted to their prop."""
        sample = self._sampled(aim, seconds)
        posing = Posing(self.model, self.limits, np.zeros((len(seconds), self.limits.shape[1])))
        posing.values[:, :3] = sample.points["root"] * leg_length(self.model) * self._stride(aim)
        trunk = self._pose_trunk(posing, aim, sample)
        for side in SIDES:
            if self.upper.delivery.is_toss:  # A low hand has to know about where the thighs are.
                posing.put(
                    f"hip_bend.{side}", posing.values[:, COLUMNS["pelvis_bend"]] + _SOFT_HIPS
                )
            self._pose_arm(posing, side, aim, sample, trunk)
        self._pose_wrist(posing, aim, sample.times, sample.aimed)
        gaze = _TOSSING_PITCH if self.upper.delivery.is_toss else _GAZE_PITCH
        posing.look(trunk.chest, rotation(LEFT, -aim.pitch * sample.aimed * gaze))
        if self.carriage:
            for name in (each for each in COLUMNS if each.endswith(f".{self.side}")):
                if COLUMNS[name] in columns_in(self.model, frozenset([f"arm.{self.side}"])):
                    posing.put(other_side(name), posing.values[:, COLUMNS[name]])
        return posing.values

    def _on_the_prop(self, aim: ThrowAim, seconds: Array, values: Array) -> Array:
        """Put two hands on a prop that lies along their forearms, until they have parted."""
        if (carriage := self.carriage) is None:
            return values
        model, motions, times = self.model, self.model.motions(values), self.clocks(aim)[0](seconds)
        elbows, wrists = (
            np.array([model.located(motions, f"{name}.{side}") for side in SIDES])
            for name in ("forearm", "hand")
        )
        frames = frames_along((wrists - elbows).sum(axis=0), elbows[0] - elbows[1])
        places = wrists.mean(axis=0) - frames @ carriage.wrists(model).mean(axis=0)
        places = kept_off(model, motions, places, carriage.radius + _ROOM)
        roll, _, off = self.upper.delivery.roll
        gap = off * model.skeleton[f"hand.{self.side}"].length * smoothstep(-1.5 * roll, 0, times)
        poles = np.array([elbows_of(model, motions, side) for side in carriage.sides])
        posing = Posing(model, self.limits, values.copy())
        carriage.placed(posing, motions, (places, frames), poles, np.array([gap, gap]))
        parted = smoothstep(*_PARTED, times / self.upper.events[3])
        return np.asarray(posing.values + parted[:, None] * (values - posing.values))

    def _keep_joined(self, aim: ThrowAim, seconds: Array, values: Array) -> None:
        """Keep a second hand on a prop that it has had from the start, while the pose blends."""
        if self.carriage and self.carriage.is_joined:
            swing = float(self.clocks(aim)[0].events[1])
            weights = 1 - smoothstep(swing, swing / 2, seconds)
            self.carriage.followed(Posing(self.model, self.limits, values), weights)

    def _sampled(self, aim: ThrowAim, seconds: Array) -> _StyleSample:
        arm_times, leg_times = (clock(seconds) for clock in self.clocks(aim))
        cocking, swing, _, after = self.upper.events
        fading = 1 - smoothstep(after / 2, self.upper.span[1] + INSTANT, arm_times)
        aimed = smoothstep(cocking, swing, arm_times) * fading
        above_legs = [name for name in self.lower.paths if not name.startswith(_LEG_POINTS)]
        points = self.upper.at(arm_times) | self.lower.at(leg_times, above_legs)
        return _StyleSample(arm_times, points, aimed, fading)

    def _pose_trunk(self, posing: Posing, aim: ThrowAim, sample: _StyleSample) -> _Trunk:
        """Scale the style's trunk by the effort, add the pitch and the lean, and solve it."""
        points, cocking = sample.points, self.upper.events[0]
        ups, hips = unit(points["sternum"]), points["hip.L"] - points["hip.R"]
        headings = heading_of(ups, points["shoulder.L"] - points["shoulder.R"])
        styled = tipped(ups) @ rotation(UP, headings)

        share = _TOSSING_PITCH if self.upper.delivery.is_toss else _TRUNK_PITCH
        pitch = float(np.clip(aim.pitch * share, *_TRUNK_TIPS))
        lean = self._out * self.lean * smoothstep(cocking, 0, sample.times) * sample.fading
        tip = rotation(LEFT, -pitch * sample.aimed) @ rotation(FORWARD, lean)
        ups, headings = rotated(tip, unit(UP + aim.effort * (ups - UP))), aim.effort * headings
        yaw = (aim.effort - 1) * np.arctan2(hips[:, 1], hips[:, 0])
        hips = rotated(rotation(UP, yaw), hips) * (1, 1, aim.effort)
        _, chest = posing.trunk(hips, ups, headings)
        return _Trunk(styled, tipped(ups) @ rotation(UP, headings), chest, pitch)

    def _pose_arm(
        self, posing: Posing, side: Side, aim: ThrowAim, sample: _StyleSample, trunk: _Trunk
    ) -> None:
        """Carry the style's arm along with the edited trunk, and solve it."""
        points = sample.points
        shoulder = points[f"shoulder.{side}"] - points["sternum"]
        shoulder, elbow, wrist = (
            rotated(trunk.styled, each, back=True)
            for each in (shoulder, points[f"elbow.{side}"], points[f"wrist.{side}"])
        )
        if side == self.side:
            elbow, wrist = self._throwing_arm(elbow, wrist, aim, sample, trunk)
        else:
            rest = tuple(self.lower.paths[f"{n}.{side}"].values[0] for n in ("elbow", "wrist"))
            elbow, wrist = _eased(elbow, wrist, rest, np.full(len(wrist), aim.effort))
            elbow, wrist = rotated(trunk.edited, elbow), rotated(trunk.edited, wrist)
        wrist = within_reach(wrist) * arm_length(self.model, side)
        posing.arm(side, trunk.chest, rotated(trunk.edited, shoulder), elbow, wrist)

    def _throwing_arm(
        self, elbow: Array, wrist: Array, aim: ThrowAim, sample: _StyleSample, trunk: _Trunk
    ) -> tuple[Array, Array]:
        """Apply the effort, the pitch that the trunk leaves, the slot and the shift of Table 2.

        The (n, 3) elbow and wrist are from the shoulder, in arm lengths. They come along the
        trunk's axes, and are returned along those of throw space.
        """
        aimed, swing = sample.aimed, self.upper.events[1]
        elbow, wrist = _eased(elbow, wrist, self._at_release, 1 - (1 - aim.effort) * aimed)
        frame = rotation(LEFT, (trunk.pitch - aim.pitch) * aimed) @ trunk.edited
        out = self._out * (1 if self.is_underarm else -1)
        frame = frame @ rotation(FORWARD, out * aim.slot * aimed)
        shift = aim.shift * table_2(sample.times / -swing + 1) * sample.fading[:, None]
        return rotated(frame, elbow) + shift / 2, rotated(frame, wrist) + shift

    def _stride(self, aim: ThrowAim) -> float:
        """Return how much of the style's size the legs have. Stiff knees take small steps."""
        knee = min(self.limits[1, COLUMNS[f"knee_bend.{side}"]] for side in SIDES)
        return min(aim.effort, max(float(knee / _FULL_KNEE) ** 2, _LEAST_STRIDE))

    def _feet(self, aim: ThrowAim, seconds: Array) -> footwork.Feet:
        standing = self.start.within(self.model, inverse(self.floor(aim)))[1]
        times = self.clocks(aim)[1](seconds)
        return footwork.styled_feet(self.model, self.lower, times, self._stride(aim), standing)

    @property
    def _out(self) -> float:
        return 1.0 if self.side == "L" else -1.0

    @cached_property
    def _at_release(self) -> tuple[Array, ...]:
        """The style's elbow and wrist at the release, as its chest has them."""
        points = self.upper.at(np.zeros(1))
        ups, lefts = unit(points["sternum"]), points["shoulder.L"] - points["shoulder.R"]
        chest = tipped(ups) @ rotation(UP, heading_of(ups, lefts))
        return tuple(points[name][0] @ chest[0] for name in sided(("elbow", "wrist"), self.side))

    def _pose_wrist(self, posing: Posing, aim: ThrowAim, times: Array, aimed: Array) -> None:
        delivery = self.upper.delivery
        posing.put(f"wrist_bend.{self.side}", delivery.wrist_at(times) * sqrt(aim.effort))
        posing.put(f"forearm_twist.{self.side}", delivery.forearm_at(times) + aim.twist * aimed)

    def _jumping(self, aim: ThrowAim, seconds: Array, rounds: int) -> tuple[Array, footwork.Feet]:
        """Put the centre of mass on a parabola, and lead the body into that and out of it."""
        lift, land = self.clocks(aim)[1].events[1:]
        edges = np.array([lift, land]) + INSTANT * np.outer((0, 1, 2), (1, -1))
        times, count = np.append(seconds, edges), len(seconds)
        values, feet = self._styled(aim, times), self._feet(aim, times)
        is_flying, is_needed = (lift < times) & (times < land), (lift <= times) & (times <= land)
        feet = replace(feet, bearing=feet.bearing * ~is_flying)
        flying, shares = values[is_needed], (times[:, None] - lift) / (land - lift)
        footwork.stand_on(Posing(self.model, self.limits, flying), feet.at(is_needed), rounds)
        centres = np.zeros((len(times), 3))
        centres[is_needed] = self.model.centre_of_mass(self.model.motions(flying))
        rise = self.gravity / self.size * (land - lift) ** 2 / 2 * shares * (1 - shares)
        start, end = centres[count : count + 2]
        shifts = (start + shares * (end - start) + rise * UP - centres) * is_flying[:, None]

        # What the pelvis gave to the legs at either end is no reason for the feet to move.
        _, given, later = shifts[count:].reshape(3, 2, 3)
        carried = (shifts - given[0] - shares * (given[1] - given[0])) * is_flying[:, None]
        reach = _TAKE_OFF * sqrt(self.size)
        for since, difference in zip((lift - times, times - land), given - later, strict=True):
            share = np.clip(since / reach, 0, 1)
            shifts += (reach * share * (1 - share) ** 3)[:, None] * difference / INSTANT
        values[:, :3] += shifts
        return values[:count], replace(feet, balls=feet.balls + carried).at(slice(count))


def _eased(
    elbow: Array, wrist: Array, towards: tuple[Array, ...], shares: Array
) -> tuple[Array, Array]:
    """Return an arm that goes only some share of the way from a pose, without folding."""
    share, own = shares[:, None], np.linalg.norm(wrist, axis=1, keepdims=True)
    length = np.linalg.norm(towards[1])
    direction = unit(towards[1] / length + share * (wrist / own - towards[1] / length))
    hinge = unit(crossed(*towards) + 1e-9)
    hinge = hinge + share * (unit(crossed(elbow, wrist) + 1e-9) - hinge)
    length = length + share * (own - length)
    bow = np.sqrt(np.maximum(1 - length**2, _LEAST_BOW))
    return (direction * length + bow * unit(crossed(direction, hinge))) / 2, direction * length


def table_2(shares: Array) -> Array:
    """Return the weights at shares of the swing. They end level, so the release keeps its speed."""
    return np.column_stack([hermite(*_table_2_spline(weights), shares) for weights in TABLE_2])


@cache
def _table_2_spline(weights: tuple[float, ...]) -> tuple[Array, Array, Array]:
    knots, values = np.linspace(0, 1, len(weights)), np.array(weights)
    return knots, values, np.gradient(values, knots) * (values % 1 > 0)
