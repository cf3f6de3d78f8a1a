"""Geometry of a skinned quad mesh: where subdivision takes it, and where its bones take it."""

from collections.abc import Sequence

import numpy as np

from ..kinematics.transforms import Array, Indices, unit


def limit_positions(points: Array, quads: Indices) -> Array:
    """Return where each vertex of a closed quad mesh lies on its Catmull-Clark surface."""
    valence = np.bincount(quads.ravel(), minlength=len(points))[:, None]
    around = np.zeros_like(points)
    np.add.at(
        around, quads, 4 * points[np.roll(quads, 1, axis=1)] + points[np.roll(quads, 2, axis=1)]
    )
    return np.asarray((valence**2 * points + around) / (valence * (valence + 5)))


def vertex_normals(points: Array, quads: Indices) -> Array:
    """Return the unit normal at each vertex, with larger quads counting for more."""
    corners = points[quads]
    areas = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals = np.zeros_like(points)
    np.add.at(normals, quads, areas[:, None])
    return unit(normals)


def cage_for(surface: Array, quads: Indices) -> Array:
    """Return a cage whose subdivided surface comes near the given points.

    Subdivision shrinks a surface, and this gives the girth back. An exact fit, or one that also
    slid vertices sideways, would make the cage ripple wherever its loops are unevenly spaced.
    """
    normals = vertex_normals(surface, quads)
    loss = ((surface - limit_positions(surface, quads)) * normals).sum(axis=1, keepdims=True)
    return np.asarray(surface + normals * loss)


def faired(points: Array, quads: Indices, free: Sequence[int]) -> Array:
    """Return the points with the ``free`` ones moved onto the least bent surface that fits."""
    laplacian = np.zeros((len(points), len(points)))
    laplacian[quads, np.roll(quads, 1, axis=1)] = 1.0
    laplacian /= laplacian.sum(axis=1, keepdims=True)
    laplacian -= np.eye(len(points))
    laplacian = laplacian[laplacian[:, free].any(axis=1)]
    result = points.copy()
    result[free] -= np.linalg.lstsq(laplacian[:, free], laplacian @ points, rcond=None)[0]
    return result


def subdivide(points: Array, quads: Indices) -> tuple[Array, Indices]:
    """Return one level of Catmull-Clark subdivision of a closed mesh: four quads for each."""
    count, after = len(points), np.roll(quads, -1, axis=1)
    codes = np.minimum(quads, after) * count + np.maximum(quads, after)
    edges = np.unique(codes, return_inverse=True)[1].reshape(quads.shape)
    centres = points[quads].mean(axis=1)
    on_edges, around = np.zeros((edges.max() + 1, points.shape[1])), np.zeros_like(points)
    np.add.at(on_edges, edges, (points[quads] + centres[:, None]) / 4)
    np.add.at(around, quads, points[after] + centres[:, None])
    valence = np.bincount(quads.ravel())[:, None]
    moved = (around / valence + (valence - 2) * points) / valence
    middles = np.broadcast_to(count + len(on_edges) + np.arange(len(quads))[:, None], quads.shape)
    finer = np.stack([quads, count + edges, middles, count + np.roll(edges, 1, axis=1)], axis=-1)
    return np.vstack([moved, on_edges, centres]), finer.reshape(-1, 4)


def _quaternions(rotations: Array) -> Array:
    """Return the (n, 4) quaternions, scalar first, of (n, 3, 3) rotations of any size."""
    trace, transposed = np.trace(rotations, axis1=1, axis2=2), rotations.transpose(0, 2, 1)
    products = np.empty((len(rotations), 4, 4))
    products[:, 0, 0] = 1 + trace
    products[:, 0, 1:] = products[:, 1:, 0] = (rotations - transposed)[:, (2, 0, 1), (1, 2, 0)]
    products[:, 1:, 1:] = rotations + transposed + (1 - trace)[:, None, None] * np.eye(3)
    return unit(products[np.arange(len(rotations)), np.diagonal(products, 0, 1, 2).argmax(axis=1)])


def deform(points: Array, weights: Array, motions: Array) -> Array:
    """Skin (n, 3) points with (n, segments) weights and (segments, 4, 4) motions.

    It blends dual quaternions, as Blender's Preserve Volume does.
    """
    rotations, moves = _quaternions(motions[:, :3, :3]), motions[:, :3, 3]
    w, v = rotations[:, :1], rotations[:, 1:]
    dual_w = -(moves * v).sum(axis=1, keepdims=True) / 2
    dual_v = (w * moves + np.cross(moves, v)) / 2
    the_short_way = np.sign(rotations @ rotations.T)[weights.argmax(axis=1)]
    blend = (weights * the_short_way) @ np.hstack([rotations, dual_w, dual_v])
    blend /= np.linalg.norm(blend[:, :4], axis=1, keepdims=True)
    w, v, dual_w, dual_v = np.split(blend, [1, 4, 5], axis=1)
    turned = points + 2 * np.cross(v, np.cross(v, points) + w * points)
    return np.asarray(turned + 2 * (w * dual_v - dual_w * v + np.cross(v, dual_v)))
