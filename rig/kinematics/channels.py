"""Transforms as location, quaternion and scale, as keys hold them. Leading axes are a batch."""

import numpy as np

from .transforms import Array, crossed, determinant, unit

LOCATION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)


def decompose(matrices: Array) -> Array:
    """Return the (frames, 10) channels of (frames, 4, 4) transforms, with no flips of sign.

    Shear is dropped in a way that keeps the Y axis, along which a bone lies.
    """
    linear = matrices[:, :3, :3]
    scale = np.linalg.norm(linear, axis=1) * np.where(determinant(linear) < 0, -1, 1)[:, None]
    is_flat = np.abs(scale).min(axis=1) < 1e-9
    axes = np.where(is_flat[:, None, None], np.eye(3), linear * np.sign(scale)[:, None])
    y = unit(axes[..., 1])
    z = unit(crossed(axes[..., 0], y))
    rotations = quaternions(np.stack([crossed(y, z), y, z], axis=-1))
    flips = np.where((rotations[1:] * rotations[:-1]).sum(axis=1) < 0, -1.0, 1.0)
    rotations *= np.cumprod(np.append(-1.0 if rotations[0, 0] < 0 else 1.0, flips))[:, None]
    return np.hstack([matrices[:, :3, 3], rotations, scale])


def compose(channels: Array) -> Array:
    """Return the (frames, 4, 4) transforms of (frames, 10) channels."""
    w, x, y, z = unit(channels[:, ROTATION]).T
    matrices = np.zeros((len(channels), 4, 4))
    matrices[:, :3, :3] = 2 * np.moveaxis(
        np.array(
            [
                [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
                [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
                [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
            ]
        ),
        -1,
        0,
    )
    matrices[:, :3, :3] *= channels[:, None, SCALE]
    matrices[:, :3, 3], matrices[:, 3, 3] = channels[:, LOCATION], 1.0
    return matrices


def quaternions(rotations: Array) -> Array:
    """Return the (frames, 4) quaternions of (frames, 3, 3) rotations."""
    # Each row of the products is the quaternion times one of its parts. The largest is exact.
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotations, 0, -1)
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    return unit(products[np.diagonal(products).argmax(axis=1), :, np.arange(len(rotations))])
