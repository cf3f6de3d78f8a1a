"""Telling which bundles of bones are hands, which bone is which, and which hand is the left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import cos, radians

import numpy as np

from ...kinematics.transforms import Array, unit
from ..hand.model import DIGITS
from .finger_chains import BoneChain, Bundle, joined_bundles, joint_tree, scattered_bundles
from .fingertips import reach_of
from .hand_map import BoneMap, HandMap
from .helper_bones import cosine
from .lookalikes import are_limbs
from .measure_hand import measure_hand, rightness
from .named_digits import named_bundles
from .read_digits import Digit, clear_name, digit_named, read_digits, thumb_bones
from .rest_character import RestCharacter

# Tuning, by eye.
_LEAST_SCORE, _SURE_SCORE = 2.2, 4.5
_CLEAR_NAME = 1.5
"""What each clearly named digit adds to a score, which is more than its shape can cost."""
_PALM = 0.5, 1.5
"""Against a finger. A bone that is nearer to the knuckles may be a pivot, and further an elbow."""
_CLEARLY_BETTER = 0.5
_DROPPED = 1.5
"""What it costs to leave out a finger that stands in the row. Any other digit costs half."""
_OWN_CURL = 0.25
"""The share that counts against a hand, of the angle by which its fingers are curled unequally."""


@dataclass(frozen=True)
class _Candidate:
    score: float
    size: float
    root: int
    bones: frozenset[int]
    hand: HandMap
    palm: float
    """Its length against a finger's."""
    named: int
    """How many of its digits have only bones that are named for them."""

    @property
    def is_sure(self) -> bool:
        """Whether it is so like a whole hand that no other reading need be tried."""
        return len(self.hand.digits) == len(DIGITS) and self.score > _SURE_SCORE


def recognise_hands(character: RestCharacter) -> BoneMap:
    """Return the hands of a character: two, one or none."""
    if len(character.names) < 5 or not character.extent > 0:
        return {}
    chosen = _choose(character)
    if character.as_led is not character and _joint_count(chosen) < 2 * 3 * len(DIGITS):
        led = [each for each in _choose(character.as_led) if each.is_sure or each.named]
        chosen = max(chosen, led, key=lambda hands: (_joint_count(hands), _merit(hands)))
    if not chosen:
        return {}
    down = _down(character, [each.root for each in chosen])
    evidence = [_rightness(character, each, down) for each in chosen]
    first_is_right = evidence[0] - sum(evidence[1:]) >= 0
    hands = [each.hand for each in chosen]
    return dict(zip(("R", "L") if first_is_right else ("L", "R"), hands, strict=False))


def _joint_count(hands: Sequence[_Candidate]) -> int:
    return sum(len(each.bones) for each in hands)


def _merit(hands: Sequence[_Candidate]) -> float:
    """A pair of poor hands, such as feet, must not outweigh one good hand."""
    return sum(each.score**3 for each in hands)


def _choose(character: RestCharacter) -> Sequence[_Candidate]:
    """Return the best pair of hands, or the best single one."""
    tree = joint_tree(character)

    def read(bundles: Iterator[Bundle]) -> list[_Candidate]:
        return list(filter(None, (_best_reading(character, tree, each) for each in bundles)))

    found = read(joined_bundles(character, tree))
    if sum(each.is_sure for each in found) < 2:
        found += read(scattered_bundles(character, tree))
    for bundle in named_bundles(character, tree):
        bones = {bone for chain in bundle.chains for bone in chain}
        rivals = [each for each in found if each.bones & bones]
        if any(each.named >= len(bundle.chains) for each in rivals):
            continue
        if named := _best_reading(character, tree, bundle):
            found = [e for e in found if e not in rivals or e.named >= named.named] + [named]
    pairs = [
        (one, other)
        for one, other in combinations(found, 2)
        if not one.bones & other.bones
        and 0.4 < one.size / other.size < 2.5
        and one.root not in character.as_led.ancestors(other.root)
        and other.root not in character.as_led.ancestors(one.root)
    ]
    singles = [(each,) for each in found if _stands_alone(character, each)]
    return max([*pairs, *singles], key=_merit, default=())


def _stands_alone(character: RestCharacter, candidate: _Candidate) -> bool:
    """A few chains on their own could be hair or ears, unless they are most of the skeleton."""
    return (
        len(candidate.hand.digits) > 3
        or len(candidate.bones) > 0.35 * len(character.deforming)
        or "hand" in character.hints[candidate.root]
        or clear_name(character, (character.index[n] for n in candidate.hand.digits["thumb"]))
        == "thumb"
    )


def _down(character: RestCharacter, wrists: list[int]) -> Array:
    """Return the direction from the chest to the feet, or zero if there is no body."""
    lines = [list(character.ancestors(wrist)) for wrist in wrists]
    shared = [bone for bone in lines[0] if bone in lines[-1]]
    if len(wrists) < 2 or not shared:
        return np.zeros(3)
    across = unit(character.heads[wrists[0]] - character.heads[wrists[1]] + 1e-30)
    legs = sorted(character.deforming - character.family(shared[:1]))
    offsets = character.heads[legs] - character.heads[shared[0]]
    offsets -= np.outer(offsets @ across, across)
    lengths = np.linalg.norm(offsets, axis=1)
    return unit(offsets[lengths.argmax()]) if lengths.any() else np.zeros(3)


def _rightness(character: RestCharacter, candidate: _Candidate, down: Array) -> float:
    with np.errstate(all="ignore"):  # A bone of zero length is refused later, by name.
        shape = float(np.nan_to_num(rightness(measure_hand(character, candidate.hand), down)))
    hints = [character.hints[bone] for bone in candidate.bones]
    named = float(np.mean([("right" in each) - ("left" in each) for each in hints]))
    return (-shape if character.mirrored else shape) + (0.5 if character.mirrored else 1.0) * named


def _best_reading(
    character: RestCharacter, tree: dict[int, list[int]], bundle: Bundle
) -> _Candidate | None:
    """Read a bundle as a hand. If it hangs from a pivot, the wrist is above or beside that."""
    best, root = _best_thumb(character, tree, bundle), bundle.root
    if root in character.surface.weighted or (
        best and root in character.solid and "hand" in character.hints[root]
    ):
        return best
    above = [bone for bone, below in tree.items() if root in below and bone >= 0]
    beside = [bone for bone in tree[root] if not tree[bone] and root not in character.solid]
    wrists = [bone for bone in (*beside, *above) if bone in character.solid]
    others = (_best_thumb(character, tree, Bundle(each, bundle.chains)) for each in wrists)
    least = best.score + _CLEARLY_BETTER if best and best.palm > _PALM[0] else 0.0
    better = (e for e in others if e and _PALM[0] < e.palm < _PALM[1] and e.score > least)
    return max(better, key=lambda each: each.score, default=best)


def _best_thumb(
    character: RestCharacter, tree: dict[int, list[int]], bundle: Bundle
) -> _Candidate | None:
    """Try each chain as the thumb, and leave out up to two that may be props or sleeves."""
    digits = read_digits(character, tree, bundle)
    thumbs = [each for each in digits if each.name == "thumb"]
    hints = character.hints[bundle.root]
    if thumbs and digit_named(hints) and hints & {"thumb", "finger", "metacarpal"}:
        return None
    found: list[_Candidate] = []
    for size in range(len(DIGITS), max(len(digits) - 2, 2) - 1, -1):
        for group in combinations(digits, size):
            spare = [each for each in digits if each not in group]
            named = [each for each in group if each in thumbs]
            for thumb in named[: len(named) == 1] if thumbs else group:
                ordered = (thumb, *(each for each in group if each is not thumb))
                found += filter(None, [_reading(character, bundle.root, ordered, spare)])
        if any(each.is_sure for each in found):
            break
    return max(found, key=lambda each: each.score, default=None)


def _reading(
    character: RestCharacter, root: int, digits: Sequence[Digit], spare: Sequence[Digit]
) -> _Candidate | None:
    """Score some digits as a thumb and its fingers, or return None if they cannot be a hand."""
    thumb, *fingers = digits
    joints = thumb_bones(character, root, thumb, fingers)
    knuckles = character.heads[[each.phalanges[0] for each in fingers]]
    palm = knuckles.mean(axis=0) - character.heads[root]
    finger = 2.2 * float(np.mean([character.distance(*each.phalanges[:2]) for each in fingers]))
    palm_length = float(np.linalg.norm(palm))
    if palm_length <= 0.25 * finger or _is_finger(character, thumb, fingers, palm):
        return None
    size, distal = min(palm_length, 1.5 * finger) + finger, unit(palm)
    names = {each.name for each in fingers} - {None} if thumb.name == "thumb" else set()
    score, is_like = _likeness(character, root, joints, fingers, (finger, size))
    is_named = len(names) == len(fingers)
    bones = frozenset(joints).union(*(each.phalanges for each in fingers))
    above = {*character.ancestors(root), *character.as_led.ancestors(root)}
    if any(above.intersection(each.bones) or root in each.bones for each in digits):
        return None
    score += _named(character, bones | {root}) + 0.5 * ("thumb" in character.hints[joints[-1]])
    if is_named:
        score = max(score, _LEAST_SCORE)
    elif not is_like or score < _LEAST_SCORE or are_limbs(character, root, digits):
        return None
    named = dict(_name_fingers(character, fingers, (thumb.bones[0], *joints), distal))
    chains = {"thumb": joints} | {name: each.phalanges for name, each in named.items()}
    hand = HandMap(
        character.names[root],
        {name: tuple(character.names[bone] for bone in chain) for name, chain in chains.items()},
        {k: character.names[f.metacarpal] for k, f in named.items() if f.metacarpal is not None},
    )
    agreed = sum(
        all(digit_named(character.hints[bone]) == name for bone in chain)
        for name, chain in chains.items()
    )
    score += _CLEAR_NAME * len(names)
    dropped = sum(_is_finger(character, e, fingers, palm) or (len(e.bones) > 2) / 2 for e in spare)
    score = max(score - _DROPPED * dropped, 0.1 * score)
    return _Candidate(score, size, root, bones, hand, palm_length / finger, agreed)


def _is_finger(character: RestCharacter, digit: Digit, others: list[Digit], palm: Array) -> bool:
    """Whether a digit is one of a row of fingers, and so no thumb, even if the hand has none."""
    if digit.name:
        return digit.name != "thumb" and all(each.name for each in others)
    own, *row = (character.heads[list(each.phalanges[:2])] for each in (digit, *others))
    knuckle, joint = np.median(row, axis=0)
    is_level = abs((own[0] - knuckle) @ palm) < 0.25 * (palm @ palm)
    is_parallel = cosine(own[1] - own[0], joint - knuckle) > cos(radians(12))
    is_whole = len(digit.phalanges) > 2 and (is_parallel or digit.metacarpal is not None)
    return is_whole and len(others) > 1 and bool(is_level)


def _likeness(
    character: RestCharacter,
    root: int,
    thumb: BoneChain,
    fingers: list[Digit],
    lengths: tuple[float, float],
) -> tuple[float, bool]:
    """Return how like a hand some digits lie, and whether they could be one at all."""
    heads, (finger, size) = character.heads, lengths
    knuckles = heads[[each.phalanges[0] for each in fingers]]
    links = heads[[each.phalanges[1] for each in fingers]] - knuckles
    spans = np.linalg.norm(links, axis=1)
    directions, distal = unit(links), unit(knuckles.mean(axis=0) - heads[root])
    direction = unit(directions.sum(axis=0) + 1e-30)
    base = knuckles.mean(axis=0) - heads[thumb[0]]
    thumb_direction = unit(heads[thumb[-1]] - heads[thumb[0]] + 1e-30)
    thumb_link = max(character.distance(*thumb[:2]), reach_of(character, thumb) / 2)

    parallel = _parallel(knuckles, directions)
    setback = float(base @ distal) / (size - finger)
    opening = float(np.arccos(np.clip(thumb_direction @ unit(direction + distal + 1e-30), -1, 1)))
    is_named = clear_name(character, thumb) == "thumb"
    is_thumb = setback >= 0.15 and opening <= radians(115) and 0.3 < thumb_link / spans.mean() < 3
    is_like = (
        (is_thumb or is_named)
        and spans.min() > 0.35 * spans.max()
        and parallel >= cos(radians(50))
        and direction @ distal >= (-0.1 if len(fingers) < 3 else -0.4)
        and np.linalg.norm(base) <= 1.2 * size
        and size >= 0.03 * character.extent
    )
    score = (
        0.5 * (len(fingers) + 1)
        + 2.5 * min(setback, 0.7)
        + min(opening / radians(35), 1.0)
        - 4 * (1 - parallel)
        - 4 * float((knuckles @ distal).std()) / size
        - 6 * max(0.0, 0.75 - _in_line(character, root, distal, size))
    )
    return score, bool(is_like)


def _parallel(knuckles: Array, directions: Array) -> float:
    """Return the cosine of the most that a finger turns from the others.

    Round a trigger they are curled unequally, so a turn about the row of knuckles counts for less.
    """
    mean = unit(directions.sum(axis=0) + 1e-30)
    plain = float((directions @ mean).min())
    if len(knuckles) < 3 or plain > cos(radians(20)):
        return plain
    row = np.linalg.svd(knuckles - knuckles.mean(axis=0))[2][0]
    aside = np.arcsin(np.clip(directions @ row, -1, 1)) - np.arcsin(np.clip(mean @ row, -1, 1))
    turns = np.arccos(np.clip(directions @ mean, -1, 1))
    curls = np.sqrt(np.maximum(turns**2 - aside**2, 0))
    return float(np.cos(np.hypot(aside, _OWN_CURL * curls).max()))


def _in_line(character: RestCharacter, root: int, distal: Array, size: float) -> float:
    """Return the cosine between a palm and its limb. A hand goes straight on; a foot turns."""
    if size > 0.3 * character.extent:  # There is no limb, only a root somewhere.
        return 1.0
    for bone in character.ancestors(root):
        if character.distance(bone, root) <= 0.4 * size:
            continue
        if character.parents[bone] < 0:
            break
        along = float(unit(character.heads[root] - character.heads[bone]) @ distal)
        # A pivot that the hand hangs from may stand anywhere on it.
        is_bare = character.solid.isdisjoint(character.twins(bone))
        if character.distance(bone, root) > size or not (is_bare or along < -0.5):
            return along
    return 1.0


def _named(character: RestCharacter, bones: frozenset[int]) -> float:
    hints = [character.hints[bone] for bone in bones]
    return float(
        np.mean([-3.0 if "other" in each else bool(each & {"hand", *DIGITS}) for each in hints])
    )


def _name_fingers(
    character: RestCharacter, fingers: list[Digit], thumb: BoneChain, distal: Array
) -> Iterator[tuple[str, Digit]]:
    """Go by the names if they are clear. Otherwise count from the thumb's side of the hand."""
    clear = [each.name for each in fingers]
    if len(set(clear) & set(DIGITS[1:])) == len(fingers):
        return ((name, fingers[clear.index(name)]) for name in DIGITS[1:] if name in clear)
    knuckles = character.heads[[each.phalanges[0] for each in fingers]]
    offsets = knuckles - knuckles.mean(axis=0)
    across = np.linalg.svd(offsets - np.outer(offsets @ distal, distal))[2][0]
    ordered = [fingers[place] for place in (knuckles @ across).argsort()]
    if len(ordered) > 1 and _index_first(character, ordered, thumb, distal) < 0:
        ordered.reverse()
    hinted = [digit_named(character.hints[each.phalanges[0]]) for each in ordered]
    in_order = [name for name in DIGITS[1:] if name in hinted]
    return zip(in_order if in_order == hinted else DIGITS[1:], ordered, strict=False)


def _index_first(
    character: RestCharacter, row: list[Digit], thumb: BoneChain, distal: Array
) -> float:
    """Return the evidence that a row of fingers starts at the index, and not at the little finger.

    A thumb may be folded across the palm, but its base stays on the index's side.
    """
    first, last = character.heads[[row[0].phalanges[0], row[-1].phalanges[0]]]
    sides = (character.heads[list(thumb)] - (first + last) / 2) @ (first - last)
    sides /= (first - last) @ (first - last) + 1e-60
    lengths = [character.distance(*each.phalanges[:2]) for each in (row[0], row[-1])]
    named = sum(
        (each.name == DIGITS[1 + place]) - (each.name == DIGITS[len(row) - place])
        for place, each in enumerate(row)
    )
    shape = sides[:2].mean() + 0.1 * sides[2:].mean()
    if len(row) > 2:  # The little finger is the shorter, and its knuckle is set back.
        shape += 0.5 * np.log(lengths[0] / lengths[1]) + cosine(first - last, distal)
    return float(3 * named + np.clip(shape, -2, 2))
