"""Keying the moves of a hand alone: motions, spelling, captures, pick-ups and releases."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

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
from .in_betweens import add_breakdowns
from .staleness import note_move

_UNTANGLED = ("MOTION", "SPELL", "PICK_UP", "RELEASE")
"""The kinds whose keys are poses, with in-betweens that are ours to choose."""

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
        inner: Collection[float] = (),
    ) -> OwnKeys:
        """Key tracks in place of earlier motions, as ``make_way`` says, or as a writer does it.

        Without a writer, breakdowns take the digits round each other. The keys at the ``inner``
        frames are no poses of their own, and may change for that.
        """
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
        if write is None and self.kind in _UNTANGLED:
            added = add_breakdowns(self.edit, self.hand, clip, written, inner)
            _keep_edits(self.edit, clip, added, self.edits, times)
            for name, more in added.items():
                both = np.vstack([more, rows.get(name, more)])
                rows[name] = both[np.unique(both[:, 0].round(2), return_index=True)[1]]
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


def _keep_edits(
    edit: AnimationEdit, clip: Clip, added: Mapping[Name, Array], edits: Edits, times: Times
) -> None:
    """Give new breakdowns what the user had added to the former ones at the same frames."""
    for name, rows in added.items():
        offsets = edits.offsets.get((clip.owner, name), np.zeros((0, 2)))
        for phase, amount in offsets[offsets[:, 1] != 0].tolist():
            time = clip.to_action(np.interp(phase, (0, 1, 2), times))
            for at, value, _ in rows[np.abs(rows[:, 0] - time) < 0.5][:1].tolist():
                edit.set_values(clip, {name: (at, value + amount)})


@contextmanager
def keying_fingers(
    hand: HandRig, kind: str, former: StoredMove | None, *, keeps_arm: bool = False
) -> Iterator[FingerMove]:
    """Give a new move, or one in place of a ``former``. If the block fails, all is undone."""
    with AnimationEdit() as edit:
        edits = edits_of(former) if former else Edits()
        if former:
            withdraw_move(edit, former, keeps_arm=keeps_arm)
        name = former.name if former and former.is_whole else new_name(kind)
        yield FingerMove(edit, hand, kind, name, edits)


def pose_as_data(pose: Pose) -> dict[str, Any]:
    """Return a pose as a move stores it."""
    values = {name: round(value, 7) for name, value in pose.values.items() if value}
    return values | {"tweaks": {name: list(turn) for name, turn in pose.tweaks.items()}}
