"""The chain of a control rig's flesh, which its hierarchy does not show.

Its deforming bones hang from handles or from nothing, and stretch to the next joint. They were
built end to end, so here tails can be trusted: a bone goes on from the one that ends at its head.
"""

from collections.abc import Mapping

import numpy as np

from ...kinematics.transforms import Array
from .rest_character import RestCharacter

_TOUCHING = 5e-4
"""A tail lies on a head within this share of the skeleton's extent. By eye."""


def flesh_links(character: RestCharacter, tails: Array) -> dict[int, int]:
    """Return the deforming bone that ends where each other one starts."""
    flesh = sorted(character.surface.weighted or character.deforming)
    ends, links = tails[flesh], {}
    lengths = np.linalg.norm(ends - character.heads[flesh], axis=1)
    for bone in flesh:
        gaps = np.abs(ends - character.heads[bone]).max(axis=1)
        near = np.flatnonzero(gaps < _TOUCHING * character.extent).tolist()
        # Correctives point at a joint too, but are short.
        longest = lengths[near].max(initial=0)
        before = {flesh[n]: lengths[n] for n in near if lengths[n] > 0.3 * longest}
        before = {b: n for b, n in before.items() if bone not in (b, *character.ancestors(b))}
        if before:
            own = (each for each in character.ancestors(bone) if each in before)
            links[bone] = next(own, max(before, key=before.__getitem__))
    return links


def hides_links(character: RestCharacter, links: Mapping[int, int]) -> bool:
    """Whether handles or pivots stand where a plain skeleton has each bone's forerunner."""
    count = 0
    for bone, before in links.items():
        above = (each for each in character.ancestors(bone) if each in character.deforming)
        parent = next(above, -1)
        is_direct = parent == character.parents[bone]
        count += parent != before and not (is_direct and parent in character.surface.weighted)
    return count >= 2


def flesh_and_forks(character: RestCharacter) -> set[int]:
    """Return the weighted bones and their bare forks, but no handles that were left on Deform."""
    flesh = set(character.surface.weighted)
    for bone in character.deforming - flesh:
        is_fork = len(character.surface.weighted.intersection(character.children[bone])) > 1
        if is_fork and not any(character.coincide(bone, each) for each in flesh):
            flesh.add(bone)
    return flesh
