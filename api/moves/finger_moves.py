"""Keying the moves of a hand alone: motions, spelling, captures, pick-ups and releases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy

from ...rig.anatomy.hand.pose import Pose
from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import Name, Track
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.hand import keys as hand_keys
from ...rig.blender.hand.record import HandRig
from ...rig.blender.moves.record import StoredMove, new_name
from ...rig.blender.moves.removal import withdraw_move
from ...rig.kinematics.transforms import Array
from .edits import Edits, Times, edits_of, unedited_rows
from .staleness import note_move

Writer = Callable[[Sequence[Track]], tuple[Clip, dict[Name, Array]]]


@dataclass(frozen=True, eq=False)
class FingerMove:
    """A move of one hand that is being keyed."""

    edit: AnimationEdit
    hand: HandRig
    kind: str
    name: str
    edits: Edits

    def key(
        self,
        tracks: Sequence[Track],
        times: Times,
        *,
        until: float | None = None,
        write: Writer | None = None,
    ) -> OwnKeys:
        """Key tracks in place of earlier motions, as ``make_way`` says, or as a writer does it."""
        fields, title = {"side": self.hand.model.side, "move": self.name}, self.kind.title()
        if not tracks:
            return self.edit.record(Clip(self.hand.rig), fields, {})
        edited = self.edits.applied(tracks, times)
        if write is None:
            hand_keys.make_way(self.edit, self.hand, tracks, until)
            clip, written = hand_keys.write_motion(self.edit, edited, title.replace("_", " "))
        else:
            clip, written = write(edited)
        rows = written if not self.edits else unedited_rows(clip, tracks, edited, written)
        return self.edit.record(clip, fields, rows)

    def note(
        self,
        main: OwnKeys,
        times: Times,
        options: Mapping[str, Any],
        objects: Mapping[str, bpy.types.Object | None] | None = None,
        bones: Sequence[str] = (),
    ) -> str:
        """Record the move, and return its name."""
        request = {"kind": self.kind, "side": self.hand.model.side, "options": options}
        return note_move(self.edit, main, {**request, "times": list(times)}, objects or {}, bones)


@contextmanager
def keying_fingers(hand: HandRig, kind: str, former: StoredMove | None) -> Iterator[FingerMove]:
    """Give a new move, or one in place of a ``former``. If the block fails, all is undone."""
    with AnimationEdit() as edit:
        edits = edits_of(former) if former else Edits()
        if former:
            withdraw_move(edit, former)
        name = former.name if former and former.is_whole else new_name(kind)
        yield FingerMove(edit, hand, kind, name, edits)


def pose_as_data(pose: Pose) -> dict[str, Any]:
    """Return a pose as a move stores it."""
    values = {name: round(value, 7) for name, value in pose.values.items() if value}
    return values | {"tweaks": {name: list(turn) for name, turn in pose.tweaks.items()}}
