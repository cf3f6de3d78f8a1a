"""An all-quad cage under construction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..kinematics.transforms import Array, Indices

Weights: TypeAlias = Mapping[str, float]
"""The share that each segment has in a vertex."""


@dataclass
class Cage:
    """Vertices with their weights, and quads with the UV island that each belongs to."""

    points: list[Array] = field(default_factory=list)
    weights: list[dict[str, float]] = field(default_factory=list)
    quads: list[tuple[int, ...]] = field(default_factory=list)
    islands: list[str] = field(default_factory=list)
    marks: dict[str, list[int]] = field(default_factory=dict)
    """Named runs of vertices: joint loops, creases and pads."""
    nails: list[int] = field(default_factory=list)
    """The quads of the nails."""

    def add(self, point: ArrayLike, weights: Weights) -> int:
        """Add a vertex and return its index."""
        self.points.append(np.asarray(point, dtype=float))
        self.weights.append(mix((weights, 1.0)))
        return len(self.points) - 1

    def add_quad(self, corners: Sequence[int], island: str) -> None:
        """Add a quad whose corners run anticlockwise from outside."""
        self.quads.append(tuple(map(int, corners)))
        self.islands.append(island)

    def bridge(self, near: Sequence[int], far: Sequence[int], islands: Sequence[str]) -> None:
        """Join two loops that run from radial to ulnar over the back; ``far`` is the distal one."""
        for place, island in enumerate(islands):
            after = (place + 1) % len(near)
            self.add_quad((near[place], near[after], far[after], far[place]), island)

    def fill(self, grid: Indices, islands: Sequence[str]) -> None:
        """Add the quads of a grid of vertices, with one island for each row of them."""
        for row, island in enumerate(islands):
            for column in range(grid.shape[1] - 1):
                near, far = grid[row, column : column + 2], grid[row + 1, column : column + 2]
                self.add_quad((near[0], near[1], far[1], far[0]), island)

    def positions(self, vertices: Sequence[int]) -> Array:
        """Return the (n, 3) positions of some vertices."""
        return np.array([self.points[vertex] for vertex in vertices])

    def hand_over(self, vertex: int, segment: str, motor: str, share: float) -> None:
        """Give a skin motor a share of the weight that its parent segment has in a vertex."""
        weights = self.weights[vertex]
        moved = weights.get(segment, 0.0) * share
        self.weights[vertex] = mix((weights, 1.0), ({segment: -moved, motor: moved}, 1.0))


def mix(*parts: tuple[Weights, float]) -> dict[str, float]:
    """Return the sum of weights times shares, without the segments that end with none."""
    total: dict[str, float] = {}
    for weights, share in parts:
        for name, weight in weights.items():
            total[name] = total.get(name, 0.0) + weight * share
    return {name: weight for name, weight in total.items() if weight > 1e-3}


def rim_of_grid(loop: Sequence[int], columns: int) -> Indices:
    """Lay a loop round the rim of a grid, its first ``columns`` vertices on top. Inside is -1."""
    rows = len(loop) // 2 - columns + 2
    grid = np.full((rows, columns), -1, dtype=np.intp)
    grid[0] = loop[:columns]
    grid[:, -1] = loop[columns - 1 : columns + rows - 1]
    grid[-1, ::-1] = loop[columns + rows - 2 : 2 * columns + rows - 2]
    grid[:0:-1, 0] = loop[2 * columns + rows - 3 :]
    return grid
