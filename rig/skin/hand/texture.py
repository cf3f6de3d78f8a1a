"""The fine detail of the skin: a map of its creases, and a flush for each vertex."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...anatomy.hand.controls import FINGERS
from ...kinematics.transforms import Array
from ..cage import Cage

SIZE = 1024


@dataclass(frozen=True)
class _Stroke:
    """A line along vertices of one island, which fades at both ends."""

    island: str
    path: list[int]
    depth: float
    width: float
    """In pixels; one is about a third of a millimetre."""
    beside: list[int] | None = None
    bow: tuple[float, float] = (0.0, 0.0)
    """How far the ends and the middle lie towards the vertices ``beside``."""


def crease_map(cage: Cage, uvs: Array) -> NDArray[np.float32]:
    """Return a (SIZE, SIZE) image with its bottom row first: 1 on smooth skin, less in a crease."""
    pixel = {
        (island, vertex): uv * SIZE
        for island, quad, corners in zip(cage.islands, cage.quads, uvs, strict=True)
        for vertex, uv in zip(quad, corners, strict=True)
    }
    depth = np.zeros((SIZE, SIZE), dtype=np.float32)
    for stroke in _strokes(cage):
        line, beside = (
            np.array([pixel[stroke.island, vertex] for vertex in path])
            for path in (stroke.path, stroke.beside or stroke.path)
        )
        arch = np.sin(np.linspace(0, np.pi, len(line)))[:, None]
        _draw(depth, line + (beside - line) * np.interp(arch, (0, 1), stroke.bow), stroke)
    return 1 - depth


def flush(cage: Cage) -> Array:
    """Return how red each vertex is, from 0 to 1: tips and knuckles most, then the palm."""
    redness = np.zeros(len(cage.points))
    for island, quad in zip(cage.islands, cage.quads, strict=True):
        if island == "palm" or island.endswith("_front"):
            redness[list(quad)] = 0.3
    for row, amount in ((0, 0.0), (1, 0.0), (2, 0.0), (3, 0.1), (11, 0.4), (12, 0.5), (13, 0.3)):
        redness[cage.marks[f"palm_row_{row}"]] = amount
    amounts = {
        "pip": 0.55,
        "mcp": 0.4,
        "ip": 0.55,
        "dip": 0.55,
        "root": 0.6,
        "pad": 0.85,
        "end": 1,
        "tip": 1,
    }
    for name, vertices in cage.marks.items():
        redness[vertices] = np.maximum(redness[vertices], amounts.get(name.partition("_")[2], 0))
    return redness


def _strokes(cage: Cage) -> Iterator[_Stroke]:
    marks = cage.marks
    yield _Stroke("palm", marks["life_crease"], 1.0, 1.9)
    yield _Stroke("palm", marks["head_crease"][:14], 0.9, 1.8)
    yield _Stroke("palm", marks["heart_crease"][4:], 1.0, 1.8)
    wrist = marks["wrist_crease"]
    yield _Stroke("palm", wrist, 0.6, 1.5)
    yield _Stroke("palm", wrist[1:-2], 0.35, 1.3, marks["forearm"][1:-2], (0.4, 0.45))
    for finger in FINGERS:
        for joint, lines in (("base", (0.0,)), ("pip", (-0.14, 0.2)), ("dip", (0.0,))):
            yield from _joint_strokes(
                cage, finger, joint, lines, back=slice(0, 4), front=slice(4, 10)
            )
    for joint, lines in (("mcp", (0.1, 0.5)), ("ip", (-0.15, 0.22))):
        yield from _joint_strokes(cage, "thumb", joint, lines, back=slice(0, 5), front=slice(6, 15))


def _joint_strokes(
    cage: Cage, digit: str, joint: str, lines: tuple[float, ...], *, back: slice, front: slice
) -> Iterator[_Stroke]:
    """Creases under a joint, and wrinkles that bow away from it over the back."""
    loop = np.array(cage.marks[f"{digit}_{joint}"])

    def stroke(side: str, part: slice, depth: float, ends: float, middle: float) -> _Stroke:
        beside = loop + len(loop) * (-1 if middle < 0 else 1)  # A digit's loops are in a row.
        bow = abs(ends), abs(middle)
        return _Stroke(
            f"{digit}_{side}", loop[part].tolist(), depth, 1.3, beside[part].tolist(), bow
        )

    for line in lines:
        if joint == "base":  # Clear of the seam.
            yield stroke("front", front, 0.8, 0.2, 0.2)
        else:
            yield stroke("front", front, 0.85, line, line)
    wrinkles = {
        "pip": (-0.75, -0.36, 0.02, 0.4, 0.8),
        "dip": (-0.45, 0.02, 0.5),
        "ip": (-0.5, 0.02, 0.55),
    }
    for line in wrinkles.get(joint, ()):
        yield stroke("back", back, 0.45 - 0.22 * abs(line), line * 0.55, line)


def _draw(depth: NDArray[np.float32], line: Array, stroke: _Stroke) -> None:
    for _ in range(2):  # Cut the corners, as subdivision does.
        inner = np.stack(
            [0.75 * line[:-1] + 0.25 * line[1:], 0.25 * line[:-1] + 0.75 * line[1:]], axis=1
        )
        line = np.vstack([line[:1], inner.reshape(-1, 2), line[-1:]])
    lengths = np.linalg.norm(np.diff(line, axis=0), axis=1)
    shares = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
    strengths = stroke.depth * np.sin(np.pi * shares) ** 0.5
    reach = 3 * stroke.width
    for start, end, strength in zip(line, line[1:], strengths, strict=False):
        left, bottom = np.maximum(np.minimum(start, end) - reach, 0).astype(int)
        right, top = np.minimum(np.maximum(start, end) + reach + 1, SIZE).astype(int)
        offsets = (
            np.stack(np.meshgrid(np.arange(left, right), np.arange(bottom, top)), axis=-1)
            + 0.5
            - start
        )
        along = np.clip(offsets @ (end - start) / np.sum((end - start) ** 2), 0, 1)
        squares = np.sum((offsets - along[..., None] * (end - start)) ** 2, axis=-1)
        patch = depth[bottom:top, left:right]
        np.maximum(
            patch, strength * np.exp(-squares / stroke.width**2), out=patch, casting="unsafe"
        )
