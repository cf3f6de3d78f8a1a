"""What the user has changed in a move's keys, and adding that to the keys of its update.

Edits are placed by their phase, which is 0 at a move's first frame, 1 at its arrival or release,
and 2 at its last. So they stay where they belong when the move is retimed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import bpy
import numpy as np

from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.fcurves import Name, Track, among, key_at
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.blender.moves.record import BODY_KINDS, StoredMove
from ...rig.kinematics.transforms import Array

_PHASES = 0, 1, 2
_MOVED = 0.75
"""A pose that is fewer frames from its place was only snapped there, when the move was scaled."""

Times = Sequence[float]


@dataclass(frozen=True, eq=False)
class Edits:
    """The user's edits to one move."""

    offsets: Mapping[tuple[bpy.types.Object, Name], Array] = field(default_factory=dict)
    """For each edited curve, the (keys, 2) phases of its keys and what was added to each."""
    poses: Array = field(default_factory=lambda: np.zeros(0))
    """The phases of the key poses as they were written."""
    delays: Array = field(default_factory=lambda: np.zeros(0))
    """The frames by which each of those has been moved against the others."""
    easing: tuple[str, str] | None = None
    """The interpolation that all of a body's keys have been given, as for blocking in steps."""

    def __bool__(self) -> bool:
        return bool(self.offsets) or bool(self.delays.any()) or bool(self.easing)

    def frames(self, times: Times) -> tuple[Array, Array]:
        """Return the frames in a new move of all earlier key poses, and of the edited ones."""
        edited = [each[each[:, 1] != 0, 0] for each in self.offsets.values()]
        phases = np.concatenate([self.poses[self.delays != 0], *edited])
        every, own = (np.interp(each, _PHASES, times) for each in (self.poses, np.unique(phases)))
        return np.union1d(every, own), own

    def applied(self, tracks: Sequence[Track], times: Times) -> list[Track]:
        """Return the tracks of a new move, with the edits on them."""
        found = []
        for track in tracks:
            phases = _phases(track.frames, times)
            offsets = self.offsets.get((track.channel.owner.id_data, track.channel.name))
            if offsets is not None:
                added = np.interp(phases, offsets[:, 0], offsets[:, 1], left=0, right=0)
                track = replace(track, values=track.values + added)
            if self.delays.any():
                frames = track.frames + np.interp(phases, self.poses, self.delays).round()
                track = replace(track, frames=frames) if np.diff(frames).min() > 0.02 else track
            found.append(replace(track, easing=self.easing) if self.easing else track)
        return found


def edits_of(move: StoredMove) -> Edits:
    """Return what the user has done to a move's keys, apart from those of its prop."""
    if not move.is_whole:
        return Edits()
    offsets, then = {}, move.request["frames"]
    for own in move.parts():
        if (own.clip.owner.type == "ARMATURE" or own.owner == "Body") and own.written:
            origin, rate = own.entry["timing"]
            for name, rows in own.offsets().items():
                phases = _phases((rows[:, 0] - origin) / rate, then)
                offsets[own.clip.owner, name] = np.column_stack([phases, rows[:, 1]])
    written, present = move.main.timing
    poses = _phases(written, move.request["times"])
    delays = move.main.clip.to_scene(present) - np.interp(poses, _PHASES, move.times)
    is_inside = (poses > 0) & (np.arange(len(poses)) < len(poses) - 1)
    delays = np.where(is_inside & (np.abs(delays) > _MOVED), delays, 0)
    return Edits(offsets, poses, delays, _easing_of(move.main) if move.kind in BODY_KINDS else None)


def _easing_of(own: OwnKeys) -> tuple[str, str] | None:
    curves = own.clip.curves()
    keys = (key_at(curves[name], times[len(times) // 2]) for name, times in own.keys.items())
    found = {(key.interpolation, key.easing) for key in keys}
    return found.pop() if len(found) == 1 and ("BEZIER", "AUTO") not in found else None


def unedited_rows(
    clip: Clip, tracks: Sequence[Track], edited: Sequence[Track], written: Mapping[Name, Array]
) -> dict[Name, Array]:
    """Return the (keys, 3) rows to record for some keys: as they would be without the edits.

    The next update then finds the same edits again.
    """
    rows = {}
    for track, keyed in zip(tracks, edited, strict=True):
        own, name = track.retimed(*clip.timing()), track.channel.name
        slopes = np.zeros(len(own.frames)) if own.slopes is None else np.nan_to_num(own.slopes)
        points = np.column_stack([own.frames, own.values]).astype(np.float32)
        is_ours = among(keyed.retimed(*clip.timing()).frames, written[name][:, 0])
        rows[name] = np.column_stack([points, slopes])[is_ours]
    return rows


def _phases(frames: Array, times: Times) -> Array:
    """A move that stays ends at its arrival, and has no phases past 1."""
    count = 3 if times[2] > times[1] else 2
    return np.asarray(np.interp(frames, times[:count], _PHASES[:count]).round(6))
