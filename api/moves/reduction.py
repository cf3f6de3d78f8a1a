"""Choosing the key poses of a body's move: few, but never so few that its feet skate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...rig.blender.animation.fcurves import among
from ...rig.kinematics.transforms import Array, Indices
from ...rig.motion.key_poses import (
    KeyPoses,
    Pins,
    SampledMotion,
    choose_frames,
    fitted,
    span_errors,
    worst_error,
)
from .edits import Edits

# By eye.
_FINGERS = 0.12
"""The radians by which a finger may be off between two keys."""
_WORSE = 1.5
"""Edited key poses keep their frames, unless new frames would follow so many times better."""
_ATTEMPTS = (1, 1), (1, 0.3), (1, 0.12), (7 / 6, 0.25), (4 / 3, 0.25), (5 / 3, 0.3), (2.5, 0.5)
"""Until the feet hold: shares of the usual number of key poses, and weights of all else."""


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
    planted: Sequence[str] = ()
    """The sides whose feet must not slide while they are down."""
    slides: tuple[float, float] = 0.0, 0.0
    """In body space: how far they should slide at most, and how far before more poses are taken."""
    stops: Sequence[float] = ()
    """Further frames at which the keys have the motion exactly."""
    hands: Mapping[str, Array] = field(default_factory=dict)
    """For some hands' segments, how far each may stray from its way at each frame."""
    fineness: float = 1.0
    """How many times more closely than usual all joints are followed."""


@dataclass(frozen=True, eq=False)
class Choice:
    """The samples that become key poses, and how much all but the feet counted."""

    kept: Indices
    exact: Sequence[int]
    weight: float

    def fitted(self, sampled: SampledMotion, pins: Pins | None) -> KeyPoses:
        """Return the key poses of a motion on these samples."""
        weighted = replace(sampled, weights=sampled.weights * self.weight)
        return fitted(weighted, self.kept, self.exact, pins)


def reduced(
    sampled: SampledMotion,
    pins: Pins | None,
    reduction: Reduction,
    edits: Edits,
    slide_of: Callable[[Array], float],
) -> tuple[Choice, KeyPoses]:
    """Return the fewest key poses that follow a motion. Those that were edited are among them.

    ``slide_of`` says how far the feet slide, given the misses of the pins.
    """
    frames = sampled.frames
    exact = [int(np.abs(frames - each).argmin()) for each in (reduction.moment, *reduction.stops)]
    exact += [0, len(frames) - 1]
    allowed = np.flatnonzero(among(frames, reduction.allowed))
    if reduction.most is None:
        choice = Choice(np.union1d(allowed, exact), exact, 1.0)
        return choice, choice.fitted(sampled, pins)

    def nearest(wanted: Sequence[float] | Array) -> set[int]:
        return {int(allowed[np.abs(frames[allowed] - each).argmin()]) for each in wanted}

    earlier, edited = edits.frames((frames[0], reduction.moment, frames[-1]))
    needed = sorted({*exact, *nearest(reduction.needed), *nearest(edited)})
    same, whole = sorted({*exact, *nearest(earlier)}), _with_fingers(sampled, reduction.fingers)
    tried: list[tuple[float, Choice, KeyPoses]] = []
    for share, weight in ((share, each * reduction.fineness) for share, each in _ATTEMPTS):
        if share > 1 and min(each[0] for each in tried) < reduction.slides[1]:
            break
        error = span_errors(replace(whole, weights=whole.weights * weight), pins)
        kept = choose_frames(error, allowed.tolist(), needed, round(share * reduction.most))
        if edits and not share > len(same) / reduction.most >= 1:
            is_as_good = worst_error(error, same) <= _WORSE * max(
                worst_error(error, kept.tolist()), 1
            )
            kept = np.array(same) if is_as_good else kept
        choice = Choice(kept, exact, weight)
        poses = choice.fitted(sampled, pins)
        tried.append((0.0 if poses.misses is None else slide_of(poses.misses), choice, poses))
        if tried[-1][0] < reduction.slides[0]:
            break
    return min(tried, key=lambda each: each[0])[1:]


def _with_fingers(sampled: SampledMotion, fingers: Array | None) -> SampledMotion:
    if fingers is None:
        return sampled
    return replace(
        sampled,
        values=np.hstack([sampled.values, fingers]),
        slopes=np.hstack([sampled.slopes, np.gradient(fingers, sampled.frames, axis=0)]),
        weights=np.append(sampled.weights, np.full(fingers.shape[1], 1 / _FINGERS)),
    )
