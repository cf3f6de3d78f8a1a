"""Keeping fingertips on their places while the wrist moves. The method is our own.

At each sample, within the joints' ranges, it minimises the sum of the squares of:

- each pinned tip's miss, and with less weight how far its pad rolls beyond a millimetre;
- each joint's change from the starting shape, and each offset's, so that the habit is kept;
- how unevenly a digit's last two joints bend, and how far a finger's last bends backwards;
- each overlap of two digits' collision spheres, beyond what they started with.

The result is smoothed in time and solved again near to that. Tweaks take part only for a digit that
would miss without them, and a free digit only if a pinned one runs into it.

Values are (samples, channels) radians: all controls, and then three angles for each joint that can
be tweaked, as its bone has them. Points are in the hand model's space, scaled to hand millimetres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import radians

import numpy as np

from ...anatomy.hand.collision_spheres import collision_spheres_of
from ...anatomy.hand.controls import JOINTS
from ...anatomy.hand.grip_style import HAND_MM
from ...anatomy.hand.model import HandModel
from ...anatomy.hand.pose import digit_of
from ...kinematics.constraints import Habit
from ...kinematics.transforms import Array, Indices, crossed, rotation_about, transform_points, unit
from ..least_squares import solve
from .controls import control_limits
from .fingertips import pad_of

# Tuning, by eye. Weights are for a hand millimetre, or for a radian.
_TIP, _PAD, _APART = 6.0, 1.3, 1.5
_JOINT, _HABIT, _TWEAK, _FREE, _STEADY = 4.0, 3.0, 25.0, 14.0, 8.0
"""A pinned digit's joints, offsets and tweaks; a free digit's joints; and the smoothed motion."""
_EVEN, _BACKWARDS = {"thumb": (2.5, 0.7), "finger": (2.0, 0.35)}, 12.0
"""The weight of uneven bending, with the last joint's share of the one before; and of reversing."""
_ROLL, _FAR_ROLL = 0.7, 4.5
"""How far a pad rolls freely, and how much further until its pull weakens."""
_MOST_TWEAK = radians(12)
_MISSED, _GIVE, _PRESSED, _NEAR = 0.35, 1.0, 0.8, 7.0
"""The miss that calls for tweaks, how far flesh gives, the overlap beyond that which moves a free
digit, and the gap within which two spheres are watched."""
_BLUR = 1.5
"""The frames over which the motion is smoothed."""
_TOLERANCE, _STEPS, _NUDGE = 0.02, 30, 1e-5


@dataclass(frozen=True, eq=False)
class Posed:
    """A hand at some samples."""

    motions: Array
    """(samples, segments, 4, 4)"""
    twists: Array
    """(samples, 6, hinges): each hinge's direction, and the velocity that it gives the origin."""


class Fingers:
    """A hand's points as a function of its controls and tweaks, for many samples at once."""

    def __init__(self, model: HandModel) -> None:
        self.model = replace(model, table=model.table.without_motors())
        self.mechanism, self.scale = self.model.mechanism, HAND_MM / model.table.length
        skeleton = self.skeleton = self.mechanism.skeleton
        self.controls = list(self.mechanism.controls)
        tweaks = [(name, n) for name in JOINTS if name in skeleton.index for n in range(3)]
        self.channels = [*((name, 0) for name in self.controls), *tweaks]
        """The control or the joint of each column of values, and the index of its angle."""
        owners = [each.name for each in skeleton.segments for _ in each.axes]
        owners += [name for name, _ in tweaks]
        lines = ({each.name for each in skeleton.lineage(s.name)} for s in skeleton.segments)
        self.moved = np.array([[name in line for name in owners] for line in lines], dtype=float)
        """(segments, hinges): 1 where an axis, or a tweak's angle, moves a segment."""

    def hinges(self, values: Array) -> Array:
        """Return the (..., hinges) angles of the axes and then of the tweaks."""
        count = len(self.controls)
        return np.concatenate([self.mechanism.angles(values[..., :count]), values[..., count:]], -1)

    def posed(self, values: Array) -> Posed:
        """Return the hand at some values."""
        angles, skeleton = self.hinges(values), self.skeleton
        motions = np.empty((len(values), len(skeleton.segments), 4, 4))
        twists, shift = np.zeros((len(values), 6, angles.shape[1])), len(skeleton.axes)

        def note(hinge: int, motion: Array, direction: Array, pivot: Array) -> None:
            twists[:, :3, hinge] = turned = motion[:, :3, :3] @ direction
            twists[:, 3:, hinge] = crossed(transform_points(motion, pivot) * self.scale, turned)

        for number, segment in enumerate(skeleton.segments):
            motion = np.tile(np.eye(4), (len(values), 1, 1))
            if segment.parent:
                motion = motions[:, skeleton.index[segment.parent]]
            for axis in segment.axes:
                angle = angles[:, skeleton.columns[axis.name]]
                pivot = np.where(angle[:, None] > 0, axis.flexion_pivot, axis.extension_pivot)
                note(skeleton.columns[axis.name], motion, axis.direction, pivot)
                motion = motion @ axis.motion(angle)
            for index in (2, 1, 0) if segment.name in JOINTS else ():
                hinge = shift + self.channels.index((segment.name, index)) - len(self.controls)
                note(hinge, motion, segment.rest[:3, index], segment.head)
                if angles[:, hinge].any():
                    turn = rotation_about(segment.head, segment.rest[:3, index], angles[:, hinge])
                    motion = motion @ turn
            motions[:, number] = motion
        motions[..., :3, 3] *= self.scale
        return Posed(motions, twists)

    def tips(self, digits: Sequence[str]) -> tuple[Indices, Array]:
        """Return the segments of some digits' tips and then of their pads, and those at rest."""
        lasts = [self.model.last_segment(each) for each in digits]
        pads = [pad_of(self.model, each)[1][0, :3] for each in digits]
        segments = np.array([self.skeleton.index[each.name] for each in lasts] * 2)
        return segments, np.array([*(each.tail for each in lasts), *pads]) * self.scale

    def points(self, posed: Posed, segments: Indices, rest: Array) -> tuple[Array, Array]:
        """Return (samples, n, 3) points, and their (samples, 3 * n, hinges) Jacobian."""
        places = transform_points(posed.motions[:, segments], rest)
        ways = np.broadcast_to(np.eye(3), (*places.shape, 3))
        wrenches = np.concatenate([crossed(places[:, :, None], ways), ways], axis=3)
        speeds = wrenches.reshape(len(places), -1, 6) @ posed.twists
        return places, speeds * np.repeat(self.moved[segments], 3, axis=0)

    def linearised(
        self, values: Array, columns: Indices, digits: Sequence[str]
    ) -> tuple[Array, Array]:
        """Return (samples, 3 * digits) tips, and their derivative by some columns of the values."""
        (segments, rest), count = self.tips(digits), len(digits)
        places, speeds = self.points(self.posed(values), segments[:count], rest[:count])
        nudges = _NUDGE * np.eye(values.shape[1])[columns, None]
        rates = (self.hinges(values + nudges) - self.hinges(values - nudges)) / (2 * _NUDGE)
        return places.reshape(len(values), -1), speeds @ rates.transpose(1, 2, 0)


@dataclass(frozen=True, eq=False)
class Held:
    """What pinning some fingertips came to."""

    values: Array
    columns: Indices
    """The channels that take part."""
    misses: Array
    """(samples, digits): of the tips."""
    overlaps: Array
    """(samples,): how much deeper one digit lies in another than it would without the pin."""
    crossing: Sequence[tuple[str, str]]
    """Those two digits, at each sample."""


def hold_tips(
    fingers: Fingers, digits: Sequence[str], frames: Array, played: Array, goals: Array
) -> Held:
    """Return the values that keep some digits' tips and pads on (samples, 2 * digits, 3) goals.

    The pinned digits start as the first row of ``played`` has them, and the others go on as it has.
    """
    usual = played.copy()
    own = [n for n, name in enumerate(fingers.controls) if digit_of(name) in digits]
    usual[:, own] = usual[0, own]
    problem = _Problem(fingers, digits, usual, goals)
    held = problem.solved(own, usual)
    if held.overlaps.max() > _PRESSED:
        met = {d for n in np.flatnonzero(held.overlaps > _PRESSED) for d in held.crossing[n]}
        own = [n for n, name in enumerate(fingers.controls) if digit_of(name) in {*digits, *met}]
        held = problem.solved(own, held.values)
    missed = [d for d, m in zip(digits, held.misses.T, strict=True) if m.max() > _MISSED]
    if missed:
        roots = [fingers.model.digit(d).segments[d != "thumb"] for d in missed]
        own += [fingers.channels.index((n, i)) for n in roots if n in JOINTS for i in (0, 2)]
        held = problem.solved(own, held.values)
        if held.misses.max() > _MISSED:  # A digit may be caught on the wrong side of a fold.
            bent = held.values.copy()
            stuck = [n for n, name in enumerate(fingers.controls) if digit_of(name) in missed]
            bent[:, stuck] = control_limits(fingers.model, fingers.controls).mean(axis=0)[stuck]
            other = problem.solved(own, bent)
            held = other if other.misses.max() < held.misses.max() - _MISSED else held
    smooth = _blurred(frames, held.values - usual) + usual
    return problem.solved(own, smooth, steady=smooth)


def _blurred(frames: Array, values: Array) -> Array:
    """Smooth some values in time. Mirroring them about both ends keeps those, and their slopes."""
    step = float(np.ptp(frames)) / (len(frames) - 1)
    reach = min(int(3 * _BLUR / step), len(frames) - 1)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * step / _BLUR) ** 2)
    padded = np.pad(values, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.column_stack([np.convolve(each, kernel / kernel.sum(), "valid") for each in padded.T])


def _rolling(misses: Array) -> tuple[Array, Array]:
    """Return what counts of some pads' (..., 3) misses, and its (..., 3, 3) derivative by those."""
    lengths = np.linalg.norm(misses, axis=-1, keepdims=True) + 1e-9
    ways, beyond = misses / lengths, np.maximum(lengths - _ROLL, 0)
    root = np.sqrt(1 + beyond / _FAR_ROLL)
    counted, slope = beyond / root, (beyond > 0) * (1 + root**-2) / (2 * root)
    along = ways[..., None] * ways[..., None, :]
    return ways * counted, slope[..., None] * along + (counted / lengths)[..., None] * (
        np.eye(3) - along
    )


class _Problem:
    """The unknown of an offset is its joint's own angle, so that every range is a plain bound."""

    def __init__(self, fingers: Fingers, digits: Sequence[str], usual: Array, goals: Array) -> None:
        self._fingers, self._digits, self._usual, self._goals = fingers, digits, usual, goals
        mechanism, count = fingers.mechanism, len(fingers.controls)
        habits = [rule for rule in mechanism.rules if isinstance(rule, Habit)]
        self._offsets = [fingers.controls.index(rule.control) for rule in habits]
        self._axes = [fingers.skeleton.columns[rule.axis] for rule in habits]
        self._limits = np.hstack(
            [
                control_limits(fingers.model, fingers.controls),
                [usual[:, count:].min(0) - _MOST_TWEAK, usual[:, count:].max(0) + _MOST_TWEAK],
            ]
        )
        for column, axis in zip(self._offsets, habits, strict=True):
            ends = fingers.skeleton.axes[axis.axis]
            self._limits[:, column] = ends.low, ends.high
        self._tips = fingers.tips(digits)
        spheres = collision_spheres_of(fingers.model)
        is_own = np.isin(spheres.pair_digits, digits).any(axis=0)
        self._pairs = np.array(spheres.pairs)[:, is_own]
        self._pair_digits = np.array(spheres.pair_digits)[:, is_own]
        self._segments = np.array(spheres.segment_numbers)
        self._centres = spheres.centres * (fingers.model.sign, 1, 1) * fingers.scale
        apart = np.linalg.norm(self._between(fingers.posed(usual), self._pairs)[1], axis=2)
        touching = spheres.radii[self._pairs].sum(axis=0) * fingers.scale
        self._least = np.minimum(apart, touching) - _GIVE

    def _between(self, posed: Posed, pairs: Indices) -> tuple[Array, Array]:
        centres = transform_points(posed.motions[:, self._segments], self._centres)
        return centres[:, pairs[0]], centres[:, pairs[0]] - centres[:, pairs[1]] + 1e-9

    def _spare(self, posed: Posed) -> Array:
        return np.asarray(
            np.linalg.norm(self._between(posed, self._pairs)[1], axis=2) - self._least
        )

    def _joints(self, values: Array) -> Array:
        joints = values.copy()
        joints[:, self._offsets] = self._fingers.hinges(values)[:, self._axes]
        return joints

    def _values(self, joints: Array) -> Array:
        values = joints.copy()
        values[..., self._offsets] = 0
        habits = self._fingers.hinges(values)[..., self._axes]
        values[..., self._offsets] = joints[..., self._offsets] - habits
        return values

    def _bends(self) -> tuple[Array, list[int], Array]:
        """Return how hinges make each digit's bend uneven, and the fingers' last with its zero."""
        fingers, rows = (
            self._fingers,
            {each.name: each for each in self._fingers.model.table.segments},
        )
        uneven, lasts, zeros = np.zeros((len(self._digits), fingers.moved.shape[1])), [], []
        for row, digit in zip(uneven, self._digits, strict=True):
            names = fingers.model.digit(digit).segments[1:]
            axes = [axis for name in names for axis in rows[name].axes if axis.turn == "x"]
            columns = [fingers.skeleton.columns[each.name] for each in axes]
            weight, share = _EVEN["thumb" if digit == "thumb" else "finger"]
            if len(axes) > 1 + (digit != "thumb"):
                row[columns[-2:]] = -weight * share, weight
            if axes and digit != "thumb":
                lasts.append(columns[-1])
                zeros.append(-axes[-1].neutral)
        return uneven, lasts, np.array(zeros)

    def solved(self, columns: list[int], start: Array, steady: Array | None = None) -> Held:
        """Solve for some channels, from some values. The others stay as usual."""
        fingers, values = self._fingers, start
        posed = fingers.posed(values)
        near = (self._spare(posed) < _NEAR).any(axis=0)
        for _ in range(2):
            values = self._minimised(columns, values, np.flatnonzero(near), steady)
            spare = self._spare(posed := fingers.posed(values))
            if not (spare[:, ~near] < 0).any():
                break
            near |= (spare < _NEAR).any(axis=0)
        tips = transform_points(posed.motions[:, self._tips[0]], self._tips[1])
        misses = np.linalg.norm(tips - self._goals, axis=2)[:, : len(self._digits)]
        crossing = [(a, b) for a, b in self._pair_digits[:, spare.argmin(axis=1)].T.tolist()]
        return Held(values, np.array(columns), misses, -spare.min(axis=1), crossing)

    def _minimised(
        self, columns: list[int], start: Array, near: Indices, steady: Array | None
    ) -> Array:
        fingers, usual, pairs = self._fingers, self._joints(self._usual), self._pairs[:, near]
        is_pinned = np.array([digit_of(fingers.channels[n][0]) in self._digits for n in columns])
        stays = np.where(is_pinned, _JOINT, _FREE)
        stays[np.array(columns) >= len(fingers.controls)] = _TWEAK
        rests = usual[:, columns]
        if steady is not None:
            rests = rests * stays**2 + self._joints(steady)[:, columns] * _STEADY**2
            stays = np.hypot(stays, _STEADY)
            rests = rests / stays**2
        offsets = [n for n in self._offsets if n in columns]
        count, (uneven, lasts, straight) = len(self._digits), self._bends()
        first_bends = fingers.hinges(self._usual[:1])
        straight = np.minimum(straight, first_bends[0, lasts])
        moved = fingers.moved[self._segments[pairs[0]]] - fingers.moved[self._segments[pairs[1]]]
        low, high = self._limits[:, columns]

        def residuals(unknowns: Array, rows: Indices) -> tuple[Array, Array]:
            steps = np.where(unknowns > (low + high) / 2, -_NUDGE, _NUDGE)
            joints = np.tile(usual[rows], (1 + len(columns), 1, 1))
            joints[..., columns] = unknowns
            joints[1 + np.arange(len(columns)), :, columns] += steps.T
            hinges = fingers.hinges(values := self._values(joints))
            rates, changes = (
                (each[1:] - each[0]).transpose(1, 2, 0) / steps[:, None]
                for each in (hinges, values[..., offsets])
            )
            posed = fingers.posed(values[0])
            places, speeds = fingers.points(posed, *self._tips)
            centres, apart = self._between(posed, pairs)
            spare, ways = np.linalg.norm(apart, axis=2) - self._least[rows][:, near], unit(apart)
            parting = np.concatenate([crossed(centres, ways), ways], axis=2) @ posed.twists * moved
            misses, speeds = places - self._goals[rows], speeds @ rates
            rolls, by_miss = _rolling(misses[:, count:])
            rolling = by_miss @ speeds[:, 3 * count :].reshape(len(rows), count, 3, -1)
            back = np.minimum(hinges[0][:, lasts] - straight, 0)
            found = [
                misses[:, :count].reshape(len(rows), -1) * _TIP,
                rolls.reshape(len(rows), -1) * _PAD,
                (hinges[0] - first_bends) @ uneven.T,
                back * _BACKWARDS,
                np.minimum(spare, 0) * _APART,
                (values[0] - self._usual[rows])[:, offsets] * _HABIT,
                (unknowns - rests[rows]) * stays,
            ]
            jacobians = [
                speeds[:, : 3 * count] * _TIP,
                rolling.reshape(len(rows), 3 * count, -1) * _PAD,
                uneven @ rates,
                rates[:, lasts] * (back < 0)[..., None] * _BACKWARDS,
                parting * (spare < 0)[..., None] * _APART @ rates,
                changes * _HABIT,
                np.tile(np.diag(stays), (len(rows), 1, 1)),
            ]
            return np.hstack(found), np.hstack(jacobians)

        first = self._joints(start)[:, columns]
        usual[:, columns] = solve(residuals, first, low, high, tolerance=_TOLERANCE, steps=_STEPS)
        values = self._usual.copy()
        values[:, columns] = self._values(usual)[:, columns]
        return values
