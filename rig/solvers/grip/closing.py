"""Closing the digits from an open pose towards a closed one, until they meet a prop.

Each joint moves along the straight line between its two angles. When a phalanx's collision sphere
first presses into the prop, that phalanx and those before it stop, and those beyond go on. Nothing
is minimised: this gives ``contact`` a start that wraps the prop.

Poses are (controls,) radians. The surface is in hand millimetres, and ``offset_in_hand`` is the (4,
4) transform from there to where the prop is held. The method is our own.
"""

import numpy as np

from ...anatomy.hand.collision_spheres import CollisionSpheres
from ...anatomy.hand.controls import OFFSETS
from ...anatomy.hand.grip_style import HAND_MM
from ...kinematics.transforms import Array, inverse, transform_points
from .signed_distance import PropSurface

_STEPS = 12
"""The samples of a sweep, between which the first contact is interpolated. By eye."""
_PHALANGES = 3
"""Each sweep stops at least one phalanx of each digit."""


def close_digits(
    spheres: CollisionSpheres,
    surface: PropSurface,
    offset_in_hand: Array,
    opened: Array,
    closed: Array,
) -> Array:
    """Return the values at which each digit, on its way between two poses, lies on the prop."""
    model, mechanism = spheres.model, spheres.model.mechanism
    skeleton, scale = mechanism.skeleton, HAND_MM / model.table.length
    start, end = mechanism.angles(opened), mechanism.angles(closed)
    columns = {name: place for place, name in enumerate(skeleton.axes)}
    shares, moving = np.zeros(len(start)), np.ones(len(start), dtype=bool)
    to_prop = inverse(offset_in_hand) @ np.diag([scale, scale, scale, 1])
    for _ in range(_PHALANGES):
        tried = shares + np.linspace(0, 1, _STEPS)[:, None] * (1 - shares) * moving
        motions = skeleton.motions(start + tried * (end - start))[:, spheres.segment_numbers]
        centres = transform_points(to_prop @ motions, spheres.centres)
        for digit in model.table.digits:
            bones = digit.segments[0 if digit.name == "thumb" else 1 :]
            axes = [[columns[axis.name] for axis in skeleton[name].axes] for name in bones]
            free = [name for name, own in zip(bones, axes, strict=True) if moving[own].any()]
            if not free:
                continue
            own = spheres.on(*free)
            when, sphere = _first_touch(surface, centres[:, own], spheres.radii[own] * scale)
            every = [column for each in axes for column in each]
            shares[every] = (shares + when * (1 - shares) * moving)[every]
            stopped = len(bones) if when == 1 else bones.index(spheres.segments[own[sphere]]) + 1
            moving[[column for each in axes[:stopped] for column in each]] = False
    controlled = [columns[control.axis] for control in mechanism.controls.values()]
    values = opened + shares[controlled] * (closed - opened)
    is_offset = np.isin(list(mechanism.controls), OFFSETS)
    values[is_offset] = 0
    missing = start + shares * (end - start) - mechanism.angles(values)
    return np.asarray(values + missing[controlled] * is_offset)


def _first_touch(surface: PropSurface, centres: Array, radii: Array) -> tuple[float, int]:
    """Return the share of (steps, spheres, 3) paths at the first collision, and its sphere."""
    before = None
    for step, places in enumerate(centres):
        gaps = np.linalg.norm(places - surface.nearest(places), axis=1) - radii
        if before is not None and (pressing := (gaps < 0) & (gaps < before)).any():
            within = np.where(pressing, np.maximum(before, 0) / (before - gaps + 1e-9), np.inf)
            return float((step - 1 + within.min()) / (len(centres) - 1)), int(within.argmin())
        before = gaps
    return 1.0, 0
