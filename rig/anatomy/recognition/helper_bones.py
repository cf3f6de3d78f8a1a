"""Telling a digit's joints from the other bones that riggers put among them.

A corrective bone stands beside a joint, a handle on one, a pivot anywhere, and a stub just before
one. A phalanx may also be cut into several bones.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import cos, radians

import numpy as np

from ...kinematics.transforms import Array
from .rest_character import RestCharacter

# Tuning, by eye.
_ASIDE = cos(radians(55))
"""A bone that lies further than this from the line of a phalanx is beside it."""
_OPPOSITE = cos(radians(150))
_LEAST_POINTS, _LEAST_LEAN = 8, 0.2
"""Flesh shows a direction with so many points, whose middle is this share of a link out."""
_DETOUR = 2.4
"""How much longer a pivot makes the way. A joint that is bent by 130 degrees makes it so."""
_STUB = 0.2
"""Against the link that follows."""
_EVEN = 0.004
"""How far from the middle of its neighbours a cut lies, against the distance between them."""


def is_named_deform(character: RestCharacter, bone: int) -> bool:
    """Whether a bone has the mark that control rigs give to those that deform."""
    return bool(re.search(r"(?<![a-z])def(orm)?(?![a-z])", character.names[bone].lower()))


def cosine(one: Array, other: Array) -> float:
    """Return the cosine between two vectors, or 0 if one has no length."""
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + 1e-300))


def lean_of_flesh(character: RestCharacter, bone: int, link: float) -> Array | None:
    """Return the way from a joint to the middle of its own flesh, if that is plain to see."""
    flesh = character.surface.points_of(character.twins(bone))
    if len(flesh) < _LEAST_POINTS:
        return None
    lean = np.asarray(flesh.mean(axis=0) - character.heads[bone])
    return lean if np.linalg.norm(lean) > _LEAST_LEAN * link else None


def is_corrective(
    character: RestCharacter, children: Mapping[int, Sequence[int]], line: tuple[int, int, int]
) -> bool:
    """Whether the last of three bones, which is a leaf, stands beside the joint before it."""
    before, joint, leaf = line
    if "corrective" in character.hints[leaf] - character.hints[joint]:
        return True
    if character.coincide(joint, leaf) or character.coincide(before, joint):
        return False
    heads = character.heads
    link, offset = heads[joint] - heads[before], heads[leaf] - heads[joint]
    lean = lean_of_flesh(character, joint, character.distance(before, joint))
    if lean is not None:
        own = lean_of_flesh(character, leaf, 0.0)
        is_stub = own is not None and own @ own > max(lean @ lean, offset @ offset)
        return cosine(lean, offset) < _ASIDE and not is_stub

    def alike(bone: int) -> list[Array]:
        leaves = (each for each in children[bone] if each != leaf and not children[each])
        sized = (b for b in leaves if 0.6 < character.distance(bone, b) / reach < 1.6)
        return [heads[each] - heads[bone] for each in sized]

    # Correctives come in pairs on either side of a joint, or are repeated at each.
    reach = character.distance(joint, leaf)
    is_paired = any(cosine(offset, each) < _OPPOSITE for each in alike(joint))
    is_repeated = any(
        abs(np.linalg.norm(each) / reach - 1) < 0.1 and cosine(each, link) < _ASIDE
        for each in alike(before)
    )
    return cosine(link, offset) < 0.8 and (is_paired or is_repeated)


def joints_of(
    character: RestCharacter, children: Mapping[int, Sequence[int]], root: int, chain: Sequence[int]
) -> tuple[int, ...]:
    """Return one bone for each joint of a chain: the one that moves its flesh."""
    plain = [bone for bone in chain if "corrective" not in character.hints[bone]]
    bones = _without_pivots(character, root, plain if len(plain) > 1 else list(chain))
    groups: list[list[int]] = []
    for bone in bones:
        if groups and character.coincide(groups[-1][0], bone):
            groups[-1].append(bone)
        else:
            groups.append([bone])
    above = [[root], *groups]
    return tuple(_chief(character, children, *each) for each in zip(above, groups, strict=False))


def _without_pivots(character: RestCharacter, root: int, bones: list[int]) -> list[int]:
    deforms = sum(bone in character.deforming for bone in bones) > 1
    kept = [root]
    for bone, following in pairwise(bones):
        is_control = deforms and bone not in character.deforming
        way = character.length((kept[-1], bone, following))
        is_pivot = way > _DETOUR * character.distance(kept[-1], following)
        is_inner = kept[-1] != root and kept[-1] in character.solid
        if bone in character.surface.weighted or not (is_pivot or (is_control and is_inner)):
            kept.append(bone)
    return [*kept[1:], bones[-1]]


def _chief(
    character: RestCharacter,
    children: Mapping[int, Sequence[int]],
    above: list[int],
    group: list[int],
) -> int:
    """Choose among the bones at one joint, and the leaves that hang there beside them."""
    leaves = [
        each
        for parent in (*above, *group)
        for each in children.get(parent, ())
        if not children[each] and character.coincide(each, group[0])
    ]
    is_on_root = character.coincide(above[0], group[0])

    def rank(bone: int) -> tuple[bool, int, bool, bool, bool]:
        hints, owned = character.hints[bone], len(character.surface.owned(bone))
        is_plain = not hints & {"corrective", "helper"}
        return (
            bone in character.solid,
            owned * is_plain,
            is_named_deform(character, bone),
            is_plain,
            bone in group,
        )

    return max([*reversed(group), *(() if is_on_root else leaves)], key=rank)


def without_stubs(character: RestCharacter, chain: tuple[int, ...], least: int) -> tuple[int, ...]:
    """Leave out bones so short that they and the next are one joint, but keep ``least`` bones."""
    bones = list(chain)
    for bone, near, far in zip(chain, chain[1:], chain[2:], strict=False):
        is_stub = character.distance(bone, near) < _STUB * character.distance(near, far)
        if is_stub and len(bones) > least:
            bones.remove(bone)
    return tuple(bones)


def without_cuts(character: RestCharacter, chain: tuple[int, ...]) -> tuple[int, ...]:
    """Leave out the bones that only cut a straight link into equal parts."""
    cuts = {
        bone
        for before, bone, after in zip(chain, chain[1:], chain[2:], strict=False)
        if np.linalg.norm(character.heads[[before, after]].mean(axis=0) - character.heads[bone])
        < _EVEN * character.distance(before, after)
    }
    return tuple(bone for bone in chain if bone not in cuts)
