"""The small motion of living fingers, made from the motion of their wrist.

The body barely predicts the fingers, so this matches their amount and their spectrum, not any one
take. It adds a curl that all fingers share, each finger's own motion with which it drags its
neighbours, and a lag behind the wrist. The noise runs on a clock that slows when the wrist does, so
the fingers change on a gesture's stroke and keep their shape between strokes.

Samples are evenly spaced, times are seconds, lengths are the metres of a hand that is 0.19 long,
and the result is radians. The figures of real fingers are in docs/figures.md.
"""

from dataclasses import dataclass
from math import ceil, erf, pi, radians

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...anatomy.hand.controls import CONTROLS, FINGERS
from ...kinematics.transforms import Array, smoothstep

# Measured on captured people, unless they are by eye.
_SWINGING = (0.0, 0.5, 1.0, 1.6, 3.0), (1.2, 1.35, 1.45, 3.2, 4.2)
"""The degrees of a joint's deviation at some speeds of an arm that only hangs or swings."""
_GESTURING, _HALF_SPEED = 9.8, 0.07
"""The degrees that it nears while the arm gestures, and the speed at which it is halfway there."""
_PACE, _IDLE = ((0.06, 0.25), (0.15, 0.9)), radians(1.2)
"""The rate of the noise's clock at some speeds. Noise of the last size never slows down."""
_WIDTHS, _SHARES = (0.4, 0.09), (0.52, 0.48)
"""The noise is white noise under Gaussians of these seconds, with these shares of its power."""
_SHARED, _FANNED, _OWN = 0.78, 0.11, 0.13
"""The power of a finger's noise that all share, that fans them out, and that is its own."""
_DRAG = np.array(
    [[1, 0.16, 0.09, 0.05], [0.11, 1, 0.29, 0.06], [0.04, 0.08, 1, 0.12], [0.04, 0.04, 0.23, 1]]
)
"""The travel of each finger when a row's is asked for (Ninapro DB1, Atzori et al. 2014)."""
_FLEX, _CURL = 0.85, 0.85
"""The size of a knuckle's noise, and of what a middle joint adds to its habit."""
_LAG, _MOST_LAG = radians(2) / 9.81, radians(6)
"""Radians for each m/s^2 across the palm, and by eye the most."""

# By eye.
_LAG_WIDTH, _LAG_DELAY, _FOLLOWS = 0.04, 0.04, (0.9, 0.97, 1.03, 1.1)
"""The seconds by which the lag is blurred and is late, and each finger's share of it."""
_THUMB = {"thumb_oppose": (0.2, 0.2), "thumb_flex": (0.3, 0.25), "thumb_tip": (0.4, 0.3)}
"""The shares that each of these takes of the shared curl, and of the thumb's own noise."""
_SPLAY = {"index": 0.2, "ring": 0.12, "little": 0.3}
"""How far a finger spreads as it opens."""
_HANGING, _HANGING_IN_STRIDE = (0.74, 0.87), (0.1, 0.4)
"""The sines below the horizontal between which a hand comes to hang."""
_WALKING, _RUNNING, _STRIDE = (0.6, 1.4), (3.3, 4.2), 1.6
"""The speeds of one foot against the other at which those set in, and that over the body's."""
_RUNNING_HAND, _BOUNCE = (1.1, 1.5), (2.0, 4.0)
"""The speeds and the m/s^2 up and down at which a hand that is on its way becomes a runner's."""
_MOOD, _STROKE = 0.6, 0.08
"""The seconds over which the wrist's speed sets the noise's size, and its pace."""
_CUT = 20.0
"""A wrist that is faster has been cut to another place."""
_FADE = 0.35
_LONG_CYCLE, _REPEATED = 2.0, 0.2
"""A cycle of fewer seconds cannot hold slow motion, and so repeats only this much of its noise."""
_BRIEF = 1.0
"""Noise that has fewer seconds is smaller, since it would be too quick."""
_NOISES, _NOISE_RATE = 13, 60


@dataclass(frozen=True, eq=False)
class WristMotion:
    """How a hand is carried."""

    step: float
    """The seconds between samples."""
    places: Array
    """(samples, 3), of the wrist. Z is up."""
    distal: Array
    """(samples, 3), the way along the hand."""
    dorsal: Array
    stride: Array
    """(samples,), the speed of one foot against the other, or zero."""
    is_closed: bool
    """Whether the last sample leads on to the second, as in a loop."""
    seams: Array
    """The times from the first sample at which a cycle starts anew, or none. They reach past both
    ends, and at each of them life is the same."""

    @property
    def times(self) -> Array:
        """Those of the samples."""
        return np.arange(len(self.places)) * self.step

    def padded(self, values: Array, reach: int) -> Array:
        """Return (samples,) values with more at each end: mirrored, or those of the loop."""
        if self.is_closed:
            return np.pad(values[:-1], (reach, reach + 1), mode="wrap")
        return np.pad(values, reach, mode="symmetric")

    def blurred(self, values: Array, seconds: float, delay: float = 0.0) -> Array:
        """Return (samples,) values under a Gaussian."""
        reach = ceil((3 * seconds + delay) / self.step)
        offsets = np.arange(-reach, reach + 1) * self.step - delay
        kernel = np.exp(-0.5 * (offsets / seconds) ** 2)
        return np.convolve(self.padded(values, reach), kernel / kernel.sum(), "valid")

    def rates(self, values: Array) -> Array:
        """Return the change a second of (samples, parts) values."""
        return self.between(np.diff(values, axis=0) / self.step)

    def between(self, steps: Array) -> Array:
        """Return at each sample the mean of the (samples - 1, parts) steps beside it."""
        ends = (steps[-1:], steps[:1]) if self.is_closed else (steps[:1], steps[-1:])
        every = np.vstack([ends[0], steps, ends[1]])
        return np.asarray((every[:-1] + every[1:]) / 2)


def life_offsets(wrist: WristMotion, seed: int) -> tuple[Array, Array]:
    """Return the (samples, CONTROLS) angles to add to a pose, and the (samples,) size of those.

    They are zero at both ends.
    """
    velocity = _velocity(wrist, wrist.places)
    speed = np.linalg.norm(velocity, axis=1)
    size = _size(wrist, velocity, speed)
    pace = np.maximum(np.interp(wrist.blurred(speed, _STROKE), *_PACE), _IDLE / size)
    clock = np.append(0, np.cumsum(pace[1:] + pace[:-1]) / 2) * wrist.step
    fade = np.ones(len(size)) if wrist.is_closed else _gate(wrist.times, wrist.times[[0, -1]])
    noise = _noise(wrist, clock, size * fade, np.random.default_rng(seed))
    return _on_controls(noise, _lag(wrist) * fade), size


def _velocity(wrist: WristMotion, places: Array) -> Array:
    steps = np.diff(places, axis=0) / wrist.step
    is_real = np.linalg.norm(steps, axis=1) < _CUT
    kept = np.flatnonzero(is_real)
    if not len(kept):
        return np.zeros_like(places)
    every = np.arange(len(steps))
    return wrist.between(np.column_stack([np.interp(every, kept, each[kept]) for each in steps.T]))


def _size(wrist: WristMotion, velocity: Array, speed: Array) -> Array:
    """Return a joint's deviation. A runner's wrist is the fastest, yet a talker's fingers are."""
    stride, droop = wrist.blurred(wrist.stride, _MOOD), -wrist.distal[:, 2]
    reach = ceil(_MOOD / wrist.step)
    least_droop = sliding_window_view(wrist.padded(droop, reach), 2 * reach + 1).min(axis=1)
    travel = np.hypot(*(wrist.blurred(each, _MOOD) for each in velocity.T[:2]))
    usual = wrist.blurred(speed, _MOOD)
    bounce = wrist.blurred(np.abs(wrist.rates(velocity)[:, 2]), _MOOD)
    hand = np.maximum(travel, usual * smoothstep(*_WALKING, stride))
    is_walking = smoothstep(*_WALKING, np.maximum(stride, _STRIDE * travel))
    is_swinging = np.maximum.reduce(
        [
            smoothstep(*_HANGING, least_droop),
            smoothstep(*_HANGING_IN_STRIDE, droop) * is_walking,
            smoothstep(*_RUNNING, stride),
            smoothstep(*_RUNNING_HAND, hand) * smoothstep(*_BOUNCE, bounce),
        ]
    )
    least = np.interp(usual, *_SWINGING)
    gesture = (wrist.blurred(speed * (1 - is_swinging), _MOOD) / _HALF_SPEED) ** 2
    return np.asarray(np.radians(least + (_GESTURING - least) * gesture / (1 + gesture)))


def _lag(wrist: WristMotion) -> Array:
    """Return the flexion by which the fingers are left behind, which is zero at each seam."""
    velocity = _velocity(wrist, wrist.places + 0.12 * wrist.distal)
    across = (wrist.rates(velocity) * wrist.dorsal).sum(axis=1)
    lag = _MOST_LAG * np.tanh(wrist.blurred(across, _LAG_WIDTH, _LAG_DELAY) * _LAG / _MOST_LAG)
    times = wrist.times
    seams = wrist.seams[(wrist.seams > -1e-6) & (wrist.seams < times[-1] + 1e-6)]
    at_seams = np.interp(times, seams, np.interp(seams, times, lag)) if len(seams) else 0
    return np.asarray(lag - at_seams)


def _gate(times: Array, zeros: Array, fade: float = _FADE) -> Array:
    """Return what eases from 1 to 0 at each of some times."""
    after = zeros[1:-1].searchsorted(times) + 1
    nearest = np.minimum(times - zeros[after - 1], zeros[after] - times)
    return smoothstep(0, min(fade, 0.28 * np.diff(zeros).min()), nearest)


def _noise(wrist: WristMotion, clock: Array, size: Array, random: np.random.Generator) -> Array:
    """Return (samples, noises) that have nothing to do with each other, of about some size."""
    times, seams = wrist.times, wrist.seams
    if not len(seams):
        noise = _looped(clock / clock[-1], clock[-1], random)
        seconds = times[-1]
    else:
        seconds, pace = seams[1] - seams[0], clock[-1] / times[-1]
        beyond = seams - np.clip(seams, 0, times[-1])
        starts = np.interp(seams, times, clock) + pace * beyond
        noise = _looped(np.interp(clock, starts, np.arange(len(seams))), seconds * pace, random)
        if seconds < _LONG_CYCLE and times[-1] > 1.5 * seconds:
            slow = _looped(clock / clock[-1], clock[-1] * 0.25, random)
            noise = _REPEATED * noise + slow * _gate(times, seams)[:, None]
            seconds = times[-1]
    noise = noise * size[:, None]
    # Few strokes would leave the size to chance, and so to the seed.
    found = np.maximum(noise.std(axis=0), 1e-9)
    gains = np.clip(np.sqrt(np.mean(size**2)) / found, 0.6, 1.8)
    return np.asarray(noise * gains * min(seconds / _BRIEF, 1))


def _looped(phases: Array, seconds: float, random: np.random.Generator) -> Array:
    """Return (phases, noises) of deviation 1, which repeat and are zero at each whole phase.

    Each harmonic has the power of its band and a random phase, so every seed has the same spectrum.
    """
    count = 2 * max(ceil(seconds * _NOISE_RATE / 2), 32)
    edges = np.append(0, np.arange(1.5, count // 2)) / seconds
    below = [[erf(2 * pi * width * each) for width in _WIDTHS] for each in edges.tolist()]
    sizes = np.sqrt(np.maximum(np.diff(np.dot(below, _SHARES)), 0))
    # Drawn a harmonic at a time, so that a slightly longer range keeps its slow ones.
    turns = np.random.default_rng(random.integers(2**32)).random((len(sizes), _NOISES))
    harmonics = sizes[:, None] * np.exp(2j * pi * turns)
    noise = np.fft.irfft(np.vstack([np.zeros(_NOISES), harmonics]), count, axis=0)
    shared = noise[:, :1]
    noise[:, 1:] -= shared * (shared * noise[:, 1:]).sum(axis=0) / (shared**2).sum()
    noise /= noise.std(axis=0)
    start = int((noise**2 @ np.append(_NOISES, np.ones(_NOISES - 1))).argmin())
    noise = np.roll(noise, -start, axis=0) - noise[start]
    grid = np.arange(count) / count
    return np.column_stack([np.interp(phases, grid, each, period=1) for each in noise.T])


def _on_controls(noise: Array, lag: Array) -> Array:
    fan = np.linspace(-1, 1, len(FINGERS))
    mixing = np.vstack([np.full(4, _SHARED**0.5), fan * _FANNED**0.5, _DRAG * _OWN**0.5])
    mixing /= np.linalg.norm(mixing, axis=0)
    flexes = _FLEX * noise[:, :6] @ mixing + np.outer(lag, _FOLLOWS)
    curls = _CURL * noise[:, 6:12] @ mixing
    columns = {
        name: shared * (noise[:, 0] + lag) + own * noise[:, 12]
        for name, (shared, own) in _THUMB.items()
    }
    for finger, flex, curl in zip(FINGERS, flexes.T, curls.T, strict=True):
        columns |= {f"{finger}_flex": flex, f"{finger}_curl": curl}
        if finger in _SPLAY:  # Never towards a neighbour.
            opening = np.maximum(-flex, 0.1 * flex)
            columns[f"{finger}_spread"] = _SPLAY[finger] * opening**2 / (opening + radians(4))
    return np.column_stack([columns.get(name, np.zeros(len(lag))) for name in CONTROLS])
