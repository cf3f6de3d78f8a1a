"""The poses of a catch: the hands rise, meet the prop, give with it, and bring it to the body.

Times are (n,) seconds from the contact, at the pace of a body of 1.75 m, and poses are (n, values)
in body space. The prop's way is planned in the chest space of ``catching``, so it goes along with a
walk or a lean. The times and the give are the medians of 27 catches of the CMU Graphics Lab's
database. The method is our own.
"""

from dataclasses import dataclass
from functools import cached_property
from math import radians

import numpy as np

from ...anatomy.body.collision_capsules import effector_of, eyes_of
from ...anatomy.body.model import BodyModel
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.table import FORWARD, LEFT, SPINE, UP
from ...anatomy.hand.model import Side
from ...kinematics.transforms import (
    Array,
    rotated,
    rotation,
    rotation_about,
    smoothstep,
    transform_points,
    unit,
)
from ...solvers.body.analytic_ik import Posing
from ...solvers.body.holding import kept_off
from ..layering import columns_in
from ..reach.timing import minimum_jerk
from . import footwork
from .carriage import Carriage, opposed_turns, outwards
from .catching import PACE, STARTING, Stretch, arm_scale, chest_of, usual_meeting
from .style import leg_length

RISE, _GIVE = 0.75, np.array([0, 0.17, -0.22])
"""The seconds for which the hands rise, and how far the wrists retreat and dip."""

# By eye. Lengths are in body space.
_GIVING, _SETTLING = (0.36, 0.9), 0.35
"""The least and the most seconds of the give, and those that recovering from a stretch adds."""
_YIELD, _FASTEST_YIELD, _YIELDING, _VEERING = 0.6, 2.4, 0.08, 0.05
"""The share of the prop's speed that the hands have at the contact, and its most; the seconds in
which they gain it, and in which they leave its direction."""
_SLIP, _SLIPPING = 0.03, 0.02
"""How far the prop goes on into the palm at most, and for each m/s that the hands are slower."""
_LEFT_OVER, _LEAST_GIVE, _ROOM = 0.35, 0.16, 0.045
"""The share of an odd meeting's offset that the give leaves, its least way along the flight, and
the prop's gap from the body."""
_HEIGHTS, _PITCHES = (-0.5, -0.25, 0.09, 0.5), np.radians([-35, 15, 68, 95])
_HOLDING_PITCHES, _LOW = (radians(28), radians(-15)), -0.25
"""How steeply the fingers point up at some heights, and at the end, when a long prop leans away
from the face. Below the last height a palm faces up."""
_TILTS, _ROLLS = np.radians([-14, 0, 22]), np.radians([-75, -15, 65])
"""Of two palms towards a prop that is above their fingers, before them or below; and of one palm
in a low catch, at the end and in a high one."""
_SMALL, _APART = 0.065, 0.045
"""One hand closes on a prop of less radius before the other covers it; how far off they wait."""
CLOSING, COVERING = 0.1, 0.2
"""The seconds by which a first hand has closed, and such a second one."""
_BLUR, _GAZE_PITCH, _RESTING_GAZE = 0.16, 0.75, 0.25
"""The head follows until so long before the contact; its share of the pitch, and at the end."""
_ELBOW_FIRST = 2.5
"""An elbow bends before its arm rises, by this power of what is left."""
_BOW, _DIP = radians(3), 0.03
"""How far the spine gives, and the leg lengths by which the hips sink in a step."""


def slip_of(velocities: Array) -> Array:
    """Return the (..., 3) ways that a prop goes from its first touch until it is on the palm."""
    speeds = np.linalg.norm(velocities, axis=-1, keepdims=True) + 1e-9
    slower = speeds - np.minimum(_YIELD * speeds, _FASTEST_YIELD)
    return np.asarray(velocities / speeds * np.minimum(_SLIPPING * slower, _SLIP))


@dataclass(frozen=True, eq=False)
class Meeting:
    """One catch of one body. Its arrays have a single row."""

    model: BodyModel
    sides: tuple[Side, ...]
    below: Array
    """The pose at the contact without the catch."""
    stretch: Stretch
    place: Array
    velocity: Array
    """(3,) each: where the prop comes onto the palm, and how fast it is against the shoulders."""
    radius: float
    long_axis: Array | None = None
    hurry: float = 1.0
    """The share of its time after the contact that the next move leaves it."""

    @cached_property
    def _chest(self) -> tuple[Array, Array]:
        posed = self.stretch.applied(self.model, self.below)
        middles, chests = chest_of(self.model, posed, self.model.motions(posed))
        return middles[0], chests[0]

    @cached_property
    def _local(self) -> tuple[Array, Array]:
        """The place and the velocity in chest space."""
        return (self.place - self._chest[0]) @ self._chest[1], self.velocity @ self._chest[1]

    @property
    def is_small(self) -> bool:
        """Whether a second hand only covers the first."""
        return self.radius < _SMALL

    @property
    def rise(self) -> float:
        """The seconds that it likes to have before the contact."""
        way = np.linalg.norm(self.stretch.step) + abs(self.stretch.turn[0]) / np.pi * 0.9
        stepping = (STARTING + 0.25 + way / (0.8 * PACE)) * self.stretch.is_stepping[0]
        return float(max(RISE + 0.25 * self.stretch.crouch[0], stepping))

    @cached_property
    def _yield(self) -> Array:
        speed = float(np.linalg.norm(self._local[1])) + 1e-9
        return self._local[1] * min(_YIELD, _FASTEST_YIELD / speed)

    @cached_property
    def _offset(self) -> Array:
        return np.asarray(self._local[0] - usual_meeting(self.model, self.sides, self.radius))

    @cached_property
    def _holding(self) -> Array:
        """The fingers come down as the hands give, which takes the prop further than the wrists."""
        tipping = np.array([0, -0.01 - 0.25 * self.radius, -0.06])
        usual = usual_meeting(self.model, self.sides, self.radius)
        return np.asarray(usual + (_GIVE + tipping) * arm_scale(self.model))

    @cached_property
    def _given(self) -> Array:
        """The way of the give. It leads towards the holding place, but always with the prop."""
        way, along = self._holding + _LEFT_OVER * self._offset - self._local[0], unit(self._yield)
        return np.asarray(way + along * max(_LEAST_GIVE - float(way @ along), 0))

    @cached_property
    def giving(self) -> float:
        """The seconds of the give. A slow prop is taken in slowly."""
        way = np.linalg.norm(self._given)
        return self.hurry * float(np.clip(2.2 * way / np.linalg.norm(self._yield), *_GIVING))

    @property
    def ending(self) -> float:
        """The seconds from the contact until the prop is held at ease."""
        sizes = np.abs(
            [*self._offset / 0.4, *self.stretch.lean[0] / 0.15, 2 * self.stretch.crouch[0]]
        )
        return self.giving + self.hurry * _SETTLING * float(min(sizes.max(), 2))

    @cached_property
    def _angles(self) -> tuple[float, float, float, float]:
        """The hands' yaw, abduction, pitch and roll at the contact."""
        (aside, _, up), (x, y, z) = self._local[0] / arm_scale(self.model), self._local[1]
        pitch, out = float(np.interp(up, _HEIGHTS, _PITCHES)), outwards(self.sides[0])
        yaw = float(np.clip(np.arctan2(-x, abs(y) + abs(z)), -0.4, 0.4))
        if len(self.sides) > 1:
            turned = out * radians(10) * self.is_small
            return yaw + turned, 0.5 * aside, pitch, turned * (1 if up > _LOW else -1)
        is_high = up > _LOW and np.arctan2(-z, abs(y)) < radians(70) + max(up, 0)
        pitch = max(pitch + 0.2, radians(62)) if is_high else min(pitch, radians(-10) + up + 0.3)
        wide = aside - out * 0.2
        abduction = 0.8 * np.arctan2(wide, abs(up) + 0.35) * (1 if is_high else -1)
        return yaw, float(abduction), pitch, out * float(_ROLLS[2 * is_high])

    @cached_property
    def turns(self) -> Array:
        """The hands' rotations from the stance to carriage space."""
        _, y, z = self._local[1]
        above = self._angles[2] - np.arctan2(-z, abs(y))
        tilt = _TILTS[1 + int(np.clip(round(above / radians(30)), -1, 1))]
        return opposed_turns(self.sides, tilt * (len(self.sides) - 1))

    def _frames(self, shares: Array) -> Array:
        """Return the rotations from carriage space to chest space, at shares of the give."""
        roll = outwards(self.sides[0]) * _ROLLS[1] * (len(self.sides) == 1)
        pitch = _HOLDING_PITCHES[self.long_axis is not None and len(self.sides) == 1]
        first, last = np.array([*self._angles, self._crossing]), (0, 0, pitch, roll, 0)
        return _turned(*(first + shares[:, None] * (last - first)).T)

    @cached_property
    def _crossing(self) -> float:
        """How far one hand turns about its palm's normal, to have a long prop across its palm."""
        if self.long_axis is None or len(self.sides) > 1:
            return 0.0
        _, y, z = self.long_axis @ self._chest[1] @ _turned(*np.c_[[*self._angles, 0]])[0]
        return float(np.clip(np.arctan(-y / (z or 1e-9)), -0.45, 0.45))

    @property
    def frame(self) -> Array:
        """The rotation from carriage space to body space at the contact."""
        return np.asarray(self._chest[1] @ self._frames(np.zeros(1))[0])

    def _way(self, seconds: Array) -> tuple[Array, Array]:
        """Return the prop's place in the hands in chest space, and the share of their turn."""
        start, speed = self._local[0], self._yield
        given = self._given
        late, left = np.maximum(seconds, 0)[:, None], np.clip(1 - seconds / self.giving, 0, 1)
        places = start + (1 - left[:, None] ** 3) * given
        places += (
            (speed - 3 * given / self.giving) * late * np.exp(-late / _VEERING) * left[:, None]
        )
        early = np.clip(1 + seconds / _YIELDING, 0, 1)[:, None]
        places -= speed * _YIELDING / 3 * (1 - early**3)
        places += (self._holding - start - given) * self._recovered(seconds)[:, None]
        return places, smoothstep(0, self.ending, seconds)

    def _recovered(self, seconds: Array) -> Array:
        return smoothstep(self.giving / 2, self.ending, seconds)

    def poses(
        self,
        carriage: Carriage,
        regions: frozenset[str],
        seconds: Array,
        ending: tuple[float, bool],
        shown: tuple[Array, Array],
        prop: Array,
    ) -> tuple[Array, Array]:
        """Return the poses, and how far the catch has taken over in each.

        ``shown`` has the poses without it, and the motions in the first. ``prop`` is (n, 3) in
        its free flight. The ``ending`` says by when it is held, and whether it then goes back.
        """
        model, (below, standing) = self.model, shown
        risen = minimum_jerk(np.clip(1 - (seconds + _YIELDING) / (seconds[0] + _YIELDING), 0, 1))
        back = (
            np.clip((seconds - ending[0]) / (seconds[-1] - ending[0]), 0, 1)
            if ending[1]
            else 0 * risen
        )
        weights = risen * (1 - minimum_jerk(back))
        values = self._stretched(regions, seconds, weights, below, standing)
        motions = model.motions(values)
        middles, chests = chest_of(model, values, motions)
        local, shares = self._way(seconds)
        places = middles + rotated(chests, local)
        pushed = kept_off(model, motions, places, self.radius + _ROOM)
        places += smoothstep(0, _YIELDING, seconds)[:, None] * (pushed - places)

        posing, arms = (
            Posing(model, model.limits, values.copy()),
            frozenset(regions - {"legs", "trunk"}),
        )
        poles = rotated(chests, self._poles(local))
        gaps = self._gaps(seconds, back)
        carriage.placed(posing, motions, (places, chests @ self._frames(shares)), poles, gaps)
        if "head" in regions:
            self._look(posing, motions, seconds, prop, places)
        own = columns_in(model, arms)
        leading = [COLUMNS[f"elbow_bend.{side}"] for side in self.sides]
        shares = np.tile(weights[:, None], values.shape[1])
        shares[:, leading] = 1 - (1 - weights[:, None]) ** _ELBOW_FIRST
        values[:, own] += (shares * (posing.values - values))[:, own]
        return values, weights

    def _poles(self, places: Array) -> Array:
        """Return the (hands, n, 3) ways to the elbows: down, and under a high hand forwards."""
        outs = np.array([outwards(side) for side in self.sides])[:, None, None]
        ahead = np.interp(places[:, 2:], (0.1, 0.5), (-0.2, 1.2))
        return np.asarray(0.42 * outs * LEFT - UP + ahead * FORWARD)

    def shortfall(self) -> float:
        """Return by how much the joints' ranges keep the palms from the prop."""
        model, (_, chest), posed = (
            self.model,
            self._chest,
            self.stretch.applied(self.model, self.below),
        )
        hands = [effector_of(model, "HAND", side) for side in self.sides]
        points = np.array(
            [each.point + each.directions[1] * (self.radius - 0.02) for each in hands]
        )
        posing, goal = Posing(model, model.limits, posed), (self.place[None], self.frame[None])
        poles = self._poles(self._local[0][None]) @ chest.T
        carriage = Carriage(self.sides, points, self.turns, self.radius)
        carriage.placed(posing, model.motions(posed), goal, poles, np.zeros((len(hands), 1)))
        motions = model.motions(posed[0])[[model.skeleton.index[each.segment] for each in hands]]
        return float(np.linalg.norm(transform_points(motions, points) - self.place, axis=1).max())

    def _gaps(self, seconds: Array, back: Array) -> Array:
        if len(self.sides) == 1:
            return np.zeros((1, len(seconds)))
        waiting = _APART * (1 - smoothstep(-2 * _YIELDING, 0.02, seconds))
        covering = 1.3 * _APART * (1 - smoothstep(-2 * _YIELDING, COVERING, seconds))
        leaving = _APART * smoothstep(0, 0.3, back)
        return np.array([waiting, (covering if self.is_small else waiting) + leaving])

    def _stretched(
        self, regions: frozenset[str], seconds: Array, weights: Array, below: Array, standing: Array
    ) -> Array:
        model, own = self.model, self.stretch
        walked = np.clip((seconds - seconds[0]) / (_YIELDING - seconds[0]), 0, 1)
        gone, held = smoothstep(0, 1, walked), weights * (1 - self._recovered(seconds))
        bow = (
            _BOW * np.sin(np.pi * np.clip(seconds / self.ending, 0, 1)) ** 2 * ("trunk" in regions)
        )
        values = Stretch(
            gone[:, None] * own.step,
            gone * own.turn,
            weights * own.twist,
            held[:, None] * own.lean,
            held * own.crouch,
        ).applied(model, below)
        values[:, COLUMNS["spine_bend"]] += bow
        if "legs" in regions:
            floor = rotation_about(model.located(standing, "pelvis"), UP, own.turn[0])
            floor[:3, 3] += own.step[0]
            stances = footwork.feet_of(model, standing), footwork.feet_of(model, floor @ standing)
            feet = footwork.stepping(model, *stances, own.turn[0], walked)
            dip = np.sin(
                np.pi * np.clip(1 - (self.ending - seconds) / (self.ending - seconds[0]), 0, 1)
            )
            values[:, 2] -= _DIP * leg_length(model) * dip * own.is_stepping[0]
            footwork.stand_on(Posing(model, model.limits, values), feet)
        return values

    def _look(
        self, posing: Posing, motions: Array, seconds: Array, prop: Array, held: Array
    ) -> None:
        """The head follows the prop while it can, and then glances at the hands."""
        model, index = self.model, self.model.skeleton.index
        eyes = transform_points(motions[:, index["head"]], eyes_of(model)[0])
        times = -_BLUR - 0.05 * np.logaddexp(0, (-_BLUR - seconds) / 0.05)
        seen = np.column_stack([np.interp(times, seconds, each) for each in prop.T])
        chests = motions[:, index[SPINE[-1]], :3, :3]
        ways = unit(seen - eyes)
        ways += 0.6 * smoothstep(-_BLUR, self.giving, seconds)[:, None] * (unit(held - eyes) - ways)
        resting = smoothstep(self.giving / 2, self.ending, seconds)[:, None] * (1 - _RESTING_GAZE)
        x, y, z = (ways + resting * (chests @ FORWARD * (1, 1, 0) - ways)).T
        pitches = _GAZE_PITCH * np.arctan2(z, np.hypot(x, y))
        posing.look(chests, rotation(UP, np.arctan2(x, -y)) @ rotation(LEFT, -pitches))


def _turned(yaw: Array, abduction: Array, pitch: Array, roll: Array, crossing: Array) -> Array:
    turns = rotation(UP, yaw) @ rotation(-FORWARD, abduction) @ rotation(LEFT, -pitch)
    return np.asarray(turns @ rotation(FORWARD, roll) @ rotation(LEFT, crossing))
