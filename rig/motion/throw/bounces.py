"""A prop that bounces off its surroundings, slides, rolls and comes to rest.

It is one rigid body among fixed surfaces. In the air it advances as far as the nearest surface
allows, so an impact is found at its very time, and the arcs between impacts are exact parabolas.
Impacts and lasting contacts are impulses with Newton's restitution and Coulomb's friction, solved
by projected Gauss-Seidel. A contact that is still open lets its gap close and no more. The spin
keeps its axis in the air, as it does in the keys.

Vectors are (3,) in the world, in metres and seconds, and the mass is 1. The method is the usual one
of game physics; the resistance to rolling is by eye.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, inf, sqrt
from typing import Protocol

import numpy as np

from ...kinematics.transforms import Array, bases_of, crossed, rotated
from .ballistics import Flight

LONGEST = 15.0
"""The seconds after its first impact at which a prop that still moves is given up."""

# By eye.
_TOUCHING, _SUNK = 4e-4, 2e-3
"""The gap that counts as a contact, and the depth at which a step is taken again, shorter."""
_SOFT = 0.35
"""A slower impact, in m/s, does not bounce."""
_STEP, _BALL_STEP, _DRAG_STEP, _SHORTEST = 1 / 80, 1 / 20, 1 / 20, 1e-5
"""The longest steps: in contact, for a ball in contact, and in the air under drag."""
_TRAVEL, _TURN = 0.8, 0.3
"""The share of its size by which a prop moves in a step near a surface, and the radians."""
_SWEEPS, _MOST_CONTACTS, _MOST_STEPS, _SETTLED = 6, 5, 4000, 0.008
_BALL_RESISTANCE, _RESISTANCE = (0.22, 1.2), (0.06, 2.5)
"""For a friction of 1: the deceleration in contact as a share of gravity, and for each m/s."""
_STRIDE, _FEELERS = 0.5, np.array([-0.9, -0.45, 0, 0.45, 0.9])
"""How far a ball looks ahead along a surface, and from which shares of its radius to its sides."""
_STILL, _STILL_SECONDS, _SURFACING = 0.003, 0.2, 0.02
"""A prop that stays within this distance for so long is at rest; the m/s at which one comes out."""
_LOWEST, _OUTERMOST = 10, 20
"""How many points are looked at: those towards the nearest surface, and the first few."""
_FALL = 1.5
"""The seconds for which a prop goes on that has nothing left to hit."""


class Scenery(Protocol):
    """The fixed surfaces."""

    def gaps(self, centre: Array, points: Array) -> tuple[Array, Array]:
        """Return the distances of (n, 3) points from the surfaces, and the ways off those.

        A point that a surface hides from the prop's ``centre`` has a negative distance.
        """

    def headway(self, starts: Array, way: Array) -> float:
        """Return the share of a way that is free of meshes, from all of (n, 3) points."""

    def is_past(self, place: Array, velocity: Array) -> bool:
        """Whether a falling prop has left them all behind."""


@dataclass(frozen=True, eq=False)
class Solid:
    """A prop round its centre of mass, along its own axes."""

    points: Array
    """(n, 3): those that may touch, of which the first few span it. A ball has only its centre."""
    radius: float
    """Round each of them."""
    inertia: Array

    @classmethod
    def ball(cls, radius: float) -> "Solid":
        """Return a ball, midway between a full one and a hollow one."""
        return cls(np.zeros((1, 3)), radius, np.eye(3) * 0.53 * radius**2)

    @cached_property
    def reach(self) -> float:
        """How far its points lie from its centre."""
        return float(np.linalg.norm(self.points, axis=1).max())

    @cached_property
    def mobility(self) -> Array:
        """The inverse of its inertia."""
        return np.asarray(np.linalg.inv(self.inertia))


@dataclass(frozen=True)
class Material:
    """What a prop does in the air and on a surface."""

    bounciness: float
    friction: float
    drag: float = 0.0


@dataclass(frozen=True, eq=False)
class State:
    """A prop at one time."""

    seconds: float
    place: Array
    velocity: Array
    rotation: Array
    spin: Array
    """Its angular velocity."""

    def after(self, seconds: float, acceleration: Array) -> "State":
        """Return it a little later."""
        place = self.place + seconds * (self.velocity + seconds / 2 * acceleration)
        rotation = turned(self.spin * seconds) @ self.rotation
        velocity = self.velocity + seconds * acceleration
        return State(self.seconds + seconds, place, velocity, rotation, self.spin)


@dataclass(frozen=True, eq=False)
class Impact:
    """When and where a prop hits."""

    seconds: float
    point: Array
    normal: Array


@dataclass(eq=False)
class Course:
    """A prop's whole way, as steps of constant acceleration and spin."""

    states: list[State] = field(default_factory=list)
    """At the start of each step, and at the end."""
    accelerations: list[Array] = field(default_factory=list)
    impacts: list[Impact] = field(default_factory=list)
    is_at_rest: bool = False

    @property
    def seconds(self) -> float:
        """When it ends."""
        return self.states[-1].seconds

    def at(self, times: Array) -> tuple[Array, Array, Array]:
        """Return the (n, 3) places, the (n, 3, 3) rotations and the (n, 3) spins."""
        starts = np.array([each.seconds for each in self.states])
        rows = np.clip(starts.searchsorted(times, side="right") - 1, 0, None)
        places, velocities, rotations, spins = (
            np.array([getattr(each, name) for each in self.states])[rows]
            for name in ("place", "velocity", "rotation", "spin")
        )
        pulls = np.array([*self.accelerations, np.zeros(3)])[rows]
        since = (np.minimum(times, starts[-1]) - starts[rows])[:, None]
        places += since * (velocities + since / 2 * pulls)
        return places, turned(spins * since) @ rotations, spins


def free_course(flight: Flight, rotation: Array, spin: Array, seconds: float) -> Course:
    """Return a flight that meets nothing, and stops dead at a time."""
    times = np.linspace(0, seconds, 2 + ceil(3 * seconds / _DRAG_STEP) * bool(flight.drag))
    (places, velocities), rotations = flight.at(times), turned(times[:, None] * spin) @ rotation
    states = [State(*each, spin) for each in zip(times, places, velocities, rotations, strict=True)]
    return Course(states, list(np.diff(velocities, axis=0) / times[1]))


def turned(vectors: Array) -> Array:
    """Return the (..., 3, 3) rotations of (..., 3) rotation vectors, by Rodrigues's formula."""
    angles = np.sqrt((vectors * vectors).sum(axis=-1))[..., None, None] + 1e-12
    cross = (vectors @ _CROSS).reshape(*vectors.shape, 3) / angles
    return np.asarray(_EYE + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross))


_EYE = np.eye(3)
_CROSS = np.array([np.cross(each, _EYE).T.ravel() for each in _EYE])


@dataclass(frozen=True, eq=False)
class _Nearness:
    """Those of a prop's points that are nearest to a surface."""

    gaps: Array
    normals: Array
    levers: Array
    """From the centre of mass to where each would touch."""

    def closing(self, state: State) -> Array:
        """Return how fast each gap closes."""
        speeds = state.velocity + crossed(state.spin, self.levers)
        return np.asarray(-(speeds * self.normals).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Tumbler:
    """A prop in its surroundings."""

    solid: Solid
    material: Material
    scenery: Scenery
    gravity: Array

    def course(self, state: State, least: float, *, after_impact: float = LONGEST) -> Course:
        """Return the way from a state, up to some seconds after the first impact.

        A prop that hits nothing flies for at ``least`` some seconds.
        """
        course, near, end, resting = Course(), self._nearness(state), least + LONGEST, state
        for _ in range(_MOST_STEPS):
            closing = near.closing(state)
            hit = np.flatnonzero((near.gaps < _TOUCHING) & (closing > _SOFT * bool(course.impacts)))
            if len(hit):
                point = state.place + near.levers[hit[0]]
                course.impacts.append(Impact(state.seconds, point, near.normals[hit[0]]))
                end = course.impacts[0].seconds + after_impact
            elif state.seconds > least and self.scenery.is_past(state.place, state.velocity):
                end = min(end, state.seconds + _FALL)
            course.is_at_rest = state.seconds > resting.seconds + _STILL_SECONDS
            if state.seconds >= end or course.is_at_rest:
                break
            if len(hit):
                rebounds = self.material.bounciness * closing * (closing > _SOFT)
                state = self._pushed(state, near, np.where(near.gaps < _TOUCHING, rebounds, -inf))
                closing = near.closing(state)
            start, acceleration, state, near = self._step(state, near, closing, end)
            course.states.append(start)
            course.accelerations.append(acceleration)
            turn = float(np.abs(state.rotation - resting.rotation).max()) * self.solid.reach
            if _length(state.place - resting.place) + turn > _STILL or near.gaps.min() > _SUNK:
                resting = state
        course.states.append(state)
        return course

    @cached_property
    def _size(self) -> float:
        return self.solid.reach + self.solid.radius

    def _nearness(self, state: State) -> _Nearness:
        """Far from any surface, the sphere round the prop stands for all its points."""
        gaps, normals = self.scenery.gaps(state.place, state.place[None])
        if not self.solid.reach or gaps[0] > 1.3 * self._size:
            return _Nearness(gaps - self._size, normals, -self._size * normals)
        arms = self.solid.points @ state.rotation.T
        lowest = np.argsort(arms[_OUTERMOST:] @ normals[0])[:_LOWEST] + _OUTERMOST
        arms = np.vstack([arms[:_OUTERMOST], arms[lowest]])
        gaps, normals = self.scenery.gaps(state.place, state.place + arms)
        return _Nearness(gaps - self.solid.radius, normals, arms - self.solid.radius * normals)

    def _step(
        self, state: State, near: _Nearness, closing: Array, end: float
    ) -> tuple[State, Array, State, _Nearness]:
        """Return the step's start and its acceleration, its end, and how near that is."""
        speed, spin = _length(state.velocity), _length(state.spin) * bool(self.solid.reach)
        pull, gap = _length(self.gravity), float(near.gaps.min())
        travel = max(gap, _TRAVEL * self._size)
        if not self.solid.reach and travel < min(speed * _BALL_STEP, _STRIDE):
            travel = max(travel, self._headway(state, near.normals[0], speed))
        seconds = min(_time_to(travel, speed, pull), end - state.seconds, _FALL)
        if len(near.gaps) > 1:
            seconds = min(seconds, _TURN / max(spin, 1e-9))
        is_lasting = (near.gaps < _SUNK) & (np.abs(closing) <= _SOFT)
        is_lasting &= (near.normals @ self.gravity < 0) | (closing > 0)
        is_lasting |= (near.gaps < _TOUCHING) & (closing > _SOFT)  # It is wedged.
        if is_held := bool(is_lasting.any()):
            seconds = min(seconds, _STEP if self.solid.reach else _BALL_STEP)
        elif self.material.drag:
            seconds = min(seconds, _DRAG_STEP)
        pulls = -(near.normals @ self.gravity) * (not is_held)
        for row in np.flatnonzero(closing > _SOFT if is_held else near.gaps < 2 * travel).tolist():
            seconds = min(seconds, _time_to(near.gaps[row], closing[row], pulls[row]))
        while True:
            seconds = max(seconds, _SHORTEST * (1 + 30 * is_held))
            start, acceleration = state, self._in_the_air(state, seconds)
            if is_held:
                start, acceleration = self._in_contact(state, near, seconds), np.zeros(3)
            later = start.after(seconds, acceleration)
            nearer = self._nearness(later)
            way = later.place - state.place
            is_through = bool(self.solid.reach) and self.scenery.headway(state.place[None], way) < 1
            if (
                nearer.gaps.min() > min(gap, 0) - _SUNK and not is_through
            ) or seconds < 50 * _SHORTEST:
                return start, acceleration, later, nearer
            seconds /= 3

    def _headway(self, state: State, normal: Array, speed: float) -> float:
        """Return how far a ball may skim along a surface, whose nearness would hide any other."""
        ahead = state.velocity / speed
        starts = state.place + np.outer(_FEELERS * self._size, crossed(ahead, normal))
        length = _STRIDE + self._size
        return self.scenery.headway(starts, ahead * length) * length - self._size

    def _in_the_air(self, state: State, seconds: float) -> Array:
        """Return the acceleration in the middle of a step."""
        acceleration = self.gravity
        for _ in range(3 * bool(self.material.drag)):
            velocity = state.velocity + seconds / 2 * acceleration
            acceleration = self.gravity - self.material.drag * _length(velocity) * velocity
        return acceleration

    def _in_contact(self, state: State, near: _Nearness, seconds: float) -> State:
        """Return a state with the velocities that it keeps through a step."""
        velocity = state.velocity + seconds * self.gravity
        gaps = near.gaps - np.clip(near.gaps, -_TOUCHING, 0)
        falling = State(state.seconds, state.place, velocity, state.rotation, state.spin)
        state = self._pushed(falling, near, np.minimum(-gaps / seconds, _SURFACING))
        steady, viscous = _RESISTANCE if self.solid.reach else _BALL_RESISTANCE
        speed = max(_length(state.velocity), _length(state.spin) * self._size, 1e-9)
        loss = self.material.friction * (steady * _length(self.gravity) / speed + viscous)
        kept = max(1 - loss * seconds, 0.0)
        velocity = state.velocity - (1 - kept) * self._along_surface(state.velocity, near)
        return State(state.seconds, state.place, velocity, state.rotation, kept * state.spin)

    def _along_surface(self, velocity: Array, near: _Nearness) -> Array:
        """A ball that is about to settle keeps its way down."""
        normal = near.normals[near.gaps.argmin()]
        return velocity if self.solid.reach else velocity - normal * (velocity @ normal)

    def _pushed(self, state: State, near: _Nearness, wanted: Array) -> State:
        """Return a state after the impulses that open each gap at least at a ``wanted`` speed.

        The contact that falls shortest joins those that are solved, until none is left.
        """
        if not self.solid.reach:
            return self._pushed_ball(state, near.normals[0], float(wanted[0]))
        rows, pushed = list[int](), state
        for _ in range(min(_MOST_CONTACTS, len(wanted))):
            shortfalls = wanted + near.closing(pushed)
            shortfalls[rows] = -inf
            if shortfalls.max() <= _SETTLED * bool(rows):
                break
            rows.append(int(shortfalls.argmax()))
            pushed = self._pushed_at(state, near, wanted, rows)
        return pushed

    def _pushed_ball(self, state: State, normal: Array, wanted: float) -> State:
        """A ball's one contact has a closed form."""
        radius, mobility = self.solid.radius, self.solid.mobility[0, 0]
        rising = float(state.velocity @ normal)
        push = max(wanted - rising, 0.0)
        slip = state.velocity - rising * normal - radius * crossed(state.spin, normal)
        share = self.material.friction * push / (_length(slip) + 1e-12)
        grip = -slip * min(share, 1 / (1 + mobility * radius**2))
        spin = state.spin - mobility * radius * crossed(normal, grip)
        velocity = state.velocity + push * normal + grip
        return State(state.seconds, state.place, velocity, state.rotation, spin)

    def _pushed_at(self, state: State, near: _Nearness, wanted: Array, rows: list[int]) -> State:
        normals = near.normals[rows]
        ways = bases_of(normals, _EYE[np.abs(normals).argmin(axis=1)]).swapaxes(1, 2)
        torques = crossed(near.levers[rows, None], ways).reshape(-1, 3)
        ways = ways.reshape(-1, 3)
        mobility = state.rotation @ self.solid.mobility @ state.rotation.T
        response = ways @ ways.T + torques @ mobility @ torques.T
        errors = ways @ state.velocity + torques @ state.spin
        errors[::3] -= wanted[rows]
        impulses = _impulses(response, errors, self.material.friction)
        spin = state.spin + rotated(mobility, impulses @ torques)
        return State(
            state.seconds, state.place, state.velocity + impulses @ ways, state.rotation, spin
        )


def _impulses(response: Array, errors: Array, friction: float) -> Array:
    """Return the impulses of some contacts: for each the normal one, and two within its cone."""
    impulses, own = np.zeros(len(errors)), response.diagonal().tolist()
    for _ in range(_SWEEPS):
        for row in range(0, len(errors), 3):
            impulses[row] = max(
                impulses[row] - (errors[row] + response[row] @ impulses) / own[row], 0
            )
            pair = slice(row + 1, row + 3)
            slip = (errors[pair] + response[pair] @ impulses) / max(own[pair])
            x, y = (impulses[pair] - slip).tolist()
            share = min(friction * impulses[row] / (sqrt(x * x + y * y) + 1e-15), 1)
            impulses[pair] = x * share, y * share
    return impulses


def _length(vector: Array) -> float:
    return sqrt(vector @ vector)


def _time_to(distance: float, speed: float, acceleration: float) -> float:
    """Return when some distance is first covered, or infinity."""
    root = speed * speed + 2 * acceleration * max(distance, 0)
    if root < 0 or (speed <= 0 and acceleration <= 0):
        return inf
    return (
        2 * max(distance, 0) / (speed + sqrt(root))
        if speed > 0
        else (sqrt(root) - speed) / acceleration
    )
