"""Timing work, and reporting it against a peer."""

import statistics
import time
from collections.abc import Callable


def timed(work: Callable[[], object]) -> float:
    """Return the seconds that some work takes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(title: str, costs: dict[str, list[float]], targets: dict[str, float]) -> bool:
    """Print the median costs and ratios to the first, and return whether targets hold."""
    print(title)
    holds, peer = True, next(iter(costs.values()))
    for name, rounds in costs.items():
        ratio = statistics.median(a / b for a, b in zip(rounds, peer, strict=True))
        verdict = ""
        if name in targets:
            holds &= ratio <= targets[name]
            verdict = f"  target {targets[name]}: {'met' if ratio <= targets[name] else 'MISSED'}"
        print(
            f"  {name:16}{statistics.median(rounds) * 1000:10.3f} ms {ratio:7.2f} x{verdict}",
            flush=True,
        )
    return holds
