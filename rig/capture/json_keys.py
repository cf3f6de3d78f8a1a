"""What the keys of a JSON object mean: which hold hands, and which label, count or time them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from .clocks import is_time, second_in
from .names import METRIC, is_body, side_in, side_named, words_of

MOST_HANDS = 4
_HANDS = {"hand", "hands", "joint", "joints", "landmark", "landmarks", "keypoints"}
_SEVERAL = {"hands", "multi", "people", "detections", "predictions", "sources"}
_IGNORED = {"face", "eye", "iris", "camera", "cameras", "bbox", "blendshapes", "scores"}
_IGNORED |= {"velocity", "velocities", "rotations", "orientations", "radii", "angles"}
_FLAGS = {"valid", "active", "isactive", "tracked", "istracked", "is_active", "is_tracked"}
_RATES = {"fps", "rate", "hz"}
_NUMBERS = {"frame", "id", "index", "idx", "number", "num", "no"}
_DEEPEST_LABEL = 4


@dataclass(eq=False)
class Keys:
    """The keys of one object, by their use."""

    holders: dict[int, list[str]] = field(default_factory=dict)
    """By side, those that may hold hands, the likeliest first."""
    vague: set[str] = field(default_factory=set)
    """Those of them that do not say so."""
    labels: list[tuple[str, bool]] = field(default_factory=list)
    """Each with whether it may as well name a gesture."""
    times: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    rates: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """Those that say whether the hand was seen."""
    series: list[tuple[int, str]] = field(default_factory=list)
    """All of them in order, if they differ only in a number, as "frame_1" and "frame_2" do."""

    def labels_in(self, node: dict[str, Any]) -> list[int]:
        """Return the label of each hand in an object that has these keys, or none."""
        found = (_labels(node[key], strictly=strictly) for key, strictly in self.labels)
        return next(filter(any, found), [])


@lru_cache(maxsize=256)
def keys_of(names: tuple[str, ...]) -> Keys:
    """Return what some keys mean."""
    if series := _series(names):
        return Keys(series=series)
    keys, says_hand = Keys(flags=[name for name in names if name in _FLAGS]), False
    for name in sorted(names, key=_likelihood):
        words = set(words_of(name))
        if words & {"handedness", "handednesses", "side", "chirality"}:
            keys.labels.insert(0, (name, False))
            continue
        if words <= {"hand", "label", "type", "name", "class"}:
            keys.labels.append((name, "hand" not in words))
        if is_time(words):
            keys.times.insert(0 if second_in(words) else len(keys.times), name)
        elif words & _RATES:
            keys.rates.append(name)
        elif "frame" in words and words <= _NUMBERS:
            keys.numbers.append(name)
        # A body of 25 joints would pass for a hand.
        if not words & _IGNORED and not (is_body(words) and (says_hand or words & _HANDS)):
            keys.holders.setdefault(side_in(words), []).append(name)
            keys.vague |= set() if words & _HANDS or side_in(words) else {name}
            says_hand |= name not in keys.vague and name != "hand"
    return keys


def _series(names: tuple[str, ...]) -> list[tuple[int, str]]:
    stems = {tuple(word for word in words_of(name) if not word.isdigit()) for name in names}
    if len(stems) == 1 < len(names) and not {"hand", "h"} & set(*stems):
        numbers = [[int(word) for word in words_of(name) if word.isdigit()] for name in names]
        if all(len(each) == 1 for each in numbers):
            return sorted((n, name) for (n,), name in zip(numbers, names, strict=True))
    return []


def _likelihood(name: str) -> tuple[bool, ...]:
    """Metres go before the image, and a hand before whatever else was tracked."""
    words = set(words_of(name))
    return is_body(words), not words & METRIC, not words & _HANDS, "2d" in words


def lists_hands(key: str) -> bool:
    """Whether a key says that its list is of one frame's hands."""
    return key.endswith("hand_landmarks") or not _SEVERAL.isdisjoint(words_of(key))


def _labels(node: Any, *, strictly: bool, depth: int = 0) -> list[int]:
    """Return the side of each hand in a label, or in MediaPipe's lists of categories."""
    if isinstance(node, str):
        return [side_named(node, strictly=strictly)]
    if isinstance(node, dict) and depth < _DEEPEST_LABEL:
        texts = [value for key, value in node.items() if "display" not in key]
        found = (_labels(each, strictly=True, depth=depth + 1) for each in texts)
        return [next((label for each in found for label in each if label), 0)]
    if isinstance(node, list) and depth < _DEEPEST_LABEL and len(node) <= MOST_HANDS:
        found = (_labels(each, strictly=strictly, depth=depth + 1) for each in node)
        return [next(filter(None, each), 0) for each in found]
    return []
