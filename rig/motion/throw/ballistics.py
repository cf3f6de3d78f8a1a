"""A ball's flight to a target, under gravity and quadratic drag::

    dv/dt = gravity - drag * |v| * v

The flight lies in a vertical plane, whose vectors are complex numbers here. Without drag it is a
parabola, and with drag it is integrated by fourth-order Runge-Kutta. The launch velocity for a time
of flight is found by shooting with Newton's method, and the time for a given speed by the Illinois
method. Spin has no effect on the path.

Vectors are (3,) in the world, in metres and seconds. This is our own addition: the model of Fradet
et al. has no ball.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, pi, sqrt

import numpy as np

from ...errors import ThrowError
from ...kinematics.transforms import Array, unit

_AIR = 1.2
"""The density of air at sea level and room temperature, in kg/m^3."""
LONGEST_FLIGHT = 60.0
"""Seconds. Our own choice."""

# Tuning, by eye unless a source is given.
_STEPS, _STEPS_PER_DRAG, _MOST_STEPS = 16, 4, 2000
"""Steps of integration: the least, those for each unit of drag times distance, and the most."""
_MOST_DRAG = 3.0
"""The drag times the distance above which a throw is refused."""
_SLOWEST_TIMES = np.linspace(0.8, 1.6, 33)
"""Where the slowest throw is sought under drag, relative to its time of flight in a vacuum."""
_HIGH_LOB = 1.4
"""The lob of the high arc."""
_LONGER, _SHORTER = 1.5, 0.5
"""Factors on the time of flight, which bracket the high and the flat arc."""
_SPEED_TOLERANCE, _SPEED_ITERATIONS = 1e-5, 40
_MISS_TOLERANCE, _MISS_ITERATIONS, _DIFFERENCE = 1e-6, 25, 1e-5
"""The tolerances and the finite difference are relative."""


def drag_of(coefficient: float, radius: float, mass: float) -> float:
    """Return the share of its speed that a ball loses in each metre."""
    return _AIR * coefficient * pi * radius**2 / (2 * mass)


@dataclass(frozen=True, eq=False)
class Flight:
    """A ball from its release on."""

    start: Array
    velocity: Array
    gravity: Array
    drag: float
    seconds: float
    """Until it is at the target."""

    def at(self, times: Array) -> tuple[Array, Array]:
        """Return the places and the velocities at some times, in their order."""
        if not self.drag:
            gained = times[:, None] * self.gravity
            return self.start + times[:, None] * (
                self.velocity + gained / 2
            ), self.velocity + gained
        plane, pull = _plane(self.velocity, self.gravity)
        state, states = (0j, complex(*plane @ self.velocity)), []
        for span in np.diff(times, prepend=0).tolist():
            state = _flown(
                *state, pull, self.drag, span, ceil(abs(span) / self.seconds * _STEPS) or 1
            )
            states.append(state)
        found = np.array(states).T
        places, velocities = np.stack([found.real, found.imag], axis=-1) @ plane
        return self.start + places, velocities


@dataclass(frozen=True, eq=False)
class Launch:
    """How to send a ball: by its speed on the flat or the high arc, or by its time of flight.

    A ``lob`` gives that time as a share of the slowest throw's.
    """

    gravity: Array
    drag: float
    speed: float
    seconds: float | None = None
    is_high: bool = False
    lob: float | None = None

    def flight(self, start: Array, target: Array, *, strict: bool = True) -> Flight:
        """Return the flight. Too slow a one is refused if ``strict``, or made faster."""
        plane, pull = _plane(target - start, self.gravity)
        goal = complex(*plane @ (target - start))
        if self.drag * abs(goal) > _MOST_DRAG:
            raise ThrowError("The air would stop this ball short of the target. Lower the drag.")

        def velocity(seconds: float) -> complex:
            return _velocity(goal, pull, self.drag, seconds)

        seconds = self.seconds or self._seconds(lambda t: abs(velocity(t)), goal, pull, strict)
        if seconds > LONGEST_FLIGHT:
            raise ThrowError(f"The ball would fly for {seconds:.3g} s, and 60 is the most")
        found = velocity(seconds)
        return Flight(start, (found.real, found.imag) @ plane, self.gravity, self.drag, seconds)

    def _seconds(
        self, speed_for: Callable[[float], float], goal: complex, pull: complex, strict: bool
    ) -> float:
        """The speed that is needed falls with the time of flight, and then rises again."""
        if abs(pull) < 1e-6:
            return speed_for(1.0) / self.speed
        slowest = sqrt(2 * abs(goal) / abs(pull))
        if self.lob:
            return slowest * (_HIGH_LOB if self.is_high else self.lob)
        if self.drag and speed_for(slowest) > self.speed:
            slowest = min((slowest * _SLOWEST_TIMES).tolist(), key=speed_for)
        if (needed := speed_for(slowest)) > self.speed:
            if not strict:
                return slowest
            raise ThrowError(
                f"The target is too far for {self.speed:.3g} m/s. "
                f"It needs {ceil(needed * 10.05) / 10:g} m/s."
            )
        near, far = slowest, slowest
        while speed_for(far) < self.speed:
            near, far = far, far * (_LONGER if self.is_high else _SHORTER)
        low, high = speed_for(near) - self.speed, speed_for(far) - self.speed
        for _ in range(_SPEED_ITERATIONS):  # The Illinois method.
            if abs(high) < _SPEED_TOLERANCE * self.speed:
                break
            middle = (near * high - far * low) / (high - low)
            miss = speed_for(middle) - self.speed
            near, low = (far, high) if miss * high < 0 else (near, low / 2)
            far, high = middle, miss
        return far


def _plane(direction: Array, gravity: Array) -> tuple[Array, complex]:
    """Return two axes of the plane of flight, and gravity as a complex number in that plane."""
    up = unit(-gravity) if gravity.any() else np.array([0.0, 0, 1])
    along = direction - up * (direction @ up)
    return np.array([along / (np.linalg.norm(along) or 1), up]), complex(0, gravity @ up)


def _velocity(goal: complex, pull: complex, drag: float, seconds: float) -> complex:
    """Return the velocity that gets there in a time, by Newton's method."""
    found = goal / seconds - pull * seconds / 2
    for _ in range(_MISS_ITERATIONS if drag else 0):
        miss = _flown(0j, found, pull, drag, seconds, _STEPS)[0] - goal
        if abs(miss) < _MISS_TOLERANCE * abs(goal):
            break
        step = _DIFFERENCE * abs(found)
        a, b = (
            (_flown(0j, found + step * direction, pull, drag, seconds, _STEPS)[0] - goal - miss)
            / step
            for direction in (1, 1j)
        )
        area = (a.conjugate() * b).imag
        found -= complex((miss.conjugate() * b).imag, (a.conjugate() * miss).imag) / area
    return found


def _flown(
    place: complex, velocity: complex, pull: complex, drag: float, seconds: float, steps: int
) -> tuple[complex, complex]:
    """Integrate by Runge and Kutta, in steps that take a small share of the speed."""
    steps = min(max(steps, ceil(_STEPS_PER_DRAG * drag * abs(velocity * seconds))), _MOST_STEPS)
    step = seconds / steps
    for _ in range(steps):
        a1 = pull - drag * abs(velocity) * velocity
        a2 = pull - drag * abs(v := velocity + step / 2 * a1) * v
        a3 = pull - drag * abs(v := velocity + step / 2 * a2) * v
        a4 = pull - drag * abs(v := velocity + step * a3) * v
        place += step * (velocity + step * (a1 + a2 + a3) / 6)
        velocity += step * (a1 + 2 * a2 + 2 * a3 + a4) / 6
    return place, velocity
