"""Saying what a bone map leaves out: a finger, a joint, the other hand, or everything."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...kinematics.transforms import inverse, transform_points
from ..hand.model import DIGITS, Side
from .hand_map import BoneMap, HandMap
from .hand_parts import parts_of
from .helper_bones import lean_of_flesh
from .measure_hand import HandShape
from .named_digits import side_named
from .read_digits import digit_named
from .rest_character import RestCharacter

SIDE_WORDS = {"L": "left", "R": "right"}

# By eye.
_ROW = 0.08, 0.75, 0.3, 0.2
"""Where another knuckle may lie, in palms: how near and how far beside one, ahead, and above."""
_NEAR = 1.0
"""How far from the knuckles a bone may be to belong to a hand, against the hand's length."""
_ON_HAND = 0.6
"""How far from the wrist a digit may start, against the same."""
_SAME_LENGTH = 0.02


def digit_words(side: str, *digits: str) -> str:
    """Return such as "left thumb" or "right thumb, index finger and ring finger"."""
    *first, last = (each if each == "thumb" else f"{each} finger" for each in digits)
    return f"{SIDE_WORDS[side]} {', '.join(first)}{' and ' if first else ''}{last}"


def left_out(
    character: RestCharacter, bone_map: BoneMap, shapes: Mapping[Side, HandShape]
) -> dict[Side, list[str]]:
    """Return a sentence for each part of a measured hand that its map does not move."""
    parts = {side: parts_of(character, hand) for side, hand in bone_map.items()}
    found = {}
    for side, shape in shapes.items():
        hand = bone_map[side]
        wrist = character.index[hand.wrist]
        others = {bone for other in parts if other != side for bone in parts[other]}
        spare = [
            bone
            for bone in sorted(character.solid | character.deforming)
            if parts[side].get(bone, -1 if bone in others else wrist) == wrist
            and bone not in (wrist, *character.ancestors(wrist))
            and np.linalg.norm(character.heads[bone] - shape.knuckles[0]) < _NEAR * shape.length
            and not character.hints[bone] & {"corrective", "helper", "metacarpal", "end"}
        ]
        found[side] = [
            *_fingers(character, side, hand, shape, spare),
            *_joints(character, side, hand, parts[side]),
        ]
        if len(bone_map) == 1:
            found[side] += _other_hand(character, side, hand, parts[side])
    return found


def _fingers(
    character: RestCharacter, side: Side, hand: HandMap, shape: HandShape, spare: list[int]
) -> Iterator[str]:
    advice = "If it has two or three bones, name them in the bone map, and Reattach."
    carriers = {up for name in hand.bones for up in character.ancestors(character.index[name])}
    spare = [bone for bone in spare if bone not in carriers]
    told: set[int] = set()
    for digit in (each for each in DIGITS if each not in hand.digits):
        if bones := [bone for bone in spare if digit_named(character.hints[bone]) == digit]:
            told |= character.family(bones)
            first = character.names[next((b for b in bones if b in character.solid), bones[0])]
            yield f"The {digit_words(side, digit)}, at '{first}', is left out. {advice}"
    for bone in spare:
        is_new = bone in character.solid and bone not in told
        if is_new and (_is_knuckle(character, shape, bone) or _is_digit(character, shape, bone)):
            told |= character.family(character.twins(bone))
            yield (
                f"A finger of the {SIDE_WORDS[side]} hand, at '{character.names[bone]}', is left "
                f"out. {advice if len(hand.digits) < 5 else 'A hand has at most five digits.'}"
            )


def _is_knuckle(character: RestCharacter, shape: HandShape, bone: int) -> bool:
    """Whether a bone stands in the row of knuckles, with flesh or another joint beyond it."""
    to_hand = inverse(shape.axes)
    knuckles, at = (transform_points(to_hand, p) for p in (shape.knuckles, character.heads[bone]))
    palm = float(knuckles[:, 1].mean())
    beside, ahead, above = np.abs(knuckles - at)[np.abs(knuckles[:, 0] - at[0]).argmin()] / palm
    if not (_ROW[0] < beside < _ROW[1] and ahead < _ROW[2] and above < _ROW[3]):
        return False
    joints = shape.joints[shape.fingers[0]]
    link = float(np.linalg.norm(joints[1] - joints[0]))
    below = character.family(character.twins(bone)) & character.deforming
    return lean_of_flesh(character, bone, link) is not None or any(
        0.3 * link < character.distance(bone, each) < 2 * link for each in below
    )


def _is_digit(character: RestCharacter, shape: HandShape, bone: int) -> bool:
    """Whether three weighted bones, as long as phalanges are, start at a bone on the hand."""
    joints, weighted = shape.joints[shape.fingers[0]], character.surface.weighted
    link = float(np.linalg.norm(joints[1] - joints[0]))

    def following(above: int) -> Iterator[int]:
        below = (each for each in character.children[above] if each in weighted)
        return (each for each in below if 0.3 < character.distance(above, each) / link < 2)

    is_on_hand = np.linalg.norm(character.heads[bone] - shape.wrist) < _ON_HAND * shape.length
    ends = (end for middle in following(bone) for end in following(middle))
    return bool(is_on_hand) and next(ends, None) is not None


def _joints(
    character: RestCharacter, side: Side, hand: HandMap, parts: Mapping[int, int]
) -> Iterator[str]:
    """Yield the digits that have a joint fewer than the others, since a bone has no length."""
    if max(map(len, hand.digits.values())) < 3:
        return
    for digit, names in hand.digits.items():
        chain = [character.index[name] for name in names]
        near = 0.2 * character.distance(*chain[:2])
        stubs = (
            bone
            for joint in (chain if len(chain) < 3 else ())
            for bone in (character.parents[joint], *character.children[joint])
            if bone in character.solid
            and bone in parts
            and bone not in chain
            and character.distance(bone, joint) < near
        )
        if (stub := next(stubs, None)) is not None:
            first = min(stub, parts[stub], key=lambda bone: len([*character.ancestors(bone)]))
            name = character.names[first if parts[stub] in chain else stub]
            yield (
                f"The {digit_words(side, digit)} has only two joints, since '{name}' has next to "
                "no length. Move its joints apart in Edit Mode, then Find Bones and Reattach."
            )


def _other_hand(
    character: RestCharacter, side: Side, hand: HandMap, parts: Mapping[int, int]
) -> Iterator[str]:
    """Yield a sentence if the character has the makings of a second hand."""
    wrist, hints = character.index[hand.wrist], character.hints
    own, free = side_named(hints[character.index[hand.bones[0]]]), character.solid - parts.keys()
    named = (b for b in sorted(free) if "thumb" in hints[b] and side_named(hints[b]) != own)
    arm = [wrist, *character.ancestors(wrist)]

    def is_twin(bone: int) -> bool:
        line = [bone, *character.ancestors(bone)]
        return len(line) == len(arm) > 2 and (
            abs(character.length(line) - character.length(arm))
            < _SAME_LENGTH * character.length(arm[:3])
            and len(character.family([bone])) > 2
        )

    alike = (b for b in sorted(free) if character.children[b] and is_twin(b))
    bone = next((b for b in named if "other" not in hints[b]), next(alike, None))
    if bone is not None:
        yield (
            f"The {SIDE_WORDS['L' if side == 'R' else 'R']} hand, at '{character.names[bone]}', is "
            "left out. Name its bones in the bone map, and Reattach."
        )


def why_no_hand(character: RestCharacter) -> str:
    """Return a sentence on what the bones' names show to be lacking, or nothing."""
    bones = sorted(character.solid | character.deforming)
    digits: dict[tuple[frozenset[str], bool], list[int]] = {}
    for bone in bones:
        hints = character.hints[bone]
        if digit_named(hints) == "thumb" or ("finger" in hints) or digit_named(hints) == "index":
            digits.setdefault((side_named(hints), "thumb" in hints), []).append(bone)
    for (_, is_thumb), own in digits.items():
        if len(own) == 1:
            kind = "thumb" if is_thumb else "finger"
            return f"Its {kind} '{character.names[own[0]]}' is a single bone. "
    return ""
