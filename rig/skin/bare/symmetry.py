"""Carrying the joints of one hand over to the other hand of the same mesh."""

from collections.abc import Iterable

import numpy as np

from ...kinematics.transforms import Array, transform_points, unit
from .graph import Surface, graph_of
from .joints import HandJoints
from .loose_parts import nearest

_SAMPLES = 300
_STEPS = 30
"""Spacings of the graphs in the length of the hand."""
_ROUNDS = 20
_ALIKE = 0.025
"""The mean distance within which two hands' surfaces are the same, against their length."""


def reflection(point: Array, normal: Array) -> Array:
    """Return the (4, 4) mirror in a plane."""
    matrix, normal = np.eye(4), unit(normal)
    matrix[:3, :3] -= 2 * np.outer(normal, normal)
    matrix[:3, 3] = 2 * (point @ normal) * normal
    return matrix


def mirrored(
    surface: Surface, hand: HandJoints, other: HandJoints | None, frames: Iterable[Array]
) -> HandJoints | None:
    """Return a hand's joints on its mirror image, or None if the mesh has no such thing.

    The guesses are the planes of some (4, 4) ``frames`` and of the mesh's principal axes, and the
    joints of the ``other`` hand. Iterative closest points then lay the surfaces on each other, so
    that the arms need not be posed alike.
    """
    centre, length = hand.points.mean(axis=0), hand.shape.length
    own = graph_of(surface, length / _STEPS, centre, 0.6 * length).points
    own = own[:: max(len(own) // _SAMPLES, 1)]
    middles = surface.balls[0]
    middle = np.average(middles, axis=0, weights=surface.areas)
    axes = np.linalg.eigh(np.cov(middles.T, aweights=surface.areas))[1]
    guesses = [reflection(middle, axis) for axis in axes.T]
    guesses += [reflection(each[:3, 3], axis) for each in frames for axis in each[:3, :3].T]
    if other and len(other.points) == len(hand.points):
        guesses.insert(0, _fitted(hand.points, other.points))
    fits = []
    for matrix in guesses if len(own) else ():
        place = transform_points(matrix, centre)
        if np.linalg.norm(place - centre) < 0.5 * length:
            continue
        theirs = graph_of(surface, length / _STEPS / 2, place, 0.9 * length).points
        if len(theirs):
            fits.append(_refined(own, theirs, matrix))
            if fits[-1][0] < _ALIKE / 3 * length:
                break
    miss, best = min(fits, key=lambda each: each[0], default=(np.inf, np.eye(4)))
    return hand.moved(best) if miss < _ALIKE * length else None


def _refined(own: Array, theirs: Array, matrix: Array) -> tuple[float, Array]:
    """Return the mean miss and the (4, 4) motion that lay some points on others."""
    fits = []
    for _ in range(_ROUNDS):
        moved = transform_points(matrix, own)
        partners = theirs[nearest(moved, theirs)]
        fits.append((float(np.linalg.norm(moved - partners, axis=1).mean()), matrix))
        matrix = _fitted(own, partners)
    return fits[0] if fits[0][0] < 1.1 * fits[-1][0] else fits[-1]  # An exact plane stays exact.


def _fitted(points: Array, partners: Array) -> Array:
    """Return the (4, 4) motion with a mirror that best takes points to their partners."""
    start, end = points.mean(axis=0), partners.mean(axis=0)
    left, _, right = np.linalg.svd((partners - end).T @ (points - start))
    matrix = np.eye(4)
    matrix[:3, :3] = left * (1, 1, -np.linalg.det(left @ right)) @ right
    matrix[:3, 3] = end - matrix[:3, :3] @ start
    return matrix
