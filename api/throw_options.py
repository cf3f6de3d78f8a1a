"""What a throw is asked to be, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import radians

from ..rig.anatomy.body_bulk import checked_part
from ..rig.anatomy.model import Side
from ..rig.errors import BadValueError, brief, finite, unknown
from ..rig.motion.flight import LONGEST_FLIGHT
from ..rig.motion.throw_style import PHASES, Half
from .throw_styles import half_named

ARCS = ("FLAT", "HIGH")
SHORTEST_PHASE, LONGEST_PHASE, MOST_DELAY, MOST_LEAN = 0.02, 10.0, 0.25, radians(45)


@dataclass(frozen=True)
class Flying:
    """How the ball flies."""

    speed: float
    seconds: float | None
    is_high: bool
    spin: float | None
    drag: float
    mass: float


@dataclass(frozen=True, eq=False)
class Manner:
    """How the body moves. The halves are those for its side."""

    side: Side
    upper: Half
    lower: Half
    lean: float
    durations: Mapping[str, float]
    delay: float


def checked_flying(
    speed: float, flight_time: float | None, arc: str, spin: float | None, drag: float, mass: float
) -> Flying:
    """Return the ball's options, or name the one at fault."""
    if not isinstance(arc, str) or arc.upper() not in ARCS:
        raise unknown("arc", arc, ARCS)
    return Flying(
        _between("speed", speed, 0.1, 1000, "m/s"),
        None if flight_time is None else _between("flight_time", flight_time, 0.01, LONGEST_FLIGHT, "s"),
        arc.upper() == "HIGH",
        None if spin is None else _between("spin", spin, -50, 50, "turns a second"),
        _between("drag", drag, 0, 2, "as a coefficient"),
        _between("mass", mass, 0.001, 1000, "kg"),
    )


def checked_manner(
    side: str,
    upper: object,
    lower: object,
    lean: float,
    durations: Mapping[str, float] | None,
    delay: float,
) -> Manner:
    """Return the body's options, or name the one at fault."""
    own, phases = checked_part("HAND", side)[1], (*PHASES["upper"], *PHASES["lower"])
    if not isinstance(durations, Mapping | None):
        raise BadValueError(f"durations must map phases to seconds, not {brief(durations)}")
    lengths = {}
    for name, seconds in (durations or {}).items():
        if not isinstance(name, str) or name.lower() not in phases:
            raise unknown("phase", name, phases)
        lengths[name.lower()] = _between(f"The {name} phase", seconds, SHORTEST_PHASE, LONGEST_PHASE, "s")
    halves = half_named("upper", upper), half_named("lower", lower)
    return Manner(
        own,
        halves[0].mirrored() if own == "L" else halves[0],
        halves[1].mirrored() if own == "L" else halves[1],
        _between("lean", lean, -MOST_LEAN - 1e-6, MOST_LEAN + 1e-6, "radians"),
        lengths,
        _between("delay", delay, -MOST_DELAY, MOST_DELAY, "s"),
    )


def _between(name: str, value: object, low: float, high: float, unit: str) -> float:
    number = finite(name, value)
    if not low * (1 - 1e-6 * (low > 0)) <= number <= high:
        raise BadValueError(f"{name} must be from {low:.3g} to {high:.4g} {unit}, not {number:g}")
    return number
