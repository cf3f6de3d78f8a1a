"""Forward kinematics of the moving part of a large skeleton, for many poses at once.

Axes that no unknown moves are folded into their parents once, so a solve pays only for the others.
Unknowns are (unknowns, batch): the root's translation, and then radians. Frames are (links, 3, 4,
batch) transforms from rest, in the skeleton's space, which for a body is body space. The batch axis
is last and the precision single, for speed.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .skeleton import Skeleton
from .transforms import Array, Indices, rotation_terms

Floats: TypeAlias = NDArray[Any]
"""Single precision, which is enough and much faster. Its type lets it pass for an ``Array``."""
_FEW = 48
"""Smaller batches are bound by the number of calls, and larger ones by the arithmetic."""
_NEXT, _UPRIGHT = np.array([1, 2, 0]), np.eye(3, dtype=np.float32)


class Linkage:
    """The axes that some unknowns turn, with all the others folded in at the angles that they hold.

    ``shares`` is (unknowns, axes). The first three unknowns move the root. Link 0 is the root, and
    link n + 1 is what axis n carries. The axes have no ovoid shift.
    """

    def __init__(self, skeleton: Skeleton, shares: Array, held: Array) -> None:
        is_moving = np.asarray(shares.any(axis=0))
        states = iter(zip(is_moving, held, strict=True))
        self._carriers: dict[str | None, tuple[int, Array]] = {None: (0, np.eye(4))}
        self._parents: list[int] = []
        lines = []
        for segment in skeleton.segments:
            link, motion = self._carriers[segment.parent]
            for axis, (moves, angle) in zip(segment.axes, states, strict=False):
                if moves:
                    lines.append(motion @ np.array([[*axis.direction, 0], [*axis.centre, 1]]).T)
                    self._parents.append(link)
                    link = len(lines)
                else:
                    motion = motion @ axis.motion(angle)
            self._carriers[segment.name] = link, motion
        self.shares: Floats = np.ascontiguousarray(shares[:, is_moving].T, dtype=np.float32)
        """(axes, unknowns)."""
        self._lines = np.array(lines, dtype=np.float32).transpose(0, 2, 1)[:, None].copy()
        self._terms = np.array(
            [rotation_terms(*line[:3].T).reshape(3, 16).T for line in lines], dtype=np.float32
        )
        self.moved_by: Floats = np.zeros((len(lines) + 1, len(lines)), dtype=np.float32)
        """(links, axes): 1 where an axis turns a link."""
        for number, parent in enumerate(self._parents):
            self.moved_by[number + 1] = self.moved_by[parent]
            self.moved_by[number + 1, number] = 1

    def links(self, segments: Sequence[str | None]) -> Indices:
        """Return the link on which each of some segments rides."""
        return np.array([self._carriers[name][0] for name in segments], dtype=np.intp)

    def folded(self, segments: Sequence[str], points: Array) -> Floats:
        """Return (n, 4) points or directions of segments at rest, as their links have them."""
        motions = np.array([self._carriers[name][1] for name in segments])
        return np.asarray((motions @ points[..., None])[..., 0], dtype=np.float32)

    def frames(self, unknowns: Floats) -> Floats:
        """Return the (links, 3, 4, batch) motions of (unknowns, batch) poses."""
        angles, count = self.shares @ unknowns, unknowns.shape[1]
        waves = np.ones((len(angles), 3, count), dtype=np.float32)
        np.sin(angles, out=waves[:, 1])
        np.cos(angles, out=waves[:, 2])
        if count < _FEW:
            return self._few_frames(waves, unknowns[:3])
        own = (self._terms @ waves).reshape(len(self._terms), 4, 4, count)
        frames = np.empty((len(own) + 1, 3, 4, count), dtype=np.float32)
        frames[0, :, :3], frames[0, :, 3] = _UPRIGHT[..., None], unknowns[:3]
        for parent, motion, frame in zip(self._parents, own, frames[1:], strict=True):
            np.einsum("ijb,jkb->ikb", frames[parent], motion, out=frame)
        return frames

    def _few_frames(self, waves: Floats, shifts: Floats) -> Floats:
        """For a few poses the call is most of the cost. It is least with the batch axis first."""
        count = shifts.shape[1]
        own = (waves.swapaxes(1, 2) @ self._terms.swapaxes(1, 2)).reshape(len(waves), count, 4, 4)
        frames = np.empty((len(own) + 1, count, 3, 4), dtype=np.float32)
        frames[0, :, :, :3], frames[0, :, :, 3] = _UPRIGHT, shifts.T
        product: Any = np.dot if count == 1 else np.matmul
        links, motions = (list(each[:, 0] if count == 1 else each) for each in (frames, own))
        for parent, motion, out in zip(self._parents, motions, links[1:], strict=True):
            product(links[parent], motion, out)
        return np.ascontiguousarray(frames.transpose(0, 2, 3, 1))

    def axes(self, frames: Floats) -> tuple[Floats, Floats]:
        """Return the (axes, 3, batch) directions of the axes, and a point on each."""
        lines = self._lines @ frames[1:]
        return lines[:, :, 0], lines[:, :, 1]


def carried(frames: Floats, links: Indices, points: Floats) -> Floats:
    """Return the (n, 3, batch) places of (n, 4) folded points."""
    return np.asarray((points[:, None, None] @ frames[links])[:, :, 0])


def cross(one: Floats, other: Floats) -> Floats:
    """Return the cross products of (n, 3, batch) vectors."""
    if one.shape[2] < _FEW:
        return np.asarray((one * other.take(_NEXT, 1) - one.take(_NEXT, 1) * other).take(_NEXT, 1))
    result = np.empty(np.broadcast(one, other).shape, dtype=np.float32)
    for n, (a, b) in enumerate(((1, 2), (2, 0), (0, 1))):
        np.subtract(one[:, a] * other[:, b], one[:, b] * other[:, a], out=result[:, n])
    return result
