"""Writing a body's planned motion as a few key poses, in an action or in a layer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...rig.anatomy.body.table import PARENTS, UP
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.animation import destination
from ...rig.blender.animation.clips import Clip, is_still
from ...rig.blender.animation.fcurves import KeyChannel, Name, Track, among
from ...rig.blender.animation.ownership import LEAD, OwnKeys, claimed, own_keys
from ...rig.blender.body.control_bones import ControlBone
from ...rig.blender.body.sampling import BodyFrames
from ...rig.blender.scene import frames_per_second
from ...rig.kinematics.channels import SCALE
from ...rig.kinematics.transforms import Array, Indices, inverse, nearest_rotation, transform_points
from ...rig.motion.control_keys import IK_START, ControlMotion, Pin
from ...rig.motion.key_poses import SampledMotion, choose_frames, fitted, span_errors, worst_error
from ...rig.motion.layering import REGIONS, columns_in, layered_motions
from ...rig.motion.throw.footwork import pivots_of
from .edits import unedited_rows
from .shot import Room, Shot

# By eye. Lengths are in body space.
_PEELING, _PEELED = 0.11, 0.015
"""Whole frames cannot start or end a step at once. So a foot peels off the floor for these seconds
round it, towards this height, and its curves round the corner in the air."""
_PLANTED, _CLEAR, _LIFTED = 0.0012, 0.004, np.array([2, 2, 0.2])
"""A foot's ball may miss by the first, and above the second by these shares of its height too."""
_ROLLING = 4.0
"""How many times more its ankle may miss."""
_FINGERS = 0.12
"""The radians by which a finger may be off between two keys."""
_CORRECTIONS, _ENDS_OFF, _JOINTS_OFF = 3, 0.001, 0.02
"""How often a rig of constraints is corrected at most, and the misses at which that ends."""
_WORSE = 1.5
"""Edited key poses keep their frames, unless new frames would follow so many times better."""


@dataclass(frozen=True, eq=False)
class PlannedMotion:
    """A body's motion at some of the scene's frames."""

    frames: Array
    values: Array
    """(frames, values) in body space. Only those of its ``regions`` count."""
    weights: Array
    """How far it has taken over from what plays without it, from 0 to 1."""
    regions: frozenset[str]
    returns: bool
    """Whether it ends in what plays without it."""


@dataclass(frozen=True, eq=False)
class Reduction:
    """Which of a motion's frames may be key poses."""

    most: int | None
    """None keys them all."""
    moment: float
    """The arrival or the release, where the keys have the motion exactly."""
    allowed: Array
    needed: Sequence[float] = ()
    fingers: Array | None = None
    """(frames, channels) that will be keyed on the same frames."""
    planted: Sequence[str] = field(default_factory=tuple)
    """The sides whose feet must not slide while they are down."""


class Posed:
    """A planned motion on the controls of a body."""

    def __init__(self, shot: Shot, motion: PlannedMotion) -> None:
        self.shot, self.motion, self.model = shot, motion, shot.model
        self.base = shot.sampler.base(motion.frames)
        (self.chain, self._bases), self.controls = (
            shot.sampler.chain(self.base),
            shot.poser.layout.controls,
        )
        self.scales = self.base.rows[..., SCALE]
        below, own = shot.sampler.values(self.base), columns_in(shot.model, motion.regions)
        self.after = below.copy()
        self.after[:, own] = motion.values[:, own]
        # A planner may start a little off the pose that it was given, as when it plants the feet.
        gaps = (self.after - below)[[0, -1 if motion.returns else 0]]
        shares = (motion.frames - motion.frames[0]) / np.ptp(motion.frames)
        self.before = below + gaps[0] + shares[:, None] * (gaps[1] - gaps[0])

    @cached_property
    def motions(self) -> Array:
        """The (frames, segments, 4, 4) motions that the body is to show, in body space."""
        values, motion = (self.before, self.after), self.motion
        return layered_motions(
            self.model, self.base.motions, values, motion.regions, motion.weights
        )

    @cached_property
    def goals(self) -> Array:
        """The (frames, controls, 4, 4) matrices of the controls, in the armature's space."""
        poser, place = self.shot.poser, self.base.place[:, None]
        now, then = (poser.untwisted(each, self.controls) for each in (self.after, self.before))
        shown = inverse(self.base.motions[:, poser.segments])
        moved = self.motions[:, poser.segments] @ now @ inverse(then) @ shown
        return np.asarray(place @ moved @ inverse(place) @ self.base.zeros @ self._bases)

    @cached_property
    def turns(self) -> NDArray[np.bool_]:
        """Which controls take part."""
        return controls_for(self.shot, self.motion.regions) & self.base.in_use.any(axis=0)

    def solved(self) -> tuple[Array, Array]:
        """Return the controls' (frames, controls, 10) channels with the move, and their matrices."""
        rows = self.base.rows.copy()
        rows[..., SCALE] = self.scales
        moves = np.array([each.moves for each in self.controls])
        return self.chain.solved(self.goals, rows, self._bases, self.turns, moves)

    def reached(self, segment: str) -> Array:
        """Return a segment's (frames, 4, 4) motions as the controls will really make them."""
        motions = self.motions[:, self.model.skeleton.index[segment]]
        if self.shot.poser.layout.is_driven:
            return motions
        lineage = [each.name for each in self.model.skeleton.lineage(segment)]
        own = [n for n, each in enumerate(self.controls) if each.segment in lineage]
        last, place = (
            max(own, key=lambda n: lineage.index(self.controls[n].segment)),
            self.base.place,
        )
        slip = self.solved()[1][:, last] @ inverse(self.goals[:, last])
        return np.asarray(inverse(place) @ slip @ place @ motions)

    def pins(self, sides: Sequence[str]) -> list[Pin]:
        """Return the ball and the ankle of some feet, which count for more the lower they are."""
        model, found, fading = self.model, [], 1 - self.motion.weights[:, None]
        planned, below = model.motions(self.after), model.motions(self.before)
        seconds = self.motion.frames / frames_per_second()
        nearness = np.maximum(1 - np.abs(seconds[:, None] - seconds) / _PEELING, 0) ** 2
        for side in sides:
            foot, ball = model.skeleton.index[f"foot.{side}"], pivots_of(model)[SIDES.index(side)]
            heights = transform_points(planned[:, foot], ball)[:, 2]
            heights = np.maximum(heights - max(heights.min(), ball[2]), 0)
            peeled = (np.minimum(heights, _PEELED) * nearness).max(axis=1)
            lifts, heights = (
                np.maximum(peeled - heights, 0)[:, None] * UP,
                np.maximum(heights, peeled),
            )
            allowed = _PLANTED + np.maximum(heights[:, None] - _CLEAR, 0) * _LIFTED
            weights = inverse(self.base.place)[:, :3, :3] / allowed[:, :, None]
            for point, share in ((ball, 1.0), (model.points[f"foot.{side}"], _ROLLING)):
                own, shown, then, ours = (
                    transform_points(each[:, foot], point)
                    for each in (planned, self.base.motions, below, self.motions)
                )
                places = transform_points(self.base.place, own + lifts + fading * (shown - then))
                ours = transform_points(self.base.place, ours)
                for number, control in enumerate(self.controls):
                    if control.segment == f"foot.{side}" and self.turns[number]:
                        offsets = transform_points(inverse(self.goals[:, number]), ours)
                        found.append(Pin(number, places, weights / share, offsets))
        return found

    def correct(self, kept: Indices, seen: BodyFrames) -> bool:
        """Learn from the key poses as they play what the rig's constraints do to its controls.

        Return whether the body is so far from its motion there that it has to be keyed again.
        """
        model, frames, _ = self.model, self.motion.frames, self.goals
        ends = [f"{kind}.{side}" for kind in ("hand", "foot") for side in SIDES]
        gaps = [model.located(seen.motions, n) - model.located(self.motions[kept], n) for n in ends]
        turns = np.abs(seen.motions - self.motions[kept])[..., :3, :3].max(axis=(0, 2, 3))
        is_twisted = [name.startswith("forearm") for name in PARENTS]
        if np.abs(gaps).max() < _ENDS_OFF and turns[np.logical_not(is_twisted)].max() < _JOINTS_OFF:
            return False
        shares = np.array([np.interp(frames, frames[kept], each) for each in np.eye(len(kept))]).T
        changes = inverse(self.chain.links[kept]) @ self.shot.sampler.chain(seen)[0].links
        is_changed = np.abs(changes - np.eye(4)).max(axis=(0, 2, 3)) > 1e-5
        changes = np.tensordot(shares, changes[:, is_changed], 1)
        sizes = np.linalg.norm(changes[:, :, :3, :3], axis=2).mean(axis=2)
        changes[..., :3, :3] = nearest_rotation(changes[..., :3, :3]) * sizes[..., None, None]
        self.chain.links[:, is_changed] = self.chain.links[:, is_changed] @ changes
        self.scales = self.scales.copy()
        for number, control in enumerate(self.controls):
            if control.shrinks and self.turns[number]:
                due, has = (
                    self._limb_length(control, m) for m in (self.motions[kept], seen.motions)
                )
                self.scales[:, number] *= (shares @ (due / has))[:, None]
        return True

    def _limb_length(self, control: ControlBone, motions: Array) -> Array:
        skeleton = self.model.skeleton
        first = skeleton.index[control.segment]
        heads = [self.model.located(motions, each.name) for each in skeleton.segments[first:][:3]]
        return np.asarray(np.linalg.norm(np.diff(heads, axis=0), axis=2).sum(axis=0))


def controls_for(shot: Shot, regions: frozenset[str]) -> NDArray[np.bool_]:
    """Return which controls a move of some regions may key.

    One that carries a leg is left alone with the legs, as a Biped's first spine bone or Rigify's
    torso does. Keys on the legs could undo its motion only at the key poses.
    """
    moved = {name for each in regions for name in REGIONS[each]}
    for name, parent in PARENTS.items():
        moved |= {name} if parent in moved else set()
    controls, leaders = shot.poser.layout.controls, shot.poser.leaders
    taken = {name for each in regions for name in REGIONS[each]}
    found = np.array([c.segment in taken or (c.segment in moved and c.moves) for c in controls])
    for number, control in enumerate(controls):
        if "legs" not in regions and control.segment in REGIONS["legs"]:
            while (number := leaders[number]) >= 0:
                found[number] = False
        elif control.moves and leaders[number] >= 0:
            found[number] |= found[leaders[number]]
    if shot.poser.layout.is_driven:  # Constraints may turn a head or an arm that is to stay.
        found |= [each.segment in moved - taken for each in controls]
    return found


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
    exact = [0, int(np.abs(frames - reduction.moment).argmin()), len(frames) - 1]
    pins, kept = posed.pins(reduction.planted), None
    for rounds_left in reversed(range(1 + _CORRECTIONS * shot.poser.layout.is_driven)):
        controls = writer.control_motion()
        channels = writer.channels_for(controls)
        sampled = controls.sampled(channels, from_rest=writer.is_from_rest)
        pinned = controls.pinned(channels, pins)
        if kept is None:
            error = span_errors(_with_fingers(sampled, reduction.fingers), pinned)
            kept = _key_frames(shot, error, frames, reduction, exact)
        poses = fitted(sampled, kept, exact, pinned)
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
        if not (rounds_left and posed.correct(kept, shot.sampler.read(poses.frames))):
            break
    assert kept is not None
    edited = shot.edits.applied(tracks, times)
    written = writer.write(edited) if shot.edits else written
    fields = {"side": "Body", "move": shot.name, "joins": True}
    rows = unedited_rows(writer.clip, tracks, edited, written)
    return shot.edit.record(writer.clip, fields, rows), frames[kept]


def _with_fingers(sampled: SampledMotion, fingers: Array | None) -> SampledMotion:
    if fingers is None:
        return sampled
    slopes = np.gradient(fingers, sampled.frames, axis=0)
    return replace(
        sampled,
        values=np.hstack([sampled.values, fingers]),
        slopes=np.hstack([sampled.slopes, slopes]),
        weights=np.append(sampled.weights, np.full(fingers.shape[1], 1 / _FINGERS)),
    )


def _key_frames(
    shot: Shot,
    error: Callable[[int, int], float],
    frames: Array,
    reduction: Reduction,
    exact: Sequence[int],
) -> Indices:
    """Return the samples that become key poses. Those that the user has edited are among them."""
    allowed = np.flatnonzero(among(frames, reduction.allowed))

    def nearest(wanted: Sequence[float] | Array) -> set[int]:
        return {int(allowed[np.abs(frames[allowed] - each).argmin()]) for each in wanted}

    if reduction.most is None:
        return np.union1d(allowed, exact)
    earlier, edited = shot.edits.frames((frames[0], reduction.moment, frames[-1]))
    needed = sorted({*exact, *nearest(reduction.needed), *nearest(edited)})
    kept = choose_frames(error, allowed.tolist(), needed, reduction.most)
    same = sorted({*exact, *nearest(earlier)})
    if shot.edits and worst_error(error, same) <= _WORSE * max(
        worst_error(error, kept.tolist()), 1
    ):
        return np.array(same)
    return kept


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
