"""What a keyed reach is asked to be, checked."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import bpy

from ...rig.anatomy.body.collision_capsules import checked_part
from ...rig.anatomy.hand.model import Side
from ...rig.blender.animation.fcurves import checked_frame
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.errors import BadValueError, ReachError, finite, positive, vector
from ...rig.kinematics.transforms import Vector
from ..moves.shot import checked_using
from ..moves.surroundings import checked_obstacles

FRAMES = 2, 1000
BOTH = "BOTH"


@dataclass(frozen=True, eq=False)
class ReachOptions:
    """The arguments of ``Body.key_reach``."""

    DEFAULTS: ClassVar[dict[str, Any]] = {
        **dict.fromkeys(("seat_height", "strategy", "pointing", "facing", "duration", "stay")),
        **dict.fromkeys(("obstacles", "step")),
        **dict.fromkeys(("closest", "grip", "replace", "dense"), False),
        "part": "HAND",
        "using": "AUTO",
    }
    """What a reach that was stored without its options is taken to have had."""

    target: Vector | bpy.types.Object
    start: float
    side: Side
    part: str
    seat_height: float | None
    strategy: str | None
    pointing: Vector | None
    facing: Vector | None
    closest: bool
    duration: float | None
    grip: bool
    replace: bool
    using: str
    stay: bool | None
    dense: bool
    obstacles: tuple[bpy.types.Object, ...] | None
    step: bool | None
    is_both: bool = False
    """Whether the other hand joins in."""

    @property
    def sides(self) -> tuple[Side, ...]:
        """Those that reach, of which the first holds a prop."""
        return ("R", "L") if self.is_both else (self.side,)

    @property
    def limbs(self) -> tuple[str, ...]:
        """The regions that reach."""
        return ("arm.R", "arm.L") if self.is_both else (self.limb,)

    @property
    def limb(self) -> str:
        """The region that has the part."""
        return {"HEAD": "head", "KNEE": "legs", "FOOT": "legs"}.get(self.part, f"arm.{self.side}")

    def stored(self) -> dict[str, Any]:
        """Return the options that a move stores as text. An object is stored as a pointer."""
        is_object = isinstance(self.target, bpy.types.Object)
        fields = asdict(replace(self, target=(0, 0, 0), obstacles=None))
        del fields["start"], fields["side"], fields["is_both"]
        fields |= {
            "obstacles": None if self.obstacles is None else [],
            **({"side": BOTH} if self.is_both else {}),
        }
        return fields | {"target": None if is_object else self.target, "replace": False}


def checked_duration(duration: object) -> float | None:
    """Return the frames that a move is given, if any, or refuse them."""
    frames = None if duration is None else finite("duration", duration)
    if frames is not None and not FRAMES[0] <= frames <= FRAMES[1]:
        raise BadValueError(f"duration must be from 2 to 1,000 frames, not {frames:g}")
    return frames


def checked_options(**given: Any) -> ReachOptions:
    """Return the options, or name the one at fault."""
    options = ReachOptions(**given)
    if options.target is None:
        raise ReachError("This reach has no target. Give it one, or remove it.")
    is_object = isinstance(options.target, bpy.types.Object)
    if options.grip and not is_object:
        raise BadValueError("To end in a grip, the target must be an object")
    is_both = isinstance(options.side, str) and options.side == BOTH
    if is_both and not (options.grip and options.pointing is None and options.facing is None):
        raise BadValueError("Both hands can only reach to end in a grip, and choose their own turn")
    part, side = checked_part(options.part, "R" if is_both else options.side)
    checks = {"seat_height": positive, "pointing": vector, "facing": vector}
    checked: dict[str, Any] = {
        name: check(name, given[name]) for name, check in checks.items() if given[name] is not None
    }
    checked |= {name: bool(given[name]) for name in ("closest", "grip", "replace", "dense")}
    return replace(
        options,
        target=checked_prop(options.target) if is_object else vector("target", options.target),
        start=checked_frame(options.start),
        side=side,
        part=part,
        using=checked_using(options.using),
        stay=None if options.stay is None else bool(options.stay),
        step=None if options.step is None else bool(options.step),
        obstacles=checked_obstacles(options.obstacles),
        duration=checked_duration(options.duration),
        is_both=is_both,
        **checked,
    )
