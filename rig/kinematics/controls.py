"""The bones that an animator keys, as a chain: from their channels to their matrices, and back.

A bone's channels are a row of ten, as in ``channels.py``: a location, a rotation in the bone's own
rotation mode (Euler angles leave the fourth place at zero), and a scale. Matrices are in the
armature's space. All arrays start with an axis of frames.
"""

from dataclasses import dataclass

import numpy as np

from .channels import LOCATION, ROTATION, SCALE, compose, quaternions
from .transforms import Array, bases_of, inverse, rotated, rotation, unit, wrapped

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
        return link if leader < 0 else np.asarray(matrices[:, leader] @ link)

    def lineage(self, number: int) -> list[int]:
        """Return a control's leaders from the top, and then itself."""
        return [] if number < 0 else [*self.lineage(self.leaders[number]), number]

    def matrices(self, rows: Array, only: list[int] | None = None) -> Array:
        """Return the (frames, controls, 4, 4) matrices of all controls, or of some lineages."""
        matrices = np.zeros(self.links.shape)
        for number in range(len(self.modes)) if only is None else only:
            matrices[:, number] = self.zero(number, matrices) @ self.basis(number, rows[:, number])
        return matrices

    def solved(self, goals: Array, rows: Array, turns: Array, moves: Array) -> Array:
        """Return the (frames, controls, 10) channels that bring controls to their ``goals``.

        ``turns`` and ``moves`` say which controls may change their rotation and their location.
        All else stays as in ``rows``, from whose first frame the rotations go on without a flip.
        """
        rows, matrices = rows.copy(), np.zeros(self.links.shape)
        for number, mode in enumerate(self.modes):
            zero, own = self.zero(number, matrices), rows[:, number]
            if turns[number]:
                local = inverse(zero) @ goals[:, number]
                x, y = (local[:, :3, n] * np.sign(own[:, SCALE][:, n, None]) for n in (0, 1))
                turn = bases_of(y, x)[:, :, [1, 0, 2]] * (1, 1, -1)
                own[:, ROTATION] = rotation_values(mode, turn, own[0, ROTATION])
                if moves[number]:
                    own[:, LOCATION] = rotated(
                        self.location_axes[number], local[:, :3, 3], back=True
                    )
            matrices[:, number] = zero @ self.basis(number, own)
        return rows


def neutral(mode: str) -> Array:
    """Return the ten channels of a bone at rest."""
    turn = {"QUATERNION": (1, 0, 0, 0), "AXIS_ANGLE": (0, 0, 1, 0)}.get(mode, (0, 0, 0, 0))
    return np.array([0, 0, 0, *turn, 1, 1, 1], dtype=float)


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
    return np.pad(_euler_angles(mode, rotations, near[:3]), ((0, 0), (0, 1)))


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
    return np.asarray(np.unwrap(np.vstack([near, angles]), axis=0)[1:])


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
