"""What a throw is asked to be, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import radians

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.hand.model import Side
from ...rig.errors import BadValueError, brief, finite, unknown
from ...rig.kinematics.transforms import Array
from ...rig.motion.ballistics import LONGEST_FLIGHT
from ...rig.motion.throw.style import PHASES, Half
from ..reach.solve import Target, point_of
from .styles import half_named

ARCS = ("FLAT", "HIGH")
SHORTEST_PHASE, LONGEST_PHASE, MOST_DELAY, MOST_LEAN = 0.02, 10.0, 0.25, radians(45)


@dataclass(frozen=True, eq=False)
class ThrowOptions:
    """The keyword arguments of ``Body.throw``. The halves are those for its side."""

    side: Side
    upper: Half
    lower: Half
    speed: float
    flight_time: float | None
    is_high: bool
    spin: float | None
    drag: float
    mass: float
    release_point: Array | None
    lean: float
    durations: Mapping[str, float]
    delay: float
    nla: bool | None
    replace: bool


def checked_options(
    *,
    side: str,
    upper: object,
    lower: object,
    speed: float,
    flight_time: float | None,
    arc: str,
    spin: float | None,
    drag: float,
    mass: float,
    release_point: Target | None,
    lean: float,
    durations: Mapping[str, float] | None,
    delay: float,
    nla: bool | None,
    replace: bool,
) -> ThrowOptions:
    """Return the options, or name the one at fault."""
    if not isinstance(arc, str) or arc.upper() not in ARCS:
        raise unknown("arc", arc, ARCS)
    own, halves = (
        checked_part("HAND", side)[1],
        [half_named("upper", upper), half_named("lower", lower)],
    )
    halves = [each.mirrored() if own == "L" else each for each in halves]
    return ThrowOptions(
        own,
        halves[0],
        halves[1],
        _between("speed", speed, 0.1, 1000, "m/s"),
        None
        if flight_time is None
        else _between("flight_time", flight_time, 0.01, LONGEST_FLIGHT, "s"),
        arc.upper() == "HIGH",
        None if spin is None else _between("spin", spin, -50, 50, "turns a second"),
        _between("drag", drag, 0, 2, "as a coefficient"),
        _between("mass", mass, 0.001, 1000, "kg"),
        None if release_point is None else point_of(release_point, "release_point"),
        _between("lean", lean, -MOST_LEAN, MOST_LEAN, "radians"),
        _checked_durations({} if durations is None else durations),
        _between("delay", delay, -MOST_DELAY, MOST_DELAY, "s"),
        None if nla is None else bool(nla),
        bool(replace),
    )


def _checked_durations(durations: object) -> dict[str, float]:
    phases, found = (*PHASES["upper"], *PHASES["lower"]), {}
    if not isinstance(durations, Mapping):
        raise BadValueError(f"durations must map phases to seconds, not {brief(durations)}")
    for name, seconds in durations.items():
        if not isinstance(name, str) or name.lower() not in phases:
            raise unknown("phase", name, phases)
        found[name.lower()] = _between(
            f"The {name} phase", seconds, SHORTEST_PHASE, LONGEST_PHASE, "s"
        )
    return found


def _between(name: str, value: object, low: float, high: float, unit: str) -> float:
    """An operator's limits come in single precision."""
    number = finite(name, value)
    if not low - 1e-6 * abs(low) <= number <= high + 1e-6 * high:
        raise BadValueError(f"{name} must be from {low:.3g} to {high:.4g} {unit}, not {number:g}")
    return number
