"""What a carry, a put-down, a return, a sit or a stand is asked to be, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove, label_of
from ...rig.errors import BadValueError, ReachError, positive, unknown, vector
from ...rig.kinematics.transforms import Array, Vector
from ..moves.shot import checked_using
from ..moves.surroundings import checked_obstacles, obstacles_of
from ..reach.options import BOTH, checked_duration

Turn: TypeAlias = Euler | Quaternion | Matrix | Vector | None
"""A rotation in the world. Three numbers are XYZ Euler angles, in radians."""

PLACES = ("MOUTH", "BODY")
"""The targets of a carry that go with the body."""
_SHARED = "start", "duration", "obstacles", "replace", "dense"
_OF_A_PROP = "target", "side", "turn", "using", "strategy", "step"
FIELDS = {
    "CARRY": (*_OF_A_PROP, "upright", *_SHARED),
    "PUT_DOWN": (*_OF_A_PROP, *_SHARED),
    "RETURN": _SHARED,
    "SIT": ("target", "seat_height", *_SHARED),
    "STAND": _SHARED,
}


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments of one of those moves. ``FIELDS`` says which each kind has."""

    kind: str
    start: float
    duration: float | None
    obstacles: tuple[bpy.types.Object, ...] | None
    replace: bool
    dense: bool
    target: Vector | bpy.types.Object | str | None = None
    side: str = "R"
    turn: Vector | None = None
    using: str = "AUTO"
    strategy: str | None = None
    step: bool | None = None
    upright: bool = True
    seat_height: float | None = None

    @property
    def target_object(self) -> bpy.types.Object | None:
        """The target, if it is one."""
        return self.target if isinstance(self.target, bpy.types.Object) else None

    @property
    def rotation(self) -> Array | None:
        """The (3, 3) matrix of the turn."""
        return None if self.turn is None else np.array(Euler(self.turn).to_matrix())

    def stored(self, duration: float) -> dict[str, Any]:
        """Return the options that a move stores as text. Objects are stored as pointers."""
        fields = {name: getattr(self, name) for name in FIELDS[self.kind] if name != "start"}
        fields |= {"target": None} if self.target_object else {}
        obstacles: list[str] | None = None if self.obstacles is None else []
        return fields | {"duration": duration, "obstacles": obstacles, "replace": False}


def checked_options(kind: str, given: Mapping[str, Any]) -> Options:
    """Return the options of a kind of move, or name the one at fault."""
    checks: dict[str, Any] = {
        "start": checked_frame,
        "duration": checked_duration,
        "obstacles": checked_obstacles,
        "target": lambda target: _checked_target(kind, target),
        "side": checked_side,
        "turn": _checked_turn,
        "using": checked_using,
        "strategy": lambda name: name,
        "step": lambda step: None if step is None else bool(step),
        "seat_height": lambda height: None if height is None else positive("seat_height", height),
    }
    return Options(kind, **{name: checks.get(name, bool)(given[name]) for name in FIELDS[kind]})


def _checked_target(kind: str, target: object) -> Vector | bpy.types.Object | str | None:
    if isinstance(target, bpy.types.Object):
        return checked_prop(target)
    if isinstance(target, str) and kind == "CARRY":
        if target.upper() not in PLACES:
            raise unknown("place", target, PLACES)
        return target.upper()
    if target is None and kind != "SIT":
        raise ReachError(f"This {label_of(kind)} has no target. Give it one, or remove it.")
    return None if target is None else vector("target", target)


def checked_side(side: object) -> str:
    """Return "L", "R" or "BOTH", or refuse the name."""
    if not isinstance(side, str) or side not in (*SIDES, BOTH):
        raise unknown("side", side, (*SIDES, BOTH))
    return side


def _checked_turn(turn: Turn) -> Vector | None:
    if isinstance(turn, Euler):
        turn = turn.to_quaternion()
    if isinstance(turn, Matrix) and len(turn) < 3:
        raise BadValueError("turn must be a rotation in three dimensions")
    if isinstance(turn, Quaternion | Matrix):
        turn = turn.to_euler()
    return None if turn is None else vector("turn", turn)


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a move where it is now."""
    start, moment, _ = move.times
    options = {**move.request["options"], "start": start, "obstacles": obstacles_of(move)}
    if abs(moment - start - options["duration"]) > 1e-3:
        options["duration"] = max(round(moment - start), 2)
    return options | ({"target": move.object("target")} if move.object("target") else {})
