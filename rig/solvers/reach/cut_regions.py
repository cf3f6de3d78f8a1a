"""Cutting triangles along the borders of labelled regions, to show on a mesh what reaches it.

A triangle is bisected on its longest edge until it is small enough, and further while its corners
and centre disagree on their label. Triangles are (n, 3, 3), in any one space and unit. The method
is our own.
"""

from collections.abc import Callable

import numpy as np

from ...kinematics.transforms import Array, Indices

_MOST, _BORDER_DETAIL = 600_000, 10
"""The pieces at which splitting stops, and how many times finer a border is cut. By eye."""


def painted(
    triangles: Array, label: Callable[[Array], Indices], box: Array, size: float
) -> tuple[Array, Indices]:
    """Return those pieces of (n, 3, 3) triangles that have a label from 0, with their labels.

    Only what lies in the (2, 3) box has one. Pieces are about ``size``, and finer at the borders.
    """
    done: list[tuple[Array, Indices]] = [(np.zeros((0, 3, 3)), np.zeros(0, dtype=np.intp))]
    while len(triangles):
        is_near = (triangles.max(axis=1) >= box[0]) & (triangles.min(axis=1) <= box[1])
        triangles = triangles[is_near.all(axis=1)]
        lengths = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        probes = np.concatenate([triangles.mean(axis=1, keepdims=True), triangles], axis=1)
        labels, longest = (
            label(probes.reshape(-1, 3)).reshape(-1, 4),
            lengths.max(axis=1, initial=0),
        )
        is_split = longest > np.where(
            (labels == labels[:, :1]).all(axis=1), size, size / _BORDER_DETAIL
        )
        is_split &= len(triangles) + sum(len(each) for each, _ in done) < _MOST
        is_kept = ~is_split & (labels[:, 0] >= 0)
        done.append((triangles[is_kept], labels[is_kept, 0]))
        order = (lengths[is_split].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[is_split], order[..., None], 1).transpose(1, 0, 2)
        middle = (a + b) / 2
        triangles = np.vstack([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
    pieces, found = zip(*done, strict=True)
    return np.vstack(pieces), np.concatenate(found)
