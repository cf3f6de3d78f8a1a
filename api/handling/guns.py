"""Carrying a long gun across the chest, where the other hand can take its fore-end."""

from itertools import product

import numpy as np

from ...rig.anatomy.body.table import FORWARD, LEFT, UP
from ...rig.blender.scene import units_per_metre
from ...rig.kinematics.transforms import Array, frame, inverse, rotation, unit
from ..grip.hand_space import hand_space
from ..grip.known_props import placed_prop
from ..grip.prop_outline import rigid_part
from .bearing import Bearing
from .held import Held

# By eye, for the right hand. Lengths are in body space.
_ASIDE, _AHEAD = 0.1, 0.12
"""The grip's place: to the right of the belly's middle, and before the belly."""
_ACROSS, _RISE, _CANT = np.radians([55, 40]), np.radians([30, 15, 45]), np.radians([0, 25, -25])
"""How far the muzzle points to the left and upwards, and the roll about it. The first is best."""
_COST = 0.08
"""The strain that each step down those lists is worth."""


def long_gun_in(held: Held) -> Array | None:
    """Return a (4, 4) frame in a prop's outline, if it is a long gun in one hand.

    The frame is at the grip, with X towards the muzzle and Y towards the sights.
    """
    if len(held.hands) > 1:
        return None
    size = hand_space(held.hands[0]).metres * units_per_metre()
    to_outline = inverse(rigid_part(np.array(held.prop.matrix_world)))
    placed = placed_prop(held.prop, np.diag([*[1 / size] * 3, 1]) @ to_outline)
    handles = [each.moved(placed.placement) for each in placed.known.finder.handles]
    if not handles or not (trigger := handles[0].trigger):
        return None
    if all(each.kind != "FORE_END" for each in handles):
        return None
    return frame(handles[0].centre * size, x=trigger.muzzle, y=trigger.frame - trigger.face)


def across_the_body(bearing: Bearing, gun: Array) -> tuple[Array, Array]:
    """Return (n, 4, 4) places in the world for a gun's outline, and what strain each is worth."""
    reaching, model = bearing.postures.reaching, bearing.shot.model
    sign = 1.0 if bearing.held.sides[0] == "R" else -1.0
    _, depth, ahead = model.build.girths["spine_1"]
    grip = model.points["spine_1"] * (1, 1, 0) + model.points["forearm.L"] * (0, 0, 1)
    grip = grip + reaching.setting(reaching.strategies[0]).rest[:3]
    grip = grip - sign * _ASIDE * LEFT + (ahead + depth + _AHEAD) * FORWARD
    linear, places, costs = reaching.to_world[:3, :3], [], []
    for choice in product(*map(enumerate, (_ACROSS, _RISE, _CANT))):
        steps, (across, rise, cant) = zip(*choice, strict=True)
        level = np.cos(across) * FORWARD + sign * np.sin(across) * LEFT
        muzzle = np.cos(rise) * level + np.sin(rise) * UP
        sights = rotation(muzzle, sign * cant) @ UP
        at = linear @ grip + reaching.to_world[:3, 3]
        places.append(frame(at, x=unit(linear @ muzzle), y=linear @ sights) @ inverse(gun))
        costs.append(_COST * sum(steps))
    return np.array(places), np.array(costs)
