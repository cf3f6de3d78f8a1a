"""Writing a body's planned motion as a few key poses, in an action or in a layer."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf

import bpy
import numpy as np
from numpy.typing import NDArray

from ...rig.blender.animation import destination, layers
from ...rig.blender.animation.clips import is_still
from ...rig.blender.animation.fcurves import KeyChannel, Name, Track, among
from ...rig.blender.animation.ownership import LEAD, OwnKeys, claimed, own_keys
from ...rig.blender.body.pose_checks import strains, tear_text, torn_bones
from ...rig.kinematics.channels import ROTATION
from ...rig.kinematics.transforms import Array
from ...rig.motion.control_keys import IK_START, ControlMotion, foot_slide
from .edits import unedited_rows
from .posed import PlannedMotion, Posed
from .reduction import Reduction, reduced
from .shot import Room, Shot

# By eye. Lengths are in body space.
_CORRECTIONS, _SETTLED = (3, 8), 0.002
"""The most corrections of a known rig and of a tried one, and the size of one that is the last."""
_ARRIVED, _AIMED = 0.01, 4.0
"""A tried rig's limbs are aimed once its controls are so near their goals, so many times finer."""
_CHECKED = 0.35, 0.7, 1, 1.4
"""The phases at which such a rig is checked for tears. A move arrives at 1, and ends at 2."""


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
    writer, layout = _Writer(shot, room, posed), shot.poser.layout
    times = frames[0], reduction.moment, frames[-1]
    pins, choice = posed.pins(reduction.planted), None
    before = _strains_before(shot, times)
    correction = inf if layout.is_driven else 0.0
    for rounds_left in reversed(range(1 + _CORRECTIONS[layout.is_tried])):
        controls = writer.control_motion()
        channels = writer.channels_for(controls)
        sampled = controls.sampled(channels, from_rest=writer.is_from_rest)
        every = [*pins, *posed.hand_pins(reduction.hands)]
        pinned, slide_of = (
            controls.pinned(channels, every),
            partial(foot_slide, every, place=posed.base.place),
        )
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
            raise shot.error(f"The {shot.label} would move nothing: the body is there already")
        writer.write(tracks)
        if not rounds_left or correction < _SETTLED:
            break
        seen = shot.sampler.read(poses.frames)
        correction = posed.correct(choice.kept, seen)
        if layout.is_tried and correction < _ARRIVED:
            moment = seen.at([np.abs(poses.frames - reduction.moment).argmin()])
            if max(correction, _AIMED * posed.aim(reduction.moment, moment)) < _SETTLED:
                break
        correction = inf if layout.is_tried else correction
    _check_whole(shot, before)
    return writer.recorded(tracks, shot.edits.applied(tracks, times)), poses.frames


def _strains_before(shot: Shot, times: Sequence[float]) -> dict[float, dict[str, float]]:
    """Return the frames at which a move is checked for tears, with how the body is there now."""
    layout = shot.poser.layout
    shares = _CHECKED if layout.is_tried else (1,) * layout.is_driven
    frames = dict.fromkeys(np.interp(shares, (0, 1, 2), times).tolist())
    return {frame: strains(shot.poser, shot.sampler.at(frame)) for frame in frames}


def _check_whole(shot: Shot, before: Mapping[float, Mapping[str, float]]) -> None:
    for frame, allowed in before.items():
        if torn := torn_bones(shot.poser, allowed, shot.sampler.at(frame)):
            text = tear_text(shot.poser, torn)
            raise shot.error(f"At frame {frame:.0f} the {shot.label} {text}")


class _Writer:
    """Puts tracks where a ``Room`` says, each time in place of those it put there before."""

    def __init__(self, shot: Shot, room: Room, posed: Posed) -> None:
        self._shot, self._room, self._posed = shot, room, posed
        self._clips = {each: shot.clip_for(each, room) for each in shot.poser.targets}
        self._clips[shot.rig] = room.clip
        self._written: dict[bpy.types.Object, dict[Name, Array]] = {}
        is_overriding = "legs" in posed.motion.regions and not shot.is_idle(posed.base)
        is_added = room.is_layer and not (is_overriding or posed.motion.replaces)
        self.blend = "COMBINE" if is_added else "REPLACE"
        """A few keys cannot cancel a walk, so a move that takes the legs from one replaces it."""
        self.is_from_rest = not is_overriding and posed.motion.leaves is None

    def control_motion(self) -> ControlMotion:
        posed = self._posed
        segments = [IK_START if c.shrinks or c.is_seed else c.segment for c in posed.controls]
        size = float(np.linalg.norm(posed.base.place[0, :3, 0]))
        units = np.linalg.norm(posed.base.zeros[0, :, :3, 0], axis=1)
        return ControlMotion(
            posed.chain,
            posed.motion.frames,
            posed.base.rows,
            posed.solved()[0],
            self.blend == "COMBINE",
            segments,
            size,
            np.where([bool(each.link) for each in posed.controls], units, 1.0),
        )

    def channels_for(self, controls: ControlMotion) -> NDArray[np.bool_]:
        """Return the channels that change, and those that keys round the move would make drift."""
        channels, shot = controls.changed.copy(), self._shot
        owners = [each.id_data for each in shot.sampler.bones]
        for owner, clip in self._clips.items():
            curves = {} if clip is None or clip.is_layer else clip.playing()
            span = clip.to_action(controls.frames[[0, -1]]) if clip else controls.frames
            written = self._written.get(owner, {})
            for number in (
                n for n, o in enumerate(owners) if o == owner and (curves or shot.edits)
            ):
                for place, each in enumerate(shot.sampler.channels[number]):
                    name = each.name if each else ("", 0)
                    drifts = name in curves and self._posed.turns[number] and name not in written
                    drifts = drifts and not is_still(curves[name], span[0], span[-1])
                    channels[number, place] |= drifts or (owner, name) in shot.edits.offsets
        own = np.flatnonzero([each == shot.rig for each in owners])
        if channels.any() and not channels[own].any():  # The armature's keys hold the request.
            channels[own[self._posed.turns[own].argmax()], ROTATION.start] = True
        return channels

    def switched(self, channel: KeyChannel, value: float, frames: Array) -> Track:
        values = np.array([0, value - channel.read(), 0])
        values += channel.default if self.blend == "COMBINE" else channel.read()
        return Track(channel, frames[[0, 1, -1]], values, np.full(3, np.nan))

    def write(self, tracks: Sequence[Track]) -> None:
        for owner in self._clips:
            if own := _tracks_of(owner, tracks):
                self._write_on(owner, own)
            elif (clip := self._clips[owner]) and owner in self._written:
                gone = {name: rows[:, 0] for name, rows in self._written.pop(owner).items()}
                self._shot.edit.remove_keys(clip, gone)
                layers.tidy(self._shot.edit, clip)

    def _write_on(self, owner: bpy.types.Object, tracks: Sequence[Track]) -> None:
        shot, motion, clip = self._shot, self._posed.motion, self._clips[owner]
        if clip:
            ours = claimed(each for each in own_keys(clip) if each.owner != LEAD)
            first, last = motion.frames[[0, -1]].tolist()
            gone = destination.keys_within(
                clip, {each.channel.name for each in tracks}, first, last
            )
            for name, rows in self._written.get(owner, {}).items():
                times = rows[:, 0][~among(rows[:, 0], ours.get(name, rows[:0, 0]))]
                gone[name] = np.union1d(gone.get(name, ()), times)
            shot.edit.remove_keys(clip, gone)
        if clip is None or self._room.is_layer:
            self._clips[owner], self._written[owner] = destination.write_layer(
                shot.edit,
                shot.title,
                tracks,
                self.blend,
                stays=motion.holds or not motion.returns,
                clip=clip,
            )
        else:
            self._written[owner] = destination.write_covered(shot.edit, clip, tracks, shot.title)

    def recorded(self, tracks: Sequence[Track], edited: Sequence[Track]) -> OwnKeys:
        """Put the user's edits on the keys, note whose they are, and return the armature's."""
        shot, found = self._shot, {}
        if shot.edits:
            self.write(edited)
        fields = {"side": "Body", "move": shot.name, "joins": True}
        for owner, written in self._written.items():
            clip = self._clips[owner]
            assert clip is not None
            rows = unedited_rows(
                clip, _tracks_of(owner, tracks), _tracks_of(owner, edited), written
            )
            marks: dict[str, bool] = (
                {"targets": True} if owner == shot.rig and len(self._written) > 1 else {}
            )
            found[owner] = shot.edit.record(clip, fields | marks, rows)
        return found[shot.rig]


def _tracks_of(owner: bpy.types.Object, tracks: Sequence[Track]) -> list[Track]:
    return [each for each in tracks if each.channel.owner.id_data == owner]
