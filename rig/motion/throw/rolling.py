"""The turning of a bouncing ball, in a form that takes few keys. The method is our own.

A spin about any axis but a ball's own X takes several keys a turn in Euler angles, and a rolling
ball makes dozens of turns. Nobody can tell which of a ball's axes it spins about. So its X is led
onto the axis of the spin, after which only the first angle runs on, in a nearly straight line.
"""

import numpy as np

from ...anatomy.body.table import LEFT, UP
from ...kinematics.transforms import Array, rotation, smoothstep, wrapped

_ALIGNING, _STEEPEST = 0.25, 1.2
"""By eye: the seconds in which the axis follows a change, and its radians from level."""
_NO_SPIN = 0.5
"""A slower spin, in radians a second, has no axis to follow."""


def simply_spun(seconds: Array, first: Array, spins: Array) -> Array:
    """Return the (n, 3, 3) rotations from a first one on, for (n, 3) angular velocities."""
    x, y, z = first[:, 0]
    start = np.array([np.arctan2(y, x), np.arcsin(np.clip(-z, -1, 1))])
    rates, angles, last = np.linalg.norm(spins, axis=1), [], start
    for spin, rate in zip(spins.tolist(), rates.tolist(), strict=True):
        if rate > _NO_SPIN:
            turn = float(wrapped(np.arctan2(spin[1], spin[0]) - last[0]))
            sign = 1 if abs(turn) < np.pi / 2 else -1
            turn -= np.copysign(np.pi, turn) * (sign < 0)
            tilt = np.clip(np.arcsin(np.clip(-sign * spin[2] / rate, -1, 1)), -_STEEPEST, _STEEPEST)
            last = np.array([last[0] + turn, tilt])
        angles.append(last)
    changes = np.diff([start, *angles], axis=0)
    rows = np.flatnonzero(np.abs(changes).max(axis=1) > 1e-4)
    shares = smoothstep(0, _ALIGNING, seconds[:, None] - seconds[rows])
    headings, tilts = (start + shares @ changes[rows]).T
    axes = rotation(UP, headings) @ rotation((0, 1, 0), tilts)
    about = (spins * axes[:, :, 0]).sum(axis=1)
    own = axes[0].T @ first
    rolled = np.arctan2(own[2, 1], own[1, 1]) + np.append(0, about[:-1] * np.diff(seconds)).cumsum()
    return np.asarray(axes @ rotation(LEFT, rolled))
