"""A style of throwing, as Fradet et al. model it: the paths of sixteen points, in two halves.

A point is taken from its proximal origin along fixed axes, in lengths of its limb, so that it fits
any body (section 2.1). Its path is a cubic Hermite spline (section 2.3). The upper and the lower
half are independent, and each has its phases (sections 3.2 and 3.3). The foot contacts, the
ball's speed and the delivery are our own additions.

A style is of the right arm, and throws towards -Y of throw space. Times are (n,) seconds from the
release, and points are (n, 3).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import FORWARD, SPINE, sided
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import MIRROR, Array, transform_points, unit
from ...solvers.body.analytic_ik import limb_lengths, sternum_of
from ..key_reduction import SmoothKeys, sloped_samples, slopes_of
from .delivery import Delivery, overarm

POINTS = {
    "upper": ("sternum", "shoulder.L", "shoulder.R", "elbow.R", "wrist.R"),
    "lower": (
        "root",
        "elbow.L",
        "wrist.L",
        *(name for side in SIDES for name in sided(("hip", "knee", "ankle", "toes"), side)),
    ),
}
PHASES = {"upper": ("cocking", "swing", "deceleration"), "lower": ("previous", "last")}
Contacts = Mapping[str, tuple[tuple[float, float], ...]]


@dataclass(frozen=True, eq=False)
class Half:
    """The upper or the lower body's part in a throw."""

    events: tuple[float, ...]
    """The ends of its phases."""
    paths: Mapping[str, SmoothKeys]
    contacts: Contacts = field(default_factory=dict)
    """When the ball of each foot is planted."""
    speed: float = 0.0
    """Of the ball, at which a body of 1.75 m moves as far as the paths say."""
    own_delivery: Delivery | None = None

    @cached_property
    def delivery(self) -> Delivery:
        """What the hand of an upper half does. Without its own, it throws hard and overarm."""
        return self.own_delivery or overarm(self.events, self.span[1])

    @property
    def stands(self) -> bool:
        """Whether both feet of a lower half are planted throughout."""
        first, last = self.span
        spans = self.contacts.values()
        return all(each[0][0] <= first + 1e-3 and each[0][1] >= last - 1e-3 for each in spans)

    @cached_property
    def span(self) -> tuple[float, float]:
        """When it starts, and when it is at rest again."""
        times = [*self.events, *(path.times[n] for path in self.paths.values() for n in (0, -1))]
        return float(min(times)), float(max(times))

    @property
    def jumps(self) -> bool:
        """Whether the last phase is a flight, in which the ball is released."""
        stands = any(start <= 0 <= end for each in self.contacts.values() for start, end in each)
        return self.events[1] < 0 < self.events[2] and not stands

    def at(self, times: Array, names: Iterable[str] | None = None) -> dict[str, Array]:
        """Return the (times, 3) places of the points, or of some of them."""
        return {name: self.paths[name](times) for name in names or self.paths}

    def mirrored(self) -> "Half":
        """Return the same for the other arm."""
        paths = {
            other_side(name): SmoothKeys(path.times, path.values * MIRROR, path.slopes * MIRROR)
            for name, path in self.paths.items()
        }
        contacts = {other_side(side): each for side, each in self.contacts.items()}
        return replace(self, paths=paths, contacts=contacts)


@dataclass(frozen=True, eq=False)
class Style:
    """One half of a throw, or both."""

    name: str
    description: str
    source: str
    halves: Mapping[str, Half]

    @property
    def is_toss(self) -> bool:
        """Whether it is a gentle throw."""
        return "upper" in self.halves and self.halves["upper"].delivery.is_toss


def other_side(name: str) -> str:
    """Return a side, or a name that may end in one, with left and right exchanged."""
    return name[:-1] + {"L": "R", "R": "L"}.get(name[-1], name[-1])


def arm_length(model: BodyModel, side: str) -> float:
    """Return the distance from a shoulder to its straight arm's wrist."""
    return sum(limb_lengths(model, *sided(("upper_arm", "forearm", "hand"), side)))


def leg_length(model: BodyModel) -> float:
    """Return the mean distance from a hip to its straight leg's ankle."""
    legs = [sum(limb_lengths(model, *sided(("thigh", "shin", "foot"), side))) for side in SIDES]
    return sum(legs) / len(legs)


def points_of(model: BodyModel, motions: Array) -> dict[str, Array]:
    """Return the sixteen points of a body in (n, segments, 4, 4) motions.

    The shoulders are taken as standing over the hips, and the toes as level with the ankles. Their
    paths then hold a posture and nothing of the build.
    """

    def carried(segment: str, point: Array) -> Array:
        return transform_points(motions[:, model.skeleton.index[segment]], point)

    hips, sternum, leg = model.points["pelvis"], sternum_of(model), leg_length(model)
    root, trunk = carried("pelvis", hips), sternum[2] - hips[2]
    points = {"root": (root - hips) / leg, "sternum": (carried(SPINE[-1], sternum) - root) / trunk}
    for side in SIDES:
        level = np.append(model.points[f"upper_arm.{side}"][0], sternum[1:])
        shoulder, elbow, wrist, hip, knee, ankle = (
            model.located(motions, f"{name}.{side}")
            for name in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
        )
        own = {
            "shoulder": (carried(f"clavicle.{side}", level) - root) / trunk,
            "elbow": (elbow - shoulder) / arm_length(model, side),
            "wrist": (wrist - shoulder) / arm_length(model, side),
            "hip": unit(hip - root),
            "knee": (knee - hip) / leg,
            "ankle": (ankle - hip) / leg,
            "toes": motions[:, model.skeleton.index[f"foot.{side}"], :3, :3] @ FORWARD,
        }
        points |= {f"{name}.{side}": each for name, each in own.items()}
    return points


def fitted_path(times: Array, places: Array, tolerance: float) -> SmoothKeys:
    """Return a spline that starts and ends at rest. It gains control points until it fits."""
    slopes = slopes_of(times, places)
    kept = np.union1d(sloped_samples(times, places, slopes, tolerance), [len(times) - 1])
    return SmoothKeys(times[kept], places[kept], slopes[kept])
