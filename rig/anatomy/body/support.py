"""Where a body's feet are planted, and where it sits.

Floor space is body space, moved and turned so that the feet stand round its origin and face -Y.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import asin, atan2, cos, radians, sin, sqrt

import numpy as np

from ...kinematics.transforms import Array, inverse, rotation_about, transform_points, unit, wrapped
from ..hand.model import SIDES
from .model import BodyModel
from .pose import COLUMNS
from .table import UP

_LEVEL, _GROUNDED = cos(radians(12)), 0.03
"""A foot that is flatter and lower than this is planted exactly as it stands."""
_ON_THE_SEAT = 0.03
_THIGH_SLOPES = radians(-8), radians(22)
"""On a lower seat the shins slant, and on a higher one the feet are on a rest."""
_SEAT_EDGE = 0.2
"""Before and behind the hips, in their standing heights."""
_TUCK = 0.04
"""How far the ankles of one who sits are behind the knees."""


@dataclass(frozen=True)
class Seat:
    """A seat in floor space."""

    height: float
    hips: tuple[float, float, float]
    footrest: float = 0.0


@dataclass(frozen=True, eq=False)
class Footing:
    """What supports a body."""

    feet: Array
    """The (2, 4, 4) motions of the flat left and right foot from the stance, in floor space."""
    seat: Seat | None = None

    def planted(self) -> Array:
        """Return the feet's motions, on the footrest if there is one."""
        feet = self.feet.copy()
        feet[:, 2, 3] += self.seat.footrest if self.seat else 0.0
        return feet


def natural_seat(model: BodyModel) -> float:
    """Return the height of the seat on which the thighs are nearly level: the popliteal height."""
    return 0.88 * float(model.points["shin.L"][2])


def footing_of(
    model: BodyModel, motions: Array, seat: float | None, ground: Sequence[float] = (0.0, 0.0)
) -> tuple[Array, Footing]:
    """Return the motion from floor space to body space, and the footing of a body in some pose.

    The feet stay where they are, so a body that is not yet on a seat of this height sits back.
    ``ground`` is the height of the floor under each foot.
    """
    feet = np.array([_flat_foot(model, motions, *each) for each in zip(SIDES, ground, strict=True)])
    ankles = np.array([model.points[f"foot.{side}"] for side in SIDES])
    heading = atan2(feet[:, 1, 0].sum(), feet[:, 0, 0].sum())
    floor = rotation_about(ankles.mean(axis=0), UP, heading)
    floor[:2, 3] += (transform_points(feet, ankles) - ankles).mean(axis=0)[:2]
    floor[2, 3] = min(ground)
    hips = transform_points(inverse(floor), model.located(motions, "pelvis"))
    return floor, Footing(inverse(floor) @ feet, None if seat is None else _seat(model, seat, hips))


def support_of(
    model: BodyModel, footing: Footing, sides: Sequence[str], *, on_toes: bool, sits: bool = False
) -> tuple[Array, Array]:
    """Return (2, 3) directions, and the (2, 2) low and high ends of a balanced centre along them.

    The ends lie well inside the soles, as people keep their weight.
    """
    motions = footing.feet[[SIDES.index(side) for side in sides]]
    heels, balls, tips = (
        transform_points(motions, [model.points[f"{name}.{side}"] for side in sides]) * (1, 1, 0)
        for name in ("heel", "toes", "toe_tip")
    )
    along, across = unit((tips - heels).sum(axis=0)), balls[0] - balls[-1]
    sideways = np.cross(UP, along)
    if abs(across @ sideways) > 0.05:  # One foot may be ahead of the other.
        along = unit(np.cross(across, UP) * np.sign(across @ sideways))
    back = heels + (tips - heels) * (0.55 if on_toes else 0.2)
    ends = [(back @ along).mean(), ((heels + (tips - heels) * 0.8) @ along).mean()]
    if footing.seat:  # The thighs of one who rises bear on its front edge.
        edge = _SEAT_EDGE * model.hips * (-1 if sits else 1)
        ends[0] = min(ends[0], footing.seat.hips @ along + edge)
    beside = (heels + balls) / 2 @ sideways
    spare = max(0.04 - np.ptp(beside), 0.0) / 2
    return np.array([along, sideways]), np.c_[ends, (beside.min() - spare, beside.max() + spare)]


def moved(model: BodyModel, values: Array, floor: Array) -> Array:
    """Return (..., values) poses after one motion along the floor, or one each."""
    result, hips = np.array(values, dtype=float), model.points["pelvis"]
    result[..., :3] = transform_points(floor, hips + values[..., :3]) - hips
    yaw = COLUMNS["pelvis_turn"]
    result[..., yaw] = wrapped(result[..., yaw] + np.arctan2(floor[..., 1, 0], floor[..., 0, 0]))
    return result


def _flat_foot(model: BodyModel, motions: Array, side: str, ground: float) -> Array:
    """Of the foot and the toes, the more level one is on the floor."""
    both = motions[[model.skeleton.index[f"{name}.{side}"] for name in ("foot", "toes")]]
    motion, ball = both[(both[:, 2, 2] + (1e-5, 0)).argmax()], model.points[f"toes.{side}"]
    offset = transform_points(motion, ball) - ball
    if motion[2, 2] > _LEVEL and abs(offset[2] - ground) < _GROUNDED:
        return np.asarray(motion)
    flat = rotation_about(ball, UP, atan2(motion[1, 0], motion[0, 0]))
    flat[:3, 3] += (*offset[:2], ground)
    return flat


def _seat(model: BodyModel, height: float, present: Array) -> Seat:
    hip, knee, ankle = (model.points[f"{name}.L"] for name in ("thigh", "shin", "foot"))
    thigh, shin = hip[2] - knee[2], knee[2] - ankle[2]
    up = height + min(float(model.build.girths["thigh.L"][1]), 0.25 * thigh)
    slope = np.clip(asin(np.clip((up - knee[2]) / thigh, -1, 1)), *_THIGH_SLOPES)
    drop = up - thigh * sin(slope) - ankle[2]
    back = thigh * cos(slope) + sqrt(max(shin**2 - drop**2, 0.0)) - _TUCK * shin / 0.42
    hips = np.array([model.points["pelvis"][0], ankle[1] + back, up])
    hips = present if abs(present[2] - up) < _ON_THE_SEAT and present[1] > back / 2 else hips
    x, y, z = hips.round(4).tolist()
    return Seat(height, (x, y, z), max(float(drop - shin), 0.0))
