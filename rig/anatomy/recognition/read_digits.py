"""Reading one chain of bones as a digit: where it leaves the palm, its joints, and its end."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from ..hand.model import DIGITS
from .finger_chains import BoneChain, Bundle
from .helper_bones import cosine, joints_of, lean_of_flesh, without_cuts, without_stubs
from .rest_character import RestCharacter

# The default hand's proportions.
_KNUCKLE_SHARE = 0.49
"""Where a knuckle lies on the way from the wrist to the fingertip."""
_JOINT_SHARES = 0.47, 0.76
"""Where the other two joints lie on the way from the knuckle to the fingertip."""
_THUMB_KNUCKLE = 0.66
"""A thumb's base is nearer to the wrist than this share of the palm, and its knuckle further."""
# By eye.
_DEEP_IN_PALM = 0.3
"""A joint before this share of the way to the fingertip is no knuckle, however long the finger."""
_CROWDED = 0.35
"""How far apart the bones of a palm start at most, against their length."""
_LONGEST_TIP = 1.3
"""Against the link before it. Flesh that lies further has stray weights."""
_FOLDED = -0.55
"""The cosine of the most that a last joint bends."""


@dataclass(frozen=True)
class Digit:
    """One chain, read as a finger."""

    bones: BoneChain
    """One for each joint, without the bones that are known to be end bones."""
    phalanges: BoneChain
    metacarpal: int | None
    ends_in_flesh: bool | None
    """Whether a whole phalanx of flesh follows the last joint. None if there is no mesh."""
    name: str | None
    """The digit that the bones' names clearly say it is."""


def digit_named(hints: frozenset[str]) -> str | None:
    """Return the digit in one bone's name. "Middle" may be a joint of another digit."""
    names = [] if "other" in hints else [name for name in DIGITS if name in hints]
    return min(names, key=lambda name: name == "middle", default=None)


def clear_name(character: RestCharacter, bones: Iterable[int]) -> str | None:
    """Return the digit that at least two bones are named for, if no more are for another."""
    counts = Counter(filter(None, (digit_named(character.hints[bone]) for bone in bones)))
    return next((name for name, n in counts.items() if n > max(1, counts.total() / 2)), None)


def read_digits(
    character: RestCharacter, children: Mapping[int, Sequence[int]], bundle: Bundle
) -> list[Digit]:
    """Return the chains of a bundle that could be digits."""
    chains = (joints_of(character, children, bundle.root, each) for each in bundle.chains)
    cleaned = Bundle(bundle.root, tuple(each for each in chains if len(each) > 1))
    if len(cleaned.chains) < 2:
        return []
    return [_read_chain(character, cleaned, chain) for chain in cleaned.chains]


def _read_chain(character: RestCharacter, bundle: Bundle, whole: BoneChain) -> Digit:
    """Drop a chain's end bones, and decide how many of the others lie in the palm."""
    flesh = character.surface.points_of(character.family(whole))
    has_flesh, heads = len(flesh) > 3, character.heads

    def beyond(bones: BoneChain) -> float:
        """How far flesh goes past the last joint, straight on or round a bend, against a link."""
        link, length = heads[bones[-1]] - heads[bones[-2]], character.distance(*bones[-2:])
        near = character.surface.points_of(
            character.family([*character.twins(bones[-2]), bones[-1]])
        )
        reach = (((near if len(near) > 3 else flesh) - heads[bones[-1]]) @ link).max() / length
        lean = lean_of_flesh(character, bones[-1], length)
        if lean is not None and cosine(lean, link) > _FOLDED:
            own = character.surface.points_of(character.twins(bones[-1])) - heads[bones[-1]]
            reach = max(reach, (own @ lean).max() / np.linalg.norm(lean))
        return float(reach / length)

    def is_end(bones: BoneChain) -> bool:
        if has_flesh:
            return bones[-1] not in character.surface.weighted or beyond(bones) < 0.3
        may_be_phalanx = len(bones) == 3 and "tip" in character.names[bones[-1]].lower()
        return "end" in character.hints[bones[-1]] and not may_be_phalanx

    chain = whole
    while len(chain) > 2 and is_end(chain):
        chain = chain[:-1]
    name = clear_name(character, chain)
    if len(bundle.chains) == 2 and _link_ratio(character, chain) < 0.7:
        return Digit(chain[:3], chain[1:3], chain[0], None, name)
    past = min(beyond(chain), _LONGEST_TIP) if has_flesh else None
    knuckle = _knuckle(character, bundle, whole[0], chain, 0.4 if past is None else past)
    ends_in_flesh = None if past is None else past > 0.6
    phalanges = _phalanges(character, chain[knuckle:], past)
    return Digit(chain, phalanges, _metacarpal(character, chain, knuckle), ends_in_flesh, name)


def _knuckle(
    character: RestCharacter, bundle: Bundle, start: int, chain: BoneChain, past: float
) -> int:
    """Return how many bones lie in the palm. ``past`` is the last phalanx against a link."""
    if len(chain) < 3:
        return 0
    nearness = character.distance(bundle.root, chain[0]) / (
        character.distance(bundle.root, chain[1]) + 1e-30
    )
    others = [other for other in bundle.chains if other[0] != start]
    spacings = [min(character.distance(chain[n], other[n]) for other in others) for n in (0, 1)]
    # A trigger finger is far from its curled neighbours too, but does not start close to them.
    crowded = _CROWDED * character.distance(*chain[:2])
    is_in_palm = (
        "metacarpal" in character.hints[chain[0]]
        or spacings[0] < min((0.3 if len(chain) == 3 else 0.6) * spacings[1], crowded)
        or nearness < (0.42 if len(chain) == 3 else 0.55)
    )
    named = [n + 1 for n, bone in enumerate(chain[:-2]) if "metacarpal" in character.hints[bone]]
    first, tip = max([int(is_in_palm), *named]), past * character.distance(*chain[-2:])
    if character.distance(bundle.root, chain[0]) > 1.5 * (character.length(chain) + tip):
        return max(first, len(chain) - 4)  # The root is an elbow, and says nothing of the palm.

    def share(place: int) -> float:
        palm = character.distance(bundle.root, chain[place])
        return palm / (palm + character.length(chain[place:]) + tip)

    is_short = len(chain) - first < 4 and share(first) > _DEEP_IN_PALM
    if is_short or len(chain) < (4 if first else 5):
        return first
    places = range(first, len(chain) - (1 if share(first) < _DEEP_IN_PALM else 2))
    return min(places, key=lambda place: abs(share(place) - _KNUCKLE_SHARE))


def _metacarpal(character: RestCharacter, chain: BoneChain, knuckle: int) -> int | None:
    """Of several bones in the palm, it is the one that spans the most."""
    links = list(pairwise(chain[: knuckle + 1]))
    return max(links, key=lambda link: character.distance(*link))[0] if links else None


def _phalanges(character: RestCharacter, bones: BoneChain, past: float | None) -> BoneChain:
    """Return the two or three joints among a finger's bones from its knuckle on."""
    bones = without_stubs(character, bones, 2)
    uncut = without_cuts(character, bones)
    if len(bones) < 4 or (len(bones) == 4 and bones[1] in uncut):
        return bones[:3]
    if len(uncut) > 3 and len(bones) - len(uncut) > 1:
        return uncut[:3]
    along = np.cumsum([0, *(character.distance(*link) for link in pairwise(bones))])
    along /= along[-1] + (0.5 if past is None else past) * character.distance(*bones[-2:])

    def misfit(pair: tuple[int, int]) -> float:
        cuts = sum(bones[place] not in uncut for place in pair)
        return float(np.abs(along[list(pair)] - _JOINT_SHARES).sum()) + 0.1 * cuts

    middle, last = min(combinations(range(1, len(bones)), 2), key=misfit)
    return bones[0], bones[middle], bones[last]


def _link_ratio(character: RestCharacter, chain: BoneChain) -> float:
    """Return the first link against the second. A mitten's short first bone lies in its palm."""
    lengths = [character.distance(*link) for link in pairwise(chain[:3])]
    return lengths[0] / (lengths[-1] + 1e-30)


def thumb_bones(
    character: RestCharacter, root: int, thumb: Digit, fingers: Sequence[Digit]
) -> BoneChain:
    """A fourth bone is an end bone if the flesh or the fingers say so, and otherwise a carpal."""
    bones = without_stubs(character, thumb.bones, 3)
    if len(bones) > 3 and len(uncut := without_cuts(character, bones)) > 2:
        if len(bones) - len(uncut) > 1:  # Then the last phalanx is in parts too.
            return uncut[:3]
        bones = uncut if thumb.ends_in_flesh else bones
    ended = thumb.ends_in_flesh is False
    if thumb.ends_in_flesh is None:
        ended = any(each.bones[-1] != each.phalanges[-1] for each in fingers)
    bones = bones[:-1] if ended and len(bones) > 3 else bones
    palm = _THUMB_KNUCKLE * np.mean([character.distance(root, f.phalanges[0]) for f in fingers])
    while len(bones) > 3 and (
        character.distance(root, bones[-4]) < palm < character.distance(root, bones[-3])
        or character.distance(root, bones[0]) < palm < character.distance(root, bones[-4])
    ):
        bones = bones[:-1]
    return bones[-3:]
