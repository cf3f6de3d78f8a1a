"""What ``Hand.pin`` and ``Hand.rest_on`` do."""

from collections.abc import Collection, Sequence

import bpy

from ...rig.blender.hand.record import HandRig
from ..moves.handle import Verb


def pin(
    hand: HandRig,
    start: float,
    end: float,
    *,
    digits: Collection[str] | None,
    target: bpy.types.Object | None,
) -> str:
    """Key a pin, and return the move's name."""
    raise NotImplementedError


def rest_on(hand: HandRig, surface: bpy.types.Object, *, at: Sequence[float] | None) -> None:
    """Lay a hand on a mesh."""
    raise NotImplementedError


VERB = Verb(lambda move: {}, lambda move: "")
