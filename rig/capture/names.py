"""What the names of columns, keys and joints mean, in any tracker's spelling and letter case."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ..anatomy.hand.model import DIGITS, LANDMARK_COUNT

LEFT, RIGHT = -1, 1
"""A label. Zero is none."""
METRIC = {"world", "meters", "metres", "meter", "metre", "metric", "m", "cm", "mm", "3d"}
IMAGE = {
    "norm",
    "normalized",
    "normalised",
    "image",
    "img",
    "px",
    "pixel",
    "pixels",
    "screen",
    "2d",
}
BODY = {"pose", "body", "face"}

_FINGER = {"mcp": 0, "knuckle": 0, "proximal": 0, "pip": 1, "intermediate": 1, "middle": 1}
_FINGER |= {"dip": 2, "distal": 2, "tip": 3}
_THUMB = {"cmc": 0, "metacarpal": 0, "mcp": 1, "mp": 1, "proximal": 1, "ip": 2, "distal": 2}
_THUMB |= {"tip": 3}
"""Where each joint lies along its digit. A thumb with an intermediate bone counts as a finger."""
_FILLERS = {"finger", "phalanx", "joint", "root", "base"}
_SPELLINGS = {"pinky": "little", "pinkie": "little", "fingertip": "tip"}
_VOCABULARY = {
    *DIGITS, *_FINGER, *_THUMB, *_FILLERS, *_SPELLINGS, *BODY, *METRIC, *IMAGE, *"xyzlrqwt",
    "left", "right", "hand", "hands", "handedness", "handednesses", "multi", "wrist", "palm",
    "landmark", "landmarks", "keypoint", "keypoints", "joints", "lm", "id", "pos", "position",
    "positions", "rot", "rotation", "orientation", "velocity", "vel", "frame", "frames", "time",
    "timestamp", "timestamps", "seconds", "ms", "us", "ns", "rate", "name", "label", "is",
}  # fmt: skip
_KNOWN = "|".join(sorted(_VOCABULARY, key=lambda word: (-len(word), word)))
_KNOWN_WORD = re.compile(_KNOWN)
_LONG_WORD = re.compile("(" + "|".join(w for w in _KNOWN.split("|") if len(w) > 3) + ")")
_WORD = re.compile(r"(?<!\d)[23][dD](?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LONGEST_NAME = 200
_MOST_HANDS = 4


@dataclass
class JointSet:
    """The names that belong to one hand, or to one other tracked thing."""

    words: frozenset[str]
    """What all of them say, such as "left" and "world"."""
    number: int | None
    """Of the hand."""
    is_named: bool
    members: dict[int, int] = field(default_factory=dict)
    """The place in the list of each joint: a landmark if ``is_named``, or else its own number."""
    twice: int | None = None
    """The place of a name whose joint an earlier one has."""
    is_xr: bool = False
    """Whether the joints are named as a headset's are."""


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name into lower case, at its capitals, digits, punctuation and known words."""
    words: list[str] = []
    for word in map(str.lower, _WORD.findall(unicodedata.normalize("NFKC", name[:_LONGEST_NAME]))):
        for part in [word] if word in _VOCABULARY else filter(None, _LONG_WORD.split(word)):
            known = _KNOWN_WORD.findall(part)
            words += known if "".join(known) == part else [part]
    return tuple(_SPELLINGS.get(word, word) for word in words)


def side_in(words: Iterable[str]) -> int:
    """Return the label that some words hold."""
    said = set(words)
    return bool(said & {"r", "right", "rh"}) - bool(said & {"l", "left", "lh"})


@lru_cache(maxsize=512)
def side_named(label: str, *, strictly: bool = False) -> int:
    """Return a label's side. ``strictly`` is for what may be a gesture, as L or "go left" is."""
    words = set(words_of(label))
    return 0 if strictly and not words <= {"left", "right", "hand"} else side_in(words)


def is_body(words: Iterable[str]) -> bool:
    """Whether some words name the body or the face, and no hand."""
    said = set(words)
    return bool(said & BODY) and not said & {"hand", "hands"} and not side_in(said)


def joint_sets(names: Sequence[tuple[str, ...]]) -> list[JointSet]:
    """Sort the words of some names into hands, by all that they say besides their joint."""
    has_digits = all(any(digit in words for words in names) for digit in DIGITS)
    named: dict[frozenset[str], list[tuple[int, str, str, list[int]]]] = {}
    numbered: dict[tuple[frozenset[str], int], list[tuple[int, list[int]]]] = {}
    for place, words in enumerate(names):
        numbers = [int(word) for word in words if word.isdigit() and len(word) < 6]
        rest = [word for word in words if not word.isdigit() and word not in _FILLERS]
        digit, joint = _joint(rest, is_numbered=has_digits and bool(numbers))
        if digit:
            others = frozenset(rest) - {digit, *_FINGER, *_THUMB}
            joint = joint or (str(numbers.pop()) if digit in DIGITS else "")
            named.setdefault(others, []).append((place, digit, joint, numbers))
        elif numbers:
            numbered.setdefault((frozenset(rest), len(numbers)), []).append((place, numbers))
    sets = [each for words, joints in named.items() for each in _named_sets(words, joints)]
    sets += [each for key, joints in numbered.items() for each in _numbered_sets(key[0], joints)]
    _share_wrists(sets)
    return sorted((s for s in sets if s.members), key=lambda each: min(each.members.values()))


def _joint(words: list[str], *, is_numbered: bool) -> tuple[str, str]:
    """Return the digit, or "wrist", and the joint's word, which a number may stand for."""
    digit = next((word for word in words if word in DIGITS), "")
    others = words.copy()
    if digit:
        others.remove(digit)
        joints = [word for word in others if word in _FINGER or word in _THUMB]
        if joints or is_numbered:  # ARKit's "intermediate tip" is the far end of that bone.
            return digit, "distal" if joints == ["intermediate", "tip"] else "".join(joints[:1])
    return "wrist" if "wrist" in words else "", ""


def _named_sets(
    words: frozenset[str], joints: list[tuple[int, str, str, list[int]]]
) -> list[JointSet]:
    # A few numbers count hands. Many count the joints, which have their names as well.
    counts_hands = len({tuple(numbers[:1]) for *_, numbers in joints}) <= _MOST_HANDS
    spelt = {digit: {j for _, own, j, _ in joints if own == digit} for digit in DIGITS}
    places = {digit: _places(digit, spelt[digit]) for digit in DIGITS}
    sets: dict[int | None, JointSet] = {}
    for place, digit, joint, numbers in joints:
        number = numbers[0] if numbers and counts_hands else None
        own = sets.setdefault(number, JointSet(words, number, is_named=True))
        own.is_xr |= joint in ("metacarpal", "proximal", "knuckle")
        if digit == "wrist":
            _add(own, 0, place)
        elif joint in places[digit]:
            _add(own, 1 + 4 * DIGITS.index(digit) + places[digit][joint], place)
    return list(sets.values())


def _places(digit: str, joints: set[str]) -> dict[str, int]:
    """Return where a digit's joints lie along it. Numbered ones end at its tip."""
    if numbers := sorted((each for each in joints if each.isdigit()), key=int):
        chain = [*numbers, *({"tip"} & joints)]
        return {joint: place for place, joint in enumerate(chain[-4:])}
    return _THUMB if digit == "thumb" and not joints & {"intermediate", "pip"} else _FINGER


def _numbered_sets(words: frozenset[str], joints: list[tuple[int, list[int]]]) -> list[JointSet]:
    """Of a name's numbers, the one that takes the most values is the joint's."""
    values = [len(set(each)) for each in zip(*(numbers for _, numbers in joints), strict=True)]
    varied, sets = values.index(max(values)), dict[int | None, JointSet]()
    for place, numbers in joints:
        number = next(iter(numbers[:varied] + numbers[varied + 1 :]), None)
        _add(sets.setdefault(number, JointSet(words, number, False)), numbers[varied], place)
    return list(sets.values())


def _add(joints: JointSet, joint: int, place: int) -> None:
    if joints.members.setdefault(joint, place) != place:
        joints.twice = place


def _share_wrists(sets: list[JointSet]) -> None:
    """Fingers that are listed without a wrist take the arm's."""
    wrists = [each for each in sets if each.is_named and 0 in each.members]
    for each in sets:
        if sorted(each.members) == list(range(1, LANDMARK_COUNT)):
            kind = side_in(each.words), bool(each.words & METRIC)
            for other in wrists:
                if (side_in(other.words), bool(other.words & METRIC)) == kind:
                    each.members.setdefault(0, other.members[0])
