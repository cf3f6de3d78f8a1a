"""The ball of the thumb and the first web: the loops from the palm's hole to the thumb's knuckle.

Each table has one column for each vertex of the hole's rim: 0 to 4 along the back of the hand,
5 to 7 across the web, 8 to 12 down the thenar crease and 13 to 15 across the wrist.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...kinematics.transforms import Indices, unit
from ..cage import Cage, mix
from ..surface import faired, vertex_normals
from .digits import DigitShape

# fmt: off
_SWELL = (1.2, 1.8, 2.4, 2.8, 3.0, 3.0, 1.4, -0.4, 1.0, 4.6, 8.0, 9.0, 7.6, 5.4, 3.2, 1.8)
"""How far the flesh stands out from the smoothest surface, in millimetres of the default hand."""
_REACH = (0, 0.05, 0.25, 0.6, 0.9, 1, 0.9, 0.55, 0.2, 0, 0, 0, 0, 0, 0, 0)
"""Where the web runs on past the knuckle."""

_RIM_FOLLOW = np.array((16, 18, 14, 12, 10, 10, 7, 4, 2, 2, 2, 3, 4, 10, 16, 18)) / 100
"""The weight of the thumb's metacarpal on the rim."""
_SLACK = (0.3, 0.7, 1, 1, 1, 1, 1, 0.8, 0.6, 0.5, 0.5, 0.5, 0.5, 0.3, 0.1, 0)
"""Where loose skin stretches evenly. Elsewhere muscle goes with the bone."""

# These have a row for the rim, the three loops between and the thumb's first loop.
_FOLLOW = np.array([_RIM_FOLLOW, *np.outer((0.38, 0.68, 0.92, 1.0), np.ones(16))])
_FOLLOW -= np.outer((0, 0.14, 0.18, 0.14, 0.03), _SLACK) + np.outer((0, 0, 0.06, 0.14, 0.2), _REACH)
"""The weight of the thumb against the palm."""
_WEB = np.outer((0.6, 1, 1, 0.5, 0), (0, 0.3, 0.6, 0.7, 0.7, 0.8, 1, 1, 1, 0.4, 0, 0, 0, 0, 0, 0))
_MOUND = np.outer((0, 0.75, 1, 0.6, 0), (0, 0, 0, 0, 0, 0, 0, 0, 0.1, 0.5, 1, 1, 1, 0.8, 0.5, 0.2))
"""The shares of the metacarpal's weight that the two motors take."""
# fmt: on

_WEB_LENGTHS = (8.0, 7.5, 5.0, 2.0)
"""How far the web carries each of the thumb's first loops towards the tip, in millimetres."""
_WEB_HOLD = 0.1
"""The weight that the web gives the palm in the loop round the thumb's knuckle."""
_FIRST = 1
"""The vertex of the thumb's outline that meets the rim's first."""


def add_thenar(
    cage: Cage, rim: Sequence[int], thumb_loops: Indices, thumb: DigitShape, millimetre: float
) -> None:
    """Join the rim of the palm's hole to the thumb, whose loops are the rows of ``thumb_loops``."""
    thumb_loops = np.roll(thumb_loops, -_FIRST, axis=1)
    for loop, length in zip(thumb_loops, _WEB_LENGTHS, strict=False):
        for vertex, reach in zip(loop, _REACH, strict=True):
            cage.points[vertex] += thumb.frames[0][:3, 1] * length * reach * millimetre

    between = [[cage.add((0, 0, 0), {}) for _ in rim] for _ in range(3)]
    loops = np.array([rim, *between, thumb_loops[0]])
    islands = np.roll(thumb.islands, -_FIRST).tolist()
    # The palm's island takes the first band, so that the thenar crease is not on a seam.
    cage.bridge(loops[0], loops[1], ["palm" if "front" in island else island for island in islands])
    for near, far in pairwise(loops[1:]):
        cage.bridge(near, far, islands)
    _shape(cage, loops, millimetre)
    _weigh(cage, loops, thumb.segments[0])
    for vertex, reach in zip(thumb_loops[1], _REACH, strict=True):
        held = _WEB_HOLD * reach
        cage.weights[vertex] = mix(
            (cage.weights[vertex], 1 - held), ({"index_metacarpal": 1.0}, held)
        )


def _shape(cage: Cage, loops: Indices, millimetre: float) -> None:
    """Let the thumb grow smoothly out of the back and the wrist. The crease keeps its place."""
    rim, first, crest, last, knuckle = loops
    flanks = [*first, *last, *knuckle[np.array(_REACH) > 0.3], *rim[:4], *rim[14:]]
    quads = np.array(cage.quads)
    points = faired(np.array(cage.points), quads, [*flanks, *crest])
    outward = unit(vertex_normals(points, quads)[loops].sum(axis=0))
    points[crest] += outward * np.array(_SWELL)[:, None] * millimetre
    cage.points = list(faired(points, quads, flanks))


def _weigh(cage: Cage, loops: Indices, metacarpal: str) -> None:
    palm = [cage.weights[vertex] for vertex in loops[0]]
    for row, column in np.ndindex(loops.shape):
        vertex = int(loops[row, column])
        thumb = cage.weights[vertex] if row == len(loops) - 1 else {metacarpal: 1.0}
        follow = float(_FOLLOW[row, column])
        cage.weights[vertex] = mix((palm[column], 1 - follow), (thumb, follow))
        cage.hand_over(vertex, metacarpal, "thumb_mound", float(_MOUND[row, column]))
        cage.hand_over(vertex, metacarpal, "thumb_web", float(_WEB[row, column]))
