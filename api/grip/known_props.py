"""A prop as a hand sees it. What is known of the last few is kept while they are unchanged."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np

from ...rig.blender.meshes.prop_mesh import PropMesh, fingerprint, read_surface
from ...rig.errors import BadValueError
from ...rig.kinematics.transforms import Array, inverse
from ...rig.solvers.grip.handles.find import AREA_EACH, MOST_POINTS, HandleFinder
from ...rig.solvers.grip.surfaces import Moved

_MARKS = 12
_SAME_SCALE, _SAME_PLACE = 2e-4, 0.05
"""As a share, and in hand millimetres."""


@dataclass(frozen=True, eq=False)
class KnownProp:
    """A prop at its size in hand millimetres, along the axes of its object."""

    sums: list[int]
    matrices: Array
    """These two are its fingerprint."""
    mesh: PropMesh
    marks: Array
    """A few of its vertices."""

    @cached_property
    def points(self) -> Array:
        """Points all over its surface, in no order."""
        return self.mesh.samples(AREA_EACH, MOST_POINTS)

    @cached_property
    def finder(self) -> HandleFinder:
        """What finds its handles, and keeps them."""
        return HandleFinder(self.points, self.mesh.area)


@dataclass(frozen=True, eq=False)
class PlacedProp:
    """A prop in the space of a hand."""

    known: KnownProp
    placement: Array
    """The (4, 4) rigid motion from the known prop's space, which may mirror."""
    matrix: Array
    """The (4, 4) transform from its object's space."""

    @cached_property
    def surface(self) -> Moved:
        """Its surface."""
        return Moved(self.known.mesh, self.placement)


_known: deque[KnownProp] = deque(maxlen=4)


def placed_prop(prop: bpy.types.Object, from_world: Array) -> PlacedProp:
    """Return a prop in the space that a (4, 4) similarity leads to."""
    matrix = from_world @ np.array(prop.matrix_world)
    left, _, right = np.linalg.svd(matrix[:3, :3])
    placement = matrix.copy()
    placement[:3, :3] = left @ right
    to_own = inverse(placement) @ from_world
    sums, matrices = fingerprint(prop, to_own)
    known = next((each for each in _known if each.sums == sums and _is_same(each, matrices)), None)
    if known is None:
        points, triangles = read_surface(prop, to_own, "grip")
        marks = points[np.linspace(0, len(points) - 1, _MARKS).astype(np.intp)]
        known = KnownProp(sums, matrices, PropMesh(points, triangles), marks)
        if not known.mesh.area > 1:
            raise BadValueError(f"'{prop.name}' has no size, or is too small for this hand to grip")
        _known.appendleft(known)
    return PlacedProp(known, placement, matrix)


def _is_same(known: KnownProp, matrices: Array) -> bool:
    gaps, sizes = np.abs(matrices - known.matrices), np.abs(matrices[:, :3, :3]).max(axis=(1, 2))
    is_as_large = gaps[:, :3, :3].max(axis=(1, 2)) <= _SAME_SCALE * sizes
    return bool(is_as_large.all() and (gaps[:, :3, 3] < _SAME_PLACE).all())
