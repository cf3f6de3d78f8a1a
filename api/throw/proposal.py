"""Where a throw at a character goes, and the style that suits a distance."""

from math import floor, hypot, inf

import bpy
import numpy as np

from ...rig.anatomy.body.table import STATURE, UP
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.body.pose import BodyPoser
from ...rig.blender.body.record import read_body
from ...rig.blender.body.sampling import BodySampler
from ...rig.blender.moves.record import moves_on
from ...rig.kinematics.transforms import Array, transform_points, unit
from ...rig.motion.throw.catching import usual_meeting

# By eye. Lengths are in body space.
_UNDERARM, _TOSS, _BOTH_HANDS = 4.5, 8.0, 11.0
"""The longest underarm throw, the longest relaxed one or chest pass, and the longest overhead."""
_BULKY = 0.21
"""A wider prop takes both hands."""
_HARD = 13.0
"""The m/s from which a throw is no toss."""


def proposed_style(
    way: Array, width: float, stature: float, speed: float | None, *, is_seated: bool
) -> str:
    """Return the name of the arm's style for the way to a target and a prop's width, in metres."""
    size = stature / STATURE
    distance = (hypot(*way[:2]) + max(float(way[2]) / size - 2, 0) * size) / size
    is_hard = speed is not None and speed > _HARD * size**0.5
    is_low = distance < _UNDERARM and not (is_seated or is_hard)
    if width / size > _BULKY and distance < _BOTH_HANDS:
        return "UNDERARM_BOTH" if is_low else "CHEST_PASS" if distance < _TOSS else "OVERHEAD"
    return "UNDERARM" if is_low else "RELAXED" if distance < _TOSS and not is_hard else "MIDDLE"


class Catcher:
    """A body that a ball is thrown to. Steps that it takes for that very catch do not count."""

    def __init__(self, rig: bpy.types.Object, ball: bpy.types.Object, release: float) -> None:
        self._poser = BodyPoser(read_body(rig))
        own = [m for m in moves_on(rig) if m.kind == "CATCH" and m.object("prop") == ball]
        catch = next((each for each in own if each.times[1] > release), None)
        is_next = catch is not None and "legs" in catch.request["needs"]
        self._latest = catch.times[0] if catch and is_next else inf
        self._known: dict[int, tuple[Array, float]] = {}

    def point(self, frame: float, start: Array, radius: float) -> Array:
        """Return where it likes to catch at a frame a ball from a point. All are in the world."""
        frame = min(frame, self._latest)
        (one, size), (other, _) = self._shoulders(floor(frame)), self._shoulders(floor(frame) + 1)
        middle = one + frame % 1 * (other - one)
        towards = unit((start - middle) * (1, 1, 0) + 1e-9)
        _, back, up = size * usual_meeting(self._poser.body.model, SIDES, radius / size)
        return np.asarray(middle - back * towards + up * UP)

    def _shoulders(self, frame: int) -> tuple[Array, float]:
        if frame not in self._known:
            with BodySampler(self._poser) as sampler:
                seen = sampler.read(np.array([frame, frame + 1.0]))
            model, sizes = self._poser.body.model, np.linalg.norm(seen.to_world[:, :3, 0], axis=1)
            ends = [model.located(seen.motions, f"upper_arm.{side}") for side in "LR"]
            middles = transform_points(seen.to_world, np.mean(ends, axis=0))
            self._known |= {frame + n: (middles[n], float(sizes[n])) for n in range(2)}
        return self._known[frame]
