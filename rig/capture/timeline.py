"""Putting a file's rows or records into frames, and giving each frame its second."""

import numpy as np

from ..errors import BadValueError
from ..kinematics.transforms import Array, Indices
from .clocks import likely_second
from .tracks import Timeline, check_frame_count, counted

# Tuning, by eye.
_MOST_IN_A_FRAME = 4
"""More rows than this with one number belong to a clip, not to a frame."""
_AT_ONCE = 0.25
"""The share of a frame within which two hands are written."""
_RESTART, _FEW = 3, 0.2
"""A clock starts again if it goes back so many frames, at no more than this share of its steps."""
_LONG_PAUSE = 10.0
"""In seconds."""


def timeline_of(
    numbers: Array | None, times: Array | None, slots: Indices, second: float | None
) -> Timeline:
    """Return the frames of rows that each hold one hand. ``slots`` tell the hands apart."""
    if times is not None and not np.isfinite(times).any():
        times = None
    if numbers is not None and len(numbers) <= _MOST_IN_A_FRAME * _distinct(_runs(numbers)):
        timeline = _by_numbers(numbers, slots)
    elif times is not None:
        timeline, times = _by_times(times, slots)
    elif _runs(slots)[-1] == 1 and (first := slots == slots[0]).sum() * 2 == len(slots):
        timeline = Timeline(np.arange(len(slots)) % first.sum())  # All of one hand, then the other.
    else:
        timeline = Timeline(_by_repeats(slots))
    if times is not None:
        timeline.times, timeline.second = np.full(timeline.frames.max() + 1, np.nan), second
        np.fmin.at(timeline.times, timeline.frames, times)
    return timeline


def _runs(values: Array | Indices) -> Indices:
    return np.append(0, np.cumsum(np.diff(values) != 0))


def _distinct(*keys: Array | Indices) -> int:
    order = np.lexsort(keys)
    return 1 + int(np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys]).sum())


def _rising(values: Array) -> Array:
    """Return values that go on by their usual step wherever they went back."""
    steps = np.diff(values)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
    return np.asarray(values + np.append(0, np.cumsum(np.where(steps < 0, usual - steps, 0))))


def _by_numbers(numbers: Array, slots: Indices) -> Timeline:
    takes = 1
    if _distinct(numbers, slots) < _distinct(_runs(numbers), slots):  # A hand is in a frame again.
        takes, numbers = 1 + int((np.diff(numbers) < 0).sum()), _rising(numbers)
    own, frames = np.unique(numbers, return_inverse=True)
    return Timeline(frames, own, takes=takes)


def _by_repeats(slots: Indices, steps: Array | None = None, at_once: float = np.inf) -> Indices:
    """A frame ends where one of its hands comes again, or the time ``steps`` on by ``at_once``.

    Where the time stands still, a hand that comes again is a second detection.
    """
    rows = np.arange(len(slots))
    steps = np.append(0, np.ones(len(slots) - 1) if steps is None else steps)
    ends, stays = steps > at_once, steps == 0
    if not np.ptp(slots):
        return np.asarray(np.cumsum(~stays))
    seen, frame = set[int](), 0
    for row, slot, is_end, is_stay in zip(rows.tolist(), slots.tolist(), ends, stays, strict=True):
        if is_end or (slot in seen and not is_stay):
            seen, frame = set(), frame + 1
        seen.add(slot)
        rows[row] = frame
    return rows


def _by_times(times: Array, slots: Indices) -> tuple[Timeline, Array]:
    """Return the frames of rows that have only times, and those times with no blanks."""
    kinds = np.unique(slots)
    hands = (
        [slots == slot for slot in kinds] if len(kinds) <= _MOST_IN_A_FRAME else [slots == slots]
    )
    times, rows = times.copy(), np.arange(len(times)) * 1.0
    for own in (*hands, slots == slots):
        times[own] = _filled(rows[: own.sum()], times[own])
    times = np.nan_to_num(times, nan=np.nanmin(times))
    steps = np.concatenate([np.diff(times[own]) for own in hands])
    period = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    restarts, takes = (steps < -_RESTART * period).sum(), 1
    if 0 < restarts <= _FEW * len(steps):
        takes, times = 1 + int((np.diff(times) < -_RESTART * period).sum()), _rising(times)
    order, frames = np.argsort(times, kind="stable"), np.empty(len(times), dtype=np.intp)
    if len(times) > (1.5 if len(kinds) > 1 else 2) * _distinct(times, slots):
        frames[order] = _by_repeats(slots[order])  # The clock ticks more slowly than the frames.
    else:
        frames[order] = _by_repeats(slots[order], np.diff(times[order]), _AT_ONCE * period)
    return Timeline(frames, takes=takes), times


def _filled(places: Array, times: Array) -> Array:
    """Return times with their blanks filled evenly, if two are known."""
    known = np.isfinite(times)
    if known.all() or known.sum() < 2:
        return times
    at, values = places[known], times[known]
    beyond = places - places.clip(at[0], at[-1])
    slope = (values[-1] - values[0]) / (at[-1] - at[0])
    return np.asarray(np.interp(places, at, values) + beyond * slope)


def timed(
    timeline: Timeline, rate: float | None, stated: float | None, warnings: list[str]
) -> tuple[Indices, int, Array | None]:
    """Return each row's frame, the number of frames, and their seconds from zero if known.

    A ``rate`` goes before the file's times, and those go before the rate that it has ``stated``.
    """
    frames, count = timeline.frames, int(timeline.frames.max()) + 1
    places = np.arange(count) * 1.0 if timeline.numbers is None else timeline.numbers
    check_frame_count(count)
    if timeline.takes > 1:
        warnings.append(f"It holds {counted(timeline.takes, 'take')}, which are joined end to end.")
    if not rate and count > 1 and (times := _seconds(timeline, places, warnings)) is not None:
        if (pause := np.diff(times).max()) > _LONG_PAUSE:
            warnings.append(
                f"Two of its frames are {pause:,.0f} s apart. Give a rate to close the gaps."
            )
        return frames, count, times
    if count > 1:  # Frames whose numbers are skipped are put back, as gaps.
        places = np.floor((places - places[0]) / np.diff(places).min() + 0.5)
        check_frame_count(places[-1])
        frames, count = places.astype(np.intp)[frames], int(places[-1]) + 1
    rate = rate or stated
    return frames, count, np.arange(count) / rate if rate else None


def _seconds(timeline: Timeline, places: Array, warnings: list[str]) -> Array | None:
    if timeline.times is None or np.isfinite(timeline.times).sum() < 2:
        return None
    start = float(np.nanmin(timeline.times))
    times = _filled(places, timeline.times - start)
    times = _rising(times) if timeline.takes > 1 else times
    steps = np.diff(times)
    if (steps < 0).any():
        raise BadValueError(
            f"its time runs backwards at frame {(steps < 0).argmax() + 2}. Give a rate."
        )
    if not steps.all():
        # Frames that share a tick are spread over it. The first tick may have begun before them.
        is_coarse = np.median(steps) == 0
        ticks = np.where(np.append(not is_coarse, steps > 0), times, np.nan)
        if np.isfinite(ticks).sum() < 2:
            if steps.any():
                warnings.append("Its clock ticks too seldom to show the rate. Give a rate.")
            return None
        times = _filled(places, ticks)
    second = timeline.second or likely_second(start, float(np.median(np.diff(times))))
    return (times - times[0]) * second if second else None
