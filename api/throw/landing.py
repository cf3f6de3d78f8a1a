"""What a prop does after its release: it stops, bounces, sticks, or is left to the rigid bodies."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ...rig.kinematics.transforms import Array, unit
from ...rig.motion.throw.ballistics import Flight
from ...rig.motion.throw.bounces import LONGEST, Course, Material, Solid, State, Tumbler
from .scenery import Scenery

LANDINGS = ("STOP", "BOUNCE", "STICK", "RIGID_BODY")

# By eye.
_BOUNCINESS = {True: 0.6, False: 0.25}
"""Of a ball, and of any other prop."""
_ON_TARGET, _GRAZING = 0.1, 0.2
"""A prop has arrived if its target lies so few metres in what it hits, at no less of a slant."""
_STUCK = 0.06
"""The share of its size by which a prop that sticks goes in."""


@dataclass(frozen=True, eq=False)
class Landing:
    """A prop's surroundings and its material. It holds nothing of the scene."""

    kind: str
    scenery: Scenery
    solid: Solid
    bounciness: float | None
    friction: float
    aimed_at: frozenset[str]
    """The names of the target's objects, which are never in its way."""

    @property
    def material(self) -> Material:
        """That of the prop, without its drag."""
        usual = _BOUNCINESS[not self.solid.reach]
        return Material(usual if self.bounciness is None else self.bounciness, self.friction)

    def as_ball(self, radius: float) -> "Landing":
        """Return that of a ball which bounces as little, and is far quicker to follow."""
        return replace(self, solid=Solid.ball(radius), bounciness=self.material.bounciness)

    def course(
        self, flight: Flight, rotation: Array, spin: Array, seconds: float = LONGEST
    ) -> Course:
        """Return the prop's way. One that bounces is followed for some seconds after it hits."""
        target = flight.at(np.array([flight.seconds]))[0][0]
        self.scenery.reach_down_to(target, self.solid.radius + self.solid.reach)
        material = replace(self.material, drag=flight.drag)
        start = State(0.0, flight.start, flight.velocity, rotation, spin)
        course = Tumbler(self.solid, material, self.scenery, flight.gravity).course(
            start, flight.seconds, after_impact=seconds if self.kind == "BOUNCE" else 0.0
        )
        if self.kind == "STICK" and course.impacts:
            last, size = course.states[-1], self.solid.reach or self.solid.radius / 3
            speed = max(float(-last.velocity @ course.impacts[0].normal), 1.0)
            course.states.append(last.after(_STUCK * size / speed, np.zeros(3)))
            course.accelerations.append(np.zeros(3))
            course.is_at_rest = True
        return course

    def struck(self, course: Course) -> str:
        """Return the name of the object that is hit first. It is empty for the floor, or none."""
        return self.scenery.name_at(course.impacts[0].point) if course.impacts else ""

    def obstruction(self, course: Course, flight: Flight) -> str:
        """Return what is in the way of the target in a sentence, or an empty one."""
        first = course.impacts[0].seconds if course.impacts else inf
        if first > flight.seconds or (name := self.struck(course)) in self.aimed_at:
            return ""
        places = flight.at(np.array([first, flight.seconds]))[0]
        way, size = places[1] - places[0], self.solid.radius + self.solid.reach
        slant = max(abs(float(unit(way + 1e-12) @ course.impacts[0].normal)), _GRAZING)
        if np.linalg.norm(way) < (size + _ON_TARGET) / slant:
            return ""
        what = f"'{name}'" if name else "The floor"
        return f"{what} is in the way, {np.linalg.norm(way):.2g} m before the target."
