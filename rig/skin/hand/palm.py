"""The palm: a tube from the forearm to the fingers' webs, with a hole for the thumb."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...anatomy.hand.controls import FINGERS
from ...anatomy.hand.table import HandTable
from ...kinematics.curve import Curve
from ...kinematics.transforms import Array, Indices, Vector
from ..cage import Cage, mix, rim_of_grid
from . import palm_sections
from .palm_sections import COLUMNS, ROWS, SOCKET_COLUMNS, SOCKET_ROWS, PalmRow

Warp: TypeAlias = Callable[[ArrayLike], Array]

RADIAL = 2 * COLUMNS + 1
"""The place in a row of the vertex on the thumb's edge."""
_ISLANDS = ["back"] * COLUMNS + ["palm"] * (COLUMNS + 1) + ["back"]
_RIDGE = np.tile([-0.5, 0.5, 0.5, -0.5], 4) + np.r_[0.5, np.zeros(COLUMNS - 2), 0.5]
_WEB_WIDEN, _WEB_LEVEL = 0.3, 0.5
"""How far the two sides of a web move apart, and how far the longer finger's comes down."""
_WEB_GIVE = 0.25
"""The share that each side takes of the other's weights."""
_NEIGHBOUR = 0.3
"""The share that the next finger has in a column that borders on it."""


def front(column: int) -> int:
    """Return the place in a row of a palm-side column, counted from the thumb's side."""
    return RADIAL - 1 - column


def reference_warp(table: HandTable) -> Warp:
    """Return the map from the sculpt's millimetres to a table's hand and its joints."""
    across, along = table.breadth / palm_sections.BREADTH, table.length / palm_sections.LENGTH
    scale = np.array([across, along, across])
    heads = {row.name: row.head for row in table.segments}
    anchors = np.array(list(palm_sections.JOINTS.values()), dtype=float)
    moves = np.array([heads[name] for name in palm_sections.JOINTS]) - anchors * scale

    def warp(points: ArrayLike) -> Array:
        array = np.asarray(points, dtype=float)
        pull = (((array[..., None, :] - anchors) ** 2).sum(axis=-1) + 100.0) ** -2.0
        return np.asarray(array * scale + pull @ moves / pull.sum(axis=-1, keepdims=True))

    return warp


def add_palm(cage: Cage, warp: Warp, bases: Sequence[Sequence[int]]) -> list[int]:
    """Add the palm below the four fingers' base loops, and return the rim of the thumb's hole.

    The rim starts at the wrist on the radial edge, and runs first towards the fingers.
    """
    rows = [_add_row(cage, warp, number, row) for number, row in enumerate(ROWS)]
    webs = [
        *(vertex for base in bases for vertex in base[:4]),
        bases[-1][4],
        *(vertex for base in reversed(bases) for vertex in base[5:9]),
        bases[0][9],
    ]
    for number, (near, far) in enumerate(pairwise([*rows, webs])):
        hole = range(front(SOCKET_COLUMNS - 1), RADIAL) if number in SOCKET_ROWS[:-1] else ()
        for place, island in enumerate(_ISLANDS):
            after = (place + 1) % len(near)
            if place not in hole:
                cage.add_quad((near[place], near[after], far[after], far[place]), island)
    for left, right in pairwise(bases):
        _add_web(cage, np.array([left[3:6], [right[0], right[9], right[8]]]).T)
    _close_wrist(cage, rows[0])

    block: Indices = np.array(rows)[SOCKET_ROWS, front(SOCKET_COLUMNS - 1) :]
    cage.marks["life_crease"] = [*block[:, 0], *block[-1, 1:]]
    return [*block[:, -1], *block[-1, -2:0:-1], *block[::-1, 0], *block[0, 1:-1]]


def _along(row: PalmRow, knots: tuple[float, ...], points: Sequence[Vector]) -> Array:
    """Return the columns of one side, on a spline that curves on round the hand's two edges."""
    knots, points = (-2, *knots, COLUMNS + 1), (row.radial, *points, row.ulnar)
    columns = np.arange(COLUMNS)
    return np.column_stack([Curve(knots, values)(columns) for values in zip(*points, strict=True)])


def _add_row(cage: Cage, warp: Warp, number: int, row: PalmRow) -> list[int]:
    back = _along(row, palm_sections.BACK_KNOTS, row.back)
    palm = _along(row, palm_sections.FRONT_KNOTS, row.front)
    back[:, 2] += _RIDGE * row.relief[0]
    palm[:, 2] -= _RIDGE * row.relief[1]
    sculpt = np.vstack([back, row.ulnar, palm[::-1], row.radial])
    columns = [*range(COLUMNS), COLUMNS - 1, *reversed(range(COLUMNS)), 0]
    palmwards = [0.0] * COLUMNS + [0.5] + [1.0] * COLUMNS + [0.5]
    in_hole = range(front(SOCKET_COLUMNS - 2), RADIAL) if number in SOCKET_ROWS[1:-1] else ()

    vertices = []
    for place, point in enumerate(warp(sculpt)):
        if place in in_hole:
            vertices.append(-1)
            continue
        vertex = cage.add(point, _weights(row, sculpt[place], columns[place], palmwards[place]))
        _attach_motors(cage, vertex, row, columns[place], palmwards[place])
        vertices.append(vertex)
    if row.mark:
        cage.marks[row.mark] = [vertices[front(column)] for column in range(-1, COLUMNS + 1)]
    cage.marks[f"palm_row_{number}"] = [vertex for vertex in vertices if vertex >= 0]
    return vertices


def _attach_motors(cage: Cage, vertex: int, row: PalmRow, column: int, palmwards: float) -> None:
    finger = FINGERS[column // 4]
    if not palmwards:
        share = row.knuckle * (0.65 + 0.7 * _RIDGE[column])
        cage.hand_over(vertex, f"{finger}_metacarpal", f"{finger}_knuckle", share)
        return
    cage.hand_over(vertex, f"{finger}_proximal", f"{finger}_pad", 0.8 * palmwards)
    for motor, fingers, share in (
        ("palm_pad", FINGERS[:2], row.pad * np.interp(column, (3, 8), (1, 0))),
        ("palm_heel", FINGERS[2:], row.heel * np.interp(column, (5, 12), (0, 1))),
    ):
        for name in fingers:
            cage.hand_over(vertex, f"{name}_metacarpal", motor, share * palmwards)


def _weights(row: PalmRow, point: Array, column: int, palmwards: float) -> dict[str, float]:
    knuckles = np.array([palm_sections.JOINTS[f"{finger}_proximal"] for finger in FINGERS])
    # The metacarpals fan out from the wrist, to half of the knuckles' spacing there.
    rays = knuckles[:, 0] * np.clip(0.5 + 0.5 * point[1] / knuckles[:, 1], 0.5, 1.0)
    metacarpals = {
        f"{finger}_metacarpal": float(np.interp(point[0], rays, np.eye(4)[place]))
        for place, finger in enumerate(FINGERS)
    }
    own, across = divmod(column, 4)
    beside = min(max(own + {0: -1, 3: 1}.get(across, 0), 0), 3)
    fingers = mix(
        ({f"{FINGERS[own]}_proximal": 1.0}, 1 - _NEIGHBOUR),
        ({f"{FINGERS[beside]}_proximal": 1.0}, _NEIGHBOUR),
    )
    follow = float(np.interp(palmwards, (0, 1), row.finger))
    palm = mix(({"carpus": 1.0}, 1 - row.metacarpal), (metacarpals, row.metacarpal))
    return mix((palm, 1 - follow), (fingers, follow))


def _add_web(cage: Cage, sides: Indices) -> None:
    """Span the facing sides of two fingers. Each side gives a little, so that they never cross."""
    cage.fill(sides, ["back", "palm"])
    for pair in sides:
        points = cage.positions(pair)
        points[:, 0] += (points[:, 0] - points[::-1, 0]) * _WEB_WIDEN
        points[:, 1] -= (points[:, 1] - points[:, 1].min()) * _WEB_LEVEL
        cage.points[pair[0]], cage.points[pair[1]] = points
        one, other = (cage.weights[vertex] for vertex in pair)
        cage.weights[pair[0]] = mix((one, 1 - _WEB_GIVE), (other, _WEB_GIVE))
        cage.weights[pair[1]] = mix((other, 1 - _WEB_GIVE), (one, _WEB_GIVE))


def _close_wrist(cage: Cage, loop: Sequence[int]) -> None:
    grid = rim_of_grid(loop, COLUMNS)
    middles = (cage.positions(grid[0].tolist()) + cage.positions(grid[2].tolist())) / 2
    grid[1, 1:-1] = [cage.add(point, {"carpus": 1.0}) for point in middles[1:-1]]
    cage.fill(grid[::-1], ["cut", "cut"])
