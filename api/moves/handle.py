"""The handle on one move."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import bpy

from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.moves.record import StoredMove, move_on
from ...rig.blender.moves.removal import remove_breakdowns, withdraw_move
from ...rig.errors import NaturalHandWarning, RigError, unknown
from .staleness import reason_for_update


@dataclass(frozen=True)
class Verb:
    """How the moves of one kind are made again."""

    options: Callable[[StoredMove], dict[str, Any]]
    """Returns the keyword arguments that would key a move where it is now."""
    key: Callable[..., str]
    """Takes a move and those arguments, keys it anew in its place, and returns its name."""


class Move:
    """A reach, a throw, a finger motion or any other keyed request that a file remembers.

    Get one from ``Body.moves`` or ``Hand.moves``. It holds no state: the actions do. It lasts until
    the next undo or file load.
    """

    def __init__(self, rig: bpy.types.Object, name: str, verbs: Mapping[str, Verb]) -> None:
        self._rig, self._name, self._verbs = rig, name, verbs

    def __repr__(self) -> str:
        return f"<Move {self._name} of {self._rig!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Move) and (self._rig, self._name) == (other._rig, other._name)

    def __hash__(self) -> int:
        return hash(self._rig)

    @property
    def kind(self) -> str:
        """A body's REACH, CARRY, PUT_DOWN, RETURN, SIT, STAND, THROW, CATCH or SECOND_HAND.

        Or a hand's MOTION, SPELL, CAPTURE, LIFE, PIN, PICK_UP or RELEASE.
        """
        return self._name.partition(" ")[0]

    @property
    def frames(self) -> tuple[float, float]:
        """The first and the last frame of its keys, wherever they have been moved to."""
        return stored_move(self).frames

    @property
    def contact_frame(self) -> float:
        """The frame at which a catch meets its prop; of other moves, the arrival or the release."""
        return stored_move(self).times[1]

    @property
    def stale(self) -> str | None:
        """What has changed since it was keyed, in a sentence, or None."""
        return reason_for_update(stored_move(self))

    @property
    def miss(self) -> float:
        """The metres by which it missed its target as it played, when it was last keyed."""
        return float(stored_move(self).request.get("miss", 0.0))

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments that ``update`` takes, with their present values."""
        return self._verbs[self.kind].options(stored_move(self))

    def update(self, **changed: Any) -> "Move":
        """Key it again for the shot as it is now, with any of its ``options`` changed.

        Your edits to its key poses are kept, as offsets. If it fails, nothing changes.
        """
        options = self.options
        for name in changed.keys() - options.keys():
            raise unknown("option", name, options)
        self._name = self._verbs[self.kind].key(stored_move(self), **options | changed)
        return self

    def remove(self) -> None:
        """Remove its keys, edited or not, with its holds, its markers and its breakdowns."""
        with AnimationEdit() as edit:
            remove_breakdowns(edit, stored_move(self))
            withdraw_move(edit, stored_move(self))


def stored_move(move: Move) -> StoredMove:
    """Return a move as the file has it now."""
    try:
        found = move_on(move._rig, move._name)
    except ReferenceError:
        found = None
    if found is None:
        raise RigError(
            "This move is gone, or its strip does not play. After an undo or a load, use moves()."
        )
    return found


def update_stale(moves: Iterable[Move]) -> list[Move]:
    """Update those of some moves that are stale, in order of time, and return them.

    Each is looked at after those before it have been updated, so a whole chain is mended. One that
    fails ends the work, and those before it stay updated.
    """
    updated = []
    found = sorted(((stored_move(each), each) for each in moves), key=lambda pair: pair[0].times[1])
    for label, move in [(stored.label, move) for stored, move in found]:
        if move_on(move._rig, move._name) is None:
            text = f"{label.capitalize()} has given way to a move that now has its frames"
            warnings.warn(text, NaturalHandWarning, stacklevel=3)
        elif move.stale:
            updated.append(move.update())
    return updated
