"""Times as loggers write them: numbers in any unit, clocks and dates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from ..kinematics.transforms import Array

_SECONDS = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
_SECONDS |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
_SECONDS |= dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e-6)
_SECONDS |= dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), 1e-9)
_TIMES = {"time", "timestamp", "timestamps", "ts", "elapsed", "timecode", "clock", "date"}
_DURATIONS = {"delta", "dt", "duration", "inference", "processing", "latency", "visible", "total"}
_CLOCK = re.compile(
    r"(?<![\d:])(?:(\d{1,4}):)?(\d{1,4}):(\d\d?)(?:[.,](\d+)|:(\d{3,})|[:;]\d\d)?(?!\d)\s*([ap]\.?m)?"
)
"""Hours, minutes, seconds and their fraction. A timecode's frames are left to the rows' order."""
_DASHED = re.compile(r"(?<=\d[ _t])(\d\d)[-_.](\d\d)[-_.](\d\d)(?:[-_.](\d+))?$")
"""A clock after a date, as in a file's name."""
_EPOCH = 1e9, 4e9
"""The seconds since 1970, from 2001 to 2096."""
_DAYS = 36_526, 73_051
"""A spreadsheet's dates, from 2000 to 2100."""
_LONGEST_STEP = 10.0
"""In seconds, by eye. With longer steps, numbers of that size count from something else."""


def is_time(words: Iterable[str]) -> bool:
    """Whether a name's words mean the time of a frame."""
    said = set(words)
    is_unit = said <= {"t", *_SECONDS} and said not in (set(), {"s"})
    return (is_unit or bool(said & _TIMES)) and not said & _DURATIONS


def second_in(words: Iterable[str]) -> float | None:
    """Return the seconds in the unit that a name's words give."""
    return next((_SECONDS[word] for word in words if word in _SECONDS), None)


def clock_seconds(text: str) -> float | None:
    """Return the seconds of an ISO date, or of the time of day in any other, or None."""
    if len(text) > len("2000-01-01") and not _DASHED.search(text.lower()):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    found = _CLOCK.search(_DASHED.sub(r"\1:\2:\3.\4", text[:60].lower()))
    if not found:
        return None
    hours, minutes, seconds, fraction, thousandths, half = found.groups("")
    hour = int(hours or 0) % 12 + 12 * half.startswith("p") if half else int(hours or 0)
    return 3600 * hour + 60 * int(minutes) + float(f"{seconds}.{fraction or thousandths}")


def unwrapped(seconds: Array) -> Array:
    """Return a clock's times, going on past midnight, or past the hour if it shows no hours."""
    known = np.flatnonzero(np.isfinite(seconds))
    if len(known) > 1 and (latest := seconds[known].max()) < 86_400:
        period, result = 3600 if latest < 3600 else 86_400, seconds.copy()
        result[known[1:]] += period * np.cumsum(np.diff(seconds[known]) < -0.9 * period)
        return result
    return seconds


def likely_second(start: float, step: float) -> float | None:
    """Return the seconds in the unit of some times, or None if they only count the frames."""
    for second in (1.0, 1e-3, 1e-6, 1e-9):
        if _EPOCH[0] < start * second < _EPOCH[1] and 1e-4 < step * second < _LONGEST_STEP:
            return second
    if _DAYS[0] < start < _DAYS[1] and step * 86_400 < _LONGEST_STEP:
        return 86_400.0
    # Of seconds and their thousandths, one gives a rate from 1 to 1,000 frames a second.
    return None if step == 1 else float(1000.0 ** -max(np.floor(np.log10(step) / 3 + 1), 0))
