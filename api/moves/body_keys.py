"""Writing a body's planned motion as a few key poses, in an action or in a layer."""

from collections.abc import Mapping
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from ...rig.blender.animation import destination
from ...rig.blender.animation.clips import Clip, is_still
from ...rig.blender.animation.fcurves import KeyChannel, Name, Track, among
from ...rig.blender.animation.ownership import LEAD, OwnKeys, claimed, own_keys
from ...rig.kinematics.transforms import Array
from ...rig.motion.control_keys import IK_START, ControlMotion, foot_slide
from .edits import unedited_rows
from .posed import PlannedMotion, Posed
from .reduction import Reduction, reduced
from .shot import Room, Shot

_CORRECTIONS, _SETTLED = 3, 0.002
"""The most corrections of a rig of constraints, and the size of one that is the last. By eye."""


def key_body(
    shot: Shot,
    motion: PlannedMotion,
    reduction: Reduction,
    room: Room,
    switches: Mapping[KeyChannel, float] | None = None,
) -> tuple[OwnKeys, Array]:
    """Key a motion, and return its keys and the frames of its key poses.

    ``switches`` are channels that take other values from the second key pose to the last.
    """
    posed, frames = Posed(shot, motion), motion.frames
    writer = _Writer(shot, room, posed)
    times = frames[0], reduction.moment, frames[-1]
    pins, choice = posed.pins(reduction.planted), None
    slide_of = partial(foot_slide, pins, place=posed.base.place)
    correction = inf if shot.poser.layout.is_driven else 0.0
    for rounds_left in reversed(range(1 + _CORRECTIONS)):
        controls = writer.control_motion()
        channels = writer.channels_for(controls)
        sampled = controls.sampled(channels, from_rest=writer.is_from_rest)
        pinned = controls.pinned(channels, pins)
        if choice is None:
            choice, poses = reduced(sampled, pinned, reduction, shot.edits, slide_of)
        else:
            poses = choice.fitted(sampled, pinned)
        keyed = (shot.sampler.channels[n][place] for n, place in np.argwhere(channels))
        tracks = [
            Track(channel, poses.frames, values, slopes)
            for channel, values, slopes in zip(keyed, poses.values.T, poses.slopes.T, strict=True)
            if channel
        ]
        tracks += [writer.switched(*each, poses.frames) for each in (switches or {}).items()]
        if not tracks:
            raise shot.error(
                f"The {shot.kind.lower()} would move nothing: the body is there already"
            )
        written = writer.write(tracks)
        if not rounds_left or correction < _SETTLED:
            break
        correction = posed.correct(choice.kept, shot.sampler.read(poses.frames))
    edited = shot.edits.applied(tracks, times)
    written = writer.write(edited) if shot.edits else written
    fields = {"side": "Body", "move": shot.name, "joins": True}
    rows = unedited_rows(writer.clip, tracks, edited, written)
    return shot.edit.record(writer.clip, fields, rows), poses.frames


class _Writer:
    """Puts tracks where a ``Room`` says, each time in place of those it put there before."""

    def __init__(self, shot: Shot, room: Room, posed: Posed) -> None:
        self._shot, self._room, self._posed = shot, room, posed
        self._clip, self._written = room.clip, dict[Name, Array]()
        is_overriding = "legs" in posed.motion.regions and not shot.is_idle(posed.base)
        self.blend = "COMBINE" if room.is_layer and not is_overriding else "REPLACE"
        """A few keys cannot cancel a walk, so a move that takes the legs from one replaces it."""
        self.is_from_rest = not is_overriding

    @property
    def clip(self) -> Clip:
        assert self._clip is not None
        return self._clip

    def control_motion(self) -> ControlMotion:
        posed = self._posed
        segments = [IK_START if each.shrinks else each.segment for each in posed.controls]
        size = float(np.linalg.norm(posed.base.place[0, :3, 0]))
        frames, below = posed.motion.frames, posed.base.rows
        return ControlMotion(
            posed.chain, frames, below, posed.solved()[0], self.blend == "COMBINE", segments, size
        )

    def channels_for(self, controls: ControlMotion) -> NDArray[np.bool_]:
        """Return the channels that change, and those that keys round the move would make drift."""
        channels, clip, owner = controls.changed.copy(), self._room.clip, self._shot.rig
        curves = {} if clip is None or clip.is_layer else clip.playing()
        span = clip.to_action(controls.frames[[0, -1]]) if clip else controls.frames
        for number, row in enumerate(
            self._shot.sampler.channels if curves or self._shot.edits else ()
        ):
            for place, name in ((n, each.name) for n, each in enumerate(row) if each):
                drifts = name in curves and self._posed.turns[number] and name not in self._written
                drifts = drifts and not is_still(curves[name], span[0], span[-1])
                channels[number, place] |= drifts or (owner, name) in self._shot.edits.offsets
        return channels

    def switched(self, channel: KeyChannel, value: float, frames: Array) -> Track:
        values = np.array([0, value - channel.read(), 0])
        values += channel.default if self.blend == "COMBINE" else channel.read()
        return Track(channel, frames[[0, 1, -1]], values, np.full(3, np.nan))

    def write(self, tracks: list[Track]) -> dict[Name, Array]:
        shot, motion, clip = self._shot, self._posed.motion, self._clip
        if clip:
            ours = claimed(each for each in own_keys(clip) if each.owner != LEAD)
            first, last = motion.frames[[0, -1]].tolist()
            gone = destination.keys_within(
                clip, {each.channel.name for each in tracks}, first, last
            )
            for name, rows in self._written.items():
                times = rows[:, 0][~among(rows[:, 0], ours.get(name, rows[:0, 0]))]
                gone[name] = np.union1d(gone.get(name, ()), times)
            shot.edit.remove_keys(clip, gone)
        if self._room.is_layer:
            self._clip, self._written = destination.write_layer(
                shot.edit, shot.title, tracks, self.blend, stays=not motion.returns, clip=clip
            )
        else:
            self._written = destination.write_covered(shot.edit, self.clip, tracks, shot.title)
        return self._written
