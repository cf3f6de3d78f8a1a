"""Which joint of a mapped hand each of the other bones goes with."""

from itertools import pairwise

import numpy as np

from ...kinematics.transforms import Array
from .fingertips import end_bone, guess_tip
from .hand_map import HandMap
from .rest_character import RestCharacter

_ON_LINK = 0.03
"""How far a bone may be from a phalanx's line to be part of it, against its length. By eye."""
_ALONG = 0.2
"""The share of a phalanx within which flesh is the joint's. By eye."""


def parts_of(character: RestCharacter, hand: HandMap) -> dict[int, int]:
    """Return, for each bone that is part of a hand, the bone of the map that it goes with.

    That is the joint at which it stands, or else the one that it hangs from. In a control rig it
    seldom hangs from the mapped bone itself, but from another at the same joint.
    """
    character, wrist = character.as_led, character.index[hand.wrist]
    chains = [[character.index[name] for name in each] for each in hand.digits.values()]
    mapped = [character.index[name] for name in hand.bones]
    carried = {bone: set(character.ancestors(bone)) for bone in mapped}
    above = {wrist, *character.ancestors(wrist)}
    digit_of = {bone: n for n, chain in enumerate(chains) for bone in chain}
    digit_of |= {character.index[b]: [*hand.digits].index(k) for k, b in hand.metacarpals.items()}

    def serves(twin: int, joint: int) -> bool:
        """Bones of several digits, and of the other hand, may start at one place."""
        digits = {digit_of[bone] for bone in mapped if twin in carried[bone]}
        if digits:
            return digits == {digit_of[joint]} and twin not in above
        line = {twin, *character.ancestors(twin)}
        is_ours = not line.isdisjoint({joint, wrist, *carried[joint]})
        is_alone = set(character.twins(joint)) & {wrist, *mapped} == {joint}
        return is_ours and is_alone and twin not in above

    parts = {t: joint for joint in mapped for t in character.twins(joint) if serves(t, joint)}
    parts |= {bone: bone for bone in (wrist, *mapped)}
    for chain in chains:
        if (end := end_bone(character, chain)) is not None:
            parts.setdefault(end, chain[-1])
        parts = _along(character, chain) | parts
    for bone in character.twins(wrist):
        if bone in above or not above.isdisjoint(character.ancestors(bone)):
            parts.setdefault(bone, wrist)
    waiting = list(parts)
    while waiting:
        bone = waiting.pop()
        below = [each for each in character.children[bone] if each not in parts]
        parts |= dict.fromkeys(below, parts[bone])
        waiting += below
    return parts


def is_carried_flesh(character: RestCharacter, bone: int, start: Array, end: Array) -> bool:
    """Whether a bone's weights lie along a phalanx, unlike a corrective's, which lie at a joint."""
    flesh, link = character.surface.owned(bone), end - start
    is_along = not len(flesh) or (flesh.mean(axis=0) - start) @ link > _ALONG * (link @ link)
    return bool(is_along) and "corrective" not in character.hints[bone]


def _along(character: RestCharacter, chain: list[int]) -> dict[int, int]:
    """Return the bones that cut a phalanx into parts, wherever they hang."""
    found: dict[int, int] = {}
    heads = character.heads
    points = [*heads[chain], guess_tip(character, chain)]
    for joint, (start, end) in zip(chain, pairwise(points), strict=True):
        link = end - start
        along = (heads - start) @ link / (link @ link + 1e-60)
        off = np.linalg.norm(heads - start - np.outer(along, link), axis=1)
        is_on = (off < _ON_LINK * np.linalg.norm(link)) & (along > 0.2) & (along < 0.8)
        on = np.flatnonzero(is_on).tolist()
        found |= {bone: joint for bone in on if bone not in character.ancestors(joint)}
    return found
