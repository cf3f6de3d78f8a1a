"""UVs: each island flattened by least-squares conformal mapping (Levy et al. 2002), then packed."""

from collections.abc import Sequence

import numpy as np

from ...kinematics.transforms import Array, Indices

_MARGIN = 0.008
"""The gap round each island, in UV units."""


def unwrap(points: Array, quads: Indices, islands: Sequence[str]) -> Array:
    """Return (quads, 4, 2) UVs in the unit square. Each island must be a disc."""
    labels = np.array(islands)
    members = [np.flatnonzero(labels == name) for name in dict.fromkeys(islands)]
    charts = [_flatten(points, quads[faces]) for faces in members]
    corners, scale = _pack(np.array([chart.max(axis=(0, 1)) for chart in charts]))
    uvs = np.empty((len(quads), 4, 2))
    for faces, chart, corner in zip(members, charts, corners, strict=True):
        uvs[faces] = corner + chart * scale
    return uvs


def _flatten(points: Array, quads: Indices) -> Array:
    """Return one island's (quads, 4, 2) corners at its true area, long side upright, from zero."""
    used, local = np.unique(quads, return_inverse=True)
    local = local.reshape(quads.shape)
    # All four corner triangles of each quad, so that no diagonal is favoured.
    triangles = np.stack([np.roll(local, -step, axis=1) for step in range(3)], axis=-1).reshape(
        -1, 3
    )
    first, second = np.moveaxis(
        points[used][triangles[:, 1:]] - points[used][triangles[:, :1]], 1, 0
    )
    base = np.linalg.norm(first, axis=1)
    doubled = np.linalg.norm(np.cross(first, second), axis=1)
    apex = ((first * second).sum(axis=1) + 1j * doubled) / base
    opposite = np.column_stack([apex - base, -apex, base]) / np.sqrt(doubled)[:, None]
    energy = np.zeros((len(used), len(used)), dtype=complex)
    products = opposite.conj()[:, :, None] * opposite[:, None, :]
    np.add.at(energy, (triangles[:, :, None], triangles[:, None, :]), products)

    centred = points[used] - points[used].mean(axis=0)
    reach = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    low, high = sorted((int(reach.argmin()), int(reach.argmax())), key=lambda end: centred[end, 1])
    free = np.setdiff1d(np.arange(len(used)), (low, high))
    flat = np.zeros(len(used), dtype=complex)
    flat[high] = 1j
    flat[free] = np.linalg.solve(energy[np.ix_(free, free)], -energy[free, high] * flat[high])

    sides = flat[triangles[:, 1:]] - flat[triangles[:, :1]]
    flat *= np.sqrt(doubled.sum() / (sides[:, 0].conj() * sides[:, 1]).imag.sum())
    plane = np.column_stack([flat.real, flat.imag])
    plane -= plane.mean(axis=0)
    upright = np.linalg.eigh(plane.T @ plane)[1][:, -1]
    upright *= np.sign(upright[1])
    plane = plane @ np.array([[upright[1], upright[0]], [-upright[0], upright[1]]])
    return np.asarray((plane - plane.min(axis=0))[local])


def _pack(sizes: Array) -> tuple[Array, float]:
    """Shelve boxes in the unit square, tallest first. Return their corners and their scale."""
    scale = float(1 / np.sqrt(sizes.prod(axis=1).sum()))
    while True:
        corners = np.empty_like(sizes)
        x = y = shelf = 0.0
        for place in np.argsort(-sizes[:, 1], kind="stable"):
            width, height = sizes[place] * scale + 2 * _MARGIN
            if x + width > 1:
                x, y, shelf = 0.0, y + shelf, 0.0
            corners[place] = x + _MARGIN, y + _MARGIN
            x, shelf = x + width, max(shelf, height)
        if y + shelf <= 1 and sizes[:, 0].max() * scale + 2 * _MARGIN <= 1:
            return corners, scale
        scale *= 0.99
