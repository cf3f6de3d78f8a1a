"""Finding, in any skeleton, the chains of bones that fan out from one bone. Some are hands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, pairwise, permutations
from typing import TypeAlias

import numpy as np

from ...kinematics.transforms import Array
from .fingertips import reach_of
from .helper_bones import is_corrective
from .rest_character import RestCharacter

BoneChain: TypeAlias = tuple[int, ...]

_LONGEST_CHAIN, _MOST_CHAINS = 10, 7
_LOOSE_HAND = range(15, 34)
"""How many bones a hand with no hierarchy has."""
_STRAIGHT = 1.12
"""How much longer a metacarpal makes the way from the wrist to a knuckle. By eye."""
_LEAST_SPAN = 0.45
"""Of a digit from the bone of the palm that it shares, against its neighbour's. By eye."""


@dataclass(frozen=True)
class Bundle:
    """Two or more chains, and the bone that they start from."""

    root: int
    chains: tuple[BoneChain, ...]


def joint_tree(character: RestCharacter) -> dict[int, list[int]]:
    """Return the ``outline`` without the pivots in its chains and the correctives beside them."""
    children = outline(character)
    parents = {child: parent for parent, below in children.items() for child in below}
    for bone in sorted(parents.keys() - character.deforming - character.solid):
        parent = parents[bone]
        if (heir := _heir_of_pivot(character, children, parent, bone)) is not None:
            others = [each for each in children.pop(bone) if each != heir]
            children[parent][children[parent].index(bone)] = heir
            children[heir] += others
            parents |= {heir: parents.pop(bone)} | dict.fromkeys(others, heir)
    beside = {
        bone
        for bone, parent in parents.items()
        if not children[bone]
        and parents.get(parent, -1) >= 0
        and is_corrective(character, children, (parents[parent], parent, bone))
    }
    return {
        bone: [each for each in below if each not in beside]
        for bone, below in children.items()
        if bone not in beside
    }


def _heir_of_pivot(
    character: RestCharacter, children: dict[int, list[int]], parent: int, bone: int
) -> int | None:
    """Return the child that takes the place of a bone that does not deform, if that is a pivot.

    A metacarpal with no flesh is none, as it lies on the way to its child. A pivot that carries a
    hand and its digits stands beyond the wrist.
    """
    if parent < 0 or not children[bone]:
        return None
    child = min(children[bone], key=partial(character.distance, parent))
    direct = character.distance(parent, child)
    if len(children[bone]) == 1:
        return child if character.length((parent, bone, child)) > _STRAIGHT * direct else None
    is_wrist = len(children[child]) != 1 or character.distance(bone, child) > 0.15 * direct
    is_beyond = character.distance(parent, bone) > direct > character.distance(bone, child)
    return child if child in character.solid and is_wrist and is_beyond else None


def joined_bundles(character: RestCharacter, children: dict[int, list[int]]) -> Iterator[Bundle]:
    """Yield the bundles whose chains hang from their root."""
    for root in children.keys() - {-1}:
        chains = _chains(character, children, root) if len(children[root]) > 1 else ()
        if len(chains) > 1:
            yield Bundle(root, chains)


def scattered_bundles(character: RestCharacter, children: dict[int, list[int]]) -> Iterator[Bundle]:
    """Yield the bundles that only the positions show."""
    for parent, siblings in children.items():
        if parent == -1 or parent in children[-1]:
            yield from _stray_bundles(character, children, siblings)
        loose = [b for b in siblings if not any(children[child] for child in children[b])]
        if len(loose) >= _LOOSE_HAND.start:
            for group in _clusters(character, loose):
                if len(group) in _LOOSE_HAND:
                    yield from _loose_bundles(character, group, parent)


def outline(character: RestCharacter) -> dict[int, list[int]]:
    """Return the children in the skeleton that moves the flesh.

    A control rig has several bones at each joint. The one that deforms stands for them all.
    """
    solid = sorted(character.solid)
    carrying = {above for bone in solid for above in character.ancestors(bone)}
    stand_in = {bone: bone for bone in solid}
    for bone in sorted((character.deforming | carrying) - stand_in.keys()):
        twins = [each for each in character.twins(bone) if each in character.solid]
        stand_in[bone] = min(twins, key=partial(_steps, character, bone), default=bone)
    children: dict[int, list[int]] = {bone: [] for bone in (-1, *stand_in.values())}
    for bone in sorted(children.keys() - {-1}):
        above = (stand_in[each] for each in character.ancestors(bone) if each in stand_in)
        parents = (each for each in above if each != bone and bone not in character.ancestors(each))
        children[next(parents, -1)].append(bone)
    return children


def _steps(character: RestCharacter, one: int, other: int) -> int:
    """Return how many links of the hierarchy lie between two bones."""
    return len({one, *character.ancestors(one)} ^ {other, *character.ancestors(other)})


def branches(
    character: RestCharacter, children: dict[int, list[int]], root: int
) -> list[BoneChain]:
    """Return the ways from under a bone to each leaf that is near, with the most joints first."""

    def paths(above: BoneChain, bone: int) -> Iterator[BoneChain]:
        if not children[bone]:
            yield above
        elif len(above) < _LONGEST_CHAIN:
            for child in children[bone]:
                yield from paths((*above, child), child)

    def rank(path: BoneChain) -> tuple[int, int, float]:
        weighted = [bone for bone in path if bone in character.surface.weighted] or path
        joints = [b for b in weighted if "corrective" not in character.hints[b]] or weighted
        count = sum(not character.coincide(*link) for link in pairwise(joints))
        flesh = character.surface.owned(joints[-1]) - character.heads[joints[-1]] if path else ()
        beyond = float(np.linalg.norm(flesh, axis=1).max()) if len(flesh) else 0.0
        return -count, -_tails_met(character, path), -character.length(path) - beyond

    return sorted(paths((), root), key=rank)


def _tails_met(character: RestCharacter, path: BoneChain) -> int:
    """Return how many bones end where the next starts, as a corrective's parent does not."""
    if character.tails is None or len(path) < 2:
        return 0
    starts = character.heads[list(path)]
    misses = np.linalg.norm(character.tails[list(path[:-1])] - starts[1:], axis=1)
    return int((misses < 0.02 * np.linalg.norm(np.diff(starts, axis=0), axis=1)).sum())


def _chains(
    character: RestCharacter, children: dict[int, list[int]], root: int
) -> tuple[BoneChain, ...]:
    """Return the long branches under a bone, without helpers and without the bones they share."""
    length = character.length
    chosen: list[BoneChain] = []
    taken: set[int] = set()
    for path in branches(character, children, root):
        own = [bone for bone in path if bone not in taken]
        if len(own) < 2 or _is_offshoot(character, path, own, chosen):
            continue
        least = 0.08 * length([*chosen, path][0])
        if length(own) > least or (length(own) and reach_of(character, own) > 4 * least):
            chosen.append(path)
            taken.update(path)
    uses = [bone for path in chosen for bone in path]
    if len(chosen) > _MOST_CHAINS or any(uses.count(bone) == len(chosen) for bone in taken):
        return ()
    chains = (tuple(bone for bone in path if uses.count(bone) == 1) for path in chosen)
    return tuple(chain for chain in chains if len(chain) > 1)


def _is_offshoot(
    character: RestCharacter, path: BoneChain, own: list[int], chosen: list[BoneChain]
) -> bool:
    """Whether a branch leaves a digit that is chosen. Digits may share bones of the palm."""
    shared = path[: len(path) - len(own)]
    if not shared:
        return False
    fork = shared[-1]
    rest = next(other[len(shared) :] for other in chosen if fork in other)
    spans = [character.length((fork, *each)) for each in (own, rest)]
    is_in_palm = len(own) > 2 and len(rest) > 2 and spans[0] > _LEAST_SPAN * spans[1]
    return not is_in_palm and (len(shared) > 1 or character.coincide(own[0], fork))


def _stray_bundles(
    character: RestCharacter, children: dict[int, list[int]], strays: list[int]
) -> Iterator[Bundle]:
    """An export that leaves out a rig's helper bones may hang the digits from its root."""
    chains = []
    for bone in strays:
        chain = [bone]
        while len(children[chain[-1]]) == 1 and len(chain) <= _LONGEST_CHAIN:
            chain += children[chain[-1]]
        if len(chain) > 1 and not children[chain[-1]]:
            chains.append(tuple(chain))
    if len(chains) < 2:
        return
    starts = character.heads[[chain[0] for chain in chains]]
    reach = np.array([5 * character.distance(chain[0], chain[1]) for chain in chains])
    spans = np.array([character.distance(chain[0], chain[-1]) for chain in chains])
    for end in (bone for bone, below in children.items() if not below and bone not in strays):
        near = np.linalg.norm(starts - character.heads[end], axis=1) < reach
        near &= spans < character.distance(end, character.parents[end])  # Shorter than the forearm.
        digits = tuple(c for c in compress(chains, near) if end not in c)
        if 1 < len(digits) <= _MOST_CHAINS:
            yield Bundle(end, digits)


def _clusters(character: RestCharacter, bones: list[int]) -> list[list[int]]:
    """Split bones that are too many for one hand at the widest gap along their longest axis."""
    if len(bones) < _LOOSE_HAND.stop:
        return [bones]
    offsets = character.heads[bones] - character.heads[bones].mean(axis=0)
    along = offsets @ np.linalg.svd(offsets, full_matrices=False)[2][0]
    order = along.argsort()
    parts = np.split(np.array(bones)[order], [np.diff(along[order]).argmax() + 1])
    return [group for part in parts for group in _clusters(character, part.tolist())]


def _loose_bundles(character: RestCharacter, bones: list[int], parent: int) -> Iterator[Bundle]:
    """Yield the likeliest way to thread loose joints into five smooth chains from a wrist."""
    threaded = []
    for root in {*bones, parent} - {-1}:
        others = [bone for bone in bones if not character.coincide(bone, root)]
        others = [
            b for n, b in enumerate(others) if not any(character.coincide(b, a) for a in others[:n])
        ]
        count = min((len(others) + 1) // 5, 5)
        if count >= 3:
            lengths = [count] * 4 + [min(len(others) - 4 * count, max(count - 1, 3))]
            cost, chains = _thread(character.heads[others] - character.heads[root], lengths)
            threaded.append((cost, root, tuple(tuple(others[n] for n in each) for each in chains)))
    for _, root, best in sorted(threaded)[:1]:
        yield Bundle(root, tuple(chain for chain in best if len(chain) > 1))


def _thread(points: Array, lengths: Sequence[int]) -> tuple[float, list[list[int]]]:
    """Take the cheapest chain of each length in turn, by dynamic programming over links."""
    links = points[None] - points[:, None]
    sizes = np.linalg.norm(links, axis=2) + 1e-30
    directions, reach = links / sizes[..., None], np.linalg.norm(points, axis=1)
    outward = (directions * (points / reach[:, None])[None]).sum(axis=2)
    link_cost = np.where(reach[None] > reach[:, None], 1 - outward, 1e3)
    bend = 1 - np.einsum("abk,bck->abc", directions, directions)
    shortening = np.log(sizes[None] / sizes[..., None] / 0.72) ** 2
    joint_cost = 2 * bend + 0.2 * np.minimum(shortening, 1e3)
    total, chains = 0.0, []
    for length in lengths:
        cost, steps = link_cost.copy(), []
        for _ in range(length - 2):
            options = cost[..., None] + joint_cost + link_cost[None]
            steps.append(options.argmin(axis=0))
            cost = options.min(axis=0)
        chain = [int(each) for each in np.unravel_index(cost.argmin(), cost.shape)]
        for step in reversed(steps):
            chain.insert(0, int(step[chain[0], chain[1]]))
        total += float(cost.min())
        link_cost[chain], link_cost[:, chain] = 1e3, 1e3
        chains.append(chain)
    return total, _uncrossed(chains, sizes)


def _uncrossed(chains: list[list[int]], sizes: Array) -> list[list[int]]:
    """First joints crowd together at the wrist. The shortest links are those that do not cross."""
    seconds = [chain[1] for chain in chains]
    orders = np.array(list(permutations(chain[0] for chain in chains)))
    firsts = orders[(sizes[orders, seconds] ** 2).sum(axis=1).argmin()].tolist()
    return [[first, *chain[1:]] for first, chain in zip(firsts, chains, strict=True)]
