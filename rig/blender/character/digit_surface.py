"""The surface of a character's digits at rest, in the frames of the hand's segments."""

import numpy as np

from ...kinematics.transforms import Array, inverse, transform_points
from ..hand.record import HandRig, read_attachment
from ..hand.rig import rest_placement
from ..meshes.rest_character import read_rest_character
from ..names import bones_by_role, socket_bone
from .lookup import links, needed_character, present_names, to_character_rest

_SPACING, _REACH = 0.012, 1.3
"""Between the samples, and from the wrist to the farthest, as shares of the hand's length."""


def digit_surface(hand: HandRig) -> dict[str, Array]:
    """Return (n, 3) points of the skin on and beside each phalanx, as on a right hand."""
    model, side, place = hand.model, hand.model.side, rest_placement(hand)
    rest = read_rest_character(needed_character(hand.rig), lambda _: frozenset())
    size = model.table.length * float(np.linalg.norm(place[:3, 0]))
    wrist = transform_points(to_character_rest(hand), place[:3, 3])
    points, owners = rest.surface.sampled(wrist, _REACH * size, _SPACING * size)
    chains = read_attachment(hand.rig, side).hand.renamed(present_names(hand.rig, side)).digits
    found, linked = {}, links(hand.rig, side)
    for digit in model.table.digits:
        bones = [rest.index[name] for name in chains[digit.name] if name in rest.index]
        own = points[np.isin(owners, list(rest.family(bones[1 - len(digit.segments) :])))]
        for name in (name for name in digit.segments[1:] if name in linked and len(own)):
            socket = bones_by_role(hand.rig, [socket_bone(name, side)])[0].bone
            relaxing = np.array(socket.matrix_local @ linked[name][0].bone.matrix_local.inverted())
            to_frame = inverse(place @ model.mechanism.skeleton[name].rest) @ relaxing
            found[name] = transform_points(to_frame, own) * (model.sign, 1, 1)
    return found
