"""A place on a prop that is made for a hand."""

from dataclasses import dataclass, replace
from typing import Literal

from ....kinematics.transforms import Array, transform_points


@dataclass(frozen=True, eq=False)
class Trigger:
    """What a gun gives the index finger."""

    face: Array
    """Where the pad presses."""
    frame: Array
    """The middle of the frame above it."""
    thickness: float
    """Of that frame."""
    muzzle: Array
    """The way that the gun points."""


@dataclass(frozen=True, eq=False)
class Handle:
    """Points and unit directions are (3,), in hand millimetres. They suit either hand."""

    kind: Literal["HAFT", "LOOP", "TRIGGER", "FORE_END"]
    score: float
    """About 1 for a plain handle, and near 0 for what merely could be held."""
    centre: Array
    along: Array
    """From the little finger to the thumb."""
    facing: Array
    """The way that the knuckles face. Under a fore-end, the way that the palm does."""
    size: tuple[float, float]
    """The section's, along ``facing`` and across it."""
    room: tuple[float, float] = (0.0, 0.0)
    """How far it runs on from its centre, past the little finger and past the thumb."""
    is_directed: bool = True
    """Whether ``along`` is known. If not, the other way is as good."""
    rolls: int = 1
    """How many ways of ``facing`` are as good: 2 for a blade with two edges, and 0 for any."""
    trigger: Trigger | None = None

    def moved(self, motion: Array) -> "Handle":
        """Return it after a (4, 4) rigid motion, which may mirror."""
        turn, trigger = motion[:3, :3], self.trigger
        if trigger:
            face, frame = transform_points(motion, [trigger.face, trigger.frame])
            trigger = Trigger(face, frame, trigger.thickness, turn @ trigger.muzzle)
        return replace(
            self,
            centre=transform_points(motion, self.centre),
            along=turn @ self.along,
            facing=turn @ self.facing,
            trigger=trigger,
        )
