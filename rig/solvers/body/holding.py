"""Hands that carry a prop: analytic IK for a point of the hand, and room for the prop.

Poses are (n, values), and places are (n, 3) in the space that the poses are in. The method is our
own.
"""

import numpy as np

from ...anatomy.body.angles import angles_about
from ...anatomy.body.collision_capsules import obstacles_of
from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import ARM, FORWARD, sided
from ...kinematics.transforms import Array, rotated, transform_points, unit
from .analytic_ik import Posing, limb_lengths

# By eye. Lengths are in body space.
_NEARLY_STRAIGHT, _LAST_STRETCH = 0.98, 0.018
"""In lengths of the arm: where its extension starts to be eased, and how much further it goes."""
_ROUNDS, _SETTLED = 5, 2e-3
"""The most iterations while the wrist is at an end of its range, and the change that ends them."""
_SOFTNESS = 0.015
"""The distance over which the body's flesh starts to push a prop away."""


def within_reach(wrists: Array) -> Array:
    """Ease wrists, in arm lengths from the shoulder. An arm that came to be straight would jolt."""
    lengths = np.linalg.norm(wrists, axis=1, keepdims=True)
    stretch = _LAST_STRETCH * np.tanh((lengths - _NEARLY_STRAIGHT) / _LAST_STRETCH)
    eased = np.where(lengths < _NEARLY_STRAIGHT, lengths, _NEARLY_STRAIGHT + stretch)
    return np.asarray(wrists * eased / lengths)


def place_hand(
    posing: Posing, side: str, motions: Array, point: Array, goal: tuple[Array, Array], poles: Array
) -> Array:
    """Pose an arm so that a ``point`` of its hand's stance is at some places, in some rotations.

    ``motions`` have the clavicle, and the elbow comes nearest to the ``poles`` from the shoulder.
    Where the wrist cannot turn so far, the point keeps its place. Return the hand's rotations.
    """
    model, names, (places, wanted) = posing.model, sided(ARM[1:], side), goal
    clavicle = motions[:, model.skeleton.index[f"clavicle.{side}"], :3, :3]
    shoulder, length = model.located(motions, names[0]), sum(limb_lengths(model, *names))
    axes = [*model.skeleton[names[1]].axes[1:], *model.skeleton[names[2]].axes]
    offset, turns = point - model.points[names[2]], wanted
    for _ in range(_ROUNDS):
        wrist = within_reach((places - turns @ offset - shoulder) / length) * length
        upper = posing.limb(names, FORWARD, clavicle, poles, wrist)
        posing.put(f"forearm_twist.{side}", 0.0)
        relative = posing.rotation_of(names[1], upper).swapaxes(1, 2) @ wanted
        for axis, angles in zip(axes, angles_about(axes, relative), strict=False):
            posing.put(axis.name.partition("/")[2], angles)
        last, turns = turns, posing.rotation_of(names[2], posing.rotation_of(names[1], upper))
        if np.abs(turns - last).max() < _SETTLED:
            break
    return turns


def from_flesh(
    model: BodyModel, motions: Array, places: Array, segment: str
) -> tuple[Array, float]:
    """Return the ways to some places from the core of a segment, and the radius of its flesh."""
    capsule = next(each for each in obstacles_of(model) if each.segment == segment)
    own, axis = motions[..., model.skeleton.index[segment], :, :], capsule.end - capsule.start
    local = rotated(own[..., :3, :3], places - own[..., :3, 3], back=True) - capsule.start
    along = np.clip(local @ axis / max(float(axis @ axis), 1e-12), 0, 1)
    return places - transform_points(own, capsule.start + along[..., None] * axis), capsule.radius


def kept_off(model: BodyModel, motions: Array, places: Array, radius: float) -> Array:
    """Return the places of a ball, pushed smoothly off the head, and before all other flesh."""
    away, size = from_flesh(model, motions, places, "head")
    places = places + unit(away + 1e-9) * _softened(size + radius - np.linalg.norm(away, axis=1))
    for segment in ("spine_3", "spine_2", "spine_1", "pelvis", "thigh.L", "thigh.R"):
        away, size = from_flesh(model, motions, places, segment)
        fronts = motions[:, model.skeleton.index[segment], :3, :3] @ FORWARD
        ahead = (away * fronts).sum(axis=1)
        beside = np.linalg.norm(away - ahead[:, None] * fronts, axis=1) / (size + radius)
        needed = (size + radius) * (1 - beside**3)  # Nearly the flesh's own curve, with no end.
        places = places + fronts * _softened(needed - ahead)
    return places


def _softened(depths: Array) -> Array:
    return np.asarray(_SOFTNESS * np.logaddexp(0, depths / _SOFTNESS))[:, None]
