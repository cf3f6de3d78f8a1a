"""Pairs of bone chains that could be a body's arms or its legs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import log
from typing import Literal, TypeAlias

import numpy as np

from ...kinematics.transforms import unit
from ..hand.model import DIGITS
from .flesh_links import flesh_and_forks
from .hand_map import BoneMap
from .rest_character import RestCharacter

Kind: TypeAlias = Literal["arm", "leg"]

_HINTS = {"arm": ("upper_arm", "forearm", "hand"), "leg": ("thigh", "shin", "foot")}
_RATIO, _WIDTH = {"arm": 1.05, "leg": 1.02}, {"arm": 0.66, "leg": 0.24}
"""The upper bone against the lower, and the distance between a pair's roots against its length."""
_KEPT = 120
_LINKED, _BESIDE, _STUB = 0.5, 1.5, 2.5
"""What a joint gains by lying at a tail, and what a corrective and a stub cost. By eye."""


@dataclass(frozen=True)
class Limb:
    """The bones that start at a shoulder, an elbow and a wrist, or at hip, knee and ankle."""

    joints: tuple[int, int, int]
    lengths: tuple[float, float]
    cost: float


@dataclass(frozen=True)
class Pair:
    """Two like limbs, in no order, and the bone at which they part."""

    limbs: tuple[Limb, Limb]
    fork: int
    cost: float


def body_tree(
    character: RestCharacter, links: Mapping[int, int], *, weighted: bool
) -> tuple[RestCharacter, set[int]]:
    """Return the character with the bones that move flesh joined into one tree, and those bones.

    A rig's deform bones may hang from mechanism bones, from a root on the floor or from nothing.
    Those that had to be joined by nearness get the hint "loose". The ``links`` of a control rig
    count for more than its hierarchy, and give the hint "linked".
    """
    bones = set(
        character.surface.weighted
        if weighted
        else character.deforming or range(len(character.names))
    )
    bones |= {
        each for bone in bones for each in character.ancestors(bone) if each in character.deforming
    }
    if links and weighted:
        bones = flesh_and_forks(character)
    tops = [
        bone
        for bone in bones - character.surface.weighted
        if bones.isdisjoint(character.ancestors(bone))
    ]
    bones -= {each for bone in tops for each in _standing_apart(character, bone, bones)}
    parents = [-1] * len(character.names)
    for bone, before in links.items():
        if {bone, before} <= bones and not _leads_to(parents, before, bone):
            parents[bone] = before
    linked = {bone for bone in bones if parents[bone] >= 0}
    for bone in sorted(bones - linked) if links else bones:
        carrier = _carrier(character, bone, bones, parents, by_kin=bool(links))
        parents[bone] = -1 if _leads_to(parents, carrier, bone) else carrier
    tree = replace(character, parents=tuple(parents))
    families = [tree.family([bone]) for bone in sorted(bones) if parents[bone] < 0]
    _join(character, parents, families)
    hints = [
        own | {"loose"} if old != new else own
        for own, old, new in zip(character.hints, tree.parents, parents, strict=True)
    ]
    hints = [own | {"linked"} if n in linked else own for n, own in enumerate(hints)]
    return replace(character, parents=tuple(parents), hints=tuple(hints)), bones


def _standing_apart(character: RestCharacter, top: int, bones: set[int]) -> list[int]:
    """Return a top bone and those at its place, if they are far from the body, as on the floor."""
    line = [top]
    while children := [each for each in character.children[line[-1]] if each in bones]:
        largest = max(children, key=lambda each: len(character.family([each]) & bones))
        if not character.coincide(top, largest):
            outside = np.linalg.norm(
                character.heads[top] - character.heads[sorted(bones)].mean(axis=0)
            )
            far = character.distance(top, largest) > 0.13 * character.extent
            return line if far and outside > 0.3 * character.extent else []
        line.append(largest)
    return []


def _carrier(
    character: RestCharacter, bone: int, bones: set[int], parents: list[int], *, by_kin: bool
) -> int:
    """Return the nearest ancestor among the bones, or the one that stands for an ancestor.

    ``by_kin`` prefers the closest descendant of that ancestor, where several start at its head.
    """
    own = character.family([bone])
    for ancestor in character.ancestors(bone):
        if ancestor in bones:
            return ancestor
        if not character.coincide(ancestor, bone):
            offsets = np.abs(character.heads - character.heads[ancestor]).max(axis=1)
            twins: set[int] = {
                *np.flatnonzero(offsets <= 2e-5 * character.extent).tolist()
            } & bones - own
            twins = {each for each in twins if not _leads_to(parents, each, bone)}
            lines = {each: [*character.ancestors(each)] for each in twins if by_kin}
            kin = {each: line.index(ancestor) for each, line in lines.items() if ancestor in line}
            twins = {each for each in kin if kin[each] == min(kin.values())} or twins
            if twins:
                return max(twins, key=lambda each: (len(character.family([each]) & bones), -each))
    return -1


def _leads_to(parents: list[int], bone: int, wanted: int) -> bool:
    while bone not in (wanted, -1):
        bone = parents[bone]
    return bone == wanted


def _join(character: RestCharacter, parents: list[int], families: list[set[int]]) -> None:
    """Hang loose families on the most central one, the nearest first."""
    tops = [next(bone for bone in family if parents[bone] < 0) for family in families]
    loose = dict(zip(tops, families, strict=True))
    if len(loose) < 2:
        return
    ends = np.array([character.heads[sorted(family)].mean(axis=0) for family in families])
    apart = np.linalg.norm(character.heads[tops, None] - ends, axis=2) ** 2
    reach = [np.ptp(character.heads[sorted(family)], axis=0).max() for family in families]
    long = np.array(reach) > 0.2 * character.extent
    spread = np.where(long, apart[:, long].sum(axis=1), np.inf)
    largest = max(loose, key=lambda top: len(loose[top]))
    whole = len(loose[largest]) > 0.6 * sum(map(len, families))
    joined = sorted(loose.pop(largest if whole else tops[int(spread.argmin())]))
    sizes = np.zeros(len(parents))
    while loose:
        tops = list(loose)
        gaps = np.linalg.norm(character.heads[tops, None] - character.heads[joined], axis=2)
        # One thigh may be nearer to the other than to the pelvis.
        gaps += character.extent * (np.array([[len(loose[top])] for top in tops]) == sizes[joined])
        top, nearest = np.unravel_index(gaps.argmin(), gaps.shape)
        family = sorted(loose.pop(tops[top]))
        parents[tops[top]], sizes[family] = joined[nearest], len(family)
        joined += family


def fork_of(tree: RestCharacter, one: int, other: int) -> int:
    """Return the last bone that two bones both are or descend from, or -1."""
    line = {one, *tree.ancestors(one)}
    return next((bone for bone in (other, *tree.ancestors(other)) if bone in line), -1)


def limb_pairs(tree: RestCharacter, bones: set[int], kind: Kind, hands: BoneMap) -> list[Pair]:
    """Return the pairs that could be arms, or legs, the likeliest first."""
    limbs = sorted(_limbs(tree, bones, kind, hands), key=lambda limb: limb.cost)[:_KEPT]
    pairs = []
    for one, other in combinations(limbs, 2):
        unlike = sum(abs(log(a / b)) for a, b in zip(one.lengths, other.lengths, strict=True))
        roots = one.joints[0], other.joints[0]
        if unlike > 0.25 or (fork := fork_of(tree, *roots)) in roots:
            continue
        width = tree.distance(*roots) / sum(one.lengths)
        if width > 0.04:
            cost = one.cost + other.cost + 20 * unlike + 2 * log(width / _WIDTH[kind]) ** 2
            cost += 2 * (len({len([*tree.ancestors(root)]) for root in roots}) - 1)
            pairs.append(Pair((one, other), fork, cost))
    return sorted(pairs, key=lambda pair: pair.cost)


def _limbs(tree: RestCharacter, bones: set[int], kind: Kind, hands: BoneMap) -> Iterator[Limb]:
    wrists = {tree.index[hand.wrist] for hand in hands.values()}
    fingers = tree.family([tree.index[bone] for hand in hands.values() for bone in hand.bones])
    shortest = 0.04 * tree.extent
    for end in sorted(bones):
        line = [end, *tree.ancestors(end)][:9]
        for middle, root in combinations(range(1, len(line)), 2):
            joints = line[root], line[middle], end
            lengths = tree.distance(*joints[:2]), tree.distance(*joints[1:])
            if min(lengths) < max(shortest, 0.4 * max(lengths)) or joints[1] in fingers:
                continue
            crooked = _crookedness(tree, line[: middle + 1])
            crooked += _crookedness(tree, line[middle : root + 1])
            if crooked > 0.3:
                continue
            cost = 8 * log(lengths[0] / lengths[1] / _RATIO[kind]) ** 2
            cost += 10 * max(crooked - 0.05, 0) + 2 * max(_bend(tree, joints) - 0.6, 0)
            cost += 0.1 * (root - 2) - 2 * log(sum(lengths) / tree.extent)
            cost += sum(map(partial(_joint_cost, tree), joints, _HINTS[kind]))
            cost += _BESIDE * _is_corrective(tree, end, lengths[1])
            cost += _STUB * _is_stub(tree, line[root::-1], joints[1])
            if end in wrists or (end in fingers and joints[1] in wrists):
                cost += -3 if kind == "arm" else 1
            elif end in fingers:
                cost += 3
            yield Limb(joints, lengths, cost)


def _joint_cost(tree: RestCharacter, bone: int, hint: str) -> float:
    """A joint is the first bone that bears its name, and no twist bone or handle."""
    hints, parent = tree.hints[bone], tree.parents[bone]
    is_first = hint in hints and (parent < 0 or hint not in tree.hints[parent])
    is_early = hint not in hints and any(hint in tree.hints[each] for each in tree.children[bone])
    cost = 0.6 * is_early - 0.8 * is_first + 0.3 * _is_in_line(tree, bone)
    cost -= _LINKED * ("linked" in hints)
    is_digit = hint == "hand" and not hints.isdisjoint(DIGITS)
    return cost + ("twist" in hints) + 2 * ("helper" in hints or is_digit)


def _is_corrective(tree: RestCharacter, bone: int, length: float) -> bool:
    """Whether a bone without children lies beside one from which its limb goes on."""
    siblings = tree.children[tree.parents[bone]]
    return not tree.children[bone] and any(
        tree.children[each] and tree.distance(bone, each) < 0.2 * length for each in siblings
    )


def _is_stub(tree: RestCharacter, line: list[int], elbow: int) -> bool:
    """Whether a control rig's limb would start at a short bone before its first, as at a hip.

    ``line`` leads from that bone to the limb's end. Without a stub, its two parts are more alike.
    """
    is_short = tree.distance(*line[:2]) < 0.55 * tree.distance(*line[1:3])
    whole, rest, lower = (tree.distance(each, elbow) for each in (*line[:2], line[-1]))
    return "linked" in tree.hints[line[1]] and is_short and abs(rest - lower) < abs(whole - lower)


def _bend(tree: RestCharacter, joints: tuple[int, int, int]) -> float:
    upper, lower = unit(np.diff(tree.heads[list(joints)], axis=0))
    return float(np.arccos(np.clip(upper @ lower, -1, 1)))


def _crookedness(tree: RestCharacter, line: list[int]) -> float:
    """Return how far the bones between two lie off their line, against its length."""
    if len(line) < 3:
        return 0.0
    offsets = tree.heads[line[1:]] - tree.heads[line[0]]
    span = offsets[-1] @ offsets[-1]
    nearest = np.outer(np.clip(offsets @ offsets[-1] / span, 0, 1), offsets[-1])
    return float(np.sqrt(((offsets - nearest) ** 2).sum(axis=1).max() / span))


def _is_in_line(tree: RestCharacter, bone: int) -> bool:
    """Whether a bone only cuts its parent in two, as a twist bone does."""
    parent, children = tree.parents[bone], tree.children[bone]
    if parent < 0 or len(children) != 1 or tree.coincide(parent, children[0]):
        return False
    return _crookedness(tree, [parent, bone, children[0]]) < 0.002
