"""A reach tree as bytes. docs/formats.md describes them."""

import zlib
from math import prod

import numpy as np

from ...errors import BadValueError
from .octree import FULL, Octree
from .volume import ReachTree

_LARGEST = 100_000_000
"""The most bytes that are unpacked, so that a damaged file cannot fill the memory."""


def pack(tree: ReachTree) -> tuple[list[list[int]], bytes]:
    """Return the shapes of a tree's arrays, and the arrays."""
    octree = tree.octree
    floats = (np.append(octree.origin, octree.cell), octree.leaves, tree.seeds, tree.places)
    arrays = (*floats, octree.roots, *octree.levels)
    parts = (each.astype(_kind(n)).tobytes() for n, each in enumerate(arrays))
    return [list(each.shape) for each in arrays], zlib.compress(b"".join(parts))


def unpack(shapes: list[list[int]], packed: bytes, values: int) -> ReachTree:
    """Return a tree whose seeds have so many values, or say what is wrong with it."""
    if not 5 <= len(shapes) <= 11 or not all(0 <= n < _LARGEST for each in shapes for n in each):
        raise BadValueError("its shapes are not those of a tree")
    sizes = [prod(shape) * np.dtype(_kind(n)).itemsize for n, shape in enumerate(shapes)]
    reader = zlib.decompressobj()
    try:
        content = reader.decompress(packed, min(sum(sizes), _LARGEST) + 1)
    except zlib.error as error:
        raise BadValueError("its data fail their checksum") from error
    if len(content) != sum(sizes) or not reader.eof:
        raise BadValueError("its data have the wrong length")
    head, leaves, seeds, places, roots, *levels = (
        np.frombuffer(content, _kind(n), prod(shape), sum(sizes[:n])).reshape(shape)
        for n, shape in enumerate(shapes)
    )
    is_whole = (
        (head.shape, seeds.shape[1:], places.shape) == ((4,), (values,), (len(seeds), 3))
        and all(np.isfinite(each).all() for each in (head, leaves, seeds, places))
        and head[3] > 0
        and roots.ndim == 3
        and max(roots.shape) << len(levels) < 4096
        and all(each.shape[1:] == (8,) for each in (*levels, leaves))
        and all(
            nodes.min(initial=0) >= FULL
            and np.array_equal(np.sort(nodes[nodes >= 0]), np.arange(len(below)))
            for nodes, below in zip((roots, *levels), (*levels, leaves), strict=True)
        )
        and ((leaves <= 0).any(axis=1) & (leaves > 0).any(axis=1)).all()
    )
    if not is_whole:
        raise BadValueError("its nodes do not fit together")
    octree = Octree(head[:3], float(head[3]), roots, tuple(levels), leaves.astype(np.float32))
    return ReachTree(octree, seeds.astype(np.float32), places.astype(np.float32))


def _kind(number: int) -> str:
    return ("<f8", "<f4", "<f2", "<f2")[number] if number < 4 else "<i4"
