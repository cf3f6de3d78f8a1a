"""The fingers and the thumb: loops along their bones, a rounded tip and an inset nail.

Sizes are shares of half the digit's width, so that a digit of any girth keeps its form.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...anatomy.hand.model import straight_frame
from ...anatomy.hand.table import DigitRow, HandTable
from ...kinematics.transforms import Array, Indices, unit
from ..cage import Cage, Weights, mix, rim_of_grid


@dataclass(frozen=True)
class Loop:
    """One edge loop of a digit. Pairs are for the back and for the palm side."""

    joint: int
    """The joint that it is placed from: 0 is the knuckle."""
    link: float
    """How far on from that joint, as a share of the phalanx."""
    ahead: tuple[float, float]
    """How much further, in half widths."""
    half_width: float
    depth: tuple[float, float]
    """From the bone to the skin."""
    follow: tuple[float, float] = (1.0, 1.0)
    """The weight of the phalanx beyond that joint. The bone before it has the rest."""
    mark: str = ""
    motor: tuple[str, float] = ("", 0.0)


# fmt: off
FINGER_LOOPS = (
    Loop(0, 0.44, (-0.10, 0.36), 0.99, (0.93, 1.08), (0.97, 0.96), "base", ("pad", 0.9)),
    Loop(0, 0.67, (0.00, 0.10), 1.02, (0.86, 1.17), motor=("pad", 1.0)),
    Loop(1, 0.00, (-0.62, -0.58), 0.99, (0.82, 1.06), (0.08, 0.16), motor=("pad", 0.6)),
    Loop(1, 0.00, (0.00, 0.00), 1.00, (0.87, 0.88), (0.50, 0.50), "pip"),
    Loop(1, 0.00, (0.60, 0.54), 0.96, (0.76, 1.00), (0.92, 0.84)),
    Loop(1, 0.52, (0.00, 0.00), 0.93, (0.68, 1.04)),
    Loop(2, 0.00, (-0.42, -0.40), 0.885, (0.65, 0.91), (0.08, 0.15)),
    Loop(2, 0.00, (0.00, 0.00), 0.88, (0.67, 0.77), (0.50, 0.50), "dip"),
    Loop(2, 0.00, (0.40, 0.38), 0.865, (0.60, 0.86), (0.92, 0.85)),
    Loop(2, 0.39, (0.00, 0.06), 0.86, (0.54, 0.93), mark="root"),
    Loop(2, 0.68, (0.00, 0.00), 0.81, (0.48, 0.83), mark="pad"),
    Loop(2, 0.90, (0.06, -0.02), 0.59, (0.38, 0.52), mark="end"),
)
THUMB_LOOPS = (
    Loop(0, 0.00, (-0.80, -0.50), 1.20, (1.02, 1.36), (0.06, 0.16), motor=("knuckle", 0.5)),
    Loop(0, 0.00, (0.00, 0.14), 1.14, (1.04, 1.10), (0.48, 0.52), "mcp", ("knuckle", 1.0)),
    Loop(0, 0.00, (0.72, 0.76), 1.02, (0.86, 1.06), (0.92, 0.88)),
    Loop(0, 0.54, (0.00, 0.08), 0.945, (0.73, 1.03)),
    Loop(1, 0.00, (-0.52, -0.46), 0.97, (0.72, 0.93), (0.08, 0.15)),
    Loop(1, 0.00, (0.00, 0.00), 1.00, (0.77, 0.80), (0.50, 0.50), "ip"),
    Loop(1, 0.00, (0.48, 0.44), 0.98, (0.65, 0.91), (0.92, 0.85)),
    Loop(1, 0.39, (0.00, 0.06), 0.96, (0.55, 0.98), mark="root"),
    Loop(1, 0.68, (0.00, 0.00), 0.88, (0.46, 0.83), mark="pad"),
    Loop(1, 0.90, (0.06, -0.02), 0.62, (0.35, 0.50), mark="end"),
)
# fmt: on

_FINGER_BACK = [(-0.80, 0.66), (-0.31, 0.97), (0.31, 0.97), (0.80, 0.66)]
_THUMB_BACK = [(-0.78, 0.68), (-0.42, 0.93), (0.0, 1.0), (0.42, 0.93), (0.78, 0.68)]


def _outline(back: list[tuple[float, float]], side: list[tuple[float, float]]) -> Array:
    half = np.array(back + side)
    return np.concatenate([half, -half])


FINGER_OUTLINE = _outline(_FINGER_BACK, [(1.0, 0.0)])
THUMB_OUTLINE = _outline(_THUMB_BACK, [(0.96, 0.36), (1.0, 0.0), (0.96, -0.36)])
"""A cross-section as (ulnar, dorsal), starting on the radial side of the back."""


@dataclass(frozen=True, eq=False)
class DigitShape:
    """A straight digit of the joint table, and the loops that clothe it."""

    name: str
    segments: tuple[str, ...]
    frames: tuple[Array, ...]
    """One for each phalanx."""
    links: tuple[float, ...]
    radius: float
    loops: tuple[Loop, ...]
    outline: Array
    columns: int
    """The number of vertices across the back."""

    @property
    def islands(self) -> list[str]:
        """The UV island of each quad round a loop."""
        heights = self.outline[:, 1] + np.roll(self.outline[:, 1], -1)
        return [f"{self.name}_{'back' if height > 0 else 'front'}" for height in heights]

    def place(self, joint: int, ulnar: float, ahead: float, dorsal: float) -> Array:
        """Return a point that is given from a joint."""
        return np.asarray((self.frames[joint] @ (-ulnar, ahead, -dorsal, 1.0))[:3])


def digit_shape(table: HandTable, digit: DigitRow) -> DigitShape:
    """Return the shape of one digit of a table."""
    rows = {row.name: row for row in table.segments}
    phalanges = [rows[name] for name in digit.segments[1:]]
    thumb = digit.name == "thumb"
    return DigitShape(
        name=digit.name,
        segments=digit.segments,
        frames=tuple(map(straight_frame, phalanges)),
        links=tuple(float(np.linalg.norm(np.subtract(row.tail, row.head))) for row in phalanges),
        radius=digit.width / 2,
        loops=THUMB_LOOPS if thumb else FINGER_LOOPS,
        outline=THUMB_OUTLINE if thumb else FINGER_OUTLINE,
        columns=len(_THUMB_BACK if thumb else _FINGER_BACK),
    )


def add_digit(cage: Cage, shape: DigitShape, stretch: float) -> Indices:
    """Add a digit that is open at its base, and return its loops as rows, from that base.

    ``stretch`` is the hand's length over its breadth, against the default hand's: it keeps the
    loops of a stubby finger in order.
    """
    loops = [_add_loop(cage, shape, loop, stretch) for loop in shape.loops]
    for near, far in pairwise(loops):
        cage.bridge(near, far, shape.islands)
    _close_tip(cage, shape, loops[-1])
    return np.array(loops)


def _add_loop(cage: Cage, shape: DigitShape, loop: Loop, stretch: float) -> list[int]:
    before, beyond = shape.segments[loop.joint : loop.joint + 2]
    back, front = loop.depth
    vertices = []
    for across, up in shape.outline:
        palmwards = (1 - up) / 2
        ahead, follow = (np.interp(palmwards, (0, 1), pair) for pair in (loop.ahead, loop.follow))
        point = shape.place(
            loop.joint,
            ulnar=across * loop.half_width * shape.radius,
            ahead=loop.link * shape.links[loop.joint] + ahead * shape.radius * stretch,
            dorsal=(back - front + up * (back + front)) / 2 * shape.radius,
        )
        vertex = cage.add(point, {before: 1 - follow, beyond: follow})
        motor, share = loop.motor
        if motor == "pad" and up <= 0:
            cage.hand_over(vertex, shape.segments[1], f"{shape.name}_pad", share * (0.3 - 0.7 * up))
        elif motor == "knuckle" and up > 0:
            cage.hand_over(vertex, shape.segments[0], f"{shape.name}_knuckle", share * up**2)
        vertices.append(vertex)
    if loop.mark:
        cage.marks[f"{shape.name}_{loop.mark}"] = vertices
    return vertices


def _close_tip(cage: Cage, shape: DigitShape, end: Sequence[int]) -> None:
    grid = rim_of_grid(end, shape.columns)
    rows, columns = grid.shape
    weights: Weights = {shape.segments[-1]: 1.0}
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            u, v = 2 * column / (columns - 1) - 1, 1 - 2 * row / (rows - 1)
            recess = 0.2 * (u * u + v * v) * shape.radius
            point = shape.place(
                -1,
                ulnar=0.66 * u * shape.radius,
                ahead=shape.links[-1] - recess,
                dorsal=(0.46 * v - 0.05) * shape.radius,
            )
            grid[row, column] = cage.add(point, weights)
    half = (rows - 1) // 2
    cage.fill(grid, [f"{shape.name}_back"] * half + [f"{shape.name}_front"] * half)
    cage.marks[f"{shape.name}_tip"] = grid[1:-1, 1:-1].ravel().tolist()


def add_nail(cage: Cage, shape: DigitShape) -> None:
    """Inset the back of the last two bands: down into the nail fold, then up onto the plate."""
    bed: Indices = np.array(
        [cage.marks[f"{shape.name}_{mark}"][: shape.columns] for mark in ("root", "pad", "end")]
    )
    members = set(bed.ravel().tolist())
    plate = [place for place, quad in enumerate(cage.quads) if members.issuperset(quad)]
    rim = [*bed[0], bed[1, -1], *bed[2, ::-1], bed[1, 0]]
    points = cage.positions(rim)
    inward = unit(cage.positions(bed[1].tolist()).mean(axis=0) - points)
    along, dorsal = shape.frames[-1][:3, 1], -shape.frames[-1][:3, 2]
    inward -= np.outer(inward @ dorsal, dorsal) * 0.5
    corners = np.isin(rim, bed[2, (0, -1)])
    free_edge = (np.isin(rim, bed[2]) - 0.4 * corners)[:, None]
    weights = mix((cage.weights[rim[0]], 1.0))

    def inset(by: float, lift: float, overhang: float) -> list[int]:
        moves = inward * by + dorsal * lift + free_edge * (along + 0.25 * dorsal) * overhang
        return [cage.add(point, weights) for point in points + moves * shape.radius]

    fold, edge = inset(0.08, -0.04, 0.05), inset(0.17, 0.045, 0.22)
    island = [f"{shape.name}_back"] * len(rim)
    cage.bridge(rim, fold, island)
    first_wall = len(cage.quads)
    cage.bridge(fold, edge, island)
    moved = dict(zip(rim, edge, strict=True))
    for place in plate:
        cage.quads[place] = tuple(moved.get(vertex, vertex) for vertex in cage.quads[place])
    cage.nails += [*plate, *range(first_wall, len(cage.quads))]
    cage.marks[f"{shape.name}_nail"] = edge
