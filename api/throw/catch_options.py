"""What a catch is asked to be, checked."""

from dataclasses import dataclass
from typing import Any

import bpy

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.hand.model import Side
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.moves.record import StoredMove
from ...rig.errors import ThrowError, unknown
from ..moves.shot import checked_using
from ..moves.surroundings import checked_obstacles, obstacles_of

SIDES = ("AUTO", "L", "R", "BOTH")


@dataclass(frozen=True, eq=False)
class CatchOptions:
    """The arguments of ``Body.catch``."""

    ball: bpy.types.Object
    side: str
    keeps: Side
    frame: float | None
    using: str
    step: bool
    stay: bool | None
    obstacles: tuple[bpy.types.Object, ...] | None
    replace: bool
    dense: bool

    def stored(self) -> dict[str, Any]:
        """Return what a move stores of them as text. Objects are stored as pointers."""
        plain = {name: value for name, value in vars(self).items() if name != "ball"}
        return plain | {"obstacles": None if self.obstacles is None else len(self.obstacles)}


def checked_options(**given: Any) -> CatchOptions:
    """Return the options for all the arguments of ``Body.catch``, or name the one at fault."""
    if given["ball"] is None:
        raise ThrowError("This catch has no ball. Give it one, or remove it.")
    side, frame, stay = given["side"], given["frame"], given["stay"]
    if not isinstance(side, str) or side.upper() not in SIDES:
        raise unknown("side", side, SIDES)
    return CatchOptions(
        checked_prop(given["ball"]),
        side.upper(),
        checked_part("HAND", given["keeps"])[1],
        None if frame is None else checked_frame(frame),
        checked_using(given["using"]),
        bool(given["step"]),
        None if stay is None else bool(stay),
        checked_obstacles(given["obstacles"]),
        bool(given["replace"]),
        bool(given["dense"]),
    )


def options_of(move: StoredMove) -> dict[str, Any]:
    """Return the arguments that would key a catch again."""
    return {**move.request["options"], "ball": move.prop, "obstacles": obstacles_of(move)}
