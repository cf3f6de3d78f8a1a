"""The deforming bones that must stay with a part of the body, whatever they hang from."""

import numpy as np

from ...kinematics.transforms import Array, inverse, transform_points
from ..body.model import BodyModel
from ..body.table import PARENTS, kind_of
from ..body.tears import distances_to_lines, end_of
from ..hand.model import DIGITS
from .body_map import BodyMap
from .hand_map import BoneMap
from .rest_character import RestCharacter

# By eye, in body space.
_IN_THE_BONE = 0.02
"""A bone that starts so near to a segment's line is a piece of it, and no cloth or prop."""
_IN_THE_PART = {"hand": 0.09, "head": 0.07}
"""The same for the fingers and the face, which lie round theirs."""


def flesh_segments(
    character: RestCharacter, body_map: BodyMap, hands: BoneMap, model: BodyModel, place: Array
) -> dict[str, str]:
    """Return the segment of each finger, twist bone and the like. The mapped bones are left out."""
    mapped = {character.index[name] for name in body_map.values()}
    bones = sorted((character.surface.weighted or character.deforming) - mapped)
    if not bones:
        return {}
    names, points = list(PARENTS), model.build.points
    heads = transform_points(inverse(place), character.heads[bones])
    starts, ends = (np.array([points[n] for n in each]) for each in (names, map(end_of, names)))
    gaps = distances_to_lines(heads[:, None], starts, ends)
    fingers = {character.index[name] for hand in hands.values() for name in hand.bones}
    both = [names.index("hand.L"), names.index("hand.R")]
    found = {}
    for bone, row in zip(bones, gaps, strict=True):
        hand = both[int(row[both].argmin())]
        is_named = not character.hints[bone].isdisjoint((*DIGITS, "hand", "metacarpal"))
        is_finger = bone in fingers or (is_named and row[hand] < _IN_THE_PART["hand"])
        nearest = hand if is_finger else len(row) - 1 - int(row[::-1].round(6).argmin())
        is_near = row[nearest] < _IN_THE_PART.get(kind_of(names[nearest]), _IN_THE_BONE)
        # An unweighted bone that is not known for a finger may be any handle, left on Deform.
        if bone in fingers or (character.surface.weighted and (is_finger or is_near)):
            found[character.names[bone]] = names[nearest]
    return found


def is_vital(character: RestCharacter, name: str, segment: str, hands: BoneMap) -> bool:
    """Whether one of those bones is surely flesh, and no prop in a hand or on the head."""
    if kind_of(segment) == "hand":
        is_named = not character.hints[character.index[name]].isdisjoint((*DIGITS, "metacarpal"))
        return is_named or any(name in hand.bones for hand in hands.values())
    is_handle = "helper" in character.hints[character.index[name]]
    return kind_of(segment) in ("upper_arm", "forearm", "thigh", "shin") and not is_handle
