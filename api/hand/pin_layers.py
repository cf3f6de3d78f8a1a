"""The strips of one pin. They lie above all that plays in its frames, and ease back into that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ...rig.blender.animation import destination, layers
from ...rig.blender.animation.clips import Clip
from ...rig.blender.animation.edit import AnimationEdit
from ...rig.blender.animation.fcurves import KeyChannel, Name, Track
from ...rig.blender.animation.ownership import OwnKeys
from ...rig.kinematics.transforms import Array
from ...rig.motion.key_poses import KeyPoses
from ..moves.edits import Edits, Times, unedited_rows

OWNER = "Pin"
"""Whose a pin's keys are. Were they a hand's, a later motion would take them away."""
_BESIDE = 0.05


@dataclass(frozen=True, eq=False)
class Layer:
    """The key poses of one strip while the pin holds."""

    title: str
    blend: str
    channels: Sequence[KeyChannel]
    poses: KeyPoses
    outside: Array
    """The (4, channels) values at which the strip would change nothing, ``beside`` the move."""
    group: str | None = None

    def tracks(self, times: Times) -> list[Track]:
        """Return its keys, with those at which it joins what plays without it."""
        frames, values, slopes = self.poses.frames, self.poses.values, self.poses.slopes
        rates = np.diff(self.outside, axis=0)[::2] / _BESIDE
        for frame, level, rate in zip(times[::2], self.outside[1:3], rates, strict=True):
            if not frames[0] <= frame <= frames[-1]:
                place = int(frames.searchsorted(frame))
                frames, values = np.insert(frames, place, frame), np.insert(values, place, level, 0)
                slopes = np.insert(slopes, place, rate, 0)
        columns = zip(self.channels, values.T, slopes.T, strict=True)
        return [Track(channel, frames, v, s, group=self.group) for channel, v, s in columns]


def beside(times: Times) -> Array:
    """Return two frames up to a move's first, and two from its last."""
    return np.array([times[0] - _BESIDE, times[0], times[2], times[2] + _BESIDE])


class Layers:
    """Writes a pin's layers, each in place of its last attempt."""

    def __init__(self, edit: AnimationEdit) -> None:
        self._edit = edit
        self._clips: dict[str, Clip] = {}
        self._tracks: dict[str, list[Track]] = {}
        self._written: dict[str, dict[Name, Array]] = {}

    def is_on(self, rig: bpy.types.Object) -> bool:
        """Whether an armature has any of the keys."""
        return any(self._clips[title].owner == rig for title in self._tracks)

    def write(self, layer: Layer, times: Times) -> None:
        """Key a layer, which may have no channels."""
        title = layer.title
        self._clear(title)
        if layer.channels:
            rig, tracks = layer.channels[0].owner.id_data, layer.tracks(times)
            if title not in self._clips:
                clip = layers.add_layer(self._edit, rig, title, layer.blend, tracks, times[1])
                self._clips[title] = clip
            self._put(title, tracks, layer.blend)

    def _put(self, title: str, tracks: list[Track], blend: str) -> None:
        self._tracks[title], clip = tracks, self._clips[title]
        _, self._written[title] = destination.write_layer(
            self._edit, title, tracks, blend, stays=False, clip=clip
        )

    def _clear(self, title: str) -> None:
        if self._tracks.pop(title, None):
            times = {name: rows[:, 0] for name, rows in self._written[title].items()}
            self._edit.remove_keys(self._clips[title], times)

    def record(self, name: str, edits: Edits, times: Times) -> list[OwnKeys]:
        """Add the user's edits, and note that the keys are a move's. The contact times them."""
        found, edits = [], replace(edits, delays=np.zeros(0))
        for title, clip in self._clips.items():
            if title not in self._tracks:
                layers.tidy(self._edit, clip)
                continue
            tracks, rows = self._tracks[title], self._written[title]
            if edits:
                self._clear(title)
                self._put(title, edited := edits.applied(tracks, times), clip.blend)
                rows = unedited_rows(clip, tracks, edited, self._written[title])
            layers.name_at_commit(self._edit, clip, title)
            found.append(self._edit.record(clip, {"side": OWNER, "move": name}, rows))
        return found
