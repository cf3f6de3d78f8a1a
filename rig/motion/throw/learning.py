"""Learning a style from captured throws: filter, find the phases, average, and fit splines.

It follows Fradet et al. The paths pass a second-order Butterworth filter (section 3.1), and are cut
into phases at the events of section 3.3. The takes are averaged phase by phase (section 4), and
each spline gains control points until it is within a tolerance (section 2.3). The thresholds that
find the events and the foot contacts are our own, as is taking the wrist's peak speed for the
release.

A take comes as (frames, segments, 4, 4) motions in body space, at a rate in hertz. It leaves as
(frames, 3) points in throw space and in lengths of their limbs, at seconds from the release.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import atan2, ceil, pi, sqrt, tan

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import UP
from ...anatomy.hand.model import SIDES
from ...errors import ThrowError
from ...kinematics.curve import hermite
from ...kinematics.transforms import MIRROR, Array, rotation, transform_points, unit
from ..filters import resampled, smoothed
from . import tosses
from .footwork import pivots_of
from .style import (
    POINTS,
    Contacts,
    Half,
    arm_length,
    fitted_path,
    leg_length,
    other_side,
    points_of,
)

_TWO_PASSES = 0.802
"""Winter's correction of the cutoff for two passes of the filter: (sqrt(2) - 1) ** (1 / 4)."""

# Tuning, by eye unless a source is given. Lengths are in body space, and times are seconds.
_HIGHEST_CUTOFF, _PADDING = 0.4, 3
"""The share of the rate from which nothing is filtered, and the cutoff's periods of padding."""
_SLOWEST_WRIST, _BALL_TO_WRIST = 1.6, 1.7
"""The least peak speed of a throwing wrist, and the ball's speed relative to that peak."""
_TOSS_RATE, _CHORD = 96, 0.08
"""The least hertz at which a toss is looked at, and the time round its release that aims it."""
_LEAP = 2
"""A step this many times faster than the peak is a cut in the take."""
_BEFORE, _AFTER, _LEAST_AROUND = 2.5, 1.0, 0.15
"""The most that is kept before and after the release, and the least that is needed of each."""
_RATE, _END_GAP = 240, 2e-3
"""The hertz at which takes are averaged, and the least time from a sample to an end."""
_STILL, _LOW, _BRIEF = 0.35, 0.07, 0.08
"""A planted foot's speed and height, and its shortest stay or step."""
_FOOT_CUTOFF = 6
"""The hertz of the filter before a foot's speed is taken."""
_FLOOR_PERCENTILE, _FLAT_PERCENTILE = 20, 75
"""The floor, among the lower foot's heights; and flat, among a planted foot's slopes."""
_SWING_ONSET, _COCKING_ONSET, _STOPPED = 0.15, 0.1, 0.15
"""Shares of a peak rate: of the shoulders' yaw, the wrists' parting, and the wrist's speed."""
_MARGIN, _SHORTEST_COCKING, _SHORTEST_SWING = 0.02, 0.03, 0.05
"""The least time round any event, and the shortest phases. The last is also the deceleration's."""
_EARLIEST_SWING, _EARLIEST_LIFT, _LONGEST_PREVIOUS = 0.06, 0.04, 0.5
"""From the start of a take to those events, and the longest phase before the last step."""
_NO_STEP_EVENTS = np.array([0.6, 0.4, 0.1])
"""The legs' events in a take without a step, as shares of the time before the release."""
_LEAD_IN, _SHORTEST_CONTACT = 0.1, 0.01
"""What is kept before the first phase, and the least of a contact that outlasts that cut."""


@dataclass(frozen=True, eq=False)
class Take:
    """One throw as a style has it: of the right arm, towards -Y, and released at time zero."""

    times: Array
    points: dict[str, Array]
    raw: dict[str, Array]
    """The same before the filter."""
    events: dict[str, Array]
    contacts: Contacts
    speed: float
    hands: int = 0
    """How many of them toss. A hard throw has none."""


def low_passed(values: Array, rate: float, cutoff: float) -> Array:
    """Filter (frames, parts) values by Butterworth's second order, forwards and back.

    That leaves no lag. The cutoff is corrected for the two passes, as Winter does.
    """
    if cutoff >= _HIGHEST_CUTOFF * rate:
        return values
    k = tan(pi * cutoff / rate) / _TWO_PASSES
    scale = 1 + sqrt(2) * k + k * k
    b, a1, a2 = k * k / scale, 2 * (k * k - 1) / scale, (1 - sqrt(2) * k + k * k) / scale
    pad = min(int(_PADDING * rate / cutoff), len(values) - 1)
    rows = np.pad(values, ((pad, pad), (0, 0)), mode="reflect", reflect_type="odd")
    for _ in range(2):
        fed = b * np.vstack([4 * rows[:1], 4 * rows[:1], rows[2:] + 2 * rows[1:-1] + rows[:-2]])
        rows = np.vstack([rows[:1], rows[:1], fed[2:]])
        for n in range(2, len(rows)):
            rows[n] -= a1 * rows[n - 1] + a2 * rows[n - 2]
        rows = rows[::-1]
    return rows[pad:-pad]


def take_of(model: BodyModel, motions: Array, rate: float, cutoff: float) -> Take:
    """Find the throw in (frames, segments, 4, 4) motions: the fastest swing of either wrist."""
    wrists = np.array([model.located(motions, f"hand.{side}") for side in SIDES])
    steps = np.linalg.norm(np.diff(wrists, axis=1), axis=2) * rate
    # A jump of the whole take, as from a T-pose in the first frame, lasts one step.
    lasting = np.minimum(steps[:, 1:], steps[:, :-1])
    leaps = np.flatnonzero(steps.max(axis=0) > _LEAP * lasting.max())
    if is_toss := lasting.max() < tosses.FASTEST:
        lasting *= tosses.is_outward(model, motions, wrists)
    number, peak = np.unravel_index(lasting.argmax(), lasting.shape)
    if lasting.max() < _SLOWEST_WRIST:
        raise ThrowError(f"This is no throw: no wrist goes out at over {lasting.max():.2g} m/s")
    first = max(peak - int(_BEFORE * rate), *(leaps[leaps < peak] + 1), 0)
    last = min(peak + int(_AFTER * rate), *leaps[leaps > peak], len(motions) - 1)
    release = int(peak) + 1
    if min(release - first, last - release) < _LEAST_AROUND * rate:
        raise ThrowError("The take must have the wind-up and the follow-through of its throw")
    motions, at = motions[first : last + 1].copy(), release - first
    chord = 1
    if is_toss:
        motions, rate, at = _finer(model, motions, rate, at, SIDES[number])
        chord = min(round(_CHORD * rate), at, len(motions) - 1 - at)
    ends = model.located(motions[[at - chord, at + chord]], f"hand.{SIDES[number]}")
    x, y, _ = ends[1] - ends[0]
    motions[..., :3, :] = rotation(UP, -atan2(x, -y)) @ motions[..., :3, :]
    raw, balls = _on_the_floor(model, motions)
    if SIDES[number] == "L":
        raw, balls = {other_side(n): each * MIRROR for n, each in raw.items()}, balls[::-1] * MIRROR

    times = (np.arange(len(motions)) - at) / rate
    smooth = np.hsplit(low_passed(np.hstack(list(raw.values())), rate, cutoff), len(raw))
    points = dict(zip(raw, smooth, strict=True))
    speed = _BALL_TO_WRIST * float((steps[number, peak : peak + 2] if is_toss else lasting).max())
    if is_toss and tosses.stands(times, balls):
        return _standing_toss(model, times, points, speed)
    contacts: Contacts = {
        side: _contacts(times, each) for side, each in zip(SIDES, balls, strict=True)
    }
    events = {"upper": _arm_events(model, times, points), "lower": _leg_events(times, contacts)}
    hands = 1 + tosses.is_two_handed(model, times, points) if is_toss else 0
    return _trimmed(model, Take(times, points, raw, events, contacts, speed, hands), balls)


def _finer(
    model: BodyModel, motions: Array, rate: float, at: int, side: str
) -> tuple[Array, float, int]:
    """Return motions between a take's frames too, their rate, and the peak that is near a frame.

    A spline through the matrices is one through every point of the body.
    """
    count, frames = ceil(_TOSS_RATE / rate), np.arange(len(motions), dtype=float)
    finer = np.arange((len(motions) - 1) * count + 1) / count
    motions = hermite(frames, motions, np.gradient(motions, axis=0), finer)
    wrists = smoothed(model.located(motions, f"hand.{side}"), count / 3)
    speeds = np.linalg.norm(np.gradient(wrists, axis=0), axis=1) * (np.abs(finer - at) <= 1)
    return motions, rate * count, int(speeds.argmax())


def _standing_toss(model: BodyModel, times: Array, points: dict[str, Array], speed: float) -> Take:
    hands, events = 1 + tosses.is_two_handed(model, times, points), tosses.events_of(times, points)
    span = tosses.span_of(events)
    kept = np.linspace(*span, round((span[1] - span[0]) * _TOSS_RATE))
    points = tosses.retimed(times, tosses.symmetric(points) if hands > 1 else points, kept)
    points = tosses.on_the_spot(model, kept, points, events)
    both = {"upper": events, "lower": tosses.leg_events(events)}
    return Take(kept, points, points, both, dict.fromkeys(SIDES, (span,)), speed, hands)


def halves_of(takes: Sequence[Take], tolerance: float) -> dict[str, Half]:
    """Return the mean of some takes, phase by phase. ``tolerance`` is in lengths of a limb."""
    steps = {tuple(len(take.contacts[side]) for side in SIDES) for take in takes}
    if len(steps | {tuple(np.sign(take.events["lower"])) for take in takes}) > 2:
        raise ThrowError("These takes have different steps. Learn a style for each kind.")
    if len({take.hands > 1 for take in takes}) > 1:
        raise ThrowError("Some of these takes use both hands. Learn a style for each kind.")
    halves = {}
    for kind, names in POINTS.items():
        knots = [np.unique([*take.times[[0, -1]], 0, *take.events[kind]]) for take in takes]
        mean = np.mean(knots, axis=0)
        times = np.unique(
            np.append(np.arange(0, mean[0], -1 / _RATE), np.arange(0, mean[-1], 1 / _RATE))
        )
        times = np.concatenate(
            [
                mean[:1],
                times[(times > mean[0] + _END_GAP) & (times < mean[-1] - _END_GAP)],
                mean[-1:],
            ]
        )
        paths = {}
        for name in names:
            places = [
                resampled(take.times, take.points[name], np.interp(times, mean, own))
                for take, own in zip(takes, knots, strict=True)
            ]
            paths[name] = fitted_path(times, np.mean(places, axis=0), tolerance)
        events = np.mean([take.events[kind] for take in takes], axis=0)
        halves[kind] = Half(tuple(events.tolist()), paths)
    spans = {side: np.mean([take.contacts[side] for take in takes], axis=0) for side in SIDES}
    contacts: Contacts = {
        side: tuple((a, b) for a, b in each.tolist()) for side, each in spans.items()
    }
    upper = replace(halves["upper"], speed=float(np.mean([take.speed for take in takes])))
    if all(take.hands for take in takes):
        upper = replace(upper, own_delivery=tosses.delivery_for(upper, has_both=takes[0].hands > 1))
    return {"upper": upper, "lower": replace(halves["lower"], contacts=contacts)}


def _on_the_floor(model: BodyModel, motions: Array) -> tuple[dict[str, Array], Array]:
    """Return the points and the balls of the feet, with the floor where the feet come lowest."""
    feet = motions[:, [model.skeleton.index[f"foot.{side}"] for side in SIDES]]
    balls = (transform_points(feet, pivots_of(model)) - pivots_of(model) * UP).swapaxes(0, 1)
    floor = np.percentile(balls[..., 2].min(axis=0), _FLOOR_PERCENTILE) * UP
    points = points_of(model, motions)
    points["root"] -= floor / leg_length(model)
    return points, balls - floor


def _contacts(times: Array, balls: Array) -> tuple[tuple[float, float], ...]:
    rate = 1 / (times[1] - times[0])
    speeds = np.linalg.norm(
        np.gradient(low_passed(balls, rate, _FOOT_CUTOFF), times, axis=0), axis=1
    )
    is_planted = (speeds < _STILL) & (balls[:, 2] < _LOW)
    edges = np.flatnonzero(np.diff(is_planted, prepend=False, append=False)).reshape(-1, 2)
    spans: list[tuple[float, float]] = []
    for start, end in times[edges - (0, 1)].tolist():
        if spans and start - spans[-1][1] < _BRIEF:
            start = spans.pop()[0]
        spans.append((start, end))
    spans = [(start, end) for start, end in spans if end - start >= _BRIEF]
    if not spans:
        raise ThrowError("A foot is never planted in this take. Is the thrower moved on the spot?")
    return tuple(spans)


def _arm_events(model: BodyModel, times: Array, points: dict[str, Array]) -> Array:
    """Cocking starts as the wrists part, and the swing as the shoulder starts forwards."""
    at, arm = int(np.abs(times).argmin()), arm_length(model, "R")
    across = points["shoulder.R"] - points["shoulder.L"]
    turning = np.gradient(np.unwrap(np.arctan2(-across[:, 1], -across[:, 0])), times)
    swing = _start_of(turning, int(turning[: at + 1].argmax()), _SWING_ONSET)
    apart = np.linalg.norm(across * 0.5 + (points["wrist.R"] - points["wrist.L"]) * arm, axis=1)
    parting = np.gradient(apart, times)
    cocking = _start_of(parting, int(parting[: swing + 1].argmax()), _COCKING_ONSET)
    speeds = np.linalg.norm(np.gradient(points["wrist.R"], times, axis=0), axis=1)[::-1]
    end = len(times) - 1 - _start_of(speeds, len(times) - 1 - at, _STOPPED)
    swing_time = np.clip(times[swing], times[0] + _EARLIEST_SWING, -_SHORTEST_SWING)
    cocking_time = np.clip(times[cocking], times[0] + _MARGIN, swing_time - _SHORTEST_COCKING)
    end_time = np.clip(times[end], _SHORTEST_SWING, times[-1] - _MARGIN)
    return np.array([cocking_time, swing_time, 0, end_time])


def _start_of(rates: Array, peak: int, share: float) -> int:
    """Return the last sample before a peak at which a rate is under a share of it."""
    return int(np.flatnonzero(np.append(True, rates[1 : peak + 1] < share * rates[peak]))[-1])


def _leg_events(times: Array, contacts: Contacts) -> Array:
    """Return the last strike but one, the start of the last step or the flight, and its end."""
    spans = sorted((start, end, side) for side, each in contacts.items() for start, end in each)
    before = [each for each in spans if each[0] <= 0]
    after = [start for start, _, _ in spans if start > 0]
    if not before or not (after or any(end >= 0 for _, end, _ in before)):
        raise ThrowError("The take must have the take-off and the landing of its jump")
    if all(end < 0 for _, end, _ in before):
        previous, lift, _ = max(before, key=lambda each: each[1])
        strike = after[0]
    else:
        strike, _, side = before[-1]
        lift = max((end for _, end, own in before[:-1] if own == side), default=times[0])
        previous = max((start for start, _, _ in before if start < lift), default=times[0])
        if strike == times[0]:  # No step at all: the phases only share out the time.
            previous, lift, strike = times[0] * _NO_STEP_EVENTS
    lift = max(lift, times[0] + _EARLIEST_LIFT)
    previous = np.clip(previous, max(times[0] + _MARGIN, lift - _LONGEST_PREVIOUS), lift - _MARGIN)
    return np.array([previous, lift, max(strike, lift + _MARGIN) or -0.001])


def _trimmed(model: BodyModel, take: Take, balls: Array) -> Take:
    """Keep little before the first phase, start at the origin, and lay planted feet flat."""
    first = max(min(each[0] for each in take.events.values()) - _LEAD_IN, take.times[0])
    kept = take.times >= first
    times, middle = (
        take.times[kept],
        balls[:, kept][:, 0].mean(axis=0) - pivots_of(model).mean(axis=0),
    )
    contacts = {
        side: tuple((max(a, times[0]), b) for a, b in spans if b > times[0] + _SHORTEST_CONTACT)
        or spans[-1:]
        for side, spans in take.contacts.items()
    }
    points, raw = ({n: each[kept] for n, each in part.items()} for part in (take.points, take.raw))
    for part in (points, raw):
        part["root"] = part["root"] - middle * (1, 1, 0) / leg_length(model)
    for side, spans in contacts.items():
        toes = points[f"toes.{side}"]
        is_planted = np.any([(a <= times) & (times <= b) for a, b in spans], axis=0)
        if is_planted.any():
            points[f"toes.{side}"] = unit(
                toes - UP * np.percentile(toes[is_planted, 2], _FLAT_PERCENTILE)
            )
    return replace(take, times=times, points=points, raw=raw, contacts=contacts)
