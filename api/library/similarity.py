"""Comparing poses and clips. Distances are in metres on the default hand, or in degrees."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ...presets.distance_table import write_table
from ...presets.documents import as_path
from ...rig.anatomy.hand.pose import Pose
from ...rig.errors import BadValueError, brief, finite
from ...rig.kinematics.transforms import Array
from ...rig.motion.hand import clips, distances
from ...rig.motion.hand.distances import DEFAULT_METRIC
from .postures import FilePath, posture_library

Weights = Mapping[str, float] | None
Poses = Iterable[Pose] | Pose

NEARLY_THE_SAME = 0.003
"""By the default metric."""


def pose_distances(
    poses_a: Poses, poses_b: Poses, *, metric: str = DEFAULT_METRIC, weights: Weights = None
) -> Array:
    """Return the (len(a), len(b)) distances. ``weights`` is by digit, and 1 unless given.

    The metrics are "POSITIONS", "ROTATION", "EULER" and "PAPER".
    """
    chosen = distances.metric_named(metric)
    one, other = (distances.features(_listed(each), chosen) for each in (poses_a, poses_b))
    return distances.all_distances(one, other, chosen, distances.part_shares(chosen, weights))


def joint_differences(one: Pose, other: Pose, *, metric: str = "ROTATION") -> dict[str, float]:
    """Return how far each bone of two poses differs. Their root mean square is the distance."""
    chosen = distances.metric_named(metric)
    squares = chosen.squared(*distances.features([one, other], chosen))
    return dict(zip(chosen.parts, np.sqrt(squares).tolist(), strict=True))


def similar_postures(
    pose: Pose, *, count: int = 8, metric: str = DEFAULT_METRIC, weights: Weights = None
) -> list[tuple[str, float]]:
    """Return the names and distances of the library's nearest postures, nearest first."""
    known = list(posture_library().postures.values())
    found = pose_distances([pose], [each.pose for each in known], metric=metric, weights=weights)[0]
    nearest = found.argsort(kind="stable")[: max(int(finite("count", count)), 0)]
    return [(known[place].name, float(found[place])) for place in nearest]


def save_distance_table(
    names: Iterable[str],
    path: FilePath,
    *,
    metric: str = DEFAULT_METRIC,
    weights: Weights = None,
    overwrite: bool = False,
) -> None:
    """Write the distances between some postures as .csv, or as a coloured .svg picture."""
    known = posture_library()
    chosen = [known.find(name) for name in names] if isinstance(names, Iterable) else []
    if len(chosen) < 2:
        raise BadValueError(f"A table needs two or more postures, not {brief(names)}")
    poses = [each.pose for each in chosen]
    table, unit = for_people(pose_distances(poses, poses, metric=metric, weights=weights), metric)
    write_table(as_path(path), [each.name for each in chosen], table, unit, overwrite=overwrite)


def active_phase(wrists: Any, *, threshold: float = 0.2) -> tuple[int, int]:
    """Return the first and last index at which the wrist passes a share of its peak speed.

    It takes (frames, 3) positions, or a capture's (frames, 21, 3) landmarks.
    """
    path = as_floats("wrists", wrists)
    path = path[:, 0] if path.ndim == 3 and path.size else path
    if path.ndim != 2 or path.shape[1] != 3 or not np.isfinite(path).all(axis=1).any():
        raise BadValueError(f"wrists must be (frames, 3) positions, not of shape {path.shape}")
    if not 0 <= finite("threshold", threshold) <= 1:
        raise BadValueError(f"threshold must be from 0 to 1, not {threshold:g}")
    return clips.active_phase(path, threshold)


def clip_distance(
    poses_a: Poses,
    poses_b: Poses,
    *,
    warp: bool = True,
    velocity: float = 0.0,
    metric: str = DEFAULT_METRIC,
    weights: Weights = None,
) -> float:
    """Return the mean distance between two clips, frame by frame or with time warping.

    ``velocity`` adds how differently the joints move, as how far they part in so many frames.
    """
    chosen, listed = distances.metric_named(metric), [_listed(poses_a), _listed(poses_b)]
    if not all(listed):
        raise BadValueError("A clip needs at least one pose")
    one, other = (distances.features(each, chosen) for each in listed)
    shares = distances.part_shares(chosen, weights)
    return clips.clip_distance(
        (one, other), chosen, shares, warp=warp, velocity=finite("velocity", velocity)
    )


def clip_table(
    names: Sequence[str],
    poses: Sequence[Poses],
    metric: str,
    path: FilePath | None,
    *,
    warp: bool,
    overwrite: bool,
) -> tuple[Array, str]:
    """Return the distances between some clips and their unit, and write them if asked. Internal."""
    table = np.zeros((len(poses), len(poses)))
    for a, b in combinations(range(len(poses)), 2):
        table[a, b] = table[b, a] = clip_distance(poses[a], poses[b], warp=warp, metric=metric)
    table, unit = for_people(table, metric)
    if path:
        write_table(as_path(path), names, table, unit, overwrite=overwrite)
    return table, unit


def for_people(distance: Any, metric: str = DEFAULT_METRIC) -> tuple[Any, str]:
    """Return distances in millimetres or degrees, and that unit. Internal."""
    return (
        (distance * 1000, "mm") if distances.metric_named(metric).unit == "m" else (distance, "deg")
    )


def as_floats(name: str, values: object) -> Array:
    """Return an array of numbers, or refuse it by ``name``. Internal."""
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise BadValueError(f"{name} must be an array of numbers, not {brief(values)}") from None


def _listed(poses: Poses) -> Sequence[Pose]:
    if isinstance(poses, list | tuple):
        return poses
    return list(poses) if isinstance(poses, Iterable) else [poses]
