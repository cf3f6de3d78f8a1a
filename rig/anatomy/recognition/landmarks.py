"""What can be told from a hand's 21 landmarks alone. They are (frames, 21, 3), and may be NaN."""

import warnings
from functools import cache

import numpy as np

from ...kinematics.transforms import Array
from ..hand.default import default_table
from ..hand.model import DIGITS, HandModel
from .measure_hand import HandShape, rightness

_STARTS = [0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19]


def link_lengths(landmarks: Array) -> Array:
    """Return the (frames, 20) distances from each landmark but the wrist to the one before it."""
    return np.asarray(np.linalg.norm(landmarks[..., 1:, :] - landmarks[..., _STARTS, :], axis=-1))


@cache
def usual_links() -> Array:
    """Return the default hand's ``link_lengths``."""
    return link_lengths(HandModel(default_table().without_motors()).landmarks(np.zeros(20)))


def sizes(landmarks: Array) -> Array:
    """Return each frame's size against the default hand's, or NaN if too little of it is seen."""
    links = link_lengths(landmarks)
    known = np.isfinite(links)
    usual = np.where(known.sum(axis=1) >= 5, (known * usual_links()).sum(axis=1), np.nan)
    found = np.nansum(links, axis=1) / usual
    return np.where(found > 0, found, np.nan)


def middle(samples: Array) -> Array:
    """Return the median over frames of what is not NaN."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # What is never seen stays NaN.
        return np.asarray(np.nanmedian(samples, axis=0))


def disproportion(landmarks: Array) -> float:
    """Return how far the links are from a hand's, as the root mean square of their logarithms."""
    some = landmarks[:: len(landmarks) // 2000 + 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.log(link_lengths(some) / sizes(some)[:, None] / usual_links() + 1e-3)
    by_link = middle(errors**2)
    return float(np.sqrt(np.nanmean(by_link))) if np.isfinite(by_link).any() else float("inf")


def handedness(landmarks: Array) -> float:
    """Return how much the frames look like a right hand (above zero) or a left one."""
    whole = landmarks[np.isfinite(landmarks[:, :9]).all(axis=(1, 2)) & (sizes(landmarks) > 0)]
    votes = []
    for frame in whole[:: len(whole) // 40 + 1]:
        joints = dict(zip(DIGITS, frame[1:].reshape(5, 4, 3), strict=True))
        joints = {name: each for name, each in joints.items() if np.isfinite(each).all()}
        shape = HandShape(frame[0], joints, {}, dict.fromkeys([*joints, "palm"], frame[:0]))
        with np.errstate(all="ignore"):
            votes.append(rightness(shape, np.zeros(3)))
    return float(np.nan_to_num(votes).mean()) if votes else 0.0
