"""Gathering the chains of a hand by the bones' names, where the hierarchy hides them."""

import re
from collections.abc import Iterator

from .finger_chains import BoneChain, Bundle, branches
from .helper_bones import is_named_deform
from .read_digits import digit_named
from .rest_character import RestCharacter

_JOINT_WORDS = ("meta", "prox", "inter|medi", "dist", "tip|end|nub")
_REACH = 6.0
"""How far a finger may be from its thumb, against the longer of the two. By eye."""


def side_named(hints: frozenset[str]) -> frozenset[str]:
    """Return "left", "right" or neither."""
    return hints & {"left", "right"}


def named_bundles(character: RestCharacter, children: dict[int, list[int]]) -> Iterator[Bundle]:
    """Yield, for each side, the bones that are named for a thumb and for fingers."""
    parents = {child: parent for parent, below in children.items() for child in below}
    sides: dict[frozenset[str], dict[str, list[int]]] = {}
    for bone in parents:
        hints = character.hints[bone]
        if (digit := digit_named(hints)) and "corrective" not in hints:
            sides.setdefault(side_named(hints), {}).setdefault(digit, []).append(bone)
    for side, digits in sides.items():
        if len(digits.get("thumb", ())) < 2:
            continue
        chains = {name: _chain(character, children, parents, each) for name, each in digits.items()}
        thumb = chains["thumb"]
        near = [
            chain
            for chain in chains.values()
            if len(chain) > 1
            and character.distance(chain[0], thumb[0])
            < _REACH * max(character.length(chain), character.length(thumb))
        ]
        if len(near) > 1 and thumb in near:
            yield from _rooted(character, parents, side, near)


def _chain(
    character: RestCharacter,
    children: dict[int, list[int]],
    parents: dict[int, int],
    bones: list[int],
) -> BoneChain:
    """Return the longest line among one digit's bones, or if they hang apart, all in order."""
    own = {bone: [each for each in children[bone] if each in bones] for bone in bones}
    own[-1] = [bone for bone in bones if parents[bone] not in bones]
    line = next(iter(branches(character, own, -1)), ())
    solid = [bone for bone in bones if bone in character.solid]
    if len(line) > 2 or len(solid) <= len(line):
        return line
    solid = [bone for bone in solid if is_named_deform(character, bone)] or solid
    ranks = {bone: _rank(character.names[bone]) for bone in solid}
    is_ranked = len(set(ranks.values())) == len(solid)
    return tuple(sorted(solid, key=ranks.__getitem__)) if is_ranked else line


def _rank(name: str) -> tuple[int, ...]:
    """Return what orders a digit's bones: the anatomical word in a name, and then its numbers."""
    words = [n for n, word in enumerate(_JOINT_WORDS) if re.search(word, name.lower())]
    return max(words, default=0), *map(int, re.findall(r"\d+", name))


def _rooted(
    character: RestCharacter, parents: dict[int, int], side: frozenset[str], chains: list[BoneChain]
) -> Iterator[Bundle]:
    """Yield the chains under the bone that they all hang from, and under one named as a hand."""

    def above(bone: int) -> list[int]:
        line: list[int] = []
        while (bone := parents[bone]) >= 0 and bone not in line:
            line.append(bone)
        return line

    lines = [above(chain[0]) for chain in chains]
    shared = next((bone for bone in lines[0] if all(bone in line for line in lines)), None)
    used = [bone for line in lines for bone in line]
    palms = [tuple(bone for bone in reversed(line) if used.count(bone) == 1) for line in lines]
    hands = [
        bone
        for bone in sorted(character.solid & parents.keys())
        if "hand" in (hints := character.hints[bone])
        and side_named(hints) == side
        and not (digit_named(hints) or hints & {"finger", "corrective", "helper", "twist"})
    ]
    size = max(map(character.length, chains))
    hands = [bone for bone in hands if character.distance(bone, chains[0][0]) < _REACH * size]
    if shared is not None and (not hands or character.distance(shared, hands[0]) < size):
        yield Bundle(shared, tuple(palm + c for palm, c in zip(palms, chains, strict=True)))
    elif hands:
        yield Bundle(max(hands, key=lambda bone: len(character.surface.owned(bone))), tuple(chains))
