"""A throw by the arm or the upper body alone, on legs that go on with their own animation.

The style is made as for the whole body. Its chest is then turned less, since no hips help, and the
spine makes what it can of that over the clip's pelvis. The arm keeps the style's shape against that
lesser chest, whatever the real one does, so a run's sway does not reach the hand. The aim's
iteration sees all this, and the body's speed over the floor. The method is our own.

Poses are (n, values), and times are seconds from the release.
"""

from dataclasses import dataclass, field
from functools import cached_property
from math import radians, sqrt

import numpy as np

from ...anatomy.body.angles import angles_about
from ...anatomy.body.pose import COLUMNS
from ...anatomy.body.support import moved
from ...anatomy.body.table import ARM, FORWARD, SPINE, UP, sided
from ...kinematics.transforms import Array, inverse, rotated, rotation, smoothstep, unit
from ...solvers.body.analytic_ik import Posing, heading_of, tipped
from ..layering import columns_in
from .poses import Standing, ThrowAim, Thrower

# Tuning, by eye.
_TWIST, _LEAN = {True: 0.5, False: 0.2}, {True: 0.55, False: 0.0}
"""The shares of the style's twist and lean that the chest keeps: with the trunk, and without."""
_OWN_LEAN = 0.45
"""The share of the clip's lean that it keeps, so that a runner does not stand up to throw."""
_USED_RANGE = 0.95
"""The spine eases towards this share of its ranges."""
_LEAST_SECONDS, _EASY_SECONDS, _RAISED = (0.05, 0.15), (0.25, 0.4), 0.3
"""Before the style and after it, and how long into it the arm is still coming from the clip."""
_TOSS_EASE = 1.4
"""A toss takes so many times as long for those."""
WIDEST = {True: radians(80), False: radians(55)}
"""How far from straight ahead of the hips a target may be."""


@dataclass(frozen=True, eq=False)
class UpperThrower(Thrower):
    """A thrower whose ``start`` is the clip's pose at the release."""

    regions: frozenset[str] = frozenset()
    velocity: Array = field(default_factory=lambda: np.zeros(3))
    """Of the hips at the release, in body space, in a second."""

    @cached_property
    def origin(self) -> Array:
        """The point of the floor under the hips at the release."""
        return np.asarray(self.model.located(self.start.motions, "pelvis") * (1, 1, 0))

    @property
    def facing(self) -> float:
        """The heading of the hips at the release."""
        return float(self.start.values[COLUMNS["pelvis_turn"]])

    def span(self, aim: ThrowAim) -> tuple[float, float]:
        """Return the seconds at which the arm's style starts and ends."""
        cocking, *_, after = self.clocks(aim)[0].events
        return float(cocking), float(after)

    def approach(self, aim: ThrowAim, pose: Standing, *, afterwards: bool) -> tuple[float, float]:
        """Return the least and the easy seconds between the clip and an end of the style."""
        pace = sqrt(self.size) * (_TOSS_EASE if self.upper.delivery.is_toss else 1)
        return pace * _LEAST_SECONDS[afterwards], pace * _EASY_SECONDS[afterwards]

    def aiming(self, aim: ThrowAim, seconds: Array) -> Array:
        """Return poses in throw space, over the pose that the clip has at the release."""
        below = np.tile(self.start.values, (len(seconds), 1))
        below[:, :3] += seconds[:, None] * self.velocity
        return self._carried(aim, seconds, moved(self.model, below, inverse(self.floor(aim))))

    def over(
        self, aim: ThrowAim, seconds: Array, below: Array, *, returns: bool
    ) -> tuple[Array, Array]:
        """Return the poses in body space over a clip's, and the throw's weight in each."""
        carried = self._carried(aim, seconds, moved(self.model, below, inverse(self.floor(aim))))
        (first, last), swing = self.span(aim), self.clocks(aim)[0].events[1]
        weights = smoothstep(seconds[0], min(first + _RAISED * sqrt(self.size), swing), seconds)
        if returns:
            weights *= 1 - smoothstep(last / 2, seconds[-1], seconds)
        values, own = below.copy(), columns_in(self.model, self.regions)
        values[:, own] += weights[:, None] * (carried - below)[:, own]
        self._keep_joined(aim, seconds, values)
        return values, weights

    def _carried(self, aim: ThrowAim, seconds: Array, below: Array) -> Array:
        model, index, has_trunk = self.model, self.model.skeleton.index, "trunk" in self.regions
        styled = self._as_styled(aim, seconds)
        motions, clip = model.motions(styled), model.motions(below)[..., :3, :3]
        chest = motions[:, index[SPINE[-1]], :3, :3]
        ups = UP + _LEAN[has_trunk] * (chest[:, :, 2] - UP)
        headings = _TWIST[has_trunk] * heading_of(chest[:, :, 2], chest[:, :, 0])
        lesser = tipped(unit(ups)) @ rotation(UP, headings)
        ups = unit(ups + _OWN_LEAN * (clip[:, index[SPINE[-1]], :, 2] - UP))
        leaning = tipped(ups) @ rotation(UP, headings)
        posing = Posing(model, self.limits, below.copy())
        real = clip[:, index["pelvis"]]
        if has_trunk:
            self._ease(posing, "spine", SPINE, real.swapaxes(1, 2) @ leaning)
        for name in SPINE:
            real = posing.rotation_of(name, real)
        if "head" in self.regions:
            self._ease(
                posing, "neck", ("neck", "head"), real.swapaxes(1, 2) @ clip[:, index["head"]]
            )

        turn = lesser @ chest.swapaxes(1, 2)
        for side in self.sides:
            names, own = sided(ARM[1:], side), columns_in(model, frozenset([f"arm.{side}"]))
            posing.values[:, own] = styled[:, own]
            shoulder, elbow, wrist = (model.located(motions, name) for name in names)
            clavicle = posing.rotation_of(f"clavicle.{side}", real)
            posing.limb(
                names, FORWARD, clavicle, *(rotated(turn, p - shoulder) for p in (elbow, wrist))
            )
        return self._on_the_prop(aim, seconds, posing.values)

    def _ease(self, posing: Posing, joint: str, segments: tuple[str, ...], turn: Array) -> None:
        """Bring the spine or the neck near to a (n, 3, 3) rotation, with no jolt at its ends."""
        axes = next(filter(None, (self.model.skeleton[name].axes for name in segments)), ())
        for name, angles in zip(("bend", "side", "twist"), angles_about(axes, turn), strict=False):
            low, high = _USED_RANGE * self.limits[:, COLUMNS[f"{joint}_{name}"]]
            ends = np.maximum(np.where(angles < 0, -low, high), 1e-6)
            posing.put(f"{joint}_{name}", angles / (1 + (angles / ends) ** 4) ** 0.25)
