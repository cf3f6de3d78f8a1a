"""Distances between hand poses, after Walter's "Distance metrics for finger pose similarity".

A metric describes poses as (poses, parts, numbers) features. The distance is the weighted root mean
square, over the parts, of the difference between like parts:

- ``PAPER``: the ten differences of Euler angles from each joint to the next, in degrees. It is that
  of section 4, "Distance Metric for Finger Poses", and cannot tell a straight finger from an evenly
  bent one.
- ``EULER``: each joint's wrapped Euler angles, in degrees, as in section 4, "Distance Metric for
  Animations".
- ``ROTATION``: the angle between a joint's two rotations, in degrees. Our own addition.
- ``POSITIONS``: the end of each bone, in metres in the hand model's space. Our own addition.

Each pose is measured on the default right hand, so side, size and character do not matter.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...anatomy.hand.controls import CONTROLS, JOINTS
from ...anatomy.hand.default import default_table
from ...anatomy.hand.model import DIGITS, HandModel, straight_frame
from ...anatomy.hand.pose import Pose, memo_of, pose_rows
from ...errors import BadValueError, brief, finite, unknown
from ...kinematics.channels import quaternions
from ...kinematics.transforms import Array, transform_points

DEFAULT_METRIC = "POSITIONS"
_CELLS, _BATCH = 2_000_000, 2000
"""How many numbers one step of a comparison may hold, and poses are described at once. By eye."""


@cache
def _hand() -> HandModel:
    return HandModel(default_table().without_motors())


def _motions(poses: Sequence[Pose]) -> Array:
    mechanism = _hand().mechanism
    values = pose_rows(poses)[:, [CONTROLS.index(name) for name in mechanism.controls]]
    motions = mechanism.motions(values)
    for row, pose in enumerate(poses):
        if pose.tweaks:
            motions[row] = mechanism.motions(values[row], pose.tweaks)
    return motions


def _positions(poses: Sequence[Pose]) -> Array:
    """The end of each of the 15 bones."""
    skeleton = _hand().mechanism.skeleton
    motions = _motions(poses)[:, [skeleton.index[name] for name in JOINTS]]
    return transform_points(motions, [skeleton[name].tail for name in JOINTS])


def _rotations(poses: Sequence[Pose]) -> Array:
    """Each joint's (3, 3) local rotation from the straight digit."""
    skeleton, rows = _hand().mechanism.skeleton, {row.name: row for row in _hand().table.segments}
    frames = _motions(poses)[..., :3, :3] @ np.array(
        [each.rest[:3, :3] for each in skeleton.segments]
    )
    rotations = []
    for name in JOINTS:
        parent = str(rows[name].parent)
        straight = straight_frame(rows[name])[:3, :3].T @ straight_frame(rows[parent])[:3, :3]
        above, own = (frames[:, skeleton.index[each]] for each in (parent, name))
        rotations.append(straight @ above.transpose(0, 2, 1) @ own)
    return np.stack(rotations, axis=1)


def _eulers(poses: Sequence[Pose]) -> Array:
    """XYZ angles in degrees."""
    rotations = _rotations(poses)
    x = np.arctan2(rotations[..., 2, 1], rotations[..., 2, 2])
    y = np.arctan2(-rotations[..., 2, 0], np.hypot(rotations[..., 0, 0], rotations[..., 1, 0]))
    z = np.arctan2(rotations[..., 1, 0], rotations[..., 0, 0])
    return np.asarray(np.degrees(np.stack([x, y, z], axis=-1)))


def _quaternions(poses: Sequence[Pose]) -> Array:
    return quaternions(_rotations(poses).reshape(-1, 3, 3)).reshape(len(poses), -1, 4)


def joint_to_joint(eulers: Array) -> Array:
    """Return the paper's ten features of (..., 15, 3) angles: from each joint to the next."""
    digits = eulers.reshape(*eulers.shape[:-2], 5, 3, 3)
    return np.sqrt(_wrapped(digits[..., 1:, :], digits[..., :-1, :])).reshape(
        *eulers.shape[:-2], 10, 1
    )


def _straight(one: Array, other: Array) -> Array:
    apart = one - other
    return np.asarray(np.einsum("...k,...k->...", apart, apart))


def _wrapped(one: Array, other: Array) -> Array:
    apart = np.abs(one - other) % 360
    return _straight(np.minimum(apart, 360 - apart), 0 * apart[..., :1])


def _angle(one: Array, other: Array) -> Array:
    """By the chord, which unlike an arc cosine is exact near zero."""
    chord = np.sqrt(np.minimum(_straight(one, other), _straight(one, -other)))
    return np.asarray(np.degrees(4 * np.arcsin(chord / 2)) ** 2)


@dataclass(frozen=True)
class Metric:
    """A distance is the root mean square, over parts, of how far like parts differ."""

    describe: Callable[[Sequence[Pose]], Array]
    """Gives (poses, parts, numbers)."""
    squared: Callable[[Array, Array], Array]
    unit: str
    parts: tuple[str, ...] = tuple(JOINTS)


METRICS = {
    "POSITIONS": Metric(_positions, _straight, "m"),
    "ROTATION": Metric(_quaternions, _angle, "°"),
    "EULER": Metric(_eulers, _wrapped, "°"),
    "PAPER": Metric(
        lambda poses: joint_to_joint(_eulers(poses)),
        _straight,
        "°",
        tuple(name for place, name in enumerate(JOINTS) if place % 3),
    ),
}


def metric_named(name: object) -> Metric:
    """Return a metric, or list them."""
    if not isinstance(name, str) or name.upper() not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[name.upper()]


def features(poses: Sequence[Pose], metric: Metric) -> Array:
    """Return what a metric compares. Each pose keeps its own, so a second search is quick."""
    key = id(metric)
    try:
        kept = [memo_of(pose).get(key) for pose in poses]
    except AttributeError:
        strange = next(each for each in poses if not isinstance(each, Pose))
        raise BadValueError(f"poses must each be a Pose, not {brief(strange)}") from None
    new = [row for row, each in enumerate(kept) if each is None] if None in kept else []
    for first in range(0, len(new), _BATCH):
        rows = new[first : first + _BATCH]
        for row, described in zip(rows, metric.describe([poses[n] for n in rows]), strict=True):
            kept[row] = memo_of(poses[row])[key] = described.tobytes()
    flat = np.frombuffer(b"".join(filter(None, kept)))
    return flat.reshape(len(poses), len(metric.parts), -1 if poses else 1)


def part_shares(metric: Metric, weights: Mapping[str, float] | None) -> Array:
    """Return each part's share of a distance, given weights by digit. One left out has 1."""
    if not isinstance(weights, Mapping | None):
        raise BadValueError(f"weights must map digits to numbers, not {brief(weights)}")
    for digit in (weights or {}).keys() - set(DIGITS):
        raise unknown("digit", digit, DIGITS)
    given = np.array([finite(digit, (weights or {}).get(digit, 1.0)) for digit in DIGITS])
    if given.min() < 0 or not given.any():
        raise BadValueError("weights cannot be negative, or all zero")
    shares = np.repeat(given, len(metric.parts) // 5)
    return np.asarray(shares / shares.sum())


def all_distances(one: Array, other: Array, metric: Metric, shares: Array) -> Array:
    """Return the distance from each of some features to each of others."""
    result = np.zeros((len(one), len(other)))
    step = max(_CELLS // max(other.size, 1), 1)
    for first in range(0, len(one) if len(other) else 0, step):
        squares = metric.squared(one[first : first + step, None], other[None])
        result[first : first + step] = np.sqrt(np.einsum("abp,p->ab", squares, shares))
    return result
