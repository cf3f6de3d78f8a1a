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
from .options import checked_options
from .plan import ThrowContext


@dataclass(frozen=True, eq=False)
class Paths:
    """Points in the world."""

    wrist: Array
    ball: Array
    """From the release to the target."""
    speed: float
    seconds: float


class ThrowPreview:
    """It reads the scene once and holds none of it, so it outlives an undo."""

    def __init__(self, poser: BodyPoser, given: Mapping[str, Any]) -> None:
        with editing_shot(poser, "THROW", ThrowError) as shot:
            shot.edit.abandon()
            _, self._aiming, self._aim = ThrowContext(shot, checked_options(**given), None).aimed(
                None
            )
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
        ball = flight.at(np.linspace(0, flight.seconds, 33))[0]
        speed = float(np.linalg.norm(flight.velocity))
        return Paths(wrists * self._units, ball * self._units, speed, flight.seconds)
