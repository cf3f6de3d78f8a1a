"""Recognising a humanoid from the structure of its skeleton. Names only tip a balance."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from ...errors import RigError
from ...kinematics.transforms import Array, unit
from ..body.table import ARM, LEG, SPINE, sided
from .body_map import BodyMap, checked_map
from .hand_map import BoneMap, HandMap
from .limb_pairs import Limb, Pair, body_tree, fork_of, limb_pairs
from .rest_character import RestCharacter

_TRIED = 25


def recognise_body(
    character: RestCharacter, hands: BoneMap, links: Mapping[int, int] | None = None
) -> BodyMap:
    """Return the bones of a character's body, or say what it lacks.

    ``links`` are the ``flesh_links`` of a control rig.
    """
    problem = "it has no bones"
    for weighted in (
        (True, False) if character.surface.weighted else (False,) * bool(character.names)
    ):
        tree, bones = body_tree(character, links or {}, weighted=weighted)
        arms, legs = (limb_pairs(tree, bones, kind, hands)[:_TRIED] for kind in ("arm", "leg"))
        costs = {both: _body_cost(tree, *both) for both in product(arms, legs)}
        best = min(costs, key=costs.__getitem__, default=None)
        if best and np.isfinite(costs[best]):
            if problem := _on_all_fours(tree, *best):
                break
            if not links:
                return _name_bones(character, tree, *best, hands)
            found = _name_bones(character, _from_the_hips(character, tree, *best), *best, hands)
            return _without_torso_as_root(character, found)
        problem = _lack(tree, bones, arms)
    raise RigError(
        f"The skeleton is no humanoid: {problem}. A body needs a trunk with two arms and two legs "
        "of three joints each. If it has them, name them in the body map."
    )


def hands_of_body(character: RestCharacter, hands: BoneMap) -> BoneMap:
    """Leave out the hands that are really a trunk and its limbs, and span half the skeleton."""

    def is_hand(hand: HandMap) -> bool:
        bones = [character.index[name] for name in hand.bones]
        is_named = any("thumb" in character.hints[bone] for bone in bones)
        span = np.linalg.norm(np.ptp(character.heads[bones], axis=0))
        return bool(is_named or len(hand.digits) == 5 or span < 0.5 * character.extent)

    return {side: hand for side, hand in hands.items() if is_hand(hand)}


def _from_the_hips(
    character: RestCharacter, tree: RestCharacter, arms: Pair, legs: Pair
) -> RestCharacter:
    """Put the hips on top, where a reversed pelvis has been hung on the spine."""
    hips, fork = legs.fork, fork_of(tree, arms.fork, legs.fork)
    if fork != tree.parents[hips] or fork in character.ancestors(hips):
        return tree
    parents = list(tree.parents)
    parents[hips], parents[fork] = parents[fork], hips
    return replace(tree, parents=tuple(parents))


def _without_torso_as_root(character: RestCharacter, found: BodyMap) -> BodyMap:
    """A top bone that stands at the hips is their control, and so cannot be the floor's."""
    root, pelvis, knee = (
        character.index.get(found.get(n, "")) for n in ("root", "pelvis", "shin.L")
    )
    if root is None or pelvis is None or knee is None:
        return found
    is_torso = character.distance(root, pelvis) < 0.5 * character.distance(pelvis, knee)
    return {role: name for role, name in found.items() if role != "root" or not is_torso}


def _roots(tree: RestCharacter, pair: Pair, joint: int = 0) -> Array:
    return np.asarray(tree.heads[[limb.joints[joint] for limb in pair.limbs]])


def _body_cost(tree: RestCharacter, arms: Pair, legs: Pair) -> float:
    """Return how unlike a body two pairs are, which is infinite if they make none."""
    for roots in product(*([limb.joints[0] for limb in pair.limbs] for pair in (arms, legs))):
        if fork_of(tree, *roots) in roots:
            return np.inf
    shoulders, hips = _roots(tree, arms), _roots(tree, legs)
    trunk = shoulders.mean(axis=0) - hips.mean(axis=0)
    height, leg = np.linalg.norm(trunk), sum(legs.limbs[0].lengths)
    across = unit([shoulders[0] - shoulders[1], hips[0] - hips[1]])
    if not 0.2 * leg < height < 3 * leg or abs(across[0] @ across[1]) < 0.7:
        return np.inf
    to_feet = unit((_roots(tree, legs, 2) - hips).sum(axis=0) + 1e-12)
    if np.abs(across @ trunk).max() > 0.4 * height or to_feet @ trunk > 0.5 * height:
        return np.inf
    head = _head_line(tree, arms, legs)
    top = [legs.fork, *tree.ancestors(legs.fork)][-1]
    from_hips = (tree.heads[top] - hips.mean(axis=0)) @ trunk / height**2
    return float(arms.cost + legs.cost + 2 * (not head) + 2 * (from_hips > 0.6))


def _head_line(tree: RestCharacter, arms: Pair, legs: Pair) -> list[int]:
    """Return the bones after the arms' fork on the way to the highest one over the shoulders."""
    shoulders, hips = _roots(tree, arms), _roots(tree, legs)
    middle = shoulders.mean(axis=0)
    up, across = unit(middle - hips.mean(axis=0)), unit(shoulders[0] - shoulders[1])
    limbs = [limb.joints[0] for pair in (arms, legs) for limb in pair.limbs]
    base = fork_of(tree, arms.fork, legs.fork)
    bones = sorted(tree.family([base]) - tree.family(limbs))
    offsets = tree.heads[bones] - middle
    aside = np.abs(offsets @ across)
    heights = offsets @ up - 3 * aside
    loose = np.isin(bones, list(tree.family([b for b in bones if "loose" in tree.hints[b]])))
    if (heights[~loose] > 0).any():  # The bones of a face often hang from nothing.
        heights[loose] = 0
    best = bones[int(heights.argmax())]
    if heights.max() <= 0 or best == base:
        return []
    line = [best, *tree.ancestors(best)]
    return line[: line.index(base)][::-1]


def _on_all_fours(tree: RestCharacter, arms: Pair, legs: Pair) -> str:
    up = unit(_roots(tree, arms).mean(axis=0) - _roots(tree, legs).mean(axis=0))
    fore, hind = (unit((_roots(tree, p, 2) - _roots(tree, p)).sum(0) + 1e-12) for p in (arms, legs))
    if hind @ up < -0.5 or fore @ hind < 0.6:
        return ""
    names = (tree.names[limb.joints[0]] for pair in (arms, legs) for limb in pair.limbs)
    return f"it stands on four legs, {', '.join(map(repr, names))}"


def _lack(tree: RestCharacter, bones: set[int], pairs: list[Pair]) -> str:
    if pairs:
        one, other = (tree.names[limb.joints[0]] for limb in pairs[0].limbs)
        return f"no second pair of limbs makes a trunk with {one!r} and {other!r}"
    tops = [tree.names[bone] for bone in sorted(bones) if tree.parents[bone] < 0]
    return f"the bones under {(tops or tree.names)[0]!r} make no pair of limbs"


def _name_bones(
    character: RestCharacter, tree: RestCharacter, arms: Pair, legs: Pair, hands: BoneMap
) -> BodyMap:
    hips = _roots(tree, legs).mean(axis=0)
    trunk = _roots(tree, arms).mean(axis=0) - hips
    heights = (tree.heads - hips) @ trunk / (trunk @ trunk)
    pelvis = fork_of(tree, arms.fork, legs.fork)
    for bone in tree.ancestors(pelvis):
        if np.linalg.norm(tree.heads[bone] - hips) < 0.35 * np.linalg.norm(trunk):
            pelvis = bone
    found = {"pelvis": pelvis}
    line = _head_line(tree, arms, legs)
    if line:
        found["head"] = _head(tree, [bone for bone in line if heights[bone] > 1] or line[-1:])
        line = line[: line.index(found["head"])]
    else:
        line = [arms.fork, *tree.ancestors(arms.fork)]
        line = line[: line.index(pelvis)][::-1]
    carriers = {arms.fork, *tree.ancestors(arms.fork)}
    necks = [
        b for b in line if heights[b] > (1.1 if b in carriers else 0.97) or "neck" in tree.hints[b]
    ]
    if necks and "head" in found:
        found["neck"], line = necks[0], line[: line.index(necks[0])]
    found |= _spine(tree, line, heights, legs)

    left = _left(tree, arms, legs, trunk, hands)
    fingers = {tree.index[bone] for hand in hands.values() for bone in hand.bones}
    for pair, names in ((arms, ARM[1:]), (legs, LEG[:3])):
        limbs = sorted(pair.limbs, key=lambda limb: -tree.heads[limb.joints[0]] @ left)
        for side, limb in zip("LR", limbs, strict=True):
            joints = (bone for bone in limb.joints if bone not in fingers)
            found |= zip(sided(names, side), joints, strict=False)
            taken = {*found.values(), *line}
            extra = _clavicle(tree, arms, limb, taken) if pair is arms else _toes(tree, limb)
            if extra is not None:
                found[f"{'clavicle' if pair is arms else 'toes'}.{side}"] = extra
    top = [pelvis, *character.ancestors(pelvis)][-1]
    if top not in found.values():
        found["root"] = top
    return checked_map({role: tree.names[bone] for role, bone in found.items()})


def _head(tree: RestCharacter, line: list[int]) -> int:
    """Choose among the bones over the shoulders, which go on into the face and the hair."""
    line = [bone for bone in line if "end" not in tree.hints[bone]] or line
    named = [bone for bone in line if "head" in tree.hints[bone]]
    forks = [bone for bone in line[1:] if len(tree.children[bone]) > 1]
    if named or forks:
        return (named or forks)[0]
    sizes = {bone: len(tree.surface.points_of([bone])) for bone in line[1:]}
    if any(sizes.values()):
        return next(bone for bone in sizes if sizes[bone] > 0.25 * max(sizes.values()))
    if len(line) < 3:
        return line[-1]
    # A last link that is the longest of all leads to a marker on the crown.
    links = [tree.distance(bone, tree.parents[bone]) for bone in line[1:]]
    return line[-2] if links[-1] > 1.25 * max(links[:-1]) else line[-1]


def _spine(tree: RestCharacter, line: list[int], heights: Array, legs: Pair) -> dict[str, int]:
    """Choose up to three joints, evenly spread. One that carries the legs cannot bend the back."""
    carriers = {legs.fork, *tree.ancestors(legs.fork)}
    line = [bone for bone in line if bone not in carriers and heights[bone] > 0.08] or line[-1:]
    chosen = min(
        combinations(line, min(len(line), 3)),
        key=lambda bones: float(
            ((heights[list(bones)] - (0.2, 0.45, 0.7)[: len(bones)]) ** 2).sum()
        ),
    )
    return dict(zip(SPINE, chosen, strict=False))


def _clavicle(tree: RestCharacter, arms: Pair, arm: Limb, taken: set[int]) -> int | None:
    shoulder, width = arm.joints[0], tree.distance(*(limb.joints[0] for limb in arms.limbs))
    line = [*tree.ancestors(shoulder)]
    line = line[: line.index(arms.fork)]
    if not any("clavicle" in tree.hints[bone] for bone in line):  # An export may have cut it off.
        named = [bone for bone in tree.family([arms.fork]) if "clavicle" in tree.hints[bone]]
        named = [bone for bone in named if bone not in tree.family([shoulder])]
        line = sorted(named, key=lambda bone: tree.distance(bone, shoulder))[:1] or line
    inner = [b for b in line if b not in taken and 0.04 < tree.distance(b, shoulder) / width < 0.7]
    return inner[-1] if inner else None


def _toes(tree: RestCharacter, leg: Limb) -> int | None:
    """Return the one bone that bends all the toes, or else the first of them."""
    ankle = leg.joints[2]
    ahead = [
        bone
        for bone in tree.children[ankle]
        if tree.distance(ankle, bone) > 0.1 * leg.lengths[1]
        and not tree.hints[bone] & {"end", "helper", "twist"}
    ]
    return max(
        ahead, key=lambda b: ("toes" in tree.hints[b], tree.distance(ankle, b)), default=None
    )


def _left(tree: RestCharacter, arms: Pair, legs: Pair, trunk: Array, hands: BoneMap) -> Array:
    """Return the body's left direction. Feet point forwards; knees and names settle a doubt."""
    hips, knees, ankles = (_roots(tree, legs, joint) for joint in range(3))
    left = unit(hips[0] - hips[1])
    forward = np.cross(left, unit(trunk)) * (-1 if tree.mirrored else 1)
    size, votes = sum(legs.limbs[0].lengths), 0.0
    for limb, ankle in zip(legs.limbs, ankles, strict=True):
        family = tree.family([limb.joints[2]])
        foot = np.vstack([tree.heads[sorted(family)], tree.surface.points_of(family)])
        ahead = (foot - ankle) @ forward
        votes += np.clip(20 * (ahead.max() + ahead.min()) / size, -1.5, 1.5)
    votes += np.clip(20 * (2 * knees - hips - ankles).mean(axis=0) @ forward / size, -0.7, 0.7)
    wrists = {tree.index[hand.wrist]: side for side, hand in hands.items()}
    for limb in (*arms.limbs, *legs.limbs):
        hints, sign = (
            tree.hints[limb.joints[0]],
            np.sign((tree.heads[limb.joints[0]] - hips.mean(0)) @ left),
        )
        votes += 0.4 * sign * (("left" in hints) - ("right" in hints))
        sides = [wrists[bone] for bone in limb.joints if bone in wrists]
        votes += 0.8 * sign * (sides.count("L") - sides.count("R"))
    return left if votes >= 0 else -left
