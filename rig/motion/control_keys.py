"""From a body's motion to key poses on the bones that an animator keys. The method is our own.

Each control goes wherever its segment goes, so whatever the rig or the clip has put between the two
is kept. Its channels are then either keyed as they are, or as the difference that a Combine strip
needs. A planted foot is pinned while they are fitted, since legs that are keyed by angles would let
it slide between the keys.

Lengths are in body space unless they are said to be in the armature's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..kinematics.channels import LOCATION, ROTATION, SCALE
from ..kinematics.controls import ControlChain, combined, difference, neutral
from ..kinematics.transforms import Array, inverse, transform_points
from .key_poses import Pins, SampledMotion

IK_START = "start"
"""Stands for the segment of a control that only tells an IK limb where to start looking."""

# Tuning, by eye.
_LEVERS = {"pelvis": 0.7, "thigh": 0.6, "shin": 0.35, "foot": 0.15, "toes": 0.06, "head": 0.15}
_LEVERS |= {"neck": 0.2, "clavicle": 0.5, "upper_arm": 0.6, "forearm": 0.35, "hand": 0.15}
_LEVERS[IK_START] = 0.05
_SPINE_LEVER = 0.5
"""How far from each joint the flesh lies whose error shows."""
_HIPS = 14.0
"""How many times more the place of the hips counts, since all else goes with it."""
_TOLERANCE = 0.02
"""The error of a pose between two keys that is worth no further key."""
FLAT = 2e-4
"""A channel that changes by fewer radians than this, or by less of a length, needs no keys."""
_STOPPED = "shin", "foot"
"""These joints work at the ends of their ranges, so their curves must not overshoot."""
_DOWN = 0.0015
"""A foot that is lower than this is on the floor."""
_STEP = 1e-5


@dataclass(frozen=True, eq=False)
class Pin:
    """A point that goes with a control, and where it has to be."""

    control: int
    places: Array
    """(frames, 3), in the armature's space."""
    weights: Array
    """(frames, 3, 3): from a miss in the armature's space to shares of what is allowed."""
    offsets: Array
    """(frames, 3): the point in the control's own space."""
    heights: Array | None = None
    """(frames,): how far its places are above the floor, if it is the ball of a foot."""


def foot_slide(pins: Sequence[Pin], misses: Array, place: Array) -> float:
    """Return how much further than planned the ball of a foot moves while it is down, or sinks.

    ``misses`` are the pins' weighted ones, and ``place`` leads from body space to the armature's.
    """
    worst, to_body = 0.0, inverse(place)
    for pin, weighted in zip(pins, misses.reshape(len(misses), -1, 3).swapaxes(0, 1), strict=True):
        if pin.heights is not None:
            miss = np.linalg.solve(pin.weights, weighted[..., None])[..., 0]
            planned, path = (transform_points(to_body, pin.places + each) for each in (0, miss))
            heights = pin.heights + (path - planned)[:, 2]
            is_down, worst = heights < _DOWN, max(worst, -heights.min())
            for run in np.split(np.arange(len(path)), np.flatnonzero(np.diff(is_down)) + 1):
                if is_down[run[0]] and len(meant := run[pin.heights[run] < _DOWN]) > 2:
                    spans = [np.linalg.norm(np.ptp(p, axis=0)) for p in (path[run], planned[meant])]
                    worst = max(worst, float(spans[0] - spans[1] * (spans[1] > 2 * _DOWN)))
    return worst


@dataclass(frozen=True, eq=False)
class ControlMotion:
    """What some controls have to do, over what they do without the move."""

    chain: ControlChain
    frames: Array
    below: Array
    """(frames, controls, 10): their channels without the move."""
    wanted: Array
    """The same with it."""
    is_difference: bool
    """Whether the keys are for a Combine strip."""
    segments: Sequence[str]
    size: float
    """The armature's units in one of body space."""
    units: Array | float = 1.0
    """(controls,): the armature's units in one of each control's location, if it is an object."""

    @cached_property
    def keyed(self) -> Array:
        """(frames, controls, 10): what the curves have to read."""
        if not self.is_difference:
            return self.wanted
        modes = enumerate(self.chain.modes)
        return np.stack([difference(m, self.below[:, n], self.wanted[:, n]) for n, m in modes], 1)

    @cached_property
    def changed(self) -> NDArray[np.bool_]:
        """(controls, 10): the channels that would not read so without keys."""
        without = np.array([*map(neutral, self.chain.modes)]) if self.is_difference else self.below
        gaps = np.abs(self.keyed - without).max(axis=0)
        gaps[:, LOCATION] *= np.reshape(self.units, (-1, 1)) / self.size
        return np.asarray(gaps > FLAT)

    def sampled(self, channels: NDArray[np.bool_], *, from_rest: bool) -> SampledMotion:
        """Return the motion of the channels that a mask chooses, which may start and end level."""
        values = self.keyed[:, channels]
        slopes = np.gradient(values, self.frames, axis=0)
        slopes[[0, -1]] *= not from_rest
        levers = np.ones(channels.shape)
        for row, segment, mode in zip(levers, self.segments, self.chain.modes, strict=True):
            lever = _LEVERS.get(segment.partition(".")[0], _SPINE_LEVER)
            row[LOCATION], row[SCALE] = (_HIPS if segment == "pelvis" else 1) / self.size, lever
            row[ROTATION] = lever * (2 if mode == "QUATERNION" else 1)
        levers[:, LOCATION] *= np.reshape(self.units, (-1, 1))
        return SampledMotion(self.frames, values, slopes, levers[channels] / _TOLERANCE)

    def pinned(self, channels: NDArray[np.bool_], pins: Sequence[Pin]) -> Pins | None:
        """Return the misses of some pins, as a function of the channels that a mask chooses."""
        lineages = [self.chain.lineage(each.control) for each in pins]
        controls = sorted({number for each in lineages for number in each})
        places = np.argwhere(channels)
        own = np.flatnonzero(np.isin(places[:, 0], controls))
        if not len(own):
            return None

        weights = np.stack([each.weights for each in pins], axis=1)

        def linearised(values: Array) -> tuple[Array, Array]:
            keyed = self.keyed.copy()
            keyed[:, channels] = values[:, : len(places)]
            matrices, zeros, nudged = np.zeros(self.chain.links.shape), {}, {}
            for number in controls:
                columns = places[own[places[own, 0] == number], 1]
                rows = np.tile(keyed[:, number], (1 + len(columns), 1, 1))
                rows[1 + np.arange(len(columns)), :, columns] += _STEP
                bases = self._bases(number, rows)
                zeros[number], nudged[number] = self.chain.zero(number, matrices), bases
                matrices[:, number] = zeros[number] @ bases[0]
            points = np.stack(
                [transform_points(matrices[:, p.control], p.offsets) for p in pins], 1
            )
            jacobian = np.zeros((*points.shape, len(own)))
            homogeneous = np.concatenate([points, np.ones((*points.shape[:2], 1))], axis=2)
            for number, bases in nudged.items():
                is_led = np.array([number in each for each in lineages])[:, None]
                carried = homogeneous * is_led
                for pin, line in enumerate(lineages if self.chain.hinges else ()):
                    after = line[line.index(number) + 1 :] if number in line else []
                    for hinge in [each for each in after if each in self.chain.hinges][:1]:
                        carried[:, pin] = matrices[:, hinge, :, 3]
                local = inverse(matrices[:, number]) @ carried.swapaxes(1, 2)
                moved = zeros[number][:, :3] @ (bases[1:] - bases[0]) @ local / _STEP
                jacobian[..., places[own, 0] == number] = moved.transpose(1, 3, 2, 0)
            misses = (points - np.stack([each.places for each in pins], axis=1))[..., None]
            count = len(values)
            return (weights @ misses).reshape(count, -1), (weights @ jacobian).reshape(
                count, -1, len(own)
            )

        values = self.keyed[:, channels][:, own]
        is_stopped = [self.segments[n].startswith(_STOPPED) for n in places[own, 0]]
        room = np.where(is_stopped, FLAT, np.inf)
        return Pins(
            own, np.array([values.min(axis=0) - room, values.max(axis=0) + room]), linearised
        )

    def _bases(self, number: int, keyed: Array) -> Array:
        """Return a control's (variants, frames, 4, 4) transforms, were its curves to read so."""
        rows = keyed.reshape(-1, 10)
        if self.is_difference:
            below = np.tile(self.below[:, number], (len(keyed), 1))
            rows = combined(self.chain.modes[number], below, rows)
        return self.chain.basis(number, rows).reshape(len(keyed), -1, 4, 4)
