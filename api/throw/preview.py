"""A throw's paths before it is keyed, quickly enough to follow a drag."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.scene import units_per_metre
from ...rig.errors import ThrowError
from ...rig.kinematics.transforms import Array
from ..moves.shot import editing_shot
from .flight import backspin
from .options import checked_options
from .plan import ThrowContext

_FOLLOWED = 2.0
"""By eye: the seconds of bounces that are drawn."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Points in the world."""

    wrist: Array
    ball: Array
    """From the release to the target, or to what is in the way."""
    speed: float
    seconds: float
    later: Array
    """Its bounces, or else its fall."""
    obstruction: str
    """What is in the way of the target, if anything is."""


class ThrowPreview:
    """It reads the scene once and holds none of it, so it outlives an undo."""

    def __init__(self, poser: BodyPoser, given: Mapping[str, Any]) -> None:
        with editing_shot(poser, "THROW", ThrowError) as shot:
            shot.edit.abandon()
            context = ThrowContext(shot, checked_options(**given), None)
            _, self._aiming, self._aim = context.aimed(None)
            seconds = self._aiming.sketched(self._aim, np.zeros(1), strict=False)[1].seconds
            is_bouncing = context.options.landing == "BOUNCE"
            landing = context.landing(self._aiming, seconds, "BOUNCE" if is_bouncing else "STICK")
            assert landing is not None
            self._landing = landing.as_ball(context.ball.shape.radius)
            self._spin, self._stops = context.options.spin, context.options.landing == "STOP"
            self.style = context.options.style
        self._units, self._shift = units_per_metre(), np.zeros(3)

    @property
    def target(self) -> Array:
        """Where the ball meets its target, which may be moving, in the world."""
        return np.asarray(self._aiming.target * self._units)

    def paths(self, target: Array, release_point: Array | None) -> Paths:
        """Return the paths for other points. The aim is one step nearer to them with each call.

        A release point that is out of reach gives the nearest that is not.
        """
        before, point = self._aiming, None if release_point is None else release_point / self._units
        aiming = replace(before, target=target / self._units, release_point=point)
        if not np.array_equal(aiming.target, before.target):
            turn = aiming.first_aim().heading - before.first_aim().heading
            self._aim = aiming.better(replace(self._aim, heading=self._aim.heading + turn), None)
        self._aiming, aim = aiming, self._aim
        if point is not None:
            aim = aiming.better(replace(aim, shift=self._shift), point)
            self._shift = aim.shift
        cocking, swing, _, after = aiming.thrower.clocks(aim)[0].events
        shares = np.linspace(0, 1, 13) ** 1.5
        seconds = np.concatenate(
            [np.linspace(cocking, swing, 10)[:-1], swing * shares[:0:-1], after * shares]
        )
        wrists, flight = aiming.sketched(aim, seconds)
        spin = backspin(flight, self._spin)
        course = self._landing.course(flight, np.eye(3), spin, _FOLLOWED)
        obstruction, hits = self._landing.obstruction(course, flight), course.impacts
        end = hits[0].seconds if obstruction and not self._stops else flight.seconds
        ball = flight.at(np.linspace(0, end, 33))[0]
        times = np.union1d(np.linspace(0, course.seconds, 160), [each.seconds for each in hits])
        later = course.at(times[times >= min([end, *(each.seconds for each in hits[:1])])])[0]
        speed, units = float(np.linalg.norm(flight.velocity)), self._units
        return Paths(
            wrists * units, ball * units, speed, flight.seconds, later * units, obstruction
        )
