"""Telling which bundles of bones are hands, which bone is which, and which hand is the left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import cos, radians

import numpy as np

from ...kinematics.transforms import Array, unit
from ..hand.model import DIGITS
from .finger_chains import BoneChain, Bundle, find_bundles
from .hand_map import BoneMap, HandMap
from .measure_hand import measure_hand, rightness
from .rest_character import RestCharacter

_LEAST_SCORE = 2.2


@dataclass(frozen=True)
class _Digit:
    """One chain, read as a finger."""

    bones: BoneChain
    """Without the bones that are known to be end bones."""
    knuckle: int
    """How many of them lie in the palm."""
    ends_in_flesh: bool | None
    """Whether a whole phalanx of flesh follows the last joint. None if there is no mesh."""

    @property
    def phalanges(self) -> BoneChain:
        return self.bones[self.knuckle : self.knuckle + 3]


@dataclass(frozen=True)
class _Candidate:
    score: float
    size: float
    root: int
    bones: frozenset[int]
    hand: HandMap


def recognise_hands(character: RestCharacter) -> BoneMap:
    """Return the hands of a character: two, one or none."""
    if len(character.names) < 5 or not character.extent > 0:
        return {}
    found = [
        each for bundle in find_bundles(character) if (each := _best_reading(character, bundle))
    ]
    pairs = [
        (one, other)
        for one, other in combinations(found, 2)
        if not one.bones & other.bones
        and 0.4 < one.size / other.size < 2.5
        and one.root not in character.ancestors(other.root)
        and other.root not in character.ancestors(one.root)
    ]
    singles = [(each,) for each in found if _stands_alone(character, each)]
    # A pair of poor hands, such as feet, must not outweigh one good hand.
    chosen: Sequence[_Candidate] = max(
        [*pairs, *singles], key=lambda hands: sum(each.score**3 for each in hands), default=()
    )
    if not chosen:
        return {}
    down = _down(character, [each.root for each in chosen])
    evidence = [_rightness(character, each, down) for each in chosen]
    first_is_right = evidence[0] - sum(evidence[1:]) >= 0
    hands = [each.hand for each in chosen]
    return dict(zip(("R", "L") if first_is_right else ("L", "R"), hands, strict=False))


def _stands_alone(character: RestCharacter, candidate: _Candidate) -> bool:
    """A few chains on their own could be hair or ears, unless they are most of the skeleton."""
    return (
        len(candidate.hand.digits) > 3
        or len(candidate.bones) > 0.35 * len(character.deforming)
        or "hand" in character.hints[candidate.root]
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
    return (-shape if character.mirrored else shape) + 0.5 * named


def _best_reading(character: RestCharacter, bundle: Bundle) -> _Candidate | None:
    """Try each chain as the thumb, and leave out up to two that may be props or sleeves."""
    digits = [each for chain in bundle.chains if (each := _read_chain(character, bundle, chain))]
    readings = (
        _reading(character, bundle.root, thumb, [each for each in group if each is not thumb])
        for size in range(max(len(digits) - 2, 2), 6)
        for group in combinations(digits, size)
        for thumb in group
    )
    return max(filter(None, readings), key=lambda each: each.score, default=None)


def _read_chain(character: RestCharacter, bundle: Bundle, chain: BoneChain) -> _Digit | None:
    """Drop a chain's end bones, and decide whether it starts with a metacarpal."""
    weighted, heads = character.surface.weighted, character.heads
    flesh = character.surface.points_of(character.family(chain))
    has_flesh = len(flesh) > 3

    def beyond(bones: BoneChain) -> float:
        link = heads[bones[-1]] - heads[bones[-2]]
        return float(((flesh - heads[bones[-1]]) @ link).max() / (link @ link + 1e-60))

    def is_end(bones: BoneChain) -> bool:
        if character.coincide(*bones[-2:]):
            return len(bones) > 3 or bones[-1] not in weighted
        if has_flesh:
            return bones[-1] not in weighted or beyond(bones) < 0.3
        return "end" in character.hints[bones[-1]] and len(bones) > 3

    while len(chain) > 2 and is_end(chain):
        chain = chain[:-1]
    if character.distance(chain[0], chain[-1]) == 0:
        return None
    if len(bundle.chains) == 2 and _link_ratio(character, chain) < 0.7:
        return _Digit(chain[:3], 1, None)
    whole = beyond(chain) > 0.6 if has_flesh else None
    nearness = character.distance(bundle.root, chain[0]) / (
        character.distance(bundle.root, chain[1]) + 1e-30
    )
    fans_out = 0.3 if len(chain) == 3 else 0.6
    in_palm = (
        "metacarpal" in character.hints[chain[0]]
        or _spacing(character, bundle, chain, 0) < fans_out * _spacing(character, bundle, chain, 1)
        or nearness < (0.42 if len(chain) == 3 else 0.55)
    )
    knuckle = max(len(chain) - 4, int(in_palm and len(chain) > 2))
    return _Digit(chain, knuckle, whole)


def _link_ratio(character: RestCharacter, chain: BoneChain) -> float:
    """Return the first link against the second. A mitten's short first bone lies in its palm."""
    lengths = [character.distance(*link) for link in pairwise(chain[:3])]
    return lengths[0] / (lengths[-1] + 1e-30)


def _spacing(character: RestCharacter, bundle: Bundle, chain: BoneChain, place: int) -> float:
    """Return how far one joint of a chain is from the nearest like joint of another."""
    others = (other for other in bundle.chains if other[0] != chain[0])
    return min(character.distance(chain[place], other[place]) for other in others)


def _has_mirror_image(
    character: RestCharacter, root: int, chain: BoneChain, among: set[int]
) -> bool:
    """An arm has its like under the hips, and an ear under the head. A digit has none."""
    reach = np.linalg.norm(character.heads - character.heads[root], axis=1)
    others = [b for b in among if character.distance(b, chain[-1]) > 0.1 * reach[b]]
    return any(
        np.allclose(
            reach[[bone, character.parents[bone]]], reach[[chain[-1], chain[-2]]], rtol=5e-4
        )
        for bone in others
        if abs(reach[bone] - reach[chain[-1]]) < 5e-4 * reach[bone]
    )


def _thumb_bones(thumb: _Digit, fingers: Sequence[_Digit]) -> BoneChain:
    """A fourth bone is an end bone if the flesh or the fingers say so, and otherwise a carpal."""
    ended = thumb.ends_in_flesh is False
    if thumb.ends_in_flesh is None:
        ended = any(len(each.bones) - each.knuckle > 3 for each in fingers)
    return thumb.bones[:-1][-3:] if ended and len(thumb.bones) > 3 else thumb.bones[-3:]


def _reading(
    character: RestCharacter, root: int, thumb: _Digit, fingers: list[_Digit]
) -> _Candidate | None:
    """Score one reading of a bundle as a hand, or return None if it cannot be one."""
    heads, thumb_bones = character.heads, _thumb_bones(thumb, fingers)
    knuckles = heads[[each.phalanges[0] for each in fingers]]
    links = np.array([_first_link(character, each.phalanges) for each in fingers])
    lengths = np.linalg.norm(links, axis=1)
    palm, thumb_link = knuckles.mean(axis=0) - heads[root], _first_link(character, thumb_bones)
    if not (lengths.min() > 0.35 * lengths.max() and palm.any() and thumb_link.any()):
        return None
    directions, finger = unit(links), 2.2 * float(lengths.mean())
    direction, distal = unit(directions.sum(axis=0) + 1e-30), unit(palm)
    palm_length = min(float(np.linalg.norm(palm)), 1.5 * finger)
    base = knuckles.mean(axis=0) - heads[thumb_bones[0]]
    thumb_direction = unit(heads[thumb_bones[-1]] - heads[thumb_bones[0]] + 1e-30)

    parallel, setback = float((directions @ direction).min()), float(base @ distal) / palm_length
    opening = float(np.arccos(np.clip(thumb_direction @ unit(direction + distal + 1e-30), -1, 1)))
    size = palm_length + finger
    if (
        parallel < cos(radians(50))
        or direction @ distal < -0.1
        or setback < 0.15
        or palm_length < 0.25 * finger
        or opening > radians(115)
        or np.linalg.norm(base) > 1.2 * size
        or not 0.3 < np.linalg.norm(thumb_link) / lengths.mean() < 3
        or size < 0.03 * character.extent
    ):
        return None
    bones = frozenset(thumb_bones).union(*(each.phalanges for each in fingers))
    score = (
        0.5 * (len(fingers) + 1)
        + 2.5 * min(setback, 0.7)
        + min(opening / radians(35), 1.0)
        - 4 * (1 - parallel)
        - 4 * float((knuckles @ distal).std()) / size
        - 6 * max(0.0, 0.75 - _in_line(character, root, distal, size))
        + _named(character, bones | {root})
        + 0.5 * ("thumb" in character.hints[thumb_bones[-1]])
    )
    if score < _LEAST_SCORE:
        return None
    below = character.family([root])
    unused = below - character.family(bones)
    if _has_mirror_image(character, root, thumb.bones, below) or (
        len(fingers) < 3
        and any(_has_mirror_image(character, root, f.bones, unused) for f in fingers)
    ):
        return None
    named = dict(_name_fingers(character, fingers, heads[list(thumb_bones)].mean(axis=0), distal))
    chains = {"thumb": thumb_bones} | {name: each.phalanges for name, each in named.items()}
    hand = HandMap(
        character.names[root],
        {name: tuple(character.names[bone] for bone in chain) for name, chain in chains.items()},
        {
            name: character.names[each.bones[each.knuckle - 1]]
            for name, each in named.items()
            if each.knuckle
        },
    )
    return _Candidate(score, size, root, bones, hand)


def _first_link(character: RestCharacter, bones: BoneChain) -> Array:
    """Passing over joints that coincide lets such a hand be found, and then refused by name."""
    link = next((link for link in pairwise(bones) if not character.coincide(*link)), bones[:2])
    return np.asarray(character.heads[link[1]] - character.heads[link[0]])


def _in_line(character: RestCharacter, root: int, distal: Array, size: float) -> float:
    """Return the cosine between a palm and its limb. A hand goes straight on; a foot turns."""
    if size > 0.3 * character.extent:  # There is no limb, only a root somewhere.
        return 1.0
    for bone in character.ancestors(root):
        if character.distance(bone, root) > 0.4 * size:
            is_limb = character.parents[bone] >= 0
            return (
                float(unit(character.heads[root] - character.heads[bone]) @ distal)
                if is_limb
                else 1.0
            )
    return 1.0


def _named(character: RestCharacter, bones: frozenset[int]) -> float:
    hints = [character.hints[bone] for bone in bones]
    return float(
        np.mean([-3.0 if "other" in each else bool(each & {"hand", *DIGITS}) for each in hints])
    )


def _name_fingers(
    character: RestCharacter, fingers: list[_Digit], thumb: Array, distal: Array
) -> Iterator[tuple[str, _Digit]]:
    """Count from the thumb. Where fingers are missing, names may say which."""
    knuckles = character.heads[[each.phalanges[0] for each in fingers]]
    offsets = knuckles - knuckles.mean(axis=0)
    across = np.linalg.svd(offsets - np.outer(offsets @ distal, distal))[2][0]
    across *= np.sign((knuckles.mean(axis=0) - thumb) @ across) or 1.0
    ordered = [fingers[place] for place in (knuckles @ across).argsort()]
    hinted = [
        next((name for name in DIGITS[1:] if name in character.hints[each.phalanges[0]]), None)
        for each in ordered
    ]
    in_order = [name for name in DIGITS[1:] if name in hinted]
    return zip(in_order if in_order == hinted else DIGITS[1:], ordered, strict=False)
