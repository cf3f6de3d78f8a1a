"""The bones that an animator keys, as a chain: from their channels to their matrices, and back.

A bone's channels are a row of ten, as in ``channels.py``: a location, a rotation in the bone's own
rotation mode (Euler angles leave the fourth place at zero), and a scale. Matrices are in the
armature's space. All arrays start with an axis of frames.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .channels import LOCATION, ROTATION, SCALE, compose, quaternions
from .transforms import Array, bases_of, inverse, rotated, rotation, unit, wrapped

Mask = NDArray[np.bool_]
_AXES = np.eye(3)
_CONJUGATE = np.array([1.0, -1, -1, -1])


@dataclass(frozen=True, eq=False)
class ControlChain:
    """Control bones over some frames, each after the one that leads it."""

    leaders: tuple[int, ...]
    """For each control, the one that carries it, or -1."""
    modes: tuple[str, ...]
    """Blender's rotation modes."""
    location_axes: Array
    """(controls, 3, 3): the directions of the location channels, in each control's zero frame."""
    links: Array
    """(frames, controls, 4, 4): each control with its channels at zero, seen from its leader.

    They are constant on a plain hierarchy. Constraints make them depend on the pose.
    """
    hinges: tuple[int, ...] = ()
    """The controls that go with their leaders but do not turn with them.

    Only the translation of such a link is seen from the leader.
    """

    def basis(self, number: int, rows: Array) -> Array:
        """Return the (frames, 4, 4) transform that one control's (frames, 10) channels give."""
        matrices = np.zeros((len(rows), 4, 4))
        turns = rotations_of(self.modes[number], rows[:, ROTATION])
        matrices[:, :3, :3] = turns * rows[:, None, SCALE]
        matrices[:, :3, 3], matrices[:, 3, 3] = rows[:, LOCATION] @ self.location_axes[number].T, 1
        return matrices

    def zero(self, number: int, matrices: Array) -> Array:
        """Return a control's frame with its channels at zero, given the matrices of its leaders."""
        leader, link = self.leaders[number], self.links[:, number]
        if leader < 0:
            return link
        zeros = np.asarray(matrices[:, leader] @ link)
        if number in self.hinges:
            zeros[:, :3, :3] = link[:, :3, :3]
        return zeros

    def lineage(self, number: int) -> list[int]:
        """Return a control's leaders from the top, and then itself."""
        return [] if number < 0 else [*self.lineage(self.leaders[number]), number]

    def bases(self, rows: Array) -> Array:
        """Return the (frames, controls, 4, 4) transforms of all controls' channels."""
        is_still = (rows == rows[0]).all()
        rows, modes = rows[:1] if is_still else rows, np.array(self.modes)
        matrices = np.zeros((*rows.shape[:2], 4, 4))
        for mode in set(self.modes):
            own = rows[:, modes == mode]
            turns = rotations_of(mode, own[..., ROTATION].reshape(-1, 4))
            matrices[:, modes == mode, :3, :3] = turns.reshape(*own.shape[:2], 3, 3)
        matrices[..., :3, :3] *= rows[..., None, SCALE]
        matrices[..., :3, 3], matrices[..., 3, 3] = (
            rotated(self.location_axes, rows[..., LOCATION]),
            1,
        )
        return np.repeat(matrices, len(self.links), axis=0) if is_still else matrices

    def solved(
        self, goals: Array, rows: Array, bases: Array, turns: Mask, moves: Mask
    ) -> tuple[Array, Array]:
        """Return the channels that bring controls to their ``goals``, and the matrices they give.

        ``turns`` and ``moves`` say which controls may change their rotation and their location.
        All else stays as in ``rows`` and their ``bases``. The rotations go on from the first of
        those rows without a flip.
        """
        rows, matrices, bases = rows.copy(), np.zeros(self.links.shape), bases.copy()
        rotations, depths = (
            np.zeros((*rows.shape[:2], 3, 3)),
            [len(self.lineage(n)) for n in range(len(turns))],
        )
        leaders = np.array(self.leaders)
        for depth in sorted(set(depths)):
            level = np.flatnonzero(np.equal(depths, depth))
            zeros = (
                self.links[:, level]
                if depth == 1
                else matrices[:, leaders[level]] @ self.links[:, level]
            )
            for place in (n for n, number in enumerate(level.tolist()) if number in self.hinges):
                zeros[:, place, :3, :3] = self.links[:, level[place], :3, :3]
            if len(own := level[turns[level]]):
                local, scales = (
                    inverse(zeros[:, turns[level]]) @ goals[:, own],
                    rows[:, own][..., None, SCALE],
                )
                axes = local[..., :3, :3] * np.sign(scales)
                rotations[:, own] = bases_of(axes[..., 1], axes[..., 0])[..., [1, 0, 2]] * (
                    1,
                    1,
                    -1,
                )
                bases[:, own, :3, :3] = rotations[:, own] * scales
                bases[:, own[moves[own]], :3, 3] = local[:, moves[own], :3, 3]
            matrices[:, level] = zeros @ bases[:, level]
        placed = np.flatnonzero(turns & moves)
        rows[:, placed, LOCATION] = rotated(
            self.location_axes[placed], bases[:, placed][..., :3, 3], back=True
        )
        for number in np.flatnonzero(turns).tolist():
            near = rows[0, number, ROTATION]
            rows[:, number, ROTATION] = rotation_values(
                self.modes[number], rotations[:, number], near
            )
        return rows, matrices


def neutral(mode: str) -> Array:
    """Return the ten channels that add nothing in a Combine strip. An axis is added as it is."""
    return np.array([0, 0, 0, mode == "QUATERNION", 0, 0, 0, 1, 1, 1], dtype=float)


def combined(mode: str, below: Array, layer: Array) -> Array:
    """Return what plays when a Combine strip has the (frames, 10) channels ``layer``."""
    rows = below + layer - neutral(mode)
    rows[:, SCALE] = below[:, SCALE] * layer[:, SCALE]
    if mode == "QUATERNION":
        rows[:, ROTATION] = _product(unit(below[:, ROTATION]), unit(layer[:, ROTATION]))
    return np.asarray(rows)


def difference(mode: str, below: Array, wanted: Array) -> Array:
    """Return the channels of the Combine strip that makes ``wanted`` play over ``below``."""
    rows = wanted - below + neutral(mode)
    rows[:, SCALE] = wanted[:, SCALE] / np.where(below[:, SCALE] == 0, 1, below[:, SCALE])
    if mode == "QUATERNION":
        turns = _product(unit(below[:, ROTATION]) * _CONJUGATE, unit(wanted[:, ROTATION]))
        rows[:, ROTATION] = _unflipped(turns, neutral(mode)[ROTATION])
    return np.asarray(rows)


def rotations_of(mode: str, values: Array) -> Array:
    """Return the (frames, 3, 3) rotations of (frames, 4) channels."""
    if mode == "AXIS_ANGLE":
        half, axes = values[:, :1] / 2, unit(values[:, 1:] + (0, 1e-12, 0))
        mode, values = "QUATERNION", np.hstack([np.cos(half), np.sin(half) * axes])
    if mode == "QUATERNION":
        rows = np.ones((len(values), 10))
        rows[:, ROTATION] = values + (1e-12, 0, 0, 0)
        return compose(rows)[:, :3, :3]
    first, second, third = (rotation(_AXES[n], values[:, n]) for n in map("XYZ".index, mode))
    return np.asarray(third @ second @ first)


def rotation_values(mode: str, rotations: Array, near: Array) -> Array:
    """Return the (frames, 4) channels of some rotations, starting ``near`` some, with no flips."""
    if mode == "QUATERNION":
        return _unflipped(quaternions(rotations), near) * max(float(np.linalg.norm(near)), 1e-6)
    if mode == "AXIS_ANGLE":
        turns = _unflipped(quaternions(rotations), np.array([np.cos(near[0] / 2), 0, 0, 0]))
        sines = np.linalg.norm(turns[:, 1:], axis=1)
        clear = np.flatnonzero(sines > 1e-4)
        if not len(clear):
            return np.tile([0.0, *near[1:]], (len(turns), 1))
        nearest = clear[clear.searchsorted(np.arange(len(turns))).clip(max=len(clear) - 1)]
        axes = _unflipped(unit(turns[nearest, 1:]), near[1:])
        angles = 2 * np.arctan2((turns[:, 1:] * axes).sum(axis=1), turns[:, 0])
        return np.column_stack([angles, axes])
    return np.column_stack([_euler_angles(mode, rotations, near[:3]), np.zeros(len(rotations))])


def _euler_angles(mode: str, m: Array, near: Array) -> Array:
    """Every rotation has two sets of angles. Each frame takes that nearer to the frame before."""
    i, j, k = order = [*map("XYZ".index, mode)]
    sign = 1 if (j - i) % 3 == 1 else -1
    one = np.empty((len(m), 3))
    one[:, i] = np.arctan2(sign * m[:, k, j], m[:, k, k])
    one[:, j] = np.arctan2(-sign * m[:, k, i], np.hypot(m[:, i, i], m[:, j, i]))
    one[:, k] = np.arctan2(sign * m[:, j, i], m[:, i, i])
    other = one + np.pi
    other[:, order[1]] = np.pi - one[:, order[1]]
    before = np.vstack([near, one[:-1]])
    same, crossing = (np.abs(wrapped(each - before)).sum(axis=1) for each in (one, other))
    angles = np.where(np.cumsum(crossing < same)[:, None] % 2, other, one)
    before[1:] = angles[:-1]
    return np.asarray(near + wrapped(angles - before).cumsum(axis=0))


def _unflipped(vectors: Array, near: Array) -> Array:
    before = np.vstack([near, vectors[:-1]])
    flips = np.where((vectors * before).sum(axis=1) < 0, -1.0, 1.0)
    return np.asarray(vectors * flips.cumprod()[:, None])


def _product(one: Array, other: Array) -> Array:
    (a, b, c, d), (w, x, y, z) = one.T, other.T
    return np.column_stack(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ]
    )


def blended_rotations(one: Array, other: Array, shares: Array) -> Array:
    """Return the (n, 3, 3) rotations at (n,) shares of the short way from some to others."""
    first, last = (quaternions(each.reshape(-1, 3, 3)) for each in (one, other))
    signs = np.where((first * last).sum(axis=1, keepdims=True) < 0, -1, 1)
    return rotations_of("QUATERNION", first + shares[:, None] * (last * signs - first))
