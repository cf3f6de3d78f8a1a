"""A few steps from one footing to another, and the footings from which a target is near.

The feet swing in turn, each over an arch, and the last two steps bring them to their new places.
The hips travel with the middle of the feet, and sway over the one that stands. Feet are (2, 4, 4)
motions of the flat left and right foot from the stance. The method is our own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import atan2, ceil, radians

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import LEFT, UP
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import Array, rotation_about, smoothstep, transform_points, wrapped
from .timing import STEPPED_DISTANCE, minimum_jerk

EASY = 0.78
"""How far from the ankles a hand gets at ease. Its wrist is then at about 0.7."""
FARTHEST = 1.0
"""The most that a body travels for a target."""

# By eye. Lengths are in body space.
_SAME_PLACE, _SAME_WAY = 0.03, radians(12)
"""A foot that is this near to its new place makes no step."""
_STRIDE, _TURN = 0.55, radians(65)
"""The most that one step adds to the travel, and to the turn."""
_LIFT, _HEEL, _SWAY = 0.045, radians(22), 0.3
"""How high a swinging foot and its heel rise; the share of the way to the standing foot that the
hips go."""
_SWING = 0.88
"""The share of a step's time in which its foot is in the air."""
_DISTANCES = 0.52, 0.64, 0.42, 0.76
"""From the new ankles to the target, the likeliest first."""
_HEIGHTS, _NEARER = (0.1, 0.7, 1.6, 2.1), ((STEPPED_DISTANCE + 0.06) / _DISTANCES[0], 1, 1, 0.5)
"""The share of those at some heights. At the floor it is as recorded, plus a little of the hand."""
_ROUND, _ASIDE = np.radians([0, 30, -30]), radians(15)
"""How far round the target a body may go, and how far it has it to its reaching side."""


@dataclass(frozen=True, eq=False)
class Steps:
    """The way from one pair of flat feet to another."""

    model: BodyModel
    start: Array
    end: Array

    @cached_property
    def _states(self) -> Array:
        """(2 ends, 2 feet, 4): the ball of the foot, and its heading."""
        feet = np.array([self.start, self.end])
        headings = np.arctan2(feet[..., 1, 0], feet[..., 0, 0])
        headings[1] = headings[0] + wrapped(headings[1] - headings[0])
        return np.dstack([transform_points(feet, self._balls), headings])

    @cached_property
    def _balls(self) -> Array:
        return np.array([self.model.points[f"toes.{side}"] for side in SIDES])

    @cached_property
    def prints(self) -> list[tuple[int, float]]:
        """Each step's foot, and the share of its way at which it lands."""
        ways = self._states[1] - self._states[0]
        lengths, turns = np.linalg.norm(ways[:, :3], axis=1), np.abs(ways[:, 3])
        moving = np.flatnonzero((lengths > _SAME_PLACE) | (turns > _SAME_WAY)).tolist()
        if len(moving) < 2:
            return [(foot, 1.0) for foot in moving]
        count = ceil(max(lengths.mean() / _STRIDE, turns.mean() / _TURN))
        apart = self._states[0, 0, :3] - self._states[0, 1, :3]
        lead = 0 if ways[:, :3].mean(axis=0) @ apart + 0.05 * ways[:, 3].mean() > 0 else 1
        return [((lead + n) % 2, min((n + 1) / count, 1.0)) for n in range(count + 1)]

    def _progress(self, times: Array) -> tuple[Array, Array, Array]:
        """Return the (times, 2) shares of their way, and the feet's arches and their heels'."""
        gone, arches, heels = np.zeros((3, len(times), 2))
        for number, (foot, share) in enumerate(self.prints):
            swing = np.clip((times * len(self.prints) - number - (1 - _SWING) / 2) / _SWING, 0, 1)
            last = max((s for f, s in self.prints[:number] if f == foot), default=0.0)
            gone[:, foot] += (share - last) * smoothstep(0.08, 0.92, swing)
            arches[:, foot] += np.sin(np.pi * swing) ** 2
            heels[:, foot] += np.sin(np.pi * swing**0.7) ** 2
        return gone, arches, heels

    def feet(self, times: Array) -> Array:
        """Return the (times, 2, 4, 4) motions of the toes at shares of the steps' time."""
        gone, arches, heels = self._progress(times)
        for foot in {0, 1} - {each for each, _ in self.prints}:
            gone[:, foot] = minimum_jerk(times)
        states = self._states[0] + gone[..., None] * (self._states[1] - self._states[0])
        rise = np.abs(self._states[1, :, 2] - self._states[0, :, 2])
        motions = rotation_about(self._balls, UP, states[..., 3])
        motions = motions @ rotation_about(self._balls, LEFT, _HEEL * heels * arches)
        motions[..., :3, 3] += states[..., :3] - self._balls
        motions[..., 2, 3] += (_LIFT + rise / 2) * arches
        return np.asarray(motions)

    def lag(self, times: Array) -> Array:
        """Return the (times, 4, 4) motions that take a body on the end's feet to where it is."""
        middles = self._states.mean(axis=1)
        left = (1 - smoothstep(0, 1, times))[:, None] * (middles[0] - middles[1])
        motions = rotation_about(middles[1, :3], UP, left[:, 3])
        gone, arches, _ = self._progress(times)
        balls = (self._states[0] + gone[..., None] * (self._states[1] - self._states[0]))[..., :3]
        across = motions[:, :3, :3] @ self.end[:, :3, 0].mean(axis=0)
        sway = ((balls[:, 1] - balls[:, 0]) * across).sum(axis=1) * (arches[:, 0] - arches[:, 1])
        motions[:, :3, 3] += left[:, :3] + _SWAY / 2 * sway[:, None] * across
        return motions


def footholds(model: BodyModel, target: Array, aside: float) -> Iterator[Array]:
    """Yield motions along the floor that bring a body to a target, the likeliest first.

    The target is in floor space. ``aside`` is 1 to have it on the left, and -1 on the right.
    """
    ankles = np.mean([model.points[f"foot.{side}"] for side in SIDES], axis=0) * (1, 1, 0)
    way = (target - ankles) * (1, 1, 0)
    bearing = atan2(way[0], -way[1]) * min(float(np.linalg.norm(way)) / 0.3, 1)
    nearer = float(np.interp(target[2], _HEIGHTS, _NEARER))
    for turn, distance in product(bearing + _ROUND, _DISTANCES):
        place = target * (1, 1, 0) - distance * nearer * np.array([np.sin(turn), -np.cos(turn), 0])
        travel = float(np.linalg.norm(place - ankles))
        if travel + abs(turn) / 4 > 3 * _SAME_PLACE and travel < FARTHEST:
            heading = turn - aside * _ASIDE
            motion = rotation_about(ankles, UP, heading * (abs(heading) > 2 * _SAME_WAY))
            motion[:3, 3] += place - ankles
            yield motion
