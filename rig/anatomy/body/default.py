"""The mannequin's proportions, from the medians of ANSUR II (Gordon et al. 2014).

The survey has skin landmarks. Joint centres are set from them so that the span and the reaches
agree with it. Tables are in millimetres at a stature of 1750, for a man and for a woman.
"""

from functools import lru_cache
from math import radians
from statistics import NormalDist

import numpy as np

from ...kinematics.transforms import MIRROR, Array
from .model import MARKS, BodyModel, Build
from .pose import BodyPose, values_of
from .table import PARENTS, SEXES, STATURE, Sex, kind_of

REST = BodyPose({"shoulder_raise": radians(42), "elbow_bend": radians(26)})
"""The pose in which the skin is bound. It turns only first axes, so Euler angles add to it."""

_PERCENTILES = (1, 5, 10, 25, 50, 75, 90, 95, 99)
_STATURES = {
    "MALE": (1602, 1648, 1669, 1710, 1755, 1802, 1844, 1870, 1927),
    "FEMALE": (1483, 1525, 1547, 1586, 1626, 1672, 1713, 1740, 1778),
}
HANDS = {"MALE": (0.192, 0.088), "FEMALE": (0.194, 0.084)}
"""The length and the breadth, in body space."""

# To the left, forwards and up.
_POINTS = {
    "pelvis": ((0, 0, 915), (0, 0, 922)),
    "spine_1": ((0, -20, 1020), (0, -20, 1030)),
    "spine_2": ((0, -20, 1140), (0, -20, 1145)),
    "spine_3": ((0, -20, 1265), (0, -20, 1265)),
    "neck": ((0, -20, 1490), (0, -20, 1480)),
    "head": ((0, -20, 1595), (0, -20, 1590)),
    "crown": ((0, -20, 1750), (0, -20, 1750)),
    "clavicle": ((22, -12, 1402), (22, -4, 1400)),
    "upper_arm": ((187, -12, 1402), (179, -4, 1400)),
    "forearm": ((187, -12, 1112), (179, -4, 1113)),
    "hand": ((187, -12, 848), (179, -4, 856)),
    "fingertip": ((187, -12, 656), (179, -4, 662)),
    "dorsum": ((287, -12, 848), (279, -4, 856)),
    "thigh": ((90, 0, 915), (94, 0, 922)),
    "shin": ((90, 0, 489), (94, 0, 499)),
    "foot": ((90, 0, 73), (94, 0, 68)),
    "toes": ((90, 138, 20), (94, 134, 20)),
    "heel": ((90, -62, 0), (94, -61, 0)),
    "toe_tip": ((90, 208, 0), (94, 204, 0)),
}
_GIRTHS = {
    "pelvis": ((168, 112, -10), (182, 114, -14)),
    "spine_1": ((148, 96, 8), (140, 90, 4)),
    "spine_2": ((152, 106, 26), (134, 98, 24)),
    "spine_3": ((166, 118, 20), (150, 116, 28)),
    "neck": ((58, 58, 8), (52, 52, 8)),
    "head": ((77, 99, 30), (77, 98, 30)),
    "clavicle": ((50, 50, 0), (45, 45, 0)),
    "upper_arm": ((46, 50, 0), (41, 44, 0)),
    "forearm": ((36, 40, 0), (32, 36, 0)),
    "hand": ((18, 44, 0), (17, 42, 0)),
    "thigh": ((76, 80, 0), (79, 82, 0)),
    "shin": ((50, 54, 0), (50, 54, 0)),
    "foot": ((48, 35, 0), (46, 33, 0)),
    "toes": ((44, 15, 0), (42, 15, 0)),
}


def stature_at(percentile: float, sex: Sex) -> float:
    """Return the survey's stature in metres, for a percentile from 1 to 99."""
    score = NormalDist().inv_cdf
    known = [score(each / 100) for each in _PERCENTILES]
    return float(np.interp(score(percentile / 100), known, _STATURES[sex])) / 1000


def stoutness(sex: Sex, stature: float) -> float:
    """Return the girths against the median's. In the survey they grow as stature to the 0.6."""
    return float(np.clip(stature / stature_at(50, sex), 0.85, 1.15) ** -0.4)


def standing_points(sex: Sex, stature: float) -> dict[str, Array]:
    """Return the joints and the marks in the stance."""
    scale = np.array([stoutness(sex, stature), -1, 1]) / 1000
    return {
        name: _POINTS[kind_of(name)][SEXES.index(sex)] * scale * (MIRROR if name[-1] == "R" else 1)
        for name in (*PARENTS, *MARKS)
    }


@lru_cache(maxsize=8)
def default_build(sex: Sex, stature: float = STATURE) -> Build:
    """Return the mannequin's build. The stature only sets how stout it is."""
    column, stout = SEXES.index(sex), stoutness(sex, stature)
    girths = {name: np.array(_GIRTHS[kind_of(name)][column]) * stout / 1000 for name in PARENTS}
    standing = BodyModel(Build(standing_points(sex, stature), girths, frozenset(PARENTS), sex))
    motions = standing.motions(values_of(REST))
    points = {name: standing.located(motions, name) for name in standing.points}
    return Build(points, girths, frozenset(PARENTS), sex)
