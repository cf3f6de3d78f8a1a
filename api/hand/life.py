"""What ``Hand.key_life`` does."""

from ...rig.blender.hand.record import HandRig
from ..moves.handle import Verb


def key_life(hand: HandRig, start: float, end: float, *, amount: float, seed: int) -> str:
    """Key life, and return the move's name."""
    raise NotImplementedError


VERB = Verb(lambda move: {}, lambda move: "")
