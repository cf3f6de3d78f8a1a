"""Correcting what is sent to a control rig by what it shows. The method is our own.

A rig's spine seldom bends as the model's does, so its shoulders and hips lie a little elsewhere.
Each limb is then solved again from where it really starts, in closed form, so that the wrist or the
ankle is where it was meant to be. All motions are (frames, segments, 4, 4), in body space.
"""

import numpy as np

from ...anatomy.body.model import BodyModel
from ...anatomy.body.table import ARM, LEG, sided
from ...anatomy.hand.model import SIDES
from ...kinematics.transforms import Array, crossed, inverse, rotated, smoothstep, unit

# By eye.
_STRAIGHT, _BENT = 0.004, 0.015
"""An elbow points nowhere within the first of its limb's line, and fully beyond the second."""
_CLOSE = 2e-4, 6e-4
"""A miss below the first is left alone, since it would bend a straight limb visibly."""


def corrections(model: BodyModel, wanted: Array, shown: Array, *, swivels: bool) -> Array:
    """Return the motions to apply after those that were sent, so that the wanted ones show.

    Unless it ``swivels``, each elbow and knee goes on pointing where it does.
    """
    index, found = model.skeleton.index, np.tile(np.eye(4), (*wanted.shape[:2], 1, 1))
    hips = [sum(model.located(m, f"thigh.{s}") for s in SIDES) / 2 for m in (wanted, shown)]
    found[:, index["pelvis"], :3, 3] = hips[0] - hips[1]
    for kinds in (ARM[1:], LEG):
        for names in (sided(kinds, side) for side in SIDES):
            meant, seen = (
                np.array([model.located(m, n) for n in names[:3]]) for m in (wanted, shown)
            )
            upper, lower, end = (index[name] for name in names[:3])
            carried = seen + (hips[0] - hips[1] if kinds is LEG else 0)
            swivel, turns = _limb_turns(meant, carried, swivels=swivels)
            found[:, upper] = _about(meant[0], turns[0] @ swivel)
            found[:, lower] = _about(meant[0], swivel) @ _about(
                meant[1], swivel.swapaxes(1, 2) @ turns[1] @ swivel
            )
            for number in (index[name] for name in names[2:] if name in model.build.present):
                found[:, number] = wanted[:, number] @ inverse(shown[:, number])
            if names[2] not in model.build.present:
                found[:, end, :3, 3] = meant[2] - seen[2]
    return found


def _limb_turns(meant: Array, seen: Array, *, swivels: bool) -> tuple[Array, tuple[Array, Array]]:
    """Return a limb's turn about its own line, and those of its two bones after that.

    Both arguments are its (3, frames, 3) joints.
    """
    line = unit(seen[2] - seen[0])
    outs = [_across(each[1] - each[0], unit(each[2] - each[0])) for each in (seen, meant)]
    outs[1] = outs[1] if swivels else outs[0]
    trust = smoothstep(_STRAIGHT, _BENT, np.minimum(*np.linalg.norm(outs, axis=2)))
    angle = np.arctan2(_dot(crossed(outs[0], outs[1]), line), _dot(outs[0], outs[1]))
    swivel = _rotations(line * (trust * angle)[:, None])
    upper, lower = rotated(swivel, np.diff(seen, axis=0))
    span = meant[2] - seen[0]
    (a, b), reach = np.linalg.norm([upper, lower], axis=2), np.linalg.norm(span, axis=1)
    along = np.clip((a * a - b * b + reach * reach) / (2 * reach), -a, a)
    out = unit(_across(outs[1] + 1e-3 * rotated(swivel, outs[0]) + 1e-9, unit(span)))
    elbow = unit(span) * along[:, None] + out * np.sqrt(a * a - along * along)[:, None]
    share = smoothstep(*_CLOSE, np.linalg.norm(meant[2] - seen[2], axis=1))[:, None]
    first, second = (_between(*pair) * share for pair in ((upper, elbow), (lower, span - elbow)))
    return swivel, (_rotations(first), _rotations(second))


def _dot(one: Array, other: Array) -> Array:
    return np.asarray((one * other).sum(axis=-1))


def _across(vectors: Array, lines: Array) -> Array:
    return np.asarray(vectors - lines * _dot(vectors, lines)[:, None])


def _between(one: Array, other: Array) -> Array:
    """Return the rotation vectors of the least turns from some directions to others."""
    normal = crossed(one, other)
    sine = np.linalg.norm(normal, axis=1)
    return np.asarray(normal * (np.arctan2(sine, _dot(one, other)) / (sine + 1e-30))[:, None])


def _rotations(vectors: Array) -> Array:
    """Return the (frames, 3, 3) rotations of rotation vectors, by Rodrigues' formula."""
    angles = np.linalg.norm(vectors, axis=1)[:, None, None]
    cross = np.cross(np.eye(3), vectors[:, None]) / (angles + 1e-30)
    return np.asarray(np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross)


def _about(pivots: Array, rotations: Array) -> Array:
    motions = np.tile(np.eye(4), (len(pivots), 1, 1))
    motions[:, :3, :3], motions[:, :3, 3] = rotations, pivots - rotated(rotations, pivots)
    return motions
