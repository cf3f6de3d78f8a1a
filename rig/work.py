"""Long work, as a generator that yields the share that is done and returns its result."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")
Work: TypeAlias = Generator[float, None, Result]


def finish(work: Work[Result]) -> Result:
    """Do some work to its end."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: Result = end.value
            return result


def part_of(work: Work[Result], start: float, end: float) -> Work[Result]:
    """Return some work as a stretch of a longer one."""
    while True:
        try:
            yield start + (end - start) * next(work)
        except StopIteration as stop:
            result: Result = stop.value
            return result
