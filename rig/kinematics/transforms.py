"""Rotations and rigid transforms. Column vectors, as in Blender; leading axes are a batch."""

from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Vector: TypeAlias = tuple[float, float, float]

MIRROR = np.array([-1.0, 1.0, 1.0])
"""Multiplies a point into its mirror image. A rotation axis takes ``-MIRROR``."""
_NEXT, _UPRIGHT = np.array([1, 2, 0]), np.eye(3)
_COFACTORS = np.array(
    [
        [[4 * ((j + down) % 3) + (i + across) % 3 for j in range(3)] for i in range(3)]
        for down, across in ((1, 1), (2, 2), (1, 2), (2, 1))
    ]
)
"""Where a flat (4, 4) matrix has the a, b, c and d of each ab - cd in its (3, 3) adjugate."""
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
"""From Blender's axes to those of glTF and FBX."""


def as_vector(values: ArrayLike) -> Vector:
    """Return three numbers as plain floats."""
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


def unit(vectors: ArrayLike) -> Array:
    """Return (..., 3) vectors at length one."""
    array = np.asarray(vectors, dtype=float)
    return np.asarray(array / np.sqrt((array * array).sum(axis=-1, keepdims=True)))


def smoothstep(low: float, high: float, values: ArrayLike) -> Array:
    """Return 0 up to ``low`` and 1 from ``high``, with a smooth step between."""
    share = np.minimum(np.maximum((np.asarray(values, dtype=float) - low) / (high - low), 0), 1)
    return np.asarray(share * share * (3 - 2 * share))


def cross_matrix(vector: ArrayLike) -> Array:
    """Return the matrix that crosses one vector with others. For a few, it beats ``np.cross``."""
    x, y, z = np.asarray(vector, dtype=float).tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def rotation(axis: ArrayLike, angles: ArrayLike) -> Array:
    """Return (..., 3, 3) rotations about one unit axis, by Rodrigues' formula."""
    angle = np.asarray(angles, dtype=float)
    waves = np.empty((angle.size, 3))
    waves[:, 0], waves[:, 1], waves[:, 2] = 1.0, np.sin(angle).ravel(), 1 - np.cos(angle).ravel()
    return np.asarray(waves.dot(_rodrigues_terms(as_vector(axis))).reshape(*angle.shape, 3, 3))


@lru_cache(maxsize=256)
def _rodrigues_terms(axis: Vector) -> Array:
    cross = cross_matrix(axis)
    return np.array([_UPRIGHT, cross, cross @ cross]).reshape(3, 9)


def rotation_about(pivots: ArrayLike, axis: ArrayLike, angles: ArrayLike) -> Array:
    """Return (..., 4, 4) transforms that rotate about an axis through (..., 3) pivots."""
    rotations = rotation(axis, angles)
    points = np.asarray(pivots, dtype=float)
    matrices = np.zeros((*rotations.shape[:-2], 4, 4))
    matrices[..., :3, :3] = rotations
    matrices[..., :3, 3] = points - (rotations @ points[..., None])[..., 0]
    matrices[..., 3, 3] = 1.0
    return matrices


def rotation_terms(direction: Array, centre: Array) -> Array:
    """Return the (3, 4, 4) parts of a rotation that go with 1, its sine and its cosine."""
    twist = np.zeros((4, 4))
    twist[:3, :3] = cross_matrix(direction)
    twist[:3, 3] = -twist[:3, :3] @ centre
    return np.array([np.eye(4) + twist @ twist, twist, -twist @ twist])


def frame(origin: ArrayLike, *, x: ArrayLike, y: ArrayLike) -> Array:
    """Return the (4, 4) frame whose X is ``x`` exactly and whose Y is nearest to ``y``."""
    matrix = np.eye(4)
    matrix[:3, 0] = x_axis = unit(x)
    cross = cross_matrix(x_axis)
    matrix[:3, 2] = z_axis = unit(cross @ np.asarray(y, dtype=float))
    matrix[:3, 1] = -cross @ z_axis
    matrix[:3, 3] = origin
    return matrix


def crossed(one: Array, other: Array) -> Array:
    """Return the cross products of (..., 3) vectors, in a third of the time of ``np.cross``."""
    mixed = one * other.take(_NEXT, axis=-1) - one.take(_NEXT, axis=-1) * other
    return np.asarray(mixed.take(_NEXT, axis=-1))


def bases_of(x: Array, y: Array) -> Array:
    """Return the (..., 3, 3) rotations whose X is ``x`` exactly and whose Y is nearest to ``y``."""
    x_axis, z_axis = unit(x), unit(crossed(x, y))
    bases = np.empty((*z_axis.shape, 3))
    bases[..., 0], bases[..., 1], bases[..., 2] = x_axis, crossed(z_axis, x_axis), z_axis
    return bases


def rotated(rotations: Array, vectors: Array, *, back: bool = False) -> Array:
    """Apply (..., 3, 3) rotations to (..., 3) vectors, or undo them."""
    return np.asarray(np.einsum("...ji,...j" if back else "...ij,...j", rotations, vectors))


def wrapped(angles: ArrayLike) -> Array:
    """Return angles within half a turn of zero."""
    return np.asarray((np.asarray(angles) + np.pi) % (2 * np.pi) - np.pi)


def mirror_frame(matrix: Array) -> Array:
    """Return a frame's mirror image as Blender makes it: angles about X keep their sign."""
    signs = np.append(MIRROR, 1.0)
    return np.asarray(signs[:, None] * matrix * signs)


def inverse(matrices: Array) -> Array:
    """Return the inverses of (..., 4, 4) transforms. LAPACK's threads cost more than they save."""
    flat = matrices.reshape(-1, 16).T
    a, b, c, d = flat[_COFACTORS]
    rows = a * b - c * d
    rows /= rows[0, 0] * flat[0] + rows[0, 1] * flat[4] + rows[0, 2] * flat[8]
    result = np.zeros((flat.shape[1], 4, 4))
    result[:, :3, :3], result[:, 3, 3] = rows.transpose(2, 0, 1), 1.0
    result[:, :3, 3] = -(rows[:, 0] * flat[3] + rows[:, 1] * flat[7] + rows[:, 2] * flat[11]).T
    return result.reshape(matrices.shape)


def solid_inverse(matrices: Array) -> Array:
    """Invert transforms, and take the flat ones for none. Animators scale things to zero."""
    is_flat = np.abs(determinant(matrices)) < 1e-30
    return inverse(np.where(is_flat[..., None, None], np.eye(4), matrices))


def determinant(matrices: Array) -> Array:
    """Return the determinants of the (..., 3, 3) linear parts of transforms."""
    x, y, z = (matrices[..., :3, column] for column in range(3))
    return np.asarray((x * crossed(y, z)).sum(axis=-1))


def nearest_rotation(matrix: Array) -> Array:
    """Return a (3, 3) matrix without its scale and shear."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def transform_points(matrices: Array, points: ArrayLike) -> Array:
    """Apply (..., 4, 4) transforms to (..., 3) points."""
    columns = np.asarray(points, dtype=float)[..., None]
    return np.asarray((matrices[..., :3, :3] @ columns)[..., 0] + matrices[..., :3, 3])
