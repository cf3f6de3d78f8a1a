"""What a throw is asked to be, checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import radians
from typing import Any

import bpy

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.hand.model import Side
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.body.record import record_object
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import BadValueError, ThrowError, brief, finite, unknown, vector
from ...rig.kinematics.transforms import Array, Vector
from ...rig.motion.throw.ballistics import LONGEST_FLIGHT, Launch
from ...rig.motion.throw.style import PHASES, Half
from ..moves.shot import checked_using
from ..moves.surroundings import checked_obstacles, obstacles_of
from ..reach.solve import point_of
from .landing import LANDINGS
from .styles import half_named, has_half

ARCS = ("FLAT", "HIGH")
SHORTEST_PHASE, LONGEST_PHASE, MOST_DELAY, MOST_LEAN = 0.02, 10.0, 0.25, radians(45)
PROPOSED = "AUTO"


class _UsualSpeed(float):
    """The speed of a call that gives none."""


class _UsualLegs(str):
    """The legs of a call that names none."""


USUAL_SPEED, USUAL_LEGS = _UsualSpeed(22.0), _UsualLegs("GROUNDED_OPPOSITE")
"""Those of a hard throw. As defaults of ``Body.throw`` they stand for None: a toss has its own."""
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("flight_time", "spin", "release_point", "durations", "nla", "stay")),
    **dict.fromkeys(("speed", "lower", "landing", "bounciness", "obstacles", "to_hands")),
    "friction": 0.5,
    **dict.fromkeys(("drag", "lean", "delay"), 0.0),
    "mass": 0.45,
    "upper": "MIDDLE",
    "arc": "FLAT",
    "side": "R",
    "using": "AUTO",
    "replace": False,
    "dense": False,
}
"""Those of ``Body.throw``, which a throw that was stored without its options is taken to have."""
_RANGES: dict[str, tuple[Any, ...]] = {
    "speed": (True, 0.1, 1000, "m/s"),
    "flight_time": (True, 0.01, LONGEST_FLIGHT, "s"),
    "spin": (True, -50, 50, "turns a second"),
    "drag": (False, 0, 2, "as a coefficient"),
    "mass": (False, 0.001, 1000, "kg"),
    "bounciness": (True, 0, 1, "as a share of the speed"),
    "friction": (False, 0, 2, "as a coefficient"),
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
    style: str
    """The name of the arm's. While that is ``PROPOSED``, the halves are those of a hard throw."""
    upper: Half
    lower: Half
    speed: float | None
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
    landing: str
    bounciness: float | None
    friction: float
    obstacles: tuple[bpy.types.Object, ...] | None
    to_hands: bool
    stored: Mapping[str, Any]
    """What a move stores of them as text. Objects are stored as pointers."""

    def launch(self, gravity: Array, drag: float) -> Launch:
        """Return how the ball is sent. Unless told, a toss and a proposed throw take their time."""
        is_lobbed = self.upper.delivery.is_toss or self.stored["upper"] == PROPOSED
        lob = self.upper.delivery.lob if is_lobbed and self.speed is None else None
        speed = self.speed or (self.upper.speed if lob else float(USUAL_SPEED))
        return Launch(gravity, drag, speed, self.flight_time, self.is_high, lob)

    def styled(self, name: str) -> "ThrowOptions":
        """Return the options with an arm's style, and all that follows from that."""
        upper, given = half_named("upper", name), self.stored
        legs = name if upper.delivery.is_toss and has_half(name, "lower") else USUAL_LEGS
        halves = upper, half_named("lower", given["lower"] or legs)
        upper, lower = (each.mirrored() if self.side == "L" else each for each in halves)
        is_new = upper.delivery.is_toss or given["upper"] == PROPOSED
        to_hands = is_new if given["to_hands"] is None else given["to_hands"]
        return replace(
            self,
            style=name,
            upper=upper,
            lower=lower,
            landing=given["landing"] or ("BOUNCE" if is_new or given["to_hands"] else "STOP"),
            to_hands=to_hands and has_body(self.target),
        )


def has_body(target: object) -> bool:
    """Whether a target is the armature of a natural body."""
    return (
        isinstance(target, bpy.types.Object)
        and target.type == "ARMATURE"
        and bool(record_object(target))
    )


def checked_options(**given: Any) -> ThrowOptions:
    """Return the options for all the arguments of ``Body.throw``, or name the one at fault."""
    for role in (each for each in ("ball", "target") if given[each] is None):
        raise ThrowError(f"This throw has no {role}. Give it one, or remove it.")
    arc, target, side = given["arc"], given["target"], checked_part("HAND", given["side"])[1]
    if not isinstance(arc, str) or arc.upper() not in ARCS:
        raise unknown("arc", arc, ARCS)
    given |= {n: None for n in ("speed", "lower") if isinstance(given[n], _UsualSpeed | _UsualLegs)}
    if hasattr(target, "catch"):
        target, given["to_hands"] = target.rig, given["to_hands"] is not False
    is_proposed = isinstance(given["upper"], str) and given["upper"].upper() == PROPOSED
    style = DEFAULTS["upper"] if is_proposed else given["upper"]
    upper, lower = half_named("upper", style), half_named("lower", given["lower"] or USUAL_LEGS)
    landing = given["landing"]
    if landing is not None and str(landing).upper().replace(" ", "_") not in LANDINGS:
        raise unknown("landing", landing, LANDINGS)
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
    stored = plain | {name: given[name] and os.fspath(given[name]) for name in PHASES}
    stored |= {"arc": arc.upper(), "landing": landing and landing.upper().replace(" ", "_")}
    stored |= {"upper": PROPOSED} if is_proposed else {}
    obstacles, to_hands = checked_obstacles(given["obstacles"]), given["to_hands"]
    stored |= {"obstacles": None if obstacles is None else len(obstacles)}
    stored |= {"to_hands": None if to_hands is None else bool(to_hands)}
    stored |= {"target": place, "release_point": None if point is None else point.tolist()}
    options = ThrowOptions(
        ball=checked_prop(given["ball"]),
        target=place or checked_prop(target),
        release_frame=checked_frame(given["release_frame"]),
        side=side,
        style=PROPOSED,
        upper=upper,
        lower=lower,
        landing="STOP",
        obstacles=obstacles,
        to_hands=False,
        is_high=arc.upper() == "HIGH",
        release_point=point,
        replace=bool(given["replace"]),
        stored=stored,
        **plain,
    )
    return options if is_proposed else options.styled(os.fspath(style))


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
        "obstacles": obstacles_of(move),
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
