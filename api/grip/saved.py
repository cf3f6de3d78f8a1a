"""Grips that are saved on a prop, for any hand to take it in the same way."""

import warnings

import bpy
import numpy as np

from ...presets.grip_styles import grip_styles
from ...rig.blender.meshes.prop_mesh import checked_prop
from ...rig.blender.props import saved_grips as store
from ...rig.blender.props.placement import check_editable
from ...rig.blender.props.saved_grips import Role, SavedGrip
from ...rig.errors import BadValueError, FormatError, NaturalHandWarning
from ...rig.kinematics.transforms import Array, inverse, transform_points, unit
from ...rig.solvers.grip.choices import Choice
from ...rig.solvers.grip.prop_shape import Site
from .known_props import PlacedProp

_PROBES = unit([(x, y, z) for x in (-1, 0, 1) for y in (-1, 1) for z in (-1, 1)]) * 45
_EDITED = 0.04
"""By eye: the share of the probes' spread by which the surface under a hand may have moved."""


def in_own_space(prop: PlacedProp, style: str, site: Site) -> SavedGrip:
    """Return a site of the hand's space as a grip in that of the prop's object."""
    surface = prop.surface.nearest(site.centre + _PROBES @ site.axes.T)
    marks = transform_points(prop.placement, prop.known.marks)
    return store.grip_at(style, site, surface, marks).moved(inverse(prop.matrix))


def saved_choices(
    prop: bpy.types.Object, placed: PlacedProp, role: Role, asked: str
) -> list[Choice]:
    """Return the choice that a prop has saved for a first or a second hand, if it still fits."""
    saved = store.saved_grips(prop).get(role)
    if saved is None:
        return []
    if saved.style not in grip_styles():
        raise FormatError(
            f"The grip saved on '{prop.name}' has an unknown style. Forget it, with the X."
        )
    style = grip_styles()[saved.style if asked == "AUTO" else asked]
    if style.name != saved.style and not (style.index and grip_styles()[saved.style].index):
        return []
    marks = transform_points(placed.placement, placed.known.marks)
    for matrix in (placed.matrix, _affine(saved.marks, marks)):
        if matrix is not None and _fits(moved := saved.moved(matrix), placed):
            return [Choice("SAVED", [style], [moved.site()])]
    warnings.warn(
        f"'{prop.name}' has been edited where its saved grip is, so that is not used. "
        "Save the grip again, or forget it.",
        NaturalHandWarning,
        stacklevel=2,
    )
    return []


def _affine(then: Array, now: Array) -> Array | None:
    """Return the (4, 4) transform between two states of some vertices, if they tell one."""
    if then.shape != now.shape:
        return None
    rows, _, rank, _ = np.linalg.lstsq(np.column_stack([then, np.ones(len(then))]), now, rcond=1e-6)
    is_sound = rank == 4 and np.linalg.cond(rows[:3]) < 1e4
    return np.vstack([rows.T, (0, 0, 0, 1)]) if is_sound else None


def _fits(grip: SavedGrip, placed: PlacedProp) -> bool:
    gaps = np.linalg.norm(placed.surface.nearest(grip.surface) - grip.surface, axis=1)
    return bool(gaps.max(initial=0) < _EDITED * 45 * np.linalg.norm(grip.axes, axis=1).mean())


def save(prop: bpy.types.Object, role: Role, grip: SavedGrip) -> None:
    """Store a grip. A new first one takes the place of a second that was saved beside the old."""
    check_editable(prop)
    store.write_grips(prop, (store.saved_grips(prop) if role == "second" else {}) | {role: grip})


def forget_grip(prop: bpy.types.Object) -> None:
    """Remove the grips that are saved on a prop."""
    check_editable(checked_prop(prop))
    if not store.saved_text(prop):
        raise BadValueError(f"'{prop.name}' has no saved grip")
    store.write_grips(prop, {})
