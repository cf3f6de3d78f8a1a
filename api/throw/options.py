"""What a throw is asked to be, checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from math import radians
from typing import Any

import bpy

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.hand.model import Side
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError, ThrowError, brief, finite, unknown, vector
from ...rig.kinematics.transforms import Array, Vector
from ...rig.motion.ballistics import LONGEST_FLIGHT
from ...rig.motion.throw.style import PHASES, Half
from ..moves.shot import checked_using
from ..reach.solve import point_of
from .styles import half_named

ARCS = ("FLAT", "HIGH")
SHORTEST_PHASE, LONGEST_PHASE, MOST_DELAY, MOST_LEAN = 0.02, 10.0, 0.25, radians(45)
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("flight_time", "spin", "release_point", "durations", "nla", "stay")),
    **dict.fromkeys(("drag", "lean", "delay"), 0.0),
    "speed": 22.0,
    "mass": 0.45,
    "upper": "MIDDLE",
    "lower": "GROUNDED_OPPOSITE",
    "arc": "FLAT",
    "side": "R",
    "using": "AUTO",
    "replace": False,
    "dense": False,
}
"""Those of ``Body.throw``, which a throw that was stored without its options is taken to have."""
_RANGES: dict[str, tuple[Any, ...]] = {
    "speed": (False, 0.1, 1000, "m/s"),
    "flight_time": (True, 0.01, LONGEST_FLIGHT, "s"),
    "spin": (True, -50, 50, "turns a second"),
    "drag": (False, 0, 2, "as a coefficient"),
    "mass": (False, 0.001, 1000, "kg"),
    "lean": (False, -MOST_LEAN, MOST_LEAN, "radians"),
    "delay": (False, -MOST_DELAY, MOST_DELAY, "s"),
}
"""Whether each number may be None, its ends and its unit."""
_RETIMED = 0.04
"""A throw whose keys have been scaled by more than this share is meant to be slower or quicker."""


@dataclass(frozen=True, eq=False)
class ThrowOptions:
    """The arguments of ``Body.throw``. The halves are those for its side."""

    ball: bpy.types.Object
    target: Vector | bpy.types.Object
    release_frame: float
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
    using: str
    stay: bool | None
    dense: bool
    stored: Mapping[str, Any]
    """What a move stores of them as text. Objects are stored as pointers."""


def checked_options(**given: Any) -> ThrowOptions:
    """Return the options for all the arguments of ``Body.throw``, or name the one at fault."""
    for role in (each for each in ("ball", "target") if given[each] is None):
        raise ThrowError(f"This throw has no {role}. Give it one, or remove it.")
    arc, target, side = given["arc"], given["target"], checked_part("HAND", given["side"])[1]
    if not isinstance(arc, str) or arc.upper() not in ARCS:
        raise unknown("arc", arc, ARCS)
    upper, lower = (half_named(name, given[name]) for name in PHASES)
    plain: dict[str, Any] = {
        name: None if is_optional and given[name] is None else _between(name, given[name], *ends)
        for name, (is_optional, *ends) in _RANGES.items()
    }
    plain |= {name: None if given[name] is None else bool(given[name]) for name in ("nla", "stay")}
    plain |= {"dense": bool(given["dense"]), "using": checked_using(given["using"])}
    durations, point = given["durations"], given["release_point"]
    plain["durations"] = _checked_durations({} if durations is None else durations)
    point = None if point is None else point_of(point, "release_point")
    place = None if isinstance(target, bpy.types.Object) else vector("target", target)
    stored = plain | {name: os.fspath(given[name]) for name in PHASES} | {"arc": arc.upper()}
    stored |= {"target": place, "release_point": None if point is None else point.tolist()}
    return ThrowOptions(
        ball=checked_prop(given["ball"]),
        target=place or checked_prop(target),
        release_frame=checked_frame(given["release_frame"]),
        side=side,
        upper=upper.mirrored() if side == "L" else upper,
        lower=lower.mirrored() if side == "L" else lower,
        is_high=arc.upper() == "HIGH",
        release_point=point,
        replace=bool(given["replace"]),
        stored=stored,
        **plain,
    )


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a throw where it is now, and as slowly."""
    options, (first, release, last) = {**DEFAULTS, **move.request["options"]}, move.times
    if move.is_whole:
        then = move.request["frames"]
        release = round(release) if then[1] % 1 == 0 else release
        if abs((scale := (last - first) / (then[2] - then[0])) - 1) > _RETIMED:
            options["durations"] = {
                name: min(max(seconds * scale, SHORTEST_PHASE), LONGEST_PHASE)
                for name, seconds in move.request["phases"].items()
            }
    target = move.object("target") or options.get("target")
    return options | {
        "ball": move.prop,
        "target": target,
        "release_frame": release,
        "side": move.side,
    }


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
