"""Where a digit ends: by its flesh, or else by an end bone, a tail or the way that it curls."""

from collections.abc import Sequence
from itertools import pairwise
from math import acos, cos, radians

import numpy as np
from numpy.typing import NDArray

from ...kinematics.transforms import Array, rotation, unit
from .helper_bones import cosine, is_corrective
from .rest_character import RestCharacter

# Tuning, by eye unless a source is given.
_FOLDED = cos(radians(123))
"""The most that a last joint bends."""
_CURLED = radians(35)
"""A middle joint that is bent further shows that the last is bent too."""
_LAST_BEND = 0.7
"""The last joint's bend against the middle one's, as in the default hand's fist."""
_AGREE = cos(radians(25))
_LEAST_POINTS = 8


def last_tail(character: RestCharacter, chain: Sequence[int]) -> Array:
    """Return a digit's last tail as (1, 3), if its others end at the next joint, or else (0, 3)."""
    heads, tails = character.heads, character.tails
    if tails is None:
        return heads[:0]
    links = np.diff(heads[list(chain)], axis=0)
    misses = np.linalg.norm(tails[list(chain[:-1])] - heads[list(chain[1:])], axis=1)
    last, lengths = tails[chain[-1]] - heads[chain[-1]], np.linalg.norm(links, axis=1)
    is_sound = (
        (misses < 0.02 * lengths).all()
        and cosine(last, links[-1]) > _FOLDED
        and 0.3 < np.linalg.norm(last) / lengths[-1] < (1.7 if len(chain) > 2 else np.inf)
        and np.linalg.norm(last)
        < character.distance(chain[0], character.parents[chain[0]]) + lengths.sum()
    )
    return tails[[chain[-1]]] if is_sound else heads[:0]


def reach_of(character: RestCharacter, chain: Sequence[int]) -> float:
    """Return how far a digit goes from its first joint, which a stub of a bone does not show."""
    ends = character.surface.owned(chain[-1]), last_tail(character, chain)
    points = np.vstack([*ends, character.heads[chain[-1]]])
    return float(np.linalg.norm(points - character.heads[chain[0]], axis=1).max())


def end_bone(character: RestCharacter, chain: Sequence[int]) -> int | None:
    """Return the bone that most likely marks a digit's tip."""
    last, joint = chain[-1], character.heads[chain[-1]]
    link, expected = joint - character.heads[chain[-2]], _presumed_tip(character, chain)
    is_loose = set(character.twins(chain[-2])).isdisjoint(character.ancestors(last))
    above = [character.parents[last]] if is_loose else character.twins(last)
    misses = {
        bone: float(np.linalg.norm(character.heads[bone] - expected) / np.linalg.norm(link))
        for parent in above
        for bone in character.children[parent]
        if bone not in chain
        and 0.3 < character.distance(bone, last) / np.linalg.norm(link) < 1.7
        and cosine(character.heads[bone] - joint, expected - joint) > 0.1
        and (is_loose or not is_corrective(character, character.children, (chain[-2], last, bone)))
    }
    best = min(misses, key=misses.__getitem__, default=None)
    is_sure = not is_loose and not len(last_tail(character, chain))
    return best if best is not None and (is_sure or misses[best] <= 0.6) else None


def guess_tip(character: RestCharacter, chain: Sequence[int]) -> Array:
    """Return where a digit ends, by its bones alone."""
    end = end_bone(character, chain)
    return _presumed_tip(character, chain) if end is None else np.asarray(character.heads[end])


def _presumed_tip(character: RestCharacter, chain: Sequence[int]) -> Array:
    links = [character.heads[b] - character.heads[a] for a, b in pairwise(chain)]
    joint, last = character.heads[chain[-1]], links[-1] * (0.85 if len(chain) > 2 else 1.0)
    for tail in last_tail(character, chain):
        if np.linalg.norm(tail - joint - links[-1]) > 1e-3 * np.linalg.norm(last):
            return np.asarray(tail)  # Some importers only repeat the bone before.
    bend = acos(np.clip(cosine(links[0], links[-1]), -1, 1))
    if _CURLED < bend < acos(_FOLDED):
        last = rotation(unit(np.cross(links[0], links[-1])), _LAST_BEND * bend) @ last
    return np.asarray(joint + last)


def tip_of_flesh(flesh: Array, is_last: NDArray[np.bool_], joints: Array) -> Array | None:
    """Return the middle of the far end of a digit's flesh, or None if that makes no sense.

    ``is_last`` marks the points of the last phalanx. Of a curled digit, others lie further ahead.
    """
    link, offsets = joints[-1] - joints[-2], flesh - joints[-1]
    least = 0.2 * float(np.linalg.norm(link))
    tip = _far_end(offsets, link, least)
    own = offsets[is_last]
    lean = own.mean(axis=0) if len(own) else np.zeros(3)
    if np.linalg.norm(lean) > least and cosine(lean, link) > _FOLDED:
        bent = _far_end(own, lean, least)
        if bent is not None and (tip is None or not _is_near(tip, bent)):
            tip = bent
    return None if tip is None else np.asarray(joints[-1] + tip)


def _is_near(one: Array, other: Array) -> bool:
    return cosine(one, other) > _AGREE and bool(np.linalg.norm(one) < 1.1 * np.linalg.norm(other))


def _far_end(offsets: Array, start: Array, least: float) -> Array | None:
    direction = unit(start)
    if len(offsets) < _LEAST_POINTS or (offsets @ direction).max() < least:
        return None
    for _ in range(4):
        along = offsets @ direction
        direction = unit(np.einsum("p,pk", np.clip(along / along.max() - 0.55, 0, 0.25), offsets))
    return np.asarray(direction * (offsets @ direction).max())
