"""How fast keys are untangled, and how Spell grows with its text.

The peer of a long spelling is a short one.
"""

import statistics
import string

import numpy as np

from benchmarks.rig import slowness
from benchmarks.stopwatch import report, timed
from natural_hand import api
from natural_hand.api.exporting.scene_files import open_scene

UNTANGLING, GROWTH = 2.0, 1.5
"""Seconds for 100 transitions, before ``slowness``; and a letter's cost among 400 against 20."""


def _keyed_hand(seed: int) -> api.Hand:
    open_scene(None)
    hand = api.add_hand()
    for number, name in enumerate(np.random.default_rng(seed).choice(api.postures(), 101)):
        hand.apply_posture(str(name))
        hand.insert_keys(1 + 12 * number)
    return hand


def _letter(count: int, seed: int) -> float:
    open_scene(None)
    hand = api.add_hand(skin=False)
    text = "".join(np.random.default_rng(seed).choice(list(string.ascii_uppercase), count))
    return timed(lambda: hand.spell(text)) / count


def run() -> list[bool]:
    """Return whether each target holds."""
    target = UNTANGLING * slowness()
    seconds = statistics.median(timed(_keyed_hand(seed).untangle) for seed in range(5))
    verdict = "met" if seconds <= target else "MISSED"
    print(f"Untangling 100 transitions: {seconds:.2f} s, target {target:.2f}: {verdict}")
    costs = {f"{count} letters": [_letter(count, seed) for seed in range(5)] for count in (20, 400)}
    return [seconds <= target, report("A letter of a spelling", costs, {"400 letters": GROWTH})]
