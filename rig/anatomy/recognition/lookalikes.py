"""Telling a hand from what else fans out: a trunk with its limbs, or a head with its ears."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from .finger_chains import BoneChain
from .read_digits import Digit
from .rest_character import RestCharacter

_SAME = 5e-4
"""The share by which the two sides of a symmetrical skeleton may differ. By eye."""
_MOST_JOINTS = 5
"""In a digit of a hand that has few of them: two in the palm, or one there and one at the end."""


def are_limbs(character: RestCharacter, root: int, digits: Sequence[Digit]) -> bool:
    """Whether a thumb and its fingers are symmetrical as a body is, which a hand never is."""
    thumb, *fingers = digits
    below = character.family([root])
    if len(digits) < 5:  # Two whole hands may start at one place, as tracked ones do.
        below |= character.as_led.family(character.twins(root))
    unused = below - character.family([thumb.bones[0], *(each.phalanges[0] for each in fingers)])
    return (
        _has_mirror_image(character, root, thumb.bones, below)
        or any(_has_mirror_image(character, root, each.bones, unused) for each in fingers)
        or any(_lies_between(character, thumb, *pair) for pair in combinations(fingers, 2))
        or (len(fingers) < 3 and any(len(each.bones) > _MOST_JOINTS for each in digits))
    )


def _lies_between(character: RestCharacter, middle: Digit, one: Digit, other: Digit) -> bool:
    """Whether a chain lies in the plane that mirrors two others, as a neck does between arms."""
    ends = character.heads[[one.bones[-1], other.bones[-1]]]
    ways = np.linalg.norm(character.heads[list(middle.bones), None] - ends, axis=2)
    return bool(np.allclose(ways[:, 0], ways[:, 1], rtol=_SAME, atol=0))


def _has_mirror_image(
    character: RestCharacter, root: int, chain: BoneChain, among: Collection[int]
) -> bool:
    """An arm has its like under the hips, and an ear under the head. A digit has none."""
    reach = np.linalg.norm(character.heads - character.heads[root], axis=1)
    last, before = chain[-1], chain[-2]
    alike = np.flatnonzero(np.abs(reach - reach[last]) < _SAME * reach).tolist()
    return any(
        abs(reach[above] - reach[before]) <= _SAME * reach[before]
        for bone in alike
        if bone in among and character.distance(bone, last) > 0.1 * reach[bone]
        for above in (*character.ancestors(bone), *character.as_led.ancestors(bone))
    )
