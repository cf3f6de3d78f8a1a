"""How much fingers move and how quickly, measured on evaluated bones as real ones were."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from natural_hand import api
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.hand.controls import CONTROLS
from natural_hand.rig.anatomy.hand.pose import pose_array
from natural_hand.rig.blender.scene import frames_per_second
from natural_hand.rig.kinematics.transforms import unit

REAL_SPREADS = {"talking": (10, 10), "running": (2, 5), "walking": (1.5, 1.5)}
REAL_POWERS = (0.58, 0.75), (0.22, 0.36), (0.03, 0.06)
"""Under 0.5 Hz, to 2 Hz, and above."""


def landmarks_at(hand: api.Hand, frames: np.ndarray) -> np.ndarray:
    """Return the (frames, 21, 3) landmarks as they play."""
    found = []
    for frame in frames:
        go_to_frame(float(frame))
        found.append(hand.landmarks())
    return np.array(found)


def values_at(hand: api.Hand, frames: Iterable[float]) -> np.ndarray:
    """Return the (frames, CONTROLS) values as they play."""
    rows = []
    for frame in frames:
        go_to_frame(float(frame))
        rows.append(pose_array(hand.pose, CONTROLS))
    return np.array(rows)


def joint_angles(landmarks: np.ndarray) -> np.ndarray:
    """Return the (frames, 2, 4) degrees of the four fingers' knuckles, and middle joints."""
    fingers = landmarks[:, 5:].reshape(-1, 4, 4, 3)
    across = unit(fingers[:, 0, 0] - fingers[:, 3, 0])[:, None, None]
    wrists = np.broadcast_to(landmarks[:, None, :1], (len(landmarks), 4, 1, 3))
    bones = np.diff(np.concatenate([wrists, fingers[:, :, :3]], axis=2), axis=2)
    bones -= across * (bones * across).sum(axis=-1, keepdims=True)
    before, after = bones[:, :, :-1], bones[:, :, 1:]
    sines = (np.cross(before, after) * across).sum(axis=-1)
    angles = np.degrees(np.arctan2(sines, (before * after).sum(axis=-1))).swapaxes(1, 2)
    return angles * np.sign(angles[:, 1].mean())


@dataclass(frozen=True)
class Liveliness:
    """The figures of one take. Angles are degrees."""

    spread: float
    """The mean of the joints' standard deviations."""
    powers: np.ndarray
    """The shares under 0.5 Hz, to 2 Hz, and above."""
    shared: float
    """The share of the variance that the first principal component explains."""
    neighbours: float
    """The mean correlation of neighbouring knuckles."""
    outer: float
    """That of the index and the little finger."""
    speeds: tuple[float, float]
    """The mean degrees a second with the wrist under 0.1 m/s, and over 0.6. NaN if it never is."""


def liveliness(hand: api.Hand, start: float, end: float) -> Liveliness:
    """Measure a hand with four fingers at each frame of a range."""
    landmarks, rate = landmarks_at(hand, np.arange(start, end)), frames_per_second()
    angles = joint_angles(landmarks).reshape(len(landmarks), 8)
    angles -= angles.mean(axis=0)
    power = (np.abs(np.fft.rfft(angles, axis=0)) ** 2).sum(axis=1)
    bands = np.digitize(np.fft.rfftfreq(len(angles), 1 / rate), (0.5, 2))
    variances, knuckles = np.linalg.eigvalsh(np.cov(angles.T)), np.corrcoef(angles[:, :4].T)
    fingers = np.abs(np.diff(angles, axis=0)).mean(axis=1) * rate
    wrist = np.linalg.norm(np.diff(landmarks[:, 0], axis=0), axis=1) * rate
    return Liveliness(
        float(angles.std(axis=0).mean()),
        np.bincount(bands, power, 3) / power.sum(),
        float(variances[-1] / variances.sum()),
        float(np.diag(knuckles, 1).mean()),
        float(knuckles[0, 3]),
        tuple(fingers[own].mean() if own.any() else np.nan for own in (wrist < 0.1, wrist > 0.6)),
    )
