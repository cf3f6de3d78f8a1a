"""A body's planned motion on the controls of its rig, over what those play without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...rig.anatomy.body.table import UP
from ...rig.anatomy.hand.model import SIDES
from ...rig.blender.body.closed_loop import control_corrections
from ...rig.blender.body.control_bones import ControlBone
from ...rig.blender.body.sampling import BodyFrames
from ...rig.blender.scene import frames_per_second
from ...rig.kinematics.channels import ROTATION, SCALE
from ...rig.kinematics.transforms import Array, Indices, inverse, nearest_rotation, transform_points
from ...rig.motion.control_keys import Pin
from ...rig.motion.layering import REGIONS, columns_in, layered_motions, moved_segments
from ...rig.motion.throw.footwork import pivots_of
from .shot import Shot

# By eye. Lengths are in body space.
_PEELING, _PEELED = 0.11, 0.015
"""Whole frames cannot start or end a step at once. So a foot peels off the floor for these seconds
round it, towards this height, and its curves round the corner in the air."""
_PLANTED, _CLEAR, _LIFTED = 0.0012, 0.004, np.array([2, 2, 0.2])
"""A foot's ball may miss by the first, and above the second by these shares of its height too."""
_ROLLING = 4.0
"""How many times more its ankle may miss."""
_HAND_PINS = np.array([(0, 0, 0.08), (0, 0.06, -0.04), (0, -0.06, -0.04)])
"""From the middle of the fingers."""
_LIMB, _STRETCH_LEFT = 0.7, 0.05
"""The length of a limb, and the share of its stretch that one correction leaves."""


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
    leaves: Array | None = None
    """The (controls, 10) channels that it starts from, if not those that play without it."""
    replaces: bool = False
    """Whether a layer takes the place of what plays below it, and does not add to that."""
    holds: bool = False
    """Whether a layer keeps its last pose even though it returns, as it does to an earlier one."""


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
        self._offsets: Array | None = None
        below, own = shot.sampler.values(self.base), columns_in(shot.model, motion.regions)
        self.after = below.copy()
        self.after[:, own] = motion.values[:, own]
        # A planner may start a little off the pose that it was given, as when it plants the feet.
        gaps = (self.after - below)[[0, -1 if motion.returns else 0]]
        gaps[0] *= motion.leaves is None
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
        """Return the controls' channels with the move, and the matrices that those give."""
        rows = self.base.rows.copy()
        rows[..., SCALE] = self.scales
        moves = np.array([each.moves for each in self.controls])
        goals = self.goals if self._offsets is None else self.goals @ self._offsets
        rows, matrices = self.chain.solved(goals, rows, self._bases, self.turns, moves)
        points = [number for number, each in enumerate(self.controls) if each.is_point]
        rows[:, points, ROTATION] = self.base.rows[:, points, ROTATION]
        if self.motion.replaces:  # Its first keys must be just what has played until then.
            first = self.base.rows[0] if self.motion.leaves is None else self.motion.leaves
            fading = 1 - np.abs(self.motion.weights - self.motion.weights[0])
            rows[:, self.turns] += fading[:, None, None] * self._gap(first, rows[0])
        return rows, matrices

    def _gap(self, rows: Array, other: Array) -> Array:
        """Return the difference of the channels that take part. A quaternion has two signs."""
        rows, modes = rows.copy(), np.array(self.chain.modes)
        is_flipped = (rows[:, ROTATION] * other[:, ROTATION]).sum(axis=1) < 0
        rows[is_flipped & (modes == "QUATERNION"), ROTATION] *= -1
        return np.asarray((rows - other)[self.turns])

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
        model, frames, found = self.model, self.motion.frames, []
        planned, seconds = model.motions(self.after), frames / frames_per_second()
        nearness = np.maximum(1 - np.abs(seconds[:, None] - seconds) / _PEELING, 0) ** 2
        # Where the plan starts or ends a little off the feet that play, it joins them.
        ends = np.where((frames > frames.mean()) & self.motion.returns, -1, 0)
        fading = 1 - self.motion.weights[:, None]
        for side in sides:
            foot, ball = model.skeleton.index[f"foot.{side}"], pivots_of(model)[SIDES.index(side)]
            path = transform_points(planned[:, foot], ball)[:, 2]
            path = np.maximum(path - max(path.min(), ball[2]), 0)
            heights = np.maximum(path, (np.minimum(path, _PEELED) * nearness).max(axis=1))
            allowed = _PLANTED + np.maximum(heights[:, None] - _CLEAR, 0) * _LIFTED
            weights = inverse(self.base.place)[:, :3, :3] / allowed[:, :, None]
            is_held = any(c.is_point and c.segment == f"foot.{side}" for c in self.controls)
            ankle = model.points[f"foot.{side}"], 1.0 if is_held else _ROLLING
            for point, share in ((ball, 1.0), ankle):
                own, ours = (transform_points(m[:, foot], point) for m in (planned, self.motions))
                own += (heights - path)[:, None] * UP + fading * (ours - own)[ends]
                places, ours = (transform_points(self.base.place, each) for each in (own, ours))
                for number, control in enumerate(self.controls):
                    if control.segment != f"foot.{side}" or not self.turns[number]:
                        continue
                    if control.is_point and point is not ball:  # It cannot roll the foot.
                        origins = self.goals[:, number, :3, 3] + places - ours
                        found.append(Pin(number, origins, weights, np.zeros(ours.shape)))
                    elif not control.is_point:
                        offsets = transform_points(inverse(self.goals[:, number]), ours)
                        above = heights if point is ball else None
                        found.append(Pin(number, places, weights / share, offsets, above))
        return found

    def hand_pins(self, tolerances: Mapping[str, Array]) -> list[Pin]:
        """Return three points of some hands, which may each stray so far at each frame."""
        found, place = [], self.base.place
        matrices = self.solved()[1] if tolerances else self.goals
        for number, control in enumerate(self.controls):
            if control.segment in tolerances and self.turns[number] and not control.is_point:
                hand = self.model.skeleton[control.segment]
                motions = place @ self.motions[:, self.model.skeleton.index[control.segment]]
                weights = inverse(place)[:, :3, :3] / tolerances[control.segment][:, None, None]
                for point in hand.point(0.7) + _HAND_PINS:
                    own = transform_points(inverse(self.goals[:, number]) @ motions, point)
                    found.append(
                        Pin(number, transform_points(matrices[:, number], own), weights, own)
                    )
        return found

    def correct(self, kept: Indices, seen: BodyFrames) -> float:
        """Learn from the key poses as they play what the rig's constraints do to its controls.

        Return about how far that has moved a hand or a foot, or stretched a limb, in body space.
        """
        frames, stretch = self.motion.frames, 0.0
        shares = np.array([np.interp(frames, frames[kept], each) for each in np.eye(len(kept))]).T
        changes = inverse(self.chain.links[kept]) @ self.shot.sampler.chain(seen)[0].links
        slips = np.abs(changes - np.eye(4))[..., :3, :3].max(axis=(0, 2, 3))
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
                stretch = max(stretch, float(np.abs(due - has).max()))
        if self.shot.poser.layout.is_tried:
            return float(slips[self.turns].max(initial=0) * _LIMB)
        ends = [n for n, c in enumerate(self.controls) if c.segment.startswith(("hand", "foot"))]
        leading = [up for n in ends if self.turns[n] for up in self.chain.lineage(n)]
        return max(stretch * _STRETCH_LEFT, slips[leading].max(initial=0) * _LIMB)

    def aim(self, frame: float, seen: BodyFrames) -> float:
        """Correct the limbs for what a control rig shows at a frame where the keys are exact.

        The correction fades in and out with the move. Return the worst miss, in body space.
        """
        frames, model = self.motion.frames, self.model
        at = int(np.abs(frames - frame).argmin())
        change = control_corrections(self.shot.poser, self.motions[at], seen.motions[0])
        if self._offsets is None:
            self._offsets = np.tile(np.eye(4), (*self.goals.shape[:2], 1, 1))
        place, goals = self.base.place[at], self.goals[at] @ self._offsets[at]
        local = inverse(goals) @ place @ change @ inverse(place) @ goals
        weights = self.motion.weights
        shares = np.minimum(weights / max(weights[at], 1e-6), 1)[:, None, None, None]
        faded = np.eye(4) + shares * (local - np.eye(4))
        faded[..., :3, :3] = nearest_rotation(faded[..., :3, :3])
        self._offsets = self._offsets @ faded
        taken = {
            each.segment for each, turns in zip(self.controls, self.turns, strict=True) if turns
        }
        marks: list[str] = [
            name for name in ("hand.L", "hand.R", "foot.L", "foot.R") if name in taken
        ]
        marks += [f"fingertip{name[-2:]}" for name in marks if name.startswith("hand")]
        gaps = [
            model.located(self.motions[at], n) - model.located(seen.motions[0], n) for n in marks
        ]
        return float(np.linalg.norm(np.reshape(gaps, (-1, 3)), axis=1).max(initial=0))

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
    moved = moved_segments(regions)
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
