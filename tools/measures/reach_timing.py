"""The constants of ``rig/motion/reach/timing.py``, as the recordings give them."""

from collections.abc import Sequence

import numpy as np

from measures.takes import Move, median, shared_drinks, shared_moves
from natural_hand.rig.motion.reach.timing import AT_ONCE, time_terms


def shaping_moves() -> list[Move]:
    """Return the moves that may shape what is shipped."""
    return [m for m in shared_moves() if m.take.actor.startswith("CMU") and m.is_timed]


def fitted_paces(moves: Sequence[Move]) -> np.ndarray:
    """Return the median seconds for each of the ``time_terms``: of upright moves, then the rest."""
    lengths, dips = np.array([time_terms(*each.path[[0, -1]]) for each in moves]).T
    seconds, is_low = np.array([each.seconds - AT_ONCE for each in moves]), dips > 0
    pace = np.median((seconds / lengths)[~is_low])
    return np.array([pace, np.median((seconds - pace * lengths)[is_low] / dips[is_low])])


def unseen_errors() -> dict[str, float]:
    """Return each actor's median error in time, as a share, by a fit to CMU's other actors.

    The only one of them who reaches upright cannot be left out.
    """
    errors, timed = {}, [each for each in shared_moves() if each.is_timed]
    for actor in dict.fromkeys(each.take.actor for each in timed):
        others = [each for each in shaping_moves() if each.take.actor != actor]
        if all(each.manner != "shelf" for each in others):
            continue
        paces, own = fitted_paces(others), [each for each in timed if each.take.actor == actor]
        ratios = [(AT_ONCE + paces @ time_terms(*m.path[[0, -1]])) / m.seconds for m in own]
        errors[actor] = float(np.median(ratios)) - 1
    return errors


def fitted_powers(moves: Sequence[Move]) -> tuple[float, float]:
    """Return the a and b for which a speed of t^a (1 - t)^b has the median peak and surge."""
    peak, times, sums = median(moves, "peak"), np.linspace(0, 1, 201), np.linspace(1, 6, 51)
    bells = (times**peak * (1 - times) ** (1 - peak)) ** sums[:, None]
    both = np.interp(median(moves, "surge"), bells.max(axis=1) / bells.mean(axis=1), sums)
    return float(both * peak), float(both * (1 - peak))


def measured_constants() -> dict[str, Sequence[float]]:
    """Return each constant, by its name.

    A walk carries the wrist along, so the run of the speed is taken from moves without a step.
    """
    moves = shaping_moves()
    low, high = ([m for m in moves if (m.path[-1, 2] < 0.35) == is_low] for is_low in (True, False))
    return {
        "_PACES": fitted_paces(moves).tolist(),
        "_POWERS": fitted_powers([each for each in moves if not each.steps]),
        "_BOWS": [median(low, "bow"), median(high, "bow")],
        "DWELL": [median(low, "dwell")],
        "DRINK": np.median(shared_drinks(), axis=0).tolist(),
        "STEP_SECONDS": [float(np.median([step for each in moves for step in each.steps]))],
        "STEPPED_DISTANCE": [median((each for each in moves if each.steps), "from_ankles")],
    }
