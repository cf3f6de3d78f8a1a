"""A prop as a few points, which stand for it among furniture."""

from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np

from ...rig.blender.meshes.prop_mesh import PropMesh, read_surface
from ...rig.kinematics.transforms import Array, inverse, unit

_SAMPLES, _TIPS = 160, 60
"""The points that are spread over its faces, and the directions in which its farthest is added."""
_MOST_VERTICES = 4000
"""A denser prop is balanced on so many of its vertices."""
_INSET = 0.99
"""The points are drawn in to this share of its size, off what it stands on."""
_LARGE = 1000.0
"""A mesh is sampled at this size, at which its merging loses nothing."""


@dataclass(frozen=True, eq=False)
class PropOutline:
    """A prop at its true size and along its object's axes, with its origin at zero."""

    vertices: Array
    samples: Array
    """Many points, spread evenly over its faces."""

    @cached_property
    def centre(self) -> Array:
        """The middle of its surface, which stands for its centre of mass."""
        return np.asarray(self.samples.mean(axis=0))

    @cached_property
    def corners(self) -> Array:
        """Its vertices, or enough of them."""
        return self.vertices[:: len(self.vertices) // _MOST_VERTICES + 1]

    @cached_property
    def points(self) -> Array:
        """The few points."""
        ways = unit(np.random.default_rng(0).normal(size=(_TIPS, 3)))
        tips = self.corners[np.unique((self.corners @ ways.T).argmax(axis=0))]
        both = np.vstack([tips, self.samples[:_SAMPLES]])
        return np.asarray(self.centre + _INSET * (both - self.centre))


def rigid_part(matrix: Array) -> Array:
    """Return an object's (4, 4) matrix without its scale, its shear or a mirror."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    rigid = matrix.copy()
    rigid[:3, :3] = left @ right
    rigid[:3, 0] *= np.sign(np.linalg.det(rigid[:3, :3]))
    return rigid


def outline_of(prop: bpy.types.Object) -> PropOutline:
    """Return a prop's outline, which the ``rigid_part`` of its matrix puts into the world."""
    to_own = inverse(rigid_part(np.array(prop.matrix_world)))
    points, triangles = read_surface(prop, to_own, "carry")
    scale = _LARGE / max(float(np.ptp(points, axis=0).max()), 1e-30)
    samples = PropMesh(points * scale, triangles).samples(np.inf, 2**14) / scale
    return PropOutline(points, samples)
