"""Time warps from the seconds of a throw to the seconds of each half of its style.

The phases are those of Fradet et al., section 3.3: cocking, swing and deceleration for the upper
body, and the previous and the last step for the lower. Their section 5.2 lets each phase have its
own duration. Scaling each alone would make speeds jump, so we join them by one monotone cubic
Hermite spline, whose rate at the release is the tempo.

All times are seconds from the release, in (n,) arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...kinematics.curve import hermite
from ...kinematics.transforms import Array
from .style import PHASES, Half

# Tuning, by eye unless a source is given.
_WHIP, _SLOWED = 0.4, 1.3
"""The share of a phase next to the release that keeps the tempo, if slowed by this factor."""
_SLOWEST_DECELERATION = 2
"""The deceleration is stretched by at most this many times as much as the swing."""
_STEEPEST = 2.8
"""Against a phase's mean rate. Beyond 3, a cubic would run backwards."""


@dataclass(frozen=True, eq=False)
class Clock:
    """Maps seconds from the release to a style's own. Its rate never jumps, so no speed does."""

    seconds: Array
    own: Array
    rates: Array
    events: Array
    """The ends of the phases, in seconds."""

    def __call__(self, seconds: Array) -> Array:
        return hermite(self.seconds, self.own, self.rates, seconds)


def upper_clock(upper: Half, durations: Mapping[str, float], tempo: float, pace: float) -> Clock:
    """Return the arm's clock, which runs at ``tempo`` at the release.

    A phase that has no duration takes ``pace`` times its own, but the swing keeps the tempo.
    """
    scales = pace, 1 / tempo, min(pace, _SLOWEST_DECELERATION / tempo)
    cocking, swing, after = _lengths(upper, "upper", durations, scales)
    events = np.array([-swing - cocking, -swing, 0, after])
    knots = dict(zip(upper.events, events, strict=True))
    for own in upper.events[1::2]:
        if knots[own] / own > _SLOWED / tempo:
            knots[_WHIP * own] = _WHIP * own / tempo
    return _clock(upper, knots, events, pace, tempo)


def lower_clock(
    lower: Half,
    arm: Clock,
    durations: Mapping[str, float],
    paces: tuple[float, float],
    delay: float,
) -> Clock:
    """Return the legs' clock. ``paces`` are those of the steps and of the last phase.

    A foot that strikes before the release does so at its share of the swing, so that the hips stay
    ahead of the arm. A release during the last phase keeps its share of that.
    """
    previous, last = _lengths(lower, "lower", durations, paces)
    _, lift, strike = lower.events
    end = strike * last / (strike - lift)
    if strike < 0:
        end = float(np.interp(strike, arm.own, arm.seconds))
    events = np.array([end - last - previous, end - last, end])
    knots = dict(zip(lower.events, events, strict=True)) | ({0.0: 0.0} if strike < 0 else {})
    clock = _clock(lower, knots, events, paces[0], float(arm.rates[arm.own == 0][0]))
    return Clock(clock.seconds - delay, clock.own, clock.rates, events - delay)


def _lengths(
    half: Half, kind: str, durations: Mapping[str, float], scales: tuple[float, ...]
) -> list[float]:
    own = np.diff(half.events) * scales
    return [durations.get(name, each) for name, each in zip(PHASES[kind], own, strict=True)]


def _clock(
    half: Half, knots: Mapping[float, float], events: Array, pace: float, tempo: float
) -> Clock:
    first, last = min(knots), max(knots)
    start, end = min(half.span[0], first - 1e-3), max(half.span[1], last + 1e-3)
    ends = {start: knots[first] - pace * (first - start), end: knots[last] + pace * (end - last)}
    own, seconds = np.array(sorted({**knots, **ends}.items())).T
    means = np.diff(own) / np.diff(seconds)
    before, after = np.append(means[0], means), np.append(means, means[-1])
    rates = np.where(own == 0, tempo, 2 / (1 / before + 1 / after))
    return Clock(seconds, own, np.minimum(rates, _STEEPEST * np.minimum(before, after)), events)
